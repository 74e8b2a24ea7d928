"""Newton's method with step halving, which fits every likelihood model."""

from collections import deque
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from mushstat.arrays import Floats

# The Newton decrement at which to stop: the last step is then under 1e-8 standard errors.
TIGHT = 1e-16
# A decrement this small that has stopped falling is the floor that rounding puts under it.
STALLED = 1e-11
MAX_STEPS = 1_000
MAX_HALVINGS = 60
# Shortens steps along directions that rounding has left flat. It does not move the maximum.
DAMPING = 1e-12
# The share of its promised gain that a step must make, or it could leap to and fro over the top.
ENOUGH = 1e-3
# A step may lose this share of the objective, which is what its sum loses to rounding.
SLACK = 1e-12
# A borrowed curvature is given up once a step leaves more than this share of the decrement.
CONTRACTION = 0.3
# Earlier steps correct the curvature once the decrement is under this.
NEAR_TOP = 0.1
MEMORY = 20


class Objective(Protocol):
    """A function to maximise."""

    def value(self, theta: Floats) -> float:
        """Its value; minus infinity outside its domain."""

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """Its gradient, and a positive definite matrix that is or stands for minus its Hessian."""

    def safe_share(self, theta: Floats, step: Floats) -> float:
        """How much of `step` to try first, at most 1."""


class HasGradient(Objective, Protocol):
    """An objective whose gradient alone costs far less than its `derivatives`."""

    @property
    def memory(self) -> int:
        """For `maximise`: 0 if the curvature is exact, since corrections could only spoil it."""

    def gradient(self, theta: Floats) -> Floats:
        """Its gradient."""


class Maximum(NamedTuple):
    """Where the search ended, and the whole Newton step that it last computed."""

    theta: Floats
    value: float
    step: Floats
    converged: bool


def maximise(
    objective: Objective,
    start: Floats,
    tolerance: float = TIGHT,
    held: Floats | None = None,
    memory: int = 0,
) -> Maximum:
    """Climb from `start` until ``gradient @ step`` is under `tolerance`.

    ``held @ theta`` keeps the value that it has at `start`. A curvature that only stands for the
    Hessian is slow to finish, so near the top the last `memory` steps correct it, as in L-BFGS.
    """
    theta, value, step = start, objective.value(start), np.zeros_like(start)
    previous = np.inf
    trail: deque[tuple[Floats, Floats]] = deque(maxlen=memory + 1)
    for _ in range(MAX_STEPS):
        gradient, curvature = objective.derivatives(theta)
        if previous > NEAR_TOP:
            trail.clear()
        trail.append((theta, gradient))
        step, decrement = _newton_step(gradient, curvature, held, _secants(trail))
        higher = _halve(objective, theta, value, step, decrement)
        if higher is None:
            break
        theta, value = higher
        if decrement < tolerance or 0.99 * previous < decrement < STALLED:
            return Maximum(theta, value, step, converged=True)
        previous = decrement
    return Maximum(theta, value, step, converged=False)


def maximise_near(
    objective: HasGradient, start: Floats, tolerance: float, held: Floats, root: Floats
) -> Maximum:
    """`maximise`, given the `inverse_root` of the curvature at a point nearby.

    While that curvature serves, a step needs only a gradient. If it does not, Newton starts over.
    """
    barred = np.linalg.qr((held @ root).T).Q
    theta, previous = start, np.inf
    # These steps are not guarded. One that leaves the domain fails the tests below.
    with np.errstate(all="ignore"):
        while True:
            whitened = _without(barred, objective.gradient(theta) @ root)
            step, decrement = root @ whitened, float(whitened @ whitened)
            if not decrement < CONTRACTION * previous:
                break
            theta, previous = theta + step, decrement
            if decrement < tolerance and np.isfinite(value := objective.value(theta)):
                return Maximum(theta, value, step, converged=True)
    return maximise(objective, start, tolerance, held, objective.memory)


def _without(axes: Floats, vector: Floats) -> Floats:
    """`vector` less its part along the orthonormal columns `axes`."""
    return vector - axes @ (vector @ axes)


def _halve(
    objective: Objective, theta: Floats, value: float, step: Floats, decrement: float
) -> tuple[Floats, float] | None:
    """The first of the step, its half and so on that gains enough, and the value there."""
    share = objective.safe_share(theta, step)
    for _ in range(MAX_HALVINGS):
        trial = theta + share * step
        reached = objective.value(trial)
        if reached - value >= ENOUGH * share * decrement - SLACK * (1 + abs(value)):
            return trial, reached
        share /= 2
    return None


def _secants(trail: Iterable[tuple[Floats, Floats]]) -> list[tuple[Floats, Floats]]:
    """Each move and the fall in the gradient along it, newest first, where it did fall."""
    changes = [(to - origin, was - now) for (origin, was), (to, now) in pairwise(trail)]
    return [(move, fall) for move, fall in reversed(changes) if move @ fall > 0]


def _newton_step(
    gradient: Floats, curvature: Floats, held: Floats | None, secants: list[tuple[Floats, Floats]]
) -> tuple[Floats, float]:
    """The step and the decrement, ``gradient @ step``, with a BFGS update for each secant."""
    if secants:
        (move, fall), *older = secants
        share = move @ gradient / (move @ fall)
        step, decrement = _newton_step(gradient - share * fall, curvature, held, older)
        step = step + (share - fall @ step / (move @ fall)) * move
        return step, decrement + float(share * (move @ gradient))
    lower = cholesky(curvature, DAMPING)
    whitened = linalg.solve_triangular(lower, gradient, lower=True, check_finite=False)
    if held is not None:
        barred = np.linalg.qr(linalg.solve_triangular(lower, held.T, lower=True)).Q
        whitened = _without(barred, whitened)
    step = linalg.solve_triangular(lower.T, whitened, check_finite=False)
    return step, float(whitened @ whitened)


def cholesky(curvature: Floats, damping: float = 0.0) -> Floats:
    """The lower Cholesky factor, the diagonal raised by the share `damping`, or more if need be."""
    diagonal = np.maximum(np.abs(curvature.diagonal()), 1e-250)
    raised = curvature.copy()
    while True:
        np.fill_diagonal(raised, diagonal * (1 + damping))
        try:
            return np.linalg.cholesky(raised)
        except np.linalg.LinAlgError:
            if damping > 1:
                raise
            damping = max(100 * damping, 1e-15)


def inverse_root(curvature: Floats) -> Floats:
    """A matrix R for which ``R @ R.T`` is the inverse of `curvature`."""
    return np.asarray(linalg.solve_triangular(cholesky(curvature).T, np.eye(len(curvature))))
