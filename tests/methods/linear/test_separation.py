"""Separation against a linear programme over all the margins, built here from its definition."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.optimize import linprog

from mushstat.design.matrix import model_matrix
from mushstat.families.categorical import Cumulative, Multinomial
from mushstat.families.family import FAMILIES
from mushstat.families.links import LINKS
from mushstat.methods.linear.regression import regress
from tests.designs import learn_design
from tests.regressions import fit, two_by_two

BINARY = FAMILIES["binomial"]
FORMULAS = ["g + h", "g * h", "g + x", "g * x", "x + z", "g + h + x + z", "g + x - 1"]


def random_table(seed, n_classes, formula):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(8, 45))
    data = pd.DataFrame(
        {
            "g": rng.choice(list("abcd"), n),
            "h": rng.choice(list("uvw"), n),
            "x": rng.integers(-2, 4, n) * 10.0 ** rng.integers(-4, 5),
            "z": rng.normal(size=n),
            "w": rng.integers(1, 4, n) ** rng.choice([0, 1, 12]),
        }
    )
    signal = rng.choice([0, 2, 9]) * (np.sign(data["x"]) + (data["g"] == "a") + data["z"] / 2)
    data["y"] = pd.qcut(signal + rng.logistic(size=n), n_classes, labels=False)
    return learn_design(f"C(y) ~ {formula}", data, weights="w")[1]


def constraints(x, counts, is_ordinal):
    """A row for each case's comparison with another class or with a cut, in coefficients."""
    n_classes, rows = counts.shape[1], []
    for row, label in zip(*np.nonzero(counts), strict=True):
        if is_ordinal:
            cuts = np.eye(n_classes - 1)
            rows += [np.r_[-x[row, 1:], cuts[label]]] if label < n_classes - 1 else []
            rows += [np.r_[x[row, 1:], -cuts[label - 1]]] if label else []
        else:
            unit = np.eye(n_classes)[:, 1:]
            rows += [np.kron(unit[label] - unit[k], x[row]) for k in range(n_classes) if k != label]
    rows = np.array(rows)
    return rows / np.maximum(np.abs(rows).max(axis=0), 1e-300)


def can_rise(a):
    n, p = a.shape
    costs, bounds = np.r_[np.zeros(p), -np.ones(n)], [(None, None)] * p + [(0, 1)] * n
    return linprog(costs, np.c_[-a, np.eye(n)], np.zeros(n), bounds=bounds).x[p:] > 0.5


def limit_of(a, column):
    """0 if every separating direction leaves it alone, else its sign, or NaN if it has both."""
    unit = np.eye(a.shape[1])[column]
    down, up = (
        linprog(s * unit, -a, np.zeros(len(a)), bounds=(-1, 1)).fun < -1e-7 for s in (1, -1)
    )
    return np.nan if down and up else int(up) - int(down)


def check_against_programme(seed, family, formula):
    is_ordinal = isinstance(family, Cumulative)
    table = random_table(
        seed, getattr(family, "n_classes", 2), formula.removesuffix(" - 1" * is_ordinal)
    )
    x = model_matrix(table.features)
    result = regress(x, table.cases, family)
    a = constraints(x.dense(), table.counts, is_ordinal)[:, ~result.estimates.aliased]
    limit = result.limit
    assert limit.maximum.converged
    by_case = limit.separated[result.line][limit.whole.finite[result.line]]
    assert by_case.tolist() == can_rise(a).tolist()
    values = result.estimates.values[~result.estimates.aliased]
    signs = np.where(np.isfinite(values), 0, np.sign(values))
    np.testing.assert_array_equal(signs, [limit_of(a, column) for column in range(a.shape[1])])
    in_the_limit = np.exp(-result.by_case().losses(limit.maximum.theta))
    means = result.estimates.means(x)
    means = np.hstack([1 - means, means]) if family is BINARY else means
    np.testing.assert_allclose(means[table.counts > 0], in_the_limit, atol=1e-7)


@given(
    st.integers(0, 10**6),
    st.sampled_from([BINARY, Multinomial(3), Cumulative(3), Cumulative(4)]),
    st.sampled_from(FORMULAS),
)
@example(5008, BINARY, "g + h + x + z")  # One sign is open by a narrow margin.
def test_separated_margins_and_infinite_coefficients_are_exactly_the_programmes(
    seed, family, formula
):
    check_against_programme(seed, family, formula)


