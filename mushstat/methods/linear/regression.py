"""A likelihood model fitted to a model matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from mushstat.arrays import Bools, Floats, Ints
from mushstat.data.distinct import distinct_rows
from mushstat.design.cases import Cases
from mushstat.design.matrix import ModelMatrix
from mushstat.families.categorical import Cumulative
from mushstat.families.family import Family
from mushstat.methods.linear.aliasing import Reduction, reduce_model_matrix
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.linear.firth import Penalised, find_maxima
from mushstat.methods.linear.likelihood import AnyFamily, Likelihood, likelihood_of, n_blocks
from mushstat.methods.linear.newton import HasGradient, Maximum, inverse_root, maximise
from mushstat.methods.linear.separation import Limit, find_limit


@dataclass(frozen=True, eq=False)
class Regression:
    """The fit with its likelihood, for what `Estimates` alone cannot answer.

    Attributes
    ----------
    line
        For each of the `cases`, the line of the likelihood that has it.
    reduction, shift
        As `reduce_model_matrix` gives them.
    start
        The parameters that the search began from.
    rivals
        The lower maxima that were found. Only Firth's objective can have any.
    """

    x: ModelMatrix
    cases: Cases
    line: Ints
    firth: bool
    reduction: Reduction
    shift: Floats
    start: Floats
    limit: Limit
    rivals: tuple[Maximum, ...]

    @property
    def family(self) -> AnyFamily:
        """The likelihood's."""
        return self.limit.whole.family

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
    def separated(self) -> Bools:
        """For each of the `cases`, whether a linear predictor of it goes to infinity."""
        return np.asarray(self.limit.separated[self.line].reshape(len(self.line), -1).any(axis=1))

    @cached_property
    def covariance_root(self) -> Floats:
        """The `inverse_root` of the information, in the parameters of `limit.rest`."""
        return inverse_root(self.limit.rest.derivatives(self.limit.maximum.theta)[1])

    @cached_property
    def estimates(self) -> Estimates:
        """The estimates, as yet without a covariance."""
        limit, reduction, shift = self.limit, self.reduction, self.shift
        typical = reduction.sizes @ np.abs(reduction.null) / np.sqrt(self.x.n_rows)
        null = shift @ reduction.null / np.where(typical > 0, typical, 1)
        theta, columns = limit.expand(limit.maximum.theta), self.x.columns
        return Estimates(
            columns, self.family, theta, shift, reduction.expand, null, limit.separation()
        )

    def by_case(self) -> Likelihood:
        """`limit.rest`, with a line for one case of each of the `cases`."""
        return self.limit.rest.take(self.line, self.cases.y, np.ones(len(self.cases)))

    def refit(self, x: ModelMatrix) -> "Regression":
        """A model of the same kind and cases, on other columns."""
        return regress(x, self.cases, self.family, firth=self.firth)

    def highest(self, found: Maximum, tolerance: float, held: Floats) -> Maximum:
        """The greatest maximum at which ``held @ theta`` is as at the maximum `found`."""
        if not self.firth:
            return found
        root, known = self.covariance_root, (self.limit.maximum, *self.rivals)
        onto = root @ np.linalg.pinv(held @ root) @ held
        starts = [each.theta + onto @ (found.theta - each.theta) for each in known]
        return find_maxima(Penalised(self.limit.rest), found, tolerance, held, starts)[0]

    def best_guess(self, x: ModelMatrix) -> Floats:
        """`Estimates.means`, or where those would be arbitrary, a simpler model's.

        That is the fit without the terms that have an aliased column, so no reference level
        decides it. If it would have no column at all, it gets an intercept.
        """
        means = self.estimates.means(x)
        if len(rows := np.flatnonzero(self.estimates.depends_on_aliased(x))):
            columns, simpler = self._simpler
            means[rows] = simpler.best_guess(x.take(rows).select(columns, or_intercept=True))
        return means

    @cached_property
    def _simpler(self) -> tuple[Ints, "Regression"]:
        terms = np.array([column.term for column in self.x.columns])
        columns = np.flatnonzero(~np.isin(terms, terms[~self.reduction.kept]))
        return columns, self.refit(self.x.select(columns, or_intercept=True))


def regress(x: ModelMatrix, cases: Cases, family: AnyFamily, *, firth: bool = False) -> Regression:
    """Maximise the likelihood of the cases, or Firth's penalised form of it."""
    reduction, shift = reduce_model_matrix(x)
    likelihood, line = _pool(reduction.matrix, cases, family)
    start = _start(likelihood, reduction.matrix.width)
    if firth:
        objective = Penalised(likelihood)
        best, *rivals = find_maxima(objective, maximise(objective, start, memory=objective.memory))
        limit = Limit(likelihood, likelihood, best)
    else:
        limit, rivals = find_limit(likelihood, start), []
    return Regression(x, cases, line, firth, reduction, shift, start, limit, tuple(rivals))


def _pool(x: ModelMatrix, cases: Cases, family: AnyFamily) -> tuple[Likelihood, Ints]:
    """The likelihood, and each case's line in it: one for each row, or each row's class."""
    if isinstance(family, Family):
        weight = np.bincount(cases.row, cases.count, x.n_rows).astype(float)
        mean = np.bincount(cases.row, cases.count * cases.y, x.n_rows) / weight
        return likelihood_of(x, family, mean, weight), cases.row
    line, example = distinct_rows([cases.row, cases.y], len(cases))
    x, weight = x.take(cases.row[example]), np.bincount(line, cases.count).astype(float)
    return likelihood_of(x, family, cases.y[example], weight), line


def _start(likelihood: Likelihood, width: int) -> Floats:
    """Parameters at which every slope is 0 and every class is possible."""
    family = likelihood.family
    if not isinstance(family, Cumulative):
        return np.zeros(width * n_blocks(family))
    totals = np.bincount(likelihood.y, likelihood.weight, family.n_classes) + 0.5
    cuts = special.logit(np.cumsum(totals)[:-1] / totals.sum())
    return np.concatenate([-cuts[:1], np.zeros(width - 1), cuts[1:] - cuts[0]])
