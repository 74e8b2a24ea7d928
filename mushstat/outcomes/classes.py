"""A response of classes, and which of two is the event."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Ints
from mushstat.data.columns import codes_of, is_factor, to_factor, used_levels
from mushstat.data.labels import find_levels
from mushstat.errors import MushstatError, check_share, did_you_mean, listing, show
from mushstat.formula.tokens import quote_name

MAX_CLASSES = 1_000


@dataclass(frozen=True)
class Classes:
    """A factor with two or more classes.

    Attributes
    ----------
    classes
        The user's own labels, in level order. Every array by class follows this order.
    positive
        The event's position in `classes`; None where there are more than two.
    tie_loss
        The loss that decides among candidates whose scores are tied.
    """

    name: str
    classes: tuple[Hashable, ...]
    positive: int | None
    ordered: bool = False

    tie_loss = "log_loss"

    @property
    def event(self) -> Hashable | None:
        """The positive class's label."""
        return None if self.positive is None else self.classes[self.positive]

    @property
    def width(self) -> int:
        """The number of values that a model predicts for a row."""
        return len(self.classes)

    def encode(self, values: pd.Series) -> Ints:
        """The position of each value's class, or -1 where it is missing."""
        factor = used_levels(to_factor(values))
        found = find_levels(factor.cat.categories, self.classes)
        if strays := factor.cat.categories[found < 0].tolist():
            raise MushstatError(
                f"The response {self.name!r} has {listing(strays)}, but the model's classes are "
                f"{listing(self.classes)}.{did_you_mean(strays[0], self.classes)} "
                "Correct or drop those rows."
            )
        return np.append(found, -1)[codes_of(factor)]

    def decode(self, y: Array) -> pd.Categorical:
        """The user's labels for these positions."""
        classes = pd.Index(self.classes, tupleize_cols=False)
        return pd.Categorical.from_codes(y, classes, self.ordered)

    def check_threshold(self, threshold: object) -> float:
        """A cut-off on the event's probability. More than two classes have no event to cut on."""
        cut = check_share("threshold", threshold, ends=True)
        if self.positive is None and cut != 0.5:
            raise MushstatError(
                f"threshold={cut:g} needs two classes, and {self.name!r} has {len(self.classes)}. "
                "Leave it out: the likeliest class is taken."
            )
        return cut


def as_classes(name: str, values: pd.Series) -> pd.Series:
    """A column as `read_column` gives it, as a categorical. Of numbers, only 0 and 1 pass."""
    if not is_factor(values) and not values.dropna().isin([0, 1]).all():
        raise MushstatError(
            f"The response {name!r} is numeric ({listing(values.dropna().unique(), 4)}), and "
            f"mushstat models classes. If these numbers are classes, write C({quote_name(name)})."
        )
    return to_factor(values)


def learn_classes(name: str, values: pd.Series, positive: object = None) -> Classes:
    """The classes that occur in a column as `read_column` gives it."""
    factor = used_levels(as_classes(name, values))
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
