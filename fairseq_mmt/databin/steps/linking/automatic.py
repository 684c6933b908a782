"""Adds a set of automatic links to a data-bin."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.steps.link_sets import check_new_name, store_link_set
from fairseq_mmt.databin.steps.linking.aligner import VectorOf
from fairseq_mmt.databin.steps.linking.detection import Seen, detect_split
from fairseq_mmt.databin.steps.linking.link_scores import score_links
from fairseq_mmt.databin.steps.linking.linker import Linker
from fairseq_mmt.databin.steps.settings import (
    DetectSettings,
)
from fairseq_mmt.databin.steps.word_vectors import vector_lookup, vectors_location
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.linker_settings import LinkerSettings
from fairseq_mmt.databin.stored.links import HUMAN, Links, LinkSet
from fairseq_mmt.databin.stored.manifest import (
    LinkMaker,
)
from fairseq_mmt.databin.stored.photographs import record_photographs
from fairseq_mmt.databin.stored.vectors import words_of_label
from fairseq_mmt.text.moses import unescape

_THRESHOLDS = (0, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9)


def add_automatic_links(
    databin: DataBin, settings: DetectSettings, like: LinkerSettings | None = None
) -> Iterator[str]:
    """Yields lines of summary. A run of one shard among several leaves the data-bin as it is."""
    check_new_name(settings.link_set)
    folders, origin = settings.photographs(databin), settings.origin(databin)
    chosen = settings.linker_settings(databin.source_lang, like)
    linker = Linker(chosen, databin.source_lang, settings.autocast, settings.cpu)
    vectors = (
        None if linker.by_phrase else vectors_location(databin, settings.vectors, "--linker labels")
    )
    if settings.tune_threshold and "valid" not in settings.splits_of(databin):
        raise InputError("--tune-threshold chooses on valid. Add it to --splits.")
    given = {split: LinkSet(databin, HUMAN).split(split) for split in settings.splits_of(databin)}
    cache = settings.cache or databin.path / FOLDER / "detections"
    seen = {
        split: detect_split(links, linker, folders, settings.true_phrases, cache, settings.shard)
        for split, links in given.items()
    }
    if settings.shard[1] > 1:
        yield "this shard is done. When all are, run once more without --num-shards to merge them"
        return
    if not any(seen.values()):
        raise InputError(f"no photograph of {databin.path} is in {folders}. Check --images.")
    vector_of = None
    if vectors:
        labels = {a.label for own in seen.values() for s in own.values() for a in s.answers if a}
        words = {w.strip("()") for label in labels for w in words_of_label(label.lower())}
        vector_of = vector_lookup(vectors, words | set(map(unescape, databin.spellings)))
    if settings.tune_threshold:
        truth = list(given["valid"])
        scores = {
            each: score_links(
                zip(
                    truth,
                    _linked(given["valid"], seen["valid"], linker, vector_of, each),
                    strict=True,
                )
            )
            for each in _THRESHOLDS
        }
        best = max(scores, key=lambda each: scores[each].f1)
        linker.settings = replace(linker.settings, threshold=best)
        yield f"the threshold {best:g} has the best F1 on valid, {scores[best].f1:.1f}"
    splits = {split: _linked(given[split], seen[split], linker, vector_of) for split in given}
    made_by = LinkMaker(
        linker=linker.settings,
        weights=linker.detector.weights,
        vectors=vectors,
        true_phrases=settings.true_phrases,
    )
    yield from store_link_set(databin, settings.link_set, splits, made_by, origin, not like)
    command, entry = (
        f"detect --link-set {settings.link_set}",
        databin.manifest.links[settings.link_set],
    )
    for split in splits:
        paths = folders.of_split(databin, split)
        record_photographs(databin, split, command, entry.files[0], command, paths)


def _linked(
    given: Links,
    seen: Mapping[int, Seen],
    linker: Linker,
    vector_of: VectorOf | None,
    threshold: float | None = None,
) -> list[Sentence]:
    sentences = []
    for index, (source, image) in enumerate(
        zip(given.text.sources, given.text.images, strict=True)
    ):
        sentence = Sentence(tuple(source.split()), image or None)
        if own := seen.get(index):
            regions = linker.regions(
                sentence.words, own.mentions, own.answers, vector_of, threshold
            )
            sentence = replace(sentence, size=own.size, regions=regions)
        sentences.append(sentence)
    return sentences
