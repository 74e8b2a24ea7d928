import numpy as np
import pytest
from scipy import stats

from mushstat.evaluation.paired_tests import corrected_t, delong, mcnemar
from tests.data import frozen, public

R = frozen("evaluation")


def test_delong_on_counted_tied_scores_equals_proc():
    cells = public("MASS", "Pima.te").value_counts(["npreg", "age", "type"]).reset_index()
    first, second, label, count = (column.to_numpy() for _, column in cells.items())
    found = delong(first, second, label == "Yes", count, 0.95)
    assert found._asdict() == pytest.approx(R["tied_scores"], abs=1e-10)


def test_delong_is_undefined_without_two_cases_of_each_class():
    score, count = np.array([0.1, 0.5, 0.9]), np.ones(3, dtype=int)
    assert np.isnan(delong(score, -score, score > 1, count, 0.95)).all()
    assert np.isnan(delong(score, -score, score > 0.6, count, 0.95)[1:]).all()


def test_mcnemar_is_the_exact_binomial_test_of_the_disagreements():
    first, second = np.array([[1, 1, 0, 0], [1, 0, 1, 0]], dtype=bool)
    found = mcnemar(first, second, np.array([70, 15, 5, 8]), 0.9)
    assert found.difference == pytest.approx(10 / 98)
    assert found.p_value == pytest.approx(stats.binomtest(15, 20).pvalue)
    expected = stats.norm.interval(0.9, 0.1, np.sqrt((0.22 - 0.1**2) / 100))
    assert found[1:3] == pytest.approx(expected)


def test_the_corrected_t_test_is_students_with_a_larger_variance():
    differences = np.array([0.02, 0.05, -0.01, 0.03, 0.04])
    plain = stats.ttest_1samp(differences, 0)
    expected = (*plain.confidence_interval(0.9), plain.pvalue)
    assert corrected_t(differences, 0, 0.9)[1:] == pytest.approx(expected)
    corrected = corrected_t(np.append(differences, np.nan), 1 / 4, 0.9)
    assert corrected.p_value == pytest.approx(2 * stats.t.sf(plain.statistic / 1.5, 4))


def test_differences_of_rounding_alone_are_no_evidence():
    assert corrected_t(np.full(5, 1e-16), 1 / 4, 0.95) == (0, 0, 0, 1)


@pytest.mark.parametrize("differences", [[], [0.1]])
def test_one_fold_gives_no_test(differences):
    assert np.isnan(corrected_t(np.array(differences), 1 / 4, 0.95)[1:]).all()
