"""Permutation importance: how much each predictor matters to predictions of held-out cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mushstat.arrays import Array, Floats, Ints
from mushstat.data.distinct import distinct_rows
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import Cases, CaseTable
from mushstat.design.features import Features
from mushstat.design.unseen import average_unseen
from mushstat.errors import MushstatError
from mushstat.evaluation.bootstrap import fold_inflation
from mushstat.evaluation.new_cases import NewCases
from mushstat.evaluation.predictions import baseline, describe_folds, describe_scale
from mushstat.formula.variables import linked_variables
from mushstat.methods.method import Method, Model
from mushstat.resampling.folds import Fold
from mushstat.resampling.study import Study, Tuned
from mushstat.resampling.workload import refit_folds
from mushstat.stats.intervals import by_unit, degrees_of_freedom, skewed_reach
from mushstat.stats.losses import Loss, brier_losses, poisson_deviances, squared_errors
from mushstat.stats.metrics import METRICS

# The mean loss whose rise is measured, for each kind of outcome.
LOSSES: Mapping[str, tuple[str, Loss]] = {
    "classes": ("brier", brier_losses),
    "numbers": ("mse", squared_errors),
    "counts": ("deviance", poisson_deviances),
}
# Among fewer cases or groups a shuffle often changes nothing, so the whole table gives the values.
FEWEST_DONORS = 5
# Shuffled rows are predicted in batches, which bounds the memory.
ROWS_AT_ONCE, VALUES_AT_ONCE = 2**16, 2**21
# Shuffles are repeated until about this many cases have moved, or up to a limit.
WANTED_MOVES, MAX_SHUFFLES = 4_000, 20
# Past this many cases, and as many as the table has lines, a sample of them stands for the rest.
MAX_CASES = 20_000


def permutation_table(study: Study, new: NewCases | None, level: float) -> pd.DataFrame:
    """The selected method's `permutation_importance`, with what it rests on."""
    if new is None and not study.folds:
        study.refuse_pooled("held-out cases", "Pass new rows")
        raise MushstatError(
            "Permutation importance needs held-out cases, and this fit has cv=None. "
            "Pass new rows, or fit with cv=5."
        )
    table = permutation_importance(study, study.selected, new.table if new else None, level)
    table.attrs["basis"] = new.basis if new else describe_folds(study)
    return table


def permutation_importance(
    study: Study, tuned: Tuned, new: CaseTable | None, level: float
) -> pd.DataFrame:
    """The rise in the mean loss from shuffling each predictor, in `new` or within each fold."""
    table = new or study.table
    blocks = linked_variables([predictor.variable for predictor in study.blueprint.predictors])
    if table.n_cases < 2:
        raise MushstatError("new has one case, and shuffling needs more. Give more rows.")
    place = {predictor: i for i, block in enumerate(blocks) for predictor in block}
    block_of = np.array([place[c.predictor] for c in table.features.layout.columns], dtype=int)
    metric, loss = LOSSES[table.outcome.kind]
    task = _Task(tuned.method, loss, table.features, table.cases, block_of, study.seed)
    if new is None:
        rises = refit_folds(study, tuned, partial(_on_fold, task))
    else:
        rises = [task.rises(tuned.model, np.arange(len(table.cases.row)), ())]
    figures = np.zeros((len(study.blueprint.predictors), 3))
    for i, block in enumerate(blocks):
        figures[block] = _pool([each[i] for each in rises], table.cases, level)
    columns = dict(zip(("importance", "conf_low", "conf_high"), figures.T, strict=True))
    result, names = ranked(study.blueprint, columns), study.blueprint.layout.predictors
    together = [" and ".join(names[i] for i in block) for block in blocks if len(block) > 1]
    notes = [
        f"Permutation importance is the rise in the held-out {METRICS[metric].title} when a "
        "predictor is shuffled. A predictor that others can stand in for may score low.",
        *(f"{each} are shuffled together, and share one figure." for each in together),
        describe_scale(study),
    ]
    result.attrs.update(note=" ".join(notes).strip(), metric=metric, level=level)
    result.attrs["baseline"] = baseline(table, [metric])
    return result


def ranked(blueprint: Blueprint, columns: Mapping[str, Floats]) -> pd.DataFrame:
    """A table by predictor, the most important first."""
    table = pd.DataFrame(columns, pd.Index(blueprint.layout.predictors, name="predictor"))
    return table.sort_values("importance", ascending=False, kind="stable")


