"""Rows of data with what the selected model says of each."""

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.design.cases import Origins
from mushstat.design.features import Features
from mushstat.design.matrix import model_matrix
from mushstat.design.new_rows import NewRows
from mushstat.design.unseen import without_unseen
from mushstat.errors import MushstatError, warn
from mushstat.families.family import Family
from mushstat.inference.coefficients import shown_outputs
from mushstat.inference.diagnostics import case_diagnostics
from mushstat.inference.prediction_intervals import model_intervals, out_of_fold_intervals
from mushstat.inference.sampling import find_estimates, likelihood_model
from mushstat.methods.linear.covariance import Errors
from mushstat.outcomes.classes import Classes, Trials
from mushstat.resampling.study import Study
from mushstat.stats.metrics import classify


def augment_new(
    study: Study, frame: pd.DataFrame, rows: NewRows, threshold: float, level: float
) -> pd.DataFrame:
    """`frame`, which was read as `rows`, with predictions; missing where a row is unscorable."""
    return _beside(frame, _predictions(study, rows, _precisions(study, frame), threshold, level))


def augment_training(study: Study, threshold: float, level: float) -> pd.DataFrame:
    """The user's rows that the fit used, with predictions and a likelihood model's diagnostics."""
    study.refuse_pooled("one set of training rows and residuals", "Pass rows as new=")
    table, origins = study.table, study.table.origins
    if origins is None:
        raise MushstatError(
            "The rows of a Dask frame stay on the cluster, so there are none to augment. Pass "
            "the rows that you want as new=."
        )
    rows = NewRows(table.features, origins.row, origins.index)
    added = _predictions(study, rows, origins.precision, threshold, level)
    if study.selected.method.likelihood and table.outcome.width <= 2:
        added = added.assign(**case_diagnostics(likelihood_model(study.selected), origins))
    return _beside(_training_rows(study, origins), added)


def _precisions(study: Study, frame: pd.DataFrame) -> Floats:
    """The new rows' precision weights, on which their prediction intervals depend."""
    name = study.blueprint.precision_weights
    if name is not None and name in frame.columns:
        weights = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
        return np.where((weights > 0) & np.isfinite(weights), weights, np.nan)
    if name is not None:
        warn(
            f"The new rows have no column {name!r}, so their prediction intervals are for a "
            "precision weight of 1. Add the column for other weights."
        )
    return np.ones(len(frame))


def _predictions(
    study: Study, rows: NewRows, weights: Floats, threshold: float, level: float
) -> pd.DataFrame:
    outcome, tuned = study.table.outcome, study.selected
    predicted = tuned.predict(rows.features)
    if isinstance(outcome, Classes):
        labels = np.append(classify(predicted, outcome.positive, threshold), -1)[rows.position]
        risks = _risks(study, outcome, rows.features, predicted, level)
        spread = {name: rows.spread(values) for name, values in risks.items()}
        return pd.DataFrame({"predicted": outcome.decode(labels), **spread})
    columns = {"predicted": (means := rows.spread(predicted[:, 0]))}
    if tuned.method.likelihood:
        estimates = find_estimates(study, tuned)
        known, is_averaged = without_unseen(rows.features)
        eta, errors = estimates.predictor_errors(x := model_matrix(known))
        errors = errors.where(~np.isnan(predicted[:, 0]) & ~is_averaged)
        ends = _mean_limits(outcome.family, eta, errors, level)
        columns["conf_low"], columns["conf_high"] = map(rows.spread, ends)
        between = estimates.between_groups(x)
        uncertainty = (estimates.link.derivative(eta) * errors.std_error) ** 2 + between
        # The variance between groups is known only as well as their mean is.
        df = np.where(between > 0, errors.df, estimates.dispersion_df or np.nan)
        ends = model_intervals(
            estimates, means, rows.spread(uncertainty), rows.spread(df), weights, level
        )
    else:
        ends = out_of_fold_intervals(study, tuned, means, weights, level)
    columns["pred_low"], columns["pred_high"] = ends
    return pd.DataFrame(columns)


def _mean_limits(family: Family, eta: Floats, errors: Errors, level: float) -> Floats:
    """Wald intervals for the means, made on the link's scale and cut to the family's range."""
    ends = np.array(errors.limits(eta, level))
    with np.errstate(over="ignore", divide="ignore"):
        if family.link.name == "inverse":
            # The mean falls as eta rises, and passes through infinity where eta changes sign.
            return np.asarray(1 / np.where(ends * eta < 0, np.copysign(0, eta), ends)[::-1])
        return np.clip(family.link.inverse(ends), *family.support)


def _risks(
    study: Study, outcome: Classes, features: Features, probabilities: Floats, level: float
) -> dict[str, Floats]:
    """The event's probability, or each class's, with its interval if there is a likelihood."""
    labels = shown_outputs(outcome)
    suffixes = [f"_{outcome.classes[label]}" * (len(labels) > 1) for label in labels]
    risks = {f"probability{s}": probabilities[:, c] for c, s in zip(labels, suffixes, strict=True)}
    if study.selected.method.likelihood:
        known, is_averaged = without_unseen(features)
        estimates, x = find_estimates(study, study.selected), model_matrix(known)
        for suffix, label in zip(suffixes, labels, strict=True):
            eta, errors = estimates.predictor_errors(x, label if len(labels) > 1 else 1)
            errors = errors.where(~np.isnan(probabilities[:, label]) & ~is_averaged)
            low, high = _mean_limits(outcome.family, eta, errors, level)
            risks |= {f"conf_low{suffix}": low, f"conf_high{suffix}": high}
    return risks


def _training_rows(study: Study, origins: Origins) -> pd.DataFrame:
    """The response, the columns that the predictors read, and the weights."""
    outcome, blueprint = study.table.outcome, study.blueprint
    is_share = isinstance(outcome, Trials)
    columns = {outcome.name: origins.y if is_share else outcome.decode(origins.y)}
    frame = blueprint.with_dates(study.table.frame)
    columns |= {name: frame[name].array[origins.row] for name in blueprint.inputs}
    if is_share or blueprint.precision_weights:
        name = blueprint.precision_weights or blueprint.trials or "trials"
        columns.setdefault(name, origins.precision)
    if origins.is_counted and blueprint.weights:
        columns[blueprint.weights] = origins.count
    return pd.DataFrame(columns, origins.index)


def _beside(rows: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Joined by position. An added name gains underscores rather than repeat a user's column."""

    def unused(name: str) -> str:
        return unused(name + "_") if name in rows.columns else name

    joined = pd.concat([rows.reset_index(drop=True), added.rename(columns=unused)], axis=1)
    return joined.set_axis(rows.index)
