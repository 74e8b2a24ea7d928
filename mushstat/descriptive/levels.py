"""The response at each level of a predictor, one predictor at a time."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from mushstat.arrays import Array, Floats, Ints
from mushstat.data.columns import is_factor
from mushstat.descriptive.breakdown import MISSING
from mushstat.design.cases import Cases, CaseTable
from mushstat.design.clusters import with_clusters
from mushstat.outcomes.classes import Classes
from mushstat.outcomes.outcome import Outcome
from mushstat.stats.intervals import clopper_pearson, clump_size, degrees_of_freedom
from mushstat.stats.weighted import effective_sizes, weighted_quantile

MOST_LEVELS = 20
MOST_STEPS, FEWEST_BESIDE_A_STEP = 4, 10
# Noise passes this largest F statistic about once in 100 (Andrews 1993).
CLEAR_STEP = 13
# A quartile is no cut if a step lies within this share of the cases.
NEAR_A_STEP = 0.1
SPAN = ["estimate", "conf_low", "conf_high"]


@dataclass(frozen=True, eq=False)
class Responses:
    """Cases whose `y` is to be summarised for each unit of their `exposure`."""

    cases: Cases
    outcome: Outcome
    exposure: Floats

    @classmethod
    def of(cls, table: CaseTable) -> Self:
        """A number's offset is an exposure under the log link, and is subtracted if it adds."""
        cases, outcome = with_clusters(table).cases, table.outcome
        exposure = np.ones(len(cases))
        if table.features.offset is not None and outcome.kind != "classes":
            offset = table.features.offset[cases.row]
            if outcome.family.link.name == "log":
                exposure = np.exp(offset)
            elif outcome.family.link.name == "identity":
                cases = replace(cases, y=cases.y - offset)
        return cls(cases, outcome, exposure)

    def take(self, lines: Ints) -> Self:
        """The given lines."""
        return replace(self, cases=self.cases.take(lines), exposure=self.exposure[lines])

    def residuals(self) -> Floats:
        """By line and output, the response or its indicators, less what their mean would give."""
        y, count = self.cases.y, self.cases.represented
        targets = np.eye(self.outcome.width)[y] if self.outcome.kind == "classes" else y[:, None]
        return np.asarray(
            targets - np.outer(self.exposure, count @ targets / (count @ self.exposure))
        )

    def summary(self, level: float) -> list[float]:
        """The event's share, or the mean for a unit of exposure, with its interval."""
        if isinstance(self.outcome, Classes):
            return _share(self.cases, self.outcome.positive or 0, level)
        cases, residuals = self.cases, self.residuals()[:, 0]
        weight = effective_sizes(cases.count, cases.sampling_weight)
        total, exposure = float(weight @ cases.y), float(weight @ self.exposure)
        squares, n_units = float(weight**2 / cases.count @ residuals**2), int(cases.count.sum())
        df = n_units - 1.0
        if cases.group is not None:
            sums = np.bincount(cases.group, weight * residuals)
            squares, n_units = float(sums @ sums), len(np.unique(cases.group))
            df = degrees_of_freedom(weight, cases.group)
        variance = squares * n_units / (n_units - 1) if n_units > 1 else np.nan
        quantile, tail = special.stdtrit(df, (1 + level) / 2), (1 - level) / 2
        bounds = total + np.array([-1, 1]) * quantile * np.sqrt(variance)
        if self.outcome.kind == "counts" and cases.y.min() >= 0:
            # Garwood's interval, on as many events as the observed dispersion is worth.
            widened = variance * (quantile / special.ndtri(tail)) ** 2
            dispersion = np.fmax(widened / total, 1) if total else 1
            events = total / dispersion + np.array([0, 1])
            bounds = dispersion * np.nan_to_num(special.gammaincinv(events, [tail, 1 - tail]))
        return [total / exposure, *(bounds / exposure)]


def level_table(frame: pd.DataFrame, responses: Responses, level: float) -> pd.DataFrame:
    """By variable and level, the cases ``n`` and the `Responses.summary`.

    `frame` has a row for each line of the cases. With more than two classes, the table holds the
    cases of each.
    """
    parts = {
        (name, label): responses.take(lines)
        for name, values in frame.items()
        for label, lines in _levels(values, responses)
    }
    index = pd.MultiIndex.from_tuples(parts, names=["variable", "level"])
    if isinstance(outcome := responses.outcome, Classes) and outcome.positive is None:
        counts = [_by_class(part.cases, outcome.width) for part in parts.values()]
        return pd.DataFrame(counts, index, pd.Index(outcome.classes, tupleize_cols=False))
    table = pd.DataFrame([part.summary(level) for part in parts.values()], index, SPAN)
    table.attrs["overall"] = responses.summary(level)[0]
    return table.assign(n=[part.cases.count.sum() for part in parts.values()])


def _by_class(cases: Cases, n_classes: int) -> Array:
    """The cases of each class; with sampling weights, the cases divided by weighted shares."""
    totals = np.bincount(cases.y, cases.represented, n_classes)
    if cases.sampling_weight is None:
        return totals.astype(np.int64)
    return np.asarray(totals * cases.count.sum() / totals.sum())


