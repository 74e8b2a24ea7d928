"""A user's labelled rows, merged where they are alike, and the case table that they give."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Ints
from mushstat.data.columns import (
    Columns,
    codes_of,
    is_factor,
    take_frame,
    take_rows,
    where_missing,
)
from mushstat.data.distinct import distinct_rows
from mushstat.data.frames import get_column
from mushstat.data.weights import check_total, read_real_weights, read_weights
from mushstat.design.cases import Cases, CaseTable, Origins
from mushstat.design.features import Features
from mushstat.design.response import Response
from mushstat.design.survey import Survey, read_groups
from mushstat.errors import MushstatError
from mushstat.outcomes.classes import Trials
from mushstat.outcomes.outcome import Outcome


@dataclass(frozen=True, eq=False)
class MergedRows:
    """Rows that are alike in predictors, response, group and folds, before anything is learnt.

    `columns`, `response` and `cases` have a line for each. `position` is each user row's line, -1
    once it is dropped.
    """

    columns: Columns
    response: pd.Series
    cases: Cases
    position: Ints
    index: pd.Index
    weights: Ints | None
    group_labels: pd.Index | None
    is_remote: bool = False
    dealt_from: int | None = None

    def keep(self, kept: Bools) -> Self:
        """Only these lines."""
        if kept.all():
            return self
        place = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        return replace(
            self,
            columns=take_rows(self.columns, np.flatnonzero(kept)),
            response=self.response[kept],
            cases=self.cases.take(kept),
            position=place[self.position],
        )

    @property
    def has_weight(self) -> Bools:
        """Which lines have no weight of 0."""
        weights = (w for w in (self.cases.weight, self.cases.sampling_weight) if w is not None)
        return np.asarray(np.all([self.cases.count > 0, *(w > 0 for w in weights)], axis=0))

    def single_cases(self, split: Bools) -> Self:
        """With a line for each case of these lines. Their counted rows are repeated likewise."""
        copies = np.where(split, self.cases.count, 1)
        lines = np.repeat(np.arange(len(copies)), copies)
        cases = replace(self.cases.take(lines), count=np.where(split, 1, self.cases.count)[lines])
        weights = _ones(len(self.position)) if self.weights is None else self.weights
        is_split = np.append(split, False)[self.position]
        rows = np.repeat(np.arange(len(weights)), np.where(is_split, weights, 1))
        position, is_split = self.position[rows], is_split[rows]
        turn = pd.Series(position).groupby(position).cumcount().to_numpy() * is_split
        return replace(
            self,
            columns=take_rows(self.columns, lines),
            response=self.response.iloc[lines],
            cases=cases,
            position=np.append(np.cumsum(copies) - copies, -1)[position] + turn,
            index=self.index[rows],
            weights=None if self.weights is None else np.where(is_split, 1, weights[rows]),
        )

    def as_given(self, weights: str | None) -> pd.DataFrame:
        """The `columns` of the user's rows that are used, and their counts under that name."""
        origins = self._trace(replace(self.cases, row=np.arange(len(self.cases))))
        frame = take_frame(self.columns, origins.row).set_axis(origins.index)
        return frame.assign(**{weights: origins.count}) if weights else frame

    def tabulate(self, features: Features, inputs: Iterable[str], outcome: Outcome) -> CaseTable:
        """The case table over the `inputs`, given the `features` of each line."""
        columns = {name: self.columns[name] for name in inputs}
        rows = distinct_rows(columns.values(), features.n_rows)
        group, labels = self.cases.group, self.group_labels
        if group is not None and labels is not None:
            present, group = np.unique(group, return_inverse=True)
            labels = labels[present]
        lines = replace(self.cases, row=rows.position, y=outcome.encode(self.response), group=group)
        lines = lines.with_mean_weight_one()
        cases, frame = lines, take_frame(columns, rows.example)
        if not np.array_equal(rows.example, np.arange(len(lines))):
            cases, features = lines.merge(lines.alike(lines.row)), features.take(rows.example)
        origins = None if self.is_remote else self._trace(lines)
        table = CaseTable(outcome, frame, features, cases, origins, labels)
        if isinstance(outcome, Trials):
            check_total(outcome.name, float(cases.count @ cases.precision))
            return replace(table, cases=cases.as_trials(), binomial_rows=cases)
        return table

    def _trace(self, lines: Cases) -> Origins:
        used = self.position >= 0
        if self.weights is not None:
            used &= self.weights > 0
        position = self.position if used.all() else self.position[used]
        # Narrow types, since there is a line for every one of the user's rows.
        parts: dict[str, Any] = {"group": None} | {
            name: (part.astype(np.int32) if part.dtype.kind == "i" else part)[..., position]
            for name, part in vars(lines).items()
            if part is not None and name != "count"
        }
        return Origins(
            **parts,
            count=_ones(len(position)) if self.weights is None else self.weights[used],
            index=self.index.copy(deep=True) if used.all() else self.index[used],
            is_counted=self.weights is not None,
            dealt_from=self.dealt_from,
        )


def merge_rows(
    data: pd.DataFrame,
    columns: Columns,
    response: Response,
    groups: str | None,
    weights: str | None,
    precision_weights: str | None = None,
    folds: Ints | None = None,
    *,
    survey: Survey | None = None,
    imputes: bool = False,
) -> MergedRows:
    """Merge the rows of `data`, given its predictors' columns and its response as read.

    A row with no response needs no weight or group, unless the fit `imputes` its response.
    """
    values, weight = response
    labelled = ~where_missing(values) | imputes
    if precision_weights is not None:
        weight = read_real_weights(get_column(data, precision_weights, "Weights column"), labelled)
    counts = None if weights is None else _read_counts(data, weights, labelled)
    group, group_labels = (survey.design.group, survey.group_labels) if survey else (None, None)
    if groups is not None and not survey:
        group, group_labels = read_groups(data, groups, labelled)
    rows = Cases(
        row=_ones(len(data)),
        y=codes_of(values) if is_factor(values) else values.to_numpy(),
        count=_ones(len(data)) if counts is None else counts,
        group=group,
        fold=np.empty((0, len(data)), dtype=np.int32) if folds is None else folds,
        weight=weight,
    )
    if design := survey and survey.design:
        rows = replace(
            rows,
            sampling_weight=design.weight,
            stratum=design.stratum,
            stratum_size=design.stratum_size,
        )
    sets = rows.alike(*columns.values())
    cases, position = rows.merge(sets), sets.position.astype(np.int32)
    lines = take_rows(columns, sets.example), values.iloc[sets.example]
    merged = MergedRows(*lines, cases, position, data.index, counts, group_labels)
    return merged.keep(cases.count > 0)


def _ones(n_rows: int) -> Ints:
    return np.broadcast_to(np.int32(1), n_rows)


def _read_counts(data: pd.DataFrame, name: str, used: Bools) -> Ints:
    counts = read_weights(get_column(data, name, "Weights column"), used)
    if used.any() and not counts.any():
        raise MushstatError(f"Every weight in {name!r} is zero. Give some row a count.")
    return counts
