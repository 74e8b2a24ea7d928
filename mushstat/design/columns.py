"""Users' tables and columns, read into two forms: categoricals and float64."""

import datetime
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from mushstat.arrays import Ints
from mushstat.design.screening import screen_text, spells_numbers
from mushstat.errors import MushstatError, did_you_mean, listing, show

_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, pd.Period)


def as_frame(data: Any, argument: str = "data") -> pd.DataFrame:
    """A pandas view of a table, with its column names as text without outer spaces."""
    if isinstance(data, pd.DataFrame):
        frame = data.copy(deep=False)
    elif isinstance(data, Mapping):
        frame = _frame_from_columns(data, argument)
    elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        import pyarrow

        frame = pyarrow.table(data).to_pandas()
    else:
        raise MushstatError(
            f"{argument} must be a pandas or polars frame, an Arrow table or a dict of columns; "
            f"got {type(data).__name__}. Build one with pandas.DataFrame or pandas.read_csv."
        )
    frame.columns = pd.Index([str(name).strip() for name in frame.columns], dtype=object)
    return frame


def _frame_from_columns(columns: Mapping[Any, Any], argument: str) -> pd.DataFrame:
    is_one_row = not any(map(types.is_list_like, columns.values()))
    try:
        return pd.DataFrame([dict(columns)] if is_one_row else dict(columns))
    except (TypeError, ValueError) as error:
        raise MushstatError(
            f"{argument} is not a table ({error}). Give every column one value for each row."
        ) from None


def get_column(frame: pd.DataFrame, name: object, role: str = "Column") -> pd.Series:
    """The one column called `name`; `role` opens the error if there is none."""
    if not isinstance(name, str | int):
        raise MushstatError(f"{role} must be given by its name; got {type(name).__name__}.")
    name = str(name).strip()
    if name not in frame.columns:
        raise MushstatError(no_such_column(name, frame.columns, role))
    column: pd.Series | pd.DataFrame = frame[name]
    if isinstance(column, pd.DataFrame):
        raise MushstatError(f"The data have {column.shape[1]} columns named {name!r}. Rename them.")
    return column


def no_such_column(name: str, columns: Iterable[str], role: str = "Column") -> str:
    """The message for a name that is not among `columns`."""
    columns = list(columns)
    if len(columns) == 1 and name in columns[0]:
        hint = f" Its only column is {show(columns[0])}: was the file read with the right sep=?"
    else:
        hint = did_you_mean(name, columns) or f" Its columns are {listing(columns) or 'none'}."
    return f"{role} {name!r} is not in the data.{hint}"


def read_frame(data: Any) -> pd.DataFrame:
    """Every column read, less unused levels and the rows that are wholly empty."""
    frame = as_frame(data)
    columns = {name: read_column(get_column(frame, name)).array for name in frame.columns}
    return drop_unused(pd.DataFrame(columns, index=frame.index).dropna(how="all"))


