"""The trade between misses and false alarms: ROC and precision-recall curves, and cut-offs."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mushstat.errors import MushstatError, check_choice
from mushstat.inference.heldout import HeldOut
from mushstat.stats import agreement
from mushstat.stats.agreement import ratio
from mushstat.stats.metrics import METRICS, ClassMetric
from mushstat.stats.ranking import sweep_class


def by_class(held: HeldOut, tabulate: Callable[[int], pd.DataFrame]) -> pd.DataFrame:
    """The positive class's table, or one for each class that is present, against the rest.

    Then a column ``class`` leads, and the tables' own ``attrs`` become dicts by class.
    """
    if held.response.positive is not None:
        table = tabulate(held.response.positive)
    else:
        present = np.flatnonzero(held.predictions.class_sizes).tolist()
        tables = {held.response.classes[event]: tabulate(event) for event in present}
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
        table.attrs["auc"] = sweep.area()
        return table

    return by_class(held, tabulate)


def precision_recall_table(held: HeldOut) -> pd.DataFrame:
    """Recall and precision at each threshold, the highest first."""
    probability, counts = held.predictions.pooled()

    def tabulate(event: int) -> pd.DataFrame:
        sweep = sweep_class(probability, counts, event)
        tables = sweep.agreement()
        recall, precision = agreement.recall(tables), agreement.precision(tables)
        table = pd.DataFrame(
            {"threshold": sweep.threshold, "recall": recall, "precision": precision}
        )
        table.attrs["average_precision"] = float(np.diff(recall, prepend=0) @ precision)
        table.attrs["prevalence"] = float(precision[-1])
        return table

    return by_class(held, tabulate)


def choose_threshold(held: HeldOut, metric: str, min_recall: float) -> float:
    """The cut-off with the best `metric` among those whose recall is at least `min_recall`.

    Ties go to the best balanced accuracy. The cut-off lies midway between two predictions, so
    that the final model's slightly different probabilities fall on the same sides of it.
    """
    if held.response.positive is None:
        raise MushstatError(
            f"A threshold needs two classes, and {held.response.name!r} has "
            f"{len(held.response.classes)}. Set one class against the rest in the formula: "
            f"I({held.response.name} == {held.response.classes[-1]!r})."
        )
    of_classes = {name: m for name, m in METRICS.items() if isinstance(m, ClassMetric)}
    definition = of_classes[check_choice("metric", metric, of_classes)]
    sweep = sweep_class(*held.predictions.pooled(), held.response.positive)
    tables = sweep.agreement()
    merit = np.nan_to_num(definition.of(tables), nan=-np.inf)
    allowed = agreement.recall(tables) >= min_recall
    best = np.lexsort((agreement.balanced_accuracy(tables), merit, allowed))[-1]
    above, below = np.append(sweep.threshold, 0)[best : best + 2]
    middle = (above + below) / 2
    return float(middle if middle > below else above)
