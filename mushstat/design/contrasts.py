"""patsy's contrasts, held as plain data so that they pickle."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import patsy
from scipy import sparse

from mushstat.arrays import Floats, Ints

CONTRASTS = ("Treatment", "Sum", "Helmert", "Diff", "Poly")


@dataclass(frozen=True, eq=False)
class Coded:
    """A row for each level and a column for each coefficient.

    A coefficient's name ends in its suffix (``[T.foul]``); its label is the bare ``foul``.
    """

    matrix: sparse.csr_array
    suffixes: tuple[str, ...]
    labels: tuple[str, ...]
    _rebased: dict[int, sparse.coo_array] = field(default_factory=dict, repr=False)

    def against(self, origin: int) -> tuple[Ints, Ints, Floats]:
        """The non-zeros of the origin's row, then of each other level's row less the origin's."""
        if origin not in self._rebased:
            others = np.delete(np.arange(self.matrix.shape[0]), origin)
            differences = self.matrix[others] - self.matrix[np.full(len(others), origin)]
            self._rebased[origin] = sparse.vstack([self.matrix[[origin]], differences]).tocoo()
        entries = self._rebased[origin]
        return entries.row, entries.col, entries.data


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
        return Coded(sparse.csr_array(coded.matrix.round(14)), suffixes, tuple(labels))

    def _treatment(self) -> Coded:
        """Sparse from the start: patsy writes out a square, too large for thousands of levels."""
        others = np.delete(np.arange(len(self.levels)), self.argument or 0)
        labels = tuple(self.full.labels[other] for other in others)
        return Coded(self.full.matrix[:, others], tuple(f"[T.{x}]" for x in labels), labels)

    @cached_property
    def full(self) -> Coded:
        """One dummy for each level, which R uses where a term's margin is not in the model."""
        identity = sparse.diags_array(np.ones(len(self.levels)), format="csr")
        labels = tuple(str(level) for level in self.levels)
        return Coded(identity, tuple(f"[{label}]" for label in labels), labels)
