"""How well a likelihood model fits: as a whole, term by term, and case by case."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.design.cases import Cases
from mushstat.families.family import Family, NegativeBinomial
from mushstat.inference.random_effects import mixed_statistics
from mushstat.inference.sampling import design_df
from mushstat.methods.linear.covariance import Test, chi_squared
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.methods.linear.likelihood import n_blocks
from mushstat.methods.linear.negative_binomial import ThetaLikelihood
from mushstat.methods.linear.regression import Regression, prior_weights, regress
from mushstat.methods.mixed.regression import MixedRegression

# A weighted likelihood is no likelihood of the sample, and a survey has no count of free cases.
NOT_DESIGN_BASED = ("aic", "bic", "log_likelihood", "adj_r_squared", "theta_std_error")


def fit_statistics(model: LikelihoodModel) -> pd.DataFrame:
    """One row of statistics on the cases, each counted once as in a table with a row for each."""
    fit, family = model.fit, model.outcome.family
    n_intercepts = max(model.outcome.width - 1, 1) * fit.x.intercept
    log_likelihood, n_parameters = fit.log_likelihood, fit.n_parameters
    row = {
        "deviance": fit.deviance,
        "aic": 2 * n_parameters - 2 * log_likelihood,
        "bic": np.log(fit.n_cases) * n_parameters - 2 * log_likelihood,
        "nobs": fit.n_cases,
        **(_events(fit, fit.rank - n_intercepts) if model.outcome.kind == "classes" else {}),
        "log_likelihood": log_likelihood,
        "n_parameters": n_parameters,
    }
    if isinstance(fit, MixedRegression):
        return pd.DataFrame([row | mixed_statistics(fit)])
    null_deviance, df_null = _null_deviance(fit), fit.n_cases - n_intercepts
    row |= {"df_residual": fit.df_residual, "null_deviance": null_deviance, "df_null": df_null}
    if family.is_linear:
        unexplained = fit.deviance / null_deviance if null_deviance else np.nan
        adjusted = unexplained * df_null / (fit.df_residual or np.nan)
        row |= {"r_squared": 1 - unexplained, "adj_r_squared": 1 - adjusted}
        row["sigma"] = np.sqrt(fit.dispersion)
    if family.has_dispersion:
        row["dispersion"] = fit.dispersion
    if fit.has_theta:
        theta = fit.family.theta if isinstance(fit.family, NegativeBinomial) else np.inf
        error = ThetaLikelihood.of(fit).std_error(theta) if theta < np.inf else np.nan
        row |= {"theta": theta, "theta_std_error": error}
    if design := fit.cases.design:
        row |= {name: np.nan for name in NOT_DESIGN_BASED if name in row}
        row |= {"df_residual": design_df(fit), "df_null": design.df + 1 - fit.x.intercept}
    table = pd.DataFrame([row])
    if family.is_linear:
        table.attrs["r_squared"] = "centred" if fit.x.intercept else "uncentred"
    return table


def _events(fit: Regression, n_slopes: int) -> dict[str, float]:
    y, weight = fit.cases.y, fit.cases.count * fit.cases.precision
    totals = weight @ np.c_[y, 1 - y] if isinstance(fit.family, Family) else np.bincount(y, weight)
    return {"events_per_parameter": totals.min() / n_slopes if n_slopes else np.nan}


def _null_deviance(fit: Regression) -> float:
    """That of the model with only the intercept, if there is one, and the offset."""
    x, cases = fit.x.select(np.arange(int(fit.x.intercept))), fit.cases
    if x.offset is None:
        x, cases = x.take(np.arange(1)), replace(cases, row=np.zeros_like(cases.row))
    null = regress(x, cases, fit.family)
    return null.deviance if null.dispersion != 0 else 0.0


def model_test(estimates: Estimates) -> Test:
    """The Wald test of every coefficient but the intercept: a linear model's F test."""
    is_slope = np.array([bool(column.sources) for column in estimates.columns], dtype=bool)
    tested = estimates.from_columns(is_slope) & ~estimates.aliased
    return estimates.wald_test(np.eye(len(tested))[tested]) if tested.any() else chi_squared(0, 0)


def variance_inflation(model: LikelihoodModel) -> pd.DataFrame:
    """Fox and Monette's generalised variance inflation for each term, as ``car::vif``.

    With R the correlation matrix of the slopes, it is ``det(R[term]) * det(R[others]) / det(R)``.
    """
    fit = model.fit.estimates
    terms = np.tile([c.term if c.sources else "" for c in model.columns], n_blocks(fit.family))
    is_used = (terms != "") & np.isfinite(fit.values)
    root = fit.to_coefficients[is_used] @ model.fit.root
    rows = {}
    for term in dict.fromkeys(column.term for column in model.columns if column.sources):
        is_own = terms[is_used] == term
        df = int(np.sum((terms == term) & ~fit.aliased))
        log_gvif = _log_det(root[is_own]) + _log_det(root[~is_own]) - _log_det(root)
        is_known = df > 0 and is_own.sum() == df
        gvif, adjusted = np.exp([log_gvif, log_gvif / (2 * df)]) if is_known else (np.nan, np.nan)
        rows[term] = (gvif, df, adjusted)
    index = pd.Index(list(rows), name="term")
    return pd.DataFrame(list(rows.values()), index, ["gvif", "df", "gvif_adjusted"])


def _log_det(root: Floats) -> float:
    """Of ``root @ root.T``."""
    return float(2 * np.log(np.abs(np.linalg.qr(root.T).R.diagonal())).sum())


def case_diagnostics(model: LikelihoodModel, cases: Cases) -> dict[str, Floats]:
    """Residuals and influence for one case of each line, where a model has one linear predictor.

    They are R's ``residuals``, ``rstandard``, ``hatvalues`` and ``cooks.distance``. A separated
    case is fitted exactly, and its influence is undefined, as is that of a case with leverage 1.
    A mixed model's Cook's distance is on its fixed effects, with its variances held.
    """
    fit, weight = model.fit, prior_weights(cases)
    family = fit.family if isinstance(fit.family, Family) else model.outcome.family
    y = 1 - cases.y if model.order[0] else cases.y
    eta, variance, of_groups = (part[cases.row] for part in fit.row_predictors())
    is_separated = fit.estimates.is_open(fit.estimates.predictor(fit.x)[1])[cases.row]
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        information = weight * family.derivatives(y, eta).information
        leverage = information * (variance + of_groups)
        leverage[is_separated] = np.nan
        residual, pearson = np.where(is_separated, 0, np.sqrt(weight) * family.residuals(y, eta))
        rest = np.where(leverage < 1 - 1e-10, 1 - leverage, np.nan)
        dispersion = fit.dispersion or np.nan
        return {
            "residual": y - eta if family.is_linear else residual,
            "pearson_residual": pearson,
            "std_residual": residual / np.sqrt(dispersion * rest),
            "leverage": leverage,
            "cooks_distance": (pearson / rest) ** 2
            * information
            * variance
            / dispersion
            / fit.rank,
        }
