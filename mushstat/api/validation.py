"""What a validation adds to the scores: net benefit, recalibration and each row's prediction."""

from typing import Any, Self

import pandas as pd

from mushstat.api.base import need_classes
from mushstat.api.evaluation import EvaluationVerbs
from mushstat.errors import check_flag, check_share
from mushstat.evaluation.decisions import check_thresholds, decision_table
from mushstat.evaluation.new_cases import read_new
from mushstat.evaluation.recalibrating import recalibrate
from mushstat.evaluation.subgroups import predictions_by_row
from mushstat.outcomes.classes import Classes


class ValidationVerbs(EvaluationVerbs):
    """The verbs of `Fit` that ask whether its risks can be used, and mend them."""

    def decision_curve(
        self,
        new: Any = None,
        thresholds: Any = None,
        *,
        level: float = 0.95,
        unseen: str = "error",
        seen: str = "error",
        weights: Any = None,
    ) -> pd.DataFrame:
        """The net benefit of acting on every case whose risk reaches a threshold.

        It is the share of all cases that are true positives, less the share of false positives
        times the threshold's odds. In R: dcurves' ``dca``.

        Parameters
        ----------
        thresholds
            Risks from 0 to below 1. The default is 0.01, 0.02 and so on to 0.99.
        new, level, unseen, seen, weights
            As in `evaluate`.

        Returns
        -------
        pandas.DataFrame
            ``threshold``, ``net_benefit``, its ``conf_low`` and ``conf_high``, and ``treat_all``,
            the net benefit of acting on every case; that of acting on none is 0. With more than
            two classes, each ``class`` is set against the rest.
        """
        need_classes(self._study, "decision_curve()", "evaluate() or calibration()")
        cuts, level = check_thresholds(thresholds), check_share("level", level)
        return self._signed(decision_table(self._held_out(new, unseen, seen, weights), cuts, level))

    def recalibrate(
        self,
        new: Any = None,
        *,
        slope: bool = True,
        unseen: str = "error",
        seen: str = "error",
        weights: Any = None,
    ) -> Self:
        """A `Fit` whose predictions pass through their calibration line.

        For a risk p, the new one has the log odds ``intercept + slope * logit(p)``. Each method is
        recalibrated, in place of any earlier recalibration. Verbs that read coefficients or trees
        refuse the result, since those would describe the earlier predictions.

        Parameters
        ----------
        new
            Rows with the response, which then count as seen. Without them the line comes from
            the out-of-fold predictions, and each fold is scored with the line of the others.
        slope
            False holds the slope at 1 and shifts the level alone, which needs fewer cases. So
            does an offset on a number or a count.
        unseen, seen, weights
            As in `evaluate`.
        """
        fits_slope = check_flag("slope", slope)
        cases = read_new(self._study, new, unseen, seen, weights)
        return type(self)(recalibrate(self._study, cases, fits_slope))

    @property
    def recalibration(self) -> pd.DataFrame | None:
        """The ``intercept`` and ``slope`` from `recalibrate`, on ``attrs["link"]``; or None.

        Its row is the positive class or the response. With more classes, each has a row.
        """
        line, outcome = self._study.selected.recalibration, self._study.table.outcome
        if line is None:
            return None
        names = outcome.classes if isinstance(outcome, Classes) else [outcome.name]
        table = pd.DataFrame(
            {"intercept": line.intercepts, "slope": line.slopes},
            pd.Index(names, tupleize_cols=False),
        )
        table.attrs["link"] = line.link
        event = outcome.event_output
        return self._signed(table if event is None else table.iloc[[event]])

    def out_of_fold(self) -> pd.DataFrame | pd.Series:
        """Each training row's prediction by a model that did not learn from it.

        Returns
        -------
        pandas.DataFrame or pandas.Series
            As from `predict_proba`, or for numbers and counts `predict`, with the index of the
            rows that the fit used. It is the mean over repeats, and over a counted row's cases;
            NaN for a row that no fold held out.

        Notes
        -----
        In R: ``collect_predictions(summarize = TRUE)`` in tune. The selected candidate won on
        these predictions, so they flatter it a little: quote `evaluate`.
        """
        (index, values), outcome = predictions_by_row(self._study), self._study.table.outcome
        if not isinstance(outcome, Classes):
            return self._signed(pd.Series(values[:, 0], index, name=outcome.name))
        classes = pd.Index(outcome.classes, tupleize_cols=False)
        return self._signed(pd.DataFrame(values, index, classes))
