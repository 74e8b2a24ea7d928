"""The log likelihood of a model that is linear in its parameters, under any family."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias, TypeVar, cast

import numpy as np
from scipy import sparse

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.design.matrix import ModelMatrix
from mushstat.families.categorical import Categorical, Cumulative, MarginDerivatives, Multinomial
from mushstat.families.family import Derivatives, Family
from mushstat.families.links import LARGEST_EXPONENT
from mushstat.methods.linear.newton import MEMORY, Maximum, maximise

AnyFamily: TypeAlias = Family | Categorical
T = TypeVar("T")

# How far one step may move a linear predictor the wrong way, beyond its own distance from zero.
STRIDE = 5.0
# A mean this near to the end of its range, as a share of the overall mean, is on the boundary.
BOUNDARY = 1e-6
BARRIERS = (1e-2, 1e-4, 1e-6, 1e-8)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The log likelihood of lines, each of which stands for cases with a total `weight`.

    A line has one linear predictor under a `Family`. Under a categorical family it has several,
    its margins, and what is given by predictor is then by line and slot.

    Attributes
    ----------
    matrix
        A row for each predictor.
    side
        By predictor, 1 if the likelihood rises with it for ever, -1 if it falls, and otherwise 0.
    finite
        By predictor, false where it is held at the infinity to its `side`.
    """

    matrix: ModelMatrix
    family: AnyFamily
    y: Array
    weight: Floats
    side: Floats
    finite: Bools

    @property
    def memory(self) -> int:
        """For `maximise`. Only a canonical link makes Fisher scoring Newton's method."""
        return MEMORY if isinstance(self.family, Family) and not self.family.is_canonical else 0

    def predictors(self, theta: Floats) -> Floats:
        """The linear predictors."""
        far = LARGEST_EXPONENT if isinstance(self.family, Family) else np.inf
        eta = linear_predictor(self.matrix, theta).reshape(self.finite.shape)
        return eta if self.finite.all() else np.where(self.finite, eta, far * self.side)

    def change(self, step: Floats) -> Floats:
        """What a step in the parameters adds to each predictor."""
        return (self.matrix @ step).reshape(self.finite.shape)

    def losses(self, theta: Floats) -> Floats:
        """The family's loss on each line, for a weight of 1."""
        return self.family.loss(self.y, self.predictors(theta))

    def value(self, theta: Floats) -> float:
        """The log likelihood, up to a constant; minus infinity if a mean is impossible."""
        with np.errstate(all="ignore"):
            value = -float(self.weight @ self.losses(theta))
        return value if np.isfinite(value) else -np.inf

    def by_predictor(self, theta: Floats) -> Derivatives | MarginDerivatives:
        """The derivatives in the predictors, for a weight of 1."""
        return self.family.derivatives(self.y, self.predictors(theta))

    def weighted(self, values: Floats) -> Floats:
        """Values by predictor, times their lines' weights."""
        return (values.T * self.weight).T

    def gradient(self, theta: Floats) -> Floats:
        """The score."""
        return self.matrix.total(self.weighted(self.by_predictor(theta).score).ravel())

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """The score and the information."""
        each = self.by_predictor(theta)
        information = self.matrix.gram(self.weighted(each.information).ravel())
        if isinstance(each, MarginDerivatives):
            information += self._by_line(each.vector).gram(self.weight * each.scale)
        return self.matrix.total(self.weighted(each.score).ravel()), information

    def safe_share(self, theta: Floats, step: Floats) -> float:
        """The share of `step` that throws no line far onto the wrong side.

        A light line can be thrown there while the sum still rises, and the likelihood is then
        too flat for the next step to mean anything.
        """
        if isinstance(self.family, Family) and np.isinf(self.family.link.range[0]):
            return 1  # Such a predictor has the response's units, and no flat tail.
        change = self.change(step)
        if max(change.max(initial=0), -change.min(initial=0)) <= STRIDE:
            return 1
        room = np.abs(self.predictors(theta)) + STRIDE
        return 1 / float(np.max(np.abs(change) / room * (self.side * change <= 0), initial=1))

    def maximum(self, start: Floats) -> Maximum:
        """The maximum, which may lie on the boundary if the link can leave the family's range.

        Newton's steps jam against a boundary. Moving the responses there a little way inward adds
        a logarithmic barrier, so the search follows ever smaller such moves.
        """
        if self._at_end.any():
            inward = self._at_end * (self._typical - self.y)
            for barrier in BARRIERS:
                softened = replace(self, y=self.y + barrier * inward)
                start = (found := maximise(softened, start, barrier * 1e-4, None, MEMORY)).theta
            if self.is_on_boundary(start):
                return found._replace(value=self.value(start))
        return maximise(self.remembering(), start, memory=self.memory)

    def remembering(self) -> "Likelihood":
        """The same, for the length of a search, which asks several things about each point."""
        return _Remembering(self.matrix, self.family, self.y, self.weight, self.side, self.finite)

    def is_on_boundary(self, theta: Floats) -> bool:
        """Whether the end of the family's range holds some mean back."""
        if not isinstance(self.family, Family) or not self._at_end.any():
            return False
        gaps = np.abs(self.family.link.inverse(self.predictors(theta)) - self.y)
        return bool(gaps[self._at_end].min() < BOUNDARY * self._typical)

    @property
    def _at_end(self) -> Bools:
        """The lines whose response is an end of the family's range that the link can pass."""
        if not isinstance(self.family, Family) or not self.family.is_bounded:
            return np.zeros(0, dtype=bool)
        return np.asarray(np.isin(self.y, self.family.support) & (self.side == 0))

    @property
    def _typical(self) -> float:
        mean = float(np.average(self.y, weights=self.weight))
        return 0.5 if mean in (0, 1) else mean

    def scores(self, theta: Floats) -> ModelMatrix:
        """A row for each line: its part of the score."""
        return self._by_line(self.weighted(self.by_predictor(theta).score))

    def information_rows(self, theta: Floats) -> ModelMatrix:
        """A row for each predictor. A line's outer products add up to its information."""
        each, n_lines = self.by_predictor(theta), len(self.y)
        roots = np.sqrt(each.information).reshape(n_lines, -1)
        blocks = roots[:, :, None] * np.eye(roots.shape[1])
        if isinstance(each, MarginDerivatives):
            # The root of I + t w w' is I + a w w', for a = t / (1 + sqrt(1 + t w'w)).
            w = np.divide(each.vector, roots, out=np.zeros_like(roots), where=roots > 1e-150)
            a = each.scale / (1 + np.sqrt(np.maximum(1 + each.scale * (w**2).sum(axis=1), 0)))
            blocks += (a[:, None] * w)[:, :, None] * each.vector[:, None, :]
        blocks *= np.sqrt(self.weight)[:, None, None]
        places = np.arange(n_lines + 1)
        return self.matrix.mix(sparse.bsr_array((blocks, places[:-1], places)).tocsr())

    def take(self, lines: Ints, y: Array, weight: Floats) -> Self:
        """The given lines, with other responses and weights: those of their single cases."""
        rows = np.arange(self.finite.size).reshape(self.finite.shape)[lines].ravel()
        matrix, side, finite = self.matrix.take(rows), self.side[lines], self.finite[lines]
        return replace(self, matrix=matrix, y=y, weight=weight, side=side, finite=finite)

    def _by_line(self, weights: Floats) -> ModelMatrix:
        slots = np.arange(weights.size + 1, dtype=np.int32)
        starts = slots[:: weights[0].size if len(weights) else 1].copy()
        shape = (len(weights), weights.size)
        return self.matrix.mix(sparse.csr_array((weights.ravel(), slots[:-1], starts), shape))


