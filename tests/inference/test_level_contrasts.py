import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mushstat as ms
from mushstat.inference.level_contrasts import level_estimates
from tests.regressions import LEVELS, fit, housing


def ratios(m):
    table = level_estimates(m._study, m._study.selected)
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


@pytest.mark.parametrize("terms", ["Infl * Type", "Type / Infl", "x * Infl", "ns(x, 2) + Infl"])
@pytest.mark.parametrize(
    ("response", "method"), [("Cont", "glm"), ("Sat", "glm"), ("Sat", "ordinal")]
)
def test_the_lines_are_the_regression_tables(terms, response, method):
    data = housing().assign(x=lambda d: np.random.default_rng(0).normal(size=len(d)))
    m = fit(f"{response} ~ {terms}", data, method, weights="Freq")
    table = m.table(formatted=False)
    assert ratios(m)["level"].tolist() == table.index.get_level_values("level").tolist()
    assert_allclose(ratios(m)["odds_ratio"], table["estimate"])


@pytest.mark.parametrize("response", ["Cont", "Sat"])
def test_a_vanishing_penalty_gives_the_likelihoods_ratios(response):
    formula, grid = f"{response} ~ Infl * Type", {"penalty": 1e-7, "mixture": 0}
    net = ratios(fit(formula, housing(), "elastic_net", grid=grid, weights="Freq"))
    expected = ratios(fit(formula, housing(), weights="Freq"))
    assert_allclose(net["odds_ratio"], expected["odds_ratio"], rtol=1e-2)


def test_cells_are_set_against_the_first_that_has_cases():
    data = housing().query("Infl != 'High' or Type != 'Apartment'")
    table = ratios(fit("Cont ~ Infl:Type", data, weights="Freq", warns="Aliased"))
    counts = data.pivot_table("Freq", ["Type", "Infl"], "Cont", "sum")
    odds = counts["Low"] / counts["High"]
    assert table["note"].tolist() == ["aliased", *[""] * 11]
    assert_allclose(table["odds_ratio"][1:], odds / odds.iloc[0])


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
