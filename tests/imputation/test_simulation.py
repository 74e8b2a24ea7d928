"""The simulation at a small size, with bounds that allow for its sampling error."""

import pytest

from tests.simulations.imputation import simulate


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "family"),
    [("square", "gaussian"), ("factor", "gaussian"), ("interaction", "binomial")],
)
def test_imputation_removes_the_bias_of_complete_cases(design, family):
    judged = simulate(design, family, range(1000, 1060))
    assert judged["complete cases"]["bias"].abs().max() > 1.5
    assert judged["mushstat"]["bias"].abs().max() < 0.35
    assert 0.88 < judged["mushstat"]["coverage"].mean() < 1
