"""The blueprint: what is learnt about the predictors in training, as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools, Ints
from mushstat.data.columns import Columns, codes_of, is_factor, levels_of, where_missing
from mushstat.data.dates import Dates
from mushstat.data.ranges import Range, learn_range
from mushstat.data.screening import heed, screen_identifiers
from mushstat.design.cases import CaseTable
from mushstat.design.features import UNSEEN_CODE, Features, Layout, RandomLayout
from mushstat.design.grouping import Grouping, learn_grouping
from mushstat.design.missing import rule_on_missing
from mushstat.design.notes import Exclusion, Note
from mushstat.design.predictors import MISSING_LEVEL, NaAction, Predictor, learn_predictor
from mushstat.design.survey import SurveyColumns
from mushstat.errors import MushstatError, did_you_mean, listing
from mushstat.formula.expressions import Interpreter
from mushstat.formula.formula import Formula, RandomFormula
from mushstat.formula.functions import Evaluated, Learnt
from mushstat.formula.naming import label_variables
from mushstat.formula.syntax import Name
from mushstat.formula.tokens import quote_name
from mushstat.formula.variables import Variable
from mushstat.outcomes.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Blueprint:
    """Turns any rows into features exactly as it did the training rows.

    Attributes
    ----------
    dtypes
        The training type of each column that the response or a predictor reads.
    learnt
        The means, knots and so on of the formula's transforms.
    notes
        Sentences on what was left out or filled in training.
    groups, weights, precision_weights, sampling_weights, strata
        The names of those columns, if there were any.
    trials
        The name of the column of trials, if the response is a share of them.
    labels
        What the user calls each column.
    groupings
        Of each of the formula's random terms.
    frequencies
        By a factor's position in the layout, the weight of each level's cases; 0 for missing.
    ranges
        That of each column that a predictor reads as a number.
    """

    formula: Formula
    predictors: tuple[Predictor, ...]
    dtypes: Mapping[str, object]
    learnt: Learnt
    na_action: NaAction
    notes: tuple[str, ...]
    outcome: Outcome | None = None
    groups: str | None = None
    weights: str | None = None
    precision_weights: str | None = None
    trials: str | None = None
    sampling_weights: str | None = None
    strata: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    groupings: tuple[Grouping, ...] = ()
    frequencies: Mapping[int, tuple[float, ...]] = field(default_factory=dict)
    ranges: Mapping[str, Range] = field(default_factory=dict)

    def having_seen(
        self, columns: Columns, features: Features, counts: Ints, weights: Array
    ) -> Self:
        """With the `ranges` of the training rows, and their `frequencies` under these `weights`."""
        frequencies = {}
        for at, column in enumerate(self.layout.columns):
            if column.levels and not column.is_indicator:
                is_marked = self.predictors[column.predictor].marks_missing
                present = weights * (features.values[at + 1] == 0) if is_marked else weights
                cases = np.bincount(features.values[at], present, len(column.levels))
                if len(cases) > 1 and column.levels[-1] == MISSING_LEVEL:
                    cases[-1] = 0
                frequencies[at] = tuple(cases.tolist())
        variables = (p.variable for p in self.predictors if not _is_unbounded(p.variable))
        names = dict.fromkeys(name for variable in variables for name in variable.columns)
        ranges = {
            name: found
            for name in names
            if not is_factor(columns[name])
            and (found := learn_range(columns[name].to_numpy(), counts))
        }
        return replace(self, frequencies=frequencies, ranges=ranges)

    def dates(self, column: str) -> Dates | None:
        """How a column became days, if it holds dates or durations."""
        found = self.learnt.get(Name(column))
        return found if isinstance(found, Dates) else None

    def with_dates(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A table of columns that were read, with dates and durations again in place of days."""
        found = ((name, self.dates(name)) for name in frame.columns)
        restored = frame.copy(deep=False)
        for name, dates in found:
            if dates:
                restored[name] = dates.restore(frame[name].to_numpy())
        return restored

    @property
    def survey_columns(self) -> SurveyColumns:
        """Those that a survey design would have."""
        return SurveyColumns(self.sampling_weights, self.strata, self.groups)

    @property
    def exclusions(self) -> list[Exclusion]:
        """The notes on cases that were left out, in the order in which they were."""
        return [note for note in self.notes if isinstance(note, Exclusion)]

    def label(self, name: object) -> str:
        """What a reader is to call a column, a variable of the formula or a term."""
        return self.all_labels.get(str(name)) or self.labels.get(str(name), str(name))

    def labelled(self, note: str) -> str:
        """One of the `notes`, with labels for its variables."""
        return note.labelled(self.label) if isinstance(note, Note) else note

    @cached_property
    def all_labels(self) -> dict[str, str]:
        """By name, each `label` of the formula's that differs from the name."""
        formula, columns = self.formula, self.layout.columns
        responses = formula.cbind or filter(None, [formula.response])
        shown = label_variables([*responses, *formula.variables], self.labels)
        others = [*formula.offsets, *formula.grouping_variables]
        shown = label_variables(others, self.labels) | shown
        if formula.response and formula.cbind:
            events = formula.cbind[0].name
            shown[formula.response.name] = shown.get(events, events)
        joined = [[columns[source].name for source in term] for term in self.layout.terms]
        joined += ([variable.name for variable in term.grouping] for term in formula.random)
        shown |= {":".join(own): ":".join(shown.get(n, n) for n in own) for own in joined}
        return {name: label for name, label in shown.items() if label != name}

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the predictors, the offsets and the groupings read."""
        variables = [*(p.variable for p in self.predictors), *self.formula.offsets]
        variables += self.formula.grouping_variables
        return tuple(dict.fromkeys(name for variable in variables for name in variable.columns))

    @property
    def covariates(self) -> tuple[str, ...]:
        """The `inputs`, but for those that only name groups."""
        return tuple(name for name in self.inputs if name not in self.formula.grouping_columns)

    @cached_property
    def layout(self) -> Layout:
        """The columns and terms. An indicator follows the first term that has its predictor."""
        columns = tuple(column for predictor in self.predictors for column in predictor.columns)
        starts = (at for at, column in enumerate(columns) if not column.is_indicator)
        start_of = dict(zip((p.variable for p in self.predictors), starts, strict=True))
        indicators = {at - 1: at for at, column in enumerate(columns) if column.is_indicator}

        def usable(part: Formula | RandomFormula) -> tuple[tuple[int, ...], ...]:
            named = ([self.formula.variables[at] for at in term] for term in part.terms)
            kept = (term for term in named if all(variable in start_of for variable in term))
            return tuple(tuple(start_of[variable] for variable in term) for term in kept)

        terms: dict[tuple[int, ...], None] = {}
        for term in usable(self.formula):
            terms.update(
                dict.fromkeys([term, *((indicators[s],) for s in term if s in indicators)])
            )
        random = tuple(
            RandomLayout(t.effects, g.name, usable(t), t.intercept, t.is_correlated, g.labels)
            for t, g in zip(self.formula.random, self.groupings, strict=True)
        )
        return Layout(columns, tuple(sorted(terms, key=len)), self.formula.intercept, random)

    def sources(self, predictor: str) -> tuple[str, ...]:
        """The columns that the predictor with this name reads."""
        return self.predictors[self.layout.predictors.index(predictor)].variable.columns

    def encode(self, columns: Columns, n_rows: int, unseen: str = "na") -> tuple[Features, Bools]:
        """The features of the rows that can be scored, and which rows those are.

        A row cannot be scored if it has a missing value for which nothing stands in. A level that
        training never saw does as `unseen` says.
        """
        interpreter = Interpreter(columns, self.learnt)
        arrays: list[Array] = []
        frequencies = {}
        scorable = np.ones(n_rows, dtype=bool)
        for predictor in self.predictors:
            values = interpreter.evaluate(predictor.variable).values
            encoded = predictor.encode(values)
            if unseen == "error" and encoded.unseen.any():
                raise _unseen_error(predictor, values[encoded.unseen])
            if unseen == "average" and encoded.unseen.any():
                encoded.values[0][encoded.unseen] = UNSEEN_CODE
                frequencies[len(arrays)] = self.frequencies[len(arrays)]
            else:
                scorable &= ~encoded.unseen
            arrays += encoded.values
            scorable &= ~encoded.unfilled
        offset = None
        if offsets := [interpreter.evaluate(v).values.to_numpy() for v in self.formula.offsets]:
            offset = np.sum(offsets, axis=0)
            scorable &= ~np.isnan(offset)
        groups = tuple(g.encode(_values(interpreter, g.variables)) for g in self.groupings)
        features = Features(self.layout, tuple(arrays), n_rows, offset, groups, frequencies)
        return features if scorable.all() else features.take(np.flatnonzero(scorable)), scorable

    def model_frame(self, table: CaseTable) -> pd.DataFrame:
        """The response and the predictors before any filling, with a row for each case."""
        cases = table.cases
        columns = {table.outcome.name: pd.Series(table.outcome.decode(cases.y))}
        interpreter = Interpreter({name: table.frame[name] for name in self.inputs}, self.learnt)
        for predictor in self.predictors:
            values = predictor.as_trained(interpreter.evaluate(predictor.variable).values)
            columns[predictor.variable.name] = values.iloc[cases.row].reset_index(drop=True)
        return pd.DataFrame(columns)


def _values(interpreter: Interpreter, variables: Iterable[Variable]) -> list[pd.Series]:
    return [interpreter.evaluate(variable).values for variable in variables]


def _is_unbounded(variable: Variable) -> bool:
    """Whether no value of its column is an extrapolation: labels, or dates by month or weekday."""
    return variable.declares_factor or any(
        c.function in ("month", "weekday") for c in variable.calls
    )


def _unseen_error(predictor: Predictor, values: pd.Series) -> MushstatError:
    new, levels = values.unique().tolist(), predictor.column.levels
    hint = did_you_mean(new[0], levels) if len(new) == 1 else ""
    return MushstatError(
        f"{predictor.variable.name!r} has {listing(new)}, which training never saw; its levels "
        f"are {listing(levels)}.{hint} Correct such rows, or pass unseen='na' to leave them "
        "unscored, or unseen='average' for the mean prediction over the known levels."
    )


def learn_blueprint(
    formula: Formula,
    columns: Columns,
    counts: Ints,
    na_action: NaAction,
    dates: Learnt | None = None,
) -> tuple[Blueprint, Bools]:
    """The blueprint, and which rows the missing-value policy keeps.

    As in R, transforms learn from every row that has their argument, before rows are omitted.
    """
    interpreter = Interpreter(columns, dict(dates or {}), counts)
    evaluated = _evaluate(formula, interpreter, counts)
    missing = {variable.name: where_missing(e.values) for variable, e in evaluated.items()}
    essential = (*formula.offsets, *formula.grouping_variables)
    unfilled = {v.name: where_missing(interpreter.evaluate(v).values) for v in essential}
    ruling = rule_on_missing(formula, columns, missing | unfilled, counts, na_action)
    kept = {v: e for v, e in evaluated.items() if v.name not in ruling.dropped}
    if not ruling.rows.all():
        kept = {v: e._replace(values=e.values[ruling.rows]) for v, e in kept.items()}
        counts = counts[ruling.rows]
    constant = [v for v, e in kept.items() if _is_constant(e.values, na_action)]
    empty = {v for v in constant if where_missing(kept[v].values).all()}
    needed = _needed(formula, formula, set(kept) - empty, constant)
    needed.update(*(_needed(formula, t, set(kept) - empty, constant) for t in formula.random))
    used = {variable: e for variable, e in kept.items() if variable in needed}
    predictors = tuple(
        learn_predictor(variable, e, counts, position, na_action)
        for position, (variable, e) in enumerate(used.items())
    )
    notes = [*ruling.notes, *_unused_levels(predictors, used)]
    if idle := [variable.name for variable in constant if variable not in needed]:
        notes.append(Note.of("Left out as constant:", dict.fromkeys(idle, "")))
    if lost := [v.name for v in kept if v not in needed and v not in constant]:
        notes.append(Note.of("Left out with the rest of their terms:", dict.fromkeys(lost, "")))
    dtypes = {name: values.dtype for name, values in columns.items()}
    blueprint = Blueprint(formula, predictors, dtypes, interpreter.learnt, na_action, tuple(notes))
    groupings = tuple(
        learn_grouping(t.grouping, [v[ruling.rows] for v in _values(interpreter, t.grouping)])
        for t in formula.random
    )
    return replace(blueprint, groupings=groupings), ruling.rows


def _evaluate(
    formula: Formula, interpreter: Interpreter, counts: Ints
) -> dict[Variable, Evaluated]:
    names = pd.Index([variable.name for variable in formula.variables])
    if names.has_duplicates:
        raise MushstatError(
            f"{names[names.duplicated()][0]!r} is both a column and a transform. Rename the column."
        )
    evaluated = {variable: interpreter.evaluate(variable) for variable in formula.variables}
    implied = {quote_name(v.name): e.values for v, e in evaluated.items() if v in formula.implied}
    heed(screen_identifiers(implied, counts))
    return evaluated


def _is_constant(values: pd.Series, na_action: NaAction) -> bool:
    missing = where_missing(values)
    present = (codes_of(values) if is_factor(values) else values.to_numpy())[~missing]
    if not len(present):
        return True
    return bool(present.min() == present.max()) and not (na_action == "keep" and missing.any())


def _needed(
    formula: Formula, part: Formula | RandomFormula, usable: set[Variable], constant: list[Variable]
) -> set[Variable]:
    """The variables that shape a part. A term goes as a whole if one of them is not usable.

    A constant adds nothing only where each of its terms is also in the model without it: not in
    ``x:z`` alone, nor in ``0 + z``.
    """
    typed = (frozenset(formula.variables[at] for at in term) for term in part.terms)
    terms = {term for term in typed if term <= usable}
    spanned = {*terms, frozenset[Variable]()} if part.intercept else terms
    constants = set(constant)
    return {v for term in terms for v in term if v not in constants or term - {v} not in spanned}


def _unused_levels(
    predictors: tuple[Predictor, ...], evaluated: Mapping[Variable, Evaluated]
) -> list[str]:
    unused = {}
    for predictor in predictors:
        values, used = evaluated[predictor.variable].values, set(predictor.column.levels)
        if used and (levels := [x for x in levels_of(values).tolist() if x not in used]):
            unused[predictor.variable.name] = listing(levels, 4)
    return [Note.of("Levels without cases left out:", unused)] if unused else []
