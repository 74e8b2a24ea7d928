"""Values of a saved model: labels as JSON, and a reader that checks whatever it hands out."""

import datetime as dt
import math
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Floats
from mushstat.errors import MushstatError, listing, show

T = TypeVar("T")
# JSON's own values, and arrays. Its keys are the format's, and are never taken from the code's.
Document: TypeAlias = dict[str, Any]
# By tag: a kind of label, its text, and the way back. A subclass comes before its base.
_SPELT: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Hashable]]] = {
    "number": (float, repr, float),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "duration": (dt.timedelta, lambda x: pd.Timedelta(x).isoformat(), pd.Timedelta),
}


class DamageError(Exception):
    """A file breaks the format. The text says where."""


def write_label(label: Any) -> Any:
    """A level, a class or a setting, as JSON that `Entry.label` turns into its equal."""
    if isinstance(label, np.number | np.bool_ | np.str_):
        label = label.item()
    if label is None or type(label) in (str, int, bool):
        return label
    if isinstance(label, float) and math.isfinite(label):
        return label
    if isinstance(label, tuple | list):
        return write_labels(label)
    if isinstance(label, pd.Interval):
        return {"type": "interval", "value": write_label((label.left, label.right, label.closed))}
    if isinstance(label, pd.Period):
        return {"type": "period", "value": [label.ordinal, label.freqstr]}
    for tag, (kind, spell, _) in _SPELT.items():
        if isinstance(label, kind):
            return {"type": tag, "value": spell(label)}
    raise MushstatError(
        f"The label {show(label)} is a {type(label).__name__}, which a saved model cannot hold. "
        "Make that column text, with astype(str), and fit again."
    )


def write_labels(labels: Sequence[Any]) -> list[Any]:
    """`write_label` of each."""
    return list(map(write_label, labels))


@dataclass(frozen=True)
class Entry:
    """A value from a file, with its `place` there. Each method gives it as one type, or fails.

    `arrays` are the file's. Each can be taken once, so a small file cannot fill the memory.
    """

    value: Any
    place: str
    arrays: dict[str, Array]

    def fail(self, fault: str) -> NoReturn:
        """Refuse the file, for what is wrong with this value."""
        raise DamageError(f"{self.place} {fault}")

    def require(self, holds: object, fault: str) -> None:
        """`fail`, unless something `holds`."""
        if not holds:
            self.fail(fault)

    def __getitem__(self, key: str) -> "Entry":
        self.require(isinstance(self.value, dict) and key in self.value, f"lacks {key!r}")
        return Entry(self.value[key], f"{self.place}.{key}", self.arrays)

    def __iter__(self) -> Iterator["Entry"]:
        self.require(isinstance(self.value, list), "is not a list")
        return (Entry(x, f"{self.place}[{at}]", self.arrays) for at, x in enumerate(self.value))

    def sized(self, length: int) -> list["Entry"]:
        """The items of a list that has so many."""
        items = list(self)
        self.require(len(items) == length, f"has {len(items):,} items in place of {length:,}")
        return items

    def items(self) -> list[tuple[str, "Entry"]]:
        """The keys and values of an object."""
        self.require(isinstance(self.value, dict), "is not an object")
        return [(key, self[key]) for key in self.value]

    def optional(self, read: Callable[["Entry"], T]) -> T | None:
        """None for null, and otherwise what `read` gives."""
        return None if self.value is None else read(self)

    def text(self) -> str:
        """A string."""
        self.require(isinstance(self.value, str), "is not text")
        return str(self.value)

    def choice(self, options: Collection[str]) -> Any:
        """One of some names."""
        self.require(self.text() in options, f"is {show(self.value)}, not {listing(options)}")
        return self.value

    def flag(self) -> bool:
        """True or false."""
        self.require(isinstance(self.value, bool), "is not true or false")
        return bool(self.value)

    def whole(self, least: int = 0, most: int = 2**62) -> int:
        """A whole number within these limits."""
        is_within = type(self.value) is int and least <= self.value <= most
        self.require(is_within, f"is not a whole number from {least:,} to {most:,}")
        return int(self.value)

    def real(self, least: float = -math.inf, most: float = math.inf) -> float:
        """A finite number within these limits."""
        is_number = type(self.value) in (int, float) and math.isfinite(self.value)
        self.require(is_number and least <= self.value <= most, "is not a number in its range")
        return float(self.value)

    def reals(self) -> tuple[float, ...]:
        """A list of finite numbers."""
        return tuple(item.real() for item in self)

    def label(self) -> Any:
        """What `write_label` wrote."""
        if isinstance(self.value, list):
            return tuple(item.label() for item in self)
        if not isinstance(self.value, dict):
            return self.value
        tag, value = self["type"].choice([*_SPELT, "interval", "period"]), self["value"]
        if tag == "interval":
            return pd.Interval(*(part.label() for part in value.sized(3)))
        if tag == "period":
            ordinal, frequency = value.sized(2)
            return pd.Period(ordinal=ordinal.whole(-(2**62)), freq=frequency.text())
        return _SPELT[tag][2](value.text())

    def levels(self) -> tuple[Hashable, ...]:
        """Labels that all differ, of which none is missing."""
        levels = tuple(item.label() for item in self)
        are_known = not any(pd.isna(level) is True for level in levels)
        self.require(are_known and len(set(levels)) == len(levels), "repeats or lacks a label")
        return levels

    def array(self, dtype: str, *shape: int | None) -> Array:
        """An array of this type and shape. A length of None is any."""
        name = self["array"].text()
        self.require(name in self.arrays, "names no unused array")
        array = self.arrays.pop(name)
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        self.require(array.dtype == dtype, f"holds {array.dtype} in place of {dtype}")
        self.require(fits, f"has the wrong shape, {array.shape}")
        return array

    def floats(self, *shape: int | None, least: float = -math.inf) -> Floats:
        """An array of finite numbers."""
        array = self.array("float64", *shape)
        self.require((np.isfinite(array) & (array >= least)).all(), "has a number out of range")
        return array

    def indices(self, length: int | None, stop: int, start: int = 0) -> Array:
        """A vector of whole numbers from `start` to below `stop`."""
        array = self.array("int64", length)
        self.require(((array >= start) & (array < stop)).all(), "has an index out of range")
        return array
