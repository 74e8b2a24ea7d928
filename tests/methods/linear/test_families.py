"""Numbers, counts and trials in the likelihood models: precision, edge cases and invariances."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import mushstat as ms
from tests.data import frozen, public
from tests.regressions import expanded, fit

KINDS = [
    ("gaussian", None),
    ("gaussian", "log"),
    ("gamma", "log"),
    ("quasipoisson", None),
    ("negative_binomial", None),
]


def counts(seed=0, n=120):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "g": rng.choice(list("abc"), n),
            "x": rng.integers(0, 5, n),
            "t": rng.choice([1.0, 2.5], n),
            "n": rng.integers(1, 4, n),
            "site": np.arange(n) % 12,
        }
    )
    mean = data["t"] * np.exp(1 + 0.2 * data["x"] + 0.5 * (data["g"] == "b"))
    return data.assign(y=1 + rng.negative_binomial(3, 3 / (3 + mean)))


def exact_least_squares(x, y):
    """The estimates and their variances, in rational arithmetic."""
    x, y = (np.vectorize(Fraction, otypes=[object])(np.asarray(a, float)) for a in (x, y))
    width = x.shape[1]
    table = np.hstack([x.T @ x, np.eye(width, dtype=int).astype(object)])
    for column in range(width):
        table[column] /= table[column, column]
        others = np.arange(width) != column
        table[others] -= np.outer(table[others, column], table[column])
    inverse = table[:, width:]
    estimates = inverse @ (x.T @ y)
    variance = np.sum((y - x @ estimates) ** 2) / (len(y) - width)
    return estimates.astype(float), np.sqrt((inverse.diagonal() * variance).astype(float))


def digits(found, exact):
    """The whole digits to which the worst value is right."""
    return int(-np.log10(np.max(np.abs(np.asarray(found) / exact - 1)) + 1e-16))


def test_longley_to_as_many_digits_as_r():
    data, theirs = public("datasets", "longley"), frozen("nist")["longley"]
    x = np.c_[np.ones(16), data.drop(columns="Employed")]
    table = ms.lm("Employed ~ . + Year", data).tidy()
    for column, exact in zip(theirs, exact_least_squares(x, data["Employed"]), strict=True):
        assert digits(table[column], exact) >= digits(theirs[column], exact)


@pytest.mark.parametrize(("name", "ratio"), [("wampler1", 1), ("wampler2", 10)])
def test_wampler_to_as_many_digits_as_r(name, ratio):
    exact = [Fraction(1, ratio**power) for power in range(6)]
    y = [float(sum(b * x**power for power, b in enumerate(exact))) for x in range(21)]
    formula = "y ~ x + I(x^2) + I(x^3) + I(x^4) + I(x^5)"
    m = fit(formula, {"x": np.arange(21), "y": y}, "lm", warns="fit is perfect")
    exact = np.array(exact, dtype=float)
    assert digits(m.coef(), exact) >= digits(frozen("nist")[name], exact)
    assert (m.tidy()["std_error"] == 0).all()
    assert m.tidy()["p_value"].isna().all()
    assert m.anova()["p_value"].isna().all()


@pytest.mark.parametrize(("family", "link"), KINDS)
@pytest.mark.parametrize("covariance", ["model", "robust"])
def test_a_predictor_far_from_zero_changes_no_test(family, link, covariance):
    data, options = counts(), {"family": family, "link": link, "covariance": covariance}
    for formula, shift, rows in [("g + x", 1e14, slice(1, None)), ("x + I(x^2)", 2020, [2])]:
        near, far = (
            fit(f"y ~ {formula}", data.assign(x=data["x"] + s), **options) for s in (0, shift)
        )
        assert_allclose(*(m.tidy()["statistic"].iloc[rows] for m in (near, far)), rtol=1e-6)
        assert_allclose(*(m.augment()["conf_low"] for m in (near, far)), rtol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "quasipoisson"])
@pytest.mark.parametrize(
    ("terms", "shift"),
    [
        ("g * x", 1e14),
        ("x * C(g, Sum)", -1e14),
        ("x * z", 1e14),
        ("g * x * z", 1e14),
        ("x * ns(z, 2)", 1e14),
        ("g * (x + I(x^2))", 2020),
        ("g * (x + I(x^2) + I(x^3))", 2020),
    ],
)
def test_a_predictor_far_from_zero_changes_no_interaction(family, terms, shift):
    random, data = np.random.default_rng(0), counts()
    data = data.assign(x=random.integers(-9, 10, len(data)) * 1.0, z=random.random(len(data)))
    tables = [data.assign(x=data["x"] + each) for each in (0, shift)]
    near, far = fits = [fit(f"y ~ {terms}", each, family=family) for each in tables]

    assert_allclose(*(m.tidy()["statistic"].iloc[-1] for m in fits), rtol=1e-5)
    assert_allclose(*(m.anova()["statistic"].iloc[-1] for m in fits), rtol=1e-5)
    assert_allclose(near.predict(tables[0][:9]), far.predict(tables[1][:9]), rtol=1e-6)


@pytest.mark.parametrize(("family", "link"), [*KINDS[:4], ("gamma", "inverse")])
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_responses_units_change_no_test(family, link, unit):
    data = counts()
    plain, scaled = (
        fit("y ~ g + x", data.assign(y=data["y"] * u), family=family, link=link) for u in (1, unit)
    )
    assert_allclose(scaled.tidy()["statistic"][1:], plain.tidy()["statistic"][1:], rtol=1e-6)
    assert_allclose(scaled.anova(), plain.anova(), rtol=1e-6)


@given(st.integers(0, 1000), st.sampled_from(KINDS), st.sampled_from([None, "site"]))
def test_counts_equal_repeated_rows_in_any_order(seed, kind, groups):
    data, formula = counts(seed), "y ~ g + x + offset(log(t))"
    options = {"family": kind[0], "link": kind[1], "groups": groups, "covariance": "robust"}
    counted = fit(formula, data, weights="n", **options)
    repeated = fit(formula, expanded(data, "n").sample(frac=1, random_state=0), **options)
    for verb in (ms.Fit.tidy, ms.Fit.glance, lambda m: m.augment(data)):
        pd.testing.assert_frame_equal(verb(counted), verb(repeated))


@pytest.mark.parametrize("family", ["poisson", "quasipoisson", "negative_binomial"])
@pytest.mark.filterwarnings("ignore:Overdispersion")
def test_a_level_of_zeros_is_separation(family):
    data, formula = counts(), "y ~ g + x + offset(log(t))"
    data["y"] *= data["g"] != "c"
    m = fit(formula, data, warns="Separation.*g is 'c', the count is always 0", family=family)
    rest = fit(formula, data[data["g"] != "c"], family=family)
    assert m.coef()["g[T.c]"] == -np.inf
    assert_allclose(m.coef().drop("g[T.c]"), rest.coef(), rtol=1e-6)
    assert m.effects("g").loc["c", "mean"] == 0
    assert np.isfinite(m.confint("profile").loc["g[T.c]", "conf_high"])


@pytest.mark.parametrize("link", ["probit", "cloglog"])
@pytest.mark.parametrize("event", [0, 1])
def test_other_links_are_separated_where_the_logit_is(link, event):
    data = public("MASS", "birthwt")
    options = {"warns": "1 of 189 cases", "positive": event}
    logit, other = (fit("low ~ factor(ptl) + lwt", data, link=k, **options) for k in (None, link))
    assert np.array_equal(np.isinf(other.coef()), np.isinf(logit.coef()))


def test_overdispersion_is_named_and_its_remedies_work():
    herds, trials = public("lme4", "cbpp"), "cbind(incidence, size - incidence) ~ factor(period)"
    fit("y ~ g + x", counts(), warns="Overdispersion.*'quasipoisson' or 'neg", family="poisson")
    fit(trials, herds, warns="vary 2.2 times.*'quasibinomial'")
    fit(trials, herds, family="quasibinomial")
    fit(trials, herds, groups="herd")
    fit("y ~ g + x", counts(), family="poisson", covariance="robust")


@pytest.mark.parametrize("mean", [0.05, 5])
def test_poisson_counts_are_seldom_called_overdispersed(mean):
    rng, n_warned = np.random.default_rng(1), 0
    for _ in range(40):
        x = rng.normal(size=300)
        with ms.errors.held_warnings() as held:
            ms.glm("y ~ x", {"x": x, "y": rng.poisson(mean * np.exp(x))}, "poisson")
        n_warned += len(held)
    assert n_warned <= 2


def test_a_negative_binomial_without_overdispersion_is_poisson():
    data = counts().assign(y=np.random.default_rng(0).binomial(6, 0.5, 120))
    m = fit("y ~ x", data, warns="theta is infinite", family="negative_binomial")
    pd.testing.assert_frame_equal(m.tidy(), fit("y ~ x", data, family="poisson").tidy())
    assert m.glance()["theta"].item() == np.inf


def test_theta_is_not_lost_to_one_large_count():
    data = pd.concat([counts(), counts().head(1).assign(g="d", y=100_000)])
    row = fit("y ~ g", data, family="negative_binomial").glance().iloc[0]
    mean = data.groupby("g")["y"].transform("mean")
    best = optimize.minimize_scalar(
        lambda theta: -stats.nbinom.logpmf(data["y"], theta, theta / (theta + mean)).sum(),
        bounds=(0.1, 50),
    )
    assert_allclose(row[["theta", "log_likelihood"]], [best.x, -best.fun], rtol=1e-5)


def test_no_residual_degrees_of_freedom():
    data = {"x": [0.1, 0.5, 0.7], "y": [1.5, 2.0, 4.0]}
    m = fit("y ~ poly(x, 2)", data, "lm", warns="no residual degrees", covariance="robust")
    assert m.tidy().loc[:, "std_error":].isna().all(axis=None)
    assert_allclose(m.predict(data), data["y"])


@pytest.mark.parametrize("link", ["log", "identity"])
def test_a_fit_on_the_boundary_is_the_constrained_maximum(link):
    data, names = public("MASS", "birthwt").eval("lwt = lwt / 100"), ["smoke", "lwt", "ht", "ui"]
    data = data.assign(black=1 * (data["race"] == 2), other=1 * (data["race"] == 3))
    names += ["ptl", "black", "other"]
    m = fit(f"low ~ {' + '.join(names)}", data, warns="on the boundary", link=link)
    x, (low, high) = np.c_[np.ones(189), data[names]], (-50, 0) if link == "log" else (0, 1)

    def deviance(beta):
        risk = np.exp(x @ beta) if link == "log" else x @ beta
        return -2 * stats.bernoulli.logpmf(data["low"], risk.clip(1e-12, 1 - 1e-12)).sum()

    start, inside = np.eye(8)[0] * (high - 0.7), optimize.LinearConstraint(x, low, high)
    best = optimize.minimize(deviance, start, method="SLSQP", constraints=inside, tol=1e-10)
    assert m.glance()["deviance"].item() == pytest.approx(best.fun, abs=1e-5)
    assert_allclose(m.coef(), best.x, atol=1e-4)
    assert m.tidy()["std_error"].isna().all()
    assert m.predict_proba(data).stack().between(0, 1).all()


def test_an_impossible_mean_is_not_predicted():
    m = fit("mpg ~ wt", public("datasets", "mtcars"), family="gamma")
    with pytest.warns(ms.MushstatWarning, match="link='log'"):
        assert m.predict({"wt": [-5, 3]}).isna().tolist() == [True, False]


def test_every_verb_reads_the_offset():
    data = counts()
    m = fit("y ~ g + offset(log(t))", data, family="quasipoisson")
    totals = data.groupby("g")[["y", "t"]].sum()
    rates = totals["y"] / totals["t"]
    assert_allclose(m.predict({"g": list("abc"), "t": [10.0] * 3}), 10 * rates)
    assert_allclose(m.effects("g")["mean"], rates * data["t"].mean())
    ratios = m.tidy(exponentiate=True)[["estimate", "conf_low", "conf_high"]]
    assert_allclose(m.effects("g").loc[:, "ratio":][1:], ratios[1:])
    one, ten = (m.augment({"g": ["a"], "t": [t]})[["conf_low", "conf_high"]] for t in (1.0, 10.0))
    assert_allclose(ten, 10 * one)


@pytest.mark.parametrize("method", ["ordinal", "firth"])
def test_an_offset_shifts_its_own_slope(method):
    data = public("MASS", "birthwt")
    response = "ordered(race)" if method == "ordinal" else "low"
    plain = fit(f"{response} ~ age + smoke", data, method)
    shifted = fit(f"{response} ~ age + smoke + offset(age / 10)", data, method)
    assert_allclose(shifted.coef() + 0.1 * (plain.coef().index == "age"), plain.coef(), atol=1e-7)
    assert_allclose(shifted.predict_proba(data), plain.predict_proba(data), atol=1e-7)


def test_r_squared_without_an_intercept_is_labelled():
    m = ms.lm("mpg ~ 0 + wt", public("datasets", "mtcars"))
    assert m.glance().attrs["r_squared"] == "uncentred"
    assert "Uncentred R-squared (no intercept): 0.7197" in m._regression_summary()


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ g + x", {"family": "gaussian", "precision_weights": "t"}),
        ("y ~ g + offset(x)", {"family": "gaussian", "weights": "n"}),
        ("y ~ g + x", {"family": "gaussian", "covariance": "robust"}),
        ("y ~ g + x", {"family": "gamma"}),
        ("y ~ g + offset(log(t))", {"family": "negative_binomial"}),
        ("cbind(y, 3 * n) ~ g + x", {"family": "quasibinomial", "link": "cloglog"}),
    ],
)
def test_to_statsmodels(formula, options):
    m = fit(formula, counts(), **options)
    results, table = m.to_statsmodels(), m.tidy()
    ours = table[["estimate", "std_error", "p_value"]].T
    assert_allclose([results.params, results.bse, results.pvalues], ours, rtol=1e-5)


@pytest.mark.parametrize(
    ("formula", "method", "options", "message"),
    [
        ("y ~ x", "lm", {"family": "gamma"}, "least squares"),
        ("I(y > 9) ~ x", "firth", {"link": "probit"}, "only the binomial"),
        ("cbind(y, n) ~ x", "ordinal", {}, "no events out of trials"),
        ("g ~ x + offset(t)", "glm", {}, "belongs to none"),
        ("y ~ 0 + I(x - 2)", "glm", {"family": "gamma"}, "Keep the intercept"),
    ],
)
def test_refusals(formula, method, options, message):
    with pytest.raises(ms.MushstatError, match=message):
        fit(formula, counts(), method, **options)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("I(y * 1e-200) ~ x", {}, "too small to model"),
        ("y ~ x", {"offset": "x"}, "An offset goes in the formula"),
        ("y ~ x", {"method": "tree"}, "take no method"),
    ],
)
def test_lm_refuses_with_a_remedy(formula, options, message):
    with pytest.raises(ms.MushstatError, match=message):
        ms.lm(formula, counts(), **options)


def test_a_remedy_names_only_methods_that_take_numbers():
    m = ms.fit("y ~ x", counts(), "tree", family="gaussian", cv=2)
    with pytest.raises(ms.MushstatError, match=r"Fit with method='glm'\.$"):
        m.table()
    with pytest.raises(ms.MushstatError, match=r"Fit with method='glm' or 'elastic_net'\.$"):
        m.coef()
