"""Dates, times and durations of any library, as days. A date counts them from 1970, as in R."""

import datetime as dt
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from mushstat.arrays import Floats
from mushstat.data.columns import codes_of, holds_numbers, levels_of, read_labels, used_levels
from mushstat.data.labels import clean
from mushstat.errors import MushstatError, listing

TIMES = (dt.date, dt.time, dt.timedelta, np.datetime64, pd.Period)
# Days as floats keep every millisecond apart, until the year 9999.
_TICK, _TICKS_A_DAY = dt.timedelta(milliseconds=1), 86_400_000
_YEAR_FIRST = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)([ T]\d.*)?")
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
    """

    zone: str | None = None
    are_durations: bool = False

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
        return value if as_time(value) is None else float(self._read_cells([value], "given")[0])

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
        times, kind = list(map(as_time, cells)), dt.timedelta if self.are_durations else dt.datetime
        if strays := [c for c, t in zip(cells, times, strict=True) if not isinstance(t, kind)]:
            raise MushstatError(_unreadable(name, strays, self.are_durations))
        if self.are_durations:
            return np.array([time / dt.timedelta(days=1) for time in times], dtype=float)
        ticks = np.array([(t.replace(tzinfo=None) - _EPOCH) // _TICK for t in times], np.int64)
        days = self._days(pd.DatetimeIndex(ticks.view("datetime64[ms]")))
        for at, time in enumerate(times):
            if self.zone and time.tzinfo:
                days[at] = (ticks[at] - time.utcoffset() // _TICK) / _TICKS_A_DAY
        return days


def as_time(cell: Any) -> Any:
    """A cell as a datetime or a timedelta; None if it is neither. Text must have its year first."""
    if isinstance(cell, str) and (parts := _YEAR_FIRST.fullmatch(cell)):
        year, month, day, time = parts.groups("")
        try:
            return dt.datetime.fromisoformat(
                f"{year}-{month:0>2}-{day:0>2}{time.replace(' UTC', 'Z')}"
            )
        except ValueError:
            return None
    if isinstance(cell, pd.Period | np.datetime64):
        return cell.start_time if isinstance(cell, pd.Period) else pd.Timestamp(cell)
    if isinstance(cell, dt.datetime | dt.timedelta):
        return cell
    if isinstance(cell, dt.time):
        return dt.datetime.combine(_EPOCH, cell, None) - _EPOCH
    return dt.datetime.combine(cell, dt.time()) if isinstance(cell, dt.date) else None


def learn_dates(values: pd.Series, by_calendar: bool) -> Dates | None:
    """How to read a column, if most of its first cells are dates or durations.

    Times with several offsets from UTC are instants, unless they are wanted `by_calendar`.
    """
    if holds_numbers(values):
        return None
    if _is_native(values):
        return Dates(_zone_name(values.dt.tz))
    first = values.iloc[:200].dropna()
    first = first if len(first) else values.dropna().iloc[:200]
    times = [as_time(cell) for cell in map(clean, first.tolist()) if cell is not None]
    if 2 * times.count(None) >= len(times):
        return None
    if any(isinstance(time, dt.timedelta) for time in times):
        return Dates(are_durations=True)
    every = map(as_time, levels_of(used_levels(read_labels(values))).tolist())
    zones = set(map(_zone_name, {t.tzinfo for t in every if isinstance(t, dt.datetime)}))
    return Dates(zones.pop() if len(zones) == 1 else None if by_calendar else "UTC")


def _unreadable(name: object, strays: list[Any], are_durations: bool) -> str:
    """The message for cells that should have been dates or durations."""
    found = f"Column {name!r} has {listing(strays, 3)}, which cannot be read as"
    if are_durations:
        return f"{found} a duration. Convert it with pandas.to_timedelta."
    return f"{found} a date. Correct or clear such cells. {layout_remedy(name)}"


def layout_remedy(name: object) -> str:
    """How to make dates of text that is not read as such."""
    return (
        "Text is a date only with its year first, as in 2024-02-01, since 01/02/2024 could be "
        "January or February. State any other layout, as in "
        f"pandas.to_datetime(data[{name!r}], format='%d/%m/%Y')."
    )


def _is_native(values: pd.Series) -> bool:
    return values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype)


def _zone_name(zone: dt.tzinfo | None) -> str | None:
    """Arrow knows the name of every library's zones."""
    return None if zone is None else str(pa.timestamp("ms", zone).tz)
