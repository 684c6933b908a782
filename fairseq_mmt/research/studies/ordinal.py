"""A cumulative logit model with two crossed random intercepts, by the Laplace approximation.

P(rating <= k) = sigmoid(threshold[k] - x . beta - sd[0] u[0][group] - sd[1] u[1][group]), with
standard normal u. This is the model of R's ``ordinal::clmm``.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, special

MAX_CELLS = 20_000_000  # participants times items
_FAR = 700.0  # stands for the infinite outer thresholds
_STEP = 1e-4


class NotFitted(Exception):
    """The model cannot be fitted to these ratings. The message says why."""


class Fit(NamedTuple):
    thresholds: np.ndarray
    coefficients: np.ndarray
    standard_errors: np.ndarray
    deviations: np.ndarray
    log_likelihood: float


class _Curvature:
    """The Hessian in u is [[diag, cross], [cross.T, diag]]: only the smaller side is factored."""

    def __init__(self, groups: Sequence[np.ndarray], sds: np.ndarray, weights: np.ndarray) -> None:
        small, self._large = (
            1 + sd**2 * np.bincount(g, weights) for sd, g in zip(sds, groups, strict=True)
        )
        shape = len(small), len(self._large)
        cells = np.bincount(groups[0] * shape[1] + groups[1], weights, shape[0] * shape[1])
        cross = sds.prod() * cells.reshape(shape)
        self._scaled = cross / self._large
        self._factor = linalg.cho_factor(np.diag(small) - self._scaled @ cross.T)
        self.log_determinant = (
            np.log(self._large).sum() + 2 * np.log(np.diag(self._factor[0])).sum()
        )

    def solve(self, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
        solved = linalg.cho_solve(self._factor, first - self._scaled @ second)
        return [solved, second / self._large - solved @ self._scaled]

    def inverse_at(self, groups: Sequence[np.ndarray]) -> np.ndarray:
        """(2, 2, ratings): the inverse's entries for each rating's two groups."""
        small = linalg.cho_solve(self._factor, np.eye(len(self._scaled)))
        cross = -small @ self._scaled
        large = 1 / self._large - (self._scaled * cross).sum(axis=0)
        between = cross[groups[0], groups[1]]
        return np.array([[np.diag(small)[groups[0]], between], [between, large[groups[1]]]])


def _misfit(shift: np.ndarray, upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, shift - upper) + np.logaddexp(0, lower - shift)


class _Likelihood:
    """Parameters: the first threshold, the log of each gap, the coefficients, the deviations."""

    def __init__(
        self, levels: np.ndarray, predictors: np.ndarray, groups: Sequence[np.ndarray]
    ) -> None:
        self._levels, self._predictors, self._groups = levels, predictors, groups
        self._modes = [np.zeros(group.max() + 1) for group in groups]

    def split(self, parameters: np.ndarray) -> list[np.ndarray]:
        cuts = self._levels.max()
        raw, coefficients, sds = np.split(parameters, [cuts, cuts + self._predictors.shape[1]])
        return [np.cumsum([raw[0], *np.exp(raw[1:])]), coefficients, sds]

    def _spread(self, sds: np.ndarray, values: Sequence[np.ndarray]) -> np.ndarray:
        return sum(
            (sd * v[g] for sd, v, g in zip(sds, values, self._groups, strict=True)), np.zeros(1)
        )

    def _gathered(self, sds: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
        return [
            sd * np.bincount(group, values) for sd, group in zip(sds, self._groups, strict=True)
        ]

    def _find_modes(self, upper: np.ndarray, lower: np.ndarray, sds: np.ndarray) -> None:
        """Newton's method with halved steps, from where the last call ended."""

        def cost(modes: Sequence[np.ndarray]) -> float:
            fit = _misfit(self._spread(sds, modes), upper, lower)
            return float(fit.sum() + sum(u @ u for u in modes) / 2)

        for _ in range(100):
            shift = self._spread(sds, self._modes)
            above, below = special.expit(shift - upper), special.expit(lower - shift)
            slopes = [
                g + u for g, u in zip(self._gathered(sds, above - below), self._modes, strict=True)
            ]
            if max(np.abs(slope).max() for slope in slopes) < 1e-9:
                return
            weights = above * (1 - above) + below * (1 - below)
            steps, before = _Curvature(self._groups, sds, weights).solve(*slopes), cost(self._modes)
            for size in 0.5 ** np.arange(30):
                moved = [u - size * step for u, step in zip(self._modes, steps, strict=True)]
                if cost(moved) <= before + 1e-9:
                    break
            self._modes = moved

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log-likelihood, and its gradient."""
        thresholds, coefficients, sds = self.split(parameters)
        edges, fixed = np.array([-_FAR, *thresholds, _FAR]), self._predictors @ coefficients
        upper, lower = edges[self._levels + 1] - fixed, edges[self._levels] - fixed
        if self._groups:
            self._find_modes(upper, lower, sds)
        shift = self._spread(sds, self._modes)
        # A rating's probability is (1 - above) (1 - below) (1 - exp(lower - upper)).
        above, below = special.expit(shift - upper), special.expit(lower - shift)
        gap = -np.expm1(lower - upper)
        value = (_misfit(shift, upper, lower) - np.log(gap)).sum()
        to_upper, to_lower, to_sds = -above - (1 / gap - 1), below + (1 / gap - 1), []
        if self._groups:
            upper_weights, lower_weights = above * (1 - above), below * (1 - below)
            weights = upper_weights + lower_weights
            curvature = _Curvature(self._groups, sds, weights)
            value += (sum(u @ u for u in self._modes) + curvature.log_determinant) / 2
            # The determinant moves with the weights, directly and because the modes move.
            reach = np.einsum("jln,l->jn", curvature.inverse_at(self._groups), sds)
            by_upper = sds @ reach / 2 * upper_weights * (2 * above - 1)
            by_lower = sds @ reach / 2 * lower_weights * (1 - 2 * below)
            response = curvature.solve(*self._gathered(sds, -by_upper - by_lower))
            to_upper += by_upper + upper_weights * self._spread(sds, response)
            to_lower += by_lower + lower_weights * self._spread(sds, response)
            to_sds = [
                -(to_upper + to_lower) @ u[group] - (above - below) @ v[group] + weights @ r
                for u, v, r, group in zip(self._modes, response, reach, self._groups, strict=True)
            ]
        at_upper, at_lower = (np.bincount(self._levels, side) for side in (to_upper, to_lower))
        to_edges = at_upper[:-1] + at_lower[1:]
        to_raw = np.cumsum(to_edges[::-1])[::-1] * np.array([1, *np.diff(thresholds)])
        to_coefficients = -(to_upper + to_lower) @ self._predictors
        return float(value), np.array([*to_raw, *to_coefficients, *to_sds])


def fit_ordinal(
    ratings: np.ndarray, predictors: np.ndarray, groups: Sequence[Sequence] = ()
) -> Fit:
    """``predictors`` is (ratings, P). ``groups`` holds two labellings of the ratings, or none."""
    levels = np.unique(ratings, return_inverse=True)[1]
    if not levels.any():
        raise NotFitted("all ratings are the same")
    design = np.column_stack([np.ones(len(levels)), predictors])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise NotFitted("a predictor is constant, or follows from the other")
    codes = [np.unique(group, return_inverse=True)[1] for group in groups]
    sizes = [int(code.max()) + 1 for code in codes]
    if sizes and (min(sizes) < 3 or max(sizes) == len(levels) or sizes[0] * sizes[1] > MAX_CELLS):
        raise NotFitted(
            "it needs at least 3 participants and 3 items, several ratings of each, and at most "
            f"{MAX_CELLS:,} pairs of the two"
        )
    order = np.argsort(sizes)
    mean, scale = predictors.mean(axis=0), predictors.std(axis=0)
    likelihood = _Likelihood(levels, (predictors - mean) / scale, [codes[at] for at in order])
    start = special.logit(np.cumsum(np.bincount(levels))[:-1] / len(levels))
    first = [start[0], *np.log(np.diff(start)), *np.zeros(len(mean)), *np.ones(len(codes))]
    unsettled = NotFitted(
        "it does not converge: the ratings are too few, or a predictor or a group fixes them"
    )
    try:
        with np.errstate(all="ignore"):
            optimum = optimize.minimize(likelihood, first, jac=True, options={"gtol": 1e-4})
            best, steps = optimum.x, _STEP * np.eye(len(first))
            rows = np.array([likelihood(best + s)[1] - likelihood(best - s)[1] for s in steps])
        hessian = (rows + rows.T) / (4 * _STEP)
        covariance = linalg.cho_solve(linalg.cho_factor(hessian), np.eye(len(first)))
    except (linalg.LinAlgError, ValueError):
        raise unsettled from None
    errors = np.sqrt(np.diag(covariance))[len(start) :][: len(mean)]
    if not (np.abs(optimum.jac).max() < 1e-2 and (errors < 50).all() and np.abs(best).max() < 39):
        raise unsettled
    thresholds, coefficients, sds = likelihood.split(best)
    slopes, deviations = coefficients / scale, np.abs(sds)[np.argsort(order)]
    return Fit(thresholds + slopes @ mean, slopes, errors / scale, deviations, -optimum.fun)
