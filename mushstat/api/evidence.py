"""The tables behind plots and the report, gathered from a fit's verbs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mushstat.api.result import Fit
from mushstat.descriptive.breakdown import design_effects, level_shares
from mushstat.errors import check_share
from mushstat.evaluation.classes import class_areas
from mushstat.evaluation.heldout import held_out
from mushstat.evaluation.new_cases import NewCases, read_new
from mushstat.inference.odds import odds_ratios
from mushstat.report.findings import Search
from mushstat.report.wording import method_name
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.agreement import youden_from
from mushstat.stats.bootstrap import Bootstrap

N_BOOT = 2000


@dataclass(frozen=True, eq=False)
class Evidence:
    """A fit, with the arguments that every verb is to be given. Slow tables are made once."""

    fit: Fit
    new: Any = None
    threshold: float = 0.5
    level: float = 0.95
    unseen: str = "error"
    seen: str = "error"
    weights: Any = None

    def __post_init__(self) -> None:
        self.study.table.outcome.check_threshold(self.threshold)
        check_share("level", self.level)

    @property
    def study(self) -> Study:
        """What the fit learnt."""
        return self.fit._study

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of a verb that gives intervals for predicted classes."""
        return {"threshold": self.threshold, "level": self.level}

    @cached_property
    def cases(self) -> NewCases | None:
        """The new rows, read and checked once for all the verbs."""
        return read_new(self.study, self.new, self.unseen, self.seen, self.weights)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The response and the predictors, with a row for each of the case table's cases."""
        return self.study.blueprint.model_frame(self.study.table)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The selected method's metrics, which out of fold allow for the choice of method too."""
        if self.new is not None or len(self.study.tuned) == 1:
            return self._evaluations[self.fit.method]
        return self._evaluate(self.fit)

    def rivals(self, metric: str) -> pd.DataFrame:
        """One metric with its interval, by method."""
        row = "balanced_accuracy" if metric == "youden" else metric
        rows = {name: table.loc[row] for name, table in self._evaluations.items()}
        table = pd.DataFrame.from_dict(rows, orient="index")
        if metric == "youden":
            table[:] = youden_from(table.to_numpy(), self.confusion().any(axis=1).to_numpy().sum())
        table.attrs = self._evaluations[self.fit.method].attrs | {"metric": metric}
        return table

    def curves(self, verb: Callable[..., pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """The curve that `verb` gives for each method; with more classes, for each class."""
        if self.fit.positive is not None:
            fits = {method_name(name): self.fit[name] for name in self.fit}
            return {name: verb(fit, self.cases) for name, fit in fits.items()}
        table = verb(self.fit, self.cases)
        curves = {}
        for label, curve in table.groupby("class", sort=False):
            by_class = {key: of[label] for key, of in table.attrs.items() if isinstance(of, dict)}
            curve.attrs = table.attrs | by_class
            curves[str(label)] = curve
        return curves

    def areas(self) -> pd.DataFrame:
        """The AUC of each of the ROC `curves`, with its interval."""
        if self.fit.positive is not None:
            return self.rivals("auc")
        bootstrap = Bootstrap(N_BOOT, self.level, self.study.seed)
        return class_areas(held_out(self.study, self.cases), bootstrap)

    def calibration(self) -> pd.DataFrame:
        """Observed against predicted risk."""
        return self.fit.calibration(self.cases, level=self.level)

    def confusion(self) -> pd.DataFrame:
        """The cases by true and predicted class."""
        return self.fit.confusion(self.cases, threshold=self.threshold)

    def permutation(self) -> pd.DataFrame:
        """Permutation importance."""
        return self.fit.importance("permutation", self.cases, level=self.level)

    def shares(self) -> pd.DataFrame:
        """The training cases by variable and level, with a column for each class."""
        table = self.study.table
        long = level_shares(self.frame, table.cases.count, table.outcome.name)
        classes = pd.Index(table.outcome.classes, tupleize_cols=False)
        levels = pd.MultiIndex.from_frame(long[["variable", "level"]].iloc[:: len(classes)])
        by_class = long["count"].to_numpy(int).reshape(-1, len(classes))
        counts, cases = pd.DataFrame(by_class, levels, classes), table.cases
        if cases.group is not None and table.outcome.positive is not None:
            predictors = self.frame.drop(columns=table.outcome.name)
            is_event = cases.y == table.outcome.positive
            counts.attrs["design_effects"] = design_effects(
                predictors, cases.count, cases.group, is_event, self.level
            )
        return counts

    def search(self, tuned: Tuned) -> Search:
        """How a method's candidates scored."""
        scores = pd.DataFrame({"mean": tuned.scores.mean, "std_error": tuned.scores.std_error})
        return Search(tuned.method.name, self.study.metric, tuned.candidates, scores, tuned.best)

    def odds_ratios(self, tuned: Tuned) -> pd.DataFrame:
        """A linear model's odds ratios. With several classes, each is set against the first."""
        table = odds_ratios(self.study, tuned, self.level)
        if "class" in table and (is_first := table["class"] == self.fit.classes[0]).any():
            baseline = table.loc[is_first, "odds_ratio"].to_numpy()
            table = table[~is_first].reset_index(drop=True)
            table["odds_ratio"] /= np.tile(baseline, len(self.fit.classes) - 1)
        return table

    @cached_property
    def _evaluations(self) -> dict[str, pd.DataFrame]:
        return {name: self._evaluate(self.fit[name]) for name in self.fit}

    def _evaluate(self, fit: Fit) -> pd.DataFrame:
        return fit.evaluate(self.cases, n_boot=N_BOOT, **self.options)
