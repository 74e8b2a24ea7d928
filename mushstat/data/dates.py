"""Dates, times and durations of any library, as days. A date counts them from 1970, as in R."""

import datetime as dt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from mushstat.arrays import Floats, Ints
from mushstat.data.columns import (
    codes_of,
    holds_numbers,
    is_factor,
    is_ordered,
    levels_of,
    read_labels,
    spelt_numbers,
    used_levels,
)
from mushstat.data.date_text import (
    ambiguity,
    could_be_date,
    find_order,
    layout_remedy,
    possible_orders,
    read_date,
)
from mushstat.data.labels import clean
from mushstat.errors import MushstatError, listing

TIMES = (dt.date, dt.time, dt.timedelta, np.datetime64, pd.Period)
# Days as floats keep every millisecond apart, until the year 9999.
_TICK, _TICKS_A_DAY = dt.timedelta(milliseconds=1), 86_400_000
_EPOCH = dt.datetime(1970, 1, 1)
_FIRST_DAY, _LAST_DAY = (dt.datetime.min - _EPOCH).days + 1, (dt.datetime.max - _EPOCH).days


class Dates(NamedTuple):
    """How a column becomes days.

    Attributes
    ----------
    zone
        The time zone whose calendar applies; the days then count from 1970 in UTC. With None,
        every time is taken as the clock showed it.
    are_durations
        Whether the cells are lengths of time or times of day, which have no calendar.
    order
        That of day, month and year in text such as 01/02/2024. With None, a column must settle it.
    """

    zone: str | None = None
    are_durations: bool = False
    order: str | None = None

    def read(self, values: pd.Series) -> pd.Series:
        """A column as days."""
        if _is_native(values) and not self.are_durations:
            days = self._days(pd.DatetimeIndex(values))
        else:
            factor = used_levels(read_labels(values))
            own = self._read_cells(levels_of(factor).tolist(), values.name)
            days = np.append(own, np.nan)[codes_of(factor)]
        return pd.Series(days, values.index, name=values.name)

    def restore(self, days: Floats) -> Any:
        """The dates or durations that were read as these days."""
        ticks = np.rint(days * _TICKS_A_DAY)
        if (np.abs(ticks) > 2**53).any():
            raise MushstatError(f"{np.nanmax(np.abs(days)):g} days is beyond any calendar.")
        whole = np.where(np.isnan(ticks), np.iinfo(np.int64).min, ticks).astype(np.int64)
        if self.are_durations:
            return pd.TimedeltaIndex(whole.view("timedelta64[ms]"))
        return pd.DatetimeIndex(whole.view("datetime64[ms]"), tz="UTC").tz_convert(self.zone)

    def clock(self, days: Floats) -> pd.DatetimeIndex:
        """The local date and time of each number of days."""
        return pd.DatetimeIndex(self.restore(days)).tz_localize(None)

    def shown(self, days: float) -> Any:
        """A number of days as a reader is to see it: a date, with its time of day if it has one."""
        if self.are_durations or not _FIRST_DAY <= days < _LAST_DAY + 0.9999:
            return days
        time = self.clock(np.array([days]))[0].floor("s").to_pydatetime()
        return time if time.time() != dt.time() else time.date()

    def days_of(self, value: Any) -> Any:
        """A date that the user typed, as days. Anything else stays as it is."""
        if isinstance(value, list):
            return list(map(self.days_of, value))
        return value if not is_time(value) else float(self._read_cells([value], "given")[0])

    def _days(self, times: pd.DatetimeIndex) -> Floats:
        times = times.as_unit("ms")
        if self.zone is None:
            times = times.tz_localize(None)
        elif times.tz is None:
            is_summer = np.zeros(len(times), dtype=bool)
            times = times.tz_localize(self.zone, is_summer, "shift_forward")
        ticks = times.to_numpy("datetime64[ms]").view(np.int64)
        return np.where(times.isna(), np.nan, ticks / _TICKS_A_DAY)

    def _read_cells(self, cells: list[Any], name: object) -> Floats:
        order = self.order or find_order(cells, name)
        times = [as_time(cell, order) for cell in cells]
        kind = dt.timedelta if self.are_durations else dt.datetime
        if strays := [c for c, t in zip(cells, times, strict=True) if not isinstance(t, kind)]:
            raise MushstatError(_unreadable(name, strays, self.are_durations, order))
        if self.are_durations:
            return np.array([time / dt.timedelta(days=1) for time in times], dtype=float)
        ticks = np.array([(t.replace(tzinfo=None) - _EPOCH) // _TICK for t in times], np.int64)
        days = self._days(pd.DatetimeIndex(ticks.view("datetime64[ms]")))
        for at, time in enumerate(times):
            if self.zone and time.tzinfo:
                days[at] = (ticks[at] - time.utcoffset() // _TICK) / _TICKS_A_DAY
        return days


def is_time(cell: Any) -> bool:
    """Whether a cell is a date or a duration, however its day and month are ordered."""
    return could_be_date(cell) if isinstance(cell, str) else as_time(cell) is not None


def as_time(cell: Any, order: str | None = None) -> Any:
    """A cell as a datetime or a timedelta; None if it is neither."""
    if isinstance(cell, str):
        return read_date(cell, order)
    if isinstance(cell, pd.Period | np.datetime64):
        return cell.start_time if isinstance(cell, pd.Period) else pd.Timestamp(cell)
    if isinstance(cell, dt.datetime | dt.timedelta):
        return cell
    if isinstance(cell, dt.time):
        return dt.datetime.combine(_EPOCH, cell, None) - _EPOCH
    return dt.datetime.combine(cell, dt.time()) if isinstance(cell, dt.date) else None


def learn_dates(values: pd.Series, by_calendar: bool, order: str | None = None) -> Dates | None:
    """How to read a column, if most of its first cells are dates or durations.

    Times with several offsets from UTC are instants, unless they are wanted `by_calendar`.
    """
    if holds_numbers(values):
        return None
    if _is_native(values):
        return Dates(_zone_name(values.dt.tz))
    first = values.iloc[:200].dropna()
    first = first if len(first) else values.dropna().iloc[:200]
    cells = [cell for cell in map(clean, first.tolist()) if cell is not None]
    if 2 * sum(map(is_time, cells)) <= len(cells):
        return None
    if any(isinstance(as_time(cell), dt.timedelta) for cell in cells):
        return Dates(are_durations=True)
    cells = levels_of(used_levels(read_labels(values))).tolist()
    order = order or find_order(cells, values.name)
    every = (as_time(cell, order) for cell in cells)
    zones = set(map(_zone_name, {t.tzinfo for t in every if isinstance(t, dt.datetime)}))
    return Dates(zones.pop() if len(zones) == 1 else None if by_calendar else "UTC", order=order)


def rank_times(values: pd.Series) -> Ints:
    """Each row's place among the distinct times, from 0 for the earliest; -1 where it has none.

    Text need not show which part is the day, if the places are the same either way.
    """
    if values.dtype.kind in "iufmM":
        return pd.factorize(values, sort=True)[0]
    factor = read_labels(values)
    if is_factor(values) and is_ordered(values):
        return codes_of(factor)
    numbers, strays = spelt_numbers(factor)
    if not strays:
        return pd.factorize(numbers, sort=True)[0]
    cells = levels_of(used_levels(factor)).tolist()
    orders = possible_orders(cells, values.name)
    readers = (learn_dates(values, False, order) or Dates(order=order) for order in orders)
    ranks, *others = (pd.factorize(each.read(values), sort=True)[0] for each in readers)
    if any((other != ranks).any() for other in others):
        raise ambiguity(cells, values.name)
    return ranks


def _unreadable(name: object, strays: list[Any], are_durations: bool, order: str | None) -> str:
    """The message for cells that should have been dates or durations."""
    found = f"Column {name!r} has {listing(strays, 3)}, which cannot be read as"
    if are_durations:
        return f"{found} a duration. Convert it with pandas.to_timedelta."
    parts = {"d": "day", "m": "month", "y": "year"}
    layout = f" in the order {', '.join(map(parts.__getitem__, order))}" if order else ""
    remedy = "Correct or clear such cells"
    if any(is_time(cell) and as_time(cell) is None for cell in strays):
        remedy += ", and give any year from 40 to 68 its century"
    return f"{found} a date{layout}. {remedy}. {layout_remedy(name)}"


def _is_native(values: pd.Series) -> bool:
    return values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype)


def _zone_name(zone: dt.tzinfo | None) -> str | None:
    """Arrow knows the name of every library's zones."""
    return None if zone is None else str(pa.timestamp("ms", zone).tz)
