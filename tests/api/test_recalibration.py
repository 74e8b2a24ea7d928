"""A recalibrated fit: its predictions, its honesty, and what each verb makes of it."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special
from sklearn.model_selection import PredefinedSplit

import mushstat as ms
from tests.data import cohort
from tests.reports import all_text, sections

QUICK = {"n_boot": 100}
TRAIN, LATER, TEST = cohort(300), cohort(400, 1, shift=1), cohort(400, 2, shift=1)


@pytest.fixture(scope="module")
def fit():
    return ms.fit("ill ~ x + sex", TRAIN, ["glm", "tree"])


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("ill ~ x", {}),
        ("ill ~ x", {"positive": "no", "weights": "n"}),
        ("ill ~ x", {"sampling_weights": "w"}),
        ("cbind(visits, n) ~ x", {}),
        ("size ~ x", {"family": "gaussian"}),
        ("visits ~ x", {"family": "quasipoisson"}),
    ],
)
def test_the_rows_that_recalibrate_a_fit_are_then_calibrated(formula, options):
    m = ms.glm(formula, TRAIN, **options)
    before, new = m.calibration(LATER).attrs, m.recalibrate(LATER)
    after = new.calibration(LATER, seen="allow").attrs
    assert_allclose([after["intercept"], after["slope"]], [0, 1], atol=1e-7)
    assert_allclose(new.recalibration.iloc[0], [before["free_intercept"], before["slope"]])
    assert_allclose(m.recalibrate(LATER, slope=False).recalibration, [[before["intercept"], 1]])
    assert m.recalibration is None


def test_a_count_stays_in_proportion_to_its_exposure():
    m = ms.glm("visits ~ x + offset(log(w))", TRAIN, "poisson").recalibrate(LATER)
    assert m.predict(LATER).sum() == pytest.approx(LATER["visits"].sum())
    assert_allclose(m.predict(TEST.assign(w=2 * TEST["w"])), 2 * m.predict(TEST))


def test_several_classes_still_add_up_and_improve():
    m = ms.glm("grade ~ x", TRAIN)
    new = m.recalibrate(LATER)
    assert_allclose(new.predict_proba(TEST).sum(axis=1), 1)
    assert ms.compare(new, m, TEST, metric="log_loss", **QUICK)["conf_high"].item() < 0


def test_the_rows_count_as_seen(fit):
    new = fit.recalibrate(LATER)
    for rows in (LATER, LATER.iloc[:200], LATER.sample(frac=1, random_state=0, ignore_index=True)):
        with pytest.raises(ms.MushstatError, match="Recalibration saw"):
            new["tree"].evaluate(rows)
    with pytest.raises(ms.MushstatError, match="Training saw"):
        new.evaluate(TRAIN)
    with pytest.raises(ms.MushstatError, match="Training saw"):
        fit.recalibrate(TRAIN)
    assert "400 cases seen" in new.evaluate(LATER, seen="allow", **QUICK).attrs["basis"]
    assert new.evaluate(TEST, **QUICK).attrs["basis"] == "new data"


def test_a_second_recalibration_replaces_the_first(fit):
    twice, once = fit.recalibrate(LATER).recalibrate(TEST), fit.recalibrate(TEST)
    pd.testing.assert_frame_equal(twice.predict_proba(LATER), once.predict_proba(LATER))


def test_each_fold_takes_the_line_of_the_others():
    fold = np.arange(300) % 3
    m = ms.glm("ill ~ x + sex", TRAIN, cv=fold)
    x, y = sm.add_constant(special.logit(m.out_of_fold()["yes"])), TRAIN["ill"] == "yes"
    new = m.recalibrate()
    for k in range(3):
        line = sm.Logit(y[fold != k], x[fold != k]).fit(disp=0)
        assert_allclose(new.out_of_fold()["yes"][fold == k], line.predict(x[fold == k]))
    assert_allclose(new.recalibration.iloc[0], sm.Logit(y, x).fit(disp=0).params)
    losses = [each.evaluate(**QUICK)["estimate"]["brier"] for each in (new, m)]
    found = ms.compare(new, m, metric="brier")["difference"].item()
    assert found == pytest.approx(losses[0] - losses[1])


def test_noise_keeps_its_order_and_its_correction():
    noise = TRAIN.assign(ill=TRAIN["ill"].sample(frac=1, random_state=1).to_numpy())
    m = ms.fit("ill ~ x + w", noise, "knn")
    with pytest.warns(ms.MushstatWarning, match="does not rise"):
        flat = ms.glm("ill ~ x", TRAIN).recalibrate(LATER.assign(x=-LATER["x"]))
    assert flat.predict_proba(TEST)["yes"].corr(TEST["x"]) > 0.99
    before, after = m.evaluate(**QUICK), m.recalibrate(slope=False).evaluate(**QUICK)
    assert after.attrs["optimism"] == before.attrs["optimism"] > 0
    assert after["estimate"]["auc"] == pytest.approx(before["estimate"]["auc"])


def test_risks_that_separate_the_classes_keep_their_slope():
    train, later = (d.assign(ill=d["x"].round() > 0, x=d["x"].round()) for d in (TRAIN, LATER))
    with pytest.warns(ms.MushstatWarning, match="Only the intercept"):
        new = ms.fit("ill ~ x", train, "tree").recalibrate(later)
    assert (new.predict(later) == later["ill"]).all()


def test_cases_that_cannot_recalibrate_are_refused(fit):
    with pytest.raises(ms.MushstatError, match="none is of class 'yes'"):
        fit.recalibrate(LATER[LATER["ill"] == "no"])
    with pytest.raises(ms.MushstatError, match="cv=None"):
        ms.glm("ill ~ x", TRAIN).recalibrate()
    once = np.where(np.arange(300) < 100, 0, -1)
    with pytest.raises(ms.MushstatError, match="held out one set"):
        ms.glm("ill ~ x", TRAIN, cv=PredefinedSplit(once)).recalibrate()


def test_verbs_use_the_new_risks(fit):
    new = pickle.loads(pickle.dumps(fit.recalibrate(LATER)))["glm"]
    risk = new.predict_proba(TEST)["yes"]
    assert risk.mean() > fit["glm"].predict_proba(TEST)["yes"].mean() + 0.1
    assert_allclose(new.augment(TEST)["probability"], risk)
    assert ((new.predict(TEST) == "yes") == (risk >= 0.5)).all()
    assert new.confusion(TEST)["yes"].sum() == (risk >= 0.5).sum()
    men = new.predict_proba(TRAIN.assign(sex="m"))["yes"].mean()
    assert new.effects("sex")["risk"]["m"] == pytest.approx(men)
    assert_allclose(new.explain(TEST[:5]).sum(axis=1), risk[:5])
    assert new.threshold("youden") > fit["glm"].threshold("youden") + 0.1
    for rows in (None, TEST):
        pair = [each.importance("permutation", rows)["importance"] for each in (new, fit["glm"])]
        assert not np.allclose(*pair)
    assert "recalibrated on 400" in new.summary()


@pytest.mark.parametrize(
    "verb",
    [
        "coef",
        "tidy",
        "confint",
        "vcov",
        "anova",
        "glance",
        "table",
        "check",
        "to_statsmodels",
        "importance",
    ],
)
def test_verbs_of_the_model_behind_it_refuse(fit, verb):
    with pytest.raises(ms.MushstatError, match="A recalibrated fit has no"):
        getattr(fit["glm"].recalibrate(LATER), verb)()


def test_prediction_intervals_follow_the_new_cases():
    rows = ms.lm("size ~ x", TRAIN, cv=3).recalibrate(LATER).augment(TEST)
    assert 0.92 < rows["size"].between(rows["pred_low"], rows["pred_high"]).mean() < 0.98


def test_the_report_says_that_the_risks_were_recalibrated(fit):
    text = all_text(sections(fit.recalibrate(LATER), TEST))
    assert "recalibrated on 400" in text
    assert "dds ratio" not in text


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Singular fit")
def test_mixed_models_and_ensembles_can_be_recalibrated():
    mixed = ms.glm("ill ~ x + (1 | site)", TRAIN, cv=3).recalibrate()
    with pytest.raises(ms.MushstatError, match="A recalibrated fit has no random effects"):
        mixed.random_effects()
    for new in (mixed, ms.fit("ill ~ x + sex", TRAIN, "ensemble", cv=3).recalibrate()):
        assert "recalibrated on its out-of-fold" in all_text(sections(new, TEST))


def test_seen_rows_of_trials_are_counted_as_rows():
    data = {"x": np.linspace(0, 1, 30), "hit": np.arange(30) // 5 + 2, "miss": [5] * 30}
    with pytest.raises(ms.MushstatError, match="30 of these 30 rows"):
        ms.glm("cbind(hit, miss) ~ x", data).recalibrate(data)
