"""Pooled fits: against mice on its own completed tables, and against fits to each table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mushstat as ms
from mushstat.imputation.imputer import Imputer
from tests.data import frozen, public
from tests.imputation.test_imputing import FEW, clustered, cohort, holed

MICE = frozen("pooling")


@pytest.fixture
def air(monkeypatch):
    """Fits to airquality, with mice's values in place of those that would be drawn."""
    data = public("datasets", "airquality")

    def draw(imputer, number):
        lines = imputer.imputations.rows.position
        return {
            name: np.array(MICE["drawn"][name][number], float)[np.argsort(lines[data[name].isna()])]
            for name in imputer.imputations.gaps
        }

    monkeypatch.setattr(Imputer, "draw", draw)
    return lambda formula, family: ms.glm(formula, data, family, na_action=ms.multiple(7))


@pytest.mark.parametrize("model", MICE["models"])
def test_coefficients_and_tests_are_mices(air, model):
    expected = MICE["models"][model]
    fit = air(expected["formula"], expected["family"])
    for name, values in expected["tidy"].items():
        assert_allclose(fit.tidy()[name], values, rtol=1e-8, err_msg=name)
    test = ms.anova(air(expected["smaller"], expected["family"]), fit).iloc[0]
    assert_allclose(test[list(expected["d1"])], list(expected["d1"].values()), rtol=1e-8)


def test_term_tests_and_r_squared_are_mices(air):
    expected = MICE["models"]["linear"]
    fit = air(expected["formula"], "gaussian")
    tests = fit.anova()
    assert tests.loc["factor(Month)"].to_dict() == pytest.approx(expected["d1"], rel=1e-8)
    assert tests.loc["Solar.R", "p_value"] == pytest.approx(fit.tidy().loc["Solar.R", "p_value"])
    assert fit.glance()["r_squared"].item() == pytest.approx(expected["r_squared"], rel=1e-8)
    assert fit.glance()[["aic", "deviance"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("response", "method"), [("y", "lm"), ("stage", "ordinal"), ("stage", "glm")]
)
def test_a_line_is_tested_against_a_curve_however_that_is_written(response, method):
    data = holed(cohort(), "x")
    line, powers, basis = (
        ms.fit(f"{response} ~ g + {terms}", data, method, na_action=FEW)
        for terms in ("x", "x + I(x^2)", "poly(x, 2)")
    )
    expected = powers.anova().loc["I(x^2)"]
    assert_allclose(ms.anova(line, powers).iloc[0], expected)
    if method == "lm":  # A linear model's draws do not depend on the basis.
        assert_allclose(ms.anova(basis, line).iloc[0], expected, rtol=1e-4)
    with pytest.raises(ms.MushstatError, match="not nested"):
        ms.anova(ms.fit(f"{response} ~ z", data, method, na_action=FEW), powers)


def rubin(estimates, errors):
    estimates, m = np.array(estimates), len(estimates)
    variance = np.mean(np.square(errors), axis=0) + (1 + 1 / m) * estimates.var(axis=0, ddof=1)
    return estimates.mean(axis=0), np.sqrt(variance)


def assert_pools(pooled, formula, **options):
    fits = [ms.fit(formula, table, cv=None, **options) for table in pooled.imputations()]
    each = [fit.tidy() for fit in fits]
    expected = rubin(*([table[name] for table in each] for name in ("estimate", "std_error")))
    assert_allclose(pooled.tidy()[["estimate", "std_error"]].T, expected, rtol=1e-6)
    assert (
        pooled.tidy()["df"]
        < np.max([table.get("df", 1e9 + 0 * table["estimate"]) for table in each], axis=0)
    ).all()
    return fits


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("stage ~ x * g", {"method": "ordinal"}),
        ("stage ~ x + g", {"method": "glm"}),
        ("ill ~ x + g", {"method": "firth"}),
        ("ill ~ x + g", {"method": "glm", "groups": "site"}),
        (
            "ill ~ x",
            {"method": "glm", "sampling_weights": "years", "strata": "w", "groups": "site"},
        ),
        ("y ~ x + g", {"method": "lm", "covariance": "robust", "precision_weights": "years"}),
    ],
)
def test_any_model_is_pooled_from_the_fits_to_its_tables(formula, options):
    data = holed(cohort(), "x", "g")
    assert_pools(ms.fit(formula, data, na_action=FEW, **options), formula, **options)


@pytest.fixture(scope="module")
def pooled():
    return ms.glm("ill ~ x * g + z", holed(cohort(400), "x", "g", "ill"), na_action=ms.multiple(5))


def test_ratios_are_pooled_on_the_log_scale(pooled):
    tables = pooled.imputations()
    table = pooled.table(crude=True, formatted=False)
    for prefix, formula in (("", "ill ~ x * g + z"), ("crude_", "ill ~ z")):
        slopes = [ms.glm(formula, each).coef()["z"] for each in tables]
        assert table.loc["z", f"{prefix}estimate"].item() == pytest.approx(np.exp(np.mean(slopes)))
    crude = [ms.glm("ill ~ g", each).coef()["g[T.b]"] for each in tables]
    assert table.loc[("g", "b"), "crude_estimate"] == pytest.approx(np.exp(np.mean(crude)))
    sizes = table.loc["g"].loc[["a", "b", "c"], "n"]
    assert sizes.sum() == pooled.nobs == 400
    assert_allclose(sizes, pd.concat(tables)["g"].value_counts().sort_index() / 5, atol=1)
    slope = pooled.contrasts("x", by="g").iloc[0]
    ratio = pooled.tidy(exponentiate=True).loc["x"]
    assert slope["conf_low"] == pytest.approx(ratio["conf_low"])


