"""Whether predicted risks can be taken at their word."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special

from mushstat.arrays import Bools, Floats, Ints
from mushstat.design.matrix import ModelMatrix
from mushstat.evaluation.curves import by_class
from mushstat.evaluation.predictions import Predictions
from mushstat.families.family import FAMILIES
from mushstat.methods.linear.likelihood import likelihood_of
from mushstat.methods.linear.newton import maximise
from mushstat.stats.intervals import clopper_pearson, clump_size, widened_level
from mushstat.stats.metrics import SMALLEST_PROBABILITY
from mushstat.stats.weighted import weighted_quantile, whole_cases


@dataclass(frozen=True, eq=False)
class _Risks:
    """Each prediction for one class. A case predicted in several repeats is shared among them."""

    risk: Floats
    is_event: Bools
    count: Ints
    cases: Floats
    group: Ints | None


def calibration_table(held: Predictions, bins: int, level: float) -> pd.DataFrame:
    """Observed against predicted risk by bin, with the slope and intercept in ``attrs``."""
    drawn, made = held.resampled().cases, held.pooled
    cases = made.count / np.bincount(made.case)[made.case]
    group = None if drawn.unit is None else drawn.unit[made.case]

    def tabulate(event: int) -> pd.DataFrame:
        risks = _Risks(made.values[:, event], made.y == event, made.count, cases, group)
        place = _bin(risks, bins)
        table = pd.DataFrame([_summarise(risks, place == b, level) for b in np.unique(place)])
        table["n"] = whole_cases(table["n"].to_numpy())
        table.attrs["intercept"], table.attrs["slope"] = _recalibrate(risks)
        return table

    return by_class(held, tabulate)


def _bin(risks: _Risks, bins: int) -> Ints:
    """Bins of about equal size that keep equal risks together; one for each if they are few."""
    edges = np.unique(risks.risk)
    if len(edges) > bins:
        edges = weighted_quantile(risks.risk, risks.count, np.arange(1, bins) / bins)
        # Where the highest risk fills a bin or more, it must not swallow the bin below.
        edges = np.minimum(edges, np.nextafter(risks.risk.max(), 0))
    return np.searchsorted(edges, risks.risk)


def _summarise(risks: _Risks, inside: Bools, level: float) -> dict[str, float]:
    cases = risks.cases[inside]
    events, n_cases = cases * risks.is_event[inside], cases.sum()
    clump = 1.0
    if risks.group is not None:
        group = risks.group[inside]
        sizes = np.bincount(group, cases)
        clump = float(clump_size(np.bincount(group, events), sizes, sizes @ sizes / n_cases))
        level = widened_level(level, risks.count, risks.group)
    low, high = clopper_pearson(events.sum() / clump, n_cases / clump, level)
    return {
        "predicted": cases @ risks.risk[inside] / n_cases,
        "observed": events.sum() / n_cases,
        "conf_low": float(low),
        "conf_high": float(high),
        "n": n_cases,
    }


def _recalibrate(risks: _Risks) -> tuple[float, float]:
    """The intercept with the slope held at 1, and the slope with the intercept free."""
    # Risks of 0 and 1 have no log odds; they are taken as half a case from certain.
    half_case = 0.5 / (risks.cases.sum() + 1)
    certain = np.minimum(risks.risk, 1 - risks.risk) < SMALLEST_PROBABILITY
    log_odds = special.logit(np.where(certain, np.abs(risks.risk - half_case), risks.risk))
    events, others = log_odds[risks.is_event], log_odds[~risks.is_event]
    if not len(events) or not len(others):
        return np.nan, np.nan
    if np.array_equal(risks.risk, risks.is_event):
        return 0, np.nan
    basis = sparse.csr_array(np.column_stack([np.ones_like(log_odds), log_odds]))
    x = ModelMatrix(basis, sparse.eye_array(2, format="csr"))
    line = likelihood_of(x, FAMILIES["binomial"], 1.0 * risks.is_event, risks.cases)
    intercept = maximise(line, np.array([0.0, 1.0]), held=np.array([[0.0, 1.0]])).theta[0]
    overlap = events.min() < others.max() and others.min() < events.max()
    return float(intercept), float(maximise(line, np.zeros(2)).theta[1]) if overlap else np.nan
