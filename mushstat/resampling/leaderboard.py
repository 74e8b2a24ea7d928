"""How the candidates scored in tuning, and which were chosen at an end of their grid."""

import math
from collections.abc import Iterator
from numbers import Real

import numpy as np
import pandas as pd

from mushstat.methods.method import Parameter
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.metrics import METRICS, Metric

# A last step that gains less than this many standard errors shows that the curve has levelled.
LEAST_GAIN = 0.1


def leaderboard(study: Study) -> pd.DataFrame:
    """A row for each method's chosen candidate, best first."""
    table = pd.DataFrame(
        {
            "mean": [tuned.scores.mean[tuned.best] for tuned in study.tuned],
            "std_error": [tuned.scores.std_error[tuned.best] for tuned in study.tuned],
            "params": [dict(tuned.params) for tuned in study.tuned],
        },
        index=pd.Index([tuned.method.name for tuned in study.tuned], name="method"),
    )
    table.attrs["metric"] = study.metric
    return table


def tuning_table(study: Study) -> pd.DataFrame:
    """A row for each candidate, each method's simplest first."""
    rows = [
        {"method": tuned.method.name, **candidate, "mean": mean, "std_error": std_error}
        for tuned in study.tuned
        for candidate, mean, std_error in zip(
            tuned.candidates, tuned.scores.mean, tuned.scores.std_error, strict=True
        )
    ]
    parameters = dict.fromkeys(name for tuned in study.tuned for name in tuned.params)
    table = pd.DataFrame(rows, columns=["method", *parameters, "mean", "std_error"])
    table.attrs["metric"] = study.metric
    return table


def grid_edges(study: Study) -> list[tuple[str, str, str]]:
    """The method, parameter and end, ``"smallest"`` or ``"largest"``, of each such value.

    An end that the parameter cannot pass, such as k = 1, is not one.
    """
    n_predictors = len(study.blueprint.predictors)
    return [
        (tuned.method.name, parameter.name, end)
        for tuned in study.tuned
        for parameter in tuned.method.parameters
        if parameter.name in tuned.params
        for end, neighbour in _open_end(tuned, parameter, n_predictors)
        if _still_gaining(tuned, parameter.name, neighbour, METRICS[study.metric])
    ]


def _open_end(tuned: Tuned, parameter: Parameter, n_predictors: int) -> Iterator[tuple[str, float]]:
    """The end at which the chosen value lies, if it could go further, and the value beside it."""
    tried = [candidate[parameter.name] for candidate in tuned.candidates]
    if not all(v is None or (isinstance(v, Real) and not isinstance(v, bool)) for v in tried):
        return
    values = sorted({_as_number(value) for value in tried})
    chosen = _as_number(tuned.params[parameter.name])
    highest = n_predictors if parameter.counts_predictors else parameter.high
    if len(values) > 1 and chosen == values[0] and chosen > parameter.low:
        yield "smallest", values[1]
    if len(values) > 1 and chosen == values[-1] and chosen < highest:
        yield "largest", values[-2]


def _as_number(value: float | None) -> float:
    return math.inf if value is None else value


def _still_gaining(tuned: Tuned, name: str, neighbour: float, metric: Metric) -> bool:
    merit = np.nan_to_num(metric.sign * tuned.scores.mean, nan=-np.inf)
    beside = [_as_number(candidate[name]) == neighbour for candidate in tuned.candidates]
    error = np.nan_to_num(tuned.scores.std_error[tuned.best])
    least = LEAST_GAIN * error + 1e-4 * metric.scale(merit[tuned.best])
    return bool(merit[tuned.best] - merit[beside].max() > least)
