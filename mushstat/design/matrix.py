"""The model matrix of the linear methods, kept sparse whatever its contrasts."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from mushstat.arrays import Floats, Ints
from mushstat.design.blocks import (
    Entries,
    coded_as,
    nonzeros,
    plain_block,
    side_by_side,
    term_block,
    to_sparse,
)
from mushstat.design.features import Column, Features, Layout, RandomLayout
from mushstat.design.gram import BLOCK_VALUES, weighted_gram
from mushstat.design.sizes import by_term, check_size, column_width
from mushstat.errors import MushstatError
from mushstat.formula.contrasts import Contrast

# Of one group in one random term. Their covariance has half of this squared in parameters.
MAX_EFFECTS = 20
# A number whose median is beyond this is centred in interactions too.
FAR = 1e5


class MatrixColumn(NamedTuple):
    """What a coefficient stands for: ``odor[T.foul]`` is level ``foul`` of the term ``odor``.

    `sources` are the term's positions in `Layout.columns`: none for the intercept.
    `level` is empty for a plain number. In an interaction with a number far from zero, the column
    is `origin` times the one named `margin`, plus a centred product.
    """

    name: str
    term: str
    level: str
    sources: tuple[int, ...]
    margin: str = ""
    origin: float = 0.0


INTERCEPT = MatrixColumn("Intercept", "Intercept", "", ())
_NO_LAYOUT = Layout((), ())


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """Effects that vary by group, with a covariance matrix of their own: ``(x | g)``.

    Attributes
    ----------
    name, group
        What messages call it, and its grouping.
    codes
        Each row's group, from 0; -1 in a new row whose group is not known.
    columns, effects
        A column for each effect, and what it stands for.
    labels
        Of the groups.
    """

    name: str
    codes: Ints
    columns: Floats
    group: str = ""
    effects: tuple[MatrixColumn, ...] = ()
    labels: tuple[Hashable, ...] = ()

    def take(self, rows: Ints) -> Self:
        """The given rows, in the given order."""
        return replace(self, codes=self.codes[rows], columns=self.columns[rows])


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    """R's ``model.matrix``, held as the product ``basis @ coding``.

    The first column of `basis` is all ones. The others say how a row differs from each
    predictor's commonest level or median, so most of a row is zero under any contrast, and a
    number far from zero loses no precision. The small `coding` turns these into `columns`.
    Matrices that are derived from it, such as each case's gradient, have no `columns`.
    """

    basis: sparse.csr_array
    coding: sparse.csr_array
    columns: tuple[MatrixColumn, ...] = ()
    layout: Layout = _NO_LAYOUT
    offset: Floats | None = None
    random: tuple[RandomTerm, ...] = ()

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return int(self.basis.shape[0])

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.coding.shape[1])

    @property
    def intercept(self) -> bool:
        """Whether the first of `columns` is the intercept."""
        return bool(self.columns) and not self.columns[0].sources

    def take(self, rows: Ints) -> Self:
        """The given rows, in the given order."""
        offset = None if self.offset is None else self.offset[rows]
        random = tuple(term.take(rows) for term in self.random)
        return replace(self, basis=self.basis[rows], offset=offset, random=random)

    def dense(self) -> Floats:
        """The matrix written out."""
        return np.asarray((self.basis @ self.coding).toarray())

    def __matmul__(self, coefficients: Floats) -> Floats:
        return np.asarray(self.basis @ (self.coding @ coefficients))

    def select(self, columns: Ints, *, or_intercept: bool = False) -> Self:
        """The given columns, in the given order. With `or_intercept`, ones if none is given."""
        if or_intercept and not len(columns):
            ones = sparse.eye_array(self.basis.shape[1], 1, format="csr")
            return replace(self, coding=ones, columns=(INTERCEPT,))
        named = tuple(self.columns[column] for column in columns)
        return replace(self, coding=self.coding[:, columns], columns=named)

    def recode(self, change: Floats) -> Self:
        """``self @ change``: each new column is a weighted sum of columns."""
        return replace(self, coding=self.coding @ sparse.csr_array(change), columns=())

    def mix(self, mixer: sparse.csr_array) -> "ModelMatrix":
        """``mixer @ self``: each new row is a weighted sum of rows."""
        return ModelMatrix(mixer @ self.basis, self.coding)

    def total(self, weights: Floats) -> Floats:
        """The weighted sum of the rows."""
        return np.asarray(self.coding.T @ (self.basis.T @ weights))

    def gram(self, weights: Floats) -> Floats:
        """The weighted sum of each row's outer product with itself."""
        return np.asarray(self.coding.T @ (self.coding.T @ weighted_gram(self.basis, weights)).T)

    def lengths(self, root: Floats) -> Floats:
        """The length of each row of ``self @ root``."""
        squares = np.zeros(self.n_rows)
        coded, size = self.coding @ root, 1 + BLOCK_VALUES // max(root.shape[1], 1)
        for first in range(0, self.n_rows if root.size else 0, size):
            block = self.basis[first : first + size] @ coded
            squares[first : first + size] = np.einsum("ij,ij->i", block, block)
        return np.sqrt(squares)


