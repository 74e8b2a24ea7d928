"""Whether mixed models of awkward designs converge, and reach lme4's likelihood. It needs R.

python -m tests.simulations.mixed [designs] [first seed]
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

import mushstat as ms
from tests.simulations.tables import print_table

# Each term is its groups and its columns.
STRUCTURES = {
    "(1 | a)": [("a", ["one"])],
    "(x | a)": [("a", ["one", "x"])],
    "(x || a)": [("a", ["one"]), ("a", ["x"])],
    "(1 | a) + (1 | within)": [("a", ["one"]), ("within", ["one"])],
    "(1 | a) + (1 | b)": [("a", ["one"]), ("b", ["one"])],
    "(x | a) + (1 | b)": [("a", ["one", "x"]), ("b", ["one"])],
}
FAMILY_NAMES = ("gaussian", "binomial", "poisson")


def design(seed):
    """A table, a family's name and the random part of a formula."""
    rng = np.random.default_rng(seed)
    family, structure = FAMILY_NAMES[seed % 3], list(STRUCTURES)[seed // 3 % len(STRUCTURES)]
    n_groups = rng.integers(6, 30)
    sizes = np.where(rng.random(n_groups) < 0.3, 1, rng.integers(3, 14, n_groups))
    a = np.repeat(np.arange(n_groups), sizes)
    x, w = rng.normal(size=(2, len(a)))
    data = pd.DataFrame({"a": a, "b": rng.integers(0, 7, len(a)), "one": 1.0, "x": x})
    data["within"] = pd.factorize(2 * a + rng.integers(0, 2, len(a)))[0]
    eta = 0.3 + 0.5 * x - 0.3 * w
    for group, columns in STRUCTURES[structure]:
        deviations = rng.choice([0, 0.3, 1], len(columns))
        effects = rng.normal(size=(data[group].max() + 1, len(columns))) * deviations
        eta += np.sum(effects[data[group]] * data[columns].to_numpy(), axis=1)
    data["y"] = {
        "gaussian": rng.normal(eta) * 10.0 ** rng.integers(-3, 5),
        "binomial": rng.binomial(1, special.expit(eta)),
        "poisson": rng.poisson(np.exp(eta)),
    }[family]
    data["x"] = (x + rng.choice([0, 0, 5])) * 10.0 ** rng.choice([-3, 0, 0, 3])
    data["w"] = (w + rng.choice([0, 1000])) * 10.0 ** rng.choice([-4, 0, 4])
    return data, family, structure


def from_lme4(designs):
    """Each design's log likelihood, or NaN where lme4 stops with an error."""
    tables = [
        data.assign(design=number, family=family, structure=structure)
        for number, (data, family, structure) in enumerate(designs)
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "designs.csv"
        pd.concat(tables).to_csv(path, index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), path]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return np.array(printed.split(), float)


def outcome(data, family, structure):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ms.MushstatWarning)
        try:
            model = ms.glm(f"y ~ x + w + {structure}", data, family, quadrature=1)
        except ms.MushstatError:
            return {"family": family, "refused": True, "named": False, "singular": False}
    kinds = [caution.kind for caution in model._study.selected.model.cautions]
    return {
        "family": family,
        "refused": False,
        "named": "convergence" in kinds,
        "singular": "singular" in kinds,
        "log_likelihood": model.glance()["log_likelihood"].item(),
    }


def summary(family, rows):
    gain = rows["log_likelihood"] - rows["lme4"]
    return {
        "Family": family,
        "Designs": len(rows),
        "Refused": rows["refused"].sum(),
        "Not converged, with the cause": rows["named"].sum(),
        "Singular": rows["singular"].sum(),
        "lme4 stops": rows["lme4"].isna().sum(),
        "Above lme4 by 0.001": (gain > 1e-3).sum(),
        "Below by 0.001": (gain < -1e-3).sum(),
        "Furthest below": f"{max(-gain.min(), 0):.1e}",
    }


def main(n_designs=500, first_seed=0):
    designs = [design(seed) for seed in range(first_seed, first_seed + n_designs)]
    found = pd.DataFrame([outcome(*each) for each in designs]).assign(lme4=from_lme4(designs))
    print_table(summary(family, rows) for family, rows in found.groupby("family"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
