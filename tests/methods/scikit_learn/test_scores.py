import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mushstat.methods.scikit_learn.adapter import learn_slope, to_probabilities


def test_the_slope_is_that_of_a_logistic_regression_on_platts_targets():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=60)
    events = rng.binomial(4, 1 / (1 + np.exp(-2 * scores)))
    others = 4 - events
    target = events * (events.sum() + 1) / (events.sum() + 2) + others / (others.sum() + 2)
    oracle = sm.GLM(target / 4, scores, sm.families.Binomial()).fit()
    slope = learn_slope(scores, np.column_stack([others, events]))
    assert slope == pytest.approx(oracle.params.item(), rel=1e-5)


def test_separated_classes_do_not_get_certainty():
    scores = np.array([-3.0, 3.0])
    slope = learn_slope(scores, np.array([[8, 0], [0, 8]]))
    assert_allclose(to_probabilities(scores, slope)[:, 1], [0.1, 0.9])


@given(st.integers(0, 10_000), st.integers(2, 5), st.sampled_from([1e-6, 1, 1e6]))
def test_the_highest_score_is_the_likeliest_class_even_if_scores_are_noise(seed, n_classes, unit):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(12, n_classes)) * unit
    probabilities = to_probabilities(scores, learn_slope(scores, rng.integers(1, 5, scores.shape)))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(probabilities.argmax(axis=1), scores.argmax(axis=1))
