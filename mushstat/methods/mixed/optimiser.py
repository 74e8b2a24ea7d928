"""The search for the maximum of a mixed model's likelihood.

The root's entries are free of bounds, so a variance of zero is an ordinary stationary point. A few
fixed-point steps find the size of each variance, and BFGS goes on from the approximate information.
The Hessian, which the standard errors need anyway, then tells a maximum from a saddle.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from mushstat.arrays import Floats
from mushstat.methods.mixed.design import Block, RandomDesign
from mushstat.methods.mixed.likelihood import Likelihood, Point

# Of the squared distance to the maximum, in standard errors.
TOLERANCE = 1e-8
# A direction of a term with fewer effective degrees of freedom than this has no variance.
_LEAST_DF = 1e-4
_MOST_STEPS = 200
_MOST_ROUNDS = 6


class Search(NamedTuple):
    """Where a search stands, with the negative log likelihood's Hessian or a stand-in for it."""

    point: Point
    hessian: Floats
    converged: bool = False


def approach(likelihood: Likelihood, point: Point) -> Search:
    """Take fixed-point steps while they gain much (Wood and Fasiolo 2017)."""
    random, n_free = likelihood.random, len(likelihood.random.free[0])
    for _ in range(25):
        root = random.root(point.parameters)
        shrink = _apply(_effective_df(random, point), lambda df: np.maximum(df, 1e-10) ** -0.5)
        squares = random.outer_sums(point.modes, point.modes) / point.dispersion
        change = _apply(shrink @ squares @ shrink, lambda ratio: np.clip(ratio, 0.05, 100) ** 0.5)
        step = random.with_root(point.parameters, root @ change) - point.parameters
        others = likelihood.other_information(point)
        step[n_free:] = -pseudo_inverse(others) @ point.gradient[n_free:]
        better = _line_search(likelihood, point, step, halvings=6)
        if better is None:
            break
        point, gain = better, point.value - better.value
        if gain < 2:
            break
    information = _root_information(random, point), likelihood.other_information(point)
    return Search(point, linalg.block_diag(*information))


def best_approach(likelihood: Likelihood, point: Point, rivals: Sequence[Block]) -> Search:
    """`approach`, and again with each rival term all but left out, in case of several maxima."""
    if not rivals:
        return approach(likelihood, point)
    random, searches = likelihood.random, []
    for block in [None, *rivals]:
        root = random.root(point.parameters)
        if block is not None:
            root[block.columns] *= 0.01
        start = likelihood(random.with_root(point.parameters, root), point)
        searches.append(descend(likelihood, approach(likelihood, start or point)))
    return min(searches, key=lambda search: search.point.value)


def descend(likelihood: Likelihood, search: Search, tolerance: float = TOLERANCE) -> Search:
    """BFGS, with Powell's damping (Nocedal and Wright 2006, procedure 18.2)."""
    point, hessian, _ = search
    for _ in range(_MOST_STEPS):
        step = -_solve(hessian, point.gradient)
        if -step @ point.gradient < tolerance:
            return Search(point, hessian, True)
        better = _line_search(likelihood, point, step)
        if better is None:
            break
        step, change = better.parameters - point.parameters, better.gradient - point.gradient
        expected = hessian @ step
        curvature = step @ expected
        if step @ change < 0.2 * curvature:
            change = expected + (change - expected) * 0.8 * curvature / (curvature - step @ change)
        hessian = hessian + np.outer(change, change) / (step @ change)
        point, hessian = better, hessian - np.outer(expected, expected) / curvature
    return Search(point, hessian)


def finish(likelihood: Likelihood, search: Search) -> Search:
    """Go on until the Hessian confirms a maximum, with negligible variances set to zero."""
    for _ in range(_MOST_ROUNDS):
        point, guess, _ = descend(likelihood, search)
        point = _without_negligible(likelihood, point)
        hessian = _hessian(likelihood, point, guess)
        if hessian is None:
            return Search(point, guess)
        scale = np.sqrt(np.maximum(np.abs(hessian.diagonal()), 1e-4 * _widths(point) ** -2))
        values, vectors = np.linalg.eigh(hessian / np.outer(scale, scale))
        positive = (vectors * np.maximum(np.abs(values), 1e-6)) @ vectors.T * np.outer(scale, scale)
        lower = _leave_saddle(likelihood, point, vectors[:, 0] / scale) if values[0] < 0 else None
        distance = point.gradient @ _solve(positive, point.gradient)
        if lower is None and distance < 100 * TOLERANCE + point.rounding:
            return Search(point, hessian, True)
        search = Search(lower or point, positive)
    return search


