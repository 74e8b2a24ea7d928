"""How well the RMSE, MAE and R squared are estimated, on new rows and after a search.

python -m tests.simulations.means [samples] [searches]
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

import mushstat as ms
from tests.simulations.tables import print_table

ERRORS = {
    "normal": stats.norm(),
    "gamma, shape 4": stats.gamma(4),
    "Student's t, 5 df": stats.t(5),
    "lognormal": stats.lognorm(1),
}
SETTINGS = [*product(ERRORS, (30, 200, 1000), [0]), ("gamma, shape 4", 400, 40)]
SEARCHED = ["elastic_net", "tree", "knn"]


def coverage(errors, rows, groups, samples):
    """The share of intervals that hold each true value. A group shares its error."""
    law, rng = ERRORS[errors], np.random.default_rng([rows, groups, len(errors)])
    centre, spread = law.mean(), law.std()
    truth = np.array([1, law.expect(lambda x: abs(x - centre)) / spread, 0.5])
    unit, covered = np.arange(rows) % (groups or rows), []
    for seed in range(samples):
        mean = rng.normal(size=rows)
        y = mean + ((law.rvs(rows, random_state=rng) - centre) / spread)[unit]
        arguments = {"groups": unit if groups else None, "n_boot": 500, "seed": seed}
        table = ms.evaluate(y, mean, family="gaussian", **arguments)
        covered.append((table["conf_low"] <= truth) & (truth <= table["conf_high"]))
    return pd.DataFrame(covered).mean()


def searches(effect, n_searches, rows=200):
    """By search: the RMSE as each route gives it, and whether each interval holds the fresh one."""

    def draw(n):
        data = pd.DataFrame(rng.normal(size=(n, 5))).add_prefix("x")
        return data.assign(y=effect * (data["x0"] + data["x1"].abs()) + rng.gamma(4, 0.5, n))

    found = []
    for seed in range(n_searches):
        rng = np.random.default_rng([rows, seed, int(10 * effect)])
        model = ms.fit("y ~ .", draw(rows), SEARCHED, seed=seed, n_jobs=1)
        table, fresh = model.evaluate(n_boot=500), model.evaluate(draw(10_000), n_boot=10)
        truth = fresh["estimate"]
        routes = {
            "leaderboard": model.leaderboard["mean"].iloc[0],
            "evaluate": table.loc["rmse", "estimate"],
            "fresh data": truth["rmse"],
        }
        found.append(routes | dict((table["conf_low"] <= truth) & (truth <= table["conf_high"])))
    return pd.DataFrame(found).astype(float)


def main(samples=2000, n_searches=200):
    print_table(
        {"errors": errors, "rows": rows, "groups": groups}
        | {m: f"{100 * share:.1f}" for m, share in coverage(errors, rows, groups, samples).items()}
        for errors, rows, groups in SETTINGS
    )
    print_table(
        {"effect": effect} | searches(effect, n_searches).mean().round(3).to_dict()
        for effect in (0, 1)
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
