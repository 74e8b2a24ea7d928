import pytest
from pandas.testing import assert_frame_equal

import mushstat as ms
from mushstat.outcomes.classes import Classes
from mushstat.outcomes.numbers import Counts
from mushstat.stats.metric_names import check_metric
from tests.methods.fitting import births


def fit(metric):
    return ms.fit("low ~ .", births(), ["glm", "tree"], metric=metric, n_jobs=1)


@pytest.mark.parametrize(
    ("synonym", "name"),
    [
        *((name, name) for name in (*Classes.metrics, *Counts.metrics)),
        ("Sensitivity", "recall"),
        ("PPV", "precision"),
        ("tnr", "specificity"),
        ("ROC", "auc"),
        ("c-statistic", "auc"),
        ("logLoss", "log_loss"),
        ("Balanced Accuracy", "balanced_accuracy"),
        ("Youden's J", "youden"),
    ],
)
def test_the_usual_names_are_known(synonym, name):
    assert check_metric(synonym) == name


def test_a_slip_is_matched_to_a_synonym_not_to_its_opposite():
    with pytest.raises(ms.MushstatError, match="Did you mean 'sensitivity'"):
        fit("sensitivty")


def test_a_synonym_serves_in_every_verb():
    model, plain = fit("sensitivity"), fit("recall")
    assert_frame_equal(model.leaderboard, plain.leaderboard)
    assert_frame_equal(model.evaluate(n_boot=20), plain.evaluate(n_boot=20))
    assert_frame_equal(model.compare(metric="ppv"), plain.compare(metric="precision"))
    assert ms.compare(model["glm"], plain["tree"], metric="tpr").attrs["metric"] == "recall"
    assert model.threshold("ppv", min_recall=0.3) == plain.threshold("precision", min_recall=0.3)
    assert "recall" in model.plot("comparison", metric="sens").get_xlabel().lower()
    with pytest.raises(ms.MushstatError, match="metric must be one of 'accuracy'"):
        model.threshold("roc_auc")


def test_youdens_j_picks_as_balanced_accuracy_does_but_has_its_own_value():
    model, balanced = fit("youden"), fit("balanced_accuracy")
    assert model.threshold("youden") == model.threshold("balanced_accuracy")
    expected = 2 * balanced.leaderboard["mean"] - 1
    assert model.leaderboard["mean"].tolist() == pytest.approx(expected.tolist())
    assert model.compare()["difference"][0] == pytest.approx(
        2 * balanced.compare()["difference"][0]
    )
    found = model.evaluate().loc["balanced_accuracy"].tolist()
    assert found == pytest.approx(balanced.evaluate().loc["balanced_accuracy"].tolist())


@pytest.mark.slow
def test_plots_and_the_report_show_youdens_j(tmp_path):
    model = fit("youden")
    rates = model["glm"].evaluate()["estimate"]
    drawn = [x for line in model.plot("comparison").lines for x in line.get_xdata()]
    assert pytest.approx(rates["recall"] + rates["specificity"] - 1) in drawn
    assert "Youden" in model.report(tmp_path / "r.html").read_text(encoding="utf-8")
