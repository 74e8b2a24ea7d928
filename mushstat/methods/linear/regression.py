"""A likelihood model fitted to a model matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from mushstat.arrays import Bools, Floats, Ints
from mushstat.data.distinct import distinct_rows
from mushstat.design.cases import Cases
from mushstat.design.matrix import ModelMatrix
from mushstat.errors import MushstatError
from mushstat.families.categorical import Cumulative
from mushstat.families.family import Family, Gamma
from mushstat.methods.linear.aliasing import Reduction, reduce_model_matrix
from mushstat.methods.linear.covariance import Covariance
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.linear.firth import Penalised, find_maxima
from mushstat.methods.linear.likelihood import AnyFamily, Likelihood, likelihood_of
from mushstat.methods.linear.newton import HasGradient, Maximum, inverse_root, maximise
from mushstat.methods.linear.separation import Limit, find_limit
from mushstat.methods.method import Caution

# Residuals under this share of the response are rounding.
PERFECT = 1e-15
# The rows times the squared width up to which least squares are refined in extended precision.
MOST_EXTENDED = 100_000


@dataclass(frozen=True, eq=False)
class Regression:
    """The fit with its likelihood, for what `Estimates` alone cannot answer.

    Attributes
    ----------
    line
        For each of the `cases`, the line of the likelihood that has it.
    reduction, shift
        As `reduce_model_matrix` gives them.
    scale
        The dispersion at which `limit` takes the likelihood: a rough one, or 1.
    start
        The parameters that the search began from.
    rivals
        The lower maxima that were found. Only Firth's objective can have any.
    solved_root
        `covariance_root`, if the fit has made it.
    has_theta
        Whether a negative binomial's theta was estimated. If it is infinite, `family` is Poisson.
    """

    x: ModelMatrix
    cases: Cases
    line: Ints
    firth: bool
    reduction: Reduction
    shift: Floats
    scale: float
    start: Floats
    limit: Limit
    rivals: tuple[Maximum, ...]
    solved_root: Floats | None
    has_theta: bool = False

    @property
    def family(self) -> AnyFamily:
        """The likelihood's."""
        return self.limit.whole.family

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return self.limit.whole.matrix.width

    @property
    def n_parameters(self) -> int:
        """As the AIC counts them."""
        family = self.family
        has_scale = isinstance(family, Family) and family.has_dispersion and not family.is_quasi
        return self.rank + has_scale + self.has_theta

    @property
    def is_restricted(self) -> bool:
        """Whether its likelihood is REML's, which cannot compare different fixed effects."""
        return False

    @property
    def n_cases(self) -> int:
        """The number of observations. A row of events out of trials is one."""
        return int(self.cases.count.sum())

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom."""
        return self.n_cases - self.rank

    @property
    def fitted(self) -> Floats:
        """Under a `Family`, the mean of each of the `cases`."""
        assert isinstance(self.family, Family)
        return self.family.link.inverse(self._eta)[self.line]

    @property
    def deviance(self) -> float:
        """Without any penalty. For classes it is minus twice the log likelihood."""
        return self._residual_squares[0]

    @property
    def pearson(self) -> float:
        """Under a `Family`, the sum of the squared Pearson residuals."""
        return self._residual_squares[1]

    @cached_property
    def dispersion(self) -> float:
        """Pearson's estimate, or 1 if the family has none; 0 if the residuals are only rounding."""
        if not isinstance(self.family, Family) or not self.family.has_dispersion:
            return 1.0
        if self.df_residual == 0:
            return np.nan
        y = self.cases.y
        rounding = PERFECT * np.abs(y).max() + 100 * PERFECT * np.ptp(y)
        return 0.0 if np.abs(y - self.fitted).max() <= rounding else self.pearson / self.df_residual

    @property
    def dispersion_df(self) -> float:
        """The dispersion's degrees of freedom, which are infinite if it is known."""
        is_estimated = isinstance(self.family, Family) and self.family.has_dispersion
        return self.df_residual if is_estimated else np.inf

    @property
    def log_likelihood(self) -> float:
        """In full, as R's ``logLik``; NaN for a quasi family, which has none."""
        family, cases = self.family, self.cases
        if not isinstance(family, Family):
            return -self.deviance / 2
        if family.is_quasi or not self.dispersion > 0:
            return np.nan if family.is_quasi else np.inf
        # R takes the dispersion from the deviance here, and counts the gamma's weights as cases.
        size = cases.total_weight.sum() if isinstance(family, Gamma) else self.n_cases
        dispersion = self.deviance / size if family.has_dispersion else 1
        y = cases.y.astype(float)
        saturated = cases.count @ family.log_density(y, y, prior_weights(cases), dispersion)
        return float(saturated - self.deviance / dispersion / 2)

    @property
    def is_on_boundary(self) -> bool:
        """Whether the end of the family's range holds some mean back."""
        return self.limit.rest.is_on_boundary(self.limit.maximum.theta)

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
        """The `inverse_root` of the information of `limit.rest`, whose dispersion is `scale`."""
        if self.solved_root is not None:
            return self.solved_root
        return inverse_root(self.limit.rest.derivatives(self.limit.maximum.theta)[1])

    @cached_property
    def root(self) -> Floats:
        """`covariance_root`, in the parameters of `estimates`."""
        return self.limit.expand(self.covariance_root)

    @property
    def covariance(self) -> Covariance:
        """The model's own. On the boundary the estimates are not normal, so none holds."""
        root = self.root * np.sqrt(np.nan if self.is_on_boundary else self.dispersion / self.scale)
        return Covariance(root, self.dispersion_df or np.nan)

    def row_predictors(self) -> tuple[Floats, Floats, Floats]:
        """Each row's linear predictor, and its variance from the coefficients and from its groups.

        The variances are for a dispersion of 1.
        """
        eta, gradients = self.estimates.predictor(self.x)
        return eta, gradients.lengths(self.root) ** 2 / self.scale, np.zeros(len(eta))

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

    def by_case(self, dispersion: float = 1) -> Likelihood:
        """`limit.rest`, with a line for one case of each of the `cases`."""
        return self.limit.rest.take(self.line, self.cases.y, prior_weights(self.cases) / dispersion)

    def refit(self, x: ModelMatrix) -> "Regression":
        """A model of the same kind and cases, and the same theta, on other columns."""
        return regress(x, self.cases, self.family, firth=self.firth)

    def cautions(self) -> Iterator[Caution]:
        """Any of its own, beyond those that every regression may have."""
        yield from ()

    def highest(self, found: Maximum, tolerance: float, held: Floats) -> Maximum:
        """The greatest maximum at which ``held @ theta`` is as at the maximum `found`."""
        if not self.firth:
            return found
        root, known = self.covariance_root, (self.limit.maximum, *self.rivals)
        onto = root @ np.linalg.pinv(held @ root) @ held
        starts = [each.theta + onto @ (found.theta - each.theta) for each in known]
        return find_maxima(Penalised(self.limit.rest), found, tolerance, held, starts)[0]

    def is_impossible(self, means: Floats) -> Bools:
        """For each row of `Estimates.means`, whether the link has taken it out of range."""
        return beyond_support(self.family, means, self.rounding)

    @property
    def rounding(self) -> float:
        """How far a mean may pass the end of the family's range."""
        return 1e-9 * float(np.mean(self.cases.y))

    def best_guess(self, x: ModelMatrix) -> Floats:
        """`Estimates.means`, with stand-ins for those that are impossible or arbitrary.

        An impossible mean gives way to the nearest fitted one. An arbitrary one is that of the fit
        without the terms that have an aliased column, so no reference level decides it.
        """
        means = self.estimates.means(x)
        if isinstance(self.family, Family) and self.family.is_bounded:
            link, is_impossible = self.family.link, self.is_impossible(means)
            nearest = np.clip(link(means[is_impossible]), self._eta.min(), self._eta.max())
            means[is_impossible] = link.inverse(nearest)
            means = means.clip(*self.family.support)
        if len(rows := np.flatnonzero(self.estimates.depends_on_aliased(x))):
            columns, simpler = self._simpler
            means[rows] = simpler.best_guess(x.take(rows).select(columns, or_intercept=True))
        return means

    @property
    def _eta(self) -> Floats:
        return self.limit.rest.predictors(self.limit.maximum.theta)

    @cached_property
    def _residual_squares(self) -> tuple[float, float]:
        if not isinstance(self.family, Family):
            return abs(2 * self.limit.rest.value(self.limit.maximum.theta)), np.nan
        with np.errstate(all="ignore"):
            residuals = self.family.residuals(self.cases.y, self._eta[self.line])
            deviance, pearson = (np.square(each) @ self.cases.total_weight for each in residuals)
        return float(deviance), float(pearson)

    @cached_property
    def _simpler(self) -> tuple[Ints, "Regression"]:
        terms = np.array([column.term for column in self.x.columns])
        columns = np.flatnonzero(~np.isin(terms, terms[~self.reduction.kept]))
        return columns, self.refit(self.x.select(columns, or_intercept=True))


