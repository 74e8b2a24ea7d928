import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import mushstat as ms

RANDOM = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "y": RANDOM.choice(["no", "yes"], 40),
        "age": RANDOM.integers(20, 80, 40),
        "g": RANDOM.choice(["a", "b"], 40),
        "x": RANDOM.normal(5, 1, 40).round(2),
        "k": RANDOM.integers(1, 4, 40),
    }
)
LINES = CLEAN.to_csv(index=False).splitlines()
AGE, X, K = CLEAN[["age", "x", "k"]].sum().round(1).map("{:g}".format)
TOTALS = {
    "in the response": [f"Total,{AGE},,{X},{K}"],
    "among numbers": [f",TOTAL:,,{X},{K}"],
    "in a factor": [f",{AGE},Grand total,,"],
    "beside a mean": [f"Summe,{AGE},,5.0,{K}"],
    "with no label": [f",{AGE},,{X},{K}"],
    "between empty rows": [",,,,", f"Total,{AGE},,{X},{K}", *[",,,,"] * 7],
    "above blank cells": [f"Total,{AGE},,{X},{K}", " , , , , "],
    "with a count of labels": [f"Total,{AGE},40,{X},{K}"],
    "with a thousands mark": [f'Total,"{CLEAN["age"].sum():,}",,{X},{K}'],
}


def read(lines):
    return pd.read_csv(io.StringIO("\n".join(lines)))


def glm(table):
    return ms.fit("y ~ .", table, "glm", cv=None)


def assert_read_as_clean(table):
    assert_series_equal(glm(table).coef(), glm(CLEAN).coef())
    assert_frame_equal(
        glm(CLEAN).confusion(table, seen="allow"), glm(CLEAN).confusion(CLEAN, seen="allow")
    )
    assert_frame_equal(ms.associations(table), ms.associations(CLEAN))
    assert_frame_equal(ms.describe(table, by="y"), ms.describe(CLEAN, by="y"))
    assert_frame_equal(*(ms.cluster("~ . - y", each, k=2).scores for each in (table, CLEAN)))
    for ours, expected in zip(ms.split(table, "y"), ms.split(CLEAN, "y"), strict=True):
        assert_frame_equal(ms.associations(ours), ms.associations(expected))


@pytest.mark.parametrize("ending", TOTALS.values(), ids=TOTALS)
def test_a_row_of_totals_is_no_case(ending):
    with pytest.warns(ms.MushstatWarning, match=r"row 4\d of 4\d, which holds the table's totals"):
        assert_read_as_clean(read([*LINES, *ending]))


def test_totals_may_be_named_in_the_index():
    table = CLEAN.copy()
    table.loc["Total", "age"] = table["age"].sum()
    with pytest.warns(ms.MushstatWarning, match="totals"):
        assert_read_as_clean(table)


@pytest.mark.parametrize(
    "columns",
    [
        {"surgery": ["partial", "partial", "none", "total"], "n": [1, 2, 3, 5]},
        {"surgery": ["partial", "partial", "none", "total"], "n": [0, 0, 0, 0]},
        {"surgery": ["partial", "total"] * 2, "side": list("llrr"), "n": [1, 2, 3, 6]},
        {"x": [1, 2, 3], "z": [2, 4, 6]},
        {"x": [1, -1] * 8 + [1, 1], "z": [1] + [0] * 16 + [1]},
        {"y": list("yn") * 10, "a": list("ab") * 10},
        {"y": list("yy") + ["n"] * 18, "a": list("aba") + ["b"] * 17},
    ],
)
def test_a_case_that_resembles_an_extra_row_is_kept(columns):
    train, test = ms.split(pd.DataFrame(columns), test_size=0.5)
    assert_frame_equal(pd.concat([train, test]).sort_index(), pd.DataFrame(columns))


def test_the_headers_of_joined_files_are_no_cases():
    table = read([*LINES[:11], LINES[0], *LINES[11:31], LINES[0], *LINES[31:]])
    before = table.copy()
    with pytest.warns(ms.MushstatWarning, match="2 of the rows, for repeating"):
        assert_read_as_clean(table)
    assert_frame_equal(table, before)


def test_fold_labels_still_match_the_rows():
    table, folds = read([*LINES, *TOTALS["in the response"]]), [0, 1] * 20
    with pytest.warns(ms.MushstatWarning, match="totals"):
        model = ms.fit("y ~ x", table, "glm", cv=[*folds, None])
    assert_frame_equal(model.tuning, ms.fit("y ~ x", CLEAN, "glm", cv=folds).tuning)


@pytest.mark.parametrize("reader", [pd.read_csv, pl.read_csv])
def test_separators_at_the_ends_of_lines_add_no_columns(reader):
    assert_read_as_clean(reader(io.StringIO("".join(f"{line},,\n" for line in LINES))))


def test_a_title_above_the_header_is_named():
    with pytest.raises(ms.MushstatError, match=r"'Survey'.*skiprows="):
        glm(read(["Survey,,,,", *LINES]))


def test_a_row_of_spaces_is_empty():
    assert_read_as_clean(read([*LINES, " , , , , "]))


def test_a_split_takes_columns_that_no_model_could():
    table = pd.DataFrame({"tags": [["a"], [], None, ["b"]], "x": [1, 2, 3, 4]})
    assert_frame_equal(pd.concat(ms.split(table, test_size=0.5)).sort_index(), table)


def test_columns_that_a_final_separator_shifted_are_named():
    with pytest.warns(ms.MushstatWarning, match="index_col=False"):
        ms.associations(read([LINES[0], *(f"{line}," for line in LINES[1:])]))
