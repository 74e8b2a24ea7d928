"""All that a report is written from: plain facts, and the tables that `Fit`'s verbs give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mushstat.design.features import Column
from mushstat.methods.method import Caution
from mushstat.outcomes.classes import Classes
from mushstat.stats.metrics import squared_errors

# A rise in the Brier score is trivial below this share of the score of guessing.
LEAST_HARM = 0.01
# A predictor is not said to go with the outcome if it explains less than this share.
LEAST_STRENGTH = 0.01


@dataclass(frozen=True)
class Sample:
    """The training cases, and how they were read.

    Attributes
    ----------
    notes
        Sentences on what was left out or filled.
    missing
        The cases used that have no value, by predictor.
    """

    formula: str
    outcome: Classes
    class_sizes: Sequence[int]
    predictors: Sequence[Column]
    missing: Mapping[str, int]
    has_interactions: bool
    na_action: str
    notes: Sequence[str]
    weights: str | None
    groups: str | None
    n_groups: int | None

    @property
    def n_cases(self) -> int:
        """The number of cases, weights included."""
        return sum(self.class_sizes)


@dataclass(frozen=True, eq=False)
class Search:
    """One method's candidates, with a row of `scores` (``mean``, ``std_error``) for each."""

    method: str
    metric: str
    candidates: Sequence[Mapping[str, Any]]
    scores: pd.DataFrame
    chosen: int

    @property
    def params(self) -> Mapping[str, Any]:
        """The chosen candidate."""
        return self.candidates[self.chosen]


@dataclass(frozen=True, eq=False)
class Performance:
    """How the models did on held-out cases.

    Attributes
    ----------
    metrics, confusion, calibration
        The selected method's.
    rivals
        Each method's own estimate of the tuning metric, with its interval.
    differences
        The table of ``compare``; None for a single method.
    curves, areas
        ROC curves by their labels, and a row of `areas` for each.
    """

    on_test: bool
    metrics: pd.DataFrame
    confusion: pd.DataFrame
    calibration: pd.DataFrame
    rivals: pd.DataFrame
    differences: pd.DataFrame | None
    curves: Mapping[str, pd.DataFrame]
    areas: pd.DataFrame

    @property
    def n_groups(self) -> int | None:
        """The groups that the scored cases come from, if they have any."""
        return self.metrics.attrs["n_groups"]  # type: ignore[no-any-return]

    @property
    def overlap(self) -> str:
        """What a test set shares with training, as words to follow its size; mostly nothing."""
        basis = self.metrics.attrs["basis"]
        return f" ({basis})" if self.on_test and basis != "new data" else ""

    @property
    def may_be_guessing(self) -> bool:
        """Whether the AUC's interval reaches down to that of chance."""
        return bool(self.metrics["conf_low"]["auc"] <= 0.5)


@dataclass(frozen=True, eq=False)
class Regression:
    """A linear model's odds ratios, each for a rise of its ``unit``.

    `glance` is None where the model has no likelihood, so no tests. `errors` says how the standard
    errors were made, and `few_groups` which levels occur in too few groups; either may be empty.
    """

    method: str
    ratios: pd.DataFrame
    glance: pd.Series | None
    errors: str = ""
    few_groups: str = ""


@dataclass(frozen=True, eq=False)
class Findings:
    """A fit and its assessment. What does not apply is None.

    Attributes
    ----------
    strengths
        Each predictor's adjusted R squared with the response, where defined, the greatest first.
    searches
        The selected method's comes first.
    resampling
        The scheme in words; empty without one.
    edges
        ``(method, parameter, end)`` for each value that was chosen at an end of its grid.
    cautions
        What each method's model had to say.
    warnings
        What was warned of while the cases were scored.
    """

    sample: Sample
    table_one: pd.DataFrame
    shares: pd.DataFrame
    quality: pd.DataFrame
    associations: pd.DataFrame
    strengths: pd.Series
    searches: Sequence[Search]
    resampling: str
    select: str
    performance: Performance | None
    permutation: pd.DataFrame | None
    gini: pd.DataFrame | None
    regression: Regression | None
    edges: Sequence[tuple[str, str, str]]
    cautions: Mapping[str, Sequence[Caution]]
    warnings: Sequence[str]
    level: float
    seed: int
    versions: Mapping[str, str]

    @property
    def selected(self) -> Search:
        """The method that the report is about."""
        return self.searches[0]

    @property
    def n_candidates(self) -> int:
        """The settings tried, over all methods."""
        return sum(len(search.candidates) for search in self.searches)

    @property
    def needed(self) -> list[str]:
        """The predictors whose shuffling does clear harm that is not trivial, worst first."""
        if self.permutation is None:
            return []
        shares = np.array(self.sample.class_sizes) / self.sample.n_cases
        guessing = squared_errors(shares[None])[0] @ shares
        matters = self.permutation["importance"] >= LEAST_HARM * guessing
        return list(self.permutation.index[matters & (self.permutation["conf_low"] > 0)])

    @property
    def leading(self) -> list[str]:
        """Every predictor: those that are needed, then the rest by their own association."""
        rest = [*self.strengths.index, *(column.name for column in self.sample.predictors)]
        return list(dict.fromkeys([*self.needed, *rest]))
