"""What a person is shown where the response is a number or a count."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from matplotlib.figure import Figure
from scipy import stats

import mushstat as ms
from mushstat.api.plotting import KINDS
from mushstat.report.document import Gallery
from tests.data import public
from tests.figures import faults, lines_of
from tests.reports import all_text, prose, rows, sections

OF_CLASSES = ["decision_curve", "roc", "precision_recall", "confusion"]
CLASS_WORDS = r"\b(class|classes|odds|AUC|Gini|Brier|probability|positive|nan|None|inf)\b"


def figures(cells):
    text = " ".join(cells).replace("\N{MINUS SIGN}", "-").replace(",", "")
    return [float(number) for number in re.findall(r"-?\d+\.?\d*", text)]


@pytest.fixture(scope="module")
def births():
    return public("MASS", "birthwt")


@pytest.fixture(scope="module")
def claims():
    data = public("MASS", "Insurance")
    return data.assign(District=data["District"].astype("category"))


@pytest.fixture(scope="module")
def weights(births):
    return ms.fit("bwt ~ factor(race) + smoke + lwt", births, ["lm", "tree"], cv=3)


@pytest.fixture(scope="module")
def rates(claims):
    formula = "Claims ~ District + Age + offset(log(Holders))"
    with pytest.warns(ms.MushstatWarning, match="Overdispersion"):
        return ms.fit(formula, claims, ["glm", "tree"], family="poisson", cv=3)


def test_predictions_are_means_under_the_responses_name(births):
    fit = ms.lm("log(bwt) ~ smoke + lwt", births)
    new = births[::-7].assign(lwt=lambda rows: rows["lwt"].mask(rows["age"] > 30))
    expected = smf.ols("np.log(bwt) ~ smoke + lwt", births).fit().predict(new)
    pd.testing.assert_series_equal(fit.predict(new), expected.rename("log(bwt)"))
    assert "on the log scale, not in the units of bwt" in str(fit).replace("\n", " ")


def test_what_needs_classes_says_what_to_use(weights, births):
    assert weights.positive is None
    asked = [lambda: weights.classes, lambda: weights.predict_proba(births)]
    for ask in [*asked, *(lambda kind=kind: weights.plot(kind, Figure()) for kind in OF_CLASSES)]:
        with pytest.raises(ms.MushstatError, match=r"needs classes.*'bwt' holds numbers\. Use "):
            ask()


@pytest.mark.parametrize(
    "kind", [k for k in KINDS if k not in (*OF_CLASSES, "history", "random_effects", "explanation")]
)
@pytest.mark.parametrize("name", ["weights", "rates"])
def test_every_plot_is_legible_and_says_nothing_of_classes(kind, name, request):
    fit = request.getfixturevalue(name)
    linear = next(method for method in fit if method != "tree")
    method = {"tuning": "tree", "tree": "tree", "coefficients": linear, "residuals": linear}.get(
        kind
    )
    ax = (fit[method] if method else fit).plot(kind, Figure())
    assert faults(ax) == []
    assert not re.search(CLASS_WORDS, " ".join(lines_of(ax)))


@pytest.mark.parametrize("name", ["weights", "rates"])
def test_the_report_and_summary_say_nothing_of_classes(name, request):
    fit = request.getfixturevalue(name)
    assert not re.search(CLASS_WORDS, all_text(sections(fit)) + fit.summary())


def test_scores_stand_beside_those_of_predicting_the_mean(births):
    train, test = births[::2], births[1::2]
    report = sections(fit := ms.lm("bwt ~ smoke + lwt + ui", train), test, seen="allow")
    rmse = np.sqrt(np.mean((test["bwt"] - fit.predict(test)) ** 2))
    found = figures(rows(report["Performance"])[0][1:])
    assert found[0] == pytest.approx(rmse, abs=0.5)
    assert found[3] == pytest.approx(
        fit.evaluate(test, seen="allow").attrs["baseline"]["rmse"], abs=0.5
    )
    assert found[3] == pytest.approx(test["bwt"].std(ddof=0), rel=0.01)
    assert f"against {found[3]:.0f} for predicting the mean" in prose(report["Summary"])


def test_table_one_has_one_column_and_starts_with_the_response(weights, births):
    table = rows(sections(weights)["Data"])
    assert table[0][0] == "bwt"
    assert table[1] == ["mean (SD)", f"{births['bwt'].mean():,.0f} ({births['bwt'].std():,.0f})"]


def test_a_linear_models_coefficients_are_differences(weights, births):
    table = rows(sections(weights)["Differences"])
    peer = smf.ols("bwt ~ C(race) + smoke + lwt", births).fit()
    assert table[1] == ["1", "0 (reference)"]
    expected = [peer.params["smoke"], *peer.conf_int().loc["smoke"]]
    np.testing.assert_allclose(figures(table[4][1:3]), expected, atol=0.5)


def test_a_count_has_rate_ratios_and_its_offset_is_named(rates, claims):
    report = sections(rates)
    peer = smf.glm(
        "Claims ~ District + Age", claims, family=sm.families.Poisson(), exposure=claims["Holders"]
    ).fit()
    ratio = np.exp(peer.params["District[T.4]"])
    assert figures(rows(report["Rate ratios"])[4][1:2]) == [pytest.approx(ratio, abs=0.005)]
    for text in (str(rates), prose(report["Summary"]), prose(report["Methods"])):
        assert "The offset is log(Holders)" in text
    assert "Overdispersion" in prose(report["Cautions"])
    assert "rate of Claims per unit of Holders" in all_text(report)
    ax = rates.plot("proportions", Figure(), variables="District")
    totals = claims.groupby("District", observed=True)[["Claims", "Holders"]].sum()
    np.testing.assert_allclose(ax.lines[0].get_xdata(), totals["Claims"] / totals["Holders"])


@pytest.mark.parametrize(
    ("formula", "family", "link", "heading"),
    [
        ("low ~ smoke", None, "probit", "Differences in probit"),
        ("low ~ smoke", None, "cloglog", "Differences in log hazard"),
        ("low ~ smoke", None, "log", "Risk ratios"),
        ("bwt ~ smoke", "gamma", "log", "Mean ratios"),
        ("bwt ~ smoke", "gamma", None, "Differences in reciprocal mean"),
    ],
)
def test_only_a_logit_has_odds(births, formula, family, link, heading):
    report = sections(ms.glm(formula, births, family, link=link))
    assert heading in report
    assert not re.search("odds|logistic", all_text(report), re.IGNORECASE)


def test_the_trees_boxes_hold_means(births):
    fit = ms.fit("bwt ~ ui", births, "tree", grid={"ccp_alpha": 0, "min_leaf": 1}, cv=None)
    boxes = [line for line in lines_of(fit.plot("tree", Figure())) if line.startswith("→")]
    means = [births["bwt"].mean(), *births.groupby("ui")["bwt"].mean()]
    np.testing.assert_allclose(figures(boxes), means, atol=0.5)


def test_the_histogram_counts_every_case(births):
    fit = ms.glm("ftv ~ age", births.assign(n=2), "quasipoisson", weights="n")
    heights = [bar.get_height() for bar in fit.plot("distribution", Figure()).patches]
    assert heights == list(2 * np.bincount(births["ftv"]))


def test_labels_replace_names_in_every_sentence_table_and_figure(weights):
    labels = {"bwt": "Birth weight", "lwt": "Maternal weight", "smoke": "Smoking"}
    report = sections(weights, labels=labels)
    blocks = [block for own in report.values() for block in own]
    pictures = [p for block in blocks if isinstance(block, Gallery) for p in block.pictures]
    drawn = [line for picture in pictures for line in lines_of(picture.draw(Figure()))]
    text = " ".join([all_text(report), *drawn]).replace(weights.formula, "")
    assert all(label in text for label in labels.values())
    assert not re.search(r"\b(bwt|lwt|smoke)\b", text)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".html", ".docx"])
def test_a_report_on_counts_is_written(rates, tmp_path, suffix):
    assert rates.report(tmp_path / f"claims{suffix}").stat().st_size > 50_000


def test_quality_reads_a_number_as_a_number():
    random = np.random.default_rng(0)
    g = np.repeat(["a", "b", "c"], 100)
    visits = random.negative_binomial(0.5, 0.05, 300) * (g != "c")
    data = pd.DataFrame(
        {"visits": visits, "g": g, "cost": np.log1p(visits), "x": random.random(300)}
    )
    found = ms.quality(data, "visits").set_index("check")
    assert "class_balance" not in found.index
    assert f"skewness is {stats.skew(visits):.1f}" in found.loc["skewed_response", "detail"]
    assert found.loc["gives_away", "variable"] == "cost"
    assert found.loc["pure_level", ["variable", "level"]].tolist() == ["g", "c"]
    assert "skewed_response" not in set(ms.quality(data, "x")["check"])
