"""What ``prepare`` reports at its end."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from fairseq_mmt.common.errors import first_few
from fairseq_mmt.common.printed_table import text_table
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.stored.splits import Split, warn_if_mostly_unknown


class Unknown(NamedTuple):
    """How many of a side's tokens the dictionary lacks."""

    tokens: int
    total: int

    @property
    def share(self) -> float:
        return self.tokens / max(self.total, 1)

    def __str__(self) -> str:
        return f"{self.tokens:,} ({self.share:.1%})"


class SplitSummary(NamedTuple):
    split: str
    sentences: int
    links: int
    links_with_several_boxes: int
    regions: int
    sentences_without_region: int
    unknown_source: Unknown
    unknown_target: Unknown | str


def summarize_split(split: Split, source: Unknown, target: Unknown | None = None) -> SplitSummary:
    """A link is counted once per head word, which is once per linked phrase."""
    boxes_per_head = Counter(
        (number, head)
        for number, sentence in enumerate(split.sentences)
        for region in sentence.regions
        for head in region.heads
    )
    return SplitSummary(
        split.name,
        len(split.sentences),
        len(boxes_per_head),
        sum(count > 1 for count in boxes_per_head.values()),
        sum(len(sentence.regions) for sentence in split.sentences),
        sum(not sentence.regions for sentence in split.sentences),
        source,
        target or "no text",
    )


def summarize_links(sentences: Sequence[Sentence]) -> str:
    heads = sum(len({head for r in sentence.regions for head in r.heads}) for sentence in sentences)
    regions = sum(len(sentence.regions) for sentence in sentences)
    without = sum(not sentence.regions for sentence in sentences)
    return (
        f"{heads:,} links, {regions:,} regions, "
        f"{without:,} of {len(sentences):,} sentences with none"
    )


def corpus_notes(splits: Sequence[Split]) -> list[str]:
    """What would spoil an experiment without stopping it."""
    notes = []
    pictures = {split.name: {s.image for s in split.sentences if s.image} for split in splits}
    for first, second in combinations(pictures, 2):
        if shared := sorted(pictures[first] & pictures[second]):
            notes.append(
                f"{first} and {second} share {len(shared):,} pictures: {first_few(shared)}"
            )
    if not notes and any(pictures.values()):
        notes.append("no picture is in two splits")
    for split in splits:
        targets = split.targets or [("",)] * len(split.sentences)
        rows = zip(split.lines, split.sentences, targets, strict=True)
        if empty := [line for line, sentence, target in rows if not (sentence.words and target)]:
            notes.append(f"{split.name} has an empty side on lines {first_few(empty)}")
        if not pictures[split.name]:
            notes.append(f"{split.name} names no pictures")
    return notes


def format_summary(summaries: Sequence[SplitSummary], notes: Sequence[str]) -> str:
    header = [
        "split",
        "sentences",
        "links",
        "with several boxes",
        "regions",
        "sentences with no region",
        "unknown source words",
        "unknown target words",
    ]
    for each in summaries:
        warn_if_mostly_unknown(each.split, each.unknown_source.share)
    rows = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in s] for s in summaries]
    return "\n".join([text_table(header, rows), *(f"- {note}" for note in notes)])
