"""A user's labelled rows, merged where they are alike, and the case table that they give."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Ints
from mushstat.data.columns import Columns, codes_of, read_labels, take_frame, take_rows
from mushstat.data.distinct import distinct_rows
from mushstat.data.frames import get_column
from mushstat.data.screening import heed, screen_groups
from mushstat.data.weights import read_weights
from mushstat.design.cases import Cases, CaseTable, Origins
from mushstat.design.features import Features
from mushstat.errors import MushstatError
from mushstat.outcomes.classes import Classes


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows that are alike in predictors, response, group and folds, with a count for each.

    `cases.row` points into `columns`, and `cases.label` holds codes of the response's values,
    -1 where it is missing. `position` is each user row's place in `cases`, -1 once dropped.
    """

    columns: Columns
    cases: Cases
    position: Ints
    index: pd.Index
    weights: Ints | None
    group_labels: pd.Index | None

    @property
    def n_rows(self) -> int:
        """The number of merged rows."""
        return len(self.cases.row)

    def keep(self, kept: Bools) -> Self:
        """Only these cases."""
        if kept.all():
            return self
        place = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        cases = replace(self.cases.take(kept), row=np.arange(kept.sum()))
        columns = take_rows(self.columns, np.flatnonzero(kept))
        return replace(self, columns=columns, cases=cases, position=place[self.position])

    def relabel(self, lookup: Ints) -> Self:
        """With each label replaced by its entry in `lookup`."""
        return replace(self, cases=replace(self.cases, label=lookup[self.cases.y]))


def gather_cases(
    data: pd.DataFrame,
    columns: Columns,
    labels: Ints,
    groups: str | None,
    weights: str | None,
    folds: Ints | None = None,
) -> Cases:
    """Merge the rows of `data`, given its predictors' columns as read and its response codes."""
    labelled = labels >= 0
    counts = None if weights is None else _read_counts(data, weights, labelled)
    group, group_labels = (None, None) if groups is None else read_groups(data, groups, labelled)
    fold = np.empty((0, len(data)), dtype=np.int32) if folds is None else folds
    keys: list[pd.Series | Ints] = [
        *columns.values(),
        labels,
        *([] if group is None else [group]),
        *fold,
    ]
    distinct = distinct_rows(keys, len(data))
    example = distinct.example
    cases = Cases(
        row=np.arange(len(example)),
        label=labels[example].astype(np.int64),
        count=distinct.total(counts),
        group=None if group is None else group[example],
        fold=fold[:, example],
    )
    position = distinct.position.astype(np.int32)
    cases = Cases(take_rows(columns, example), cases, position, data.index, counts, group_labels)
    return cases.keep(cases.count > 0)


def _read_counts(data: pd.DataFrame, name: str, used: Bools) -> Ints:
    counts = read_weights(get_column(data, name, "Weights column"), used)
    if used.any() and not counts.any():
        raise MushstatError(f"Every weight in {name!r} is zero. Give some row a count.")
    return counts


def read_groups(data: pd.DataFrame, name: str, used: Bools) -> tuple[Ints, pd.Index]:
    """The code of each row's group, and the codes' labels. Rows not `used` may have none."""
    given = get_column(data, name, "Groups column")
    heed(screen_groups(given))
    factor = read_labels(given)
    codes = codes_of(factor)
    if n_missing := int((used & (codes < 0)).sum()):
        raise MushstatError(
            f"Groups column {name!r} is missing in {n_missing:,} of the rows. "
            "Give every row a group, or drop those rows."
        )
    return codes, factor.cat.categories


def tabulate(
    cases: Cases, features: Features, inputs: Iterable[str], outcome: Classes
) -> CaseTable:
    """The case table over the `inputs`. `cases` have a row of `features` each, and classes."""
    columns = {name: cases.columns[name] for name in inputs}
    rows = distinct_rows(columns.values(), features.n_rows)
    frame = take_frame(columns, rows.example)
    group, labels = cases.cases.group, cases.group_labels
    if group is not None and labels is not None:
        present, group = np.unique(group, return_inverse=True)
        labels = labels[present]
    cases = replace(cases.cases, row=rows.position, group=group)
    origins = _trace(cases, cases)
    return CaseTable(outcome, frame, features.take(rows.example), _merge(cases), origins, labels)


def _merge(cases: Cases) -> Cases:
    group: Iterable[Ints] = [] if cases.group is None else [cases.group]
    distinct = distinct_rows([cases.row, cases.y, *group, *cases.fold], len(cases.row))
    return replace(cases.take(distinct.example), count=distinct.total(cases.count))


def _trace(cases: Cases, cases: Cases) -> Origins:
    used = cases.position >= 0
    if cases.weights is not None:
        used &= cases.weights > 0
    position = cases.position if used.all() else cases.position[used]
    row, label = (v.astype(np.int32)[position] for v in (cases.row, cases.y))
    index = cases.index.copy(deep=True) if used.all() else cases.index[used]
    count = None if cases.weights is None else cases.weights[used]
    group = None if cases.group is None else cases.group.astype(np.int32)[position]
    fold = cases.fold.astype(np.int32)[:, position] if len(cases.fold) else None
    return Origins(index, row, label, count, group, fold)
