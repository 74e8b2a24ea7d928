"""Paired differences between methods, on new rows or on shared folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Floats, Ints
from mushstat.evaluation.heldout import (
    describe_cases,
    describe_folds,
    merge,
    on_new_rows,
    out_of_fold,
    resampled,
)
from mushstat.evaluation.new_cases import NewCases
from mushstat.resampling.folds import UNUSED
from mushstat.resampling.study import Study
from mushstat.stats.bootstrap import Bootstrap, Scorer, degrees_of_freedom, replicate
from mushstat.stats.intervals import one_case_steps
from mushstat.stats.metrics import classify, score
from mushstat.stats.multiplicity import holm
from mushstat.stats.paired import (
    PairedTest,
    corrected_t,
    delong,
    mcnemar,
    paired_bootstrap,
    without_spread,
)
from mushstat.stats.predictions import Predictions

Test = Callable[[int, int], PairedTest]


@dataclass(frozen=True)
class Question:
    """What is compared, and how the interval is to be made."""

    metric: str
    threshold: float
    bootstrap: Bootstrap


def compare_methods(study: Study, new: NewCases | None, question: Question) -> pd.DataFrame:
    """Every pair of the study's methods, each with its chosen parameters."""
    names = [tuned.method.name for tuned in study.tuned]
    if new is not None:
        rivals = [on_new_rows(tuned, new.table) for tuned in study.tuned]
        return comparison_table(names, rivals, question, new.basis)
    basis = describe_folds(study)
    rivals = [out_of_fold(study, tuned.out_of_fold[tuned.best]) for tuned in study.tuned]
    return comparison_table(names, rivals, question, basis)


def comparison_table(
    names: Sequence[str], rivals: Sequence[Predictions], question: Question, basis: str
) -> pd.DataFrame:
    """A row for each pair of predictions for the same cells."""
    facts = describe_cases(rivals[0].predicted(), basis)
    rivals = _as_tested(rivals)
    name, test = _choose_test(rivals, question)
    rows = [
        (names[a], names[b], *_with_width(test(a, b), (rivals[a], rivals[b]), question))
        for a, b in combinations(range(len(rivals)), 2)
    ]
    table = pd.DataFrame(rows, columns=["first", "second", *PairedTest._fields])
    table["p_adjusted"] = holm(table["p_value"].to_numpy())
    table.attrs = facts | {
        "metric": question.metric,
        "test": name,
        "level": question.bootstrap.level,
    }
    return table


def _as_tested(rivals: Sequence[Predictions]) -> list[Predictions]:
    """A single held-out split is as good as new rows, and a single group as good as none."""
    if rivals[0].fold is not None and rivals[0].n_folds == 1:
        rivals = [replace(rival.predicted(), fold=None) for rival in rivals]
    group = resampled(rivals[0]).group
    return [replace(rival, group=group) for rival in rivals]


def _with_width(found: PairedTest, pair: Sequence[Predictions], question: Question) -> PairedTest:
    """No sample shows a difference to be certain, so an interval of no width is replaced."""
    if found.conf_low != found.conf_high:
        return found
    scorers = [Scorer(merge(rival), [question.metric], question.threshold) for rival in pair]
    step = max(one_case_steps(scorer).max() for scorer in scorers)
    return without_spread(found.difference, step, question.bootstrap.level)


def _choose_test(rivals: Sequence[Predictions], question: Question) -> tuple[str, Test]:
    cells = rivals[0]
    if cells.fold is not None:
        return "corrected resampled t-test", _on_folds(
            rivals, _test_to_train(cells.fold, cells.count), question
        )
    if cells.group is None and question.metric == "auc" and cells.positive is not None:
        return "DeLong's test", _delong(rivals, question.bootstrap.level)
    if cells.group is None and question.metric == "accuracy":
        return "McNemar's exact test", _mcnemar(rivals, question)
    return f"paired bootstrap of {cells.units}", _bootstrapped(rivals, question)


def _on_folds(rivals: Sequence[Predictions], test_to_train: float, question: Question) -> Test:
    folds = rivals[0].folds()
    members = [folds == fold for fold in np.unique(folds)]
    scores = [_fold_scores(rival, members, question) for rival in rivals]
    return lambda a, b: corrected_t(scores[a] - scores[b], test_to_train, question.bootstrap.level)


def _test_to_train(fold: Ints, count: Ints) -> float:
    """The cases that the folds hold out, over those that they train on."""
    tested = ((fold >= 0) @ count).sum()
    used = sum(len(np.unique(f[f >= 0])) * count[f != UNUSED].sum() for f in fold)
    return float(tested / (used - tested))


def _fold_scores(predictions: Predictions, members: list[Bools], question: Question) -> Floats:
    probability, counts = predictions.pooled()
    rule = predictions.positive, question.threshold
    return np.array([score(question.metric, probability[m], counts[m], *rule) for m in members])


def _delong(rivals: Sequence[Predictions], level: float) -> Test:
    cells = rivals[0]
    scores = [rival.probability[0, :, cells.positive] for rival in rivals]
    is_event = cells.y == cells.positive
    return lambda a, b: delong(scores[a], scores[b], is_event, cells.count, level)


def _mcnemar(rivals: Sequence[Predictions], question: Question) -> Test:
    right = [classify(r.probability[0], r.positive, question.threshold) == r.y for r in rivals]
    return lambda a, b: mcnemar(right[a], right[b], rivals[0].count, question.bootstrap.level)


def _bootstrapped(rivals: Sequence[Predictions], question: Question) -> Test:
    cells = rivals[0]
    scorers = [Scorer(rival, [question.metric], question.threshold) for rival in rivals]
    scores = [float(scorer.estimates[0]) for scorer in scorers]
    replicates = replicate(scorers, question.bootstrap)
    freedom, level = degrees_of_freedom(cells.count, cells.group), question.bootstrap.level
    return lambda a, b: paired_bootstrap(
        scores[a] - scores[b], replicates[a] - replicates[b], freedom, level
    )
