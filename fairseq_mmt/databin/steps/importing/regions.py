"""Imports bottom-up features, for the human links' boxes or as a set of regions of their own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from tqdm import tqdm

from fairseq_mmt.common.errors import InputError, first_few
from fairseq_mmt.common.files import file_fingerprint, read_lines
from fairseq_mmt.common.sentence import Box, Region, Sentence, each_box_once
from fairseq_mmt.common.sentence_json import checked_box
from fairseq_mmt.common.temporaries import scratch_folder
from fairseq_mmt.databin.steps.importing.bottom_up import read_bottom_up
from fairseq_mmt.databin.steps.importing.matching import (
    ids_of,
    image_id,
    imported_identity,
    register_imported,
)
from fairseq_mmt.databin.steps.link_sets import check_new_name, store_link_set
from fairseq_mmt.databin.steps.linking.aligner import align
from fairseq_mmt.databin.steps.linking.mentions import Tagger
from fairseq_mmt.databin.steps.settings import ImportSettings
from fairseq_mmt.databin.steps.word_vectors import vector_lookup, vectors_location
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.features import NO_ROW, values_name, write_values
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.databin.stored.manifest import LinkMaker
from fairseq_mmt.databin.stored.vectors import words_of_label
from fairseq_mmt.text.moses import unescape

_SAME_BOX_PIXELS = 1.01


class _Picture(NamedTuple):
    size: tuple[int, int] | None
    rows: dict[Box, int]  # in the values file
    labels: dict[Box, str]


def import_regions(databin: DataBin, settings: ImportSettings) -> Iterator[str]:
    kind, split = settings.kind, settings.split
    imported_identity(databin, settings)  # refuses another network, before any work
    if settings.link_set != HUMAN:
        check_new_name(settings.link_set)
    sentences = list(LinkSet(databin, HUMAN).split(split))
    names = ids_of([sentence.image or "" for sentence in sentences], split)
    with scratch_folder(databin.path / FOLDER) as folder:
        raw = Path(folder, "values")
        with raw.open("wb") as stream:
            pictures, shape = _read(settings, names, stream)
        of_sentences = [pictures.get(image_id(sentence.image or "")) for sentence in sentences]
        if settings.link_set != HUMAN:
            sentences = _with_regions(databin, sentences, of_sentences, settings)
        rows = [
            _row(region.box, sentence, picture, settings.file)
            for sentence, picture in zip(sentences, of_sentences, strict=True)
            for region in sentence.regions
        ]
        contents = file_fingerprint(raw)
        name = values_name(kind, split, contents)
        with raw.open("rb") as stream:
            blocks = (np.frombuffer(data, "<f2") for data in iter(lambda: stream.read(2**24), b""))
            write_values(databin.path / name, shape, blocks)
    if settings.link_set != HUMAN:
        tagger, origin = settings.tagger if settings.link else None, settings.origin(contents)
        made_by = LinkMaker(imported=settings.backbone, tagger=tagger)
        yield from store_link_set(databin, settings.link_set, {split: sentences}, made_by, origin)
    removed = register_imported(databin, settings, contents, name, np.array(rows))
    yield f"{split}: {shape[0]:,} region features of {shape[2]} values{removed}"


def _read(
    settings: ImportSettings, names: Mapping[str, str], stream: IO[bytes]
) -> tuple[dict[str, _Picture], tuple[int, int, int]]:
    """Streams the features to ``stream``, and keeps only the boxes."""
    lines = read_lines(settings.label_names) if settings.label_names else []
    vocabulary = [line.partition(",")[0].strip().lower() for line in lines]
    pictures: dict[str, _Picture] = {}
    count, width = 0, 0
    records = read_bottom_up(settings.file, names, vocabulary)
    progress = tqdm(records, settings.file.name, len(names), leave=False, disable=None)
    for place, key, size, boxes, features, labels in progress:
        if key in pictures:
            raise InputError(f"{place}: the picture {key} is here a second time. Keep one.")
        if len(boxes) and features.shape[1] != (width := width or features.shape[1]):
            raise InputError(f"{place}: other pictures have features of {width} values.")
        picture = pictures[key] = _Picture(size, {}, {})
        for row, (edges, label) in enumerate(zip(boxes.tolist(), labels, strict=True), count):
            box = Box(*(round(edge, 2) for edge in edges))
            try:
                # Detectors do give boxes of no width, which show nothing.
                if box.x1 != box.x0 and box.y1 != box.y0:
                    box = checked_box(box, size)
                    picture.rows.setdefault(box, row)
                    picture.labels.setdefault(box, label)
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
        count += len(boxes)
        stream.write(features.astype("<f2").tobytes())
    missing = [name for key, name in names.items() if key not in pictures]
    if missing or not count:
        raise InputError(
            f"{settings.file} lacks boxes for {len(missing or names):,} pictures of "
            f"{settings.split} ({first_few(missing or [*names.values()])}). "
            "It was made for another text: check --split."
        )
    return pictures, (count, 1, width)


def _with_regions(
    databin: DataBin,
    sentences: Sequence[Sentence],
    pictures: Sequence[_Picture | None],
    settings: ImportSettings,
) -> list[Sentence]:
    """Gives each sentence all of its picture's boxes, and with ``--link`` links its nouns."""
    boxed = [
        replace(s, size=p.size or s.size, regions=tuple(Region(*pair) for pair in p.labels.items()))
        if p
        else replace(s, regions=())
        for s, p in zip(sentences, pictures, strict=True)
    ]
    if not (settings.link and settings.tagger):
        return boxed
    labels = {region.label for sentence in boxed for region in sentence.regions}
    if not any(labels):
        fix = "Save each box's class as the array objects_id, and name the classes with"
        raise InputError(
            f"--link needs labels, and {settings.file} gives none that can be read: the pickled "
            f'"info" of some .npz files could run code. {fix} --label-names. Or leave out --link.'
        )
    words = {word for label in labels for word in words_of_label(label)}
    words.update(map(unescape, databin.spellings))
    vector_of = vector_lookup(vectors_location(databin, settings.vectors, "--link"), words)
    tagged = Tagger(settings.tagger, databin.source_lang, False).mentions([s.words for s in boxed])
    return [
        replace(s, regions=each_box_once([*s.regions, *align(s.words, hits, s.regions, vector_of)]))
        for s, hits in zip(boxed, tagged, strict=True)
    ]


def _row(box: Box, sentence: Sentence, picture: _Picture | None, path: Path) -> int:
    if picture is None:
        return NO_ROW
    if picture.size and sentence.size and picture.size != sentence.size:
        box = box.scaled(sentence.size, picture.size)
    if box in picture.rows:
        return picture.rows[box]
    distances = {row: np.abs(np.subtract(box, other)).max() for other, row in picture.rows.items()}
    if min(distances.values(), default=np.inf) > _SAME_BOX_PIXELS:
        raise InputError(
            f"{path} has no box {list(box)} on {sentence.image}, which the human links have. To "
            "take the file's own boxes, give a new name to --link-set."
        )
    return min(distances, key=distances.__getitem__)
