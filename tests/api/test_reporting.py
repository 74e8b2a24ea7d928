import base64
import html
import re
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import mushstat as ms
from mushstat import formatting
from mushstat.report.document import Table
from tests.data import public
from tests.figures import AWKWARD
from tests.reports import prose, rows, sections

pytestmark = pytest.mark.filterwarnings("ignore::mushstat.MushstatWarning")


@pytest.fixture(scope="module")
def data():
    data = ms.datasets.make_mushrooms(20, taxa=True)
    data["odor"] = data["odor"].cat.rename_categories([*AWKWARD, "辛い", "a\x0bb"])
    return data.rename(columns={"gill_size": "<i>size"})


@pytest.fixture(scope="module")
def fit(data):
    formula = "edibility ~ odor + `<i>size` + cap_diameter"
    return ms.fit(formula, data[::2], ["elastic_net", "tree"], grid={"elastic_net": {"mixture": 1}})


@pytest.fixture(scope="module")
def page(fit, data, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    with mpl.rc_context({"text.usetex": True, "savefig.facecolor": "black"}):
        assert fit.report(str(path), data[1::2], title="<script>&") == path
    return path.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def births():
    return public("MASS", "birthwt")


def test_the_sections_stand_in_order(page):
    headings = [name for name in re.findall("<h2>(.*?)</h2>", page) if name != "Cautions"]
    assert headings == [
        "Summary",
        "Data",
        "Associations",
        "Tuning",
        "Comparison",
        "Performance",
        "Importance",
        "Odds ratios",
        "Methods",
    ]


def test_the_page_refers_to_nothing_outside_itself(page):
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(addresses) > 10
    assert all(address.startswith(("data:", "#")) for address in addresses)
    assert not re.search(r"url\(|@import|<script", page)


def test_users_text_is_shown_as_typed_in_the_page_and_its_figures(page):
    assert "<i>" not in page
    assert "<b>&" not in page
    assert all(f">{html.escape(text)}<" in page for text in [*AWKWARD, "<i>size", "<script>&"])
    images = re.findall('<img alt="([^"]*)"[^>]*base64,([^"]*)"', page)
    assert len(images) == page.count("<img")
    assert all(len(alt) > 30 for alt, _ in images)
    drawn = {t for _, svg in images for t in ElementTree.XML(base64.b64decode(svg)).itertext()}
    assert {*AWKWARD, "辛い", "<i>size"} <= drawn


def test_the_summary_quotes_the_test_set_at_the_threshold_and_level_given(fit, data):
    test, options = data[1::2], {"threshold": 0.25, "level": 0.8}
    summary = prose(sections(fit, test, **options)["Summary"])
    auc = fit.evaluate(test, **options).loc["auc"].map(formatting.score)
    assert "{} (80%\xa0CI {} to {})".format(*auc) in summary
    found = fit.predict(test, threshold=0.25)[test["edibility"] == "poisonous"].eq("poisonous")
    assert f"found {found.mean():.1%} of the positive cases" in summary


def test_without_a_test_set_the_summary_quotes_the_corrected_score(fit):
    report = sections(fit)
    assert f"(AUC) was {fit.evaluate().loc['auc', 'estimate']:.3f}" in prose(report["Summary"])
    assert "correction for the optimism" in prose(report["Methods"])


def test_an_ordered_factor_has_an_odds_ratio_for_each_level(births):
    births = births.assign(visits=births["ftv"].clip(upper=2))
    report = sections(ms.fit("low ~ ordered(visits) + age", births, "glm", cv=2))
    ratios = np.exp(smf.logit("low ~ C(visits) + age", births).fit(disp=False).params)
    expected = [["0", "1 (reference)"]]
    expected += [[name, f"{r:.2f}"] for name, r in zip(["1", "2", "age"], ratios[1:], strict=True)]
    assert [row[:2] for row in rows(report["Odds ratios"])[1:]] == expected


def test_a_model_that_only_predicts_is_said_to_lack_validation(births):
    report = sections(ms.fit("low ~ age", births, "knn", grid={"k": 5}, cv=None))
    assert "neither cross-validated nor scored" in prose(report["Cautions"])


def test_cautions_name_separation_rare_levels_and_few_events(births):
    report = sections(ms.fit("low ~ factor(ptl) + factor(ftv)", births, "glm"))
    cautions = prose(report["Cautions"])
    assert "Separation" in cautions
    assert "[T.3]" not in cautions
    assert "use Firth's logistic regression" in cautions
    assert "ptl “3” (1 case)" in cautions
    assert f"has {59 / 8:.1f} cases for each coefficient" in cautions
    assert "separation" in prose(report["Summary"])


def test_a_level_that_reads_like_a_warning_is_told_as_typed():
    rows = {"g": ["a"] * 4 + ["method='tree'"] * 4, "y": [0, 0, 1, 1, 1, 1, 1, 1]}
    cautions = prose(sections(ms.fit("y ~ g", rows, "glm", cv=None))["Cautions"])
    assert "Where g is \"method='tree'\", the class is always 1." in cautions


def test_a_term_that_is_redundant_in_two_models_is_told_once(births):
    fit = ms.fit("low ~ smoke + copy", births.assign(copy=births["smoke"]), ["glm", "firth"])
    report = sections(fit)
    assert prose(report["Cautions"]).count("Redundant, so not estimated: “copy”.") == 1
    assert "redundant terms" in prose(report["Summary"])


def test_a_sound_model_has_no_cautions_until_the_risks_shift():
    random = np.random.default_rng(0)
    x = random.normal(size=4_000)
    train, test = (
        pd.DataFrame({"x": x, "y": x + shift + random.logistic(size=len(x)) > 0})
        for shift in (0, 1)
    )
    fit = ms.fit("y ~ x", train, "glm")
    assert "Cautions" not in sections(fit)
    assert "poorly calibrated" in prose(sections(fit, test)["Cautions"])


def test_a_cut_off_that_misses_a_rare_class_is_a_caution():
    random = np.random.default_rng(0)
    x = random.normal(size=2_000)
    fit = ms.fit("y ~ x", {"x": x, "y": x + random.logistic(size=len(x)) > 3.5}, "glm")
    assert "of the “True” cases. Another cut-off" in prose(sections(fit)["Cautions"])
    assert "one-sided" not in prose(sections(fit, threshold=0.05)["Summary"])


def test_predictors_that_stand_in_for_each_other_are_not_called_needed():
    random = np.random.default_rng(0)
    y = random.random(300) < 0.5
    copies = pd.DataFrame(dict.fromkeys("yabcde", y))
    summary = prose(sections(ms.fit("y ~ .", copies, "knn", grid={"k": 3}))["Summary"])
    assert "No single predictor is clearly needed" in summary
    lone = copies[["y", "a"]].assign(noise=random.random(300) < 0.5)
    assert "rest most on a." in prose(sections(ms.fit("y ~ .", lone, "firth"))["Summary"])


def test_a_grid_that_stops_short_is_a_caution(data):
    fit = ms.fit("edibility ~ odor + bruises", data, "tree", grid={"max_depth": [1, 2]})
    assert "max_depth = 2 for the decision tree (the largest" in prose(sections(fit)["Cautions"])


def test_dropped_rows_are_counted_and_warned_of_once(data):
    fit = ms.fit("edibility ~ stem_root + bruises", data, "glm")
    with pytest.warns(ms.MushstatWarning, match="cannot be scored") as caught:
        report = sections(fit, data[1:], seen="allow")
    assert len(caught) == 1
    n_missing = data["stem_root"].isna().sum()
    assert f"{n_missing} cases were left out" in prose(report["Data"])
    assert f"test set: {data['stem_root'][1:].isna().sum()} cases" in prose(report["Cautions"])


def test_the_training_rows_are_not_passed_off_as_a_test_set(data):
    fit = ms.fit("edibility ~ bruises + cap_diameter", data, "glm", cv=None)
    with pytest.raises(ms.MushstatError, match="Training saw 600 of these 600"):
        sections(fit, data[::-1])
    report = sections(fit, data[::-1], seen="allow")
    for name in ("Summary", "Performance", "Methods"):
        assert "600 cases seen in training" in prose(report[name])


def test_a_test_set_of_the_training_groups_is_pointed_out(data):
    train, test = ms.split(data, groups="species")
    fit = ms.fit("edibility ~ bruises + cap_diameter", train, "glm", groups="species")
    assert "training rows include" not in prose(sections(fit, test).get("Cautions", []))
    mixed = pd.concat([test, train[:1]])
    said = f"include 1 of these {mixed['species'].nunique()} groups"
    with pytest.warns(ms.MushstatWarning, match=said):
        assert said in prose(sections(fit, mixed)["Cautions"])


def test_counts_give_the_report_of_repeated_rows(data):
    columns = data[["edibility", "odor", "bruises"]]
    counts = columns.value_counts().reset_index(name="n")
    repeated = sections(ms.fit("edibility ~ .", columns, "firth"))
    weighted = sections(ms.fit("edibility ~ .", counts, "firth", weights="n"))
    assert prose(weighted["Summary"]) == prose(repeated["Summary"])
    assert all(
        rows(weighted[s]) == rows(repeated[s]) for s in ("Data", "Performance", "Odds ratios")
    )


def test_grouped_cases_get_no_tests_that_assume_independence(data):
    report = sections(ms.fit("edibility ~ bruises", data, "glm", groups="species"))
    assert "p" not in report["Data"][1].header
    assert "each species kept together" in prose(report["Methods"])


def test_a_test_set_is_told_by_its_groups_or_said_to_lack_them(data):
    train, test = ms.split(data, groups="species")
    fit = ms.fit("edibility ~ bruises + cap_diameter", train, "glm", groups="species")
    report = sections(fit, test)
    assert f"cases from {test['species'].nunique()} groups" in prose(report["Summary"])
    assert "without its groups" not in prose(report["Summary"])
    assert "no column “species”" in prose(sections(fit, test.drop(columns="species"))["Cautions"])


def test_a_slope_from_a_few_large_groups_is_not_called_poor_calibration():
    data = ms.datasets.make_mushrooms(100, taxa=True)
    train, test = ms.split(data, groups="species")
    fit = ms.fit("edibility ~ bruises + cap_diameter", train, "glm", groups="species")
    assert fit.calibration(test).attrs["slope"] < 0.5
    assert "poor calibration" not in prose(sections(fit, test)["Summary"])


def test_a_report_that_fails_leaves_the_old_one(fit, data, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ms.MushstatError, match="odor"):
        fit.report(path, data.drop(columns="odor"))
    assert path.read_text() == "old"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "method", "test_rows"),
    [
        ("edibility ~ 1", "glm", None),
        ("edibility ~ bruises * odor + ns(cap_diameter, 3)", "glm", None),
        ("edibility ~ bruises + odor", ["tree", "knn"], 1),
        ("edibility ~ bruises + odor", ["tree", "knn"], 10),
        ("ring_number ~ bruises + cap_diameter", ["ordinal", "glm"], None),
        ("habitat ~ bruises + odor", ["elastic_net", "tree"], 30),
    ],
)
def test_unusual_fits_and_test_sets_give_a_clean_report(data, tmp_path, formula, method, test_rows):
    test = None if test_rows is None else data[:test_rows]
    fit = ms.fit(formula, data, method)
    text = fit.report(tmp_path / "r.html", test, seen="allow").read_text("utf-8")
    assert "<h2>Performance</h2>" in text
    assert not re.search(r"\b(nan|None|inf)\b", re.sub('src="[^"]*"', "", text))


