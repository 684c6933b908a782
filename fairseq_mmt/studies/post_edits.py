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
from fairseq_mmt.support.errors import InputError, check_line_counts
from fairseq_mmt.support.files import write_lines
from fairseq_mmt.support.tables import Table
from fairseq_mmt.text.moses import cased_tokenizer, unescape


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


def compare(before: Sequence[str], after: Sequence[str]) -> PostEdits:
    """Of tokenised sentences."""
    changed = [at for at in range(len(before)) if before[at] != after[at]]
    if not changed:
        return PostEdits(len(before), 0, 0.0, 0.0, [])
    metric = Ter(case_sensitive=True)
    rows = metric.statistics([before[at] for at in changed], [[after[at] for at in changed]])
    ter = sum(map(metric.score, rows)) / len(rows) / 100
    words = float(rows[:, 0].sum()) / max(sum(len(line.split()) for line in after), 1)
    return PostEdits(len(before), len(changed), ter, words, [at + 1 for at in changed])


def compare_files(original: Path, edited: Path, lang: str) -> PostEdits:
    """As Frank et al. did, both sides are lower-cased, normalised and tokenised first."""
    before, after = read_sentences(original), read_sentences(edited)
    check_line_counts(edited, len(after), original, len(before))
    for path, lines in ((original, before), (edited, after)):
        for number, line in enumerate(lines, 1):
            if len(line.split()) > Ter.most_words:
                raise InputError(
                    f"{path}, line {number}: TER takes at most {Ter.most_words} words. Split it."
                )
    return compare(normalized(before, lang), normalized(after, lang))


def analyse_post_editing(rows: Sequence[Row], lang: str) -> Result:
    """A corrected capital is an edit, as the form took it to be."""
    tokenize = cased_tokenizer(lang)
    before, after = (
        [" ".join(tokenize(unescape(row[side]))) for row in rows] for side in ("original", "text")
    )
    found = compare(before, after)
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
    asked = sum(row["needed"] is not None for row in rows)  # a form may be saved before Yes or No
    values = {
        "sentences": len(rows),
        "needed": len(needed),
        "share_needed": len(needed) / max(asked, 1),
    }
    cells = [[f"{len(rows):,}", f"{len(needed):,}", f"{100 * len(needed) / max(asked, 1):.1f}"]]
    counts = {"translations": {"needed": len(needed), "not needed": asked - len(needed)}}
    table = Table(["translations", "picture needed", "%"], cells)
    return Result({**values, "lines": sorted(set(needed))}, [table], counts, "the picture was")


def write_reference(path: Path, rows: Sequence[Row], line_count: int) -> str:
    """In the test set's order. Of several raters, the first who changed a line has it."""
    in_order = sorted(rows, key=lambda row: row["text"] == row.get("original"))
    texts = {row["line"]: row["text"] for row in reversed(in_order)}
    write_lines(path, (texts[line] for line in sorted(texts)))
    if len(texts) == line_count:
        return f"wrote {path}"
    numbers = path.with_name(f"{path.name}.lines")
    write_lines(numbers, sorted(texts))
    return (
        f"wrote {len(texts):,} of the {line_count:,} lines to {path}, "
        f"and their numbers to {numbers}"
    )
