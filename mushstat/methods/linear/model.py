"""A likelihood model fitted to a model matrix."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mushstat.arrays import Bools, Floats, Ints
from mushstat.design.matrix import ModelMatrix
from mushstat.methods.linear.aliasing import Reduction, reduce_model_matrix
from mushstat.methods.linear.families import Family
from mushstat.methods.linear.multistart import find_maxima
from mushstat.methods.linear.newton import HasGradient, Maximum, inverse_root, maximise
from mushstat.methods.linear.objectives import Penalised
from mushstat.methods.linear.product import Product
from mushstat.methods.linear.separation import Limit, find_limit


@dataclass(frozen=True, eq=False)
class Regression:
    """The fit, in parameters of its own that are independent and well conditioned.

    Attributes
    ----------
    counts
        Cases by row of `x` and class of `family`. Its non-zeros, in order, are the cells.
    reduction, shift
        As `reduce_model_matrix` gives them.
    rivals
        The lower maxima that were found. Only Firth's objective can have any.
    """

    x: ModelMatrix
    counts: Ints
    family: Family
    firth: bool
    reduction: Reduction
    shift: Floats
    limit: Limit
    rivals: tuple[Maximum, ...]

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return self.limit.whole.matrix.width

    @property
    def deviance(self) -> float:
        """Minus twice the log likelihood of the cases, without any penalty."""
        return abs(2 * self.limit.rest.value(self.limit.maximum.theta))

    @property
    def objective(self) -> HasGradient:
        """What `limit.maximum` maximises."""
        return Penalised(self.limit.rest) if self.firth else self.limit.rest

    @property
    def start(self) -> Floats:
        """The parameters that the search began from, in which every slope is 0."""
        return self.family.start(self.reduction.matrix.width, self.counts.sum(axis=0))

    @cached_property
    def covariance_root(self) -> Floats:
        """The `inverse_root` of the information, in the parameters of `limit.rest`."""
        return inverse_root(self.limit.rest.derivatives(self.limit.maximum.theta)[1])

    @cached_property
    def to_coefficients(self) -> Floats:
        """A row for each coefficient, in terms of the parameters; zero for an aliased one."""
        return self.family.to_coefficients(self.shift @ self.reduction.expand)

    @cached_property
    def aliased(self) -> Bools:
        """For each coefficient, whether earlier columns leave it nothing to explain."""
        return np.asarray(~self.to_coefficients.any(axis=1))

    @cached_property
    def estimates(self) -> Floats:
        """The coefficients, block by block."""
        return self.estimate(np.eye(len(self.aliased)))

    def highest(self, found: Maximum, tolerance: float, held: Floats) -> Maximum:
        """The greatest maximum at which ``held @ theta`` is as at the maximum `found`."""
        if not self.firth:
            return found
        root, known = self.covariance_root, (self.limit.maximum, *self.rivals)
        onto = root @ np.linalg.pinv(held @ root) @ held
        starts = [each.theta + onto @ (found.theta - each.theta) for each in known]
        return find_maxima(Penalised(self.limit.rest), found, tolerance, held, starts)[0]

    def from_columns(self, flags: Bools) -> Bools:
        """For each coefficient, whether it is that of a flagged column of `x`."""
        by_column = self.family.to_coefficients(np.diag(flags * 1.0))
        return np.asarray(by_column[:, : self.family.n_blocks * len(flags)].any(axis=1))

    def estimate(self, combinations: Floats) -> Floats:
        """``combinations @ coefficients``: NaN if aliased, and not finite if separated."""
        values = self.limit.estimate(combinations @ self.to_coefficients)
        return np.where(combinations[:, self.aliased].any(axis=1), np.nan, values)

    def probabilities(self, x: ModelMatrix) -> Floats:
        """Probabilities by row and class. Aliased coefficients count as zero, as in R."""
        return self.family.probabilities(self.recode(x), self.limit.theta)

    def best_guess(self, x: ModelMatrix) -> Floats:
        """`probabilities`, or where those would be arbitrary, a simpler model's.

        That is the fit without the terms that have an aliased column, so no reference level
        decides it. If it would have no column at all, each class gets its share of the cases.
        """
        probabilities = self.probabilities(x)
        if len(rows := np.flatnonzero(self.depends_on_aliased(x))):
            columns, simpler = self._simpler
            probabilities[rows] = (
                simpler.best_guess(select_columns(x.take(rows), columns))
                if simpler
                else self.counts.sum(axis=0) / self.counts.sum()
            )
        return probabilities

    @cached_property
    def _simpler(self) -> tuple[Ints, "Regression | None"]:
        terms = np.array([column.term for column in self.x.columns])
        columns = np.flatnonzero(~np.isin(terms, terms[~self.reduction.kept]))
        if not len(columns):
            return columns, None
        x = select_columns(self.x, columns)
        return columns, regress(x, self.counts, self.family, firth=self.firth)

    def depends_on_aliased(self, x: ModelMatrix) -> Bools:
        """For each row, whether its prediction rests on which aliased column was dropped."""
        null, sizes = self.reduction.null, self.reduction.sizes
        if not null.size:
            return np.zeros(x.n_rows, dtype=bool)
        typical = sizes @ np.abs(null) / np.sqrt(self.x.n_rows)
        scaled = self.shift @ null / np.where(typical > 0, typical, 1)
        return Product(x.basis, x.coding).squared_lengths(scaled) > 1e-12

    def recode(self, x: ModelMatrix) -> Product:
        """Any rows of the model matrix, with the columns that the parameters multiply."""
        centred = x.coding @ sparse.csr_array(self.shift)
        return Product(x.basis, centred @ sparse.csr_array(self.reduction.expand))


def select_columns(x: ModelMatrix, columns: Ints) -> ModelMatrix:
    """The given columns of `x`, in the given order."""
    return replace(x, coding=x.coding[:, columns], columns=tuple(x.columns[c] for c in columns))


def regress(x: ModelMatrix, counts: Ints, family: Family, *, firth: bool = False) -> Regression:
    """Maximise the likelihood of `counts`, by row and class, or Firth's penalised form of it."""
    reduction, shift = reduce_model_matrix(x)
    rows, labels = np.nonzero(counts)
    likelihood = family.likelihood(reduction.matrix, rows, labels, counts[rows, labels])
    start = family.start(reduction.matrix.width, counts.sum(axis=0))
    if firth:
        objective = Penalised(likelihood)
        best, *rivals = find_maxima(objective, maximise(objective, start, memory=objective.memory))
        limit = Limit(likelihood, likelihood, best)
    else:
        limit, rivals = find_limit(likelihood, start), []
    return Regression(x, counts, family, firth, reduction, shift, limit, tuple(rivals))
