"""The profiles that R cannot give, against a general optimiser on the written-out likelihood."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import mushstat as ms
from tests.regressions import fit, housing, two_by_two


def assert_ends_fall_by_the_critical_value(loss, m, level):
    ends = m.confint("profile", level=level).to_numpy()
    start = np.clip(m.tidy()["estimate"].to_numpy(), -15, 15)
    least = optimize.minimize(loss, start).fun
    for row, end in zip(*np.nonzero(np.isfinite(ends)), strict=True):
        held = optimize.minimize(
            lambda rest, row=row, end=end: loss(np.insert(rest, row, ends[row, end])),
            np.delete(start, row),
        )
        assert 2 * (held.fun - least) == pytest.approx(stats.chi2.ppf(level, 1), abs=1e-4)
    assert (ends[:, 0] < start).all()
    assert (start < ends[:, 1]).all()


@pytest.mark.parametrize("level", [0.8, 0.999])
@pytest.mark.parametrize("method", ["glm", "firth"])
def test_separated_data(method, level):
    data = two_by_two([0, 0, 1, 1, 1, 1, 1, 1])
    x = np.column_stack([np.ones(8), data["g"] == "b"])

    def loss(beta):
        p = special.expit(x @ beta)
        penalty = np.linalg.slogdet(x.T * (p * (1 - p)) @ x)[1] / 2 if method == "firth" else 0
        return -special.log_expit((2 * data["y"].to_numpy() - 1) * (x @ beta)).sum() - penalty

    m = fit("y ~ g", data, method, warns="Separation" if method == "glm" else None)
    assert_ends_fall_by_the_critical_value(loss, m, level)
    assert np.isinf(m.confint("profile").iloc[1, 1]) == (method == "glm")


def test_a_coefficient_that_is_all_but_separated():
    data = {
        "y": [0, 0, 1, 0, 1, 0, 1, 1] * 5 + [0, 1],
        "x": [-2, -2, -1, -1, 1, 1, 2, 2] * 5 + [-70, 70],
        "g": [0] * 40 + [1, 1],
    }
    x = np.column_stack([np.ones(42), data["x"], data["g"]])
    m = fit("y ~ x + g", data, "glm")
    assert m.tidy().loc["g", "std_error"] > 1e9
    signs = 2 * np.array(data["y"]) - 1
    assert_ends_fall_by_the_critical_value(
        lambda beta: -special.log_expit(signs * (x @ beta)).sum(), m, 0.95
    )


@pytest.mark.parametrize("method", ["glm", "ordinal"])
def test_three_classes(method):
    data = housing()
    low, label = (data["Cont"] == "Low").to_numpy(), data["Sat"].cat.codes.to_numpy()

    def loss(beta):
        if method == "glm":
            p = special.softmax([0 * low, beta[0] + beta[1] * low, beta[2] + beta[3] * low], axis=0)
        else:
            p = np.diff(special.expit(beta[1:, None] - beta[0] * low), axis=0, prepend=0, append=1)
        return -data["Freq"].to_numpy() @ np.log(np.maximum(p[label, np.arange(72)], 1e-300))

    assert_ends_fall_by_the_critical_value(
        loss, fit("Sat ~ Cont", data, method, weights="Freq"), 0.95
    )


def test_groups_refuse_a_profile():
    with pytest.raises(ms.MushstatError, match="interval='wald'"):
        fit("Sat ~ Cont", housing(), weights="Freq", groups="Type").confint("profile")
