import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import mushstat as ms
from mushstat.report.findings import Findings


def by_level(formula, data, **options):
    sample = Findings(ms.fit(formula, data, "knn", grid={"k": 1}, cv=None, **options)._study).sample
    return sample.by_level([column.name for column in sample.predictors], 0.95)


def test_numbers_are_cut_and_missing_values_are_a_level():
    data = pd.DataFrame(
        {"y": list("nnnynyyy"), "f": [*"aaaabbb", None], "x": 1000 + np.arange(8) / 100}
    )
    table = by_level("y ~ f + x", data).droplevel(0)
    assert list(zip(table.index, table["estimate"] * table["n"], table["n"], strict=True)) == [
        ("a", 1, 4),
        ("b", 2, 3),
        ("(missing)", 1, 1),
        ("1000 to 1000.01", 0, 2),
        ("1000.02 to 1000.03", 1, 2),
        ("1000.04 to 1000.05", 1, 2),
        ("1000.06 to 1000.07", 2, 2),
    ]
    counts = np.arange(1, 9)
    pd.testing.assert_frame_equal(
        by_level("y ~ f + x", data.assign(n=counts), weights="n"),
        by_level("y ~ f + x", data.loc[data.index.repeat(counts)]),
    )


@pytest.mark.parametrize("kind", ["classes", "numbers"])
@pytest.mark.parametrize("step", [0.4, 0.93])
def test_a_step_is_never_inside_a_bin(kind, step):
    random = np.random.default_rng(0)
    x = np.arange(1, 1001) / 1000
    y = random.random(1000) < np.where(x > step, 0.9, 0.1)
    if kind == "numbers":
        y = 3 * (x > step) + random.normal(size=1000)
    table = by_level("y ~ x", pd.DataFrame({"x": x, "y": y}))
    ends = [float(label.split()[-1]) for label in table.index.get_level_values("level")]
    assert min(abs(end - step) for end in ends) < 0.006


def test_noise_is_cut_at_its_quartiles_alone():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(400, 21))).add_prefix("x")
    assert by_level("x0 ~ .", data)["n"].eq(100).groupby(level=0).all().sum() >= 19


def test_a_mean_has_students_interval_and_with_groups_the_clustered_one():
    random = np.random.default_rng(0)
    site = np.arange(120) // 10
    data = pd.DataFrame({"site": site, "g": np.tile(["a", "b"], 60)})
    data["y"] = random.normal(size=12)[site] + random.normal(size=120)
    own = data[data["g"] == "a"]
    found = by_level("y ~ g", data).iloc[0]
    expected = [own["y"].mean(), *stats.ttest_1samp(own["y"], 0).confidence_interval()]
    np.testing.assert_allclose(found[:3], expected)
    peer = smf.ols("y ~ 1", own).fit("pinv", "cluster", {"groups": own["site"]}, use_t=True)
    found = by_level("y ~ g", data, groups="site").iloc[0]
    np.testing.assert_allclose(found[1:3], peer.conf_int().iloc[0])


def test_a_rate_is_events_over_exposure_and_no_events_still_have_an_upper_limit():
    data = pd.DataFrame({"g": list("aaabbb"), "years": [1, 2, 3] * 2, "y": [2, 4, 6, 0, 0, 0]})
    table = by_level("y ~ g + offset(log(years))", data, family="poisson")
    garwood = stats.chi2.ppf([0.025, 0.975, 0.975], [24, 26, 2]) / 2 / 6
    np.testing.assert_allclose(table.iloc[:, :3], [[2, *garwood[:2]], [0, 0, garwood[2]]])
