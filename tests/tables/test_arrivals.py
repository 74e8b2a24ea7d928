"""Tables as they arrive give the clean table's result, or a message whose remedy does."""

import ast
import io
import re
import unicodedata

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal, assert_series_equal

import mushstat as ms
from mushstat.data.columns import read_column

RANDOM = np.random.default_rng(3)
CLEAN = pd.DataFrame(
    {
        "y": ["yes"] * 20 + RANDOM.choice(["no", "yes"], 180).tolist(),
        "age": RANDOM.integers(20, 80, 200),
        "g": RANDOM.choice(["café", "thé"], 200),
        "income": RANDOM.choice([35e3, 50e3, 65e3, 80e3, 100e3, 150e3, 200e3], 200),
    }
)
CODED = CLEAN.assign(g=RANDOM.choice(["1", "2", "3"], 200))
LINES = CLEAN.to_csv(index=False).splitlines()
ROWS = np.arange(200)


def glm(table, formula="y ~ .", **options):
    return ms.fit(formula, table, "glm", cv=None, **options)


def read(lines, **options):
    return pd.read_csv(io.StringIO("\n".join(lines)), **options)


def assert_same(table, clean):
    assert_series_equal(glm(table).coef(), glm(clean).coef())
    assert_frame_equal(ms.describe(table, by="y"), ms.describe(clean, by="y"))
    assert_frame_equal(ms.associations(table), ms.associations(clean))


def classify(table):
    return ms.Classifier(method="glm", cv=None).fit(table.drop(columns="y"), table["y"])


def message(table, check):
    """What `quality` finds, which every verb must say too."""
    (detail,) = ms.quality(table).query("check == @check")["detail"]
    for verb in (glm, ms.describe, ms.associations, classify, lambda t: ms.cluster("~ .", t, k=2)):
        # The suite turns warnings into errors.
        with pytest.raises((ms.MushstatError, ms.MushstatWarning)) as caught:
            verb(table)
        assert str(caught.value).replace("They are kept apart.", "")[:60] == detail[:60]
    return detail


def run(detail, pattern, data):
    """The result of the code that a message gives."""
    return eval(re.search(pattern, detail)[0], {"data": data, "pandas": pd, "mushstat": ms})


def options(detail):
    found = re.findall(
        r"(thousands|decimal|na_values|skiprows)=([\'\x22].[\'\x22]|\[.*?\])", detail
    )
    return {name: ast.literal_eval(value) for name, value in found}


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("form", ["{} ", " {}", "{}\xa0"])
def test_a_space_changes_neither_a_columns_kind_nor_its_order(dtype, form):
    dirty = CODED.copy()
    dirty.loc[0, ["y", "g"]] = [form.format(cell) for cell in CODED.loc[0, ["y", "g"]]]
    assert_same(dirty.astype({"y": dtype, "g": dtype}), CODED)


def test_a_blank_among_a_few_codes_leaves_a_factor_and_is_named():
    dirty = CODED.assign(g=CODED["g"].mask(ROWS == 0, " "))
    detail = message(dirty, "unreadable")
    with pytest.warns(ms.MushstatWarning, match="blank cell"):
        assert_same(dirty, CODED.assign(g=CODED["g"].mask(ROWS == 0)))
    numbers = run(detail, r"pandas.*object\)\)", dirty)
    np.testing.assert_array_equal(numbers, CODED["g"].astype(float).mask(ROWS == 0))


def test_an_accent_saved_two_ways_is_one_level():
    apart = CLEAN["g"].map(lambda text: unicodedata.normalize("NFD", text))
    assert_same(CLEAN.assign(g=CLEAN["g"].mask(ROWS % 2 == 0, apart)), CLEAN)
    assert_series_equal(
        ms.factor(CLEAN["g"], sorted(set(apart))).cat.codes, ms.factor(apart).cat.codes
    )


@pytest.mark.parametrize(
    "write",
    [
        "{:,.1f}".format,
        lambda x: f"{x:_.1f}".replace(".", ",").replace("_", "."),
        lambda x: f"{x:.1f}".replace(".", ","),
        lambda x: f"{x:_.0f}".replace("_", " "),
        lambda x: f"{x:_.1f}".replace("_", "'"),
    ],
)
def test_a_few_numbers_in_a_local_form_get_the_readers_options(write):
    lines = CLEAN.assign(income=CLEAN["income"].map(write)).to_csv(index=False).splitlines()
    assert_same(read(lines, **options(message(read(lines), "unreadable"))), CLEAN)


def test_marks_for_a_gap_get_the_readers_options():
    lines = (
        CLEAN.assign(age=CLEAN["age"].astype(str).mask(ROWS == 4, "?"))
        .to_csv(index=False)
        .splitlines()
    )
    mended = read(lines, **options(message(read(lines), "unreadable")))
    assert_same(mended, CLEAN.assign(age=CLEAN["age"].mask(ROWS == 4)))


