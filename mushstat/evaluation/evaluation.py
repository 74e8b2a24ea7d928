"""Every metric with its interval, and the confusion table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.errors import warn
from mushstat.evaluation.heldout import (
    NO_PAIRS,
    HeldOut,
    held_out,
    out_of_fold,
    resampled,
)
from mushstat.evaluation.new_cases import NewCases
from mushstat.resampling.selection import TIE_FRACTION
from mushstat.resampling.study import Study
from mushstat.stats.bootstrap import Bootstrap, Scorer, covariance, fold_inflation, replicate
from mushstat.stats.intervals import intervals, within_limits
from mushstat.stats.metrics import METRICS, TABULATED, ClassMetric, classify, confusion_table
from mushstat.stats.optimism import carry_bias, selection_bias
from mushstat.stats.predictions import Predictions
from mushstat.stats.weighted import whole_cases


def evaluate_study(
    study: Study, new: NewCases | None, threshold: float, bootstrap: Bootstrap
) -> pd.DataFrame:
    """The selected method's metrics on `new`, or without it out of fold."""
    if new is None:
        return cross_validated_table(study, threshold, bootstrap)
    return metric_table(held_out(study, new), threshold, bootstrap)


def metric_table(held: HeldOut, threshold: float, bootstrap: Bootstrap) -> pd.DataFrame:
    """The metrics of predictions that played no part in choosing their model."""
    scorer = Scorer(resampled(held.predictions), TABULATED, threshold)
    replicates = replicate([scorer], bootstrap)
    return _tabulate(held, scorer, scorer.estimates, covariance(replicates, replicates), bootstrap)


def cross_validated_table(study: Study, threshold: float, bootstrap: Bootstrap) -> pd.DataFrame:
    """The selected candidate's out-of-fold metrics, less what it gained by being selected."""
    held, candidates, selected = held_out(study, None), _candidates(study), study.selected
    if held.predictions.lack_pairs:
        warn(NO_PAIRS)
    tie = TIE_FRACTION * np.nan_to_num(selected.scores.std_error[selected.best])
    bias = selection_bias(candidates, study.metric, tie, bootstrap) if len(candidates) > 1 else 0
    scorer = Scorer(resampled(held.predictions), TABULATED, threshold)
    # Tuning calls a case positive from 0.5, whatever threshold is asked for here.
    chooser = Scorer(scorer.predictions, [study.metric])
    replicates = replicate([scorer, chooser], bootstrap)
    biases = carry_bias(bias, replicates[-1], replicates[:-1], len(candidates))
    if threshold == chooser.threshold or not isinstance(METRICS[study.metric], ClassMetric):
        biases[np.equal(TABULATED, study.metric)] = bias
    if (n_candidates := sum(len(tuned.candidates) for tuned in study.tuned)) > 1:
        basis = f"{held.basis}, corrected for the choice among {n_candidates:,} candidates"
        held = replace(held, basis=basis)
    variance = fold_inflation(held.predictions.n_folds) * covariance(
        replicates[:-1], replicates[:-1]
    )
    variance += biases**2  # A correction is about as uncertain as it is large.
    table = _tabulate(held, scorer, scorer.estimates - biases, variance, bootstrap)
    table.attrs["optimism"] = abs(bias)
    return table


def _candidates(study: Study) -> Sequence[Predictions]:
    """Every candidate whose predictions were kept, the selected one first."""
    return [
        out_of_fold(study, tuned.out_of_fold[position])
        for tuned in study.tuned
        for position in dict.fromkeys([tuned.best, *sorted(tuned.out_of_fold)])
    ]


def _tabulate(
    held: HeldOut, scorer: Scorer, estimate: Floats, variance: Floats, bootstrap: Bootstrap
) -> pd.DataFrame:
    estimate = within_limits(scorer, estimate)
    low, high = intervals(scorer, estimate, variance, bootstrap.level)
    table = pd.DataFrame(
        np.column_stack([estimate, low, high]),
        index=pd.Index(scorer.metrics, name="metric"),
        columns=["estimate", "conf_low", "conf_high"],
    )
    sizes, units = held.predictions.class_sizes, scorer.predictions.units
    table.attrs = held.facts() | {
        "threshold": None if held.outcome.positive is None else scorer.threshold,
        "no_information_rate": float(sizes.max() / sizes.sum()),
        "level": bootstrap.level,
        "n_boot": bootstrap.n_boot,
        "interval": f"{bootstrap.n_boot:,} bootstrap replicates of "
        f"{'whole' if units == 'groups' else 'the'} {units}, widened to Clopper and Pearson's "
        "bound where errors are few",
    }
    return table


def confusion_matrix(held: HeldOut, threshold: float) -> pd.DataFrame:
    """The cases by true and predicted class; over several repeats, their rounded mean."""
    probability, counts = held.predictions.pooled()
    total = confusion_table(classify(probability, held.outcome.positive, threshold), counts)
    sizes = held.predictions.class_sizes
    mean = total * (sizes / np.maximum(total.sum(axis=1), 1))[:, None]
    classes = pd.Index(held.outcome.classes, tupleize_cols=False)
    table = pd.DataFrame(whole_cases(mean), classes.rename("truth"), classes.rename("predicted"))
    table.attrs = held.facts() | {"threshold": None if held.outcome.positive is None else threshold}
    return table