def model_matrix(features: Features) -> ModelMatrix:
    """The formula's columns under its contrasts, with an intercept if it has one."""
    layout = features.layout
    fixed = _assemble(features, list(needs_all_levels(layout)), layout.intercept, centre=True)
    return replace(fixed, random=tuple(random_terms(features))) if layout.random else fixed


def random_terms(features: Features) -> Iterator[RandomTerm]:
    """The layout's. Under ``||`` every column is a term of its own, a factor's contrasts too."""
    for term, codes in zip(features.layout.random, features.groups, strict=True):
        layout = Layout(features.layout.columns, term.terms, term.intercept)
        x = model_matrix(replace(features, layout=layout))
        _check_effects(term, x.width)
        name, columns = f"({term.effects} | {term.group})", x.dense()
        whole = RandomTerm(name, codes, columns, term.group, x.columns, term.labels)
        if term.is_correlated:
            yield whole
            continue
        for at, column in enumerate(x.columns):
            name = f"({f'0 + {column.name}' if column.sources else 1} | {term.group})"
            yield replace(whole, name=name, columns=columns[:, [at]], effects=(column,))


def _check_effects(term: RandomLayout, width: int) -> None:
    if not width:
        raise MushstatError(
            f"The random term ({term.effects} | {term.group}) has no effect left, since its "
            "variables are mostly missing. Drop it."
        )
    if width > MAX_EFFECTS:
        raise MushstatError(
            f"The random term ({term.effects} | {term.group}) gives each group {width:,} effects, "
            f"and the limit is {MAX_EFFECTS}. For a factor f, one variance serves all its levels "
            f"in (1 | {term.group}/f)."
        )


def dummy_matrix(features: Features) -> ModelMatrix:
    """The formula's terms with one dummy for every level, and no intercept."""
    columns, terms = features.layout.columns, features.layout.terms
    all_levels = [tuple(not columns[source].is_indicator for source in term) for term in terms]
    return _assemble(features, all_levels, intercept=False)


def term_matrix(features: Features, all_levels: tuple[bool, ...]) -> ModelMatrix:
    """The columns of the layout's only term, coded as `needs_all_levels` says of a larger one."""
    return _assemble(features, [all_levels], intercept=False)


def term_places(layout: Layout) -> Iterator[tuple[tuple[bool, ...], slice]]:
    """For each term, its `needs_all_levels` and its columns in `model_matrix`."""
    full, stop = list(needs_all_levels(layout)), int(layout.intercept)
    for all_levels, width in zip(full, by_term(column_width, layout, full), strict=True):
        stop += width
        yield all_levels, slice(stop - width, stop)


def needs_all_levels(layout: Layout) -> Iterator[tuple[bool, ...]]:
    """R's rule: a factor takes contrasts only where the rest of its term is already spanned."""
    terms_with: dict[int, list[frozenset[int]]] = {}
    has_constant = layout.intercept
    for term in layout.terms:
        margins = [frozenset(term) - {source} for source in term]
        full = [
            bool(margin) and not any(margin <= seen for seen in terms_with.get(min(margin), []))
            for margin in margins
        ]
        for position, source in enumerate(term):
            column = layout.columns[source]
            if not has_constant and column.levels and not column.is_indicator:
                full[position] = has_constant = True
            terms_with.setdefault(source, []).append(frozenset(term))
        yield tuple(full)


