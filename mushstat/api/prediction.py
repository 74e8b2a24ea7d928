"""`Fit`'s verbs that predict."""

from typing import Any

import numpy as np
import pandas as pd

from mushstat.api.base import Verbs
from mushstat.design.new_rows import read_rows
from mushstat.stats.metrics import classify


class PredictionVerbs(Verbs):
    """Probabilities and classes for new rows."""

    def predict_proba(self, new: Any, unseen: str = "error") -> pd.DataFrame:
        """Each class's probability, as R's ``predict(type = "prob")``.

        Parameters
        ----------
        new
            Rows with the predictors' columns, in any order. Levels are matched by label.
        unseen
            What a level that training never saw does: ``"error"`` raises, ``"na"`` gives NaN.

        Returns
        -------
        pandas.DataFrame
            A column for each class, and a row for each row of `new`, with its index. A row that
            a missing value makes unscorable is NaN.
        """
        rows = read_rows(self._study.blueprint, new, unseen)
        probability = rows.spread(self._study.selected.predict(rows.features))
        classes = pd.Index(self._study.table.outcome.classes, tupleize_cols=False)
        return self._signed(pd.DataFrame(probability, rows.index, classes, copy=False))

    def predict(self, new: Any, threshold: float = 0.5, unseen: str = "error") -> pd.Series:
        """The class of each new row.

        Parameters
        ----------
        new, unseen
            As in `predict_proba`.
        threshold
            A row is positive where its probability is at least this. With more than two
            classes, the likeliest is taken.

        Returns
        -------
        pandas.Series
            The response's own labels, with the index of `new`; missing where a row is unscorable.
        """
        outcome = self._study.table.outcome
        threshold = outcome.check_threshold(threshold)
        rows = read_rows(self._study.blueprint, new, unseen)
        probability = self._study.selected.predict(rows.features)
        chosen = np.append(classify(probability, outcome.positive, threshold), -1)[rows.position]
        labels = pd.Series(outcome.classes, name=outcome.name)
        if labels.dtype.kind in "bi" and (chosen < 0).any():
            labels = labels.convert_dtypes()  # NaN would turn 0 and 1 into floats.
        return self._signed(labels.reindex(chosen).set_axis(rows.index))
