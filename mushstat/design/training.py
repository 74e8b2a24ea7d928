"""From a formula and a training frame to the blueprint and the case table."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.columns import Columns, codes_of, read_column, take_rows, where_missing
from mushstat.data.distinct import distinct_rows
from mushstat.data.frames import as_cases, get_column
from mushstat.data.remote import collect_counts, is_remote, read_header
from mushstat.data.screening import heed, screen_column
from mushstat.design.blueprint import Blueprint, count_cases, learn_blueprint
from mushstat.design.cases import CaseTable
from mushstat.design.features import Features
from mushstat.design.new_rows import NewRows, encode_rows
from mushstat.design.predictors import NA_ACTIONS
from mushstat.design.tabulating import MergedRows, merge_rows
from mushstat.errors import MushstatError, check_choice
from mushstat.formula.expressions import Interpreter
from mushstat.formula.formula import check_text, parse_formula
from mushstat.formula.functions import Learnt, Order
from mushstat.formula.variables import Variable
from mushstat.outcomes.classes import Classes, as_classes, learn_classes

# Given the frame and its response codes (-1 where missing), `Cases.fold` for each of its rows.
FoldMaker: TypeAlias = Callable[[pd.DataFrame, Ints], Ints]


def learn_design(
    formula: str,
    data: Any,
    *,
    groups: str | None = None,
    weights: str | None = None,
    positive: object = None,
    na_action: str = "keep",
    folds: FoldMaker | None = None,
) -> tuple[Blueprint, CaseTable]:
    """Learn the blueprint from the rows that have a response, and reduce those that it keeps."""
    formula, policy = check_text(formula), check_choice("na_action", na_action, NA_ACTIONS)
    frame = read_header(data) if is_remote(data) else _read_training_frame(data)
    groups, weights = _name(frame, groups, "Groups column"), _name(frame, weights, "Weights column")
    parsed = parse_formula(formula, list(frame.columns), [n for n in (groups, weights) if n])
    if parsed.response is None:
        raise MushstatError(f"The formula {parsed.text!r} needs a response before its '~'.")
    counted = weights
    if is_remote(data):
        read = [name for v in (*parsed.variables, parsed.response) for name in v.columns]
        frame, counted = collect_counts(data, [*read, *filter(None, [groups])], weights)
    name, response = parsed.response.name, _read_response(parsed.response, frame)
    values, columns = as_classes(name, response.values), _read_columns(parsed.variables, frame)
    fold = folds(frame, codes_of(values)) if folds else None
    rows = merge_rows(frame, columns, values, groups, counted, fold)
    rows, notes = _drop_unlabelled(rows, name)
    notes += [*response.doubts, *_screen(parsed.variables, frame, rows.columns, rows.cases.count)]
    blueprint, kept = learn_blueprint(parsed, rows.columns, rows.cases.count, policy)
    rows, notes = rows.keep(kept), [*notes, *blueprint.notes]
    outcome = _learn_outcome(name, rows.response, positive, notes)
    blueprint = replace(
        blueprint,
        dtypes={**blueprint.dtypes, **response.dtypes},
        learnt={**blueprint.learnt, **response.learnt},
        notes=tuple(notes),
        outcome=outcome,
        groups=groups,
        weights=weights,
    )
    features, _ = blueprint.encode(rows.columns, len(rows.cases))
    table = rows.tabulate(features, blueprint.inputs, outcome)
    return blueprint, replace(table, origins=None) if is_remote(data) else table


def learn_unlabelled(
    formula: str, data: Any, na_action: str = "keep"
) -> tuple[Blueprint, Features, Ints, NewRows]:
    """For a formula with no response: the blueprint, and its distinct rows with their counts."""
    formula, policy = check_text(formula), check_choice("na_action", na_action, NA_ACTIONS)
    frame = _read_training_frame(data)
    parsed = parse_formula(formula, list(frame.columns))
    if parsed.response is not None:
        raise MushstatError(
            f"This formula takes no response. Write '~ . - {parsed.response.name}' or '~ a + b'."
        )
    columns = _read_columns(parsed.variables, frame)
    distinct = distinct_rows(columns.values(), len(frame))
    missing = [where_missing(values)[distinct.example] for values in columns.values()]
    filled = ~np.all(missing, axis=0)
    if not filled.any():
        raise MushstatError(f"The formula {parsed.text!r} leaves no values to work on.")
    rows, counts = take_rows(columns, distinct.example[filled]), distinct.total(None)[filled]
    doubts = _screen(parsed.variables, frame, rows, counts)
    blueprint, _ = learn_blueprint(parsed, rows, counts, policy)
    blueprint = replace(blueprint, notes=(*doubts, *blueprint.notes))
    new = encode_rows(blueprint, columns, frame.index, "na").only(filled[distinct.position])
    return blueprint, new.features, np.bincount(new.position[new.position >= 0]), new


def _read_training_frame(data: Any) -> pd.DataFrame:
    frame = as_cases(data)
    if not len(frame):
        raise MushstatError("The data have no rows. Check the filter or the file that gave them.")
    return frame


def _name(frame: pd.DataFrame, name: object, role: str) -> str | None:
    return None if name is None else str(get_column(frame, name, role).name)


def _declared(variables: Iterable[Variable]) -> dict[str, bool]:
    """Each column that the variables read, and whether they all declare it a factor."""
    declared: dict[str, bool] = {}
    for variable in variables:
        for name in variable.columns:
            declared[name] = declared.get(name, True) and variable.declares_factor
    return declared


def _read_columns(variables: Iterable[Variable], frame: pd.DataFrame) -> Columns:
    return {n: read_column(get_column(frame, n), d) for n, d in _declared(variables).items()}


def _screen(
    variables: Iterable[Variable],
    frame: pd.DataFrame,
    columns: Columns,
    counts: Ints,
    classes: bool = False,
) -> list[str]:
    """Heed the findings on the variables' columns, and give the warnings for the notes."""
    return heed(
        finding
        for name, declared in _declared(variables).items()
        for finding in screen_column(frame[name], columns[name], counts, declared, classes)
    )


