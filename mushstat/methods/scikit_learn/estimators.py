"""What the built-in methods' own scikit-learn estimators share."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from mushstat.arrays import Floats, Ints


def class_indicators(labels: Ints) -> Floats:
    """The 0/1 responses that stand for classes: one for two classes, else one for each."""
    indicators = np.eye(labels.max() + 1)[labels]
    return indicators[:, 1:] if indicators.shape[1] == 2 else indicators


class CutRegressor(BaseEstimator):  # type: ignore[misc]
    """A regression on the 0/1 response, cut at 0.5; for more classes, the highest of one each."""

    def __init__(self, regressor: BaseEstimator) -> None:
        self.regressor = regressor

    def fit(self, matrix: Floats, labels: Ints) -> Self:
        """Fit a copy of the regressor to each indicator."""
        self.fitted_ = [clone(self.regressor).fit(matrix, y) for y in class_indicators(labels).T]
        return self

    def decision_function(self, matrix: Floats) -> Floats:
        """How far each prediction lies above the cut."""
        scores = np.column_stack([fitted.predict(matrix) for fitted in self.fitted_]) - 0.5
        return np.asarray(scores[:, 0] if len(self.fitted_) == 1 else scores)
