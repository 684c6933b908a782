"""How much was changed with the picture at hand (Frank et al. 2018, section 4)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from fairseq_mmt.metrics.metrics import Ter
from fairseq_mmt.metrics.scoring import normalized
from fairseq_mmt.metrics.test_set import read_sentences
from fairseq_mmt.studies.answers import Row
from fairseq_mmt.studies.kinds import CATEGORIES
from fairseq_mmt.studies.result import Result
from fairseq_mmt.support.errors import check_line_counts
from fairseq_mmt.support.files import write_lines
from fairseq_mmt.support.tables import Table


@dataclass(frozen=True)
class PostEdits:
    sentences: int
    edited: int
    ter: float  # the mean over edited sentences, from 0 to 1 as in the paper
    words_edited: float  # edits as a share of all words
    lines: list[int]

    def table(self) -> Table:
        header = ["sentences", "post-edited", "% of sentences", "% of words", "TER of those edited"]
        shares = f"{100 * self.edited / self.sentences:.2f}", f"{100 * self.words_edited:.2f}"
        return Table(
            header, [[f"{self.sentences:,}", f"{self.edited:,}", *shares, f"{self.ter:.3f}"]]
        )


def compare(originals: Sequence[str], edits: Sequence[str], lang: str) -> PostEdits:
    """Both sides are lower-cased, normalised and tokenised first."""
    before, after = normalized(originals, lang), normalized(edits, lang)
    changed = [at for at in range(len(before)) if before[at] != after[at]]
    if not changed:
        return PostEdits(len(before), 0, 0.0, 0.0, [])
    metric = Ter()
    rows = metric.statistics([before[at] for at in changed], [[after[at] for at in changed]])
    ter = sum(map(metric.score, rows)) / len(rows) / 100
    words = float(rows[:, 0].sum()) / max(sum(len(line.split()) for line in after), 1)
    return PostEdits(len(before), len(changed), ter, words, [at + 1 for at in changed])


def compare_files(original: Path, edited: Path, lang: str) -> PostEdits:
    before, after = read_sentences(original), read_sentences(edited)
    check_line_counts(edited, len(after), original, len(before))
    return compare(before, after, lang)


def analyse_post_editing(rows: Sequence[Row], lang: str) -> Result:
    found = compare([row["original"] for row in rows], [row["text"] for row in rows], lang)
    edited = [rows[number - 1] for number in found.lines]
    ticks = Counter(category for row in edited for category in set(row["categories"].split()))
    counts = {title: ticks[name] for name, title in CATEGORIES.items()}
    cells = [
        [title, str(count), f"{100 * count / max(ticks.total(), 1):.1f}"]
        for title, count in counts.items()
    ]
    values = asdict(found) | {"lines": sorted({row["line"] for row in edited})}
    values["categories"] = {name: ticks[name] for name in CATEGORIES}
    tables = [found.table(), Table(["category", "edits", "%"], cells)]
    return Result(values, tables, {"post-edits": counts}, "category")


def analyse_translation(rows: Sequence[Row]) -> Result:
    needed = [row["line"] for row in rows if row["needed"]]
    values = {
        "sentences": len(rows),
        "needed": len(needed),
        "share_needed": len(needed) / len(rows),
    }
    cells = [[f"{len(rows):,}", f"{len(needed):,}", f"{100 * len(needed) / len(rows):.1f}"]]
    counts = {"translations": {"needed": len(needed), "not needed": len(rows) - len(needed)}}
    table = Table(["translations", "picture needed", "%"], cells)
    return Result({**values, "lines": sorted(set(needed))}, [table], counts, "the picture was")


def write_reference(path: Path, rows: Sequence[Row], line_count: int) -> str:
    """In the test set's order. Where several raters wrote a line, the first one's is taken."""
    texts = {row["line"]: row["text"] for row in reversed(rows)}
    write_lines(path, (texts[line] for line in sorted(texts)))
    if len(texts) == line_count:
        return f"wrote {path}"
    numbers = path.with_name(f"{path.name}.lines")
    write_lines(numbers, sorted(texts))
    return (
        f"wrote {len(texts):,} of the {line_count:,} lines to {path}, "
        f"and their numbers to {numbers}"
    )