class _Response(NamedTuple):
    """The response's value in every row, and what the blueprint needs to read it again."""

    values: pd.Series
    dtypes: dict[str, object]
    learnt: Learnt
    doubts: list[str]


def _read_response(variable: Variable, frame: pd.DataFrame) -> _Response:
    # Without the user's index, whose labels may repeat.
    read = _read_columns([variable], frame)
    columns = {name: values.reset_index(drop=True) for name, values in read.items()}
    ones = np.broadcast_to(np.int64(1), len(frame))
    doubts = _screen([variable], frame, columns, ones, classes=True)
    interpreter = Interpreter(columns, {}, ones)
    values = interpreter.evaluate(variable).values
    if not all(isinstance(state, Order) for state in interpreter.learnt.values()):
        raise MushstatError(
            f"The response {variable.name} cannot be centred, scaled or expanded. "
            "Compute it as a column first."
        )
    dtypes: dict[str, object] = {name: v.dtype for name, v in columns.items()}
    return _Response(values, dtypes, interpreter.learnt, doubts)


def _drop_unlabelled(rows: MergedRows, name: str) -> tuple[MergedRows, list[str]]:
    labelled = ~where_missing(rows.response)
    if not labelled.any():
        raise MushstatError(f"No case has a value of the response {name!r}. Give labelled rows.")
    n_dropped = rows.cases.count[~labelled].sum()
    notes = [f"{count_cases(n_dropped)} left out for a missing response."] if n_dropped else []
    return rows.keep(labelled), notes


def _learn_outcome(name: str, values: pd.Series, positive: object, notes: list[str]) -> Classes:
    try:
        return learn_classes(name, values, positive)
    except MushstatError as error:
        # Dropped rows may be why a class is gone.
        raise MushstatError(
            " ".join([str(error), *(n for n in notes if "left out" in n)])
        ) from None
