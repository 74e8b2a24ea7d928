import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans

from mushstat.methods import starts
from mushstat.stats import distances


@pytest.mark.parametrize("offset", [0, 1e7])
@pytest.mark.parametrize("sparse_share", [0, 2])
def test_the_centres_are_scikit_learns_for_the_same_seed(monkeypatch, sparse_share, offset):
    monkeypatch.setattr(distances, "SPARSE_SHARE", sparse_share)
    monkeypatch.setattr(starts, "BATCH_CENTRES", 20)
    rng = np.random.default_rng(0)
    rows, weights, ks = rng.normal(size=(300, 4)), rng.integers(1, 5, 300), [1, 2, 7, 30]
    found = starts.best_starts(rows + offset, weights, ks, seed=3, starts=6)
    for k, centres in zip(ks, found, strict=True):
        peer = KMeans(k, n_init=6, random_state=3).fit(rows, sample_weight=weights)
        assert_allclose(_sorted(centres - offset), _sorted(peer.cluster_centers_), atol=1e-6)


def _sorted(centres):
    return centres[centres[:, 0].argsort()]
