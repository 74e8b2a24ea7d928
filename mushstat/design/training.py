"""From a formula and a training frame to the blueprint and the case table."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Ints
from mushstat.data.columns import (
    Columns,
    codes_of,
    is_factor,
    read_column,
    read_labels,
    take_rows,
    to_factor,
    where_missing,
)
from mushstat.data.dates import Dates
from mushstat.data.distinct import distinct_rows
from mushstat.data.frames import get_column
from mushstat.data.weights import read_weights
from mushstat.design.blueprint import Blueprint, learn_blueprint
from mushstat.design.cases import DEALT_FROM, CaseTable
from mushstat.design.conversions import convert_columns
from mushstat.design.features import Features
from mushstat.design.new_rows import NewRows, encode_rows
from mushstat.design.notes import Exclusion, Reason
from mushstat.design.predictors import NA_ACTIONS
from mushstat.design.response import Response, as_trials, evaluate_response
from mushstat.design.source import (
    Roles,
    Source,
    open_source,
    open_survey,
    read_columns,
    read_inputs,
    read_training_frame,
    screen_variables,
    without_index,
)
from mushstat.design.tabulating import MergedRows, merge_rows
from mushstat.errors import MushstatError, check_choice
from mushstat.formula.binning import CommonLevels, Intervals
from mushstat.formula.expressions import Interpreter
from mushstat.formula.formula import check_text, parse_formula
from mushstat.formula.functions import Learnt, Order
from mushstat.formula.variables import column_variable
from mushstat.outcomes.choosing import Request, is_zero_or_one, learn_outcome, learn_trials
from mushstat.outcomes.numbers import quartiles_of
from mushstat.outcomes.outcome import Outcome

# Given the frame and its strata (-1 for a row that is not used), `Cases.fold` for each of its rows.
FoldMaker: TypeAlias = Callable[[pd.DataFrame, Ints], Ints]


def tabulate_rows(blueprint: Blueprint, rows: MergedRows) -> CaseTable:
    """The case table of training rows, all of which the blueprint can encode."""
    assert blueprint.outcome is not None
    features, _ = blueprint.encode(rows.columns, len(rows.cases))
    return rows.tabulate(features, blueprint.inputs, blueprint.outcome)


def having_seen(blueprint: Blueprint, table: CaseTable) -> Blueprint:
    """The blueprint, with the frequencies and ranges of the training cases."""
    columns = {name: table.frame[name] for name in blueprint.inputs}
    return blueprint.having_seen(columns, table.features, table.sizes, table.represented)


def learn_rows(
    formula: str,
    data: Any,
    request: Request = Request(),  # noqa: B008 (it is frozen)
    *,
    subset: str | None = None,
    na_action: object = "keep",
    auxiliary: tuple[str, ...] = (),
    folds: FoldMaker | None = None,
    is_survey: bool = False,
    **roles_given: str | None,
) -> tuple[Blueprint, MergedRows]:
    """Learn the blueprint from the rows that have a response, and merge those that it keeps.

    The further keywords are `Roles`. Sampling weights or strata imply `is_survey`. For multiple
    imputation the rows keep their gaps, and have every column that the fit reads.
    """
    policy = check_choice("na_action", na_action, (*NA_ACTIONS, "multiple"))
    source = open_source(check_text(formula), data, Roles(**roles_given), subset, auxiliary)
    frame, parsed, roles = source.frame, source.formula, source.roles
    response, learnt = _read_response(source)
    if _are_shares_of_weights(source, response, request):
        response = _as_shares_of_weights(source, response.values)
        roles = roles._replace(weights=None, trials=roles.weights)
    counts = None if roles.trials else source.counts
    columns = read_inputs(parsed, frame)
    auxiliaries = [column_variable(name) for name in auxiliary if name not in columns]
    imputes = policy == "multiple" and _can_impute_response(source, response, columns)
    if policy == "multiple":
        columns = _for_imputing(source, roles, {**columns, **read_columns(auxiliaries, frame)})
    fold = _given_folds(folds, source, response.values) if folds else None
    is_survey |= bool(roles.sampling_weights or roles.strata)
    survey = open_survey(source, roles) if is_survey else None
    parts = roles.groups, counts, roles.precision_weights, fold
    rows = merge_rows(frame, columns, response, *parts, survey=survey, imputes=imputes)
    rows, notes = _drop_unusable(rows, source.response.name, imputes)
    notes = [*source.notes, *notes, *learnt.doubts]
    notes += screen_variables(
        [*parsed.variables, *auxiliaries], frame, rows.columns, rows.cases.count
    )
    blueprint, kept = learn_blueprint(parsed, rows.columns, rows.cases.count, policy, source.dates)
    rows, notes = rows.keep(kept), [*notes, *blueprint.notes]
    outcome = _learn_outcome(
        source, rows.response.dropna(), request, response.trials is not None, notes
    )
    blueprint = replace(
        blueprint,
        dtypes={**blueprint.dtypes, **learnt.dtypes},
        learnt={**blueprint.learnt, **learnt.steps},
        notes=tuple(notes),
        outcome=outcome,
        **roles._asdict(),
    )
    dealt_from = data.attrs.get(DEALT_FROM) if isinstance(data, pd.DataFrame) else None
    return blueprint, replace(rows, is_remote=source.is_remote, dealt_from=dealt_from)


def learn_unlabelled(
    formula: str, data: Any, na_action: str = "keep"
) -> tuple[Blueprint, Features, Ints, NewRows]:
    """For a formula with no response: the blueprint, and its distinct rows with their counts."""
    formula, policy = check_text(formula), check_choice("na_action", na_action, NA_ACTIONS)
    frame = read_training_frame(data)
    parsed = parse_formula(formula, list(frame.columns))
    if parsed.offsets:
        raise MushstatError(f"This formula takes no offset. Leave out {parsed.offsets[0].name}.")
    if parsed.random:
        raise MushstatError("This formula takes no random term, such as (1 | g). Leave it out.")
    if parsed.response is not None:
        raise MushstatError(
            f"This formula takes no response. Write '~ . - {parsed.response.name}' or '~ a + b'."
        )
    frame, dates = convert_columns(parsed.variables, frame, parsed.implied)
    columns = read_columns(parsed.variables, frame)
    distinct = distinct_rows(columns.values(), len(frame))
    missing = [where_missing(values)[distinct.example] for values in columns.values()]
    filled = ~np.all(missing, axis=0)
    if not filled.any():
        raise MushstatError(f"The formula {parsed.text!r} leaves no values to work on.")
    rows, counts = take_rows(columns, distinct.example[filled]), distinct.total(None)[filled]
    doubts = screen_variables(parsed.variables, frame, rows, counts)
    blueprint, _ = learn_blueprint(parsed, rows, counts, policy, dates)
    blueprint = replace(blueprint, notes=(*doubts, *blueprint.notes))
    new = encode_rows(blueprint, columns, frame.index, "na").only(filled[distinct.position])
    sizes = np.bincount(new.position[new.position >= 0])
    first = np.unique(new.position, return_index=True)[1][-len(sizes) :]
    blueprint = blueprint.having_seen(take_rows(columns, first), new.features, sizes, sizes)
    return blueprint, new.features, sizes, new


def _given_folds(folds: FoldMaker, source: Source, values: pd.Series) -> Ints:
    """The user's folds are for every row of the table, whatever the subset."""
    present = ~where_missing(values)
    own = np.full(len(values), -1)
    if is_factor(values) or is_zero_or_one(values):
        own[:] = codes_of(to_factor(values))
    elif present.any():
        own[present] = quartiles_of(values.to_numpy()[present], np.ones(present.sum(), np.int64))
    strata = np.full(len(source.whole), -1)
    strata[source.chosen] = own
    return folds(source.whole, strata)[:, source.chosen]


