import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.model_selection import ShuffleSplit
from statsmodels.stats.multitest import multipletests

import mushstat as ms
from tests.data import frozen, public

R = frozen("evaluation")
FULL, SMALL = "type ~ glu + bmi + ped + age", "type ~ glu"
TRAIN, TEST = public("MASS", "Pima.tr"), public("MASS", "Pima.te")
NUMBERS = ["difference", "conf_low", "conf_high", "p_value"]


def both(data=TRAIN, **options):
    return [ms.fit(formula, data, "glm", **options) for formula in (FULL, SMALL)]


def numbers(table):
    return table.loc[0, NUMBERS].tolist()


@pytest.fixture(scope="module")
def several():
    return ms.fit(FULL, TRAIN, ["glm", "tree", "knn"], repeats=2)


def test_new_rows_get_delongs_and_mcnemars_tests_as_in_r():
    fits = both(cv=None)
    table = ms.compare(*fits, TEST)
    assert table.loc[0, NUMBERS].to_dict() == pytest.approx(R["two_models"], abs=1e-8)
    assert table.loc[0, ["first", "second"]].tolist() == [FULL, SMALL]
    assert ms.compare(*fits, TEST, metric="accuracy")["p_value"][0] == pytest.approx(R["mcnemar"])


def test_the_paired_bootstrap_agrees_with_the_paired_t_test():
    fits = both(cv=None)
    losses = [(m.predict_proba(TEST)["Yes"] - (TEST["type"] == "Yes")) ** 2 for m in fits]
    expected = stats.ttest_rel(*losses).confidence_interval()
    assert numbers(ms.compare(*fits, TEST, metric="brier"))[1:3] == pytest.approx(
        expected, abs=1e-3
    )


def test_folds_give_the_leaderboards_differences(several):
    table, means = several.compare(), several.leaderboard["mean"]
    assert table.columns.tolist() == ["first", "second", *NUMBERS, "p_adjusted"]
    assert len(table) == 3
    np.testing.assert_allclose(
        table["difference"], table["first"].map(means) - table["second"].map(means)
    )
    np.testing.assert_allclose(table["p_adjusted"], multipletests(table["p_value"], method="h")[1])


@pytest.mark.parametrize("new", [None, TEST])
def test_two_methods_of_one_fit_compare_as_two_fits(several, new):
    table = several.compare(new, metric="f2", threshold=0.3)[:1]
    a, b = (several[name] for name in table.loc[0, ["first", "second"]])
    assert_frame_equal(ms.compare(a, b, new, metric="f2", threshold=0.3)[NUMBERS], table[NUMBERS])


def test_given_splits_get_the_corrected_t_test():
    splitter = ShuffleSplit(4, test_size=50, train_size=100, random_state=0)
    differences = []
    for train, test in splitter.split(TRAIN):
        scores = [m.evaluate(TRAIN.iloc[test]) for m in both(TRAIN.iloc[train], cv=None)]
        differences.append((scores[0] - scores[1]).loc["auc", "estimate"])
    mean, error = np.mean(differences), np.std(differences, ddof=1) * np.sqrt(1 / 4 + 50 / 100)
    expected = [mean, *stats.t.interval(0.95, 3, mean, error), 2 * stats.t.sf(abs(mean) / error, 3)]
    assert numbers(ms.compare(*both(cv=splitter))) == pytest.approx(expected)


def test_the_order_of_the_fits_and_of_their_rows_changes_only_the_sign():
    full, small = both()
    difference, low, high, p_value = numbers(ms.compare(full, small))
    shuffled = ms.fit(SMALL, TRAIN.sample(frac=1, random_state=0), "glm")
    assert numbers(ms.compare(shuffled, full)) == pytest.approx([-difference, -high, -low, p_value])


def test_weights_equal_repeated_rows():
    counted = TRAIN.assign(n=np.arange(len(TRAIN)) % 3)
    repeated = counted.loc[counted.index.repeat(counted["n"])]
    weighted, plain = both(counted, weights="n"), both(repeated)
    assert_frame_equal(ms.compare(*weighted), ms.compare(*plain))
    assert_frame_equal(
        ms.compare(*weighted, counted, seen="allow"), ms.compare(*plain, repeated, seen="allow")
    )


def test_copies_within_a_group_add_no_evidence():
    fits = both(TRAIN.assign(patient=TRAIN.index), groups="patient")
    copies = TEST.assign(patient=TEST.index + 1000).loc[TEST.index.repeat(10)]
    table = ms.compare(*fits, copies)
    assert table.attrs["test"] == "paired bootstrap of groups"
    assert numbers(table)[:3] == pytest.approx(numbers(ms.compare(*fits, TEST))[:3], abs=0.003)


