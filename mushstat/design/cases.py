"""The data as distinct rows of predictors, and a long table of the cases that have each."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.data.distinct import Distinct, distinct_rows
from mushstat.data.weights import WEIGHT_BITS
from mushstat.design.features import Features
from mushstat.outcomes.outcome import Outcome
from mushstat.stats.survey import SurveyDesign
from mushstat.stats.weighted import rounded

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
        The real, positive weight of each one case in a fit, or None if all weigh the same. It is
        the product of its `precision` and its `sampling_weight`.
    sampling_weight
        What weights a case in every score and summary too; their mean is about 1. Or None.
    stratum, stratum_size
        As in `SurveyDesign`, or None if the cases come from no survey.
    """

    row: Ints
    y: Array
    count: Ints
    group: Ints | None
    fold: Ints
    copies: Ints | None = None
    weight: Floats | None = None
    sampling_weight: Floats | None = None
    stratum: Ints | None = None
    stratum_size: Ints | None = None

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

    @property
    def represented(self) -> Array:
        """What each line's cases count for in scores and summaries: `count`, weighted."""
        return self.weighted(self.count)

    @property
    def precision(self) -> Floats:
        """The precision weight of one case of each line, or its number of trials."""
        if self.weight is None:
            return np.ones(len(self))
        # Beside a sampling weight there can only be trials.
        sampling = self.sampling_weight
        return self.weight if sampling is None else np.rint(self.weight / sampling)

    @property
    def design(self) -> SurveyDesign | None:
        """The survey design of which the cases are a domain, if there is one."""
        if self.stratum is None or self.stratum_size is None:
            return None
        parts = self.sampling_weight, self.group, self.stratum, self.stratum_size
        return SurveyDesign(self.count, *parts)

    @property
    def unit_strata(self) -> Ints | None:
        """The strata within which folds and bootstraps draw each `unit`, if there are several."""
        is_nested = self.stratum is not None and self.copies is None and np.ptp(self.stratum) > 0
        return self.stratum if is_nested else None

    def weighted(self, values: Array) -> Array:
        """Values by line, times the sampling weights."""
        return values if self.sampling_weight is None else (values.T * self.sampling_weight).T

    def with_mean_weight_one(self) -> Self:
        """With the sampling weights scaled, and made part of a `weight` that as yet lacks them."""
        if self.sampling_weight is None:
            return self
        mean = np.average(self.sampling_weight, weights=self.count)
        scaled = self.sampling_weight / rounded(np.asarray(mean), WEIGHT_BITS)
        weight = scaled if self.weight is None else scaled * self.weight
        return replace(self, weight=weight, sampling_weight=scaled)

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
        parts = (self.y, self.weight, self.sampling_weight, self.stratum, self.group, *self.fold)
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
        loose = replace(
            self, group=None, copies=None, stratum=None, stratum_size=None, fold=self.fold[:0]
        )
        return loose.merge(Distinct(np.cumsum(is_new) - 1, np.flatnonzero(is_new)))

    def compact(self) -> tuple[Ints, Self]:
        """The rows that have cases, and the cases with `row` pointing among those."""
        is_used = np.bincount(self.row) > 0
        return np.flatnonzero(is_used), replace(self, row=(np.cumsum(is_used) - 1)[self.row])

    def as_trials(self) -> "Cases":
        """A case for each trial, from lines whose `y` is a share of their `precision` in trials."""
        events = np.rint(self.y * self.precision)
        counts = np.column_stack([self.precision - events, events]).astype(np.int64)
        line, y = np.nonzero(counts)
        cases = self.take(line)
        cases = replace(
            cases, y=y, count=cases.count * counts[line, y], weight=cases.sampling_weight
        )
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

    @cached_property
    def represented(self) -> Floats:
        """`Cases.represented` by distinct row: what weights an average over the cases."""
        cases = self.cases
        return np.bincount(cases.row, cases.represented, self.features.n_rows).astype(float)

    @property
    def n_cases(self) -> int:
        """The number of cases, weights included."""
        return int(self.cases.count.sum())
