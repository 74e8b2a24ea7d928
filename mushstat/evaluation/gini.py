"""Gini importance: each predictor's share of the fall in impurity over the trees' splits.

For numbers and counts, impurity is squared error. Measured on the training cases it rewards any
predictor that offers many splits. So by default it is measured on the cases that each tree did not
see (Li and others 2019; Zhou and Hooker 2021).
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mushstat.arrays import Floats, Ints
from mushstat.design.cases import Cases
from mushstat.design.features import Features
from mushstat.errors import MushstatError
from mushstat.evaluation.bootstrap import fold_inflation
from mushstat.evaluation.permutation import count_units, ranked
from mushstat.kernels import crediting
from mushstat.kernels.walking import Trees
from mushstat.methods.method import HasGini, Training
from mushstat.methods.targets import learn_targets
from mushstat.methods.trees import cart
from mushstat.methods.trees.forest import Bagging, ForestModel, forest_limits
from mushstat.methods.trees.tree import fit_tree
from mushstat.resampling.study import Study, Tuned
from mushstat.resampling.workload import Workload

NO_SPLIT_NOTE = "The model has no split to credit."
TRAINING_NOTE = (
    "This importance is measured on the training cases, and favours numbers and factors with "
    'many levels even when they are noise. importance("gini") has no such bias.'
)
# A forest is measured on as many trees as make this many lines in all, and on at least so many.
MOST_LINES, FEWEST_TREES = 2**23, 100
# A tree whose folds cannot serve is regrown on this many bootstrap samples.
TREE_SAMPLES = 25
# Pure noise is given shares in about 5% of samples: by its total gain, or by some predictor's.
TOTAL_LEVEL, PREDICTORS_LEVEL = 0.04, 0.01


class _Batch(NamedTuple):
    """Trees, with the cases that each was grown on and is measured on, by tree and line."""

    trees: Trees
    kept: Ints
    held: Floats | Ints


def gini_source(study: Study) -> Tuned | None:
    """The method that Gini importance comes from: a forest if there is one, or else a tree."""
    with_trees = (tuned for tuned in study.tuned if isinstance(tuned.model, HasGini))
    return max(with_trees, key=lambda tuned: tuned.method.is_bagged, default=None)


def gini_table(study: Study, kind: str, new: object = None) -> pd.DataFrame:
    """Gini importance of either `kind`, with its ``method`` in the ``attrs``."""
    if new is not None:
        raise MushstatError(
            "Gini importance comes from the training cases, so it takes no new rows. Leave "
            'out new, or ask for importance("permutation", new).'
        )
    study.selected.refuse_if_recalibrated("Gini importance", ', or for importance("permutation")')
    tuned = gini_source(study)
    if tuned is None or not isinstance(model := tuned.model, HasGini):
        raise MushstatError(
            f"Method {study.selected.method.name!r} has no Gini importance, which comes "
            "from 'forest' or 'tree'. Ask a fit that has one of those, or ask for "
            'importance("permutation").'
        )
    table = held_out_gini(study, tuned, model) if kind == "gini" else training_gini(study, model)
    table.attrs["method"] = tuned.method.name
    return table


def training_gini(study: Study, model: HasGini) -> pd.DataFrame:
    """The classical shares, on the cases that the trees were grown on."""
    falls = model.gini_decrease()
    return _shares(study, falls, "training cases", TRAINING_NOTE if falls.any() else NO_SPLIT_NOTE)


def held_out_gini(study: Study, tuned: Tuned, model: HasGini) -> pd.DataFrame:
    """Shares of the held-out gains, clipped at 0; all 0 if chance could explain every gain."""
    training = Workload.of(tuned.method, study.table, study.seed).training
    if isinstance(model, ForestModel) and _units(training.cases) is None:
        training = replace(training, cases=training.cases.pooled())
    cases, _ = learn_targets(training)
    if isinstance(model, ForestModel):
        basis, batches = "out-of-bag cases", _forest_batches(study, tuned, model, cases)
    elif study.folds and all(count_units(cases.take(f.held_out(cases))) > 1 for f in study.folds):
        basis, batches = "out-of-fold cases", _tree_batches(training, tuned, _folds(study))
    else:
        basis, batches = "out-of-bag cases", _tree_batches(training, tuned, _bootstraps(study))
    is_used = model.gini_decrease() > 0
    if not is_used.any():
        return _shares(study, np.zeros(len(is_used)), basis, NO_SPLIT_NOTE)
    gains = _gains(study, cases, batches) * is_used
    if not _exceeds_chance(gains[:, is_used], cases):
        note = f"No predictor lowers the impurity of {basis} by more than chance could."
        return _shares(study, np.zeros(len(is_used)), basis, note)
    note = f"This importance is measured on {basis}, so noise scores near 0."
    return _shares(study, gains.sum(axis=0).clip(0), basis, note)


def _shares(study: Study, falls: Floats, basis: str, note: str) -> pd.DataFrame:
    table = ranked(study.blueprint, {"importance": falls / (falls.sum() or 1)})
    table.attrs.update(basis=basis, note=note)
    return table


def _units(cases: Cases) -> Ints | None:
    """Codes for the sets of cases that are held out together, if there are two or more."""
    return cases.unit if cases.unit is not None and count_units(cases) > 1 else None


def _out_of_bag(cases: Cases, kept: Ints) -> Floats:
    """The cases that a bootstrap left out: whole units, or as many as expected from each line."""
    missed = 0.0 if _units(cases) is not None else 1 - 1 / cases.count
    return np.asarray(cases.count * missed**kept, dtype=float)


def _forest_batches(
    study: Study, tuned: Tuned, model: ForestModel, cases: Cases
) -> Iterator[_Batch]:
    """The forest's own trees. These see part of every unit, so with units it is regrown."""
    units, n_trees = _units(cases), max(MOST_LINES // len(cases), FEWEST_TREES)
    bagging = Bagging(cases.count, model.sizes[0], study.seed, units)
    draws = (bagging.draw(start) for start in bagging.starts if start < n_trees)
    if units is None:
        for trees, (kept, _) in zip(model.batches, draws, strict=False):
            yield _Batch(trees, kept, _out_of_bag(cases, kept))
        return
    grower = cart.make_grower(study.table.features, cases, model.width)
    for kept, seed in draws:
        grown = grower.grow(forest_limits(tuned.params), kept, seed)
        yield _Batch(grown.trees, kept, _out_of_bag(cases, kept))


def _folds(study: Study) -> Iterator[tuple[Ints, Floats | Ints]]:
    cases = study.table.cases
    for fold in study.folds:
        yield cases.count * fold.kept(cases), cases.count * fold.held_out(cases)


def _bootstraps(study: Study) -> Iterator[tuple[Ints, Floats | Ints]]:
    cases = study.table.cases
    bagging = Bagging(cases.count, TREE_SAMPLES, study.seed, _units(cases))
    for start in bagging.starts:
        for kept in bagging.draw(start)[0]:
            yield kept, _out_of_bag(cases, kept)


def _tree_batches(
    training: Training[Features], tuned: Tuned, samples: Iterator[tuple[Ints, Floats | Ints]]
) -> Iterator[_Batch]:
    """The chosen tree, regrown on each sample's kept cases."""
    for kept, held in samples:
        drawn = replace(training, cases=replace(training.cases, count=kept))
        (tree,) = fit_tree(drawn, [tuned.params]).pruned
        yield _Batch(tree, kept[None], held[None])


def _gains(study: Study, cases: Cases, batches: Iterator[_Batch]) -> Floats:
    """Each line's part in the held-out fall in squared error, by predictor, over all the trees."""
    x, width = study.table.features, study.table.outcome.width
    walkers = crediting.Walkers(
        x=np.column_stack([values[cases.row] for values in x.values]).astype(float, copy=False),
        targets=np.eye(width)[cases.y] if width > 1 else cases.y.reshape(-1, 1),
        kinds=cart.split_kinds(x.layout),
        owners=cart.owners(x.layout),
    )
    gains = np.zeros((len(cases), len(x.layout.predictors)))
    ledger = crediting.make_ledger(walkers, 2 * len(cases), cart.BLOCK_ROWS)
    for trees, kept, held in batches:
        weights = np.stack([kept, held], axis=1, dtype=float)
        if cases.weight is not None:
            weights *= cases.weight
        crediting.credit(trees, walkers, weights, ledger, gains)
    return gains


def _exceeds_chance(gains: Floats, cases: Cases) -> bool:
    """Whether some predictor's gain, or their total, is above 0 by a one-sided t-test.

    The predictors share their level by Bonferroni's rule. Each case also teaches the trees that
    the others are scored on, which inflates the variance as it does in folds.
    """
    levels = np.append(np.full(gains.shape[1], PREDICTORS_LEVEL / gains.shape[1]), TOTAL_LEVEL)
    gains = np.column_stack([gains, gains.sum(axis=1)]) / (np.abs(gains).max() or 1)
    total = gains.sum(axis=0)
    excess = gains - np.outer(cases.total_weight / cases.count.sum(), total)
    if (units := _units(cases)) is None:
        n_units, squares = cases.count.sum(), (1 / cases.count) @ excess**2
    else:
        by_unit = np.array([np.bincount(units, each) for each in excess.T])
        n_units, squares = count_units(cases), (by_unit**2).sum(axis=1)
    std_error = np.sqrt(fold_inflation(2) * squares * n_units / (n_units - 1))
    return bool((total > special.stdtrit(n_units - 1, 1 - levels) * std_error).any())
