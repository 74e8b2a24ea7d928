"""Numbers as text: the digits of every table, sentence and exported file are chosen here."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from mushstat.arrays import Floats

UNDEFINED = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"
TIMES_TEN = "\N{MULTIPLICATION SIGN}10"

#: Writes one number.
Format: TypeAlias = Callable[[float], str]

_MOST_DECIMALS = 8
# A ratio's interval spans at least so many units of its last decimal.
_LEAST_STEPS = 5
# Differences below this share of a number's size come from binary arithmetic, not from the data.
_NOISE = 1e-11
# Figures that are uncertain by this much, or vary by it, are written with a power of ten.
_VAST = 1e9


def fixed(value: float, decimals: int, grouped: bool = True) -> str:
    """A number to so many decimals, or with a power of ten where that would be unreadable."""
    if math.isnan(value):
        return UNDEFINED
    if math.isinf(value):
        return "∞" if value > 0 else f"{MINUS}∞"
    if abs(value) >= 1e15 or (decimals > _MOST_DECIMALS and abs(value) < 1e-4):
        return _power(value, 2) if value else "0"
    return f"{value:z{',' if grouped else ''}.{decimals}f}".replace("-", MINUS)


def score(value: float, digits: int = 3) -> str:
    """A score, with more digits where rounding would make it look perfect."""
    if 0 < value < 1 and round(value, digits) == 1:
        return score(value, digits + 1) if digits < 4 else ">0.9999"
    return fixed(value, digits, grouped=False)


def percent(share: float) -> str:
    """A share as a percentage that is 0% or 100% only if it is exactly so."""
    if math.isnan(share):
        return UNDEFINED
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


def count_and_share(count: int, share: float) -> str:
    """``12 (4.5%)``, for a column in which every share has one decimal."""
    text = "NA" if math.isnan(share) else f"{share:.1%}" if share in (0, 1) else percent(share)
    return f"{count:,} ({text})"


def round_number(value: float) -> str:
    """``1,000`` or ``0.02``; far from 1, where it must be a power of ten, ``10⁶``."""
    if value <= 0 or 1e-4 < value < 1e5:
        return f"{value:,g}"
    return "10" + _superscript(round(math.log10(value)))


def ratio(value: float) -> str:
    """A number of any size to three significant digits, or as many as tell it from 1."""
    if value == 0 or not math.isfinite(value):
        return fixed(value, 0)
    magnitude = math.floor(math.log10(abs(float(f"{value:.2e}"))))
    decimals = 2 - magnitude
    if 1e-9 < abs(value - 1) < 0.01:
        decimals = max(decimals, -math.floor(math.log10(abs(value - 1))))
    return fixed(round(value, decimals), max(decimals, 0)) if -5 < magnitude < 6 else _power(value)


def p_value(value: float) -> str:
    """A p-value as journals print it."""
    return "<0.001" if value < 0.001 else score(min(value, 0.999) if value < 1 else value)


def estimate_format(estimate: float, low: float, high: float, is_ratio: bool = False) -> Format:
    """One format for an estimate and its interval, so that they share their decimals.

    That is two decimals as a rule. A difference has fewer or more, to show two or three digits
    of its margin of error. A ratio has fewer from 10 up, and more where its interval is narrow or
    near 0; if any of the three is extreme, each is written as `ratio` writes it.
    """
    if not is_ratio:
        margin = (high - low) / 2
        if _is_size(margin) and margin >= _VAST:
            return _vast_format(margin, 2)
        if _is_size(margin) and margin > _NOISE * abs(estimate):
            return partial(fixed, decimals=max(_decimals(margin, 2), min(2, _decimals(margin, 3))))
        return partial(fixed, decimals=_decimals(abs(estimate), 3))
    if not all(1e-4 <= value < 1e6 for value in (estimate, low, high)):
        return ratio
    decimals = max(
        min(2, _decimals(low, 3)),
        _decimals(low, 1),
        _decimals(estimate, 2),
        _decimals((high - low) / _LEAST_STEPS, 1),
    )
    return partial(fixed, decimals=decimals)


def ratio_format(row: Any, estimate: str = "estimate") -> Format:
    """`estimate_format` for a table's row that holds a ratio, ``conf_low`` and ``conf_high``."""
    return estimate_format(row[estimate], row["conf_low"], row["conf_high"], is_ratio=True)


def score_format(*values: float) -> Format:
    """`score`, to as many decimals as the nearest to perfect of `values` needs."""
    return partial(score, digits=3 + any(value < 1 == round(value, 3) for value in values))