@pytest.mark.slow
def test_the_report_on_the_1987_data_is_under_two_megabytes(mushroom, tmp_path):
    train, test = ms.split(mushroom, strata="edibility")
    assert ms.fit("edibility ~ .", train).report(tmp_path / "r.html", test).stat().st_size < 2e6


def test_an_association_among_few_cases_says_how_few(data):
    text = prose(
        sections(ms.fit("edibility ~ stem_root + stem_height", data, "tree"))["Associations"]
    )
    assert f"from the {data['stem_root'].count()} cases that have it" in text


def test_a_noise_factor_of_many_levels_does_not_head_the_associations():
    random = np.random.default_rng(0)
    x, real = random.normal(size=300), random.integers(2, size=300)
    y = random.random(300) < 0.38 + 0.24 * real + 0.08 * x
    noise = pd.Categorical(random.integers(40, size=300))
    fit = ms.fit("y ~ .", {"y": y, "noise": noise, "real": real == 1, "x": x}, "naive_bayes")
    assert fit.associations().loc["y", "noise"] > fit.associations().loc["y", "real"]
    text = prose(sections(fit)["Associations"])
    assert "real (R²" in text
    assert "noise" not in text


def test_a_ratio_that_the_lasso_set_to_one_is_not_read_as_no_effect(data):
    for mixture, is_removed in [(1, True), (0, False)]:
        grid = {"penalty": 0.1, "mixture": mixture}
        fit = ms.fit("edibility ~ odor", data, "elastic_net", grid=grid, cv=None)
        blocks = sections(fit)["Odds ratios"]
        assert ("may still have an effect" in prose(blocks)) == is_removed
        assert any("removed" in row for row in rows(blocks)) == is_removed


