"""How often an honest test set is warned of a far value: ``python -m tests.simulations.ranges``."""

import numpy as np
import pandas as pd

from mushstat.data.ranges import learn_range
from mushstat.data.screening import screen_range

SHAPES = {
    "normal": lambda r, n: r.normal(50, 12, n).round(),
    "exponential": lambda r, n: r.exponential(1, n),
    "lognormal, sigma 1": lambda r, n: r.lognormal(3, 1, n).round(),
    "lognormal, sigma 2": lambda r, n: r.lognormal(3, 2, n).round(),
    "Pareto, index 1.5": lambda r, n: r.pareto(1.5, n),
    "Student, 3 df": lambda r, n: r.standard_t(3, n),
    "90% zeros": lambda r, n: (r.random(n) < 0.1) * r.lognormal(3, 1, n),
    "Poisson, mean 0.05": lambda r, n: r.poisson(0.05, n),
    "Poisson, mean 0.3": lambda r, n: r.poisson(0.3, n),
    "negative binomial": lambda r, n: r.negative_binomial(0.3, 0.3, n),
}


def alarm_rate(shape, n, runs, seed):
    """The share of test sets, a third the size of training, that get a warning."""
    random, alarms = np.random.default_rng(seed), 0
    for _ in range(runs):
        values, ones = SHAPES[shape](random, n + n // 3).astype(float), np.ones(n, dtype=int)
        if known := learn_range(values[:n], ones):
            alarms += any(screen_range(pd.Series(values[n:]), ones, known))
    return alarms / runs


if __name__ == "__main__":
    rates = {n: {s: alarm_rate(s, n, 2000, seed=100) for s in SHAPES} for n in (60, 300, 3000)}
    print(pd.DataFrame(rates))
