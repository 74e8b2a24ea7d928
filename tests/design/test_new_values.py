"""New rows with levels that training never saw, and with numbers far outside its own."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss

import mushstat as ms
from mushstat.design import unseen
from tests.simulations.ranges import SHAPES, alarm_rate

FORMULA = "y ~ g * h + age + smokes"


def draw(n, seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "g": random.choice(list("abc"), n, p=[0.6, 0.3, 0.1]),
            "h": random.choice(list("uv"), n, p=[0.7, 0.3]),
            "age": random.uniform(18, 90, n).round(1),
            "smokes": random.integers(0, 2, n),
            "n": random.integers(1, 4, n),
        }
    )
    risk = 0.2 + 0.3 * (data["g"] == "b") + 0.2 * (data["h"] == "v") + data["age"] / 500
    return data.assign(y=(random.random(n) < risk).astype(int))


@pytest.fixture(scope="module")
def data():
    return draw(500, 0)


@pytest.fixture
def new():
    new = draw(60, 1)
    new.loc[[0, 1, 5], "g"], new.loc[[1, 2], "h"] = "z", "w"
    return new


def by_hand(predict, data, row):
    shares = [data.groupby(name)["n"].sum() / data["n"].sum() for name in "gh"]
    own = [{row[s.index.name]: 1} if row[s.index.name] in s else s for s in shares]
    pairs = product(own[0].items(), own[1].items())
    return sum(p * q * predict({**row, "g": g, "h": h}).to_numpy()[0] for (g, p), (h, q) in pairs)


@pytest.mark.parametrize("method", ["glm", "tree", "knn"])
def test_average_is_the_mean_over_known_levels_by_their_cases(method, data, new):
    m = ms.fit(FORMULA, data, method, weights="n", cv=2)
    expected = [by_hand(m.predict_proba, data, row) for row in new.head(4).to_dict("records")]
    np.testing.assert_allclose(m.predict_proba(new, unseen="average").head(4), expected)


def test_every_verb_scores_the_averaged_rows(data, new, tmp_path):
    m, average = ms.glm(FORMULA, data), {"unseen": "average"}
    risk = m.predict_proba(new, **average)[1]
    brier = m.evaluate(new, n_boot=20, **average).loc["brier", "estimate"]
    assert brier == pytest.approx(brier_score_loss(new["y"], risk))
    assert m.confusion(new, **average).to_numpy().sum() == len(new)
    assert m.importance("permutation", new, **average).notna().all(axis=None)
    augmented = m.augment(new, **average)
    np.testing.assert_allclose(augmented["probability"], risk)
    assert augmented.index[augmented["conf_low"].isna()].tolist() == [0, 1, 2, 5]
    np.testing.assert_allclose(m.explain(new.head(3), **average).sum(axis=1), risk.head(3))
    estimator = ms.Classifier(FORMULA[2:], "glm", cv=None, **average)
    fitted = estimator.fit(data.drop(columns="y"), data["y"])
    np.testing.assert_allclose(fitted.predict_proba(new)[:, 1], risk)
    means = ms.lm("age ~ g + h", data).augment(new, **average)
    assert means["predicted"].notna().all()
    assert means["pred_low"].isna().sum() == 4


@pytest.mark.slow
def test_a_report_scores_the_averaged_rows(data, new, tmp_path):
    ms.fit(FORMULA, data, ["glm", "tree"]).report(tmp_path / "r.html", new, unseen="average")
    assert "60 " in (tmp_path / "r.html").read_text()


def test_a_cluster_takes_the_mean_of_the_known_levels(data, new):
    clusters = ms.cluster("~ g + age", data, k=2)
    shares = data["g"].value_counts(normalize=True)
    known = clusters.projection({"g": shares.index, "age": [new["age"][0]] * 3})
    np.testing.assert_allclose(
        clusters.projection(new, "average").iloc[0], shares.to_numpy() @ known
    )


def test_missing_values_and_cells_without_cases_are_no_known_level(data):
    gappy = data.assign(g=data["g"].mask(data.index < 200))
    m = ms.lm("age ~ g", gappy, na_action="keep")
    assert m.predict({"g": "z"}, unseen="average")[0] == pytest.approx(data["age"][200:].mean())
    with pytest.warns(ms.MushstatWarning, match="(?i)aliased"):
        m = ms.lm("age ~ g * h", data.query("g != 'a' or h != 'v'"))
    only = m.predict({"g": "a", "h": "u"})[0]
    assert m.predict({"g": "a", "h": "w"}, unseen="average")[0] == pytest.approx(only)


def test_very_many_combinations_are_sampled(data, new, monkeypatch):
    m = ms.glm(FORMULA, data)
    exact = m.predict_proba(new, "average")
    monkeypatch.setattr(unseen.np, "prod", lambda *_, **__: np.inf)
    np.testing.assert_allclose(m.predict_proba(new, "average"), exact, atol=0.003)


@pytest.mark.parametrize(
    ("name", "value"), [("age", 999), ("age", -99), ("age", 450), ("smokes", 9), ("smokes", 2)]
)
def test_a_far_value_is_named_once_even_in_a_lone_row(name, value, data):
    m, new = ms.glm(FORMULA, data), draw(60, 1)
    new.loc[0, name] = value
    for score in (m.predict, lambda rows: m.predict(rows.head(1)), m.confusion):
        with pytest.warns(ms.MushstatWarning, match=f"'{name}' has {value}.* far ") as caught:
            score(new)
        assert len(caught) == 1


def test_a_far_date_is_named_unless_only_its_month_counts(data):
    data = data.assign(day=pd.date_range("2020-01-01", periods=len(data)))
    ms.lm("age ~ month(day)", data).predict({"day": ["2030-01-01"]})
    with pytest.warns(ms.MushstatWarning, match=r"2030-01-01 .*\(2020-01-01 to 2021-05-14\)"):
        ms.lm("age ~ day", data).predict({"day": ["2030-01-01"]})


@pytest.mark.parametrize("shape", SHAPES)
def test_honest_new_values_seldom_raise_an_alarm(shape):
    assert alarm_rate(shape, 300, runs=200, seed=7) <= 0.02
