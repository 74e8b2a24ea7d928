"""How often the 95% intervals of permutation importance cover the truth.

Run ``python -m tests.simulations.importance``. The truth is the importance that the fitted
model has in the population, measured on a very large fresh sample.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

import mushstat as ms
from tests.simulations.tables import print_table

FORMULA = "y ~ strong + weak + noise"
# How many samples each design gets. Those of folds are slower, with a new fit and truth each.
DESIGNS = {"new rows": 500, "rare events": 500, "groups": 500, "folds": 150, "folds of groups": 150}


def sample(design, random, scale=1):
    """200 rows, or 600 with rare events, or 30 groups of 10 that share a risk and a predictor."""
    n_groups, size = (30, 10) if "groups" in design else (600 if "rare" in design else 200, 1)
    site = np.repeat(np.arange(n_groups * scale), size)
    strong, own_risk = random.normal(size=(2, n_groups * scale))[:, site]
    weak, noise = random.integers(2, size=len(site)), random.integers(5, size=len(site))
    log_odds = 1.5 * strong + 0.7 * weak + own_risk - 4.5 * ("rare" in design)
    columns = {
        "y": random.random(len(site)) < expit(log_odds),
        "strong": strong,
        "weak": weak,
        "noise": noise,
    }
    return pd.DataFrame(columns | ({"site": site} if size > 1 else {}))


def population_importance(model, rows):
    """By brute force, with no use of `importance`."""

    def brier(frame):
        return ((model.predict_proba(frame)[True] - frame.y) ** 2).mean()

    random, before = np.random.default_rng(0), brier(rows)
    shuffled = {name: random.permutation(rows[name]) for name in ("strong", "weak", "noise")}
    return pd.Series(
        {name: brier(rows.assign(**{name: x})) - before for name, x in shuffled.items()}
    )


def coverage(design, n_samples):
    """The share of samples whose interval covers, by predictor."""
    random, groups = np.random.default_rng(0), "site" if "groups" in design else None
    population, covered = sample(design, random, scale=100), []
    model = truth = None
    for seed in range(n_samples):
        if model is None or "folds" in design:
            model = ms.fit(
                FORMULA, sample(design, random), "glm", groups=groups, seed=seed, n_jobs=1
            )
            truth = population_importance(model, population)
        new = None if "folds" in design else sample(design, random)
        if groups and new is not None:
            new["site"] += len(new)  # These are other sites than training's.
        table = model.importance("permutation", new).loc[truth.index]
        covered.append(truth.between(table.conf_low, table.conf_high))
    return pd.DataFrame(covered).mean()


if __name__ == "__main__":
    print_table({"design": design, **coverage(design, n)} for design, n in DESIGNS.items())
