"""Every metric with its interval, and the confusion table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.errors import warn
from mushstat.evaluation.bootstrap import Bootstrap, covariance, fold_inflation, intervals
from mushstat.evaluation.new_cases import NewCases
from mushstat.evaluation.optimism import carry_bias, selection_bias
from mushstat.evaluation.predictions import NO_PAIRS, Predictions, held_out, out_of_fold
from mushstat.outcomes.classes import Classes
from mushstat.resampling.study import Study
from mushstat.stats.metrics import OF_CALLS, TABULATED, Scorer, classify
from mushstat.stats.weighted import whole_cases

COLUMNS = ("estimate", "conf_low", "conf_high")


def evaluate_study(
    study: Study, new: NewCases | None, threshold: float, bootstrap: Bootstrap
) -> pd.DataFrame:
    """The selected method's metrics on `new`, or without it out of fold."""
    if new is None:
        return _cross_validated(study, threshold, bootstrap)
    return metric_table(held_out(study, new), threshold, bootstrap)


def metric_table(held: Predictions, threshold: float, bootstrap: Bootstrap) -> pd.DataFrame:
    """The metrics of predictions that played no part in choosing their model."""
    drawn = held.resampled()
    scorer = drawn.scorer(TABULATED, threshold)
    replicates = bootstrap.replicate([scorer], drawn.cases)
    table = _tabulate(drawn, scorer, 0, covariance(replicates, replicates), bootstrap)
    table.attrs = held.facts() | table.attrs
    return table


def _cross_validated(study: Study, threshold: float, bootstrap: Bootstrap) -> pd.DataFrame:
    """The selected candidate's out-of-fold metrics, less what it gained by being selected."""
    held, selected = held_out(study, None), study.selected
    if held.lack_pairs:
        warn(NO_PAIRS)
    candidates = [
        out_of_fold(study, tuned.out_of_fold[position], held.basis)
        for tuned in study.tuned
        for position in dict.fromkeys([tuned.best, *sorted(tuned.out_of_fold)])
    ]
    bias = selection_bias(
        candidates, study.metric, selected.scores.tie_margin(selected.best), bootstrap
    )
    drawn = held.resampled()
    # Tuning calls a case positive from 0.5, whatever threshold is asked for here.
    scorer, chooser = drawn.scorer(TABULATED, threshold), drawn.scorer([study.metric])
    *rows, chosen_on = bootstrap.replicate([scorer, chooser], drawn.cases)
    replicates = np.array(rows)
    biases = carry_bias(bias, chosen_on, replicates, len(candidates))
    if threshold == chooser.threshold or study.metric not in OF_CALLS:
        biases[np.equal(scorer.metrics, study.metric)] = bias
    # A correction is about as uncertain as it is large.
    variance = fold_inflation(held.n_folds) * covariance(replicates, replicates) + biases**2
    table = _tabulate(drawn, scorer, biases, variance, bootstrap)
    table.attrs = held.facts() | table.attrs | {"optimism": abs(bias)}
    if (n_candidates := sum(len(tuned.candidates) for tuned in study.tuned)) > 1:
        table.attrs["basis"] += f", corrected for the choice among {n_candidates:,} candidates"
    return table


def _tabulate(
    drawn: Predictions, scorer: Scorer, bias: Floats | float, variance: Floats, bootstrap: Bootstrap
) -> pd.DataFrame:
    figures = intervals(drawn, scorer, scorer.estimates[:, 0] - bias, variance, bootstrap.level)
    table = pd.DataFrame(figures, pd.Index(scorer.metrics, name="metric"), list(COLUMNS))
    sizes, units = drawn.class_sizes, drawn.units
    table.attrs = {
        "threshold": None if scorer.positive is None else scorer.threshold,
        "no_information_rate": float(sizes.max() / sizes.sum()),
        "level": bootstrap.level,
        "n_boot": bootstrap.n_boot,
        "interval": f"{bootstrap.n_boot:,} bootstrap replicates of "
        f"{'whole' if units == 'groups' else 'the'} {units}, widened to Clopper and Pearson's "
        "bound where errors are few",
    }
    return table


def class_areas(held: Predictions, bootstrap: Bootstrap) -> pd.DataFrame:
    """The AUC of each class that is present, with the interval that a binary response would get."""
    drawn, present = held.resampled(), np.flatnonzero(held.class_sizes).tolist()
    binaries = [_against_the_rest(drawn, event) for event in present]
    scorers = [binary.scorer(["auc"]) for binary in binaries]
    replicates = bootstrap.replicate(scorers, drawn.cases)
    variances = fold_inflation(held.n_folds) * covariance(replicates, replicates)
    rows = [
        intervals(binary, scorer, scorer.estimates[0], variance, bootstrap.level)[0]
        for binary, scorer, variance in zip(binaries, scorers, variances[:, None], strict=True)
    ]
    labels = pd.Index([held.outcome.classes[event] for event in present], tupleize_cols=False)
    return pd.DataFrame(rows, labels, list(COLUMNS))


def _against_the_rest(held: Predictions, event: int) -> Predictions:
    risk, outcome = held.values[:, :, event], Classes(held.outcome.name, (False, True), 1)
    cases = replace(held.cases, y=(held.cases.y == event).astype(np.int64))
    return Predictions(np.stack([1 - risk, risk], axis=-1), cases, outcome, held.basis)


def confusion_matrix(held: Predictions, threshold: float) -> pd.DataFrame:
    """The cases by true and predicted class; over several repeats, their rounded mean."""
    made, positive = held.pooled, held.outcome.positive
    total = np.zeros((held.outcome.width,) * 2)
    np.add.at(total, (made.y, classify(made.values, positive, threshold)), made.count)
    mean = total * (held.class_sizes / np.maximum(total.sum(axis=1), 1))[:, None]
    classes = pd.Index(held.outcome.classes, tupleize_cols=False)
    table = pd.DataFrame(whole_cases(mean), classes.rename("truth"), classes.rename("predicted"))
    table.attrs = held.facts() | {"threshold": None if positive is None else threshold}
    return table
