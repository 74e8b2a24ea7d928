"""The regressions of chained equations, and draws from their posteriors.

Each is fitted hundreds of times to data that barely change, so it takes a dense matrix, by column
and row, and starts from its last fit. A weak normal prior keeps it finite under separation.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special

from mushstat.arrays import Array, Floats, Ints
from mushstat.design.gram import weighted_gram
from mushstat.design.matrix import ModelMatrix
from mushstat.families.categorical import Cumulative, Multinomial
from mushstat.families.family import Derivatives, Family, NegativeBinomial
from mushstat.imputation.groups import Clusters, Effects, draw_effects
from mushstat.methods.linear.aliasing import reduce_columns
from mushstat.methods.linear.newton import inverse_root, maximise

# The prior standard deviation of a column's effect on log odds or a log mean (Gelman and others
# 2008). On other scales nothing runs off to infinity, and the prior is this much weaker.
PRIOR_SPREAD = 2.5
FAINT = 1e-3
# Newton's last step may be a standard error long: it then ends far closer than that to the mode.
TOLERANCE = 1.0
# A multinomial's curvature is kept until its mode has moved this many squared errors a parameter.
DRIFT = 0.1
RAKING_STEPS = 8


class Observations(NamedTuple):
    """What a model learns from. A row stands for some `cases`, which together weigh `weight`."""

    x: Floats
    y: Array
    cases: Floats
    weight: Floats
    offset: Floats | float = 0.0


def independent_columns(x: Floats) -> Ints:
    """The columns that those before them do not span."""
    matrix = ModelMatrix(sparse.csr_array(x.T), sparse.eye_array(len(x), format="csr"))
    return np.flatnonzero(reduce_columns(matrix, np.ones(x.shape[1], dtype=bool)).kept)


def _prior_precision(x: Floats) -> Floats:
    """Of independent priors on what each column adds to those before it.

    A square is then not shrunk for lying close to its base. A column is measured by a size that is
    1 for a rare level's dummy, where its standard deviation would leave that level no prior.
    """
    axes, upper = np.linalg.qr(x.T)
    sizes = (np.abs(axes) ** 3).sum(axis=0)
    sizes[0] /= 10  # The intercept.
    root = upper * sizes[:, None] / PRIOR_SPREAD
    return np.asarray(root.T @ root)


def rake(kernel: Floats, counts: Array, totals: Floats) -> Floats:
    """Log weights for the classes, under which each expects its share of `totals`.

    `kernel` is by class and row, and in proportion to the probabilities without the weights.
    """
    weights, totals = np.ones(len(kernel)), totals * counts.sum() / totals.sum()
    for _ in range(RAKING_STEPS):
        weights = totals / (kernel @ (counts / (weights @ kernel)) + 1e-12)
    return np.log(weights + 1e-300)


class Conditional(ABC):
    """A regression whose parameters are redrawn. Its attributes are rebound, so a copy is cheap.

    Linear predictors are by block and row. The parameters are each block's, and then any cuts.

    Attributes
    ----------
    mode, theta
        The posterior's mode, and the last draw.
    unit
        A large difference in the linear predictor.
    """

    n_blocks = 1
    unit = dispersion = 1.0
    tolerance = TOLERANCE

    def __init__(
        self, sample: Observations, clusterings: tuple[Clusters, ...], start: Floats
    ) -> None:
        """`start` has the intercept of each block, and then any cuts."""
        self.width, self.clusterings = len(sample.x), clusterings
        blocks = np.pad(start[: self.n_blocks, None], [(0, 0), (0, self.width - 1)])
        cuts = start[self.n_blocks :]
        self.mode = self.theta = self.start = np.append(blocks, cuts)
        by_block = [_prior_precision(sample.x)] * self.n_blocks
        self.precision = linalg.block_diag(*by_block, FAINT * np.eye(len(cuts)))
        self.between = [clusters.between(sample.x) for clusters in clusterings]
        nothing = (np.zeros((self.n_blocks, clusters.n_groups)) for clusters in clusterings)
        self.effects = tuple(Effects(zeros, np.ones(self.n_blocks), zeros) for zeros in nothing)

    @abstractmethod
    def loss(self, y: Array, eta: Floats, theta: Floats) -> Floats:
        """Minus each row's log likelihood, up to a constant. `eta` may have a further axis."""

    @abstractmethod
    def derivatives(self, y: Array, eta: Floats, theta: Floats) -> Derivatives:
        """Those in each linear predictor."""

    def system(self, sample: Observations, eta: Floats, theta: Floats) -> tuple[Floats, Floats]:
        """The score and the information."""
        (score,), (information,) = self.derivatives(sample.y, eta, theta)
        gram = weighted_gram(sample.x.T, sample.weight * information)
        return sample.x @ (sample.weight * score), gram

    def slopes(self, theta: Floats) -> Floats:
        """The coefficients by block and column."""
        return theta[: self.n_blocks * self.width].reshape(self.n_blocks, self.width)

    def group_offset(self, rows: Ints | slice = slice(None)) -> Floats | float:
        """What the groups' effects add to these rows."""
        pairs = zip(self.clusterings, self.effects, strict=True)
        return sum((clusters.spread(effects.values, rows) for clusters, effects in pairs), 0.0)

    def predictor(self, sample: Observations) -> Floats:
        """The linear predictors under the last draw."""
        return self.slopes(self.theta) @ sample.x + sample.offset + self.group_offset()

    def redraw(self, sample: Observations, random: np.random.Generator) -> None:
        """Draw from the normal approximation to the posterior, and then draw the effects."""
        posterior = _Posterior(self, sample._replace(offset=sample.offset + self.group_offset()))
        start = self.mode if self.is_possible(posterior, self.mode) else self.start
        self.mode = maximise(posterior, start, self.tolerance * self.dispersion).theta
        self.redraw_dispersion(posterior.sample, random)
        noise = inverse_root(posterior.curvature) @ random.standard_normal(len(self.mode))
        self.theta = self.perturbed(np.sqrt(self.dispersion) * noise)
        if not self.is_possible(posterior, self.theta):
            self.theta = self.mode
        for position in range(len(self.clusterings)):
            self._redraw_effects(position, sample, random)

    def perturbed(self, noise: Floats) -> Floats:
        """The parameters at this distance from the mode."""
        return self.mode + noise

    def is_possible(self, posterior: "_Posterior", theta: Floats) -> bool:
        """Whether parameters give every case a likelihood."""
        return True

    def redraw_dispersion(self, sample: Observations, random: np.random.Generator) -> None:  # noqa: B027
        """Draw it, if the model has one."""

    def _redraw_effects(
        self, position: int, sample: Observations, random: np.random.Generator
    ) -> None:
        clusters, columns = self.clusterings[position], self.between[position]
        each = self.derivatives(sample.y, self.predictor(sample), self.theta)
        score, information = (
            clusters.totals(np.nan_to_num(part) * sample.weight / self.dispersion, power)
            for power, part in enumerate(each, 1)
        )
        between = clusters.values_of(sample.x[columns])
        precision = self.precision[np.ix_(columns, columns)] / self.dispersion
        blocks = [
            draw_effects(*block, between, precision, self.unit, random)
            for block in zip(self.effects[position].values, score, information, strict=True)
        ]
        *drawn, change = map(np.array, zip(*blocks, strict=True))
        self.set_effects(position, Effects(*drawn))
        self.shift(columns, change)

    def set_effects(self, position: int, effects: Effects) -> None:
        """Replace those of one clustering."""
        self.effects = (*self.effects[:position], effects, *self.effects[position + 1 :])

    def shift(self, columns: Ints, change: Floats) -> None:
        """Add to these columns' coefficients, in the draw and in the mode."""
        step = np.zeros_like(self.theta)
        self.slopes(step)[:, columns] = change
        self.theta, self.mode = self.theta + step, self.mode + step


