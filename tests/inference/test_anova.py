import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import special, stats

import mushstat as ms
from tests.data import public
from tests.regressions import expanded, fit, housing, two_by_two


@pytest.fixture
def birthwt():
    return public("MASS", "birthwt")


def test_a_separated_term_still_has_its_likelihood_ratio_test():
    table = fit("y ~ g", two_by_two([0, 0, 1, 1, 1, 1, 1, 1]), warns="Separation").anova()
    expected = stats.chi2_contingency([[2, 2], [0, 4]], correction=False, lambda_=0)
    assert_allclose(table.loc["g"], [expected.statistic, 1, expected.pvalue])


def test_firths_test_keeps_the_larger_models_penalty():
    # In a saturated model the penalty is half a case more in each cell.
    cells = np.array([[2, 2], [0, 4]]) + 0.5
    expected = stats.chi2_contingency(cells, correction=False, lambda_=0).statistic
    data = two_by_two([0, 0, 1, 1, 1, 1, 1, 1])
    big, small = fit("y ~ g", data, "firth"), fit("y ~ 1", data, "firth")
    assert big.anova()["statistic"].item() == pytest.approx(expected)
    assert ms.anova(small, big)["statistic"].item() == pytest.approx(expected)
    assert big.anova().attrs["test"] == "penalised likelihood ratio"


def test_a_missing_indicator_is_tested_with_its_predictor():
    data = public("MASS", "Pima.tr2")
    big = fit("type ~ glu + bp", data, na_action="keep")
    drop = fit("type ~ glu", data).glance()["deviance"] - big.glance()["deviance"]
    assert_allclose(big.anova().loc["bp", ["statistic", "df"]], [drop.item(), 2])
    assert big.vif()["df"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("small", "big"),
    [
        ("age", "age + smoke * ht"),
        ("1", "C(race)"),
        ("race", "C(race) + lwt"),
        ("is_white + lwt", "lwt + C(race)"),
        ("lwt - 1", "lwt + smoke"),
    ],
)
def test_two_formulas_as_statsmodels_tests_them(birthwt, small, big):
    data = birthwt.eval("is_white = race == 1")
    ours = [fit(f"low ~ {terms}", data) for terms in (small, big)]
    less, more = (smf.logit(f"low ~ {terms}", data).fit(disp=False) for terms in (small, big))
    statistic, df = 2 * (more.llf - less.llf), len(more.params) - len(less.params)
    expected = [statistic, df, special.chdtrc(df, statistic), -2 * less.llf, -2 * more.llf]
    assert_allclose(ms.anova(*ours).iloc[0], expected)
    assert_allclose(ms.anova(*reversed(ours)).iloc[0], expected)


@pytest.mark.parametrize("method", ["glm", "ordinal"])
@pytest.mark.parametrize("groups", [None, "Type"])
def test_two_formulas_agree_with_the_terms_test_however_the_cases_are_written(method, groups):
    shuffled = expanded(housing(), "Freq").sample(frac=1, random_state=1)
    small = fit("Sat ~ Infl", shuffled, method, groups=groups)
    big = fit("Sat ~ Cont + Infl", housing(), method, weights="Freq", groups=groups)
    assert_allclose(ms.anova(small, big).iloc[0, :-2], big.anova().loc["Cont"])


def test_refusals(birthwt):
    m = fit("low ~ age + smoke", birthwt)
    halves = [birthwt.iloc[start::2].reset_index(drop=True)[:94] for start in (0, 1)]
    for small, big, message in [
        (fit("low ~ lwt", birthwt), m, "not nested"),
        (fit("low ~ log(age)", birthwt), m, "not nested"),
        (fit("low ~ age", birthwt[1:]), m, "different cases: 188 and 189"),
        (fit("low ~ age", halves[0]), fit("low ~ age + ht", halves[1]), "different cases"),
        (fit("ht ~ age", birthwt), m, "different responses"),
        (fit("low ~ age", birthwt, "firth"), m, "different methods"),
        (fit("low ~ age", birthwt, groups="ftv"), m, "different groups"),
        (fit("low ~ age", birthwt, covariance="robust"), m, "different covariances"),
        ("low ~ age", m, "small must be a result of fit"),
    ]:
        with pytest.raises(ms.MushstatError, match=message):
            ms.anova(small, big)


