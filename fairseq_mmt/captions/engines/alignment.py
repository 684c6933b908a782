"""Finds the words of a translation that stand for a span of its source."""

from collections.abc import Sequence
from itertools import accumulate

import regex

from fairseq_mmt.captions.engines.text_model import TextModel
from fairseq_mmt.captions.traced import Range
from fairseq_mmt.captions.values import Source, span_marks

_WORD = regex.compile(r"[\p{Han}\p{Hira}\p{Kana}]|\w+(?:[-.,:]\w+)*|[%$€£]")
# What a word must lose to count as part of the span: in nats, and as a share of the largest loss.
_DEPENDS, _SHARE = 1.5, 0.25


def with_marks(source: Source, translation: str, model: TextModel) -> str:
    """Adds ``span_marks`` round the words that become unlikely once a span leaves the source."""
    words = [match.span() for match in _WORD.finditer(translation)]
    if not words or not source.spans:
        return translation
    text = source.text
    cuts = [[span, *_neighbours(text, span)] for span in source.spans]
    shortened = {cut: _without(text, cut) for group in cuts for cut in group}
    whole, *others = word_scores(model, [text, *shortened.values()], translation, words)
    lost = {
        cut: [score - without for score, without in zip(whole, scores, strict=True)]
        for cut, scores in zip(shortened, others, strict=True)
    }
    placed: dict[int, range] = {}
    marks = []
    for number, ((start, end), *neighbours) in enumerate(cuts):
        free = set(range(len(words)))
        for other, taken in placed.items():
            is_inside = source.spans[other][0] <= start and end <= source.spans[other][1]
            free = free & set(taken) if is_inside else free - set(taken)
        losses = lost[start, end]
        if not _WORD.search(shortened[start, end]):
            losses = [_DEPENDS + 1] * len(words)
        # Cutting "blue" also upsets the word for "shirt", but cutting "shirt" does so more.
        direct = [
            loss * all(loss >= lost[neighbour][at] for neighbour in neighbours)
            for at, loss in enumerate(losses)
        ]
        if run := _best_run(direct, free) or _best_run(losses, free):
            placed[number], (first, last) = run, span_marks(number)
            opening, closing = words[run[0]][0], words[run[-1]][1]
            if text[start:end].endswith(tuple(".,:;!?")):
                closing = regex.match(r"(?: ?[.,:;!?]+)?", translation, pos=closing).end()
            marks += [(opening, 1, number, first), (closing, 0, -number, last)]
    for at, *_, mark in sorted(marks, reverse=True):
        translation = translation[:at] + mark + translation[at:]
    return translation


def word_scores(
    model: TextModel, sources: Sequence[str], translation: str, words: Sequence[Range]
) -> list[list[float]]:
    """For each source, the log-probability of each of the translation's ``words``."""
    pieces = [
        slice(*(model.target_length(translation[:at].rstrip()) for at in word)) for word in words
    ]
    by_source = model.log_probabilities([(source, translation) for source in sources])
    return [[sum(scores[word]) for word in pieces] for scores in by_source]


def _neighbours(text: str, span: Range) -> list[Range]:
    before = regex.search(r"(?r)\w{3,}(?=\W*$)", text[: span[0]])
    after = regex.compile(r"\W*(\w{3,})").match(text, pos=span[1])
    return [word for word in (before and before.span(), after and after.span(1)) if word]


def _without(text: str, span: Range) -> str:
    rest = " ".join((text[: span[0]] + text[span[1] :]).split())
    return rest[:1].upper() + rest[1:] if text[0].isupper() else rest


def _best_run(losses: Sequence[float], free: set[int]) -> range:
    largest = max((losses[at] for at in free), default=0)
    bar = max(_DEPENDS, _SHARE * largest)
    # A word in between costs little: an article is likely whatever the source says.
    gains = [max(loss - bar, -bar / 2) if at in free else -1e9 for at, loss in enumerate(losses)]
    sums = [0.0, *accumulate(gains)]
    best, run, low = 0.0, range(0), 0
    for end in range(1, len(sums)):
        low = end - 1 if sums[end - 1] <= sums[low] else low
        if sums[end] - sums[low] > best:
            best, run = sums[end] - sums[low], range(low, end)
    return run