@dataclass(frozen=True, eq=False)
class Swaps:
    """So many `cases` of each `line` of a table take each `value`. They add up to its count.

    Attributes
    ----------
    skipped
        The share of the cases that a sample stands in for.
    """

    line: Ints
    value: Ints
    cases: Floats
    skipped: float = 0

    def summarise(self, effect: Floats, own: Ints) -> tuple[Floats, Floats, float]:
        """Average an effect of each swap, given each line's `own` value.

        Gives, by line, the mean over the values that it takes and the centred mean over the lines
        that take its value; and a bound on the variance that sampling adds to the total.
        """
        taken = np.bincount(self.line, self.cases * effect) / np.bincount(self.line, self.cases)
        excess = self.cases * (effect - np.average(effect, weights=self.cases))
        takers = np.bincount(self.value, self.cases, own.max() + 1)[own]
        given = np.bincount(self.value, excess, own.max() + 1)[own] / np.where(takers, takers, 1)
        return taken, given, self.skipped * float(excess @ excess)


def shuffle(count: Ints, values: Ints, value_count: Array, random: np.random.Generator) -> Swaps:
    """Deal `values`, each held by `value_count` cases, at random to lines of `count` cases.

    Where it is no more work, the result is the exact average over every possible shuffle.
    """
    distinct, place = np.unique(values, return_inverse=True)
    holders = np.bincount(place, value_count).astype(float)
    rate = min(max(MAX_CASES, len(count)) / count.sum(), 1)
    pieces = np.ceil(count * rate).astype(np.int64)
    n_shuffles = min(-(-WANTED_MOVES // pieces.sum()), MAX_SHUFFLES)
    if len(count) * (len(distinct) - 1) <= n_shuffles * pieces.sum():
        line, which = np.divmod(np.arange(len(count) * len(distinct)), len(distinct))
        return Swaps(line, distinct[which], count[line] * holders[which] / holders.sum())
    line = np.tile(np.repeat(np.arange(len(count)), pieces), n_shuffles)
    dealt = [_deal(holders, pieces.sum(), random) for _ in range(n_shuffles)]
    cases = count[line] / (pieces[line] * n_shuffles)
    return Swaps(line, distinct[np.concatenate(dealt)], cases, skipped=1 - rate)


def _deal(holders: Floats, size: int, random: np.random.Generator) -> Ints:
    """The values of `size` evenly spaced cases, in a random order: of all, if there are so many."""
    ends = holders.cumsum()
    cases = (np.arange(size) + random.random()) * (ends[-1] / size)
    return random.permutation(np.searchsorted(ends[:-1], cases, side="right"))


class _Rises(NamedTuple):
    """What shuffling one block does to the loss of each of the held-out `cases`.

    `taken` is the mean rise when it takes another's value, and `given` the mean rise, less the
    overall one, when others take its value. `noise` is the variance that subsampling adds to the
    total of all the cases' rises.
    """

    cases: Ints
    taken: Floats
    given: Floats
    noise: float


class _Moves(NamedTuple):
    """One block's swaps, each line's `own` value, and a `donor` row for each `changed` swap."""

    swaps: Swaps
    own: Ints
    changed: Ints
    donor: Ints

    @property
    def line(self) -> Ints:
        return self.swaps.line[self.changed]

    def summarise(self, rise: Floats) -> tuple[Floats, Floats, float]:
        effect = np.zeros(len(self.swaps.line))
        effect[self.changed] = rise
        return self.swaps.summarise(effect, self.own)


@dataclass(frozen=True, eq=False)
class _Task:
    """A table to shuffle. `block_of` gives each column's block of linked predictors."""

    method: Method[Any]
    loss: Loss
    features: Features
    cases: Cases
    block_of: Ints
    seed: int

    def rises(self, model: Model[Any], held: Ints, stream: tuple[int, ...]) -> list[_Rises]:
        """For each block, the rises in the loss of the `held` lines."""
        cases, random = self.cases.take(held), np.random.default_rng([self.seed, *stream])
        donors = cases if count_units(cases) >= FEWEST_DONORS else self.cases
        before = self._losses(model, cases.row, cases.y, cases.row, np.zeros_like(held))
        # Encoding has a cost for each column however few the rows, so blocks share a prediction.
        blocks, together = np.unique(self.block_of), 1 + self._rows_at_once // len(held)
        found = []
        for start in range(0, len(blocks), together):
            batch = blocks[start : start + together]
            moves = [self._moves(block, cases, donors, random) for block in batch]
            sizes = [len(each.changed) for each in moves]
            line = np.concatenate([each.line for each in moves])
            donor = np.concatenate([each.donor for each in moves])
            after = self._losses(model, cases.row[line], cases.y[line], donor, batch.repeat(sizes))
            rises = np.split(after - before[line], np.cumsum(sizes)[:-1])
            found += [_Rises(held, *m.summarise(r)) for m, r in zip(moves, rises, strict=True)]
        return found

    @property
    def _rows_at_once(self) -> int:
        return min(ROWS_AT_ONCE, 1 + VALUES_AT_ONCE // max(len(self.block_of), 1))

    def _moves(
        self, block: int, cases: Cases, donors: Cases, random: np.random.Generator
    ) -> _Moves:
        columns = (self.features.values[i] for i in np.flatnonzero(self.block_of == block))
        values = distinct_rows(columns, self.features.n_rows)
        own = values.position[cases.row]
        swaps = shuffle(cases.count, values.position[donors.row], donors.represented, random)
        if cases.sampling_weight is not None:
            swaps = replace(swaps, cases=swaps.cases * cases.sampling_weight[swaps.line])
        changed = np.flatnonzero(swaps.value != own[swaps.line])
        return _Moves(swaps, own, changed, values.example[swaps.value[changed]])

    def _losses(
        self, model: Model[Any], rows: Ints, y: Array, donors: Ints, blocks: Ints
    ) -> Floats:
        """The loss of each row and response, with a block's columns taken from a donor's row."""
        losses = np.empty(len(rows))
        for start in range(0, len(rows), self._rows_at_once):
            part = slice(start, start + self._rows_at_once)
            keys = [blocks[part], rows[part], donors[part]]
            distinct = distinct_rows(keys, len(keys[0]))
            x = self._mix(*(key[distinct.example] for key in keys))
            predicted = average_unseen(x, lambda x: model.predict(self.method.encode(x))[0])
            losses[part] = self.loss(predicted, distinct.position, y[part])
        return losses

    def _mix(self, blocks: Ints, rows: Ints, donors: Ints) -> Features:
        x = self.features.take(rows)
        for i in np.flatnonzero(np.isin(self.block_of, blocks)):
            moved = blocks == self.block_of[i]
            x.values[i][moved] = self.features.values[i][donors[moved]]
        return x


def count_units(cases: Cases) -> int:
    """The groups, or the cases if there are none."""
    return int(cases.count.sum()) if cases.unit is None else len(np.unique(cases.unit))


def _on_fold(task: _Task, model: Model[Any], fold: Fold) -> list[_Rises]:
    return task.rises(model, np.flatnonzero(fold.held_out(task.cases)), fold)


def _pool(parts: Sequence[_Rises], cases: Cases, level: float) -> tuple[float, float, float]:
    """The mean rise over the cases and repeats, and the ends of its interval.

    The mean is over pairs of cases, so each one sways it both as a taker and as a giver.
    """
    used, place = np.unique(np.concatenate([part.cases for part in parts]), return_inverse=True)
    times, cases = np.bincount(place), cases.take(used)
    taken = np.bincount(place, np.concatenate([part.taken for part in parts])) / times
    given = np.bincount(place, np.concatenate([part.given for part in parts])) / times
    n_cases, n_units = cases.represented.sum(), count_units(cases)
    estimate = taken @ cases.represented / n_cases
    if n_units < 2:
        return estimate, np.nan, np.nan
    influence, alike = by_unit(cases.weighted(taken + given - estimate), cases.count, cases.unit)
    noise = sum(part.noise for part in parts) / times.mean() ** 2
    variance = fold_inflation(len(parts)) * (influence**2 @ alike) * n_units / (n_units - 1)
    freedom = min(degrees_of_freedom(cases.represented, cases.unit), n_units - 1)
    quantile = special.stdtrit(freedom, (1 + level) / 2)
    reach = (quantile + skewed_reach(influence, alike, quantile)) * np.sqrt(variance + noise)
    # The rule of three: a kind of case that n draws missed may yet have a share of 3 / n.
    rises, sizes = (
        by_unit(each, cases.represented, cases.unit)[0] for each in (taken, 0 * taken + 1)
    )
    unseen = -np.log1p(-level) / n_units * abs(rises / sizes).max()
    below, above = np.maximum(reach / n_cases, unseen)
    return estimate, estimate - below, estimate + above
