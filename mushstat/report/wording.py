"""Names and phrases as a reader outside the project should see them."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from mushstat.formatting import (
    MINUS,
    Format,
    estimate_format,
    p_value,
    round_number,
    score,
    score_format,
)
from mushstat.outcomes.classes import Classes, Trials
from mushstat.outcomes.outcome import Outcome
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.metrics import METRICS


def metric_name(metric: str) -> str:
    """A metric as it is written inside a sentence."""
    return METRICS[metric].title


def mean_of(metric: str) -> str:
    """A metric's mean over folds: ``mean AUC``, but not ``mean mean deviance``."""
    return "mean " + metric_name(metric).removeprefix("mean ")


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


def p_is(value: float) -> str:
    """``p = 0.012``, ``p < 0.001``."""
    text = p_value(value)
    return f"p\xa0<\xa0{text[1:]}" if text.startswith("<") else f"p\xa0=\xa0{text}"


def term(row: Mapping[Any, Any]) -> str:
    """The ``variable`` of a coefficient, with its ``unit`` unless that is 1."""
    unit = row.get("unit", 1)
    return str(row["variable"]) + ("" if unit == 1 else f" (per {round_number(unit)})")


def setting(value: object) -> str:
    """A tuning parameter's value."""
    return f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)


def settings(params: Mapping[str, Any]) -> str:
    """A candidate: ``penalty = 0.01, mixture = 1``. None sets no limit, and is left out."""
    return ", ".join(f"{name} = {setting(v)}" for name, v in params.items() if v is not None)


def quoted(value: object) -> str:
    """A user's own name or label inside a sentence."""
    return f"“{value}”"


def aside(label: str, text: str) -> str:
    """``Age (p = 0.4)``, but ``Age (years; p = 0.4)``."""
    return f"{label[:-1]}; {text})" if re.search(r" \([^()]*\)$", label) else f"{label} ({text})"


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


def subject(outcome: Outcome, by_class: bool = False) -> str:
    """What a model gives the odds, rate or mean of."""
    if not isinstance(outcome, Classes):
        return outcome.name
    if by_class:
        return f"each class against {quoted(outcome.classes[0])}"
    if outcome.positive is None:
        return f"a higher class of {quoted(outcome.name)}"
    # A bare 1 or “yes” would say nothing, but cbind's events have a name of their own.
    if isinstance(outcome, Trials):
        return quoted(outcome.event)
    return f"{outcome.name}\xa0=\xa0{quoted(outcome.event)}"


def impurity(outcome: Outcome) -> tuple[str, str]:
    """What trees' importance is called, and what their splits lower."""
    if outcome.kind == "classes":
        return "Gini importance", "Gini impurity"
    return "Impurity importance", "squared error"


def metric_format(metric: str, row: Any) -> Format:
    """The format of a metric's ``estimate`` and interval."""
    figures = row["estimate"], row["conf_low"], row["conf_high"]
    return estimate_format(*figures) if METRICS[metric].has_units else score_format(*figures)


def tuning_format(metric: str, mean: float, error: float) -> Format:
    """The format of candidates' scores, given the best one's `mean` and standard `error`."""
    if METRICS[metric].has_units:
        return estimate_format(mean, mean - error, mean + error)
    return partial(score, digits=4)


def standing(study: Study, tuned: Tuned) -> list[str]:
    """The mean score of a method's chosen candidate, and its standard error."""
    best, own = (
        [each.scores.mean[each.best], each.scores.std_error[each.best]]
        for each in (study.selected, tuned)
    )
    return list(map(tuning_format(study.metric, *best), own))


def recalibration(study: Study) -> str:
    """A sentence on the line that the predictions pass through; empty without one."""
    line, outcome = study.selected.recalibration, study.table.outcome
    if line is None:
        return ""
    later = study.recalibrated_on
    source = counted(later.n_cases, "further case") if later else "its out-of-fold predictions"
    how, output = "a logistic line for each class", outcome.event_output or 0
    if outcome.width <= 2:
        scale = {"logit": " on the log odds", "log": " on the log scale"}.get(line.link, "")
        intercept, slope = (f"{each[output]:.3g}" for each in (line.intercepts, line.slopes))
        how = f"an intercept of {intercept} and a slope of {slope}{scale}".replace("-", MINUS)
    return f"After tuning, the model was recalibrated on {source}, with {how}."
