"""New rows, read as the training rows were."""

import inspect
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.data.columns import (
    Columns,
    is_factor,
    read_as,
    read_column,
    read_labels,
    spelt_numbers,
    take_rows,
    where_missing,
)
from mushstat.data.distinct import distinct_rows
from mushstat.data.factors import led_by
from mushstat.data.frames import as_cases, as_frame, get_column
from mushstat.data.screening import Finding, heed, number_remedy, screen_numbers, screen_range
from mushstat.data.weights import read_weights
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import CaseTable
from mushstat.design.features import Features
from mushstat.design.notes import count_cases
from mushstat.design.response import as_trials, evaluate_response
from mushstat.design.survey import SurveyColumns, read_survey
from mushstat.design.tabulating import merge_rows
from mushstat.design.unseen import check_unseen
from mushstat.errors import MushstatError, listing, warn
from mushstat.formula.bases import BSpline
from mushstat.formula.expressions import Interpreter


@dataclass(frozen=True, eq=False)
class NewRows:
    """The distinct rows that can be scored, and each new row's place among them (-1 for none)."""

    features: Features
    position: Ints
    index: pd.Index

    def spread(self, values: Array) -> Floats:
        """A line for each new row from a line for each distinct one; NaN where there is none."""
        blank = np.full((1, *values.shape[1:]), np.nan)
        return np.concatenate([values, blank])[self.position]

    def only(self, rows: Bools) -> Self:
        """With every other new row unscored."""
        position = np.where(rows, self.position, -1)
        used = np.unique(position[position >= 0])
        place = np.where(position >= 0, np.searchsorted(used, position), -1)
        return replace(self, features=self.features.take(used), position=place)


def read_rows(blueprint: Blueprint, new: Any, unseen: str = "error") -> NewRows:
    """Rows to predict. They need only the predictors' columns."""
    frame = as_frame(_without_made_up_rows(new), "new")
    columns = _conform(blueprint, frame, blueprint.inputs)
    heed(screen_inputs(blueprint, columns, np.broadcast_to(np.int64(1), len(frame))))
    return encode_rows(blueprint, columns, frame.index, unseen)


def encode_rows(blueprint: Blueprint, columns: Columns, index: pd.Index, unseen: str) -> NewRows:
    """`read_rows`, for columns that have been read."""
    distinct = distinct_rows((columns[name] for name in blueprint.inputs), len(index))
    rows = take_rows(columns, distinct.example)
    features, scorable = _encode(blueprint, rows, len(distinct.example), unseen)
    place = np.where(scorable, np.cumsum(scorable) - 1, -1)
    return NewRows(features, place[distinct.position], index)


def _without_made_up_rows(new: object) -> object:
    """`new`, emptied if it is the rows that ``map_partitions`` invents to learn a result's type.

    Their labels are none that a model has seen.
    """
    if isinstance(new, pd.DataFrame) and len(new) == 2:
        for caller, _ in traceback.walk_stack(inspect.currentframe()):
            if caller.f_code.co_name == "emulate" and caller.f_globals["__name__"].startswith(
                "dask."
            ):
                return new.iloc[:0]
    return new


