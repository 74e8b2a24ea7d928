"""Numbering distinct rows."""

import numpy as np
import pytest

from mushstat.data.distinct import distinct_rows


@pytest.mark.parametrize("shape", range(6))
@pytest.mark.parametrize("is_sorted", [False, True])
def test_rows_that_seldom_repeat_are_numbered_as_tuples_sort(shape, is_sorted):
    random, n_rows = np.random.default_rng(shape), 6_000
    number = random.normal(size=n_rows)
    edges = [np.nan, -np.inf, np.inf, 0.0, -0.0, 1.0, np.nextafter(1, 2), -5e-324]
    number[:40] = random.choice(edges, 40)
    few = random.choice([np.nan, -1.5, 2.0], n_rows)
    codes = random.integers(-1, 300, size=(3, n_rows), dtype=np.int16)
    large = 2**60 + random.integers(10**7, size=n_rows)
    columns = [
        [number, few],
        [few, number, large],
        [*codes, number],
        [*codes],
        [large, number],
        [few, large],
    ][shape]
    rows = np.append(np.arange(n_rows), random.integers(n_rows, size=200))
    keys = [tuple((0, 0) if np.isnan(c[i]) else (1, c[i].item()) for c in columns) for i in rows]
    order = sorted(range(len(rows)), key=keys.__getitem__) if is_sorted else range(len(rows))
    rank = {key: at for at, key in enumerate(sorted(set(keys)))}
    found = distinct_rows([column[rows[order]] for column in columns], len(rows))
    assert found.position.tolist() == [rank[keys[at]] for at in order]
    assert found.position[found.example].tolist() == list(range(len(rank)))
