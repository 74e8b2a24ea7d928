import numpy as np
import pandas as pd
import pytest

import mushstat as ms
from tests.data import public


@pytest.fixture
def clean():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": ["no"] * 150 + ["yes"] * 50,
            "f": rng.choice(list("abc"), 200),
            "x": rng.normal(size=200),
        }
    )


def found(data, check, **options):
    table = ms.quality(data, "y", **options)
    rows = table[table.check == check]
    return list(zip(rows.variable, rows.level, rows["count"], strict=True))


def test_clean_data_show_only_their_class_balance(clean):
    table = ms.quality(clean, "y")
    assert table[["check", "level", "share"]].to_numpy().tolist() == [
        ["class_balance", "no", 0.75],
        ["class_balance", "yes", 0.25],
    ]
    assert ms.quality(clean).empty
    assert list(ms.quality(clean).columns) == list(table.columns)


@pytest.mark.parametrize(
    ("check", "values", "level", "count"),
    [
        ("missing", [None] * 30 + list(np.linspace(0, 1, 170)), "", 30),
        ("missing", [None] * 200, "", 200),
        ("constant", ["k"] * 200, "k", 200),
        ("constant", [2013] * 200, "2013", 200),
        ("infinite", [np.inf, -np.inf, *range(198)], "", 2),
        ("rare_level", ["odd"] * 3 + ["usual"] * 197, "odd", 3),
        ("identifier", [f"p{i}" for i in range(200)], "", 200),
        ("similar_levels", ["Foul", "foul"] * 100, "", 200),
        ("unreadable", [f"{i},5" for i in range(50)] * 4, "", 200),
        ("unreadable", list(pd.date_range("2020-01-01", periods=200)), "", 200),
        ("pure_level", ["p"] * 40 + ["q"] * 160, "p", 40),
    ],
)
def test_a_planted_fault_is_found(clean, check, values, level, count):
    assert found(clean.assign(new=values), check) == [("new", level, count)]


@pytest.mark.parametrize(
    "leak",
    [
        lambda d: d.y.map({"no": "kept", "yes": "sent home"}),
        lambda d: d.x - 10 * (d.y == "yes"),
        lambda d: d.x.where(d.y == "yes"),
        lambda d: np.where(d.y == "yes", 1.0, [0.0, 2.0] * 100),
    ],
    ids=["factor", "number", "missingness", "code"],
)
def test_a_predictor_that_gives_the_response_away(clean, leak):
    assert found(clean.assign(leak=leak), "gives_away") == [("leak", "", 200)]


def test_an_identifier_is_not_taken_for_a_giveaway(clean):
    assert found(clean.assign(id=[f"p{i}" for i in range(200)]), "gives_away") == []


def test_birth_weight_gives_low_birth_weight_away():
    assert found(public("MASS", "birthwt").rename(columns={"low": "y"}), "gives_away") == [
        ("bwt", "", 189)
    ]


def test_copied_columns_are_found_under_other_labels(clean):
    data = clean.assign(g=clean.f.map({"a": "z", "b": "m", "c": "k"}), z=clean.x, w=clean.x**2)
    assert [name for name, *_ in found(data, "duplicate_column")] == ["g", "z"]


def test_repeated_and_conflicting_rows_equal_pandas(clean):
    data = clean.drop(columns="x")
    assert found(data, "duplicate_rows") == [("", "", data.duplicated().sum())]
    outvoted = len(data) - pd.crosstab(data.f, data.y).max(axis="columns").sum()
    assert found(data, "conflicting_rows") == [("y", "", outvoted)]


def test_weights_equal_repeated_rows():
    data = ms.datasets.make_mushrooms(2)
    counts = np.random.default_rng(0).integers(0, 4, len(data))
    pd.testing.assert_frame_equal(
        ms.quality(data.assign(w=counts), "edibility", weights="w"),
        ms.quality(data.loc[data.index.repeat(counts)][::-1], "edibility"),
    )


def test_the_1987_data(mushroom):
    table = ms.quality(mushroom, "edibility").set_index("check")
    variables = table.variable[["gives_away", "constant", "missing"]]
    assert variables.tolist() == ["odor", "veil_type", "stalk_root"]
    assert table.loc["missing", "count"] == 2480


def test_many_pure_levels_make_one_finding():
    sites = [f"s{site}" for site in range(24)]
    data = {"site": [*sites, "mixed", "mixed"], "y": ["no", "yes"] * 13, "w": [10] * 24 + [200] * 2}
    assert found(data, "pure_level", weights="w") == [("site", "", 240)]