@dataclass(frozen=True, eq=False)
class _Remembering(Likelihood):
    """A likelihood that keeps what it worked out at the last point."""

    _last: dict[str, tuple[bytes, Any]] = field(default_factory=dict, init=False)

    def predictors(self, theta: Floats) -> Floats:
        return self._recall(super().predictors, theta)

    def value(self, theta: Floats) -> float:
        return self._recall(super().value, theta)

    def by_predictor(self, theta: Floats) -> Derivatives | MarginDerivatives:
        return self._recall(super().by_predictor, theta)

    def remembering(self) -> Self:
        return self

    def _recall(self, function: Callable[[Floats], T], theta: Floats) -> T:
        name, point = function.__name__, theta.tobytes()
        if name not in self._last or self._last[name][0] != point:
            self._last.pop(name, None)  # Its memory can then serve again.
            self._last[name] = point, function(theta)
        return cast("T", self._last[name][1])


def likelihood_of(x: ModelMatrix, family: AnyFamily, y: Array, weight: Floats) -> Likelihood:
    """That of a line for each row of `x`.

    A multinomial's parameters are a block for each class but the first. A cumulative family's are
    the linear predictor's, intercept included, then each later cut's distance from the first.
    """
    if isinstance(family, Family):
        return Likelihood(x, family, y, weight, _sides(family, y), np.ones(len(y), bool))
    if isinstance(family, Cumulative):
        matrix, finite = _cumulative_margins(x, y, family.n_classes - 1)
    else:
        matrix, finite = _multinomial_margins(x, y, family.n_classes - 1)
    return Likelihood(matrix, family, y, weight, np.ones(finite.shape), finite)


