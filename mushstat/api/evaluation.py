"""How well a model predicts: metrics, curves, cut-offs and comparisons."""

from typing import Any

import pandas as pd

from mushstat.api.base import Verbs, need_classes
from mushstat.errors import MushstatError, check_flag, check_seed, check_share, check_whole
from mushstat.evaluation.bootstrap import Bootstrap
from mushstat.evaluation.calibration import calibration_table
from mushstat.evaluation.comparison import Question, compare_methods
from mushstat.evaluation.curves import choose_threshold, precision_recall_table, roc_table
from mushstat.evaluation.given_predictions import read_predictions
from mushstat.evaluation.new_cases import read_new
from mushstat.evaluation.performance import confusion_matrix, evaluate_study, metric_table
from mushstat.evaluation.predictions import Predictions, describe_scale, held_out
from mushstat.evaluation.subgroups import evaluate_subgroups
from mushstat.evaluation.two_fits import compare_fits
from mushstat.outcomes.choosing import Request

LEAST_REPLICATES, MOST_REPLICATES = 10, 1_000_000
_FOR_MEANS = "evaluate() or calibration()"


class EvaluationVerbs(Verbs):
    """The verbs of `Fit` that score it. None of them ever scores the training fit."""

    def evaluate(
        self,
        new: Any = None,
        *,
        by: Any = None,
        threshold: float = 0.5,
        n_boot: int = 2000,
        level: float = 0.95,
        unseen: str = "error",
        seen: str = "error",
        weights: Any = None,
    ) -> pd.DataFrame:
        """Every metric, with a bootstrap interval.

        Parameters
        ----------
        new
            Rows that training never saw, with the response. Their groups are used if they have
            that column. Without them the out-of-fold predictions are scored, less
            what the selected candidate gained by being selected.
        by
            A column, or a list, whose subgroups are scored apart and lead the index. Without
            `new`, it must be one that the formula reads, or `groups`.
        threshold
            The least probability at which a case is called positive. With more than two classes
            the likeliest is predicted.
        n_boot
            The number of bootstrap replicates, from 10 to 1,000,000.
        level
            The intervals' confidence level.
        unseen
            ``"na"`` leaves out rows with a level that training never saw, and ``"average"``
            scores them as `predict_proba` does.
        seen
            Rows that training saw are refused. ``"allow"`` scores them, and labels the result.
        weights
            The column of `new` that counts its cases, or False if each row is one. The default
            is the fit's own column, which `new` must then have. It must have the fit's sampling
            weights too, unless this is False.

        Returns
        -------
        pandas.DataFrame
            ``estimate``, ``conf_low`` and ``conf_high`` by metric; NaN where it is undefined.
            With more than two classes, macro averages. ``attrs["basis"]`` says what was scored.
            Numbers have ``rmse``, ``mae`` and ``r_squared``, and counts the mean Poisson
            ``deviance`` too, on the ``attrs["scale"]`` of the formula's response.

        Notes
        -----
        In R: caret's ``confusionMatrix`` and ``postResample``, and pROC's ``ci.auc``.
        """
        cut = self._study.table.outcome.check_threshold(threshold)
        bootstrap = _bootstrap(n_boot, level, self._study.seed)
        cases = read_new(self._study, new, unseen, seen, weights)
        if by is not None:
            return self._scored(evaluate_subgroups(self._study, new, cases, by, cut, bootstrap))
        return self._scored(evaluate_study(self._study, cases, cut, bootstrap))

    def confusion(
        self,
        new: Any = None,
        *,
        threshold: float = 0.5,
        unseen: str = "error",
        seen: str = "error",
        weights: Any = None,
    ) -> pd.DataFrame:
        """The cases by true class (rows) and predicted class (columns).

        The arguments are those of `evaluate`. Out-of-fold counts are the mean over repeats, in
        whole cases. In R: ``table(truth, predicted)``.
        """
        cut = need_classes(self._study, "confusion()", _FOR_MEANS).check_threshold(threshold)
        return self._signed(confusion_matrix(self._held_out(new, unseen, seen, weights), cut))

    def roc(
        self,
        new: Any = None,
        *,
        unseen: str = "error",
        seen: str = "error",
        weights: Any = None,
    ) -> pd.DataFrame:
        """The ROC curve: ``fpr`` and ``tpr`` at each ``threshold``, from the highest down.

        With more than two classes there is a curve for each ``class`` against the rest.
        ``attrs["auc"]`` is its area; out of fold, the mean of the folds' areas.
        In R: pROC's ``coords(roc(...))``.
        """
        need_classes(self._study, "roc()", _FOR_MEANS)
        return self._signed(roc_table(self._held_out(new, unseen, seen, weights)))

    def precision_recall(
        self,
        new: Any = None,
        *,
        unseen: str = "error",
        seen: str = "error",
        weights: Any = None,
    ) -> pd.DataFrame:
        """``recall`` and ``precision`` at each ``threshold``, laid out as in `roc`.

        ``attrs`` holds ``average_precision``, the sum of each precision times its gain in recall,
        and ``prevalence``, the precision of guessing. In R: yardstick's ``pr_curve``.
        """
        need_classes(self._study, "precision_recall()", _FOR_MEANS)
        return self._signed(precision_recall_table(self._held_out(new, unseen, seen, weights)))

    def calibration(
        self,
        new: Any = None,
        *,
        bins: int = 10,
        smooth: bool = False,
        level: float = 0.95,
        unseen: str = "error",
        seen: str = "error",
        weights: Any = None,
    ) -> pd.DataFrame:
        """Observed against predicted risks or means, in up to `bins` bins of about equal size.

        Returns
        -------
        pandas.DataFrame
            ``predicted``, ``observed``, its ``conf_low`` and ``conf_high``, and the cases ``n``;
            led by ``class`` where there are more than two. ``attrs["slope"]`` is ideally 1, and
            lower where risks are too extreme. ``attrs["intercept"]`` is ideally 0, and higher
            where risks are too low. Each has its ``slope_interval`` or ``intercept_interval``.
            With `smooth`, the table is a lowess curve of ``observed`` on ``predicted``, and
            ``attrs`` add its ``mean_error``, ``error_90`` and ``max_error``.

        Notes
        -----
        In R the slope is that of ``glm(y ~ qlogis(p), binomial)``, and the intercept that of
        ``glm(y ~ offset(qlogis(p)), binomial)``. Counts take ``log(p)`` and ``poisson``, and other
        numbers ``lm(y ~ p)``. The curve and its errors are those of rms's ``val.prob``, whose
        intercept is ``attrs["free_intercept"]``.
        """
        bins, level = check_whole("bins", bins, 1), check_share("level", level)
        binned = None if check_flag("smooth", smooth) else bins
        held = self._held_out(new, unseen, seen, weights)
        return self._scored(calibration_table(held, binned, level))

    def threshold(self, metric: str | None = None, *, min_recall: float | None = None) -> float:
        """A cut-off chosen on the out-of-fold predictions, to pass to other verbs as `threshold`.

        Parameters
        ----------
        metric
            The metric of predicted classes to maximise. The default is ``"f2"``, or with
            `min_recall`, ``"specificity"``: the fewest false alarms.
        min_recall
            The least share of positive cases that the cut-off must catch, both out of fold and
            under the final model.

        Notes
        -----
        In R: pROC's ``coords(roc, "best")``, which is ``metric="youden"``.
        """
        outcome = need_classes(self._study, "threshold()", _FOR_MEANS)
        if metric is None:
            metric = "f2" if min_recall is None else "specificity"
        least = 0 if min_recall is None else check_share("min_recall", min_recall, ends=True)
        return choose_threshold(self._study, outcome, metric, least)

    def compare(
        self,
        new: Any = None,
        *,
        metric: str | None = None,
        threshold: float = 0.5,
        n_boot: int = 2000,
        level: float = 0.95,
        unseen: str = "error",
        seen: str = "error",
        weights: Any = None,
    ) -> pd.DataFrame:
        """The paired difference between each two methods, with an interval and a p-value.

        Parameters
        ----------
        metric
            Any row of `evaluate`, or ``"youden"``. The default is the one that tuning used.
        new, threshold, n_boot, level, unseen, seen, weights
            As in `evaluate`.

        Returns
        -------
        pandas.DataFrame
            ``first``, ``second``, their ``difference``, ``conf_low``, ``conf_high``, ``p_value``,
            and ``p_adjusted`` by Holm's method. ``attrs["test"]`` names the test.

        Notes
        -----
        On new rows the test is DeLong's for the AUC (pROC's ``roc.test``) and McNemar's for
        accuracy; for other metrics, and with groups, it is a paired bootstrap. On folds it is
        Nadeau and Bengio's corrected resampled t-test.
        """
        study = self._study
        if len(study.tuned) < 2:
            raise MushstatError(
                f"compare() needs two methods, and this fit has only "
                f"{study.selected.method.name!r}. Fit with a list as method=, or compare two fits "
                "with mushstat.compare(a, b)."
            )
        question = self._question(metric, threshold, n_boot, level)
        cases = read_new(study, new, unseen, seen, weights)
        return self._scored(compare_methods(study, cases, question))

    def _scored(self, table: pd.DataFrame) -> pd.DataFrame:
        if note := describe_scale(self._study):
            table.attrs["note"] = note
        return self._signed(table)

    def _held_out(self, new: Any, unseen: str, seen: str, weights: Any) -> Predictions:
        return held_out(self._study, read_new(self._study, new, unseen, seen, weights))

    def _question(
        self, metric: str | None, threshold: float, n_boot: int, level: float
    ) -> Question:
        metric = self._study.table.outcome.check_metric(
            self._study.metric if metric is None else metric
        )
        bootstrap = _bootstrap(n_boot, level, self._study.seed)
        return Question(metric, self._study.table.outcome.check_threshold(threshold), bootstrap)


