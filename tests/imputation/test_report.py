"""What a report says of missing values."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import mushstat as ms
from mushstat.report.document import Gallery, Table
from tests.imputation.test_imputing import FEW, cohort, holed
from tests.reports import all_text, prose, sections


def tables(blocks):
    found = (block for block in blocks if isinstance(block, Table))
    return [[list(row.cells) for row in table.rows] for table in found]


def test_it_says_what_was_missing_and_sets_the_complete_cases_beside_the_pooled():
    data = holed(cohort(), "x", "g", "ill")
    fit = ms.glm("ill ~ x + g", data, na_action=ms.multiple(3, "z"), labels={"x": "Dose"})
    report = sections(fit)
    n_incomplete = data[["x", "g", "ill"]].isna().any(axis=1).sum()
    assert f"Of 300 cases, {n_incomplete} " in prose(report["Missing values"])
    assert "missing at random" in prose(report["Missing values"])
    assert "3 times" in prose(report["Methods"])
    assert "in 300 cases" in prose(report["Summary"])

    values, estimates = tables(report["Missing values"])
    place = [row[0] for row in values].index("Dose")
    imputed = np.mean([table["x"][data["x"].isna()] for table in fit.imputations()])
    assert values[place][1].startswith(f"{data['x'].isna().sum()} ")
    means = [
        float(cell.split()[0].replace("\N{MINUS SIGN}", "-")) for cell in values[place + 1][2:]
    ]
    assert means == pytest.approx([data["x"].mean(), imputed], abs=0.006)

    slope = next(row for row in estimates if row[0] == "per 1")
    expected = [ms.glm("ill ~ x + g", data).coef()["x"], fit.coef()["x"]]
    assert [slope[1].value, slope[3].value] == pytest.approx(np.exp(expected))


def test_table_one_has_no_imputed_value():
    data = holed(cohort(), "x")
    (rows,) = tables(sections(ms.lm("y ~ x", data, na_action=FEW))["Data"])
    assert any(
        row[0] == "(missing)" and row[1].startswith(f"{data['x'].isna().sum()} ") for row in rows
    )


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("visits ~ x * g + offset(log(years))", {"family": "poisson"}),
        ("log(cost) ~ ns(x, 2) + g", {"groups": "site"}),
        ("stage ~ x + g", {}),
        ("stage ~ x + g", {"method": "ordinal"}),
        ("cbind(w, debt / 100) ~ x + g", {"family": "quasibinomial"}),
        ("ill ~ x + g", {"sampling_weights": "income", "strata": "w", "groups": "site"}),
        ("y ~ x + g + (1 | debt)", {}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*Singular fit")
def test_every_kind_of_model_is_reported(formula, options):
    data = holed(cohort(), "x", "g", "years", "visits", "cost", "stage", share=0.1)
    fit = ms.fit(formula, data, na_action=FEW, **{"method": "glm", **options})
    report = sections(fit)
    assert len(tables(report["Missing values"])) == 2
    assert "nan" not in all_text(report).split()
    assert "Rubin" in fit.summary()


def test_a_test_set_is_reported_and_associations_rest_on_observed_values():
    data = holed(cohort(), "x", "g", "ill")
    fit = ms.glm("ill ~ x + g", data, na_action=FEW)
    assert {"Missing values", "Performance"} <= sections(fit, cohort(200, seed=9)).keys()
    observed = ms.glm("ill ~ x + g", data, na_action="keep").associations()
    assert np.allclose(fit.associations(), observed)


def test_it_is_written_where_no_case_is_complete(tmp_path):
    data = cohort(100)
    half = np.arange(100) % 2 == 0
    data = data.assign(x=data["x"].mask(half), z=data["z"].mask(~half))
    ms.lm("y ~ x + z", data, na_action=FEW).report(tmp_path / "report.html", sections=["missing"])
    assert "complete cases are too few" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("na_action", "words"), [("omit", "cost this analysis"), ("impute", "ignore the filling")]
)
def test_other_policies_point_to_multiple_imputation(na_action, words):
    cautions = prose(
        sections(ms.lm("y ~ x", holed(cohort(), "x"), na_action=na_action))["Cautions"]
    )
    assert words in cautions
    assert "na_action='multiple'" in cautions


@pytest.mark.parametrize("response", ["y", "ill"])
def test_a_test_sets_report_quotes_no_likelihood(response):
    fit = ms.glm(f"{response} ~ x + g", holed(cohort(), "x"), na_action=FEW)
    text = all_text(sections(fit, cohort(100, seed=9)))
    assert ("R² in the training cases" in text) == (response == "y")
    assert "AIC" not in text
    assert ". ." not in text


def test_imputed_dates_are_shown_as_dates():
    data = holed(cohort().assign(seen=pd.date_range("2020-01-01", periods=300, freq="5D")), "seen")
    blocks = sections(ms.lm("y ~ x + seen", data, na_action=FEW))["Missing values"]
    _, mean, span = tables(blocks)[0]
    assert mean[2] == f"{data['seen'].mean().date()}"
    assert span[2] == f"{data['seen'].min().date()} to {data['seen'].max().date()}"
    (picture,) = next(block for block in blocks if isinstance(block, Gallery)).pictures
    axes = picture.draw(Figure().subplots())
    assert "2022" in [label.get_text() for label in axes.get_xticklabels()]
