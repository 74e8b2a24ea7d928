"""The supremum of a likelihood, whether or not finite parameters reach it.

Data are separated when some direction moves linear predictors only the way that their cases
favour for ever: the likelihood then climbs without end (Albert and Anderson 1984). Finding every
such predictor is a linear programme, too slow to run on all the rows, so a rough fit names suspects
first. A fit of the others that converges proves that no such direction moves them (Stiemke's
lemma), and the programme need only search their null space. The suspects decide how long this
takes, never the answer.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from mushstat.arrays import Bools, Floats, Ints
from mushstat.methods.linear.aliasing import Reduction, reduce_columns
from mushstat.methods.linear.likelihood import Likelihood
from mushstat.methods.linear.newton import Maximum, maximise

ROUGH = 1e-3
# A diverging predictor gains about 1 at every Newton step, however long the search has run.
MOVING = 0.25
# A score under this, relative to the largest weight, is lost in the others' rounding.
FAINT = 1e-8
# A sum below this share of its terms' sizes is a zero that rounding has spoilt.
CANCELLED = 1e-9
# Predictions stand this far along the direction, where a separated case's error is 1e-13.
FAR = 30.0
# Proving a sign takes a search of the separated rows for each coefficient: the most entries.
MAX_SIGN_SEARCH = 100_000


@dataclass(frozen=True, eq=False)
class Separation:
    """The ways in which the parameters run off.

    Attributes
    ----------
    free
        Columns that span the directions which the finite predictors leave undetermined.
    direction
        One of those directions, long enough to take every separated predictor `FAR` out.
    rays
        How each separated predictor gains along `free`; None if they are too many to search.
    """

    free: Floats
    direction: Floats
    rays: Floats | None

    def limits(self, gradients: Floats) -> Floats:
        """What the limit adds to each quantity: 0, an infinity, or NaN if its sign is open."""
        drift = gradients @ self.free
        drift[np.abs(drift) <= CANCELLED * (np.abs(gradients) @ np.abs(self.free))] = 0
        signs, limits = np.sign(gradients @ self.direction), np.zeros(len(gradients))
        for row in np.flatnonzero(drift.any(axis=1)):
            is_forced = signs[row] != 0 and self._always_rises(signs[row] * drift[row])
            limits[row] = signs[row] * np.inf if is_forced else np.nan
        return limits

    def _always_rises(self, drift: Floats) -> bool:
        """Farkas's lemma: it does if it is a positive combination of the rays."""
        if self.rays is None:
            return False
        from scipy.optimize import nnls

        target = drift / np.linalg.norm(drift)
        weights, _ = nnls(self.rays.T, target, maxiter=MAX_SIGN_SEARCH)
        # The distance that SciPy 1.15 reports can be 0 where the true one is not.
        return bool(np.linalg.norm(weights @ self.rays - target) < CANCELLED)


@dataclass(frozen=True, eq=False)
class Limit:
    """The supremum of `whole`: `separated` predictors at infinity, and the maximum of the rest.

    Attributes
    ----------
    rest
        The likelihood of the predictors that stay finite, in the parameters that they determine.
    reduction
        The tie between those parameters and `whole`'s; None if nothing is separated.
    direction
        Sends every separated predictor to its side, and moves no other.
    """

    whole: Likelihood
    rest: Likelihood
    maximum: Maximum
    reduction: Reduction | None = None
    direction: Floats | None = None

    @property
    def separated(self) -> Bools:
        """The predictors that go to infinity."""
        return self.whole.finite & ~self.rest.finite

    def expand(self, values: Floats) -> Floats:
        """Parameters of `rest` as parameters of `whole`."""
        return self.reduction.expand @ values if self.reduction else values

    def separation(self) -> Separation | None:
        """It as plain arrays, in the parameters of `whole`."""
        if self.reduction is None or self.direction is None:
            return None
        whole, free = self.whole, _in_predictor_units(self.whole, self.reduction.null)
        now = (whole.side * whole.predictors(self.expand(self.maximum.theta)))[self.separated]
        gains = (whole.side * whole.change(self.direction))[self.separated]
        rows, _ = _distinct(whole, self.separated, free)
        is_small = len(rows) * free.shape[1] <= MAX_SIGN_SEARCH
        rays = _project(whole, rows, free).toarray() if is_small else None
        return Separation(free, self.direction * np.max(np.maximum(FAR - now, 1) / gains), rays)


