"""Mixed models of public data, against lme4, lmerTest and glmmTMB."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mushstat.methods.mixed.fitting import fit_mixed
from tests.data import frozen
from tests.methods.mixed.public import arguments

CASES = frozen("mixed")


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_model_has_the_answers_of_r(case):
    fit = fit_mixed(**arguments(case))
    errors = np.sqrt(fit.covariance.diagonal())
    # The two differ under a link that is not canonical, and where glmer fails to converge.
    peer = case.get("glmmTMB") or case["lme4"]

    assert fit.converged
    assert fit.log_likelihood == pytest.approx(peer["log_likelihood"], abs=1e-5)
    assert np.abs((fit.estimates - peer["estimates"]) / errors).max() < 1e-3
    assert_allclose(errors, peer["std_errors"], rtol=1e-3)
    assert (fit.theta or 0) == pytest.approx(peer.get("theta") or 0, rel=1e-3)
    for term, covariance in zip(fit.terms, peer["covariances"], strict=True):
        assert_allclose(term.covariance.ravel(), covariance, rtol=2e-3, atol=1e-8)
    if "lme4" in case:
        assert fit.log_likelihood > case["lme4"]["log_likelihood"] - 1e-5
        assert any(term.is_singular for term in fit.terms) == case["lme4"]["singular"]
    if case["family"] == "gaussian":
        each = np.eye(len(errors))
        assert fit.dispersion == pytest.approx(peer["sigma"] ** 2, rel=1e-4)
        assert_allclose(fit.satterthwaite.df(each), peer["df"], rtol=1e-3)
        if peer["joint_df"]:
            assert fit.satterthwaite.joint_df(each[1:]) == pytest.approx(peer["joint_df"], 1e-3)


@pytest.mark.parametrize(
    "name",
    ["sleep", "sleep_uncorrelated", "penicillin", "pups_weighted", "growth", "herds", "melanoma"],
)
def test_conditional_modes_and_their_errors_are_ranefs(name):
    term, peer = fit_mixed(**arguments(CASES[name])).terms[0], CASES[name]["lme4"]
    lowest = np.argsort(term.modes[:, 0])[:5]

    assert_allclose(term.modes[lowest, 0], peer["modes"], rtol=1e-3)
    assert_allclose(term.std_errors[lowest, 0], peer["mode_errors"], rtol=1e-3)
