"""Tests of terms, and of one formula against another."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from mushstat.arrays import Bools, Ints
from mushstat.design.matrix import ModelMatrix
from mushstat.inference.regression.covariance import (
    DEGENERATE,
    estimate_covariance,
    find_clusters,
    likelihood_model,
)
from mushstat.methods.regression.aliasing import reduce_model_matrix
from mushstat.methods.regression.model import Regression, regress
from mushstat.methods.regression.newton import maximise
from mushstat.tuning.result import Study, Tuned


class Test(NamedTuple):
    """A chi-squared test."""

    statistic: float
    df: int
    p_value: float


def name_test(fit: Regression, is_clustered: bool) -> str:
    """Which test `term_tests` and `nested_test` make."""
    if is_clustered:
        return "cluster-robust Wald"
    return "penalised likelihood ratio" if fit.firth else "likelihood ratio"


def term_tests(study: Study, tuned: Tuned) -> pd.DataFrame:
    """Type II tests: each term after all those that do not contain it, as ``car::Anova``."""
    model = likelihood_model(tuned)
    fit, clusters = model.fit, find_clusters(study, model)
    # By predictor, so that a missing indicator is tested with the predictor that it marks.
    terms = [{fit.x.layout.columns[s].predictor for s in c.sources} for c in fit.x.columns]
    named = {column.term: term for column, term in zip(fit.x.columns, terms, strict=True) if term}
    tests = []
    for term in named.values():
        is_own = np.array([term == other for other in terms])
        is_other = np.array([not term <= other for other in terms])
        x = _select(fit.x, np.concatenate([np.flatnonzero(is_other), np.flatnonzero(is_own)]))
        tests.append(_test_last(fit, x, int(is_own.sum()), clusters))
    table = pd.DataFrame(tests, pd.Index(list(named), name="term"), list(Test._fields))
    table.attrs["test"] = name_test(fit, clusters is not None)
    return table


def nested_test(study: Study, tuned: Tuned, small: ModelMatrix) -> Test | None:
    """The test of `tuned` against `small`, on the same rows; None if that is not nested in it."""
    model = likelihood_model(tuned)
    big = model.fit.x
    # Both bases begin with a column of ones, and the joint one needs it once.
    coding = sparse.block_diag([small.coding, big.coding], "csr")
    merge = sparse.eye_array(coding.shape[0], format="lil")
    merge[0, small.basis.shape[1]], merge[small.basis.shape[1], small.basis.shape[1]] = 1, 0
    basis = sparse.hstack([small.basis, big.basis], "csr")
    joint = ModelMatrix(basis, merge.tocsr() @ coding, small.columns + big.columns, big.layout)
    if reduce_model_matrix(joint)[0].kept.sum() > model.fit.reduction.kept.sum():
        return None
    return _test_last(model.fit, joint, len(big.columns), find_clusters(study, model))


def _select(x: ModelMatrix, columns: Ints) -> ModelMatrix:
    return replace(x, coding=x.coding[:, columns], columns=tuple(x.columns[c] for c in columns))


def _test_last(
    like: Regression, x: ModelMatrix, n_tested: int, clusters: sparse.csr_array | None
) -> Test:
    """Test that the last `n_tested` columns of `x` add nothing, in a model of `like`'s kind."""
    n_others = len(x.columns) - n_tested
    if clusters is None and not like.firth:
        small = regress(_select(x, np.arange(n_others)), like.counts, like.family)
        is_whole = set(x.columns) >= set(like.x.columns)
        big = like if is_whole else regress(x, like.counts, like.family)
        return _chi_squared(small.deviance - big.deviance, big.rank - small.rank)
    big = regress(x, like.counts, like.family, firth=like.firth)
    tested = big.from_columns(np.arange(len(x.columns)) >= n_others) & ~big.aliased
    if not tested.any():
        return _chi_squared(np.nan, 0)
    statistic = _penalised_ratio(big, tested) if clusters is None else _wald(big, tested, clusters)
    return _chi_squared(statistic, int(tested.sum()))


def _penalised_ratio(big: Regression, tested: Bools) -> float:
    """Both fits carry the larger model's penalty, or their difference would depend on units."""
    held = big.to_coefficients[tested]
    return 2 * (
        big.limit.maximum.value - maximise(big.objective, np.zeros(big.rank), held=held).value
    )


def _wald(big: Regression, tested: Bools, clusters: sparse.csr_array) -> float:
    """NaN where an estimate is not finite, or the clusters are too few for so many."""
    values, combinations = big.estimates[tested], big.to_coefficients[tested]
    if not np.isfinite(values).all():
        return np.nan
    covariance = estimate_covariance(big, clusters)
    scale = np.linalg.qr((combinations @ covariance.plain_root).T).R.T
    axes, spreads, _ = np.linalg.svd(
        np.linalg.solve(scale, combinations @ covariance.root), full_matrices=False
    )
    if spreads.min() <= DEGENERATE:
        return np.nan
    return float(np.sum((np.linalg.solve(scale, values) @ axes / spreads) ** 2))


def _chi_squared(statistic: float, df: int) -> Test:
    if df == 0 or np.isnan(statistic):
        return Test(np.nan, df, np.nan)
    statistic = max(statistic, 0.0)
    return Test(statistic, df, float(special.chdtrc(df, statistic)))
