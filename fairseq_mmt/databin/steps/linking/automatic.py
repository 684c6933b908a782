"""Adds a set of automatic links to a data-bin."""

from collections.abc import Iterator
from dataclasses import replace

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.steps.link_sets import check_new_name, store_link_set
from fairseq_mmt.databin.steps.linking.detection import detect_split
from fairseq_mmt.databin.steps.linking.link_scores import score_links
from fairseq_mmt.databin.steps.linking.linker import Linker
from fairseq_mmt.databin.steps.settings import SHARD_IS_DONE, DetectSettings
from fairseq_mmt.databin.steps.word_vectors import vector_lookup, vectors_location
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.linker_settings import LinkerSettings
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.databin.stored.manifest import LinkMaker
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
    wanted = settings.linker_settings(databin.source_lang, like)
    linker = Linker(wanted, databin.source_lang, settings.autocast, settings.cpu)
    vectors = None
    if not linker.by_phrase:
        vectors = vectors_location(databin, settings.vectors, "--linker labels")
    if settings.tune_threshold and "valid" not in settings.splits_of(databin):
        raise InputError("--tune-threshold chooses on valid. Add it to --splits.")
    human = {split: LinkSet(databin, HUMAN).split(split) for split in settings.splits_of(databin)}
    detected = {split: detect_split(human[split], linker, folders, settings) for split in human}
    if settings.num_shards > 1:
        yield SHARD_IS_DONE
        return
    if not any(detected.values()):
        raise InputError(f"no photograph of {databin.path} is in {folders}. Check --images.")
    vector_of = None
    if vectors:
        results = (result for by_line in detected.values() for result in by_line.values())
        labels = {answer.label for result in results for answer in result.answers if answer}
        words = {w.strip("()") for label in labels for w in words_of_label(label.lower())}
        vector_of = vector_lookup(vectors, words | set(map(unescape, databin.spellings)))

    def linked(split: str, threshold: float | None = None) -> Iterator[Sentence]:
        text = human[split].text
        for index, (source, image) in enumerate(zip(text.sources, text.images, strict=True)):
            sentence = Sentence(tuple(source.split()), image or None)
            if result := detected[split].get(index):
                size, mentions, answers = result
                regions = linker.regions(sentence.words, mentions, answers, vector_of, threshold)
                sentence = replace(sentence, size=size, regions=regions)
            yield sentence

    if settings.tune_threshold:
        truth = list(human["valid"])
        f1 = {t: score_links(zip(truth, linked("valid", t), strict=True)).f1 for t in _THRESHOLDS}
        best = max(f1, key=f1.__getitem__)
        linker.settings = replace(linker.settings, threshold=best)
        yield f"the threshold {best:g} has the best F1 on valid, {f1[best]:.1f}"
    splits = {split: list(linked(split)) for split in human}
    made_by = LinkMaker(
        linker=linker.settings,
        weights=linker.detector.weights,
        vectors=vectors,
        true_phrases=settings.true_phrases,
    )
    yield from store_link_set(databin, settings.link_set, splits, made_by, origin, not like)
    command = f"detect --link-set {settings.link_set}"
    made = databin.manifest.links[settings.link_set].files[0]
    for split in splits:
        record_photographs(databin, split, command, made, command, folders.of_split(databin, split))
