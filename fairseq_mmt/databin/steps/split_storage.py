"""Puts one split into a finished data-bin, reads it back whole, and takes it out again."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.common.temporaries import remove, scratch_folder
from fairseq_mmt.common.workarounds import quiet_import
from fairseq_mmt.databin.steps.link_sets import write_link_set
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.features import FeatureKind
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet, link_arrays
from fairseq_mmt.databin.stored.manifest import Manifest
from fairseq_mmt.databin.stored.photographs import photograph_records
from fairseq_mmt.databin.stored.splits import RawText, Split, StoredSplit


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
        new = {word for s in split.sentences for word in s.words} - set(databin.spellings)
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
        """Whether it differs from the stored split of its name, apart from the raw text."""
        databin, name, written = self._databin, self._split.name, self._stage.written
        if not databin.split_entry(name).has_shape_of(self._stage.split_entry(name)):
            return True
        files = databin.manifest.files
        if any(written.get(file) != files[file] for file in databin.files_of(name)):
            return True
        try:
            stored = list(LinkSet(databin, HUMAN).split(name))
        except InputError:
            return True  # it is damaged
        return _links_identity(stored) != _links_identity(self._split.sentences)

    def install(self, added_from: str | None) -> None:
        """Moves the split into the data-bin. Links and features made for other data are dropped."""
        databin, split, written = self._databin, self._split, self._stage.written
        human, files = LinkSet(databin, HUMAN), databin.manifest.files
        sentences: dict[str, Sequence[Sentence]] = {
            name: [] if name == split.name else list(human.split(name)) for name in databin.splits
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
        links = write_link_set(databin, HUMAN, sentences, human.entry.made_by)
        entry = self._stage.split_entry(split.name).model_copy(update={"added_from": added_from})
        with databin.updating() as manifest:
            for file in written:
                (databin.path / file).parent.mkdir(exist_ok=True)
                (self._stage.path / file).replace(databin.path / file)
            if not keeps_links:
                _drop_links(manifest, split.name)
            manifest.splits[split.name], manifest.links[HUMAN] = entry, links
            manifest.spellings = spellings_file
            manifest.unlist(outdated)
            manifest.files |= listed
        for file in outdated:
            (databin.path / file).unlink(missing_ok=True)
        if unfit := list(_unfit_features(databin, split.name)):
            with databin.updating() as manifest:
                _drop_features(manifest, split.name, unfit)


def _unfit_features(databin: DataBin, split: str) -> Iterator[str]:
    """The keys of features that were made for other pictures or boxes than the split now has."""
    for key, entry in databin.manifest.features.items():
        name, _, link_set = key.partition(".")
        stored = entry.splits.get(split)
        if stored and stored.made_for != FeatureKind(name, link_set).made_for(databin, split):
            yield key


def remove_split(databin: DataBin, name: str) -> None:
    """Removes a split without reading its files, so a damaged one can go too."""
    files = databin.files_of(name)
    ours = [file for file in files if "/" in file or not databin.split_entry(name).attached]
    with databin.updating() as manifest:
        del manifest.splits[name]
        _drop_links(manifest, name)
        _drop_features(manifest, name, list(manifest.features))
        manifest.terms = {k: v for k, v in manifest.terms.items() if k.partition(".")[2] != name}
        manifest.unlist(files)
        if manifest.origin:  # so that a pipeline whose corpus has such a split makes it again
            manifest.origin.inputs["the list of splits"] = fingerprint(list(manifest.splits))
    for path in [*(databin.path / file for file in ours), *photograph_records(databin, name)]:
        path.unlink(missing_ok=True)
    if (folder := databin.path / FOLDER / name).is_dir() and not any(folder.iterdir()):
        remove(folder)


def _links_identity(sentences: Sequence[Sentence]) -> str:
    labels: dict[str, int] = {}
    arrays = link_arrays(sentences, lambda label: labels.setdefault(label, len(labels)), bool)
    return fingerprint(list(labels), *(array.tobytes() for array in arrays.values()))


def _drop_links(manifest: Manifest, split: str) -> None:
    """Unlists the split's links and their boxes' features. Other splits keep their files."""
    for name, entry in list(manifest.links.items()):
        if split in entry.splits:
            entry.files = [file for file in entry.files if file not in entry.files_of(split)]
            entry.splits.remove(split)
            _drop_features(manifest, split, [FeatureKind("regions", name).key])
            if not entry.splits and name != HUMAN:
                del manifest.links[name]


def _drop_features(manifest: Manifest, split: str, keys: Sequence[str]) -> None:
    for key in keys:
        if (entry := manifest.features.get(key)) and (gone := entry.splits.pop(split, None)):
            entry.files = [file for file in entry.files if file not in (gone.values, gone.rows)]
            if not entry.splits:
                del manifest.features[key]
