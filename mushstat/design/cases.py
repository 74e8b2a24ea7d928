"""The case table: the data as distinct rows, and how many cases of each class have each."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Ints
from mushstat.design.features import Features
from mushstat.outcomes.classes import Classes


@dataclass(frozen=True, eq=False)
class Cases:
    """Cases that are alike in row, class, group and fold, with how many there are of each.

    Attributes
    ----------
    row
        The distinct row.
    label
        The position of the class in `Classes.classes`.
    group
        Codes from 0 in the groups' sorted order, or None without groups.
    fold
        A row for each repeat, holding the fold in which each case is held out. It is negative
        where the repeat never holds the case out, and has no rows before folds are drawn.
    copies
        Codes of the sets of copied rows, or None if there are none. A set takes in whole groups.
    """

    row: Ints
    label: Ints
    count: Ints
    group: Ints | None
    fold: Ints
    copies: Ints | None = None

    @property
    def unit(self) -> Ints | None:
        """What folds and bootstraps keep whole, or None if each case stands alone."""
        return self.group if self.copies is None else self.copies

    def take(self, cases: Ints | Bools) -> Self:
        """The given cases."""
        return replace(
            self,
            row=self.row[cases],
            label=self.y[cases],
            count=self.count[cases],
            group=None if self.group is None else self.group[cases],
            fold=self.fold[:, cases],
            copies=None if self.copies is None else self.copies[cases],
        )

    def tally(self, n_rows: int, n_classes: int) -> Ints:
        """The cases by row and class."""
        flat = np.bincount(self.row * n_classes + self.y, self.count, n_rows * n_classes)
        return flat.astype(np.int64).reshape(n_rows, n_classes)


@dataclass(frozen=True, eq=False)
class Origins:
    """The user's rows that were used, in the user's order, for results that have a line for each.

    The arrays are as in `Cases`, but `count` is None without weights, and `fold` is None unless
    the user gave the folds.
    """

    index: pd.Index
    row: Ints
    label: Ints
    count: Ints | None
    group: Ints | None
    fold: Ints | None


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
        return self.cases.tally(self.features.n_rows, len(self.outcome.classes))

    @property
    def n_cases(self) -> int:
        """The number of cases, weights included."""
        return int(self.cases.count.sum())
