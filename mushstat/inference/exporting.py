"""A logistic regression handed to statsmodels."""

from typing import Any

import numpy as np
import pandas as pd

from mushstat.errors import MushstatError
from mushstat.inference.covariance import likelihood_model
from mushstat.tuning.result import Study, Tuned


def statsmodels_results(study: Study, tuned: Tuned) -> Any:
    """A ``GLMResults`` on the columns that are not aliased, started from our estimates."""
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    model, table = likelihood_model(tuned), study.table
    if model.fit.limit.separated.any():
        raise MushstatError(
            "These data are separated, and statsmodels would print finite estimates and tests "
            "where none exist. Drop or merge the levels that summary() names, or use "
            "method='firth' and tidy()."
        )
    cases = table.cells if table.origins is None or table.cells.group is not None else table.origins
    rows, labels, counts = cases.row, cases.label, cases.count
    index = table.origins.index if table.origins is not None and cases is table.origins else None
    options: dict[str, Any] = {}
    if table.cells.group is not None:
        # statsmodels' cluster covariance is wrong under frequency weights, so each case has a row.
        rows, labels, groups = np.repeat(
            [rows, labels, table.cells.group], table.cells.count, axis=1
        )
        n_groups, counts = len(np.unique(groups)), None
        scaling = n_groups / (n_groups - 1)
        cov_kwds = {"groups": groups, "use_correction": False, "scaling_factor": scaling}
        options = {"cov_type": "cluster", "cov_kwds": cov_kwds}
    kept = ~model.fit.aliased
    names = np.array([column.name for column in model.columns])[kept]
    x = pd.DataFrame(model.fit.x.take(rows).dense()[:, kept], index, names.tolist())
    y = pd.Series(1.0 * (labels == table.response.positive), x.index, name=table.response.name)
    glm = GLM(y, x, family=Binomial(), freq_weights=counts)
    return glm.fit(start_params=model.fit.estimates[kept], **options)
