"""A column of dates or times, in whatever form it was saved, put in order."""

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.columns import codes_of, is_factor, is_ordered, levels_of, read_labels
from mushstat.data.labels import NUMBER
from mushstat.errors import MushstatError, listing

_DAY_AND_CLOCK = r"^(.*?)(?:[\sT:,]+(\d{1,2}:\d{2}(?::\d{2})?(?:[^:\d].*)?))?$"
# With one space for each separator, and months cut to three letters.
_FORMATS = (
    *("%Y %m %d", "%Y %b %d", "%Y %m", "%Y %b", "%m %Y", "%b %Y", "%b %y"),
    *("%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y"),
    *("%d %m %y", "%m %d %y", "%d %b %y", "%b %d %y"),
)
_TIDYING = {
    r"(?<=\d)(st|nd|rd|th)\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*": "",
    r"([a-z]{3})[a-z]*": r" \1 ",
    r"^(\d{4})\W*q0?([1-4])$": r"\1 \2",  # Quarters fall in the order of the first four months.
    r"[\s,./-]+": " ",
}


def rank_times(values: pd.Series) -> Ints:
    """Each row's place among the distinct times, from 0 for the earliest; -1 where it has none."""
    if values.dtype.kind in "iufmM":
        return pd.factorize(values, sort=True)[0]
    factor = read_labels(values)
    if is_factor(values) and is_ordered(values):
        return codes_of(factor)
    labels = pd.Series(levels_of(factor), dtype=object).map(str)
    if labels.map(NUMBER.fullmatch).notna().all():
        ranks: Ints = pd.factorize(labels.astype(float), sort=True)[0]
    else:
        ranks = _rank_dates(labels, values.name)
    return np.append(ranks, -1)[codes_of(factor)]


def _rank_dates(texts: pd.Series, name: object) -> Ints:
    """By the one format that fits every date, or by several that give one order."""
    written, clocks = (part for _, part in texts.str.extract(_DAY_AND_CLOCK).items())
    day, distinct = pd.factorize(written)
    days = pd.Series(distinct).str.lower()
    for pattern, replacement in _TIDYING.items():
        days = days.str.replace(pattern, replacement, regex=True)
    formats = [*_FORMATS, *["%y %m %d"] * bool(written.str.fullmatch(r"\d\d-\d\d-\d\d").all())]
    readings = [pd.to_datetime(days.str.strip(), format=f, errors="coerce") for f in formats]
    orders, strays = [], texts[min(readings, key=lambda r: r.isna().sum()).isna().to_numpy()[day]]
    for dates in (each for each in readings if each.notna().all()):
        stamps = dates.dt.strftime("%Y-%m-%d ").to_numpy(object)[day] + clocks.fillna("00:00")
        times = pd.to_datetime(stamps, format="mixed", utc=True, errors="coerce")
        if (strays := texts[times.isna()]).empty:
            orders.append(pd.factorize(times, sort=True)[0])
    remedy = "Convert it with pandas.to_datetime(..., format=...)"
    if not orders:
        raise MushstatError(
            f"Column {name!r} does not hold dates in one form: it has {listing(strays, 3)}. "
            f"{remedy}, or give numbers or an ordered categorical."
        )
    if any((order != orders[0]).any() for order in orders):
        raise MushstatError(
            f"Column {name!r} has dates such as {listing(texts, 3)}, whose order depends on "
            f"which part is the day. {remedy}, as with format='%d/%m/%Y'."
        )
    return np.asarray(orders[0])
