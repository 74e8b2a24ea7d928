import tracemalloc

import numpy as np
import pandas as pd
import pytest

import mushstat as ms
from mushstat.data.distinct import distinct_rows
from mushstat.design.new_rows import read_rows
from tests.designs import learn_design

GAPS = pd.DataFrame(
    {
        "y": [0, 1, 0, 1, 0, None],
        "g": ["a", "b", "a", None, "a", "c"],
        "o": ms.ordered(["s", "l", None, "m", "s", "s"], ["s", "m", "l"]),
        "x": [1, 10, 2, 3, None, 99],
        "sparse": [1, None, None, None, 2, 3],
        "n": [1, 6, 1, 1, 1, 1],
    }
)
EMPTY_ROW = {"g": None, "o": None, "x": None}


def stand_ins(na_action, **options):
    """The labels and numbers that methods get for a row with nothing in it."""
    blueprint, _ = learn_design("y ~ g + o + x", GAPS, na_action=na_action, **options)
    features = read_rows(blueprint, EMPTY_ROW).features
    pairs = zip(features.layout.columns, features.values, strict=True)
    return [c.levels[v] if c.levels else v for c, values in pairs for v in values]


def test_keep_gives_a_level_or_the_median_with_an_indicator():
    assert stand_ins("keep") == ["(missing)", "s", "(missing)", 2.5, "(missing)"]


def test_impute_fills_with_the_mode_or_median_of_the_cases():
    assert stand_ins("impute") == ["a", "s", 2.5]
    assert stand_ins("impute", weights="n") == ["b", "l", 10]


def test_omit_leaves_an_incomplete_row_unscored():
    assert stand_ins("omit") == []


@pytest.mark.parametrize(
    ("na_action", "right", "n_cases", "words"),
    [
        ("keep", "g + x", 5, "kept, as a level or an indicator, in g (1), x (1)"),
        ("omit", "g + x", 3, "2 cases left out for missing values in g (1), x (1)"),
        ("impute", "sparse + x", 5, "over half missing: 'sparse'. Missing values filled"),
    ],
)
def test_the_notes_count_what_was_dropped_or_filled(na_action, right, n_cases, words):
    blueprint, table = learn_design(f"y ~ {right}", GAPS, na_action=na_action)
    assert table.n_cases == n_cases
    assert blueprint.notes[0] == "1 case left out for a missing response."
    assert words in " ".join(blueprint.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"na_action": "fail"}, r"missing in void \(5\), x \(1\)"),
        ({"na_action": "omit"}, r"No row is complete.*void \(5\)"),
        ({"na_action": "omitt"}, "Did you mean 'omit'"),
        ({"weights": "nn"}, "Weights column 'nn'.*Did you mean 'n'"),
        ({"weights": GAPS["n"]}, "by its name"),
        ({"weights": "half"}, "0.5.*precision_weights"),
        ({"weights": "negative"}, "-1"),
        ({"weights": "x"}, "nan"),
        ({"weights": "zero"}, "Every weight in 'zero' is zero"),
        ({"weights": "huge"}, "limit is 999,999,999"),
        ({"groups": "g"}, "'g' is missing in 1 of the rows"),
    ],
)
def test_mistakes_are_explained(options, message):
    table = GAPS.assign(void=np.nan, half=0.5, negative=-1, zero=0, huge=10**9)
    with pytest.raises(ms.MushstatError, match=message):
        learn_design("y ~ x + void", table, **options)


def test_fail_holds_for_new_rows_too():
    blueprint, _ = learn_design("y ~ n", GAPS, na_action="fail")
    with pytest.raises(ms.MushstatError, match="missing values in 'n'"):
        read_rows(blueprint, {"n": [1, None]})


def test_a_row_of_weight_zero_teaches_nothing():
    table = GAPS.assign(y=[0, 1, 0, 1, 0, 1], n=[1, 1, 1, 1, 1, 0])
    weighted, _ = learn_design("y ~ g + scale(x)", table, weights="n")
    dropped, _ = learn_design("y ~ g + scale(x)", table[:5])
    assert (weighted.layout, weighted.learnt) == (dropped.layout, dropped.learnt)


def test_the_counts_are_those_of_a_cross_tabulation():
    data = ms.datasets.make_mushrooms(20)
    _, table = learn_design("edibility ~ odor + gill_size", data)
    expected = pd.crosstab([data["odor"], data["gill_size"]], data["edibility"])
    np.testing.assert_array_equal(table.counts, expected)


def test_rows_too_wide_for_one_integer_are_still_numbered_in_sorted_order():
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 2, (20, 300))[rng.integers(0, 20, 500)]
    rows[:, -1] = rng.integers(0, 3, 500)
    expected = np.unique(rows, axis=0, return_inverse=True)[1]
    np.testing.assert_array_equal(distinct_rows(rows.T, 500).position, expected.ravel())


def test_reducing_takes_under_50_bytes_a_row():
    data = ms.datasets.make_mushrooms(20).select_dtypes("category")
    data = data.sample(2_000_000, replace=True, random_state=0, ignore_index=True)
    tracemalloc.start()
    learn_design("edibility ~ .", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * len(data)
