"""How much each predictor matters: to the trees' splits, or to predictions of held-out cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mushstat.arrays import Array, Floats, Ints
from mushstat.design.blueprint import Blueprint
from mushstat.design.features import Features
from mushstat.design.reduction import distinct_rows
from mushstat.design.table import Cells, CountTable
from mushstat.errors import MushstatError
from mushstat.inference.shuffling import shuffle
from mushstat.methods.contract import HasGini, Method, Model
from mushstat.stats.bootstrap import degrees_of_freedom
from mushstat.stats.metrics import squared_errors
from mushstat.tuning.folds import Fold
from mushstat.tuning.resampling import refit_folds
from mushstat.tuning.result import Study, Tuned

GINI_NOTE = (
    "Gini importance is measured on the training cases, and favours numbers and factors with many "
    "levels, which offer more ways to split even when they are noise. "
    'importance("permutation") uses held-out cases and has no such bias.'
)
PERMUTATION_NOTE = (
    "Permutation importance is the rise in the held-out Brier score when a predictor is shuffled. "
    "A predictor that others can stand in for may score low."
)
# Each fold's model has learnt from the cases that the others are scored on. Such errors are
# correlated in pairs, which can double the variance of their mean.
FOLD_INFLATION = 2
PREDICTED_AT_ONCE = 2**16


def gini_importance(blueprint: Blueprint, model: HasGini) -> pd.DataFrame:
    """Each predictor's share of the fall in impurity; all 0 if the model has no split."""
    falls = model.gini_decrease()
    table = _ranked(blueprint, {"importance": falls / (falls.sum() or 1)})
    table.attrs["note"] = GINI_NOTE if falls.any() else "The model has no split to credit."
    return table


def permutation_importance(
    study: Study, tuned: Tuned, new: CountTable | None, level: float
) -> pd.DataFrame:
    """The rise in the Brier score from shuffling each predictor, in `new` or within each fold."""
    table, blocks = new or study.table, _linked_predictors(study.blueprint)
    if table.n_cases < 2:
        raise MushstatError("new has one case, and shuffling needs more. Give more rows.")
    task = _Task(tuned.method, table.features, table.cells, blocks, study.seed)
    if new is None:
        rises, inflation = refit_folds(study, tuned, partial(_on_fold, task)), FOLD_INFLATION
    else:
        rises, inflation = [task.rises(tuned.model, np.arange(len(table.cells.row)), ())], 1
    figures = np.zeros((len(study.blueprint.predictors), 3))
    for i, block in enumerate(blocks):
        figures[block] = _pool([each[i] for each in rises], table.cells, level, inflation)
    columns = dict(zip(("importance", "conf_low", "conf_high"), figures.T, strict=True))
    result, names = _ranked(study.blueprint, columns), study.blueprint.layout.predictors
    together = [" and ".join(names[i] for i in block) for block in blocks if len(block) > 1]
    notes = [f"{each} are shuffled together, and share one figure." for each in together]
    result.attrs.update(note=" ".join([PERMUTATION_NOTE, *notes]), metric="brier", level=level)
    return result


def _ranked(blueprint: Blueprint, columns: Mapping[str, Floats]) -> pd.DataFrame:
    table = pd.DataFrame(columns, pd.Index(blueprint.layout.predictors, name="predictor"))
    return table.sort_values("importance", ascending=False, kind="stable")


def _linked_predictors(blueprint: Blueprint) -> list[list[int]]:
    """Sets of predictors that read a column in common, directly or through one another."""
    blocks: list[tuple[set[str], list[int]]] = []
    for position, name in enumerate(blueprint.layout.predictors):
        sources, members = set(blueprint.sources(name)), [position]
        for linked in [block for block in blocks if block[0] & sources]:
            blocks.remove(linked)
            sources, members = sources | linked[0], members + linked[1]
        blocks.append((sources, sorted(members)))
    return [members for _, members in blocks]


class _Rises(NamedTuple):
    """What shuffling one block does to the loss of a case in each of the held-out `cells`.

    `taken` is the mean rise when it takes another's value, and `given` the mean rise, less the
    overall one, when others take its value. `noise` is the variance that subsampling adds to the
    total of all the cases' rises.
    """

    cells: Ints
    taken: Floats
    given: Floats
    noise: float


