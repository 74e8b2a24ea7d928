"""Reading a species table: for each species, the values or the range that each trait may take."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.errors import MushstatError, listing, show

T = TypeVar("T")

SIZES = ("cap_diameter", "stem_height", "stem_width")
_SPECIES = ("species", "name")
_TAXA = (*_SPECIES, "family")
_RESPONSES = ("edibility", "class")

_NUMBER = r"(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)"
_RANGE = re.compile(rf"{_NUMBER}(?:\s*(?:[-\u2010-\u2015\u2212,;]|to)\s*{_NUMBER})?", re.IGNORECASE)
# Wider than `_RANGE`, so that sizes with units or decimal commas are refused, not made levels.
_MEANT_AS_SIZE = re.compile(r"\W*\d(?:[\W\d]|to|e[-+]?\d|[cmµ]?m\b|in\b|k?g\b)*", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"\d+,\d+")


@dataclass(frozen=True, eq=False)
class Nominal:
    """A trait's levels, and for each species the positions of those that it may take."""

    dtype: pd.CategoricalDtype
    choices: list[list[int]]


@dataclass(frozen=True, eq=False)
class Size:
    """The two ends of a trait's range for each species; NaN where it is not stated."""

    low: Floats
    high: Floats


class _BadCellError(Exception):
    """What is wrong with a cell, before its place is known."""


def role_of(name: object) -> str:
    """A column's name as this package spells it: ``Cap-diameter`` is ``cap_diameter``."""
    return re.sub(r"\W+", "_", str(name).strip().casefold())


def is_taxon(name: object) -> bool:
    """Whether the column names the species or its family."""
    return role_of(name) in _TAXA


def read_species(species_table: object) -> dict[Any, Nominal | Size]:
    """Each column of the table as a trait. A bad cell is refused by its row and column."""
    table = _as_table(species_table)
    return {name: _read_trait(table, name) for name in table.columns}


def _as_table(species_table: object) -> pd.DataFrame:
    """The table with None in its empty cells, and without its empty rows."""
    if not isinstance(species_table, pd.DataFrame):
        raise MushstatError(
            "species_table must be a pandas DataFrame with a row for each species; got "
            f"{type(species_table).__name__}. Read a file with pandas.read_csv first."
        )
    table = species_table.rename(
        columns=lambda name: name.strip() if isinstance(name, str) else name
    )
    if is_taxon(table.index.name) and table.index.name not in table.columns:
        table = table.reset_index()
    table = table.loc[:, [not _is_file_debris(column) for _, column in table.items()]]
    _check_header(table.columns)
    empty = table.astype(object).map(_is_empty).astype(bool)
    table = table.mask(empty)[~empty.all(axis="columns")]
    if table.empty:
        raise MushstatError("species_table is empty. Give it a row for each species.")
    return table


def _is_file_debris(column: pd.Series) -> bool:
    """Whether pandas made the column from a trailing separator or a saved index."""
    is_index = column.name == "Unnamed: 0" and pd.api.types.is_integer_dtype(column)
    return is_index or (str(column.name).startswith("Unnamed: ") and bool(column.isna().all()))


def _check_header(names: pd.Index) -> None:
    if len(names) == 1 and re.search("[;,\t|=`]", str(names[0])):
        raise MushstatError(
            f"The only column of species_table is {show(names[0])}. Read the file with the right "
            "sep=, and with skiprows= if lines stand above its header."
        )
    if unnamed := [name for name in names if str(name).startswith("Unnamed: ")]:
        raise MushstatError(
            f"species_table has columns without a name: {listing(unnamed, 3)}. Name them, or read "
            "the file with skiprows= if lines stand above its header."
        )
    if names.has_duplicates:
        raise MushstatError(
            f"species_table has more than one column called "
            f"{listing(names[names.duplicated()].unique())}. Give each its own name."
        )


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip().strip("[](){}").strip() in ("", "?")
    return len(cell) == 0 if pd.api.types.is_list_like(cell) else bool(pd.isna(cell))


def _read_trait(table: pd.DataFrame, name: Any) -> Nominal | Size:
    if _holds_sizes(table[name]):
        low, high = np.array(_read_cells(table, name, _read_range)).T
        return Size(low, high)
    read = _read_name if is_taxon(name) else _read_set
    sets = _read_cells(table, name, _read_class if role_of(name) in _RESPONSES else read)
    dtype = _levels(table[name], sets)
    position = {level: code for code, level in enumerate(dtype.categories)}
    return Nominal(dtype, [sorted(position[level] for level in levels) for levels in sets])


