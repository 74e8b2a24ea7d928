"""The sparse columns of a Cholesky factor whose last columns are dense.

A lower triangle lies in one flat array, and column j begins at ``starts[j]``. The first `head`
columns hold the entries in `rows`, in rising order from the diagonal. The others form a square
in column-major order, which is LAPACK's to factor and invert.

The matrix is a sum of outer products of lines, each with the same number of entries: `index`
gives their places, in rising order, and `lines` their values.
"""

from mushstat.arrays import Array, Floats
from mushstat.kernels.compiling import kernel, step


@step
def _add_unmarked(places: Array, column: int, marks: Array, rows: Array, stop: int) -> int:
    for place in places:
        if marks[place] != column:
            marks[place], rows[stop] = column, place
            stop += 1
    return stop


@kernel
def eliminate(
    index: Array, tail_costs: Floats, limit: float, starts: Array, rows: Array, scratch: Array
) -> int:
    """Find the rows of each column, unsorted, and return the `head` that costs least.

    A column holds the lines that begin at it and what its children in the elimination tree leave
    (Davis 2006, chapter 4). It costs its length squared, and a dense tail from column j costs
    ``tail_costs[j]``. The result is -1 if every choice costs more than `limit`, or overfills
    `rows`. `index` is sorted by its first column, and `scratch` is three lines of -1.
    """
    marks, children, siblings = scratch[0], scratch[1], scratch[2]
    size, line, cost, head = len(marks), 0, 0.0, -1
    for column in range(size + 1):
        if cost + tail_costs[column] <= limit:
            head, limit = column, cost + tail_costs[column]
        start = starts[column]
        if column == size or cost > limit or start + size - column > len(rows):
            break
        marks[column], rows[start], stop = column, column, start + 1
        while line < len(index) and index[line, 0] == column:
            stop = _add_unmarked(index[line], column, marks, rows, stop)
            line += 1
        child = children[column]
        while child >= 0:
            left = rows[starts[child] + 1 : starts[child + 1]]
            stop = _add_unmarked(left, column, marks, rows, stop)
            child = siblings[child]
        parent = size
        for entry in range(start + 1, stop):
            parent = min(parent, rows[entry])
        if parent < size:
            siblings[column], children[parent] = children[parent], column
        starts[column + 1] = stop
        cost += float(stop - start) ** 2
    return head


@kernel
def find_slots(starts: Array, rows: Array, head: int, index: Array, slots: Array) -> None:
    """Write where each line's pairs of entries lie in the flat array, column by column."""
    for line in range(len(index)):
        pair = 0
        for first in range(index.shape[1]):
            column = index[line, first]
            for second in range(first, index.shape[1]):
                row, low, high = index[line, second], starts[column], starts[column + 1]
                if column >= head:
                    low += row - head
                while column < head and rows[low] != row:
                    middle = (low + high) // 2
                    low, high = (middle, high) if rows[middle] <= row else (low, middle)
                slots[line, pair] = low
                pair += 1


@kernel
def add_outer_products(slots: Array, lines: Floats, weights: Floats, values: Floats) -> None:
    """Add each line's weighted outer product to the matrix."""
    for line in range(len(lines)):
        pair = 0
        for first in range(lines.shape[1]):
            scaled = weights[line] * lines[line, first]
            for second in range(first, lines.shape[1]):
                values[slots[line, pair]] += scaled * lines[line, second]
                pair += 1


@kernel
def multiply_lines(slots: Array, lines: Floats, values: Floats, products: Floats) -> None:
    """Add the symmetric matrix's product with each line, at that line's own places."""
    for line in range(len(lines)):
        pair = 0
        for first in range(lines.shape[1]):
            total = values[slots[line, pair]] * lines[line, first]
            pair += 1
            for second in range(first + 1, lines.shape[1]):
                value = values[slots[line, pair]]
                total += value * lines[line, second]
                products[line, second] += value * lines[line, first]
                pair += 1
            products[line, first] += total


@kernel
def factor_head(starts: Array, rows: Array, head: int, values: Floats) -> None:
    """Factor the sparse columns in place, which leaves the tail its Schur complement."""
    for column in range(head):
        start, stop = starts[column], starts[column + 1]
        pivot = values[start] ** 0.5
        for entry in range(start, stop):
            values[entry] /= pivot
        for first in range(start + 1, stop):
            scale, slot = values[first], starts[rows[first]]
            if rows[first] >= head:
                for second in range(first, stop):
                    values[slot + rows[second] - head] -= scale * values[second]
                continue
            for second in range(first, stop):
                while rows[slot] != rows[second]:
                    slot += 1
                values[slot] -= scale * values[second]


@kernel
def invert_head(starts: Array, rows: Array, head: int, factor: Floats, inverse: Floats) -> None:
    """Fill in the inverse where the sparse columns have entries (Takahashi, Fagan and Chin 1973).

    `inverse` comes with its tail done and zeros before it.
    """
    for column in range(head - 1, -1, -1):
        start, stop = starts[column], starts[column + 1]
        for first in range(start + 1, stop):
            scale, slot, is_dense = factor[first], starts[rows[first]], rows[first] >= head
            total = scale * inverse[slot + rows[first] - head if is_dense else slot]
            for second in range(first + 1, stop):
                while not is_dense and rows[slot] != rows[second]:
                    slot += 1
                value = inverse[slot + rows[second] - head if is_dense else slot]
                total += value * factor[second]
                inverse[second] -= value * scale
            inverse[first] -= total
        diagonal = 1 / factor[start]
        for entry in range(start + 1, stop):
            inverse[entry] /= factor[start]
            diagonal -= inverse[entry] * factor[entry]
        inverse[start] = diagonal / factor[start]


@kernel
def solve_forward(starts: Array, rows: Array, head: int, factor: Floats, sides: Floats) -> None:
    """Forward substitution through the sparse columns, for each line of `sides`."""
    for side in sides:
        for column in range(head):
            solved = side[column] / factor[starts[column]]
            side[column] = solved
            for entry in range(starts[column] + 1, starts[column + 1]):
                side[rows[entry]] -= factor[entry] * solved


@kernel
def solve_backward(starts: Array, rows: Array, head: int, factor: Floats, sides: Floats) -> None:
    """Back substitution through the sparse columns, for each line of `sides`."""
    for side in sides:
        for column in range(head - 1, -1, -1):
            total = side[column]
            for entry in range(starts[column] + 1, starts[column + 1]):
                total -= factor[entry] * side[rows[entry]]
            side[column] = total / factor[starts[column]]


@kernel
def gather(index: Array, lines: Floats, vectors: Floats, products: Floats) -> None:
    """Write the product of each of `vectors` with every line."""
    for vector in range(len(vectors)):
        for line in range(len(lines)):
            total = 0.0
            for entry in range(lines.shape[1]):
                total += lines[line, entry] * vectors[vector, index[line, entry]]
            products[vector, line] = total


@kernel
def scatter(index: Array, lines: Floats, weights: Floats, sums: Floats) -> None:
    """Add up the lines, once with each set of `weights`."""
    for vector in range(len(weights)):
        for line in range(len(lines)):
            weight = weights[vector, line]
            for entry in range(lines.shape[1]):
                sums[vector, index[line, entry]] += lines[line, entry] * weight
