"""The choice among candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mushstat.arrays import Bools, Floats, Ints

SELECTION_RULES = ("best", "one_se")
# Candidates this many standard errors from the top score count as tied with it.
TIE_FRACTION = 0.25
# Scores that differ by this share of their size differ by rounding alone.
_ROUNDING = 1e-12


def break_tie(merit: Floats, loss: Floats, margin: float) -> Ints:
    """Along the first axis: the first with the least loss, of those within `margin` of the top."""
    loss = np.where(_near_the_top(merit, margin), loss, np.inf)
    return np.asarray(np.argmax(_near_the_top(-loss, 0), axis=0))


def _near_the_top(merit: Floats, margin: float) -> Bools:
    top = np.fmax.reduce(merit)
    return np.asarray(merit >= top - margin - _ROUNDING * np.abs(top))


def pool_singles(metric: str, scores: Floats, weight: Floats) -> Floats:
    """Each case's part in the score of all, from scores by candidate and single case.

    A fold of one case cannot weight it, and the mean RMSE of single cases is their MAE.
    """
    terms = scores**2 if metric == "rmse" else scores
    if np.ptp(weight):
        mean = np.average(terms, axis=1, weights=weight, keepdims=True)
        terms = mean + (terms - mean) * weight / weight.mean()
    if metric != "rmse":
        return terms
    root = np.sqrt(np.mean(terms, axis=1, keepdims=True))
    return np.asarray((root + terms / np.where(root > 0, root, 1)) / 2)


@dataclass(frozen=True, eq=False)
class Scores:
    """The metric by candidate and fold, and each one's mean tie-break loss; simplest first."""

    by_fold: Floats
    loss: Floats

    @classmethod
    def of_folds(cls, metric: str, by_fold: Floats, loss: Floats, singles: Floats | None) -> Self:
        """From the metric and the loss by candidate and fold.

        Where each fold is a single case, `singles` are their weights.
        """
        if singles is not None:
            by_fold = pool_singles(metric, by_fold, singles)
            loss = by_fold if metric == "rmse" else pool_singles("loss", loss, singles)
        return cls(by_fold, loss.mean(axis=1))

    @classmethod
    def gather(cls, picks: Sequence[tuple[Self, int]]) -> Self:
        """One candidate from each of several sets of scores on the same folds."""
        return cls(
            np.array([scores.by_fold[candidate] for scores, candidate in picks]),
            np.array([scores.loss[candidate] for scores, candidate in picks]),
        )

    @property
    def mean(self) -> Floats:
        """The mean over folds; NaN if the metric is undefined in any, or there are none."""
        n_folds = self.by_fold.shape[1]
        return np.asarray(self.by_fold.sum(axis=1) / (n_folds or np.nan))

    @property
    def std_error(self) -> Floats:
        """The folds' standard deviation over the square root of their number."""
        n_candidates, n_folds = self.by_fold.shape
        if n_folds < 2:
            return np.full(n_candidates, np.nan)
        with np.errstate(over="ignore", invalid="ignore"):  # A log link can extrapolate wildly.
            return np.asarray(self.by_fold.std(axis=1, ddof=1) / np.sqrt(n_folds))

    def tie_margin(self, candidate: int) -> float:
        """How far from this candidate's score another counts as tied with it."""
        return TIE_FRACTION * float(np.nan_to_num(self.std_error[candidate]))

    def choose(self, sign: int, select: str = "best") -> int:
        """The chosen candidate. `sign` is 1 if a larger score is better, else -1."""
        merit = sign * self.mean
        top = int(np.nanargmax(merit))
        if select == "one_se":
            return int(np.argmax(_near_the_top(merit, np.nan_to_num(self.std_error[top]))))
        return int(break_tie(merit, self.loss, self.tie_margin(top)))

    def rank(self, sign: int) -> list[int]:
        """Every candidate, each the choice among those that follow it."""
        left, ranked = list(range(len(self.loss))), []
        while len(left) > 1:
            ranked.append(left.pop(Scores(self.by_fold[left], self.loss[left]).choose(sign)))
        return ranked + left
