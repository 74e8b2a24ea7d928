"""Tests of terms, and of one formula against another."""

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from mushstat.arrays import Bools
from mushstat.design.matrix import ModelMatrix
from mushstat.inference.covariance import Test, chi_squared
from mushstat.inference.sampling import Sampling, find_sampling, likelihood_model
from mushstat.methods.linear.aliasing import reduce_model_matrix
from mushstat.methods.linear.model import Regression, regress, select_columns
from mushstat.methods.linear.newton import maximise_near
from mushstat.resampling.study import Study, Tuned

TOLERANCE = 1e-10


def tabulate_tests(tests: list[Test], index: pd.Index, study: Study) -> pd.DataFrame:
    """The selected model's tests, named in ``attrs["test"]``. Only F tests have a denominator."""
    table = pd.DataFrame(tests, index, list(Test._fields))
    is_grouped = study.blueprint.groups is not None
    if study.covariance == "model":
        name = "penalised " * likelihood_model(study.selected).fit.firth + "likelihood ratio"
    else:
        name = "cluster-" * is_grouped + "robust Wald"
    if not (is_grouped and study.covariance == "robust"):
        del table["df_denominator"]
    table.attrs["test"] = name
    return table


def term_tests(study: Study, tuned: Tuned) -> pd.DataFrame:
    """Type II tests: each term after all those that do not contain it, as ``car::Anova``."""
    model = likelihood_model(tuned)
    fit, sampling = model.fit, find_sampling(study, model)
    # By predictor, so that a missing indicator is tested with the predictor that it marks.
    terms = [{fit.x.layout.columns[s].predictor for s in c.sources} for c in fit.x.columns]
    named = {column.term: term for column, term in zip(fit.x.columns, terms, strict=True) if term}
    tests = []
    for term in named.values():
        is_own = np.array([term == other for other in terms])
        is_other = np.array([not term <= other for other in terms])
        # The fit itself is the larger model, unless the term is inside another or in an aliasing.
        if (is_own | is_other).all() and not fit.reduction.null[is_own].any():
            tests.append(_test_columns(fit, is_own, sampling))
        else:
            order = np.concatenate([np.flatnonzero(is_other), np.flatnonzero(is_own)])
            tests.append(_test_last(fit, select_columns(fit.x, order), int(is_own.sum()), sampling))
    return tabulate_tests(tests, pd.Index(list(named), name="term"), study)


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
    return _test_last(model.fit, joint, len(big.columns), find_sampling(study, model))


def _test_last(like: Regression, x: ModelMatrix, n_tested: int, sampling: Sampling) -> Test:
    """Test that the last `n_tested` columns of `x` add nothing, in a model of `like`'s kind."""
    is_tested = np.arange(len(x.columns)) >= len(x.columns) - n_tested
    if sampling.kind == "model" and not like.firth and set(x.columns) >= set(like.x.columns):
        return _against_refit(like, select_columns(x, np.flatnonzero(~is_tested)))
    return _test_columns(
        regress(x, like.counts, like.family, firth=like.firth), is_tested, sampling
    )


def _test_columns(big: Regression, is_tested: Bools, sampling: Sampling) -> Test:
    """Test that the flagged columns add nothing. They must not be what aliases any other."""
    tested = big.from_columns(is_tested) & ~big.aliased
    if not tested.any():
        return chi_squared(np.nan, 0)
    if sampling.kind != "model":
        covariance = sampling.covariance(big)
        return covariance.wald_test(big.to_coefficients[tested], big.estimates[tested])
    if big.limit.separated.any():
        return _against_refit(big, select_columns(big.x, np.flatnonzero(~is_tested)))
    return chi_squared(_likelihood_ratio(big, tested), int(tested.sum()))


def _against_refit(big: Regression, x: ModelMatrix) -> Test:
    """The likelihood-ratio test against a fit to `x`, with its own aliasing and separation."""
    small = regress(x, big.counts, big.family)
    return chi_squared(small.deviance - big.deviance, big.rank - small.rank)


def _likelihood_ratio(big: Regression, tested: Bools) -> float:
    """Against `big` with the tested coefficients held at 0, where neither can be separated.

    Firth's fits then both carry the larger model's penalty, or the ratio would depend on units.
    """
    best, root, held = big.limit.maximum, big.covariance_root, big.to_coefficients[tested]
    # The maximum, if the objective were quadratic; or where the fit began, if that is higher.
    axes = np.linalg.qr((held @ root).T).Q
    surplus = linalg.solve_triangular(root, best.theta - big.start) @ axes
    start = max(big.start, best.theta - root @ (axes @ surplus), key=big.objective.value)
    found = maximise_near(big.objective, start, TOLERANCE, held, root)
    return 2 * (best.value - big.highest(found, TOLERANCE, held).value)
