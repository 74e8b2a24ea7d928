"""Numbers and names as a reader outside the project should see them."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from mushstat.outcomes.classes import Classes
from mushstat.stats.metrics import METRICS

UNDEFINED = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"


def metric_name(metric: str) -> str:
    """A metric as it is written inside a sentence."""
    return METRICS[metric].title


def test_name(test: str) -> str:
    """A test inside a sentence: ``DeLong's test``, ``a paired bootstrap``."""
    return test if test[0].isupper() else f"a {test}"


def capital(text: str) -> str:
    """`text` at the start of a sentence; the k of k-means stays small."""
    return text if text.startswith("k-") else text[:1].upper() + text[1:]


def score(value: float, digits: int = 3) -> str:
    """A score, with more digits where rounding would make it look perfect."""
    if math.isnan(value):
        return UNDEFINED
    if math.isinf(value):
        return ratio(value)
    if 0 < value < 1 and round(value, digits) == 1:
        return score(value, digits + 1) if digits < 4 else ">0.9999"
    return f"{value:z.{digits}f}".replace("-", MINUS)


def percent(share: float) -> str:
    """A share as a percentage that is 0% or 100% only if it is exactly so."""
    if math.isnan(share):
        return UNDEFINED
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


def confidence(level: float) -> str:
    """A confidence level: ``95%``, ``99.9%``."""
    return f"{100 * level:.6g}%"


def interval(level: float) -> str:
    """``95% CI``."""
    return f"{confidence(level)}\N{NO-BREAK SPACE}CI"


def worsening(metric: str) -> str:
    """``Fall in AUC``, ``Rise in log loss``."""
    return f"{'Fall' if METRICS[metric].sign > 0 else 'Rise'} in {metric_name(metric)}"


def term(row: Mapping[Any, Any]) -> str:
    """The ``variable`` of an odds ratio, with its ``unit`` unless that is 1."""
    unit = row.get("unit", 1)
    return str(row["variable"]) + ("" if unit == 1 else f" (per {round_number(unit)})")


def round_number(value: float) -> str:
    """``1,000`` or ``0.02``; far from 1, where it must be a power of ten, ``10⁶``."""
    if value <= 0 or 1e-4 < value < 1e5:
        return f"{value:,g}"
    return "10" + _superscript(round(math.log10(value)))


def odds_ratio(row: Mapping[Any, Any]) -> str:
    """A row's ``odds_ratio``. One that is exactly 1 and has no interval was set so by a penalty."""
    is_removed = row["odds_ratio"] == 1 and math.isnan(row["conf_low"])
    return "removed" if is_removed else ratio(row["odds_ratio"])


def ratio(value: float) -> str:
    """A number of any size to three significant digits, or as many as tell it from 1."""
    if math.isnan(value):
        return UNDEFINED
    if math.isinf(value):
        return "∞" if value > 0 else f"{MINUS}∞"
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(float(f"{value:.2e}"))))
    decimals = 2 - magnitude
    if 1e-9 < abs(value - 1) < 0.01:
        decimals = max(decimals, -math.floor(math.log10(abs(value - 1))))
    text = f"{round(value, decimals):,.{max(decimals, 0)}f}"
    if not -5 < magnitude < 6:
        digits, power = f"{value:.1e}".split("e")
        text = f"{digits}\N{MULTIPLICATION SIGN}10{_superscript(int(power))}"
    return text.replace("-", MINUS)


def _superscript(power: int) -> str:
    return str(power).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def p_value(value: float) -> str:
    """A p-value as journals print it."""
    return "<0.001" if value < 0.001 else score(min(value, 0.999) if value < 1 else value)


def span(row: Any, number: Callable[[float], str] = score) -> str:
    """The ``conf_low`` and ``conf_high`` of a table's row, as ``0.81 to 0.93``."""
    low, high = row["conf_low"], row["conf_high"]
    if math.isnan(low) and math.isnan(high):
        return UNDEFINED
    return f"{number(low)} to {number(high)}"


def with_span(row: Any, number: Callable[[float], str] = score, lead: str = "") -> str:
    """A row's ``estimate``, then its interval in brackets if it has one."""
    interval = span(row, number)
    return number(row["estimate"]) + ("" if interval == UNDEFINED else f" ({lead}{interval})")


def setting(value: object) -> str:
    """A tuning parameter's value."""
    return f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)


def settings(params: Mapping[str, Any]) -> str:
    """A candidate: ``penalty = 0.01, mixture = 1``. None sets no limit, and is left out."""
    return ", ".join(f"{name} = {setting(v)}" for name, v in params.items() if v is not None)


def quoted(value: object) -> str:
    """A user's own name or label inside a sentence."""
    return f"“{value}”"


def counted(number: int, noun: str) -> str:
    """``1 case``, ``1,200 cases``."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def series(items: Iterable[str], most: int = 20, conjunction: str = "and") -> str:
    """``a, b and c``, or ``a, b and 4 more``."""
    items = list(items)
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def prose(*sentences: str) -> str:
    """The sentences that are not empty, as one paragraph."""
    return " ".join(filter(None, sentences))


def outcome(outcome: Classes, by_class: bool) -> str:
    """What a model's odds are the odds of."""
    if by_class:
        return f"each class against {quoted(outcome.classes[0])}"
    return (
        f"a higher class of {quoted(outcome.name)}" if outcome.positive is None else event(outcome)
    )


def event(outcome: Classes) -> str:
    """The positive class, with its variable: a bare 1 or “yes” would say nothing."""
    return f"{outcome.name}\xa0=\xa0{quoted(outcome.event)}"
