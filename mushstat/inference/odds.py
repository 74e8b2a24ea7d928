"""Odds ratios as a paper prints them: each level against its factor's reference."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from mushstat.arrays import Bools, Floats
from mushstat.inference.coefficients import TESTS, estimates, exponentiated, wald_tests
from mushstat.inference.level_contrasts import level_contrasts
from mushstat.inference.sampling import likelihood_model, model_covariance, thin_levels
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.methods.method import HasCoefficients
from mushstat.resampling.study import Study, Tuned

COLUMNS = ["variable", "level", "reference", "odds_ratio", "conf_low", "conf_high", "p_value"]


def odds_ratios(study: Study, tuned: Tuned, level: float = 0.95) -> pd.DataFrame:
    """A row for each level of each term, as under treatment contrasts whatever the formula's.

    Returns
    -------
    pandas.DataFrame
        `COLUMNS` and a ``note``, which is ``"aliased"`` or ``"separated"`` where there is no
        finite estimate, and ``"few groups"`` where a side of the comparison has under three. A
        multinomial model has a leading ``class``. Intervals and tests are Wald's, and NaN
        without a likelihood.
    """
    assert isinstance(tuned.model, HasCoefficients)
    columns, values = tuned.model.coefficients()
    lines = list(level_contrasts(study.table.features.layout, columns))
    n_blocks = 1 if values.ndim == 1 else values.shape[1]
    weights = np.reshape([line.weights for line in lines], (len(lines), len(columns)))
    if isinstance(tuned.model, LikelihoodModel) and tuned.model.fit.aliased.any():
        weights = _without_aliased(tuned.model, weights)
    combinations = np.kron(np.eye(n_blocks), weights)
    table = pd.DataFrame([line[:3] for line in lines] * n_blocks, columns=COLUMNS[:3])
    if tuned.method.likelihood:
        table = table.join(_tested(study, tuned, combinations, level))
        table.loc[_is_thin(study, table) & (table["note"] == ""), "note"] = "few groups"
    else:
        untested = dict.fromkeys(TESTS, np.nan)
        table = table.assign(estimate=combinations @ values.T.ravel(), note="", **untested)
    table = exponentiated(table).rename(columns={"estimate": "odds_ratio"})[[*COLUMNS, "note"]]
    by_class = estimates(study, tuned)
    if isinstance(by_class, pd.DataFrame):
        table.insert(0, "class", by_class.columns.repeat(len(lines)))
    return table


def _tested(study: Study, tuned: Tuned, combinations: Floats, level: float) -> pd.DataFrame:
    model = likelihood_model(tuned)
    values = model.fit.estimate(combinations)
    gradients = combinations @ model.fit.to_coefficients
    tests = wald_tests(model_covariance(study, model), gradients, values, level)
    is_aliased = combinations[:, model.fit.aliased].any(axis=1)
    notes = np.select([is_aliased, ~np.isfinite(values)], ["aliased", "separated"], "")
    return tests.assign(estimate=values, note=notes)


def _is_thin(study: Study, lines: pd.DataFrame) -> Bools:
    """Whether each line's level, or the one that it is set against, occurs in too few groups."""
    is_thin = np.zeros(len(lines), dtype=bool)
    for term, levels in thin_levels(study).items():
        is_own, is_named = lines["variable"] == term, lines["level"].isin(levels)
        is_base = lines["reference"][is_own]
        is_whole = bool(not is_base.any() or (is_base & is_named[is_own]).any())
        is_thin |= (is_own & (is_named | is_whole)).to_numpy()
    return is_thin


def _without_aliased(model: LikelihoodModel, weights: Floats) -> Floats:
    """`weights`, with zero for aliased coefficients wherever their values would make no difference.

    Under polynomial contrasts one empty cell aliases a coefficient that every ratio uses.
    """
    x = model.fit.x
    slopes = weights[:, [bool(column.sources) for column in model.columns]]
    rows = sparse.csr_array(np.pad(slopes, [(0, 0), (int(x.intercept), 0)]))
    changes = replace(x, basis=rows, coding=sparse.eye_array(len(x.columns), format="csr"))
    is_idle = np.outer(
        ~model.fit.depends_on_aliased(changes), model.fit.aliased[: weights.shape[1]]
    )
    return np.where(is_idle, 0, weights)
