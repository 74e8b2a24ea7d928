import pytest

import mushstat as ms
from mushstat.formula.formula import parse_formula

COLUMNS = ["y", "a", "b", "x", "n"]


def terms(text, columns=COLUMNS, reserved=()):
    formula = parse_formula(text, columns, reserved)
    return [":".join(formula.variables[at].name for at in term) for term in formula.terms]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y ~ .", ["a", "b", "x"]),
        ("y ~ . - b", ["a", "x"]),
        ("y ~ . - y", ["a", "b", "x"]),
        ("y ~ x + .", ["x", "a", "b"]),
        ("y ~ . + n", ["a", "b", "x", "n"]),
        ("y ~ .^2 - a:x", ["a", "b", "x", "a:b", "b:x"]),
        ("y ~ (. - x) ** 2", ["a", "b", "a:b"]),
        ("y ~ (a + b)^1e300", ["a", "b", "a:b"]),
        ("I(x > 1) ~ .", ["y", "a", "b"]),
        ("~ . - y", ["a", "b", "x"]),
        ("y ~ log(x) + log( x ) + `a` + Q('a') + a", ["log(x)", "a"]),
        ("\n y ~\n a +\n b ", ["a", "b"]),
    ],
)
def test_terms(text, expected):
    assert terms(text, reserved=["n"]) == expected


@pytest.mark.parametrize(
    ("right", "expected"),
    [("a", True), ("a - 1", False), ("0 + a", False), ("-1 + a", False), ("a - 1 + 1", True)],
)
def test_the_last_word_on_the_intercept_holds(right, expected):
    assert parse_formula(f"y ~ {right}", COLUMNS).intercept is expected


def test_only_the_dots_variables_are_implied():
    assert {v.name for v in parse_formula("y ~ . + a - n", COLUMNS).implied} == {"b", "x"}


def test_keywords_and_functions_can_be_columns():
    columns = ["class", "lambda", "in", "log", "I", "T", "Sepal.Length"]
    text = "class ~ lambda + in + log(log) + I(I * T) + Sepal.Length"
    assert terms(text, columns) == ["lambda", "in", "log(log)", "I(I * T)", "Sepal.Length"]


def test_columns_named_by_numbers():
    assert terms("0 ~ . - `2`", ["0", "1", "2"]) == ["1"]
    with pytest.warns(ms.MushstatWarning, match="intercept.*`1`"):
        assert terms("0 ~ . - 1", ["0", "1", "2"]) == ["1", "2"]


def test_a_bare_power_warns_that_it_does_nothing():
    with pytest.warns(ms.MushstatWarning, match=r"I\(x\^2\)"):
        assert terms("y ~ x + x^2") == ["x"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "as text"),
        ("y + a", "one '~'"),
        ("y ~", "one '~'"),
        ("y ~ a ~ b", "one '~'"),
        ("(y ~ a)", "inside brackets"),
        ("y ~ (a", "without its partner"),
        ("y ~ `a", "never closes"),
        ("y ~ a +", r"at '\+'"),
        ("y ~ a b", "at 'b'"),
        ("y ~ a + 2", "`2`"),
        ("y ~ a * 1", r"'a \* 1'"),
        ("y ~ . + -a", "'-a'"),
        ("y ~ (a + b)^x", "whole number"),
        ("y ~ (a + b)^0.5", "whole number"),
        ("y ~ a + 1 | b", "brackets of its own"),
        ("y ~ (1 | a | b)", "has one bar"),
        ("y ~ a * (1 | b)", "cannot be in an interaction"),
        ("y ~ a + (0 | b)", "needs effects before its bar"),
        ("y ~ a + (a | 1)", "needs effects before its bar"),
        ("y ~ a + ( | b)", "needs effects before its bar"),
        ("y ~ a + ((1 | a) | b)", "needs effects before its bar"),
        ("y ~ a + (1 | y)", "both sides"),
        ("y ~ x > 1", r"I\(...\)"),
        ("y ~ 'a'", "not in quotes"),
        ("y ~ np.log(x)", "Did you mean 'log'"),
        ("y ~ factr(x)", "Did you mean 'factor'"),
        ("y ~ __import__('os')", "not a function that a formula can call"),
        ("y ~ I(x.__class__)", "not in the data"),
        ("cbind(x, n, b) ~ a", "weights="),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(ms.MushstatError, match=message):
        parse_formula(text, COLUMNS)
