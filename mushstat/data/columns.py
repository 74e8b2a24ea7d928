"""Users' columns, read into two forms: categoricals and float64."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from mushstat.arrays import Bools, Ints
from mushstat.data.labels import clean, find_levels
from mushstat.data.screening import screen_text, spells_numbers
from mushstat.errors import MushstatError, show

# Columns that have been read, by name. A frame would build a Series anew at each look-up.
Columns: TypeAlias = Mapping[str, pd.Series]

_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, pd.Period)


def used_levels(values: pd.Series) -> pd.Series:
    """A factor with only the levels that occur in it; a number as it is."""
    if not is_factor(values):
        return values
    levels = levels_of(values)
    used = np.bincount(codes_of(values) + np.int64(1), minlength=len(levels) + 1)[1:] > 0
    if used.all():
        return values
    dtype = pd.CategoricalDtype(levels[used], is_ordered(values))
    return _from_codes(values, codes_of(values), np.cumsum(used) - 1, dtype)


def read_column(values: pd.Series, screen: bool = True) -> pd.Series:
    """A factor as a categorical, or a number as float64.

    With `screen`, text that looks like numbers or dates is refused rather than made a factor.
    """
    if values.dtype == np.float64:
        return values
    if is_factor(values) or _is_dictionary(values):
        return read_labels(values)
    if holds_numbers(values):
        return read_labels(values) if not screen and _has_long_codes(values) else _as_floats(values)
    codes, distinct = _factorize(values)
    labels = [clean(value) for value in distinct]
    present = [label for label in labels if label is not None]
    if screen and any(isinstance(label, _TIMES) for label in present):
        raise MushstatError(
            f"Column {values.name!r} holds dates or times, such as {present[0]}. Derive a number "
            "or a factor from it (days since a start, the month), or leave it out."
        )
    if _are_numbers(present, len(values), had_blanks=labels != distinct):
        numbers = [np.nan if label is None else float(label) for label in [*labels, None]]
        # Unscreened text may be meant as labels, and then "1.1" is not "1.10".
        if screen or len({float(label) for label in present}) == len(set(present)):
            return pd.Series(np.array(numbers)[codes], index=values.index, name=values.name)
    if screen:
        screen_text(str(values.name), sorted(set(map(str, present))), len(values))
    return _from_labels(values, codes, labels)


def read_labels(values: pd.Series) -> pd.Series:
    """Any column as a categorical: text trimmed and sorted, a blank missing."""
    if _is_dictionary(values):
        values = _from_dictionary(values)
    codes, distinct = _factorize(values)
    labels = [clean(value) for value in distinct]
    if not is_factor(values):
        return _from_labels(values, codes, labels)
    if labels == distinct:
        return values
    levels = [label for label in dict.fromkeys(labels) if label is not None]
    return recode(values, codes, labels, levels, is_ordered(values))


def read_as(values: pd.Series, dtype: pd.CategoricalDtype) -> pd.Series | None:
    """A column as a categorical of a known type; None if it has a label that this lacks."""
    codes, distinct = _factorize(_from_dictionary(values) if _is_dictionary(values) else values)
    found = find_levels(distinct, dtype.categories.tolist())
    return None if -1 in found else _from_codes(values, codes, found, dtype)


def take_rows(columns: Columns, rows: Ints) -> Columns:
    """These rows, which share no memory with the user's."""
    index = pd.RangeIndex(len(rows))
    return {
        name: pd.Series(_take(values, rows), index, name=name, copy=False)
        for name, values in columns.items()
    }


def take_frame(columns: Columns, rows: Ints) -> pd.DataFrame:
    """`take_rows`, as a frame."""
    taken = {name: _take(values, rows) for name, values in columns.items()}
    return pd.DataFrame(taken, index=pd.RangeIndex(len(rows)), copy=False)


def _take(values: pd.Series, rows: Ints) -> Any:
    return values.array[rows] if is_factor(values) else values.to_numpy()[rows]


def filled_rows(frame: pd.DataFrame) -> Bools:
    """Which rows have a value that is neither missing nor blank."""
    empty = np.arange(len(frame))
    for _, values in frame.items():
        if not len(empty):
            break
        cells = values.iloc[empty]
        with suppress(MushstatError):  # Cells such as lists are no labels, and never blank.
            cells = cells if holds_numbers(cells) else read_labels(cells)
        empty = empty[cells.isna().to_numpy()]
    return np.asarray(np.bincount(empty, minlength=len(frame)) == 0)


def is_factor(values: pd.Series) -> bool:
    """Whether a column is categorical."""
    return isinstance(values.dtype, pd.CategoricalDtype)