@dataclass
class _Posterior:
    """A model's log posterior, for `maximise`. It keeps the curvature that it last gave."""

    model: Conditional
    sample: Observations

    def value(self, theta: Floats) -> float:
        losses, moved = self.model.loss(self.sample.y, self._eta(theta), theta), self._moved(theta)
        return -float(self.sample.weight @ losses + moved @ self.model.precision @ moved / 2)

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        score, information = self.model.system(self.sample, self._eta(theta), theta)
        self.curvature = information + self.model.precision
        return score - self.model.precision @ self._moved(theta), self.curvature

    def safe_share(self, theta: Floats, step: Floats) -> float:
        return 1.0

    def _eta(self, theta: Floats) -> Floats:
        return self.model.slopes(theta) @ self.sample.x + self.sample.offset

    def _moved(self, theta: Floats) -> Floats:
        return theta - self.model.start


class Generalised(Conditional):
    """A generalised linear model. A quasi-likelihood serves as a density, as in Efron (1986)."""

    def __init__(
        self, sample: Observations, clusterings: tuple[Clusters, ...], family: Family
    ) -> None:
        mean = np.average(sample.y, weights=sample.weight, keepdims=True)
        link, self.family = family.link, family
        eta = link(mean)
        super().__init__(sample, clusterings, eta)
        is_gaussian = family.distribution == "gaussian"
        self._is_linear = is_gaussian and link.name == "identity"
        if self._is_linear:
            self.tolerance = np.inf
        if is_gaussian or link.name in ("identity", "inverse"):
            spread = np.sqrt(np.average((sample.y - mean) ** 2, weights=sample.weight))
            self.unit = float(spread / abs(link.derivative(eta)[0])) or 1.0
            typical = family.derivatives(mean, eta).information * sample.weight.sum()
            self.precision = self.precision * FAINT * typical / sample.cases.sum()

    def loss(self, y: Array, eta: Floats, theta: Floats) -> Floats:
        return self.family.loss(y, eta[0])

    def derivatives(self, y: Array, eta: Floats, theta: Floats) -> Derivatives:
        return self.family.derivatives(y, eta)

    def is_possible(self, posterior: _Posterior, theta: Floats) -> bool:
        is_free = self._is_linear or self.family.link.name == "logit"
        return is_free or bool(np.isfinite(posterior.value(theta)))

    def redraw_dispersion(self, sample: Observations, random: np.random.Generator) -> None:
        """Set it so that Pearson's statistic equals a draw from its chi-squared distribution."""
        family = self.family
        if not (family.has_dispersion or isinstance(family, NegativeBinomial)):
            return
        mean = family.link.inverse((self.slopes(self.mode) @ sample.x + sample.offset)[0])
        squares = sample.weight * (sample.y - mean) ** 2
        drawn = random.chisquare(max(sample.cases.sum() - self.width, 1))
        if isinstance(family, NegativeBinomial):

            def excess(log_theta: float) -> float:
                variance = replace(family, theta=np.exp(log_theta)).variance(mean)
                return float((squares / variance).sum() - drawn)

            from scipy.optimize import brentq

            has_root = excess(-10) < 0 < excess(15)
            log_theta = brentq(excess, -10, 15, xtol=1e-3) if has_root else 15
            self.family = replace(family, theta=np.exp(log_theta))
        else:
            self.dispersion = max(float(np.nansum(squares / family.variance(mean))) / drawn, 1e-100)


