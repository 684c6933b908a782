"""Puts one split into a finished data-bin, reads it back whole, and takes it out again."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.common.temporaries import remove, scratch_folder
from fairseq_mmt.common.workarounds import quiet_import
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.features import FeatureKind
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet, link_arrays, write_link_set
from fairseq_mmt.databin.stored.manifest import Manifest
from fairseq_mmt.databin.stored.splits import RawText, Split, StoredSplit
from fairseq_mmt.text.content_words import content_word_test


def read_back(databin: DataBin, name: str) -> Split:
    text, entry = StoredSplit(databin, name), databin.split_entry(name)
    targets = [tuple(line.split()) for line in text.references] if entry.has_target else None
    contrasts = [tuple(line.split()) for line in text.contrasts] if entry.has_contrasts else None
    source, *others = map(text.raw, RawText._fields)
    raw = RawText(source, *others) if source else None
    sentences = list(LinkSet(databin, HUMAN).split(name))
    lines = text.lines, entry.original_lines
    return Split(name, sentences, targets, *lines, contrasts, raw, text.items)


@contextmanager
def staged(databin: DataBin, split: Split) -> Iterator["StagedSplit"]:
    with scratch_folder(databin.path / FOLDER) as scratch:
        yield StagedSplit(databin, split, scratch)


class StagedSplit:
    """A split written to one side, so that a failure leaves the one of its name as it was."""

    def __init__(self, databin: DataBin, split: Split, scratch: Path) -> None:
        self._databin, self._split = databin, split
        self._in_place: dict[str, str] = {}  # the split's files that are there already
        new = {word for each in split.sentences for word in each.words} - set(databin.spellings)
        self._spellings = databin.spellings + sorted(new)
        self._stage = DataBin(scratch, databin.manifest.model_copy(deep=True))
        self._write({word: number for number, word in enumerate(self._spellings)})

    def _write(self, spelling_ids: Mapping[str, int]) -> None:
        with quiet_import():
            from fairseq_mmt.databin.steps import binarize, writing

        databin, stage, split = self._databin, self._stage, self._split
        stage.codec = databin.codec
        dictionaries = [binarize.stored_dictionary(databin, lang) for lang in databin.langs]
        pieces = writing.store_pieces(stage, split)
        self.summary = writing.store_split(
            stage, split, pieces, dictionaries, spelling_ids, keeps_raw=True
        )

    def differs(self) -> bool:
        """From the stored split of its name. That one may lack the text as it was written."""
        databin, name, written = self._databin, self._split.name, self._stage.written
        if not databin.split_entry(name).has_shape_of(self._stage.split_entry(name)):
            return True
        if any(
            written.get(file) != databin.manifest.files[file] for file in databin.files_of(name)
        ):
            return True
        try:
            stored = list(LinkSet(databin, HUMAN).split(name))
        except InputError:
            return True  # it is damaged
        return _links_identity(stored) != _links_identity(self._split.sentences)

    def install(self, added_from: str | None) -> None:
        """Links and features that were made for another text or other pictures go."""
        databin, split, written = self._databin, self._split, self._stage.written
        given, files = LinkSet(databin, HUMAN), databin.manifest.files
        sentences: dict[str, Sequence[Sentence]] = {
            name: [] if name == split.name else list(given.split(name)) for name in databin.splits
        }
        sentences[split.name] = split.sentences
        linked = [f"{FOLDER}/{split.name}/{file}.txt" for file in ("source", "images")]
        keeps_links = all(files.get(file) == written[file] for file in linked)
        listed = written | self._in_place
        outdated = set(databin.files_of(split.name)) - set(listed)
        spellings_file = databin.manifest.spellings
        if self._spellings != databin.spellings:
            spellings_file = f"{FOLDER}/spellings.{fingerprint(self._spellings)}.json"
            databin.write_list(spellings_file, self._spellings)
            databin.spellings = self._spellings
        is_content_word = content_word_test(databin.source_lang)
        links = write_link_set(databin, HUMAN, sentences, is_content_word, given.entry.made_by)
        entry = self._stage.split_entry(split.name).model_copy(update={"added_from": added_from})
        with databin.updating() as manifest:
            for file in written:
                (databin.path / file).parent.mkdir(exist_ok=True)
                (self._stage.path / file).replace(databin.path / file)
            if not keeps_links:
                _drop_links(manifest, split.name)
            manifest.splits[split.name], manifest.links[HUMAN] = entry, links
            manifest.spellings = spellings_file
            manifest.files = {n: f for n, f in manifest.files.items() if n not in outdated} | listed
        for file in outdated:
            (databin.path / file).unlink(missing_ok=True)
        if unfit := [key for key in databin.manifest.features if self._is_unfit(key)]:
            with databin.updating() as manifest:
                _drop_features(manifest, split.name, unfit)

    def _is_unfit(self, key: str) -> bool:
        databin, split = self._databin, self._split.name
        own = databin.manifest.features[key].splits.get(split)
        return own is not None and own.made_for != FeatureKind.of_key(key).made_for(databin, split)


def remove_split(databin: DataBin, name: str) -> None:
    """Reads none of its files, so a damaged split can go too."""
    files = databin.files_of(name)
    ours = [file for file in files if "/" in file or not databin.split_entry(name).attached]
    with databin.updating() as manifest:
        del manifest.splits[name]
        _drop_links(manifest, name)
        _drop_features(manifest, name, list(manifest.features))
        manifest.terms = {k: v for k, v in manifest.terms.items() if k.partition(".")[2] != name}
        manifest.files = {n: f for n, f in manifest.files.items() if n not in files}
        if manifest.origin:  # so that a pipeline whose corpus has such a split makes it again
            manifest.origin.inputs["the list of splits"] = fingerprint(list(manifest.splits))
    for path in [*(databin.path / file for file in ours), *photograph_records(databin, name)]:
        path.unlink(missing_ok=True)
    if (folder := databin.path / FOLDER / name).is_dir() and not any(folder.iterdir()):
        remove(folder)


def photograph_records(databin: DataBin, split: str) -> list[Path]:
    return sorted((databin.path / FOLDER / "photographs").glob(f"{split}.*.json"))


def _links_identity(sentences: Sequence[Sentence]) -> str:
    labels: dict[str, int] = {}
    arrays = link_arrays(sentences, lambda label: labels.setdefault(label, len(labels)), bool)
    return fingerprint(list(labels), *(array.tobytes() for array in arrays.values()))


def _drop_links(manifest: Manifest, split: str) -> None:
    """With the features of their boxes. The other splits keep their very files."""
    for name, entry in list(manifest.links.items()):
        if split in entry.splits:
            entry.files = [file for file in entry.files if file not in entry.files_of(split)]
            entry.splits.remove(split)
            _drop_features(manifest, split, [FeatureKind("regions", name).key])
            if not entry.splits and name != HUMAN:
                del manifest.links[name]


def _drop_features(manifest: Manifest, split: str, keys: Sequence[str]) -> None:
    for key in keys:
        if (entry := manifest.features.get(key)) and (own := entry.splits.pop(split, None)):
            entry.files = [file for file in entry.files if file not in (own.values, own.rows)]
            if not entry.splits:
                del manifest.features[key]
