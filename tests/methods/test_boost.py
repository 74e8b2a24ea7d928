"""Gradient boosting: our copy of the trees against LightGBM, and what the method promises."""

import subprocess
import sys
import threading

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import mushstat as ms
from mushstat.methods.trees import boost, boosting, cart
from mushstat.resampling.workload import Workload

FIXED = {"trees": 150, "leaves": 4, "learning_rate": 0.2, "min_leaf": 1}


def fit(formula, data, grid=(), **options):
    return ms.fit(formula, data, "boost", grid={**FIXED, **dict(grid)}, cv=None, **options)


def mixed_table(n_levels, seed, n=600):
    random = np.random.default_rng(seed)
    level, rank, x = random.integers(n_levels, size=n), random.integers(5, size=n), random.random(n)
    signal = random.normal(size=n_levels)[level] + rank / 3 + np.sin(6 * x)
    return pd.DataFrame(
        {
            "level": [f"l{code:03}" for code in level],
            "rank": pd.Categorical.from_codes(rank, list("edcba"), ordered=True),
            "x": np.where(random.random(n) < 0.05, np.nan, x),
            "number": signal + random.normal(size=n) / 3,
            "count": random.poisson(np.exp(signal / 2)),
            "two": np.where(signal + random.logistic(size=n) > 1, "yes", "no"),
            "three": pd.qcut(signal + random.normal(size=n), 3, labels=["a", "b", "c"]),
        }
    )


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.sampled_from([2, 5, 33, 64, 65, 90]),
    st.sampled_from(["number", "count", "two", "three"]),
    st.integers(2, 20),
    st.integers(0, 99),
)
def test_our_walk_gives_lightgbms_own_scores(n_levels, response, leaves, seed):
    params = {**FIXED, "trees": 12, "leaves": leaves}
    family = "poisson" if response == "count" else None
    data = mixed_table(n_levels, seed, n=900)
    study = fit(f"{response} ~ level + rank + x", data, params, family=family)._study
    training, model = Workload.of(boost.BOOST, study.table, 0).training, study.selected.model
    booster, cuts = boosting._start(boost._pose(training)[0], params)
    for _ in zip(range(12), boosting._rounds(booster, threading.Event()), strict=False):
        pass
    ranks = np.column_stack([*map(np.searchsorted, cuts, training.x.values)]).astype(float)
    theirs = booster.predict(ranks, raw_score=True).reshape(len(ranks), -1)
    ours = cart.sum_trees([[trees] for trees in model.trees], training.x, 1)[..., 0].T

    assert np.ptp(theirs) > 0.1
    np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_one_tree_at_full_rate_gives_shrunk_means():
    data = pd.DataFrame({"x": [0.0] * 20 + [1.0] * 20, "y": np.r_[1:21, 41:61] * 1.0})
    model = fit("y ~ x", data, {"trees": 1, "learning_rate": 1})
    step = 20 * 20 / (20 + boosting.PRIOR_CASES)

    predicted = model.predict(pd.DataFrame({"x": [0, 0.5, 0.51, 1]}))
    np.testing.assert_allclose(predicted, 30.5 + step * np.array([-1, -1, 1, 1]), rtol=1e-6)


@pytest.mark.parametrize("n_levels", [12, 40, 100])
def test_one_split_takes_a_set_of_levels(n_levels):
    level = np.arange(n_levels).repeat(50)
    data = pd.DataFrame({"level": [f"l{code:03}" for code in level], "y": 1.5 * (level % 4 == 1)})
    model = fit("y ~ level", data, {"trees": 1, "leaves": 2}, family="gaussian")

    assert np.corrcoef(model.predict(data), data["y"])[0, 1] == pytest.approx(1)


def test_an_ordered_factor_is_cut_in_its_order():
    rank = np.arange(6).repeat(30)
    ordered = pd.Categorical.from_codes(rank, list("fbdace"), ordered=True)
    data = pd.DataFrame({"rank": ordered, "y": rank + 4.5 * (rank % 2)})
    model = fit("y ~ rank", data, {"trees": 1, "leaves": 2}, family="gaussian")

    assert model.predict(data).is_monotonic_increasing
    assert model.predict(data).nunique() == 2


def test_a_small_table_of_large_counts_gets_its_shares():
    shares = np.linspace(0.1, 0.9, 12)[np.random.default_rng(0).permutation(12)]
    sizes = np.r_[100_000, np.full(11, 2_000)]
    data = pd.DataFrame({"level": list("abcdefghijkl"), "yes": (shares * sizes).round()})
    model = fit("cbind(yes, no) ~ level", data.assign(no=sizes - data["yes"]))

    np.testing.assert_allclose(model.predict_proba(data)[model.positive], shares, atol=0.005)


