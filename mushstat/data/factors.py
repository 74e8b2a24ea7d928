"""R's ``factor``, ``ordered`` and ``relevel``."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any

import pandas as pd
from pandas.api import types

from mushstat.data.columns import codes_of, is_sorted, read_labels, recode, used_levels
from mushstat.data.frames import as_series
from mushstat.data.labels import find_levels, parsed
from mushstat.errors import MushstatError, did_you_mean, listing, show


def factor(x: Iterable[Any], levels: Sequence[Hashable] | None = None) -> pd.Series:
    """Make an unordered factor, as R's ``factor(x, levels)``.

    Parameters
    ----------
    x
        The values. A Series keeps its index and name.
    levels
        The levels, the reference first. By default they are sorted, and a categorical keeps
        its order. A value that is not among them is an error, where R would make it missing.

    Returns
    -------
    pandas.Series
        A categorical.
    """
    values = _read(x)
    return values.cat.as_unordered() if levels is None else _with_levels(values, levels)


def ordered(x: Iterable[Any], levels: Sequence[Hashable] | None = None) -> pd.Series:
    """Make an ordered factor whose `levels` run from low to high, as R's ``ordered``.

    Without `levels`, numbers go in numeric order, even as text, and a categorical keeps an order
    that was declared. Other text is refused, since the alphabet is seldom its order.

    Returns
    -------
    pandas.Series
        An ordered categorical.
    """
    values = _read(x)
    if levels is None and not values.count():
        return values.cat.as_ordered()
    if levels is None and (levels := own_order(values)) is None:
        own = values.cat.categories.tolist()
        raise MushstatError(
            f"The labels {listing(own)} have no order but the alphabet's. List them from low "
            f"to high, as in ordered({values.name or 'x'}, levels={own[:12]})."
        )
    return _with_levels(values, levels).cat.as_ordered()


def own_order(values: pd.Series) -> list[Any] | None:
    """A categorical's levels as declared, or else by the numbers they spell; None for words."""
    own = values.cat.categories.tolist()
    if values.cat.ordered or len(own) < 2 or not is_sorted(own):
        return own
    return None if any(isinstance(parsed(x), str) for x in own) else sorted(own, key=parsed)


def relevel(x: Iterable[Any], ref: Hashable) -> pd.Series:
    """Make `ref` the reference level of an unordered factor, as R's ``relevel``.

    R takes a number for a position, counted from 1. Here it may also be a label, and is refused
    where the two readings differ. Text is always a label: ``"2"`` names the level 2.

    Returns
    -------
    pandas.Series
        A categorical whose first level is `ref`.
    """
    values = _read(x)
    if values.cat.ordered:
        raise MushstatError(
            "relevel would break an ordered factor's order. Make it unordered with factor first."
        )
    levels = values.cat.categories.tolist()
    if isinstance(ref, Real) and not isinstance(ref, bool) and ref in range(1, len(levels) + 1):
        position = int(float(ref)) - 1
        if (named := int(find_levels([ref], levels)[0])) not in (-1, position):
            label, placed = show(str(levels[named])), show(str(levels[position]))
            raise MushstatError(
                f"{show(ref)} could be the level {label} or, as in R, the level at that position, "
                f"{placed}. Give the level in quotes: {label} or {placed}."
            )
        return led_by(values, [levels[position]])
    return led_by(values, [levels[locate_level(ref, levels)]])


def locate_level(label: object, levels: Sequence[Hashable]) -> int:
    """The position of a level that the user named."""
    position = int(find_levels([label], levels)[0])
    if position < 0:
        raise MushstatError(
            f"{show(label)} is not one of the levels ({listing(levels)})."
            + did_you_mean(label, levels)
        )
    return position


def _with_levels(values: pd.Series, levels: Sequence[Hashable]) -> pd.Series:
    """A categorical as an unordered factor over exactly `levels`."""
    wanted = list(levels) if types.is_list_like(levels) else []
    if not wanted or not all(map(types.is_hashable, wanted)) or pd.isna(pd.Series(wanted)).any():
        raise MushstatError(f"levels must be a list of labels, none missing; got {show(levels)}.")
    if len(set(wanted)) < len(wanted):
        raise MushstatError(f"levels lists a label twice: {listing(wanted, 12)}. List each once.")
    arranged = led_by(used_levels(values), wanted)
    if strays := arranged.cat.categories.tolist()[len(wanted) :]:
        raise MushstatError(
            f"The values {listing(strays)} are not among the levels ({listing(wanted)}). "
            f"Add them, or correct them.{did_you_mean(strays[0], wanted)}"
        )
    return arranged


def led_by(values: pd.Series, first: Sequence[Hashable], is_ordered: bool = False) -> pd.Series:
    """A categorical whose levels are `first`, matched by label, and then its others."""
    own = values.cat.categories.tolist()
    found = find_levels(own, first)
    labels = [level if at < 0 else first[at] for level, at in zip(own, found, strict=True)]
    levels = list(dict.fromkeys([*first, *labels]))
    return recode(values, codes_of(values), labels, levels, is_ordered)


def _read(x: Iterable[Any]) -> pd.Series:
    if not types.is_list_like(x) or getattr(x, "ndim", 1) != 1:
        raise MushstatError(f"x must be one column of values; got {type(x).__name__}.")
    return read_labels(as_series(x).copy())
