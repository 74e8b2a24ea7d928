import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mushstat.report import wording


def number(text):
    return float(text.replace(wording.MINUS, "-").replace(",", ""))


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.8126, "0.813"), (0.9996, "0.9996"), (0.999999, ">0.9999"), (1, "1.000"), (-1e-9, "0.000")],
)
def test_a_score_never_rounds_to_perfect(value, text):
    assert wording.score(value) == text


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1e-5, "<0.1%"), (0.456, "45.6%"), (0.9999, ">99.9%"), (1, "100%")],
)
def test_only_none_and_all_are_0_and_100_per_cent(share, text):
    assert wording.percent(share) == text


@given(st.floats(1e-4, 9e5))
def test_a_ratio_keeps_three_digits(value):
    assert number(wording.ratio(value)) == pytest.approx(value, rel=0.005)


def test_a_ratio_for_a_tiny_unit_is_not_rounded_to_one():
    assert [wording.ratio(v) for v in (1.0000234, 0.99961, 1)] == ["1.00002", "0.9996", "1.00"]


def test_an_extreme_ratio_has_a_power_of_ten():
    assert wording.ratio(4.66e-12) == "4.7\N{MULTIPLICATION SIGN}10⁻¹²"


def test_values_that_are_not_numbers_are_named():
    assert [wording.ratio(v) for v in (0, math.inf, math.nan)] == ["0", "∞", wording.UNDEFINED]
    assert wording.p_value(math.nan) == wording.score(math.nan) == wording.UNDEFINED


def test_a_series_can_offer_alternatives():
    assert wording.series("abc", conjunction="or") == "a, b or c"


def test_a_long_series_counts_the_rest():
    assert [wording.series("abcde"[:n], most=3) for n in (1, 2, 3, 5)] == [
        "a",
        "a and b",
        "a, b and c",
        "a, b, c and 2 more",
    ]
