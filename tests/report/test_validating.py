"""What a prediction report says of its validation."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import mushstat as ms
from mushstat.formatting import MINUS, percent, with_span
from mushstat.report.document import Table
from tests.data import cohort
from tests.reports import all_text, prose, sections


def table(blocks, caption):
    found = next(b for b in blocks if isinstance(b, Table) and b.caption.startswith(caption))
    return found, {row.cells[0]: list(row.cells[1:]) for row in found.rows}


def test_a_test_set_stands_beside_the_training_cases_and_the_folds():
    train, test = cohort(200), cohort(150, 1, shift=1)
    test.loc[:9, "sex"] = None
    train.loc[:4, "sex"] = None
    m = ms.glm("ill ~ x + sex", train, cv=3, na_action="keep")
    report = sections(m, test)
    described, rows = table(report["Data"], "The training cases and the test set")
    assert described.header[1:] == ["Training\nn=200", "Test\nn=150", "SMD"]
    assert [cell.split()[0] for cell in rows["yes"]] == [
        str((each["ill"] == "yes").sum()) for each in (train, test)
    ]
    folds = with_span(m.evaluate().loc["auc"])
    assert table(report["Performance"], "Performance on the test set")[1]["AUC"][-1] == folds
    assert folds in prose(report["Summary"])
    slopes = table(report["Performance"], "Calibration")[1]["Slope"]
    for cell, facts in zip(
        slopes, (m.calibration(test).attrs, m.calibration().attrs), strict=False
    ):
        assert cell.replace(MINUS, "-") == "{:.2f} ({:.2f} to {:.2f})".format(
            facts["slope"], *facts["slope_interval"]
        )
    assert "Decision curve" in all_text(report)


def test_the_test_sets_description_is_weighted():
    train, test = cohort(200), cohort(150, 1)
    m = ms.glm("ill ~ x", train, sampling_weights="w")
    rows = table(sections(m, test)["Data"], "The training cases and")[1]
    assert percent(np.average(test["ill"] == "yes", weights=test["w"])) in rows["yes"][1]


@pytest.mark.parametrize(("shift", "called"), [(-3, "no"), (5, "yes")])
def test_a_cut_off_that_calls_one_class_gives_way_to_one_from_the_folds(shift, called):
    train, test = cohort(1500, 0, shift), cohort(800, 1, shift)
    m = ms.glm("ill ~ sex + I(x > 0)", train, cv=3)
    cut = float(f"{m.threshold('youden'):.3g}")
    for rows in (test, None):
        summary = prose(sections(m, rows)["Summary"])
        recall = percent(m.evaluate(rows, threshold=cut)["estimate"]["recall"])
        assert f"{cut:g} as the cut-off, chosen on the cross-validation folds" in summary
        assert f"found {recall} of" in summary
        assert f"0.5 would call every case “{called}”" in summary
    assert "0.4 as the cut-off, it found" in prose(sections(m, threshold=0.4)["Summary"])
    alone = prose(sections(ms.glm("ill ~ sex + I(x > 0)", train), test)["Summary"])
    assert "no cross-validation folds" in alone
    assert "wrongly flagged" not in alone


def test_the_plots_draw_the_tables():
    m, test = ms.glm("ill ~ x", cohort(200)), cohort(150, 1)
    for kind, options, expected in (
        (
            "decision_curve",
            {"thresholds": [0.1, 0.2, 0.3]},
            m.decision_curve(test, [0.1, 0.2, 0.3]),
        ),
        ("calibration", {}, m.calibration(test, smooth=True).clip(0, 1)),
    ):
        lines = m.plot(kind, Figure().add_subplot(), new=test, **options).lines
        assert any(np.array_equal(line.get_xydata(), expected.iloc[:, :2]) for line in lines)
