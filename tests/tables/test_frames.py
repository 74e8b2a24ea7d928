import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import mushstat as ms
from mushstat.data.columns import read_column
from mushstat.data.frames import as_frame

# The first row holds the last levels, so an order of appearance would flip the signs.
COLUMNS = {
    "y": list("pppepeeepe"),
    "g": [*"bbbbaaaab", None],
    "x": [1, 5, None, 2, 3, 6, 2, 4, 4, 3],
    "wet": [True, False, None, True, True, False, False, True, False, False],
}
PANDAS, POLARS, ARROW = pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS), pa.table(COLUMNS)
AS_CATEGORIES = pl.col("y", "g").cast(pl.Categorical)
TABLES = {
    "dict of lists": COLUMNS,
    "dict of arrays": {name: values.to_numpy() for name, values in PANDAS.items()},
    "polars": POLARS,
    "polars Categorical": POLARS.with_columns(AS_CATEGORIES),
    "polars Decimal": POLARS.with_columns(pl.col("x").cast(pl.Decimal(5, 2))),
    "polars LazyFrame": POLARS.lazy().with_columns(AS_CATEGORIES),
    "Arrow": ARROW,
    "Arrow batch": pa.record_batch(COLUMNS),
    "Arrow dictionary": ARROW.set_column(0, "y", ARROW["y"].dictionary_encode()),
    "Arrow in chunks": pa.concat_tables([ARROW[:3], ARROW[3:]]),
    "Arrow-backed": PANDAS.convert_dtypes(dtype_backend="pyarrow"),
    "nullable": PANDAS.convert_dtypes(),
    "sparse": PANDAS.astype({"x": "Sparse[float]", "g": pd.SparseDtype(object)}),
    "MultiIndex rows": PANDAS.set_axis(pd.MultiIndex.from_product([[0, 0], range(5)])),
    "MultiIndex columns": PANDAS.set_axis(pd.MultiIndex.from_product([COLUMNS, [""]]), axis=1),
    "padded names": PANDAS.add_suffix(" "),
}


def fit(data, formula="y ~ ."):
    return ms.fit(formula, data, "elastic_net", grid={"penalty": 0.05, "mixture": 0}, cv=None)


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_every_kind_of_table_gives_the_same_answers(table):
    expected = fit(PANDAS)

    assert_series_equal(fit(table).coef(), expected.coef())
    np.testing.assert_array_equal(expected.predict_proba(table), expected.predict_proba(PANDAS))
    assert_frame_equal(
        expected.confusion(table, seen="allow"), expected.confusion(PANDAS, seen="allow")
    )
    assert_frame_equal(ms.associations(table), ms.associations(PANDAS))
    assert ms.split(table, "g")[1].iloc[:, 0].tolist() == ms.split(PANDAS, "g")[1]["y"].tolist()


def test_predictions_keep_a_multiindex():
    table = TABLES["MultiIndex rows"]
    assert fit(table).predict(table).index.equals(table.index)


@pytest.mark.parametrize("is_ordered", [False, True])
def test_a_declared_order_survives_arrow(is_ordered):
    declared = pd.DataFrame({"g": pd.Categorical(COLUMNS["g"], ["b", "a"], is_ordered)})
    tables = [pa.table(declared)]
    if is_ordered:
        tables.append(pa.table(declared).to_pandas(types_mapper=pd.ArrowDtype))
        tables.append({"g": pl.Series(COLUMNS["g"], dtype=pl.Enum(["b", "a"]))})
        tables.append(POLARS.select(pl.col("g").cast(pl.Enum(["b", "a"]))))
    for table in tables:
        factor = read_column(as_frame(table)["g"])
        assert (factor.cat.categories.tolist(), factor.cat.ordered) == (["b", "a"], is_ordered)
        assert factor.cat.codes.tolist() == declared["g"].cat.codes.tolist()


def test_names_become_text():
    numbered = PANDAS.set_axis(range(4), axis=1)
    np.testing.assert_array_equal(fit(numbered, "0 ~ .").coef(), fit(PANDAS).coef())
    assert ms.split(numbered, np.int64(0))[0].columns.tolist() == [0, 1, 2, 3]
    summarised = PANDAS.groupby("g").agg({"x": ["min", "max"]}).reset_index()
    assert as_frame(summarised).columns.tolist() == ["g", "x_min", "x_max"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("data.csv", "got str.*read_csv"),
        (np.zeros((3, 2)), "got ndarray"),
        (PANDAS.iloc[0], r"iloc\[\[0\]\]"),
        ({"y": [0, 1], "g": ["a"]}, "one value for each row"),
        (pd.DataFrame({"y;g": ["p;a"]}), "sep="),
        (POLARS.with_columns(pl.concat_list("x")), "'x' has cells such as"),
        (PANDAS.assign(g=[{"a": 1}] * 10), "'g' has cells such as"),
    ],
)
def test_what_is_not_a_table_is_explained(table, message):
    with pytest.raises(ms.MushstatError, match=message):
        fit(table)


def test_series_that_share_no_index_are_not_padded():
    columns = {"y": PANDAS["y"], "x": PANDAS["x"].set_axis(range(10, 20))}
    with pytest.raises(ms.MushstatError, match="different indexes, so 'y' fills only 10 of 20"):
        fit(columns)


def test_invisible_marks_around_names_and_labels_are_trimmed():
    pasted = PANDAS.rename(columns={"y": "\ufeffy"})
    pasted.loc[0, "g"] = "b\u200b "
    assert_series_equal(fit(pasted).coef(), fit(PANDAS).coef())


@pytest.mark.parametrize("verb", [ms.associations, ms.describe, ms.quality, fit])
def test_a_file_read_with_the_wrong_separator_is_named(verb):
    with pytest.raises(ms.MushstatError, match="right sep="):
        verb(pd.DataFrame({"y;g;x": ["no;a;1", "yes;b;2"]}))


@pytest.mark.parametrize("verb", [ms.fit, ms.cluster])
def test_data_given_before_the_formula_are_named(verb):
    with pytest.raises(ms.MushstatError, match="formula comes first"):
        verb(PANDAS, "y ~ x")


@pytest.mark.parametrize("forms", [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_name_is_found_however_its_accent_is_saved(forms):
    saved, typed = (unicodedata.normalize(form, "âge") for form in forms)
    fit = ms.fit(f"y ~ {typed}", {saved: [1.0, 2, 3, 4], "y": [0, 1, 0, 1]}, "glm", cv=None)

    assert fit.coef().index.tolist() == ["Intercept", "âge"]
