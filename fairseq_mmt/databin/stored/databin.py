"""A data-bin, with checked access to the files that its manifest lists."""

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import file_fingerprint, write_text
from fairseq_mmt.common.locks import in_turn
from fairseq_mmt.common.own_inputs import check_is_no_output
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.databin.stored.large_files import unshared
from fairseq_mmt.databin.stored.manifest import Manifest, SplitEntry
from fairseq_mmt.text.codec import TextCodec

FOLDER = "mmt"
_MANIFEST = f"{FOLDER}/manifest.json"
MODEL_FILE = f"{FOLDER}/subwords.model"
NO_SUBWORD_MODEL = (
    "this must split words as the data-bin's were split, and the data-bin lacks the model for "
    "that. Run fairseq-mmt attach again, with --bpe-codes or --sentencepiece-model."
)


def contents_match(path: Path, fingerprint: str | None) -> bool:
    return path.is_file() and file_fingerprint(path) == fingerprint


def is_databin(path: Path) -> bool:
    return (path / _MANIFEST).is_file()


def _attach_flags(split: str) -> str:
    return f"--split {split} --links FILE.jsonl --images DIR"


class _CodecWithoutModel(TextCodec):
    """For a user's own subwords: it joins pieces, but cannot split a new word."""

    def pieces_by_word(self, words: Iterable[str], raw: str | None = None) -> list[Sequence[str]]:
        raise InputError(NO_SUBWORD_MODEL)


