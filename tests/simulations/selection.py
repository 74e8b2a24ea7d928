"""Whether the default fit's ``evaluate()`` tells how the selected model does on fresh data.

python -m tests.simulations.selection [data sets]
"""

import sys

import numpy as np
import pandas as pd
from scipy import special

import mushstat as ms
from tests.simulations.tables import print_table

ROWS, FRESH_ROWS = 120, 4000
# The correction's constants were set on seeds below 300. Never set one on these.
FIRST_SEED = 710_000
# The levels of each factor, and the number of numeric predictors.
DESIGNS = {"factors": ((2, 3, 4, 5, 3, 2), 0), "numbers": ((), 10), "mixed": ((2, 3, 4), 3)}


def draw(design, effect, rows, rng):
    """The first two factors and the first two numbers each add `effect` to the log odds."""
    levels, n_numbers = DESIGNS[design]
    codes = [rng.permutation(rows) % n_levels for n_levels in levels]
    numbers = rng.normal(size=(n_numbers, rows))
    signal = numbers[:2].sum(axis=0)
    signal += sum(np.linspace(-1, 1, n)[c] for n, c in zip(levels[:2], codes[:2], strict=True))
    return pd.DataFrame(
        {"y": rng.random(rows) < special.expit(effect * signal)}
        | {f"factor_{i}": pd.Categorical(values) for i, values in enumerate(codes)}
        | {f"number_{i}": values for i, values in enumerate(numbers)}
    )


def trial(design, effect, seed, **options):
    rng = np.random.default_rng([seed, list(DESIGNS).index(design)])
    m = ms.fit("y ~ .", draw(design, effect, ROWS, rng), seed=seed, n_jobs=1, **options)
    estimate, low, high = m.evaluate().loc["auc"]
    fresh = 0.5
    if effect:
        fresh = m.evaluate(draw(design, effect, FRESH_ROWS, rng), n_boot=10).loc["auc", "estimate"]
    return {
        "leaderboard": m.leaderboard["mean"].iloc[0],
        "evaluate": estimate,
        "fresh data": fresh,
        "covered": low <= fresh <= high,
        # On noise all methods are equally good.
        "compare rejects": np.nan if effect else (m.compare()["p_value"] < 0.05).mean(),
    }


def simulate(design, effect, data_sets, **options):
    """A row for each data set."""
    seeds = range(FIRST_SEED, FIRST_SEED + data_sets)
    return pd.DataFrame(trial(design, effect, s, **options) for s in seeds)


def main(data_sets=300):
    print_table(
        {"predictors": design, "signal": "yes" if effect else "no"}
        | simulate(design, effect, data_sets).mean().to_dict()
        for effect in (0, 0.8)
        for design in DESIGNS
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
