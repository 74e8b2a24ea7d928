"""Mixed models, against the faster of lme4 and glmmTMB. mixed.R has their side."""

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


def simulated(n_rows, n_groups):
    """A class that follows two numbers, a factor and its group's own intercept."""
    random = np.random.default_rng(n_rows)
    g, f = random.integers(n_groups, size=n_rows), random.integers(4, size=n_rows)
    x, z = random.normal(size=(2, n_rows))
    eta = 0.5 * x - 0.3 * z + 0.2 * f - 0.5 + random.normal(size=n_groups)[g]
    y = random.binomial(1, special.expit(eta))
    return pd.DataFrame({"y": y, "x": x, "z": z, "f": np.array(list("abcd"))[f], "g": g})


SIMULATED = "y ~ x + z + f + (1 | g)"
# Each job's table, formula, family and peer.
JOBS = {
    "Logistic, crossed": (
        lambda: public("lme4", "VerbAgg"),
        "r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)",
        *("binomial", "glmmTMB"),
    ),
    "Logistic, random slope": (
        lambda: public("mlmRev", "Contraception"),
        "use ~ age + I(age^2) + urban + livch + (urban | district)",
        *("binomial", "glmmTMB"),
    ),
    "Poisson, three terms": (
        lambda: public("lme4", "grouseticks"),
        "TICKS ~ factor(YEAR) + cHEIGHT + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION)",
        *("poisson", "glmmTMB"),
    ),
    "Logistic, 100,000 rows": (lambda: simulated(100_000, 2_000), SIMULATED, "binomial", "glmmTMB"),
    "Linear, crossed": (
        lambda: public("lme4", "InstEval"),
        "y ~ service + factor(lectage) + factor(studage) + (1 | s) + (1 | d) + (1 | dept)",
        *("gaussian", "lme4"),
    ),
}


def fit(formula, data, family, quadrature=1):
    """The log likelihood, with the table of coefficients worked out too."""
    model = ms.glm(formula, data, family, quadrature=quadrature, n_jobs=1)
    model.tidy()
    return float(model.glance()["log_likelihood"].iloc[0])


def time_job(job, runs):
    table, formula, family, _ = JOBS[job]
    data = table()
    warnings.simplefilter("ignore")
    fit(SIMULATED, simulated(200, 10), family)  # Loads the compiled code.
    return repeat(lambda: fit(formula, data, family), runs)


def time_million(runs):
    data = simulated(1_000_000, 50_000)
    return repeat(lambda: fit(SIMULATED, data, "binomial", quadrature=None), runs)


def race(job, runs):
    table, formula, family, peer = JOBS[job]
    ours = measure_python("mixed", "time_job", job, runs)
    row = {"Job": job, "mushstat (s)": str(ours), "Peer": peer}
    if not r_has((peer,)):
        return {**row, "Peer (s)": "missing"}
    with tempfile.TemporaryDirectory() as folder:
        path, script = Path(folder) / "table.csv", Path(__file__).with_suffix(".R")
        table().to_csv(path, index=False)
        theirs = measure("Rscript", script, peer, path, formula, family, runs)
    return {
        **row,
        "Peer (s)": str(theirs),
        "Ratio": f"{theirs.median / ours.median:.1f}",
        "Peak MB": f"{ours.megabytes:.0f} / {theirs.megabytes:.0f}",
        "Log likelihood": f"{ours.value:.3f} / {theirs.value:.3f}",
    }


def against_r(runs):
    rows = [race(job, runs) for job in JOBS]
    large = measure_python("mixed", "time_million", 1)
    figures = {"mushstat (s)": str(large), "Peak MB": f"{large.megabytes:.0f}"}
    print_table("Mixed models", [*rows, {"Job": "Logistic, a million rows", **figures}])
