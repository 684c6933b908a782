"""What an analysis gives."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import replacing
from fairseq_mmt.common.printed_table import Table


class Result(NamedTuple):
    values: dict[str, Any]
    tables: list[Table]
    # For each group, how many judgements fell into each class.
    counts: Mapping[str, Mapping[str, int]]
    counted: str


def plot(result: Result, path: Path) -> None:
    """Side by side, the share of each group's judgements in each class."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--plot must name a .png, .pdf or .svg file, but is {path}.")
    classes = list(next(iter(result.counts.values())))
    with rc_context({"text.parse_math": False}), replacing(path) as temporary:
        figure = Figure((6.4, 3.6), dpi=150, layout="constrained")
        axes, width, bars = figure.subplots(), 0.8 / len(result.counts), []
        for number, counts in enumerate(result.counts.values()):
            shares = [100 * counts[each] / max(sum(counts.values()), 1) for each in classes]
            places = [at - 0.4 + width * (number + 0.5) for at in range(len(classes))]
            bars.append(axes.bar(places, shares, width))
        axes.set_xticks(range(len(classes)), [name.replace(" ", "\n") for name in classes])
        axes.set(xlabel=result.counted, ylabel="% of judgements")
        axes.legend(bars, [f" {name}" for name in result.counts])  # a leading "_" would hide one
        figure.savefig(temporary)
