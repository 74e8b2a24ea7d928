"""Two fits set side by side, case by case.

Each formula reduces the data to its own case table, and folds are dealt on that table. So two
fits share no folds even with one seed, and their chosen models are refitted on common ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from mushstat.arrays import Floats, Ints
from mushstat.design.cases import Cases, CaseTable, Origins
from mushstat.design.copies import join_units
from mushstat.design.survey import SurveyColumns
from mushstat.errors import MushstatError, listing
from mushstat.evaluation.comparison import Question, comparison_table
from mushstat.evaluation.new_cases import NewCases
from mushstat.evaluation.predictions import Predictions, describe_folds, on_new_rows, out_of_fold
from mushstat.evaluation.recalibrating import Recalibrator
from mushstat.methods.method import Model, Rows
from mushstat.outcomes.classes import Classes, Trials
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
    if not isinstance(first, Classes) or not isinstance(second, Classes):
        if first.width != second.width or (first.name != second.name and not _same_values(a, b)):
            raise MushstatError(
                f"The fits predict different things, {first.name} ({first.kind}) and "
                f"{second.name} ({second.kind}), so their errors are not on one scale. Give both "
                "the same response. For a skewed one, family='gamma' with link='log' needs no "
                "transform."
            )
    elif first.classes != second.classes or first.positive != second.positive:
        raise MushstatError(
            f"The fits differ in their classes or in which is positive: {listing(first.classes)} "
            f"(positive: {first.event}) against {listing(second.classes)} (positive: "
            f"{second.event}). Give both the same response and positive=."
        )
    for role, *names in zip(
        SurveyColumns._fields, a.blueprint.survey_columns, b.blueprint.survey_columns, strict=True
    ):
        if names[0] != names[1]:
            raise MushstatError(
                f"The fits have different {role}, {listing(names)}. Give both the same {role}=."
            )


def _same_values(a: Study, b: Study) -> bool:
    """Whether each value of the response has as many cases in one fit as in the other."""
    first, second = a.table.cases, b.table.cases
    place = np.unique(np.append(first.y, second.y), return_inverse=True)[1]
    return not np.bincount(place, np.append(first.count, -second.count)).any()


def _trace_same_cases(a: Study, b: Study) -> tuple[Origins, Origins] | None:
    """Both fits' rows in one order, if they were traced; an error if the cases differ."""
    first, second = a.table.origins, b.table.origins
    same = _same_values(a, b)
    if same and (first is None or second is None):
        return None
    if same and first and second:
        if first.index.is_unique and second.index.is_unique:
            second = second.take(second.index.get_indexer(first.index))
        if first.index.equals(second.index) and all(
            np.array_equal(getattr(first, part), getattr(second, part))
            for part in ("y", "count", "group", "sampling_weight")
        ):
            return first, second
    raise MushstatError(
        f"The fits used different cases ({a.table.n_cases:,} and {b.table.n_cases:,}), so they "
        "cannot be paired. Fit both to the same rows of one frame; if missing values are the "
        "cause, drop the incomplete rows first."
    )


@dataclass(frozen=True, eq=False)
class _Joint:
    """Cases that are alike in both of two tables. A case's `row` is a line of either `origins`."""

    cases: Cases
    tables: Sequence[CaseTable]
    origins: Sequence[Origins]

    @classmethod
    def of(cls, tables: Sequence[CaseTable], origins: Sequence[Origins], fold: Ints) -> Self:
        first, second = origins
        lines = replace(
            first, fold=fold, group=second.group if first.group is None else first.group
        )
        sets = lines.alike(
            first.row, second.row, *([] if second.weight is None else [second.weight])
        )
        cases = replace(lines.merge(sets), row=np.arange(len(sets.example)))
        if isinstance(tables[0].outcome, Trials):
            cases = cases.as_trials()
        own = [each.take(sets.example) for each in origins]
        # The rows that either table took for copies are kept together.
        units = [
            o.row[cases.row] for t, o in zip(tables, own, strict=True) if t.cases.copies is not None
        ]
        groups = [] if cases.group is None else [cases.group]
        return cls(
            replace(cases, copies=join_units([*units, *groups])) if units else cases, tables, own
        )

    def table(self, side: int) -> CaseTable:
        """One of the two tables, with these cases on its own rows, and with its own weights."""
        table, own = self.tables[side], self.origins[side].take(self.cases.row)
        weight = own.weight if table.binomial_rows is None else own.sampling_weight
        cases = replace(self.cases, row=own.row.astype(np.int64), weight=weight)
        return replace(table, cases=cases)


def _on_new_rows(a: Study, b: Study, new: Sequence[NewCases]) -> list[Predictions]:
    """Both models' predictions for the rows that both can score."""
    tables = [cases.table for cases in new]
    first, second = (table.origins for table in tables if table.origins)
    shared, *places = np.intersect1d(new[0].rows, new[1].rows, return_indices=True)
    if not len(shared):
        raise MushstatError("No new row can be scored by both fits. Fill in its missing values.")
    first, second = first.take(places[0]), second.take(places[1])
    joint = _Joint.of(tables, [first, second], first.fold)
    basis = max(new, key=lambda each: each.n_seen).basis
    return [on_new_rows(s.selected, joint.table(side), basis) for side, s in enumerate((a, b))]


def _on_common_folds(a: Study, b: Study, first: Origins, second: Origins) -> list[Study]:
    """Both studies on the user's folds, or else on folds drawn afresh for the two together."""
    for study in (a, b):
        study.refuse_pooled("held-out predictions", "Pass new rows")
    if (b.blueprint.formula.text, b.seed) < (a.blueprint.formula.text, a.seed):
        return _on_common_folds(b, a, second, first)[::-1]  # Their order must not change the folds.
    given = [origins.fold for origins in (first, second) if len(origins.fold)]
    if given and not np.array_equal(given[0], given[-1]):
        raise MushstatError("The fits were given different folds. Give both the same cv=.")
    joint = _Joint.of([a.table, b.table], [first, second], given[0] if given else first.fold)
    cases = join_copies(joint.cases)
    leader = max(a, b, key=lambda study: len(study.folds))
    if leader.folds and not given:
        repeats = len(leader.table.cases.fold)
        n_folds = len(leader.folds) // repeats
        cases = draw_folds(cases, leader.table.outcome, n_folds, repeats, leader.seed)
    joint, folds = replace(joint, cases=cases), list_folds(cases)
    return [replace(s, table=joint.table(side), folds=folds) for side, s in enumerate((a, b))]


def _refitted(study: Study) -> Predictions:
    table, tuned, basis = study.table, study.selected, describe_folds(study)
    job = partial(_predict_held_out, tuned.method.encode(table.features), table.cases)
    values = np.full((*table.cases.fold.shape, table.outcome.width), np.nan)
    for fold, predicted in zip(study.folds, refit_folds(study, tuned, job), strict=True):
        values[fold.repeat, fold.held_out(table.cases)] = predicted
    held = out_of_fold(study, values, basis)
    if (line := tuned.recalibration) and not study.recalibrated_on:
        # The final line has seen every fold. A second, fitted to the other folds, takes its place.
        fits_slope = any(slope != 1 for slope in line.slopes)
        return replace(held, values=Recalibrator(held, fits_slope).cross_fit())
    return held


def _predict_held_out(x: Rows, cases: Cases, model: Model[Any], fold: Fold) -> Floats:
    rows, place = np.unique(cases.row[fold.held_out(cases)], return_inverse=True)
    return np.asarray(model.predict(x.take(rows))[0][place])
