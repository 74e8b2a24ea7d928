import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import mushstat as ms
from tests.data import public
from tests.regressions import births, expanded, fit, housing, two_by_two

Z = stats.norm.ppf(0.975)


def test_a_two_by_two_table_gives_the_textbook_intervals():
    data = pd.DataFrame({"g": list("aabb"), "y": [1, 0, 1, 0], "n": [11, 89, 30, 70]})
    table = fit("y ~ g", data, weights="n").effects("g")
    sides = np.array([0, -Z, Z])
    risk = special.expit(special.logit(0.3) + sides * np.sqrt(1 / 30 + 1 / 70))
    difference = 0.19 + sides * np.sqrt((0.3 * 0.7 + 0.11 * 0.89) / 100)
    ratio = 30 / 11 * np.exp(sides * np.sqrt(1 / 30 + 1 / 11 - 2 / 100))
    assert_allclose(table.loc["b"], [*risk, *difference, *ratio])
    assert_allclose(table.loc["a", ["risk", "difference", "ratio"]], [0.11, 0, 1])
    assert table.attrs["reference"] == "a"


def test_an_adjusted_difference_is_statsmodels_average_marginal_effect():
    data, formula = public("MASS", "birthwt"), "low ~ smoke + age + lwt"
    margins = smf.logit(formula, data).fit(disp=False).get_margeff(dummy=True)
    ours = fit(formula, data).effects("smoke").loc[1, "difference":"difference_high"]
    assert_allclose(ours, [margins.margeff[0], *margins.conf_int()[0]], rtol=1e-6)


@pytest.mark.parametrize(
    ("method", "grid"),
    [("glm", None), ("ordinal", None), ("knn", {"k": 200}), ("naive_bayes", None)],
)
def test_risks_are_mean_predictions(method, grid):
    cases = expanded(housing(), "Freq")
    m = ms.fit("Sat ~ Infl + Type + Cont", housing(), method, grid=grid, weights="Freq")
    risks = m.effects("Infl")["risk"]
    for level in ("Low", "High"):
        assert_allclose(
            risks.xs(level, level="Infl"), m.predict_proba(cases.assign(Infl=level)).mean()
        )


def test_ordinal_intervals_follow_the_delta_method():
    m = fit("Sat ~ Cont", housing(), "ordinal", weights="Freq")

    def middle(beta):
        return special.logit(special.expit(beta[2] - beta[0]) - special.expit(beta[1] - beta[0]))

    gradient = optimize.approx_fprime(m.coef().to_numpy(), middle)
    reach = Z * np.sqrt(gradient @ m.vcov().to_numpy() @ gradient)
    expected = special.expit(middle(m.coef().to_numpy()) + np.array([0, -reach, reach]))
    assert_allclose(m.effects("Cont").loc[("Medium", "Low")].iloc[:3], expected, rtol=1e-6)
    row = m.augment({"Cont": ["Low"]}).filter(like="_Medium").iloc[0]
    assert_allclose(row, expected, rtol=1e-6)


@pytest.mark.parametrize("term", ["relevel(g, 'b')", "C(g, Treatment('b'))"])
def test_the_formulas_reference_is_kept(term):
    assert_allclose(fit(f"y ~ {term}", two_by_two()).effects("g")["ratio"], [1 / 3, 1])


def test_values_of_numbers_and_missing_factors():
    data = public("MASS", "survey")
    m = fit("Sex ~ log(Pulse) + `M.I`", data, na_action="keep")
    pulse, table = data.dropna(subset="Sex")["Pulse"], m.effects("log(Pulse)")
    *values, missing = table.index
    assert (values[0], values[-1], missing) == (pulse.min(), pulse.max(), "(missing)")
    assert np.diff(values).max() < (pulse.max() - pulse.min()) / 6
    assert table.attrs["reference"] == pulse.median()
    assert m.effects("Pulse", at=[90, 60]).attrs["reference"] == 90
    assert m.effects("M.I").index.tolist() == ["Imperial", "Metric", "(missing)"]


def test_a_separated_level_has_a_certain_risk_and_no_interval():
    table = fit("y ~ g", two_by_two([0, 0, 0, 0, 0, 0, 1, 1]), warns="Separation").effects("g")
    assert_allclose(table[["risk", "difference", "ratio"]], [[0, 0, np.nan], [0.5, 0.5, np.inf]])
    assert table["conf_low"].isna().tolist() == [True, False]
    assert table["difference_low"].isna().all()


