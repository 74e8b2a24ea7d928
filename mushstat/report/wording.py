"""Names and phrases as a reader outside the project should see them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from mushstat.formatting import ratio_format, round_number
from mushstat.outcomes.classes import Classes
from mushstat.stats.metrics import METRICS


def metric_name(metric: str) -> str:
    """A metric as it is written inside a sentence."""
    return METRICS[metric].title


def test_name(test: str) -> str:
    """A test inside a sentence: ``DeLong's test``, ``a paired bootstrap``."""
    return test if test[0].isupper() else f"a {test}"


def capital(text: str) -> str:
    """`text` at the start of a sentence; the k of k-means stays small."""
    return text if text.startswith("k-") else text[:1].upper() + text[1:]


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


def odds_ratio(row: Mapping[Any, Any]) -> str:
    """A row's ``odds_ratio``. One that is exactly 1 and has no interval was set so by a penalty."""
    is_removed = row["odds_ratio"] == 1 and math.isnan(row["conf_low"])
    return "removed" if is_removed else ratio_format(row, "odds_ratio")(row["odds_ratio"])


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
