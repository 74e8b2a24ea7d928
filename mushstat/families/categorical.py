"""The families of a response with more than two classes."""

from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats


@dataclass(frozen=True)
class Multinomial:
    """Unordered classes, whose probabilities are the softmax of a linear predictor for each."""

    def cumulant(self, eta: Floats) -> tuple[Floats, Floats]:
        """Each row's log-sum-exp, and the probabilities by class and row, written over `eta`."""
        largest = eta.max(axis=0)
        eta -= largest
        odds = np.exp(eta, out=eta)
        total = odds.sum(axis=0)
        odds /= total
        return np.log(total) + largest, odds

    def variance(self, mean: Floats) -> Floats:
        """That of each class's indicator."""
        return mean * (1 - mean)
