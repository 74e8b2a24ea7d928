import numpy as np

from mushstat.resampling.selection import Scores


def scores(means, log_loss, spread=0.04):
    """Candidates whose two folds give each a standard error of `spread`."""
    return Scores(np.add.outer(means, [-spread, spread]), np.array(log_loss, dtype=float))


def test_near_ties_go_to_the_lower_log_loss():
    assert scores([0.795, 0.8, 0.78], [0.4, 0.6, 0.1]).choose(1) == 0


def test_a_clear_winner_stands_whatever_its_log_loss():
    assert scores([0.78, 0.8], [0.1, 0.6]).choose(1) == 1


def test_full_ties_go_to_the_simpler():
    assert scores([0.9, 1, 1], [0.1, 0.2, 0.2], spread=0).choose(1) == 1


def test_one_se_takes_the_simplest_within_one_standard_error():
    assert scores([0.7, 0.77, 0.79, 0.8], [0.5, 0.5, 0.4, 0.3]).choose(1, "one_se") == 1


def test_a_loss_is_minimised():
    assert scores([0.5, 0.2, 0.4], [0.5, 0.2, 0.4]).choose(-1) == 1


def test_an_undefined_score_is_never_chosen():
    undefined_first = scores([np.nan, 0.6], [0.1, 0.9])
    assert undefined_first.choose(1) == undefined_first.choose(1, "one_se") == 1


def test_ranking_applies_the_rule_at_each_place():
    assert scores([0.6, 0.8, 0.795, 0.7], [0.1, 0.5, 0.4, 0.2]).rank(1) == [2, 1, 3, 0]
