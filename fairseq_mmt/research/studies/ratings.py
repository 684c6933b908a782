"""Translations against descriptions, rated from 1 to 7 (Frank et al. 2018, section 3.2)."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.printed_table import Table, p_value
from fairseq_mmt.research.studies.answers import Row
from fairseq_mmt.research.studies.ordinal import Fit, NotFitted, fit_ordinal
from fairseq_mmt.research.studies.result import Result

_TYPES = ("description", "translation")
_PREDICTORS = ("type", "length")
_SCALE = np.arange(1, 8)


def analyse_ratings(rows: Sequence[Row]) -> Result:
    """Leaves out careless raters, and compares the two types by a rank test and a mixed model."""
    everyone = {row["participant"] for row in rows}
    failed = {row["participant"] for row in rows if row["type"] == "control" and row["rating"] > 1}
    real = [row for row in rows if row["type"] != "control" and row["participant"] not in failed]
    careful = {row["participant"] for row in real if row["rating"] > 1}
    all_ones = {row["participant"] for row in real} - careful
    valid = [row for row in real if row["participant"] in careful]
    samples = [np.array([r["rating"] for r in valid if r["type"] == kind], int) for kind in _TYPES]
    screening = (
        f"Of {len(everyone):,} raters, {len(failed):,} gave a control more than 1 and "
        f"{len(all_ones):,} gave everything 1. They are left out."
    )
    if min(map(len, samples)) < 2:
        raise InputError(
            f"there are too few ratings of descriptions and translations to compare. {screening}"
        )
    values: dict[str, object] = {"raters": len(careful)}
    values |= {"failed_a_control": sorted(failed), "gave_only_ones": sorted(all_ones)}
    cells, counts = [], {}
    for kind, ratings in zip(_TYPES, samples, strict=True):
        mean, deviation = float(ratings.mean()), float(ratings.std(ddof=1))
        values[kind] = {"ratings": len(ratings), "mean": mean, "deviation": deviation}
        cells.append([kind, f"{len(ratings):,}", f"{mean:.2f}", f"{deviation:.2f}"])
        counts[kind] = {str(point): int((ratings == point).sum()) for point in _SCALE}
    u, both = mann_whitney(*samples)
    higher, lower = (mann_whitney(*samples, alternative=side)[1] for side in ("greater", "less"))
    one_sided = {"p_description_higher": higher, "p_translation_higher": lower}
    values["mann_whitney"] = {"u": u, "p": both, **one_sided}
    values["hodges_lehmann"] = shift = hodges_lehmann(*samples)
    notes = [
        screening,
        f"Mann-Whitney U = {u:,.1f}: {p_value(both)} two-sided; one-sided, {p_value(higher)} that "
        f"descriptions are rated higher and {p_value(lower)} that translations are.",
        f"Hodges-Lehmann estimate of description minus translation: {shift:g}",
    ]
    tables = [Table(["type", "ratings", "mean", "SD"], cells, notes)]
    try:
        values["model"], model_table = mixed_model(valid)
        tables.append(model_table)
    except NotFitted as reason:
        values |= {"model": None, "no_model_because": str(reason)}
        warn(f"there is no ordinal mixed model, as {reason}")
    return Result(values | {"counts": counts}, tables, counts, "rating")


def mann_whitney(*samples: np.ndarray, alternative: str = "two-sided") -> tuple[float, float]:
    """The first sample's U, and p, which is 1 where all values are equal."""
    test = stats.mannwhitneyu(*samples, alternative=alternative)
    return float(test.statistic), float(np.nan_to_num(test.pvalue, nan=1))


def hodges_lehmann(first: np.ndarray, second: np.ndarray) -> float:
    """The median of all differences between a rating of ``first`` and one of ``second``."""
    counts = np.convolve(np.bincount(first, minlength=8), np.bincount(second, minlength=8)[::-1])
    total = counts.sum()
    middle = np.searchsorted(np.cumsum(counts), [(total + 1) // 2, total // 2 + 1])
    return float(middle.mean() - 7)


def mixed_model(rows: Sequence[Row]) -> tuple[dict[str, object], Table]:
    """Fits the model of the table's note. Returns it with its tests, for JSON and as a table."""
    ratings = np.array([row["rating"] for row in rows])
    predictors = np.array([(row["type"] == "translation", row["length"]) for row in rows], float)
    groups = [[row[name] for row in rows] for name in ("participant", "item")]
    full = fit_ordinal(ratings, predictors, groups)

    def against(smaller: Fit, degrees: int) -> dict[str, float]:
        statistic = max(2 * (full.log_likelihood - smaller.log_likelihood), 0.0)
        return {"chi2": statistic, "df": degrees, "p": float(stats.chi2.sf(statistic, degrees))}

    model: dict[str, object] = {}
    cells = []
    for at, name in enumerate(_PREDICTORS):
        estimate, error = float(full.coefficients[at]), float(full.standard_errors[at])
        z = estimate / error
        p = float(2 * stats.norm.sf(abs(z)))
        ratio = against(fit_ordinal(ratings, np.delete(predictors, at, 1), groups), 1)
        model[name] = {"estimate": estimate, "se": error, "z": z, "p": p, "likelihood_ratio": ratio}
        wald = f"{estimate:.3f}", f"{error:.3f}", f"{z:.2f}", p_value(p)
        cells.append([name, *wald, f"{ratio['chi2']:.2f}", p_value(ratio["p"])])
    participant_sd, item_sd = full.deviations.tolist()
    random = against(fit_ordinal(ratings, predictors), 2)
    model |= {"participant_sd": participant_sd, "item_sd": item_sd, "random_effects": random}
    model |= {"thresholds": full.thresholds.tolist(), "log_likelihood": float(full.log_likelihood)}
    notes = [
        "rating ~ type + length + (1|participant) + (1|item). The reference type is description.",
        f"Participants' SD is {participant_sd:.2f} and items' SD is {item_sd:.2f}. "
        f"Against no random effects, chi2(2) = {random['chi2']:.1f}, {p_value(random['p'])}.",
    ]
    header = ["predictor", "estimate", "SE", "Wald's Z", "Wald test", "chi2(1)", "likelihood ratio"]
    return model, Table(header, cells, notes)
