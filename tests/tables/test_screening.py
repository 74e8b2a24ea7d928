import io

import numpy as np
import pandas as pd
import pytest

import mushstat as ms
from mushstat.data.columns import is_factor, read_column
from mushstat.data.screening import heed, screen_column
from tests.data import public
from tests.designs import learn_design


def read(texts, times=10):
    given = pd.Series(list(texts) * times, name="x")
    heed(screen_column(given, read_column(given), np.ones(len(given), dtype=int)))
    return read_column(given)


def levels(right, **columns):
    table = pd.DataFrame(columns)
    return learn_design(f"y ~ {right}", table.assign(y=table.index % 2))[0].layout.columns[0].levels


@pytest.mark.parametrize(
    "texts",
    [
        ["1", "2", "3"],
        ["0.5", "1.0", "2.0"],
        ["2", "3", "4", "5more"],
        ["<5", "5-10", ">10"],
        ["10%", "20%"],
        [f"{n:05}" for n in range(990, 1020)],
        [f"{n}-{n + 4}" for n in range(0, 100, 5)],
        ["2020-01-01", "2020-07-01"],
        [f"Site {n}" for n in range(20)],
        [f"{n}{seat}" for n in range(1, 9) for seat in "ABC"],
    ],
)
def test_labels_that_resemble_numbers_stay_labels(texts):
    assert read(texts).cat.categories.tolist() == sorted(texts)


def test_a_blank_cell_does_not_turn_a_files_numbers_into_labels():
    column = pd.read_csv(io.StringIO("x,y\n1,a\n ,b\n10,a\n2.5,b"))["x"]
    np.testing.assert_array_equal(read_column(column), [1, np.nan, 10, 2.5])


def test_many_decimals_as_text_are_numbers():
    numbers = np.arange(20) / 4
    np.testing.assert_array_equal(read(map(str, numbers))[:20], numbers)


@pytest.mark.parametrize(
    "form",
    [
        *["{}", "{},5", "1,{:03}", "${}", "USD {}.50", "₹{}", "{}%"],
        *["{} cm", "{}m", "{} years", "{}.5°C", "{} mg/dL"],
        *["1/{}/2020", "{:02}JAN2020", "Mon, {} Jan 2020", "{}. März 2020", "2020年1月{}日"],
    ],
)
def test_many_numbers_in_another_form_are_refused(form):
    texts = [form.format(n) for n in range(1, 21)]
    with pytest.raises(ms.MushstatError, match="Column 'x'"):
        read(texts)
    assert len(levels("factor(x)", x=texts)) == len(levels("x", x=ms.factor(texts))) == 20


def test_a_small_table_has_a_smaller_idea_of_many():
    with pytest.raises(ms.MushstatError, match="'1,5'"):
        read([f"{n},5" for n in range(1, 9)], times=1)


@pytest.mark.parametrize("stray", ["?", "n/a", "#DIV/0!", "2,5", "\N{MINUS SIGN}2", "(2.5)", "2-"])
def test_a_few_numbers_with_a_stray_are_labels_with_a_warning(stray):
    with pytest.warns(ms.MushstatWarning, match="'x' is text that looks like numbers"):
        assert is_factor(read(["1", "3", stray]))


def test_a_declared_factor_merges_no_labels():
    assert levels("factor(x)", x=["1.1", "1.10", "", "2"]) == ("1.1", "1.10", "2", "(missing)")
    assert levels("factor(x)", x=[2**60, 2**60 + 1]) == (2**60, 2**60 + 1)


@pytest.mark.parametrize("twins", [(">50K", ">50K."), ("a b", "a\xa0b"), ("a  b", "a b")])
def test_one_label_typed_two_ways_is_named(twins):
    with pytest.warns(ms.MushstatWarning, match="kept apart"):
        assert levels("x", x=twins) == twins


@pytest.mark.parametrize(
    "name", ["id", "PassengerId", "case_no", "Unnamed: 0", "subject", "caseid"]
)
def test_numbers_named_as_an_identifier_are_refused_only_under_the_dot(name):
    columns = {name: np.arange(30) * 7}
    with pytest.raises(ms.MushstatError, match=f"'{name}' looks like an identifier"):
        levels(".", **columns)
    assert levels(f". + `{name}`", **columns) == ()


def test_the_years_of_a_series_are_no_identifier():
    assert levels(".", Year=np.arange(1990, 2020)) == ()


def test_a_row_counter_by_any_name_warns():
    with pytest.warns(ms.MushstatWarning, match="- specimen"):
        levels(".", specimen=np.arange(30)[::-1])


@pytest.mark.parametrize(
    "columns", [{"paid": np.arange(30) * 7}, {"id": np.arange(30) // 3}, {"no": np.arange(30) / 7}]
)
def test_measurements_and_repeated_codes_are_not_identifiers(columns):
    assert levels(".", **columns) == ()


@pytest.mark.parametrize(
    ("package", "name", "response"),
    [
        ("modeldata", "attrition", "Attrition"),
        ("modeldata", "credit_data", "Status"),
        ("modeldata", "lending_club", "Class"),
        ("modeldata", "mlc_churn", "churn"),
        ("carData", "Chile", "vote"),
        ("ISLR", "Caravan", "Purchase"),
    ],
)
def test_tidy_public_data_raise_no_alarm(package, name, response):
    data = public(package, name)
    assert len(learn_design(f"{response} ~ .", data)[0].predictors) == data.shape[1] - 1


@pytest.mark.parametrize(
    ("package", "name", "response", "message"),
    [
        ("MASS", "biopsy", "class", "'ID' looks like an identifier"),
        ("MASS", "Cars93", "Origin", "'Model' looks like an identifier.* - Model - Make'"),
        ("Stat2Data", "Hawks", "Species", "'CaptureTime' holds dates or times"),
        ("mosaicData", "Weather", "city", "'date' holds dates"),
    ],
)
def test_untidy_public_data_do(package, name, response, message):
    with pytest.raises(ms.MushstatError, match=message):
        learn_design(f"{response} ~ .", public(package, name))
