"""How often the intervals of calibration's line and of net benefit hold the truth.

Run ``python -m tests.simulations.validation [samples]``.
"""

import sys

import numpy as np
import pandas as pd
from scipy import special

from mushstat.evaluation.calibration import calibration_table
from mushstat.evaluation.decisions import decision_table
from mushstat.evaluation.given_predictions import read_predictions
from mushstat.outcomes.choosing import Request

THRESHOLDS = np.array([0.1, 0.5])
# The family, the rows, and their groups.
DESIGNS = [
    (None, 100, None),
    (None, 1000, None),
    (None, 600, 15),
    ("gaussian", 100, None),
    ("gaussian", 600, 15),
    ("poisson", 200, None),
]


def draw(family, n_rows, n_groups, rng):
    """Overconfident predictions. A group shares a part of its predictor and of its error."""
    group = np.arange(n_rows) % (n_groups or n_rows)
    shared, error = rng.normal(size=(2, group.max() + 1))[:, group]
    x = 0.6 * shared + 0.8 * rng.normal(size=n_rows)
    eta = 0.8 * x + 0.6 * error
    if family == "gaussian":
        y, predicted = eta + rng.normal(size=n_rows) * np.exp(x / 3), x
    elif family == "poisson":
        y, predicted = rng.poisson(np.exp(eta)), np.exp(x)
    else:
        y, predicted = rng.random(n_rows) < special.expit(eta - 1), special.expit(x - 1)
    return read_predictions(y, predicted, Request(family), group if n_groups else None, None)


def figures(held):
    """The estimate and its two bounds, by name."""
    facts = calibration_table(held, 1, 0.95).attrs
    found = {name: (facts[name], *facts[f"{name}_interval"]) for name in ("slope", "intercept")}
    if held.outcome.kind == "classes":
        for row in decision_table(held, THRESHOLDS, 0.95).itertuples():
            found[f"benefit at {row.threshold}"] = row.net_benefit, row.conf_low, row.conf_high
    return pd.DataFrame(found, ["estimate", "low", "high"]).T


def coverage(family, n_rows, n_groups, n_samples):
    """The percentage of intervals that hold the value in 500,000 independent cases."""
    rng = np.random.default_rng(2026)
    truth = figures(draw(family, 500_000, None, rng))["estimate"]
    samples = (figures(draw(family, n_rows, n_groups, rng)) for _ in range(n_samples))
    return 100 * sum(truth.between(s["low"], s["high"]) for s in samples) / n_samples


if __name__ == "__main__":
    n_samples = int(sys.argv[1]) if sys.argv[1:] else 1000
    print(pd.DataFrame({str(d): coverage(*d, n_samples) for d in DESIGNS}).T.round(1).to_string())
