"""The training rows in memory, with the columns that a formula reads from them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Ints
from mushstat.data.columns import (
    Columns,
    filled_rows,
    read_column,
    read_labels,
)
from mushstat.data.frames import as_cases, get_column
from mushstat.data.remote import collect_counts, is_remote, read_header
from mushstat.data.screening import heed, screen_column, screen_groups
from mushstat.data.weights import read_weights
from mushstat.design.conversions import convert_columns
from mushstat.design.notes import Exclusion
from mushstat.design.survey import Survey, SurveyColumns, read_survey
from mushstat.errors import MushstatError, listing
from mushstat.formula.expressions import Interpreter
from mushstat.formula.formula import Formula, parse_condition, parse_formula
from mushstat.formula.functions import Learnt
from mushstat.formula.syntax import Call
from mushstat.formula.variables import Variable, column_variable


class Roles(NamedTuple):
    """The columns that describe the cases, as `Blueprint` names them."""

    groups: Any = None
    weights: Any = None
    precision_weights: Any = None
    sampling_weights: Any = None
    strata: Any = None
    trials: Any = None


class Source(NamedTuple):
    """The training rows in memory, with what was said of them.

    `frame` holds the rows of `whole` that are `chosen` by the subset. `counts` names its column of
    counts, which a Dask frame gains as it is collected. In `frame`, the `dates` have become days.
    """

    formula: Formula
    response: Variable
    roles: Roles
    whole: pd.DataFrame
    chosen: Bools | slice
    frame: pd.DataFrame
    counts: str | None
    notes: list[str]
    is_remote: bool
    dates: Learnt


def open_source(
    formula: str, data: Any, given: Roles, subset: str | None, auxiliary: tuple[str, ...] = ()
) -> Source:
    """Read the formula against the table, collect a Dask frame, and apply the subset."""
    whole = read_header(data) if is_remote(data) else read_training_frame(data)
    roles = name_roles(whole, given)
    auxiliary = tuple(str(get_column(whole, c, "Auxiliary column").name) for c in auxiliary)
    parsed = parse_formula(formula, list(whole.columns), [*filter(None, roles), *auxiliary])
    if parsed.response is None:
        raise MushstatError(f"The formula {parsed.text!r} needs a response before its '~'.")
    if parsed.cbind and roles.precision_weights:
        raise MushstatError(
            "A row of cbind is weighted by its trials, so leave out precision_weights."
        )
    if roles.precision_weights and roles.sampling_weights:
        raise MushstatError(
            "Design-based errors hold whatever each case's variance, so beside sampling_weights "
            "leave out precision_weights."
        )
    conditions = [] if subset is None else [parse_condition(subset, list(whole.columns))]
    counts = roles.weights
    if is_remote(data):
        variables = [*parsed.variables, *parsed.offsets, parsed.response, *conditions]
        read = [name for v in (*variables, *parsed.grouping_variables) for name in v.columns]
        read += filter(None, [*roles._replace(weights=None), *auxiliary])
        whole, counts = collect_counts(data, read, roles.weights)
    source = Source(
        parsed, parsed.response, roles, whole, slice(None), whole, counts, [], is_remote(data), {}
    )
    source = _choose_rows(source, conditions[0]) if conditions else source
    computed = [v for v in parsed.grouping_variables if v.calls]
    variables = [source.response, *parsed.variables, *parsed.offsets, *computed]
    named = {name for variable in variables for name in variable.columns}
    variables += [column_variable(name) for name in auxiliary if name not in named]
    frame, dates = convert_columns(variables, source.frame, parsed.implied)
    return source._replace(frame=frame, dates=dates)


def name_roles(frame: pd.DataFrame, given: Roles) -> Roles:
    """The columns' own names, each of which the frame must have."""
    titles = (f"{role.replace('_', ' ').capitalize()} column" for role in Roles._fields)
    pairs = zip(given, titles, strict=True)
    return Roles(*(None if n is None else str(get_column(frame, n, t).name) for n, t in pairs))


def open_survey(source: Source, roles: Roles) -> Survey:
    """The design of the chosen rows, as a domain of all the table's."""
    whole = source.whole
    is_filled = filled_rows(whole.drop(columns=source.counts) if source.is_remote else whole)
    counts: Ints = is_filled.astype(np.int64)
    if source.counts is not None and not roles.trials:
        counts = read_weights(whole[source.counts], is_filled)
    columns = SurveyColumns(roles.sampling_weights, roles.strata, roles.groups)
    return read_survey(whole, columns, counts).domain(source.chosen)


def meeting(condition: Variable, frame: pd.DataFrame) -> Bools:
    """The rows that meet a subset's condition, of which there must be some."""
    ones = np.broadcast_to(np.int64(1), len(frame))
    frame, dates = convert_columns([condition], frame)
    columns = without_index(read_columns([condition], frame))
    screen_variables([condition], frame, columns, ones)
    values = Interpreter(columns, dates, ones).evaluate(condition).values
    if not values.dropna().isin([0, 1]).all():
        raise MushstatError(
            f"subset must be true or false in each row, as 'age >= 18' is, and {condition.name} "
            f"gives {listing(values.dropna().unique(), 3)}."
        )
    chosen: Bools = (values.astype(float) == 1).to_numpy()
    if not chosen.any():
        raise MushstatError(f"No row meets subset={condition.name!r}. Check the condition.")
    return chosen


def _choose_rows(source: Source, condition: Variable) -> Source:
    """Only the rows that meet a condition. The others are neither checked nor learnt from."""
    frame, chosen = source.whole, meeting(condition, source.whole)
    others = ~chosen & filled_rows(frame)
    if source.counts is not None:
        others = pd.to_numeric(frame[source.counts][others], errors="coerce").fillna(0).to_numpy()
    note = Exclusion.because("subset", int(others.sum()), condition=condition.name)
    return source._replace(chosen=chosen, frame=frame[chosen], notes=[note])


def read_training_frame(data: Any) -> pd.DataFrame:
    """The table's cases, of which there must be some."""
    frame = as_cases(data)
    if not len(frame):
        raise MushstatError("The data have no rows. Check the filter or the file that gave them.")
    return frame


def _declared(variables: Iterable[Variable]) -> dict[str, bool]:
    """Each column that the variables read, and whether they all declare it a factor."""
    declared: dict[str, bool] = {}
    for variable in variables:
        for name in variable.columns:
            declared[name] = declared.get(name, True) and variable.declares_factor
    return declared


def read_columns(variables: Iterable[Variable], frame: pd.DataFrame) -> Columns:
    """Each column that the variables read."""
    return {n: read_column(get_column(frame, n), d) for n, d in _declared(variables).items()}


def read_inputs(formula: Formula, frame: pd.DataFrame) -> Columns:
    """Each column that a formula's right side reads. One that only names groups is labels."""
    variables = [*formula.variables, *formula.offsets]
    computed = [v for v in formula.grouping_variables if isinstance(v.tree, Call)]
    columns = dict(read_columns([*variables, *computed], frame))
    for name in formula.grouping_columns:
        heed(screen_groups(given := get_column(frame, name)))
        if name not in columns:
            columns[name] = read_labels(given)
    return columns


def screen_variables(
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


def without_index(columns: Columns) -> Columns:
    """The user's index may repeat its labels, which arithmetic between columns cannot take."""
    return {name: values.reset_index(drop=True) for name, values in columns.items()}
