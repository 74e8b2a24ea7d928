"""What every kind of response knows of itself."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import pandas as pd

from mushstat.arrays import Array, Floats, Ints
from mushstat.errors import MushstatError, check_share
from mushstat.families.family import FAMILIES, Family
from mushstat.stats.metric_names import check_metric

Kind = Literal["classes", "numbers", "counts"]


@dataclass(frozen=True)
class Outcome(ABC):
    """A response: `Classes`, `Numbers` or `Counts`.

    Attributes
    ----------
    name
        As it was typed: ``log(price)``.
    family
        Its distribution and link. More than two classes extend the binomial's logit.
    default_metric, tie_loss
        The metric that tuning uses unless it is told another, and the one that breaks its ties.
    metrics
        Those that can score it.
    """

    name: str
    family: Family = field(default=FAMILIES["binomial"], kw_only=True)

    kind: ClassVar[Kind]
    default_metric: ClassVar[str]
    tie_loss: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]

    @property
    def width(self) -> int:
        """The number of values that a model predicts for a row: its outputs."""
        return 1

    @property
    def event(self) -> Hashable | None:
        """The positive class's label, if there are two classes."""
        return None

    @property
    def event_output(self) -> int | None:
        """The output that holds the event's probability, if there are two classes."""
        return None

    @abstractmethod
    def encode(self, values: pd.Series) -> Array:
        """Y for values that have been read and are not missing; an error if one is impossible."""

    @abstractmethod
    def decode(self, y: Array) -> Any:
        """The user's own values for y."""

    @abstractmethod
    def strata(self, y: Array, count: Ints) -> Ints:
        """Codes of the strata that folds keep in proportion."""

    @abstractmethod
    def totals(self, row: Ints, y: Array, weight: Array, n_rows: int) -> Floats:
        """By row and output, the weighted sum of the targets: y, or its indicators."""

    def check_metric(self, metric: object) -> str:
        """The name of a metric that can score this outcome; for None, the default."""
        if metric is None:
            return self.default_metric
        return check_metric(metric, self.metrics, f", since {self.name!r} holds {self.kind}")

    def check_threshold(self, threshold: object) -> float:
        """A cut-off on the event's probability, which only two classes have."""
        cut = check_share("threshold", threshold, ends=True)
        if self.event is None and cut != 0.5:
            has = f"has {self.width}" if self.kind == "classes" else f"holds {self.kind}"
            taken = "the likeliest class is taken" if self.kind == "classes" else "means are given"
            raise MushstatError(
                f"threshold={cut:g} needs two classes, and {self.name!r} {has}. "
                f"Leave it out: {taken}."
            )
        return cut
