"""What every method that takes numbers or counts must do."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import mushstat as ms
from mushstat.methods.registry import MODULES, find_method

FAMILIES = {"numbers": "gaussian", "counts": "poisson"}
FORMULA = "y ~ colour + x + offset(log(exposure))"

pytestmark = pytest.mark.parametrize(
    ("method", "family"),
    [
        pytest.param(method, family, id=f"{method}-{family}")
        for method in [*MODULES, Ridge()]
        for kind, family in FAMILIES.items()
        if kind in find_method(method).outcomes
    ],
)


@cache
def counted_rows():
    random, n = np.random.default_rng(0), 150
    colour, x = random.integers(4, size=n), random.normal(size=n).round(1)
    exposure = random.choice([0.5, 1, 2], n)
    return pd.DataFrame(
        {
            "y": random.poisson(exposure * np.exp(colour % 2 + x / 2)),
            "colour": np.array(["blue", "green", "red", "white"])[colour],
            "x": x,
            "exposure": exposure,
            "n": random.integers(1, 4, size=n),
        }
    )


def fit(method, family, data, **options):
    grid = {"forest": {"trees": 30}} if method in ("forest", "ensemble") else {}
    return ms.fit(FORMULA, data, method, family=family, grid=grid, cv=2, **options)


def test_counts_row_order_and_n_jobs_change_nothing(method, family):
    data = counted_rows()
    repeated = data.loc[data.index.repeat(data["n"])].sample(frac=1, random_state=0)
    counted = fit(method, family, data, weights="n", n_jobs=1)
    expanded = fit(method, family, repeated, n_jobs=2)

    pd.testing.assert_frame_equal(counted.tuning, expanded.tuning, check_exact=True)
    pd.testing.assert_series_equal(counted.predict(data), expanded.predict(data), check_exact=True)


def test_it_learns_pickles_and_scores_a_row_alone_as_in_a_batch(method, family):
    data = counted_rows()
    fitted = fit(method, family, data)
    batch, restored = fitted.predict(data), pickle.loads(pickle.dumps(fitted))

    assert (data["y"] - batch).var() < 0.7 * data["y"].var()
    pd.testing.assert_series_equal(restored.predict(data), batch, check_exact=True)
    pd.testing.assert_series_equal(restored.predict(data[7:8]), batch[7:8], atol=1e-12)
    assert restored.predict(data[:0]).empty


def test_the_offset_is_read_from_new_rows(method, family):
    data = counted_rows()
    fitted = fit(method, family, data)
    once, twice = (fitted.predict(data.assign(exposure=n * data["exposure"])) for n in (1, 2))

    np.testing.assert_allclose(twice, 2 * once if family == "poisson" else once + np.log(2))
