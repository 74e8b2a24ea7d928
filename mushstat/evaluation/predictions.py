"""Predictions for cases that the model did not learn from: new rows, or the held-out folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mushstat.arrays import Array, Floats, Ints
from mushstat.data.distinct import distinct_rows
from mushstat.design.cases import Cases, CaseTable
from mushstat.design.clusters import with_held_clusters
from mushstat.errors import MushstatError, warn
from mushstat.evaluation.new_cases import NewCases, describe_groups
from mushstat.formula.syntax import Name
from mushstat.outcomes.classes import Classes
from mushstat.outcomes.outcome import Outcome
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.metrics import Scorer

NO_PAIRS = (
    "The AUC is undefined, since no fold holds out cases of two classes. Pairs across folds would "
    "bias it: each model lacks its own fold's class. Use folds that mix the classes, such as cv=5."
)


@dataclass(frozen=True, eq=False)
class Pooled:
    """An entry for each prediction that was made. `fold` numbers the models of all repeats.

    `count` is of real cases, and `represented` is that times their sampling weight.
    """

    repeat: Ints
    case: Ints
    fold: Ints
    values: Floats
    y: Array
    count: Ints
    represented: Array


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's predictions beside the truth: what every evaluation starts from.

    Metrics pool the repeats. A bootstrap draws a case once, with all its repeats.

    Attributes
    ----------
    values
        By repeat, case and output. New data are one repeat. NaN where a repeat never held the
        case out.
    basis
        Where they come from, in words.
    """

    values: Floats
    cases: Cases
    outcome: Outcome
    basis: str

    @cached_property
    def pooled(self) -> Pooled:
        """The repeats, end to end."""
        cases, (repeat, case) = self.cases, np.nonzero(~np.isnan(self.values[:, :, 0]))
        fold = repeat
        if len(cases.fold):
            fold = repeat * (int(cases.fold.max()) + 1) + cases.fold[repeat, case]
        values = self.values[repeat, case].astype(float, copy=False)
        return Pooled(
            repeat, case, fold, values, cases.y[case], cases.count[case], cases.represented[case]
        )

    @property
    def n_folds(self) -> int:
        """The number of models that made the predictions."""
        return int(np.count_nonzero(np.bincount(self.pooled.fold)))

    @property
    def units(self) -> str:
        """What a bootstrap draws, in words."""
        within = " within strata" * (self.cases.unit_strata is not None)
        if self.cases.group is not None:
            return f"groups{within}"
        return f"cases{within}" if self.cases.copies is None else "distinct rows"

    @property
    def classes(self) -> Classes:
        """The outcome, for what only classes have."""
        assert isinstance(self.outcome, Classes)
        return self.outcome

    @property
    def class_sizes(self) -> Floats:
        """The cases of each class, weighted."""
        return np.bincount(self.cases.y, self.cases.represented, self.outcome.width).astype(float)

    @property
    def lack_pairs(self) -> bool:
        """Whether there are several classes, but no fold holds out two, as in leave-one-out."""
        if (n_classes := self.outcome.width) == 1:
            return False
        kinds = np.unique(self.pooled.fold * n_classes + self.pooled.y)
        return len(kinds) == self.n_folds and len(np.unique(kinds % n_classes)) > 1

    def facts(self) -> dict[str, Any]:
        """What a table made from these predictions says of itself in its ``attrs``."""
        cases = self.made().cases
        facts = {
            "positive": self.outcome.event,
            "basis": self.basis,
            "n_cases": int(cases.count.sum()),
            "n_groups": None if cases.group is None else len(np.unique(np.asarray(cases.unit))),
        }
        if cases.sampling_weight is not None:
            facts["weighted"] = True
        if self.outcome.kind != "classes":
            facts["scale"] = self.outcome.name
        return facts | {"note": NO_PAIRS} if len(cases.fold) and self.lack_pairs else facts

    def scorer(
        self, metrics: Sequence[str], threshold: float = 0.5, rivals: Sequence[Self] = ()
    ) -> Scorer:
        """A scorer whose candidates are these predictions, and `rivals` for the same cases."""
        made, n_cases, positive = self.pooled, len(self.cases), self.outcome.event_output
        stack = np.array([each.values for each in (self, *rivals)], dtype=float)
        return Scorer(
            metrics,
            stack.reshape(len(stack), -1, stack.shape[-1]),
            made.repeat * n_cases + made.case,
            made.y,
            self.cases.represented,
            positive,
            threshold,
            None if len(self.values) == 1 and len(made.case) == n_cases else made.case,
            made.fold if len(self.cases.fold) else None,
        )

    def against_the_rest(self, event: int, risk: Floats | None = None) -> Self:
        """As if one class were the event and the rest another, with its `risk` or its own."""
        risk = self.values[:, :, event] if risk is None else risk
        return replace(
            self,
            values=np.stack([1 - risk, risk], axis=-1),
            cases=replace(self.cases, y=(self.cases.y == event).astype(np.int64)),
            outcome=Classes(self.outcome.name, (False, True), 1),
        )

    def made(self) -> Self:
        """Only the cases that count and have a prediction."""
        kept = ~np.isnan(self.values[:, :, 0]).all(axis=0) & (self.cases.count > 0)
        if kept.all():
            return self
        return replace(self, values=self.values[:, kept], cases=self.cases.take(kept))

    def merged(self) -> Self:
        """With alike cases merged, in an order that their contents decide.

        So the same predictions draw the same bootstrap, whichever rows they came from.
        """
        made, positive = self.made(), self.outcome.event_output
        cases, outputs = made.cases, slice(None) if positive is None else [positive]
        keys = [
            *(column for repeat in made.values for column in repeat.T[outputs]),
            cases.y if positive is None else cases.y == positive,
            *(key for key in (cases.unit, cases.sampling_weight, cases.stratum) if key is not None),
            *cases.fold,
        ]
        sets = distinct_rows(keys, len(cases))
        return replace(self, values=made.values[:, sets.example], cases=cases.merge(sets))

    def resampled(self) -> Self:
        """As a bootstrap can draw them: by group, unless there is only one."""
        if self.cases.unit is None or np.ptp(self.cases.unit) > 0:
            return self
        warn(
            "These rows are all of one group, so their intervals hold for that group alone. "
            "Give rows of several groups to learn how the model does on others."
        )
        return replace(self, cases=replace(self.cases, group=None, copies=None, stratum=None))


