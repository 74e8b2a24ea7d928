"""What a spreadsheet or a joined file leaves in a table beside its cases."""

import math
import re
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api import types

from mushstat.arrays import Floats, Ints
from mushstat.data.columns import filled_rows, holds_numbers, is_factor, read_column
from mushstat.data.labels import trim
from mushstat.data.screening import spells_numbers
from mushstat.errors import MushstatError, show, warn

# What pandas and polars call a column that has no header.
NO_HEADER = re.compile(r"(Unnamed: \d+|_duplicated_\d+|__UNNAMED__\d+)?")
_TOTAL = re.compile(r"(?i:(grand )?total[se]?|sum|summe|gesamt|totaal|somme|итого|合計|合计):?")
# Under a column of labels, a row of totals may have a count.
_COUNT = re.compile(r"[\d.,]+")
# Footnotes may follow the totals.
_LAST_ROWS = 5
# Below fewer rows than this, a row with no label may hold their sums by chance.
_ROWS_TO_TELL_BARE_SUMS = 10
# A file holds a sum as its sheet showed it, rounded.
_SUM_TOLERANCE = 1e-3
# The largest share of the rows that can be repeated headers.
_MOST_HEADERS = 0.1


def clear_extras(frame: pd.DataFrame) -> pd.DataFrame:
    """The table without padding columns, and with its totals and repeated headers emptied.

    An empty row counts for nothing, and keeps the others in line with any fold labels.
    """
    _screen_shift(frame)
    is_kept = [
        not (NO_HEADER.fullmatch(str(name)) and _is_empty(frame.iloc[:, position]))
        for position, name in enumerate(frame.columns.tolist())
    ]
    frame = frame if all(is_kept) else frame.loc[:, is_kept]
    if len(headers := _find_headers(frame)):
        warn(f"Left out {len(headers):,} of the rows, for repeating the columns' names.")
        frame = _emptied(frame, headers)
    if len(totals := _find_totals(frame)):
        warn(f"Left out row {totals[0] + 1:,} of {len(frame):,}, which holds the table's totals.")
        frame = _emptied(frame, totals)
    return frame


def restore_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """With the numbers that a blank cell left as text as numbers, so that any part reads alike."""
    restored = frame.copy(deep=False)
    for position, (_, values) in enumerate(frame.items()):
        if types.is_string_dtype(values.dtype):
            with suppress(MushstatError):  # Cells such as lists are no numbers.
                read = read_column(values, screen=False)
                if holds_numbers(read) and read.count() < values.count():
                    restored.isetitem(position, read.array)
    return restored


def _screen_shift(frame: pd.DataFrame) -> None:
    """If rows are a cell longer than the header, pandas takes their first cells for the index."""
    is_text = frame.index.name is None and types.is_string_dtype(frame.index)
    if is_text and frame.size and frame.iloc[:, -1].isna().all():
        warn(
            f"The last column, {show(frame.columns[-1])}, is empty, and the index holds "
            f"{show(frame.index[0])}. If the file's rows end in a separator, every column has "
            "the wrong name: read it with index_col=False."
        )


def _texts(values: pd.Series) -> list[str]:
    """The cells as trimmed text, which is empty for a missing value."""
    return ["" if pd.isna(cell) is True else trim(str(cell)) for cell in values.tolist()]


def _is_empty(values: pd.Series) -> bool:
    present = values.dropna()
    return not len(present) or not (holds_numbers(present) or any(_texts(present)))


def _holds_text(values: pd.Series) -> bool:
    return is_factor(values) or types.is_string_dtype(values.dtype)


def _find_headers(frame: pd.DataFrame) -> Ints:
    """The few rows that hold every column's name, if no column has its name elsewhere."""
    none = rows = np.empty(0, dtype=np.int64)
    for name, values in frame.items():
        found = np.flatnonzero(values.isin([str(name)])) if _holds_text(values) else none
        if not len(found) or (len(rows) and not np.array_equal(found, rows)):
            return none
        rows = found
    # Otherwise they are cases, such as those with "y" in a column y of "y" and "n".
    return rows if frame.shape[1] > 1 and len(rows) <= _MOST_HEADERS * len(frame) else none


def _find_totals(frame: pd.DataFrame) -> Ints:
    """The row near the end that has no label but "Total", and sums the numbers above it."""
    end = len(frame) if filled_rows(frame.tail(1)).all() else _end_of_values(frame)
    rows = np.arange(max(end - _LAST_ROWS, 1), end)
    named = {row for row in rows.tolist() if _TOTAL.fullmatch(str(frame.index[row]))}
    for position, dtype in enumerate(frame.dtypes):
        if types.is_any_real_numeric_dtype(dtype):
            continue
        labels = dict(zip(rows.tolist(), _texts(frame.iloc[rows, position]), strict=True))
        named |= {row for row, label in labels.items() if _TOTAL.fullmatch(label)}
        rows = rows[[_may_be_in_totals(label, row in named) for row, label in labels.items()]]
        if not len(rows):
            return rows
    restored = restore_numbers(frame) if named else frame
    columns = [read_column(v).to_numpy() for _, v in restored.items() if holds_numbers(v)]
    return rows[[_sums_up(columns, row, row in named) for row in rows.tolist()]][:1]


def _end_of_values(frame: pd.DataFrame) -> int:
    return int(np.flatnonzero(filled_rows(frame)).max(initial=-1)) + 1


def _may_be_in_totals(label: str, is_named: bool) -> bool:
    return not label or bool(_TOTAL.fullmatch(label) or (is_named and _COUNT.fullmatch(label)))


def _sums_up(columns: list[Floats], row: int, is_named: bool) -> bool:
    """Whether a row holds sums: half of its numbers if it is called a total, else all of them."""
    filled = [column for column in columns if not np.isnan(column[row])]
    are_sums = (_is_sum(column[row], column[:row]) for column in filled)
    if is_named:
        return 2 * sum(are_sums) >= len(filled) > 0
    return row >= _ROWS_TO_TELL_BARE_SUMS and len(filled) > 1 and all(are_sums)


def _is_sum(value: float, above: Floats) -> bool:
    """A value that also stands above it is no evidence: 0 is the sum of zeros."""
    with np.errstate(all="ignore"):
        return value not in above and math.isclose(value, np.nansum(above), rel_tol=_SUM_TOLERANCE)


def _emptied(frame: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """With these rows missing, and numbers that only they had turned to text as numbers again."""
    is_extra = np.isin(np.arange(len(frame)), rows)
    cleared = frame.copy(deep=False)
    for position, (_, values) in enumerate(frame.items()):
        kept = values.mask(is_extra)
        if types.is_string_dtype(values.dtype) and any(_texts(values.iloc[rows])):
            texts = [text for text in _texts(kept.drop_duplicates()) if text]
            if texts and spells_numbers(texts, len(frame), beside_numbers=True):
                kept = pd.to_numeric(kept.astype(object), errors="coerce")
        cleared.isetitem(position, kept.array)
    return cleared
