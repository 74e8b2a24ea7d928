import numpy as np
import pandas as pd
import pyreadstat
import pytest

import mushstat as ms

LIKERT = {1: "Never", 2: "Sometimes", 3: "Often", 4: "Always"}
COUNTRIES = {1: "Spain", 2: "France", 3: "Italy"}
ROWS = np.arange(60)
SURVEY = pd.DataFrame(
    {
        "country": ROWS % 3 + 1.0,
        "answer": np.where(ROWS == 7, 9, ROWS % 4 + 1.0),
        "age": np.where(ROWS < 3, 999, ROWS + 18.0),
        "town": np.where(ROWS == 5, "", np.where(ROWS % 2, "Lyon", "Gijón")),
    }
)
LABELS = {"country": COUNTRIES, "answer": LIKERT | {9: "Refused"}, "age": {999: "Refused"}}


def spss(folder, table, **options):
    pyreadstat.write_sav(table, folder / "survey.sav", **options)
    return ms.read(folder / "survey.sav")


def test_an_spss_file_keeps_its_labels_orders_and_missing_values(tmp_path):
    data = spss(
        tmp_path,
        SURVEY,
        variable_value_labels=LABELS,
        column_labels={"age": "Age (years)"},
        variable_measure={"country": "nominal", "answer": "ordinal", "age": "scale"},
        missing_ranges={"answer": [9], "age": [{"lo": 990, "hi": 999}], "town": ["Lyon"]},
    )

    assert data["country"].dtype == pd.CategoricalDtype(list(COUNTRIES.values()))
    assert data["country"].tolist() == SURVEY["country"].map(COUNTRIES).tolist()
    assert data["answer"].dtype == pd.CategoricalDtype(list(LIKERT.values()), ordered=True)
    assert np.flatnonzero(data["answer"].isna()).tolist() == [7]
    np.testing.assert_array_equal(data["age"], SURVEY["age"].replace(999, np.nan))
    assert data["town"].dropna().tolist() == ["Gijón"] * 30
    assert data.attrs == {"labels": {"age": "Age (years)"}}


def test_a_stata_file_has_no_orders_and_its_lettered_values_are_missing(tmp_path):
    table = SURVEY.assign(age=SURVEY["age"].astype(object).replace(999, "a"))
    pyreadstat.write_dta(
        table,
        tmp_path / "survey.DTA",
        variable_value_labels=LABELS | {"age": {"a": "Refused", 77: "77 or older"}},
        missing_user_values={"age": ["a"]},
    )
    data = ms.read(str(tmp_path / "survey.DTA"))

    assert data["country"].cat.categories.tolist() == list(COUNTRIES.values())
    assert not data["country"].cat.ordered
    np.testing.assert_array_equal(data["age"], SURVEY["age"].replace(999, np.nan))
    assert np.flatnonzero(data["town"].isna()).tolist() == [5]


def test_a_labelled_code_that_is_not_declared_missing_is_kept_and_named(tmp_path):
    with pytest.warns(ms.MushstatWarning, match="'age'.*999: 'Refused'") as caught:
        data = spss(tmp_path, SURVEY, variable_value_labels=LABELS)
    remedy = str(caught[0].message).partition("use ")[2].removesuffix(".")

    np.testing.assert_array_equal(data["age"], SURVEY["age"])
    np.testing.assert_array_equal(eval(remedy), SURVEY["age"].replace(999, np.nan))


def test_codes_without_a_label_of_their_own_stay_apart(tmp_path):
    data = spss(
        tmp_path,
        pd.DataFrame({"pain": [1.0, 2, 3, 4, 5], "job": [1.0, 2, 3, 3, 3], "sex": list("mffmm")}),
        variable_value_labels={
            "pain": {1: "None", 5: "Worst"},
            "job": {1: "Other", 2: "Nurse", 3: "Other"},
            "sex": {"m": "Male", "f": "Female"},
        },
        variable_measure={"pain": "ordinal"},
    )
    assert data["pain"].cat.categories.tolist() == ["None", "2", "3", "4", "Worst"]
    assert data["job"].cat.categories.tolist() == ["Other (1)", "Nurse", "Other (3)"]
    assert data["sex"].tolist() == ["Male", "Female", "Female", "Male", "Male"]


@pytest.mark.parametrize(
    ("write", "suffix"), [(pyreadstat.write_xport, "xpt"), (pyreadstat.write_por, "por")]
)
def test_transport_files(tmp_path, write, suffix):
    write(pd.DataFrame({"AGE": [30, np.nan]}), tmp_path / f"a.{suffix}", column_labels=["Years"])
    data = ms.read(tmp_path / f"a.{suffix}")

    np.testing.assert_array_equal(data["AGE"], [30, np.nan])
    assert data.attrs["labels"] == {"AGE": "Years"}


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.csv", "pandas.read_csv"), ("absent.sav", "absent.sav"), ("a.sas7bdat", "whole .sas7bdat")],
)
def test_what_cannot_be_read_is_explained(tmp_path, name, message):
    (tmp_path / "a.sas7bdat").write_text("y,x\n1,2\n")
    with pytest.raises(ms.MushstatError, match=message):
        ms.read(tmp_path / name)


def test_a_sas_catalog_gives_the_labels_of_its_formats(tmp_path, monkeypatch):
    # No free program writes a catalog, so an SPSS file supplies what pyreadstat would parse.
    pyreadstat.write_sav(SURVEY[["country"]], tmp_path / "a.sav", variable_value_labels=LABELS)
    (codes, about), catalog = (pyreadstat.read_sav(tmp_path / "a.sav") for _ in range(2))
    about.value_labels, about.variable_value_labels = {}, {}
    monkeypatch.setattr(pyreadstat, "read_sas7bdat", lambda path, **_: (codes, about))
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", {"formats.sas7bcat": catalog}.get)

    assert ms.read("a.sas7bdat")["country"].tolist() == SURVEY["country"].tolist()
    expected, _ = pyreadstat.set_catalog_to_sas(codes, about, catalog[1])
    country = ms.read("a.sas7bdat", catalog="formats.sas7bcat")["country"]
    assert country.tolist() == expected["country"].tolist()
    assert country.cat.categories.tolist() == list(COUNTRIES.values())
    with pytest.raises(ms.MushstatError, match=r"Only a \.sas7bdat"):
        ms.read(tmp_path / "a.sav", catalog="formats.sas7bcat")