def held_out(study: Study, new: NewCases | None) -> Predictions:
    """The selected method's predictions for `new`, or without it out of fold."""
    return unmerged(study, new).merged()


def unmerged(study: Study, new: NewCases | None) -> Predictions:
    """`held_out`, for each line of the table's cases."""
    if new is not None:
        return on_new_rows(study.selected, new.table, new.basis)
    basis, selected = describe_folds(study), study.selected
    if study.recalibrated_on:
        basis += f", recalibrated on {study.recalibrated_on.n_cases:,} cases given later"
    elif selected.recalibration:
        basis += ", each fold recalibrated on the others"
    return out_of_fold(study, selected.out_of_fold[selected.best], basis)


def on_new_rows(tuned: Tuned, new: CaseTable, basis: str) -> Predictions:
    """The final model's predictions for the cases of `new`."""
    values = tuned.predict(new.features)[new.cases.row][None]
    return Predictions(values, new.cases, new.outcome, basis)


def out_of_fold(study: Study, values: Floats, basis: str) -> Predictions:
    """One of `Tuned.out_of_fold`, beside the training cases."""
    return Predictions(values, with_held_clusters(study.table).cases, study.table.outcome, basis)


def baseline(table: CaseTable, metrics: Sequence[str]) -> dict[str, float]:
    """The scores of a model of these cases that has only an intercept, and their offset."""
    cases, outcome, offset = table.cases, table.outcome, table.features.offset
    weight = cases.represented
    mean = outcome.totals(np.zeros_like(cases.row), cases.y, weight, 1) / weight.sum()
    values, link = mean.repeat(table.features.n_rows, axis=0), outcome.family.link.name
    if offset is not None and outcome.kind != "classes" and link == "identity":
        values[:, 0] += offset - np.average(offset, weights=table.represented)
    elif offset is not None and outcome.kind != "classes" and link == "log":
        exposure = np.exp(offset - offset.max())
        values[:, 0] *= exposure / np.average(exposure, weights=table.represented)
    scorer = Scorer(metrics, values[None], cases.row, cases.y, weight, outcome.event_output)
    return dict(zip(metrics, scorer.estimates[:, 0].tolist(), strict=True))


def describe_scale(study: Study) -> str:
    """A sentence on the scale of a number that the formula transforms; else nothing."""
    response = study.blueprint.formula.response
    if study.table.outcome.kind == "classes" or response is None or isinstance(response.tree, Name):
        return ""
    return f"Scores are on the scale of {response.name}, and are not transformed back."


def describe_folds(study: Study) -> str:
    """The resampling in words; an error if there was none."""
    study.refuse_pooled("held-out predictions", "Pass new rows")
    if not study.folds:
        raise MushstatError(
            "This fit has no held-out predictions, since it was made with cv=None, and the "
            "training rows would flatter it. Pass new rows, or fit again with cv=5."
        )
    repeats = len(study.table.cases.fold)
    if (study.table.cases.fold < 0).any():
        return f"{len(study.folds)} held-out split{'s' * (len(study.folds) > 1)}{_held(study)}"
    repeated = f", repeated {repeats} times" if repeats > 1 else ""
    return f"{len(study.folds) // repeats}-fold cross-validation{_held(study)}{repeated}"


def _held(study: Study) -> str:
    """Whether a mixed model's folds hold out whole groups, or cases whose group was fitted."""
    features, cases, known = study.table.features, study.table.cases, {}
    codes = {t.group: each for t, each in zip(features.layout.random, features.groups, strict=True)}
    for name, group in codes.items():
        own = group[cases.row]
        known[name] = any(
            np.isin(own[f.held_out(cases)], own[f.kept(cases)]).any() for f in study.folds
        )
    return f" on {describe_groups(known)}" if known else ""