@pytest.mark.parametrize("n_rows", [1, 2])
def test_more_header_rows_are_named(n_rows):
    more = ["Did you go?,How old are you?,What do you drink?,Your income", "{Q1},{Q2},{Q3},{Q4}"]
    lines = [LINES[0], *more[:n_rows], *LINES[1:]]
    (detail,) = ms.quality(read(lines)).query("check == 'layout'")["detail"]

    for verb in (glm, ms.describe, ms.associations, ms.split, glm(CLEAN).evaluate):
        with pytest.raises(ms.MushstatError, match=f"{n_rows} more header row"):
            verb(read(lines))
    with pytest.raises(ms.MushstatError, match=f"{n_rows} more header row"):
        ms.describe(dd.from_pandas(read(lines), npartitions=2))
    assert_same(read(lines, **options(detail)), CLEAN)


@pytest.mark.parametrize(
    ("lines", "cause", "remedy"),
    [
        ([LINES[0], "-,years,-,EUR", *LINES[1:]], r"skiprows=\[1\]", {"skiprows": [1]}),
        (["Our survey", *LINES], "title above.*skiprows=", {"skiprows": 1}),
        (["Our survey,,,", *LINES], "title above.*skiprows=", {"skiprows": 1}),
        (["sep=,", *LINES], "title above.*skiprows=", {"skiprows": 1}),
        ([line.replace(",", "\t") for line in LINES], "sep=", {"sep": "\t"}),
        (
            [line.replace(",", ";").replace(".", ",") for line in LINES],
            "sep=",
            {"sep": ";", "decimal": ","},
        ),
        ([LINES[0], *(f"{line}," for line in LINES[1:])], "index_col=False", {"index_col": False}),
    ],
)
def test_a_misread_layout_is_named_and_its_remedy_works(lines, cause, remedy):
    for verb in (glm, ms.describe, ms.associations):
        with pytest.raises((ms.MushstatError, ms.MushstatWarning), match=cause):
            verb(read(lines))
    assert_same(read(lines, **remedy), CLEAN)


@pytest.mark.parametrize("verb", [glm, ms.describe, ms.associations])
def test_lines_that_are_quoted_whole_are_named(verb):
    with pytest.raises(ms.MushstatError, match="not been cut"):
        verb(read([f'"{line}"' for line in LINES]))


@pytest.mark.parametrize("verb", [glm, classify])
def test_a_class_typed_two_ways_is_refused(verb):
    dirty = CLEAN.assign(y=CLEAN["y"].mask(ROWS < 9, "Yes"))
    with pytest.raises(ms.MushstatError, match="'Yes', 'yes'") as caught:
        verb(dirty)
    assert_same(dirty.assign(y=run(str(caught.value), r"mushstat.factor\(.*\)", dirty)), CLEAN)
    with pytest.warns(ms.MushstatWarning, match="kept apart"):
        assert len(glm(dirty.assign(y=ms.factor(dirty["y"])), "y ~ age").classes) == 3


@pytest.mark.parametrize("cells", [(True, "TRUE", False), ("a b", "a  b ", "c"), ("x", "x.", 1)])
def test_the_remedy_for_spellings_loses_no_case(cells):
    dirty = CLEAN.assign(g=pd.Series([cells[row % 3] for row in ROWS], dtype=object))
    mended = run(message(dirty, "similar_levels"), r"mushstat.factor\(.*\)", dirty)
    assert mended.value_counts().tolist() == [134, 66]


@pytest.mark.parametrize(("column", "code"), [("age", 999), ("age", -1), ("income", -99)])
def test_a_likely_missing_code_is_named(column, code):
    dirty = CLEAN.assign(**{column: CLEAN[column].mask(ROWS % 17 == 0, code)})
    detail = message(dirty, "missing_code")

    assert ms.quality(dirty).query("check == 'missing_code'")["count"].tolist() == [12]
    assert_series_equal(run(detail, r"data\[.*\)", dirty), CLEAN[column].mask(ROWS % 17 == 0))
    with pytest.warns(ms.MushstatWarning, match=f"has {code}, far"):
        glm(CLEAN).predict(dirty)


def test_the_printout_and_the_report_name_a_missing_code(tmp_path):
    with pytest.warns(ms.MushstatWarning, match="999"):
        model = glm(CLEAN.assign(age=CLEAN["age"].mask(ROWS % 17 == 0, 999)), "y ~ log(age)")
    model.report(tmp_path / "report.html")

    assert "has 999, far" in str(model.summary())
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "has 999, far" in page
    assert "likely code for a missing value" in page


