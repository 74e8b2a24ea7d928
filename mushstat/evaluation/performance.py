"""Every metric with its interval, and the confusion table."""

from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.errors import warn
from mushstat.evaluation.bootstrap import Bootstrap, covariance, fold_inflation, intervals, steadied
from mushstat.evaluation.new_cases import NewCases
from mushstat.evaluation.optimism import carry_bias, selection_bias
from mushstat.evaluation.predictions import NO_PAIRS, Predictions, baseline, held_out, out_of_fold
from mushstat.outcomes.outcome import Outcome
from mushstat.resampling.study import Study
from mushstat.stats.metrics import OF_CALLS, Scorer, classify
from mushstat.stats.weighted import whole_cases

COLUMNS = ("estimate", "conf_low", "conf_high")


def evaluate_study(
    study: Study, new: NewCases | None, threshold: float, bootstrap: Bootstrap
) -> pd.DataFrame:
    """The selected method's metrics on `new`, or without it out of fold."""
    if new is None:
        table = _cross_validated(study, threshold, bootstrap)
    else:
        table = metric_table(held_out(study, new), threshold, bootstrap)
    if study.table.outcome.kind != "classes":
        table.attrs["baseline"] = baseline((new or study).table, list(table.index))
    return table


def metric_table(
    held: Predictions, threshold: float, bootstrap: Bootstrap, bias: Floats | float = 0
) -> pd.DataFrame:
    """The metrics of predictions, less any `bias` from their part in choosing their model."""
    drawn = held.resampled()
    scorer = drawn.scorer(_rows(held.outcome), threshold)
    replicates = _replicate(drawn, [scorer], bootstrap)
    variance = fold_inflation(held.n_folds) * covariance(replicates, replicates) + bias**2
    table = _tabulate(drawn, scorer, bias, variance, bootstrap)
    table.attrs = held.facts() | table.attrs
    return table


def _cross_validated(study: Study, threshold: float, bootstrap: Bootstrap) -> pd.DataFrame:
    """The selected candidate's out-of-fold metrics, less what it gained by being selected."""
    held, selected = held_out(study, None), study.selected
    if held.lack_pairs:
        warn(NO_PAIRS)
    candidates = [
        out_of_fold(study, tuned.original.out_of_fold[position], held.basis)
        for tuned in study.contenders
        for position in dict.fromkeys([tuned.best, *sorted(tuned.original.out_of_fold)])
    ]
    # On the same cases, R² chooses as the RMSE does.
    metric = "rmse" if study.metric == "r_squared" else study.metric
    tie = selected.scores.tie_margin(selected.best)
    bias, drawn = selection_bias(candidates, metric, tie, bootstrap), held.resampled()
    # Tuning calls a case positive from 0.5, whatever threshold is asked for here.
    scorer, chooser = drawn.scorer(_rows(held.outcome), threshold), drawn.scorer([metric])
    replicates, (chosen_on,) = np.split(_replicate(drawn, [scorer, chooser], bootstrap), [-1])
    biases = pd.Series(
        carry_bias(bias, chosen_on, replicates, len(candidates)), list(scorer.metrics)
    )
    if metric in biases and (threshold == chooser.threshold or metric not in OF_CALLS):
        biases[metric] = bias
    if "r_squared" in biases:
        biases["r_squared"] = _bias_of_r_squared(scorer, biases["rmse"])
    # A correction is about as uncertain as it is large.
    variance = fold_inflation(held.n_folds) * covariance(replicates, replicates) + biases**2
    table = _tabulate(drawn, scorer, biases.to_numpy(), np.asarray(variance), bootstrap)
    optimism = abs(bias if metric == study.metric else float(biases[study.metric]))
    table.attrs = held.facts() | table.attrs | {"optimism": optimism}
    if study.n_choices > 1:
        table.attrs["basis"] += f", corrected for the choice among {study.n_choices:,} candidates"
    return table