def span(row: Any, number: Format = score) -> str:
    """The ``conf_low`` and ``conf_high`` of a table's row, as ``0.81 to 0.93``."""
    low, high = row["conf_low"], row["conf_high"]
    if math.isnan(low) and math.isnan(high):
        return UNDEFINED
    return f"{number(low)} to {number(high)}"


def with_span(row: Any, number: Format | None = None, lead: str = "") -> str:
    """A row's ``estimate``, then its interval in brackets if it has one."""
    number = number or score_format(row["estimate"], row["conf_low"], row["conf_high"])
    interval = span(row, number)
    return number(row["estimate"]) + ("" if interval == UNDEFINED else f" ({lead}{interval})")


def summary_formats(values: Floats, sd: float, iqr: float) -> tuple[Format, Format]:
    """The formats of a variable's mean and SD, and of its quantiles.

    The mean has one decimal more than the `values` were recorded with, within two to three
    digits of the SD. Quantiles are written as the values were, up to three digits of the IQR;
    one that falls between two values gets a decimal more.
    """
    size = float(np.abs(values).max())
    sd = sd if sd > _NOISE * size else size
    iqr = iqr if iqr > 1e-8 * sd else sd
    if _is_size(sd) and min(sd, iqr) >= _VAST:
        return _vast_format(sd, 3), _vast_format(iqr, 3)
    recorded, grouped = _recorded_decimals(values), not _are_years(values)
    for_mean = max(_decimals(sd, 2), min(recorded + 1, _decimals(sd, 3)))

    def quantile(value: float) -> str:
        is_between = round(value, recorded + 1) != round(value, recorded)
        return fixed(value, min(recorded + is_between, _decimals(iqr, 3)), grouped)

    return partial(fixed, decimals=for_mean, grouped=grouped), quantile


def column_format(numbers: Iterable[float]) -> Format:
    """A format for a column of any numbers.

    They share their decimals if they were recorded with up to three, or are of like size.
    Otherwise each has three significant digits, and whole numbers stay whole.
    """
    values = np.array([value for value in numbers if _is_size(abs(value))], dtype=float)
    if not len(values):
        return partial(fixed, decimals=0)
    recorded, sizes = _recorded_decimals(values), np.abs(values)
    if recorded <= 3:
        return partial(fixed, decimals=recorded, grouped=not _are_years(values))
    if sizes.max() <= 100 * sizes.min() or 0.01 <= sizes.max() <= 1:
        spread = float(np.ptp(values))
        to_differ = _decimals(spread, 2) if spread > 1e-6 * sizes.max() else 0
        for_largest = max(_decimals(sizes.max(), 3), min(1, _decimals(sizes.max(), 4)))
        decimals = max(for_largest, min(_decimals(sizes.min(), 2), 3), to_differ)
        return partial(fixed, decimals=decimals)
    return lambda value: fixed(value, 0) if abs(value) >= 100 or value % 1 == 0 else ratio(value)


def _vast_format(spread: float, digits: int) -> Format:
    """Powers of ten, to the place that shows `spread` to so many significant digits."""
    last = math.floor(math.log10(spread)) + 1 - digits

    def write(value: float) -> str:
        if not 10.0**last <= abs(value) < math.inf:
            return ratio(value)
        return _power(value, math.floor(math.log10(abs(value))) - last)

    return write


def _is_size(value: float) -> bool:
    return bool(0 < value < math.inf)


def _decimals(size: float, digits: int) -> int:
    """The decimals that show `size` to so many significant digits."""
    return max(0, digits - 1 - math.floor(math.log10(size))) if _is_size(size) else 0


def _recorded_decimals(values: Floats) -> int:
    """The fewest decimals that write every value; more than any table shows if there are none."""
    sizes = np.abs(values)
    # In single precision, 0.1 is 0.10000000149.
    is_single = sizes.max() < 1e5 and (values.astype(np.float32) == values).all()
    slack = (1e-7 if is_single else 0) * sizes + min(_NOISE * sizes.max(), 1e-9)
    for decimals in range(_MOST_DECIMALS + 1):
        if sizes.max() > 1e15 or (np.abs(values.round(decimals) - values) <= slack).all():
            return decimals
    return 99


def _are_years(values: Floats) -> bool:
    """Whether these could be calendar years, which take no separator of thousands."""
    return bool(values.min() >= 1000 and values.max() <= 2200 and (values % 1 == 0).all())


def _power(value: float, decimals: int = 1) -> str:
    digits, power = f"{value:.{decimals}e}".split("e")
    return f"{digits.replace('-', MINUS)}{TIMES_TEN}{_superscript(int(power))}"


def _superscript(power: int) -> str:
    return str(power).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
