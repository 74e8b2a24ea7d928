"""An incomplete column: its model given the other columns, and the values drawn for it so far."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.errors import MushstatError
from mushstat.families.family import FAMILIES
from mushstat.imputation.groups import Clusters
from mushstat.imputation.models import (
    Categorical,
    Conditional,
    Generalised,
    Nominal,
    Observations,
    Ordinal,
    independent_columns,
    rake,
)
from mushstat.imputation.support import Support
from mushstat.stats.weighted import weighted_mean

# Predicted means are rounded to this many values to rake a number's intervals.
N_MEANS = 64
# A column that agrees within groups belongs to them, if chance would do that less often than this.
BY_CHANCE = 1e-3
MOST_PARAMETERS = 2_000
LARGEST_HEAP = 0.15
SLIGHT_SKEW = 0.4


class Units(NamedTuple):
    """What has one value of a column: each row, or each group of the clustering at `position`."""

    codes: Ints
    cases: Ints
    position: int | None = None


def find_units(
    values: Array, known: Bools, count: Ints, clusterings: tuple[Clusters, ...]
) -> Units:
    """The largest groups within which the observed values never differ; else the rows."""
    place = np.unique(values[known], return_inverse=True)[1]
    agreeing = np.sum((np.bincount(place, count[known]) / count[known].sum()) ** 2)
    intercepts = [at for at, clusters in enumerate(clusterings) if clusters.slope is None]
    for at in sorted(intercepts, key=lambda at: clusterings[at].n_groups):
        codes, n_groups = clusterings[at].codes, clusterings[at].n_groups
        own = np.full(n_groups, -1)
        own[codes[known]] = place
        n_repeats = count[known].sum() - (own >= 0).sum()
        if (own[codes[known]] == place).all() and agreeing**n_repeats < BY_CHANCE:
            return Units(codes, np.ones(n_groups, dtype=int), at)
    return Units(np.arange(len(values)), count)


class Target:
    """A column to impute, by `Units`. Its attributes are rebound, so a copy is cheap.

    Attributes
    ----------
    values
        By unit: observed, or last drawn.
    missing
        The units to draw for.
    allowed
        Which of the support's candidates may be drawn.
    """

    model: Conditional

    def __init__(
        self,
        name: str,
        support: Support,
        units: Units,
        values: Array,
        known: Bools,
        random: np.random.Generator,
    ) -> None:
        """Start each missing unit at the value of a random observed one."""
        self.name, self.support, self.units = name, support, units
        self.values = np.zeros(len(units.cases), dtype=values.dtype)
        self.values[units.codes[known]] = values[known]
        self.is_missing = np.bincount(units.codes, known) == 0
        self.missing, donors = np.flatnonzero(self.is_missing), np.flatnonzero(~self.is_missing)
        chances = units.cases[donors] / units.cases[donors].sum()
        self.values[self.missing] = self.values[random.choice(donors, len(self.missing), p=chances)]
        self.cells = support.locate(self.values)
        self.allowed = (support.side == 0) | (units.position is None)

    def copy(self) -> Self:
        """One that can be changed apart from this one."""
        twin = copy(self)
        twin.model = copy(self.model)
        return twin

    def learn(self, matrix: Floats, columns: Ints, clusterings: tuple[Clusters, ...]) -> None:
        """Set up its model, on those of the matrix's `columns` that are not aliased."""
        self.columns = columns[independent_columns(self._by_unit(matrix[columns]))]
        sample, kind, n_levels = self._sample(matrix), self.support.kind, self.support.width
        if kind == "unordered" and (size := (n_levels - 1) * len(self.columns)) > MOST_PARAMETERS:
            raise MushstatError(
                f"{self.name!r} has {n_levels:,} levels, so the model that imputes it would have "
                f"{size:,} coefficients, and the limit is {MOST_PARAMETERS:,}. Merge its levels, "
                "or drop the rows in which it is missing."
            )
        clusterings = clusterings if self.units.position is None else ()
        if kind == "numeric":
            self.model = Generalised(sample, clusterings, FAMILIES["gaussian"])
        else:
            is_ordinal = kind == "ordered" and n_levels > 2
            self.model = (Ordinal if is_ordinal else Nominal)(sample, clusterings, n_levels)

    def redraw_model(self, matrix: Floats, random: np.random.Generator) -> None:
        """Draw its model's parameters, given the completed data."""
        sample = self._sample(matrix)
        self.model.redraw(sample, random)
        self.eta = self.model.predictor(sample)
        if self.support.kind == "numeric":
            self.skewness = self._skewness(sample.y - self.eta[0])
            self.log_weights = self._rake(random)

    def log_priors(self, units: Ints, tried: Ints) -> Floats:
        """By unit and candidate, its log probability before the response is seen.

        A number's is a normal density, weighted in each interval so that all the cases together
        have the column's own distribution: the density-ratio model of Rathouz and Gao (2009).
        """
        if isinstance(self.model, Categorical):
            return self.model.log_probabilities(self.eta[:, units])
        scores = self.support.scale.scores(self.support.values.ravel()).take(tried)
        errors = (scores - self.eta[0, units, None]) / np.sqrt(self.model.dispersion)
        return np.where(
            self.allowed, _log_density(errors, self.skewness) + self.log_weights, -np.inf
        )

    def assign(self, units: Ints, chosen: Ints) -> None:
        """Give these units the `chosen` candidates."""
        self.values, self.cells = self.values.copy(), self.cells.copy()
        self.values[units] = self.support.values.ravel()[chosen]
        self.cells[units] = chosen % self.support.width

    def _by_unit(self, x: Floats) -> Floats:
        return x if self.units.position is None else Clusters(self.units.codes).values_of(x)

    def _sample(self, matrix: Floats) -> Observations:
        is_number, count = self.support.kind == "numeric", self.units.cases.astype(float)
        y = self.support.scale.scores(self.values) if is_number else self.cells
        return Observations(self._by_unit(matrix[self.columns]), y, count, count)

    def _skewness(self, residuals: Floats) -> float:
        """That of the errors; 0 if it may be chance, or may come from a heap of equal values."""
        count = self.units.cases
        if np.bincount(self.cells, count).max() > LARGEST_HEAP * count.sum():
            return 0.0
        centred = residuals - weighted_mean(residuals, count)
        second, third = (weighted_mean(centred**2 * part, count) for part in (1, centred))
        skewness = third / second**1.5
        is_shown = skewness**2 > max(SLIGHT_SKEW**2, 9 * 6 / count.sum())
        return float(np.clip(skewness, -3, 3)) if is_shown else 0.0

    def _rake(self, random: np.random.Generator) -> Floats:
        """Each interval's log weight, for shares drawn as in the Bayesian bootstrap.

        Those past an end of the range take the weight of the last one inside it.
        """
        support, eta, count = self.support, self.eta[0], self.units.cases
        step = np.ptp(eta) / (N_MEANS - 1) or 1.0
        cases = np.bincount(np.rint((eta - eta.min()) / step).astype(int), count)
        distances = support.scores[:, :, None] - (eta.min() + step * np.arange(len(cases)))
        variance = self.model.dispersion + (step**2 / 12 if len(cases) > 1 else 0)
        density = np.exp(_log_density(distances / np.sqrt(variance), self.skewness))
        kernel = np.nansum(density, axis=0) * self.allowed[:, None]
        kernel = np.add.reduceat(kernel, support.pool_starts) + 1e-30
        totals = np.bincount(support.pool[self.cells], count, len(kernel))
        return rake(kernel, cases, random.gamma(totals))[support.pool]


def _log_density(errors: Floats, skewness: float) -> Floats:
    """Of standardised errors, up to a constant: normal, or if they are skewed, lognormal.

    A little of the normal is kept, so that no value is impossible.
    """
    normal = errors**2 / -2
    if not skewness:
        return normal
    ratio = 2 * np.sinh(np.arcsinh(skewness / 2) / 3)  # Of the lognormal's spread to its mean.
    variance, logs = np.log1p(ratio**2), np.log(np.maximum(1 + ratio * errors, 1e-9))
    skewed = np.log(ratio**2 / variance) / 2 - logs - (logs + variance / 2) ** 2 / (2 * variance)
    return np.asarray(np.logaddexp(skewed, normal + np.log(0.01)))
