"""The figures, tables and plot of a study's analysis."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.common.replacement import replacing


class Result(NamedTuple):
    values: Mapping[str, object]  # for JSON
    tables: list[Table]
    # For each group, how many judgements fell into each class.
    counts: Mapping[str, Mapping[str, int]]
    counted: str  # the title of the plot's axis of classes
    lines: Sequence[int] = ()  # of the test set, that were edited or needed the picture


def plot(result: Result, path: Path) -> None:
    """Draws a bar for each group and class: its share of the group's judgements."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--plot must name a .png, .pdf or .svg file, but is {path}.")
    classes = list(next(iter(result.counts.values())))
    with rc_context({"text.parse_math": False}), replacing(path) as temporary:
        figure = Figure((6.4, 3.6), dpi=150, layout="constrained")
        axes, width, bars = figure.subplots(), 0.8 / len(result.counts), []
        for number, counts in enumerate(result.counts.values()):
            shares = [100 * counts[name] / max(sum(counts.values()), 1) for name in classes]
            places = [at - 0.4 + width * (number + 0.5) for at in range(len(classes))]
            bars.append(axes.bar(places, shares, width))
        axes.set_xticks(range(len(classes)), [name.replace(" ", "\n") for name in classes])
        axes.set(xlabel=result.counted, ylabel="% of judgements")
        axes.legend(bars, [f" {name}" for name in result.counts])  # a leading "_" would hide one
        figure.savefig(temporary)
