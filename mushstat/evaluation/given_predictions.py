"""Predictions that were made elsewhere, read and checked."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool, is_integer, is_number

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.data.columns import codes_of, is_factor, read_column, read_labels, used_levels
from mushstat.data.frames import as_frame, as_series, check_indexes
from mushstat.data.labels import find_levels
from mushstat.data.screening import heed, screen_spellings
from mushstat.data.weights import read_weights
from mushstat.design.cases import Cases
from mushstat.design.survey import read_groups
from mushstat.errors import MushstatError, listing, show, warn
from mushstat.evaluation.predictions import Predictions
from mushstat.outcomes.choosing import Request, is_zero_or_one, numeric_outcome
from mushstat.outcomes.classes import Classes, learn_classes
from mushstat.outcomes.numbers import Counts
from mushstat.outcomes.outcome import Outcome

# Probabilities that were rounded to two places for a file still sum to about 1.
ROUNDING_PER_CLASS = 0.005
_FOR_NUMBERS = "For predicted means, pass family='gaussian', or family='poisson' for counts."
_NAME_THEM = "Name them, as in pandas.DataFrame(probability, columns=model.classes_)."


def read_predictions(
    truth: Any, probability: Any, request: Request, groups: Any, weights: Any
) -> Predictions:
    """Match the arguments of `mushstat.evaluate` row by row, and merge the rows that are alike."""
    check_indexes(truth=truth, probability=probability, groups=groups, weights=weights)
    truth = _as_series("truth", truth)
    is_numeric = request.family not in (None, "binomial")
    if request.family == "quasibinomial":
        is_numeric = not is_factor(column := read_column(truth)) and not is_zero_or_one(column)
    outcome, y, values = (_read_numbers if is_numeric else _read_classes)(
        truth, probability, request
    )
    used = _usable(np.isnan(y) if is_numeric else y < 0, values)
    count: Ints = used.astype(np.int64)
    if weights is not None:
        count = read_weights(_as_series("weights", weights, len(y)), used)
    group = None
    if groups is not None:
        group, _ = read_groups(_as_series("groups", groups, len(y)).to_frame(), "groups", used)
    if not count.any():
        raise MushstatError("No case has both a truth and a probability. Give at least one.")
    cases = Cases(np.arange(len(y)), y, count, group, np.empty((0, len(y)), dtype=int))
    return Predictions(values[None], cases, outcome, "given predictions").merged()


def _read_numbers(truth: pd.Series, means: Any, request: Request) -> tuple[Outcome, Array, Floats]:
    """The outcome, the truth, and the means by row and output; NaN where one is missing."""
    outcome, columns = numeric_outcome("truth", request), list(_split_columns(means).values())
    if len(columns) > 1:
        raise MushstatError(
            f"With family={request.family!r}, probability holds one predicted mean for each row, "
            f"and it has {len(columns)} columns. Pass the result of predict()."
        )
    read = [read_column(truth), read_column(_as_series("probability", columns[0], len(truth)))]
    if is_factor(read[1]):
        raise MushstatError(
            f"With family={request.family!r}, probability must hold predicted means, but it has "
            f"{listing(read[1].cat.categories, 3)}. Pass numbers, or leave out the family."
        )
    y, is_known = np.full(len(truth), np.nan), read[0].notna().to_numpy()
    y[is_known], values = outcome.encode(read[0][is_known]), read[1].to_numpy(dtype=float)
    for name, numbers in (("truth", y), ("probability", values)):
        if np.isinf(numbers).any():
            raise MushstatError(f"{name} has an infinite value. Correct or drop those rows.")
    if isinstance(outcome, Counts) and (values < 0).any():
        raise MushstatError(
            f"A count's mean is never negative; probability has {listing(values[values < 0], 3)}. "
            "Pass means, not their logarithms; or family='gaussian', which has no deviance."
        )
    return outcome, y, values[:, None]


def _read_classes(truth: pd.Series, given: Any, request: Request) -> tuple[Outcome, Array, Floats]:
    """The outcome, the truth (-1 where it is missing), and the probabilities by row and class."""
    labels, is_declared = read_labels(truth), isinstance(truth.dtype, pd.CategoricalDtype)
    heed(screen_spellings("truth", labels.cat.categories.tolist(), len(labels), not is_declared))
    outcome, values = _read_probability(given, labels, request.positive)
    codes = np.append(find_levels(labels.cat.categories, outcome.classes), -1)
    return outcome, codes[codes_of(labels)], values


def _as_series(argument: str, values: Any, n_rows: int | None = None) -> pd.Series:
    if not isinstance(values, pd.Series):
        is_sequence = pd.api.types.is_list_like(values, allow_sets=False)
        if not is_sequence or isinstance(values, Mapping) or len(getattr(values, "shape", "1")) > 1:
            raise MushstatError(
                f"{argument} must hold one value for each row, as a list, an array or a Series "
                f"does; got {show(values)}."
            )
    values = as_series(values)
    if n_rows is not None and len(values) != n_rows:
        raise MushstatError(
            f"truth has {n_rows:,} rows and {argument} has {len(values):,}. "
            "Give one value for each row."
        )
    return pd.Series(values, name=argument)


def _read_probability(
    probability: Any, labels: pd.Series, positive: object
) -> tuple[Classes, Floats]:
    """The classes, and the probabilities by row and class."""
    columns = _split_columns(probability)
    numbers = np.column_stack([_as_probabilities(c, len(labels)) for c in columns.values()])
    names, is_named = list(columns), _has_names(probability)
    if len(names) > 1:
        classes, order = (_match_names if is_named else _match_places)(names, labels)
        named = pd.Series(pd.Categorical(classes, categories=classes))
        outcome = learn_classes("truth", named, positive)
    else:
        outcome = _learn_classes(labels, positive)
    # A fit's predictions say which class it took for the event.
    attrs = probability.attrs if isinstance(probability, pd.Series | pd.DataFrame) else {}
    event = _find_class(attrs.get("positive"), outcome)
    if positive is None and outcome.positive is not None and event >= 0:
        outcome = replace(outcome, positive=event)
    if len(names) == 1:
        own = _class_of_column(names[0] if is_named else None, outcome, "positive" in attrs)
        risk = numbers[:, 0]
        return outcome, np.column_stack([1 - risk, risk] if own else [risk, 1 - risk])
    totals = numbers.sum(axis=1)
    if (astray := np.abs(totals - 1) > ROUNDING_PER_CLASS * len(columns)).any():
        raise MushstatError(
            f"Each row of probability must sum to 1, but one sums to {totals[astray][0]:g}. "
            "Give a column for every class."
        )
    return outcome, numbers[:, order]


def _split_columns(probability: Any) -> dict[Any, Any]:
    """Columns by name. Those without names are numbered, and a vector keeps its own."""
    is_nested = isinstance(probability, list | tuple) and any(map(np.ndim, probability[:1]))
    if isinstance(probability, Mapping | pd.DataFrame):
        columns = list(probability.items())
    elif hasattr(probability, "columns"):
        columns = list(as_frame(probability, "probability").items())
    elif is_nested or getattr(probability, "ndim", 1) == 2:
        columns = list(pd.DataFrame(probability).items())
    else:
        columns = [(getattr(probability, "name", None), probability)]
    names = [name for name, _ in columns]
    if not names or len(set(names)) < len(names):
        raise MushstatError(f"probability needs one column for each class; it has {show(names)}.")
    return dict(columns)


def _as_probabilities(values: Any, n_rows: int) -> Floats:
    column = read_column(_as_series("probability", values, n_rows))
    if is_factor(column):
        strays = column.cat.categories.tolist()
    else:
        numbers = column.to_numpy()
        strays = numbers[(numbers < 0) | (numbers > 1)][:3].tolist()
    if strays:
        raise MushstatError(
            f"probability must hold numbers from 0 to 1, but it has {listing(strays, 3)}. "
            "Pass predicted probabilities, not classes, percentages or log odds. " + _FOR_NUMBERS
        )
    return column.to_numpy(dtype=float)


def _learn_classes(labels: pd.Series, positive: object) -> Classes:
    if pd.api.types.is_float_dtype(labels.cat.categories):
        raise MushstatError(
            f"truth must hold classes, but it has {listing(labels.cat.categories, 3)}. "
            "Pass the truth first and the probability second. " + _FOR_NUMBERS
        )
    return learn_classes("truth", labels, positive)


def _find_class(label: object, outcome: Classes) -> int:
    """The class that `label` names, or -1. A 0 does not name False: truth may be ``y == 0``."""
    if is_bool(outcome.classes[0]) and is_number(label) and not is_bool(label):
        return -1
    return int(find_levels([label], outcome.classes)[0])


def _class_of_column(name: object, outcome: Classes, is_from_fit: bool) -> int:
    """The class whose probability a lone column holds: the one it is named for, else the event."""
    if outcome.positive is None:
        raise MushstatError(
            f"truth has {len(outcome.classes)} classes ({listing(outcome.classes)}), so "
            "probability needs a column for each. Pass the whole of predict_proba()."
        )
    position = _find_class(name, outcome)
    could_be_place = is_integer(name) and name in (0, 1) and (position < 0 or not is_from_fit)
    if could_be_place and name != (position if position >= 0 else outcome.positive):
        raise MushstatError(
            f"probability is named {show(name)}, which may be a column's number, and truth has "
            f"{listing(outcome.classes)}. Name it after its class with rename(), or pass the "
            "positive class's probability as an array, with to_numpy()."
        )
    return position if position >= 0 else outcome.positive


def _has_names(probability: Any) -> bool:
    """Whether the columns have names of their own, and not just the numbers that pandas gives."""
    if isinstance(probability, pd.DataFrame) and isinstance(probability.columns, pd.RangeIndex):
        return "positive" in probability.attrs
    has_labels = hasattr(probability, "columns") or hasattr(probability, "name")
    return has_labels or isinstance(probability, Mapping)


def _match_names(names: list[Any], labels: pd.Series) -> tuple[list[Any], Ints]:
    """The classes, and each one's column. Names that are only numbers count as places."""
    present = used_levels(labels).cat.categories
    if (find_levels(present, names) >= 0).all():
        declared = [n for n in find_levels(labels.cat.categories, names) if n >= 0]
        order = declared if len(declared) == len(names) else list(range(len(names)))
        return [names[position] for position in order], np.array(order)
    if names == list(range(len(present))):
        return _match_places(names, labels)
    raise MushstatError(
        f"probability has the columns {listing(names)}, but truth has {listing(present)}. "
        "Give a frame with a column named after each class."
    )


