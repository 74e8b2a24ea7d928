"""Regression where rows never repeat, against glum, MASS and glmnet; regression.R has R's side."""

import importlib.util
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

import mushstat as ms
from tests.benchmarks.measuring import measure, measure_python, print_table, repeat
from tests.benchmarks.peers import r_has
from tests.data import public

PENALTIES = np.geomspace(3000, 1, 20).tolist()
RESPONSES = {
    "gaussian": lambda random, eta: random.normal(eta),
    "binomial": lambda random, eta: random.binomial(1, special.expit(eta)),
    "poisson": lambda random, eta: random.poisson(np.exp(eta)),
    "negative_binomial": lambda random, eta: random.negative_binomial(2, 2 / (2 + np.exp(eta))),
}
# Each job's title and peer.
JOBS = {
    "gaussian": ("Linear, a million rows", "glum"),
    "binomial": ("Logistic, a million rows", "glum"),
    "poisson": ("Poisson, a million rows", "glum"),
    "negative_binomial": ("Negative binomial, 100,000 rows", "MASS"),
    "elastic_net": ("Lasso on diamonds, 20 penalties", "glmnet"),
}


def table(job):
    """Factors of 12, 8 and 20 levels and two numbers; or the diamonds, with five folds."""
    random = np.random.default_rng(1)
    if job == "elastic_net":
        data = public("ggplot2", "diamonds")
        data = data.astype(dict.fromkeys(["cut", "color", "clarity"], "category"))
        return data.assign(fold=1 + random.permutation(len(data)) % 5)
    n_rows = 100_000 if job == "negative_binomial" else 1_000_000
    data = pd.DataFrame(random.normal(size=(n_rows, 2)), columns=["x", "z"])
    eta = 0.4 * data["x"].to_numpy() - 0.2 * data["z"].to_numpy()
    for name, n_levels in {"a": 12, "b": 8, "c": 20}.items():
        codes = random.integers(n_levels, size=n_rows)
        data[name] = pd.Categorical.from_codes(codes, [f"{name}{at:02}" for at in range(n_levels)])
        eta += random.normal(0, 0.3, n_levels)[codes]
    return data.assign(y=RESPONSES[job](random, eta))


def ours(job, data):
    """The coefficient of x in standard errors, or the lasso's least cross-validated RMSE."""
    if job == "elastic_net":
        options = {"grid": {"penalty": PENALTIES, "mixture": 1}, "cv": data["fold"], "n_jobs": 1}
        return float(ms.fit("price ~ . - fold", data, job, **options).tuning["mean"].min())
    model = ms.glm("y ~ a + b + c + x + z", data, job, n_jobs=1)
    return float(model.tidy().loc["x", "statistic"])


def glum(family, data):
    from glum import GeneralizedLinearRegressor

    x, y = data.drop(columns="y"), data["y"]
    model = GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True).fit(x, y)
    dispersion = None if family == "gaussian" else 1
    covariance = model.covariance_matrix(x, y, dispersion=dispersion, robust=False)
    return float(model.coef_[0] / np.sqrt(covariance[1, 1]))


def time_job(side, job, runs):
    data, fit = table(job), {"ours": ours, "glum": glum}[side]
    warnings.simplefilter("ignore")
    fit(job, data.iloc[::20])  # Loads libraries and compiled code.
    return repeat(lambda: fit(job, data), runs)


def time_peer(job, peer, runs):
    if peer == "glum":
        is_there = importlib.util.find_spec(peer)
        return measure_python("regression", "time_job", peer, job, runs) if is_there else None
    if not r_has((peer,)):
        return None
    with tempfile.TemporaryDirectory() as folder:
        table(job).to_csv(path := Path(folder) / "table.csv", index=False)
        return measure("Rscript", Path(__file__).with_suffix(".R"), peer, path, runs, *PENALTIES)


def race(job, runs):
    title, peer = JOBS[job]
    own = measure_python("regression", "time_job", "ours", job, runs)
    row = {"Job": title, "mushstat (s)": str(own), "Peer": peer}
    if not (theirs := time_peer(job, peer, runs)):
        return {**row, "Peer (s)": "missing"}
    return {
        **row,
        "Peer (s)": str(theirs),
        "Ratio": f"{theirs.median / own.median:.1f}",
        "Peak MB": f"{own.megabytes:.0f} / {theirs.megabytes:.0f}",
        "Statistic of x, or RMSE": f"{own.value:.3f} / {theirs.value:.3f}",
    }


def against_peers(runs):
    print_table("Regression", [race(job, runs) for job in JOBS])
