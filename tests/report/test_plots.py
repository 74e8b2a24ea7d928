"""The plots as functions of tables, at the sizes and with the labels that strain them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mushstat as ms
from mushstat.inference.scales import scale_of
from mushstat.outcomes.classes import Classes
from mushstat.report.plots import (
    cluster_plots,
    curve_plots,
    heat_maps,
    row_plots,
    style,
    tuning_plots,
)
from tests.figures import AWKWARD, LONG, WIDE, faults, lines_of

# Few machines have a font for Japanese, but matplotlib still leaves room for each character.
pytestmark = pytest.mark.filterwarnings("ignore:Glyph .* missing from")

NAMES = [*AWKWARD, LONG, *WIDE, *(f"stalk_surface_below_ring_{i}" for i in range(16))]


def spans(index):
    estimate = np.linspace(0.99, 0.6, len(index))
    table = {"estimate": estimate, "conf_low": estimate - 0.05, "conf_high": estimate + 0.009}
    return pd.DataFrame(table, index)


def search(candidates, chosen=1, metric="auc"):
    means = 0.9 + 0.05 * np.sin(np.arange(len(candidates)))
    scores = SimpleNamespace(mean=means, std_error=0.01)
    tuned = SimpleNamespace(candidates=candidates, params=candidates[0], scores=scores, best=chosen)
    return tuned, metric


def associations(figure):
    values = np.random.default_rng(0).uniform(-1, 1, (23, 23))
    return heat_maps.associations(pd.DataFrame(values, NAMES, NAMES), figure)


def confusion(figure):
    counts = pd.DataFrame(1 + 120_000 * np.eye(20, dtype=int), NAMES[:20], NAMES[:20])
    return heat_maps.confusion(counts, figure)


def roc(figure):
    curve = pd.DataFrame({"fpr": [0, 0.2, 1], "tpr": [0, 0.8, 1]})
    return curve_plots.roc(dict.fromkeys(NAMES[:20], curve), spans(NAMES[:20]), figure)


def calibration(figure):
    bins = spans(range(20)).rename(columns={"estimate": "observed"})
    bins = bins.assign(predicted=0.5, n=9, **{"class": NAMES[:20]})
    return curve_plots.calibration(bins, figure, smooth=bins)


def comparison(figure):
    scores = spans([*AWKWARD, *NAMES[-14:]])
    scores.attrs = {"metric": "npv", "level": 0.95}
    return row_plots.comparison(scores, figure)


def importance(figure):
    return row_plots.importance(
        pd.DataFrame({"importance": np.linspace(1, 0, 23)}, NAMES), "impurity", figure
    )


def odds_ratios(figure):
    ratios = np.array([1, 0, np.inf, np.nan, *np.geomspace(1e-12, 1e12, 19)])
    table = pd.DataFrame({"variable": LONG, "level": NAMES, "reference": np.arange(23) == 0})
    table = table.assign(estimate=ratios, conf_low=ratios / 2, conf_high=ratios * 2, note="")
    return row_plots.forest(table, scale_of(Classes("y", (0, 1), 1)), figure)


def class_shares(figure):
    levels = pd.MultiIndex.from_product([["odor", LONG], NAMES[:5]])
    outcome = Classes("y", tuple(NAMES[:20]), None)
    return row_plots.by_level(pd.DataFrame(1_000, levels, NAMES[:20]), outcome, "", figure)


def silhouettes(figure):
    labels = np.repeat(NAMES[:20], [2_000, *[2] * 19])
    return cluster_plots.silhouette_diagram(np.linspace(-0.2, 0.9, len(labels)), labels, figure)


@pytest.mark.parametrize(
    "draw",
    [
        associations,
        confusion,
        roc,
        calibration,
        comparison,
        importance,
        odds_ratios,
        class_shares,
        silhouettes,
    ],
)
def test_a_crowded_plot_is_legible_and_shows_labels_as_typed(draw, figure):
    ax = draw(figure)
    assert faults(ax) == []
    drawn = lines_of(ax)
    assert all(any(line.startswith(label) for line in drawn) for label in AWKWARD)


def test_the_check_of_legibility_sees_overlap_and_clipping(figure):
    ax = figure.add_subplot()
    ax.text(0.5, 0.5, "one")
    ax.text(0.5, 0.5, "two")
    ax.text(2, 0.5, "gone")
    assert faults(ax) == ["gone", ("one", "two")]


@given(st.text(), st.integers(5, 40), st.integers(1, 3))
def test_a_label_fits_its_box(text, width, lines):
    fitted = style.label(text, width, lines).split("\n")
    assert len(fitted) <= lines
    assert max(map(len, fitted)) <= width


def test_shortened_labels_keep_the_end_that_tells_them_apart():
    assert all(
        style.label(f"{LONG} 1", lines=n) != style.label(f"{LONG} 2", lines=n) for n in (1, 2)
    )


def test_labels_that_differ_only_in_the_middle_are_told_apart(figure):
    names = [f"How satisfied are you with the {what} that you received today?" for what in "AB"]
    ax = heat_maps.associations(pd.DataFrame(np.eye(12), *[[*names, *range(10)]] * 2), figure)
    assert faults(ax) == []
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        assert labels[0].get_text() != labels[1].get_text()


def test_a_heat_map_names_the_measures_that_its_cells_may_hold(figure):
    matrix = pd.DataFrame(np.eye(2))
    matrix.attrs["measure"] = "cramers_v"
    title = heat_maps.associations(matrix, figure).get_title()
    assert title == "Cramér's V\nWith a numeric variable, η or r"


def test_a_shortened_label_resumes_at_a_word():
    assert style.label(LONG) == "A label that goes on and on\n…the stalk above the ring"


def test_a_wide_character_counts_twice():
    assert style.label("毒" * 8, 10) == "毒毒毒毒毒\n毒毒毒"


@pytest.mark.parametrize("look", [style.line_style, style.point_style])
def test_twenty_series_all_look_different(look):
    assert len({tuple(look(position).values()) for position in range(20)}) == 20


def test_penalty_by_mixture_is_a_heat_map_with_the_choice_outlined(figure):
    grid = search([{"penalty": p, "mixture": m} for p in (1.0, 0.1, 0.01) for m in (1.0, 0.5)], 4)
    ax = tuning_plots.tuning(*grid, figure)
    expected = grid[0].scores.mean.reshape(3, 2)[::-1, ::-1].T
    np.testing.assert_allclose(ax.collections[0].get_array(), expected)
    assert ax.patches[0].get_center() == pytest.approx([0, 1])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.01", "0.1", "1"]


@pytest.mark.parametrize("chosen", [13, 14, 39])
def test_the_chosen_value_is_labelled_on_a_crowded_axis(figure, chosen):
    ax = tuning_plots.tuning(*search([{"k": k} for k in range(40)], chosen), figure)
    assert str(chosen) in [label.get_text() for label in ax.get_xticklabels()]


def test_other_grids_are_curves_with_error_bars(figure):
    grid = search([{"depth": d, "hidden": h} for h in [(8,), (8, 4)] for d in (None, 5, 2)])
    ax = tuning_plots.tuning(*grid, figure)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2", "5", "None"]
    assert [text.get_text() for text in ax.get_legend().texts] == [
        "hidden = (8,)",
        "hidden = (8, 4)",
    ]
    means = grid[0].scores.mean[[2, 1, 0]]
    bars = np.array(ax.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(bars, means[:, None] + [-0.01, 0.01])


def test_proportions_have_exact_intervals_and_pool_a_long_tail(figure):
    rows = [(f"s{i:02}", y, n) for i in range(30) for y, n in [("no", 60 - i), ("yes", 3)]]
    data = pd.DataFrame(rows, columns=["site", "y", "n"])
    fit = ms.fit("y ~ site", data, "glm", weights="n", cv=None)
    ax = fit.plot("proportions", figure, level=0.9)
    bars = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(bars[0], stats.binomtest(3, 63).proportion_ci(0.9))
    np.testing.assert_allclose(bars[-1], stats.binomtest(30, 385).proportion_ci(0.9))
    assert ax.get_yticklabels()[-1].get_text() == "(10 other levels)"


def test_cluster_plots_draw_their_tables(figure):
    scores = pd.DataFrame({"inertia": [9.0, 4, 3], "silhouette": [np.nan, 0.6, 0.4]}, [1, 2, 3])
    first, second, third = figure.subplots(3)
    assert list(cluster_plots.elbow(scores, first).lines[0].get_ydata()) == [9, 4, 3]
    assert list(cluster_plots.silhouette_scores(scores, second).lines[0].get_ydata()[1:]) == [
        0.6,
        0.4,
    ]
    points = pd.DataFrame({"pc1": [0.0, 1, 5], "pc2": [2.0, 3, 4]})
    points.attrs["explained"] = (0.7, 0.2)
    cluster_plots.projection(points, [1, 0, 1], third)
    assert third.collections[1].get_offsets().tolist() == [[0, 2], [5, 4]]
    assert "70%" in third.get_xlabel()
