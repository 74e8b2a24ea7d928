"""Contrasts against emmeans, and the rest against direct computations in R."""

import warnings
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import mushstat as ms
from tests.data import frozen, public
from tests.regressions import LEVELS, births, fit, housing, world_values

R = frozen("effects")
FIGURES = ["estimate", "conf_low", "conf_high"]
ARGUMENTS = {
    "probit": {"link": "probit"},
    "gamma": {"family": "gamma", "link": "log"},
    "ordinal": {"method": "ordinal"},
    "multinomial": {"weights": "Freq"},
}


def claims():
    data = public("MASS", "Insurance")
    ranked = {name: ms.ordered(data[name], data[name].unique()) for name in ("Group", "Age")}
    return data.assign(District=ms.factor(data["District"]), **ranked)


def tenants():
    data = housing()
    own = {name: ms.factor(data[name], data[name].unique()) for name in ("Type", "Cont")}
    return data.assign(Infl=ms.factor(data["Infl"], LEVELS), **own)


DATA = {
    "births": births,
    "claims": claims,
    "jobs": lambda: public("carData", "Prestige").dropna(),
    "values": world_values,
    "tenants": tenants,
    "pupils": lambda: public("MASS", "quine"),
    "herds": lambda: public("lme4", "cbpp").astype({"period": "category"}),
}


@cache
def fitted(number):
    study = R["studies"][number]
    arguments = ARGUMENTS.get(study["family"], {"family": study["family"]})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Aliased")
        return fit(study["formula"], DATA[study["data"]](), **arguments)


def each(part):
    return [
        pytest.param(number, answer, id=f"{study['family']}-{answer['variable']}")
        for number, study in enumerate(R["studies"])
        for answer in study[part]
    ]


def assert_figures(number, table, answer):
    is_ratio = R["studies"][number]["family"] not in ("gaussian", "probit")
    found = np.log(table[FIGURES]) if is_ratio else table[FIGURES]
    assert_allclose(found.T, [answer[name] for name in FIGURES], rtol=1e-6, atol=1e-7)
    assert_allclose(table["p_value"], answer["p_value"], rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(("number", "answer"), each("contrasts"))
def test_contrasts_are_emmeans(number, answer):
    # emmeans' first stratum varies fastest.
    by = answer["by"][::-1] if isinstance(answer["by"], list) else answer["by"]
    table = fitted(number).contrasts(answer["variable"], by, answer["pairs"], at=answer["at"])
    assert_figures(number, table, answer)
    if answer["p_adjusted"]:
        assert_allclose(table["p_adjusted"], answer["p_adjusted"], rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(("number", "answer"), each("crude"))
def test_crude_estimates_are_separate_fits(number, answer):
    table = fitted(number).table(crude=True, formatted=False).filter(like="crude_")
    table = table.xs(answer["variable"], level="variable").dropna()
    assert_figures(number, table.rename(columns=lambda name: name[6:]), answer)


@pytest.mark.parametrize(("number", "answer"), each("effects"))
def test_effects_follow_the_delta_method(number, answer):
    m, family = fitted(number), R["studies"][number]["family"]
    table = m.effects(answer["variable"], answer["at"], answer["by"])
    table = table.loc["About Right"] if family == "ordinal" else table
    mean, error = np.array(answer["mean"]), np.array(answer["mean_error"])
    df = m.tidy().get("df", [np.inf])
    reach = stats.t.ppf(0.975, min(df))
    if "risk" in table:
        high = special.expit(special.logit(mean) + reach * error / mean / (1 - mean))
    else:
        high = mean + reach * error if family == "gaussian" else mean * np.exp(reach * error / mean)
    assert_allclose(table.iloc[:, [0, 2]].T, [mean, high], rtol=1e-6)
    differences = (table["difference_high"] - table["difference"]).fillna(0)
    ratios = np.log(table["ratio_high"] / table["ratio"]).fillna(0)
    assert_allclose(differences / reach, answer["difference_error"], rtol=1e-6)
    assert_allclose(ratios / reach, answer["log_ratio_error"], rtol=1e-6)


def test_proportional_odds_is_nominal_test():
    formula = "poverty ~ gender + religion + degree + country + age"
    m, answer = fit(formula, world_values(), "ordinal"), R["checks"]["proportional_odds"]
    table = m.check().query("check == 'proportional_odds'").set_index("variable")
    assert_allclose(table[["statistic", "df"]].T, list(answer.values()), rtol=1e-6)
    assert table.loc["country", "failed"]
    assert "method='glm'" in table.loc["country", "detail"]
    assert "not proportional for country" in m.summary()


def test_checks_of_a_linear_model():
    table = ms.lm("prestige ~ income + education + type", DATA["jobs"]()).check().set_index("check")
    assert_allclose(table.loc["linearity", "statistic"], R["checks"]["linearity"], rtol=1e-6)
    found = table.loc["equal_variance", ["statistic", "df", "p_value"]].astype(float)
    assert_allclose(found, R["checks"]["equal_variance"], rtol=1e-6)
    assert_allclose(table.loc["influence", "statistic"], R["checks"]["influence"], rtol=1e-6)


def test_dispersion_is_pearsons():
    row = (
        fit("Days ~ Eth + Age", DATA["pupils"](), family="poisson", warns="Overdisp")
        .check()
        .iloc[0]
    )
    assert_allclose([row["statistic"], row["df"]], R["checks"]["dispersion"], rtol=1e-6)
    assert row["failed"]