@dataclass(frozen=True, eq=False)
class _Task:
    method: Method[Any]
    features: Features
    cells: Cells
    blocks: list[list[int]]
    seed: int

    def rises(self, model: Model[Any], held: Ints, stream: tuple[int, ...]) -> list[_Rises]:
        """For each block, the rises in the loss of the `held` cells."""
        cells, random = self.cells.take(held), np.random.default_rng([self.seed, *stream])
        # A lone case or group has no other to swap with, so it draws on the whole table.
        donors = cells if _count_units(cells) > 1 else self.cells
        before = self._losses(model, cells.row, cells.label, cells.row, [])
        found = []
        for block in self.blocks:
            layout = self.features.layout
            columns = [i for i, column in enumerate(layout.columns) if column.predictor in block]
            values = distinct_rows([self.features.values[i] for i in columns], self.features.n_rows)
            own = values.position[cells.row]
            swaps = shuffle(cells.count, values.position[donors.row], donors.count, random)
            changed = np.flatnonzero(swaps.value != own[swaps.cell])
            cell, donor = swaps.cell[changed], values.example[swaps.value[changed]]
            rise = np.zeros(len(swaps.cell))
            after = self._losses(model, cells.row[cell], cells.label[cell], donor, columns)
            rise[changed] = after - before[cell]
            found.append(_Rises(held, *swaps.summarise(rise, own)))
        return found

    def _losses(
        self, model: Model[Any], rows: Ints, labels: Ints, donors: Ints, columns: list[int]
    ) -> Floats:
        """The Brier loss of each row and label, with `columns` taken from the donor's row."""
        losses = np.empty(len(rows))
        for start in range(0, len(rows), PREDICTED_AT_ONCE):
            part = slice(start, start + PREDICTED_AT_ONCE)
            pairs = distinct_rows([rows[part], donors[part]], len(rows[part]))
            x = self.features.take(rows[part][pairs.example])
            values = list(x.values)
            for i in columns:
                values[i] = self.features.values[i][donors[part][pairs.example]]
            probability = model.predict(self.method.encode(replace(x, values=tuple(values))))[0]
            losses[part] = squared_errors(probability)[pairs.position, labels[part]]
        return losses


def _count_units(cells: Cells) -> int:
    """The groups, or the cases if there are none."""
    return int(cells.count.sum()) if cells.group is None else len(np.unique(cells.group))


def _on_fold(task: _Task, model: Model[Any], fold: Fold) -> list[_Rises]:
    return task.rises(model, np.flatnonzero(fold.held_out(task.cells)), fold)


def _pool(
    parts: Sequence[_Rises], cells: Cells, level: float, inflation: float
) -> tuple[float, float, float]:
    """The mean rise over the cases and repeats, and the ends of its interval.

    The mean is over pairs of cases, so each one sways it both as a taker and as a giver.
    """
    used, place = np.unique(np.concatenate([part.cells for part in parts]), return_inverse=True)
    times, cells = np.bincount(place), cells.take(used)
    taken = np.bincount(place, np.concatenate([part.taken for part in parts])) / times
    given = np.bincount(place, np.concatenate([part.given for part in parts])) / times
    n_cases, n_units = cells.count.sum(), _count_units(cells)
    estimate = taken @ cells.count / n_cases
    if n_units < 2:
        return estimate, np.nan, np.nan
    sway, copies, rises = _by_unit(cells, taken + given - estimate, taken)
    squares, noise = sway**2 @ copies, sum(part.noise for part in parts) / times.mean() ** 2
    std_error = np.sqrt(inflation * squares * n_units / (n_units - 1) + noise) / n_cases
    freedom = min(degrees_of_freedom(cells.count, cells.group), n_units - 1)
    quantile = special.stdtrit(freedom, (1 + level) / 2)
    # A few units, such as rare events, may carry the mean: Johnson's term lengthens their side.
    lean = (sway**3 @ copies) / (squares**1.5 or 1) * (2 * quantile**2 + 1) / 6
    # The rule of three: a kind of case that n draws missed may yet have a share of 3 / n.
    unseen = -np.log1p(-level) / n_units * abs(rises).max()
    below, above = (max((quantile + max(side, 0)) * std_error, unseen) for side in (-lean, lean))
    return estimate, estimate - below, estimate + above


def _by_unit(cells: Cells, sway: Floats, rise: Floats) -> tuple[Array, Array, Array]:
    """For each kind of unit: its total sway, how many are alike, and its mean rise."""
    if cells.group is None:
        return sway, cells.count, rise
    group = np.unique(cells.group, return_inverse=True)[1]
    sways, rises, sizes = (np.bincount(group, each * cells.count) for each in (sway, rise, 1))
    return sways, np.ones(len(sizes)), rises / sizes