def beyond_support(family: AnyFamily, means: Floats, rounding: float) -> Bools:
    """For each row of means, whether it is out of the family's range by more than `rounding`."""
    if not isinstance(family, Family) or not family.is_bounded:
        return np.zeros(len(means), dtype=bool)
    (low, high), mean = family.support, means[:, 0]
    return np.asarray(~np.isfinite(mean) | (mean < low - rounding) | (mean > high + rounding))


def prior_weights(cases: Cases) -> Floats:
    """The weight of one case of each line: its precision, or its number of trials."""
    return np.ones(len(cases)) if cases.weight is None else cases.weight


def regress(x: ModelMatrix, cases: Cases, family: AnyFamily, *, firth: bool = False) -> Regression:
    """Maximise the likelihood of the cases, or Firth's penalised form of it."""
    reduction, shift = reduce_model_matrix(x)
    scale = _rough_dispersion(cases, family)
    likelihood, line = _pool(reduction.matrix, cases, family, scale)
    start = np.zeros(likelihood.matrix.width) if firth else _start(likelihood, x.intercept)
    root, rivals = None, []
    if not len(start):
        limit = Limit(likelihood, likelihood, Maximum(start, likelihood.value(start), start, True))
    elif firth:
        objective = Penalised(likelihood)
        best, *rivals = find_maxima(objective, maximise(objective, start, memory=objective.memory))
        limit = Limit(likelihood, likelihood, best)
    elif isinstance(family, Family) and family.is_linear:
        best, root = _least_squares(likelihood, start)
        limit = Limit(likelihood, likelihood, best)
    else:
        limit = find_limit(likelihood, start)
    return Regression(
        x, cases, line, firth, reduction, shift, scale, start, limit, tuple(rivals), root
    )


