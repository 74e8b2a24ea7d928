"""Whether predicted risks and means can be taken at their word."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.evaluation.calibration_line import BINOMIAL, GAUSSIAN, POISSON, CalibrationLine
from mushstat.evaluation.curves import by_class
from mushstat.evaluation.predictions import Predictions
from mushstat.stats.agreement import ratio
from mushstat.stats.intervals import (
    by_unit,
    clopper_pearson,
    clump_size,
    degrees_of_freedom,
    mean_reach,
    widened_level,
)
from mushstat.stats.losses import SMALLEST_PROBABILITY
from mushstat.stats.smoothing import lowess
from mushstat.stats.weighted import effective_sizes, weighted_quantile, whole_cases


@dataclass(frozen=True, eq=False)
class Means:
    """Each prediction of one output. A case's `share` is divided among its repeats."""

    mean: Floats
    y: Array
    count: Ints
    share: Floats
    case: Ints
    group: Ints | None
    weight: Floats

    @classmethod
    def of(cls, held: Predictions, output: int) -> Self:
        """Those of a class against the rest, or of a number."""
        made, unit = held.pooled, held.cases.unit
        y = made.y == output if held.outcome.kind == "classes" else made.y
        share, weight = 1 / np.bincount(made.case)[made.case], made.represented / made.count
        group = None if unit is None else unit[made.case]
        return cls(made.values[:, output], y, made.count, share, made.case, group, weight)

    @cached_property
    def units(self) -> tuple[Ints, Floats]:
        """Each prediction's set of independent units, and how many alike units each set has."""
        owner = self.case if self.group is None else self.group
        _, first, unit = np.unique(owner, return_index=True, return_inverse=True)
        return unit, self.count[first] * 1.0 if self.group is None else np.ones(len(first))

    @cached_property
    def cases(self) -> Floats:
        """What each prediction counts for."""
        return self.count * self.share * self.weight

    def effective(self, inside: Bools) -> Floats:
        """The `cases` of a bin, as so many cases of equal weight."""
        return effective_sizes((self.count * self.share)[inside], self.weight[inside])


def calibration_table(held: Predictions, bins: int | None, level: float) -> pd.DataFrame:
    """Observed against predicted means, with the line in ``attrs``; smooth if there are no bins."""
    drawn, (bounds, line) = held.resampled(), _BY_KIND[held.outcome.kind]

    def tabulate(output: int) -> pd.DataFrame:
        means = Means.of(drawn, output)
        table = _smooth(means) if bins is None else _binned(means, bins, bounds, level)
        table.attrs |= _line_facts(means, line(means), level)
        return table

    table = by_class(held, tabulate) if held.outcome.kind == "classes" else tabulate(0)
    table.attrs |= held.facts() | {"level": level}
    return table


def _smooth(means: Means) -> pd.DataFrame:
    """The lowess curve, and how far the cases' predictions are from it (Harrell 2015)."""
    x, y = lowess(means.mean, means.y, means.cases)
    table = pd.DataFrame({"predicted": x, "observed": y})
    gap = np.abs(means.mean - np.interp(means.mean, x, y))
    table.attrs = {
        "mean_error": float(np.average(gap, weights=means.cases)),
        "error_90": float(weighted_quantile(gap, means.cases, [0.9])[0]),
        "max_error": float(gap.max()),
    }
    return table


def _binned(
    means: Means, bins: int, bounds: Callable[[Means, Bools, float], Floats], level: float
) -> pd.DataFrame:
    place = _bin(means, bins)
    rows = [
        (
            *_averages(means, inside),
            *bounds(means, inside, level),
            means.count[inside] @ means.share[inside],
        )
        for inside in (place == each for each in np.unique(place))
    ]
    table = pd.DataFrame(rows, columns=["predicted", "observed", "conf_low", "conf_high", "n"])
    return table.assign(n=whole_cases(table["n"].to_numpy()))


def _bin(means: Means, bins: int) -> Ints:
    """Bins of about equal size that keep equal predictions together; one each if they are few."""
    edges = np.unique(means.mean)
    if len(edges) > bins:
        edges = weighted_quantile(means.mean, means.count, np.arange(1, bins) / bins)
        # Where the highest prediction fills a bin or more, it must not swallow the bin below.
        edges = np.minimum(edges, np.nextafter(means.mean.max(), -np.inf))
    return np.searchsorted(edges, means.mean)


