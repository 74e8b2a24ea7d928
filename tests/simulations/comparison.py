"""How often ``ms.compare`` rejects, at the 5% level, two models that are equally good.

python -m tests.simulations.comparison [samples]
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd

import mushstat as ms
from tests.simulations.tables import print_table


class Setting(NamedTuple):
    scored_on: str
    metric: str
    rows: int
    groups: int = 0
    method: str = "glm"
    repeats: int = 1


SETTINGS = [
    Setting("new data", "auc", 60),
    Setting("new data", "auc", 200),
    Setting("new data", "accuracy", 200),
    Setting("new data", "f2", 200),
    Setting("new data", "auc", 400, groups=40),
    Setting("new data", "accuracy", 120, groups=12),
    Setting("folds", "auc", 200),
    Setting("folds", "auc", 200, repeats=3),
    Setting("folds", "auc", 200, method="knn"),
    Setting("folds", "auc", 400, groups=40),
]


def draw(setting, rng):
    """Two predictors, `a` and `b`, that are correlated and tell equally much of `y`."""
    group = np.arange(setting.rows) % (setting.groups or setting.rows)
    noise = rng.normal(size=(3, setting.rows)) + rng.normal(size=(3, setting.rows))[:, group]
    y = group % 2
    a, b = 2 * y + noise[0] + noise[1:]
    return pd.DataFrame({"y": y, "a": a, "b": b, "site": group})


def fit_both(data, setting, **options):
    groups = "site" if setting.groups else None
    return [ms.fit(f"y ~ {x}", data, setting.method, groups=groups, **options) for x in "ab"]


def simulate(setting, samples):
    """The test that was used, and the share of samples in which it rejected."""
    rng, metric = np.random.default_rng(SETTINGS.index(setting)), setting.metric
    if setting.scored_on == "new data":
        # With b a copy of a in training, the two models are the same function of their predictor.
        train = draw(setting._replace(rows=1000), rng).assign(b=lambda frame: frame["a"])
        fits = fit_both(train.assign(site=-1 - train["site"]), setting, cv=None)
        tables = [ms.compare(*fits, draw(setting, rng), metric=metric) for _ in range(samples)]
    else:
        options = {"metric": metric, "repeats": setting.repeats, "n_jobs": 1}
        fits = (fit_both(draw(setting, rng), setting, seed=s, **options) for s in range(samples))
        tables = [ms.compare(*pair) for pair in fits]
    rejected = np.mean([table.loc[0, "p_value"] < 0.05 for table in tables])
    return {"test": tables[0].attrs["test"], "rejected": float(rejected)}


def main(samples=1000):
    # A sample on folds takes many fits, so there are fewer of them.
    sizes = {"new data": samples, "folds": samples // 5}
    print_table(s._asdict() | simulate(s, sizes[s.scored_on]) for s in SETTINGS)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
