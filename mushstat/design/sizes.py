"""How large a model matrix would be, and the limits past which it is refused."""

import math
from collections.abc import Callable

from mushstat.design.features import Column, Layout
from mushstat.errors import MushstatError
from mushstat.formula.contrasts import Contrast

MAX_WIDTH = 6_000
# Contrasts other than Treatment fill a square of this side.
MAX_DENSE_LEVELS = 1_000
# The non-zeros that interactions may add; building each takes some 25 bytes.
MAX_PRODUCTS = 200_000_000
_OTHER_METHODS = "use method=['tree', 'forest', 'knn'], which need no dummies"


def check_size(layout: Layout, full: list[tuple[bool, ...]], n_rows: int) -> None:
    """Refuse a matrix that is too large. `full` marks, by term, the factors with every dummy."""
    _check_width(layout, full)
    _check_contrasts(layout, full)
    _check_products(layout, full, n_rows)


def _check_width(layout: Layout, full: list[tuple[bool, ...]]) -> None:
    widths = by_term(column_width, layout, full)
    if sum(widths) > MAX_WIDTH:
        raise MushstatError(
            f"The formula gives {sum(widths):,} columns, and linear methods take at most "
            f"{MAX_WIDTH:,}. The widest term is {_largest(layout, widths)!r}, with "
            f"{max(widths):,}. Drop terms or merge levels, or {_OTHER_METHODS}."
        )


def _check_contrasts(layout: Layout, full: list[tuple[bool, ...]]) -> None:
    for term, all_levels in zip(layout.terms, full, strict=True):
        for source, is_full in zip(term, all_levels, strict=True):
            column = layout.columns[source]
            if len(column.levels) > MAX_DENSE_LEVELS and not _is_dummies(column, is_full):
                raise MushstatError(
                    f"{column.name!r} has {len(column.levels):,} levels, and linear methods take "
                    f"at most {MAX_DENSE_LEVELS:,} in an ordered factor or under contrasts other "
                    f"than Treatment. Make it a number, merge levels, or {_OTHER_METHODS}."
                )


def _check_products(layout: Layout, full: list[tuple[bool, ...]], n_rows: int) -> None:
    filled = by_term(lambda c, f: 1 if _is_dummies(c, f) else column_width(c, f), layout, full)
    per_row = [n * (len(term) > 1) for n, term in zip(filled, layout.terms, strict=True)]
    if n_rows * sum(per_row) > MAX_PRODUCTS:
        raise MushstatError(
            f"Interactions such as {_largest(layout, per_row)!r} give {sum(per_row):,} numbers for "
            f"each of {n_rows:,} distinct rows, and the limit is {MAX_PRODUCTS:,} in all. Give "
            f"fewer interactions or fewer rows at a time, or {_OTHER_METHODS}."
        )


def by_term(
    size: Callable[[Column, bool], int], layout: Layout, full: list[tuple[bool, ...]]
) -> list[int]:
    """For each term, the product of the `size` of its variables."""
    return [
        math.prod(size(layout.columns[s], f) for s, f in zip(term, all_levels, strict=True))
        for term, all_levels in zip(layout.terms, full, strict=True)
    ]


def _largest(layout: Layout, sizes: list[int]) -> str:
    return ":".join(layout.columns[s].name for s in layout.terms[sizes.index(max(sizes))])


def _is_dummies(column: Column, all_levels: bool) -> bool:
    return isinstance(column.coding, Contrast) and (all_levels or column.coding.name == "Treatment")


def column_width(column: Column, all_levels: bool) -> int:
    """How many columns of the model matrix it has as a term of its own."""
    if isinstance(column.coding, Contrast):
        return len(column.levels) - (not all_levels)
    return column.coding.width if column.coding else 1
