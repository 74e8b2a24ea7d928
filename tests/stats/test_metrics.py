import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from mushstat.outcomes.classes import Classes
from mushstat.stats import metrics
from mushstat.stats.metrics import Scorer, classify


def score_each(metric, stack, counts, positive, threshold=0.5):
    """From cases by row and class."""
    row, y = np.indices(counts.shape).reshape(2, -1)
    return Scorer([metric], stack, row, y, counts.ravel(), positive, threshold).estimates[0]


def score(metric, probability, *arguments):
    return score_each(metric, probability[None], *arguments)[0]


def counted(seed, n_classes, n_rows=60):
    """Probabilities with ties, and cases by row and class."""
    rng = np.random.default_rng(seed)
    raw = rng.integers(1, 6, (n_rows, n_classes)) ** 2
    probability = raw / raw.sum(axis=1, keepdims=True)
    return probability, rng.poisson(3 * probability)


def by_scikit_learn(truth, probability, positive, threshold):
    if positive is None:
        predicted, average = probability.argmax(axis=1), {"average": "macro"}
        auc = sk.roc_auc_score(truth, probability, multi_class="ovr")
        events = range(probability.shape[1])
    else:
        truth, probability = truth == positive, probability[:, positive]
        predicted, average = probability >= threshold, {}
        auc, events = sk.roc_auc_score(truth, probability), [True]
    return {
        "auc": auc,
        "accuracy": sk.accuracy_score(truth, predicted),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, predicted),
        "precision": sk.precision_score(truth, predicted, **average),
        "recall": sk.recall_score(truth, predicted, **average),
        "specificity": np.mean([sk.recall_score(truth != e, predicted != e) for e in events]),
        "npv": np.mean([sk.precision_score(truth != e, predicted != e) for e in events]),
        "f1": sk.f1_score(truth, predicted, **average),
        "f2": sk.fbeta_score(truth, predicted, beta=2, **average),
        "mcc": sk.matthews_corrcoef(truth, predicted),
        "kappa": sk.cohen_kappa_score(truth, predicted),
        "log_loss": sk.log_loss(truth, probability),
        "brier": sk.brier_score_loss(truth, probability),
        "youden": sk.balanced_accuracy_score(truth, predicted, adjusted=True),
    }


@pytest.mark.parametrize(
    ("n_classes", "positive", "threshold"), [(2, 1, 0.5), (2, 0, 0.5), (2, 1, 0.2), (4, None, 0.5)]
)
def test_metrics_on_counts_equal_scikit_learns_on_repeated_rows(n_classes, positive, threshold):
    probability, counts = counted(1, n_classes)
    row, truth = (np.repeat(at.ravel(), counts.ravel()) for at in np.indices(counts.shape))
    expected = by_scikit_learn(truth, probability[row], positive, threshold)
    assert list(Classes.metrics) == list(expected)
    found = {
        name: score(name, probability, counts, positive, threshold) for name in Classes.metrics
    }
    assert found == pytest.approx(expected, abs=1e-12)


@given(st.integers(0, 10_000), st.integers(2, 4), st.integers(1, 8))
def test_row_order_and_the_scale_of_the_counts_change_nothing(seed, n_classes, n_rows):
    probability, counts = counted(seed, n_classes, n_rows)
    positive = 1 if n_classes == 2 else None
    for name in Classes.metrics:
        assert score(name, probability[::-1], counts[::-1] * 10**10, positive) == pytest.approx(
            score(name, probability, counts, positive), nan_ok=True, abs=1e-9
        )


def test_the_direction_of_the_auc_is_never_guessed():
    event = np.array([0.9, 0.8, 0.2, 0.1])
    counts = np.array([[1, 0], [1, 0], [0, 1], [0, 1]])
    assert score("auc", np.column_stack([1 - event, event]), counts, 1) == 0


def undefined(probability, counts):
    return {
        m for m in Classes.metrics if np.isnan(score(m, np.array(probability), np.array(counts), 1))
    }


def test_undefined_values_are_nan():
    assert undefined([[0.9, 0.1]], [[3, 2]]) == {"precision", "mcc"}
    one_class = undefined([[0.9, 0.1], [0.2, 0.8]], [[3, 0], [1, 0]])
    assert one_class == {"auc", "balanced_accuracy", "recall", "mcc", "youden"}
    assert undefined([[0.9, 0.1]], [[0, 0]]) == set(Classes.metrics)


def test_macro_averages_leave_out_an_absent_class():
    probability = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.1, 0.2, 0.7]])
    counts = np.array([[2, 0, 0], [0, 1, 0], [0, 1, 0]])
    assert score("recall", probability, counts, None) == 0.75
    assert score("precision", probability, counts, None) == 1
    assert score("auc", probability, counts, None) == (1 + 0.75) / 2


def test_a_probability_at_the_threshold_is_positive():
    probability = np.array([[0.5, 0.5], [0.7, 0.3]])
    assert classify(probability, 1).tolist() == [1, 0]
    assert classify(probability, 0).tolist() == [0, 0]
    assert classify(probability, 0, 0.7).tolist() == [1, 0]


@pytest.mark.parametrize(("n_classes", "positive"), [(2, 0), (3, None)])
@pytest.mark.parametrize("block_size", [1, 300, 10_000])
def test_a_stack_scores_as_its_candidates_do_alone(n_classes, positive, block_size, monkeypatch):
    stack = np.array([counted(seed, n_classes)[0] for seed in range(5)])
    stack[1], counts = 1 / n_classes, counted(0, n_classes)[1]
    monkeypatch.setattr(metrics, "BLOCK_SIZE", block_size)
    for name in Classes.metrics:
        alone = [score(name, each, counts, positive) for each in stack]
        np.testing.assert_array_equal(score_each(name, stack, counts, positive), alone)
