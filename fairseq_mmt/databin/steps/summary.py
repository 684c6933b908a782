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
    split: Split
    unknown_source: Unknown
    unknown_target: Unknown | None = None

    def cells(self) -> dict[str, str]:
        """The split's row of the table, by column."""
        sentences = self.split.sentences
        boxes_per_head = _boxes_per_head(sentences)
        return {
            "split": self.split.name,
            "sentences": f"{len(sentences):,}",
            "links": f"{len(boxes_per_head):,}",
            "with several boxes": f"{sum(count > 1 for count in boxes_per_head.values()):,}",
            "regions": f"{sum(len(sentence.regions) for sentence in sentences):,}",
            "sentences with no region": f"{sum(not s.regions for s in sentences):,}",
            "unknown source words": str(self.unknown_source),
            "unknown target words": str(self.unknown_target or "no text"),
        }


def _boxes_per_head(sentences: Sequence[Sentence]) -> Counter[tuple[int, int]]:
    """By sentence and head word. A linked phrase has one head, and so counts as one link."""
    regions = ((number, region) for number, s in enumerate(sentences) for region in s.regions)
    return Counter((number, head) for number, region in regions for head in region.heads)


def summarize_links(sentences: Sequence[Sentence]) -> str:
    heads = len(_boxes_per_head(sentences))
    regions = sum(len(sentence.regions) for sentence in sentences)
    without = sum(not sentence.regions for sentence in sentences)
    return (
        f"{heads:,} links, {regions:,} regions, "
        f"{without:,} of {len(sentences):,} sentences with none"
    )


def corpus_notes(splits: Sequence[Split]) -> list[str]:
    """Notes on what would spoil an experiment without stopping it, such as shared pictures."""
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
    for summary in summaries:
        warn_if_mostly_unknown(summary.split.name, summary.unknown_source.share)
    rows = [summary.cells() for summary in summaries]
    table = text_table([*rows[0]] if rows else [], [[*row.values()] for row in rows])
    return "\n".join([table, *(f"- {note}" for note in notes)])
