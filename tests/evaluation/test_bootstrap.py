import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from mushstat.design.cases import Cases
from mushstat.evaluation.bootstrap import Bootstrap, covariance
from mushstat.evaluation.optimism import carry_bias, selection_bias
from mushstat.evaluation.predictions import Predictions
from mushstat.outcomes.classes import Classes
from mushstat.stats.intervals import degrees_of_freedom
from mushstat.stats.metrics import METRICS
from tests.stats.test_metrics import score


def beside(values, y, count, positive, fold=None):
    fold = np.empty((0, len(y)), dtype=int) if fold is None else fold
    outcome = Classes("y", tuple(range(values.shape[2])), positive)
    return Predictions(values, Cases(np.arange(len(y)), y, count, None, fold), outcome, "")


def estimate(predictions, metric):
    return predictions.scorer([metric]).estimates.item()


def counted(count, group=None):
    lines = np.arange(len(count))
    return Cases(lines, 0 * lines, np.array(count), group, np.empty((0, len(count)), dtype=int))


def drawn(count, group=None, n_boot=4000):
    return np.hstack(list(Bootstrap(n_boot, 0.95, seed=0).draws(counted(count, group))))


def tied_predictions(rng, n_classes, repeats=1, n_lines=60, fold=None):
    raw = rng.integers(1, 5, (repeats, n_lines, n_classes))
    label, count = np.arange(n_lines) % n_classes, rng.integers(1, 4, n_lines)
    positive = int(rng.integers(2)) if n_classes == 2 else None
    return beside(raw / raw.sum(axis=2, keepdims=True), label, count, positive, fold)


def test_each_case_is_drawn_on_the_toss_of_a_coin():
    count = [1, 2, 63, 64, 65, 10**7]
    weights = drawn(count)
    for n, heads in zip(count, weights, strict=True):
        assert heads.mean() == pytest.approx(n / 2, abs=4 * np.sqrt(n / 4 / len(heads)))
        assert heads.var() == pytest.approx(n / 4, rel=0.1)
    assert np.abs(np.corrcoef(weights) - np.eye(len(count))).max() < 0.06


def test_a_group_is_drawn_whole():
    shares = drawn([3, 1, 5], group=np.array([0, 1, 0])) / [[3], [1], [5]]
    assert set(shares.ravel()) == {0, 1}
    assert (shares[0] == shares[2]).all()
    assert (shares[0] == shares[1]).mean() == pytest.approx(0.5, abs=0.03)


def test_batches_are_bounded_and_hold_every_replicate():
    draws = Bootstrap(21, 0.95, seed=0).draws(counted(np.ones(10**6, dtype=int)))
    widths = [weights.shape[1] for weights in draws]
    assert sum(widths) == 21
    assert max(widths) <= 8


@given(st.integers(0, 10_000), st.integers(2, 4), st.sampled_from([0.3, 0.5]))
def test_a_replicate_scores_as_its_cases_would(seed, n_classes, threshold):
    predictions = tied_predictions(np.random.default_rng(seed), n_classes, n_lines=12)
    weights = drawn(predictions.cases.count, n_boot=3)
    values = predictions.scorer(Classes.metrics, threshold)(weights)[:, 0]
    for cases, found in zip(weights.T, values.T, strict=True):
        counts = np.eye(n_classes)[predictions.cases.y] * cases[:, None]
        arguments = predictions.values[0], counts, predictions.outcome.positive, threshold
        assert found == pytest.approx([score(m, *arguments) for m in Classes.metrics], nan_ok=True)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_out_of_fold_auc_is_the_mean_over_folds(n_classes):
    rng = np.random.default_rng(0)
    fold = rng.integers(-1, 3, (2, 90))
    predictions = tied_predictions(rng, n_classes, repeats=2, n_lines=90, fold=fold)
    predictions.values[fold < 0] = np.nan
    counts = np.eye(n_classes)[predictions.cases.y] * predictions.cases.count[:, None]
    by_fold = [
        score("auc", probability[folds == f], counts[folds == f], predictions.outcome.positive)
        for probability, folds in zip(predictions.values, fold, strict=True)
        for f in range(3)
    ]
    assert estimate(predictions, "auc") == pytest.approx(np.mean(by_fold))


