"""Whether predicted risks and means can be taken at their word."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, special

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.design.matrix import ModelMatrix
from mushstat.evaluation.curves import by_class
from mushstat.evaluation.predictions import Predictions
from mushstat.families.family import FAMILIES
from mushstat.methods.linear.likelihood import Likelihood, likelihood_of
from mushstat.methods.linear.newton import maximise
from mushstat.stats.agreement import ratio
from mushstat.stats.intervals import by_unit, clopper_pearson, clump_size, mean_reach, widened_level
from mushstat.stats.losses import SMALLEST_PROBABILITY
from mushstat.stats.weighted import effective_sizes, weighted_quantile, whole_cases


@dataclass(frozen=True, eq=False)
class _Means:
    """Each prediction of one output. A case's `share` is divided among its repeats."""

    mean: Floats
    y: Array
    count: Ints
    share: Floats
    case: Ints
    group: Ints | None
    weight: Floats

    @cached_property
    def cases(self) -> Floats:
        return self.count * self.share * self.weight

    def effective(self, inside: Bools) -> Floats:
        """The `cases` of a bin, as so many cases of equal weight."""
        return effective_sizes((self.count * self.share)[inside], self.weight[inside])


def calibration_table(held: Predictions, bins: int, level: float) -> pd.DataFrame:
    """Observed against predicted means by bin, with the slope and intercept in ``attrs``."""
    drawn, made = held.resampled().cases, held.pooled
    share = 1 / np.bincount(made.case)[made.case]
    group = None if drawn.unit is None else drawn.unit[made.case]
    weight = made.represented / made.count
    bounds, line = _BY_KIND[held.outcome.kind]

    def tabulate(output: int) -> pd.DataFrame:
        y = made.y == output if held.outcome.kind == "classes" else made.y
        means = _Means(made.values[:, output], y, made.count, share, made.case, group, weight)
        place = _bin(means, bins)
        rows = [
            (
                *_averages(means, inside),
                *bounds(means, inside, level),
                made.count[inside] @ share[inside],
            )
            for inside in (place == each for each in np.unique(place))
        ]
        table = pd.DataFrame(rows, columns=["predicted", "observed", "conf_low", "conf_high", "n"])
        table["n"] = whole_cases(table["n"].to_numpy())
        table.attrs["intercept"], table.attrs["slope"] = map(float, line(means))
        return table

    if held.outcome.kind == "classes":
        return by_class(held, tabulate)
    table = tabulate(0)
    table.attrs |= held.facts()
    return table


def _bin(means: _Means, bins: int) -> Ints:
    """Bins of about equal size that keep equal predictions together; one each if they are few."""
    edges = np.unique(means.mean)
    if len(edges) > bins:
        edges = weighted_quantile(means.mean, means.count, np.arange(1, bins) / bins)
        # Where the highest prediction fills a bin or more, it must not swallow the bin below.
        edges = np.minimum(edges, np.nextafter(means.mean.max(), -np.inf))
    return np.searchsorted(edges, means.mean)


def _averages(means: _Means, inside: Bools) -> Floats:
    """The predicted mean and the observed one."""
    both = [means.mean[inside], means.y[inside]]
    return np.asarray(np.average(both, axis=1, weights=means.cases[inside]))


def _risk_bounds(means: _Means, inside: Bools, level: float) -> Floats:
    cases = means.effective(inside)
    events, n_cases, clump = cases * means.y[inside], cases.sum(), 1.0
    if means.group is not None:
        group = means.group[inside]
        sizes = np.bincount(group, cases)
        clump = float(clump_size(np.bincount(group, events), sizes, sizes @ sizes / n_cases))
        level = widened_level(level, means.count, means.group)
    return np.array(clopper_pearson(events.sum() / clump, n_cases / clump, level))


def _mean_bounds(means: _Means, inside: Bools, level: float) -> Floats:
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


def _count_bounds(means: _Means, inside: Bools, level: float) -> Floats:
    """Garwood's exact interval for a Poisson mean, or `_mean_bounds` where that is wider."""
    cases, tail = means.effective(inside), (1 - level) / 2
    events = cases @ means.y[inside]
    exact = special.gammaincinv([events, events + 1], [tail, 1 - tail]) / cases.sum()
    low, high = _mean_bounds(means, inside, level)
    return np.array([np.fmax(np.fmin(low, exact[0]), 0), np.fmax(high, exact[1])])


def _logistic_line(means: _Means) -> tuple[float, float]:
    """The intercept with the slope held at 1, and the slope with the intercept free."""
    # Risks of 0 and 1 have no log odds; they are taken as half a case from certain.
    risk, half_case = means.mean, 0.5 / (means.cases.sum() + 1)
    certain = np.minimum(risk, 1 - risk) < SMALLEST_PROBABILITY
    log_odds = special.logit(np.where(certain, np.abs(risk - half_case), risk))
    events, others = log_odds[means.y], log_odds[~means.y]
    if not len(events) or not len(others):
        return np.nan, np.nan
    if np.array_equal(risk, means.y):
        return 0, np.nan
    line = _line(means, "binomial", log_odds)
    intercept = maximise(line, np.array([0.0, 1.0]), held=np.array([[0.0, 1.0]])).theta[0]
    overlap = events.min() < others.max() and others.min() < events.max()
    return intercept, maximise(line, np.zeros(2)).theta[1] if overlap else np.nan


def _poisson_line(means: _Means) -> tuple[float, float]:
    """As `_logistic_line`, on the log scale. A mean of 0 is taken as half an event in all."""
    events, expected = means.cases @ means.y, means.cases @ means.mean
    if not events > 0 or not expected > 0:
        return np.nan, np.nan
    logs = np.log(np.where(means.mean > 0, means.mean, 0.5 / means.cases.sum()))
    intercept, seen = float(np.log(events / expected)), logs[means.y > 0]
    if seen.min() == logs.max() or seen.max() == logs.min():
        return intercept, np.nan
    line = _line(means, "poisson", logs - np.average(logs, weights=means.cases))
    return intercept, maximise(line, np.array([np.log(events / means.cases.sum()), 0])).theta[1]


def _straight_line(means: _Means) -> tuple[float, float]:
    """As `_logistic_line`, by least squares."""
    residual, x = means.y - means.mean, means.mean - means.mean[0]
    x -= np.average(x, weights=means.cases)
    slope = 1 + ratio(means.cases @ (x * residual), means.cases @ x**2)
    return float(np.average(residual, weights=means.cases)), float(slope)


def _line(means: _Means, family: str, predictor: Floats) -> Likelihood:
    basis = sparse.csr_array(np.column_stack([np.ones_like(predictor), predictor]))
    x = ModelMatrix(basis, sparse.eye_array(2, format="csr"))
    return likelihood_of(x, FAMILIES[family], 1.0 * means.y, means.cases)


_BY_KIND = {
    "classes": (_risk_bounds, _logistic_line),
    "numbers": (_mean_bounds, _straight_line),
    "counts": (_count_bounds, _poisson_line),
}