def _match_places(names: list[Any], labels: pd.Series) -> tuple[list[Any], Ints]:
    """The classes of columns that have no names: truth's levels, where these leave no doubt."""
    places, present = list(range(len(names))), used_levels(labels).cat.categories.tolist()
    classes = labels.cat.categories.tolist() if len(present) < len(places) else present
    if len(classes) == 1 and is_bool(classes[0]):
        classes = [False, True]
    elif len(classes) < len(places) and {0, places[-1]} <= set(classes) <= set(places):
        classes = places
    if len(classes) != len(places):
        raise MushstatError(
            f"probability has {len(places)} columns with no names, and truth has the classes "
            f"{listing(present)}, so they cannot be matched. {_NAME_THEM}"
        )
    if _sorts_two_ways(classes):
        raise MushstatError(
            f"probability's columns have no names, and truth's classes ({listing(classes)}) sort "
            f"one way as text and another as numbers. {_NAME_THEM}"
        )
    if not pd.Index(classes).is_monotonic_increasing:
        raise MushstatError(
            "probability's columns have no names, so they may follow truth's levels "
            f"({listing(classes)}), or be in another order, as scikit-learn's are sorted. "
            + _NAME_THEM
        )
    return classes, np.array(places)


def _sorts_two_ways(classes: list[Any]) -> bool:
    """Whether they are numbers held as text, whose alphabetical order is not their numeric one."""
    if not all(isinstance(label, str) for label in classes):
        return False
    numbers = pd.to_numeric(pd.Series(sorted(classes)), errors="coerce")
    return bool(numbers.notna().all() and not numbers.is_monotonic_increasing)


def _usable(is_missing: Bools, values: Floats) -> Bools:
    used = ~is_missing & ~np.isnan(values).any(axis=1)
    if used.any() and not used.all():
        warn(
            f"{(~used).sum():,} of {len(used):,} rows lack a truth or a probability, "
            "and are left out."
        )
    return np.asarray(used)