def linear_predictor(x: ModelMatrix, theta: Floats) -> Floats:
    """With the offset."""
    return x @ theta if x.offset is None else x @ theta + x.offset


def _sides(family: Family, y: Array) -> Floats:
    """A response at or past an end of the link's range is fitted better for ever."""
    low, high = family.link.range
    return np.asarray(np.subtract(y >= high, y <= low, dtype=float))


def n_blocks(family: AnyFamily) -> int:
    """How many coefficients each column of the model matrix has."""
    return family.n_classes - 1 if isinstance(family, Multinomial) else 1


def _multinomial_margins(x: ModelMatrix, y: Ints, n_slots: int) -> tuple[ModelMatrix, Bools]:
    slots, own, rows = np.arange(n_slots), y[:, None], np.arange(len(y))
    other = slots + (slots >= own)
    signs = ((own == label) * 1.0 - (other == label) for label in slots + 1)
    basis = sparse.hstack([_picker(rows, s, len(y)) @ x.basis for s in signs], "csr")
    coding = sparse.block_diag([x.coding] * n_slots, "csr")
    return ModelMatrix(basis, coding), np.ones(other.shape, dtype=bool)


def _cumulative_margins(x: ModelMatrix, y: Ints, n_cuts: int) -> tuple[ModelMatrix, Bools]:
    cut = y[:, None] - np.arange(2)
    finite = (cut >= 0) & (cut < n_cuts)
    signs = finite * np.array([-1.0, 1.0])
    predictor = _picker(np.arange(len(y)), signs, len(y)) @ x.basis
    cuts = _picker(cut.ravel(), -signs.reshape(-1, 1), n_cuts)[:, 1:]
    coding = sparse.block_diag([x.coding, sparse.eye_array(n_cuts - 1)], "csr")
    offset = None if x.offset is None else (signs * x.offset[:, None]).ravel()
    return ModelMatrix(sparse.hstack([predictor, cuts], "csr"), coding, offset=offset), finite


def _picker(rows: Ints, signs: Floats, n_rows: int) -> sparse.csr_array:
    """A matrix that gives each slot of each line the line's row, times the slot's sign."""
    used = signs.ravel() != 0
    starts = np.concatenate([[0], np.cumsum(used)]).astype(np.int32)
    picked = np.repeat(rows, signs.shape[1])[used].astype(np.int32)
    return sparse.csr_array((signs.ravel()[used], picked, starts), (signs.size, n_rows))
