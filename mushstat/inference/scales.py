"""What a linear model's coefficients are to a reader: ratios or differences, and of what."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from mushstat.formatting import Format, estimate_format
from mushstat.outcomes.outcome import Outcome


class Scale(NamedTuple):
    """A coefficient's name, as `noun` and `plural`, and the `quantity` that it compares."""

    noun: str
    plural: str
    quantity: str
    is_ratio: bool

    @property
    def null(self) -> int:
        """The value that means no effect."""
        return int(self.is_ratio)

    @property
    def short(self) -> str:
        """The noun, where its kind has been said."""
        return "ratio" if self.is_ratio else "difference"

    def reading(self, subject: str, adjusted: str) -> str:
        """A sentence on what a figure says of `subject`."""
        if not self.is_ratio:
            return f"Each figure is a difference in the {self.quantity} of {subject}{adjusted}."
        a = "" if self.quantity == "odds" else "a "
        return (
            f"A ratio above 1 means {a}greater {self.quantity} of {subject}{adjusted}; below 1, "
            f"{a}smaller {self.quantity}."
        )

    def format(self, row: Any) -> Format:
        """The format that a row's ``estimate`` and its interval share."""
        return estimate_format(row["estimate"], row["conf_low"], row["conf_high"], self.is_ratio)

    def figure(self, row: Mapping[Any, Any]) -> str:
        """A row's ``estimate``. One that is exactly null, with no interval, is a penalty's work."""
        is_removed = row["estimate"] == self.null and math.isnan(row["conf_low"])
        return "removed" if is_removed else self.format(row)(row["estimate"])


def scale_of(outcome: Outcome) -> Scale:
    """The scale that the outcome's family and link give."""
    link = outcome.family.link.name
    mean = {"classes": "risk", "counts": "rate"}.get(outcome.kind, "mean")
    if quantity := {"logit": "odds", "log": mean}.get(link):
        return Scale(f"{quantity} ratio", f"{quantity} ratios", quantity, True)
    if link == "identity":
        risk = "risk " * (outcome.kind == "classes")
        return Scale(f"{risk}difference", f"{risk}differences", risk.strip() or "mean", False)
    quantity = {"probit": "probit", "cloglog": "log hazard", "inverse": "reciprocal mean"}[link]
    return Scale(f"difference in {quantity}", f"differences in {quantity}", quantity, False)
