"""The verbs that rank the predictors, and that share a prediction among them."""

from typing import Any

import pandas as pd

from mushstat.api.base import Verbs
from mushstat.design.new_rows import read_rows
from mushstat.design.unseen import check_unseen
from mushstat.errors import check_choice, check_flag, check_share
from mushstat.evaluation.gini import gini_source, gini_table
from mushstat.evaluation.new_cases import read_new
from mushstat.evaluation.permutation import permutation_table
from mushstat.evaluation.shapley import explanation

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
        unseen, seen, weights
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
        check_unseen(unseen)
        study = self._study
        if kind == "permutation":
            cases = read_new(study, new, unseen, seen, weights)
            table = self._signed(permutation_table(study, cases, level))
        else:
            table = self._signed(gini_table(study, kind, new), gini_source(study))
        table.attrs["kind"] = kind
        return table

    def explain(
        self,
        new: Any,
        *,
        unseen: str = "error",
        draws: int | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """Shapley values: how far each predictor moves each row's prediction from the average.

        Parameters
        ----------
        new, unseen
            As in `predict_proba`.
        draws
            Where the values are sampled, how many training cases and orders of the predictors
            they average: 256 by default, and from 16 to 100,000. Four times as many halve the
            error. The values are exact wherever that is no more work, and by default also for
            up to six predictors and 2,048 distinct training rows.
        progress
            As in `fit`.

        Returns
        -------
        pandas.DataFrame
            A row for each row of `new`, a column for each predictor, and ``baseline``, the mean
            prediction for the training cases. A row adds up to its prediction: the positive
            class's probability, or the mean. Past two classes, the columns have a leading level
            ``class``. Predictors that read the same column share one, under its name. An offset,
            and a random term's groups, count as predictors. ``attrs`` says whether the values are
            ``exact``, and has the ``draws``, each column's typical ``std_error`` from sampling, and
            the ``max_std_error`` of any value.

        Notes
        -----
        In R: ``kernelshap::permshap``, with the training rows as its background.
        """
        progress = None if progress is None else check_flag("progress", progress)
        rows = read_rows(self._study.blueprint, new, unseen)
        return self._signed(explanation(self._study, rows, draws, progress))
