import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import mushstat as ms
from mushstat.design.matrix import ModelMatrix
from mushstat.methods.linear.aliasing import reduce_columns
from tests.data import public
from tests.regressions import fit, two_by_two


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 12))
def test_a_column_is_kept_when_it_raises_the_rank(seed, n_rows, width):
    rng = np.random.default_rng(seed)
    whole = rng.integers(-1, 2, (n_rows, 5)) @ rng.integers(-1, 2, (5, width))
    x = whole * 10.0 ** rng.integers(-6, 7, width)
    matrix = ModelMatrix(sparse.csr_array(x), sparse.eye_array(width, format="csr"))
    reduction = reduce_columns(matrix, np.ones(n_rows, dtype=bool))
    ranks = [np.linalg.matrix_rank(whole[:, : column + 1]) for column in range(width)]
    assert reduction.kept.tolist() == (np.diff(ranks, prepend=0) > 0).tolist()
    values = rng.normal(size=width) / np.maximum(reduction.sizes, 1e-6)
    assert_allclose(reduction.matrix @ reduction.locate(values), x @ values, atol=1e-9)


def test_a_copy_is_aliased_and_named():
    m = fit("y ~ g + h", two_by_two().assign(h=list("aaaabbbb")), warns=r"Aliased.*'h\[T.b\]'")
    assert_allclose(m.coef(), [-np.log(3), np.log(9), np.nan])
    assert m.glance()["n_parameters"].item() == 2
    assert m.anova()["df"].tolist() == [0, 0]


def test_a_combination_without_cases_is_aliased():
    data = pd.concat([two_by_two().assign(h="u"), two_by_two().iloc[:4].assign(h="v")])
    m = fit("y ~ g * h", data, warns="Aliased")
    assert m.coef().isna().tolist() == [False, False, False, True]


def test_raw_powers_of_a_year_fit_as_orthogonal_ones_do():
    data = public("MASS", "birthwt").eval("year = age + 1980")
    raw = fit("low ~ year + I(year^2) + I(year^3) + smoke", data)
    orthogonal = fit("low ~ poly(year, 3) + smoke", data)
    assert_allclose(raw.tidy()["statistic"][-2:], orthogonal.tidy()["statistic"][-2:], rtol=1e-6)
    assert_allclose(raw.predict_proba(data), orthogonal.predict_proba(data), rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-90, 1e-9, 1e30])
def test_units_change_no_test(unit):
    data = public("MASS", "birthwt")
    plain, scaled = (fit("low ~ x + smoke", data.assign(x=data["lwt"] * u)) for u in (1, unit))
    assert_allclose(scaled.tidy()["statistic"], plain.tidy()["statistic"])


def test_a_timestamp_is_not_taken_for_a_constant():
    data = public("MASS", "birthwt").eval("time = lwt + 1.7e9")
    shifted, plain = (fit(f"low ~ {x} * smoke", data).tidy() for x in ("time", "lwt"))
    assert shifted["statistic"].iloc[-1] == pytest.approx(plain["statistic"].iloc[-1], rel=1e-6)


def cells(levels="abc"):
    """Every combination of g and h, and the rows outside the cell g = c, h = v."""
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"g": rng.choice(list("abc"), 300), "h": rng.choice(list("uv"), 300)})
    data["y"] = rng.binomial(1, 0.2 + 0.3 * (data["g"] == "c") + 0.3 * (data["h"] == "v"))
    data["g"] = pd.Categorical(data["g"], list(levels))
    return data, (data["g"] != "c") | (data["h"] != "v")


@pytest.mark.parametrize("method", ["glm", "firth", "ordinal"])
@pytest.mark.parametrize("levels", ["abc", "cab"])
def test_a_row_in_an_empty_cell_has_no_prediction(method, levels):
    data, is_known = cells(levels)
    m = fit("y ~ g * h", data[is_known], method, warns="Aliased")
    rows = m.augment(data)
    for values in (
        m.predict(data),
        m.predict_proba(data)[1],
        rows["predicted"],
        rows["probability"],
    ):
        assert values.notna().equals(is_known)


def test_a_cell_that_only_a_fold_lacks_gets_the_main_effects():
    held = []
    for levels in ("abc", "cab"):
        data, is_known = cells(levels)
        folds = np.where(is_known, np.arange(300) % 2, 0)
        study = ms.fit("y ~ g * h", data, "glm", cv=folds)._study
        row = study.table.origins.row[~is_known][0]
        held.append(study.selected.out_of_fold[0][0, study.table.cases.row == row, 1][0])
    expected = fit("y ~ g + h", data[folds == 1]).predict_proba(data[~is_known])[1].iloc[0]
    assert held == pytest.approx([expected] * 2)


def test_scoring_leaves_out_an_empty_cell():
    data, is_known = cells()
    train, test = data[is_known & (data.index < 200)], data[200:]
    with pytest.warns(ms.MushstatWarning, match="Aliased"):
        m = ms.fit("y ~ g * h", train, ["glm", "knn"], grid={"knn": {"k": 5}}, cv=2)
    known, n_gaps = test[is_known[200:]], (~is_known[200:]).sum()
    for verb in (m["glm"].evaluate, m.compare):
        with pytest.warns(ms.MushstatWarning, match=f"{n_gaps} of 100 cases cannot be scored"):
            pd.testing.assert_frame_equal(verb(new=test), verb(new=known))
    assert m["knn"].evaluate(test).attrs["n_cases"] == 100
    with pytest.raises(ms.MushstatError, match="aliased coefficient"):
        m["glm"].evaluate(data[~is_known])


def test_a_classifier_treats_an_empty_cell_as_unseen():
    data, is_known = cells()
    x, y = data[["g", "h"]], data["y"][is_known]
    with pytest.warns(ms.MushstatWarning, match="Aliased"):
        classifier = ms.Classifier("~ g * h", "glm", cv=None).fit(x[is_known], y)
    with pytest.raises(ms.MushstatError, match="combination of predictors"):
        classifier.predict(x)
    assert_allclose(
        classifier.set_params(unseen="prior").predict_proba(x[~is_known])[:, 1], y.mean()
    )
