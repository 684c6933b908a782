"""Writes the folder ``mmt`` beside the files of fairseq-preprocess, which stay as they are."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.files import file_fingerprint, write_bytes
from fairseq_mmt.common.locks import in_turn
from fairseq_mmt.common.temporaries import scratch_folder
from fairseq_mmt.databin.steps import summary
from fairseq_mmt.databin.steps.attaching.stock_files import StockFiles
from fairseq_mmt.databin.steps.attaching.stock_split import StockSide, StockSplit
from fairseq_mmt.databin.steps.attaching.word_bounds import UNKNOWN
from fairseq_mmt.databin.steps.inheritance import inherit
from fairseq_mmt.databin.steps.link_sets import write_link_set
from fairseq_mmt.databin.steps.settings import AttachSettings, InheritSettings
from fairseq_mmt.databin.steps.split_storage import StagedSplit, remove_split
from fairseq_mmt.databin.steps.subwords import SubwordChoice, subword_model
from fairseq_mmt.databin.steps.word_vectors import check_same_vectors, vectors_location
from fairseq_mmt.databin.stored.databin import FOLDER, MODEL_FILE, DataBin, is_databin
from fairseq_mmt.databin.stored.links import HUMAN
from fairseq_mmt.databin.stored.manifest import LinkMaker, Manifest
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.splits import write_split
from fairseq_mmt.text.subwords import segmenter

# Of the words. subword-nmt's --vocabulary splits a few rare ones further than its codes do.
_MOST_SPLIT_OTHERWISE = 0.05


def attach(path: Path, settings: AttachSettings) -> Iterator[str]:
    """Yields lines of summary. Every input is checked before anything is written.

    The folder's other splits are entered too, with no pictures, unless they are there already.
    """
    known = DataBin.open(path).langs if is_databin(path) else (None, None)
    files = StockFiles(path, settings.source_lang or known[0], settings.target_lang or known[1])
    if settings.split not in files.splits:
        raise InputError(f'{path} has no split "{settings.split}", only {", ".join(files.splits)}.')
    linked = StockSplit(files, settings.split, settings.links, settings.text)
    model = _subword_model(linked, settings)
    databin = _opened(files, settings.split)
    folders = _checked_folders(databin, linked, settings)
    if databin.manifest.vectors:
        check_same_vectors(databin, vectors_location(databin, settings.vectors, ""))
    outdated = [name for name in files.splits if _is_outdated(databin, files, name)]
    bare = [StockSplit(files, name) for name in outdated if name != settings.split]

    with in_turn(path / FOLDER, "add_split"):
        if not is_databin(path):
            databin.write_list(databin.manifest.spellings, [])
            no_links = write_link_set(databin, HUMAN, {}, LinkMaker(labels="corpus"))
            databin.manifest.links[HUMAN] = no_links
            databin.save()
        databin = DataBin.open(path)
        for name in [name for name in databin.splits if name not in files.splits]:
            remove_split(databin, name)
            linked.notes.append(f"{name} was taken out, as its .idx file is gone")
        for stock in sorted([*bare, linked], key=lambda stock: _rank(stock.split.name)):
            if stock is not linked:
                state = "has changed, so it has" if stock.split.name in databin.splits else "has"
                linked.notes.append(f"{stock.split.name} {state} no pictures until you attach it")
            with scratch_folder(path / FOLDER) as scratch:
                _StagedStockSplit(databin, files, stock, scratch).install("")
        if model:
            write_bytes(path / MODEL_FILE, model)
        with databin.updating() as manifest:
            manifest.image_folders = [*map(str, folders)]
            if model:
                manifest.files[MODEL_FILE] = file_fingerprint(path / MODEL_FILE)
        counts = summary.SplitSummary(linked.split, *(side.unknown for side in linked.sides))
        yield summary.format_summary([counts], linked.notes)
        if folders or databin.manifest.vectors:
            databin = DataBin.open(path)
            inherited = InheritSettings(vectors=settings.vectors, no_detect=True)
            yield from inherit(databin, databin, [settings.split] * bool(folders), inherited)


def _rank(split: str) -> tuple[bool, bool, str]:
    """Sorts train first, so that a later test set cannot change the numbers of its labels."""
    return split != "train", split != "valid", split


class _StagedStockSplit(StagedSplit):
    def __init__(
        self, databin: DataBin, files: StockFiles, stock: StockSplit, scratch: Path
    ) -> None:
        self._files, self._source = files, stock.source
        super().__init__(databin, stock.split, scratch)

    def _write(self, spelling_ids: Mapping[str, int]) -> None:
        stage, name = self._stage, self._split.name
        write_split(stage, self._split, spelling_ids, keeps_raw=False)
        stage.split_entry(name).attached = True
        if stage.manifest.subwords:
            counts = [count for words in self._source.sentences for count in words.piece_counts]
            stage.write_array(f"{FOLDER}/{name}/pieces.npy", np.array(counts, np.int32))
        self._in_place = self._files.fingerprints(name)


def _is_outdated(databin: DataBin, files: StockFiles, split: str) -> bool:
    files_of_split = (name for name in databin.files_of(split) if "/" not in name)
    listed = {name: databin.manifest.files[name] for name in files_of_split}
    return listed != files.fingerprints(split)


def _opened(files: StockFiles, split: str) -> DataBin:
    """The data-bin as earlier calls left it, or an empty one that is not yet written."""
    path, names = files.path, [f"dict.{lang}.txt" for lang in files.langs]
    dictionaries = {name: file_fingerprint(path / name) for name in names}
    if not is_databin(path):
        form = {"tokenizer": "none", "subwords": files.subwords, "allow_missing_images": False}
        manifest = Manifest.empty(files.langs, **form, files=dictionaries)
        return DataBin(path, manifest)
    databin = DataBin.open(path)
    entries = databin.manifest.splits
    if entries and not (entries[split].attached if split in entries else databin.is_attached):
        raise InputError(
            f"fairseq-mmt made {split} of {path}, and not fairseq-preprocess. Put its links beside "
            "its text as PREFIX.jsonl, and run prepare or add-split again."
        )
    if databin.langs != files.langs or not dictionaries.items() <= databin.manifest.files.items():
        raise InputError(
            f"{path} was attached to as {'-'.join(databin.langs)}, with other dictionaries than "
            f"{' and '.join(names)} are now. Remove {path / FOLDER}, and attach each split again."
        )
    return databin


def _checked_folders(databin: DataBin, linked: StockSplit, settings: AttachSettings) -> list[Path]:
    photos = SplitPhotos.extended(databin, settings.images, settings.split)
    if photos.folders and not settings.allow_missing_images:
        photos.require(
            (sentence.image for sentence in linked.split.sentences),
            "Add their folder to --images, or pass --allow-missing-images to keep their sentences "
            "with no picture.",
        )
    return photos.folders


def _subword_model(stock: StockSplit, settings: AttachSettings) -> bytes:
    """The model that the flags name, after checking that it gives the stored pieces."""
    if not (choice := SubwordChoice.of(settings.bpe_codes, settings.sentencepiece_model)):
        return b""
    model = subword_model(choice, [])
    source, *target = (_share_split_otherwise(side, choice, model) for side in stock.sides)
    if choice.kind != stock.source.kind or source > _MOST_SPLIT_OTHERWISE:
        raise InputError(
            f"{choice.size_or_file} does not give the pieces of {stock.source.name}: it splits "
            f"{source:.0%} of the words otherwise. Name the file that the source was split with."
        )
    if target and target[0] > _MOST_SPLIT_OTHERWISE:
        warn(
            f"{choice.size_or_file} does not give the target's pieces. New text is translated "
            "well, but the probabilities of its references come out too low"
        )
    return model


def _share_split_otherwise(side: StockSide, choice: SubwordChoice, model: bytes) -> float:
    split_word, differing, total = segmenter(choice.kind, model), 0, 0
    for pieces, sentence in zip(side.pieces, side.sentences, strict=True):
        start = 0
        for word, count in zip(sentence.words, sentence.piece_counts, strict=True):
            stored, start = pieces[start : start + count], start + count
            if UNKNOWN not in stored:
                differing, total = differing + (list(split_word(word)) != stored), total + 1
    return differing / max(total, 1)
