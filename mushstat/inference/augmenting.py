"""Rows of data with what the selected model says of each."""

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.design.cases import Origins
from mushstat.design.features import Features
from mushstat.design.matrix import model_matrix
from mushstat.design.new_rows import NewRows
from mushstat.errors import MushstatError
from mushstat.inference.diagnostics import case_diagnostics
from mushstat.inference.sampling import find_estimates, likelihood_model
from mushstat.resampling.study import Study
from mushstat.stats.metrics import classify, events_of


def augment_new(
    study: Study, frame: pd.DataFrame, rows: NewRows, threshold: float, level: float
) -> pd.DataFrame:
    """`frame`, which was read as `rows`, with predictions; missing where a row is unscorable."""
    return _beside(frame, _predictions(study, rows, threshold, level))


def augment_training(study: Study, threshold: float, level: float) -> pd.DataFrame:
    """The user's rows that the fit used, with predictions and a binary model's diagnostics."""
    table, origins = study.table, study.table.origins
    if origins is None:
        raise MushstatError(
            "The rows of a Dask frame stay on the cluster, so there are none to augment. Pass "
            "the rows that you want as new=."
        )
    rows = NewRows(table.features, origins.row, origins.index)
    added = _predictions(study, rows, threshold, level)
    if study.selected.method.likelihood and table.outcome.positive is not None:
        fit, y = likelihood_model(study.selected).fit, 1.0 * (origins.y == table.outcome.positive)
        added = added.assign(**case_diagnostics(fit, origins.row, y))
    return _beside(_training_rows(study, origins), added)


def _predictions(study: Study, rows: NewRows, threshold: float, level: float) -> pd.DataFrame:
    outcome = study.table.outcome
    probabilities = study.selected.predict(rows.features)
    labels = np.append(classify(probabilities, outcome.positive, threshold), -1)[rows.position]
    risks = _risks(study, rows.features, probabilities, level)
    spread = {name: rows.spread(values) for name, values in risks.items()}
    return pd.DataFrame({"predicted": study.table.outcome.decode(labels), **spread})


def _risks(
    study: Study, features: Features, probabilities: Floats, level: float
) -> dict[str, Floats]:
    """The event's probability, or each class's, with its interval if there is a likelihood."""
    outcome = study.table.outcome
    labels = events_of(outcome.positive, len(outcome.classes))
    suffixes = [f"_{outcome.classes[label]}" * (len(labels) > 1) for label in labels]
    risks = {f"probability{s}": probabilities[:, c] for c, s in zip(labels, suffixes, strict=True)}
    if study.selected.method.likelihood:
        estimates, x = find_estimates(study, study.selected), model_matrix(features)
        for suffix, label in zip(suffixes, labels, strict=True):
            eta, errors = estimates.predictor_errors(x, label if len(labels) > 1 else 1)
            low, high = map(estimates.link.inverse, errors.limits(eta, level))
            risks |= {f"conf_low{suffix}": low, f"conf_high{suffix}": high}
    return risks


def _training_rows(study: Study, origins: Origins) -> pd.DataFrame:
    """The response, the columns that the predictors read, and the weights."""
    columns = {study.table.outcome.name: study.table.outcome.decode(origins.y)}
    inputs = {name: study.table.frame[name].array[origins.row] for name in study.blueprint.inputs}
    weights = {study.blueprint.weights: origins.count} if origins.is_counted else {}
    return pd.DataFrame(columns | inputs | weights, origins.index)


def _beside(rows: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Joined by position. An added name gains underscores rather than repeat a user's column."""

    def unused(name: str) -> str:
        return unused(name + "_") if name in rows.columns else name

    joined = pd.concat([rows.reset_index(drop=True), added.rename(columns=unused)], axis=1)
    return joined.set_axis(rows.index)
