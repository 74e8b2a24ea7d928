"""Linear and generalised linear models against the answers that tests/reference/glm.R froze."""

import warnings
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mushstat as ms
from tests.data import frozen, public

CASES = frozen("glm")
ARGUMENTS = ("family", "link", "weights", "precision_weights", "groups")


def having(key):
    return pytest.mark.parametrize("name", [name for name, case in CASES.items() if key in case])


def check(ours, theirs):
    assert_allclose(ours, np.array(theirs, dtype=float), rtol=1e-6, atol=1e-300)


@cache
def fitted(name, covariance="model"):
    case = CASES[name]
    options = {key: case[key] for key in ARGUMENTS if key in case}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Overdispersion|Aliased", ms.MushstatWarning)
        return ms.glm(case["formula"], public(*case["data"]), covariance=covariance, **options)


@having("tidy")
def test_tidy(name):
    table = fitted(name).tidy().dropna(subset="estimate")
    for column, expected in CASES[name]["tidy"].items():
        check(table[column], expected)
    assert ("df" in table) == ("dispersion" in CASES[name]["glance"])


@having("glance")
def test_glance(name):
    row, expected = fitted(name).glance().iloc[0], dict(CASES[name]["glance"])
    if "theta" in expected:
        # R takes it from the step before its last.
        assert row["theta_std_error"] == pytest.approx(expected.pop("theta_std_error"), rel=1e-4)
    check(row[list(expected)], list(expected.values()))


@having("confint")
def test_intervals(name):
    check(fitted(name).confint("profile"), CASES[name]["confint"])


@having("anova")
def test_anova_and_vif(name):
    table = fitted(name).anova()
    for column, expected in CASES[name]["anova"].items():
        check(table[column], expected)
    check(fitted(name).vif()["gvif"], CASES[name]["vif"])


@having("robust")
@pytest.mark.parametrize("covariance", ["robust", "sandwich"])
def test_robust_errors(name, covariance):
    check(fitted(name, covariance).tidy()["std_error"].dropna(), CASES[name][covariance])


@having("rows")
def test_diagnostics(name):
    rows = fitted(name).augment().iloc[[0, -1]]
    rows["mean"] = rows["probability" if "probability" in rows else "predicted"]
    for column, expected in CASES[name]["rows"].items():
        check(rows[column], expected)
