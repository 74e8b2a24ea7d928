"""Single labels: their plainest form, and the level that each stands for."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from mushstat.arrays import Ints

_NUMERAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_TRUTHS = {"true": True, "false": False}


def trim(text: str) -> str:
    """Text without outer spaces, or the invisible marks that come with pasting."""
    return text.strip().strip("\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}").strip()


def clean(value: Any) -> Any:
    """A label in its plainest form, or None for a blank."""
    if isinstance(value, str):
        return trim(value) or None
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float) and not value.is_integer():
        return None if np.isnan(value) else value
    return int(value) if isinstance(value, float) else value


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
            at if at >= 0 or c is None else respelt.get(_composed(c), known.get(_parsed(c), -1))
            for c, at in zip(cleaned, found, strict=True)
        ]
    return np.array(found, dtype=np.int32)


def _by_other_spellings(levels: Sequence[Hashable]) -> dict[object, int]:
    """Positions by how else a level may arrive; -1 where two levels would arrive alike."""
    positions: dict[object, int] = {}
    for position, level in enumerate(levels):
        for spelling in {_composed(level), _parsed(level)}:
            positions[spelling] = -1 if spelling in positions else position
    return positions


def _composed(label: object) -> object:
    """Some systems save an accent apart from its letter."""
    return unicodedata.normalize("NFC", label) if isinstance(label, str) else label


def _parsed(label: object) -> object:
    """The number or truth that text spells, or else the label itself."""
    if not isinstance(label, str):
        return label
    if _NUMERAL.fullmatch(label):
        return Decimal(label) if label.isdigit() else float(label)
    return _TRUTHS.get(label.lower(), label)
