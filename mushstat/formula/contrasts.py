"""patsy's contrasts, held as plain data so that they pickle."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import patsy
from scipy import sparse

from mushstat.arrays import Floats, Ints

CONTRASTS = ("Treatment", "Sum", "Helmert", "Diff", "Poly")


@dataclass(frozen=True, eq=False)
class Coded:
    """A row for each level, which has ``value[level, j]`` in ``column[level, j]``.

    Dummies so take one entry a level, however many levels there are. A coefficient's name ends
    in its suffix (``[T.foul]``); its label is the bare ``foul``.
    """

    column: Ints
    value: Floats
    suffixes: tuple[str, ...]
    labels: tuple[str, ...]

    @property
    def matrix(self) -> sparse.csr_array:
        """The levels by the coefficients."""
        level, entry = np.nonzero(self.value)
        entries = self.value[level, entry], (level, self.column[level, entry])
        return sparse.csr_array(entries, shape=(len(self.value), len(self.labels)))


@dataclass(frozen=True)
class Contrast:
    """One of `CONTRASTS` over a factor's levels.

    `argument` is the position of the reference (Treatment) or omitted (Sum) level, or the
    levels' scores (Poly).
    """

    name: str
    levels: tuple[Hashable, ...] = ()
    argument: Any = None

    @cached_property
    def reduced(self) -> Coded:
        """The coding beside an intercept: one column fewer than there are levels."""
        if self.name == "Treatment":
            return self._treatment()
        arguments = () if self.argument is None else (self.argument,)
        if self.name == "Poly":
            scores = np.array(self.argument or range(len(self.levels)), dtype=float)
            # A linear map leaves the contrasts as they are; in this range no power overflows.
            arguments = (2 * (scores - scores.min()) / np.ptp(scores) - 1,)
        scheme = getattr(patsy, self.name)(*arguments)
        # As text, so that patsy cannot take a position for a level that is a number.
        coded = scheme.code_without_intercept([str(level) for level in self.levels])
        suffixes = tuple(coded.column_suffixes)
        labels = (s[3:-1] if s.startswith("[") else s.removeprefix(".") for s in suffixes)
        # Poly leaves 1e-17 for 0, which standardising would blow up into a column of noise.
        value = coded.matrix.round(14)
        column = np.broadcast_to(np.arange(len(suffixes), dtype=np.int32), value.shape)
        return Coded(column, value, suffixes, tuple(labels))

    def _treatment(self) -> Coded:
        """Built here because patsy writes out a square, too large for thousands of levels."""
        reference, codes = self.argument or 0, self.full.column
        labels = self.full.labels[:reference] + self.full.labels[reference + 1 :]
        column, value = np.maximum(codes - (codes >= reference), 0), 1.0 * (codes != reference)
        return Coded(column, value, tuple(f"[T.{label}]" for label in labels), labels)

    @cached_property
    def full(self) -> Coded:
        """One dummy for each level, which R uses where a term's margin is not in the model."""
        codes = np.arange(len(self.levels), dtype=np.int32)[:, None]
        labels = tuple(str(level) for level in self.levels)
        return Coded(codes, np.ones(codes.shape), tuple(f"[{label}]" for label in labels), labels)