def _holds_sizes(column: pd.Series) -> bool:
    role = role_of(column.name)
    if role in SIZES:
        return True
    if role in _TAXA + _RESPONSES or _declares_levels(column):
        return False
    numeric = [bool(_MEANT_AS_SIZE.fullmatch(_as_text(cell))) for cell in column.dropna()]
    return any(numeric) and 2 * sum(numeric) >= len(numeric)


def _declares_levels(column: pd.Series) -> bool:
    """Whether the column is categorical, and not merely ranges that were read as categories."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return False
    ranges = (_RANGE.search(_as_text(level)) for level in column.dtype.categories)
    return bool(column.dtype.ordered) or not any(match and match[2] for match in ranges)


def _levels(column: pd.Series, sets: list[set[str]]) -> pd.CategoricalDtype:
    """A categorical column's own levels where each cell is one of them, else the sorted values."""
    seen = set().union(*sets)
    if isinstance(column.dtype, pd.CategoricalDtype):
        declared = [_as_text(level) for level in column.dtype.categories]
        if seen <= set(declared):
            return pd.CategoricalDtype(list(dict.fromkeys(declared)), column.dtype.ordered)
    return pd.CategoricalDtype(sorted(seen))


def _read_cells(table: pd.DataFrame, name: Any, read: Callable[[str], T]) -> list[T]:
    values = []
    for position, cell in enumerate(table[name]):
        try:
            values.append(read("" if _is_empty(cell) else _as_text(cell)))
        except _BadCellError as fault:
            raise MushstatError(
                f"Row {_row_name(table, position)}, column {show(name)} of the species table "
                f"holds {show(cell)}. {fault}"
            ) from None
    return values


def _row_name(table: pd.DataFrame, position: int) -> str:
    species = [table[name].iloc[position] for name in table if role_of(name) in _SPECIES]
    is_named = species and not _is_empty(species[0])
    return show(table.index[position]) + (f" ({show(species[0])})" if is_named else "")


def _as_text(cell: Any) -> str:
    """A cell as it would be typed, so that text and Python's collections are read alike."""
    if isinstance(cell, set | frozenset):
        cell = sorted(cell, key=lambda value: (isinstance(value, str), value))
    if pd.api.types.is_list_like(cell) and not isinstance(cell, Mapping):
        return f"[{', '.join(_as_text(value) for value in cell if not _is_empty(value))}]"
    is_whole = isinstance(cell, float) and cell.is_integer()
    return str(int(cell)) if is_whole else " ".join(str(cell).split())


def _unbracketed(text: str) -> str:
    inner = text[1:-1].strip() if text[:1] + text[-1:] in ("[]", "()", "{}") else text
    if re.search(r"[][{}]", inner) or inner.count("(") != inner.count(")"):
        raise _BadCellError("Its brackets do not match. Write it like '[a, b]' or 'a, b'.")
    return inner


def _read_name(text: str) -> set[str]:
    return {text} - {""}


def _read_set(text: str) -> set[str]:
    return {value.strip(" '\"") for value in re.split("[,;|]", _unbracketed(text))} - {""}


def _read_class(text: str) -> set[str]:
    classes = _read_set(text)
    if len(classes) > 1:
        raise _BadCellError("A species has one class. Keep one, or leave the cell empty.")
    return classes


def _read_range(text: str) -> tuple[float, float]:
    if not text:
        return np.nan, np.nan
    if _DECIMAL_COMMA.fullmatch(text):
        raise _BadCellError(
            f"Its comma can be read in several ways. Write '{text.replace(',', '.')}', "
            f"'{text.replace(',', '')}' or, for a range, '[{text}]'."
        )
    match = _RANGE.fullmatch(_unbracketed(unicodedata.normalize("NFKC", text)).rstrip(","))
    if not match or not np.isfinite(float(match[2] or match[1])):
        raise _BadCellError(
            "A size is a number or a range, not below 0, without a unit and with a decimal "
            "point: '7.5', '5-10' or '[5, 10]'. Leave the cell empty if it is unknown."
        )
    if match[2] is None:
        return 0.75 * float(match[1]), 1.25 * float(match[1])
    if float(match[1]) > float(match[2]):
        raise _BadCellError("The range runs backwards. Put the smaller number first.")
    return float(match[1]), float(match[2])
