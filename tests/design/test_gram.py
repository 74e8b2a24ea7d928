import numpy as np
import pytest
from scipy import sparse

from mushstat.design import gram


@pytest.mark.parametrize("density", [0.0, 0.1, 0.9])
@pytest.mark.parametrize("n_rows", [0, 1, 300])
@pytest.mark.parametrize("small_blocks", [False, True])
def test_equals_the_dense_product(density, n_rows, small_blocks, monkeypatch):
    if small_blocks:
        monkeypatch.setattr(gram, "BLOCK_VALUES", 100)
        monkeypatch.setattr(gram, "BLOCK_PRODUCTS", 100)
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(n_rows, 23)) * (rng.random((n_rows, 23)) < density)
    weights = rng.normal(size=n_rows)
    found = gram.weighted_gram(sparse.csr_array(rows), weights)
    np.testing.assert_allclose(found, rows.T @ (rows * weights[:, None]), atol=1e-11)
    np.testing.assert_array_equal(found, found.T)


def test_columns_may_be_stored_in_any_order():
    basis = sparse.csr_array(([2.0, 3.0, 5.0, 7.0], [9, 0, 0, 9], [0, 2, 4]), shape=(2, 10))
    rows = basis.toarray()
    np.testing.assert_array_equal(gram.weighted_gram(basis, np.ones(2)), rows.T @ rows)
