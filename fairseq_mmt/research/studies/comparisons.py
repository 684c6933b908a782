"""Systems compared by people: in pairs (Specia et al. 6.2), or on a slider (Frank et al. 2.2)."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
from scipy import stats

from fairseq_mmt.common.printed_table import Table, p_value
from fairseq_mmt.research.studies.answers import Row
from fairseq_mmt.research.studies.ratings import mann_whitney
from fairseq_mmt.research.studies.result import Result

_EDGES = range(0, 101, 20)
_BINS = [f"{low} to {high}" for low, high in pairwise(_EDGES)]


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
        figures, shown = _sign_test(wins, losses)
        systems[name] = {**counts[name], "split": split, **figures}
        cells.append([name, *map(str, counts[name].values()), *shown])
    header = ["against the baseline", "wins", "ties", "losses", "share of wins", "sign test"]
    splits = ", ".join(f"{figures['split']:,} for {name}" for name, figures in systems.items())
    notes = [
        "Shares leave ties out, and have exact 95% intervals.",
        "Each item counts once, by its raters' majority: the choice of more than half of them.",
        f"A split vote, which has no such majority, counts as a tie: {splits}.",
    ]
    return Result({"systems": systems}, [Table(header, cells, notes)], counts, header[0])


def _sign_test(wins: int, losses: int) -> tuple[dict[str, object], list[str]]:
    """The share of wins and its test, as values for JSON and as two cells."""
    if not wins + losses:
        return dict.fromkeys(["share", "interval", "p"]), ["-", "-"]
    test = stats.binomtest(wins, wins + losses)
    share, p, low, high = map(float, (test.statistic, test.pvalue, *test.proportion_ci()))
    cells = [f"{share:.2f} [{low:.2f}, {high:.2f}]", p_value(p)]
    return {"share": share, "interval": [low, high], "p": p}, cells


def _majority(votes: Counter[str]) -> str | None:
    """The choice of more than half of an item's raters. A tie is a choice like the others."""
    ((choice, count),) = votes.most_common(1)
    return choice if 2 * count > votes.total() else None


def analyse_direct(rows: Sequence[Row]) -> Result:
    """Ranks the systems by their standardised scores, and tests each pair of them."""
    raw, z = _item_scores(rows)
    ranked = sorted(z, key=lambda name: (-z[name].mean(), name))
    systems, cells, counts = {}, [], {}
    for name in ranked:
        items, mean, mean_z = len(raw[name]), float(raw[name].mean()), float(z[name].mean())
        systems[name] = {"items": items, "mean": mean, "z": mean_z}
        cells.append([name, f"{items:,}", f"{mean:.1f}", f"{mean_z:.3f}"])
        counts[name] = dict(zip(_BINS, np.histogram(raw[name], _EDGES)[0].tolist(), strict=True))
    header = ["system", "items", "mean", "standardised"]
    tables = [Table(header, cells, ["Scores are standardised per rater."])]
    tests = [(a, b, mann_whitney(z[a], z[b])[1]) for a, b in combinations(ranked, 2)]
    if tests:
        compared = [[f"{better} over {worse}", p_value(p)] for better, worse, p in tests]
        tables.append(Table(["pair", "Mann-Whitney, two-sided"], compared))
    pairs = [{"better": better, "worse": worse, "p": p} for better, worse, p in tests]
    return Result({"systems": systems, "pairs": pairs}, tables, counts, "score")


def _item_scores(rows: Sequence[Row]) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """By system, each item's mean score: as given, and standardised for each rater."""
    by_rater: dict[str, dict[tuple, float]] = defaultdict(dict)
    for row in rows:
        # Systems that share an item share one judgement.
        by_rater[row["participant"]][row["item"], row["score"]] = row["score"]
    scales = {}
    for rater, judgements in by_rater.items():
        scores = [*judgements.values()]
        scales[rater] = np.mean(scores), np.std(scores, ddof=min(1, len(scores) - 1)) or 1
    votes: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        mean, deviation = scales[row["participant"]]
        votes[row["system"]][row["item"]].append((row["score"], (row["score"] - mean) / deviation))
    raw, z = {}, {}
    for name, items in votes.items():
        raw[name], z[name] = np.transpose([np.mean(item, axis=0) for item in items.values()])
    return raw, z
