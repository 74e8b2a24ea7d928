"""How often a new case falls in its 95% prediction interval.

python -m tests.simulations.prediction [samples] [seed]

Each sample has 200 cases to fit and 500 new ones. Two normal predictors decide the mean. The other
methods have five folds, a fixed candidate, and gamma errors of shape 4 or Poisson counts.
"""

import sys

import numpy as np
import pandas as pd
from scipy import special

import mushstat as ms
from mushstat.errors import held_warnings
from tests.simulations.tables import print_table

DRAWS = {
    "normal": lambda rng, eta: rng.normal(eta),
    "skewed": lambda rng, eta: 3 * eta + rng.gamma(4, size=len(eta)),
    "gamma": lambda rng, eta: np.exp(eta) * rng.gamma(2, size=len(eta)),
    "few": lambda rng, eta: rng.poisson(np.exp(eta)),
    "many": lambda rng, eta: rng.poisson(np.exp(eta + 3)),
    "clumped": lambda rng, eta: rng.poisson(np.exp(eta + 1) * rng.gamma(2, 0.5, len(eta))),
    "tripled": lambda rng, eta: rng.negative_binomial(np.exp(eta + 2) / 2, 1 / 3),
    "share": lambda rng, eta: rng.beta(9 * special.expit(eta), 9 * special.expit(-eta)),
}
GRIDS = {
    "elastic_net": {"penalty": 0.01, "mixture": 0.5},
    "forest": {"trees": 100, "mtry": 1, "min_leaf": 5},
    "knn": {"k": 10},
}
SETTINGS = [
    ("glm", "gaussian", "normal"),
    ("glm", "gamma", "gamma"),
    ("glm", "poisson", "few"),
    ("glm", "poisson", "many"),
    ("glm", "quasipoisson", "tripled"),
    ("glm", "negative_binomial", "clumped"),
    ("glm", "quasibinomial", "share"),
    *((method, *kind) for method in GRIDS for kind in [("gaussian", "skewed"), ("poisson", "few")]),
]


def coverage(method, family, draw, samples, seed=0):
    rng, covered = np.random.default_rng(seed), []
    options = {"cv": None} if method == "glm" else {"grid": GRIDS[method], "n_jobs": 1}
    for _ in range(samples):
        data = pd.DataFrame(rng.normal(size=(700, 2)), columns=["a", "b"])
        data["y"] = DRAWS[draw](rng, data.to_numpy() @ [0.5, 0.3])
        link = "log" if family == "gamma" else None
        with held_warnings():
            m = ms.fit("y ~ a + b", data[:200], method, family=family, link=link, **options)
            new = m.augment(data[200:])
        covered.append(new["y"].between(new["pred_low"], new["pred_high"]).mean())
    return float(np.mean(covered))


if __name__ == "__main__":
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    print_table(
        dict(
            zip(["method", "family", "draw"], each, strict=True),
            covered=coverage(*each, samples, seed),
        )
        for each in SETTINGS
    )