def find_limit(whole: Likelihood, start: Floats) -> Limit:
    """Maximise `whole`, sending to infinity exactly those predictors that can go there."""
    if not whole.side.any():
        return Limit(whole, whole, whole.maximum(start))
    searched = whole.remembering()
    first = maximise(searched, start, ROUGH)
    suspects = _suspects(searched, first)
    if not suspects.any():
        return Limit(whole, whole, searched.maximum(first.theta))
    while True:
        rest, reduction = _without(whole, suspects)
        rough = maximise(rest.remembering(), reduction.locate(first.theta), ROUGH)
        more = _suspects(rest, rough)
        if not more.any():
            break
        suspects |= more
    separated, direction = _certify(whole, suspects, reduction, [first.step, first.theta])
    starts = [reduction.expand @ rough.theta, first.theta]
    if not separated.any():
        return Limit(whole, whole, whole.maximum(max(starts, key=whole.value)))
    if (separated != suspects).any():
        rest, reduction = _without(whole, separated)
    maximum = rest.maximum(max(map(reduction.locate, starts), key=rest.value))
    return Limit(whole, rest, maximum, reduction, reduction.null_part(direction))


def _suspects(likelihood: Likelihood, rough: Maximum) -> Bools:
    """The predictors that the fit has not shown to be finite."""
    score, information = map(np.abs, likelihood.by_predictor(rough.theta)[:2])
    # In a tail thinner than the logit's, as the probit's is, a smaller move spends the score.
    rate = np.maximum(score, information) if likelihood.memory else score
    is_moving = np.abs(likelihood.change(rough.step)) * rate > MOVING * score
    is_doubtful = is_moving | (likelihood.weighted(score) < FAINT * likelihood.weight.max())
    return np.asarray(likelihood.finite & (likelihood.side != 0) & is_doubtful)


def _without(whole: Likelihood, flags: Bools) -> tuple[Likelihood, Reduction]:
    finite = whole.finite & ~flags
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
        if ((whole.side * whole.change(direction))[suspects] > MOVING).all():
            return suspects, direction
    null = _in_predictor_units(whole, reduction.null)
    rows, inverse = _distinct(whole, suspects, null)
    can_rise, weights = _raise_most(_project(whole, rows, null))
    separated[suspects] = can_rise[inverse]
    return separated, null @ weights


def _in_predictor_units(whole: Likelihood, directions: Floats) -> Floats:
    """Each column scaled so that it moves the predictors by about 1, whatever the data's units."""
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


def _distinct(whole: Likelihood, flags: Bools, null: Floats) -> tuple[Ints, Ints]:
    """One of the flagged predictors for each distinct ray, and each one's place among those."""
    rows = np.flatnonzero(flags)
    mixture = null @ np.random.default_rng(0).random(null.shape[1])
    fingerprints = (whole.side * whole.change(mixture)).ravel()[rows]
    _, first, inverse = np.unique(fingerprints, return_index=True, return_inverse=True)
    return rows[first], inverse


def _project(whole: Likelihood, rows: Ints, null: Floats) -> sparse.csr_array:
    """The rays of the given predictors: how far each column of `null` takes them to their side."""
    matrix, directions = whole.matrix, sparse.csr_array(null)
    basis = sparse.diags_array(whole.side.ravel()[rows]) @ matrix.basis[rows]
    rays = basis @ (matrix.coding @ directions)
    sizes = abs(basis) @ (abs(matrix.coding) @ abs(directions))
    return sparse.csr_array(rays * (abs(rays) > CANCELLED * sizes))
