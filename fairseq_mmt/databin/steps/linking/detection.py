"""Runs the detector over a split, in parts that a killed or sharded run leaves for the next."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter
from tqdm import tqdm

from fairseq_mmt.common.files import file_fingerprint, fingerprint, write_text
from fairseq_mmt.databin.steps.linking.linker import Answers, Linker
from fairseq_mmt.databin.steps.linking.mentions import Mention, linked_mentions
from fairseq_mmt.databin.steps.settings import DetectSettings
from fairseq_mmt.databin.stored.databin import FOLDER
from fairseq_mmt.databin.stored.links import Links
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.vision.photos import load_photo

PART_PICTURES = 16
_CACHED = TypeAdapter(list[tuple[tuple[int, int], Answers]])


class Detected(NamedTuple):
    """What the detector answered for one sentence."""

    size: tuple[int, int]
    mentions: list[Mention]
    answers: Answers


class _Photo(NamedTuple):
    path: Path
    size: tuple[int, int] | None


def detect_split(
    human: Links, linker: Linker, folders: SplitPhotos, settings: DetectSettings
) -> dict[int, Detected]:
    """The answers for this shard's photographs, by sentence. ``human`` has their true sizes."""
    text, cache = human.text, settings.cache or human.link_set.databin.path / FOLDER / "detections"
    sentences: dict[_Photo, list[int]] = {}
    for index, name in enumerate(text.images):
        if name and (path := folders.find(name)):
            sentences.setdefault(_Photo(path, human.size_of(index)), []).append(index)
    parts = settings.shard_of(list(sentences), PART_PICTURES).values()
    detected = {}
    with tqdm(desc=text.split, total=sum(map(len, parts)), unit=" pictures", mininterval=5) as bar:
        for part in parts:
            words = {at: text.sources[at].split() for photo in part for at in sentences[photo]}
            if settings.true_phrases:
                mentions = {at: linked_mentions(human.sentence(at)) for at in words}
            else:
                mentions = dict(zip(words, linker.tagger.mentions([*words.values()]), strict=True))
            asked = {at: linker.queries(words[at], mentions[at]) for at in words}
            queries = [sorted({q for at in sentences[photo] for q in asked[at]}) for photo in part]
            results = _answers(part, queries, linker, cache)
            for photo, texts, (size, answers) in zip(part, queries, results, strict=True):
                for at in sentences[photo]:
                    rows = map(texts.index, asked[at]) if linker.by_phrase else range(len(answers))
                    detected[at] = Detected(size, mentions[at], [answers[row] for row in rows])
            bar.update(len(part))
    return detected


def _answers(
    photos: Sequence[_Photo], queries: Sequence[Sequence[str]], linker: Linker, cache: Path
) -> list[tuple[tuple[int, int], Answers]]:
    """Each photograph's size and answers. They are cached before any threshold is applied."""
    contents = [(file_fingerprint(photo.path), photo.size) for photo in photos]
    path = cache / f"detections-{fingerprint(linker.identity(), contents, queries)}.json"
    with suppress(OSError, ValueError):
        return _CACHED.validate_json(path.read_bytes())
    results = []
    for photo, texts in zip(photos, queries, strict=True):
        image = load_photo(photo.path)
        size = photo.size or image.size
        results.append((size, linker.look(image, size, texts)))
    write_text(path, json.dumps(results))
    return results
