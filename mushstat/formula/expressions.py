"""The interpreter of a formula's variables. A missing value affects its own row alone."""

import ast
import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.columns import Columns, codes_of, is_factor, read_labels, used_levels
from mushstat.data.factors import locate_level
from mushstat.data.labels import find_levels
from mushstat.errors import MushstatError, show
from mushstat.formula.bases import LARGEST
from mushstat.formula.contrasts import CONTRASTS
from mushstat.formula.functions import (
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
from mushstat.formula.variables import Variable

_Operators = dict[type[ast.AST], Callable[..., Any]]
_ARITHMETIC: _Operators = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS: _Operators = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


@dataclass(frozen=True, eq=False)
class Interpreter:
    """Evaluates variables on columns that have been read.

    Attributes
    ----------
    learnt
        What each stateful step (``scale``, ``ns``, a comparison of ranks) learnt, by the step.
    counts
        The rows' cases in training, when `learnt` is filled; None on new rows, when it is used.
    """

    columns: Columns
    learnt: Learnt
    counts: Ints | None = None

    def evaluate(self, variable: Variable) -> Evaluated:
        """A variable's values: a categorical or finite floats."""
        try:
            with np.errstate(all="ignore"):
                value = self._value(variable.tree)
            result = value if isinstance(value, Evaluated) else Evaluated(value)
            if not isinstance(result.values, pd.Series):
                raise MushstatError("it must give one value for each row.")
            values = _checked(result.values)
        except MushstatError as error:
            raise MushstatError(f"In {variable.name}: {error}") from None
        return Evaluated(values, result.coding)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=column) if column in self.columns:
                return self.columns[column]
            case ast.Constant(value=constant):
                return constant
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self._value(item) for item in items]
            case ast.Call(func=ast.Name(id=name)) if name != "Q":
                return self._call(name, node)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _calculate(_ARITHMETIC[type(op)], self._value(left), self._value(right))
            case ast.UnaryOp(op, operand) if type(op) in _ARITHMETIC:
                return _calculate(_ARITHMETIC[type(op)], self._value(operand))
        return self._condition(node)

    def _condition(self, node: ast.expr) -> pd.Series:
        """True, false or missing, by R's three-valued logic."""
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return ~_as_truth(self._value(operand))
            case ast.BoolOp(op, operands):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(join, (_as_truth(self._value(operand)) for operand in operands))
            case ast.Compare(left, [op], [right]):
                return self._compare(node, type(op), self._value(left), self._value(right))
        raise MushstatError(
            "a formula takes arithmetic, single comparisons, & | ! and its own functions. "
            "Compute anything else as a column first."
        )

    def _compare(self, node: ast.expr, op: type[ast.AST], left: Any, right: Any) -> pd.Series:
        if op in (ast.In, ast.NotIn) and isinstance(right, list) and right:
            found = reduce(operator.or_, (self._compare(node, ast.Eq, left, x) for x in right))
            return found if op is ast.In else ~found
        columns = [side for side in (left, right) if isinstance(side, pd.Series)]
        if op not in _COMPARISONS or not columns:
            raise MushstatError("a comparison needs a column, and %in% needs a list: c('a', 'b').")
        if factors := list(filter(is_factor, columns)):
            by_rank = op not in (ast.Eq, ast.NotEq)
            levels = (
                self._order(node, factors[0]) if by_rank else factors[0].cat.categories.tolist()
            )
            left, right = (self._ranks(side, levels, by_rank) for side in (left, right))
        left, right = as_numbers(left), as_numbers(right)
        outcome: pd.Series = _COMPARISONS[op](left, right).astype("boolean")
        return outcome.mask(pd.isna(left) | pd.isna(right))

    def _order(self, node: ast.expr, factor: pd.Series) -> list[Any]:
        """A factor's levels from low to high, as they were in training."""
        if self.counts is not None:
            if not factor.cat.ordered:
                raise MushstatError(f"{show(factor.name)} has no order. Use ==, %in% or ordered().")
            self.learnt[ast.dump(node)] = Order(tuple(factor.cat.categories.tolist()))
        order = self.learnt[ast.dump(node)]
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

    def _call(self, name: str, node: ast.Call) -> Any:
        given = [self._value(argument) for argument in node.args]
        named = {str(keyword.arg): self._value(keyword.value) for keyword in node.keywords}
        settings = [*(given if name in CONTRASTS else given[1:]), *named.values()]
        if name != "log" and any(isinstance(setting, pd.Series) for setting in settings):
            raise MushstatError(f"{name} has a column where it needs a number or a label.")
        if name in PLAIN:
            result = _apply(name, PLAIN[name], given, named)
            is_numeric = isinstance(result, pd.Series) and name != "I"
            return _defined(result, [*given, *named.values()]) if is_numeric else result
        if not given or not isinstance(given[0], pd.Series):
            raise MushstatError(f"the first argument of {name} must be a column.")
        if name in LEARNERS:
            return self._transform(name, ast.dump(node), as_numbers(given[0]), given[1:], named)
        factor = as_factor(given[0])
        if self.counts is not None:
            return _apply(name, FACTOR_MAKERS[name], [factor, *given[1:]], named)
        return factor  # New rows are matched to the training levels by label.

    def _transform(
        self, name: str, key: str, x: pd.Series, given: list[Any], named: dict[str, Any]
    ) -> pd.Series | Evaluated:
        if self.counts is not None:
            present = _checked(x).notna().to_numpy()
            if not present.any():
                raise MushstatError("every value is missing.")
            cases = [x.to_numpy()[present], self.counts[present]]
            self.learnt[key] = _apply(name, LEARNERS[name], [*cases, *given], named)
        state = self.learnt[key]
        assert not isinstance(state, Order)
        return (x - state.mean) / state.spread if isinstance(state, Shift) else Evaluated(x, state)


