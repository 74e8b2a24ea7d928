"""The space in which k-NN measures distance."""

from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.features import Column, Features
from mushstat.kernels.neighbours import WORD, Points
from mushstat.stats.weighted import weighted_sd

# A new value farther out than this many SDs is as far as any, and its square stays finite.
FARTHEST = 1e100


@dataclass(frozen=True)
class Axis:
    """A column as the coordinate ``(value - origin) / unit``, whose square counts up to `cap`."""

    source: int
    origin: float
    unit: float
    cap: float = np.inf


@dataclass(frozen=True)
class Flags:
    """An unordered factor as a bit for each level, from bit `first` of its word."""

    source: int
    word: int
    first: int


@dataclass(frozen=True)
class Space:
    """Where each column goes. A number that does not vary in training is left out."""

    flags: tuple[Flags, ...]
    axes: tuple[Axis, ...]

    @property
    def caps(self) -> Floats:
        """The most that each axis adds to a squared distance."""
        return np.array([axis.cap for axis in self.axes], dtype=np.float64)

    def place(self, x: Features) -> Points:
        """The rows' bits and coordinates, with a line for each word or axis."""
        bits = np.zeros((self.flags[-1].word + 1 if self.flags else 0, x.n_rows), np.uint64)
        for flags in self.flags:
            bits[flags.word] |= np.uint64(1 << flags.first) << x.values[flags.source].astype(
                np.uint8
            )
        axes = np.empty((len(self.axes), x.n_rows))
        with np.errstate(over="ignore"):
            for line, axis in zip(axes, self.axes, strict=True):
                line[:] = (x.values[axis.source] - axis.origin) / axis.unit
        return Points(bits, axes.clip(-FARTHEST, FARTHEST, out=axes))


def learn_space(x: Features, totals: Ints) -> Space:
    """The space for these rows, whose numbers are scaled by their SD over the cases."""
    flags, axes = [], []
    word = used = 0
    for source, column in enumerate(x.layout.columns):
        n_levels = len(column.levels)
        if column.kind == "unordered" and n_levels <= WORD:
            if used + n_levels > WORD:
                word, used = word + 1, 0
            flags.append(Flags(source, word, used))
            used += n_levels
        elif unit := _unit(column, x.values[source], totals):
            cap = 1.0 if column.kind == "unordered" else np.inf
            axes.append(Axis(source, column.origin, unit, cap))
    return Space(tuple(flags), tuple(axes))


def _unit(column: Column, values: Floats, totals: Ints) -> float:
    """The difference that counts as a distance of 1; zero if there is none."""
    if column.kind != "numeric":
        return len(column.levels) - 1 if column.kind == "ordered" else 1
    # In units of the range, so that no square overflows or vanishes.
    span = float(np.ptp(values))
    return span and span * weighted_sd((values - values[0]) / span, totals)
