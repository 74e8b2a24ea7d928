from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import mushstat as ms
from tests.figures import AWKWARD, LONG, faults, lines_of


def draw(n, width, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(n, width - 1))).add_prefix("x")
    data["g"] = random.choice(list("abc"), n)
    signal = data["x0"] * (1 + data["x1"]) + (data["g"] == "b") + data["x2"] / 2
    return data.assign(y=signal + random.normal(size=n))


def brute_force(predict, data, row, players, counts=None):
    """Shapley's definition, through the public prediction of whole frames."""
    n, worth = len(players), {}
    for size in range(n + 1):
        for members in combinations(range(n), size):
            mixed = data.assign(**{name: row[name] for at in members for name in players[at]})
            worth[frozenset(members)] = np.average(predict(mixed), weights=counts)
    return [
        sum(
            factorial(len(s)) * factorial(n - len(s) - 1) / factorial(n) * (worth[s | {at}] - value)
            for s, value in worth.items()
            if at not in s
        )
        for at in range(n)
    ] + [worth[frozenset()]]


@pytest.mark.parametrize(
    "method", ["glm", "tree", "knn", pytest.param("forest", marks=pytest.mark.slow)]
)
def test_six_predictors_equal_brute_force(method):
    data = draw(120, 6).assign(y=lambda d: d["y"] > 0, n=[1, 2, 3] * 40)
    m, new = ms.fit("y ~ .", data, method, weights="n", cv=2), draw(2, 6, seed=1)
    table = m.explain(new)
    players = [[name] for name in table.columns[:-1]]
    expected = brute_force(
        lambda x: m.predict_proba(x)[True], data, new.iloc[1], players, data["n"]
    )
    np.testing.assert_allclose(table.iloc[1], expected, atol=1e-12)
    assert table.attrs["exact"]
    assert table.attrs["max_std_error"] == 0


def test_predictors_of_one_column_an_offset_and_groups_are_players():
    data = draw(200, 4).assign(time=np.linspace(1, 3, 200), site=np.arange(200) % 10)
    data["y"] = np.random.default_rng(0).poisson(data["time"] * (1 + data["site"] / 2))
    formula = "y ~ x0 + g + I(x0^2) + exp(x1) + offset(log(time)) + (1 | site)"
    m = ms.glm(formula, data, "poisson")
    table = m.explain(data.head(1))
    assert table.columns.tolist() == ["x0", "g", "exp(x1)", "offset(log(time))", "site", "baseline"]
    players = [["x0"], ["g"], ["x1"], ["time"], ["site"]]
    np.testing.assert_allclose(table.iloc[0], brute_force(m.predict, data, data.iloc[0], players))


def test_sampled_values_add_up_and_are_as_far_off_as_they_say():
    data, new, squares, stated = draw(150, 8), draw(6, 8, seed=1), [], []
    formula = "y ~ . + x0:x1:x2 + x0:x1 + x3:g"
    exact = ms.lm(formula, data).explain(new, draws=5000)
    assert exact.attrs["exact"]
    for seed in range(20):
        m = ms.lm(formula, data, seed=seed)
        table = m.explain(new)
        np.testing.assert_allclose(table.sum(axis=1), m.predict(new), atol=1e-12)
        np.testing.assert_allclose(table["baseline"], exact["baseline"])
        squares.append(np.square(table - exact).iloc[:, :-1].to_numpy().mean())
        stated.append(np.square(list(table.attrs["std_error"].values())).mean())
    assert table.attrs["draws"] == 256
    assert 0.75 < np.sqrt(np.mean(squares) / np.mean(stated)) < 1.33
    np.testing.assert_allclose(m.explain(new.iloc[[4]]), table.iloc[[4]], atol=1e-12)


def test_a_wide_linear_model_gets_its_centred_terms():
    data = draw(3000, 21).drop(columns="g")
    m, x = ms.lm("y ~ .", data), data.drop(columns="y")
    expected = (x.head(3) - x.mean()) * m.coef().iloc[1:]
    np.testing.assert_allclose(m.explain(x.head(3)).iloc[:, :-1], expected, atol=1e-10)


def test_each_of_several_classes_adds_up():
    data = draw(200, 9)
    m = ms.fit("g ~ .", data, "glm", cv=None)
    table = m.explain(data.head(3))
    for label, risk in m.predict_proba(data.head(3)).items():
        np.testing.assert_allclose(table[label].sum(axis=1), risk)
    with pytest.raises(ms.MushstatError, match="class to explain"):
        m.plot("explanation", Figure(), new=data.head(1))


def test_odd_rows_and_models():
    data = draw(100, 4).rename(columns={"x0": "baseline"})
    m = ms.lm("y ~ baseline + x1", data)
    new = data.iloc[[0, 0, 1]].assign(x1=[1, 1, np.nan])
    table = m.explain(new)
    assert table.columns.tolist() == ["baseline", "x1", "baseline_"]
    assert table.index.tolist() == [0, 0, 1]
    assert table.isna().sum(axis=1).tolist() == [0, 0, 3]
    assert m.explain(data.head(0)).shape == (0, 3)
    for formula in ("y ~ 1", "y ~ g"):
        m = ms.lm(formula, data)
        np.testing.assert_allclose(m.explain(new).sum(axis=1), m.predict(new))
    with pytest.raises(ms.MushstatError, match="draws"):
        m.explain(new, draws=1)


def test_mixes_that_the_data_cannot_estimate_are_named():
    data = draw(100, 4).assign(twice=lambda d: 2 * d["x0"])
    with pytest.warns(ms.MushstatWarning):
        m = ms.lm("y ~ x0 + twice + x1", data)
    with pytest.warns(ms.MushstatWarning, match="cannot estimate") as caught:
        table = m.explain(data.head(3))
    assert len(caught) == 1
    np.testing.assert_allclose(table.sum(axis=1), m.predict(data.head(3)))


@pytest.mark.parametrize("n_rows", [1, 20])
def test_the_plot_draws_the_values(n_rows):
    data = draw(100, 5)
    m = ms.lm("y ~ .", data, labels={"x0": LONG, "x2": AWKWARD[1]})
    table = m.explain(data.head(n_rows)).iloc[:, :-1]
    ax = m.plot("explanation", Figure(), new=data.head(n_rows), top=3)
    drawn = [bar.get_width() for bar in ax.patches] or [
        c.get_offsets()[0, 0] for c in ax.collections
    ]
    assert drawn[0] == pytest.approx(table[table.abs().mean().idxmax()].iloc[0])
    assert sum(drawn) == pytest.approx(table.iloc[0].sum())
    assert "2 more" in lines_of(ax)
    assert faults(ax) == []