def test_folds_of_one_case_have_no_auc():
    predictions = tied_predictions(np.random.default_rng(0), 2, fold=np.arange(60)[None])
    assert predictions.lack_pairs
    assert np.isnan(estimate(predictions, "auc"))


def test_covariance_skips_undefined_replicates():
    first, second = np.array([1, 2, np.nan, 4, 9]), np.array([2, 1, 7, 5, np.nan])
    assert covariance(first, second) == pytest.approx(np.cov([1, 2, 4], [2, 1, 5], ddof=0)[0, 1])


def test_one_large_group_leaves_few_degrees_of_freedom():
    assert degrees_of_freedom(np.full(10, 7), np.arange(10)) == 9
    assert degrees_of_freedom(np.array([1000] + [1] * 9), np.arange(10)) == 1


def candidates_on(risks, label):
    count = np.ones(len(label), dtype=int)
    return [beside(np.column_stack([1 - r, r])[None], label, count, 1) for r in risks]


@pytest.mark.parametrize(("metric", "chance"), [("auc", 0.5), ("brier", 1 / 3)])
def test_the_best_of_many_guesses_is_corrected_to_chance(metric, chance):
    rng, sign, label = np.random.default_rng(0), METRICS[metric].sign, np.arange(100) % 2
    plain, corrected = [], []
    for seed in range(60):
        candidates = candidates_on(rng.random((20, 100)), label)
        candidates.sort(key=lambda c: -sign * estimate(c, metric))
        plain.append(estimate(candidates[0], metric))
        bias = selection_bias(candidates, metric, 0, Bootstrap(64, 0.95, seed))
        corrected.append(plain[-1] - bias)
    assert sign * (np.mean(plain) - chance) > 0.04
    assert np.mean(corrected) == pytest.approx(chance, abs=3 * stats.sem(corrected))


def test_a_clear_winner_is_not_corrected():
    rng, label = np.random.default_rng(0), np.arange(400) % 2
    risks = [0.7 * rng.random(400) + 0.3 * label, *rng.random((5, 400))]
    assert selection_bias(candidates_on(risks, label), "auc", 0, Bootstrap(200, 0.95, 0)) == 0


def test_a_perfect_score_is_not_corrected():
    label = np.arange(40) % 2
    perfect = 0.3 + 0.4 * label
    one_pair_wrong = np.r_[0.6, 0.4, label[2:]]
    candidates = candidates_on([perfect, one_pair_wrong], label)
    assert selection_bias(candidates, "auc", 0, Bootstrap(200, 0.95, 0)) == 0


def test_among_tied_candidates_the_lower_log_loss_wins():
    rng, label = np.random.default_rng(0), np.arange(400) % 2
    sharp = special.expit(rng.normal(size=(6, 400)) + label - 0.5)
    candidates = candidates_on([sharp[0], *(sharp[1:] / 100)], label)
    bootstrap = Bootstrap(200, 0.95, 0)
    assert selection_bias(candidates, "auc", 0, bootstrap) > 0
    assert selection_bias(candidates, "auc", 1, bootstrap) == 0


def test_bias_is_carried_by_regression_and_no_further_than_luck():
    chosen_on, unrelated = np.array([1.0, -1, 1, -1]), np.array([1.0, 1, -1, -1])
    others = np.array([-2 * chosen_on, unrelated, np.full(4, np.nan)])
    assert carry_bias(0.5, chosen_on, others, 10) == pytest.approx([-1, 0, 0])
    assert carry_bias(99, chosen_on, others, 10)[0] == pytest.approx(-2 * np.sqrt(2 * np.log(10)))
