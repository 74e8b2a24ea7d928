import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mushstat as ms
from mushstat.inference.coefficients import exponentiated
from mushstat.inference.level_contrasts import level_estimates
from tests.regressions import LEVELS, fit, housing


def ratios(m):
    table = exponentiated(level_estimates(m._study, m._study.selected))
    return table.rename(columns={"estimate": "odds_ratio"})


@pytest.mark.parametrize("terms", ["Infl", "C(Infl, Sum)", "C(Infl, Helmert)"])
@pytest.mark.parametrize(
    ("response", "method"), [("Cont", "firth"), ("Sat", "glm"), ("Sat", "ordinal")]
)
def test_any_contrast_gives_the_treatment_contrasts_ratios(terms, response, method):
    data = housing().assign(Infl=lambda d: ms.ordered(d["Infl"], LEVELS))
    table = ratios(fit(f"{response} ~ {terms}", data, method, weights="Freq"))
    tidy = fit(f"{response} ~ factor(Infl)", data, method, weights="Freq").tidy(exponentiate=True)
    expected = tidy[tidy["variable"] != "Intercept"].rename(columns={"estimate": "odds_ratio"})
    columns = ["odds_ratio", "conf_low", "conf_high", "p_value"]
    assert_allclose(table.loc[~table["reference"], columns], expected[columns], rtol=1e-6)
    assert table["level"].tolist()[:3] == LEVELS
    assert (table.loc[table["reference"], "odds_ratio"] == 1).all()
    assert ("class" in table) == (method == "glm")


def assert_as_treatment(data, response, method, terms):
    """The ratios under `terms` are the coefficients of the same model with unordered factors."""
    graded = data.assign(Infl=ms.ordered(data["Infl"], LEVELS))
    plain = data.assign(Infl=ms.factor(data["Infl"], LEVELS))
    table = ratios(fit(f"{response} ~ {terms}", graded, method, weights="Freq"))
    tidy = fit(f"{response} ~ {terms}", plain, method, weights="Freq").tidy(exponentiate=True)
    expected = tidy[tidy["variable"] != "Intercept"].rename(columns={"estimate": "odds_ratio"})
    table, columns = table[~table["reference"]], ["odds_ratio", "conf_low", "conf_high", "p_value"]
    assert table["level"].tolist() == expected["level"].tolist()
    assert_allclose(table[columns], expected[columns], rtol=1e-5)


@pytest.mark.parametrize(
    "terms", ["Infl * Type", "Type / Infl", "x * Infl", "Infl / x", "(x + Infl) * Type"]
)
@pytest.mark.parametrize(
    ("response", "method"), [("Cont", "glm"), ("Sat", "glm"), ("Sat", "ordinal")]
)
def test_an_interaction_with_an_ordered_factor_is_told_level_by_level(terms, response, method):
    data = housing().assign(x=lambda d: np.random.default_rng(0).normal(size=len(d)))
    assert_as_treatment(data, response, method, terms)


@pytest.mark.filterwarnings("ignore:Aliased")
@pytest.mark.parametrize(
    ("response", "method"), [("Cont", "glm"), ("Sat", "glm"), ("Sat", "ordinal")]
)
def test_an_empty_cell_costs_only_its_own_ratio(response, method):
    data = housing().query("Infl != 'Medium' or Type != 'Terrace'")
    assert_as_treatment(data, response, method, "Infl * Type")


def test_a_missing_indicator_has_one_row():
    data = housing().assign(x=lambda d: np.where(d.index % 5, d.index % 7, np.nan))
    m = fit("Cont ~ x * Type", data, weights="Freq", na_action="keep")
    table = ratios(m).query("not reference")
    assert table["level"].tolist() == m.tidy()["level"].tolist()[1:]
    assert_allclose(table["odds_ratio"], np.exp(m.coef()[1:]))


def test_separation_in_an_ordered_factor_spares_its_other_levels():
    g = ms.ordered(list("aaaabbbbcc"), list("abc"))
    data = pd.DataFrame({"g": g, "y": [0, 0, 0, 1, 0, 1, 1, 1, 1, 1]})
    table = ratios(fit("y ~ g", data, warns="Separation"))
    assert_allclose(table["odds_ratio"], [1, 9, np.inf])
    assert table["note"].tolist() == ["", "", "separated"]
    assert table["p_value"].notna().tolist() == [False, True, False]


def test_the_elastic_net_has_ratios_without_intervals():
    grid = {"penalty": 0.001, "mixture": 1}
    m = fit("Cont ~ Type", housing(), "elastic_net", grid=grid, weights="Freq")
    assert_allclose(ratios(m)["odds_ratio"], [1, *np.exp(m.coef()[1:])])
    assert ratios(m)["conf_low"].isna().all()


def test_no_predictors_no_rows():
    assert ratios(fit("Cont ~ 1", housing())).empty
