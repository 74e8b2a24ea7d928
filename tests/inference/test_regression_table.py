import numpy as np
import pandas as pd
import pytest
from docx import Document
from numpy.testing import assert_allclose
from scipy import special

import mushstat as ms
from tests.data import public
from tests.regressions import births, expanded, fit, housing

FIGURES = ["estimate", "conf_low", "conf_high", "p_value"]


def numbers(m, **options):
    return m.table(formatted=False, **options)


def log_odds(m, **values):
    row = births().iloc[[0]].assign(**values)
    return special.logit(m.predict_proba(row)[1].iloc[0])


def test_plain_terms_are_the_coefficients_with_their_cases():
    data = births()
    m = fit("low ~ race + smoke + age", data)
    table = numbers(m)
    assert table.columns.tolist() == ["n", "events", *FIGURES, "p_term"]
    assert table.index.unique("level").tolist() == ["white", "black", "other", "0", "1", ""]
    assert_allclose(table[FIGURES].dropna(), m.tidy(exponentiate=True)[FIGURES][1:])
    assert table.loc[("race", "white"), "estimate"] == 1
    counts = data.groupby("race", observed=True)["low"].agg(["size", "sum"])
    assert_allclose(table.loc["race", ["n", "events"]], counts)
    assert table.loc["age", ["n", "events"]].to_numpy().tolist() == [[189, 59]]


@pytest.mark.parametrize(
    "terms",
    [
        "visits + age",
        "C(visits, Sum) + center(age)",
        "0 + visits + age",
        "factor(visits) + I(age + 7)",
    ],
)
def test_no_coding_changes_the_table(terms):
    plain = births().assign(visits=lambda d: d["visits"].cat.as_unordered())
    expected = numbers(fit("low ~ visits + age", plain), crude=True)
    pd.testing.assert_frame_equal(numbers(fit(f"low ~ {terms}", births()), crude=True), expected)


@pytest.mark.parametrize("terms", ["race:visits", "race / visits", "0 + race:visits"])
@pytest.mark.filterwarnings("ignore:Aliased")
def test_no_spelling_changes_an_interaction(terms):
    expected = numbers(ms.lm("bwt ~ race * visits", births()))
    found = numbers(ms.lm(f"bwt ~ {terms}", births()))
    pd.testing.assert_frame_equal(found[["n", *FIGURES]], expected[["n", *FIGURES]])
    assert_allclose(found.loc["visits", "p_term"], expected.loc["visits", "p_term"])


@pytest.mark.parametrize(
    "terms", ["ns(age, 3)", "age + I(age^2)", "poly(age, 2)", "log(age)", "age + I(age > 32)"]
)
def test_a_curve_appears_once_at_stated_values(terms):
    m = fit(f"low ~ {terms} + smoke", births())
    table = numbers(m)
    assert table.index.unique("variable").tolist() == ["age", "smoke"]
    ages = table.loc["age"].index.astype(int)
    expected = [log_odds(m, age=age) - log_odds(m, age=23) for age in ages]
    assert_allclose(np.log(table.loc["age", "estimate"]), expected, atol=1e-9)
    assert (ages.max() > 32) == ("32" in terms)


def test_the_terms_test_is_the_linear_models_f_test():
    data = births()
    m = ms.lm("bwt ~ ns(age, 3) + smoke * race", data)
    table = numbers(m)
    without_smoke = ms.anova(ms.lm("bwt ~ ns(age, 3) + race", data), m)
    assert_allclose(table.loc["age", "p_term"], m.anova().loc["ns(age, 3)", "p_value"])
    assert_allclose(table.loc["smoke", "p_term"], without_smoke["p_value"].iloc[0])
    assert_allclose(table.loc["race", "p_interaction"], m.anova().loc["smoke:race", "p_value"])
    assert table["events"].isna().all()


def test_interactions_are_shown_within_the_partner():
    m = fit("low ~ smoke * age + age:lwt + lwt", births())
    table = np.log(numbers(m, per={"age": 10})["estimate"])
    beta, mean = m.coef(), births()["lwt"].mean()
    slope = beta["age"] + beta["smoke:age"] + mean * beta["age:lwt"]
    assert_allclose(table["age", "per 10 (smoke = 1)"], 10 * slope)
    assert_allclose(table["smoke", "1 (age = 19)"], beta["smoke"] + 19 * beta["smoke:age"])
    assert_allclose(table["lwt", "age = 26"], beta["lwt"] + 26 * beta["age:lwt"])


@pytest.mark.parametrize(
    ("term", "variable", "levels"),
    [
        ("I(lwt > 120)", "lwt", ["≤ 120", "> 120"]),
        ("I(race == 'white')", "race", ["≠ white", "= white"]),
        ("factor(age > 25)", "age", ["≤ 25", "> 25"]),
        ("I(ftv %in% c(1, 2))", "ftv", ["otherwise", "ftv %in% c(1, 2)"]),
        ("factor(ht)", "ht", ["0", "1"]),
        ("I(lwt / age)", "lwt / age", [""]),
        ("I(lwt / 10)", "lwt", ["per 10"]),
    ],
)
def test_an_expression_is_told_in_its_variable(term, variable, levels):
    m = fit(f"low ~ {term} + smoke", births())
    table = numbers(m, crude=True).loc[variable]
    assert table.index.tolist() == levels
    assert table["n"].sum() == 189
    assert_allclose(table["estimate"].iloc[-1], np.exp(m.coef().iloc[1]))
    assert_allclose(
        table["crude_estimate"].iloc[-1], np.exp(fit(f"low ~ {term}", births()).coef().iloc[1])
    )


