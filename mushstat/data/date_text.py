"""Dates as people and programs write them, and which part of 01/02/2024 is the day."""

import datetime as dt
import re
from collections.abc import Iterable
from functools import lru_cache

from mushstat.errors import MushstatError, listing, show

ORDERS = ("dmy", "mdy", "ymd")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d.*)?")
_DAY_AND_CLOCK = re.compile(
    r"(.*?)(?:[ t:,]{1,3}(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)? ?(z|utc|gmt|[+-][\d:]+)?)?"
)
_DECORATION = re.compile(r"(?<=\d)(st|nd|rd|th)\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
_QUARTER = re.compile(r"(\d{4})\W?q0?([1-4])")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, None)
}
# By the parts of a date (Y has four digits, n one or two, and b is a month's name), their meaning.
_LAYOUTS = {
    **{"Ynn": "ymd", "Ybn": "ymd", "nbY": "dmy", "nbn": "dmy", "bnY": "mdy", "bnn": "mdy"},
    **{"Yn": "ym", "Yb": "ym", "nY": "my", "bY": "my", "bn": "my"},
}
# Years of two digits that are as likely to be births of the last century as dates in this one.
_EITHER_CENTURY = range(40, 69)
_LONGEST = 60


def read_date(text: str, order: str | None = None) -> dt.datetime | None:
    """The date and time that a text states, or None.

    Day and month in digits stand in the `order` given. Without one, the text itself must settle it.
    """
    try:
        if _ISO.fullmatch(text):
            return dt.datetime.fromisoformat(text)
    except ValueError:
        pass  # Its clock may be written more freely.
    day, hour, rest, half, zone = _split(text)
    readings = _readings(day)
    dates = {readings.get(order)} if order else set(readings.values())
    if len(dates) != 1 or not (date := dates.pop()):
        return None
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    zone = "Z" if zone.isalpha() else zone
    try:
        return dt.datetime.fromisoformat(f"{date}T{hours:02}{rest}{zone}")
    except ValueError:
        return None


def could_be_date(text: str) -> bool:
    """Whether it is one in any order, and in some century."""
    day = re.sub(r"\b[4-6]\d$", "00", _split(text)[0])
    return bool(_readings(day)) or read_date(text) is not None


def possible_orders(cells: Iterable[object], name: object) -> list[str | None]:
    """The orders that fit every date of a column; only None, if no choice among them matters."""
    texts = (cell for cell in cells if isinstance(cell, str) and not _ISO.fullmatch(cell))
    orders, witness, matters = set(ORDERS), "", False
    for text in texts:
        readings = _readings(_split(text)[0])
        matters |= len(set(readings.values())) > 1
        if readings and not orders <= set(readings):
            if not (orders := orders & set(readings)):
                raise MushstatError(
                    f"Column {name!r} does not hold dates in one form: {show(witness)} and "
                    f"{show(text)} have the day in different places. Correct one kind."
                )
            witness = text
    is_open = len(orders) > 1 and not matters
    return [None] if is_open else [order for order in ORDERS if order in orders]


def find_order(cells: list[object], name: object) -> str | None:
    """The one order that a column's dates allow."""
    first, *others = possible_orders(cells, name)
    if others:
        raise ambiguity(cells, name)
    return first


def ambiguity(cells: list[object], name: object) -> MushstatError:
    """The refusal of a column that can be read in two ways."""
    doubtful = [c for c in cells if isinstance(c, str) and could_be_date(c) and not read_date(c)]
    return MushstatError(
        f"Column {name!r} has dates such as {listing(doubtful, 3)}, and none that shows which "
        f"part is the day. {layout_remedy(name)}"
    )


def layout_remedy(name: object) -> str:
    """How to make dates of text that is not read as such."""
    return f"State the layout, as in pandas.to_datetime(data[{name!r}], format='%d/%m/%Y')."


def _split(text: str) -> tuple[str, ...]:
    """The day, then the hour, the rest of the clock, am or pm, and the zone."""
    parts = len(text) <= _LONGEST and _DAY_AND_CLOCK.fullmatch(text.strip().lower())
    return parts.groups("") if parts else ("",) * 5


@lru_cache(2**14)
def _readings(day: str) -> dict[str, dt.date]:
    """By each order in which it is a date, that date. A month or a quarter is its first day."""
    if quarter := _QUARTER.fullmatch(day):
        day = f"{quarter[1]}-{3 * int(quarter[2]) - 2}"
    parts = re.findall(r"[a-z]+|[0-9]+|[^ ,./-]", _DECORATION.sub("", day))
    shape = "".join(map(_kind, parts))
    if shape in ("nnY", "nnn"):
        has_hyphens = re.fullmatch(r"\d\d-\d\d-\d\d", day)
        layouts = {order: order for order in ORDERS if order != "ymd" or has_hyphens}
    elif shape in ("Yn", "nY", "bn") and not re.fullmatch(r"\w+[-/]\w+", day):
        return {}  # 2020.5 is a number, and in Jan 24 the 24 is a day.
    else:
        layouts = dict.fromkeys(ORDERS, _LAYOUTS[shape]) if shape in _LAYOUTS else {}
    dates = {order: _date(dict(zip(own, parts, strict=True))) for order, own in layouts.items()}
    return {order: date for order, date in dates.items() if date}


def _kind(part: str) -> str:
    if part.isascii() and part.isdigit():
        return {1: "n", 2: "n", 4: "Y"}.get(len(part), "?")
    return "b" if part in _MONTH_NUMBERS else "?"


def _date(parts: dict[str, str]) -> dt.date | None:
    year, month = int(parts["y"]), _MONTH_NUMBERS.get(parts["m"]) or int(parts["m"])
    if len(parts["y"]) < 4:
        if len(parts["y"]) == 1 or year in _EITHER_CENTURY:
            return None
        year += 2000 if year < _EITHER_CENTURY.start else 1900
    try:
        return dt.date(year, month, int(parts.get("d", 1)))
    except ValueError:
        return None
