"""Every likelihood verb against the answers that tests/reference/likelihood.R froze."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mushstat as ms
from tests.data import frozen, public
from tests.regressions import fit

CASES = frozen("likelihood")


def having(key):
    return pytest.mark.parametrize("name", [name for name, case in CASES.items() if key in case])


def numbers(values):
    return np.array(values, dtype=float)


def tolerance(name):
    """R's glm is exact; multinom, polr and brglm2 stop sooner or differentiate numerically."""
    return 1e-6 if "bic" in CASES[name] else 1e-4


@cache
def fitted(name):
    case = CASES[name]
    data = public(*case["data"])
    for column, levels in case.get("ordered", {}).items():
        data[column] = ms.ordered(data[column], levels)
    options = {key: case[key] for key in ("weights", "groups") if key in case}
    if "groups" in case:
        options["covariance"] = "sandwich"
    warns = "Aliased" if None in case["estimate"] else None
    return fit(case["formula"], data, case["method"], warns, **options)


@having("estimate")
def test_estimates_and_standard_errors(name):
    table = fitted(name).tidy()
    for column in ("estimate", "std_error"):
        assert_allclose(table[column], numbers(CASES[name][column]), rtol=tolerance(name))
    assert_allclose(np.sqrt(np.diag(fitted(name).vcov())), table["std_error"], rtol=1e-12)


@having("deviance")
def test_glance(name):
    row = fitted(name).glance().iloc[0]
    for column in {"deviance", "aic", "bic", "nobs", "null_deviance"} & set(CASES[name]):
        assert row[column] == pytest.approx(CASES[name][column], rel=1e-8)


@having("profile")
def test_profile_intervals(name):
    expected = numbers(CASES[name]["profile"])
    ours = fitted(name).confint("profile").to_numpy()[: len(expected)]
    width = np.diff(expected)
    assert_allclose(ours / width, expected / width, atol=1e-4, rtol=0)
    assert_allclose(ours, expected, rtol=1e-3)


@having("anova")
def test_anova(name):
    table = fitted(name).anova()
    for column, expected in CASES[name]["anova"].items():
        assert_allclose(table[column], expected, rtol=max(tolerance(name), 1e-5))


@having("vif")
def test_vif(name):
    assert_allclose(fitted(name).vif()["gvif"], CASES[name]["vif"], rtol=tolerance(name))


@having("first_and_last_rows")
def test_diagnostics(name):
    rows = fitted(name).augment().iloc[[0, -1]]
    for column, expected in CASES[name]["first_and_last_rows"].items():
        assert_allclose(rows[column], expected, rtol=1e-6)