class _Learnt(NamedTuple):
    """What the blueprint needs to read the response again, and the warnings on it."""

    dtypes: dict[str, object]
    steps: Learnt
    doubts: list[str]


def _read_response(source: Source) -> tuple[Response, _Learnt]:
    variable, frame = source.response, source.frame
    columns = without_index(read_columns([variable], frame))
    counts: Ints = np.broadcast_to(np.int64(1), len(frame))
    doubts = screen_variables([variable], frame, columns, counts, classes=True)
    steps = dict(source.dates)
    response = evaluate_response(source.formula, Interpreter(columns, steps, counts))
    if not all(
        isinstance(step, Order | Intervals | CommonLevels | Dates) for step in steps.values()
    ):
        if is_factor(response.values):
            raise MushstatError(
                f"The response {variable.name} cannot be centred, scaled or expanded. "
                "Compute it as a column first."
            )
        if source.counts is not None:
            counts = read_weights(frame[source.counts], ~where_missing(response.values))
            response = evaluate_response(source.formula, Interpreter(columns, steps, counts))
    return response, _Learnt({name: v.dtype for name, v in columns.items()}, steps, doubts)


def _are_shares_of_weights(source: Source, response: Response, request: Request) -> bool:
    """Whether it is R's other form of ``cbind``: shares, with their trials as the weights."""
    values, trials = response
    is_weighted = request.is_binomial and source.roles.weights is not None and trials is None
    return is_weighted and not is_factor(values) and not is_zero_or_one(values)