@pytest.mark.parametrize("new", [None, TEST])
@pytest.mark.parametrize("metric", ["auc", "accuracy", "log_loss"])
def test_identical_predictions_give_a_p_value_of_one(several, metric, new):
    table = ms.compare(several, several, new, metric=metric)
    assert table.loc[0, ["difference", "p_value", "p_adjusted"]].tolist() == [0, 1, 1]


@pytest.mark.parametrize("metric", ["auc", "f1", "brier"])
def test_two_perfect_scores_differ_by_no_more_than_either_can_fall(metric):
    data = public("datasets", "iris")[:100]
    m = ms.fit("Species ~ `Petal.Length`", data, ["tree", "knn"])
    for new in (None, data):
        difference, low, high, p_value = numbers(m.compare(new, metric=metric, seen="allow"))
        assert (difference, p_value, low) == (0, 1, -high)
        # Clopper and Pearson's bound on an error that 100 cases lack.
        assert high == pytest.approx(1 - 0.025 ** (1 / 100), abs=0.003)


def test_a_lead_without_spread_is_not_certain():
    data = pd.DataFrame({"y": [0, 1] * 20, "x": list("ab") * 20})
    fits = ms.fit("y ~ x", data, "tree"), ms.fit("y ~ 1", data, "glm")
    few, many = (numbers(ms.compare(*fits, new, seen="allow")) for new in (data[:4], data))
    assert few[0] == many[0] == 0.5
    assert few[1] < 0 < many[1]
    assert 0 < many[3] < 0.05 < few[3]


def test_one_held_out_split_is_treated_as_new_rows():
    splitter = ShuffleSplit(1, test_size=80, random_state=0)
    ((train, test),) = splitter.split(TRAIN)
    split, apart = both(cv=splitter), both(TRAIN.iloc[train], cv=None)
    table = ms.compare(*split)
    assert numbers(table) == pytest.approx(numbers(ms.compare(*apart, TRAIN.iloc[test])))
    assert (table.attrs["test"], table.attrs["n_cases"]) == ("DeLong's test", 80)
    assert_frame_equal(split[0].evaluate(), apart[0].evaluate(TRAIN.iloc[test]), atol=0.01)


def test_rows_of_one_group_are_compared_as_cases():
    fits = both(TRAIN.assign(site=TRAIN.index % 9), groups="site")
    with pytest.warns(ms.MushstatWarning, match="all of one group"):
        table = ms.compare(*fits, TEST.assign(site=9))
    assert table.loc[0, NUMBERS].to_dict() == pytest.approx(R["two_models"], abs=1e-8)


def test_more_classes_are_compared_by_their_macro_auc():
    data = public("datasets", "iris")
    m = ms.fit("Species ~ `Sepal.Width`", data, ["glm", "knn"])
    row = m.compare(data, seen="allow").loc[0]
    first, second = (
        m[name].evaluate(data, seen="allow").loc["auc", "estimate"] for name in row[:2]
    )
    assert row["conf_low"] < row["difference"] == pytest.approx(first - second)


def test_only_new_rows_that_both_can_score_are_used():
    fits, new = both(), TEST.assign(bmi=TEST["bmi"].mask(TEST.index < 9)).set_axis([0] * len(TEST))
    with pytest.warns(ms.MushstatWarning, match="cannot be scored"):
        table = ms.compare(*fits, new)
    assert_frame_equal(table, ms.compare(*fits, TEST[9:]))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (TRAIN[1:], {}, r"different cases \(200 and 199\)"),
        (TRAIN.assign(type=TRAIN["type"].to_numpy()[::-1]), {}, "different cases"),
        (TRAIN.set_axis(range(1, 201)), {}, "different cases"),
        (TRAIN, {"positive": "No"}, "which is positive"),
        (TRAIN, {"groups": "age"}, "different groups"),
        (TRAIN, {"cv": np.arange(200) % 3}, "different folds"),
    ],
)
def test_fits_that_cannot_be_paired_are_refused(data, options, message):
    full = ms.fit(FULL, TRAIN, "glm", cv=np.arange(200) % 4)
    with pytest.raises(ms.MushstatError, match=message):
        ms.compare(full, ms.fit(SMALL, data, "glm", **options))


def test_faults_are_named(several):
    for call, message in [
        (several["glm"].compare, "needs two methods"),
        (lambda: several.compare(metric="rock"), "metric must be"),
        (lambda: ms.compare(several, TEST), "b must be a result of fit"),
        (lambda: ms.compare(*both(cv=None)), "cv=None"),
    ]:
        with pytest.raises(ms.MushstatError, match=message):
            call()
