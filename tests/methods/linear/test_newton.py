from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mushstat.methods.linear.newton import inverse_root, maximise, maximise_near

# Whole Newton steps on -log cosh diverge from any start beyond about 1.09.
LOG_COSH = SimpleNamespace(
    value=lambda theta: -np.logaddexp(theta, -theta).sum(),
    gradient=lambda theta: -np.tanh(theta),
    derivatives=lambda theta: (-np.tanh(theta), np.diag(np.cosh(theta) ** -2)),
    safe_share=lambda theta, step: 1,
    memory=0,
)


def test_halving_rescues_a_start_from_which_newton_diverges():
    maximum = maximise(LOG_COSH, np.array([5.0, -3.0]))
    assert maximum.converged
    assert_allclose(maximum.theta, 0, atol=1e-12)


def test_a_step_to_the_same_height_on_the_far_side_is_not_taken():
    mirror = SimpleNamespace(**vars(LOG_COSH))
    mirror.safe_share = lambda theta, step: 1 if abs(theta[0]) < 2 else -2 * theta[0] / step[0]
    assert_allclose(maximise(mirror, np.array([5.0])).theta, 0, atol=1e-12)


def test_a_held_combination_keeps_its_value():
    maximum = maximise(LOG_COSH, np.array([2.0, 0.0, 1.0]), held=np.array([[1.0, 1.0, 0.0]]))
    assert_allclose(maximum.theta, [1, 1, 0], atol=1e-10)


@pytest.mark.parametrize("spread", [1.0, 0.01, 100.0])
def test_a_borrowed_curvature_good_or_bad_gives_the_same_maximum(spread):
    start, held = np.array([0.3, -0.1, 0.2]), np.array([[1.0, 1.0, 0.0]])
    maximum = maximise_near(LOG_COSH, start, 1e-16, held, spread * np.eye(3))
    assert_allclose(maximum.theta, [0.1, 0.1, 0], atol=1e-8)


@pytest.mark.parametrize("held", [None, np.array([[1.0, 1.0, 0.0]])])
def test_memory_corrects_a_curvature_that_is_only_a_bound(held):
    bends, visited = np.array([1.0, 0.1, 0.01]), []
    bowl = SimpleNamespace(
        value=lambda theta: -bends @ theta**2 / 2,
        derivatives=lambda theta: visited.append(theta) or (-bends * theta, np.eye(3)),
        safe_share=LOG_COSH.safe_share,
    )
    maximum = maximise(bowl, np.array([1.0, -1.0, 1.0]), held=held, memory=20)
    assert_allclose(maximum.theta, 0, atol=1e-7)
    assert len(visited) < 40  # Without memory, each step gains 1%.


def test_an_unbounded_objective_does_not_converge():
    line = SimpleNamespace(
        value=np.sum,
        derivatives=lambda theta: (np.ones(1), np.eye(1)),
        safe_share=LOG_COSH.safe_share,
    )
    assert not maximise(line, np.zeros(1)).converged


def test_inverse_root():
    curvature = np.array([[4e12, 1e6], [1e6, 3.0]])
    root = inverse_root(curvature)
    assert_allclose(root @ root.T, np.linalg.inv(curvature))