def _as_shares_of_weights(source: Source, shares: pd.Series) -> Response:
    if source.is_remote or source.roles.precision_weights:
        raise MushstatError(
            "With a Dask frame or precision_weights, weights cannot be numbers of trials. Write "
            "the response as cbind(events, trials - events), with no weights of either kind."
        )
    trials = read_weights(source.frame[source.roles.weights], ~where_missing(shares))
    return as_trials(source.response.name, shares, trials.astype(float))


def _for_imputing(source: Source, roles: Roles, columns: Columns) -> Columns:
    """With the rest of what a completed table holds: the response's columns, and the design's."""
    frame, weights = source.frame, (roles.precision_weights, roles.sampling_weights, roles.trials)
    design = {c: read_labels(get_column(frame, c)) for c in (roles.groups, roles.strata) if c}
    design |= {c: read_column(get_column(frame, c)) for c in weights if c}
    read = {**read_columns([source.response], frame), **columns}
    return read | {name: values for name, values in design.items() if name not in read}


def _can_impute_response(source: Source, response: Response, inputs: Columns) -> bool:
    """Whether it is one column. If it is made of several, a row that lacks one is left out."""
    read = source.response.columns
    if shared := [name for name in read if name in inputs and where_missing(inputs[name]).any()]:
        raise MushstatError(
            f"{shared[0]!r} has missing values and is on both sides of the formula, so it cannot "
            f"be imputed. Model the other part of {source.response.name} alone, as in "
            "'after ~ before + x'."
        )
    return len(read) == 1 and response.trials is None


def _drop_unusable(rows: MergedRows, name: str, imputes: bool) -> tuple[MergedRows, list[str]]:
    labelled, count = ~where_missing(rows.response), rows.cases.count
    if not labelled.any():
        raise MushstatError(f"No case has a value of the response {name!r}. Give labelled rows.")
    if not (labelled & rows.has_weight).any():
        raise MushstatError(
            f"Every case that has a value of {name!r} has a weight of 0. Check the weights and "
            "any subset."
        )
    labelled |= imputes
    used = labelled & rows.has_weight
    reasons: dict[Reason, Bools] = {"response": ~labelled, "weight": labelled & ~used}
    return rows.keep(used), [
        Exclusion.because(reason, count[dropped].sum())
        for reason, dropped in reasons.items()
        if dropped.any()
    ]


def _learn_outcome(
    source: Source, values: pd.Series, request: Request, has_trials: bool, notes: list[str]
) -> Outcome:
    name, cbind = source.response.name, source.formula.cbind
    if has_trials:
        labels = (cbind[1].name, cbind[0].name) if cbind else ("other", "event")
        return learn_trials(name, labels, request)
    has_weights = source.roles.weights is not None
    try:
        return learn_outcome(source.response, values, request, has_weights)
    except MushstatError as error:
        # Dropped rows may be why a class is gone.
        raise MushstatError(
            " ".join([str(error), *(n for n in notes if "left out" in n)])
        ) from None
