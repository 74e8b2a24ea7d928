"""Learning a blueprint from weighted rows. Nothing here sees the response."""

from collections.abc import Mapping

import pandas as pd

from mushstat.arrays import Bools, Ints
from mushstat.data.columns import Columns, codes_of, is_factor, levels_of, where_missing
from mushstat.data.screening import heed, screen_identifiers
from mushstat.design.blueprint import Blueprint
from mushstat.design.missing import apply_policy
from mushstat.design.predictors import NaAction, Predictor, learn_predictor
from mushstat.errors import MushstatError, listing
from mushstat.formula.expressions import Interpreter
from mushstat.formula.formula import Formula
from mushstat.formula.functions import Evaluated
from mushstat.formula.tokens import quote_name
from mushstat.formula.variables import Variable


def learn_blueprint(
    formula: Formula, columns: Columns, counts: Ints, na_action: NaAction
) -> tuple[Blueprint, Bools]:
    """The blueprint, and which rows the missing-value policy keeps.

    As in R, transforms learn from every row that has their argument, before rows are omitted.
    """
    interpreter = Interpreter(columns, {}, counts)
    evaluated = _evaluate(formula, interpreter, counts)
    missing = {variable.name: where_missing(e.values) for variable, e in evaluated.items()}
    ruling = apply_policy(missing, counts, na_action)
    kept = {v: e for v, e in evaluated.items() if v.name not in ruling.dropped}
    if not ruling.rows.all():
        kept = {v: e._replace(values=e.values[ruling.rows]) for v, e in kept.items()}
        counts = counts[ruling.rows]
    constant = [v for v, e in kept.items() if _is_constant(e.values, na_action)]
    empty = {v for v in constant if where_missing(kept[v].values).all()}
    needed = _needed(formula, set(kept) - empty, constant)
    used = {variable: e for variable, e in kept.items() if variable in needed}
    predictors = tuple(
        learn_predictor(variable, e, counts, position, na_action)
        for position, (variable, e) in enumerate(used.items())
    )
    notes = [*ruling.notes, *_unused_levels(predictors, used)]
    if idle := [variable.name for variable in constant if variable not in needed]:
        notes.append(f"Left out as constant: {listing(idle, 20)}.")
    if lost := [v.name for v in kept if v not in needed and v not in constant]:
        notes.append(f"Left out with the rest of their terms: {listing(lost, 20)}.")
    dtypes = {name: values.dtype for name, values in columns.items()}
    blueprint = Blueprint(formula, predictors, dtypes, interpreter.learnt, na_action, tuple(notes))
    return blueprint, ruling.rows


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


def _needed(formula: Formula, usable: set[Variable], constant: list[Variable]) -> set[Variable]:
    """The variables that shape the model. A term goes as a whole if one of them is not usable.

    A constant adds nothing only where each of its terms is also in the model without it: not in
    ``x:z`` alone, nor in ``0 + z``.
    """
    typed = (frozenset(formula.variables[at] for at in term) for term in formula.terms)
    terms = {term for term in typed if term <= usable}
    spanned = {*terms, frozenset[Variable]()} if formula.intercept else terms
    constants = set(constant)
    return {v for term in terms for v in term if v not in constants or term - {v} not in spanned}


def _unused_levels(
    predictors: tuple[Predictor, ...], evaluated: Mapping[Variable, Evaluated]
) -> list[str]:
    unused = []
    for predictor in predictors:
        values, used = evaluated[predictor.variable].values, set(predictor.column.levels)
        if used and (levels := [x for x in levels_of(values).tolist() if x not in used]):
            unused.append(f"{predictor.variable.name} ({listing(levels, 4)})")
    more = f" and {len(unused) - 8} more predictors" * (len(unused) > 8)
    return [f"Levels without cases left out: {', '.join(unused[:8])}{more}."] if unused else []
