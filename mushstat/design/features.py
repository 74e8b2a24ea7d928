"""Rows as methods see them: integer codes and numbers, with nothing missing."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from mushstat.arrays import Array, Floats, Ints
from mushstat.formula.bases import Basis
from mushstat.formula.contrasts import Contrast

Kind = Literal["unordered", "ordered", "numeric"]
UNSEEN_CODE = -1


@dataclass(frozen=True)
class Column:
    """One predictor, or the indicator that marks where a predictor was missing.

    Attributes
    ----------
    name
        As the user typed it: ``odor``, ``log(x)``, ``ns(x, 3)``. An indicator has its
        predictor's name.
    predictor
        Its position in `Layout.predictors`. An indicator shares its predictor's.
    levels
        A factor's labels, in the order of its codes.
    origin
        The commonest code, or the median: what the sparse model matrix leaves implicit.
    coding
        How linear methods expand it. Others see ``ns(x, 3)`` as plain ``x``.
    """

    name: str
    kind: Kind
    predictor: int
    levels: tuple[Hashable, ...] = ()
    origin: float = 0
    coding: Contrast | Basis | None = None
    is_indicator: bool = False


@dataclass(frozen=True)
class RandomLayout:
    """A random term.

    Attributes
    ----------
    effects, group
        Its two sides: ``x`` and ``a:b`` in ``(x | a:b)``.
    terms, intercept
        Of its effects, as in `Layout`.
    labels
        Of its groups, in the order of their codes.
    """

    effects: str
    group: str
    terms: tuple[tuple[int, ...], ...]
    intercept: bool
    is_correlated: bool
    labels: tuple[Hashable, ...] = field(repr=False)


@dataclass(frozen=True)
class Layout:
    """The columns, and the formula's terms as tuples of column positions, in R's order."""

    columns: tuple[Column, ...]
    terms: tuple[tuple[int, ...], ...]
    intercept: bool = True
    random: tuple[RandomLayout, ...] = ()

    @property
    def predictors(self) -> tuple[str, ...]:
        """The predictors' names, in the formula's order."""
        return tuple(column.name for column in self.columns if not column.is_indicator)


@dataclass(frozen=True, eq=False)
class Features:
    """One array for each column of the layout: int32 codes for a factor, float64 for a number.

    `offset` is the sum of the formula's offsets, or None if it has none. `groups` has each
    random term's codes, which are -1 for a group that is missing or that training never saw.

    The columns at the positions in `frequencies` may hold `UNSEEN_CODE`, which no method takes:
    `average_unseen` puts the known levels in its place, by these numbers of training cases.
    """

    layout: Layout
    values: tuple[Array, ...]
    n_rows: int
    offset: Floats | None = None
    groups: tuple[Ints, ...] = ()
    frequencies: Mapping[int, tuple[float, ...]] = field(default_factory=dict)

    @property
    def arrays(self) -> tuple[Array, ...]:
        """All that a prediction reads: the values, any offset, then the groups."""
        return *self.values, *(() if self.offset is None else [self.offset]), *self.groups

    def take(self, rows: Ints) -> Self:
        """The given rows, in the given order."""
        values = tuple(v[rows] for v in self.values)
        offset = None if self.offset is None else self.offset[rows]
        groups = tuple(codes[rows] for codes in self.groups)
        return replace(self, values=values, n_rows=len(rows), offset=offset, groups=groups)