def _apply(name: str, function: Callable[..., Any], given: list[Any], named: dict[str, Any]) -> Any:
    try:
        return function(*given, **named)
    except MushstatError:
        raise
    except (TypeError, ValueError, IndexError, OverflowError):
        takes = [p for p in inspect.signature(function).parameters if p != "counts"]
        raise MushstatError(f"check the arguments of {name}({', '.join(takes)}).") from None


def _calculate(function: Callable[..., Any], *operands: Any) -> Any:
    result = function(*map(as_numbers, operands))
    if isinstance(result, pd.Series):
        return _defined(result, list(operands))
    return int(result) if result.is_integer() else float(result)


def _defined(result: pd.Series, operands: list[Any]) -> pd.Series:
    """`result`, missing exactly where an operand is: NaN must not pass for a missing value."""
    columns = [operand for operand in operands if isinstance(operand, pd.Series)]
    missing = np.any([column.isna() for column in columns], axis=0)
    undefined = np.flatnonzero(~missing & ~np.isfinite(result.to_numpy()))
    if len(undefined):
        values = " and ".join(show(column.iloc[undefined[0]]) for column in columns)
        raise MushstatError(
            f"the value {values} gives {result.iloc[undefined[0]]}. Correct or drop such rows, "
            "or change the transform (log1p takes zeros)."
        )
    return result.mask(missing)


def _as_truth(value: Any) -> pd.Series:
    if not isinstance(value, pd.Series):
        raise MushstatError("& | and ! need conditions on columns, such as x > 1.")
    numbers: pd.Series = as_numbers(value)
    return (numbers != 0).astype("boolean").mask(numbers.isna())


def _checked(values: pd.Series) -> pd.Series:
    if is_factor(values):
        return values
    if isinstance(values.dtype, pd.BooleanDtype):
        return read_labels(values)
    if (extreme := np.abs(values.to_numpy()) > LARGEST).any():
        raise MushstatError(
            f"the value {values[extreme].iloc[0]} is infinite or too large to model. "
            "Correct it, or set it to missing."
        )
    return values
