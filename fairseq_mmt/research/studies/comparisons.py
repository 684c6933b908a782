"""Systems compared by people: in pairs (Specia et al. 6.2), or on a slider (Frank et al. 2.2)."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from fairseq_mmt.common.printed_table import Table, p_value
from fairseq_mmt.research.studies.answers import Row
from fairseq_mmt.research.studies.result import Result

_BINS = {f"{low} to {low + 20}": low for low in range(0, 100, 20)}


def analyse_pairwise(rows: Sequence[Row]) -> Result:
    """Several judgements of one item are not independent, so their majority counts once."""
    votes: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for row in rows:
        votes[row["system"]][row["item"]][row["winner"]] += 1
    systems, cells, counts = {}, [], {}
    for name in sorted(votes):
        verdicts = Counter(map(_majority, votes[name].values()))
        wins, losses, split = verdicts["system"], verdicts["baseline"], verdicts[None]
        counts[name] = {"wins": wins, "ties": verdicts["tie"] + split, "losses": losses}
        figures: dict[str, Any] = {**counts[name], "split": split}
        figures |= {"share": None, "interval": None, "p": None}
        shown = ["-", "-"]
        if wins + losses:
            test = stats.binomtest(wins, wins + losses)
            low, high = map(float, test.proportion_ci())
            figures |= {
                "share": float(test.statistic),
                "interval": [low, high],
                "p": float(test.pvalue),
            }
            shown = [f"{test.statistic:.2f} [{low:.2f}, {high:.2f}]", p_value(test.pvalue)]
        systems[name] = figures
        cells.append([name, *map(str, counts[name].values()), *shown])
    header = ["against the baseline", "wins", "ties", "losses", "share of wins", "sign test"]
    splits = ", ".join(f"{figures['split']:,} for {name}" for name, figures in systems.items())
    notes = [
        "Shares leave ties out, and have exact 95% intervals.",
        "Each item counts once, by its raters' majority: the choice of more than half of them.",
        f"A split vote, which has no such majority, counts as a tie: {splits}.",
    ]
    return Result(
        {"systems": systems}, [Table(header, cells, notes)], counts, "against the baseline"
    )


def _majority(votes: Counter[str]) -> str | None:
    """The choice of more than half of an item's raters. A tie is a choice like the others."""
    ((choice, count),) = votes.most_common(1)
    return choice if 2 * count > votes.total() else None


def analyse_direct(rows: Sequence[Row]) -> Result:
    by_rater: dict[str, dict[tuple, float]] = defaultdict(dict)
    for row in rows:
        # Systems that share an item share one judgement.
        by_rater[row["participant"]][row["item"], row["score"]] = row["score"]
    scales = {
        rater: (np.mean([*own.values()]), np.std([*own.values()], ddof=min(1, len(own) - 1)))
        for rater, own in by_rater.items()
    }
    scores: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        mean, deviation = scales[row["participant"]]
        scores[row["system"]][row["item"]].append(
            (row["score"], (row["score"] - mean) / (deviation or 1))
        )
    # For each system, (items, 2): each item's mean score, raw and standardised.
    items = {
        name: np.array([np.mean(each, axis=0) for each in own.values()])
        for name, own in scores.items()
    }
    ranked = sorted(items, key=lambda name: (-items[name][:, 1].mean(), name))
    systems = {
        name: {
            "items": len(items[name]),
            "mean": float(items[name][:, 0].mean()),
            "z": float(items[name][:, 1].mean()),
        }
        for name in ranked
    }
    pairs: list[dict[str, Any]] = [
        {
            "better": a,
            "worse": b,
            "p": float(
                np.nan_to_num(stats.mannwhitneyu(items[a][:, 1], items[b][:, 1]).pvalue, nan=1)
            ),
        }
        for a, b in combinations(ranked, 2)
    ]
    cells = [
        [name, f"{own['items']:,}", f"{own['mean']:.1f}", f"{own['z']:.3f}"]
        for name, own in systems.items()
    ]
    tables = [
        Table(
            ["system", "items", "mean", "standardised"],
            cells,
            ["Scores are standardised per rater."],
        )
    ]
    if pairs:
        compared = [
            [f"{pair['better']} over {pair['worse']}", p_value(pair["p"])] for pair in pairs
        ]
        tables.append(Table(["pair", "Mann-Whitney, two-sided"], compared))
    counts = {
        name: dict(
            zip(
                _BINS,
                np.histogram(items[name][:, 0], [*_BINS.values(), 100])[0].tolist(),
                strict=True,
            )
        )
        for name in ranked
    }
    return Result({"systems": systems, "pairs": pairs}, tables, counts, "score")