class Categorical(Conditional):
    """A model of classes, numbered from 0."""

    @abstractmethod
    def log_probabilities(self, eta: Floats) -> Floats:
        """By row and class, up to a constant for each row."""


class Nominal(Categorical):
    """Multinomial logistic regression, with a block for each class but the first."""

    def __init__(
        self, sample: Observations, clusterings: tuple[Clusters, ...], n_classes: int
    ) -> None:
        self.family, self.n_blocks = Multinomial(n_classes), n_classes - 1
        totals = np.bincount(sample.y, sample.weight, n_classes) + 0.5
        super().__init__(sample, clusterings, np.log(totals[1:] / totals[0]))
        self._kept: tuple[Floats, Floats] | None = None

    def loss(self, y: Array, eta: Floats, theta: Floats) -> Floats:
        eta = _with_baseline(eta)
        own = np.take_along_axis(eta, y[None], axis=0)[0]
        return np.asarray(self.family.cumulant(eta)[0] - own)

    def derivatives(self, y: Array, eta: Floats, theta: Floats) -> Derivatives:
        means = self.family.cumulant(_with_baseline(eta))[1][1:]
        is_own = y == np.arange(1, self.n_blocks + 1)[:, None]
        return Derivatives(is_own - means, self.family.variance(means))

    def system(self, sample: Observations, eta: Floats, theta: Floats) -> tuple[Floats, Floats]:
        score = self.derivatives(sample.y, eta, theta).score * sample.weight
        if self._kept is None or self._has_drifted(theta, *self._kept):
            self._kept = theta, self._information(sample, eta)
        return (score @ sample.x.T).ravel(), self._kept[1]

    def _has_drifted(self, theta: Floats, origin: Floats, information: Floats) -> bool:
        moved = theta - origin
        return bool(moved @ (information + self.precision) @ moved > DRIFT * len(theta))

    def _information(self, sample: Observations, eta: Floats) -> Floats:
        means = self.family.cumulant(_with_baseline(eta))[1][1:]
        blocks = np.empty((self.n_blocks, self.width) * 2)
        for one, other in zip(*np.triu_indices(self.n_blocks), strict=True):
            weighted = sample.x * (sample.weight * means[one] * ((one == other) - means[other]))
            blocks[one, :, other] = blocks[other, :, one] = weighted @ sample.x.T
        return blocks.reshape(len(self.theta), -1)

    def redraw(self, sample: Observations, random: np.random.Generator) -> None:
        """The intercepts are then drawn anew, to give each class a plausible share of the cases.

        A rare class's slopes are so uncertain that a normal draw would make it far too common.
        """
        super().redraw(sample, random)
        totals = np.bincount(sample.y, sample.weight, self.n_blocks + 1)
        kernel = self.family.cumulant(_with_baseline(self.predictor(sample)))[1]
        weights = rake(kernel, sample.weight, random.gamma(totals) + 1e-9)
        self.theta = self.theta.copy()
        self.slopes(self.theta)[:, 0] += weights[1:] - weights[0]

    def log_probabilities(self, eta: Floats) -> Floats:
        return _with_baseline(eta).T


