"""Users' tables as pandas frames, and their columns by name."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from mushstat.data.columns import recode
from mushstat.data.labels import clean
from mushstat.data.screening import UNCUT, Finding, check_separator, heed
from mushstat.data.sheets import without_extras
from mushstat.errors import MushstatError, did_you_mean, listing, show


def as_frame(data: Any, argument: str = "data") -> pd.DataFrame:
    """A pandas view of a table, with its column names as text without outer spaces."""
    if isinstance(data, pd.DataFrame):
        frame = data.copy(deep=False)
        for position, dtype in enumerate(frame.dtypes):
            if _is_encoded(dtype):
                frame.isetitem(position, as_series(frame.iloc[:, position]).array)
    elif isinstance(data, Mapping):
        frame = _from_columns(data, argument)
    else:
        frame = _from_other_library(data, argument)
    frame.columns = pd.Index([_as_name(label) for label in frame.columns], dtype=object)
    return frame


def read_table(data: Any, argument: str = "data") -> tuple[pd.DataFrame, list[Finding]]:
    """`as_frame` with only what can be cases, and the findings on the table's layout."""
    frame = as_frame(data, argument)
    frame.attrs = {}  # pandas would copy them for every column.
    check_separator(frame)
    return without_extras(frame)


def as_cases(data: Any, argument: str = "data") -> pd.DataFrame:
    """`read_table`, with its findings heeded."""
    frame, findings = read_table(data, argument)
    heed(findings)
    return frame


def as_series(values: Any) -> pd.Series:
    """One column of any library as pandas', with its integers exact and its declared order."""
    if isinstance(values, pd.Series):
        if not _is_encoded(values.dtype):
            return values
        return pd.Series(_from_arrow(pa.array(values.array)).array, values.index, name=values.name)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return _from_arrow(values)
    if hasattr(values, "to_arrow"):
        import narwhals.stable.v2 as nw

        series = nw.from_native(values, series_only=True)
        # Arrow has no type for objects or for 128-bit integers, alone or nested.
        if series.dtype == nw.Object or "Int128" in str(series.dtype):
            return pd.Series(series.to_list(), dtype=object, name=series.name)
        return _from_arrow(series.to_arrow(), ordered=series.dtype == nw.Enum).rename(series.name)
    cells = values if hasattr(values, "dtype") else list(values)
    column = pd.Series(cells)
    is_rounded = cells is not values and column.dtype == float and column.abs().max() > 2**53
    return pd.Series(cells, dtype=object) if is_rounded else column


