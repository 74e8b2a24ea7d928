"""A blueprint in a saved model: the columns, the response, the predictors and the terms."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from mushstat.data.columns import is_factor
from mushstat.data.labels import find_levels
from mushstat.data.ranges import Range
from mushstat.design.blueprint import Blueprint
from mushstat.design.features import Column, Features
from mushstat.design.grouping import Grouping
from mushstat.design.predictors import MAX_LEVELS, Predictor
from mushstat.families.family import FAMILIES
from mushstat.families.links import LINKS
from mushstat.formula.binning import CommonLevels
from mushstat.formula.contrasts import CONTRASTS, Contrast
from mushstat.formula.expressions import Interpreter
from mushstat.formula.formula import Formula, RandomFormula
from mushstat.formula.functions import Learnt, Order
from mushstat.formula.syntax import Name
from mushstat.formula.variables import Variable
from mushstat.outcomes.classes import MAX_CLASSES, Classes, Trials
from mushstat.outcomes.numbers import Counts, Numbers
from mushstat.outcomes.outcome import Outcome
from mushstat.storage import expressions
from mushstat.storage.entries import Document, Entry, write_labels

ReadVariable: TypeAlias = Callable[[Entry], Variable]
# A range is rounded to this many digits of its width, so that it gives no case's own value.
RANGE_DIGITS = 3


def write_blueprint(blueprint: Blueprint, outcome: Outcome) -> Document:
    """All that reading new rows takes. Variables that training left out are left out."""
    formula, write = blueprint.formula, partial(expressions.write_variable, learnt=blueprint.learnt)
    assert formula.response is not None
    names = dict.fromkeys([*formula.response.columns, *blueprint.inputs])
    roles = {
        "groups": blueprint.groups,
        "weights": blueprint.weights,
        "trials": blueprint.trials,
        "sampling_weights": blueprint.sampling_weights,
        "strata": blueprint.strata,
    }
    shown = {*names, *blueprint.all_labels, *roles.values()}
    return {
        "formula": formula.text,
        "columns": {name: _write_column(blueprint, outcome, name) for name in names},
        "labels": {name: label for name, label in blueprint.labels.items() if name in shown},
        "roles": roles,
        "na_action": blueprint.na_action,
        "response": write(formula.response),
        "cbind": formula.cbind and list(map(write, formula.cbind)),
        "outcome": _write_outcome(outcome),
        "predictors": [_write_predictor(blueprint, each) for each in blueprint.predictors],
        "intercept": formula.intercept,
        "terms": _write_terms(blueprint, formula.terms),
        "offsets": list(map(write, formula.offsets)),
        "random": [
            {
                "effects": term.effects,
                "intercept": term.intercept,
                "terms": _write_terms(blueprint, term.terms),
                "correlated": term.is_correlated,
                "grouping": [
                    write(variable) | {"levels": write_labels(levels), "members": members}
                    for variable, levels, members in zip(
                        grouping.variables, grouping.levels, grouping.members, strict=True
                    )
                ],
            }
            for term, grouping in zip(formula.random, blueprint.groupings, strict=True)
        ],
    }


def read_blueprint(entry: Entry) -> Blueprint:
    """What `write_blueprint` wrote."""
    columns, learnt, roles = dict(entry["columns"].items()), Learnt(), entry["roles"]
    for name, column in columns.items():
        if dates := column["dates"].optional(expressions.read_dates):
            learnt[Name(name)] = dates
    variable = partial(expressions.read_variable, columns=columns, learnt=learnt)
    listed = list(entry["predictors"])
    predictors = tuple(_read_predictor(each, variable(each), at) for at, each in enumerate(listed))
    groupings = tuple(_read_grouping(term["grouping"], variable) for term in entry["random"])
    blueprint = Blueprint(
        formula=_read_formula(entry, variable, predictors, groupings),
        predictors=predictors,
        dtypes={name: _read_dtype(column) for name, column in columns.items()},
        learnt=learnt,
        na_action=entry["na_action"].choice(("keep", "omit", "impute", "fail", "multiple")),
        notes=(),
        outcome=_read_outcome(entry["outcome"]),
        groups=roles["groups"].optional(Entry.text),
        weights=roles["weights"].optional(Entry.text),
        trials=roles["trials"].optional(Entry.text),
        sampling_weights=roles["sampling_weights"].optional(Entry.text),
        strata=roles["strata"].optional(Entry.text),
        labels={name: label.text() for name, label in entry["labels"].items()},
        groupings=groupings,
        ranges={n: r for n, c in columns.items() if (r := c["range"].optional(_read_range))},
    )
    _check_variables(entry, blueprint)
    frequencies = {
        at: tuple(listed[c.predictor]["frequencies"].floats(len(c.levels), least=0).tolist())
        for at, c in enumerate(blueprint.layout.columns)
        if c.levels and not c.is_indicator
    }
    return replace(blueprint, frequencies=frequencies)


def typical_row(blueprint: Blueprint) -> Features:
    """One row with each column at its origin, in no known group."""
    columns = blueprint.layout.columns
    values = tuple(np.array([c.origin], np.int32 if c.levels else float) for c in columns)
    groups = tuple(np.array([-1], np.int32) for _ in blueprint.groupings)
    offset = np.zeros(1) if blueprint.formula.offsets else None
    return Features(blueprint.layout, values, 1, offset, groups)


def _write_column(blueprint: Blueprint, outcome: Outcome, name: str) -> Document:
    dtype, dates, known = blueprint.dtypes[name], blueprint.dates(name), blueprint.ranges.get(name)
    factor = None
    if isinstance(dtype, pd.CategoricalDtype):
        levels = dtype.categories.tolist()
        found = find_levels(levels, [False, True, *_needed_levels(blueprint, outcome, name)])
        kept = [level for level, at in zip(levels, found, strict=True) if at >= 0]
        factor = {"levels": write_labels(kept), "ordered": bool(dtype.ordered)}
    return {
        "factor": factor,
        "dates": dates and expressions.write_dates(dates),
        "range": known and _write_range(known),
    }


def _needed_levels(blueprint: Blueprint, outcome: Outcome, name: str) -> Iterator[Hashable]:
    """The labels of a column that prediction needs. Its others could name people."""
    formula = blueprint.formula
    readers = [(each.variable, each.column.levels) for each in blueprint.predictors]
    readers += [(offset, ()) for offset in formula.offsets]
    for grouping in blueprint.groupings:
        readers += zip(grouping.variables, grouping.levels, strict=True)
    if formula.response:
        readers.append((formula.response, outcome.classes if isinstance(outcome, Classes) else ()))
    for variable, levels in readers:
        if name in variable.columns:
            yield from levels
            for state in map(blueprint.learnt.get, variable.calls):
                yield from state.levels if isinstance(state, Order | CommonLevels) else ()


def _read_dtype(column: Entry) -> object:
    if (factor := column["factor"]).value is None:
        return np.dtype(float)
    levels = pd.Index(factor["levels"].levels(), tupleize_cols=False)
    return pd.CategoricalDtype(levels, factor["ordered"].flag())


def _write_range(known: Range) -> list[float]:
    decimals = RANGE_DIGITS - 1 - math.floor(math.log10(known.high - known.low))
    parts = known.low, known.high, known.reach_below, known.reach_above
    return [round(float(part), decimals) for part in parts]


def _read_range(entry: Entry) -> Range:
    return Range(*(part.real() for part in entry.sized(4)))


def _write_outcome(outcome: Outcome) -> Document:
    written: Document = {
        "name": outcome.name,
        "kind": "trials" if isinstance(outcome, Trials) else outcome.kind,
        "family": outcome.family.name,
        "link": outcome.family.link.name,
    }
    if isinstance(outcome, Classes):
        classes = write_labels(outcome.classes)
        written |= {"classes": classes, "positive": outcome.positive, "ordered": outcome.ordered}
    return written


def _read_outcome(entry: Entry) -> Outcome:
    name, family = entry["name"].text(), FAMILIES[entry["family"].choice(FAMILIES)]
    family = replace(family, link=LINKS[entry["link"].choice(family.links)])
    kind = entry["kind"].choice(("classes", "trials", "numbers", "counts"))
    if kind in ("numbers", "counts"):
        return (Numbers if kind == "numbers" else Counts)(name, family=family)
    classes = entry["classes"].levels()
    most = 2 if kind == "trials" else MAX_CLASSES
    entry.require(2 <= len(classes) <= most, "has too few or too many classes")
    entry.require(family.distribution == "binomial", "has a family that takes no classes")
    positive = entry["positive"].whole(0, 1) if len(classes) == 2 else None
    make = Trials if kind == "trials" else Classes
    return make(name, classes, positive, entry["ordered"].flag(), family=family)


def _write_predictor(blueprint: Blueprint, predictor: Predictor) -> Document:
    column, coding = predictor.column, predictor.column.coding
    written = expressions.write_variable(predictor.variable, blueprint.learnt) | {
        "kind": column.kind,
        "origin": column.origin,
        "fill": predictor.fill,
        "marks_missing": predictor.marks_missing,
    }
    if not isinstance(coding, Contrast):
        return written | {"basis": coding and expressions.write_learnt(coding)}
    return written | {
        "levels": write_labels(column.levels),
        "contrast": coding.name,
        "contrast_argument": coding.argument if coding.name == "Poly" else _whole(coding.argument),
        "frequencies": np.array(blueprint.frequencies[blueprint.layout.columns.index(column)]),
    }


def _whole(position: int | None) -> int | None:
    return None if position is None else int(position)


def _read_predictor(entry: Entry, variable: Variable, position: int) -> Predictor:
    kind = entry["kind"].choice(("numeric", "unordered", "ordered"))
    is_marked = entry["marks_missing"].flag()
    if kind == "numeric":
        basis = entry["basis"].optional(expressions.read_basis)
        column = Column(variable.name, kind, position, (), entry["origin"].real(), basis)
        return Predictor(variable, column, entry["fill"].optional(Entry.real), is_marked)
    levels, name = entry["levels"].levels(), entry["contrast"].choice(CONTRASTS)
    entry.require(1 <= len(levels) <= MAX_LEVELS, "has too few or too many levels")
    code = partial(Entry.whole, most=len(levels) - 1)
    argument = entry["contrast_argument"].optional(Entry.reals if name == "Poly" else code)
    coding = Contrast(name, levels, argument)
    column = Column(variable.name, kind, position, levels, code(entry["origin"]), coding)
    return Predictor(variable, column, entry["fill"].optional(code), is_marked)


def _write_terms(blueprint: Blueprint, terms: Sequence[tuple[int, ...]]) -> list[list[int]]:
    """The terms whose variables are all predictors, as positions among those."""
    place = {predictor.variable: at for at, predictor in enumerate(blueprint.predictors)}
    named = ([blueprint.formula.variables[at] for at in term] for term in terms)
    return [[place[v] for v in term] for term in named if all(v in place for v in term)]


def _read_terms(entry: Entry, n_predictors: int) -> tuple[tuple[int, ...], ...]:
    terms = tuple(tuple(at.whole(0, n_predictors - 1) for at in term) for term in entry)
    entry.require(all(0 < len(term) == len(set(term)) for term in terms), "has a bad term")
    return terms


def _read_grouping(entry: Entry, variable: ReadVariable) -> Grouping:
    parts = list(entry)
    levels = tuple(part["levels"].levels() for part in parts)
    members = tuple(
        part["members"].indices(None, len(own)) for part, own in zip(parts, levels, strict=True)
    )
    entry.require(len(set(map(len, members))) == 1 and len(members[0]), "has no whole groups")
    return Grouping(tuple(map(variable, parts)), levels, members)


def _read_formula(
    entry: Entry,
    variable: ReadVariable,
    predictors: Sequence[Predictor],
    groupings: Sequence[Grouping],
) -> Formula:
    variables = tuple(predictor.variable for predictor in predictors)
    entry["predictors"].require(len(set(variables)) == len(variables), "repeats a variable")
    cbind = entry["cbind"].optional(lambda pair: list(map(variable, pair.sized(2))))
    random = (
        RandomFormula(
            effects=term["effects"].text(),
            terms=_read_terms(term["terms"], len(variables)),
            intercept=term["intercept"].flag(),
            grouping=grouping.variables,
            is_correlated=term["correlated"].flag(),
        )
        for term, grouping in zip(entry["random"], groupings, strict=True)
    )
    return Formula(
        text=entry["formula"].text(),
        response=variable(entry["response"]),
        variables=variables,
        terms=_read_terms(entry["terms"], len(variables)),
        intercept=entry["intercept"].flag(),
        implied=frozenset(),
        offsets=tuple(map(variable, entry["offsets"])),
        cbind=(cbind[0], cbind[1]) if cbind else None,
        random=tuple(random),
    )


def _check_variables(entry: Entry, blueprint: Blueprint) -> None:
    """Evaluate each on no rows, which takes every path that depends on types alone."""
    formula, dtypes = blueprint.formula, blueprint.dtypes.items()
    columns = {name: pd.Series([], name=name).astype(dtype) for name, dtype in dtypes}  # type: ignore[call-overload]
    evaluate = Interpreter(columns, blueprint.learnt).evaluate
    numbers = [each.variable for each in blueprint.predictors if not each.column.levels]
    for variable in (*numbers, *formula.offsets):
        entry.require(not is_factor(evaluate(variable).values), "has a factor for a number")
    for variable in formula.cbind or filter(None, [formula.response]):
        evaluate(variable)
    blueprint.encode(columns, 0)
