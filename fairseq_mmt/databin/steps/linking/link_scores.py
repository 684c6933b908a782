"""Scores automatic links against true ones, by the rule of Plummer et al. 2015."""

from collections.abc import Iterable
from dataclasses import dataclass

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.common.sentence import Box, Sentence
from fairseq_mmt.databin.steps.linking.mentions import linked_mentions

_LEAST_OVERLAP = 0.5 - 1e-9  # exactly half counts, however it is rounded


@dataclass(frozen=True)
class LinkScores:
    sentences: int
    true_phrases: int
    links: int
    recall: float
    precision: float
    f1: float
    whole_picture: float

    def table(self) -> Table:
        rows = [
            ["true phrases with a right box (recall)", f"{self.recall:.1f}"],
            ["links that are right (precision)", f"{self.precision:.1f}"],
            ["F1", f"{self.f1:.1f}"],
            ["recall of the whole picture as the box", f"{self.whole_picture:.1f}"],
        ]
        note = f"{self.sentences:,} sentences, {self.true_phrases:,} true phrases, "
        note += f"{self.links:,} links"
        return Table(["", "%"], rows, [note])


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    width = min(first.x1, second.x1) - max(first.x0, second.x0)
    height = min(first.y1, second.y1) - max(first.y0, second.y0)
    shared = max(width, 0) * max(height, 0)
    return shared / (first.area + second.area - shared)


def _box_of(sentence: Sentence, head: int) -> Box:
    """The smallest box around all of a head word's boxes, in coordinates from 0 to 1."""
    x0, y0, x1, y1 = zip(*(r.box for r in sentence.regions if head in r.heads), strict=True)
    return Box(min(x0), min(y0), max(x1), max(y1)).scaled(sentence.size or (1, 1), (1, 1))


def score_links(pairs: Iterable[tuple[Sentence, Sentence]]) -> LinkScores:
    """Scores pairs of a true and an automatic sentence. One with no size had no photograph."""
    sentences = true_phrases = links = recalled = right = whole = 0
    for truth, guess in pairs:
        if guess.size is None:
            continue
        truth = Sentence(truth.words, truth.image, truth.size or guess.size, truth.regions)
        guessed = {m.head: _box_of(guess, m.head) for m in linked_mentions(guess)}
        right_heads: set[int] = set()
        for phrase in linked_mentions(truth):
            box = _box_of(truth, phrase.head)
            heads = guessed.keys() & phrase.tokens
            hits = {head for head in heads if overlap(guessed[head], box) >= _LEAST_OVERLAP}
            true_phrases, recalled = true_phrases + 1, recalled + bool(hits)
            whole += overlap(Box(0, 0, 1, 1), box) >= _LEAST_OVERLAP
            right_heads |= hits
        sentences, links, right = sentences + 1, links + len(guessed), right + len(right_heads)
    if not true_phrases:
        raise InputError(
            "no sentence has both true links and a photograph that was looked at. Prepare the "
            "data-bin with --entities, or with regions in the .jsonl."
        )
    recall, precision = 100 * recalled / true_phrases, 100 * right / max(links, 1)
    f1 = 2 * recall * precision / (recall + precision) if recalled else 0.0
    return LinkScores(
        sentences, true_phrases, links, recall, precision, f1, 100 * whole / true_phrases
    )