def _from_other_library(data: Any, argument: str) -> pd.DataFrame:
    import narwhals.stable.v2 as nw

    is_dask = hasattr(data, "__dask_graph__")
    # Narwhals would compute a Dask frame, and drop what pandas or R wrote into an Arrow table.
    is_own = is_dask or isinstance(data, pa.Table)
    table = data if is_own else nw.from_native(data, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        table = table.collect()
    if isinstance(table, nw.DataFrame):
        columns = {series.name: as_series(series.to_native()) for series in table.iter_columns()}
        return pd.DataFrame(columns, copy=False)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        return _from_arrow_table(pa.table(data))
    remedy = "Build one with pandas.DataFrame, pandas.read_csv or mushstat.read."
    if is_dask:
        remedy = "This needs the rows in memory: call .compute(), or use map_partitions."
    elif isinstance(data, pd.Series):
        remedy = "Select with a list to keep a frame: frame.iloc[[0]], frame[['x']]."
    raise MushstatError(
        f"{argument} must be a pandas or polars frame, an Arrow table or a dict of columns; "
        f"got {type(data).__name__}. {remedy}"
    )


def _as_name(label: object) -> str:
    """A column's label as text. A MultiIndex's ``("size", "mean")`` is ``size_mean``."""
    parts = label if isinstance(label, tuple) else [label]
    return "_".join(filter(None, (clean(str(part)) for part in parts)))


def _from_columns(columns: Mapping[Any, Any], argument: str) -> pd.DataFrame:
    is_one_row = not any(map(types.is_list_like, columns.values()))
    try:
        frame = pd.DataFrame(
            [dict(columns)] if is_one_row else {k: _cells(v) for k, v in columns.items()}
        )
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


def _cells(values: Any) -> Any:
    """A dict's entry, for pandas to align by its index only if it came with one."""
    if not types.is_list_like(values, allow_sets=False) or isinstance(values, Mapping):
        return values
    return as_series(values) if isinstance(values, pd.Series) else as_series(values).array


def _is_encoded(dtype: object) -> bool:
    """Whether it is an Arrow type that pandas holds but can hardly compute on."""
    return isinstance(dtype, pd.ArrowDtype) and str(dtype).startswith(("dictionary", "string_view"))


def _from_arrow_table(table: Any) -> pd.DataFrame:
    """With the index, and the order of the factors' levels, that pandas or R wrote into it."""
    written = table.schema.pandas_metadata or {"columns": [], "index_columns": []}
    factors = [c.get("field_name") for c in written["columns"] if c["pandas_type"] == "categorical"]
    is_from_r = b"r" in (table.schema.metadata or {})
    in_index = [name for name in table.column_names if name in written["index_columns"]]
    kept = [(at, name) for at, name in enumerate(table.column_names) if name not in in_index]
    columns = {at: _from_arrow(table[at], is_from_r or name in factors).array for at, name in kept}
    index = table.select(in_index).to_pandas().index if written["index_columns"] else None
    return pd.DataFrame(columns, index, copy=False).set_axis([name for _, name in kept], axis=1)


def _from_arrow(column: Any, declared: bool = False, ordered: bool = False) -> pd.Series:
    """A dictionary lists its labels as they came, so its order counts only if it was `declared`."""
    if pa.types.is_dictionary(column.type):
        labels: list[Any] = []
        codes = [np.empty(0, dtype=np.int64)]
        for chunk in getattr(column, "chunks", [column]):
            own = chunk.indices.cast(pa.int64()).fill_null(-1).to_numpy()
            codes.append(np.where(own < 0, -1, own + len(labels)))
            labels += chunk.dictionary.to_pylist()
        levels = [label for label in dict.fromkeys(labels) if not pd.isna(label)]
        ordered = ordered or column.type.ordered
        like = pd.Series(index=pd.RangeIndex(len(column)), dtype=float)
        levels = levels if declared or ordered else sorted(levels)
        return recode(like, np.concatenate(codes), labels, levels, ordered)
    if pa.types.is_integer(column.type) and column.null_count:
        nullable = pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()
        return pd.Series(column.to_pandas(types_mapper=lambda _: nullable))
    try:
        return pd.Series(column.to_pandas())
    except (pa.ArrowException, ValueError):
        # A type that pandas lacks matters only if the column is used.
        return pd.Series(pd.arrays.ArrowExtensionArray(column))


def get_column(frame: pd.DataFrame, name: object, role: str = "Column") -> pd.Series:
    """The one column called `name`; `role` opens the error if there is none."""
    if not isinstance(name, str | Integral | tuple):
        raise MushstatError(f"{role} must be given by its name; got {type(name).__name__}.")
    name = _as_name(name)
    if name not in frame.columns:
        hint = " It is in the index: call reset_index() first." if name in frame.index.names else ""
        raise MushstatError(no_such_column(name, frame.columns, role) + hint)
    column: pd.Series | pd.DataFrame = frame[name]
    if isinstance(column, pd.DataFrame):
        raise MushstatError(f"The data have {column.shape[1]} columns named {name!r}. Rename them.")
    return column


def no_such_column(name: str, columns: Iterable[str], role: str = "Column") -> str:
    """The message for a name that is not among `columns`."""
    columns = list(columns)
    if len(columns) == 1 and name in columns[0]:
        hint = UNCUT.format(show(columns[0]))
    else:
        hint = did_you_mean(name, columns) or f" Its columns are {listing(columns) or 'none'}."
    return f"{role} {name!r} is not in the data.{hint}"


def check_indexes(**arguments: Any) -> None:
    """Refuse the same rows in another order, which matching by position would scramble."""
    indexes = {k: v.index for k, v in arguments.items() if isinstance(v, pd.Series | pd.DataFrame)}
    for (first, ahead), (name, index) in combinations(indexes.items(), 2):
        if len(index) == len(ahead) and not index.equals(ahead) and index.isin(ahead).all():
            raise MushstatError(
                f"{first} and {name} have the same index in different orders, and rows are matched "
                f"by position. Use {name}.loc[{first}.index], or {name}.to_numpy() if they match."
            )
