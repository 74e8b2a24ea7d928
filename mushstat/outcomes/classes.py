"""A response of classes, and which of two is the event."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Floats, Ints
from mushstat.data.columns import codes_of, to_factor, used_levels
from mushstat.data.labels import find_levels
from mushstat.errors import MushstatError, did_you_mean, listing, show
from mushstat.outcomes.outcome import Outcome
from mushstat.stats.metrics import OF_CALLS

MAX_CLASSES = 1_000


@dataclass(frozen=True)
class Classes(Outcome):
    """A factor with two or more classes.

    Attributes
    ----------
    classes
        The user's own labels, in level order. Every array by class follows this order.
    positive
        The event's position in `classes`; None where there are more than two.
    """

    classes: tuple[Hashable, ...]
    positive: int | None
    ordered: bool = False

    kind = "classes"
    default_metric = "auc"
    tie_loss = "log_loss"
    metrics = (
        "auc",
        *(name for name in OF_CALLS if name != "youden"),
        "log_loss",
        "brier",
        "youden",
    )

    @property
    def event(self) -> Hashable | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def event_output(self) -> int | None:
        return self.positive

    @property
    def width(self) -> int:
        return len(self.classes)

    def encode(self, values: pd.Series) -> Array:
        factor = used_levels(to_factor(values))
        found = find_levels(factor.cat.categories, self.classes)
        if strays := factor.cat.categories[found < 0].tolist():
            raise MushstatError(
                f"The response {self.name!r} has {listing(strays)}, but the model's classes are "
                f"{listing(self.classes)}.{did_you_mean(strays[0], self.classes)} "
                "Correct or drop those rows."
            )
        return found.astype(np.int64)[codes_of(factor)]

    def decode(self, y: Array) -> Any:
        classes = pd.Index(self.classes, tupleize_cols=False)
        return pd.Categorical.from_codes(y, classes, self.ordered)

    def strata(self, y: Array, count: Ints) -> Ints:
        return y

    def totals(self, row: Ints, y: Array, weight: Array, n_rows: int) -> Floats:
        flat = np.bincount(row * self.width + y, weight, n_rows * self.width)
        return flat.astype(float, copy=False).reshape(n_rows, self.width)


@dataclass(frozen=True)
class Trials(Classes):
    """Two classes that come as events out of trials: ``cbind(events, others)``.

    A row is encoded as its share of events, and `Cases.as_trials` makes a case of each trial.
    """

    def encode(self, values: pd.Series) -> Array:
        return values.to_numpy(dtype=np.float64)


def learn_classes(name: str, values: pd.Series, positive: object = None) -> Classes:
    """The classes that occur in a column as `read_column` gives it."""
    factor = used_levels(to_factor(values))
    classes = tuple(factor.cat.categories.tolist())
    if len(classes) < 2:
        found = f"only one class, {show(classes[0])}" if classes else "no values"
        raise MushstatError(f"The response {name!r} has {found}. Give rows of two classes or more.")
    if len(classes) > MAX_CLASSES:
        raise MushstatError(
            f"The response {name!r} has {len(classes):,} classes, and the limit is "
            f"{MAX_CLASSES:,}. Check that it is the right column, or merge classes."
        )
    event = _find_positive(name, classes, positive)
    return Classes(name, classes, event, bool(factor.cat.ordered))


def _find_positive(name: str, classes: tuple[Hashable, ...], positive: object) -> int | None:
    if positive is None:
        return 1 if len(classes) == 2 else None
    position = int(find_levels([positive], classes)[0])
    if position < 0:
        raise MushstatError(
            f"positive={show(positive)} is not a class of {name!r}, which has "
            f"{listing(classes)}.{did_you_mean(positive, classes)}"
        )
    if len(classes) > 2:
        raise MushstatError(
            f"positive={show(positive)} needs two classes, and {name!r} has {len(classes)}. Leave "
            f"it out, or set that class against the rest: I({name} == {show(classes[position])})."
        )
    return position