def test_predictions_and_effects_follow_the_pooled_coefficients(pooled):
    new, b = pd.DataFrame({"x": [0.5, np.nan], "g": "b", "z": 1.0}), pooled.coef()
    eta = b["Intercept"] + b["g[T.b]"] + b["z"] + 0.5 * (b["x"] + b["x:g[T.b]"])
    assert_allclose(pooled.predict_proba(new)["yes"], [1 / (1 + np.exp(-eta)), np.nan])
    row = pooled.augment(new).iloc[0]
    assert row["conf_low"] < row["probability"] < row["conf_high"]
    everyone = pd.concat(pooled.imputations()).assign(g="c")
    risk = pooled.predict_proba(everyone)["yes"].mean()
    assert pooled.effects("g").loc["c", "risk"] == pytest.approx(risk)
    assert pooled.evaluate(cohort(200, seed=5)).loc["auc", "estimate"] > 0.6


def test_imputations_share_their_knots():
    data = holed(cohort(), "x")
    fit = ms.lm("y ~ ns(x, 2)", data, na_action=FEW)
    low, middle, high = data["x"].quantile([0, 0.5, 1])
    assert_pools(
        fit, f"y ~ ns(x, knots={middle}, lower_bound={low}, upper_bound={high})", method="lm"
    )


@pytest.mark.parametrize(
    "verb",
    [
        lambda m: m.vif(),
        lambda m: m.confint("profile"),
        lambda m: m.augment(),
        lambda m: m.to_statsmodels(),
        lambda m: m.evaluate(),
        lambda m: m.roc(),
        lambda m: m.importance("permutation"),
        lambda m: m.plot("residuals"),
    ],
)
def test_verbs_without_a_pooled_meaning_say_so(pooled, verb):
    with pytest.raises(ms.MushstatError, match="pooled over multiple imputations"):
        verb(pooled)


def test_the_summary_and_checks_speak_of_the_imputation(pooled):
    text = " ".join(pooled.summary().split())
    assert "imputed 5 times" in text
    assert "no deviance" in text
    assert pooled.check()["detail"].str.contains("median of 5 imputed tables").all()


def test_separation_in_some_tables_leaves_no_pooled_estimate():
    data = cohort(120)
    data["g"] = np.where(np.arange(120) < 4, "rare", data["g"])
    data["ill"] = data["ill"].mask(data["g"] == "rare", "no").mask(np.arange(120) < 1)
    with pytest.warns(ms.MushstatWarning, match=r"of the 20 imputations: Separation.*firth"):
        table = ms.glm("ill ~ x + g", data, na_action="multiple").tidy()
    assert table["std_error"].isna().tolist() == [name == "g[T.rare]" for name in table.index]
    assert np.isfinite(ms.fit("ill ~ x + g", data, "firth", na_action=FEW).coef()).all()


def test_a_cell_that_only_some_tables_fill_has_no_pooled_estimate():
    data = cohort(200).assign(h=lambda d: np.where((d["z"] > 1) & (d["g"] != "c"), "q", "p"))
    data.iloc[:80, data.columns.get_loc("h")] = None
    with pytest.warns(ms.MushstatWarning, match="of the 40 imputations: Aliased"):
        fit = ms.lm("y ~ x + g * h", data, na_action="multiple")
    assert fit.coef().index[fit.coef().isna()].tolist() == ["g[T.c]:h[T.q]"]
    assert np.isfinite(fit.tidy().loc["x", "std_error"])


@pytest.mark.parametrize(
    ("na_action", "share", "words"),
    [
        ("omit", 0.2, "na_action='multiple'"),
        ("omit", 0.05, None),
        ("keep", 0.05, "ignore the filling"),
        ("impute", 0.05, "ignore the filling"),
    ],
)
def test_other_policies_say_what_they_cost(na_action, share, words):
    text = " ".join(
        str(ms.lm("y ~ x", holed(cohort(), "x", share=share), na_action=na_action)).split()
    )
    assert words in text if words else "multiple" not in text


def test_a_mixed_model_is_pooled_with_its_variances_and_groups():
    data, formula = holed(clustered(2, 40), "x"), "y ~ x + level + (1 | site)"
    pooled = ms.lm(formula, data, na_action=FEW)
    fits = assert_pools(pooled, formula, method="lm")
    variances = np.mean([fit.variance_components()["variance"] for fit in fits], axis=0)
    assert_allclose(pooled.variance_components()["variance"], variances)
    each = [fit.random_effects() for fit in fits]
    expected = rubin(*([table[name] for table in each] for name in ("estimate", "std_error")))
    assert_allclose(pooled.random_effects()[["estimate", "std_error"]].T, expected, atol=1e-9)
    new = data.dropna()[:5]
    assert_allclose(pooled.predict(new), np.mean([fit.predict(new) for fit in fits], axis=0))


def test_a_random_slope_on_an_incomplete_variable_is_refused():
    data = holed(clustered(2, 40), "x")
    with pytest.raises(ms.MushstatError, match=r"'x' has missing values.*\(x \| site\)"):
        ms.lm("y ~ x + (x | site)", data, na_action=FEW)


def test_a_completely_separated_fit_has_no_tests():
    data = holed(cohort(60).assign(high=lambda d: d["z"] > 0), "x")
    with pytest.warns(ms.MushstatWarning, match="Separation"):
        fit = ms.glm("high ~ z + g + x", data, na_action=FEW)
    assert fit.anova()["p_value"].isna().all()
    assert fit.table(formatted=False)["p_term"].isna().all()