def _assemble(
    features: Features, full: list[tuple[bool, ...]], intercept: bool, *, centre: bool = False
) -> ModelMatrix:
    layout, n_rows = features.layout, features.n_rows
    check_size(layout, full, n_rows)
    columns = [INTERCEPT] * intercept
    basis = [plain_block(np.broadcast_to(1.0, (n_rows, 1)))]
    coding = [nonzeros(plain_block(np.ones((1, int(intercept)))))]
    n_basis = 1
    for term, all_levels in zip(layout.terms, full, strict=True):
        named = _name_columns(layout, term, all_levels)
        far, margins = _far_number(layout, term, all_levels, full) if centre else (None, [])
        if far is not None:
            origin = layout.columns[far].origin
            pairs = zip(named, margins, strict=True)
            named = (own._replace(margin=margin.name, origin=origin) for own, margin in pairs)
        block, to_columns = term_block(features, term, all_levels, far)
        basis.append(block)
        # Row 0 of a term's coding is its value at the origin, which the column of ones carries.
        row = np.where(to_columns.row == 0, 0, to_columns.row + n_basis - 1)
        coding.append(Entries(row, to_columns.column + len(columns), to_columns.value))
        columns += named
        n_basis += block.width
    return ModelMatrix(
        side_by_side(basis),
        _uncentre(to_sparse(coding, (n_basis, len(columns))), columns),
        tuple(columns),
        layout,
        features.offset,
    )


def _far_number(
    layout: Layout,
    term: tuple[int, ...],
    all_levels: tuple[bool, ...],
    full: list[tuple[bool, ...]],
) -> tuple[int | None, list[MatrixColumn]]:
    """The number that an interaction centres, if any, and the columns of the rest of the term.

    The rest must be a term of its own, coded alike, so that it can take up what centring moves.
    """
    numbers = [source for source in term if layout.columns[source].coding is None]
    far = max(numbers, key=lambda source: abs(layout.columns[source].origin), default=None)
    if far is None or abs(layout.columns[far].origin) < FAR:
        return None, []
    rest = tuple(source for source in term if source != far)
    coded = tuple(f for source, f in zip(term, all_levels, strict=True) if source != far)
    if rest not in layout.terms:
        return None, []
    own, margins = (
        list(_name_columns(layout, rest, each)) for each in (coded, full[layout.terms.index(rest)])
    )
    return (far, margins) if own == margins else (None, [])


def margin_origins(columns: Sequence[MatrixColumn]) -> sparse.csr_array:
    """A square matrix whose columns have each `MatrixColumn.origin` in its margin's row."""
    origins, place = sparse.dok_array((len(columns), len(columns))), dict[str, int]()
    for at, column in enumerate(columns):
        if column.margin in place:
            origins[place[column.margin], at] = column.origin
        place[column.name] = at
    return origins.tocsr()


def _uncentre(centred: sparse.csr_array, columns: list[MatrixColumn]) -> sparse.csr_array:
    """The coding with the margins added back. A margin may have a margin of its own."""
    if not any(column.margin for column in columns):
        return centred
    origins, coding, part = margin_origins(columns), centred, centred
    while (part := part @ origins).nnz:
        coding = coding + part
    return coding


def _name_columns(
    layout: Layout, term: tuple[int, ...], full: tuple[bool, ...]
) -> Iterator[MatrixColumn]:
    columns = [layout.columns[source] for source in term]
    term_name = ":".join(column.name for column in columns)
    for backwards in product(*reversed(list(map(_suffixes, columns, full)))):
        suffixes = backwards[::-1]
        name = ":".join(c.name + suffix for c, (suffix, _) in zip(columns, suffixes, strict=True))
        yield MatrixColumn(name, term_name, ":".join(level for _, level in suffixes if level), term)


def _suffixes(column: Column, all_levels: bool) -> list[tuple[str, str]]:
    """What each of a column's coefficients adds to its name, and the level that this names."""
    if isinstance(column.coding, Contrast):
        coded = coded_as(column.coding, all_levels)
        return list(zip(coded.suffixes, coded.labels, strict=True))
    if column.coding:
        return [(f"[{position}]", str(position)) for position in range(column.coding.width)]
    return [("", "")]
