"""Imports bottom-up features, for the human links' boxes or as a set of regions of their own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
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
    import_origin,
    imported_identity,
)
from fairseq_mmt.databin.steps.link_sets import check_new_name, store_link_set
from fairseq_mmt.databin.steps.linking.aligner import align
from fairseq_mmt.databin.steps.linking.mentions import Tagger
from fairseq_mmt.databin.steps.word_vectors import vector_lookup, vectors_location
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.features import (
    NO_ROW,
    FeatureKind,
    register_features,
    values_name,
    write_values,
)
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.databin.stored.manifest import (
    LinkMaker,
)
from fairseq_mmt.databin.stored.vectors import words_of_label
from fairseq_mmt.text.moses import unescape

_SAME_BOX_PIXELS = 1.01


@dataclass(frozen=True)
class ImportSettings:
    path: Path
    split: str
    link_set: str
    network: str
    label_names: Path | None = None
    tagger: str | None = None  # given, nouns are linked to the boxes
    vectors: str | None = None


class _Picture(NamedTuple):
    size: tuple[int, int] | None
    rows: dict[Box, int]  # in the values file
    labels: dict[Box, str]


def import_regions(databin: DataBin, settings: ImportSettings) -> Iterator[str]:
    kind, split = FeatureKind("regions", settings.link_set), settings.split
    identity = imported_identity(databin, kind, settings.network)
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
            _row(region.box, sentence, picture, settings.path)
            for sentence, picture in zip(sentences, of_sentences, strict=True)
            for region in sentence.regions
        ]
        contents = file_fingerprint(raw)
        name, origin = (
            values_name(kind, split, contents),
            import_origin(settings.path, split, contents),
        )
        with raw.open("rb") as stream:
            blocks = (np.frombuffer(each, "<f2") for each in iter(lambda: stream.read(2**24), b""))
            write_values(databin.path / name, shape, blocks)
    if settings.link_set != HUMAN:
        made_by = LinkMaker(imported=settings.network, tagger=settings.tagger)
        yield from store_link_set(databin, settings.link_set, {split: sentences}, made_by, origin)
    dropped = register_features(databin, kind, identity, origin, {split: (name, np.array(rows))})
    removed = f"; removed another network's for {', '.join(dropped)}" if dropped else ""
    yield f"{split}: {shape[0]:,} region features of {shape[2]} values{removed}"


def _read(
    settings: ImportSettings, names: Mapping[str, str], stream: IO[bytes]
) -> tuple[dict[str, _Picture], tuple[int, int, int]]:
    """Streams the features to ``stream``, and keeps only the boxes."""
    lines = read_lines(settings.label_names) if settings.label_names else []
    vocabulary = [line.partition(",")[0].strip().lower() for line in lines]
    pictures: dict[str, _Picture] = {}
    count, width = 0, 0
    found = read_bottom_up(settings.path, names, vocabulary)
    for each in tqdm(found, settings.path.name, len(names), leave=False, disable=None):
        if each.id in pictures:
            raise InputError(
                f"{each.place}: the picture {each.id} is here a second time. Keep one."
            )
        if len(each.boxes) and each.features.shape[1] != (width := width or each.features.shape[1]):
            raise InputError(f"{each.place}: other pictures have features of {width} values.")
        picture = pictures[each.id] = _Picture(each.size, {}, {})
        for row, (edges, label) in enumerate(
            zip(each.boxes.tolist(), each.labels, strict=True), count
        ):
            box = Box(*(round(edge, 2) for edge in edges))
            try:
                # Detectors do give boxes of no width, which show nothing.
                if box.x1 != box.x0 and box.y1 != box.y0:
                    box = checked_box(box, each.size)
                    picture.rows.setdefault(box, row)
                    picture.labels.setdefault(box, label)
            except InputError as error:
                raise InputError(f"{each.place}: {error}") from None
        count += len(each.boxes)
        stream.write(each.features.astype("<f2").tobytes())
    missing = [name for key, name in names.items() if key not in pictures]
    if missing or not count:
        raise InputError(
            f"{settings.path} lacks boxes for {len(missing or names):,} pictures of "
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
    """Each sentence gets all of its picture's boxes, and with a tagger its nouns on some."""
    boxed = [
        replace(s, size=p.size or s.size, regions=tuple(Region(*each) for each in p.labels.items()))
        if p
        else replace(s, regions=())
        for s, p in zip(sentences, pictures, strict=True)
    ]
    if not settings.tagger:
        return boxed
    labels = {region.label for sentence in boxed for region in sentence.regions}
    if not any(labels):
        fix = "Save each box's class as the array objects_id, and name the classes with"
        raise InputError(
            f"--link needs labels, and {settings.path} gives none that can be read: the pickled "
            f'"info" of some .npz files could run code. {fix} --label-names. Or leave out --link.'
        )
    words = {
        *map(unescape, databin.spellings),
        *(w for each in labels for w in words_of_label(each)),
    }
    vector_of = vector_lookup(vectors_location(databin, settings.vectors, "--link"), words)
    nouns = Tagger(settings.tagger, databin.source_lang, False).mentions([s.words for s in boxed])
    return [
        replace(s, regions=each_box_once([*s.regions, *align(s.words, own, s.regions, vector_of)]))
        for s, own in zip(boxed, nouns, strict=True)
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
