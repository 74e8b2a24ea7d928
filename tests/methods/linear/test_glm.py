import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mushstat as ms
from mushstat.methods.linear.glm import FIRTH, GLM, ORDINAL
from mushstat.methods.method import Training
from tests.data import public
from tests.designs import learn_design
from tests.regressions import expanded, fit, housing, two_by_two


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("edible", "poisonous")])
@pytest.mark.parametrize(("method", "odds_ratio"), [("glm", 9), ("ordinal", 9), ("firth", 49 / 9)])
def test_the_positive_class_gives_the_sign(labels, method, odds_ratio):
    data = two_by_two([labels[y] for y in two_by_two()["y"]])
    default, other = fit("y ~ g", data, method), fit("y ~ g", data, method, positive=labels[0])
    assert default.coef()["g[T.b]"] == pytest.approx(np.log(odds_ratio))
    assert other.coef()["g[T.b]"] == pytest.approx(-np.log(odds_ratio))
    assert_allclose(default.predict_proba(data), other.predict_proba(data))


def test_firths_estimates_solve_his_equations():
    data = public("MASS", "birthwt")
    beta = fit("low ~ factor(ptl) + smoke", data, "firth").coef().to_numpy()
    x = np.column_stack([np.ones(189), *(data["ptl"] == k for k in (1, 2, 3)), data["smoke"]])
    p = 1 / (1 + np.exp(-x @ beta))
    hat = np.sum(np.linalg.qr(x * np.sqrt(p * (1 - p))[:, None]).Q ** 2, axis=1)
    assert_allclose(x.T @ (data["low"] - p + hat * (0.5 - p)), 0, atol=1e-7)


def test_firth_adds_a_half_to_each_cell_of_a_separated_table():
    m = fit("y ~ g", two_by_two([0, 0, 1, 1, 1, 1, 1, 1]), "firth")
    assert_allclose(m.coef(), [0, np.log(4.5 / 0.5)], atol=1e-7)


@pytest.mark.parametrize("method", ["glm", "ordinal"])
def test_a_model_without_predictors_gives_the_class_shares(method):
    data = housing()
    m = fit("Sat ~ 1", data, method, weights="Freq")
    assert_allclose(m.predict_proba(data).iloc[0], np.array([567, 446, 668]) / 1681)
    assert m.glance()["deviance"].item() == pytest.approx(m.glance()["null_deviance"].item())
    assert m.anova().empty
    assert m.vif().empty


@pytest.mark.parametrize(
    ("response", "method"), [("Sat", "glm"), ("Sat", "ordinal"), ("I(Sat == 'Low')", "firth")]
)
@pytest.mark.parametrize("groups", [None, "Type"])
def test_counts_equal_repeated_rows_in_any_order(response, method, groups):
    formula, cases = f"{response} ~ Infl + Cont", expanded(housing(), "Freq")
    counted = fit(formula, housing(), method, weights="Freq", groups=groups)
    repeated = fit(formula, cases.sample(frac=1, random_state=0), method, groups=groups)
    for verb in ("tidy", "glance", "anova", "vif"):
        pd.testing.assert_frame_equal(getattr(counted, verb)(), getattr(repeated, verb)())


@pytest.mark.parametrize("method", [GLM, ORDINAL])
@pytest.mark.parametrize("absent", [[0], [1], [2], [0, 1], [0, 2]])
def test_a_fold_may_lack_classes(method, absent):
    table = learn_design("Sat ~ Infl", housing(), weights="Freq")[1]
    counts, x = table.counts.copy(), method.encode(table.features)
    counts[:, absent] = 0
    predicted = method.fit(
        Training(x, table.cases.take(~np.isin(table.cases.y, absent)), table.outcome, 0), [{}]
    ).predict(x)[0]
    assert_allclose(predicted, counts / counts.sum(axis=1, keepdims=True), atol=1e-9)


@pytest.mark.parametrize("method", [GLM, FIRTH, ORDINAL])
@pytest.mark.parametrize("absent", range(3))
def test_a_fold_may_lack_any_level(method, absent):
    table = learn_design("Cont ~ Infl", housing(), weights="Freq")[1]
    x, rows = method.encode(table.features), np.delete(np.arange(3), absent)
    fold = Training(x, table.cases, table.outcome, 0).only(
        table.cases.take(table.cases.row != absent)
    )
    model = method.fit(fold, [{}])
    predicted, counts = model.predict(x)[0], table.counts[rows] + 0.5 * (method is FIRTH)
    assert_allclose(predicted[rows], counts / counts.sum(axis=1, keepdims=True))
    assert np.isfinite(predicted).all()


@pytest.mark.parametrize(
    ("formula", "method", "message"),
    [
        ("Sat ~ Infl", "firth", "needs two classes"),
        ("Type ~ Infl", "ordinal", "ms.ordered"),
        ("Sat ~ Infl - 1", "ordinal", "needs the intercept"),
    ],
)
def test_refusals(formula, method, message):
    with pytest.raises(ms.MushstatError, match=message):
        fit(formula, housing(), method)


def test_too_many_coefficients_are_refused():
    data = {"y": [f"c{i % 80}" for i in range(800)], "g": [f"g{i // 10}" for i in range(800)]}
    with pytest.raises(ms.MushstatError, match="6,320 coefficients"):
        fit("y ~ g", data)


def test_a_multinomial_fit_too_large_for_memory_is_refused():
    data = {"y": np.arange(40_000) % 1_000, "x": np.arange(40_000.0)}
    with pytest.raises(ms.MushstatError, match="1,000 classes and 40,000 distinct rows"):
        fit("C(y) ~ x", data)
