"""The trade between misses and false alarms: ROC and precision-recall curves, and cut-offs."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools, Floats
from mushstat.errors import MushstatError, show
from mushstat.evaluation.predictions import Predictions, held_out
from mushstat.formula.tokens import quote_name
from mushstat.outcomes.classes import Classes
from mushstat.resampling.study import Study
from mushstat.stats.agreement import Agreement, balanced_accuracy, precision, ratio, recall
from mushstat.stats.metric_names import check_metric
from mushstat.stats.metrics import OF_CALLS


@dataclass(frozen=True, eq=False)
class _Sweep:
    """The cases at or above each distinct score, from the highest score down."""

    threshold: Floats
    events: Floats
    others: Floats

    def tables(self) -> Agreement:
        """The confusion table at each threshold."""
        missed, rejected = self.events[-1] - self.events, self.others[-1] - self.others
        return Agreement.of(np.array([[rejected, self.others], [missed, self.events]]), positive=1)


def _sweep(score: Floats, is_event: Bools, count: Array) -> _Sweep:
    distinct, place = np.unique(score, return_inverse=True)
    above = (np.bincount(place, count * side)[::-1].cumsum() for side in (is_event, ~is_event))
    return _Sweep(distinct[::-1], *above)


def _sweep_class(held: Predictions, event: int) -> _Sweep:
    return _sweep(held.pooled.values[:, event], held.pooled.y == event, held.pooled.represented)


def by_class(held: Predictions, tabulate: Callable[[int], pd.DataFrame]) -> pd.DataFrame:
    """The positive class's table, or one for each class that is present, against the rest.

    Then a column ``class`` leads, and the tables' own ``attrs`` become dicts by class.
    """
    outcome = held.classes
    if outcome.positive is not None:
        table = tabulate(outcome.positive)
    else:
        present = np.flatnonzero(held.class_sizes).tolist()
        tables = {outcome.classes[event]: tabulate(event) for event in present}
        table = pd.concat(tables.values(), ignore_index=True)
        table.insert(0, "class", [label for label, t in tables.items() for _ in range(len(t))])
        names = next(iter(tables.values())).attrs
        table.attrs = {
            name: {label: t.attrs[name] for label, t in tables.items()} for name in names
        }
    table.attrs |= held.facts()
    return table


def roc_table(held: Predictions) -> pd.DataFrame:
    """False and true positive rates at each threshold, from the corner where none is positive."""

    def tabulate(event: int) -> pd.DataFrame:
        sweep = _sweep_class(held, event)
        fpr, tpr = (ratio(np.append(0, n), n[-1]) for n in (sweep.others, sweep.events))
        table = pd.DataFrame(
            {"threshold": np.append(np.inf, sweep.threshold), "fpr": fpr, "tpr": tpr}
        )
        # The area pairs cases within folds, as the table of metrics does.
        table.attrs["auc"] = replace(held.scorer(["auc"]), positive=event).estimates.item()
        return table

    return by_class(held, tabulate)


def precision_recall_table(held: Predictions) -> pd.DataFrame:
    """Recall and precision at each threshold, the highest first."""
    is_biased = held.lack_pairs

    def tabulate(event: int) -> pd.DataFrame:
        sweep = _sweep_class(held, event)
        found, right = recall(sweep.tables()), precision(sweep.tables())
        table = pd.DataFrame({"threshold": sweep.threshold, "recall": found, "precision": right})
        area = np.diff(found, prepend=0) @ right
        table.attrs["average_precision"] = np.nan if is_biased else float(area)
        table.attrs["prevalence"] = float(right[-1])
        return table

    return by_class(held, tabulate)


def choose_threshold(study: Study, outcome: Classes, metric: str, min_recall: float) -> float:
    """The cut-off with the best out-of-fold `metric` among those that reach `min_recall`.

    Ties go to the best balanced accuracy. The cut-off lies midway between two predictions, so
    that the final model's slightly different probabilities fall on the same sides of it.
    """
    if outcome.positive is None:
        raise MushstatError(
            f"A threshold needs two classes, and {outcome.name!r} has {len(outcome.classes)}. "
            "Set one class against the rest in the formula: "
            f"I({quote_name(outcome.name)} == {show(outcome.classes[-1])})."
        )
    definition = OF_CALLS[check_metric(metric, OF_CALLS)]
    sweep = _sweep_class(held_out(study, None), outcome.positive)
    tables, below = sweep.tables(), np.append(sweep.threshold[1:], 0)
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
    cases, risk = study.table.cases, study.selected.predict(study.table.features)[:, positive]
    sweep = _sweep(risk[cases.row], cases.y == positive, cases.represented)
    return float(sweep.threshold[np.argmax(recall(sweep.tables()) >= min_recall)])
