import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mushstat import formatting


def written(values, number):
    return [number(value).replace(formatting.MINUS, "-") for value in values]


@pytest.mark.parametrize(
    ("values", "is_ratio", "expected"),
    [
        ((2.523, 0.846, 11.634), True, ["2.52", "0.85", "11.63"]),
        ((0.9851, 0.9712, 0.9983), True, ["0.985", "0.971", "0.998"]),
        ((0.9576, 0.9540, 0.9612), True, ["0.958", "0.954", "0.961"]),
        ((0.8652, 0.8291, 0.9043), True, ["0.87", "0.83", "0.90"]),
        ((45.23, 12.31, 166.2), True, ["45.2", "12.3", "166.2"]),
        ((0, 0, math.inf), True, ["0", "0", "∞"]),
        ((-283.8, -494.8, -72.8), False, ["-284", "-495", "-73"]),
        ((0.00412, -0.00013, 0.00837), False, ["0.0041", "-0.0001", "0.0084"]),
    ],
)
def test_an_estimate_and_its_interval(values, is_ratio, expected):
    assert written(values, formatting.estimate_format(*values, is_ratio)) == expected


@given(st.floats(0.01, 1000), st.floats(1.001, 50), st.booleans())
def test_an_interval_shares_its_estimates_decimals_and_its_ends_differ(middle, factor, is_ratio):
    values = middle, middle / factor, middle * factor
    texts = written(values, formatting.estimate_format(*values, is_ratio))
    assert len({len(text.partition(".")[2]) for text in texts}) == 1
    assert texts[1] != texts[2]


def test_a_nearly_perfect_score_lends_its_decimals_to_the_rest():
    row = {"estimate": 0.998, "conf_low": 0.99, "conf_high": 0.9997}
    assert formatting.with_span(row) == "0.9980 (0.9900 to 0.9997)"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1999, 2004], ["1999", "2004"]),
        ([12, 25_000], ["12", "25,000"]),
        ([0.1 + 0.2, 1.25], ["0.30", "1.25"]),
        ([1 / 3, 20 / 3], ["0.33", "6.67"]),
        ([189, 1 / 3, 2e-9 / 3], ["189", "0.333", "6.7\N{MULTIPLICATION SIGN}10⁻¹⁰"]),
    ],
)
def test_a_column_of_any_numbers(values, expected):
    assert written(values, formatting.column_format(values)) == expected


@given(st.lists(st.floats(), max_size=5))
def test_no_column_is_written_at_great_length(values):
    assert all(len(text) < 35 for text in written(values, formatting.column_format(values)))


def number(text):
    return float(text.replace(formatting.MINUS, "-").replace(",", ""))


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.8126, "0.813"), (0.9996, "0.9996"), (0.999999, ">0.9999"), (1, "1.000"), (-1e-9, "0.000")],
)
def test_a_score_never_rounds_to_perfect(value, text):
    assert formatting.score(value) == text


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1e-5, "<0.1%"), (0.456, "45.6%"), (0.9999, ">99.9%"), (1, "100%")],
)
def test_only_none_and_all_are_0_and_100_per_cent(share, text):
    assert formatting.percent(share) == text


@given(st.floats(1e-4, 9e5))
def test_a_ratio_keeps_three_digits(value):
    assert number(formatting.ratio(value)) == pytest.approx(value, rel=0.005)


def test_a_ratio_for_a_tiny_unit_is_not_rounded_to_one():
    assert [formatting.ratio(v) for v in (1.0000234, 0.99961, 1)] == ["1.00002", "0.9996", "1.00"]


def test_an_extreme_ratio_has_a_power_of_ten():
    assert formatting.ratio(4.66e-12) == "4.7\N{MULTIPLICATION SIGN}10⁻¹²"


def test_values_that_are_not_numbers_are_named():
    assert [formatting.ratio(v) for v in (0, math.inf, math.nan)] == [
        "0",
        "∞",
        formatting.UNDEFINED,
    ]
    assert formatting.p_value(math.nan) == formatting.score(math.nan) == formatting.UNDEFINED


def test_vast_figures_have_a_power_of_ten_unless_they_differ_in_their_last_digits():
    figures = 1.23456789e14, 0.98765432e14, 1.48148146e14
    texts = written(figures, formatting.estimate_format(*figures))
    assert [text.split(formatting.TIMES_TEN) for text in texts] == [
        *(["1.23", "¹⁴"], ["9.9", "¹³"], ["1.48", "¹⁴"])
    ]
    assert formatting.estimate_format(1e14, 1e14 - 5e3, 1e14 + 5e3)(1e14 + 5e3).endswith(",005,000")
