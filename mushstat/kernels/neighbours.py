"""The search of a tree of boxes for a row's nearest cases, ties included."""

import math
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.kernels.compiling import count_bits, kernel, step

# Squared distances this close, in ratio, differ only by rounding and count as tied.
TIED = 1 + 1e-9
# The least ratio that makes any number larger.
NEXT = 1 + 2**-52
WORD = 64
ONE = np.uint64(1)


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


class Reference(NamedTuple):
    """The training rows in the tree's order, with their votes and cases; the axes' caps."""

    points: Points
    sums: Floats
    counts: Floats
    caps: Floats


class Screen(NamedTuple):
    """Squared distances along the axes by query and row (float32); each query's worst error."""

    distances: Floats
    error: Floats


class Queue(NamedTuple):
    """A buffer of rows or nodes (uint32), each with a squared distance."""

    item: Ints
    distance: Floats


class Scratch(NamedTuple):
    """Buffers: the nodes to visit, the rows that may vote, and the distances to a run of rows."""

    pending: Queue
    found: Queue
    distances: Floats


class Search(NamedTuple):
    """How far one row's search has got. No row beyond `limit` can vote.

    Tightening the limit takes a pass over the rows found, so it waits until there are `n_due`.
    """

    n_found: int
    n_due: int
    limit: float


@step
def _box_distance(tree: Tree, node: int, bits: Ints, axes: Floats, caps: Floats) -> float:
    """A squared distance that none of the node's rows is nearer than."""
    total = 0.0
    for word in range(len(bits)):
        total += count_bits(bits[word] & ~tree.levels[node, word])
    for axis in range(len(axes)):
        below, above = tree.low[node, axis] - axes[axis], axes[axis] - tree.high[node, axis]
        gap = below if below > above else above
        square = gap * gap if gap > 0 else 0.0
        total += square if square < caps[axis] else caps[axis]
    return total


@step
def _measure(reference: Reference, start: int, bits: Ints, axes: Floats, distances: Floats) -> None:
    """Add the squared distances to a run of rows, in loops that compile to vector code."""
    for word in range(len(bits)):
        own, others = bits[word], reference.points.bits[word, start:]
        for row in range(len(distances)):
            distances[row] += count_bits(own & ~others[row])
    for axis in range(len(axes)):
        value, cap, values = axes[axis], reference.caps[axis], reference.points.axes[axis, start:]
        for row in range(len(distances)):
            square = (values[row] - value) * (values[row] - value)
            distances[row] += square if square < cap else cap


@step
def _distance(reference: Reference, row: int, bits: Ints, axes: Floats) -> float:
    """The squared distance to one row, where no axis has a cap."""
    total = 0.0
    for word in range(len(bits)):
        total += count_bits(bits[word] & ~reference.points.bits[word, row])
    for axis in range(len(axes)):
        total += (reference.points.axes[axis, row] - axes[axis]) ** 2
    return total


@step
def _partition(
    found: Queue, counts: Floats, low: int, high: int, bound: float
) -> tuple[int, float]:
    """Move the rows nearer than `bound` to the front; return where they end, and their cases."""
    items, distances = found.item[low:high], found.distance[low:high]
    end, cases = 0, 0.0
    for place in range(len(items)):
        # Swapping every row is quicker than a branch that cannot be predicted.
        item, distance = items[place], distances[place]
        items[place], distances[place] = items[end], distances[end]
        items[end], distances[end] = item, distance
        end += distance < bound
        cases += counts[item] * (distance < bound)
    return low + end, cases


@step
def _kth_distance(found: Queue, counts: Floats, n_found: int, k: float) -> float:
    """The distance of the k-th nearest case found, by quickselect; infinite if there are fewer."""
    low, high = 0, n_found
    while low < high:
        pivot: float = found.distance[(low + high) >> 1]
        end, cases = _partition(found, counts, low, high, pivot)
        if cases >= k:
            high = end
            continue
        if end == low:
            end, cases = _partition(found, counts, low, high, _past(pivot, NEXT))
            if cases >= k:
                return pivot
        low, k = end, k - cases
    return math.inf


@step
def _past(distance: float, ratio: float) -> float:
    """A bound that this distance is strictly nearer than, even if it is zero."""
    return distance * ratio + 1e-300