def _with_baseline(eta: Floats) -> Floats:
    return np.concatenate([np.zeros_like(eta[:1]), eta])


class Ordinal(Categorical):
    """Proportional-odds regression. The first cut is at 0."""

    def __init__(
        self, sample: Observations, clusterings: tuple[Clusters, ...], n_classes: int
    ) -> None:
        self.family = Cumulative(n_classes)
        totals = np.bincount(sample.y, sample.weight, n_classes) + 0.5
        cuts = special.logit(np.cumsum(totals)[:-1] / totals.sum())
        super().__init__(sample, clusterings, np.append(-cuts[0], cuts[1:] - cuts[0]))

    def _margins(self, y: Array, eta: Floats, theta: Floats) -> Floats:
        cuts = np.concatenate([[-np.inf, 0], theta[self.width :], [np.inf]])
        return np.stack([cuts[y + 1] - eta[0], eta[0] - cuts[y]], axis=1)

    def loss(self, y: Array, eta: Floats, theta: Floats) -> Floats:
        return self.family.loss(y, self._margins(y, eta, theta))

    def derivatives(self, y: Array, eta: Floats, theta: Floats) -> Derivatives:
        each = self.family.derivatives(y, self._margins(y, eta, theta))
        return Derivatives(np.diff(each.score).T, each.information.sum(axis=1)[None])

    def system(self, sample: Observations, eta: Floats, theta: Floats) -> tuple[Floats, Floats]:
        x, y, weight = sample.x.T, sample.y[:, None], sample.weight
        each = self.family.derivatives(y, self._margins(sample.y, eta, theta))
        later = np.arange(1, self.family.n_classes - 1)
        margins = np.hstack([-x, y == later]), np.hstack([x, -1.0 * (y == later + 1)])
        information = weighted_gram(margins[0] + margins[1], weight * each.scale)
        information += sum(map(weighted_gram, margins, weight * each.information.T))
        return sum(map(np.matmul, weight * each.score.T, margins)), information

    def perturbed(self, noise: Floats) -> Floats:
        """The gaps between cuts take their noise on the log scale, and so stay positive."""
        gaps, moves = (np.diff(part[self.width :], prepend=0) for part in (self.mode, noise))
        slopes = (self.mode + noise)[: self.width]
        return np.append(slopes, np.cumsum(gaps * np.exp(np.clip(moves / gaps, -5, 5))))

    def log_probabilities(self, eta: Floats) -> Floats:
        return np.log(self.family.probabilities(eta[0], np.append(0, self.theta[self.width :])))
