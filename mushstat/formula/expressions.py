"""The interpreter of a formula's variables. A missing value affects its own row alone."""

import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.columns import (
    Columns,
    codes_of,
    is_factor,
    read_labels,
    spelt_numbers,
    to_factor,
    used_levels,
)
from mushstat.data.date_text import layout_remedy
from mushstat.data.dates import Dates, as_time
from mushstat.data.factors import locate_level
from mushstat.data.labels import find_levels
from mushstat.errors import MushstatError, listing, show
from mushstat.formula.bases import LARGEST, Basis
from mushstat.formula.binning import CommonLevels, Intervals, learn_cut, learn_lump
from mushstat.formula.contrasts import CONTRASTS
from mushstat.formula.functions import (
    CALENDAR,
    FACTOR_MAKERS,
    LEARNERS,
    PLAIN,
    Evaluated,
    Learnt,
    Order,
    Shift,
    as_factor,
    as_numbers,
)
from mushstat.formula.syntax import Call, Constant, Name, Node
from mushstat.formula.variables import Variable

MAX_RANGE = 1_000

_Operators = dict[str, Callable[..., Any]]
_SIGNS: _Operators = {"-": operator.neg, "+": operator.pos}
_ARITHMETIC: _Operators = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%/%": operator.floordiv,
    "%%": operator.mod,
    "^": operator.pow,
}
# On pandas' nullable booleans, these follow R's three-valued logic.
_LOGIC: _Operators = {"!": operator.invert, "&": operator.and_, "|": operator.or_}
_COMPARISONS: _Operators = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True, eq=False)
class Interpreter:
    """Evaluates variables on columns that have been read.

    Attributes
    ----------
    learnt
        What each stateful step (``scale``, ``ns``, a comparison of ranks) learnt, by the step.
        It starts with the columns that are dates.
    counts
        The rows' cases in training, when `learnt` is filled; None on new rows, when it is used.
    strict
        Whether a value that is undefined, such as ``log(0)``, is an error. If not, it is missing.
    """

    columns: Columns
    learnt: Learnt
    counts: Ints | None = None
    strict: bool = True

    def evaluate(self, variable: Variable) -> Evaluated:
        """A variable's values: a categorical or finite floats."""
        try:
            with np.errstate(all="ignore"):
                value = self._value(variable.tree)
            result = value if isinstance(value, Evaluated) else Evaluated(value)
            if not isinstance(result.values, pd.Series):
                raise MushstatError("it must give one value for each row.")
            values = _checked(result.values, self.strict)
        except MushstatError as error:
            raise MushstatError(f"In {variable.name}: {error}") from None
        # December is not twelve Januaries: a month is a number only inside an expression.
        is_month = isinstance(variable.tree, Call) and variable.tree.function == "month"
        return Evaluated(to_factor(values) if is_month else values, result.coding)

    def _value(self, node: Node) -> Any:
        if not isinstance(node, Call):
            return self.columns[node.column] if isinstance(node, Name) else node.value
        given = [self._value(argument) for argument in node.given]
        dates = next(filter(None, map(self._dates, node.given)), None)
        given = dates.days_of(given) if dates else given
        match node.function, given:
            case "NA", []:
                return np.nan
            case "offset", [value]:
                return as_numbers(value)
            case ":", [first, last]:
                return _count_through(first, last)
            case "%in%", [values, options]:
                return self._is_among(node, values, options)
            case sign, [operand] if sign in _SIGNS:
                return _calculate(_SIGNS[sign], [operand], self.strict)
            case symbol, _ if symbol in _ARITHMETIC:
                return _calculate(_ARITHMETIC[symbol], given, self.strict)
            case symbol, _ if symbol in _LOGIC:
                return _LOGIC[symbol](*map(_as_truth, given))
            case symbol, [left, right] if symbol in _COMPARISONS:
                return self._compare(node, symbol, left, right)
        return self._call(node, given, dates)

    def _dates(self, node: Node) -> Dates | None:
        """The calendar of a step that gives dates: a column of them, or one moved by some days."""
        match node:
            case Name() if isinstance(dates := self.learnt.get(node), Dates):
                return None if dates.are_durations else dates
            case Call("as.Date", [date]) if self._dates(date):
                return Dates()
            case Call("-", [_, Constant(str()) | Call("as.Date", [Constant()])]):
                return None
            case Call("I" | "+" | "-", given):
                own = list(filter(None, map(self._dates, given)))
                return own[0] if len(own) == 1 else None
        return None

    def _as_numeric(self, node: Call, values: pd.Series) -> Any:
        """The numbers that labels spell, where R gives their codes; for ordered words, ranks."""
        if not is_factor(values):
            return as_numbers(values)
        numbers, strays = spelt_numbers(values)
        if node in self.learnt or (strays and self.counts is not None and values.cat.ordered):
            return self._ranks(values, self._order(node, values), by_rank=True) + 1
        if strays:
            raise MushstatError(
                f"{listing(strays, 3)} cannot be read as a number. Retype or clear those cells. "
                "To score levels 1, 2, 3, give their order: as.numeric(ordered(x, levels=...))."
            )
        return numbers

    def _is_among(self, node: Call, values: Any, options: Any) -> pd.Series:
        """R's ``%in%``, which is never missing: a missing value matches only ``NA``."""
        options = options if isinstance(options, list) else [options]
        if not isinstance(values, pd.Series) or not options or not all(map(np.isscalar, options)):
            raise MushstatError(
                "%in% needs a column on its left and a list on its right: g %in% c('a', 'b'). It "
                "comes before * / + and -, so put arithmetic in brackets: (x + 1) %in% c(2, 3)."
            )
        matches = (
            values.isna() if pd.isna(x) else self._compare(node, "==", values, x).fillna(False)
            for x in options
        )
        return reduce(operator.or_, matches).astype("boolean")

    def _compare(self, node: Call, op: str, left: Any, right: Any) -> pd.Series:
        columns = [side for side in (left, right) if isinstance(side, pd.Series)]
        if not columns:
            raise MushstatError("a comparison needs a column.")
        if factors := list(filter(is_factor, columns)):
            by_rank = op not in ("==", "!=")
            levels = (
                self._order(node, factors[0]) if by_rank else factors[0].cat.categories.tolist()
            )
            left, right = (self._ranks(side, levels, by_rank) for side in (left, right))
        left, right = as_numbers(left), as_numbers(right)
        outcome: pd.Series = _COMPARISONS[op](left, right).astype("boolean")
        return outcome.mask(pd.isna(left) | pd.isna(right))

    def _order(self, node: Call, factor: pd.Series) -> list[Any]:
        """A factor's levels from low to high, as they were in training."""
        if self.counts is not None:
            if not factor.cat.ordered:
                raise MushstatError(f"{show(factor.name)} has no order. Use ==, %in% or ordered().")
            self.learnt[node] = Order(tuple(factor.cat.categories.tolist()))
        order = self.learnt[node]
        assert isinstance(order, Order)
        return list(order.levels)

    def _ranks(self, value: Any, levels: list[Any], by_rank: bool) -> Any:
        """A label or a column of labels, as positions among `levels`."""
        if not isinstance(value, pd.Series):
            training = self.counts is not None
            return locate_level(value, levels) if training else int(find_levels([value], levels)[0])
        factor = used_levels(as_factor(value))
        ranks = find_levels(factor.cat.categories, levels)
        if by_rank and (ranks < 0).any():
            locate_level(factor.cat.categories[int(ranks.argmin())], levels)
        return pd.Series(np.append(ranks, np.nan)[codes_of(factor)], index=value.index)

    def _call(self, node: Call, given: list[Any], dates: Dates | None) -> Any:
        name, named = node.function, {key: self._value(value) for key, value in node.named}
        named |= {key: dates.days_of(x) for key, x in named.items() if dates and key != "labels"}
        if name in CALENDAR:
            return _calendar_part(node, given, dates)
        settings = [*(given if name in CONTRASTS else given[1:]), *named.values()]
        if name != "log" and any(isinstance(setting, pd.Series) for setting in settings):
            raise MushstatError(f"{name} has a column where it needs a number or a label.")
        if name in PLAIN:
            result = _apply(name, PLAIN[name], given, named)
            is_numeric = isinstance(result, pd.Series) and name != "I"
            operands = [*given, *named.values()]
            return _defined(result, operands, self.strict) if is_numeric else result
        if not given or not isinstance(given[0], pd.Series):
            raise MushstatError(f"the first argument of {name} must be a column.")
        if name in LEARNERS:
            return self._transform(node, as_numbers(given[0]), given[1:], named)
        if name == "as.numeric":
            return _apply(name, lambda x: self._as_numeric(node, x), given, named)
        if name in ("cut", "lump"):
            return self._bin(node, given[0], given[1:], named)
        factor = as_factor(given[0])
        if self.counts is not None:
            return _apply(name, FACTOR_MAKERS[name], [factor, *given[1:]], named)
        return factor  # New rows are matched to the training levels by label.

    def _bin(self, node: Call, x: pd.Series, given: list[Any], named: dict[str, Any]) -> pd.Series:
        is_cut = node.function == "cut"
        x = _checked(as_numbers(x), self.strict) if is_cut else as_factor(_checked(x, self.strict))
        if self.counts is not None:
            if not x.count():
                raise MushstatError("every value is missing.")
            first = (
                [x.dropna().to_numpy(), self._dates(node.given[0])] if is_cut else [x, self.counts]
            )
            learn = learn_cut if is_cut else learn_lump
            self.learnt[node] = _apply(node.function, learn, [*first, *given], named)
        state = self.learnt[node]
        if isinstance(state, Intervals):
            return state.apply(x, is_training=self.counts is not None)
        assert isinstance(state, CommonLevels)
        return state.apply(x)

    def _transform(
        self, node: Call, x: pd.Series, given: list[Any], named: dict[str, Any]
    ) -> pd.Series | Evaluated:
        if self.counts is not None:
            present = _checked(x).notna().to_numpy()
            if not present.any():
                raise MushstatError("every value is missing.")
            cases = [x.to_numpy()[present], self.counts[present]]
            self.learnt[node] = _apply(
                node.function, LEARNERS[node.function], [*cases, *given], named
            )
        state = self.learnt[node]
        assert isinstance(state, Shift | Basis)
        return (x - state.mean) / state.spread if isinstance(state, Shift) else Evaluated(x, state)


