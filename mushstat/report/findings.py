"""The tables behind plots and reports. Each is made once, when it is first asked for."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mushstat.descriptive.associations import explained_shares
from mushstat.descriptive.levels import Responses
from mushstat.design.unseen import check_unseen
from mushstat.errors import MushstatWarning, check_share, held_warnings
from mushstat.evaluation.bootstrap import Bootstrap
from mushstat.evaluation.calibration import calibration_table
from mushstat.evaluation.comparison import Question, compare_methods
from mushstat.evaluation.curves import choose_threshold
from mushstat.evaluation.decisions import check_thresholds, decision_table, thresholds_to_draw
from mushstat.evaluation.gini import gini_source, gini_table
from mushstat.evaluation.new_cases import NewCases, read_new
from mushstat.evaluation.performance import class_areas, confusion_matrix, evaluate_study
from mushstat.evaluation.permutation import permutation_table
from mushstat.evaluation.predictions import Predictions, held_out
from mushstat.inference.grid import ReferenceGrid
from mushstat.inference.imputed import study_statistics
from mushstat.inference.level_contrasts import level_estimates
from mushstat.inference.regression_table import read_units
from mushstat.inference.sampling import describe_covariance, few_groups_caution
from mushstat.methods.method import HasCoefficients
from mushstat.methods.registry import find_method
from mushstat.report.effect_findings import EffectFindings
from mushstat.report.sample import Sample
from mushstat.report.wording import quoted
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.agreement import youden_from

N_BOOT = 2000
N_BINS = 10
# A cut-off all but ignores a class if it gives it no more than this share of either's cases.
FEW_CALLS = 0.02
# The harm of a shuffle is trivial below this share of the loss of guessing.
LEAST_HARM = 0.01
# A predictor is not said to go with the outcome if it explains less than this share.
LEAST_STRENGTH = 0.01


@dataclass(frozen=True, eq=False)
class Performance:
    """How a study's selected method does on new `cases`, or without them out of fold."""

    study: Study
    cases: NewCases | None
    threshold: float
    bootstrap: Bootstrap

    @property
    def on_test(self) -> bool:
        """Whether the cases are a test set."""
        return self.cases is not None

    @cached_property
    def held(self) -> Predictions:
        """The predictions."""
        return held_out(self.study, self.cases)

    @cached_property
    def alone(self) -> dict[str, "Performance"]:
        """By method, as if it had been the only one."""
        studies = (replace(self.study, tuned=(tuned,)) for tuned in self.study.tuned)
        return {study.selected.method.name: replace(self, study=study) for study in studies}

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The table of ``evaluate``, which out of fold allows for the choice of method too."""
        return evaluate_study(self.study, self.cases, self.threshold, self.bootstrap)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """The cases by true and predicted class."""
        return confusion_matrix(self.held, self.threshold)

    @cached_property
    def weighted_confusion(self) -> pd.DataFrame:
        """`confusion` with any sampling weights: what shares are taken of."""
        return confusion_matrix(self.held, self.threshold, weighted=True)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """Observed against predicted risks or means, by bin."""
        return calibration_table(self.held, N_BINS, self.bootstrap.level)

    @cached_property
    def smooth_calibration(self) -> pd.DataFrame:
        """The same, as a lowess curve."""
        return calibration_table(self.held, None, self.bootstrap.level)

    def decisions(self, thresholds: Any = None) -> pd.DataFrame:
        """The table of ``decision_curve``; by default over the risks that occur."""
        cuts = thresholds_to_draw(self.held) if thresholds is None else check_thresholds(thresholds)
        return decision_table(self.held, np.sort(cuts), self.bootstrap.level)

    @cached_property
    def cross_validated(self) -> "Performance | None":
        """The performance out of fold, if this one is on a test set and there are folds."""
        return replace(self, cases=None) if self.on_test and self.study.folds else None

    @property
    def calls_one_class(self) -> bool:
        """Whether the default cut-off puts all the cases, or all but a few, on one side."""
        if self.threshold != 0.5 or self.study.table.outcome.event is None:
            return False
        counts = self.confusion.to_numpy()
        return bool((counts <= FEW_CALLS * counts.sum(axis=1, keepdims=True)).all(axis=0).any())

    @cached_property
    def at_chosen_cut_off(self) -> "Performance | None":
        """Where `calls_one_class`, the performance at the best cut-off out of fold, if one gains.

        The best is by Youden's J, which weighs both classes alike however rare one is.
        """
        if not (self.calls_one_class and self.study.folds and self.held.class_sizes.all()):
            return None
        cut = choose_threshold(self.study, self.held.classes, "youden", 0)
        # A reader must get the same calls from the figure that is printed.
        chosen = replace(self, threshold=float(f"{cut:.3g}"))
        return chosen if chosen.confusion.any().all() else None

    def observed(self) -> pd.DataFrame:
        """A number's ``observed`` and ``predicted`` values, the latter averaged over repeats."""
        predicted, cases = np.nanmean(self.held.values[:, :, 0], axis=0), self.held.cases
        return pd.DataFrame({"predicted": predicted, "observed": cases.y, "n": cases.count})

    @cached_property
    def differences(self) -> pd.DataFrame | None:
        """The table of ``compare``; None for a single method."""
        question = Question(self.study.metric, self.threshold, self.bootstrap)
        return compare_methods(self.study, self.cases, question) if len(self.alone) > 1 else None

    def rivals(self, metric: str) -> pd.DataFrame:
        """Each method's own estimate of one metric, with its interval."""
        tables = {name: each.metrics for name, each in self.alone.items()}
        row = "balanced_accuracy" if metric == "youden" else metric
        table = pd.DataFrame([each.loc[row] for each in tables.values()], list(tables))
        if metric == "youden":
            table[:] = youden_from(table.to_numpy(), self.confusion.any(axis=1).to_numpy().sum())
        table.attrs = {"metric": metric, "level": self.bootstrap.level}
        return table

    def areas(self) -> pd.DataFrame:
        """The AUC and its interval for each method; with more classes, for each class."""
        if self.study.table.outcome.event is not None:
            return self.rivals("auc")
        return class_areas(self.held, self.bootstrap)

    @property
    def n_groups(self) -> int | None:
        """The groups that the scored cases come from, if they have any."""
        return self.metrics.attrs["n_groups"]  # type: ignore[no-any-return]

    @property
    def overlap(self) -> str:
        """What a test set shares with training, as words to follow its size; mostly nothing."""
        return f" ({self.cases.basis})" if self.cases and self.cases.basis != "new data" else ""

    @property
    def may_be_guessing(self) -> bool:
        """Whether the interval of the outcome's usual metric reaches that of chance or the mean."""
        outcome = self.study.table.outcome
        row = self.metrics.T[outcome.default_metric]
        if outcome.kind == "classes":
            return bool(row["conf_low"] <= 0.5)
        # R squared sets the errors against the variance of the same cases, so it is the sharper.
        if outcome.kind == "numbers" and self.study.table.features.offset is None:
            return bool(self.metrics["conf_low"]["r_squared"] <= 0)
        return bool(row["conf_high"] >= self.metrics.attrs["baseline"][outcome.default_metric])


