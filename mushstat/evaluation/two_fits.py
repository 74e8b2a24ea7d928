"""Two fits set side by side, case by case.

Each formula reduces the data to its own case table, and folds are dealt on that table. So two
fits share no folds even with one seed, and their chosen models are refitted on common ones.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Floats, Ints
from mushstat.design.cases import Cases, CaseTable, Origins
from mushstat.design.copies import join_units
from mushstat.errors import MushstatError, listing
from mushstat.evaluation.comparison import Question, comparison_table
from mushstat.evaluation.new_cases import NewCases
from mushstat.evaluation.predictions import Predictions, describe_folds, on_new_rows, out_of_fold
from mushstat.methods.method import Model, Rows
from mushstat.resampling.folds import Fold, draw_folds, join_copies, list_folds
from mushstat.resampling.study import Study
from mushstat.resampling.workload import refit_folds


def compare_fits(a: Study, b: Study, new: Sequence[NewCases], question: Question) -> pd.DataFrame:
    """The selected model of `a` against that of `b`. `new` is empty, or read for each."""
    _check_alike(a, b)
    traced = _trace_same_cases(a, b)
    if new:
        return comparison_table(_names(a, b), _on_new_rows(a, b, new), question)
    if traced is None:
        raise MushstatError(
            "Fits to a Dask frame keep no record of single rows, so their folds cannot be paired. "
            "Pass new rows to compare them on."
        )
    studies = _on_common_folds(a, b, *traced)
    return comparison_table(_names(a, b), [_refitted(s) for s in studies], question)


def _names(a: Study, b: Study) -> list[str]:
    """The formulas, or whatever more it takes to tell the two apart."""
    formulas = [study.blueprint.formula.text for study in (a, b)]
    methods = [study.selected.method.name for study in (a, b)]
    if formulas[0] != formulas[1]:
        return formulas
    return methods if methods[0] != methods[1] else [f"{methods[0]} (a)", f"{methods[1]} (b)"]


def _check_alike(a: Study, b: Study) -> None:
    first, second = a.table.outcome, b.table.outcome
    if first.classes != second.classes or first.positive != second.positive:
        raise MushstatError(
            f"The fits differ in their classes or in which is positive: {listing(first.classes)} "
            f"(positive: {first.event}) against {listing(second.classes)} (positive: "
            f"{second.event}). Give both the same response and positive=."
        )
    if a.blueprint.groups != b.blueprint.groups:
        raise MushstatError(
            f"The fits have different groups, {listing([a.blueprint.groups, b.blueprint.groups])}. "
            "Give both the same groups=."
        )


def _trace_same_cases(a: Study, b: Study) -> tuple[Origins, Origins] | None:
    """Both fits' rows in one order, if they were traced; an error if the cases differ."""
    first, second = a.table.origins, b.table.origins
    same = np.array_equal(a.table.counts.sum(axis=0), b.table.counts.sum(axis=0))
    if same and (first is None or second is None):
        return None
    if same and first and second:
        if first.index.is_unique and second.index.is_unique:
            second = second.take(second.index.get_indexer(first.index))
        if first.index.equals(second.index) and all(
            np.array_equal(getattr(first, part), getattr(second, part))
            for part in ("y", "count", "group")
        ):
            return first, second
    raise MushstatError(
        f"The fits used different cases ({a.table.n_cases:,} and {b.table.n_cases:,}), so they "
        "cannot be paired. Fit both to the same rows of one frame; if missing values are the "
        "cause, drop the incomplete rows first."
    )


def _joint_cases(first: Origins, second: Origins, fold: Ints) -> tuple[Cases, Ints]:
    """Cases that are alike in both tables. A case's `row` is its place in the rows returned.

    Those have a line for each table, holding that table's own distinct row.
    """
    lines = replace(first, fold=fold)
    sets = lines.alike(first.row, second.row)
    cases = replace(lines.merge(sets), row=np.arange(len(sets.example)))
    return cases, np.array([first.row, second.row], dtype=np.int64)[:, sets.example]


def _with_copies_of(tables: Sequence[CaseTable], cases: Cases, rows: Ints) -> Cases:
    """The joint cases, with the rows that either table took for copies kept together."""
    copied = [row for t, row in zip(tables, rows, strict=True) if t.cases.copies is not None]
    groups = [] if cases.group is None else [cases.group]
    return replace(cases, copies=join_units([*copied, *groups])) if copied else cases


def _on_new_rows(a: Study, b: Study, new: Sequence[NewCases]) -> list[Predictions]:
    """Both models' predictions for the rows that both can score."""
    tables = [cases.table for cases in new]
    first, second = (table.origins for table in tables if table.origins)
    shared, *places = np.intersect1d(new[0].rows, new[1].rows, return_indices=True)
    if not len(shared):
        raise MushstatError("No new row can be scored by both fits. Fill in its missing values.")
    first, second = first.take(places[0]), second.take(places[1])
    cases, rows = _joint_cases(first, second, first.fold)
    cases = _with_copies_of(tables, cases, rows)
    basis = max(new, key=lambda each: each.n_seen).basis
    return [
        on_new_rows(study.selected, replace(table, cases=replace(cases, row=row)), basis)
        for study, table, row in zip((a, b), tables, rows, strict=True)
    ]


def _on_common_folds(a: Study, b: Study, first: Origins, second: Origins) -> list[Study]:
    """Both studies on the user's folds, or else on folds drawn afresh for the two together."""
    if (b.blueprint.formula.text, b.seed) < (a.blueprint.formula.text, a.seed):
        return _on_common_folds(b, a, second, first)[::-1]  # Their order must not change the folds.
    given = [origins.fold for origins in (first, second) if len(origins.fold)]
    if given and not np.array_equal(given[0], given[-1]):
        raise MushstatError("The fits were given different folds. Give both the same cv=.")
    cases, rows = _joint_cases(first, second, given[0] if given else first.fold)
    cases = join_copies(_with_copies_of([a.table, b.table], cases, rows))
    leader = max(a, b, key=lambda study: len(study.folds))
    if leader.folds and not given:
        repeats = len(leader.table.cases.fold)
        n_folds = len(leader.folds) // repeats
        cases = draw_folds(cases, leader.table.outcome, n_folds, repeats, leader.seed)
    return [
        replace(
            study,
            table=replace(study.table, cases=replace(cases, row=row[cases.row])),
            folds=list_folds(cases),
        )
        for study, row in zip((a, b), rows, strict=True)
    ]


def _refitted(study: Study) -> Predictions:
    table, tuned, basis = study.table, study.selected, describe_folds(study)
    job = partial(_predict_held_out, tuned.method.encode(table.features), table.cases)
    values = np.full((*table.cases.fold.shape, table.outcome.width), np.nan)
    for fold, predicted in zip(study.folds, refit_folds(study, tuned, job), strict=True):
        values[fold.repeat, fold.held_out(table.cases)] = predicted
    return out_of_fold(study, values, basis)


def _predict_held_out(x: Rows, cases: Cases, model: Model[Any], fold: Fold) -> Floats:
    rows, place = np.unique(cases.row[fold.held_out(cases)], return_inverse=True)
    return np.asarray(model.predict(x.take(rows))[0][place])
