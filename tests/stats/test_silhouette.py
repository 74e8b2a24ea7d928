import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import silhouette_samples

from mushstat.stats import silhouette
from mushstat.stats.silhouette import silhouettes


@given(st.integers(0, 10_000), st.sampled_from([0, 1e8]))
def test_counts_equal_scikit_learn_on_repeated_rows(seed, offset):
    rng = np.random.default_rng(seed)
    rows, counts = rng.normal(size=(12, 3)), rng.integers(1, 4, 12)
    clusterings = [rng.permutation(np.arange(12) % k) for k in (2, 5, 11)]
    cases = np.repeat(np.arange(12), counts)
    found = silhouettes(rows + offset, counts, clusterings, seed=0)
    for labels, widths in zip(clusterings, found, strict=True):
        assert_allclose(widths[cases], silhouette_samples(rows[cases], labels[cases]), atol=1e-6)


def test_one_cluster_has_no_silhouettes():
    (widths,) = silhouettes(np.eye(3), np.ones(3, int), [np.zeros(3, int)], seed=0)
    assert np.isnan(widths).all()


def test_a_sample_comes_close_and_keeps_small_clusters(monkeypatch):
    monkeypatch.setattr(silhouette, "EXACT_ROWS", 500)
    monkeypatch.setattr(silhouette, "SAMPLE_ROWS", 500)
    labels = np.repeat([0, 1, 2], [1500, 1000, 3])
    rows = np.random.default_rng(0).normal(size=(len(labels), 8)) + 2 * labels[:, None]
    (widths,) = silhouettes(rows, np.ones(len(rows), int), [labels], seed=0)
    errors = widths - silhouette_samples(rows, labels)
    assert 1e-6 < np.abs(errors).max() < 0.03
    assert abs(errors.mean()) < 0.01


def test_tiles_of_sparse_rows_equal_scikit_learn(monkeypatch):
    monkeypatch.setattr(silhouette, "TILE", 70)
    rng = np.random.default_rng(0)
    rows = np.column_stack([np.eye(100)[rng.integers(100, size=200)], rng.normal(size=200)])
    labels = rng.integers(3, size=200)
    (widths,) = silhouettes(rows, np.ones(200, int), [labels], seed=0)
    assert_allclose(widths, silhouette_samples(rows, labels), atol=1e-9)
