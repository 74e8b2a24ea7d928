"""What the completed tables hold, whatever the model and however awkward the data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import special

import mushstat as ms
from mushstat.imputation.support import number_support

FEW = ms.multiple(3)


def cohort(n=300, seed=0):
    random = np.random.default_rng(seed)
    z = random.normal(size=n)
    x = 0.6 * z + 0.8 * random.normal(size=n)
    grades = np.digitize(z + random.logistic(size=n), [-1, 0.5, 2])
    latent = 0.8 * x + 0.3 * z + random.logistic(size=n)
    years = random.uniform(0.5, 4, n).round(1)
    return pd.DataFrame(
        {
            "y": x + z + random.normal(size=n),
            "ill": np.where(latent > 0, "yes", "no"),
            "stage": pd.Categorical.from_codes(np.digitize(latent, [-1, 1]), list("lmh"), True),
            "visits": random.poisson(years * np.exp(0.4 * x)),
            "cost": random.gamma(4, 1 / (4 * (3 + 0.5 * x.clip(-3, 3)))),
            "x": x,
            "z": z,
            "income": np.exp(9 + 0.5 * z + 0.7 * random.normal(size=n)).round(),
            "debt": random.binomial(1, 0.3, n) * random.integers(1, 50, n) * 100,
            "g": random.choice(list("abc"), n),
            "grade": pd.Categorical.from_codes(grades, ["poor", "fair", "good", "best"], True),
            "years": years,
            "w": random.integers(1, 4, n),
            "site": random.integers(25, size=n),
        },
        pd.Index(random.permutation(n) + 1000, name="id"),
    )


def holed(data, *names, share=0.2, seed=1):
    random = np.random.default_rng(seed)
    return data.assign(**{c: data[c].mask(random.random(len(data)) < share) for c in names})


def test_completed_tables_keep_what_was_observed_and_draw_what_was_not():
    data = holed(cohort(), "income", "debt", "g", "grade", "ill")
    tables = ms.glm("ill ~ log(income) + debt + g + grade", data, na_action=FEW).imputations()
    assert len(tables) == 3
    for table in tables:
        assert table.index.equals(data.index)
        assert list(table) == ["ill", "income", "debt", "g", "grade"]
        assert table["grade"].dtype == data["grade"].dtype
        for name, values in table.items():
            known = data[name].notna()
            assert values[known].tolist() == data[name][known].tolist()
            assert values.isin(data[name].dropna()).all()
    drawn = pd.concat(tables)["debt"][np.tile(data["debt"].isna(), 3)]
    assert (drawn == 0).mean() == pytest.approx(0.7, abs=0.12)
    assert not tables[0].equals(tables[1])


MODELS = {
    "linear": ("y ~ ns(x, 3) + g * z", {}),
    "logistic": ("ill ~ poly(x, 2) * g + grade", {"positive": "no"}),
    "probit": ("ill ~ x + g", {"link": "probit"}),
    "firth": ("ill ~ x + g", {"method": "firth"}),
    "ordinal": ("stage ~ x + g + grade", {"method": "ordinal"}),
    "multinomial": ("stage ~ x + g", {}),
    "poisson": ("visits ~ x + offset(log(years))", {"family": "poisson"}),
    "quasi": ("visits ~ x + g", {"family": "quasipoisson"}),
    "negative binomial": ("visits ~ x + g", {"family": "negative_binomial"}),
    "gamma": ("cost ~ x + g", {"family": "gamma"}),
    "log response": ("log(cost) ~ x + g", {}),
    "condition": ("I(y > 0) ~ I(x > 0) + factor(w)", {}),
    "ratio": ("y ~ I(x / years) + log(income - 100 * years) + z", {}),
    "cbind": ("cbind(w, debt / 100) ~ x + g", {"family": "quasibinomial"}),
    "precision": ("y ~ x + g", {"precision_weights": "site_weight"}),
    "robust": ("y ~ x + g", {"covariance": "robust"}),
    "groups": ("ill ~ x + g", {"groups": "site"}),
    "no intercept": ("y ~ 0 + g + x:z", {}),
}


@pytest.mark.parametrize("model", MODELS)
def test_every_model_recovers_the_full_data_estimates(model):
    formula, options = MODELS[model]
    full = cohort(500).assign(site_weight=lambda d: 1 + d["site"] / 10)
    gaps = ["y", "ill", "stage", "visits", "cost", "x", "g", "grade", "years", "income", "w"]
    options = {"method": "glm", "cv": None, **options}
    before = ms.fit(formula, full, **options).tidy()
    pooled = ms.fit(formula, holed(full, *gaps, share=0.1), na_action=ms.multiple(4), **options)
    after = pooled.tidy()
    assert after.index.equals(before.index)
    assert ((after["estimate"] - before["estimate"]).abs() < 2 * after["std_error"]).all()
    assert (after["std_error"] / before["std_error"]).between(0.85, 2).all()
    assert after["missing_information"].between(0, 1).all()
    assert pooled.imputations()[0].notna().all(axis=None)


def test_the_seed_decides_whatever_the_order_and_the_workers():
    data = holed(cohort(), "x", "g", "y")
    options = {"na_action": ms.multiple(4, "income"), "groups": "site"}
    first = ms.lm("y ~ x * g", data, n_jobs=1, **options)
    second = ms.lm("y ~ x * g", data.sample(frac=1, random_state=0), n_jobs=2, **options)
    assert_frame_equal(first.tidy(), second.tidy(), check_exact=True)
    assert_frame_equal(first.imputations()[3], second.imputations()[3].loc[data.index])
    assert_frame_equal(pickle.loads(pickle.dumps(first)).tidy(), first.tidy())
    assert not first.coef().equals(ms.lm("y ~ x * g", data, seed=1, **options).coef())


def test_counted_rows_are_imputed_as_repeated_ones():
    data = holed(cohort(120), "x", "g", "ill")
    counted = ms.glm("ill ~ x + g", data, weights="w", na_action=FEW)
    repeated = ms.glm("ill ~ x + g", data.loc[data.index.repeat(data["w"])], na_action=FEW)
    assert_frame_equal(counted.tidy(), repeated.tidy(), check_exact=True)
    table = counted.imputations()[0]
    assert table.groupby("id")["w"].sum().equals(data["w"].sort_index())
    assert ms.glm("ill ~ x + g", table, weights="w").nobs == counted.nobs == data["w"].sum()


def test_a_subset_is_imputed_from_its_own_rows():
    data = holed(cohort(), "x")
    chosen = ms.lm("y ~ x", data, subset="z > 0", na_action=FEW)
    assert_frame_equal(chosen.tidy(), ms.lm("y ~ x", data[data["z"] > 0], na_action=FEW).tidy())


def test_a_dask_frame_gives_the_same_answer():
    frames = pytest.importorskip("dask.dataframe")
    data = holed(cohort(), "x", "g")[["y", "x", "g", "z"]]
    request = ms.multiple(3, "z")
    remote = ms.lm("y ~ x + g", frames.from_pandas(data, 3), na_action=request)
    assert_frame_equal(remote.tidy(), ms.lm("y ~ x + g", data, na_action=request).tidy())


@pytest.mark.parametrize(("share", "expected"), [(0.05, 20), (0.33, 33)])
def test_the_number_follows_the_incomplete_share(share, expected):
    data = cohort(100)
    data.iloc[: round(100 * share), data.columns.get_loc("y")] = np.nan
    assert len(ms.lm("y ~ x", data, na_action="multiple").imputations()) == expected


def test_with_nothing_missing_it_is_the_plain_fit():
    pooled, plain = (ms.glm("ill ~ x + g", cohort(), na_action=a) for a in ("multiple", "omit"))
    assert_frame_equal(pooled.tidy(), plain.tidy().assign(missing_information=0.0))


def test_an_auxiliary_column_mends_what_depends_on_it():
    random = np.random.default_rng(2)
    x, error, noise = random.normal(size=(3, 2000))
    data = pd.DataFrame({"x": x, "y": x + error, "proxy": x + error + 0.3 * noise})
    data["y"] = data["y"].mask(random.random(2000) < special.expit(2 * data["proxy"] - 1))
    helped = ms.lm("y ~ .", data, na_action=ms.multiple(5, ["proxy"]))
    assert helped.coef().tolist() == pytest.approx([0, 1], abs=0.07)
    assert ms.lm("y ~ x", data, na_action=FEW).coef()["Intercept"] < -0.3


def test_a_number_leaves_its_range_only_where_the_response_demands_it():
    random = np.random.default_rng(3)
    x = random.normal(size=1000)
    data = pd.DataFrame({"x": x, "y": x + x**2 + random.normal(size=1000)})
    for lost, leaves in ((data["y"] > 4, True), (random.random(1000) < 0.3, False)):
        seen = data.assign(x=data["x"].mask(lost))
        fit = ms.lm("y ~ x + I(x^2)", seen, na_action=FEW)
        assert (pd.concat(fit.imputations())["x"].max() > seen["x"].max()) == leaves
        assert ("outside the observed range" in " ".join(str(fit).split())) == leaves
        assert fit.coef()["I(x^2)"] == pytest.approx(1, abs=0.15)


def clustered(seed, n_groups=80, size=8):
    random = np.random.default_rng(seed)
    site = np.repeat(np.arange(n_groups), size)
    level, own, effect = random.normal(size=(3, n_groups))[:, site]
    x = own + 0.5 * random.normal(size=len(site))
    y = x + level + effect + 0.5 * random.normal(size=len(site))
    return pd.DataFrame({"y": y, "x": x, "level": level, "site": site})


def test_a_case_borrows_from_its_group():
    full = clustered(0)
    data = holed(full, "x", share=0.3)
    errors = [
        (ms.lm("y ~ x + level", data, na_action=FEW, **options).imputations()[0]["x"] - full["x"])
        for options in ({"groups": "site"}, {})
    ]
    assert errors[0].std() < 0.7 * errors[1].std()


def test_a_groups_own_value_is_imputed_once_for_the_group():
    full = clustered(1)
    data = holed(full.assign(level=full["level"].mask(full["site"] < 20)), "level")
    table = ms.lm("y ~ x + level", data, groups="site", na_action=FEW).imputations()[0]
    assert (table.groupby("site", observed=True)["level"].nunique() == 1).all()
    assert table["level"][full["site"] >= 20].equals(full["level"][full["site"] >= 20])


def test_sampling_weights_inform_the_imputations():
    random = np.random.default_rng(4)
    x, error = random.normal(size=(2, 3000))
    is_heavy = random.random(3000) < 0.2
    full = pd.DataFrame(
        {"x": x, "y": np.where(is_heavy, 2, 0.5) * x + error, "wt": 1 + 9 * is_heavy}
    )
    data = holed(full, "x", share=0.4)
    pooled, scaled = (
        ms.lm("y ~ x", data.assign(wt=data["wt"] * by), sampling_weights="wt", na_action=FEW)
        for by in (1, 7)
    )
    expected = ms.lm("y ~ x", full, sampling_weights="wt").coef()["x"]
    assert pooled.coef()["x"] == pytest.approx(expected, abs=0.05)
    assert_frame_equal(scaled.tidy(), pooled.tidy())
    # Imputed without the weights, the heavy cases get the light ones' slope.
    blind = ms.lm("y ~ x", data, na_action=FEW).imputations()[0].assign(wt=data["wt"])
    assert ms.lm("y ~ x", blind, sampling_weights="wt").coef()["x"] < expected - 0.15


def test_a_random_slope_on_a_complete_variable_shapes_the_imputed_responses():
    random = np.random.default_rng(5)
    site, time = np.repeat(np.arange(60), 8), np.tile(np.arange(8.0), 60)
    y = random.normal(size=60)[site] * (time - 3) + random.normal(size=60)[site]
    full = pd.DataFrame({"site": site, "time": time, "y": y + 0.5 * random.normal(size=480)})
    fits = [
        ms.lm("y ~ time + (time | site)", data, na_action=na_action)
        for data, na_action in ((full, "omit"), (holed(full, "y", share=0.3), FEW))
    ]
    before, after = (fit.variance_components()["std_dev"].tolist() for fit in fits)
    assert after == pytest.approx(before, rel=0.12)


def test_rare_levels_and_separation_in_an_imputation_model_are_silent():
    data = cohort(200).assign(
        twin=lambda d: d["g"], sign=lambda d: d["z"] > 0, copy=lambda d: d["x"]
    )
    data.iloc[:2, data.columns.get_loc("g")] = ["rare", "rarer"]
    data = pd.concat([data[:2], holed(data[2:], "g", "sign", "x")])
    request = ms.multiple(10, ["twin", "sign", "copy", "z"])
    tables = pd.concat(ms.lm("y ~ x + g", data, na_action=request).imputations())
    drawn = tables[np.tile(data["g"].isna(), 10)]
    assert (drawn["g"].astype(str) == drawn["twin"].astype(str)).mean() > 0.85


def test_a_column_that_is_nearly_all_missing_is_named():
    with pytest.warns(ms.MushstatWarning, match="Over 90% of the values of 'x'"):
        ms.lm("y ~ x", holed(cohort(), "x", share=0.95), na_action=ms.multiple(2))


def test_a_level_that_only_incomplete_cases_have_is_estimated():
    data = holed(cohort(), "x")
    data["g"] = data["g"].mask(data["x"].isna() & (data["w"] == 1), "Rare")
    assert np.isfinite(ms.lm("y ~ g + x", data, na_action=FEW).tidy()["std_error"]).all()


def test_a_tiny_table_is_imputed():
    table = ms.lm("y ~ x + g", holed(cohort(15), "y", "x", "g"), na_action=FEW).tidy()
    assert np.isfinite(table["std_error"]).all()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(-5, 400), min_size=3, unique=True), st.integers(0, 9))
def test_candidates_are_observed_inside_the_range_and_whole_outside_it(numbers, seed):
    values = np.array(numbers, dtype=float)
    support = number_support(values, np.random.default_rng(seed).integers(1, 4, len(values)) ** 3)
    inside, outside = support.values[:, support.side == 0], support.values[:, support.side != 0]
    assert np.isin(inside, values).all()
    assert (
        support.locate(inside.ravel()).reshape(inside.shape) == np.flatnonzero(support.side == 0)
    ).all()
    outside = outside[~np.isnan(outside)]
    assert not np.any(outside % 1)
    assert values.min() < 0 or (outside >= 0).all()


def rare_without_response(data):
    return data.assign(g=data["g"].mask(data["z"] > 2, "rare"), y=data["y"].mask(data["z"] > 2))


@pytest.mark.parametrize(
    ("formula", "change", "options", "message"),
    [
        ("y ~ x", None, {"method": "forest"}, "one likelihood model"),
        ("ill ~ x", None, {"method": ["glm", "firth"]}, "one likelihood model"),
        ("y ~ x", None, {"cv": 5}, "no case could be held out"),
        ("y ~ x", None, {"na_action": ms.multiple(2, "incme")}, "income"),
        ("y ~ x + z", lambda d: d.assign(z=np.nan), {}, "No case has a value of 'z'"),
        (
            "y ~ x",
            lambda d: d.assign(k=d.index.map("p{}".format)),
            {"na_action": ms.multiple(2, "k")},
            "'k' has 300 levels",
        ),
        ("y ~ x + z + total", lambda d: d.assign(total=d["x"] + d["z"]), {}, "determine 'total'"),
        ("I(y - x) ~ x", None, {}, "'x' has missing values and is on both sides"),
        ("y ~ x + g", rare_without_response, {}, "some level of 'g'"),
        ("y ~ x + factor(debt) * factor(site)", None, {}, "limits are 500 columns"),
    ],
)
def test_what_cannot_be_imputed_is_refused_by_name(formula, change, options, message):
    data = (change or pd.DataFrame)(holed(cohort(), "x"))
    with pytest.raises(ms.MushstatError, match=message):
        ms.fit(formula, data, **{"method": "glm", "na_action": FEW, **options})


@pytest.mark.parametrize("options", [{"m": 1}, {"m": 2.5}, {"m": 5000}, {"auxiliary": [1]}])
def test_a_bad_request_is_refused(options):
    with pytest.raises(ms.MushstatError, match=next(iter(options))):
        ms.multiple(**options)


def test_an_estimator_does_without_its_default_folds():
    data = holed(cohort(), "x")
    estimator = ms.Regressor(method="glm", na_action=FEW).fit(data[["x", "z"]], data["y"])
    assert np.allclose(estimator.model_.coef(), ms.lm("y ~ x + z", data, na_action=FEW).coef())


def test_an_auxiliary_date_is_a_number_of_days():
    data = holed(cohort().assign(days=lambda d: (100 * d["z"]).round()), "x", "days")
    data["seen"] = pd.Timestamp("1970-01-01") + pd.to_timedelta(data["days"], "D")
    by_date, by_days = (
        ms.lm("y ~ x", data, na_action=ms.multiple(3, name)) for name in ("seen", "days")
    )
    assert np.allclose(by_date.predict(cohort()[["x"]]), by_days.predict(cohort()[["x"]]))
    assert by_date.imputations()[0]["seen"].isin(data["seen"].dropna()).mean() > 0.95
