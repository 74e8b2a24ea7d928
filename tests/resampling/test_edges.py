import numpy as np
import pandas as pd
import pytest

import mushstat as ms
from mushstat.resampling.leaderboard import grid_edges


@pytest.fixture(scope="module")
def parity():
    """A class that a tree gets right at depth 3, and better at each depth until then."""
    bits = np.random.default_rng(0).random((600, 3)) < [0.2, 0.25, 0.3]
    return pd.DataFrame(bits, columns=["a", "b", "c"]).assign(y=bits.sum(axis=1) % 2)


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ({"max_depth": [1, 2]}, [("tree", "max_depth", "largest")]),
        ({"max_depth": [1, None]}, []),
        ({"max_depth": [1, 3, 9]}, []),
        ({"min_leaf": [60, 200]}, [("tree", "min_leaf", "smallest")]),
        ({"min_leaf": [1, 200]}, []),
        ({"max_depth": [3, 4]}, []),
    ],
)
def test_only_an_end_that_could_go_further_and_still_gains_is_an_edge(parity, grid, expected):
    fit = ms.fit("y ~ .", parity, "tree", grid={"ccp_alpha": 0, "min_leaf": 1} | grid)
    assert grid_edges(fit._study) == expected
