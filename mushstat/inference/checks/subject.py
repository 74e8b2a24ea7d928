"""What every check takes and gives: the model, and a verdict on one assumption."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mushstat.inference.grid import ReferenceGrid
from mushstat.methods.linear.covariance import Test, chi_squared
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.resampling.study import Study, Tuned

LEVEL = 0.05
# Rows times coefficients, over all refits, that a quick check may take: about a third of a second.
QUICK_WORK = 1_500_000
# What any refit costs, in those units.
REFIT_WORK = 25_000
NO_TEST = chi_squared(np.nan, 0)


class Check(NamedTuple):
    """One assumption, for the whole model or one `variable`.

    Attributes
    ----------
    finding
        What the data show, in sentences for any reader.
    remedy
        What to type if it `failed`, and otherwise empty.
    """

    check: str
    variable: str
    test: Test
    failed: bool
    finding: str
    remedy: str = ""


@dataclass(frozen=True, eq=False)
class Subject:
    """A model to check. If `is_quick`, checks that would take long are named in `skipped`."""

    study: Study
    tuned: Tuned
    is_quick: bool
    skipped: list[str]

    @cached_property
    def grid(self) -> ReferenceGrid:
        """Its variables."""
        return ReferenceGrid.of(self.study)

    @property
    def model(self) -> LikelihoodModel | None:
        """It, if it is one regression whose likelihood is at hand."""
        return self.tuned.model if isinstance(self.tuned.model, LikelihoodModel) else None

    @property
    def is_robust(self) -> bool:
        """Whether its standard errors hold whatever the variance."""
        return self.study.covariance != "model"

    @property
    def is_survey(self) -> bool:
        """Whether its cases have a survey design, under which no variance is assumed or tested."""
        return self.study.table.cases.design is not None

    def has_time(self, check: str, n_refits: float) -> bool:
        """Whether to run a check that takes as long as this many fits."""
        table = self.study.table
        size = len(table.cases) * self.grid.width * max(table.outcome.width - 1, 1) ** 2
        is_short = self.model is not None and n_refits * (size + REFIT_WORK) <= QUICK_WORK
        if self.is_quick and not is_short:
            self.skipped.append(check)
        return is_short or not self.is_quick


def rejected(tests: Sequence[Test]) -> list[bool]:
    """By Bonferroni's bound, so that a sound model with many variables seldom fails."""
    n_tests = sum(not np.isnan(test.p_value) for test in tests)
    return [bool(test.p_value * n_tests < LEVEL) for test in tests]


def verdict(test: Test, fault: str) -> str:
    """The finding of a check that passed, or could not be made."""
    if np.isnan(test.p_value):
        return "The data are too few or too sparse for this test."
    chance = ", beyond what so many tests give by chance" * (test.p_value < LEVEL)
    return f"No clear sign {fault}{chance}."
