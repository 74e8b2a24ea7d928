"""The data as distinct rows of predictors, and a long table of the cases that have each."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools, Ints
from mushstat.data.distinct import Distinct, distinct_rows
from mushstat.design.features import Features
from mushstat.outcomes.classes import Classes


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
    """

    row: Ints
    y: Array
    count: Ints
    group: Ints | None
    fold: Ints
    copies: Ints | None = None

    def __len__(self) -> int:
        return len(self.row)

    @property
    def unit(self) -> Ints | None:
        """What folds and bootstraps keep whole, or None if each case stands alone."""
        return self.group if self.copies is None else self.copies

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
        described = (part for part in (self.y, self.group, *self.fold) if part is not None)
        return distinct_rows([*rows, *described], len(self))

    def merge(self, sets: Distinct) -> "Cases":
        """A line for each of the `sets`, with all its cases."""
        first = self.take(sets.example)
        parts = {field.name: getattr(first, field.name) for field in fields(Cases)}
        return replace(Cases(**parts), count=sets.total(self.count))

    def pooled(self) -> "Cases":
        """With neighbouring lines joined where only their group or fold tells them apart."""
        is_new = np.ones(len(self), dtype=bool)
        is_new[1:] = (self.row[1:] != self.row[:-1]) | (self.y[1:] != self.y[:-1])
        loose = replace(self, group=None, copies=None, fold=self.fold[:0])
        return loose.merge(Distinct(np.cumsum(is_new) - 1, np.flatnonzero(is_new)))

    def compact(self) -> tuple[Ints, Self]:
        """The rows that have cases, and the cases with `row` pointing among those."""
        is_used = np.bincount(self.row) > 0
        return np.flatnonzero(is_used), replace(self, row=(np.cumsum(is_used) - 1)[self.row])

    def tally(self, n_rows: int, n_classes: int) -> Ints:
        """The cases by row and class."""
        flat = np.bincount(self.row * n_classes + self.y, self.count, n_rows * n_classes)
        return flat.astype(np.int64).reshape(n_rows, n_classes)


@dataclass(frozen=True, eq=False, kw_only=True)
class Origins(Cases):
    """A line for each of the user's rows that was used, in the user's order, with its `index`.

    `fold` has rows only if the user gave the folds. `is_counted` says whether there were weights.
    """

    index: pd.Index
    is_counted: bool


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
    """

    outcome: Classes
    frame: pd.DataFrame
    features: Features
    cases: Cases
    origins: Origins | None = None
    group_labels: pd.Index | None = None

    @cached_property
    def counts(self) -> Ints:
        """The cases by row and class."""
        return self.cases.tally(self.features.n_rows, self.outcome.width)

    @property
    def n_cases(self) -> int:
        """The number of cases, weights included."""
        return int(self.cases.count.sum())