def pseudo_inverse(hessian: Floats) -> Floats:
    """The inverse in the directions of positive curvature, whatever the parameters' units."""
    scale = np.where(hessian.diagonal() > 0, np.abs(hessian.diagonal()), np.inf) ** -0.5
    scales = np.outer(scale, scale)
    return scales * _apply(hessian * scales, lambda v: 1 / np.where(v > 1e-10, v, np.inf))


def negligible_directions(random: RandomDesign, point: Point) -> list[Floats]:
    """For each block, the directions of its u that the data give no variance, as columns."""
    df = _effective_df(random, point)
    spectra = (np.linalg.eigh(df[block.columns, block.columns]) for block in random.blocks)
    return [vectors[:, np.abs(values) < _LEAST_DF] for values, vectors in spectra]


def _apply(symmetric: Floats, function: Callable[[Floats], Floats]) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray((vectors * function(values)) @ vectors.T)


def _solve(hessian: Floats, gradient: Floats) -> Floats:
    *_, solution, failed = linalg.lapack.dposv(hessian, gradient)
    return np.asarray(pseudo_inverse(hessian) @ gradient if failed else solution)


def _widths(point: Point) -> Floats:
    """How far each parameter may move before the likelihood is surely another shape."""
    return 1 + np.abs(point.parameters)


def _effective_df(random: RandomDesign, point: Point) -> Floats:
    df = random.root(point.parameters).T @ (point.determinant_gradient * random.within)
    return (df + df.T) / 2


def _root_information(random: RandomDesign, point: Point) -> Floats:
    """The information on the root's entries, were the terms orthogonal and their groups alike."""
    root, (rows, columns) = random.root(point.parameters), random.free
    inverse = np.linalg.pinv(root)
    precision = inverse.T @ _apply(_effective_df(random, point), np.abs) @ inverse
    mixed, df = precision @ root, root.T @ precision @ root
    groups = np.concatenate([[block.n_groups] * len(block.scale) for block in random.blocks])
    information = precision[np.ix_(rows, rows)] * df[np.ix_(columns, columns)]
    information += mixed[np.ix_(rows, columns)] * mixed[np.ix_(rows, columns)].T
    # Towards a variance of zero the curvature comes from the slope in the variance itself.
    slope = (point.root_gradient * random.within) @ inverse
    slope = _apply((slope + slope.T) / 2, lambda values: np.maximum(values, 0))
    bend = slope[np.ix_(rows, rows)] * (columns[:, None] == columns)
    floor = np.diag(0.1 / _widths(point)[: len(rows)] ** 2)
    return np.asarray(information / groups[rows] + bend + floor)


def _line_search(
    likelihood: Likelihood, point: Point, step: Floats, halvings: int = 20
) -> Point | None:
    """The first point that gains enough, as the step shrinks."""
    step = step * min(1, 10 * _widths(point).max() / np.abs(step).max())
    for _ in range(halvings):
        slope = step @ point.gradient
        if not slope < 0:
            break
        trial = likelihood(point.parameters + step, point)
        if trial is not None and trial.value <= point.value + 1e-4 * slope + point.rounding:
            return trial
        rise = np.inf if trial is None else trial.value - point.value - slope
        step = step * np.clip(-slope / (2 * rise), 0.2, 0.5)
    return None


def _without_negligible(likelihood: Likelihood, point: Point) -> Point:
    random = likelihood.random
    directions = linalg.block_diag(*negligible_directions(random, point))
    if not directions.size:
        return point
    root = random.root(point.parameters)
    root -= root @ directions @ directions.T
    moved = likelihood(random.with_root(point.parameters, root), point)
    return moved if moved is not None and moved.value < point.value + _LEAST_DF else point


def _hessian(likelihood: Likelihood, point: Point, guess: Floats) -> Floats | None:
    """By forward differences of the gradient, over a small part of a standard error."""
    steps = 1e-4 * np.minimum(np.abs(guess.diagonal()) ** -0.5, _widths(point))
    rows = []
    for step in np.diag(steps):
        moved = likelihood(point.parameters + step, point)
        if moved is None:
            return None
        rows.append((moved.gradient - point.gradient) / step.sum())
    return np.asarray((np.array(rows) + np.array(rows).T) / 2)


def _leave_saddle(likelihood: Likelihood, point: Point, direction: Floats) -> Point | None:
    """A clearly better point along a direction of negative curvature, if there is one."""
    direction = direction * min(1, 1 / np.abs(direction / _widths(point)).max())
    for size in (1, -1, 0.2, -0.2, 0.04):
        trial = likelihood(point.parameters + size * direction, point)
        if trial is not None and trial.value < point.value - 1e-6 - point.rounding:
            return trial
    return None