def test_a_ratio_is_for_a_rise_that_suits_the_predictors_scale(births):
    births = births.assign(grams=births["lwt"] * 453.6)
    report = sections(ms.fit("low ~ grams", births, "glm", cv=2))
    peer = smf.logit("low ~ I(grams / 10000)", births).fit(disp=False)
    ratio, (low, high) = np.exp(peer.params.iloc[1]), np.exp(peer.conf_int().iloc[1])
    expected = ["grams (per 10,000)", f"{ratio:.2f}", f"{low:.2f} to {high:.2f}"]
    assert rows(report["Odds ratios"])[0][:3] == expected
    assert "for a rise of 10,000 in grams" in prose(report["Summary"])
    interacting = sections(ms.fit("low ~ grams * smoke", births, "glm", cv=2))
    assert rows(interacting["Odds ratios"])[0][0] == "grams"


def test_a_share_is_rescaled_but_a_rare_indicator_is_not(births):
    births = births.assign(share=births["lwt"] / 1000, rare=births["age"].gt(35) * 1)
    births.loc[births.index[::20], "share"] = np.nan
    report = sections(ms.fit("low ~ share + rare", births, "firth", cv=2, na_action="keep"))
    names = [row[0] for row in rows(report["Odds ratios"])]
    assert (names[0], names[-1]) == ("share (per 0.01)", "rare")


