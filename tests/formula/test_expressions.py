import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mushstat as ms
from mushstat.data.columns import read_column
from mushstat.design.new_rows import read_labelled, read_rows
from mushstat.formula.expressions import Interpreter
from mushstat.formula.formula import parse_formula
from tests.designs import learn_design

FROM_R = json.loads((Path(__file__).parents[1] / "reference" / "expressions.json").read_text())

DATA = pd.DataFrame(
    {"y": [0, 1, 0, 1], "x": [1, 2, None, 4], "z": [0, 5, 5, 0], "g": ["s", "l", "m", None]}
)


def values(term):
    blueprint, table = learn_design(f"y ~ {term}", DATA.assign(row=range(4)), groups="row")
    column = blueprint.model_frame(table)[term].iloc[np.argsort(table.cases.group)]
    return [None if pd.isna(value) else value for value in column]


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(x^0 + z)", [1, 6, None, 1]),
        ("I(2^-x)", [0.5, 0.25, None, 0.0625]),
        ("I((x > 1) + (z > 1))", [0, 2, None, 1]),
        ("I((6 * x) %% 4)", [2, 0, None, 0]),
        ("I(x > 1 | z > 1)", [False, True, True, True]),
        ("I(x > 1 & z > 1)", [False, True, None, False]),
        ("I(x %in% 2:4 | z > 9)", [False, True, False, True]),
        ("I(x %in% c(1, 5:3))", [True, False, False, True]),
        ("factor(z, levels = 0:5)", [0, 5, 5, 0]),
        ("I(g != 's')", [False, True, True, None]),
        ("I(g %in% c('s', 'm'))", [True, False, True, False]),
        ("I(ordered(g, c('s', 'm', 'l')) > 's')", [False, True, True, None]),
    ],
)
def test_missing_values_follow_rs_logic(term, expected):
    assert values(term) == expected


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("log(g)", "'g' is a factor"),
        ("I(x / z)", "1.0 and 0.0 gives inf"),
        ("sqrt(x - 2)", "-1.0 gives nan"),
        ("exp(100 * x)", "too large"),
        ("I(g > 's')", "no order"),
        ("I(g == 'xl')", "'xl' is not one of the levels"),
        ("I(x %in% 1:99999)", "over 1,000 values"),
        ("I(x + 1 %in% 1:2)", "put arithmetic in brackets"),
        ("I(x:z)", "between whole numbers"),
        ("I(x +)", "Cannot read"),
        ("I(1 < x < 3)", "single comparisons"),
        ("C(g, Sum('xl'))", r"In C\(g, Sum\('xl'\)\): 'xl' is not one"),
        ("C(g, Poly([1, 2]))", "one for each level"),
        ("ordered(g, c('s', 'm'))", "'l' are not among"),
        ("poly(x, 3)", "distinct values"),
        ("poly(1e60 * x, 2, raw=TRUE)", "too large"),
        ("C(g, Poly([1, 2, 1e999]))", "one for each level"),
        ("cr(x, knots=[])", "one or more inner knots"),
        ("cr(x, knots=[2, 2])", "all different"),
        ("poly(x, z)", "has a column where"),
        ("ns(x, 500)", "at most 100"),
        ("ns(x, knots=9)", "strictly between 1 and 4"),
        ("ns(x, Boundary.knots=c(0, 9))", "lower_bound, upper_bound"),
    ],
)
def test_mistakes_are_explained(term, message):
    with pytest.raises(ms.MushstatError, match=message):
        learn_design(f"y ~ {term}", DATA)


def test_new_rows_are_ranked_by_the_training_order():
    term = "I(ordered(g, c('s', 'm', 'l')) > 's')"
    blueprint, _ = learn_design(f"y ~ {term}", DATA)
    rows = read_rows(blueprint, {"g": ["l", "s"]})
    assert rows.spread(rows.features.values[0]).tolist() == [1, 0]
    with pytest.raises(ms.MushstatError, match="'xs' is not one of the levels"):
        read_rows(blueprint, {"g": ["xs"]})

    blueprint, table = learn_design(f"{term} ~ z", DATA)
    np.testing.assert_array_equal(read_labelled(blueprint, DATA).counts, table.counts)


