"""Fitting on a fold and scoring what it holds out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from mushstat.arrays import Bools, Floats, Ints
from mushstat.design.cases import Cases, CaseTable
from mushstat.methods.method import Method, Model, Params, Training
from mushstat.outcomes.classes import Classes
from mushstat.resampling.folds import Fold
from mushstat.resampling.parallel import fitting_conditions, run_tasks, share
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.metrics import score_each

R = TypeVar("R")


class Trial(NamedTuple):
    """How the candidates of one fit did on one fold. `probability` is for the distinct `rows`."""

    scores: Floats
    log_loss: Floats
    rows: Ints
    probability: Floats


@dataclass(frozen=True, eq=False)
class Workload:
    """A method and the table as it encodes it: all that a task needs, here or on a cluster."""

    method: Method[Any]
    x: Any
    cases: Cases
    counts: Ints
    outcome: Classes
    seed: int

    @classmethod
    def of(cls, method: Method[Any], table: CaseTable, seed: int) -> Self:
        """Encode the table for a method."""
        x = method.encode(table.features)
        return cls(method, x, table.cases, table.counts, table.outcome, seed)

    def training(self, threads: int = 1) -> Training[Any]:
        """All the cases."""
        cases = None if self.cases.unit is None else self.cases
        return Training(self.x, self.counts, self.outcome, self.seed, threads, cases)

    def fit_all(self, params: Params, threads: int) -> Model[Any]:
        """The final model."""
        return self.method.fit(self.training(threads), [params])

    def fit_fold(self, candidates: Sequence[Params], fold: Fold) -> Model[Any]:
        """The model of the cases that a fold keeps."""
        rows, counts = self._tally(fold.kept(self.cases))
        seed = int(np.random.SeedSequence([self.seed, *fold]).generate_state(1)[0] >> 1)
        training = Training(self.x.take(rows), counts, self.outcome, seed)
        if self.cases.unit is not None:
            cases = self.cases.take(fold.kept(self.cases))
            training = replace(training, cases=replace(cases, row=np.searchsorted(rows, cases.row)))
        return self.method.fit(training, candidates)

    def try_fold(self, candidates: Sequence[Params], fold: Fold, metric: str) -> Trial:
        """Fit on a fold, and score the cases that it holds out. The model is not kept."""
        rows, counts = self._tally(fold.held_out(self.cases))
        probability = self.fit_fold(candidates, fold).predict(self.x.take(rows))
        scores, log_loss = (
            score_each(name, probability, counts, self.outcome.positive)
            for name in (metric, "log_loss")
        )
        return Trial(scores, log_loss, rows, probability)

    def _tally(self, cases: Bools) -> tuple[Ints, Ints]:
        counts = self.cases.take(cases).tally(*self.counts.shape)
        rows = np.flatnonzero(np.einsum("rc->r", counts))
        return rows, counts.take(rows, axis=0)


def refit_folds(study: Study, tuned: Tuned, job: Callable[[Model[Any], Fold], R]) -> list[R]:
    """``job(model, fold)`` for each fold, with the chosen candidate fitted as it was in tuning."""
    workload = share(Workload.of(tuned.method, study.table, study.seed))
    arguments = [(workload, tuned.params, fold, job) for fold in study.folds]
    with fitting_conditions():
        return run_tasks(_refit, arguments, study.n_jobs, progress=None, label="Refitting")


def _refit(
    workload: Workload, params: Params, fold: Fold, job: Callable[[Model[Any], Fold], R]
) -> R:
    return job(workload.fit_fold([params], fold), fold)
