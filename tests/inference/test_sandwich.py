"""Robust covariances and their degrees of freedom, against R and written-out formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import mushstat as ms
from mushstat.inference import sandwich
from tests.data import frozen, public
from tests.regressions import expanded, fit, housing
from tests.simulations import clusters

R = frozen("robust")


def trial(sizes, n_treated, effect=0.0, seed=0):
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(len(sizes)), sizes)
    treated = (site < n_treated) * 1
    risk = special.expit(effect * treated + rng.normal(0, 0.3, len(sizes))[site])
    y, x = rng.binomial(1, risk), rng.normal(size=len(site))
    return pd.DataFrame({"y": y, "treated": treated, "x": x, "site": site})


@pytest.mark.parametrize(("covariance", "key"), [("robust", "hc3"), ("sandwich", "hc0")])
def test_independent_cases_as_r(covariance, key):
    m = fit("low ~ factor(race) + smoke + lwt", public("MASS", "birthwt"), covariance=covariance)
    table = m.tidy()
    assert_allclose(table["std_error"], R[key], rtol=1e-6)
    assert "df" not in table
    assert m.anova().loc["lwt", "p_value"] == pytest.approx(table.loc["lwt", "p_value"])


@pytest.mark.parametrize(
    ("covariance", "key", "within"),
    [("sandwich", "vcov_cl", 1e-6), (None, "cr3", 1e-6), ("robust", "refitted", 0.06)],
)
def test_groups_as_r(covariance, key, within):
    data = public("MASS", "bacteria")
    data["trt"] = pd.Categorical(data["trt"], ["placebo", "drug", "drug+"])
    m = fit("y ~ trt + week", data, groups="ID", covariance=covariance)
    assert_allclose(m.tidy()["std_error"], R[key], rtol=within)


def test_counts_are_cases_without_groups():
    counted = fit("Sat ~ Infl", housing(), weights="Freq", covariance="robust")
    repeated = fit("Sat ~ Infl", expanded(housing(), "Freq"), covariance="robust")
    assert_allclose(counted.vcov(), repeated.vcov())
    # In a saturated model the sandwich is the inverse information, and leverages are near 0.
    assert_allclose(counted.vcov(), fit("Sat ~ Infl", housing(), weights="Freq").vcov(), rtol=0.02)


def test_the_model_covariance_ignores_groups():
    data = trial([20] * 6, 2)
    grouped, plain = (
        fit("y ~ treated", data, groups="site", covariance="model"),
        fit("y ~ treated", data),
    )
    pd.testing.assert_frame_equal(grouped.tidy(interval="profile"), plain.tidy(interval="profile"))
    pd.testing.assert_frame_equal(grouped.anova(), plain.anova())
    with pytest.raises(ms.MushstatError, match="'sandwich'"):
        fit("y ~ x", data, covariance="HC3")
    with pytest.raises(ms.MushstatError, match="has none of them"):
        fit("y ~ x", data, "knn", covariance="robust")


@pytest.mark.parametrize("method", ["glm", "ordinal"])
@pytest.mark.parametrize("batch", [50, 2**20])
def test_each_group_is_one_newton_step_from_the_fit(method, batch, monkeypatch):
    monkeypatch.setattr(sandwich, "BATCH_VALUES", batch)
    data = trial([1, 1, 2, 3, 9, 20, 21, 40, 60], 6).assign(y=lambda d: np.arange(len(d)) % 3)
    m = fit("ordered(y) ~ x + treated", data, method, groups="site")
    regression = m._study.selected.model.fit
    cases, moves = regression.cases, []
    for site in range(9):
        others = replace(regression.by_case(), weight=cases.count * (cases.group != site))
        score, information = others.derivatives(regression.estimates.theta)
        moves.append(regression.estimates.to_coefficients @ np.linalg.solve(information, score))
    assert_allclose(m.vcov(), np.transpose(moves) @ moves * 8 / 9, rtol=1e-6)


def test_the_interval_is_as_wide_as_hansens():
    data = trial([10, 80, 15, 30, 200, 12, 40, 25, 60, 10], 3)
    m = fit("y ~ treated + x", data, groups="site")
    risk = m.augment()["probability"].to_numpy()
    z = data.assign(one=1)[["one", "treated", "x"]].to_numpy() * np.sqrt(risk * (1 - risk))[:, None]
    # Each group's move in the coefficient, as a linear function of standardised responses.
    full, moves = np.linalg.pinv(z)[1], []
    for site in range(10):
        moves.append(np.linalg.pinv(z * (data[["site"]] != site).to_numpy())[1] - full)
    shared = np.array(moves) @ np.transpose(moves)
    df, inflation = shared.trace() ** 2 / np.sum(shared**2), 0.9 * shared.trace() / (full @ full)
    row = m.tidy().loc["treated"]
    reach = (row["conf_high"] - row["estimate"]) / row["std_error"]
    assert reach == pytest.approx(stats.t.ppf(0.975, df) / np.sqrt(inflation), rel=1e-6)
    assert row["df"] < 4


@pytest.mark.parametrize("method", ["glm", "firth", "ordinal"])
def test_every_verb_uses_students_t(method):
    m = fit("y ~ treated", trial([40] * 8, 4), method, groups="site")
    row, test = m.tidy().loc["treated"], m.anova().loc["treated"]
    assert row["df"] == test["df_denominator"] == 7
    assert row["p_value"] == pytest.approx(2 * stats.t.sf(abs(row["statistic"]), 7))
    assert_allclose(test[["statistic", "p_value"]], [row["statistic"] ** 2, row["p_value"]])
    assert_allclose(
        m.confint().loc["treated"], stats.t.interval(0.95, 7, row["estimate"], row["std_error"])
    )
    control, risk = m.augment({"treated": [0]}).iloc[0], m.effects("treated").iloc[0]
    ends = risk[["conf_low", "conf_high"]].to_numpy(float)
    assert_allclose(control[["conf_low", "conf_high"]].to_numpy(float), ends, rtol=0.05)
    intercept = m.confint().drop("treated").iloc[0].to_numpy()
    assert_allclose(special.logit(ends), -intercept[::-1] if method == "ordinal" else intercept)


def test_thousands_of_groups_agree_with_the_sandwich():
    data = trial([3] * 3000, 1500)
    robust, plain = (
        fit("y ~ treated + x", data, groups="site", covariance=c).tidy()
        for c in ("robust", "sandwich")
    )
    assert_allclose(robust["std_error"], plain["std_error"], rtol=0.002)
    assert robust["df"].between(2000, 2999).all()


@pytest.mark.parametrize("covariance", ["robust", "sandwich"])
def test_what_one_group_decides_has_no_interval(covariance, tmp_path):
    herds = public("lme4", "cbpp")
    data = pd.concat(
        [
            herds.assign(y=1, n=herds["incidence"]),
            herds.assign(y=0, n=herds["size"] - herds["incidence"]),
        ]
    )
    options = {"groups": "herd", "weights": "n", "covariance": covariance}
    m = fit("y ~ factor(period) + factor(herd)", data, warns="where herd is", **options)
    table = m.tidy()
    is_period = table["variable"] == "factor(period)"
    for values in (table["conf_low"], table["p_value"], np.diag(m.vcov())):
        assert np.array_equal(np.isfinite(values), is_period)
    assert m.anova()["p_value"].notna().tolist() == [True, False]
    assert m.augment()["conf_low"].isna().all()
    assert m.effects("herd")["conf_low"].isna().all()
    assert "for factor(herd)" not in m.report(tmp_path / "herds.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("term", ["treated", "factor(treated)", "factor(1 - treated)"])
def test_a_level_in_two_groups_gets_a_caution_and_no_headline(term, tmp_path):
    data = trial([300] * 15, 2, effect=4)
    m = fit(f"y ~ {term}", data, warns="fewer than three groups of site", groups="site")
    assert m.tidy()["p_value"].iloc[1] < 0.05
    page = m.report(tmp_path / "trial.html").read_text(encoding="utf-8")
    assert "fewer than three groups" in page
    assert "fewer than three groups" in " ".join(str(m).split())
    assert "The clearest association" not in page


@pytest.mark.slow
@pytest.mark.parametrize("model", clusters.MODELS)
@pytest.mark.parametrize(("n_groups", "n_treated"), [(6, 3), (30, 3)])
def test_a_null_predictor_is_seldom_significant(model, n_groups, n_treated):
    rates = clusters.simulate(model, n_groups, 0.7, 300, seed=11, n_treated=n_treated)
    assert 0.01 <= rates["coefficient"] <= 0.085
    assert rates["term"] <= 0.085
    # An arm of three groups among many leaves a joint test next to no degrees of freedom.
    if 2 * n_treated == n_groups:
        assert rates["term"] >= 0.01
    assert rates["sandwich"] > 0.12


@pytest.mark.parametrize("groups", [None, "site"])
@pytest.mark.parametrize("covariance", ["robust", "sandwich"])
def test_firths_robust_error_keeps_the_doubt_of_a_level_without_events(covariance, groups):
    data = trial([20] * 20, 5).eval("y = y * (1 - treated)")
    model, robust = (
        fit("y ~ treated", data, "firth", covariance=kind, groups=groups).tidy()["std_error"]
        for kind in ("model", covariance)
    )
    assert 0.98 < robust["treated"] / model["treated"] < 1.1