@pytest.mark.parametrize(
    ("family", "link"),
    [("poisson", "log"), ("negative_binomial", "log"), ("gaussian", "identity")],
)
def test_with_an_offset_it_reaches_the_saturated_glm(family, link):
    random = np.random.default_rng(1)
    data = pd.DataFrame({"g": random.choice(list("abc"), 600), "o": random.normal(size=600) / 2})
    data["y"] = random.poisson(np.exp(1 + (data["g"] == "b") + data["o"]))
    formula, new = "y ~ g + offset(o)", data.assign(o=data["o"] + 1)
    reference = sm.families.Poisson() if link == "log" else sm.families.Gaussian()
    exact = smf.glm("y ~ g", data, family=reference, offset=data["o"]).fit()

    np.testing.assert_allclose(
        fit(formula, data, family=family).predict(new), exact.predict(new, offset=new["o"]), 1e-3
    )


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_an_offset_on_classes_adds_to_the_log_odds(positive):
    random = np.random.default_rng(2)
    data = pd.DataFrame({"g": random.choice(list("abc"), 600), "o": random.normal(size=600) + 2})
    is_event = random.random(600) < special.expit(data["o"] - 3 + (data["g"] == "b"))
    data["y"] = np.where(is_event == (positive == "yes"), "yes", "no")
    formula = "y ~ g + offset(o)"
    dummies = pd.get_dummies(data["g"], dtype=float)
    exact = sm.GLM(is_event, dummies, sm.families.Binomial(), offset=data["o"]).fit().fittedvalues

    np.testing.assert_allclose(
        fit(formula, data, positive=positive).predict_proba(data)[positive], exact, atol=1e-3
    )
    with pytest.raises(ms.MushstatError, match="link='logit'"):
        fit(formula, data, link="probit")


@pytest.mark.parametrize("family", ["gaussian", "gamma", "quasibinomial", "quasipoisson"])
def test_real_weights_give_weighted_means_whatever_their_scale(family):
    random = np.random.default_rng(3)
    data = pd.DataFrame({"g": random.choice(list("abc"), 300), "w": random.random(300) + 0.01})
    data["y"] = (data["w"] + (data["g"] == "b") + random.random(300)) / 3.1
    by_level = data.assign(wy=data["w"] * data["y"]).groupby("g")[["wy", "w"]].transform("sum")

    for scale in (1e-6, 1e6):
        scaled = data.assign(w=data["w"] * scale)
        model = fit("y ~ g", scaled, family=family, precision_weights="w")
        np.testing.assert_allclose(model.predict(data), by_level["wy"] / by_level["w"], rtol=1e-3)


def test_units_and_names_change_nothing():
    data = mixed_table(5, seed=4).dropna()
    name = 'x: {"é", [1]}\nTree=0'
    other = data.assign(**{name: data["x"] * 2.0**-200, "number": data["number"] * 2.0**80})
    plain, odd = (
        fit("number ~ level + x", data),
        fit("number ~ .", other[["number", "level", name]]),
    )

    np.testing.assert_allclose(odd.predict(other) / 2.0**80, plain.predict(data), atol=1e-9)


def test_min_leaf_counts_cases():
    data = pd.DataFrame({"x": [0, 1], "y": [0.5, 2.5], "n": [10, 30]})
    options = {"weights": "n", "family": "gaussian"}

    assert fit("y ~ x", data, {"min_leaf": 10}, **options).predict(data).nunique() == 2
    np.testing.assert_allclose(fit("y ~ x", data, {"min_leaf": 11}, **options).predict(data), 2)


def test_one_event_or_a_huge_count_leaves_every_mean_finite_and_positive():
    for largest in (1, 10**7):
        data = pd.DataFrame({"x": np.arange(60.0), "y": np.r_[np.zeros(59, int), largest]})
        model = ms.fit("y ~ x", data, "boost", family="poisson")

        assert np.isfinite(model.tuning["mean"]).all()
        assert model.predict(data).between(0, largest, inclusive="right").all()


def test_the_default_grid_goes_further_where_there_is_more_to_learn():
    data = mixed_table(5, seed=5).dropna()
    data["noise"], data["exact"] = (
        np.random.default_rng(0).random(len(data)),
        np.sin(30 * data["x"]),
    )
    noise, exact = (ms.fit(f"{y} ~ x + level", data, "boost", cv=2) for y in ("noise", "exact"))

    assert exact.tuning["trees"].max() >= 3 * noise.tuning["trees"].max()
    assert exact.evaluate(n_boot=100).loc["r_squared", "estimate"] > 0.9


def test_it_is_silent_and_leaves_lightgbm_as_talkative_as_it_was(capfd):
    x, y = np.arange(60.0)[:, None], np.arange(60.0)
    lightgbm.train({"verbosity": 1, "num_threads": 1}, lightgbm.Dataset(x, y), 1)
    capfd.readouterr()
    ms.fit("three ~ level + x", mixed_table(5, seed=6, n=60), "boost", n_jobs=1)
    out, err = capfd.readouterr()
    assert not out
    assert "LightGBM" not in err

    lightgbm.train({"num_threads": 1}, lightgbm.Dataset(x, y), 1)
    assert "[LightGBM]" in capfd.readouterr().out


@pytest.mark.slow
def test_listing_and_predicting_do_not_load_lightgbm(tmp_path):
    data = mixed_table(5, seed=7)
    pd.to_pickle((fit("two ~ level + x", data), data), tmp_path / "fit")
    script = (
        "import sys, pandas, mushstat; m, data = pandas.read_pickle(sys.argv[1]); m.predict(data);"
        "mushstat.list_methods(); assert 'lightgbm' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "fit"], check=True)
