"""How often the 95% intervals of ``ms.evaluate`` hold the true value.

python -m tests.simulations.coverage [samples] [n_boot]
"""

import sys
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import integrate, special, stats

import mushstat as ms
from tests.simulations.tables import print_table

GROUP_CORRELATION = 0.5


class Cell(NamedTuple):
    rows: int
    prevalence: float
    auc: float
    groups: int = 0

    @property
    def gap(self):
        """The distance between the classes' unit normal scores."""
        return np.sqrt(2) * special.ndtri(self.auc)

    def log_odds(self, score):
        return self.gap * (score - self.gap / 2) + special.logit(self.prevalence)


CELLS = [
    *(Cell(*c) for c in product((60, 200, 1000), (0.5, 0.15), (0.8, 0.95, 0.99, 0.999))),
    Cell(400, 0.5, 0.8, groups=40),
]


def true_values(cell):
    """Each metric in the population, from its formula."""
    events, others = cell.prevalence, 1 - cell.prevalence
    cut = cell.gap / 2 - special.logit(events) / cell.gap
    tp, fp = events * stats.norm.sf(cut - cell.gap), others * stats.norm.sf(cut)
    fn, tn = events - tp, others - fp
    chance = events * (tp + fp) + others * (tn + fn)

    def expected(loss):
        def density(z):
            event, other = loss(cell.log_odds(z + cell.gap)), loss(-cell.log_odds(z))
            return stats.norm.pdf(z) * (events * event + others * other)

        return integrate.quad(density, -10, 10)[0]

    return pd.Series(
        {
            "auc": cell.auc,
            "accuracy": tp + tn,
            "balanced_accuracy": (tp / events + tn / others) / 2,
            "precision": tp / (tp + fp),
            "recall": tp / events,
            "specificity": tn / others,
            "npv": tn / (tn + fn),
            "f1": 2 * tp / (2 * tp + fn + fp),
            "f2": 5 * tp / (5 * tp + 4 * fn + fp),
            "mcc": (tp * tn - fp * fn) / np.sqrt(events * others * (tp + fp) * (tn + fn)),
            "kappa": (tp + tn - chance) / (1 - chance),
            "log_loss": expected(lambda margin: -special.log_expit(margin)),
            "brier": expected(lambda margin: special.expit(-margin) ** 2),
        }
    )


def draw(cell, rng):
    """Truth, probability and groups. A group shares its class and half its scores' variance."""
    noise, group = rng.normal(size=cell.rows), None
    truth = rng.random(cell.groups or cell.rows) < cell.prevalence
    if cell.groups:
        group = np.arange(cell.rows) % cell.groups
        truth, shared = truth[group], rng.normal(size=cell.groups)[group]
        noise = np.sqrt(GROUP_CORRELATION) * shared + np.sqrt(1 - GROUP_CORRELATION) * noise
    return truth, special.expit(cell.log_odds(noise + cell.gap * truth)), group


def simulate(cell, samples, n_boot=2000):
    """By metric: the share of defined estimates that were covered, and the undefined ones."""
    rng = np.random.default_rng([cell.rows, cell.groups, round(1000 * cell.auc * cell.prevalence)])
    truth = true_values(cell)
    covered, defined = np.zeros((2, len(truth)), dtype=int)
    for seed in range(samples):
        classes, probability, groups = draw(cell, rng)
        if classes.any():
            table = ms.evaluate(classes, probability, groups=groups, n_boot=n_boot, seed=seed)
            estimate, low, high = table.to_numpy().T
            defined += ~np.isnan(estimate)
            covered += (low <= truth.to_numpy()) & (truth.to_numpy() <= high)
    return pd.DataFrame(
        {"coverage": covered / defined, "undefined": samples - defined}, table.index
    ).loc[truth.index]


def main(samples=4000, n_boot=2000):
    results = (simulate(cell, samples, n_boot) for cell in CELLS)
    print_table(
        {
            "rows": cell.rows,
            "groups": cell.groups,
            "prevalence": cell.prevalence,
            "true AUC": cell.auc,
        }
        | {metric: f"{100 * share:.1f}" for metric, share in result["coverage"].items()}
        | {"undefined": result["undefined"].max()}
        for cell, result in zip(CELLS, results, strict=True)
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
