"""The simulations at a small size. Bounds on rates allow for the sampling error at that size."""

import numpy as np
import pytest

from tests.simulations import comparison, coverage, selection
from tests.simulations.coverage import Cell


def slack(rate, samples):
    return 2.5 * np.sqrt(rate * (1 - rate) / samples)


@pytest.mark.parametrize("cell", [Cell(200, 0.5, 0.999), Cell(60, 0.15, 0.99), coverage.CELLS[-1]])
def test_intervals_cover_where_percentiles_fail(cell):
    assert coverage.simulate(cell, 150, n_boot=200)["coverage"].min() >= 0.91 - slack(0.91, 150)


@pytest.mark.slow
@pytest.mark.parametrize("auc", [0.8, 0.95])
def test_intervals_are_no_wider_than_they_need_be(auc):
    found = coverage.simulate(Cell(200, 0.5, auc), 1500, n_boot=500)["coverage"]
    assert found.between(0.93 - slack(0.93, 1500), 0.975 + slack(0.975, 1500)).all()


@pytest.mark.slow
@pytest.mark.parametrize("effect", [0, 0.8])
@pytest.mark.parametrize("design", selection.DESIGNS)
def test_the_default_fit_is_not_flattered_by_its_search(design, effect):
    means = selection.simulate(design, effect, 40)
    assert means["evaluate"] == pytest.approx(means["fresh data"], abs=0.02 if effect else 0.03)
    assert means["leaderboard"] > means["evaluate"] + 0.02
    assert means["covered"] >= 0.95 - slack(0.95, 40)


@pytest.mark.slow
@pytest.mark.parametrize("setting", [comparison.SETTINGS[i] for i in (1, 2, 4, 6)])
def test_equally_good_models_are_seldom_told_apart(setting):
    assert comparison.simulate(setting, 200)["rejected"] <= 0.05 + slack(0.05, 200)
