"""The verb that ranks the predictors."""

from typing import Any

import pandas as pd

from mushstat.api.base import Verbs
from mushstat.errors import MushstatError, check_choice, check_share
from mushstat.evaluation.gini import held_out_gini, training_gini
from mushstat.evaluation.heldout import describe_folds
from mushstat.evaluation.new_cases import NewCases, read_new
from mushstat.evaluation.permutation import permutation_importance
from mushstat.methods.method import HasGini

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
            when the predictor is shuffled among them.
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
        if kind == "permutation":
            table = self._permutation(read_new(self._study, new, unseen, seen, weights), level)
        else:
            table = self._gini(kind, new)
        table.attrs["kind"] = kind
        return table

    def _gini(self, kind: str, new: Any) -> pd.DataFrame:
        if new is not None:
            raise MushstatError(
                "Gini importance comes from the training cases, so it takes no new rows. Leave "
                'out new, or ask for importance("permutation", new).'
            )
        study = self._study
        for tuned in sorted(study.tuned, key=lambda each: each.method.name != "forest"):
            if isinstance(tuned.model, HasGini):
                if kind == "gini_training":
                    return self._signed(training_gini(study, tuned.model), tuned)
                return self._signed(held_out_gini(study, tuned, tuned.model), tuned)
        raise MushstatError(
            f"Method {self._study.selected.method.name!r} has no Gini importance, which comes "
            "from 'forest' or 'tree'. Ask a fit that has one of those, or ask for "
            'importance("permutation").'
        )

    def _permutation(self, new: NewCases | None, level: float) -> pd.DataFrame:
        study = self._study
        if new is None and not study.folds:
            raise MushstatError(
                "Permutation importance needs held-out cases, and this fit has cv=None. "
                "Pass new rows, or fit with cv=5."
            )
        table = permutation_importance(study, study.selected, new.table if new else None, level)
        table.attrs["basis"] = new.basis if new else describe_folds(study)
        return self._signed(table)