class Regression(NamedTuple):
    """A linear model's ratios or differences, each for a rise of its ``unit``.

    `glance` is None where the model has no likelihood, so no tests. `errors` says how the standard
    errors were made, and `few_groups` which levels occur in too few groups; either may be empty.
    """

    method: str
    table: pd.DataFrame
    glance: pd.Series | None
    errors: str
    few_groups: str

    def reference_cells(self) -> list[str]:
        """The combinations of levels that those of a term such as ``g:s`` are set against."""
        is_cell = self.table["reference"] & (self.table["kind"] == "cells")
        return list(map(quoted, self.table["level"][is_cell].unique()))


@dataclass(frozen=True, eq=False)
class Findings:
    """A study, with ``evaluate``'s arguments, mushstat's version, and ``report``'s own.

    `sections` are those that are being written. A finding that does not apply is None.
    """

    study: Study
    new: Any = None
    threshold: float = 0.5
    level: float = 0.95
    unseen: str = "error"
    seen: str = "error"
    weights: Any = None
    version: str = ""
    per: Mapping[str, float] | None = None
    sections: Collection[str] = ()

    def __post_init__(self) -> None:
        self.study.table.outcome.check_threshold(self.threshold)
        check_share("level", self.level)
        check_unseen(self.unseen)

    @cached_property
    def sample(self) -> Sample:
        """The training cases."""
        return Sample.of(self.study)

    @property
    def method(self) -> str:
        """The selected method's name."""
        return self.study.selected.method.name

    @property
    def n_candidates(self) -> int:
        """The settings tried, over all methods."""
        return sum(len(tuned.candidates) for tuned in self.study.tuned)

    def the(self, method: str) -> str:
        """A method with the article that it takes: ``the random forest``, but ``naive Bayes``."""
        fitted = {tuned.method.name: tuned.method for tuned in self.study.tuned}
        return (fitted.get(method) or find_method(method)).title_for(self.sample.outcome)

    def title(self, method: str) -> str:
        """A method without its article."""
        return self.the(method).removeprefix("the ")

    @cached_property
    def scored(self) -> Performance:
        """The performance, whose tables are refused if there is nothing to score."""
        cases = read_new(self.study, self.new, self.unseen, self.seen, self.weights)
        bootstrap = Bootstrap(N_BOOT, self.level, self.study.seed)
        return Performance(self.study, cases, self.threshold, bootstrap)

    @property
    def performance(self) -> Performance | None:
        """`scored`, if there are folds or a test set."""
        return self.scored if self.scored.on_test or self.study.folds else None

    @property
    def is_effect_study(self) -> bool:
        """Whether the model is a likelihood's, with nothing to score its predictions on."""
        return self.study.selected.method.likelihood and self.new is None and not self.study.folds

    @cached_property
    def effects(self) -> EffectFindings | None:
        """What the `linear` model says of each variable, if it has a likelihood."""
        if self.linear is None or not self.linear.method.likelihood:
            return None
        is_quick = not self.is_effect_study and "checks" not in self.sections
        return EffectFindings(self.study, self.linear, self.sample, self.level, self.per, is_quick)

    def curves(self, tabulate: Callable[[Predictions], pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """A curve for each method, by its title; with more classes, for each class."""
        if self.sample.outcome.event is not None:
            return {self.title(m): tabulate(each.held) for m, each in self.scored.alone.items()}
        table, curves = tabulate(self.scored.held), {}
        for label, curve in table.groupby("class", sort=False):
            by_class = {key: of[label] for key, of in table.attrs.items() if isinstance(of, dict)}
            curve.attrs = table.attrs | by_class
            curves[str(label)] = curve
        return curves

    @cached_property
    def permutation(self) -> pd.DataFrame | None:
        """Permutation importance, given two predictors and two cases to score."""
        if len(self.sample.predictors) < 2 or self.performance is None:
            return None
        can_shuffle = self.scored.metrics.attrs["n_cases"] > 1
        return permutation_table(self.study, self.scored.cases, self.level) if can_shuffle else None

    @cached_property
    def gini(self) -> pd.DataFrame | None:
        """Gini importance, given two predictors and a method that has it."""
        can_rank = len(self.sample.predictors) > 1 and gini_source(self.study)
        return gini_table(self.study, "gini") if can_rank else None

    @cached_property
    def strengths(self) -> pd.Series:
        """Each predictor's adjusted R squared with the response, where defined, greatest first."""
        predictors = self.sample.frame.drop(columns=self.sample.outcome.name)
        return explained_shares(predictors, Responses.of(self.sample.table))

    @property
    def needed(self) -> list[str]:
        """The predictors whose shuffling does clear harm that is not trivial, worst first."""
        if self.permutation is None:
            return []
        guessing = self.permutation.attrs["baseline"][self.permutation.attrs["metric"]]
        matters = self.permutation["importance"] >= LEAST_HARM * guessing
        return list(self.permutation.index[matters & (self.permutation["conf_low"] > 0)])

    @property
    def leading(self) -> list[str]:
        """Every predictor: those that are needed, then the rest by their own association."""
        rest = [*self.strengths.index, *(column.name for column in self.sample.predictors)]
        return list(dict.fromkeys([*self.needed, *rest]))

    def coefficients(self, tuned: Tuned, units: Mapping[str, float]) -> pd.DataFrame:
        """A linear model's ratios or differences, for a rise of each number's `units`, or of 1.

        With several classes, each is set against the first.
        """
        return level_estimates(self.study, tuned, self.level, units)

    @cached_property
    def linear(self) -> Tuned | None:
        """The best likelihood model, one with finite estimates first; else the best linear one."""
        study = self.study

        def is_separated(tuned: Tuned) -> bool:
            return any(caution.kind == "separation" for caution in study.cautions(tuned))

        linear = [tuned for tuned in study.tuned if isinstance(tuned.model, HasCoefficients)]
        return min(linear, key=lambda t: (not t.method.likelihood, is_separated(t)), default=None)

    @cached_property
    def regression(self) -> Regression | None:
        """The `linear` model's estimates."""
        study, tuned = self.study, self.linear
        if tuned is None or not self.sample.predictors:
            return None
        is_tested, given = tuned.method.likelihood, read_units(ReferenceGrid.of(study), self.per)
        return Regression(
            tuned.method.name,
            self.coefficients(tuned, self.sample.units | given),
            study_statistics(study, tuned).iloc[0] if is_tested else None,
            describe_covariance(study) if is_tested else "",
            few_groups_caution(study),
        )

    @cached_property
    def warnings(self) -> list[str]:
        """What scoring warns of, held back for the caller. Ask for it before any other finding."""
        with held_warnings() as held:
            if scored := self.performance:
                _ = scored.metrics, scored.differences, self.permutation
        return [text for text, category in held.items() if issubclass(category, MushstatWarning)]
