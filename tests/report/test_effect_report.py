"""The report of an effect study, for every kind of likelihood model."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

import mushstat as ms
from mushstat.report.document import Gallery, Table
from mushstat.report.findings import Findings
from tests.data import public
from tests.reports import all_text, prose, rows, sections

BIRTHS = public("MASS", "birthwt")
LABELS = {"low": "Low weight", "smoke": "Smoking", "age": "Age", "race": "Race", "lwt": "Weight"}


def quietly(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ms.MushstatWarning)
        return ms.fit(*arguments, cv=None, **options)


def plain(blocks):
    return prose(blocks).replace("\xa0", " ")


def survey():
    values = public("carData", "WVS")
    order = ["Too Little", "About Right", "Too Much"]
    return values.assign(poverty=pd.Categorical(values["poverty"], order, ordered=True))


def test_the_summary_quotes_smokings_odds_ratio_as_r_gives_it():
    fit = ms.glm("low ~ age + lwt + factor(race) + smoke", BIRTHS, labels=LABELS)
    report = sections(fit)
    # exp(confint.default(glm(low ~ age + lwt + factor(race) + smoke, binomial, birthwt)))
    assert "odds ratio for “1” against “0” was 2.87 (95% CI 1.36 to 6.04" in plain(
        report["Summary"]
    )
    assert list(report) == [
        *("Summary", "Data", "Crude and adjusted odds ratios", "Adjusted risks"),
        *("Checks of the model", "Methods", "Appendix"),
    ]
    assert not re.search("predicti(on|ng) |validat|AUC", all_text(report))


def test_a_reader_sees_variables_and_never_their_bases():
    formula = "low ~ smoke * factor(race) + ns(age, 3) + lwt + I(lwt^2)"
    report = sections(ms.glm(formula, BIRTHS, labels=LABELS))
    appendix = report.pop("Appendix")
    assert not re.search(r"ns\(|I\(|factor\(|lwt|smoke|²", all_text(report))
    assert plain(report["Summary"]).count("where Race is") == 3
    figures = [p.caption for b in report["Curves and interactions"][1:] for p in b.pictures]
    assert [re.search("by (.*?),", caption)[1] for caption in figures] == [
        *("Smoking and Race", "Age", "Weight")
    ]
    assert "Age as a natural cubic spline with 3 degrees of freedom" in plain(report["Methods"])
    assert list(appendix[1].rows[0].cells) == ["Age", "20, 25", "14, 45"]


@pytest.mark.parametrize(
    ("formula", "options", "measure"),
    [
        ("low ~ smoke + lwt", {"method": "firth"}, "odds ratio"),
        ("low ~ smoke + ht", {"link": "log"}, "risk ratio"),
        ("low ~ smoke + ht", {"link": "identity"}, "risk difference"),
        ("low ~ smoke + lwt", {"link": "cloglog"}, "difference in log hazard"),
        ("low ~ smoke + lwt", {"link": "probit"}, "difference in probit"),
        ("bwt ~ smoke + lwt", {}, "difference"),
        ("bwt ~ smoke + lwt", {"family": "gamma", "link": "log"}, "mean ratio"),
        ("ftv ~ smoke + lwt", {"family": "negative_binomial"}, "rate ratio"),
        ("cbind(ftv, 6 - ftv) ~ smoke + lwt", {}, "odds ratio"),
        ("ordered(race) ~ smoke + lwt", {"method": "ordinal"}, "odds ratio"),
        ("factor(race) ~ smoke + lwt", {}, "odds ratio"),
    ],
)
def test_each_model_is_told_on_its_scale_with_the_tables_figures(formula, options, measure):
    fit = quietly(formula, BIRTHS, **{"method": "glm", **options})
    table = fit.table().reset_index()
    row = table[(table["variable"] == "smoke") & (table["level"] == "1")].iloc[0]
    figure = f"was {row['estimate']} (95% CI {row['conf_low']} to {row['conf_high']}"
    report = sections(fit)
    assert re.search(f"adjusted {measure} .*? {re.escape(figure)}", plain(report["Summary"]))
    assert "nan" not in all_text(report).split()


def test_a_log_response_is_told_as_geometric_means():
    report = sections(ms.lm("log(bwt) ~ smoke", BIRTHS))
    never, ever = np.exp(np.log(BIRTHS["bwt"]).groupby(BIRTHS["smoke"]).mean())
    assert f"geometric mean ratio for “1” against “0” was {ever / never:.2f}" in plain(
        report["Summary"]
    )
    assert rows(report["Predicted geometric means"])[1][1].startswith(f"{never:,.0f} (")
    assert rows(report["Data"])[1][1].startswith(f"{BIRTHS['bwt'].mean():,.0f} (")


def test_rates_are_events_over_exposure():
    ships = public("MASS", "ships").query("service > 0")
    report = sections(
        quietly("incidents ~ type + offset(log(service))", ships, "glm", family="poisson")
    )
    sums = ships.groupby("type")[["incidents", "service"]].sum()
    found = [float(row[1].split()[0]) for row in rows(report["Predicted rates"])[1:]]
    assert found == pytest.approx(1000 * sums["incidents"] / sums["service"], abs=0.051)


def test_an_intercept_alone_gives_the_overall_risk():
    summary = plain(sections(ms.glm("low ~ 1", BIRTHS))["Summary"])
    assert "was 31.2% (95% CI 25.0% to 38.2%)" in summary


def test_everyone_who_was_left_out_is_accounted_for():
    data = BIRTHS.astype(float).sort_values("age").reset_index(drop=True)
    data.loc[50:52, "low"], data.loc[52:56, "lwt"], data.loc[56:57, "smoke"] = (
        np.nan,
        np.nan,
        np.nan,
    )
    fit = ms.glm("low ~ smoke + lwt", data, subset="age < 35", labels=LABELS)
    text = plain(sections(fit)["Data"])
    assert f"used {fit.nobs} cases of the 189" in text
    assert "5 cases were left out for not meeting the condition Age < 35." in text
    assert "3 cases were left out for a missing value of the outcome" in text
    assert "5 cases were left out for missing values of Weight (n = 4) and Smoking (n = 2)." in text


def test_odds_that_are_not_proportional_get_their_own_remedy():
    fit = ms.fit("poverty ~ country + gender", survey(), "ordinal", cv=3)
    study = sections(quietly("poverty ~ country + gender", survey(), "ordinal"))
    assert "a failed check of proportional odds" in plain(study["Summary"])
    for text in (plain(study["Checks of the model"]), all_text(sections(fit))):
        assert "not proportional for country" in text
        assert "multinomial" in text
        assert "recalibrat" not in text


def test_separation_is_a_caution_and_no_estimate():
    report = sections(quietly("low ~ factor(ftv) + smoke", BIRTHS, "glm", labels={"ftv": "Visits"}))
    assert "Where Visits is 6, the class is always 0" in plain(report["Cautions"])
    assert "“6”" not in plain(report["Summary"])
    assert any("separated" in row for row in rows(report["Crude and adjusted odds ratios"]))


def test_a_level_in_two_groups_gets_no_headline():
    rng = np.random.default_rng(3)
    site = np.arange(400) % 20
    arm = np.where(site < 2, "rare", np.where(site < 11, "a", "b"))
    data = pd.DataFrame({"site": site, "arm": arm, "y": rng.normal(size=400) + 3 * (site < 2)})
    report = sections(quietly("y ~ arm", data, "lm", groups="site"))
    assert "“rare”" not in plain(report["Summary"])
    assert "for “b”" in plain(report["Summary"])
    assert "fewer than three groups of site where arm is 'rare'" in plain(report["Cautions"])


def test_sections_are_chosen_and_ordered_for_both_kinds_of_report(tmp_path):
    for cv in (None, 3):
        fit = ms.glm("low ~ smoke + lwt", BIRTHS, cv=cv)
        chosen = ["methods", "means", "tuning"]
        page = fit.report(tmp_path / "r.html", sections=chosen, level=0.9).read_text("utf-8")
        assert re.findall("<h2>(.*)</h2>", page)[:2] == ["Methods", "Adjusted risks"]
        assert "95%" not in page.partition("<body>")[2]


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        (["check"], "'appendix'; got 'check'. Did you mean 'checks'"),
        ([], "'summary'"),
        ("tuning", "nothing"),
    ],
)
def test_sections_that_cannot_be_written_are_refused(chosen, message, tmp_path):
    with pytest.raises(ms.MushstatError, match=message):
        ms.glm("low ~ smoke", BIRTHS).report(tmp_path / "r.html", sections=chosen)


def test_per_sets_the_step_in_sentences_tables_and_plots():
    fit = ms.glm("low ~ lwt + smoke", BIRTHS)
    report = sections(fit, per={"lwt": 10})
    ratio = f"{np.exp(10 * fit.coef()['lwt']):.2f}"
    assert f"for each rise of 10 was {ratio}" in plain(report["Summary"])
    table, gallery = report["Crude and adjusted odds ratios"][1:]
    assert isinstance(table, Table)
    assert isinstance(gallery, Gallery)
    assert {"per 10", ratio} <= set(table.rows[1].cells)


def test_rates_within_subgroups_share_the_scale_of_the_table():
    ships = public("MASS", "ships").query("service > 0")
    formula = "incidents ~ type * factor(period) + offset(log(service))"
    effects = Findings(quietly(formula, ships, "glm", family="poisson")._study).effects
    sums = ships.groupby(["period", "type"])[["incidents", "service"]].sum()
    rates = effects.standardised("type", by=("period",))["mean"].to_numpy()
    assert rates == pytest.approx(1000 * sums["incidents"] / sums["service"], abs=1e-4)


def test_a_subgroup_has_a_heading_and_a_variable_its_test_beside_its_name():
    fit = ms.glm("low ~ smoke * factor(race) + lwt", BIRTHS, labels=LABELS)
    table = {row[0]: row for row in rows(sections(fit)["Crude and adjusted odds ratios"])}
    assert {"Smoking, where Race = 3", "Race, where Smoking = 1"} <= set(table)
    assert table["Race"][-1] == fit.table().loc["Race", "p_term"].iloc[0]
    assert not any(table["Weight"][1:])


def test_a_numbers_table_one_is_by_the_first_factor_and_has_no_tests():
    table = sections(ms.lm("bwt ~ factor(smoke) + lwt", BIRTHS))["Data"][-1]
    assert table.header == ["Variable", "All\nn=189", "0\nn=115", "1\nn=74", "SMD"]


def crossed(n_a, n_b, n=1500):
    rng = np.random.default_rng(5)
    a, b = (np.char.add("l", rng.integers(k, size=n).astype(str)) for k in (n_a, n_b))
    return pd.DataFrame({"a": a, "b": b, "x": rng.normal(size=n), "y": rng.normal(size=n)})


@pytest.mark.parametrize(("formula", "n_parts"), [("y ~ x * a", 4), ("y ~ b * a", 2)])
def test_a_large_interaction_is_drawn_in_parts(formula, n_parts):
    data = crossed(22, 2)
    pictures = sections(ms.lm(formula, data), names=["curves"])["Interactions"][1].pictures
    assert pictures[-1].caption.endswith(f"Part {n_parts} of {n_parts}.")
    drawn = [level for p in pictures for level in p.draw.args[0].index.unique("a")]
    assert sorted(drawn) == sorted(data["a"].unique())


def test_what_is_too_large_to_show_is_named():
    report = sections(ms.lm("y ~ x * a", crossed(25, 2)), names=["curves", "means"])
    assert "too many levels or classes to draw x by a" in plain(report["Interactions"])
    assert "to tabulate: a" in plain(report["Adjusted means"])


def test_many_classes_get_a_row_each():
    data = crossed(9, 2)
    found = rows(sections(ms.glm("a ~ b", data), names=["means"])["Predicted probabilities"])
    shares = pd.crosstab(data["b"], data["a"], normalize="index").to_numpy().ravel()
    assert [row[1].split()[0] for row in found if row[1:] and row[1]] == [
        f"{s:.1%}" for s in shares
    ]


def test_a_vast_response_is_not_written_to_its_last_digit():
    fit = ms.lm("y ~ smoke + lwt", BIRTHS.assign(y=BIRTHS["bwt"] * np.pi * 1e10))
    assert not re.findall(r".{0,30}\d(?:,\d{3}){4}", all_text(sections(fit)) + repr(fit))


def test_a_failed_check_names_its_model_among_several():
    data = crossed(2, 2, 200).eval("y = y + x**2")
    fit = ms.fit("y ~ x", data, ["lm", "knn"], cv=3)
    cautions = plain(sections(fit, names=["cautions"])["Cautions"])
    assert "This concerns linear regression. The effect of x is not a straight line" in cautions


def test_the_pieces_of_a_curve_do_not_read_as_its_values():
    assert "Age: basis 1" in str(ms.glm("low ~ ns(age, 3)", BIRTHS, labels=LABELS).summary())


def test_exported_contrasts_and_risks_name_their_measure_and_level(tmp_path):
    fit = ms.glm("low ~ factor(race)", BIRTHS)
    ms.export(
        {"a": fit.contrasts("race"), "b": fit.effects("race", level=0.9)}, tmp_path / "t.html"
    )
    page = (tmp_path / "t.html").read_text("utf-8")
    assert "Odds ratio" in page
    assert page.count("90%\xa0CI") == 3


def test_checks_that_could_not_be_made_are_not_said_to_pass():
    fit = quietly("am ~ wt + factor(gear)", public("datasets", "mtcars"), "glm")
    assert "clear fault" not in plain(sections(fit, names=["checks"])["Checks of the model"])


def test_the_summary_tells_of_a_singular_fit_once():
    fit = quietly("Days ~ Eth + (1 | Lrn)", public("MASS", "quine"), "lm")
    assert str(fit.summary()).count("is estimated as 0") == 1