def test_copies_within_a_cluster_add_no_evidence(birthwt):
    once = birthwt.assign(mother=range(189))
    single, copied = (
        fit("low ~ factor(race) + smoke", data, groups="mother")
        for data in (once, pd.concat([once] * 5))
    )
    pd.testing.assert_frame_equal(single.anova(), copied.anova())
    pd.testing.assert_frame_equal(single.tidy(), copied.tidy())


def test_clusters_say_nothing_of_their_own_effects(birthwt):
    m = fit("low ~ factor(race)", birthwt, warns="fewer than three", groups="race")
    assert m.tidy()["p_value"].isna().all()
    assert m.anova()["p_value"].isna().all()


def test_multinomial_clusters_as_statsmodels():
    data = public("carData", "Womenlf").assign(y=lambda d: pd.factorize(d["partic"], sort=True)[0])
    options = {"groups": data["hincome"].to_numpy(), "use_correction": False}
    model = smf.mnlogit("y ~ children", data)
    expected = model.fit(disp=False, cov_type="cluster", cov_kwds=options).cov_params()
    n = data["hincome"].nunique()
    ours = fit("partic ~ children", data, groups="hincome", covariance="sandwich").vcov()
    assert_allclose(ours, expected * n / (n - 1), rtol=1e-6)


@pytest.mark.parametrize(("family", "link"), [("gaussian", None), ("gamma", "log")])
def test_formulas_with_a_dispersion_get_an_f_test(family, link):
    cars, options = public("datasets", "mtcars"), {"family": family, "link": link}
    small, big = (fit(f"mpg ~ {x}", cars, **options) for x in ("wt", "ns(wt, 2) + hp"))
    row, whole = ms.anova(small, big).iloc[0], big.glance().iloc[0]
    ratio = (row["deviance_small"] - row["deviance_big"]) / 2 / whole["dispersion"]
    expected = {"statistic": ratio, "df_denominator": 28, "p_value": stats.f.sf(ratio, 2, 28)}
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_each_negative_binomial_formula_has_its_own_theta():
    pupils = public("MASS", "quine")
    small, big = (ms.glm(f"Days ~ {x}", pupils, "negative_binomial") for x in ("Eth", "Eth + Age"))
    gain = big.glance()["log_likelihood"].item() - small.glance()["log_likelihood"].item()
    assert ms.anova(small, big)["statistic"].item() == pytest.approx(2 * gain)


@pytest.mark.parametrize("covariance", ["model", "robust"])
def test_an_offset_is_nested_in_its_own_slope(covariance):
    cars = public("datasets", "mtcars")
    fixed, free, without = (
        ms.lm(f"log(mpg) ~ hp {x}", cars, covariance=covariance)
        for x in ("+ offset(-log(wt))", "+ log(wt)", "+ qsec")
    )
    row = free.tidy().loc["log(wt)"]
    t = (row["estimate"] + 1) / row["std_error"]
    assert ms.anova(fixed, free)["statistic"].item() == pytest.approx(t**2)
    with pytest.raises(ms.MushstatError, match="not nested"):
        ms.anova(fixed, without)


def test_formulas_must_share_their_family_and_weights():
    cars = public("datasets", "mtcars")
    big = ms.lm("mpg ~ wt + hp", cars)
    assert ms.anova(fit("mpg ~ wt", cars, "lm"), big).attrs["test"] == "F"
    with pytest.raises(ms.MushstatError, match="different families"):
        ms.anova(ms.glm("mpg ~ wt", cars, "gamma"), big)
    with pytest.raises(ms.MushstatError, match="different cases or weights"):
        ms.anova(ms.lm("mpg ~ wt", cars, precision_weights="hp"), big)