def drop_unused(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with only the levels that its rows have."""
    columns = {name: used_levels(values).array for name, values in frame.items()}
    return pd.DataFrame(columns, index=frame.index, copy=False)


def used_levels(values: pd.Series) -> pd.Series:
    """A factor with only the levels that occur in it; a number as it is."""
    if not is_factor(values):
        return values
    levels = values.cat.categories
    used = np.bincount(codes_of(values) + np.int64(1), minlength=len(levels) + 1)[1:] > 0
    return values if used.all() else values.cat.set_categories(levels[used])


def read_column(values: pd.Series, screen: bool = True) -> pd.Series:
    """A factor as a categorical, or a number as float64.

    With `screen`, text that looks like numbers or dates is refused rather than made a factor.
    """
    if holds_numbers(values):
        return _as_floats(values)
    if is_factor(values):
        return read_labels(values)
    codes, distinct = _factorize(values)
    labels = [_clean(value) for value in distinct]
    present = [label for label in labels if label is not None]
    if screen and any(isinstance(label, _TIMES) for label in present):
        raise MushstatError(
            f"Column {values.name!r} holds dates or times, such as {present[0]}. Derive a number "
            "or a factor from it (days since a start, the month), or leave it out."
        )
    if _are_numbers(present, had_blanks=labels != distinct):
        numbers = [np.nan if label is None else float(label) for label in [*labels, None]]
        return pd.Series(np.array(numbers)[codes], index=values.index, name=values.name)
    factor = _from_labels(values, codes, labels)
    if screen:
        screen_text(str(values.name), factor.cat.categories.tolist())
    return factor


def read_labels(values: pd.Series) -> pd.Series:
    """Any column as a categorical: text trimmed and sorted, a blank missing."""
    if not is_factor(values):
        codes, distinct = _factorize(values)
        return _from_labels(values, codes, [_clean(value) for value in distinct])
    declared = values.cat.categories.tolist()
    labels = [_clean(level) for level in declared]
    if labels == declared:
        return values
    levels = [label for label in dict.fromkeys(labels) if label is not None]
    return recode(values, codes_of(values), labels, levels, bool(values.cat.ordered))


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


def to_factor(values: pd.Series) -> pd.Series:
    """A column that has been read, as a categorical. Whole numbers become int labels."""
    return values if is_factor(values) else read_labels(values)


def find_levels(labels: Iterable[object], levels: Sequence[Hashable]) -> Ints:
    """Each label's position in `levels`, or -1. The number 1 matches the text ``"1"``."""
    by_value: dict[object, int] = {level: position for position, level in enumerate(levels)}
    by_text = {str(level): position for position, level in enumerate(levels)}
    cleaned = (_clean(label) if isinstance(label, Hashable) else str(label) for label in labels)
    return np.array([by_value.get(c, by_text.get(str(c), -1)) for c in cleaned], dtype=np.int32)


def recode(
    like: pd.Series, codes: Ints, labels: Sequence[Any], levels: Sequence[Any], ordered: bool
) -> pd.Series:
    """The factor over `levels` whose rows hold ``labels[codes]``; a label of None is missing."""
    position = {level: code for code, level in enumerate(levels)}
    lookup = np.array([position.get(label, -1) for label in labels] + [-1], dtype=np.int32)
    dtype = pd.CategoricalDtype(pd.Index(levels, tupleize_cols=False), ordered)
    factor = pd.Categorical.from_codes(lookup[codes], dtype=dtype, validate=False)
    return pd.Series(factor, index=like.index, name=like.name)


def _as_floats(values: pd.Series) -> pd.Series:
    numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    return pd.Series(numbers, index=values.index, name=values.name, copy=False)


def _factorize(values: pd.Series) -> tuple[Ints, list[Any]]:
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError):
        nested = next(filter(types.is_list_like, values), values.dtype)
        raise MushstatError(
            f"Column {values.name!r} has cells such as {show(nested)}. "
            "Give it one label or number in each row."
        ) from None
    return codes, distinct.tolist()


def _clean(value: Any) -> Any:
    """A label in its plainest form, or None for a blank."""
    if isinstance(value, str):
        return str(value).strip() or None
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float) and not value.is_integer():
        return None if np.isnan(value) else value
    return int(value) if isinstance(value, float) else value


def _are_numbers(labels: list[Any], had_blanks: bool) -> bool:
    texts = [label for label in labels if isinstance(label, str)]
    others = [label for label in labels if not isinstance(label, str)]
    if not labels or any(isinstance(x, bool) or not isinstance(x, Real | Decimal) for x in others):
        return False
    return not texts or spells_numbers(texts, beside_numbers=had_blanks or bool(others))


def _from_labels(like: pd.Series, codes: Ints, labels: list[Any]) -> pd.Series:
    try:
        levels = sorted({label for label in labels if label is not None})
    except TypeError:
        # Labels of mixed types, as spreadsheets give, have an order only as text.
        return _from_labels(like, codes, [None if x is None else str(x) for x in labels])
    return recode(like, codes, labels, levels, ordered=False)
