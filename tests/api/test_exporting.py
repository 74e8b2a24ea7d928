import html
import re

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import mushstat as ms
from tests.data import public

TYPED = ["=1+1", "+A1", "-2", "@SUM(A1)", "#N/A", "https://example.org", "<b>&", "007"]


@pytest.fixture(scope="module")
def births():
    return public("MASS", "birthwt")


@pytest.fixture
def ratios():
    index = pd.MultiIndex.from_tuples(
        [("race", "white"), ("race", "black"), ("age", "")], names=["variable", "level"]
    )
    table = pd.DataFrame(
        [
            [1, np.nan, np.nan, np.nan],
            [3.4123, 1.2345, 19.4, 0.00017],
            [0.9851, 0.9712, 0.9983, 0.5],
        ],
        index,
        ["estimate", "conf_low", "conf_high", "p_value"],
    )
    table.attrs.update(level=0.95, labels={"age": "Age"})
    return table


def cells(path, position=0):
    """A Word table's text, with a merged cell's given once."""
    rows = docx.Document(path).tables[position].rows
    return [list({cell._tc: cell.text for cell in row.cells}.values()) for row in rows]


def test_results_are_laid_out_as_in_a_paper(ratios, tmp_path):
    assert cells(ms.export(ratios, tmp_path / "t.docx", labels={"race": "Race"})) == [
        ["Variable", "Estimate", "95%\xa0CI", "p"],
        ["Race"],
        ["white", "1.00", "", ""],
        ["black", "3.41", "1.23 to 19.40", "<0.001"],
        ["Age", "0.985", "0.971 to 0.998", "0.500"],
    ]


def test_crude_and_adjusted_estimates_get_spanners(ratios, tmp_path):
    both = ratios.add_prefix("crude_").join(ratios)
    assert cells(ms.export(both, tmp_path / "t.docx"))[0] == ["", "Crude", "Adjusted"]


def test_numbers_stay_unrounded_numbers_in_excel(ratios, tmp_path):
    sheet = openpyxl.load_workbook(ms.export(ratios, tmp_path / "t.xlsx")).active
    assert [cell.value for cell in sheet[4]] == ["black", 3.4123, 1.2345, 19.4, 0.00017]
    assert [cell.number_format for cell in sheet[4][3:]] == ["0.00", '[<0.001]"<0.001";0.000']
    assert sheet["A4"].alignment.indent == 1


@pytest.mark.slow
def test_table_one_is_the_reports_and_is_of_the_variables_as_measured(births, tmp_path):
    model = ms.fit("low ~ ns(age, 2) + log(lwt) + factor(race)", births, "glm", cv=None)
    in_report = cells(model.report(tmp_path / "r.docx"))
    data = births[["low", "age", "lwt", "race"]].astype({"race": "category"})
    table = ms.describe(data, "low", smd=True)
    assert cells(ms.export(table, tmp_path / "t.docx")) == in_report
    assert in_report[1] == ["Variable", "All\nn=189", "0\nn=130", "1\nn=59", "SMD", "p"]
    # R's t.test gives 0.0777, which Holm's adjustment would double.
    assert in_report[2] == ["age", "0.27", "0.078\xa0ᵃ"]


def test_exports_labels_replace_describes(births, tmp_path):
    table = ms.describe(
        births[["low", "age", "lwt"]], "low", labels={"age": "Old", "lwt": "Weight"}
    )
    found = cells(ms.export(table, tmp_path / "t.docx", labels={"age": "Age", "low": "Low"}))
    assert [found[0][1], found[2][0], found[5][0]] == ["Low", "Age", "Weight"]


def test_users_text_stays_text(tmp_path):
    texts = [*TYPED, "a\x00\x1bb\ud800"]
    expected = [*TYPED, "a\ufffd\ufffdb\ufffd"]
    tables = {"=title": pd.DataFrame({"=name": pd.Series(texts, dtype=object)})}
    sheet = openpyxl.load_workbook(ms.export(tables, tmp_path / "t.xlsx")).active
    assert [cell.value for cell in sheet["A"]] == ["=title", "=name", *expected]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}
    assert [row[0] for row in cells(ms.export(tables, tmp_path / "t.docx"))[1:]] == expected
    page = ms.export(tables, tmp_path / "t.html").read_text(encoding="utf-8")
    assert [html.unescape(x) for x in re.findall('scope="row"[^>]*>([^<]*)<', page)] == expected


def test_titles_become_captions_and_names_that_excel_allows(tmp_path):
    titles = ["Table 1. Cases", "Table S1: a/b", "x" * 40, "X" * 41, "history"]
    tables = dict.fromkeys(titles, pd.Series([1], ["a"]))
    captions = [p.text for p in docx.Document(ms.export(tables, tmp_path / "t.docx")).paragraphs]
    assert captions[:3] == ["Table 1. Cases", "Table S1: a/b", "Table 2. " + "x" * 40]
    names = openpyxl.load_workbook(ms.export(tables, tmp_path / "t.xlsx")).sheetnames
    assert names == ["Table 1. Cases", "Table S1 a b", "x" * 31, "Table 4", "Table 5"]


@pytest.mark.parametrize("suffix", [".docx", ".xlsx", ".html"])
def test_any_frame_can_be_written(births, suffix, tmp_path):
    odd = pd.DataFrame(
        {
            "when": pd.to_datetime(["2020-01-02", None], utc=True),
            "id": [2**62 + 1, 1],
            "flag": pd.array([True, None]),
            "n": pd.array([1, None]),
            "far": [np.inf, 1e-300],
            "list": [[1, 2], []],
        }
    )
    tables = {
        "odd": odd,
        "empty": odd[:0],
        "twice": odd[["n", "n"]],
        "deep": births.groupby(["low", "race", "smoke"])[["age"]].agg(["mean", "size"]),
        "numbers": ms.describe(births[["low", "age"]], "low", formatted=False),
        "alpha": ms.reliability(public("psych", "bfi")[["N1", "N2", "N3"]]),
    }
    path = ms.export(tables, tmp_path / f"t{suffix}")
    if suffix == ".docx":
        assert cells(path)[1][:3] == ["2020-01-02 00:00:00+00:00", str(2**62 + 1), "True"]
        assert cells(path, 5)[0][:4] == ["Item", "n", "Alpha", "95%\xa0CI"]
    elif suffix == ".xlsx":
        assert openpyxl.load_workbook(path)["odd"]["B3"].value == str(2**62 + 1)
    else:
        assert path.read_text(encoding="utf-8").count("<table") == len(tables)


@pytest.mark.parametrize(
    ("tables", "name", "message"),
    [
        ({}, "t.docx", "is empty"),
        ([pd.Series([1])], "t.docx", "as a dict by title"),
        (pd.Series([1]), "t.csv", "'t.xlsx'"),
        (pd.Series(range(20_001)), "t.docx", "20,000 cells"),
        (pd.Series(["x" * 40_000]), "t.xlsx", "32,767"),
    ],
)
def test_what_cannot_be_written_leaves_no_file(tables, name, message, tmp_path):
    with pytest.raises(ms.MushstatError, match=message):
        ms.export(tables, tmp_path / name)
    assert not list(tmp_path.iterdir())
