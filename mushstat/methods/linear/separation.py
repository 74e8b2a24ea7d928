"""The supremum of a likelihood, whether or not finite parameters reach it.

Data are separated when some direction raises margins and lowers none: the likelihood then climbs
for ever along it. Finding every such margin is a linear programme, too slow to run on all the
rows, so a rough fit names suspects first. A fit of the other margins that converges proves that
no such direction moves them (Stiemke's lemma), and the programme need only search their null
space. The suspects decide how long this takes, never the answer.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mushstat.arrays import Bools, Floats, Ints
from mushstat.methods.linear.aliasing import Reduction, reduce_columns
from mushstat.methods.linear.newton import Maximum, maximise
from mushstat.methods.linear.objectives import Likelihood
from mushstat.methods.linear.product import Product

ROUGH = 1e-3
# A diverging margin gains about 1 at every Newton step, however long the search has run.
MOVING = 0.25
# A cell with less pull than this, relative to the largest count, is lost in the others' rounding.
FAINT = 1e-8
# A sum below this share of its terms' sizes is a zero that rounding has spoilt.
CANCELLED = 1e-9
# Predictions stand this far along the direction, where a separated case's error is 1e-13.
FAR = 30.0
# Proving a sign takes a search of the separated rows for each coefficient: the most entries.
MAX_SIGN_SEARCH = 100_000


@dataclass(frozen=True, eq=False)
class Limit:
    """The supremum of `whole`: `separated` margins at infinity, and the maximum of the rest.

    Attributes
    ----------
    rest
        The likelihood of the margins that stay finite, in the parameters that they determine.
    reduction
        The tie between those parameters and `whole`'s; None if nothing is separated.
    direction
        Raises every separated margin, and moves no other.
    """

    whole: Likelihood
    rest: Likelihood
    maximum: Maximum
    reduction: Reduction | None = None
    direction: Floats | None = None

    @property
    def separated(self) -> Bools:
        """By cell and slot, the margins that go to infinity."""
        return self.whole.finite & ~self.rest.finite

    def expand(self, values: Floats) -> Floats:
        """Parameters of `rest` as parameters of `whole`."""
        return self.reduction.expand @ values if self.reduction else values

    @cached_property
    def theta(self) -> Floats:
        """Parameters of `whole` that predict as the limit does, to rounding."""
        theta = self.expand(self.maximum.theta)
        if self.direction is None:
            return theta
        margins, gains = (self.whole.margins(v)[self.separated] for v in (theta, self.direction))
        return theta + self.direction * float(np.max((FAR - margins) / gains))

    @cached_property
    def free(self) -> Floats:
        """Columns that span the directions which the finite margins leave undetermined."""
        if self.reduction is None:
            return np.zeros((self.whole.matrix.width, 0))
        return _in_margin_units(self.whole, self.reduction.null)

    def estimate(self, combinations: Floats) -> Floats:
        """The limit of ``combinations @ theta``: finite, infinite, or NaN if its sign is open."""
        values = combinations @ self.expand(self.maximum.theta)
        if self.direction is None:
            return values
        drift = combinations @ self.free
        drift[np.abs(drift) <= CANCELLED * (np.abs(combinations) @ np.abs(self.free))] = 0
        signs = np.sign(combinations @ self.direction)
        for row in np.flatnonzero(drift.any(axis=1)):
            is_forced = signs[row] != 0 and self._always_rises(signs[row] * drift[row])
            values[row] = signs[row] * np.inf if is_forced else np.nan
        return values

    @cached_property
    def _rays(self) -> Floats | None:
        rows, _ = _distinct(self.whole.matrix, self.separated, self.free)
        if len(rows) * self.free.shape[1] > MAX_SIGN_SEARCH:
            return None
        return np.asarray(_project(self.whole.matrix, rows, self.free).toarray())

    def _always_rises(self, drift: Floats) -> bool:
        """Farkas's lemma: it does if it is a positive combination of the separated margins."""
        if self._rays is None:
            return False
        from scipy.optimize import nnls

        target = drift / np.linalg.norm(drift)
        weights, _ = nnls(self._rays.T, target, maxiter=MAX_SIGN_SEARCH)
        # The distance that SciPy 1.15 reports can be 0 where the true one is not.
        return bool(np.linalg.norm(weights @ self._rays - target) < CANCELLED)


