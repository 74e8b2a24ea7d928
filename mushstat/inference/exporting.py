"""A logistic regression handed to statsmodels."""

from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.design.cases import CaseTable
from mushstat.errors import MushstatError
from mushstat.inference.coefficients import coefficient_table, covariance_table
from mushstat.inference.sampling import describe_covariance, likelihood_model
from mushstat.resampling.study import Study, Tuned

# statsmodels keeps several dense copies of the model matrix: a few GB at this many values.
MAX_REPEATED_VALUES = 50_000_000


def statsmodels_results(study: Study, tuned: Tuned) -> Any:
    """A ``GLMResults`` on the columns that are not aliased, started from our estimates."""
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    model, outcome = likelihood_model(tuned), study.table.outcome
    if model.fit.estimates.separation:
        raise MushstatError(
            "These data are separated, and statsmodels would print finite estimates and tests "
            "where none exist. Drop or merge the levels that summary() names, or use "
            "method='firth' and tidy()."
        )
    kept = ~model.fit.estimates.aliased
    rows, labels, index = _cases(study.table, len(kept))
    names = [column.name for column, is_kept in zip(model.columns, kept, strict=True) if is_kept]
    x = pd.DataFrame(model.fit.x.take(rows).dense()[:, kept], index, names)
    if np.linalg.matrix_rank(x) < len(names):
        raise MushstatError(
            "The columns differ too much in size for statsmodels, which would take some for "
            "aliased. Wrap very large or very small numbers in scale()."
        )
    y = pd.Series(1.0 * (labels == outcome.positive), x.index, name=outcome.name)
    results = GLM(y, x, family=Binomial()).fit(start_params=model.fit.estimates.values[kept])
    if study.covariance != "model":
        _give_covariance(results._results, study, tuned)
    return results


def _cases(table: CaseTable, width: int) -> tuple[Ints, Ints, pd.Index | None]:
    """Each case's row, class and label in the user's index, so that residuals line up with it.

    Counted rows are repeated: under frequency weights, statsmodels takes ``nobs`` from the rows.
    """
    cases, index = table.origins or table.cases, table.origins.index if table.origins else None
    if table.origins and not table.origins.is_counted:
        return cases.row, cases.y, index
    if table.n_cases * width > MAX_REPEATED_VALUES:
        raise MushstatError(
            f"statsmodels needs a row for each of the {table.n_cases:,} cases, and with {width:,} "
            f"columns that is over the limit of {MAX_REPEATED_VALUES:,} values. Use tidy(), "
            "vcov() and glance()."
        )
    each = np.repeat(np.arange(len(cases.row)), cases.count)
    return cases.row[each], cases.y[each], None if index is None else index[each]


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