def read_labelled(blueprint: Blueprint, new: Any, unseen: str = "error") -> CaseTable:
    """Rows to score against their response, with their weights and groups if they have them."""
    frame = as_cases(new, "new")
    variable, outcome = blueprint.formula.response, blueprint.outcome
    assert variable is not None
    assert outcome is not None
    read = take_rows(_conform(blueprint, frame, variable.columns), np.arange(len(frame)))
    response = evaluate_response(blueprint.formula, Interpreter(read, blueprint.learnt))
    if blueprint.trials is not None:
        trials = get_column(frame, blueprint.trials, "Weights column")
        counted = read_weights(trials, ~where_missing(response.values)).astype(float)
        response = as_trials(outcome.name, response.values, counted)
    weights, *named = (
        c if c in frame.columns else None for c in (blueprint.weights, *blueprint.survey_columns)
    )
    sampling, survey = SurveyColumns(*named), None
    if sampling.sampling_weights or sampling.strata:
        labelled = ~where_missing(response.values)
        counts = read_weights(frame[weights], labelled) if weights else labelled.astype(np.int64)
        survey = read_survey(frame, sampling, counts)
    columns = _conform(blueprint, frame, blueprint.inputs)
    rows = merge_rows(frame, columns, response, sampling.groups, weights, survey=survey)
    rows = rows.keep(~where_missing(rows.response) & rows.has_weight)
    heed(screen_inputs(blueprint, rows.columns, rows.cases.count))
    features, scorable = _encode(blueprint, rows.columns, len(rows.cases), unseen)
    if not scorable.any():
        raise MushstatError(
            f"No new row has both a value of {outcome.name!r} and predictors that can be scored."
        )
    if not scorable.all():
        warn(
            f"{count_cases(rows.cases.count[~scorable].sum())} of {rows.cases.count.sum():,} "
            "cannot be scored, for a missing value or an unseen level. Such cases are left out."
        )
    return rows.keep(scorable).tabulate(features, blueprint.inputs, outcome)


def _conform(blueprint: Blueprint, frame: pd.DataFrame, names: tuple[str, ...]) -> Columns:
    """The columns, each of the type that it had in training whatever this batch looks like."""
    columns, absent = {}, set(blueprint.formula.grouping_columns) - set(frame.columns)
    for name in names:
        values = pd.Series(np.nan, frame.index) if name in absent else get_column(frame, name)
        dtype = blueprint.dtypes[name]
        if dates := blueprint.dates(name):
            columns[name] = dates.read(values)
        elif not isinstance(dtype, pd.CategoricalDtype):
            columns[name] = _as_numbers(read_column(values, declared=True))
        elif (known := read_as(values, dtype)) is not None:
            columns[name] = known
        else:
            levels = dtype.categories.tolist()
            columns[name] = led_by(read_labels(values), levels, bool(dtype.ordered))
    return columns


def screen_inputs(blueprint: Blueprint, columns: Columns, counts: Ints) -> Iterator[Finding]:
    """The findings on the numbers that the predictors read. Training has settled the factors."""
    variables = [p.variable for p in blueprint.predictors if not p.variable.declares_factor]
    for name in dict.fromkeys(name for variable in variables for name in variable.columns):
        if not is_factor(values := columns[name]):
            known, dates = blueprint.ranges.get(name), blueprint.dates(name)
            codes = list(screen_numbers(values, counts))
            far = screen_range(values, counts, known, dates) if known else ()
            yield from codes
            yield from (each for each in far if not codes or each.level != codes[0].level)


def _as_numbers(values: pd.Series) -> pd.Series:
    if not is_factor(values):
        return values
    numbers, strays = spelt_numbers(values)
    if strays:
        raise MushstatError(
            f"Column {values.name!r} held numbers in training, but now has {listing(strays, 3)}. "
            f"{number_remedy(strays)}."
        )
    return numbers


def _encode(
    blueprint: Blueprint, columns: Columns, n_rows: int, unseen: str
) -> tuple[Features, Bools]:
    check_unseen(unseen)
    strict = columns if blueprint.na_action == "fail" else {}
    may_not_miss = [name for name in strict if name not in blueprint.formula.grouping_columns]
    if gaps := [name for name in may_not_miss if where_missing(columns[name]).any()]:
        raise MushstatError(
            f"na_action='fail', and the new rows have missing values in {listing(gaps)}. "
            "Fill or drop them."
        )
    features, scorable = blueprint.encode(columns, n_rows, unseen)
    for column, values in zip(features.layout.columns, features.values, strict=True):
        if isinstance(column.coding, BSpline) and not column.coding.natural:
            low, high = column.coding.knots[0], column.coding.knots[-1]
            if len(outside := values[(values < low) | (values > high)]):
                warn(
                    f"{column.name} is extrapolated to {outside[0]:g}, outside its training range "
                    f"of {low:g} to {high:g}. Treat such predictions with care, or use ns()."
                )
    return features, scorable
