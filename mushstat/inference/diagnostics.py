"""How well a likelihood model fits: as a whole, term by term, and case by case."""

import numpy as np
import pandas as pd
from scipy import special

from mushstat.arrays import Floats, Ints
from mushstat.families.family import FAMILIES
from mushstat.families.links import LARGEST_EXPONENT
from mushstat.inference.sampling import with_covariance
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.methods.linear.likelihood import n_blocks
from mushstat.methods.linear.regression import Regression


def fit_statistics(model: LikelihoodModel) -> pd.DataFrame:
    """One row of statistics on the cases, each counted once as in a table with a row for each."""
    fit, totals = model.fit, np.bincount(model.fit.cases.y, model.fit.cases.count)
    n_cases, n_classes = int(totals.sum()), len(totals)
    n_intercepts = (n_classes - 1) * fit.x.intercept
    null_shares = totals / n_cases if fit.x.intercept else 1 / n_classes
    n_slopes = fit.rank - n_intercepts
    row = {
        "deviance": fit.deviance,
        "aic": fit.deviance + 2 * fit.rank,
        "bic": fit.deviance + np.log(n_cases) * fit.rank,
        "nobs": n_cases,
        "events_per_parameter": totals.min() / n_slopes if n_slopes else np.nan,
        "log_likelihood": -fit.deviance / 2,
        "n_parameters": fit.rank,
        "df_residual": n_cases - fit.rank,
        "null_deviance": -2 * special.xlogy(totals, null_shares).sum(),
        "df_null": n_cases - n_intercepts,
    }
    return pd.DataFrame([row])


def variance_inflation(model: LikelihoodModel) -> pd.DataFrame:
    """Fox and Monette's generalised variance inflation for each term, as ``car::vif``.

    With R the correlation matrix of the slopes, it is ``det(R[term]) * det(R[others]) / det(R)``.
    """
    fit = with_covariance(model.fit, "model")
    terms = np.tile([c.term if c.sources else "" for c in model.columns], n_blocks(fit.family))
    is_used = (terms != "") & np.isfinite(fit.values)
    root = fit.to_coefficients[is_used] @ fit.covariance.root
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


def case_diagnostics(fit: Regression, rows: Ints, y: Floats) -> dict[str, Floats]:
    """Residuals and influence in a binary model, for one case of each given row and class.

    They are R's ``residuals``, ``rstandard``, ``hatvalues`` and ``cooks.distance``. A separated
    case is fitted exactly, and its influence is undefined.
    """
    estimates, family = with_covariance(fit, "model"), FAMILIES["binomial"]
    eta, errors = estimates.predictor_errors(fit.x)
    eta, signs = eta[rows], 2 * y - 1
    leverage = family.derivatives(y, eta).information * errors.std_error[rows] ** 2
    eta = np.where(np.isnan(leverage), signs * 2 * LARGEST_EXPONENT, eta)
    residual = signs * np.sqrt(2 * family.loss(y, eta))
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        pearson = signs * np.exp(-signs * eta / 2)
        return {
            "residual": residual,
            "pearson_residual": pearson,
            "std_residual": residual / np.sqrt(1 - leverage),
            "leverage": leverage,
            "cooks_distance": (pearson / (1 - leverage)) ** 2 * leverage / fit.rank,
        }
