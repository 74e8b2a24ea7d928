"""The search of a tree of boxes for a row's nearest cases, ties included."""

import math
from typing import Any, NamedTuple

from numba import types
from numba.extending import intrinsic

from mushstat.arrays import Floats, Ints
from mushstat.kernels.compiling import kernel, step

# Squared distances this close, in ratio, differ only by rounding and count as tied.
TIED = 1 + 1e-9


class Points(NamedTuple):
    """Rows in the space of the distance, each array with a line for each word or axis.

    `bits` (uint64) has a bit for each level of the unordered factors. A squared difference in
    `axes` counts for at most that axis's cap: 1 for the codes of a factor too wide for bits.
    """

    bits: Ints
    axes: Floats


class Tree(NamedTuple):
    """Nested runs of the training rows, by node.

    A node's children are `child` and the next; a leaf has 0. `levels` has the bits of all of its
    rows, and `low` and `high` bound their axes.
    """

    start: Ints
    stop: Ints
    child: Ints
    levels: Ints
    low: Floats
    high: Floats


class Cases(NamedTuple):
    """The training rows in the tree's order, their cases by class and in all, and the axes' caps."""

    points: Points
    counts: Floats
    totals: Floats
    caps: Floats


class Queue(NamedTuple):
    """A buffer of rows or nodes, each with a squared distance."""

    item: Ints
    distance: Floats


class Scratch(NamedTuple):
    """Buffers: nodes to visit, rows that may vote, a heap of the nearest, and plain distances."""

    pending: Queue
    found: Queue
    heap: Queue
    distances: Floats
    radii: Floats


class Search(NamedTuple):
    """How far one row's search has got. No row beyond `limit` can vote."""

    n_found: int
    n_heap: int
    heap_cases: float
    limit: float


@intrinsic  # type: ignore[untyped-decorator]
def _count_bits(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, words: builder.ctpop(words[0])


@step
def _box_distance(tree: Tree, node: int, bits: Ints, axes: Floats, caps: Floats) -> float:
    """A squared distance that none of the node's rows is nearer than."""
    total = 0.0
    for word in range(len(bits)):
        total += _count_bits(bits[word] & ~tree.levels[node, word])
    for axis in range(len(axes)):
        below, above = tree.low[node, axis] - axes[axis], axes[axis] - tree.high[node, axis]
        gap = below if below > above else above
        square = gap * gap if gap > 0 else 0.0
        total += square if square < caps[axis] else caps[axis]
    return total


@step
def _measure(cases: Cases, start: int, bits: Ints, axes: Floats, distances: Floats) -> None:
    """Write the squared distances to a run of rows, in loops that compile to vector code."""
    for row in range(len(distances)):
        distances[row] = 0.0
    for word in range(len(bits)):
        own, others = bits[word], cases.points.bits[word, start:]
        for row in range(len(distances)):
            distances[row] += _count_bits(own & ~others[row])
    for axis in range(len(axes)):
        value, cap, values = axes[axis], cases.caps[axis], cases.points.axes[axis, start:]
        for row in range(len(distances)):
            square = (values[row] - value) * (values[row] - value)
            distances[row] += square if square < cap else cap


@step
def _add(heap: Queue, size: int, row: int, distance: float) -> None:
    """Add a row to a heap that has its farthest first."""
    place = size
    while place > 0 and heap.distance[(place - 1) >> 1] < distance:
        parent = (place - 1) >> 1
        heap.item[place], heap.distance[place] = heap.item[parent], heap.distance[parent]
        place = parent
    heap.item[place], heap.distance[place] = row, distance


@step
def _drop_farthest(heap: Queue, size: int) -> None:
    """Remove the heap's first row; `size` is what it has left."""
    place, child = 0, 1
    while child < size:
        child += heap.distance[child + 1] > heap.distance[child]
        if heap.distance[child] <= heap.distance[size]:
            break
        heap.item[place], heap.distance[place] = heap.item[child], heap.distance[child]
        place, child = child, 2 * child + 1
    heap.item[place], heap.distance[place] = heap.item[size], heap.distance[size]


@step
def _collect(
    totals: Floats, start: int, distances: Floats, k: float, scratch: Scratch, search: Search
) -> Search:
    """Note the rows of a run that may vote, and keep in the heap the fewest that hold k cases."""
    found, heap = scratch.found, scratch.heap
    n_found, n_heap, heap_cases, limit = search
    for offset in range(len(distances)):
        row, distance = start + offset, distances[offset]
        if distance > limit:
            continue
        found.item[n_found], found.distance[n_found] = row, distance
        n_found += 1
        if heap_cases < k or distance < heap.distance[0]:
            _add(heap, n_heap, row, distance)
            n_heap, heap_cases = n_heap + 1, heap_cases + totals[row]
            while heap_cases - totals[heap.item[0]] >= k:
                n_heap, heap_cases = n_heap - 1, heap_cases - totals[heap.item[0]]
                _drop_farthest(heap, n_heap)
            if heap_cases >= k:
                limit = heap.distance[0] * TIED
    return Search(n_found, n_heap, heap_cases, limit)


@step
def _tally(cases: Cases, ks: Floats, scratch: Scratch, search: Search, votes: Floats) -> None:
    """Add each found row's cases to the votes of the smallest k that reaches it."""
    found, heap, radii = scratch.found, scratch.heap, scratch.radii
    n_found, n_heap, heap_cases, limit = search
    for place in range(len(ks) - 1, -1, -1):
        while heap_cases - cases.totals[heap.item[0]] >= ks[place]:
            n_heap, heap_cases = n_heap - 1, heap_cases - cases.totals[heap.item[0]]
            _drop_farthest(heap, n_heap)
        radii[place] = heap.distance[0] * TIED
    for entry in range(n_found):
        if found.distance[entry] <= limit:
            place = 0
            for radius in radii:
                place += radius < found.distance[entry]
            for label in range(votes.shape[1]):
                votes[place, label] += cases.counts[found.item[entry], label]


@kernel
def count_votes(
    tree: Tree, cases: Cases, queries: Points, ks: Floats, scratch: Scratch, votes: Floats
) -> int:
    """Fill `votes`, by query, k and class, with the cases that each k adds to the one before.

    `queries` has a line for each row. `ks` ascend and do not exceed the cases. Returns how many
    distances it measured.
    """
    pending, measured = scratch.pending, 0
    for query in range(len(votes)):
        bits, axes = queries.bits[query], queries.axes[query]
        search, n_pending = Search(0, 0, 0.0, math.inf), 1
        pending.item[0], pending.distance[0] = 0, 0.0
        while n_pending:
            n_pending -= 1
            node = pending.item[n_pending]
            if pending.distance[n_pending] > search.limit:
                continue
            start, child = tree.start[node], tree.child[node]
            if child:
                first = _box_distance(tree, child, bits, axes, cases.caps)
                second = _box_distance(tree, child + 1, bits, axes, cases.caps)
                # The nearer child goes on top, to tighten the limit early.
                one, other = n_pending + (first <= second), n_pending + (first > second)
                pending.item[one], pending.distance[one] = child, first
                pending.item[other], pending.distance[other] = child + 1, second
                n_pending += 2
            else:
                distances = scratch.distances[: tree.stop[node] - start]
                _measure(cases, start, bits, axes, distances)
                search = _collect(cases.totals, start, distances, ks[-1], scratch, search)
                measured += len(distances)
        _tally(cases, ks, scratch, search, votes[query])
    return measured