def _averages(means: Means, inside: Bools) -> Floats:
    """The predicted mean and the observed one."""
    both = [means.mean[inside], means.y[inside]]
    return np.asarray(np.average(both, axis=1, weights=means.cases[inside]))


def risk_bounds(means: Means, inside: Bools, level: float) -> Floats:
    """Clopper and Pearson's interval for the share of events, on the effective cases."""
    cases = means.effective(inside)
    events, n_cases, clump = cases * means.y[inside], cases.sum(), 1.0
    if means.group is not None:
        group = means.group[inside]
        sizes = np.bincount(group, cases)
        clump = float(clump_size(np.bincount(group, events), sizes, sizes @ sizes / n_cases))
        level = widened_level(level, means.count, means.group)
    return np.array(clopper_pearson(events.sum() / clump, n_cases / clump, level))


def _mean_bounds(means: Means, inside: Bools, level: float) -> Floats:
    """Student's interval for the mean residual, about the observed mean."""
    residual, cases = (means.y - means.mean)[inside], means.cases[inside]
    _, first, place = np.unique(means.case[inside], return_index=True, return_inverse=True)
    centred = residual - np.average(residual, weights=cases)
    influence = np.bincount(place, centred * (means.share * means.weight)[inside]) / cases.sum()
    units = means.count[inside][first], None if means.group is None else means.group[inside][first]
    totals, alike = by_unit(influence, *units)
    error = np.sqrt(ratio(totals**2 @ alike * alike.sum(), alike.sum() - 1))
    reach = mean_reach(influence, *units, level) * [-1, 1]
    return np.asarray(_averages(means, inside)[1] + reach * error)


def _count_bounds(means: Means, inside: Bools, level: float) -> Floats:
    """Garwood's exact interval for a Poisson mean, or `_mean_bounds` where that is wider."""
    cases, tail = means.effective(inside), (1 - level) / 2
    events = cases @ means.y[inside]
    exact = special.gammaincinv([events, events + 1], [tail, 1 - tail]) / cases.sum()
    low, high = _mean_bounds(means, inside, level)
    return np.array([np.fmax(np.fmin(low, exact[0]), 0), np.fmax(high, exact[1])])


def _logistic_line(means: Means) -> CalibrationLine:
    # Risks of 0 and 1 have no log odds; they are taken as half a case from certain.
    risk, half_case = means.mean, 0.5 / (means.cases.sum() + 1)
    certain = np.minimum(risk, 1 - risk) < SMALLEST_PROBABILITY
    log_odds = special.logit(np.where(certain, np.abs(risk - half_case), risk))
    return CalibrationLine(BINOMIAL, log_odds, 1.0 * means.y, means.cases)


def _poisson_line(means: Means) -> CalibrationLine:
    """A mean of 0 is taken as half an event in all."""
    logs = np.log(np.where(means.mean > 0, means.mean, 0.5 / means.cases.sum()))
    return CalibrationLine(POISSON, logs, 1.0 * means.y, means.cases)


def _straight_line(means: Means) -> CalibrationLine:
    return CalibrationLine(GAUSSIAN, means.mean, 1.0 * means.y, means.cases)


def _line_facts(means: Means, line: CalibrationLine, level: float) -> dict[str, object]:
    """The intercept and slope with their intervals: Wald's, or else the jackknife's."""
    estimates = np.array([line.intercept, line.slope])
    if line.family is BINOMIAL and np.array_equal(means.mean, means.y):
        estimates[0] *= 0  # Certainty that is always right needs no shift.
    if line.family is BINOMIAL and means.group is None and not np.ptp(means.weight):
        errors, freedom = line.model_errors(), np.inf
    else:
        errors = line.jackknife_errors(*means.units)
        freedom = min(degrees_of_freedom(means.cases, means.group), means.units[1].sum() - 1)
    reach = special.stdtrit(freedom, (1 + level) / 2) * np.outer(errors, [-1, 1])
    ends = (estimates[:, None] + reach).tolist()
    return {
        "intercept": float(estimates[0]),
        "slope": line.slope,
        "free_intercept": line.free_intercept,
        "intercept_interval": tuple(ends[0]),
        "slope_interval": tuple(ends[1]),
    }


_BY_KIND = {
    "classes": (risk_bounds, _logistic_line),
    "numbers": (_mean_bounds, _straight_line),
    "counts": (_count_bounds, _poisson_line),
}
