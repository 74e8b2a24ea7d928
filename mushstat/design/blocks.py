"""The numbers in each term's columns, and the sparse matrix that the terms make together."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mushstat.arrays import Array, Floats, Ints
from mushstat.design.features import Column, Features
from mushstat.design.gram import BLOCK_VALUES
from mushstat.formula.contrasts import Coded, Contrast


class Block(NamedTuple):
    """`width` columns, of which row i has ``value[i, j]`` in ``column[i, j]``."""

    column: Ints
    value: Array
    width: int


class Entries(NamedTuple):
    """The non-zeros of part of a sparse matrix."""

    row: Ints
    column: Ints
    value: Floats


def term_block(
    features: Features, term: tuple[int, ...], full: tuple[bool, ...], far: int | None
) -> tuple[Block, Entries]:
    """A term's basis columns, and the coding from ``[1, those columns]`` to its own."""
    columns = [features.layout.columns[source] for source in term]
    values: list[Array] = [
        features.values[source] - column.origin if source == far else features.values[source]
        for source, column in zip(term, columns, strict=True)
    ]
    first = columns[0]
    if len(term) == 1 and isinstance(first.coding, Contrast):
        return _factor_block(values[0], int(first.origin), coded_as(first.coding, full[0]))
    if len(term) == 1 and first.coding is None:
        coding = Entries(np.arange(2), np.zeros(2, dtype=int), np.array([first.origin, 1.0]))
        return plain_block(values[0][:, None] - first.origin), coding
    block = reduce(_interact, map(_expand, columns, values, full))
    diagonal = np.arange(block.width)
    return block, Entries(diagonal + 1, diagonal, np.ones(block.width))


def _factor_block(codes: Ints, origin: int, coded: Coded) -> tuple[Block, Entries]:
    """A dummy for each level but the commonest, coded as that level's difference from it."""
    others = np.delete(np.arange(len(coded.value)), origin)
    index, value = codes - (codes >= max(origin, 1)), codes != origin
    levels, origins = np.append(origin, others), np.full(len(others) + 1, origin)
    taken_away = coded.value[origins] * (levels != origin)[:, None]
    differences = Block(
        np.hstack([coded.column[levels], coded.column[origins]]),
        np.hstack([coded.value[levels], -taken_away]),
        len(coded.labels),
    )
    return Block(index[:, None], value[:, None], len(others)), nonzeros(differences)


def _expand(column: Column, values: Array, all_levels: bool) -> Block:
    if not isinstance(column.coding, Contrast):
        return plain_block(column.coding.expand(values) if column.coding else values[:, None])
    coded = coded_as(column.coding, all_levels)
    return Block(coded.column[values], coded.value[values], len(coded.labels))


def coded_as(contrast: Contrast, all_levels: bool) -> Coded:
    """A dummy for every level, or the contrasts."""
    return contrast.full if all_levels else contrast.reduced


def plain_block(values: Floats) -> Block:
    """The columns of a dense matrix."""
    width = values.shape[1]
    return Block(np.broadcast_to(np.arange(width, dtype=np.int32), values.shape), values, width)


def _interact(first: Block, second: Block) -> Block:
    """Every product of a column of each, the first varying fastest as in R."""
    shape = (len(first.column), first.column.shape[1] * second.column.shape[1])
    index = second.column[:, :, None] * first.width + first.column[:, None, :]
    value = second.value[:, :, None] * first.value[:, None, :]
    return Block(index.reshape(shape), value.reshape(shape), first.width * second.width)


def nonzeros(block: Block) -> Entries:
    """A small block's."""
    kept = np.nonzero(block.value)
    return Entries(kept[0].astype(np.int32), block.column[kept], block.value[kept])


def to_sparse(parts: list[Entries], shape: tuple[int, int]) -> sparse.csr_array:
    """The sum of the parts."""
    row, column, value = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    matrix = sparse.csr_array((value, (row.astype(np.int32), column.astype(np.int32))), shape=shape)
    matrix.eliminate_zeros()  # Entries in one place are added up, and may cancel.
    return matrix


def side_by_side(blocks: list[Block]) -> sparse.csr_array:
    """The blocks as one matrix. Every row has as many entries, so they need no sorting."""
    n_rows, per_row = len(blocks[0].value), sum(block.value.shape[1] for block in blocks)
    kind = np.int32 if n_rows * per_row < 2**31 else np.int64
    firsts = np.cumsum([0, *(block.width for block in blocks)], dtype=kind)
    shifts = np.repeat(firsts[:-1], [block.value.shape[1] for block in blocks])
    column: Ints = np.empty((n_rows, per_row), kind)
    value = np.empty((n_rows, per_row))
    size = max(BLOCK_VALUES // per_row, 1_024)  # Rows that stay in the cache while they are filled.
    for first in range(0, n_rows, size):
        rows = slice(first, first + size)
        np.concatenate([block.column[rows] for block in blocks], axis=1, out=column[rows])
        np.concatenate([block.value[rows] for block in blocks], axis=1, out=value[rows])
        column[rows] += shifts
    starts = np.arange(0, value.size + 1, per_row, dtype=kind)
    matrix = sparse.csr_array((value.ravel(), column.ravel(), starts), (n_rows, int(firsts[-1])))
    matrix.eliminate_zeros()
    matrix.sum_duplicates()
    return matrix
