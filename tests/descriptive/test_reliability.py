import numpy as np
import pandas as pd
import pytest

import mushstat as ms
from tests.data import frozen, public

R = frozen("reliability")
ANSWERS = ["never", "rarely", "sometimes", "often", "mostly", "always"]


def scale(letter):
    return public("psych", "bfi").filter(regex=f"^{letter}[1-5]$")


@pytest.mark.parametrize(
    ("case", "letter", "reverse"),
    [("complete", "N", ()), ("gaps", "N", ()), ("reversed", "A", "A1")],
)
def test_alpha_and_its_items_equal_psych(case, letter, reverse):
    items = scale(letter).dropna() if case == "complete" else scale(letter)
    table = ms.reliability(items, reverse=reverse)
    for column, expected in R[case].items():
        found = (
            table[column].iloc[1:].tolist() if isinstance(expected, list) else table[column].iloc[0]
        )
        assert found == pytest.approx(expected, rel=1e-8), column


def test_an_item_worded_the_other_way_is_named():
    with pytest.warns(ms.MushstatWarning, match="'A1' with the other items is negative"):
        ms.reliability(scale("A"))


def test_ordered_answers_keep_their_spacing_where_one_is_never_given():
    numbers = scale("N").replace({"N1": {3: 4}})
    words = numbers.apply(
        lambda item: pd.Categorical.from_codes(item.fillna(0).astype(int) - 1, ANSWERS, True)
    )
    words["N1"] = words["N1"].cat.remove_unused_categories()
    pd.testing.assert_frame_equal(ms.reliability(words), ms.reliability(numbers))


def test_right_and_wrong_answers_give_kuder_and_richardsons_formula():
    right = scale("N").dropna() > 3
    shares = right.mean()
    expected = 5 / 4 * (1 - (shares * (1 - shares)).sum() / right.sum(axis=1).var(ddof=0))
    assert ms.reliability(right).loc["(scale)", "alpha"] == pytest.approx(expected)


def test_a_constant_is_left_out():
    with pytest.warns(ms.MushstatWarning, match="Left out 'k'"):
        table = ms.reliability(scale("N").assign(k=3))
    pd.testing.assert_frame_equal(table, ms.reliability(scale("N")))


def test_two_items_have_no_alpha_without_one():
    items = scale("N")[["N1", "N2"]].dropna()
    table = ms.reliability(items).iloc[1:]
    assert table.alpha_without.isna().all()
    assert table.item_rest_correlation.tolist() == pytest.approx([items.corr().iloc[0, 1]] * 2)


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        ({"a": [1, 2, 3]}, {}, "at least two items"),
        ({"a": [1, 2, 3], "b": list("xyz")}, {}, "in no order"),
        ({"a": [1, 2, 3], "b": [3, 2, 1]}, {}, "total does not vary"),
        ({"a": [1, 2, np.nan, np.nan], "b": [np.nan, np.nan, 1, 2]}, {}, "Fewer than two rows"),
        ({"a": [1, 2, 3], "b": [1, 3, 2]}, {"reverse": ["c"]}, "reversed item 'c'"),
    ],
)
def test_what_is_no_scale_is_refused(items, options, message):
    with pytest.raises(ms.MushstatError, match=message):
        ms.reliability(items, **options)
