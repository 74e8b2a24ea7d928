"""The dense matrix that all the imputation models share, kept up to date as values are drawn."""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Floats, Ints
from mushstat.data.columns import Columns, codes_of, is_factor
from mushstat.design.predictors import Predictor
from mushstat.design.sizes import column_width
from mushstat.errors import MushstatError, listing
from mushstat.formula.contrasts import Contrast
from mushstat.formula.expressions import Interpreter
from mushstat.formula.functions import Learnt
from mushstat.formula.variables import Variable
from mushstat.imputation.support import Scale

MOST_COLUMNS = 500
MOST_VALUES = 100_000_000

# Columns as arrays: numbers, or a factor's codes.
Values = Mapping[str, Array]


def values_of(column: pd.Series) -> Array:
    """A column that has been read, as an array of its own."""
    return codes_of(column).astype(np.intp) if is_factor(column) else column.to_numpy(copy=True)


def as_column(values: Array, like: pd.Series) -> pd.Series:
    """The inverse of `values_of`."""
    dtype: Any = like.dtype
    held = pd.Categorical.from_codes(values, dtype=dtype) if is_factor(like) else values
    return pd.Series(held, name=like.name, copy=False)


class Block(Protocol):
    """One variable's columns of the matrix."""

    @property
    def reads(self) -> tuple[str, ...]:
        """The data's columns on which it depends."""

    @property
    def width(self) -> int:
        """The number of columns."""

    def __call__(self, values: Values) -> Floats:
        """By row and column; NaN in a row where the variable is undefined."""


@dataclass(frozen=True, eq=False)
class Expanded:
    """A variable of the formula. Without a `predictor` it is an offset."""

    variable: Variable
    predictor: Predictor | None
    all_levels: bool
    columns: Columns
    learnt: Learnt

    @property
    def reads(self) -> tuple[str, ...]:
        """As for a `Block`."""
        return self.variable.columns

    @property
    def width(self) -> int:
        """As for a `Block`."""
        return column_width(self.predictor.column, self.all_levels) if self.predictor else 1

    def __call__(self, values: Values) -> Floats:
        columns = {name: as_column(values[name], self.columns[name]) for name in self.reads}
        evaluated = Interpreter(columns, self.learnt, strict=False).evaluate(self.variable).values
        if self.predictor is None:
            return evaluated.to_numpy()[:, None]
        (coded, *_), unfilled, unseen = self.predictor.encode(evaluated)
        coding = self.predictor.column.coding
        if isinstance(coding, Contrast):
            block = coded[:, None] == np.arange(not self.all_levels, len(coding.levels))
        else:
            block = coding.expand(coded) if coding else coded[:, None]
        return np.where((unfilled | unseen)[:, None], np.nan, block)


@dataclass(frozen=True)
class Scored:
    """A number on its own scale."""

    name: str
    scale: Scale
    width = 1

    @property
    def reads(self) -> tuple[str, ...]:
        """As for a `Block`."""
        return (self.name,)

    def __call__(self, values: Values) -> Floats:
        return self.scale.scores(values[self.name])[:, None]


@dataclass(frozen=True, eq=False)
class Given:
    """A number that is never missing, and is none of the columns."""

    numbers: Floats
    reads = ()
    width = 1

    def __call__(self, values: Values) -> Floats:
        return self.numbers[:, None]


# A term: every product of a column of each block.
Product: TypeAlias = tuple[Block, ...]


