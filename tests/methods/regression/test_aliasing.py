import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from mushstat.methods.regression.aliasing import reduce_columns
from mushstat.methods.regression.product import Product
from tests.data import public
from tests.regressions import fit, two_by_two


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 12))
def test_a_column_is_kept_when_it_raises_the_rank(seed, n_rows, width):
    rng = np.random.default_rng(seed)
    whole = rng.integers(-1, 2, (n_rows, 5)) @ rng.integers(-1, 2, (5, width))
    x = whole * 10.0 ** rng.integers(-6, 7, width)
    matrix = Product(sparse.csr_array(x), sparse.eye_array(width, format="csr"))
    reduction = reduce_columns(matrix, np.ones(n_rows, dtype=bool))
    ranks = [np.linalg.matrix_rank(whole[:, : column + 1]) for column in range(width)]
    assert reduction.kept.tolist() == (np.diff(ranks, prepend=0) > 0).tolist()
    values = rng.normal(size=width) / np.maximum(reduction.sizes, 1e-6)
    assert_allclose(reduction.matrix @ reduction.locate(values), x @ values, atol=1e-9)


def test_a_copy_is_aliased_and_named():
    m = fit("y ~ g + h", two_by_two().assign(h=list("aaaabbbb")), warns=r"Aliased.*'h\[T.b\]'")
    assert_allclose(m.coef(), [-np.log(3), np.log(9), np.nan])
    assert m.glance()["n_parameters"].item() == 2
    assert m.anova()["df"].tolist() == [0, 0]


def test_a_combination_without_cases_is_aliased():
    data = pd.concat([two_by_two().assign(h="u"), two_by_two().iloc[:4].assign(h="v")])
    m = fit("y ~ g * h", data, warns="Aliased")
    assert m.coef().isna().tolist() == [False, False, False, True]


def test_raw_powers_of_a_year_fit_as_orthogonal_ones_do():
    data = public("MASS", "birthwt").eval("year = age + 1980")
    raw = fit("low ~ year + I(year^2) + I(year^3) + smoke", data)
    orthogonal = fit("low ~ poly(year, 3) + smoke", data)
    assert_allclose(raw.tidy()["statistic"][-2:], orthogonal.tidy()["statistic"][-2:], rtol=1e-6)
    assert_allclose(raw.predict_proba(data), orthogonal.predict_proba(data), rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-90, 1e-9, 1e30])
def test_units_change_no_test(unit):
    data = public("MASS", "birthwt")
    plain, scaled = (fit("low ~ x + smoke", data.assign(x=data["lwt"] * u)) for u in (1, unit))
    assert_allclose(scaled.tidy()["statistic"], plain.tidy()["statistic"])


def test_a_timestamp_is_not_taken_for_a_constant():
    data = public("MASS", "birthwt").eval("time = lwt + 1.7e9")
    shifted, plain = (fit(f"low ~ {x} * smoke", data).tidy() for x in ("time", "lwt"))
    assert shifted["statistic"].iloc[-1] == pytest.approx(plain["statistic"].iloc[-1], rel=1e-6)