@given(
    st.integers(0, 10**6),
    st.sampled_from(["probit", "cloglog", "log"]),
    st.sampled_from(FORMULAS),
)
def test_other_links_and_counts_are_separated_as_the_programme_says(seed, link, formula):
    table = random_table(seed, 2, formula)
    x, cases = (
        model_matrix(table.features),
        replace(table.cases, count=table.cases.count.clip(1, 99)),
    )
    a = constraints(x.dense(), table.counts, is_ordinal=False)
    family = replace(FAMILIES["poisson" if link == "log" else "binomial"], link=LINKS[link])
    if link == "log":
        # A positive count holds its row from both sides.
        a = np.vstack([a, -a[cases.y == 1]])
    result = regress(x, cases, family)
    assert result.limit.maximum.converged
    assert result.separated.tolist() == can_rise(a)[: len(cases)].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("family", [BINARY, Multinomial(3), Cumulative(3)])
def test_many_more_tables(family):
    for seed in range(100):
        check_against_programme(seed, family, FORMULAS[seed % len(FORMULAS)])


def test_a_separated_level_is_named_and_has_no_finite_estimate():
    data = two_by_two([0, 0, 1, 1, 1, 1, 1, 1])
    m = fit("y ~ g", data, warns=r"Separation.* 4 of 8 .*g is 'b', the class is always 1.*'firth'")
    table = m.tidy()
    assert table.loc["g[T.b]", "estimate"] == np.inf
    assert table.loc["g[T.b]", "std_error":].isna().all()
    assert table.loc["Intercept", ["estimate", "std_error"]].tolist() == pytest.approx([0, 1])
    assert m.predict_proba(data)[1].tolist() == pytest.approx([0.5] * 4 + [1] * 4, abs=1e-12)


def test_a_large_coefficient_is_not_separation():
    data = pd.DataFrame({"g": list("aabb"), "y": [0, 1, 0, 1], "n": [10**8, 1, 1, 10**8]})
    row = fit("y ~ g", data, weights="n").tidy().loc["g[T.b]"]
    assert row["estimate"] == pytest.approx(2 * np.log(1e8), rel=1e-8)
    assert row["std_error"] == pytest.approx(np.sqrt(2), rel=1e-6)


@pytest.mark.parametrize("outlier", [1e3, 1e9])
def test_a_case_fitted_perfectly_is_not_separation(outlier):
    data = pd.DataFrame({"x": [0, 0, 0, 0, 1, 1, 1, 1, outlier], "y": [*two_by_two()["y"], 1]})
    assert fit("y ~ x", data).coef()["x"] == pytest.approx(np.log(9))


def test_the_narrowest_overlap_decides():
    x = [0, 1, 2, 2 + 1e-5, 3, 4]
    assert np.isfinite(fit("y ~ x", {"x": x, "y": [0, 0, 1, 0, 1, 1]}).coef()).all()
    m = fit("y ~ x", {"x": x, "y": [0, 0, 0, 1, 1, 1]}, warns="6 of 6")
    assert m.coef().tolist() == [-np.inf, np.inf]


def test_multinomial_and_ordinal_separation_name_the_levels():
    data = pd.DataFrame({"g": list("aaabbcc"), "y": [1, 2, 3, 1, 2, 3, 3]})
    fit("C(y) ~ g", data, warns="g is 'b', the class is never 3.*g is 'c', the class is always 3")
    m = fit("ordered(y) ~ g", data, "ordinal", warns="2 of 7 cases. Where g is 'c', [^.]*. No fin")
    assert np.isfinite(m.coef()).tolist() == [True, False, True, True]


def test_odor_separates_the_mushrooms_and_gill_size_keeps_its_estimate(mushroom):
    table = fit("edibility ~ odor + gill_size", mushroom, warns="'almond', 'anise'").tidy()
    finite = table[np.isfinite(table["estimate"])]
    assert finite.index.tolist() == ["gill_size[T.narrow]"]
    assert finite.iloc[0][["estimate", "std_error"]].tolist() == pytest.approx(
        [2.4129, 0.2006], abs=5e-5
    )
    assert table["p_value"].count() == 1
    # Both are always edible, so anise is neither above almond nor below it.
    assert np.isnan(table.loc["odor[T.anise]", "estimate"])
    assert table.loc["odor[T.foul]", "estimate"] == np.inf


def test_the_secondary_data_reach_rs_deviance(secondary):
    with pytest.warns(UserWarning, match="Aliased"):
        m = fit("edibility ~ .", secondary, warns="12,936 of 61,069", na_action="keep")
    assert m.glance()["deviance"].item() == pytest.approx(38_390.06, abs=0.005)
