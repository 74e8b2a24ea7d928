import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mushstat as ms
from tests.data import public
from tests.regressions import births, expanded, fit, housing, world_values


def failures(m):
    return m.check().query("failed")[["check", "variable"]].to_numpy().tolist()


def line(n=300):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(n, 3)), columns=["x", "z", "noise"])
    return data.assign(y=data["x"] + data["noise"])


def test_a_sound_model_passes():
    m = ms.lm("y ~ x + z", line())
    assert m.check()["check"].tolist() == ["linearity", "linearity", "equal_variance", "influence"]
    assert not failures(m)


@pytest.mark.parametrize(
    "shape", [lambda z: z, lambda z: z.clip(0.5), lambda z: z.clip(-1, 1).round()]
)
@pytest.mark.parametrize("n", [300, 25_000])
def test_a_bend_is_found_and_its_remedy_works(shape, n):
    data = line(n).assign(z=lambda d: shape(d["z"]), y=lambda d: d["y"] + 2 * d["z"] ** 2)
    table = ms.lm("y ~ x + z", data).check().query("check == 'linearity'")
    assert table["failed"].tolist() == [False, True]
    curve = re.search("Write (.*) in place", table["detail"].iloc[1])[1]
    assert ["linearity", "z"] not in failures(ms.lm(f"y ~ x + {curve}", data))


def test_robust_errors_mend_unequal_variance():
    data = line().assign(y=lambda d: d["x"] + np.exp(d["z"] / 2) * d["noise"])
    m = ms.lm("y ~ x + z", data)
    assert failures(m) == [["equal_variance", ""]]
    assert "covariance='robust'" in m.summary()
    assert not failures(ms.lm("y ~ x + z", data, covariance="robust"))
    assert not failures(ms.lm("y ~ x + z", data.eval("w = exp(-z)"), precision_weights="w"))


def test_an_influential_row_is_named():
    data = line(40).rename(index="id{}".format)
    data.loc["id7", ["x", "y"]] = 6, -6
    row = ms.lm("y ~ x", data).check().iloc[-1]
    assert row["failed"]
    assert "'id7'" in row["detail"]


def test_dispersion_applies_to_counts_and_trials_that_assume_it():
    herds = public("lme4", "cbpp")
    formula = "cbind(incidence, size - incidence) ~ factor(period)"
    m = fit(formula, herds, warns="Overdispersion")
    assert "quasibinomial" in m.check()["detail"].iloc[0]
    assert m.summary().count("Overdispersion") == 1
    for other in (ms.glm(formula, herds, "quasibinomial"), ms.glm("low ~ age", births())):
        assert "dispersion" not in set(other.check()["check"])


@pytest.mark.parametrize(
    ("formula", "options"),
    [("Sat ~ Infl * Cont + x", {"method": "ordinal"}), ("x ~ Infl + Freq", {"method": "lm"})],
)
def test_counts_are_repeated_rows(formula, options):
    data = housing().assign(x=lambda d: d.index % 11 / 3, n=lambda d: d["Freq"])
    counted, repeated = (
        fit(formula, data, weights="n", **options),
        fit(formula, expanded(data, "n"), **options),
    )
    assert_allclose(counted.check()["statistic"], repeated.check()["statistic"], rtol=1e-6)


def test_proportional_odds_allows_for_groups():
    once = world_values().sample(600, random_state=0).rename_axis("person").reset_index()
    statistics = [
        fit("poverty ~ degree", data, "ordinal", groups="person", covariance="sandwich")
        .check()["statistic"]
        .iloc[0]
        for data in (once, pd.concat([once] * 4))
    ]
    assert_allclose(*statistics, rtol=1e-6)


def test_a_summary_leaves_out_what_would_take_long():
    assert "check() tests linearity" in ms.lm("y ~ x + z + I(noise^3)", line(200_000)).summary()


@pytest.mark.slow
def test_a_small_negative_binomial_sample_seldom_seems_to_bend():
    random, failed = np.random.default_rng(1), 0
    for x in random.normal(size=(100, 15)):
        y = random.poisson(8 * np.exp(0.4 * x) * random.gamma(2, 0.5, 15))
        failed += ["linearity", "x"] in failures(
            ms.glm("y ~ x", {"x": x, "y": y}, "negative_binomial")
        )
    assert failed <= 10
