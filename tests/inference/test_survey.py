"""Design-based estimates, against the survey package's and by their own laws."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import mushstat as ms
from tests.data import frozen
from tests.surveys import CLUSTERED, DESIGNS, election

R, DATA = frozen("survey"), election()
MODELS = {
    "logistic": ("no ~ gender + education", None, None),
    "probit": ("no ~ gender + schooling", "quasibinomial", "probit"),
    "linear": ("schooling ~ gender * devout", "gaussian", None),
    "poisson": ("devout ~ gender + offset(log(schooling))", "poisson", None),
    "gamma": ("schooling ~ gender + devout", "gamma", "log"),
    "trials": ("cbind(devout, schooling) ~ gender + no", None, None),
}
FORMULA = "no ~ gender + schooling"


def assert_equals_r(table, answer, rtol):
    assert_allclose(table["estimate"], answer["estimate"], rtol=rtol)
    assert_allclose(table["std_error"], answer["std_error"], rtol=rtol)
    assert (table["df"] == answer["df"]).all()


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("model", MODELS)
def test_every_family_equals_svyglm(design, model):
    formula, family, link = MODELS[model]
    fit = ms.glm(formula, DATA, family, link=link, **DESIGNS[design])
    assert_equals_r(fit.tidy(), R[design][model], 1e-6)


@pytest.mark.parametrize("design", DESIGNS)
def test_an_ordinal_model_equals_svyolr(design):
    fit = ms.fit("importance ~ gender + schooling", DATA, "ordinal", cv=None, **DESIGNS[design])
    assert_equals_r(fit.tidy(), R[design]["ordinal"], 1e-4)


@pytest.mark.parametrize("design", DESIGNS)
def test_term_tests_and_standardised_risks_equal_rs(design):
    big, small = (ms.glm(f"no ~ gender{x}", DATA, **DESIGNS[design]) for x in ("+ education", ""))
    answer = list(R[design]["education"].values())
    for test in (big.anova().loc[["education"]], ms.anova(small, big)):
        assert_allclose(test[["statistic", "p_value"]].iloc[0], answer, rtol=1e-6)
        assert test.attrs["test"] == "design-based Wald"
    assert_allclose(big.effects("gender")["risk"], R[design]["standardised"], rtol=1e-8)
    crude = big.table(crude=True, formatted=False).loc[("gender", "Male")]
    assert_allclose(crude["crude_p_value"], small.tidy()["p_value"].iloc[1], rtol=1e-6)


def test_a_saturated_multinomial_model_is_the_logistic_model_of_a_domain():
    data = DATA.assign(importance=DATA["importance"].astype(str))
    whole = ms.glm("importance ~ gender", data, **CLUSTERED).tidy().loc["very"]
    pair = "importance == 'not' | importance == 'very'"
    part = ms.glm("importance ~ gender", data, subset=pair, **CLUSTERED).tidy()
    assert_allclose(whole[["estimate", "std_error", "df"]], part[["estimate", "std_error", "df"]])


def test_a_negative_binomial_model_has_the_weighted_means_and_their_errors():
    data = DATA.assign(visits=DATA["id"] % 7 * DATA["devout"])
    fits = [
        ms.glm("visits ~ gender", data, f, **CLUSTERED) for f in ("poisson", "negative_binomial")
    ]
    assert_frame_equal(*(fit.tidy() for fit in fits), rtol=1e-6)


def test_scale_row_order_counts_and_dask_change_nothing():
    data = DATA.assign(n=DATA["id"] % 3)
    repeated = data.loc[data.index.repeat(data["n"])]
    for design in (DESIGNS["stratified"], DESIGNS["domain"]):
        expected = ms.glm(FORMULA, repeated, **design)
        scaled = data.assign(weight=data["weight"] / 7e5).sample(frac=1, random_state=0)
        for table in (scaled, dd.from_pandas(data, npartitions=3)):
            fit = ms.glm(FORMULA, table, weights="n", **design)
            assert_frame_equal(fit.tidy(), expected.tidy(), rtol=1e-9)
            assert_frame_equal(fit.glance(), expected.glance(), rtol=1e-9)


def test_a_weight_of_zero_or_a_missing_value_leaves_the_row_in_the_design():
    inside, design = DATA["unit"] > 1, CLUSTERED
    expected = ms.glm(FORMULA, DATA, subset="unit > 1", **design).tidy()
    for column in ({"weight": DATA["weight"] * inside}, {"no": DATA["no"].where(inside)}):
        assert_frame_equal(ms.glm(FORMULA, DATA.assign(**column), **design).tidy(), expected)
    dropped = ms.glm(FORMULA, DATA[inside], **design).tidy()
    assert not np.allclose(dropped["std_error"], expected["std_error"], rtol=0.01)


def test_groups_alone_are_a_design_when_asked():
    asked = ms.glm(FORMULA, DATA, groups="province", covariance="design").tidy()
    plain = ms.glm(FORMULA, DATA, groups="province", covariance="sandwich").tidy()
    assert_allclose(asked["std_error"], plain["std_error"])
    assert (asked["df"] == 10 - 1 - 2).all()


def test_propensity_weights_take_a_robust_covariance():
    import statsmodels.formula.api as smf

    data, formula = DATA.dropna(), "schooling ~ gender"
    theirs = smf.wls(formula, data, weights=data["weight"]).fit(cov_type="HC3")
    ours = ms.lm(formula, data, sampling_weights="weight", covariance="robust")
    assert_allclose(ours.tidy()["std_error"], theirs.bse)


def test_counts_are_of_real_cases_and_there_is_no_likelihood():
    fit, used = ms.glm(FORMULA, DATA, **CLUSTERED), DATA.dropna()
    row, table = fit.glance().iloc[0], fit.table(formatted=False).loc["gender"]
    assert row[["aic", "bic", "log_likelihood"]].isna().all()
    assert (row["nobs"], row["df_residual"]) == (len(used), 38)
    assert row["events_per_parameter"] == (1 - used["no"]).sum() / 2
    assert table["events"].tolist() == used.groupby("gender")["no"].sum().tolist()
    text = " ".join(str(fit.summary()).split())
    assert "50 sampling units (unit) in 10 strata (province)" in text
    assert "design-based" in text
    assert "AIC:" not in text
    with pytest.raises(ms.MushstatError, match="no meaning under a survey design"):
        fit.confint("profile")


def test_the_dot_leaves_out_the_design():
    fit = ms.glm("no ~ .", DATA[["no", "gender", "weight", "province", "unit"]], **CLUSTERED)
    assert list(fit.coef().index) == ["Intercept", "gender[T.Male]"]


def test_prediction_intervals_ignore_a_rows_own_weight():
    rows = ms.lm("schooling ~ gender", DATA, **CLUSTERED).augment()
    assert (rows.groupby("gender", observed=True)["pred_high"].nunique() == 1).all()


def test_terms_that_use_up_the_degrees_of_freedom_are_named():
    data = DATA[DATA["province"].isin(["ON", "QC"])].assign(unit=lambda d: d["id"] % 3)
    with pytest.warns(UserWarning, match="design has 4 degrees of freedom"):
        table = ms.glm("no ~ education", data, **CLUSTERED).tidy()
    assert table[["p_value", "conf_low"]].isna().all(axis=None)


def test_random_terms_are_refused():
    with pytest.raises(ms.MushstatError, match="random terms takes no sampling_weights"):
        ms.glm("no ~ gender + (1 | province)", DATA, sampling_weights="weight")


def first(value):
    return lambda column: column.where(column.index > 0, value)


@pytest.mark.parametrize(
    ("column", "change", "options", "message"),
    [
        ("weight", first(-1), {}, "'weight' has -1"),
        ("weight", first(np.nan), {"subset": "id != 2851"}, "'weight' is missing.* in 1 of"),
        ("weight", first(np.inf), {}, "finite"),
        ("weight", lambda weight: 0 * weight, {}, "Every weight in 'weight' is zero"),
        ("province", first("YT"), {}, "'province' is 'YT'.* only one group of 'unit'"),
        ("province", first("YT"), {"groups": None}, "'province' is 'YT'.* only one case"),
        ("province", first(None), {}, "Strata column 'province' is missing in 1"),
        ("unit", lambda unit: 0 * unit, {"strata": None}, "only one group of 'unit'"),
        ("id", pd.Series, {"strata": "provence"}, "province"),
        ("id", pd.Series, {"covariance": "model"}, "simple random sample"),
        ("id", pd.Series, {"precision_weights": "id"}, "leave out precision_weights"),
        ("id", pd.Series, {"weights": "weight"}, "sampling_weights.*precision_weights"),
    ],
)
def test_a_faulty_design_is_refused_by_name(column, change, options, message):
    data = DATA.assign(**{column: change(DATA[column])})
    with pytest.raises(ms.MushstatError, match=message):
        ms.glm(FORMULA, data, **CLUSTERED | options)


def test_the_report_gives_the_design_and_its_table_one(tmp_path):
    fit = ms.glm("abortion ~ gender + education", DATA, **CLUSTERED)
    fit.report(tmp_path / "survey.html", sections=["summary", "data", "methods"])
    text = " ".join((tmp_path / "survey.html").read_text(encoding="utf-8").split())
    cell = ms.describe(DATA, "abortion", **CLUSTERED).loc[("gender", "Male"), "Yes"]
    for expected in (cell, "Rao-Scott", "in 10 strata", "34 degrees of freedom", "design-based"):
        assert expected in text