def holds_numbers(values: pd.Series) -> bool:
    """Whether a column's dtype is that of real numbers."""
    return types.is_any_real_numeric_dtype(values.dtype)


def codes_of(factor: pd.Series) -> Ints:
    """A categorical's codes, -1 where it is missing."""
    categorical: Any = factor.array
    return np.asarray(categorical.codes)


def levels_of(factor: pd.Series) -> pd.Index:
    """A categorical's levels. ``.cat`` builds an accessor first, which adds up on wide tables."""
    categorical: Any = factor.array
    levels: pd.Index = categorical.categories
    return levels


def is_ordered(factor: pd.Series) -> bool:
    """Whether a categorical's levels run from low to high."""
    categorical: Any = factor.array
    return bool(categorical.ordered)


def where_missing(values: pd.Series) -> Bools:
    """Which rows have no value, in a column that has been read."""
    return codes_of(values) < 0 if is_factor(values) else np.isnan(values.to_numpy())


def to_factor(values: pd.Series) -> pd.Series:
    """A column that has been read, as a categorical. Whole numbers become int labels."""
    return values if is_factor(values) else read_labels(values)


def recode(
    like: pd.Series, codes: Ints, labels: Sequence[Any], levels: Sequence[Any], ordered: bool
) -> pd.Series:
    """The factor over `levels` whose rows hold ``labels[codes]``; a label of None is missing."""
    position = {level: code for code, level in enumerate(levels)}
    dtype = pd.CategoricalDtype(pd.Index(levels, tupleize_cols=False), ordered)
    return _from_codes(like, codes, [position.get(label, -1) for label in labels], dtype)


def _from_codes(
    like: pd.Series, codes: Ints, new_codes: Iterable[int], dtype: pd.CategoricalDtype
) -> pd.Series:
    lookup = np.array([*new_codes, -1], dtype=np.int32)
    factor = pd.Categorical.from_codes(lookup[codes], dtype=dtype, validate=False)
    return pd.Series(factor, index=like.index, name=like.name, copy=False)


def _is_dictionary(values: pd.Series) -> bool:
    """Whether it is Arrow's kind of categorical, as ``dtype_backend="pyarrow"`` gives."""
    return isinstance(values.dtype, pd.ArrowDtype) and hasattr(
        values.dtype.pyarrow_dtype, "ordered"
    )


def with_signed_codes(dictionary: Any) -> Any:
    """An Arrow dictionary that pandas can take. Those of polars have unsigned codes."""
    import pyarrow

    kind = dictionary.type
    return dictionary.cast(pyarrow.dictionary(pyarrow.int32(), kind.value_type, kind.ordered))


def _from_dictionary(values: pd.Series) -> pd.Series:
    import pyarrow

    factor = with_signed_codes(pyarrow.array(values.array)).to_pandas().array
    return pd.Series(factor, index=values.index, name=values.name)


def _has_long_codes(values: pd.Series) -> bool:
    """Whether it has integers that floats cannot tell apart."""
    return types.is_integer_dtype(values.dtype) and bool((values > 2**53).any())


def _as_floats(values: pd.Series) -> pd.Series:
    numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    return pd.Series(numbers, index=values.index, name=values.name, copy=False)


def _factorize(values: pd.Series) -> tuple[Ints, list[Any]]:
    if is_factor(values):
        return codes_of(values), levels_of(values).tolist()
    try:
        codes, distinct = values.array.factorize()
    except (TypeError, NotImplementedError):
        nested = next(filter(types.is_list_like, values), values.dtype)
        raise MushstatError(
            f"Column {values.name!r} has cells such as {show(nested)}. "
            "Give it one label or number in each row."
        ) from None
    return codes, distinct.tolist()


def _are_numbers(labels: list[Any], n_rows: int, had_blanks: bool) -> bool:
    texts = [label for label in labels if isinstance(label, str)]
    others = [label for label in labels if not isinstance(label, str)]
    if not labels or any(isinstance(x, bool) or not isinstance(x, Real | Decimal) for x in others):
        return False
    return not texts or spells_numbers(texts, n_rows, beside_numbers=had_blanks or bool(others))


def _from_labels(like: pd.Series, codes: Ints, labels: list[Any]) -> pd.Series:
    try:
        levels = sorted({label for label in labels if label is not None})
    except TypeError:
        # Labels of mixed types, as spreadsheets give, have an order only as text.
        return _from_labels(like, codes, [None if x is None else str(x) for x in labels])
    return recode(like, codes, labels, levels, ordered=False)