def _least_squares(likelihood: Likelihood, start: Floats) -> tuple[Maximum, Floats]:
    """The fit and its `inverse_root`, by the corrected semi-normal equations (Björck 1987).

    Solving again for the residuals restores the digits that the Gram matrix loses. A small problem
    can afford that in extended precision, and a second factoring for the standard errors.
    """
    gradient, gram = likelihood.derivatives(start)
    root = inverse_root(gram)
    theta = start + root @ (gradient @ root)
    x = likelihood.matrix
    if x.n_rows * x.basis.shape[1] ** 2 > MOST_EXTENDED:
        step = root @ (likelihood.gradient(theta) @ root)
    else:
        rows = x.basis.toarray().astype(np.longdouble) @ x.coding.toarray()
        residuals = likelihood.y - rows @ theta - (0 if x.offset is None else x.offset)
        weighted = (rows @ root).T * likelihood.weight
        step = root @ (weighted @ residuals).astype(float)
        root = root @ inverse_root((weighted @ rows @ root).astype(float))
    return Maximum(theta + step, likelihood.value(theta + step), step, converged=True), root


def _rough_dispersion(cases: Cases, family: AnyFamily) -> float:
    """That about the overall mean, so that no tolerance depends on the response's units."""
    if not isinstance(family, Family) or not family.has_dispersion or not np.ptp(cases.y):
        return 1.0
    mean = np.average(cases.y, weights=cases.total_weight)
    squares = cases.total_weight @ (cases.y - mean) ** 2
    return float(squares / family.variance(np.asarray(mean)) / cases.count.sum())


def _pool(x: ModelMatrix, cases: Cases, family: AnyFamily, scale: float) -> tuple[Likelihood, Ints]:
    """The likelihood, and each case's line in it: one for each row, or each row's class."""
    weight = cases.total_weight
    if isinstance(family, Family):
        total = np.bincount(cases.row, weight, x.n_rows).astype(float)
        mean = np.bincount(cases.row, weight * cases.y, x.n_rows) / total
        return likelihood_of(x, family, mean, total / scale), cases.row
    line, example = distinct_rows([cases.row, cases.y], len(cases))
    x, total = x.take(cases.row[example]), np.bincount(line, weight).astype(float)
    return likelihood_of(x, family, cases.y[example], total), line


def _start(likelihood: Likelihood, has_intercept: bool) -> Floats:
    """Parameters that give every row about the overall mean, and none an impossible one."""
    family, x, y, weight = likelihood.family, likelihood.matrix, likelihood.y, likelihood.weight
    if isinstance(family, Cumulative):
        totals = np.bincount(y, weight, family.n_classes) + 0.5
        cuts = special.logit(np.cumsum(totals)[:-1] / totals.sum())
        return np.concatenate([-cuts[:1], np.zeros(x.width - len(cuts)), cuts[1:] - cuts[0]])
    if not isinstance(family, Family) or not x.width:
        return np.zeros(x.width)
    constant = np.eye(1, x.width)[0]
    if not has_intercept:
        root = inverse_root(x.gram(weight))
        constant = root @ (x.total(weight) @ root)
    mean = np.average(y if family.is_linear else np.abs(y), weights=weight)
    eta = family.link(np.asarray(mean if 0 < mean < family.support[1] or family.is_linear else 0.5))
    offsets = [0] if x.offset is None else [*np.quantile(x.offset, [0, 0.5, 1])]
    starts = [(eta - offset) * constant for offset in offsets]
    start: Floats = max(starts, key=likelihood.value) if len(starts) > 1 else starts[0]
    if family.is_bounded and np.isinf(likelihood.value(start)):
        raise MushstatError(
            f"Under the {family.link.name} link, no coefficients were found that give every case "
            f"a mean that the {family.name} family allows. Keep the intercept, check that any "
            f"offset is on the link's scale, or use link={family.safe_link!r}."
        )
    return start
