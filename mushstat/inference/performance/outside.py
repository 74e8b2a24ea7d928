"""Predictions that were made elsewhere, read and checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Floats, Ints
from mushstat.data.columns import codes_of, is_factor, read_column, read_labels
from mushstat.data.frames import as_frame, as_series, check_indexes
from mushstat.data.labels import find_levels
from mushstat.data.weights import read_weights
from mushstat.design.cases import read_groups
from mushstat.design.response import Response, learn_response
from mushstat.errors import MushstatError, listing, show, warn
from mushstat.inference.performance.heldout import HeldOut, merge
from mushstat.stats.predictions import Predictions

# Probabilities that were rounded to two places for a file still sum to about 1.
ROUNDING_PER_CLASS = 0.005


def read_predictions(
    truth: Any, probability: Any, positive: object, groups: Any, weights: Any
) -> HeldOut:
    """Match the arguments of `mushstat.evaluate` row by row, and merge the rows that are alike."""
    check_indexes(truth=truth, probability=probability, groups=groups, weights=weights)
    labels = read_labels(_as_series("truth", truth))
    response, by_class = _read_probability(probability, labels, positive)
    label = np.append(find_levels(labels.cat.categories, response.classes), -1)[codes_of(labels)]
    used = _usable(label, by_class)
    count: Ints = used.astype(np.int64)
    if weights is not None:
        count = read_weights(_as_series("weights", weights, len(labels)), used)
    group = None
    if groups is not None:
        group, _ = read_groups(_as_series("groups", groups, len(labels)).to_frame(), "groups", used)
    if not count.any():
        raise MushstatError("No case has both a truth and a probability. Give at least one.")
    predictions = Predictions(by_class[None], label, count, group, response.positive)
    return HeldOut(merge(predictions), response, "given predictions")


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
) -> tuple[Response, Floats]:
    """The classes, and the probabilities by row and class."""
    columns = _split_columns(probability)
    numbers = np.column_stack([_as_probabilities(c, len(labels)) for c in columns.values()])
    if len(columns) == 1:
        response = _learn_classes(labels, positive)
        (name,) = columns
        return response, _from_one_column(numbers[:, 0], name, response)
    response, order = _match_columns(list(columns), labels, positive)
    totals = numbers.sum(axis=1)
    if (astray := np.abs(totals - 1) > ROUNDING_PER_CLASS * len(columns)).any():
        raise MushstatError(
            f"Each row of probability must sum to 1, but one sums to {totals[astray][0]:g}. "
            "Give a column for every class."
        )
    return response, numbers[:, order]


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
            "Pass predicted probabilities, not classes, percentages or log odds."
        )
    return column.to_numpy(dtype=float)


def _learn_classes(labels: pd.Series, positive: object) -> Response:
    if pd.api.types.is_float_dtype(labels.cat.categories):
        raise MushstatError(
            f"truth must hold classes, but it has {listing(labels.cat.categories, 3)}. "
            "Pass the truth first and the probability second."
        )
    return learn_response("truth", labels, positive)


def _from_one_column(risk: Floats, name: object, response: Response) -> Floats:
    if response.positive is None:
        raise MushstatError(
            f"truth has {len(response.classes)} classes ({listing(response.classes)}), so "
            "probability needs a column for each. Pass the whole of predict_proba()."
        )
    if isinstance(name, str) and name == response.classes[1 - response.positive]:
        warn(
            f"probability is named {show(name)}, but is read as that of the positive class, "
            f"{show(response.event)}. If it is the probability of {show(name)}, pass "
            f"positive={show(name)}."
        )
    return np.column_stack([1 - risk, risk] if response.positive else [risk, 1 - risk])


def _match_columns(names: list[Any], labels: pd.Series, positive: object) -> tuple[Response, Ints]:
    """The classes, and each one's column: by name, or if they are only numbered, by position."""
    present = labels.cat.remove_unused_categories().cat.categories
    if (find_levels(present, names) >= 0).all():
        declared = [n for n in find_levels(labels.cat.categories, names) if n >= 0]
        order = declared if len(declared) == len(names) else list(range(len(names)))
        classes = [names[position] for position in order]
        named = pd.Series(pd.Categorical(classes, categories=classes))
        return learn_response("truth", named, positive), np.array(order)
    if names == list(range(len(present))):
        response = _learn_classes(labels, positive)
        if not present.is_monotonic_increasing:
            warn(
                "probability's columns have no names, so they are read in the order of truth's "
                f"levels: {listing(response.classes)}. scikit-learn's are in sorted order: name "
                "them with pandas.DataFrame(probability, columns=model.classes_)."
            )
        return response, np.array(names)
    raise MushstatError(
        f"probability has the columns {listing(names)}, but truth has {listing(present)}. "
        "Give a frame with a column named after each class."
    )


def _usable(label: Ints, probability: Floats) -> Bools:
    used = (label >= 0) & ~np.isnan(probability).any(axis=1)
    if used.any() and not used.all():
        warn(
            f"{(~used).sum():,} of {len(used):,} rows lack a truth or a probability, "
            "and are left out."
        )
    return np.asarray(used)
