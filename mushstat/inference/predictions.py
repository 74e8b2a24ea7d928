"""Predicted risks with their intervals, for single rows and averaged over the cases."""

from typing import NamedTuple

import numpy as np
from scipy import special

from mushstat.arrays import Floats, Ints
from mushstat.design.features import Features
from mushstat.design.matrix import ModelMatrix, model_matrix
from mushstat.inference.covariance import Covariance, Errors
from mushstat.inference.sampling import likelihood_model, model_covariance
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.resampling.study import Study, Tuned


class MeanRisk(NamedTuple):
    """One class's mean probability, one less that, and its gradient in the parameters."""

    risk: float
    complement: float
    gradient: Floats


def risk_intervals(
    study: Study, tuned: Tuned, features: Features, labels: range, level: float
) -> list[tuple[Floats, Floats]]:
    """For each class in `labels`, the ends of each row's Wald interval, made on the logit scale.

    They are NaN where the prediction rests on an aliased or separated coefficient, or on one
    that a single group decides.
    """
    model, x = likelihood_model(tuned), model_matrix(features)
    covariance, is_arbitrary = model_covariance(study, model), model.fit.depends_on_aliased(x)
    intervals = []
    for label in labels:
        log_odds, errors = _log_odds(model, covariance, x, label)
        low, high = errors.where(~is_arbitrary).limits(log_odds, level)
        intervals.append((special.expit(low), special.expit(high)))
    return intervals


def _log_odds(
    model: LikelihoodModel, covariance: Covariance, x: ModelMatrix, label: int
) -> tuple[Floats, Errors]:
    likelihood, theta = model.likelihood_of(x, label), model.fit.limit.theta
    log_risk, scores = likelihood.log_probabilities(theta), likelihood.scores(theta)
    complement = -np.expm1(log_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        return log_risk - np.log(complement), covariance.row_errors(scores, complement)


def mean_risk(model: LikelihoodModel, x: ModelMatrix, counts: Ints, label: int) -> MeanRisk:
    """The probability of class `label`, averaged over `counts` cases in each row of `x`."""
    likelihood, theta = model.likelihood_of(x, label), model.fit.limit.theta
    log_risk, shares = likelihood.log_probabilities(theta), counts / counts.sum()
    gradient = likelihood.scores(theta).total(shares * np.exp(log_risk))
    return MeanRisk(shares @ np.exp(log_risk), -shares @ np.expm1(log_risk), gradient)
