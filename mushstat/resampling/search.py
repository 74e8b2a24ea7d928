"""The search: every candidate of every method on the same folds, then the final fits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from joblib import effective_n_jobs

from mushstat.arrays import Floats
from mushstat.design.cases import CaseTable
from mushstat.errors import MushstatError
from mushstat.methods.method import Grid, Method, Model
from mushstat.resampling.blending import Blender, check_can_blend
from mushstat.resampling.folds import Fold
from mushstat.resampling.grids import Plan, make_plan
from mushstat.resampling.parallel import fitting_conditions, run_tasks, share
from mushstat.resampling.selection import Scores
from mushstat.resampling.study import Tuned
from mushstat.resampling.workload import Trial, Workload
from mushstat.stats.metrics import METRICS

# Out-of-fold predictions kept for each method (16 MB), beyond those of its chosen candidate.
# They serve to correct for the choice, which flatters only small data, and small data fit.
OUT_OF_FOLD_BUDGET = 2_000_000

# A method's trials, by the path's position in its plan and the fold.
_Trials: TypeAlias = dict[tuple[int, Fold], Trial]


@dataclass(frozen=True)
class Rules:
    """How a search scores, chooses and runs."""

    metric: str
    select: str
    seed: int
    n_jobs: int
    progress: bool | None


class _Verdict(NamedTuple):
    scores: Scores
    best: int
    out_of_fold: Mapping[int, Floats]


def search(
    methods: Sequence[tuple[Method[Any], Grid]],
    table: CaseTable,
    folds: tuple[Fold, ...],
    rules: Rules,
) -> tuple[Tuned, ...]:
    """Tune the methods and rank them, with those that do not compete last.

    `methods` include the members of each blend, and those that compete come simplest first.
    """
    blends = [method for method, _ in methods if method.members]
    for blend in blends:
        check_can_blend(blend, table.cases, folds)
    plain = [(method, grid) for method, grid in methods if not method.members]
    found = {each.method.name: each for each in _tune(plain, table, folds, rules)}
    for blend in blends:
        members = [found[member.name] for member in blend.members]
        with fitting_conditions():
            blender = Blender(members, table, folds, rules.metric, rules.select)
            found[blend.name] = blender.blend(blend)
    contenders = [found[method.name] for method, _ in methods if method.competes]
    others = [found[method.name] for method, _ in methods if not method.competes]
    return *_ranked(contenders, rules.metric), *_ranked(others, rules.metric)


def _ranked(tuned: Sequence[Tuned], metric: str) -> list[Tuned]:
    winners = Scores.gather([(each.scores, each.best) for each in tuned])
    return [tuned[place] for place in winners.rank(METRICS[metric].sign)]


def _tune(
    methods: Sequence[tuple[Method[Any], Grid]],
    table: CaseTable,
    folds: tuple[Fold, ...],
    rules: Rules,
) -> list[Tuned]:
    with fitting_conditions():
        workloads = [Workload.of(method, table, rules.seed) for method, _ in methods]
        plans = [
            make_plan(method, workload.training, grid)
            for workload, (method, grid) in zip(workloads, methods, strict=True)
        ]
        shared = share(workloads)
        if folds:
            trials = _cross_validate(shared, plans, folds, rules)
            verdicts = [
                _judge(w, p, trials.pop(0), folds, rules)
                for w, p in zip(workloads, plans, strict=True)
            ]
        else:
            verdicts = _untried(plans)
        threads = effective_n_jobs(rules.n_jobs)
        finals = [(shared, m, plans[m].candidates[v.best], threads) for m, v in enumerate(verdicts)]
        models = run_tasks(_fit_all, finals, rules.n_jobs, rules.progress, "Final fits")
    return [
        Tuned(method, plan.candidates, *verdict, model, table.outcome.width)
        for (method, _), plan, verdict, model in zip(methods, plans, verdicts, models, strict=True)
    ]


def _untried(plans: Sequence[Plan]) -> list[_Verdict]:
    if (n_candidates := sum(len(plan.candidates) for plan in plans)) > 1:
        raise MushstatError(
            f"cv=None cannot choose among {n_candidates} candidates. Name one method and fix each "
            "of its parameters in grid, or give cv a number of folds."
        )
    return [_Verdict(Scores(np.empty((1, 0)), np.full(1, np.nan)), 0, {})]


def _cross_validate(
    workloads: Sequence[Workload], plans: Sequence[Plan], folds: tuple[Fold, ...], rules: Rules
) -> list[_Trials]:
    # The most complex go first, so that no worker is left with a long task at the end.
    keys = [
        (owner, path, fold)
        for owner, plan in enumerate(plans)
        for path in range(len(plan.paths))
        for fold in folds
    ][::-1]
    arguments = [
        (workloads, m, [plans[m].candidates[c] for c in plans[m].paths[path]], fold, rules.metric)
        for m, path, fold in keys
    ]
    results = run_tasks(_try_fold, arguments, rules.n_jobs, rules.progress, "Tuning")
    trials: list[_Trials] = [{} for _ in plans]
    for (owner, path, fold), trial in zip(keys, results, strict=True):
        trials[owner][path, fold] = trial
    return trials


# Tasks pick their workload from the whole list, so that a cluster gets the shared table once.
def _try_fold(workloads: Sequence[Workload], owner: int, *arguments: Any) -> Trial:
    return workloads[owner].try_fold(*arguments)


def _fit_all(workloads: Sequence[Workload], owner: int, *arguments: Any) -> Model[Any]:
    return workloads[owner].fit_all(*arguments)


def _judge(
    workload: Workload, plan: Plan, trials: _Trials, folds: tuple[Fold, ...], rules: Rules
) -> _Verdict:
    by_fold, loss = np.empty((2, len(plan.candidates), len(folds)))
    for path, members in enumerate(plan.paths):
        by_fold[list(members)] = np.transpose([trials[path, fold].scores for fold in folds])
        loss[list(members)] = np.transpose([trials[path, fold].loss for fold in folds])
    cases, outcome = workload.training.cases, workload.training.outcome
    are_single = all(trial.n_cases == 1 for trial in trials.values())
    singles = np.array([trials[0, fold].weight for fold in folds]) if are_single else None
    scores = Scores.of_folds(rules.metric, by_fold, loss, singles)
    sign = METRICS[rules.metric].sign
    if np.isnan(scores.mean).all():
        cause = "a fold's cases all have one value. Use fewer folds"
        if outcome.kind == "classes":
            cause = (
                "a fold lacks a class, or a class is never predicted. Use fewer, stratified folds"
            )
        raise MushstatError(
            f"No candidate of {workload.method.name!r} has a defined {rules.metric} in every fold: "
            f"{cause}, or metric={outcome.tie_loss!r}."
        )
    best = scores.choose(sign, rules.select)
    affordable = OUT_OF_FOLD_BUDGET // (cases.fold.size * outcome.width)
    kept = sorted({best, *np.argsort(-sign * scores.mean, kind="stable")[:affordable].tolist()})
    return _Verdict(scores, best, _out_of_fold(workload, plan, trials, kept))


def _out_of_fold(
    workload: Workload, plan: Plan, trials: _Trials, kept: Sequence[int]
) -> dict[int, Floats]:
    cases, width = workload.training.cases, workload.training.outcome.width
    stacks = {candidate: np.full((*cases.fold.shape, width), np.nan) for candidate in kept}
    for (path, fold), trial in trials.items():
        held_out = np.flatnonzero(fold.held_out(cases))
        for candidate, predicted in zip(plan.paths[path], trial.predicted, strict=True):
            if candidate in stacks:
                stacks[candidate][fold.repeat, held_out] = predicted[trial.row]
    return stacks
