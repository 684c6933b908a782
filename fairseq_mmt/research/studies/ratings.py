"""Translations against descriptions, rated from 1 to 7 (Frank et al. 2018, section 3.2)."""

from collections.abc import Sequence
from typing import Any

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
    everyone = {row["participant"] for row in rows}
    failed = {row["participant"] for row in rows if row["type"] == "control" and row["rating"] > 1}
    real = [row for row in rows if row["type"] != "control"]
    all_ones = (
        {r["participant"] for r in real}
        - {r["participant"] for r in real if r["rating"] > 1}
        - failed
    )
    kept = [
        row
        for row in real
        if row["participant"] not in failed and row["participant"] not in all_ones
    ]
    samples = {
        kind: np.array([r["rating"] for r in kept if r["type"] == kind], int) for kind in _TYPES
    }
    screening = (
        f"Of {len(everyone):,} raters, {len(failed):,} gave a control more than 1 and "
        f"{len(all_ones):,} gave everything 1. They are left out."
    )
    if min(map(len, samples.values())) < 2:
        raise InputError(
            f"there are too few ratings of descriptions and translations to compare. {screening}"
        )
    means = {
        kind: {
            "ratings": len(each),
            "mean": float(each.mean()),
            "deviation": float(each.std(ddof=1)),
        }
        for kind, each in samples.items()
    }
    test = {
        name: stats.mannwhitneyu(*samples.values(), alternative=name)
        for name in ("two-sided", "greater", "less")
    }
    values: dict[str, Any] = {
        "raters": len({row["participant"] for row in kept}),
        "failed_a_control": sorted(failed),
        "gave_only_ones": sorted(all_ones),
        **means,
        "mann_whitney": {
            "u": float(test["greater"].statistic),
            "p": float(np.nan_to_num(test["two-sided"].pvalue, nan=1)),
            "p_description_higher": float(np.nan_to_num(test["greater"].pvalue, nan=1)),
            "p_translation_higher": float(np.nan_to_num(test["less"].pvalue, nan=1)),
        },
        "hodges_lehmann": hodges_lehmann(*samples.values()),
    }
    u, both, higher, lower = values["mann_whitney"].values()
    notes = [
        screening,
        f"Mann-Whitney U = {u:,.1f}: {p_value(both)} two-sided; one-sided, {p_value(higher)} that "
        f"descriptions are rated higher and {p_value(lower)} that translations are.",
        f"Hodges-Lehmann estimate of description minus translation: {values['hodges_lehmann']:g}",
    ]
    cells = [
        [kind, f"{m['ratings']:,}", f"{m['mean']:.2f}", f"{m['deviation']:.2f}"]
        for kind, m in means.items()
    ]
    tables = [Table(["type", "ratings", "mean", "SD"], cells, notes)]
    try:
        values["model"] = mixed_model(kept)
        tables.append(_model_table(values["model"]))
    except NotFitted as reason:
        values |= {"model": None, "no_model_because": str(reason)}
        warn(f"there is no ordinal mixed model, as {reason}")
    counts = {
        kind: {str(n): int((each == n).sum()) for n in _SCALE} for kind, each in samples.items()
    }
    return Result(values | {"counts": counts}, tables, counts, "rating")


def hodges_lehmann(first: np.ndarray, second: np.ndarray) -> float:
    """The median of all differences, from their counts."""
    counts = np.convolve(np.bincount(first, minlength=8), np.bincount(second, minlength=8)[::-1])
    total = counts.sum()
    middle = np.searchsorted(np.cumsum(counts), [(total + 1) // 2, total // 2 + 1])
    return float(middle.mean() - 7)


def mixed_model(rows: Sequence[Row]) -> dict[str, Any]:
    """rating ~ type + length + (1|participant) + (1|item), with its likelihood-ratio tests."""
    ratings = np.array([row["rating"] for row in rows])
    predictors = np.array([(row["type"] == "translation", row["length"]) for row in rows], float)
    groups = [[row[name] for row in rows] for name in ("participant", "item")]
    full = fit_ordinal(ratings, predictors, groups)

    def against(smaller: Fit, degrees: int) -> dict[str, float]:
        statistic = max(2 * (full.log_likelihood - smaller.log_likelihood), 0.0)
        return {"chi2": statistic, "df": degrees, "p": float(stats.chi2.sf(statistic, degrees))}

    model: dict[str, Any] = {}
    for at, name in enumerate(_PREDICTORS):
        estimate, error = float(full.coefficients[at]), float(full.standard_errors[at])
        model[name] = {
            "estimate": estimate,
            "se": error,
            "z": estimate / error,
            "p": float(2 * stats.norm.sf(abs(estimate / error))),
            "likelihood_ratio": against(
                fit_ordinal(ratings, np.delete(predictors, at, 1), groups), 1
            ),
        }
    return model | {
        "participant_sd": float(full.deviations[0]),
        "item_sd": float(full.deviations[1]),
        "random_effects": against(fit_ordinal(ratings, predictors), 2),
        "thresholds": full.thresholds.tolist(),
        "log_likelihood": float(full.log_likelihood),
    }


def _model_table(model: dict[str, Any]) -> Table:
    rows = []
    for name in _PREDICTORS:
        own, ratio = model[name], model[name]["likelihood_ratio"]
        numbers = f"{own['estimate']:.3f}", f"{own['se']:.3f}", f"{own['z']:.2f}"
        rows.append(
            [name, *numbers, p_value(own["p"]), f"{ratio['chi2']:.2f}", p_value(ratio["p"])]
        )
    random = model["random_effects"]
    notes = [
        "rating ~ type + length + (1|participant) + (1|item). The reference type is description.",
        f"Participants' SD is {model['participant_sd']:.2f} "
        f"and items' SD is {model['item_sd']:.2f}. "
        f"Against no random effects, chi2(2) = {random['chi2']:.1f}, {p_value(random['p'])}.",
    ]
    return Table(
        ["predictor", "estimate", "SE", "Wald's Z", "Wald test", "chi2(1)", "likelihood ratio"],
        rows,
        notes,
    )
