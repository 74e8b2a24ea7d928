"""What mushstat raises and warns, and the argument checks that word it the same way everywhere."""

import difflib
import inspect
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import TypeVar

T = TypeVar("T")

_PASSED_OVER = ("mushstat", "contextlib")
_HELD: ContextVar[dict[str, type[Warning]] | None] = ContextVar("held", default=None)


class MushstatError(ValueError):
    """A fault in the input. The message says what is wrong and how to mend it."""


class MushstatWarning(UserWarning):
    """Something about the input or the fit that may change how a result should be read."""


@contextmanager
def held_warnings() -> Iterator[dict[str, type[Warning]]]:
    """Gather this thread's warnings in place of issuing them: each message, with its category."""
    held: dict[str, type[Warning]] = {}
    token = _HELD.set(held)
    try:
        yield held
    finally:
        _HELD.reset(token)


def hold(message: str, category: type[Warning]) -> bool:
    """Give a warning to the innermost `held_warnings`, and say whether there is one."""
    if (held := _HELD.get()) is not None:
        held[message] = category
    return held is not None


def warn(message: str, category: type[Warning] = MushstatWarning) -> None:
    """Issue a warning that points at the caller's own line, unless warnings are being held."""
    if hold(message, category):
        return
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED_OVER:
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)


def show(value: object) -> str:
    """A value as its user would type it (no ``np.int64(3)``), cut short if it is long."""
    is_numpy_scalar = getattr(value, "shape", None) == ()
    text = repr(value.item() if is_numpy_scalar and hasattr(value, "item") else value)
    return text if len(text) <= 80 else text[:77] + "..."


def listing(values: Iterable[object], most: int = 6) -> str:
    """The first few values and a count of the rest: ``'a', 'b' and 3 more``."""
    values = list(values)
    shown = ", ".join(show(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def did_you_mean(value: object, options: Iterable[object]) -> str:
    """A sentence that offers the nearest option, with a leading space; empty if none is near."""
    by_text = {str(option).casefold(): option for option in options}
    nearest = difflib.get_close_matches(str(value).casefold(), by_text, n=1, cutoff=0.6)
    return f" Did you mean {show(by_text[nearest[0]])}?" if nearest else ""


def check_choice(argument: str, value: object, options: Collection[T]) -> T:
    """The option that equals `value`."""
    for option in options:
        if isinstance(value, str | Real) and option == value:
            return option
    raise MushstatError(
        f"{argument} must be one of {listing(options, most=30)}; got {show(value)}."
        + did_you_mean(value, options)
    )


def check_flag(argument: str, value: object) -> bool:
    """`value` as a bool, if it is Python's or NumPy's: ``"no"`` would count as true."""
    if show(value) not in ("True", "False"):
        raise MushstatError(f"{argument} must be True or False; got {show(value)}.")
    return bool(value)


def check_whole(argument: str, value: object, least: int, most: int | None = None) -> int:
    """`value` as an int, if it is a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise MushstatError(
            f"{argument} must be a whole number of at least {least}; got {show(value)}."
        )
    if most is not None and int(value) > most:
        raise MushstatError(f"{argument} is limited to {most:,}; got {int(value):,}. Give fewer.")
    return int(value)


def check_share(argument: str, value: object, *, ends: bool = False) -> float:
    """`value` as a float, if it lies between 0 and 1; `ends` admits 0 and 1 themselves."""
    if isinstance(value, Real) and not isinstance(value, bool):
        share = float(value)
        if 0 < share < 1 or (ends and share in (0, 1)):
            return share
    span = "from 0 to 1" if ends else "above 0 and below 1"
    raise MushstatError(f"{argument} must be a number {span}; got {show(value)}.")


def check_seed(value: object) -> int:
    """`value` as a seed that NumPy and scikit-learn both take."""
    seed = check_whole("seed", value, least=0)
    if seed >= 2**32:
        raise MushstatError(f"seed must be below 2**32; got {seed}.")
    return seed
