"""How often a predictor that is constant within groups, and has no effect, is significant at 5%.

python -m tests.simulations.clusters [samples] [seed]

The groups are split evenly between two arms. Their sizes are log-uniform from 10 to 200, and
their own effects on the log odds are normal.
"""

import sys
from itertools import product

import numpy as np
from scipy import sparse, special

from mushstat.design.cases import Cases
from mushstat.design.matrix import INTERCEPT, MatrixColumn, ModelMatrix
from mushstat.families.categorical import Cumulative, Multinomial
from mushstat.families.family import FAMILIES
from mushstat.inference.sampling import with_covariance
from mushstat.methods.linear.regression import regress
from tests.simulations.tables import print_table

MODELS = {"binary": FAMILIES["binomial"], "multinomial": Multinomial(3), "ordinal": Cumulative(3)}
ARMS = ModelMatrix(
    sparse.csr_array([[1.0, 0.0], [1.0, 1.0]]),
    sparse.eye_array(2, format="csr"),
    (INTERCEPT, MatrixColumn("arm", "arm", "", (0,))),
)


def draw(model, n_groups, spread, rng):
    """The cases by group and class."""
    sizes = np.round(10 * 20 ** rng.random(n_groups)).astype(int)
    effects = spread * rng.normal(size=(n_groups, 2 if model == "binary" else 3))
    if model == "multinomial":
        return rng.multinomial(sizes, special.softmax(effects * [0, 1, 1], axis=1))
    below = special.expit(([0.4] if model == "binary" else [-0.7, 0.7]) - effects[:, :1])
    return rng.multinomial(sizes, np.diff(below, prepend=0, append=1))


def p_values(model, by_group, arm):
    """Of the arm's last coefficient by the jackknife and the sandwich, and of its whole term."""
    group, y = np.nonzero(by_group)
    cases = Cases(arm[group], y, by_group[group, y], group, np.empty((0, len(y)), dtype=int))
    fit = regress(ARMS, cases, MODELS[model])
    robust, plain = (with_covariance(fit, kind) for kind in ("robust", "sandwich"))
    own = np.eye(len(robust.values))[robust.from_columns(np.array([False, True]))]
    tests = [(robust, own[-1:]), (robust, own), (plain, own[-1:])]
    return [estimates.wald_test(combinations).p_value for estimates, combinations in tests]


def simulate(model, n_groups, spread, samples, seed=0, n_treated=None):
    rng = np.random.default_rng([seed, n_groups, list(MODELS).index(model), int(10 * spread)])
    arm = (np.arange(n_groups) < (n_treated or n_groups // 2)).astype(int)
    found = [p_values(model, draw(model, n_groups, spread, rng), arm) for _ in range(samples)]
    rates = np.mean(np.array(found) < 0.05, axis=0)
    return dict(zip(["coefficient", "term", "sandwich"], rates, strict=True))


if __name__ == "__main__":
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 1500
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 4711
    print_table(
        {"model": model, "groups": n_groups, **simulate(model, n_groups, 0.7, samples, seed)}
        for model, n_groups in product(MODELS, [6, 8, 15, 30])
    )
