"""A data-bin's manifest, and checked access to the files that it lists."""

import json
import shlex
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import file_fingerprint, replacing, write_text
from fairseq_mmt.support.versions import read_versioned
from fairseq_mmt.text.subwords import Segmenter, segmenter

FORMAT_VERSION = 1
FOLDER = "mmt"
_MANIFEST = f"{FOLDER}/manifest.json"
MODEL_FILE = f"{FOLDER}/subwords.model"
_SECTIONS = ("splits", "links", "derived", "files")


def is_databin(path: Path) -> bool:
    return (path / _MANIFEST).is_file()


class DataBin:
    """A fairseq data-bin with its ``mmt`` folder. docs/formats.md describes the layout."""

    def __init__(self, path: Path, manifest: dict[str, Any]) -> None:
        self.path = path
        self.manifest = manifest
        self._checked: set[str] = set()

    @classmethod
    def open(cls, path: Path) -> "DataBin":
        if not is_databin(path):
            raise InputError(
                f"{path} has no {_MANIFEST}. Make the data-bin with: fairseq-mmt prepare ..."
            )
        name = path / _MANIFEST
        manifest = read_versioned(name, FORMAT_VERSION)
        for section in _SECTIONS:
            if not isinstance(manifest.get(section), dict):
                raise InputError(f'{name} has no "{section}". Run fairseq-mmt prepare again.')
        return cls(path, manifest)

    @classmethod
    def create(cls, path: Path, **settings: Any) -> "DataBin":
        (path / FOLDER).mkdir(parents=True)
        sections: dict[str, Any] = {section: {} for section in _SECTIONS}
        return cls(path, {"format_version": FORMAT_VERSION, **settings, **sections})

    @property
    def source_lang(self) -> str:
        return self.manifest["source_lang"]

    @property
    def target_lang(self) -> str:
        return self.manifest["target_lang"]

    @property
    def splits(self) -> list[str]:
        return list(self.manifest["splits"])

    @property
    def subwords(self) -> str | None:
        """``subword_nmt`` or ``sentencepiece``, as fairseq's ``--post-process`` names them."""
        return self.manifest["subwords"]

    @cached_property
    def spellings(self) -> list[str]:
        """The source words of every split, with those that the dictionary lacks."""
        return self.read_json(f"{FOLDER}/spellings.json")

    def tokens_stem(self, split: str, lang: str) -> str:
        """fairseq's name for a pair of ``.bin`` and ``.idx`` files."""
        return f"{split}.{self.source_lang}-{self.target_lang}.{lang}"

    def command(self, subcommand: str, arguments: str = "") -> str:
        """The command that an error message offers as its fix."""
        return f"fairseq-mmt {subcommand} {shlex.quote(str(self.path))} {arguments}".strip()

    def split_entry(self, split: str) -> dict[str, Any]:
        if split not in self.manifest["splits"]:
            raise InputError(f'{self.path} has no split "{split}", only {", ".join(self.splits)}.')
        return self.manifest["splits"][split]

    def fingerprints(self, names: Sequence[str]) -> list[str]:
        return [self.manifest["files"][name] for name in names]

    def checked(self, name: str) -> Path:
        """The path of a listed file, which must be as it was written."""
        path = self.path / name
        if name not in self._checked:
            if not path.is_file() or file_fingerprint(path) != self.manifest["files"].get(name):
                raise InputError(
                    f"{path} is missing, or is not the file that this data-bin was made with. "
                    "Restore it, or make the data-bin again."
                )
            self._checked.add(name)
        return path

    def read_json(self, name: str) -> Any:
        return json.loads(self.checked(name).read_bytes())

    def read_array(self, name: str) -> np.ndarray:
        # A plain view of the map: np.memmap's own slicing is several times slower.
        return np.asarray(np.load(self.checked(name), mmap_mode="r", allow_pickle=False))

    def record(self, name: str) -> None:
        self.manifest["files"][name] = file_fingerprint(self.path / name)

    def write_text(self, name: str, text: str) -> None:
        write_text(self.path / name, text)
        self.record(name)

    def write_json(self, name: str, value: Any) -> None:
        self.write_text(name, json.dumps(value, ensure_ascii=False))

    def write_array(self, name: str, array: np.ndarray) -> None:
        with replacing(self.path / name) as temporary, temporary.open("wb") as stream:
            np.save(stream, array, allow_pickle=False)
        self.record(name)

    def save(self) -> None:
        write_text(self.path / _MANIFEST, json.dumps(self.manifest, indent=1) + "\n")

    def derived(self, key: str) -> dict[str, Any] | None:
        """The manifest's entry for vectors, features or a CCA."""
        return self.manifest["derived"].get(key)

    def commit(self, key: str, entry: dict[str, Any], section: str = "derived") -> None:
        """Switches to a new entry, whose ``files`` are written, and removes the former one's.

        File names hold fingerprints, so a kill at any moment leaves the old or the new entry
        whole. The manifest is read again first, since another step may have run meanwhile.
        """
        latest = DataBin.open(self.path).manifest
        outdated = set(latest[section].get(key, {}).get("files", ())) - set(entry["files"])
        latest[section][key] = entry
        written = self.manifest["files"]
        latest["files"].update({name: written[name] for name in entry["files"] if name in written})
        for name in outdated:
            latest["files"].pop(name, None)
        self.manifest = latest
        self.save()
        for name in outdated:
            path = (self.path / name).parent.resolve() / Path(name).name
            if path.is_relative_to(self.path.resolve() / FOLDER):
                path.unlink(missing_ok=True)


def offsets(lengths: Sequence[int]) -> np.ndarray:
    """Where each item starts in a flat array, and at the end the total."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]).astype(np.int64)


def segmenter_of(databin: DataBin) -> Segmenter:
    model = databin.checked(MODEL_FILE).read_bytes() if databin.subwords else b""
    return segmenter(databin.subwords, model)
