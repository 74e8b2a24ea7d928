"""Shortcuts for the tests of the tree and the forest."""

import numpy as np
import pandas as pd

from mushstat.methods.method import Training
from mushstat.methods.trees.forest import FOREST
from mushstat.methods.trees.tree import TREE
from mushstat.outcomes.choosing import Request
from tests.designs import learn_design


def training_of(data, formula="y ~ .", seed=0, threads=1, family=None, **options):
    _, table = learn_design(formula, data, Request(family), **options)
    return Training(table.features, table.cases, table.outcome, seed, threads)


def grow_tree(training, ccp_alpha=0.0, min_leaf=1, max_depth=None):
    params = {"ccp_alpha": ccp_alpha, "min_leaf": min_leaf, "max_depth": max_depth}
    return TREE.fit(training, [params])


def grow_forest(training, mtry=1, min_leaf=1, trees=50):
    return FOREST.fit(training, [{"mtry": mtry, "min_leaf": min_leaf, "trees": trees}])


def counted(counts):
    """A frame with a factor g, a response y and weights n, from cases by level and class."""
    level, label = np.nonzero(counts)
    cases = np.asarray(counts)[level, label]
    return pd.DataFrame({"g": pd.Categorical(level), "y": pd.Categorical(label), "n": cases})


def mixed(n, seed=0, n_classes=2, n_levels=6):
    """Noisy classes that depend on a factor, an ordered factor and a number with gaps."""
    random = np.random.default_rng(seed)
    g, o, x = random.integers(n_levels, size=n), random.integers(4, size=n), random.normal(size=n)
    pull = random.normal(size=(n_levels, n_classes))[g] + np.outer(x + o / 2, np.arange(n_classes))
    label = (pull - pull.mean(axis=0) + random.gumbel(size=pull.shape)).argmax(axis=1)
    return pd.DataFrame(
        {
            "y": pd.Categorical(label),
            "g": pd.Categorical(g),
            "o": pd.Categorical(o, ordered=True),
            "x": np.where(random.random(n) < 0.1, np.nan, x),
        }
    )
