"""Bias and coverage after multiple imputation, beside complete cases and mice's defaults.

python -m tests.simulations.imputation [samples] [samples for mice] [first seed]

In each sample x is missing for 30% of the cases, and more often where the response is high. There
are five imputations, as in mice; more only make the intervals a little shorter.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

import mushstat as ms
from tests.simulations.tables import print_table

N_CASES, SHARE = 500, 0.3


class Design(NamedTuple):
    formula: str
    # The true coefficients, in the model's order.
    truth: tuple[float, ...]


DESIGNS = {
    "number": Design("y ~ z + x", (0, 0.5, 0.7)),
    "factor": Design("y ~ z + x", (-0.5, 0.5, 0.5, 1)),
    "square": Design("y ~ z + x + I(x^2)", (-0.5, 0.5, 0.5, 0.5)),
    "interaction": Design("y ~ z * x", (-0.3, 0.5, 0.5, 0.6)),
    "skewed": Design("y ~ z + x", (-0.7, 0.5, 0.7)),
    "zeros": Design("y ~ z + x", (-0.7, 0.5, 0.7)),
}
FAMILIES = ("gaussian", "binomial")


def sample(design, family, seed):
    """The cases before any value goes missing, and after."""
    random = np.random.default_rng([seed, list(DESIGNS).index(design), FAMILIES.index(family)])
    z = random.normal(size=N_CASES)
    x = 0.5 * z + np.sqrt(0.75) * random.normal(size=N_CASES)
    if design == "skewed":
        x = random.gamma(2, np.exp(0.3 * z) / 2)
    elif design == "zeros":
        x = random.binomial(1, special.expit(z)) * random.gamma(2, 1, N_CASES)
    columns = {"square": [x, x**2], "interaction": [x, x * z]}.get(design, [x])
    if design == "factor":
        codes = np.argmax(np.outer(z, [0, 0.5, 1]) + random.gumbel(size=(N_CASES, 3)), axis=1)
        x, columns = np.array(list("abc"), dtype=object)[codes], [codes == 1, codes == 2]
    eta = np.column_stack([np.ones(N_CASES), z, *columns]) @ DESIGNS[design].truth
    is_linear = family == "gaussian"
    y = eta + random.normal(size=N_CASES) if is_linear else random.binomial(1, special.expit(eta))
    score = (y - y.mean()) / y.std()
    shift = optimize.brentq(lambda a: special.expit(a + score).mean() - SHARE, -9, 9)
    full = pd.DataFrame({"y": y, "x": x, "z": z})
    return full, full.assign(
        x=full["x"].mask(random.random(N_CASES) < special.expit(shift + score))
    )


def estimates(design, family, seeds, na_action):
    """Each sample's table of coefficients; of the full data, if there is no `na_action`."""
    tables = {}
    for seed in seeds:
        data = sample(design, family, seed)[na_action is not None]
        options = {"na_action": na_action, "seed": seed, "n_jobs": 1}
        tables[seed] = ms.glm(DESIGNS[design].formula, data, family, **options).tidy()
    return pd.concat(tables, names=["seed"])


def estimates_of_mice(design, family, seeds):
    stacked = pd.concat({seed: sample(design, family, seed)[1] for seed in seeds}, names=["seed"])
    with tempfile.TemporaryDirectory() as folder:
        stacked.droplevel(1).to_csv(path := Path(folder) / "samples.csv")
        script = Path(__file__).with_suffix(".R")
        command = ["Rscript", script, path, DESIGNS[design].formula, family]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return pd.read_csv(io.StringIO(printed), index_col=["seed", "term"])


def judge(found, full, design):
    """By coefficient, the bias in standard errors and the coverage.

    Bias is measured from the same samples' estimates before any value went missing, which takes
    out most of the simulation's own error, and maximum likelihood's small-sample bias.
    """
    shape = (-1, len(truth := np.array(DESIGNS[design].truth)))
    estimate, error, low, high = (
        found[name].to_numpy().reshape(shape)
        for name in ("estimate", "std_error", "conf_low", "conf_high")
    )
    before = full["estimate"].to_numpy().reshape(shape)[: len(estimate)]
    return pd.DataFrame(
        {
            "bias": (estimate - before).mean(axis=0) / error.mean(axis=0),
            "from truth": (estimate.mean(axis=0) - truth) / error.mean(axis=0),
            "coverage": ((low < truth) & (truth < high)).mean(axis=0),
        },
        full.index.unique("term"),
    )


def simulate(design, family, seeds, n_mice=0):
    """`judge`'s table for each way of dealing with the missing values."""
    full = estimates(design, family, seeds, None)
    found = {
        "mushstat": estimates(design, family, seeds, ms.multiple(5)),
        "complete cases": estimates(design, family, seeds, "omit"),
    }
    if n_mice:
        found["mice"] = estimates_of_mice(design, family, seeds[:n_mice])
    return {name: judge(table, full, design) for name, table in found.items()}


def rows(n_samples=400, n_mice=100, first=0):
    """For each design, the largest bias of any coefficient, and the range of their coverage."""
    seeds = range(first, first + n_samples)
    for family, design in product(FAMILIES, DESIGNS):
        judged = simulate(design, family, seeds, n_mice if shutil.which("Rscript") else 0)
        row = {"model": family, "missing": design}
        for name, table in judged.items():
            low, high = table["coverage"].agg(["min", "max"])
            row[name] = f"{table['bias'].abs().max():.2f}; {low:.1%} to {high:.1%}"
        yield row | {"from truth": f"{judged['mushstat']['from truth'].abs().max():.2f}"}


if __name__ == "__main__":
    print_table(rows(*map(int, sys.argv[1:])))