def test_the_response_cannot_learn():
    with pytest.raises(ms.MushstatError, match="cannot be centred"):
        learn_design("I(center(x) > 0) ~ z", DATA)


@pytest.mark.parametrize("expression", FROM_R["values"])
def test_operators_bind_and_compute_as_in_r(expression):
    frame = pd.DataFrame(FROM_R["data"])
    columns = {name: read_column(frame[name]) for name in frame}
    (variable,) = parse_formula(f"~ I({expression})", list(frame)).variables
    found = Interpreter(columns, {}, np.ones(len(frame), int)).evaluate(variable).values
    expected = np.array(FROM_R["values"][expression], dtype=float)
    np.testing.assert_allclose(found.astype(float), expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize(
    ("python", "r"),
    [
        ("x + z in [2, 7]", "(x + z) %in% c(2, 7)"),
        ("x not in (1, 2) and not z > 1", "!x %in% 1:2 & !z > 1"),
        ("6 * x % 4 + 3 * z // 2", "(6 * x) %% 4 + (3 * z) %/% 2"),
    ],
)
def test_pythons_spellings_bind_as_in_python(python, r):
    assert values(f"I({python})") == values(f"I({r})")


@pytest.mark.filterwarnings("ignore::mushstat.MushstatWarning")
@pytest.mark.parametrize(("formula", "expected"), FROM_R["fits"].items())
def test_a_constant_predictor_gives_rs_estimates(formula, expected):
    m = ms.fit(formula, FROM_R["cases"], "glm", cv=None)
    np.testing.assert_allclose(m.coef().dropna(), expected["estimates"], rtol=1e-6)
    np.testing.assert_allclose(m.predict_proba(FROM_R["cases"])[1], expected["fitted"], rtol=1e-6)


@pytest.mark.parametrize(("formula", "like"), [("0 + site + x", "0 + one + x"), ("x:site", "x")])
def test_a_factor_of_one_level_is_a_column_of_ones(formula, like):
    cases = pd.DataFrame(FROM_R["cases"]).assign(site="a")
    first, second = (ms.fit(f"y ~ {f}", cases, "glm", cv=None).coef() for f in (formula, like))
    np.testing.assert_allclose(first, second)


def test_a_term_goes_whole_with_a_predictor_that_is_mostly_missing():
    cases = pd.DataFrame(FROM_R["cases"]).assign(z=lambda d: d.x.where(d.index < 9))
    m = ms.fit("y ~ g + x:z", cases, "glm", cv=None, na_action="impute")
    assert m.coef().index.tolist() == ["Intercept", "g[T.b]", "g[T.c]"]
    assert "with the rest of their terms: 'x'" in str(m)


@pytest.mark.parametrize(
    ("labels", "ref", "first"),
    [("abcd", 2, "b"), ([1, 2, 3, 4], 2, 2), ([4, 6, 8, 9], 6, 6), ([0, 1, 2, 3], "2", 2)],
)
def test_relevel_takes_a_position_or_a_label(labels, ref, first):
    data = {"y": [0, 1, 0, 1], "g": list(labels)}
    blueprint, _ = learn_design(f"y ~ relevel(factor(g), {ref!r})", data)
    assert blueprint.predictors[0].column.levels[0] == ms.relevel(data["g"], ref).cat.categories[0]
    assert blueprint.predictors[0].column.levels[0] == first


def test_relevel_refuses_a_number_that_has_two_readings():
    with pytest.raises(ms.MushstatError, match="in quotes: '2' or '1'"):
        learn_design("y ~ relevel(factor(g), 2)", {"y": [0, 1, 0, 1], "g": [0, 1, 2, 3]})


def test_a_comparison_takes_a_float32_as_it_was_typed():
    data = pd.DataFrame({"y": [0, 1, 0], "dose": np.float32([0.1, 0.2, 0.3])})
    for term, expected in [("I(dose > 0.2)", [0, 0, 1]), ("I(dose %in% 0.2)", [0, 1, 0])]:
        rows = read_rows(learn_design(f"y ~ {term}", data)[0], data)
        assert rows.spread(rows.features.values[0]).tolist() == expected