def _apply(name: str, function: Callable[..., Any], given: list[Any], named: dict[str, Any]) -> Any:
    try:
        return function(*given, **named)
    except MushstatError:
        raise
    except (TypeError, ValueError, IndexError, OverflowError):
        takes = [p for p in inspect.signature(function).parameters if p not in ("counts", "dates")]
        raise MushstatError(f"check the arguments of {name}({', '.join(takes)}).") from None


def _calendar_part(node: Call, given: list[Any], dates: Dates | None) -> Any:
    """A part of each date. A date that was typed stays text, until it meets a column's zone."""
    if node.function == "as.Date" and len(given) == 1 and isinstance(given[0], str | list):
        if strays := [text for text in np.ravel(given).tolist() if as_time(text) is None]:
            raise MushstatError(f"{show(strays[0])} is no date. Write it as in '2024-02-01'.")
        return given[0]
    if dates is None or len(given) != 1 or node.named:
        name = getattr(given[0], "name", None) if given else None
        raise MushstatError(f"{node.function} takes one column of dates. {layout_remedy(name)}")
    return pd.Series(CALENDAR[node.function](dates.clock(given[0].to_numpy())), given[0].index)


def _calculate(function: Callable[..., Any], operands: list[Any], strict: bool) -> Any:
    result = function(*map(as_numbers, operands))
    if isinstance(result, pd.Series):
        return _defined(result, operands, strict)
    return int(result) if result.is_integer() else float(result)


