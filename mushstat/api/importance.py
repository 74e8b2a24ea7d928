"""The verb that ranks the predictors."""

from typing import Any

import pandas as pd

from mushstat.api.base import Verbs
from mushstat.errors import check_choice, check_share
from mushstat.evaluation.gini import gini_source, gini_table
from mushstat.evaluation.new_cases import read_new
from mushstat.evaluation.permutation import permutation_table

KINDS = ("gini", "gini_training", "permutation")


class ImportanceVerbs(Verbs):
    """Which predictors matter."""

    def importance(
        self,
        kind: str = "gini",
        new: Any = None,
        *,
        level: float = 0.95,
        unseen: str = "error",
        seen: str = "error",
        weights: Any = None,
    ) -> pd.DataFrame:
        """Rank the predictors. A factor is one predictor, and includes its missing values.

        Parameters
        ----------
        kind
            ``"gini"`` is each predictor's share of the fall in Gini impurity over all splits, in
            the forest or else the tree. It is measured on cases that each tree did not see, and
            is all 0 if chance could explain every gain. ``"gini_training"`` is the classical
            figure, on the training cases, which favours numbers and factors with many levels.
            ``"permutation"`` is the rise in the selected method's Brier score on held-out cases
            when the predictor is shuffled among them: for numbers its mean squared error, and for
            counts its mean Poisson deviance.
        new
            Rows with the response, for ``"permutation"``. Without them the method is refitted on
            each fold, and the predictor is shuffled among the cases that the fold holds out.
        level
            The intervals' confidence level. Where there are groups, they are the units.
        unseen
            ``"na"`` leaves out new rows that have a level which training never saw.
        seen, weights
            As in `evaluate`.

        Returns
        -------
        pandas.DataFrame
            Indexed by predictor, largest first, with the column ``importance``, and for
            ``"permutation"`` also ``conf_low`` and ``conf_high``. ``attrs`` holds the ``method``
            that it comes from, the ``kind``, and a ``note`` on how to read it.

        Notes
        -----
        In R: ``"gini_training"`` is ``ranger(importance = "impurity")`` scaled to sum to 1, and
        ``"gini"`` has the aim of its ``"impurity_corrected"``. Its ``"permutation"``, with
        ``probability = TRUE``, shuffles the cases that each tree left out.
        """
        kind = check_choice("kind", kind, KINDS)
        level = check_share("level", level)
        check_choice("unseen", unseen, ("error", "na"))
        study = self._study
        if kind == "permutation":
            cases = read_new(study, new, unseen, seen, weights)
            table = self._signed(permutation_table(study, cases, level))
        else:
            table = self._signed(gini_table(study, kind, new), gini_source(study))
        table.attrs["kind"] = kind
        return table
