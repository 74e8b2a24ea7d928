"""Estimates that are made from plain arrays answer as those of the fit do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mushstat.inference.sampling import find_estimates
from mushstat.methods.linear.estimates import Estimates
from tests.regressions import fit, housing


@pytest.mark.parametrize(
    ("response", "method"), [("Sat", "glm"), ("Sat", "ordinal"), ("I(Sat == 'Low')", "glm")]
)
def test_from_arrays(response, method):
    formula = f"{response} ~ Infl + I(Infl == 'Low') + Cont"
    study = fit(formula, housing(), method, "Aliased", weights="Freq")._study
    fitted, x = find_estimates(study, study.selected), study.selected.model.fit.x
    plain = Estimates.from_arrays(fitted.columns, fitted.family, fitted.values, fitted.vcov())
    assert_allclose(plain.values, fitted.values)
    assert_allclose(plain.vcov(), fitted.vcov(), atol=1e-14)
    assert_allclose(plain.means(x), fitted.means(x))
    both = np.eye(len(fitted.values))[~fitted.aliased][:2]
    assert_allclose(plain.wald_test(both), fitted.wald_test(both))
    rows = x.take(np.flatnonzero(~plain.depends_on_aliased(x)))
    assert rows.n_rows == 4
    assert_allclose(plain.predictor_errors(rows)[1], fitted.predictor_errors(rows)[1])


def test_a_rule_gives_the_degrees_of_freedom_of_each_combination():
    study = fit("ordered(Sat) ~ Cont", housing(), "ordinal", weights="Freq")._study
    fitted = find_estimates(study, study.selected)
    parts = fitted.columns, fitted.family, fitted.values, fitted.vcov()
    plain = Estimates.from_arrays(*parts, df=lambda rows: (rows @ [5.0, 6.0, 7.0]).sum())
    assert_allclose(plain.errors(np.eye(3)).df, [5, 6, 7])
    assert plain.wald_test(np.eye(3)[:2]).df_denominator == pytest.approx(11)
