import subprocess
import sys
import warnings

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

import mushstat as ms
from mushstat import formatting
from mushstat.api.plotting import KINDS
from mushstat.report.findings import Findings
from tests.figures import AWKWARD, LONG, WIDE, faults, lines_of

ANSWERED_BY = {
    "tuning": "tree",
    "coefficients": "elastic_net",
    "tree": "tree",
    "history": "mlp",
    "residuals": "glm",
}
GRID = {"elastic_net": {"penalty": [0.1, 0.01], "mixture": [0.5, 1]}, "mlp": {"epochs": 3}}


@pytest.fixture(scope="module")
def data():
    data = ms.datasets.make_mushrooms(10)
    return data.assign(odor=data["odor"].cat.rename_categories([*AWKWARD, LONG, "none"]))


@pytest.fixture(scope="module")
def two(data):
    formula = "edibility ~ odor + ring_number + cap_diameter"
    return ms.fit(formula, data, ["elastic_net", "tree", "mlp"], grid=GRID, cv=3)


@pytest.fixture(scope="module")
def many(data):
    formula = "odor ~ edibility + cap_diameter"
    return ms.fit(formula, data, ["elastic_net", "tree", "mlp"], grid=GRID, cv=3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("classes", ["two", pytest.param("many", marks=pytest.mark.slow)])
def test_every_kind_is_legible_and_leaves_the_settings_alone(kind, classes, request):
    fit = request.getfixturevalue(classes)
    if kind == "residuals":
        with warnings.catch_warnings(action="ignore", category=ms.MushstatWarning):
            fit = ms.glm(fit.formula, request.getfixturevalue("data"))
    if kind == "random_effects":
        fit = ms.glm("edibility ~ (1 | odor)", request.getfixturevalue("data"))
    options = {"new": request.getfixturevalue("data").head(9)} if kind == "explanation" else {}
    options |= {"of": LONG} if options and classes == "many" else {}
    before = dict(mpl.rcParams.copy())
    ax = (fit[ANSWERED_BY[kind]] if kind in ANSWERED_BY else fit).plot(kind, Figure(), **options)
    assert faults(ax) == []
    assert dict(mpl.rcParams.copy()) == before


def test_roc_overlays_each_method_with_its_auc_and_interval(two, data):
    ax = two.plot("roc", Figure(), new=data, seen="allow", level=0.8)
    for method, line, key in zip(two, ax.lines, ax.get_legend().texts, strict=False):
        np.testing.assert_array_equal(
            line.get_xydata(), two[method].roc(data, seen="allow")[["fpr", "tpr"]]
        )
        figures = (
            two[method].evaluate(data, seen="allow", level=0.8).loc["auc"].map(formatting.score)
        )
        assert key.get_text().endswith("{} ({} to {})".format(*figures))
    assert len(ax.get_legend().texts) == 3


def test_each_class_has_the_auc_and_interval_of_a_binary_response(many, data):
    areas = Findings(many._study, data, seen="allow", level=0.8).scored.areas()
    key = many.plot("roc", Figure(), new=data, seen="allow", level=0.8).get_legend().texts
    for (label, risk), text in zip(many.predict_proba(data).items(), key, strict=True):
        is_event = data["odor"] == label
        alone = ms.evaluate(is_event, risk, level=0.8).loc["auc"]
        assert areas.loc[label, "estimate"] == pytest.approx(roc_auc_score(is_event, risk))
        # The two bootstraps draw different replicates.
        np.testing.assert_allclose(areas.loc[label], alone, atol=0.005)
        assert text.get_text().endswith(formatting.with_span(areas.loc[label]))


def test_out_of_fold_the_classes_aucs_average_to_the_models(data):
    fit = ms.fit("habitat ~ cap_diameter", data, "glm", cv=3)
    mean = Findings(fit._study).scored.areas()["estimate"].mean()
    assert mean == pytest.approx(fit.evaluate().loc["auc", "estimate"])


@pytest.mark.filterwarnings("ignore:Glyph .* missing from")
@pytest.mark.parametrize("level", WIDE)
def test_the_trees_words_stay_in_their_boxes(level):
    rows = {"g": [level, "b"] * 5, "y": [0, 1] * 5}
    ax = ms.fit("y ~ g", rows, "tree", grid={"min_leaf": 1}).plot("tree", Figure())
    assert faults(ax) == []
    for box, text in zip(ax.patches, ax.texts, strict=True):
        assert text.get_window_extent().x1 <= box.get_window_extent().x1


def test_the_threshold_reaches_the_comparison_and_the_confusion_table(two, data):
    ax = two.plot("comparison", Figure(), new=data, seen="allow", metric="recall", threshold=0.2)
    recalls = [
        two[m].evaluate(data, seen="allow", threshold=0.2).loc["recall", "estimate"] for m in two
    ]
    assert list(ax.lines[0].get_xdata()) == recalls
    ax = two.plot("confusion", Figure(), new=data, seen="allow", threshold=0.2)
    expected = pd.crosstab(data["edibility"], two.predict(data, threshold=0.2))
    assert [int(text.get_text().split()[0]) for text in ax.texts] == list(expected.to_numpy().flat)


def test_proportions_are_the_event_shares(two, data):
    ax = two.plot("proportions", Figure(), variables="odor")
    shares = data["edibility"].eq("poisonous").groupby(data["odor"], observed=True).mean()
    np.testing.assert_allclose(ax.lines[0].get_xdata(), shares)


def test_the_tree_names_its_levels(data):
    tree = ms.fit("edibility ~ odor", data, "tree", grid={"max_depth": 1}, cv=3)
    words = " ".join(lines_of(tree.plot("tree", Figure()))).replace(",", "").split()
    assert set(AWKWARD) <= set(words)


def test_many_class_elastic_net_ratios_are_against_the_first_class(many, data):
    fit = many["elastic_net"]
    ax = fit.plot("coefficients", Figure(), variables="edibility")
    pair = data.iloc[[0, 0]].assign(edibility=["edible", "poisonous"])
    probability = fit.predict_proba(pair).to_numpy()
    odds = probability[:, 1:] / probability[:, :1]
    dots = next(line for line in ax.lines if line.get_marker() == "o").get_xdata()
    np.testing.assert_allclose(dots[1::2], odds[1] / odds[0], rtol=1e-4)


def test_the_callers_axes_are_used_and_not_resized(two):
    figure = Figure(figsize=(9, 2))
    ax = figure.add_subplot()
    assert two.plot("importance", ax) is ax
    assert list(figure.get_size_inches()) == [9, 2]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("rock", {}, "Did you mean 'roc'"),
        ("confusion", {"treshold": 0.2}, "Did you mean 'threshold'"),
        ("associations", {"new": None}, "no option 'new'"),
        ("proportions", {"variables": ["oder"]}, "Did you mean 'odor'"),
        ("roc", {"level": 95}, "level must be"),
        ("importance", {"ax": "left"}, "ax must be"),
    ],
)
def test_a_slip_is_named(two, kind, options, message):
    with pytest.raises(ms.MushstatError, match=message):
        two.plot(kind, **options)


def test_a_method_without_the_plot_points_to_one_that_has_it(data):
    fit = ms.fit("edibility ~ bruises", data, "glm", cv=None)
    with pytest.raises(ms.MushstatError, match="Fit with method='tree'"):
        fit.plot("tree")


def test_a_bare_matrix_is_drawn_and_data_are_refused(data):
    matrix = ms.associations(data[["edibility", "odor", "bruises"]])
    ax = ms.plot_associations(matrix, Figure())
    np.testing.assert_allclose(ax.collections[0].get_array(), matrix)
    with pytest.raises(ms.MushstatError, match="not the data"):
        ms.plot_associations(data)


@pytest.mark.slow
def test_a_plot_needs_no_display_and_a_fit_no_matplotlib(tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    script = (
        "import sys, mushstat as ms\n"
        "fit = ms.fit('edibility ~ bruises', ms.datasets.make_mushrooms(5), 'glm')\n"
        "assert not {'matplotlib', 'jinja2'} & set(sys.modules)\n"
        "fit.plot('roc').figure.savefig(sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "roc.png"], check=True)
    assert (tmp_path / "roc.png").read_bytes().startswith(b"\x89PNG")
