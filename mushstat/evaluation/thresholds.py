"""Choosing the probability from which a case is called positive."""

import numpy as np

from mushstat.errors import MushstatError, show
from mushstat.evaluation.heldout import held_out
from mushstat.formula.tokens import quote_name
from mushstat.resampling.study import Study
from mushstat.stats.agreement import balanced_accuracy, recall
from mushstat.stats.metrics import METRICS, ClassMetric, check_metric
from mushstat.stats.ranking import sweep_class


def choose_threshold(study: Study, metric: str, min_recall: float) -> float:
    """The cut-off with the best out-of-fold `metric` among those that reach `min_recall`.

    Ties go to the best balanced accuracy. The cut-off lies midway between two predictions, so
    that the final model's slightly different probabilities fall on the same sides of it.
    """
    outcome = study.table.outcome
    if outcome.positive is None:
        raise MushstatError(
            f"A threshold needs two classes, and {outcome.name!r} has {len(outcome.classes)}. "
            "Set one class against the rest in the formula: "
            f"I({quote_name(outcome.name)} == {show(outcome.classes[-1])})."
        )
    of_classes = {name: m for name, m in METRICS.items() if isinstance(m, ClassMetric)}
    definition = of_classes[check_metric(metric, of_classes)]
    sweep = sweep_class(*held_out(study, None).predictions.pooled(), outcome.positive)
    tables, below = sweep.agreement(), np.append(sweep.threshold[1:], 0)
    cuts = np.clip((sweep.threshold + below) / 2, np.nextafter(below, 1), sweep.threshold)
    if min_recall:
        cuts = np.minimum(cuts, _highest_for_final_model(study, outcome.positive, min_recall))
    allowed = (recall(tables) >= min_recall) & (cuts > np.append(below[:-1], -1))
    merit = np.nan_to_num(definition.of(tables), nan=-np.inf)
    return float(cuts[np.lexsort((balanced_accuracy(tables), merit, allowed))[-1]])


def _highest_for_final_model(study: Study, positive: int, min_recall: float) -> float:
    """The highest cut-off at which the final model reaches `min_recall` on its own cases.

    Folds give one level slightly different risks, so a cut-off among them catches a part of the
    level out of fold. The final model gives it one risk, and could miss all of it.
    """
    sweep = sweep_class(study.selected.predict(study.table.features), study.table.counts, positive)
    return float(sweep.threshold[np.argmax(recall(sweep.agreement()) >= min_recall)])
