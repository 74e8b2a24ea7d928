"""The space in which k-NN measures distance."""

from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.features import Features
from mushstat.kernels.neighbours import WORD, Points
from mushstat.stats.weighted import weighted_sds

# A new value farther out than this many SDs is as far as any, and its square stays finite.
FARTHEST = 1e100


@dataclass(frozen=True, eq=False)
class Axes:
    """Columns as the coordinates ``(value - origin) / unit``, whose squares count up to a cap."""

    sources: Ints
    origins: Floats
    units: Floats
    caps: Floats

    def place(self, x: Features) -> Floats:
        """The rows' coordinates, with a line for each axis."""
        lines = _lines(x, self.sources)
        with np.errstate(over="ignore"):
            lines -= self.origins[:, None]
            lines /= self.units[:, None]
        return lines.clip(-FARTHEST, FARTHEST, out=lines)


@dataclass(frozen=True)
class Flags:
    """An unordered factor as a bit for each level, from bit `first` of its word."""

    source: int
    word: int
    first: int


@dataclass(frozen=True, eq=False)
class Space:
    """Where each column goes. A number that does not vary in training is left out."""

    flags: tuple[Flags, ...]
    axes: Axes

    def place(self, x: Features) -> Points:
        """The rows' bits and coordinates, with a line for each word or axis."""
        bits = np.zeros((self.flags[-1].word + 1 if self.flags else 0, x.n_rows), np.uint64)
        for flags in self.flags:
            codes = x.values[flags.source].astype(np.uint8)
            bits[flags.word] |= np.uint64(1 << flags.first) << codes
        return Points(bits, self.axes.place(x))


def learn_space(x: Features, counts: Ints) -> Space:
    """The space for these rows, whose numbers are scaled by their SD over the cases."""
    flags, others = [], []
    word = used = 0
    for source, column in enumerate(x.layout.columns):
        n_levels = len(column.levels)
        if column.kind == "unordered" and n_levels <= WORD:
            if used + n_levels > WORD:
                word, used = word + 1, 0
            flags.append(Flags(source, word, used))
            used += n_levels
        else:
            others.append(source)
    return Space(tuple(flags), _learn_axes(x, np.array(others, dtype=np.int64), counts))


def _learn_axes(x: Features, sources: Ints, counts: Ints) -> Axes:
    columns = [x.layout.columns[source] for source in sources]
    origins = np.array([column.origin for column in columns], dtype=np.float64)
    caps = np.array([1.0 if column.kind == "unordered" else np.inf for column in columns])
    units = np.array([len(c.levels) - 1.0 if c.kind == "ordered" else 1.0 for c in columns])
    is_number = np.array([column.kind == "numeric" for column in columns], dtype=bool)
    units[is_number] = _spreads(_lines(x, sources[is_number]), counts)
    varies = units > 0
    return Axes(sources[varies], origins[varies], units[varies], caps[varies])


def _lines(x: Features, sources: Ints) -> Floats:
    lines = np.array([x.values[source] for source in sources.tolist()], dtype=np.float64)
    return lines.reshape(len(sources), x.n_rows)


def _spreads(lines: Floats, counts: Ints) -> Floats:
    """Each line's SD, found in units of its range so that no square overflows or vanishes."""
    spans = np.ptp(lines, axis=1)
    lines -= lines[:, :1].copy()
    lines /= np.where(spans > 0, spans, 1)[:, None]
    return np.asarray(spans * weighted_sds(lines, counts))