def _share(cases: Cases, event: int, level: float) -> list[float]:
    """With Clopper and Pearson's interval, widened for groups as by Korn and Graubard (1998)."""
    weight = effective_sizes(cases.count, cases.sampling_weight)
    events, n, effect = weight * (cases.y == event), weight.sum(), 1.0
    if cases.group is not None:
        sizes = np.bincount(cases.group, weight)
        clump = clump_size(np.bincount(cases.group, events), sizes, whole=sizes @ sizes / n)
        df = [degrees_of_freedom(weight, cases.group), max(n - 1, 1)]
        grouped, alone = special.stdtrit(df, (1 + level) / 2)
        effect = clump * (grouped / alone) ** 2
    bounds = clopper_pearson(events.sum() / effect, n / effect, level)
    return [events.sum() / n, *map(float, bounds)]


def _levels(values: pd.Series, responses: Responses) -> list[tuple[str, Ints]]:
    """Each level and its lines. A number is cut into bins, and a long tail of levels is pooled."""
    factor = pd.Categorical(values)
    known = np.flatnonzero(factor.codes >= 0)
    value, responses = factor.codes[known], responses.take(known)
    sizes = np.bincount(value, responses.cases.count, len(factor.categories)).astype(int)
    place: Ints = np.arange(len(sizes))
    if is_factor(values) or not len(known):
        labels = list(map(str, factor.categories))
        rare = np.argsort(-sizes, kind="stable")[MOST_LEVELS : np.count_nonzero(sizes)]
        if len(rare) > 1:
            place[rare] = len(labels)
            labels.append(f"({len(rare):,} other levels)")
    else:
        numbers = factor.categories.to_numpy()
        ends = place + 1 if len(sizes) <= 5 else _bin_ends(sizes, _steps(value, sizes, responses))
        labels = _bin_labels(numbers[np.append(0, ends[:-1])], numbers[ends - 1])
        place = np.searchsorted(ends, place, side="right")
    codes = np.append(place, len(labels))[factor.codes]
    return [([*labels, MISSING][code], np.flatnonzero(codes == code)) for code in np.unique(codes)]


def _bin_ends(sizes: Ints, steps: list[int]) -> Ints:
    """Where each run of distinct values ends: at the `steps`, and at quartiles not near them."""
    quartiles = weighted_quantile(np.arange(len(sizes), dtype=float), sizes, [0.25, 0.5, 0.75])
    below = np.append(0, sizes.cumsum()) / sizes.sum()
    ends = [int(position) + 1 for position in quartiles]
    kept = [end for end in ends if (np.abs(below[steps] - below[end]) > NEAR_A_STEP).all()]
    return np.unique([*steps, *kept, len(sizes)])


def _steps(value: Ints, sizes: Ints, responses: Responses) -> list[int]:
    """The distinct values before which the response clearly changes, by binary segmentation."""
    residuals, exposure = responses.residuals(), responses.exposure
    count = effective_sizes(responses.cases.count, responses.cases.sampling_weight)

    def running(values: Floats) -> Floats:
        return np.append(0, np.bincount(value, count * values).cumsum())

    n, weight = running(np.ones(len(count))), running(exposure)
    sums = np.column_stack([running(output) for output in residuals.T])
    squares = running((residuals**2).sum(axis=1) / exposure)
    cuts, clear = [0, len(sizes)], CLEAR_STEP * _design_effect(residuals, responses.cases)
    for _ in range(MOST_STEPS):
        found = []
        for a, b in pairwise(sorted(cuts)):
            at = np.arange(a + 1, b)
            at = at[np.minimum(n[at] - n[a], n[b] - n[at]) >= FEWEST_BESIDE_A_STEP]
            whole, total, left = weight[b] - weight[a], sums[b] - sums[a], weight[at] - weight[a]
            excess = sums[at] - sums[a] - np.outer(left / whole, total)
            gain = (excess**2).sum(axis=1) * whole / (left * (whole - left))
            variance = (squares[b] - squares[a] - total @ total / whole) / (n[b] - n[a])
            # Where the response is constant, both figures are rounding error.
            if gain.max(initial=0) > max(clear * variance, 1e-9 * squares[-1]):
                found.append((gain.max(), int(at[gain.argmax()])))
        if not found:
            break
        cuts.append(max(found)[1])
    return cuts[2:]


def _design_effect(residuals: Floats, cases: Cases) -> float:
    """How many times the groups raise the variance of the residuals' sum; at least 1."""
    if cases.group is None or not residuals.any():
        return 1
    sums = np.array([np.bincount(cases.group, cases.count * output) for output in residuals.T])
    return max(float((sums**2).sum() / (cases.count @ residuals**2).sum()), 1)


def _bin_labels(lows: Floats, highs: Floats) -> list[str]:
    """``1.5 to 2.25`` for each bin, to as many digits as tell all their ends apart."""
    ends = {*lows, *highs}
    digits = next(d for d in range(4, 18) if len({f"{end:.{d}g}" for end in ends}) == len(ends))
    text = {end: f"{float(f'{end:.{digits}g}'):.{max(digits, 12)}g}" for end in ends}
    spans = zip(lows, highs, strict=True)
    return [text[low] if low == high else f"{text[low]} to {text[high]}" for low, high in spans]
