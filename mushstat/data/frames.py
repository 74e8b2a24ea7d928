"""Users' tables as pandas frames, and their columns by name."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import pandas as pd
from pandas.api import types

from mushstat.data.columns import with_signed_codes
from mushstat.data.labels import trim
from mushstat.data.sheets import NO_HEADER, clear_extras
from mushstat.errors import MushstatError, did_you_mean, listing, show


def as_frame(data: Any, argument: str = "data") -> pd.DataFrame:
    """A pandas view of a table, with its column names as text without outer spaces."""
    if isinstance(data, pd.DataFrame):
        frame = data.copy(deep=False)
    elif isinstance(data, Mapping):
        frame = _from_columns(data, argument)
    elif hasattr(type(data), "collect_schema"):  # polars, lazy or not
        frame = _from_arrow(data.lazy().collect().to_arrow())
    elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        frame = _from_arrow(data)
    else:
        raise MushstatError(
            f"{argument} must be a pandas or polars frame, an Arrow table or a dict of columns; "
            f"got {type(data).__name__}. {_remedy(data)}"
        )
    frame.columns = pd.Index([_as_name(label) for label in frame.columns], dtype=object)
    return frame


def as_cases(data: Any, argument: str = "data") -> pd.DataFrame:
    """`as_frame`, for a table whose rows are counted together rather than answered one by one."""
    frame = as_frame(data, argument)
    separator = re.search(r"[;\t|]", frame.columns[0]) if frame.shape[1] == 1 else None
    if separator and len(frame) and separator.group() in str(frame.iloc[0, 0]):
        raise MushstatError(f"The table has not been cut into columns.{_uncut(frame.columns[0])}")
    return clear_extras(frame)


def _uncut(column: str) -> str:
    return f" Its only column is {show(column)}: was the file read with the right sep=?"


def _remedy(data: object) -> str:
    if hasattr(data, "__dask_graph__"):
        return "This needs the rows in memory: call .compute(), or use map_partitions."
    if isinstance(data, pd.Series):
        return "Select with a list to keep a frame: frame.iloc[[0]], frame[['x']]."
    return "Build one with pandas.DataFrame or pandas.read_csv."


def _as_name(label: object) -> str:
    """A column's label as text. A MultiIndex's ``("size", "mean")`` is ``size_mean``."""
    parts = label if isinstance(label, tuple) else [label]
    return "_".join(filter(None, (trim(str(part)) for part in parts)))


def _from_columns(columns: Mapping[Any, Any], argument: str) -> pd.DataFrame:
    is_one_row = not any(map(types.is_list_like, columns.values()))
    try:
        frame = pd.DataFrame([dict(columns)] if is_one_row else dict(columns))
    except (TypeError, ValueError) as error:
        raise MushstatError(
            f"{argument} is not a table ({error}). Give every column one value for each row."
        ) from None
    for name, values in columns.items():
        if isinstance(values, pd.Series) and len(values) < len(frame):
            raise MushstatError(
                f"The Series in {argument} have different indexes, so {show(name)} fills only "
                f"{len(values):,} of {len(frame):,} rows. Give them one index, or use .to_numpy()."
            )
    return frame


def _from_arrow(data: Any) -> pd.DataFrame:
    """An unordered dictionary lists labels as they came, so sort them, unless pandas or R wrote it.

    Otherwise the order of the rows would choose the reference level and the positive class.
    """
    import pyarrow

    table = pyarrow.table(data)
    for position, field in enumerate(table.schema):
        if pyarrow.types.is_dictionary(field.type):
            table = table.set_column(position, field.name, with_signed_codes(table[position]))
    frame: pd.DataFrame = table.to_pandas()
    if not (table.schema.metadata or {}).keys() & {b"pandas", b"r"}:
        for position, dtype in enumerate(frame.dtypes):
            if isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered:
                levels = dtype.categories.sort_values()
                frame.isetitem(position, frame.iloc[:, position].cat.set_categories(levels).array)
    return frame


def get_column(frame: pd.DataFrame, name: object, role: str = "Column") -> pd.Series:
    """The one column called `name`; `role` opens the error if there is none."""
    if not isinstance(name, str | Integral | tuple):
        raise MushstatError(f"{role} must be given by its name; got {type(name).__name__}.")
    name = _as_name(name)
    if name not in frame.columns:
        raise MushstatError(no_such_column(name, frame.columns, role) + _index_hint(frame, name))
    column: pd.Series | pd.DataFrame = frame[name]
    if isinstance(column, pd.DataFrame):
        raise MushstatError(f"The data have {column.shape[1]} columns named {name!r}. Rename them.")
    return column


def _index_hint(frame: pd.DataFrame, name: str) -> str:
    return " It is in the index: call reset_index() first." if name in frame.index.names else ""


def no_such_column(name: str, columns: Iterable[str], role: str = "Column") -> str:
    """The message for a name that is not among `columns`."""
    columns = list(columns)
    nearest = did_you_mean(name, columns)
    if len(columns) == 1 and name in columns[0]:
        hint = _uncut(columns[0])
    elif not nearest and 2 * sum(bool(NO_HEADER.fullmatch(c)) for c in columns) > len(columns):
        hint = (
            f" Its columns are {listing(columns, 3)}: is there a title above the file's header? "
            "Pass over it with skiprows=."
        )
    else:
        hint = nearest or f" Its columns are {listing(columns) or 'none'}."
    return f"{role} {name!r} is not in the data.{hint}"


def check_indexes(**arguments: Any) -> None:
    """Refuse the same rows in another order, which matching by position would scramble."""
    indexed = [
        (k, v.index) for k, v in arguments.items() if isinstance(v, pd.Series | pd.DataFrame)
    ]
    for name, index in indexed[1:]:
        first, expected = indexed[0]
        if (
            len(index) == len(expected)
            and not index.equals(expected)
            and index.isin(expected).all()
        ):
            raise MushstatError(
                f"{first} and {name} have the same index in different orders, and rows are matched "
                f"by position. Use {name}.loc[{first}.index], or {name}.to_numpy() if they match."
            )