def find_limit(whole: Likelihood, start: Floats) -> Limit:
    """Maximise `whole`, sending to infinity exactly those margins that can go there."""
    first = maximise(whole, start, ROUGH)
    suspects = _suspects(whole, first)
    if not suspects.any():
        return Limit(whole, whole, maximise(whole, first.theta))
    while True:
        rest, reduction = _without(whole, suspects)
        rough = maximise(rest, reduction.locate(first.theta), ROUGH)
        more = _suspects(rest, rough)
        if not more.any():
            break
        suspects |= more
    separated, direction = _certify(whole, suspects, reduction, [first.step, first.theta])
    starts = [reduction.expand @ rough.theta, first.theta]
    if not separated.any():
        return Limit(whole, whole, maximise(whole, max(starts, key=whole.value)))
    if (separated != suspects).any():
        rest, reduction = _without(whole, separated)
    maximum = maximise(rest, max(map(reduction.locate, starts), key=rest.value))
    return Limit(whole, rest, maximum, reduction, reduction.null_part(direction))


def _suspects(likelihood: Likelihood, rough: Maximum) -> Bools:
    """The margins that the fit has not shown to be finite."""
    pull = likelihood.counts[:, None] * likelihood.slopes(rough.theta).pull
    is_moving = np.abs(likelihood.margins(rough.step)) > MOVING
    return np.asarray(likelihood.finite & (is_moving | (pull < FAINT * likelihood.counts.max())))


def _without(whole: Likelihood, margins: Bools) -> tuple[Likelihood, Reduction]:
    finite = whole.finite & ~margins
    reduction = reduce_columns(whole.matrix, finite.ravel())
    return replace(whole, matrix=reduction.matrix, finite=finite), reduction


def _certify(
    whole: Likelihood, suspects: Bools, reduction: Reduction, guesses: list[Floats]
) -> tuple[Bools, Floats]:
    """The suspects that are separated, and a direction that raises them all."""
    separated = np.zeros_like(suspects)
    if reduction.kept.all():
        return separated, np.zeros(whole.matrix.width)
    for direction in map(reduction.null_part, guesses):
        if (whole.margins(direction)[suspects] > MOVING).all():
            return suspects, direction
    null = _in_margin_units(whole, reduction.null)
    rows, inverse = _distinct(whole.matrix, suspects, null)
    can_rise, weights = _raise_most(_project(whole.matrix, rows, null))
    separated[suspects] = can_rise[inverse]
    return separated, null @ weights


def _in_margin_units(whole: Likelihood, directions: Floats) -> Floats:
    """Each column scaled so that it moves the margins by about 1, whatever the data's units."""
    shares = np.full(whole.finite.size, 1 / whole.finite.size)
    sizes = np.sqrt(np.abs(whole.matrix.gram(shares).diagonal()))
    return np.asarray(directions / (sizes @ np.abs(directions)))


def _raise_most(rays: sparse.csr_array) -> tuple[Bools, Floats]:
    """Maximise ``sum(t)`` over ``rays @ d >= t``, 0 <= t <= 1: t is 1 wherever it can be over 0."""
    from scipy.optimize import linprog

    n_rays, width = rays.shape
    # Only signs matter, so each ray may be scaled to suit the solver's absolute tolerances.
    sizes = abs(rays).sum(axis=1)
    scales = 1 / np.where(sizes > 0, sizes, 1)[:, None]
    solution = linprog(
        np.concatenate([np.zeros(width), -np.ones(n_rays)]),
        A_ub=sparse.hstack([-rays * scales, sparse.eye_array(n_rays)]),
        b_ub=np.zeros(n_rays),
        bounds=[(None, None)] * width + [(0, 1)] * n_rays,
    ).x
    return solution[width:] > 0.5, solution[:width]


def _distinct(matrix: Product, margins: Bools, null: Floats) -> tuple[Ints, Ints]:
    """One margin for each distinct row of ``matrix @ null``, and each margin's place among them."""
    rows = np.flatnonzero(margins)
    fingerprints = (matrix @ (null @ np.random.default_rng(0).random(null.shape[1])))[rows]
    _, first, inverse = np.unique(fingerprints, return_index=True, return_inverse=True)
    return rows[first], inverse


def _project(matrix: Product, rows: Ints, null: Floats) -> sparse.csr_array:
    """The given rows of ``matrix @ null``."""
    basis, directions = matrix.basis[rows], sparse.csr_array(null)
    rays = basis @ (matrix.coding @ directions)
    sizes = abs(basis) @ (abs(matrix.coding) @ abs(directions))
    return sparse.csr_array(rays * (abs(rays) > CANCELLED * sizes))
