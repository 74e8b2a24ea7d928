"""The trade between misses and false alarms: ROC and precision-recall curves."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from mushstat.evaluation.heldout import HeldOut
from mushstat.stats import agreement
from mushstat.stats.agreement import ratio
from mushstat.stats.bootstrap import Scorer
from mushstat.stats.predictions import Predictions
from mushstat.stats.ranking import sweep_class


def by_class(held: HeldOut, tabulate: Callable[[int], pd.DataFrame]) -> pd.DataFrame:
    """The positive class's table, or one for each class that is present, against the rest.

    Then a column ``class`` leads, and the tables' own ``attrs`` become dicts by class.
    """
    if held.outcome.positive is not None:
        table = tabulate(held.outcome.positive)
    else:
        present = np.flatnonzero(held.predictions.class_sizes).tolist()
        tables = {held.outcome.classes[event]: tabulate(event) for event in present}
        table = pd.concat(tables.values(), ignore_index=True)
        table.insert(0, "class", [label for label, t in tables.items() for _ in range(len(t))])
        names = next(iter(tables.values())).attrs
        table.attrs = {
            name: {label: t.attrs[name] for label, t in tables.items()} for name in names
        }
    table.attrs |= held.facts()
    return table


def roc_table(held: HeldOut) -> pd.DataFrame:
    """False and true positive rates at each threshold, from the corner where none is positive."""
    probability, counts = held.predictions.pooled()

    def tabulate(event: int) -> pd.DataFrame:
        sweep = sweep_class(probability, counts, event)
        fpr, tpr = (ratio(np.append(0, n), n[-1]) for n in (sweep.others, sweep.events))
        table = pd.DataFrame(
            {"threshold": np.append(np.inf, sweep.threshold), "fpr": fpr, "tpr": tpr}
        )
        table.attrs["auc"] = _area(held.predictions, event)
        return table

    return by_class(held, tabulate)


def _area(predictions: Predictions, event: int) -> float:
    """The AUC as `evaluate` pairs the cases, which is within folds."""
    return float(Scorer(replace(predictions, positive=event), ["auc"]).estimates[0])


def precision_recall_table(held: HeldOut) -> pd.DataFrame:
    """Recall and precision at each threshold, the highest first."""
    is_biased = held.predictions.lack_pairs
    probability, counts = held.predictions.pooled()

    def tabulate(event: int) -> pd.DataFrame:
        sweep = sweep_class(probability, counts, event)
        tables = sweep.agreement()
        recall, precision = agreement.recall(tables), agreement.precision(tables)
        table = pd.DataFrame(
            {"threshold": sweep.threshold, "recall": recall, "precision": precision}
        )
        area = np.diff(recall, prepend=0) @ precision
        table.attrs["average_precision"] = np.nan if is_biased else float(area)
        table.attrs["prevalence"] = float(precision[-1])
        return table

    return by_class(held, tabulate)
