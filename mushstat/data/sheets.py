"""The rows and columns of a spreadsheet or a joined file that cannot be cases or variables."""

import math
import re

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.columns import filled_rows, holds_numbers, is_factor, levels_of
from mushstat.data.labels import FEW_LEVELS, NUMBER, as_texts
from mushstat.data.screening import NO_HEADER, Finding, screen_layout

_TOTAL = re.compile(r"(?i:(grand )?total[se]?|sum|summe|gesamt|totaal|somme|итого|合計|合计):?")
_FIGURE = re.compile(r"-?\d[\d,]*(\.\d*)?(e[+-]?\d+)?")
# Footnotes may follow the totals.
_LAST_ROWS = 5
# Below fewer rows than this, a row with no label may hold their sums by chance.
_ROWS_TO_TELL_BARE_SUMS = 10
# A file holds a sum as its sheet showed it, rounded.
_SUM_TOLERANCE = 1e-3
# The largest share of the rows that can be repeated headers.
_MOST_HEADERS = 0.1


def without_extras(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Finding]]:
    """The table without padding columns, and with its totals and repeated headers emptied.

    An empty row counts for nothing, and keeps the others in line with any fold labels.
    """
    is_kept = [
        not NO_HEADER.fullmatch(str(name)) or filled_rows(frame.iloc[:, [position]]).any()
        for position, name in enumerate(frame.columns.tolist())
    ]
    frame = frame if all(is_kept) else frame.loc[:, is_kept]
    findings = list(screen_layout(frame))
    extras = _rows_holding(frame, [" "] * frame.shape[1]).tolist()
    headers = _rows_holding(frame, [str(name) for name in frame.columns])
    # More of them are cases, such as those with "y" in a column y of "y" and "n".
    if 0 < len(headers) <= _MOST_HEADERS * len(frame):
        detail = f"Left out {len(headers):,} of the rows, for repeating the columns' names."
        findings.append(Finding("layout", "", "", len(headers), detail))
        extras += headers.tolist()
    end = len(frame)
    if not filled_rows(frame.tail(1)).all():
        end = int(np.flatnonzero(filled_rows(frame)).max(initial=-1)) + 1
    for row in _rows_without_labels(frame, max(end - _LAST_ROWS, 1), end):
        if n_clues := _clues_to_totals(frame, row):
            place = f"row {row + 1:,} of {len(frame):,}"
            detail = f"Left out {place}, which holds the table's totals."
            if n_clues == 1:
                detail = f"Kept {place} as a case. If it holds the table's totals, drop it."
            findings.append(Finding("layout", "", "", 1, detail))
            extras += [row] * (n_clues > 1)
            break
    return _emptied(frame, extras) if extras else frame, findings


def _rows_holding(frame: pd.DataFrame, cells: list[str]) -> Ints:
    """The rows that have just these cells, if no column has its cell in any other row."""
    none = rows = np.empty(0, dtype=np.int64)
    for cell, (_, values) in zip(cells, frame.items(), strict=True):
        is_text = pd.api.types.is_string_dtype(values.dtype)
        may_hold = cell in levels_of(values) if is_factor(values) else is_text
        found = np.flatnonzero(values.isin([cell])) if may_hold else none
        if not len(found) or (len(rows) and not np.array_equal(found, rows)):
            return none
        rows = found
    return rows if len(cells) > 1 else none


def _rows_without_labels(frame: pd.DataFrame, start: int, end: int) -> list[int]:
    """Those whose cells are all empty, figures, or "Total" and the like."""
    rows = list(range(start, end))
    for position, dtype in enumerate(frame.dtypes):
        if rows and not pd.api.types.is_any_real_numeric_dtype(dtype):
            cells = zip(rows, as_texts(frame.iloc[rows, position]), strict=True)
            rows = [r for r, c in cells if not c or _TOTAL.fullmatch(c) or _FIGURE.fullmatch(c)]
    return rows


def _clues_to_totals(frame: pd.DataFrame, row: int) -> int:
    """A row's sums and empty cells, or 0 if it is no row of totals. One sum may be chance."""
    cells = as_texts(frame.iloc[row])
    is_named = any(map(_TOTAL.fullmatch, [str(frame.index[row]), *cells]))
    if not is_named and row < _ROWS_TO_TELL_BARE_SUMS:
        return 0
    are_sums = []
    for position in (at for at, cell in enumerate(cells) if _FIGURE.fullmatch(cell)):
        value = float(cells[position].replace(",", ""))
        above = frame.iloc[:row, position]
        if not holds_numbers(above):
            if not is_named:
                return 0
            above = pd.to_numeric(above.astype(str).str.replace(",", ""), errors="coerce")
        numbers = above.to_numpy(dtype=np.float64, na_value=np.nan)
        with np.errstate(all="ignore"):
            is_sum = math.isclose(value, np.nansum(numbers), rel_tol=_SUM_TOLERANCE)
        # A value that also stands above it is no evidence, and among a few codes it is a label.
        is_sum = is_sum and value not in numbers
        if not is_sum and (not is_named or (value in numbers and above.nunique() <= FEW_LEVELS)):
            return 0
        are_sums += [is_sum] * bool(above.count())
    if 2 * sum(are_sums) < max(len(are_sums), 1 if is_named else 4):
        return 0
    return sum(are_sums) + cells.count("")


def _emptied(frame: pd.DataFrame, rows: list[int]) -> pd.DataFrame:
    """With these rows missing, and numbers that only they had turned to text as numbers again."""
    is_extra = np.isin(np.arange(len(frame)), rows)
    cleared = frame.copy(deep=False)
    for position, (_, values) in enumerate(frame.items()):
        is_long = values.dtype.kind in "iu" and values.abs().max() > 2**53
        kept = (values.convert_dtypes() if is_long else values).mask(is_extra)
        if pd.api.types.is_string_dtype(values.dtype) and values.iloc[rows].notna().any():
            texts = [text for text in as_texts(kept.drop_duplicates()) if text]
            if texts and all(map(NUMBER.fullmatch, texts)):
                kept = pd.to_numeric(kept.astype(object), "coerce", dtype_backend="numpy_nullable")
        cleared.isetitem(position, kept.array)
    return cleared