def test_the_summary_reads_zeros_and_ones_as_two_groups(births):
    summary = prose(sections(ms.fit("low ~ smoke + age", births, "glm"), level=0.8)["Summary"])
    assert "for smoke 1 against 0" in summary
    assert "No single predictor" not in summary


def test_the_summary_says_when_the_model_may_be_guessing():
    noise = pd.DataFrame(np.random.default_rng(0).random((200, 3)) < 0.5, columns=list("yab"))
    summary = prose(sections(ms.fit("y ~ .", noise, "glm"))["Summary"])
    assert "not clearly better than guessing" in summary
    assert "tells most" not in summary


def test_each_class_has_its_part_of_the_odds_ratios(births):
    table = rows(sections(ms.fit("C(race) ~ age", births, "glm", cv=2))["Odds ratios"])
    ratios = np.exp(smf.mnlogit("race ~ age", births).fit(disp=False).params.loc["age"])
    assert [row[:2] for row in table] == [
        ["“2” against “1”"],
        ["age", f"{ratios[0]:.2f}"],
        ["“3” against “1”"],
        ["age", f"{ratios[1]:.2f}"],
    ]


def test_the_methods_paragraph_names_a_multinomial_model(data):
    fit = ms.fit("habitat ~ cap_diameter", data, "glm", cv=2)
    assert "We used multinomial logistic regression." in prose(sections(fit)["Methods"])


def test_figures_that_lack_the_correction_for_tuning_say_so(data):
    fit = ms.fit("habitat ~ bruises + cap_diameter", data, "tree")
    for test, is_flattered in [(None, True), (data[::2], False)]:
        by_class = [
            b for b in sections(fit, test, seen="allow")["Performance"] if isinstance(b, Table)
        ][1]
        assert ("not corrected" in by_class.note) == is_flattered


def test_ratios_come_from_a_likelihood_model_with_finite_estimates(births):
    fit = ms.fit("low ~ factor(ptl) + lwt", births, ["elastic_net", "glm", "firth"], cv=3)
    assert "Odds ratios are from Firth's logistic regression" in prose(sections(fit)["Methods"])


@pytest.mark.parametrize("dropped", [None, "1:0"])
def test_an_interaction_without_its_margins_has_a_reference_cell(births, dropped):
    births = births.assign(cell=births["race"].astype(str) + ":" + births["smoke"].astype(str))
    births = births[births["cell"] != dropped]
    report = sections(
        ms.glm("low ~ factor(race):factor(smoke)", births), names=["coefficients", "cautions"]
    )
    table = {row[0]: row[1] for row in rows(report["Odds ratios"])[1:]}
    reference = "2:0" if dropped else "1:0"
    assert table[reference] == "1 (reference)"
    assert f"the reference cell, “{reference}”" in prose(report["Odds ratios"])
    risk = births.groupby("cell")["low"].mean()
    ratios = risk / (1 - risk) / (risk / (1 - risk))[reference]
    for cell, ratio in ratios.drop(reference).items():
        assert float(table[cell]) == pytest.approx(ratio, abs=0.05)
    assert ("Redundant" in prose(report.get("Cautions", []))) == bool(dropped)


def test_a_warning_that_several_tables_give_is_said_once(data):
    train, test = ms.split(data, groups="species")
    fit = ms.fit("edibility ~ bruises + cap_diameter", train, "glm", groups="species")
    with pytest.warns(ms.MushstatWarning, match="all of one group") as caught:
        sections(fit, test.assign(species="one"))
    assert len(caught) == 1