def _bias_of_r_squared(scorer: Scorer, of_rmse: float) -> float:
    """Luck in the choice changes the errors and not the response's variance."""
    found = dict(zip(scorer.metrics, scorer.estimates[:, 0], strict=True))
    growth = (1 - of_rmse / found["rmse"]) ** 2 - 1 if of_rmse else 0
    return float((1 - found["r_squared"]) * growth)


def _rows(outcome: Outcome) -> list[str]:
    """Youden's J would only restate balanced accuracy."""
    return [name for name in outcome.metrics if name != "youden"]


def _replicate(drawn: Predictions, scorers: list[Scorer], bootstrap: Bootstrap) -> Floats:
    replicates = bootstrap.replicate(scorers, drawn.cases)
    if drawn.outcome.kind == "classes":
        return replicates
    return steadied(drawn.scorer([name for s in scorers for name in s.metrics]), replicates)


def _tabulate(
    drawn: Predictions, scorer: Scorer, bias: Floats | float, variance: Floats, bootstrap: Bootstrap
) -> pd.DataFrame:
    figures = intervals(drawn, scorer, scorer.estimates[:, 0] - bias, variance, bootstrap.level)
    table = pd.DataFrame(figures, pd.Index(scorer.metrics, name="metric"), list(COLUMNS))
    facts: dict[Any, float] = {}
    method = "on the log scale, lengthened for skewness"
    if drawn.outcome.kind == "classes":
        facts = {"no_information_rate": float(drawn.class_sizes.max() / drawn.class_sizes.sum())}
        method = "widened to Clopper and Pearson's bound where errors are few"
    units = f"{'the' if drawn.cases.group is None else 'whole'} {drawn.units}"
    table.attrs = {
        "threshold": None if scorer.positive is None else scorer.threshold,
        **facts,
        "level": bootstrap.level,
        "n_boot": bootstrap.n_boot,
        "interval": f"{bootstrap.n_boot:,} bootstrap replicates of {units}, {method}",
    }
    return table


def class_areas(held: Predictions, bootstrap: Bootstrap) -> pd.DataFrame:
    """The AUC of each class that is present, with the interval that a binary response would get."""
    drawn, present = held.resampled(), np.flatnonzero(held.class_sizes).tolist()
    binaries = [drawn.against_the_rest(event) for event in present]
    scorers = [binary.scorer(["auc"]) for binary in binaries]
    replicates = bootstrap.replicate(scorers, drawn.cases)
    variances = fold_inflation(held.n_folds) * covariance(replicates, replicates)
    rows = [
        intervals(binary, scorer, scorer.estimates[0], variance, bootstrap.level)[0]
        for binary, scorer, variance in zip(binaries, scorers, variances[:, None], strict=True)
    ]
    labels = pd.Index([held.classes.classes[event] for event in present], tupleize_cols=False)
    return pd.DataFrame(rows, labels, list(COLUMNS))


def confusion_matrix(
    held: Predictions, threshold: float, *, weighted: bool = False
) -> pd.DataFrame:
    """The cases by true and predicted class; over several repeats, their rounded mean.

    They are real cases, unless they are to be `weighted` by any sampling weights.
    """
    outcome = held.classes
    made, positive = held.pooled, outcome.positive
    total = np.zeros((held.outcome.width,) * 2)
    np.add.at(
        total,
        (made.y, classify(made.values, positive, threshold)),
        made.represented if weighted else made.count,
    )
    sizes = (
        held.class_sizes if weighted else np.bincount(held.cases.y, held.cases.count, outcome.width)
    )
    mean = total * (sizes / np.maximum(total.sum(axis=1), 1e-300))[:, None]
    classes = pd.Index(outcome.classes, tupleize_cols=False)
    cells = mean if weighted and held.cases.sampling_weight is not None else whole_cases(mean)
    table = pd.DataFrame(cells, classes.rename("truth"), classes.rename("predicted"))
    table.attrs = held.facts() | {"threshold": None if positive is None else threshold}
    return table
