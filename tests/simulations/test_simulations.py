"""The simulations at a small size. Bounds on rates allow for the sampling error at that size."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from tests.simulations import comparison, coverage, means, selection
from tests.simulations.coverage import Cell


def slack(rate, samples):
    return 2.5 * np.sqrt(rate * (1 - rate) / samples)


@pytest.mark.slow
@pytest.mark.parametrize("cell", [Cell(200, 0.5, 0.999), Cell(60, 0.15, 0.99), coverage.CELLS[-1]])
def test_intervals_cover_where_percentiles_fail(cell):
    assert coverage.simulate(cell, 1500, n_boot=200)["coverage"].min() >= 0.95 - slack(0.95, 1500)


@pytest.mark.slow
@pytest.mark.parametrize("auc", [0.8, 0.95])
def test_intervals_are_no_wider_than_they_need_be(auc):
    found = coverage.simulate(Cell(200, 0.5, auc), 1500, n_boot=500)["coverage"]
    assert found.between(0.94 - slack(0.94, 1500), 0.97 + slack(0.97, 1500)).all()
    assert found.mean() == pytest.approx(0.95, abs=slack(0.95, 1500))


@pytest.mark.slow
def test_intervals_of_skewed_errors_cover():
    assert means.coverage("gamma, shape 4", 200, 0, 1000).between(0.93, 0.98).all()


@pytest.mark.slow
def test_the_rmse_is_not_flattered_by_a_search():
    trials = means.searches(1, 40)
    error = trials["evaluate"] - trials["fresh data"]
    assert abs(error.mean()) < 2.5 * error.sem()
    assert (trials["evaluate"] - trials["leaderboard"]).mean() > 0.02


@cache
def searches(design, effect):
    return selection.simulate(design, effect, 40)


def assert_not_flattered(trials, allowed_bias):
    """The mean error is within `allowed_bias` but for sampling error; the search did flatter."""
    error = trials["evaluate"] - trials["fresh data"]
    bound = allowed_bias + 2.5 * error.sem()
    assert abs(error.mean()) <= bound
    assert (trials["leaderboard"] - trials["evaluate"]).mean() > 0.02
    assert trials["covered"].mean() >= 0.95 - slack(0.95, len(trials))


@pytest.mark.slow
@pytest.mark.parametrize("effect", [0, 0.8])
@pytest.mark.parametrize("design", selection.DESIGNS)
def test_the_default_fit_is_not_flattered_by_its_search(design, effect):
    assert_not_flattered(searches(design, effect), allowed_bias=0.015)


@pytest.mark.slow
@pytest.mark.parametrize("effect", [0, 0.8])
def test_nor_is_it_over_all_designs(effect):
    """With three times the data sets, the bound would catch a correction of half the size."""
    trials = pd.concat(searches(design, effect) for design in selection.DESIGNS)
    assert_not_flattered(trials, allowed_bias=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("setting", [comparison.SETTINGS[i] for i in (1, 2, 4, 6)])
def test_equally_good_models_are_seldom_told_apart(setting):
    assert comparison.simulate(setting, 200)["rejected"] <= 0.05 + slack(0.05, 200)
