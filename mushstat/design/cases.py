"""The data as distinct rows of predictors, and a long table of the cases that have each."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.data.distinct import Distinct, distinct_rows
from mushstat.design.features import Features
from mushstat.outcomes.outcome import Outcome

# The key in ``attrs`` under which `mushstat.split` notes how many counted cases it dealt.
DEALT_FROM = "split_cases"


@dataclass(frozen=True, eq=False)
class Cases:
    """A line for each set of cases that are alike in all of these, with their `count`.

    Attributes
    ----------
    row
        The distinct row of predictors.
    y
        The response, as the outcome encodes it.
    count
        A whole number, which folds and bootstraps may split.
    group
        Codes from 0 in the groups' sorted order, or None without groups.
    fold
        A row for each repeat, holding the fold in which each case is held out. It is negative
        where the repeat never holds the case out, and has no rows before folds are drawn.
    copies
        Codes of the sets of copied rows, or None if there are none. A set takes in whole groups.
    weight
        The real, positive weight of each one case, or None if all weigh the same.
    """

    row: Ints
    y: Array
    count: Ints
    group: Ints | None
    fold: Ints
    copies: Ints | None = None
    weight: Floats | None = None

    def __len__(self) -> int:
        return len(self.row)

    @property
    def unit(self) -> Ints | None:
        """What folds and bootstraps keep whole, or None if each case stands alone."""
        return self.group if self.copies is None else self.copies

    @property
    def total_weight(self) -> Array:
        """The weight of all of each line's cases together."""
        return self.count if self.weight is None else self.count * self.weight

    def take(self, lines: Ints | Bools) -> Self:
        """The given lines."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        taken = {
            name: part[lines] if part.ndim == 1 else part[:, lines]
            for name, part in parts.items()
            if hasattr(part, "ndim")
        }
        return replace(self, **taken)

    def alike(self, *rows: pd.Series | Array) -> Distinct:
        """The sets of lines that agree in `rows`, which stand in for `row`, and in all else."""
        parts = (self.y, self.weight, self.group, *self.fold)
        return distinct_rows([*rows, *(part for part in parts if part is not None)], len(self))

    def merge(self, sets: Distinct) -> "Cases":
        """A line for each of the `sets`, with all its cases."""
        first = self.take(sets.example)
        parts = {field.name: getattr(first, field.name) for field in fields(Cases)}
        return replace(Cases(**parts), count=sets.total(self.count))

    def pooled(self) -> "Cases":
        """With neighbouring lines joined where only their group or fold tells them apart."""
        is_new = np.arange(len(self)) == 0
        for part in (self.row, self.y, *([] if self.weight is None else [self.weight])):
            is_new[1:] |= part[1:] != part[:-1]
        loose = replace(self, group=None, copies=None, fold=self.fold[:0])
        return loose.merge(Distinct(np.cumsum(is_new) - 1, np.flatnonzero(is_new)))

    def compact(self) -> tuple[Ints, Self]:
        """The rows that have cases, and the cases with `row` pointing among those."""
        is_used = np.bincount(self.row) > 0
        return np.flatnonzero(is_used), replace(self, row=(np.cumsum(is_used) - 1)[self.row])

    def as_trials(self) -> "Cases":
        """A case for each trial, from lines whose `y` is a share of their `weight` in trials."""
        assert self.weight is not None
        events = np.rint(self.y * self.weight)
        counts = np.column_stack([self.weight - events, events]).astype(np.int64)
        line, y = np.nonzero(counts)
        cases = replace(self.take(line), y=y, count=self.count[line] * counts[line, y], weight=None)
        return cases.merge(cases.alike(cases.row))

    def tally(self, n_rows: int, n_classes: int) -> Ints:
        """The cases by row and class."""
        flat = np.bincount(self.row * n_classes + self.y, self.count, n_rows * n_classes)
        return flat.astype(np.int64).reshape(n_rows, n_classes)


@dataclass(frozen=True, eq=False, kw_only=True)
class Origins(Cases):
    """A line for each of the user's rows that was used, in the user's order, with its `index`.

    `fold` has rows only if the user gave the folds. `is_counted` says whether there were weights,
    and `dealt_from` how many cases `mushstat.split` dealt them from, if it did.
    """

    index: pd.Index
    is_counted: bool
    dealt_from: int | None = None


@dataclass(frozen=True, eq=False)
class CaseTable:
    """Labelled data, reduced. The order of rows and cases does not depend on the user's.

    Attributes
    ----------
    frame
        The distinct rows of the columns that the predictors read: categoricals and float64,
        with their missing values. `Blueprint.encode` turns these into `features`.
    origins
        None where the rows stayed on a cluster.
    group_labels
        What the codes in `cases.group` stand for.
    binomial_rows
        For `Trials`, the rows before their trials were made cases: `y` is the share of events and
        `weight` the number of trials, as in `origins`. R's ``glm`` takes each as one observation.
    """

    outcome: Outcome
    frame: pd.DataFrame
    features: Features
    cases: Cases
    origins: Origins | None = None
    group_labels: pd.Index | None = None
    binomial_rows: Cases | None = None

    @cached_property
    def counts(self) -> Ints:
        """The cases by row and class, where the outcome is `Classes`."""
        return self.cases.tally(self.features.n_rows, self.outcome.width)

    @cached_property
    def sizes(self) -> Ints:
        """The cases in each distinct row."""
        return np.bincount(self.cases.row, self.cases.count, self.features.n_rows).astype(np.int64)

    @property
    def n_cases(self) -> int:
        """The number of cases, weights included."""
        return int(self.cases.count.sum())