class DataBin:
    """A fairseq data-bin with its ``mmt`` folder, as in docs/maintaining/formats.md."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest
        self.source_lang, self.target_lang = manifest.source_lang, manifest.target_lang
        self.langs = self.source_lang, self.target_lang
        self._checked: set[str] = set()
        self.written: dict[str, str] = {}

    @classmethod
    def open(cls, path: Path) -> "DataBin":
        if not is_databin(path):
            fix = "Make the data-bin with: fairseq-mmt prepare ..."
            if any(path.glob("dict.*.txt")):
                attach = f"fairseq-mmt attach {shlex.quote(str(path))} {_attach_flags('SPLIT')}"
                fix = f"Add the pictures to each split with: {attach}"
            raise InputError(f"{path} has no {_MANIFEST}. {fix}")
        manifest = Manifest.read(path / _MANIFEST)
        check_is_no_output(*(path / name for name in manifest.files))
        return cls(path, manifest)

    @property
    def splits(self) -> list[str]:
        return list(self.manifest.splits)

    @cached_property
    def codec(self) -> TextCodec:
        if self.manifest.subwords and MODEL_FILE not in self.manifest.files:
            return _CodecWithoutModel(**dict(self.manifest.codec()))
        model = self.subword_model_file().read_bytes() if self.manifest.subwords else b""
        return self.manifest.codec(model)

    def subword_model_file(self) -> Path:
        if MODEL_FILE not in self.manifest.files:
            raise InputError(NO_SUBWORD_MODEL)
        return self.checked(MODEL_FILE)

    @cached_property
    def spellings(self) -> list[str]:
        """The source words of every split, with those that the dictionary lacks."""
        return self.read_list(self.manifest.spellings)

    def text_identity(self) -> list[str | None]:
        """The fingerprints of the dictionaries and the subword model."""
        names = (f"dict.{self.source_lang}.txt", f"dict.{self.target_lang}.txt", MODEL_FILE)
        return [*map(self.manifest.files.get, names)]

    def tokens_stem(self, split: str, lang: str) -> str:
        """fairseq's name for a pair of ``.bin`` and ``.idx`` files."""
        return f"{split}.{self.source_lang}-{self.target_lang}.{lang}"

    def command(self, subcommand: str, arguments: str = "") -> str:
        """The command that an error message offers as its fix."""
        return f"fairseq-mmt {subcommand} {shlex.quote(str(self.path))} {arguments}".strip()

    def attach_command(self, split: str) -> str:
        return self.command("attach", _attach_flags(split))

    @property
    def is_attached(self) -> bool:
        """Whether fairseq-preprocess made it."""
        return any(entry.attached for entry in self.manifest.splits.values())

    def has_unattached(self, split: str) -> bool:
        """Whether fairseq-preprocess has added this split since the last attach."""
        index = self.path / f"{self.tokens_stem(split, self.source_lang)}.idx"
        return self.is_attached and split not in self.manifest.splits and index.exists()

    def split_entry(self, split: str) -> SplitEntry:
        if self.has_unattached(split):
            raise InputError(f"{split} is new in {self.path}. Run: {self.attach_command(split)}")
        if split not in self.manifest.splits:
            raise InputError(f'{self.path} has no split "{split}", only {", ".join(self.splits)}.')
        return self.manifest.splits[split]

    def files_of(self, split: str) -> list[str]:
        """The files of a split's text, without its links and features."""
        starts = f"{FOLDER}/{split}/", self.tokens_stem(split, "")
        return [name for name in self.manifest.files if name.startswith(starts)]

    def was_added(self, split: str) -> bool:
        """Whether ``add-split`` made it. Version 0.1.0 shows that only by a file of raw text."""
        if (source := self.split_entry(split).added_from) is not None:
            return bool(source)
        has_raw = f"{FOLDER}/{split}/raw_source.txt" in self.manifest.files
        return has_raw and not self.manifest.cased

    def may_lack_photographs(self, split: str) -> bool:
        """Whether the user has accepted that some of the split's photographs are missing."""
        if self.manifest.allow_missing_images:
            return True
        if (entry := self.split_entry(split)).attached:
            return entry.photographs in ("some", "none")
        return self.was_added(split) and self.split_entry(split).photographs != "all"

    def present_image_folders(self) -> list[Path]:
        return [path for path in map(Path, self.manifest.image_folders) if path.is_dir()]

    def fingerprints(self, names: Sequence[str]) -> list[str]:
        return [self.manifest.files[name] for name in names]

    def checked(self, name: str) -> Path:
        """The path of a listed file, which must be as it was written."""
        path = self.path / name
        if name not in self._checked:
            if not contents_match(path, self.manifest.files.get(name)):
                again = "run fairseq-mmt attach" if self.is_attached else "make the data-bin"
                raise InputError(
                    f"{path} is missing, or is not the file that this data-bin was made with. "
                    f"Restore it, or {again} again."
                )
            self._checked.add(name)
        return path

    def read_list(self, name: str) -> list[str]:
        return json.loads(self.checked(name).read_bytes())

    def read_array(self, name: str) -> np.ndarray:
        # A plain view of the map: np.memmap's own slicing is several times slower.
        return np.asarray(np.load(self.checked(name), mmap_mode="r", allow_pickle=False))

    def record(self, name: str) -> None:
        self.manifest.files[name] = self.written[name] = file_fingerprint(self.path / name)

    def write_text(self, name: str, text: str) -> None:
        write_text(unshared(self.path / name), text)
        self.record(name)

    def write_list(self, name: str, words: Sequence[str]) -> None:
        self.write_text(name, json.dumps(words, ensure_ascii=False))

    def write_array(self, name: str, array: np.ndarray) -> None:
        with replacing(unshared(self.path / name)) as temporary, temporary.open("wb") as stream:
            np.save(stream, array, allow_pickle=False)
        self.record(name)

    def save(self) -> None:
        self.manifest.write(unshared(self.path / _MANIFEST))

    @contextmanager
    def updating(self) -> Iterator[Manifest]:
        """Yields the manifest to enter a written part in, saves it, and removes what it replaces.

        File names hold fingerprints, so a kill at any moment leaves the old or the new part
        whole. The manifest is read again first, since another step may have run meanwhile.
        """
        with in_turn(self.path / FOLDER, "update"):
            latest = DataBin.open(self.path).manifest
            before = latest.files_of_parts()
            yield latest
            listed = latest.files_of_parts()
            outdated = before - listed
            latest.unlist(outdated)
            latest.files |= {name: key for name, key in self.written.items() if name in listed}
            self.manifest = latest
            self.save()
            for name in outdated:
                path = (self.path / name).parent.resolve() / Path(name).name
                if path.is_relative_to(self.path.resolve() / FOLDER):
                    path.unlink(missing_ok=True)


def offsets(lengths: Sequence[int]) -> np.ndarray:
    """Where each item starts in a flat array, and at the end the total."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]).astype(np.int64)