def evaluate(
    truth: Any,
    probability: Any,
    *,
    family: str | None = None,
    positive: object = None,
    groups: Any = None,
    weights: Any = None,
    threshold: float = 0.5,
    n_boot: int = 2000,
    level: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """The table of `Fit.evaluate`, for predictions made anywhere.

    Parameters
    ----------
    truth
        Each row's class, or with a `family` its number.
    probability
        Each row's probability of the positive class; or a column for each class, either named
        after it or in sorted order. A lone column that is
        named after a class is that class's probability. Rows are matched by position. With a
        `family` of numbers or counts, each row's predicted mean.
    family
        As in `fit`: ``"gaussian"`` for numbers and ``"poisson"`` for counts. Without it, classes.
    positive
        The event. The default is that of the fit whose ``predict_proba`` this is, or else the
        second class, as in R's ``glm``.
    groups
        Each row's group. The bootstrap then draws whole groups.
    weights
        The number of cases that each row stands for.
    threshold, n_boot, level
        As in `Fit.evaluate`.
    seed
        Seeds the bootstrap.

    Returns
    -------
    pandas.DataFrame
        ``estimate``, ``conf_low`` and ``conf_high`` by metric.

    Examples
    --------
    >>> import mushstat as ms
    >>> float(ms.evaluate([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]).loc["auc", "estimate"])
    0.75
    """
    bootstrap = _bootstrap(n_boot, level, seed)
    held = read_predictions(truth, probability, Request(family, None, positive), groups, weights)
    return metric_table(held, held.outcome.check_threshold(threshold), bootstrap)


def compare(
    a: EvaluationVerbs,
    b: EvaluationVerbs,
    new: Any = None,
    *,
    metric: str | None = None,
    threshold: float = 0.5,
    n_boot: int = 2000,
    level: float = 0.95,
    unseen: str = "error",
    seen: str = "error",
    weights: Any = None,
) -> pd.DataFrame:
    """The table of `Fit.compare`, for the selected models of two fits to the same cases.

    Parameters
    ----------
    a, b
        The fits; ``difference`` is `a`'s score less `b`'s.
    new
        Rows that neither saw; those that both can score are used. Without them, both models are
        refitted, with their tuned values, on the same folds.
    metric
        Any row of `Fit.evaluate`, or ``"youden"``. The default is the one that tuned `a`.
    threshold, n_boot, level, unseen, seen, weights
        As in `Fit.evaluate`.
    """
    for name, fit in (("a", a), ("b", b)):
        if not isinstance(fit, EvaluationVerbs):
            raise MushstatError(f"{name} must be a result of fit(); got {type(fit).__name__}.")
        fit._study.need_rows("compare()")
    question = a._question(metric, threshold, n_boot, level)
    read = (read_new(fit._study, new, unseen, seen, weights) for fit in (a, b))
    table = compare_fits(a._study, b._study, [cases for cases in read if cases], question)
    table = a._scored(table)
    table.attrs["method"] = (a._study.selected.method.name, b._study.selected.method.name)
    return table


def _bootstrap(n_boot: int, level: float, seed: int) -> Bootstrap:
    return Bootstrap(
        check_whole("n_boot", n_boot, LEAST_REPLICATES, MOST_REPLICATES),
        check_share("level", level),
        check_seed(seed),
    )