def _count_through(first: Any, last: Any) -> list[int]:
    """R's ``first:last``."""
    if not (isinstance(first, int) and isinstance(last, int)):
        raise MushstatError("a range runs between whole numbers, as in 1:5. For a product, use *.")
    if abs(last - first) >= MAX_RANGE:
        raise MushstatError(f"the range has over {MAX_RANGE:,} values. Use < and >.")
    step = 1 if last >= first else -1
    return list(range(first, last + step, step))


def _defined(result: pd.Series, operands: list[Any], strict: bool) -> pd.Series:
    """`result`, missing exactly where an operand is: NaN must not pass for a missing value."""
    columns = [operand for operand in operands if isinstance(operand, pd.Series)]
    missing = np.any([column.isna() for column in columns], axis=0)
    undefined = np.flatnonzero(~missing & ~np.isfinite(result.to_numpy()))
    if len(undefined) and strict:
        values = " and ".join(show(column.iloc[undefined[0]]) for column in columns)
        raise MushstatError(
            f"the value {values} gives {result.iloc[undefined[0]]}. Correct or drop such rows, "
            "or change the transform (log1p takes zeros)."
        )
    return result.mask(missing | ~np.isfinite(result.to_numpy()))


def _as_truth(value: Any) -> pd.Series:
    if not isinstance(value, pd.Series):
        raise MushstatError("& | and ! need conditions on columns, such as x > 1.")
    numbers: pd.Series = as_numbers(value)
    return (numbers != 0).astype("boolean").mask(numbers.isna())


def _checked(values: pd.Series, strict: bool = True) -> pd.Series:
    if is_factor(values):
        return values
    if isinstance(values.dtype, pd.BooleanDtype):
        return read_labels(values)
    if (extreme := np.abs(values.to_numpy()) > LARGEST).any():
        if not strict:
            return values.mask(extreme)
        raise MushstatError(
            f"the value {values[extreme].iloc[0]} is infinite or too large to model. "
            "Correct it, or set it to missing."
        )
    return values
