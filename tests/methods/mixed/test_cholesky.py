import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mushstat.design.matrix import RandomTerm
from mushstat.errors import MushstatError
from mushstat.methods.mixed.cholesky import Cholesky
from mushstat.methods.mixed.design import RandomDesign


def intercepts(*codes):
    terms = [RandomTerm(f"g{i}", each, np.ones((len(each), 1))) for i, each in enumerate(codes)]
    return RandomDesign(terms, np.ones(len(codes[0])))


def dense_size(design):
    return design.size - design.pattern.head


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.lists(st.tuples(st.integers(2, 70), st.integers(1, 3)), min_size=1, max_size=3),
)
def test_the_factor_agrees_with_dense_algebra(seed, shapes):
    rng, n = np.random.default_rng(seed), 90
    terms = [RandomTerm("g", rng.integers(0, q, n), rng.normal(size=(n, k))) for q, k in shapes]
    weights = rng.random(n)
    design = RandomDesign(terms, weights)
    z = np.zeros((n, design.size))
    np.put_along_axis(z, design.index.astype(int), design.values, axis=1)
    matrix = z.T * weights @ z + np.eye(design.size)
    inverse, sides = np.linalg.inv(matrix), rng.normal(size=(2, design.size))
    factor = Cholesky(design.pattern, design.values, weights)

    assert 2 * factor.half_log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1])
    assert_allclose(factor.solve(sides), sides @ inverse, atol=1e-10)
    products = design.inverse_products(design.values, factor.selected_inverse())
    assert_allclose(products, np.take_along_axis(z @ inverse, design.index, axis=1), atol=1e-10)
    assert_allclose(factor.solve(sides[0]), inverse @ sides[0], atol=1e-10)


def test_nested_factors_leave_no_large_dense_block():
    pupils = np.arange(40_000) // 2
    design = intercepts(pupils // 20, pupils, pupils // 4)

    assert dense_size(design) < 10
    assert len(design.pattern.rows) <= 3 * design.size


def test_factors_crossed_within_groups_stay_sparse():
    rows = np.arange(36_000)
    subject = rows // 9

    assert dense_size(intercepts(subject, rows // 3, 3 * subject + rows % 3)) < 10


def test_crossed_factors_are_dense_in_the_smaller_one_and_refused_past_the_limit():
    rng = np.random.default_rng(0)
    larger = np.arange(200_000) // 20

    assert dense_size(intercepts(rng.integers(0, 5000, len(larger)), larger)) <= 5000
    with pytest.raises(MushstatError, match=r"'g0', 'g1' are crossed .* about 5,000"):
        intercepts(rng.integers(0, 7000, len(larger)), larger)