@pytest.mark.parametrize(
    "values", [ROWS % 100, ROWS % 3 - 1, ROWS % 100 * 10 + 9, ROWS % 100 - 99, ROWS % 20 - 1]
)
def test_an_ordinary_extreme_is_no_missing_code(values):
    assert "missing_code" not in set(ms.quality({"x": values})["check"])


def test_a_truth_typed_two_ways_is_refused():
    with pytest.raises(ms.MushstatError, match="'Yes', 'yes'"):
        ms.evaluate(["no", "yes", "Yes"], np.eye(3))


def test_a_code_that_is_declared_a_level_is_not_doubted():
    table = CLEAN.assign(k=np.array([1, 2, 99])[ROWS % 3])
    assert glm(table, "y ~ factor(k)").predict(table).notna().all()


def test_new_rows_in_a_local_form_get_the_readers_options():
    model, lines = glm(CLEAN, "y ~ income"), ["income", '"35,000.5"']
    with pytest.raises(ms.MushstatError, match="held numbers in training") as caught:
        model.predict(read(lines))
    mended = read(lines, **options(str(caught.value)))
    assert_frame_equal(model.predict_proba(mended), model.predict_proba({"income": [35000.5]}))


def test_numbers_and_a_label_among_categories_are_named():
    ages = CLEAN["age"].astype(object).mask(ROWS < 5, "Refused")
    dirty = CLEAN.assign(age=pd.Categorical(ages, ages.unique()))
    detail = message(dirty, "unreadable")

    assert_series_equal(run(detail, r"pandas.*coerce'\)", dirty), CLEAN["age"].mask(ROWS < 5))
    labelled = dirty.assign(age=run(detail, r"data\['age'\].cat.*\)", dirty))
    assert "unreadable" not in set(ms.quality(labelled)["check"])


def test_a_level_called_total_is_a_case():
    coded = pd.DataFrame({"op": ["Part", "Part", "Total", "Total"], "y": [0, 1] * 2})
    assert glm(coded.assign(n=[20, 30, 50, 25]), weights="n").nobs == 125
    assert glm(coded.assign(n=[10, 15, 25, 50]), weights="n").nobs == 100
    with pytest.warns(ms.MushstatWarning, match="Kept row 3"):
        table = ms.describe({"op": ["No", "Part", "Total"], "n": [20, 30, 50]}, weights="n")
    assert table.loc[("(cases)", ""), "overall"] == "100"


@pytest.mark.parametrize("name", ["NO", "no", "exhaled_NO", "index"])
def test_a_measurement_may_have_a_counters_name(name):
    assert name in glm(CLEAN.assign(**{name: ROWS**2 % 1009})).coef()
    with pytest.raises(ms.MushstatError, match="identifier"):
        glm(CLEAN.assign(**{name: ROWS + 1}))


