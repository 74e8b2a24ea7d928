"""A generalised linear model handed to statsmodels."""

from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.design.cases import Cases, CaseTable
from mushstat.errors import MushstatError
from mushstat.families.family import Family, NegativeBinomial
from mushstat.inference.coefficients import coefficient_table, covariance_table
from mushstat.inference.sampling import describe_covariance, likelihood_model
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.methods.linear.regression import prior_weights
from mushstat.outcomes.classes import Trials
from mushstat.resampling.study import Study, Tuned

# statsmodels keeps several dense copies of the model matrix: a few GB at this many values.
MAX_REPEATED_VALUES = 50_000_000
LINK_NAMES = {
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "log": "Log",
    "identity": "Identity",
    "inverse": "InversePower",
}


def is_glm(tuned: Tuned) -> bool:
    """Whether its model is a generalised linear one, fitted by plain maximum likelihood."""
    fit = tuned.model.fit if isinstance(tuned.model, LikelihoodModel) else None
    return fit is not None and isinstance(fit.family, Family) and not fit.firth


def statsmodels_results(study: Study, tuned: Tuned) -> Any:
    """Its results on the columns that are not aliased, started from our estimates."""
    model, outcome = likelihood_model(tuned), study.table.outcome
    if model.fit.x.random:
        raise MushstatError(
            "statsmodels has no counterpart of this mixed model. Use tidy(), vcov() and "
            "variance_components()."
        )
    if model.fit.estimates.separation:
        raise MushstatError(
            "These data are separated, and statsmodels would print finite estimates and tests "
            "where none exist. Drop or merge the levels that summary() names, or use tidy()."
        )
    if not model.fit.rank or model.fit.is_on_boundary or not model.fit.df_residual:
        raise MushstatError(
            "statsmodels needs a coefficient, residual degrees of freedom, and a fit that is not "
            "on the boundary. Use tidy() and glance()."
        )
    kept = ~model.fit.estimates.aliased
    cases, index = _cases(study.table, len(kept))
    names = [column.name for column, is_kept in zip(model.columns, kept, strict=True) if is_kept]
    matrix = model.fit.x.take(cases.row)
    x = pd.DataFrame(matrix.dense()[:, kept], index, names)
    if np.linalg.matrix_rank(x) < len(names):
        raise MushstatError(
            "The columns differ too much in size for statsmodels, which would take some for "
            "aliased. Wrap very large or very small numbers in scale()."
        )
    y = pd.Series(1.0 - cases.y if model.order[0] else 1.0 * cases.y, x.index, name=outcome.name)
    results = _refit(model, y, x, cases, matrix.offset)
    if study.covariance != "model":
        _give_covariance(results._results, study, tuned)
    return results


def _refit(
    model: LikelihoodModel, y: pd.Series, x: pd.DataFrame, cases: Cases, offset: Floats | None
) -> Any:
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import OLS, WLS

    fit, family, weights = model.fit, model.fit.family, prior_weights(cases)
    assert isinstance(family, Family)
    if family.is_linear and offset is None:
        return (OLS(y, x) if fit.cases.weight is None else WLS(y, x, weights)).fit()
    options = {"alpha": 1 / family.theta} if isinstance(family, NegativeBinomial) else {}
    link = getattr(families.links, LINK_NAMES[family.link.name])()
    name = family.distribution.title().replace("_", "")
    theirs = getattr(families, name)(link, **options)
    theirs.safe_links = [type(link)]  # Or it warns of a range that the estimates are within.
    if isinstance(model.outcome, Trials):
        events = np.rint(y * cases.precision)
        counts = pd.DataFrame({"events": events, "others": cases.precision - events})
        glm = GLM(counts, x, theirs, offset, var_weights=cases.sampling_weight)
    else:
        glm = GLM(y, x, theirs, offset, var_weights=None if fit.cases.weight is None else weights)
    start, scale = fit.estimates.values[~fit.estimates.aliased], fit.dispersion
    return glm.fit(start, scale=scale if scale > 0 else None, use_t=family.has_dispersion)


def _cases(table: CaseTable, width: int) -> tuple[Cases, pd.Index | None]:
    """A line for each case, and its label in the user's index, so that residuals line up with it.

    Counted rows are repeated: under frequency weights, statsmodels takes ``nobs`` from the rows.
    """
    if table.origins and not table.origins.is_counted:
        return table.origins, table.origins.index
    cases = table.origins or table.binomial_rows or table.cases
    n_cases = int(cases.count.sum())
    if n_cases * width > MAX_REPEATED_VALUES:
        raise MushstatError(
            f"statsmodels needs a row for each of the {n_cases:,} cases, and with {width:,} "
            f"columns that is over the limit of {MAX_REPEATED_VALUES:,} values. Use tidy(), "
            "vcov() and glance()."
        )
    each = np.repeat(np.arange(len(cases.row)), cases.count)
    return cases.take(each), table.origins.index[each] if table.origins else None


def _give_covariance(results: Any, study: Study, tuned: Tuned) -> None:
    """Set what statsmodels' own robust covariances set. It has one ``df``: ours at their least."""
    kept = ~likelihood_model(tuned).fit.estimates.aliased
    table = coefficient_table(study, tuned)
    if table["std_error"].isna().all():
        raise MushstatError(
            "No coefficient has a robust standard error, which needs two groups or more for each. "
            "Leave out groups=, or fit with covariance='model'."
        )
    results.cov_params_default = covariance_table(study, tuned).to_numpy()[np.ix_(kept, kept)]
    results.cov_type = study.covariance
    results.cov_kwds = {"description": describe_covariance(study)}
    if "df" in table:
        results.use_t, results.df_resid_inference = True, table["df"].min()
