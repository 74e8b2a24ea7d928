"""Firth's (1993) penalised likelihood, which need not be concave, and its greatest maximum.

The penalty rewards a fit that leaves some high-leverage rows in doubt, so each choice of such rows
can have a maximum of its own. Its upward curvature is at most half the information, times the
greatest variance of a row's log odds. So only rows with very uncertain log odds can make a rival,
and the search starts again from where each of those is in more doubt, or in less.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mushstat.arrays import Floats
from mushstat.methods.linear.likelihood import Likelihood
from mushstat.methods.linear.newton import MEMORY, TIGHT, Maximum, cholesky, inverse_root, maximise

# The objective is concave while each row's log odds have a variance under 2. Half is for safety.
UNCERTAIN = 1.0
MOST_ROWS = 4
# How many standard errors a start lies from the maximum, and how far below it at most.
STRETCH = 3.0
DEEPEST = 30.0
ROUGH = 1e-3
# Climbs that end within this many standard errors of each other have found one maximum.
SAME = 0.15


@dataclass(frozen=True, eq=False)
class Penalised:
    """A logistic log likelihood plus half the log determinant of its information."""

    likelihood: Likelihood
    memory: ClassVar[int] = MEMORY

    def value(self, theta: Floats) -> float:
        """The penalised log likelihood."""
        lower = cholesky(self.likelihood.derivatives(theta)[1])
        return self.likelihood.value(theta) + float(np.log(lower.diagonal()).sum())

    def gradient(self, theta: Floats) -> Floats:
        """Firth's modified score."""
        return self._adjusted(theta)[0]

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """The modified score, and a bound on the curvature.

        The exact Hessian would cost a Gram matrix for every parameter.
        """
        score, weights = self._adjusted(theta)
        return score, self.likelihood.matrix.gram(weights)

    def safe_share(self, theta: Floats, step: Floats) -> float:
        """As for the likelihood."""
        return self.likelihood.safe_share(theta, step)

    def pseudo_scores(self, theta: Floats) -> Floats:
        """The summed outer products of the scores of the cases that the penalty adds.

        The fit is the ordinary one with half of each row's leverage added to each class.
        """
        variance = self.likelihood.by_predictor(theta).information
        return self.likelihood.matrix.gram(self._leverage(variance) * (0.5 - variance))

    def _leverage(self, variance: Floats) -> Floats:
        matrix, information = self.likelihood.matrix, self.likelihood.weight * variance
        return information * matrix.lengths(inverse_root(matrix.gram(information))) ** 2

    def _adjusted(self, theta: Floats) -> tuple[Floats, Floats]:
        """The score, and each row's information, once half its leverage is added to each class."""
        matrix, weight = self.likelihood.matrix, self.likelihood.weight
        score, variance = self.likelihood.by_predictor(theta)[:2]
        leverage = self._leverage(variance)
        adjusted = weight * score + leverage * (score + 0.5 - self.likelihood.y)
        return matrix.total(adjusted), (weight + leverage) * variance


def find_maxima(
    objective: Penalised,
    first: Maximum,
    tolerance: float = TIGHT,
    held: Floats | None = None,
    hints: Sequence[Floats] = (),
) -> list[Maximum]:
    """`first` and the other maxima that the search finds, the greatest leading.

    ``held @ theta`` keeps the value that it has at `first`. `hints` are further starts.
    """
    found, best = [first], None
    while best is not found[0]:
        best = found[0]
        information = objective.likelihood.derivatives(best.theta)[1]
        starts = list(_starts(objective, best.theta, inverse_root(information), held))
        for start in [*starts, *hints] if starts and best is first else starts:
            # Far down, the information is singular to rounding, and a climb would let go of `held`.
            while not objective.value(start) > best.value - DEEPEST:
                start = (start + best.theta) / 2
            rough = maximise(objective, start, ROUGH, held, objective.memory)
            if _is_new(rough, found, information):
                rival = maximise(objective, rough.theta, tolerance, held, objective.memory)
                is_held = held is None or np.allclose(held @ rival.theta, held @ first.theta)
                if rival.converged and is_held and _is_new(rival, found, information):
                    found.append(rival)
        found.sort(key=lambda maximum: -maximum.value)
    return found


def _is_new(maximum: Maximum, found: list[Maximum], information: Floats) -> bool:
    gaps = (maximum.theta - each.theta for each in found)
    return all(gap @ information @ gap > SAME**2 for gap in gaps)


def _starts(
    objective: Penalised, theta: Floats, root: Floats, held: Floats | None
) -> Iterator[Floats]:
    """Points around the maximum `theta`; none where no row's log odds are uncertain."""
    likelihood = objective.likelihood
    free = np.eye(len(root))
    if held is not None:
        free = np.linalg.qr((held @ root).T, "complete").Q[:, len(held) :]
    axes = root @ free
    variances, eta = likelihood.matrix.lengths(axes) ** 2, likelihood.predictors(theta)
    # A row with a parameter to itself has leverage 1 wherever it lies, and so offers no choice.
    _, rows, place = np.unique(-variances.round(9), return_index=True, return_inverse=True)
    leverages = np.bincount(
        place, likelihood.weight * likelihood.by_predictor(theta).information * variances
    )
    rows = rows[(variances[rows] > UNCERTAIN) & (np.abs(leverages - 1) > 1e-6)][:MOST_ROWS]
    for row in rows:
        along = (likelihood.matrix.basis[[row]] @ likelihood.matrix.coding @ axes)[0]
        unit_move = axes @ along / variances[row]
        yield theta + np.copysign(STRETCH * np.sqrt(variances[row]), eta[row]) * unit_move
        yield theta - np.copysign(max(abs(eta[row]), 2), eta[row]) * unit_move
    if len(rows):
        yield theta + 2 * axes @ (np.linalg.solve(root, theta) @ free)