def test_a_risk_that_aliasing_leaves_arbitrary_is_nan():
    m = fit("y ~ g + h", two_by_two().assign(h=list("aaaabbbb")), warns="Aliased")
    with pytest.warns(ms.MushstatWarning, match="'a', 'b' is NaN"):
        assert m.effects("h")["risk"].isna().all()


@pytest.mark.parametrize(
    ("variable", "at", "message"),
    [
        ("smoek", None, "Did you mean 'smoke'"),
        (["age"], None, "needs a column"),
        ("age", ["old"], "finite numbers"),
        ("age", [], "finite numbers"),
        ("smoke", ["maybe"], "levels of 'smoke'"),
    ],
)
def test_refusals(variable, at, message):
    data = public("MASS", "birthwt").astype({"smoke": bool})
    with pytest.raises(ms.MushstatError, match=message):
        fit("low ~ smoke + age", data).effects(variable, at=at)


def test_default_values_lie_on_both_sides_of_a_step():
    risks = fit("low ~ I(lwt > 187) + age", births()).effects("lwt")["risk"]
    assert risks.index[risks.diff().abs() > 1e-12].tolist() == [189]
    assert 187 in risks.index


@pytest.mark.parametrize("method", ["glm", "tree"])
def test_by_is_set_in_every_case_too(method):
    data = births()
    m = ms.fit("low ~ smoke * race + lwt", data, method, cv=2)
    for (race, smoke), risk in m.effects("smoke", by="race")["risk"].items():
        assert_allclose(risk, m.predict_proba(data.assign(smoke=smoke, race=race))[1].mean())
    for weight, risk in m.effects("smoke", [1], "lwt")["risk"].xs(1, level="smoke").items():
        assert_allclose(risk, m.predict_proba(data.assign(smoke=1, lwt=weight))[1].mean())


def test_an_offset_follows_its_column():
    data = public("MASS", "Insurance")
    m = ms.glm("Claims ~ Age + Group + factor(District) + offset(log(Holders))", data, "poisson")
    means = m.effects("Holders", [100, 1000])
    assert_allclose(means["mean"].iloc[0], m.predict(data.assign(Holders=100)).mean())
    assert_allclose(means["ratio"], [1, 10])


@pytest.mark.parametrize("variable", ["age", "race"])
def test_the_plot_draws_each_series_with_its_intervals(variable):
    m = fit("low ~ ns(age, 2) * smoke + race", births())
    at = [15, 25, 40] if variable == "age" else None
    axes = m.plot("effects", Figure().add_subplot(), variable=variable, at=at, by="smoke")
    risks = m.effects(variable, at, "smoke")["risk"]
    drawn = [line.get_ydata() if at else line.get_xdata() for line in axes.lines[:2]]
    assert_allclose(np.ravel(drawn), risks)
    assert len(axes.collections) == 2
    assert [text.get_text() for text in axes.get_legend().texts] == ["smoke = 0", "smoke = 1"]


def test_the_plot_of_residuals_has_each_case_or_bins_of_classes():
    linear = ms.lm("bwt ~ lwt + age", births())
    points = linear.plot("residuals", Figure().add_subplot()).collections[0].get_offsets()
    assert_allclose(np.sort(points[:, 1]), np.sort(linear.augment()["residual"]))
    axes = fit("low ~ race", births()).plot("residuals", Figure().add_subplot())
    shares = births().groupby("race", observed=True)["low"].mean().sort_values()
    assert_allclose(axes.lines[0].get_xydata(), np.c_[shares, np.zeros(3)], atol=1e-9)


def test_a_large_table_is_averaged_over_a_sample_of_its_cases():
    random, n = np.random.default_rng(0), 25_000
    data = pd.DataFrame({"x": random.normal(size=n), "z": random.normal(size=n)})
    data = data.assign(y=data["x"] + data["z"], n=np.where(data["z"] > 0, 5, 1))
    m = ms.fit("y ~ x + z", data, "elastic_net", weights="n", cv=2)
    exact = [np.average(m.predict(data.assign(x=x)), weights=data["n"]) for x in (0, 1)]
    table = m.effects("x", at=[0, 1])

    assert 1e-9 < abs(table["mean"].iloc[0] - exact[0]) < 0.03
    assert_allclose(table["difference"].iloc[1], exact[1] - exact[0])


def test_means_of_opposite_sign_have_no_ratio():
    x = np.linspace(-1, 1, 21)
    table = ms.lm("y ~ x", {"x": x, "y": x + np.cos(9 * x) / 9}).effects("x", at=[-1, -0.5, 1])
    assert table["ratio"].isna().tolist() == [False, False, True]