@pytest.mark.parametrize("container", [dict, pl.DataFrame, pl.LazyFrame, pa.table])
def test_long_identifiers_stay_exact(container):
    ids = [None, *(10**18 + row // 2 for row in range(1, 200))]
    table = container(CLEAN.to_dict("list") | {"y": [None, *CLEAN["y"][1:]], "id": ids})
    expected = glm(CLEAN.assign(id=ROWS // 2)[1:], groups="id")

    assert_frame_equal(glm(table, groups="id").tidy(), expected.tidy())
    assert pd.concat(ms.split(table)).sort_index()["id"].tolist()[1:] == ids[1:]


def test_identifiers_that_floats_have_rounded_are_refused():
    lines = [f"{LINES[0]},id", *(f"{x},{10**18 + n // 2}" for n, x in enumerate(LINES[1:])), ",,,,"]
    with pytest.raises(ms.MushstatError, match=r"dtype={'id': 'string'}"):
        glm(read(lines), groups="id")
    expected = glm(CLEAN.assign(id=ROWS // 2), groups="id")
    assert_frame_equal(
        glm(read(lines, dtype={"id": "string"}), groups="id").tidy(), expected.tidy()
    )


@pytest.mark.parametrize("blocksize", [300, 1000, None])
def test_dasks_partitions_choose_no_order(tmp_path, blocksize):
    CLEAN.to_csv(tmp_path / "a.csv", index=False)
    dtype = {"y": "category", "g": "category"}
    assert_same(dd.read_csv(tmp_path / "a.csv", dtype=dtype, blocksize=blocksize), CLEAN)


def test_a_declared_order_survives_parquet(tmp_path):
    declared = CLEAN.assign(y=ms.relevel(CLEAN["y"], "yes"))
    dd.from_pandas(declared, npartitions=10).to_parquet(tmp_path)
    assert glm(dd.read_parquet(tmp_path)).positive == glm(pq.read_table(tmp_path)).positive == "no"


def test_a_dictionarys_order_of_appearance_is_no_order(tmp_path):
    CLEAN.set_axis(ROWS**2).to_parquet(tmp_path / "a.parquet", row_group_size=15)
    table = pq.read_table(tmp_path / "a.parquet", read_dictionary=["y", "g"])
    columns = {name: table[name] for name in CLEAN}

    for each in (table, columns, table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert_same(each, CLEAN)
    assert glm(table).predict(table).index.tolist() == (ROWS**2).tolist()


def test_an_enum_keeps_its_order_in_any_container():
    y = pl.Series("y", CLEAN["y"].tolist(), pl.Enum(["yes", "no"]))
    assert glm({"y": y, "age": CLEAN["age"]}).positive == "no"
    assert ms.factor(y).cat.categories.tolist() == ["yes", "no"]
    assert ms.Classifier(method="glm", cv=None).fit(CLEAN[["age"]], y).model_.positive == "no"
    assert ms.evaluate(y, (y == "no").cast(float), n_boot=10).loc["auc", "estimate"] == 1


def test_arrows_other_forms_of_text():
    gaps = CLEAN.assign(g=CLEAN["g"].mask(ROWS == 3))
    text = pa.array(gaps["g"].astype(object), pa.string(), from_pandas=True)
    for g in (
        text.dictionary_encode(null_encoding="encode"),
        pa.array(text.to_pylist(), pa.string_view()),
    ):
        table = pa.table(CLEAN.to_dict("list") | {"g": g})
        assert_same(table, gaps)
        assert_same(CLEAN.assign(g=pd.arrays.ArrowExtensionArray(g)), gaps)


ODD = pl.DataFrame(CLEAN.to_dict("list")).with_columns(
    thing=pl.Series([object() for _ in ROWS], dtype=pl.Object),
    word=pl.Series(CLEAN["g"].tolist(), dtype=pl.Object),
    wide=pl.col("age").cast(pl.Int128),
    nested=pl.struct(pl.col("age").cast(pl.Int128)),
)


def test_odd_polars_columns_are_right_and_unused_ones_do_not_matter():
    np.testing.assert_allclose(glm(ODD, "y ~ word + wide").coef(), glm(CLEAN, "y ~ g + age").coef())


@pytest.mark.parametrize(
    "table", [ODD, CLEAN.assign(thing=[(row % 2, "a") for row in ROWS])], ids=["objects", "tuples"]
)
def test_cells_that_are_no_labels_are_refused(table):
    for verb in (lambda t: glm(t, "y ~ thing"), lambda t: glm(t, "thing ~ age"), ms.describe):
        with pytest.raises(ms.MushstatError, match="'thing' has cells such as"):
            verb(table)


@given(st.integers(-999_999, 999_999), st.integers(0, 12))
def test_a_float32_is_the_decimal_that_was_typed(digits, places):
    typed = float(f"{digits}e-{places}")
    assert read_column(pd.Series([typed], dtype="float32")).tolist() == [typed]


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]", "Sparse[float32]"])
def test_a_float32_is_not_above_itself(dtype):
    doses = CLEAN.assign(dose=(ROWS % 3 + 1) / 10)
    for formula in ("y ~ I(dose > 0.2)", "y ~ factor(dose)"):
        expected = glm(doses, formula).coef()
        assert_series_equal(glm(doses.astype({"dose": dtype}), formula).coef(), expected)


@pytest.mark.parametrize("term", ["ordered(answer)", "as.ordered(answer)", "C(answer, Poly)"])
def test_only_numbers_have_an_order_of_their_own(term):
    scores = CLEAN.assign(answer=ROWS % 11)
    as_text = scores.astype({"answer": str})
    np.testing.assert_allclose(
        glm(as_text, f"y ~ {term}").coef(), glm(scores, f"y ~ {term}").coef()
    )

    order = ["Never", "Often", "Always"]
    likert = CLEAN.assign(answer=np.array(order)[ROWS % 3])
    with pytest.raises(ms.MushstatError, match=r"ordered\(answer, levels=\['Always'"):
        glm(likert, "ordered(answer) ~ age")
    listed = glm(likert, f"y ~ ordered(answer, levels={order})").coef()
    declared = likert.assign(answer=ms.factor(likert["answer"], order))
    np.testing.assert_allclose(glm(declared, f"y ~ {term}").coef(), listed)


def test_an_ordinal_response_of_numbers_as_text_is_in_numeric_order():
    table = CLEAN.assign(answer=(CLEAN["age"] // 10 + ROWS % 4).astype(str))
    model = ms.fit("ordered(answer) ~ age", table, "ordinal", cv=None)

    assert list(model.classes) == [str(n) for n in range(2, 11)]
    assert model.coef()["age"] > 0
