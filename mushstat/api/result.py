"""The result of `fit`."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mushstat.api.base import need_classes
from mushstat.api.descriptives import DescriptiveVerbs
from mushstat.api.effects import EffectVerbs
from mushstat.api.saving import SavingVerbs
from mushstat.design.new_rows import read_rows
from mushstat.errors import MushstatError, did_you_mean, listing, show
from mushstat.methods.registry import ALIASES
from mushstat.outcomes.classes import Classes
from mushstat.resampling.leaderboard import leaderboard, tuning_table
from mushstat.stats.metrics import classify


class Fit(DescriptiveVerbs, EffectVerbs, SavingVerbs):
    """Tuned methods and all that can be asked of them. `fit` makes one.

    A verb is answered by the selected method, and ``m["forest"]`` is the same kind of object
    narrowed to that method. A `Fit` never changes. It pickles, for the same version of mushstat
    only, and the pickle holds the training values of the formula's columns. To hand a model
    over, use `save`.
    """

    @property
    def formula(self) -> str:
        """The formula as it was typed."""
        return self._study.blueprint.formula.text

    @property
    def method(self) -> str:
        """The selected method's name."""
        return self._study.selected.method.name

    @property
    def params(self) -> dict[str, Any]:
        """The selected method's tuned values."""
        return dict(self._study.selected.params)

    @property
    def family(self) -> str:
        """The name of the response's family, such as ``"binomial"`` or ``"poisson"``."""
        return self._study.table.outcome.family.name

    @property
    def classes(self) -> list[Hashable]:
        """The response's labels, in level order."""
        instead = 'plot("distribution") to see its values'
        return list(need_classes(self._study, "Fit.classes", instead).classes)

    @property
    def positive(self) -> Hashable | None:
        """The event class; None unless there are two classes."""
        return self._study.table.outcome.event

    @property
    def nobs(self) -> int:
        """The number of cases used, weights included."""
        return self._study.table.n_cases

    @property
    def leaderboard(self) -> pd.DataFrame:
        """Each method's chosen candidate, best first: ``mean``, ``std_error``, ``params``.

        These means chose the winner, so they flatter it. Quote `evaluate` instead. An ensemble's
        ``params`` are its members' weights, and members that were not themselves named come last.
        """
        return self._signed(leaderboard(self._study))

    @property
    def tuning(self) -> pd.DataFrame:
        """A row for each candidate: ``method``, its parameters, ``mean``, ``std_error``."""
        return self._signed(tuning_table(self._study))

    def predict_proba(self, new: Any, unseen: str = "error") -> pd.DataFrame:
        """Each class's probability, as R's ``predict(type = "prob")``.

        Parameters
        ----------
        new
            Rows with the predictors' columns, in any order. Levels are matched by label.
        unseen
            What a level that training never saw does: ``"error"`` raises, ``"na"`` gives NaN, and
            ``"average"`` gives the mean prediction over the known levels, by their training cases.

        Returns
        -------
        pandas.DataFrame
            A column for each class, and a row for each row of `new`, with its index. A row that
            a missing value makes unscorable is NaN.
        """
        outcome = need_classes(self._study, "predict_proba", "predict() for the means")
        rows = read_rows(self._study.blueprint, new, unseen)
        probability = rows.spread(self._study.selected.predict(rows.features))
        classes = pd.Index(outcome.classes, tupleize_cols=False)
        return self._signed(pd.DataFrame(probability, rows.index, classes, copy=False))

    def predict(self, new: Any, threshold: float = 0.5, unseen: str = "error") -> pd.Series:
        """The class of each new row, or for a number or a count its mean.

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
            A mean includes the offset, which is read from `new`, and is on the scale of the
            response as it was typed. The Series has that name, such as ``log(price)``.
        """
        outcome = self._study.table.outcome
        threshold = outcome.check_threshold(threshold)
        rows = read_rows(self._study.blueprint, new, unseen)
        values = self._study.selected.predict(rows.features)
        if not isinstance(outcome, Classes):
            return self._signed(pd.Series(rows.spread(values)[:, 0], rows.index, name=outcome.name))
        chosen = np.append(classify(values, outcome.positive, threshold), -1)[rows.position]
        labels = pd.Series(outcome.classes, name=outcome.name)
        if labels.dtype.kind in "bi" and (chosen < 0).any():
            labels = labels.convert_dtypes()  # NaN would turn 0 and 1 into floats.
        return self._signed(labels.reindex(chosen).set_axis(rows.index))

    def __getitem__(self, method: str) -> Self:
        for tuned in self._study.tuned:
            if isinstance(method, str) and tuned.method.name == ALIASES.get(method, method):
                return type(self)(replace(self._study, tuned=(tuned,)))
        raise MushstatError(
            f"{show(method)} is not one of this fit's methods ({listing(self, 20)})."
            + did_you_mean(method, self)
        )

    def __iter__(self) -> Iterator[str]:
        return (tuned.method.name for tuned in self._study.tuned)
