"""How often Firth's fit to a small table is below the best of many random starts.

python -m tests.simulations.firth [tables] [seed]
"""

import sys

import numpy as np
import pandas as pd
from scipy import special

import mushstat as ms


def draw(seed):
    """From 10 to 39 rows, with two 0/1 predictors and a log-normal one."""
    rng = np.random.default_rng(seed)
    while True:
        n = rng.integers(10, 40)
        x = np.column_stack([np.ones(n), rng.integers(0, 2, (n, 2)), rng.lognormal(0, 1.2, n)])
        y = rng.binomial(1, special.expit(x @ rng.normal(size=4)))
        if np.ptp(y) and np.linalg.matrix_rank(x) == 4:
            return x, y


def fit(x, y):
    data = pd.DataFrame(x[:, 1:], columns=list("abc")).assign(y=y)
    return ms.fit("y ~ a + b + c", data, "firth", cv=None, n_jobs=1)


def penalised(x, y, betas):
    """The objective at each row of `betas`."""
    eta = betas @ x.T
    weights = special.expit(eta) * special.expit(-eta)
    penalty = np.linalg.slogdet(x.T * weights[:, None] @ x)[1] / 2
    return special.log_expit((2 * y - 1) * eta).sum(axis=1) + penalty


def brute_force(x, y, held=None, value=0.0, starts=100, steps=120):
    """The greatest value that damped scoring reaches, with the coefficient `held` at `value`."""
    rng = np.random.default_rng(0)
    betas = rng.normal(size=(starts, 4)) * rng.uniform(0, 3 + abs(value), (starts, 1))
    free = np.arange(4) != held
    betas[:, ~free] = value
    for _ in range(steps):
        risk = special.expit(betas @ x.T)
        weights = risk * (1 - risk) + 1e-12
        leverage = weights * np.sum(x @ np.linalg.inv(x.T * weights[:, None] @ x) * x, axis=2)
        score = (y - risk + leverage * (0.5 - risk)) @ x[:, free]
        curvature = x[:, free].T * (weights * (1 + leverage))[:, None] @ x[:, free]
        step = np.linalg.solve(curvature, score[..., None])[..., 0]
        betas[:, free] += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
    return penalised(x, y, betas).max()


def shortfall(seed):
    x, y = draw(seed)
    return brute_force(x, y) - penalised(x, y, fit(x, y).coef().to_numpy()[None])[0]


def profile_falls(seed):
    """The likelihood-ratio statistic at each end of the 95% profile intervals."""
    x, y = draw(seed)
    m = fit(x, y)
    top = penalised(x, y, m.coef().to_numpy()[None])[0]
    ends = np.ndenumerate(m.confint("profile").to_numpy())
    return [2 * (top - brute_force(x, y, row, end, starts=40)) for (row, _), end in ends]


if __name__ == "__main__":
    tables = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 100_000
    lower = [seed for seed in range(first, first + tables) if shortfall(seed) > 1e-6]
    print(f"Lower in {len(lower)} of {tables} tables: {lower}")
