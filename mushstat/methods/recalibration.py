"""A model whose predictions pass through a calibration line."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mushstat.arrays import Bools, Floats
from mushstat.design.features import Features
from mushstat.families.links import LINKS
from mushstat.methods.method import Caution, HasCautions, HasGaps, Model


def on_link_scale(values: Floats, link: str, margin: float) -> Floats:
    """Risks or means under the link, kept `margin` from where it is infinite."""
    low, high = LINKS[link].range
    return LINKS[link](np.clip(values, low + margin, high - margin))


@dataclass(frozen=True)
class Recalibration:
    """``link(new) = intercept + slope * link(old)`` for each output, as in `on_link_scale`.

    The probabilities of classes are then scaled to add up to 1.
    """

    link: str
    intercepts: tuple[float, ...]
    slopes: tuple[float, ...]
    margin: float

    def __call__(self, values: Floats) -> Floats:
        """Predictions, whose last axis is the output, recalibrated."""
        eta = self.intercepts + self.slopes * on_link_scale(values, self.link, self.margin)
        new = LINKS[self.link].inverse(eta)
        return new if len(self.slopes) == 1 else new / new.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class RecalibratedModel:
    """It shows none of the `original`'s coefficients or trees, which give other predictions."""

    original: Model[Any]
    recalibration: Recalibration

    def predict(self, x: Any) -> Floats:
        """As `Model.predict`."""
        return self.recalibration(self.original.predict(x))

    @property
    def cautions(self) -> tuple[Caution, ...]:
        """The original's."""
        return self.original.cautions if isinstance(self.original, HasCautions) else ()

    def undetermined(self, features: Features) -> Bools:
        """The original's gaps."""
        if isinstance(self.original, HasGaps):
            return self.original.undetermined(features)
        return np.zeros(features.n_rows, dtype=bool)
