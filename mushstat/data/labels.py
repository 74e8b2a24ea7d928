"""Single labels: their plainest form, and the level that each stands for."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence, Sized
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Ints

# Text that looks like numbers is taken for a factor's labels up to this many distinct values.
FEW_LEVELS = 12

# A number as a file's reader takes it. With leading zeros it is a code, and only a `_NUMERAL`.
NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
WHOLE = re.compile(r"[+-]?[0-9]+")
_NUMERAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_TRUTHS = {"true": True, "false": False}


def trim(text: str) -> str:
    """Text without outer spaces, or the invisible marks that come with pasting."""
    return text.strip().strip("\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}\N{NULL}").strip()


def clean(value: Any) -> Any:
    """A label in its plainest form (trimmed, with its accents composed), or None for a blank."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", trim(value)) or None
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float) and not value.is_integer():
        return None if np.isnan(value) else value
    return int(value) if isinstance(value, float) else value


def as_texts(values: pd.Series) -> list[str]:
    """The cells as trimmed text, which is empty for a missing value."""
    return ["" if pd.isna(cell) is True else trim(str(cell)) for cell in values.tolist()]


def are_many(labels: Sized, n_rows: int) -> bool:
    """Whether there are more distinct values than a factor in such a table would have."""
    return len(labels) > min(FEW_LEVELS, max(4, n_rows / 2))


def find_levels(labels: Iterable[object], levels: Sequence[Hashable]) -> Ints:
    """Each label's position in `levels`, or -1.

    A file reader may leave as text in one file what it parses in the next, so the number 1
    matches ``"1"``, or else ``"01"``, and True matches ``"TRUE"``.
    """
    known: dict[object, int] = {str(level): position for position, level in enumerate(levels)}
    known.update((level, position) for position, level in enumerate(levels))
    cleaned = [clean(label) if isinstance(label, Hashable) else str(label) for label in labels]
    found = [-1 if c is None else known.get(c, known.get(str(c), -1)) for c in cleaned]
    if -1 in found:
        respelt = _by_other_spellings(levels)
        found = [
            at if at >= 0 or c is None else respelt.get(c, known.get(parsed(c), -1))
            for c, at in zip(cleaned, found, strict=True)
        ]
    return np.array(found, dtype=np.int32)


def _by_other_spellings(levels: Sequence[Hashable]) -> dict[object, int]:
    """Positions by how else a level may arrive; -1 where two levels would arrive alike."""
    positions: dict[object, int] = {}
    for position, level in enumerate(levels):
        for spelling in {clean(level), parsed(level)}:
            positions[spelling] = -1 if spelling in positions else position
    return positions


def parsed(label: object) -> Any:
    """The number or truth that text spells, or else the label itself."""
    if not isinstance(label, str):
        return label
    if _NUMERAL.fullmatch(label):
        return Decimal(label) if label.isdigit() else float(label)
    return _TRUTHS.get(label.lower(), label)
