"""A logistic regression handed to statsmodels."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.design.table import CountTable
from mushstat.errors import MushstatError
from mushstat.inference.regression.covariance import likelihood_model
from mushstat.tuning.result import Study, Tuned


class _Observations(NamedTuple):
    """The rows that statsmodels is given."""

    row: Ints
    label: Ints
    weight: Ints | None = None
    group: Ints | None = None
    labelled: pd.Index | None = None


def statsmodels_results(study: Study, tuned: Tuned) -> Any:
    """A ``GLMResults`` on the columns that are not aliased, started from our estimates."""
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    model, response = likelihood_model(tuned), study.table.response
    if model.fit.limit.separated.any():
        raise MushstatError(
            "These data are separated, and statsmodels would print finite estimates and tests "
            "where none exist. Drop or merge the levels that summary() names, or use "
            "method='firth' and tidy()."
        )
    cases, kept = _observations(study.table), ~model.fit.aliased
    names = [column.name for column, is_kept in zip(model.columns, kept, strict=True) if is_kept]
    x = pd.DataFrame(model.fit.x.take(cases.row).dense()[:, kept], cases.labelled, names)
    if np.linalg.matrix_rank(x) < len(names):
        raise MushstatError(
            "The columns differ too much in size for statsmodels, which would take some for "
            "aliased. Wrap very large or very small numbers in scale()."
        )
    y = pd.Series(1.0 * (cases.label == response.positive), x.index, name=response.name)
    glm = GLM(y, x, family=Binomial(), freq_weights=cases.weight)
    options = {} if cases.group is None else _cluster_options(cases.group)
    return glm.fit(start_params=model.fit.estimates[kept], **options)


def _observations(table: CountTable) -> _Observations:
    """The user's own rows where possible, so that statsmodels' residuals line up with them."""
    cells, rows = table.cells, table.origins or table.cells
    index = table.origins.index if table.origins else None
    if cells.group is None or rows.count is None:
        return _Observations(rows.row, rows.label, rows.count, rows.group, index)
    # statsmodels' cluster covariance is wrong under frequency weights, so each case has a row.
    row, label, group = np.repeat([cells.row, cells.label, cells.group], cells.count, axis=1)
    return _Observations(row, label, group=group)


def _cluster_options(groups: Ints) -> dict[str, Any]:
    """The covariance of `estimate_covariance`, in place of statsmodels' own correction."""
    labels, codes = np.unique(groups, return_inverse=True)
    if len(labels) < 2:
        raise MushstatError("Cluster-robust errors need two groups or more. Leave out groups=.")
    scaling = len(labels) / (len(labels) - 1)
    settings = {"groups": codes, "use_correction": False, "scaling_factor": scaling}
    return {"cov_type": "cluster", "cov_kwds": settings}
