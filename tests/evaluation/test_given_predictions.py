"""``ms.evaluate``: the intervals, and the ways in which predictions can be given."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import special, stats
from sklearn import metrics as sk

import mushstat as ms

rng = np.random.default_rng(0)
TRUTH = rng.integers(2, size=80)
RISK = special.expit(rng.normal(size=80) + 2 * TRUTH - 1).round(2)
WORDS = np.array(["no", "yes"])[TRUTH]
BOTH = np.column_stack([1 - RISK, RISK])


def width(table):
    return table["conf_high"] - table["conf_low"]


@pytest.mark.parametrize("level", [0.95, 0.8])
def test_twenty_right_of_twenty_get_the_exact_interval(level):
    table = ms.evaluate([0, 1] * 10, [0, 1] * 10, level=level)
    for metric, n in {"accuracy": 20, "recall": 10, "precision": 10}.items():
        exact = stats.binomtest(n, n).proportion_ci(level)
        assert table.loc[metric].tolist() == pytest.approx([1, *exact])
    assert (width(table) > 0.05).all()


@pytest.mark.parametrize(("errors", "n"), [(1, 20), (1, 500), (3, 60), (4, 10**6)])
def test_few_errors_get_nearly_the_exact_interval(errors, n):
    weights = [n // 2, n // 2 - errors, errors]
    found = ms.evaluate([0, 1, 1], [0.1, 0.9, 0.1], weights=weights, n_boot=20_000).loc["accuracy"]
    exact = stats.binomtest(n - errors, n).proportion_ci()
    assert 1 - found["conf_low"] == pytest.approx(1 - exact.low, rel=0.03)
    assert 1 - found["conf_high"] == pytest.approx(1 - exact.high, abs=0.05 / n)


def test_many_errors_get_the_percentile_interval():
    rng = np.random.default_rng(1)
    truth = rng.integers(2, size=1500)
    risk = special.expit(rng.normal(size=1500) + 2 * truth - 1)
    table = ms.evaluate(truth, risk)

    def statistics(y, p, axis):
        called = p >= 0.5
        f1 = 2 * (y * called).sum(axis) / (y + called).sum(axis)
        return np.array([f1, ((y - p) ** 2).mean(axis), stats.pearsonr(y, called, axis=axis)[0]])

    options = {"paired": True, "method": "percentile", "n_resamples": 2000, "rng": rng}
    expected = np.transpose(
        stats.bootstrap((truth, risk), statistics, **options).confidence_interval
    )
    found = table.loc[["f1", "brier", "mcc"], ["conf_low", "conf_high"]].to_numpy()
    assert (np.abs(found - expected) < 0.06 * np.diff(expected)).all()


@given(
    st.lists(st.tuples(st.integers(0, 1), st.sampled_from([0, 0.2, 0.5, 0.9, 1])), max_size=12),
    st.sampled_from([None, 2, 5]),
    st.sampled_from([1, 10**6]),
)
def test_an_interval_holds_its_estimate_and_has_width(rows, n_groups, weight):
    truth, risk = zip((0, 0.2), (1, 0.2), *rows, strict=True)
    groups = n_groups and np.arange(len(truth)) % n_groups
    table = ms.evaluate(truth, risk, groups=groups, weights=[weight] * len(truth), n_boot=100)
    assert table.isna().nunique(axis=1).eq(1).all()
    estimate, low, high = table.dropna().to_numpy().T
    assert ((low <= estimate) & (estimate <= high) & (low < high) & (low >= -1)).all()
    assert (table["conf_high"].drop("log_loss").dropna() <= 1).all()


def test_the_direction_is_never_guessed():
    assert ms.evaluate([0, 0, 1, 1], [0.9, 0.8, 0.2, 0.1]).loc["auc", "estimate"] == 0


def test_precision_is_undefined_where_nothing_is_called_positive():
    table = ms.evaluate([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4])
    assert table.loc["precision"].isna().all()
    assert table.loc["recall", "estimate"] == 0 < table.loc["recall", "conf_high"]


def test_weights_equal_repeated_rows_in_any_order():
    weights = np.arange(80) % 4
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(80), weights))
    groups = np.arange(80) % 9
    assert_frame_equal(
        ms.evaluate(TRUTH, RISK, weights=weights), ms.evaluate(TRUTH[rows], RISK[rows])
    )
    assert_frame_equal(
        ms.evaluate(TRUTH, RISK, weights=weights, groups=groups),
        ms.evaluate(TRUTH[rows], RISK[rows], groups=groups[rows]),
    )


@pytest.mark.parametrize("risk", [RISK, 0.1 + 0.8 * TRUTH], ids=["errors", "perfect"])
def test_copies_within_a_group_add_no_certainty(risk):
    once = width(ms.evaluate(TRUTH, risk))
    copied = width(ms.evaluate(TRUTH, risk, weights=[50] * 80, groups=range(80)))
    assert (copied / once).between(0.85, 1.2).all()


def test_one_group_is_warned_of():
    with pytest.warns(ms.MushstatWarning, match="all of one group"):
        table = ms.evaluate(TRUTH, RISK, groups=["a"] * 80)
    assert_frame_equal(table, ms.evaluate(TRUTH, RISK))


@pytest.mark.parametrize(
    ("truth", "probability", "positive"),
    [
        (TRUTH.tolist(), RISK.tolist(), None),
        (TRUTH == 1, RISK[:, None], None),
        (TRUTH.astype(float), BOTH.tolist(), None),
        (TRUTH + 1, BOTH, None),
        (1 - TRUTH, RISK, 0),
        (WORDS, BOTH, "yes"),
        (pd.Categorical(WORDS, ["maybe", "no", "yes"]), RISK, None),
        (pd.Categorical(WORDS, ["yes", "no"]), RISK, "yes"),
        (pd.Series(WORDS, index=range(5, 85)), pd.Series(RISK, dtype="Float64"), None),
        (WORDS, pd.DataFrame({"yes": RISK, "no": 1 - RISK}), None),
        (WORDS, {"yes": RISK, "no": 1 - RISK}, None),
        (pl.Series(WORDS), pl.DataFrame({"yes": RISK, "no": 1 - RISK}), None),
        (pa.array(WORDS), pl.Series(RISK), None),
    ],
)
def test_every_form_of_the_same_predictions_gives_one_table(truth, probability, positive):
    assert_frame_equal(ms.evaluate(truth, probability, positive=positive), ms.evaluate(TRUTH, RISK))


def test_twenty_classes_are_matched_by_name():
    rng = np.random.default_rng(0)
    truth, names = rng.integers(20, size=600), np.array(list("abcdefghijklmnopqrst"))
    probability = special.softmax(rng.normal(size=(600, 20)) + 2 * np.eye(20)[truth], axis=1)
    table = ms.evaluate(names[truth], pd.DataFrame(probability, columns=names).iloc[:, ::-1])
    expected = [
        sk.roc_auc_score(truth, probability, multi_class="ovr"),
        sk.f1_score(truth, probability.argmax(axis=1), average="macro"),
        sk.brier_score_loss(truth, probability),
    ]
    assert table.loc[["auc", "f1", "brier"], "estimate"].tolist() == pytest.approx(expected)
    assert width(table).between(0.001, 0.2).all()


def test_a_class_that_the_truth_lacks_keeps_its_column():
    probability = pd.DataFrame({"a": [0.8, 0.1, 0.1], "b": [0.1, 0.8, 0.1], "c": [0.1, 0.1, 0.8]})
    assert ms.evaluate(["a", "b", "b"], probability).loc["recall", "estimate"] == 0.75


def test_incomplete_rows_are_left_out_with_a_warning():
    with pytest.warns(ms.MushstatWarning, match="2 of 82 rows"):
        table = ms.evaluate([*WORDS, None, "no"], [*RISK, 0.5, None])
    assert_frame_equal(table, ms.evaluate(TRUTH, RISK))


@pytest.mark.parametrize(
    ("truth", "column"),
    [
        (WORDS, pd.Series(1 - RISK, name="no")),
        (WORDS, pl.Series("no", 1 - RISK)),
        (WORDS, {"no": 1 - RISK}),
        (TRUTH, pd.DataFrame(BOTH)[0]),
        (TRUTH, pd.DataFrame(RISK)),
        (TRUTH == 1, pd.Series(1 - RISK, name=False)),
    ],
)
def test_a_column_named_for_a_class_is_that_classs_probability(truth, column):
    assert_frame_equal(ms.evaluate(truth, column), ms.evaluate(TRUTH, RISK))


@pytest.mark.parametrize(("truth", "event"), [(WORDS, "no"), (TRUTH, 0), (TRUTH + 1, 1)])
def test_a_fits_predictions_keep_its_positive_class(truth, event):
    data = pd.DataFrame({"y": pd.Categorical(truth), "x": RISK})
    model = ms.fit("y ~ x", data[:40], "glm", positive=event, cv=None)
    expected, probability = model.evaluate(data[40:]), model.predict_proba(data[40:])
    for given_as in (probability, *(probability[label] for label in model.classes)):
        assert_frame_equal(ms.evaluate(truth[40:], given_as), expected)
    other = ms.evaluate(truth[40:], probability, positive=model.classes[1])
    assert other.loc["recall", "estimate"] == expected.loc["specificity", "estimate"]


@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist, pd.DataFrame])
def test_column_numbers_are_not_taken_for_labels(container):
    def accuracy(truth, places, n_columns):
        probability = container(np.eye(n_columns)[places])
        return ms.evaluate(truth, probability, n_boot=10).loc["accuracy", "estimate"]

    assert accuracy([1, 2, 3], [0, 1, 2], 3) == 1
    assert accuracy(pd.Categorical([1, 1, 2, 2], [1, 2, 3]), [0, 0, 1, 1], 3) == 1
    assert accuracy([0, 0, 2, 2], [0, 0, 2, 2], 3) == 1
    assert accuracy([True, True], [1, 1], 2) == 1
    with pytest.raises(ms.MushstatError, match="cannot be matched"):
        accuracy([1, 1, 2, 2], [0, 0, 1, 1], 3)
    numerals = sorted(map(str, range(12)))
    with pytest.raises(ms.MushstatError, match="one way as text"):
        accuracy(numerals, np.arange(12), 12)
    named = pd.DataFrame(np.eye(12), columns=numerals)
    assert ms.evaluate(numerals, named, n_boot=10).loc["accuracy", "estimate"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"probability": RISK[:5]}, "80 rows and probability has 5"),
        ({"probability": 100 * RISK}, "from 0 to 1"),
        ({"probability": WORDS}, "not classes"),
        ({"probability": 0.5}, "one value for each row"),
        ({"probability": {}}, "one column for each class"),
        ({"probability": np.empty((80, 0))}, "one column for each class"),
        ({"truth": TRUTH + 1, "probability": pd.DataFrame(BOTH)[1]}, "column's number"),
        ({"truth": TRUTH == 0, "probability": pd.DataFrame(BOTH)[0]}, "column's number"),
        ({"truth": pd.Categorical(TRUTH, [1, 0]), "probability": BOTH}, "another order"),
        ({"probability": BOTH / 2}, "sum to 1"),
        ({"probability": {"a": RISK, "b": 1 - RISK}}, "named after each class"),
        ({"probability": np.full(80, np.nan)}, "No case"),
        ({"truth": RISK, "probability": TRUTH}, "truth first"),
        ({"truth": BOTH}, "one value for each row"),
        ({"truth": [1] * 80}, "only one class"),
        ({"truth": [], "probability": []}, "no values"),
        ({"truth": np.arange(80) % 3}, "a column for each"),
        ({"truth": pd.Series(TRUTH), "probability": pd.Series(RISK)[::-1]}, "different orders"),
        ({"positive": "Yes"}, "Did you mean 'yes'"),
        ({"groups": "site"}, "one value for each row"),
        ({"groups": [None] + ["a"] * 79}, "missing in 1"),
        ({"weights": RISK}, "frequency counts"),
        ({"threshold": 50}, "threshold must be"),
        ({"level": 95}, "level must be"),
        ({"n_boot": 0}, "n_boot must be"),
        ({"seed": None}, "seed must be"),
    ],
)
def test_faults_are_named(arguments, message):
    with pytest.raises(ms.MushstatError, match=message):
        ms.evaluate(**{"truth": WORDS, "probability": RISK} | arguments)
