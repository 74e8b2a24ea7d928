"""Predictions for cases that the model did not learn from: new rows, or the held-out folds."""

from dataclasses import dataclass, replace

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.data.distinct import distinct_rows
from mushstat.design.cases import CaseTable
from mushstat.errors import MushstatError, warn
from mushstat.evaluation.new_cases import NewCases
from mushstat.outcomes.classes import Classes
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.predictions import Predictions

NO_PAIRS = (
    "The AUC is undefined, since no fold holds out cases of two classes. Pairs across folds would "
    "bias it: each model lacks its own fold's class. Use folds that mix the classes, such as cv=5."
)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One model's predictions, with the classes' labels and a phrase for where they come from."""

    predictions: Predictions
    outcome: Classes
    basis: str

    def facts(self) -> dict[str, object]:
        """What a table made from these predictions says of itself in its ``attrs``."""
        return {"positive": self.outcome.event, **describe_cases(self.predictions, self.basis)}


def describe_cases(cells: Predictions, basis: str) -> dict[str, object]:
    """The ``attrs`` that say what a table rests on."""
    n_groups = None if cells.group is None or cells.are_copies else len(np.unique(cells.group))
    facts = {"basis": basis, "n_cases": int(cells.count.sum()), "n_groups": n_groups}
    return facts | {"note": NO_PAIRS} if cells.fold is not None and cells.lack_pairs else facts


def held_out(study: Study, new: NewCases | None) -> HeldOut:
    """The selected method's predictions for `new`, or without it out of fold."""
    outcome, selected = study.table.outcome, study.selected
    if new is not None:
        return HeldOut(merge(on_new_rows(selected, new.table)), outcome, new.basis)
    basis = describe_folds(study)
    return HeldOut(merge(out_of_fold(study, selected.out_of_fold[selected.best])), outcome, basis)


def on_new_rows(tuned: Tuned, new: CaseTable) -> Predictions:
    """The final model's predictions for the cells of `new`."""
    return _beside(new, tuned.predict(new.features)[new.cases.row][None], None)


def out_of_fold(study: Study, probability: Floats) -> Predictions:
    """One of `Tuned.out_of_fold`, beside the training cells."""
    return _beside(study.table, probability, study.table.cases.fold)


def _beside(table: CaseTable, probability: Floats, fold: Ints | None) -> Predictions:
    cells, positive = table.cases, table.outcome.positive
    are_copies = cells.group is None and cells.copies is not None
    unit = None if cells.unit is None else cells.unit.astype(np.int64)
    return Predictions(probability, cells.y, cells.count, unit, positive, fold, are_copies)


def describe_folds(study: Study) -> str:
    """The resampling in words; an error if there was none."""
    if not study.folds:
        raise MushstatError(
            "This fit has no held-out predictions, since it was made with cv=None, and the "
            "training rows would flatter it. Pass new rows, or fit again with cv=5."
        )
    repeats = len(study.table.cases.fold)
    if (study.table.cases.fold < 0).any():
        return f"{len(study.folds)} held-out split{'s' * (len(study.folds) > 1)}"
    repeated = f", repeated {repeats} times" if repeats > 1 else ""
    return f"{len(study.folds) // repeats}-fold cross-validation{repeated}"


def resampled(cells: Predictions) -> Predictions:
    """The cells as a bootstrap can draw them: by group, unless there is only one."""
    if cells.group is None or np.ptp(cells.group) > 0:
        return cells
    warn(
        "These rows are all of one group, so their intervals hold for that group alone. "
        "Give rows of several groups to learn how the model does on others."
    )
    return replace(cells, group=None)


def merge(predictions: Predictions) -> Predictions:
    """The fewest cells that hold the predicted cases, in an order that their contents decide.

    So the same predictions draw the same bootstrap, whichever rows they came from.
    """
    cells = predictions.predicted()
    label, positive, group, fold = cells.y, cells.positive, cells.group, cells.fold
    classes = slice(None) if positive is None else [positive]
    keys = [
        *(column for repeat in cells.probability for column in repeat.T[classes]),
        label if positive is None else label == positive,
        *([] if group is None else [group]),
        *([] if fold is None else fold),
    ]
    distinct = distinct_rows(keys, len(label))
    return replace(cells.take(distinct.example), count=distinct.total(cells.count))
