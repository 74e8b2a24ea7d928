"""Weights and offsets for the methods that are not linear, which all fit by squared error.

An offset on the identity scale is taken from the response. One on the log scale is an exposure: the
method fits the rate, weighted by exposure, so a set of cases gets its events over its exposure.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mushstat.arrays import Floats
from mushstat.design.cases import Cases
from mushstat.errors import MushstatError
from mushstat.methods.method import Training

# A larger offset is no logarithm of an exposure, and the square of its rate could overflow.
MAX_LOG_EXPOSURE = 100
# Counts that are all 0 are taken to hold this many events.
FEWEST_EVENTS = 0.5


@dataclass(frozen=True)
class TargetScale:
    """Turns the targets that a method fitted back into the response's means.

    Attributes
    ----------
    origin
        What was taken from every target, so that sums keep the digits of a response far from 0.
    is_rate
        Whether the offset is the logarithm of an exposure.
    prior_mean, prior_weight
        For counts, the overall rate, and the weight of cases that holds one event at that rate.
    floor
        For counts, what `shrink` would make of all the cases if they had no event.
    """

    origin: float = 0.0
    is_rate: bool = False
    prior_mean: float = 0.0
    prior_weight: float = 0.0
    floor: float | None = None

    def shrink(self, fitted: Floats, weight: Floats) -> Floats:
        """The mean count of cases of this weight, pulled towards the overall rate by one event.

        This is the posterior mean under a gamma prior, as with ``shrink = 1`` in R's ``rpart``.
        """
        if not self.prior_weight:
            return fitted
        return (weight * fitted + self.prior_weight * self.prior_mean) / (
            weight + self.prior_weight
        )

    def means(self, fitted: Floats, offset: Floats | None = None) -> Floats:
        """The means of rows with these offsets. The last two axes are the row and the output."""
        means = fitted + self.origin if self.origin else fitted
        if offset is not None and not self.is_rate:
            means = means + offset[:, None]
        if self.floor is not None:
            means = np.maximum(means, self.floor)
        return means * _exposure(offset)[:, None] if offset is not None and self.is_rate else means


def learn_targets(training: Training[Any], *, centre: bool = True) -> tuple[Cases, TargetScale]:
    """The cases with their targets as `y` and weights of mean 1, and the way back to means."""
    cases, outcome, offset = training.cases, training.outcome, training.x.offset
    if outcome.kind == "classes":
        return _with_mean_weight_1(cases), TargetScale()
    y, is_rate = cases.y.astype(float), _is_rate(training)
    mean_y = float(np.average(y, weights=cases.total_weight))
    if offset is not None and is_rate:
        exposure = _exposure(offset)[cases.row]
        weight = exposure if cases.weight is None else exposure * cases.weight
        y, cases = y / exposure, replace(cases, weight=weight)
    elif offset is not None:
        y = y - offset[cases.row]
    origin = float(np.clip(0, y.min(), y.max())) if centre else 0.0
    cases = _with_mean_weight_1(replace(cases, y=y - origin))
    scale = TargetScale(origin, is_rate)
    if outcome.kind != "counts":
        return cases, scale
    n_cases = float(cases.count.sum())
    events = mean_y * n_cases or FEWEST_EVENTS
    if offset is not None and not is_rate:
        return cases, replace(scale, floor=events / n_cases / (events + 1))
    exposures = n_cases if offset is None else float(cases.count @ exposure)
    rate = float(np.average(y, weights=cases.total_weight)) or events / exposures
    return cases, TargetScale(origin, is_rate, rate - origin, n_cases / events, rate / (events + 1))


def _with_mean_weight_1(cases: Cases) -> Cases:
    if cases.weight is None:
        return cases
    return replace(cases, weight=cases.weight / np.average(cases.weight, weights=cases.count))


def _is_rate(training: Training[Any]) -> bool:
    link = training.outcome.family.link.name
    if training.x.offset is not None and link not in ("identity", "log"):
        raise MushstatError(
            f"With link={link!r}, only 'glm' takes an offset. Use it, or give link='log' for an "
            "offset that multiplies the mean, or link='identity' for one that adds to it."
        )
    return link == "log"


def _exposure(offset: Floats) -> Floats:
    if (largest := np.abs(offset).max(initial=0)) > MAX_LOG_EXPOSURE:
        raise MushstatError(
            f"The offset reaches {largest:g} in size, and under a log link it is the logarithm of "
            "an exposure. Write offset(log(exposure))."
        )
    return np.exp(offset)