class Design:
    """The completed columns, and the terms that they give.

    Attributes
    ----------
    matrix
        By column and row. The first column is all ones, and the others are centred.
    places
        Each term's columns.
    """

    def __init__(
        self, terms: Sequence[Product], values: Values, candidates: Values, n_rows: int
    ) -> None:
        """`values` are complete, and `candidates` holds all that may replace a column's."""
        widths = [math.prod(block.width for block in term) for term in terms]
        _check_size(terms, widths, n_rows)
        ends = np.cumsum([1, *widths]).tolist()
        self.places = dict(zip(terms, map(slice, ends, ends[1:]), strict=True))
        self.values, self.candidates = dict(values), candidates
        self.expanded = {block: block(values).copy() for term in terms for block in term}
        # A variable of one column is worked out for each candidate once, and then looked up.
        self.tables = {
            block: block(candidates)
            for block in self.expanded
            if len(block.reads) == 1 and block.reads[0] in candidates
        }
        self.reading = {
            name: [term for term in terms if any(name in block.reads for block in term)]
            for name in candidates
        }
        products = (_product(self.expanded[block] for block in term).T for term in terms)
        matrix = np.vstack([np.ones((1, n_rows)), *products])
        self.centre = np.append(0, np.nan_to_num(matrix[1:]).mean(axis=1))
        self.matrix = np.ascontiguousarray(np.nan_to_num(matrix - self.centre[:, None]))

    def copy(self) -> Self:
        """One that can be changed apart from this one."""
        twin = copy(self)
        twin.values = {name: values.copy() for name, values in self.values.items()}
        twin.expanded = {block: values.copy() for block, values in self.expanded.items()}
        twin.matrix = self.matrix.copy()
        return twin

    def columns_of(self, terms: Iterable[Product]) -> Ints:
        """The intercept's place in the matrix, and those of these terms."""
        return np.asarray(np.r_[(0, *(self.places[term] for term in terms))])

    def widest(self, name: str) -> int:
        """The most columns of any term that reads a column of the data."""
        places = (self.places[term] for term in self.reading[name])
        return max((place.stop - place.start for place in places), default=1)

    def assign(self, name: str, rows: Ints, chosen: Ints) -> None:
        """Give these rows of a column the `chosen` candidates."""
        for block, values in self._blocks_if(name, rows, chosen[:, None]).items():
            self.expanded[block][rows] = values[:, 0]
        self.values[name][rows] = self.candidates[name][chosen]
        for term in self.reading[name]:
            place = self.places[term]
            centred = _product(self.expanded[block][rows] for block in term) - self.centre[place]
            self.matrix[place, rows] = np.where(np.isnan(centred), 0, centred).T

    def changes(self, name: str, rows: Ints, tried: Ints, slopes: Floats) -> Floats:
        """By line of `slopes`, row and candidate `tried`, what it would add to the predictor."""
        moved = self._blocks_if(name, rows, tried)
        total = np.zeros((*tried.shape, len(slopes)))
        for term in self.reading[name]:
            place = self.places[term]
            parts = (moved[b] if b in moved else self.expanded[b][rows, None] for b in term)
            now = self.matrix[place, rows].T + self.centre[place]
            total += np.tensordot(_product(parts) - now[:, None], slopes[:, place].T, 1)
        return np.moveaxis(total, -1, 0)

    def _blocks_if(self, name: str, rows: Ints, tried: Ints) -> dict[Block, Floats]:
        """The blocks that read a column, by row, candidate `tried` and column."""
        moved = {}
        for block in self.expanded:
            if name in block.reads and block in self.tables:
                moved[block] = self.tables[block].take(tried, axis=0)
            elif name in block.reads:
                values = {c: np.repeat(self.values[c][rows], tried.shape[1]) for c in block.reads}
                values[name] = self.candidates[name][tried.ravel()]
                moved[block] = block(values).reshape(*tried.shape, -1)
        return moved


def _check_size(terms: Sequence[Product], widths: list[int], n_rows: int) -> None:
    if sum(widths) > min(MOST_COLUMNS, MOST_VALUES / n_rows):
        widest = terms[widths.index(max(widths))]
        raise MushstatError(
            f"The imputation models would have {sum(widths):,} columns of {n_rows:,} rows, and the "
            f"limits are {MOST_COLUMNS:,} columns and {MOST_VALUES:,} values. The widest term has "
            f"{max(widths):,}, and reads {listing(c for block in widest for c in block.reads)}. "
            "Merge levels, drop terms or auxiliary columns, or use na_action='omit'."
        )


def _product(blocks: Iterable[Floats]) -> Floats:
    """Every product of a column of each."""

    def interact(first: Floats, second: Floats) -> Floats:
        products = first[..., None] * second[..., None, :]
        return products.reshape(*products.shape[:-2], -1)

    return reduce(interact, blocks)
