"""Fitting on a fold and scoring what it holds out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.cases import CaseTable
from mushstat.methods.method import Method, Model, Params, Training
from mushstat.methods.recalibration import RecalibratedModel, Recalibration
from mushstat.resampling.folds import Fold
from mushstat.resampling.parallel import fitting_conditions, run_tasks, share
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.metrics import Scorer

R = TypeVar("R")


class Trial(NamedTuple):
    """How one fit's candidates did on a fold. Each held-out case has its `row` of `predicted`."""

    scores: Floats
    loss: Floats
    n_cases: int
    weight: float
    row: Ints
    predicted: Floats


@dataclass(frozen=True, eq=False)
class Workload:
    """A method and the table as it encodes it: all that a task needs, here or on a cluster."""

    method: Method[Any]
    training: Training[Any]

    @classmethod
    def of(cls, method: Method[Any], table: CaseTable, seed: int) -> Self:
        """Encode the table for a method."""
        x = method.encode(table.features)
        return cls(method, Training(x, table.cases, table.outcome, seed, 1, table.binomial_rows))

    def fit_all(self, params: Params, threads: int) -> Model[Any]:
        """The final model."""
        return self.method.fit(replace(self.training, threads=threads), [params])

    def fit_fold(self, candidates: Sequence[Params], fold: Fold) -> Model[Any]:
        """The model of the cases that a fold keeps."""
        whole = self.training
        seed = int(np.random.SeedSequence([whole.seed, *fold]).generate_state(1)[0] >> 1)
        kept = whole.only(whole.cases.take(fold.kept(whole.cases)))
        return self.method.fit(replace(kept, seed=seed), candidates)

    def try_fold(self, candidates: Sequence[Params], fold: Fold, metric: str) -> Trial:
        """Fit on a fold, and score the cases that it holds out. The model is not kept."""
        whole = self.training
        held = whole.only(whole.cases.take(fold.held_out(whole.cases)))
        predicted, cases = self.fit_fold(candidates, fold).predict(held.x), held.cases.pooled()
        metrics, positive = [metric, whole.outcome.tie_loss], whole.outcome.event_output
        scorer = Scorer(metrics, predicted, cases.row, cases.y, cases.represented, positive)
        scores, loss = scorer.estimates
        sizes = int(cases.count.sum()), float(cases.represented.sum())
        return Trial(scores, loss, *sizes, held.cases.row, predicted)


def refit_folds(study: Study, tuned: Tuned, job: Callable[[Model[Any], Fold], R]) -> list[R]:
    """``job(model, fold)`` for each fold, with the chosen candidate fitted as it was in tuning."""
    workload = share(Workload.of(tuned.method, study.table, study.seed))
    arguments = [(workload, tuned.params, tuned.recalibration, fold, job) for fold in study.folds]
    with fitting_conditions():
        return run_tasks(_refit, arguments, study.n_jobs, progress=None, label="Refitting")


def _refit(
    workload: Workload,
    params: Params,
    line: Recalibration | None,
    fold: Fold,
    job: Callable[[Model[Any], Fold], R],
) -> R:
    model = workload.fit_fold([params], fold)
    return job(model if line is None else RecalibratedModel(model, line), fold)
