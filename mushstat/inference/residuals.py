"""Residuals against fitted values, as a plot shows them."""

import numpy as np
import pandas as pd

from mushstat.inference.coefficients import shown_outputs
from mushstat.outcomes.classes import Classes
from mushstat.resampling.study import Study, Tuned

MOST_POINTS = 4_000
MOST_BINS = 40


def pearson_residuals(study: Study, tuned: Tuned) -> pd.DataFrame:
    """The ``fitted`` mean, ``residual`` and lowess ``trend`` of each case, by fitted mean.

    Of more than `MOST_POINTS` cases, it has an even sample and those with the extreme residuals,
    which do not shape the trend.
    """
    from statsmodels.nonparametric.smoothers_lowess import lowess

    study.refuse_pooled("residuals")
    cases, family = study.table.cases, study.table.outcome.family
    fitted = tuned.predict(study.table.features)[cases.row, 0]
    residual = (cases.y - fitted) * np.sqrt(
        cases.precision / np.maximum(family.variance(fitted), 1e-300)
    )
    order, n_cases = np.argsort(fitted, kind="stable"), study.table.n_cases
    ranks = np.linspace(0, n_cases - 1, min(n_cases, MOST_POINTS)).round()
    shown = order[np.searchsorted(np.cumsum(cases.count[order]), ranks, side="right")]
    x, y = fitted[shown], residual[shown]
    with np.errstate(all="ignore"):
        trend = lowess(y, x, it=0, delta=np.ptp(x) / 200, return_sorted=False)
    extreme = np.setdiff1d(np.argsort(-np.abs(residual))[:20], shown)
    sample = pd.DataFrame({"fitted": x, "residual": y, "trend": trend})
    rest = pd.DataFrame({"fitted": fitted[extreme], "residual": residual[extreme]})
    return pd.concat([sample, rest], ignore_index=True)


def binned_residuals(study: Study, tuned: Tuned) -> pd.DataFrame:
    """Observed less ``fitted`` risk, in bins of like risk (Gelman and Hill 2007).

    ``residual`` has the standard error ``std_error`` if the model holds. With more than two
    classes each has its bins, and a leading ``class``.
    """
    study.refuse_pooled("residuals")
    table, outcome = study.table, study.table.outcome
    assert isinstance(outcome, Classes)
    risks, n_bins = tuned.predict(table.features), min(int(table.n_cases**0.5), MOST_BINS)
    parts, cases, weight = {}, table.cases, table.cases.represented
    for output in shown_outputs(outcome):
        # Cases with one risk share a bin.
        risk, place = np.unique(risks[:, output], return_inverse=True)
        by_line = weight, weight * (cases.y == output), cases.weighted(weight)
        n, events, squares = (np.bincount(place[cases.row], each) for each in by_line)
        variance = squares * risk * (1 - risk)
        sums = {"n": n, "events": events, "expected": n * risk, "variance": variance}
        bins = pd.DataFrame(sums).groupby((np.cumsum(n) - n / 2) * n_bins // n.sum()).sum()
        parts[outcome.classes[output]] = pd.DataFrame(
            {
                "fitted": bins["expected"] / bins["n"],
                "residual": (bins["events"] - bins["expected"]) / bins["n"],
                "std_error": np.sqrt(bins["variance"]) / bins["n"],
            }
        )
    found = pd.concat(parts, names=["class"]).reset_index(level=0).reset_index(drop=True)
    return found if len(parts) > 1 else found.drop(columns="class")
