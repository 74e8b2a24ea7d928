"""The functions that a formula can call."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from mushstat.arrays import Floats, Ints
from mushstat.data import factors
from mushstat.data.columns import is_factor, to_factor
from mushstat.data.dates import Dates
from mushstat.errors import MushstatError, listing, show
from mushstat.formula import bases
from mushstat.formula.binning import CommonLevels, Intervals
from mushstat.formula.contrasts import CONTRASTS
from mushstat.formula.syntax import Node
from mushstat.stats.weighted import weighted_mean, weighted_sd


class Scheme(NamedTuple):
    """A contrast as a formula names it, before the levels are known."""

    name: str
    argument: Any = None


class Evaluated(NamedTuple):
    """A variable's values, and how it asked for linear methods to code them."""

    values: pd.Series
    coding: Scheme | bases.Basis | None = None


class Shift(NamedTuple):
    """What ``center`` and ``scale`` learn."""

    mean: float
    spread: float


class Order(NamedTuple):
    """What ``size > "small"`` learns: the levels from low to high."""

    levels: tuple[Hashable, ...]


# What each call learnt in training, and under a column's `Name`, how its dates are read.
Learnt: TypeAlias = dict[Node, Shift | bases.Basis | Order | Intervals | CommonLevels | Dates]
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def as_numbers(value: Any) -> Any:
    """A number or a numeric column. True and false count as 1 and 0."""
    if isinstance(value, int | float):
        return np.float64(value)
    if not isinstance(value, pd.Series):
        what = "a basis or a contrast" if isinstance(value, Evaluated | Scheme) else show(value)
        raise MushstatError(f"it needs a number, not {what}.")
    if is_factor(value):
        levels = value.cat.categories.tolist()
        if not all(isinstance(level, bool) for level in levels):
            raise MushstatError(
                f"it needs numbers, but {show(value.name)} is a factor ({listing(levels, 3)}). "
                "Use the factor as it is, or convert it with pandas.to_numeric."
            )
    return value.astype(np.float64)


def as_factor(value: Any) -> pd.Series:
    """A column as a categorical."""
    if not isinstance(value, pd.Series):
        raise MushstatError("its first argument must be a column.")
    return to_factor(value)


def learn_center(x: Floats, counts: Ints) -> Shift:
    """``center(x)``."""
    return Shift(weighted_mean(x, counts), 1.0)


def learn_scale(x: Floats, counts: Ints) -> Shift:
    """``scale(x)``. A constant stays constant, and is then left out."""
    spread = weighted_sd(x, counts)
    return Shift(weighted_mean(x, counts), spread if spread > 0 else 1.0)


def _contrasted(
    x: pd.Series, contrast: Scheme | None = None, levels: Sequence[Hashable] | None = None
) -> Evaluated | pd.Series:
    if levels is not None:
        x = factors.ordered(x, levels) if x.cat.ordered else factors.factor(x, levels)
    elif isinstance(contrast, Scheme) and contrast == Scheme("Poly") and not x.cat.ordered:
        x = factors.factor(x, factors.own_order(x))
    if contrast is not None and not isinstance(contrast, Scheme):
        raise MushstatError(f"its contrast must be one of {', '.join(CONTRASTS)}.")
    return x if contrast is None else Evaluated(x, contrast)


def _combine(*values: Any) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _log(x: Any, base: Any = math.e) -> Any:
    return np.log(as_numbers(x)) / np.log(as_numbers(base))


def _elementwise(function: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda x: function(as_numbers(x))


PLAIN: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "c": _combine,
    "log": _log,
    "log2": _elementwise(np.log2),
    "log10": _elementwise(np.log10),
    "log1p": _elementwise(np.log1p),
    "sqrt": _elementwise(np.sqrt),
    "exp": _elementwise(np.exp),
    "abs": _elementwise(np.abs),
    "Treatment": lambda reference=None: Scheme("Treatment", reference),
    "Sum": lambda omit=None: Scheme("Sum", omit),
    "Helmert": lambda: Scheme("Helmert"),
    "Diff": lambda: Scheme("Diff"),
    "Poly": lambda scores=None: Scheme("Poly", scores),
}
FACTOR_MAKERS: dict[str, Callable[..., Any]] = {
    "C": _contrasted,
    "factor": factors.factor,
    "ordered": factors.ordered,
    "relevel": factors.relevel,
}
LEARNERS: dict[str, Callable[..., Shift | bases.Basis]] = {
    "center": learn_center,
    "scale": learn_scale,
    "poly": bases.learn_poly,
    "ns": bases.learn_ns,
    "bs": bases.learn_bs,
    "cr": bases.learn_cr,
}
# Each takes local times.
CALENDAR: dict[str, Callable[[pd.DatetimeIndex], Any]] = {
    "year": lambda times: times.year.astype(float),
    "month": lambda times: times.month.astype(float),
    "weekday": lambda times: pd.Categorical(times.day_name(), WEEKDAYS),
    "as.Date": lambda times: Dates().read(times.normalize().to_series()).to_numpy(),
}
FUNCTION_NAMES = (*PLAIN, *FACTOR_MAKERS, *LEARNERS, *CALENDAR, "cut", "lump", "as.numeric")
