"""Firth's fit where its objective has several maxima, against many random starts."""

import numpy as np
import pytest
from scipy import stats

from mushstat.methods.linear.newton import maximise
from tests.data import public
from tests.regressions import fit, two_by_two
from tests.simulations import firth


@pytest.mark.parametrize("seed", [6, 9, 92, 102, 283])
def test_the_greatest_maximum_is_found_where_a_climb_from_zero_misses_it(seed):
    x, y = firth.draw(seed)
    m = firth.fit(x, y)
    regression = m._study.selected.model.fit
    from_zero = maximise(regression.objective, regression.start, memory=20)
    assert from_zero.value < regression.limit.maximum.value - 1e-4
    assert firth.shortfall(seed) < 1e-8


@pytest.mark.parametrize("seed", [6, 92, 102])
def test_profiles_and_tests_follow_the_highest_ridge(seed):
    x, y = firth.draw(seed)
    m = firth.fit(x, y)
    top = firth.penalised(x, y, m.coef().to_numpy()[None])[0]
    assert firth.profile_falls(seed) == pytest.approx([stats.chi2.ppf(0.95, 1)] * 8, abs=1e-3)
    falls = [2 * (top - firth.brute_force(x, y, row, starts=40)) for row in (1, 2, 3)]
    assert m.anova()["statistic"].tolist() == pytest.approx(falls, abs=1e-4)


def test_a_profile_follows_a_long_ridge_to_its_end():
    x, y = firth.draw(306)
    m = firth.fit(x, y)
    # A point that the test does not reject, far from both maxima.
    top, far = firth.penalised(x, y, np.array([m.coef(), [-7.942, -0.763, 4.644, 6.679]]))
    assert 2 * (top - far) < stats.chi2.ppf(0.95, 1)
    assert 6.679 < m.confint("profile").loc["c", "conf_high"] < np.inf
    assert m.confint("profile").notna().all(axis=None)


def test_no_search_is_paid_for_where_the_maximum_is_plain(monkeypatch):
    monkeypatch.delattr("mushstat.methods.linear.firth.maximise")
    ample = fit("low ~ smoke + age + lwt", public("MASS", "birthwt"), "firth")
    saturated = fit("y ~ g", two_by_two([0, 0, 1, 1, 1, 1, 1, 1]), "firth")
    assert np.isfinite(ample.coef()).all()
    assert saturated.coef().iloc[1] == pytest.approx(np.log(9))
