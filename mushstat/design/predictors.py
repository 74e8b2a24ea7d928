"""What is learnt about one predictor: its levels, and what stands in for a missing value."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools, Ints
from mushstat.data.columns import (
    codes_of,
    is_factor,
    is_ordered,
    levels_of,
    to_factor,
    used_levels,
    where_missing,
)
from mushstat.data.factors import led_by, locate_level
from mushstat.data.labels import find_levels
from mushstat.design.features import Column
from mushstat.errors import MushstatError, show
from mushstat.formula.bases import LARGEST
from mushstat.formula.contrasts import Contrast
from mushstat.formula.functions import Evaluated, Scheme
from mushstat.formula.variables import Variable
from mushstat.stats.weighted import weighted_quantile

NaAction = Literal["keep", "omit", "impute", "fail", "multiple"]
NA_ACTIONS: tuple[NaAction, ...] = ("keep", "omit", "impute", "fail")
MISSING_LEVEL = "(missing)"
MAX_LEVELS = 10_000


class Encoded(NamedTuple):
    """An array for each of a predictor's columns, and the rows that these cannot stand for."""

    values: tuple[Array, ...]
    unfilled: Bools
    unseen: Bools


@dataclass(frozen=True)
class Predictor:
    """A variable and the column that it becomes.

    Attributes
    ----------
    fill
        The code or number that replaces a missing value; None if such a row cannot be scored.
    marks_missing
        Whether an indicator column follows.
    """

    variable: Variable
    column: Column
    fill: float | None
    marks_missing: bool

    @property
    def columns(self) -> tuple[Column, ...]:
        """Its column, and its indicator if it has one."""
        if not self.marks_missing:
            return (self.column,)
        levels = ("(present)", MISSING_LEVEL)
        coding = Contrast("Treatment", levels)
        marker = replace(self.column, kind="unordered", levels=levels, origin=0, coding=coding)
        return self.column, replace(marker, is_indicator=True)

    def encode(self, values: pd.Series) -> Encoded:
        """Codes or numbers for the variable's values. A row that has none gets the origin."""
        stand_in = self.column.origin if self.fill is None else self.fill
        missing = where_missing(values)
        coded: Array
        if self.column.levels:
            factor = to_factor(values)
            found = find_levels(levels_of(factor).tolist(), self.column.levels)
            lookup = np.append(found, stand_in)
            coded = lookup.astype(np.int32)[codes_of(factor)]
            unseen = coded < 0
            coded[unseen] = stand_in
        else:
            unseen = np.zeros(len(values), dtype=bool)
            coded = np.where(missing, stand_in, values.to_numpy()) + 0.0
        arrays = (coded, missing.astype(np.int32)) if self.marks_missing else (coded,)
        return Encoded(arrays, missing & (self.fill is None), unseen)

    def as_trained(self, values: pd.Series) -> pd.Series:
        """The variable's values with the training levels' order, and nothing filled."""
        if not self.column.levels:
            return values
        arranged = led_by(to_factor(values), self.column.levels, self.column.kind == "ordered")
        return used_levels(arranged)


def learn_predictor(
    variable: Variable, evaluated: Evaluated, counts: Ints, position: int, na_action: NaAction
) -> Predictor:
    """Learn from the training cases. `position` is its place among the predictors."""
    values = used_levels(evaluated.values)
    missing = where_missing(values)
    present = ~missing if missing.any() else slice(None)  # A slice copies nothing.
    keeps_missing = na_action == "keep" and bool(missing.any())
    fills = na_action in ("keep", "impute")
    if not is_factor(values):
        median = float(weighted_quantile(values.to_numpy()[present], counts[present], 0.5))
        basis = None if isinstance(evaluated.coding, Scheme) else evaluated.coding
        column = Column(variable.name, "numeric", position, origin=median, coding=basis)
        return Predictor(variable, column, median if fills else None, keeps_missing)

    levels = _check_levels(variable.name, levels_of(values).tolist())
    cases = np.bincount(codes_of(values)[present], counts[present])
    commonest = int(cases.argmax())
    has_order = is_ordered(values) and len(levels) > 1
    fill = commonest if na_action == "impute" else None
    if has_order and fills:
        fill = int(np.searchsorted(np.cumsum(cases), cases.sum() / 2))
    elif keeps_missing:
        levels = tuple(dict.fromkeys([*levels, MISSING_LEVEL]))
        fill = levels.index(MISSING_LEVEL)
        commonest = fill if counts[missing].sum() > cases.max() else commonest
    default = Scheme("Poly" if has_order else "Treatment")
    scheme = evaluated.coding if isinstance(evaluated.coding, Scheme) else default
    coding = _resolve(variable.name, scheme, levels)
    kind: Literal["ordered", "unordered"] = "ordered" if has_order else "unordered"
    column = Column(variable.name, kind, position, levels, commonest, coding)
    return Predictor(variable, column, fill, keeps_missing and has_order)


def _check_levels(name: str, levels: list[Hashable]) -> tuple[Hashable, ...]:
    if len(levels) > MAX_LEVELS:
        raise MushstatError(
            f"{name!r} has {len(levels):,} levels, and the limit is {MAX_LEVELS:,}. Merge its "
            "rare levels, or leave it out."
        )
    return tuple(levels)


def _resolve(name: str, scheme: Scheme, levels: tuple[Hashable, ...]) -> Contrast:
    """The scheme over these levels. As in patsy, a whole number that is no level is a position."""
    argument = scheme.argument
    if argument is None:
        return Contrast(scheme.name, levels)
    if scheme.name == "Poly":
        is_numbers = isinstance(argument, list) and all(
            type(x) in (int, float) and abs(x) < LARGEST for x in argument
        )
        if not (is_numbers and len(set(argument)) == len(argument) == len(levels)):
            raise MushstatError(
                f"In {name}: Poly needs {len(levels)} different numbers, one for each level; "
                f"got {show(argument)}."
            )
        return Contrast("Poly", levels, tuple(argument))
    is_position = isinstance(argument, int) and -len(levels) <= argument < len(levels)
    if is_position and find_levels([argument], levels)[0] < 0:
        return Contrast(scheme.name, levels, argument % len(levels))
    try:
        return Contrast(scheme.name, levels, locate_level(argument, levels))
    except MushstatError as error:
        raise MushstatError(f"In {name}: {error}") from None
