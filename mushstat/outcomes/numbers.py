"""A response that is a measurement or a count."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.data.columns import is_factor, levels_of, used_levels
from mushstat.errors import MushstatError, listing
from mushstat.outcomes.outcome import Outcome
from mushstat.stats.weighted import weighted_quantile

QUARTILES = (0.25, 0.5, 0.75)
# Below this, a response's weighted squares underflow.
SMALLEST = 1e-100


@dataclass(frozen=True)
class Numbers(Outcome):
    """A real number. A model predicts its mean."""

    kind = "numbers"
    default_metric = "rmse"
    tie_loss = "rmse"
    metrics: ClassVar[tuple[str, ...]] = ("rmse", "mae", "r_squared")

    def encode(self, values: pd.Series) -> Floats:
        if is_factor(values):
            levels = levels_of(used_levels(values)).tolist()
            if not all(isinstance(level, bool) for level in levels):
                raise MushstatError(
                    f"The {self.family.name} family needs numbers, and the response {self.name!r} "
                    f"is a factor ({listing(levels, 4)}). Model its classes with mushstat.glm and "
                    "no family, or convert it with pandas.to_numeric."
                )
        # Adding zero turns -0.0 into 0.0.
        y = values.to_numpy(dtype=np.float64) + 0.0
        self._check(y)
        return y

    def decode(self, y: Array) -> Array:
        return y

    def strata(self, y: Array, count: Ints) -> Ints:
        return quartiles_of(y, count)

    def totals(self, row: Ints, y: Array, weight: Array, n_rows: int) -> Floats:
        return np.bincount(row, weight * y, n_rows).astype(float, copy=False)[:, None]

    def _check(self, y: Floats) -> None:
        if 0 < (most := np.abs(y).max(initial=0)) < SMALLEST:
            raise MushstatError(
                f"The response {self.name!r} reaches only {most:.3g}, which is too small to model. "
                "Give it in smaller units."
            )
        if self.family.distribution == "gamma":
            self._refuse(y, y <= 0, "numbers above 0", "family='quasipoisson' takes zeros too")
        if self.family.distribution == "binomial":
            remedy = "for events out of trials, write cbind(events, trials - events)"
            self._refuse(y, (y < 0) | (y > 1), "shares from 0 to 1", remedy)

    def _refuse(self, y: Floats, is_wrong: Bools, needs: str, remedy: str) -> None:
        if is_wrong.any():
            raise MushstatError(
                f"The {self.family.name} family needs {needs}, and the response {self.name!r} has "
                f"{listing(pd.unique(y[is_wrong]), 3)}. Correct or drop those rows; {remedy}."
            )


@dataclass(frozen=True)
class Counts(Numbers):
    """A number of events, from 0 up. Its offset is the logarithm of an exposure."""

    kind = "counts"  # type: ignore[assignment]
    default_metric = "deviance"
    tie_loss = "deviance"
    metrics = (*Numbers.metrics, "deviance")

    def _check(self, y: Floats) -> None:
        self._refuse(y, y < 0, "counts, which are never negative", "mushstat.lm takes any number")
        if not self.family.is_quasi:
            remedy = (
                "for a rate, model the count with + offset(log(exposure)); for other fractions, "
                "use family='quasipoisson'"
            )
            self._refuse(y, np.abs(y - np.rint(y)) > 1e-7 * (1 + y), "whole numbers", remedy)


def quartiles_of(y: Floats, count: Ints) -> Ints:
    """The quarter of the cases in which each lies, numbered from 0. Equal values share one."""
    cuts = np.unique(weighted_quantile(y, count, QUARTILES))
    return np.unique(np.searchsorted(cuts, y), return_inverse=True)[1]
