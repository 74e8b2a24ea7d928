import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import mushstat as ms
from tests.data import public
from tests.regressions import expanded, fit, housing, two_by_two


@pytest.fixture(scope="module")
def birthwt():
    return public("MASS", "birthwt")


def test_tidy_gives_woolfs_interval_for_a_two_by_two_table():
    table = fit("y ~ g", two_by_two()).tidy(exponentiate=True, level=0.9)
    error = np.sqrt(8 / 3)
    z, reach = np.log(9) / error, np.exp(stats.norm.ppf(0.95) * error)
    expected = {"variable": "g", "level": "b", "estimate": 9, "std_error": error, "statistic": z}
    expected |= {"p_value": 2 * stats.norm.sf(z), "conf_low": 9 / reach, "conf_high": 9 * reach}
    assert table.loc["g[T.b]"].to_dict() == pytest.approx(expected)
    assert list(table) == list(expected)
    assert table.attrs == {"method": "glm", "positive": 1, "level": 0.9}


def test_names_of_multinomial_and_ordinal_coefficients():
    m = fit("Sat ~ Cont", housing(), weights="Freq")
    assert m.coef().columns.tolist() == ["Medium", "High"]
    assert m.tidy().loc["High", "estimate"].tolist() == m.coef()["High"].tolist()
    m = fit("Sat ~ Cont", housing(), "ordinal", weights="Freq")
    assert m.coef().index.tolist() == ["Cont[T.Low]", "Low|Medium", "Medium|High"]


def test_a_fit_is_unchanged_by_pickling_and_by_edits_to_its_tables():
    m = fit("y ~ g", two_by_two())
    before, edited = m.tidy(), m.coef()
    edited.iloc[:] = 0
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(m)).tidy(), before)


def test_events_per_parameter_counts_the_rarer_class_and_the_slopes(birthwt):
    m = fit("low ~ factor(race) + age", birthwt, positive=0)
    assert m.glance()["events_per_parameter"].item() == pytest.approx(59 / 3)


def test_the_elastic_net_has_estimates_and_no_tests(birthwt):
    m = fit("low ~ smoke + age", birthwt, "elastic_net", grid={"penalty": 0.01, "mixture": 1})
    assert m.tidy()["estimate"].tolist() == m.coef().tolist()
    assert m.tidy()["p_value"].isna().all()
    for verb in (m.confint, m.vcov, m.vif, m.anova, m.glance, m.to_statsmodels):
        with pytest.raises(ms.MushstatError, match="Fit with method='glm'"):
            verb()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": "profil"}, "Did you mean 'profile'"),
        ({"level": 95}, "level must be"),
        ({"exponentiate": "profile"}, "True or False"),
    ],
)
def test_tidy_checks_its_arguments(options, message):
    with pytest.raises(ms.MushstatError, match=message):
        fit("y ~ g", two_by_two()).tidy(**options)


def test_augment_keeps_new_rows_by_position(birthwt):
    m = fit("low ~ lwt", birthwt)
    new = pd.DataFrame({"lwt": [80, np.nan, 200], "probability": list("abc")}, index=[0, 0, 1])
    rows = m.augment(new, threshold=0.3)
    pd.testing.assert_frame_equal(rows[list(new)], new)
    assert_allclose(rows["probability_"], m.predict_proba(new)[1])
    assert rows["predicted"].cat.codes.tolist() == [1, -1, 0]
    assert rows["conf_low"].isna().tolist() == [False, True, False]
    assert list(m.augment(new[:0])) == list(rows)


def test_augment_gives_each_weighted_row_the_diagnostics_of_one_of_its_cases():
    counted = fit("Cont ~ Infl + Type", housing(), weights="Freq", positive="High").augment()
    cases = fit("Cont ~ Infl + Type", expanded(housing(), "Freq"), positive="High").augment()
    pd.testing.assert_frame_equal(expanded(counted, "Freq").drop(columns="Freq"), cases)
    assert ((cases["residual"] > 0) == (cases["Cont"] == "High")).all()
    assert cases["leverage"].sum() == pytest.approx(6)


def test_augment_gives_no_interval_or_influence_to_separated_cases():
    rows = fit("y ~ g", two_by_two([0, 0, 1, 1, 1, 1, 1, 1]), warns="Separation").augment()
    assert_allclose(rows["leverage"], [0.25] * 4 + [np.nan] * 4)
    assert rows["conf_low"].isna().tolist() == [False] * 4 + [True] * 4
    assert (rows["residual"][4:] == 0).all()


def test_an_ordinal_model_of_two_classes_has_the_logistic_models_diagnostics(birthwt):
    logistic, ordinal = (fit("low ~ lwt", birthwt, method) for method in ("glm", "ordinal"))
    pd.testing.assert_frame_equal(ordinal.augment(), logistic.augment())


def test_augment_serves_methods_without_a_likelihood():
    rows = fit("y ~ g", two_by_two(), "knn", grid={"k": 1}).augment()
    assert list(rows) == ["y", "g", "predicted", "probability"]


@pytest.mark.parametrize(
    "options", [{}, {"weights": "n"}, {"groups": "age"}, {"weights": "n", "groups": "age"}]
)
def test_statsmodels_gets_the_same_model(birthwt, options):
    data = birthwt.assign(n=birthwt["ftv"] + 1)
    m = fit("low ~ factor(race) + lwt + I(2 * lwt)", data, warns="Aliased", positive=0, **options)
    results, table = m.to_statsmodels(), m.tidy().dropna()
    assert results.params.to_dict() == pytest.approx(table["estimate"].to_dict())
    assert_allclose(results.bse, table["std_error"], rtol=1e-6)
    assert results.aic == pytest.approx(m.glance()["aic"].item())
    row = m.glance().iloc[0]
    assert (results.nobs, results.df_resid) == (m.nobs, row["df_residual"])
    assert results.pseudo_rsquared("mcf") == pytest.approx(
        1 - row["deviance"] / row["null_deviance"]
    )
    if "df" in table:
        least = table["df"].idxmin()
        assert results.pvalues[least] == pytest.approx(table.loc[least, "p_value"], rel=1e-5)
        assert "robust" in str(results.summary())


def test_statsmodels_is_not_handed_what_it_would_get_wrong():
    with pytest.raises(ms.MushstatError, match="separated"):
        fit("y ~ g", two_by_two([0, 0, 1, 1, 1, 1, 1, 1]), warns="Separation").to_statsmodels()
    with pytest.raises(ms.MushstatError, match=r"scale\(\)"):
        fit("y ~ x", two_by_two().assign(x=np.arange(8) * 1e20)).to_statsmodels()
    one_site = fit("y ~ g", two_by_two().assign(site=1), warns="fewer than three", groups="site")
    with pytest.raises(ms.MushstatError, match="two groups"):
        one_site.to_statsmodels()
    with pytest.raises(ms.MushstatError, match="over the limit"):
        fit("y ~ g", two_by_two().assign(n=10**7), weights="n").to_statsmodels()
    with pytest.raises(ms.MushstatError, match="two classes"):
        fit("Sat ~ Cont", housing()).to_statsmodels()
