"""Scoring numbers and counts."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor

import mushstat as ms
from tests.simulations import leaks

SCIKIT_LEARN = {
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "r_squared": sk.r2_score,
    "deviance": sk.mean_poisson_deviance,
}


def sample(n=200, seed=0):
    rng = np.random.default_rng(seed)
    x, z, time = rng.normal(size=n), rng.normal(size=n), rng.uniform(1, 20, n)
    columns = {"x": x, "z": z, "time": time, "site": rng.integers(20, size=n) + 20 * seed}
    y, claims = 10 + 2 * x + rng.normal(size=n), rng.poisson(time * np.exp(x / 2))
    return pd.DataFrame(columns | {"y": y, "claims": claims}, np.arange(n) + 10_000 * seed)


def fit(formula="y ~ x + z", data=None, method=("elastic_net", "knn"), **arguments):
    return ms.fit(formula, sample() if data is None else data, method, n_jobs=1, **arguments)


def claims(**arguments):
    return fit("claims ~ x + z + offset(log(time))", family="poisson", **arguments)


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.integers(3, 40))
def test_estimates_equal_scikit_learns_and_weights_repeat_rows(seed, n):
    rng = np.random.default_rng(seed)
    mean, weights = rng.integers(1, 5, n) / 2, rng.integers(1, 4, n)
    y = np.append([0, 1], rng.poisson(mean[2:]))
    table = ms.evaluate(y, mean, family="poisson", weights=weights, n_boot=50)
    expected = {name: of(y, mean, sample_weight=weights) for name, of in SCIKIT_LEARN.items()}
    assert table["estimate"].to_dict() == pytest.approx(expected)
    assert (table["conf_low"] <= table["estimate"] + 1e-12).all()
    assert (table["conf_high"] >= table["estimate"] - 1e-12).all()
    rows = rng.permutation(np.arange(n).repeat(weights))
    assert_frame_equal(table, ms.evaluate(y[rows], mean[rows], family="poisson", n_boot=50))


def test_new_rows_are_scored_with_their_own_offset():
    model, new = claims(), sample(seed=1)
    table, mean = model.evaluate(new), model.predict(new)
    expected = {name: of(new["claims"], mean) for name, of in SCIKIT_LEARN.items()}
    assert table["estimate"].to_dict() == pytest.approx(expected)
    by_exposure = new["time"] * new["claims"].sum() / new["time"].sum()
    null = sk.mean_poisson_deviance(new["claims"], by_exposure)
    assert table.attrs["baseline"]["deviance"] == pytest.approx(null)
    assert model.leaderboard.attrs["metric"] == "deviance"


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [("rmse", "neg_root_mean_squared_error"), ("MAE", "neg_mean_absolute_error"), ("R2", "r2")],
)
def test_tuning_equals_scikit_learns_cross_validation(metric, scoring):
    data, folds, peer = sample(), KFold(4), KNeighborsRegressor(7)
    model = fit("y ~ x", data, "knn", grid={"k": 7}, cv=folds, metric=metric)
    scores = cross_val_score(peer, data[["x"]], data["y"], cv=folds, scoring=scoring)
    assert model.leaderboard["mean"].item() == pytest.approx(abs(scores.mean()))
    pooled = cross_val_predict(peer, data[["x"]], data["y"], cv=folds)
    for name, estimate in model.evaluate(n_boot=20)["estimate"].items():
        assert estimate == pytest.approx(SCIKIT_LEARN[name](data["y"], pooled))


def test_leave_one_out_tunes_on_the_rmse_and_not_the_mae():
    data = sample(30)
    model = fit("y ~ x", data, "knn", grid={"k": 3}, cv=LeaveOneOut())
    pooled = cross_val_predict(KNeighborsRegressor(3), data[["x"]], data["y"], cv=LeaveOneOut())
    expected = sk.root_mean_squared_error(data["y"], pooled)
    assert model.leaderboard["mean"].item() == pytest.approx(expected)
    with pytest.raises(ms.MushstatError, match=r"all have one value.*metric='rmse'"):
        fit("y ~ x", data, "knn", grid={"k": 3}, cv=LeaveOneOut(), metric="r_squared")


@pytest.mark.parametrize("metric", ["rmse", "r_squared"])
def test_the_correction_worsens_r_squared_as_it_does_the_rmse(metric):
    data = sample(80)
    table = fit("y ~ z", data, ["knn", "tree"], metric=metric).evaluate(n_boot=200)
    rmse, r_squared = table["estimate"][["rmse", "r_squared"]]
    assert table.attrs["optimism"] > 0
    assert r_squared == pytest.approx(1 - rmse**2 / data["y"].var(ddof=0))


@pytest.mark.parametrize(("shift", "factor"), [(1e14, 1e6), (0, 1e-15)])
def test_the_responses_origin_and_units_change_nothing(shift, factor):
    def results(data, unit):
        model = fit(data=data, cv=np.arange(200) % 5)
        errors = model.evaluate(n_boot=100)
        errors.loc[["rmse", "mae"]] /= unit
        rises = model.importance("permutation") / unit**2
        return errors, rises, model.compare()[["p_value"]], model.calibration()[["n"]]

    plain = sample()
    moved = plain.assign(y=shift + factor * plain["y"])
    for found, expected in zip(results(moved, factor), results(plain, 1), strict=True):
        assert_frame_equal(found, expected, rtol=1e-3)


def test_degenerate_samples():
    perfect = ms.evaluate([1.5, 2, 4], [1.5, 2, 4], family="gaussian")
    assert perfect.to_numpy().tolist() == [[0, 0, 0], [0, 0, 0], [1, 1, 1]]
    assert ms.evaluate([0.1] * 3, [1, 2, 3], family="gaussian").loc["r_squared"].isna().all()
    assert ms.evaluate([3], [1], family="gaussian").loc["rmse"].isna().tolist() == [0, 1, 1]
    assert np.isfinite(ms.evaluate([1, 0, 2], [0, 0, 2], family="poisson")["estimate"]).all()


def test_groups_widen_the_intervals():
    rng, group = np.random.default_rng(0), np.arange(400) % 20
    y = rng.normal(size=20)[group] + rng.normal(size=400) / 10
    apart, together = (
        ms.evaluate(y, 0 * y, family="gaussian", groups=g).loc["mae"] for g in (None, group)
    )
    assert np.ptp(together) > 3 * np.ptp(apart)


@pytest.mark.parametrize(
    ("truth", "mean", "arguments", "message"),
    [
        ([1.5, 2.5], [1, 2], {}, "family='gaussian'"),
        ([1, np.inf], [1, 2], {"family": "gaussian"}, "nfinite"),
        ([1, -2], [1, 2], {"family": "poisson"}, "never negative"),
        ([1, 2], [1, -2], {"family": "poisson"}, "not their logarithms"),
        (["a", "b"], [1, 2], {"family": "gaussian"}, "needs numbers"),
        ([1, 2], ["a", "b"], {"family": "gaussian"}, "predicted means"),
        ([1, 2], [[1, 2], [1, 2]], {"family": "gaussian"}, "2 columns"),
        ([1, 2], [1, 2], {"family": "gaussian", "threshold": 0.2}, "needs two classes"),
    ],
)
def test_bad_predictions_are_refused(truth, mean, arguments, message):
    with pytest.raises(ms.MushstatError, match=message):
        ms.evaluate(truth, mean, **arguments)


def test_what_needs_classes_says_so():
    model = fit()
    for verb in (model.confusion, model.roc, model.precision_recall, model.threshold):
        with pytest.raises(ms.MushstatError, match=r"classes.*evaluate\(\)"):
            verb()
    for call in (lambda: fit(metric="auc"), lambda: model.compare(metric="deviance")):
        with pytest.raises(ms.MushstatError, match=r"'rmse', 'mae'.*'y' holds numbers"):
            call()
    with pytest.raises(ms.MushstatError, match=r"'auc'.*holds classes"):
        fit("I(y > 10) ~ x", metric="rmse")


def test_a_transformed_response_is_scored_on_its_own_scale():
    model, new = fit("log(y) ~ x"), sample(seed=1)
    expected = sk.mean_absolute_error(np.log(new["y"]), model.predict(new))
    assert model.evaluate(new).loc["mae", "estimate"] == pytest.approx(expected)
    for table in (model.evaluate(new), model.compare(), model.importance("permutation", new)):
        assert "scale of log(y)" in table.attrs["note"]
    assert "note" not in fit().evaluate(new).attrs
    with pytest.raises(ms.MushstatError, match="not on one scale"):
        ms.compare(model, fit())


def test_a_paired_difference_in_mae_is_a_paired_t_test():
    a, b, new = fit("y ~ x"), fit("y ~ x + z", method="knn"), sample(400, seed=1)
    gaps = (new["y"] - a.predict(new)).abs() - (new["y"] - b.predict(new)).abs()
    row = ms.compare(a, b, new, metric="mae").iloc[0]
    assert row["difference"] == pytest.approx(gaps.mean())
    assert row["conf_high"] - row["difference"] == pytest.approx(1.96 * stats.sem(gaps), rel=0.06)
    assert ms.compare(a, a, new)["p_value"].item() == 1
    assert ms.compare(a, b, new[:1])[["conf_low", "p_value"]].isna().all(axis=None)


def test_fits_are_compared_on_common_folds_with_their_own_weights():
    data, folds = sample(), np.arange(200) % 5
    net = {"method": "elastic_net", "grid": {"penalty": 0.01, "mixture": 1}, "cv": folds}
    a, b = fit("y ~ z", data, **net), fit("y ~ x", data, precision_weights="time", **net)
    expected = a.leaderboard["mean"].item() - b.leaderboard["mean"].item()
    assert ms.compare(a, b)["difference"].item() == pytest.approx(expected)
    assert ms.compare(b, a)["difference"].item() == pytest.approx(-expected)


def test_fits_to_trials_are_compared_and_checked():
    data, new = (sample(120, seed).assign(others=5) for seed in (0, 1))
    a, b = (fit(f"cbind(claims, others) ~ {x}", data, "elastic_net") for x in ("time", "x + time"))
    briers = [model.evaluate(new).loc["brier", "estimate"] for model in (a, b)]
    assert ms.compare(a, b, new, metric="brier")["difference"][0] == pytest.approx(-np.diff(briers))
    assert ms.compare(a, b)["difference"].item() < 0
    with pytest.raises(ms.MushstatError, match="Training saw"):
        b.evaluate(data)


@pytest.mark.parametrize(("response", "loss"), [("y", "mse"), ("claims", "deviance")])
def test_permutation_importance_is_the_mean_rise_over_all_shuffles(response, loss):
    data, new = sample().round({"x": 0}), sample(60, seed=1).round({"x": 0})
    model = fit(data=data) if response == "y" else claims(data=data)
    score = SCIKIT_LEARN.get(loss, sk.mean_squared_error)
    shuffled = [score(new[response], model.predict(new.assign(x=x))) for x in new["x"]]
    table = model.importance("permutation", new)
    rise = np.mean(shuffled) - score(new[response], model.predict(new))
    assert table.loc["x", "importance"] == pytest.approx(rise)
    assert table.attrs["metric"] == loss
    assert model.importance("permutation").loc["x", "conf_low"] > 0


def test_calibration_of_numbers_is_least_squares():
    model, new = fit("I(y - 20) ~ x", method="knn"), sample(seed=1)
    mean, y = model.predict(new), new["y"] - 20
    table = model.calibration(new, bins=4)
    assert table.attrs["slope"] == pytest.approx(np.polyfit(mean, y, 1)[0])
    assert table.attrs["intercept"] == pytest.approx((y - mean).mean())
    assert table["observed"].tolist() == pytest.approx(
        y.groupby(pd.qcut(mean, 4, labels=False)).mean().tolist()
    )
    whole = model.calibration(new, bins=1).iloc[0]
    width = whole["conf_high"] - whole["conf_low"]
    assert width == pytest.approx(2 * 1.972 * stats.sem(y - mean), rel=0.03)


def test_calibration_of_counts_is_a_poisson_regression():
    model, new = claims(repeats=2), sample(seed=1)
    logs, y, table = np.log(model.predict(new)), new["claims"], model.calibration(new)
    line = sm.GLM(y, sm.add_constant(logs), sm.families.Poisson()).fit()
    assert table.attrs["slope"] == pytest.approx(line.params.iloc[1])
    assert table.attrs["intercept"] == pytest.approx(np.log(y.sum() / np.exp(logs).sum()))
    none = model.calibration(new.assign(claims=0), bins=1).iloc[0]
    assert (none["conf_low"], none["observed"]) == (0, 0)
    assert none["conf_high"] >= -np.log(0.025) / 200 - 1e-12
    assert model.calibration()["n"].sum() == 200


@pytest.mark.parametrize("kind", ["one factor", "20 doses", "5 measurements"])
@pytest.mark.parametrize("family", leaks.RESPONSES)
def test_seen_numbers_are_caught_and_honest_ones_pass(kind, family):
    found = leaks.simulate(kind, range(2), n_tests=4, family=family)
    assert (found["refused"], found["false copies"]) == (0, 0)
    assert found["train"] == found["all rows"] == 1


@pytest.mark.parametrize("shift", [0, 1e14])
def test_a_number_betrays_seen_rows_of_one_factor(shift):
    data, new = (sample(seed=seed).assign(y=lambda d: d["y"] + shift) for seed in (0, 1))
    model, small = (fit("y ~ I(x > 0)", rows.round({"x": 0}), "tree") for rows in (data, data[:12]))
    mixed = pd.concat([new, data]).round({"x": 0}).sample(frac=1, random_state=0)
    assert leaks.is_refused(model, mixed.reset_index(drop=True))
    assert leaks.is_refused(small, data[:12].round({"x": 0}))
    assert not leaks.is_refused(model, new.round({"x": 0}).reset_index(drop=True))


def test_a_number_that_a_whole_predictor_decides_is_not_copied():
    ages = np.random.default_rng(0).integers(18, 90, (2, 300))
    data, new = (pd.DataFrame({"age": age, "y": 1.5 * age}) for age in ages)
    model = fit("y ~ age", data, "knn")
    assert not leaks.has_copies(model)
    assert not leaks.is_refused(model, new)


def test_copied_rows_do_not_flatter_a_nearest_neighbour():
    model = fit("y ~ z", pd.concat([sample()] * 2), "knn", grid={"k": 1})
    assert model.evaluate(n_boot=20).loc["r_squared", "estimate"] < 0


def test_only_a_table_of_counts_must_have_its_cases_dealt():
    data = sample(2000).assign(site=lambda d: d["site"] % 6, claims=lambda d: d["claims"] // 8)
    counted = {"method": "tree", "weights": "n", "family": "gaussian"}
    train, test = ms.split(data[["site", "y"]][:100].assign(n=3))
    assert fit("y ~ C(site)", train, **counted).evaluate(test).attrs["basis"] == "new data"
    train, test = ms.split(data[["site", "claims"]].value_counts().reset_index(name="n"))
    with pytest.raises(ms.MushstatError, match="one table of counts"):
        fit("claims ~ C(site)", train, **counted).evaluate(test)
