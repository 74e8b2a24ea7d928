"""What tuning leaves behind."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from mushstat.arrays import Floats
from mushstat.data.variable_labels import variable_labels
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import CaseTable
from mushstat.design.features import Features
from mushstat.design.unseen import average_unseen
from mushstat.errors import MushstatError
from mushstat.imputation.imputations import Imputations
from mushstat.methods.method import Caution, HasCautions, HasGaps, Method, Model, Params
from mushstat.methods.recalibration import RecalibratedModel, Recalibration
from mushstat.resampling.folds import Fold
from mushstat.resampling.selection import Scores

# New rows are encoded about this many terms' values at a time, which bounds the memory.
_BATCH_VALUES = 2_000_000


@dataclass(frozen=True, eq=False)
class Tuned:
    """One method's candidates, how they scored, and the chosen one fitted to all the cases.

    Attributes
    ----------
    candidates
        Every combination of parameter values, simplest first.
    best
        The chosen candidate's position.
    out_of_fold
        For a candidate's position, its held-out probabilities by repeat, case and class; NaN
        where `Cases.fold` is negative. Small data keep every candidate, large data the leading
        ones, and `best` is always kept. Empty without resampling.
    before_recalibration
        This as tuning left it, if it has been recalibrated since.
    """

    method: Method[Any]
    candidates: tuple[Params, ...]
    scores: Scores
    best: int
    out_of_fold: Mapping[int, Floats]
    model: Model[Any]
    n_classes: int
    before_recalibration: "Tuned | None" = None

    @property
    def original(self) -> "Tuned":
        """The same without any recalibration."""
        return self.before_recalibration or self

    @property
    def recalibration(self) -> Recalibration | None:
        """The line that the final model's predictions pass through, if there is one."""
        return self.model.recalibration if isinstance(self.model, RecalibratedModel) else None

    def refuse_if_recalibrated(self, verb: str, instead: str = "") -> None:
        """For a `verb` that reads the model behind the line, and so would mislead."""
        if self.recalibration:
            raise MushstatError(
                f"A recalibrated fit has no {verb}, since the model behind it gives other "
                f"predictions. Ask the fit that it was made from{instead}."
            )

    def recalibrated(self, line: Recalibration, out_of_fold: Floats | None = None) -> Self:
        """With predictions that pass through `line`, and so with no likelihood or own plots."""
        return replace(
            self,
            method=replace(self.method, likelihood=False, plots=()),
            out_of_fold={} if out_of_fold is None else {self.best: out_of_fold},
            model=RecalibratedModel(self.model, line),
            before_recalibration=self,
        )

    @property
    def params(self) -> Params:
        """The chosen candidate."""
        return self.candidates[self.best]

    def predict(self, features: Features, in_gaps: bool = False) -> Floats:
        """The final model's probabilities by row and class; NaN in its gaps, unless `in_gaps`."""
        return average_unseen(features, partial(self._predict, in_gaps=in_gaps))

    def _predict(self, features: Features, in_gaps: bool) -> Floats:
        probability = np.empty((features.n_rows, self.n_classes))
        per_batch = _BATCH_VALUES // max(len(features.layout.terms), 1)
        for start in range(0, features.n_rows, per_batch):
            rows = np.arange(start, min(start + per_batch, features.n_rows))
            batch = features if len(rows) == features.n_rows else features.take(rows)
            probability[rows] = self.model.predict(self.method.encode(batch))[0]
            if isinstance(self.model, HasGaps) and not in_gaps:
                probability[rows[self.model.undetermined(batch)]] = np.nan
        return probability


@dataclass(frozen=True, eq=False)
class Study:
    """All that a call of `fit` learnt. `tuned` is best first; `folds` is empty for ``cv=None``.

    With `imputations`, `table` is the first completed one, and the model is pooled over them all.
    """

    blueprint: Blueprint
    table: CaseTable
    folds: tuple[Fold, ...]
    tuned: tuple[Tuned, ...]
    metric: str
    select: str
    seed: int
    n_jobs: int
    covariance: str = "model"
    imputations: Imputations | None = None
    # The new cases that recalibrated the models, which have therefore seen them.
    recalibrated_on: CaseTable | None = None

    @property
    def selected(self) -> Tuned:
        """The method that answers for the study."""
        return self.tuned[0]

    @property
    def has_rows(self) -> bool:
        """False for a saved model, whose `table` has the outcome and no case."""
        return len(self.table.cases) > 0

    def need_rows(self, what: str) -> None:
        """Refuse something that a saved model cannot give."""
        if not self.has_rows:
            raise MushstatError(
                f"{what} needs the training rows, which a saved model does not hold. Ask the fit "
                "that it was saved from. This one predicts, scores new rows with evaluate(new), "
                "and has summary() and its coefficients."
            )

    def relabelled(self, labels: object) -> Self:
        """With the user's `labels` over its own."""
        if labels is None:
            return self
        merged = {**self.blueprint.labels, **variable_labels(None, labels)}
        return replace(self, blueprint=replace(self.blueprint, labels=merged))

    @property
    def contenders(self) -> tuple[Tuned, ...]:
        """The selected method and those that it was chosen over: all but mere members of blends."""
        return self.selected, *(each for each in self.tuned[1:] if each.method.competes)

    @property
    def n_choices(self) -> int:
        """The candidates among which the selected one was chosen."""
        return sum(len(each.candidates) for each in self.contenders)

    @cached_property
    def population(self) -> CaseTable:
        """The cases that effects are averaged over: with `imputations`, those of them all."""
        return self.imputations.stacked() if self.imputations else self.table

    def refuse_pooled(self, what: str, instead: str = "") -> None:
        """Refuse, after multiple imputation, something that belongs to one table."""
        if self.imputations:
            remedy = instead or "Fit the formula to a table of imputations(), and ask that fit"
            raise MushstatError(
                f"This fit is pooled over multiple imputations, so it has no {what}. {remedy}."
            )

    def cautions(self, tuned: Tuned) -> list[Caution]:
        """Those of its final model, less the overdispersion that robust errors allow for."""
        found = tuned.model.cautions if isinstance(tuned.model, HasCautions) else ()
        kept = (c for c in found if c.kind != "overdispersion" or self.covariance == "model")
        return [caution.labelled(self.blueprint.label) for caution in kept]
