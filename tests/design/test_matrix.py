import re

import numpy as np
import pandas as pd
import patsy
import pytest

import mushstat as ms
from mushstat.design.matrix import dummy_matrix, model_matrix
from mushstat.design.new_rows import read_rows
from mushstat.formula.formula import parse_formula
from tests.data import frozen
from tests.designs import learn_design

R = frozen("model_matrix")
DATA = pd.DataFrame(R["data"]).assign(
    y=[0, 1] * 6, o=lambda frame: ms.ordered(frame["o"], ["low", "mid", "high", "top"])
)
REPEATED = DATA.loc[DATA.index.repeat(DATA["n"])]


def build(right, data=DATA, new=DATA, encode=model_matrix, **options):
    """The matrix's columns, and its values on the rows of `new`."""
    blueprint, _ = learn_design(f"y ~ {right}", data, **options)
    rows = read_rows(blueprint, new)
    matrix = encode(rows.features)
    return matrix.columns, rows.spread(matrix.dense())


def names(columns):
    return [column.name for column in columns]


def in_r_style(name):
    for ours, theirs in {"Linear": "L", "Quadratic": "Q", "Cubic": "C"}.items():
        name = name.replace(ours, theirs)
    name = name.replace("Intercept", "(Intercept)").replace("True", "TRUE")
    return re.sub(r"\[(?:T\.)?(\w+)\]", r"\1", name.replace("False", "FALSE"))


@pytest.mark.parametrize("right", R["matrices"])
def test_values_order_and_terms_are_rs_with_weights_or_repeated_rows(right):
    expected = R["matrices"][right]
    for columns, values in (build(right, weights="n"), build(right, REPEATED)):
        np.testing.assert_allclose(values, expected["rows"], rtol=1e-8, atol=1e-9)
        terms = pd.factorize(pd.Series([column.term for column in columns]))[0]
        assert terms.tolist() == pd.factorize(pd.Series(expected["assign"]))[0].tolist()


@pytest.mark.parametrize("right", [right for right in R["matrices"] if "(" not in right])
def test_names_say_what_rs_do(right):
    assert list(map(in_r_style, names(build(right)[0]))) == R["matrices"][right]["names"]


def test_random_formulas_expand_to_rs_terms_in_rs_order():
    for right, expected in R["terms"].items():
        formula = parse_formula(f"~ {right}", list(DATA))
        labels = [":".join(formula.variables[at].name for at in term) for term in formula.terms]
        assert labels == expected, right


@pytest.mark.parametrize(
    "right",
    [
        "a + b + a:b",
        "0 + a + flag",
        "C(k) + x:z",
        "C(a, Treatment(reference='a2'))",
        "C(a, Treatment(2))",
        "C(a, levels=['a3', 'a1', 'a2'])",
        "C(a, Sum) + C(d, Sum('d1'))",
        "C(a, Helmert) + C(d, Diff)",
        "C(a, Poly) + C(d, Poly([1, 2, 7]))",
        "center(x)",
        "bs(x, df=5)",
        "bs(x, df=5, degree=2, include_intercept=True)",
        "bs(x, knots=[4, 6], lower_bound=0, upper_bound=10)",
        "cr(x, df=4)",
        "cr(x, df=3, constraints='center')",
        "cr(x, knots=[4, 6])",
    ],
)
def test_names_and_values_are_patsys(right):
    (expected,) = patsy.build_design_matrices([patsy.dmatrix(right, REPEATED).design_info], DATA)
    columns, values = build(right, weights="n")
    assert names(columns) == expected.design_info.column_names
    np.testing.assert_allclose(values, expected, atol=1e-10)


def test_names_keep_the_users_spelling():
    data = DATA.rename(columns={"b": "gill-size"})
    columns, _ = build("o + I( x^2 ) + `gill-size`:log(x)", data, data)
    assert names(columns) == [
        *("Intercept", "o.Linear", "o.Quadratic", "o.Cubic", "I( x^2 )"),
        *("gill-size[b1]:log(x)", "gill-size[b2]:log(x)"),
    ]


def test_a_natural_spline_goes_on_as_a_line():
    _, values = build("ns(x, 3)", new={"x": [20, 30, 40]})
    np.testing.assert_allclose(np.diff(values, 2, axis=0), 0, atol=1e-10)
    assert np.abs(np.diff(values, axis=0)).max() > 1


def test_the_dummy_matrix_has_every_level_and_no_intercept():
    columns, values = build("a + o + x", encode=dummy_matrix)
    expected = pd.get_dummies(DATA[["a", "o"]]).assign(x=DATA["x"])
    assert names(columns)[:4] == ["a[a1]", "a[a2]", "a[a3]", "o[low]"]
    np.testing.assert_allclose(values, expected.to_numpy(float))


def test_the_product_equals_the_matrix_written_out():
    matrix = model_matrix(learn_design("y ~ o * x + C(a, Sum) + ns(z, 2)", DATA)[1].features)
    coefficients = np.random.default_rng(0).normal(size=len(matrix.columns))
    np.testing.assert_allclose(matrix @ coefficients, matrix.dense() @ coefficients)
    np.testing.assert_array_equal(matrix.take(np.array([3, 1])).dense(), matrix.dense()[[3, 1]])


def test_polynomial_contrasts_stay_orthonormal_over_many_levels():
    data = pd.DataFrame({"o": ms.ordered(range(300), range(300)), "y": [0, 1] * 150})
    values = build("o", data, data)[1][:, 1:]
    np.testing.assert_allclose(values.T @ values, np.eye(299), atol=1e-9)
    assert np.corrcoef(values[:, 0], range(300))[0, 1] == pytest.approx(1)
