"""Mixed models of public data, against lme4, lmerTest and glmmTMB."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mushstat as ms
from tests.data import frozen, public

CASES = frozen("mixed")
pytestmark = pytest.mark.filterwarnings("ignore:Singular fit", "ignore:Overdispersion")


def fit(case):
    settings = {name: case[name] for name in ("link", "quadrature", "precision_weights")}
    return ms.glm(case["formula"], public(*case["data"]), case["family"], **settings)


def is_of(table, term):
    """lme4 calls the groups of a/b "b:a"."""
    same = [set(group.split(":")) == set(term["group"].split(":")) for group in table["group"]]
    return np.array(same)


def covariances(model, case):
    """In the order of lme4's terms."""
    table = model.variance_components()
    for term in case["terms"]:
        own, k = table[is_of(table, term)].head(len(term["columns"])), len(term["columns"])
        table = table.drop(own.index)
        lower = np.zeros((k, k))
        lower[:, : k - 1] = own.filter(like="correlation").fillna(0).to_numpy()[:, : k - 1]
        yield (lower + lower.T + np.eye(k)) * np.outer(own["std_dev"], own["std_dev"])


@pytest.mark.parametrize("name", [name for name in CASES if name != "sleep_ml"])
def test_a_model_has_the_answers_of_r(name):
    case = CASES[name]
    model = fit(case)
    table, whole = model.tidy(), model.glance().iloc[0]
    # The two differ under a link that is not canonical, and where glmer fails to converge.
    peer = case.get("glmmTMB") or case["lme4"]

    assert whole["log_likelihood"] == pytest.approx(peer["log_likelihood"], abs=1e-5)
    assert np.abs((table["estimate"] - peer["estimates"]) / table["std_error"]).max() < 1e-3
    assert_allclose(table["std_error"], peer["std_errors"], rtol=1e-3)
    assert whole.get("theta", 0) == pytest.approx(peer.get("theta") or 0, rel=1e-3)
    for ours, theirs in zip(covariances(model, case), peer["covariances"], strict=True):
        assert_allclose(ours.ravel(), theirs, rtol=2e-3, atol=1e-8)
    if "lme4" in case:
        assert whole["log_likelihood"] > case["lme4"]["log_likelihood"] - 1e-5
        assert ("Singular fit" in repr(model)) == case["lme4"]["singular"]
    if case["family"] == "gaussian":
        assert whole["sigma"] == pytest.approx(peer["sigma"], rel=1e-4)
        assert_allclose(table["df"], peer["df"], rtol=1e-3)


def test_a_test_of_fixed_effects_refits_by_maximum_likelihood():
    case = CASES["sleep_ml"]
    smaller = ms.lm("Reaction ~ 1 + (Days | Subject)", public(*case["data"]))

    deviance = ms.anova(smaller, fit(case))["deviance_big"].item()
    assert deviance == pytest.approx(-2 * case["lme4"]["log_likelihood"], abs=1e-5)


@pytest.mark.parametrize(
    "name",
    ["sleep", "sleep_uncorrelated", "penicillin", "pups_weighted", "growth", "herds", "melanoma"],
)
def test_conditional_modes_and_their_errors_are_ranefs(name):
    table, case = fit(CASES[name]).random_effects(), CASES[name]
    first = table[is_of(table, case["terms"][0]) & (table["term"] == "Intercept")]
    lowest = first.nsmallest(5, "estimate")

    assert_allclose(lowest["estimate"], case["lme4"]["modes"], rtol=1e-3)
    assert_allclose(lowest["std_error"], case["lme4"]["mode_errors"], rtol=1e-3)