def test_missing_values_that_were_kept_have_a_row():
    data = public("MASS", "survey").dropna(subset="Sex")
    m = fit("Sex ~ Pulse + `M.I`", data, na_action="keep")
    table = numbers(m, crude=True)
    assert sorted(table["estimate"].round(8)) == sorted([1, *np.exp(m.coef()[1:]).round(8)])
    assert (
        table.xs("(missing)", level="level")["n"].tolist()
        == data[["Pulse", "M.I"]].isna().sum().tolist()
    )


def test_a_missing_indicator_is_no_stratum():
    data = births().assign(smoke=lambda d: d["smoke"].mask(d.index % 9 == 0))
    m = fit("low ~ smoke * race", data, na_action="keep")
    assert m.contrasts("race", by="smoke")["smoke"].tolist() == [0, 0, 1, 1]
    assert numbers(m).loc["race", "n"].sum() == data["smoke"].count()


def test_crude_fits_keep_the_cases_weights_and_groups():
    data = public("MASS", "bacteria").assign(n=lambda d: 1 + d.index % 3)
    data.loc[::7, "week"] = np.nan
    table = numbers(fit("y ~ trt + week", data, groups="ID", weights="n"), crude=True)
    alone = fit("y ~ trt", data.dropna(), groups="ID", weights="n").tidy(exponentiate=True)
    assert_allclose(table.loc["trt"].filter(like="crude").iloc[1:, :4], alone[FIGURES][1:])


def test_a_variable_that_interacts_has_crude_rows_of_its_own():
    table = numbers(fit("low ~ smoke * race", births()), crude=True).loc["smoke"]
    assert table.index[table["crude_estimate"].notna()].tolist() == ["0", "1"]
    assert table.index[table["estimate"].isna()].tolist() == ["0", "1"]


@pytest.mark.parametrize("method", ["glm", "ordinal"])
def test_counts_are_repeated_rows(method):
    formula = "Sat ~ Infl * Cont + Type"
    counted = fit(formula, housing(), method, weights="Freq")
    repeated = fit(formula, expanded(housing(), "Freq"), method)
    pd.testing.assert_frame_equal(numbers(counted, crude=True), numbers(repeated, crude=True))
    pd.testing.assert_frame_equal(counted.contrasts("Infl"), repeated.contrasts("Infl"))
    assert (counted.table().index.names[0] == "class") == (method == "glm")


def test_an_empty_cell_costs_only_its_own_contrasts():
    data = births().query("race != 'black' or visits != 'one'")
    m = fit("low ~ race * visits", data, warns="Aliased")
    table = numbers(m)
    assert table.index[table["estimate"].isna()].tolist() == table.index[table["n"] == 0].tolist()
    assert table["p_term"].notna().all()
    assert m.contrasts("race")["estimate"].isna().tolist() == [True, False]
    assert m.table().loc[("race", "black (visits = one)"), "estimate"] == "not estimable"


def test_a_separated_level_spares_the_others():
    g = ms.ordered(list("aaaabbbbcc"), list("abc"))
    m = fit(
        "y ~ g", pd.DataFrame({"g": g, "y": [0, 0, 0, 1, 0, 1, 1, 1, 1, 1]}), warns="Separation"
    )
    assert_allclose(numbers(m, crude=True)[["estimate", "crude_estimate"]].T, [[1, 9, np.inf]] * 2)
    assert m.table()["estimate"].tolist() == ["reference", "9.00", "separated"]


def test_text_has_labels_and_goes_to_word(tmp_path):
    m = fit("low ~ smoke * race + age", births())
    text = m.table(crude=True, per={"age": 10}, labels={"race": "Race", "age": "Age (years)"})
    assert ("smoke", "1 (Race = white)") in text.index
    ratio = np.exp(10 * m.coef()["age"])
    assert text.loc[("Age (years)", "per 10"), "estimate"] == f"{ratio:.2f}"
    assert text.loc["smoke", "p_term"].astype(bool).sum() == 1
    table = Document(ms.export(text, tmp_path / "table.docx")).tables[0]
    assert [cell.text for cell in table.rows[1].cells].count("Odds ratio") == 2


def test_no_predictors_no_rows():
    assert fit("low ~ 1", births()).table(crude=True).empty


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.table(per={"race": 2}), "takes 'race' as levels"),
        (lambda m: m.table(per={"agee": 2}), "Did you mean 'age'"),
        (lambda m: m.table(per={"age": 0}), "above 0"),
        (lambda m: m.table(per=10), "must be a dict"),
        (lambda m: m.contrasts("race", by="race"), "other than 'race'"),
        (lambda m: m.contrasts("race", by="smoke"), "by needs a column that the model reads"),
        (lambda m: m.contrasts("race", at=["white"]), "two values"),
        (lambda m: m.contrasts("age", pairs=True, at=range(1000)), "the limit"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ms.MushstatError, match=message):
        call(fit("low ~ race + age", births()))


@pytest.mark.parametrize("terms", ["g + x", "g * x"])
def test_a_number_far_from_zero_keeps_its_slope(terms):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"g": list("abc") * 20, "x": random.integers(9, size=60) * 1.0})
    data["y"] = data["x"] + random.normal(size=60)
    near, far = (
        ms.lm(f"y ~ {terms}", data.assign(x=data["x"] + shift)).table(formatted=False).loc["x"]
        for shift in (0, 1e14)
    )

    pd.testing.assert_frame_equal(near, far)