@step
def _collect(found: Queue, start: int, distances: Floats, search: Search) -> Search:
    """Note the rows of a run that are within the limit."""
    n_found, n_due, limit = search
    for first in range(0, len(distances), WORD):
        # Few rows are near, so they are marked in a word by vector code, then visited by bit.
        part, near = distances[first : first + WORD], np.uint64(0)
        for offset in range(len(part)):
            near |= np.uint64(part[offset] < limit) << np.uint64(offset)
        while near:
            offset = count_bits(~near & (near - ONE))
            found.item[n_found], found.distance[n_found] = start + first + offset, part[offset]
            n_found, near = n_found + 1, near & (near - ONE)
    return Search(n_found, n_due, limit)


@step
def _tighten(found: Queue, counts: Floats, n_found: int, k: float, slack: float) -> Search:
    """Set the limit just past the k-th nearest case so far, and put the rows within it first."""
    limit = _past(_kth_distance(found, counts, n_found, k), TIED) + slack
    n_kept, _ = _partition(found, counts, 0, n_found, limit)
    return Search(n_kept, n_kept + n_kept // 2 + 1, limit)


@step
def _tally(reference: Reference, ks: Floats, found: Queue, n_found: int, votes: Floats) -> None:
    """Add each found row's sums to the votes of the smallest k that reaches it."""
    counts = reference.counts
    for place in range(len(ks), -1, -1):
        n_kept = _tighten(found, counts, n_found, ks[place - 1], 0.0).n_found if place else 0
        if place < len(ks):
            for row in found.item[n_kept:n_found]:
                for label in range(votes.shape[1]):
                    votes[place, label] += reference.sums[row, label]
        n_found = n_kept


@step
def _open(tree: Tree, node: int, query: Points, caps: Floats, pending: Queue, top: int) -> None:
    """Stack a node's children, the nearer on top to tighten the limit early."""
    child = tree.child[node]
    first = _box_distance(tree, child, query.bits, query.axes, caps)
    second = _box_distance(tree, child + 1, query.bits, query.axes, caps)
    one, other = top + (first <= second), top + (first > second)
    pending.item[one], pending.distance[one] = child, first
    pending.item[other], pending.distance[other] = child + 1, second


@kernel
def search_tree(
    tree: Tree, reference: Reference, queries: Points, ks: Floats, scratch: Scratch, votes: Floats
) -> int:
    """Fill `votes`, by query, k and sum, with what each k adds to the one before.

    `queries` has a line for each row, and `ks` ascend. Returns how many distances it measured.
    """
    pending, found, measured = scratch.pending, scratch.found, 0
    for line in range(len(votes)):
        query = Points(queries.bits[line], queries.axes[line])
        search, n_pending = Search(0, 1, math.inf), 1
        pending.item[0], pending.distance[0] = 0, 0.0
        while n_pending:
            n_pending -= 1
            node = pending.item[n_pending]
            if pending.distance[n_pending] > search.limit:
                continue
            if tree.child[node]:
                _open(tree, node, query, reference.caps, pending, n_pending)
                n_pending += 2
                continue
            start = tree.start[node]
            distances = scratch.distances[: tree.stop[node] - start]
            for row in range(len(distances)):
                distances[row] = 0.0
            _measure(reference, start, query.bits, query.axes, distances)
            measured += len(distances)
            search = _collect(found, start, distances, search)
            if search.n_found >= search.n_due:
                search = _tighten(found, reference.counts, search.n_found, ks[-1], 0.0)
        _tally(reference, ks, found, search.n_found, votes[line])
    return measured


@kernel
def search_screened(
    screen: Screen,
    reference: Reference,
    queries: Points,
    ks: Floats,
    scratch: Scratch,
    votes: Floats,
) -> None:
    """As `search_tree`, but shortlisting from all the rows by rough distances along the axes."""
    found, run = scratch.found, len(scratch.distances)
    for line in range(len(votes)):
        bits, axes, slack = queries.bits[line], queries.axes[line], 2 * screen.error[line]
        search = Search(0, 1, math.inf)
        for start in range(0, len(reference.counts), run):
            rough = screen.distances[line, start : start + run]
            distances = scratch.distances[: len(rough)]
            for row in range(len(rough)):
                distances[row] = abs(rough[row])
            _measure(reference, start, bits, axes[:0], distances)
            search = _collect(found, start, distances, search)
            if search.n_found >= search.n_due:
                search = _tighten(found, reference.counts, search.n_found, ks[-1], slack)
        for place in range(search.n_found):
            found.distance[place] = _distance(reference, found.item[place], bits, axes)
        _tally(reference, ks, found, search.n_found, votes[line])
