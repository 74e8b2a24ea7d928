"""Users' columns, read into two forms: categoricals and float64.

Reading trims text, composes its accents and makes a blank cell missing. An order of levels that
the user declared is kept, and any other levels are sorted.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from mushstat.arrays import Bools, Ints
from mushstat.data.labels import NUMBER, WHOLE, are_many, clean, find_levels
from mushstat.errors import MushstatError, show

# Columns that have been read, by name. A frame would build a Series anew at each look-up.
Columns: TypeAlias = Mapping[str, pd.Series]

_SAMPLE = 10_000
# Those that a float holds exactly.
_POWERS_OF_TEN = np.array([float(10**n) for n in range(23)])


def used_levels(values: pd.Series) -> pd.Series:
    """A factor with only the levels that occur in it; a number as it is."""
    if not is_factor(values):
        return values
    levels = levels_of(values)
    codes = codes_of(values)
    # A sample of a long column usually shows every level.
    for step in (1 + len(codes) // _SAMPLE, 1):
        used = np.bincount(codes[::step] + np.int64(1), minlength=len(levels) + 1)[1:] > 0
        if used.all():
            return values
    dtype = pd.CategoricalDtype(levels[used], is_ordered(values))
    return _from_codes(values, codes, np.cumsum(used) - 1, dtype)


def read_column(values: pd.Series, declared: bool = False) -> pd.Series:
    """A factor as a categorical, or a number as float64.

    If it is `declared` to be labels, it is a number only where that merges none of them.
    """
    if values.dtype == np.float64:
        return values
    if holds_numbers(values):
        is_long = declared and values.dtype.kind in "iu" and values.abs().gt(2**53).any()
        return read_labels(values) if is_long else _as_floats(values)
    codes, distinct = _factorize(values, refused=(tuple, frozenset))
    labels = [clean(value) for value in distinct]
    if not is_factor(values) and _are_numbers(labels, len(values)):
        numbers = [np.nan if label is None else float(label) for label in [*labels, None]]
        if not declared or len(set(numbers)) == len({*labels, None}):
            return pd.Series(np.array(numbers)[codes], index=values.index, name=values.name)
    return _as_factor(values, codes, distinct, labels)


def read_labels(values: pd.Series) -> pd.Series:
    """Any column as a categorical."""
    codes, distinct = _factorize(values)
    return _as_factor(values, codes, distinct, [clean(value) for value in distinct])


def read_as(values: pd.Series, dtype: pd.CategoricalDtype) -> pd.Series | None:
    """A column as a categorical of a known type; None if it has a label that this lacks."""
    codes, distinct = _factorize(values)
    found = find_levels(distinct, dtype.categories.tolist())
    return None if -1 in found else _from_codes(values, codes, found, dtype)


def take_rows(columns: Columns, rows: Ints) -> Columns:
    """These rows, which share no memory with the user's."""
    index = pd.RangeIndex(len(rows))
    return {n: pd.Series(_take(v, rows), index, name=n, copy=False) for n, v in columns.items()}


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


def spelt_numbers(factor: pd.Series) -> tuple[pd.Series, list[str]]:
    """The numbers that a categorical's labels spell, and the labels in use that spell none."""
    factor = used_levels(factor)
    labels = levels_of(factor).to_series().astype(str)
    numbers = pd.to_numeric(labels.replace({"True": "1", "False": "0"}), errors="coerce")
    values = np.append(numbers.to_numpy(float), np.nan)[codes_of(factor)]
    return pd.Series(values, factor.index, name=factor.name), labels[numbers.isna()].tolist()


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


def _as_floats(values: pd.Series) -> pd.Series:
    """A float32 becomes the decimal that was typed, if 7 digits give it: 0.2, not 0.200000003."""
    numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    stored: Any = getattr(
        values.dtype, "numpy_dtype", getattr(values.dtype, "subtype", values.dtype)
    )
    if stored in (np.float32, np.float16):
        exact, digits = numbers.astype(stored), 6 if stored == np.float32 else 3
        with np.errstate(all="ignore"):
            places = digits - np.floor(np.log10(np.abs(numbers)))
            finest = _POWERS_OF_TEN.take(places.astype(np.intp), mode="clip")
            for scale in (finest, finest / 10):
                short = np.rint(numbers * scale) / scale
                numbers = np.where(short.astype(stored) == exact, short, numbers)
    return pd.Series(numbers, index=values.index, name=values.name, copy=False)


def _factorize(values: pd.Series, refused: tuple[type, ...] = ()) -> tuple[Ints, list[Any]]:
    """Each row's code, and the distinct cells. An object that has no text form is no label."""
    if values.dtype.kind == "f":
        values = _as_floats(values)
    try:
        codes, cells = (
            (codes_of(values), levels_of(values)) if is_factor(values) else values.array.factorize()
        )
        distinct = cells.tolist()
        kinds = set(map(type, distinct))
        strays = [k for k in kinds if issubclass(k, refused) or k.__repr__ is object.__repr__]
        if not strays:
            return codes, distinct
        example = next(cell for cell in distinct if type(cell) in strays)
    except (TypeError, NotImplementedError):
        example = next(filter(types.is_list_like, values), values.dtype)
    raise MushstatError(
        f"Column {values.name!r} has cells such as {show(example)}. "
        "Give it one label or number in each row."
    )


def _are_numbers(labels: list[Any], n_rows: int) -> bool:
    """Whether cells can only be numbers. Whole numbers as text may be codes, and a few doses."""
    texts = {label for label in labels if isinstance(label, str)}
    others = [label for label in labels if not isinstance(label, str | None)]
    if any(isinstance(x, bool) or not isinstance(x, Real | Decimal) for x in others):
        return False
    if not (texts or others) or not all(map(NUMBER.fullmatch, texts)):
        return False
    many, has_decimals = are_many(texts, n_rows), not all(map(WHOLE.fullmatch, texts))
    if None in labels:  # A blank cell makes a file's reader leave numbers as text.
        return bool(others) or many or has_decimals or texts <= {"0", "1"}
    return bool(others) or (many and has_decimals)


def is_sorted(labels: list[Any]) -> bool:
    """Whether labels are in the order that they get where nobody has declared one."""
    return bool(pd.Index(labels, dtype=object, tupleize_cols=False).is_monotonic_increasing)


def _as_factor(values: pd.Series, codes: Ints, distinct: list[Any], labels: list[Any]) -> pd.Series:
    if is_factor(values) and labels == distinct:
        return values
    levels = [label for label in dict.fromkeys(labels) if label is not None]
    if is_factor(values) and (is_ordered(values) or not is_sorted(distinct)):
        return recode(values, codes, labels, levels, is_ordered(values))
    try:
        levels.sort()
    except TypeError:
        # Labels of mixed types, as spreadsheets give, have an order only as text.
        labels = [None if label is None else str(label) for label in labels]
        levels = sorted(set(map(str, levels)))
    return recode(values, codes, labels, levels, ordered=False)
