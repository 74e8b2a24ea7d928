"""Past a limit, the term to blame is named before anything large is allocated."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import mushstat as ms
from mushstat.design.matrix import model_matrix
from tests.designs import learn_design


def numbers(n_columns, n_rows=20):
    values = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    return pd.DataFrame(values).add_prefix("x").assign(y=np.arange(n_rows) % 2)


def factors(n_levels):
    levels = np.arange(n_levels)
    return pd.DataFrame({"a": ms.factor(levels), "b": ms.factor(levels), "y": levels % 2})


TOO_LARGE = {
    "a power of the dot": (".^5", numbers(100), r"'\.\^5' gives too many interactions"),
    "a huge power": (".^999999999999", numbers(20), r"'\.\^9+' gives too many"),
    "a long product": ("*".join(f"x{n}" for n in range(40)), numbers(40), r"'x0\*x1.* too many"),
    "the dot squared": ("x0 + .:.", numbers(1000), r"'\.:\.' gives too many"),
    "deep calls": ("log(" * 150 + "x0" + ")" * 150, numbers(1), "'log.* nests over 100"),
    "deep signs": ("I(" + "-" * 9000 + "x0)", numbers(1), "'I.* nests over 100"),
    "long arithmetic": ("I(" + "x0+" * 4000 + "x0)", numbers(1), "'I.* nests over 100"),
    "a long formula": ("x0 + " * 30_000 + "x0", numbers(1), "limit is 100,000"),
    "a tower of powers": ("I(x0 * 9^9^9^9)", numbers(1), r"In I\(x0 \* 9.*inf"),
    "a huge degree": ("poly(x0, 1e9)", numbers(1), r"In poly.*at most 100"),
    "levels by levels": ("a * b", factors(1000), "'a:b', with 998,001"),
    "many levels": ("a", factors(10_001), "'a' has 10,001 levels"),
    "many ordered levels": ("ordered(a)", factors(3000), r"'ordered\(a\)' has 3,000 levels"),
    "many products": ("bs(x0, 70):bs(x1, 70)", numbers(2, 50_000), r"'bs\(x0, 70\):bs.* 4,900"),
}


@pytest.mark.parametrize(("right", "data", "message"), TOO_LARGE.values(), ids=TOO_LARGE)
def test_what_is_too_large_is_refused_in_little_memory(right, data, message):
    fit = ms.fit
    tracemalloc.start()
    try:
        with pytest.raises(ms.MushstatError, match=message):
            fit(f"y ~ {right}", data, "glm", cv=None)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 50e6


def test_too_many_classes_are_refused():
    with pytest.raises(ms.MushstatError, match="1,001 classes"):
        ms.fit("a ~ y", factors(1001))


REALISTIC = {
    "5,000 columns": (".", numbers(5000, 4), 5001),
    "2,000 typed columns": (" + ".join(f"x{n}" for n in range(2000)), numbers(2000, 4), 2001),
    "all pairs of 100": (".^2", numbers(100), 5051),
    "a saturated model": (".^10", numbers(10), 1024),
    "a sum of 100 items": (f"I({' + '.join(f'x{n}' for n in range(100))})", numbers(100), 2),
    "deep brackets": ("(" * 5000 + "x0" + ")" * 5000, numbers(1), 2),
    "5,000 levels": ("a", factors(5000), 5000),
    "500 typed levels": (f"factor(a, {list(range(500))})", factors(500), 500),
}


@pytest.mark.parametrize(("right", "data", "width"), REALISTIC.values(), ids=REALISTIC)
def test_what_is_realistic_is_built(right, data, width):
    assert len(model_matrix(learn_design(f"y ~ {right}", data)[1].features).columns) == width
