"""Decision curves (Vickers and Elkin 2006): what acting on the risks would gain."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from mushstat.arrays import Array, Floats
from mushstat.errors import MushstatError, check_share
from mushstat.evaluation.bootstrap import fold_inflation
from mushstat.evaluation.calibration import Means, risk_bounds
from mushstat.evaluation.curves import by_class
from mushstat.evaluation.predictions import Predictions
from mushstat.stats.agreement import ratio
from mushstat.stats.weighted import weighted_quantile

THRESHOLDS = np.arange(1, 100) / 100
MOST_THRESHOLDS = 1_000
COLUMNS = ["threshold", "net_benefit", "conf_low", "conf_high", "treat_all"]


def check_thresholds(thresholds: Any) -> Floats:
    """One threshold or several, each from 0 to below 1; for None, every percentage."""
    if thresholds is None:
        return THRESHOLDS
    given = list(thresholds) if types.is_list_like(thresholds) else [thresholds]
    if not 0 < len(given) <= MOST_THRESHOLDS:
        raise MushstatError(
            f"thresholds must hold from 1 to {MOST_THRESHOLDS:,} risks; got {len(given):,}."
        )
    cuts = np.array([check_share("Each of thresholds", each, ends=True) for each in given])
    if (cuts == 1).any():
        raise MushstatError(
            "Each of thresholds must be below 1, where a false alarm would cost without limit. "
            "End at 0.99."
        )
    return cuts


def thresholds_to_draw(held: Predictions) -> Floats:
    """Even steps over the risks that occur, so that a rare event's curve fills the plot."""
    made, event = held.pooled, held.outcome.event_output
    risk = made.values.max(axis=1) if event is None else made.values[:, event]
    top = 1.25 * weighted_quantile(risk, made.count, [0.99])[0]
    return np.asarray(THRESHOLDS * np.clip(top, 0.001, 1))


def decision_table(held: Predictions, thresholds: Floats, level: float) -> pd.DataFrame:
    """The net benefit of acting on the cases whose risk reaches each threshold, and on all."""
    inflation, cuts = fold_inflation(held.n_folds), np.append(-1, np.sort(thresholds))
    drawn = held.resampled()

    def tabulate(event: int) -> pd.DataFrame:
        # Only the highest threshold that a risk reaches matters, so most cases become alike.
        risk = drawn.values[:, :, event]
        reached = np.where(np.isnan(risk), np.nan, cuts[np.searchsorted(cuts, risk, "right") - 1])
        means = Means.of(drawn.against_the_rest(event, reached).merged(), 1)
        rows = [_net_benefit(means, cut, inflation, level) for cut in thresholds]
        table = pd.DataFrame(rows, columns=COLUMNS)
        table.attrs["prevalence"] = float(np.average(means.y, weights=means.cases))
        return table

    table = by_class(held, tabulate)
    table.attrs["level"] = level
    return table


def _net_benefit(means: Means, threshold: float, inflation: int, level: float) -> list[float]:
    """A row of the table. Its interval joins those of its two shares (Zou and Donner 2008)."""
    odds, called = threshold / (1 - threshold), means.mean >= threshold
    hits, alarms, everyone = called & means.y, called & ~means.y, np.ones(len(called), dtype=bool)
    hit, alarm, events = np.average([hits, alarms, means.y], axis=1, weights=means.cases)
    hit_reach, alarm_reach = (
        np.abs(risk_bounds(replace(means, y=y), everyone, level) - share)
        for y, share in ((hits, hit), (alarms, alarm))
    )
    cost, tie = odds * alarm_reach[::-1], _correlation(means, hits - hit, alarms - alarm)
    squares = np.maximum(hit_reach**2 + cost**2 - 2 * tie * hit_reach * cost, 0)
    benefit, (down, up) = hit - odds * alarm, np.sqrt(inflation * squares)
    ends = max(benefit - down, -odds), min(benefit + up, 1)
    return [threshold, benefit, *ends, events - odds * (1 - events)]


def _correlation(means: Means, first: Array, second: Array) -> float:
    """That of two centred values' totals, over the independent units."""
    unit, alike = means.units
    a, b = (np.bincount(unit, means.cases * each) / np.sqrt(alike) for each in (first, second))
    return float(np.nan_to_num(ratio(a @ b, np.sqrt((a @ a) * (b @ b)))))
