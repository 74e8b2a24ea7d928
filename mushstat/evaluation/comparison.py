"""Paired differences between methods, on new rows or on shared folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from mushstat.arrays import Floats, Ints
from mushstat.evaluation.bootstrap import Bootstrap, one_case_steps
from mushstat.evaluation.new_cases import NewCases
from mushstat.evaluation.paired_tests import (
    PairedTest,
    corrected_t,
    delong,
    mcnemar,
    paired_bootstrap,
    without_spread,
)
from mushstat.evaluation.predictions import Predictions, describe_folds, on_new_rows, out_of_fold
from mushstat.resampling.folds import UNUSED
from mushstat.resampling.selection import pool_singles
from mushstat.resampling.study import Study
from mushstat.stats.intervals import degrees_of_freedom
from mushstat.stats.metrics import METRICS, Scorer, classify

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
        rivals = [on_new_rows(tuned, new.table, new.basis) for tuned in study.tuned]
    else:
        basis = describe_folds(study)
        rivals = [out_of_fold(study, t.out_of_fold[t.best], basis) for t in study.tuned]
    return comparison_table(names, rivals, question)


def comparison_table(
    names: Sequence[str], rivals: Sequence[Predictions], question: Question
) -> pd.DataFrame:
    """A row for each pair of predictions for the same cases."""
    # pingouin is slow to import, and a fit does not need it.
    from pingouin import multicomp

    facts, rivals = rivals[0].facts(), _as_tested(rivals)
    name, test = _choose_test(rivals, question)
    rows = [
        (names[a], names[b], *_with_width(test(a, b), (rivals[a], rivals[b]), question))
        for a, b in combinations(range(len(rivals)), 2)
    ]
    table = pd.DataFrame(rows, columns=["first", "second", *PairedTest._fields])
    table["p_adjusted"] = multicomp(table["p_value"].to_numpy(), method="holm")[1]
    table.attrs = facts | {
        "metric": question.metric,
        "test": name,
        "level": question.bootstrap.level,
    }
    return table


def _as_tested(rivals: Sequence[Predictions]) -> list[Predictions]:
    """A single held-out split is as good as new rows, and a single group as good as none."""
    if len(rivals[0].cases.fold) and rivals[0].n_folds == 1:
        rivals = [rival.made() for rival in rivals]
        rivals = [replace(r, cases=replace(r.cases, fold=r.cases.fold[:0])) for r in rivals]
    cases = rivals[0].resampled().cases
    return [replace(rival, cases=cases) for rival in rivals]


def _with_width(found: PairedTest, pair: Sequence[Predictions], question: Question) -> PairedTest:
    """No sample of classes shows a difference to be certain, so no interval may lack width."""
    if found.conf_low != found.conf_high or pair[0].outcome.kind != "classes":
        return found
    merged, scoring = [rival.merged() for rival in pair], ([question.metric], question.threshold)
    step = max(one_case_steps(each, each.scorer(*scoring)).max() for each in merged)
    return without_spread(found.difference, step, question.bootstrap.level)


def _choose_test(rivals: Sequence[Predictions], question: Question) -> tuple[str, Test]:
    first, cases, level = rivals[0], rivals[0].cases, question.bootstrap.level
    scorer = first.scorer([question.metric], question.threshold, rivals[1:])
    whole = scorer.estimates[0]
    scale = METRICS[question.metric].scale(float(whole.min()))
    if scorer.fold is not None:
        scores, share = (
            _by_fold(scorer, scorer.fold, first.pooled.count.sum()),
            _test_to_train(cases.fold, cases.count),
        )
        name = "corrected resampled t-test"
        return name, lambda a, b: corrected_t(scores[a] - scores[b], share, level, scale)
    is_simple = cases.unit is None and cases.design is None
    if is_simple and question.metric == "auc" and scorer.positive is not None:
        risk, is_event = scorer.predicted[..., scorer.positive], cases.y == scorer.positive
        return "DeLong's test", lambda a, b: delong(risk[a], risk[b], is_event, cases.count, level)
    if is_simple and question.metric == "accuracy":
        right = classify(scorer.predicted, scorer.positive, scorer.threshold) == cases.y
        return "McNemar's exact test", lambda a, b: mcnemar(right[a], right[b], cases.count, level)
    replicates = question.bootstrap.replicate([scorer], cases)
    freedom = degrees_of_freedom(cases.represented, cases.unit, cases.unit_strata)
    if first.outcome.kind != "classes":
        freedom = min(freedom, cases.count.sum() - 1)
    return f"paired bootstrap of {first.units}", lambda a, b: paired_bootstrap(
        float(whole[a] - whole[b]), replicates[a] - replicates[b], freedom, level, scale
    )


def _by_fold(scorer: Scorer, fold: Ints, n_predictions: int) -> Floats:
    """The scorer's metric by candidate and fold."""
    count = scorer.count[scorer.owner]
    parts = (
        replace(scorer, row=scorer.row[m], y=scorer.y[m], count=count[m], case=None, fold=None)
        for m in (fold == each for each in np.unique(fold))
    )
    scores = np.transpose([part.estimates[0] for part in parts])
    if len(np.unique(fold)) < n_predictions:
        return scores
    return pool_singles(scorer.metrics[0], scores, count[np.argsort(fold)])


def _test_to_train(fold: Ints, count: Ints) -> float:
    """The cases that the folds hold out, over those that they train on."""
    tested = ((fold >= 0) @ count).sum()
    used = sum(len(np.unique(f[f >= 0])) * count[f != UNUSED].sum() for f in fold)
    return float(tested / (used - tested))
