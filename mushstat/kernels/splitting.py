"""The search for a node's best split: the one that most lowers the squared error.

On one-hot targets that is Gini impurity, so one search serves classes and numbers. A node's entries
are tallied by level, so no column is ever sorted: a number's levels are its distinct values.
Indices in hot loops are unsigned, which spares numba's test for negative ones.

`targets` is None for unweighted classes. numba then drops the branches that read it, so they cost
those trees neither time nor compiling.
"""

import numpy as np

from mushstat.arrays import Array, Floats
from mushstat.kernels.compiling import step, trailing_zeros
from mushstat.kernels.walking import CUT, LEAF
from mushstat.kernels.workspace import (
    COUNT,
    WEIGHT,
    Limits,
    Record,
    Sample,
    Scratch,
    Tally,
    Targets,
)

U = np.uint64

TIE = 1e-12
POWER_STEPS = 2


@step
def draw(state: Record, bound: int) -> int:
    """A whole number below `bound`, from the SplitMix64 generator."""
    state.random += U(0x9E3779B97F4A7C15)
    bits = state.random
    bits = (bits ^ (bits >> U(30))) * U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> U(27))) * U(0x94D049BB133111EB)
    return int(np.int64(((bits >> U(32)) * U(bound)) >> U(32)))


@step
def read_bin(bins: Array, first: np.uint64, width: np.uint64, entry: np.uint32) -> np.uint64:
    """An entry's bin, in the column whose bins take `width` bits each from bit `first`."""
    bit = first + entry * width
    return U(bins[bit >> U(5)] >> (bit & U(31))) & ((U(1) << width) - U(1))


@step
def mark(marks: Array, level: np.uint64) -> None:
    """Put a level in a set: a bit for each level, and at the far end a bit for each used word."""
    word = level >> U(6)
    marks[word] |= U(1) << (level & U(63))
    marks[U(len(marks) - 1) - (word >> U(6))] |= U(1) << (word & U(63))


@step
def drain(marks: Array, n_levels: int, levels: Array) -> int:
    """Empty the set into `levels`, ascending, and say how many it held."""
    place = 0
    for block in range((n_levels + 4095) >> 12):
        words, marks[U(len(marks) - 1 - block)] = marks[U(len(marks) - 1 - block)], 0
        while words:
            word = U(block << 6) + trailing_zeros(words)
            words &= words - U(1)
            bits, marks[word] = marks[word], 0
            while bits:
                levels[U(place)] = (word << U(6)) + trailing_zeros(bits)
                bits &= bits - U(1)
                place += 1
    return place


@step
def _size(
    tally: Tally, targets: Targets | None, slot: np.uint64, n_labels: int
) -> tuple[int, float]:
    """The number of cases and their weight, at the level whose sums begin at `slot`."""
    if targets is not None:
        return tally.sums[slot + U(COUNT)], tally.sums[slot + U(WEIGHT)]
    count = tally.sums[slot + tally.labels[0]] + tally.sums[slot + tally.labels[1]]
    for label in tally.labels[2:n_labels]:
        count += tally.sums[slot + label]
    return count, count


@step
def _add(
    sums: Array,
    targets: Targets | None,
    shift: np.uint64,
    slot: np.uint64,
    i: int,
    count: int,
) -> None:
    """Add the node's entry at place `i` to its bin."""
    if targets is None:
        sums[slot] += count
    else:
        first = slot >> shift << shift
        sums[first + U(COUNT)] += count
        sums[first + U(WEIGHT)] += targets.by_place[i, 0]
        sums[slot] += targets.by_place[i, 1]


@step
def _tally(
    sample: Sample,
    targets: Targets | None,
    scratch: Scratch,
    tally: Tally,
    task: Record,
    column: int,
) -> int:
    """Sum the node's entries by bin, list the levels that have any, and say how many do."""
    n_levels = sample.first_value[column + 1] - sample.first_value[column]
    shift, span = U(sample.shift), range(U(task.start), U(task.end))
    first, width = sample.places[column, 0], sample.places[column, 1]
    if n_levels << sample.shift > 4 * (task.end - task.start):
        for i in span:
            slot = read_bin(sample.bins, first, width, scratch.entries[i])
            _add(tally.sums, targets, shift, slot, i, scratch.counts[i])
            mark(tally.marks, slot >> shift)
        return drain(tally.marks, n_levels, tally.levels)
    for i in span:
        slot = read_bin(sample.bins, first, width, scratch.entries[i])
        _add(tally.sums, targets, shift, slot, i, scratch.counts[i])
    found = 0
    for level in range(U(n_levels)):
        tally.levels[U(found)] = level
        found += _size(tally, targets, level << shift, task.n_labels)[0] > 0
    return found


@step
def _key_by_component(
    tally: Tally, targets: Targets | None, shift: int, n_levels: int, total: Floats, task: Record
) -> None:
    """Score the levels on the first principal component of their class shares.

    The power iteration starts from the class whose share differs most between the levels.
    """
    axis, image, labels = tally.by_label[0], tally.by_label[1], tally.labels[: task.n_labels]
    for j in range(n_levels):
        tally.weights[j] = _size(tally, targets, U(tally.levels[j] << shift), task.n_labels)[1]
    for turn in range(POWER_STEPS + 1):
        for label in labels:
            image[label] = 0.0
        for j in range(n_levels):
            slot, weight, key = U(tally.levels[j] << shift), tally.weights[j], tally.keys[j]
            share = weight / task.weight
            for label in labels:
                excess = tally.sums[slot + label] - share * total[label]
                image[label] += excess * (key if turn else excess / weight)
        top = labels[0]
        for label in labels:
            top = label if abs(image[label]) > abs(image[top]) else top
        for label in labels:
            axis[label] = image[label] / image[top] if turn and image[top] else 1.0 * (label == top)
        for j in range(n_levels):
            slot, key = U(tally.levels[j] << shift), 0.0
            for label in labels:
                key += tally.sums[slot + label] * axis[label]
            tally.keys[j] = key / tally.weights[j]


@step
def _sort_levels(levels: Array, keys: Floats, n_levels: int) -> None:
    """Shell sort by key: an insertion sort for a few levels, and quick enough for thousands."""
    gap = 1
    while gap * 9 < n_levels:
        gap = gap * 3 + 1
    while gap:
        for j in range(gap, n_levels):
            level, key, place = levels[U(j)], keys[U(j)], j
            while place >= gap and keys[U(place - gap)] > key:
                levels[U(place)], keys[U(place)] = levels[U(place - gap)], keys[U(place - gap)]
                place -= gap
            levels[U(place)], keys[U(place)] = level, key
        gap //= 3


@step
def _scan(
    tally: Tally,
    targets: Targets | None,
    shift: int,
    n_levels: int,
    total: Floats,
    task: Record,
    least: int,
) -> tuple[float, int]:
    """The best gain from sending the first few levels left, and how many; 0 if none may go.

    The gain is the fall in squared error, ``sum((l * n - t * m) ** 2) / (n * m * (n - m))``, where
    m of the weight n goes left, and l of an output's sum t. This form loses no digits.
    """
    by_label, labels = tally.by_label[1], tally.labels[: task.n_labels]
    size, left, n_cases, best, n_left = task.weight, 0.0, 0.0, -1.0, 0
    most = task.count - least
    for label in labels:
        by_label[label] = 0.0
    for j in range(n_levels - 1):
        slot, squares = U(tally.levels[j] << shift), 0.0
        count, weight = _size(tally, targets, slot, task.n_labels)
        n_cases, left = n_cases + count, left + weight
        for label in labels:
            by_label[label] += tally.sums[slot + label]
            excess = by_label[label] * size - total[label] * left
            squares += excess * excess
        gain = squares / _spread(targets, size, left)
        if (gain > best * (1 + TIE)) & (n_cases >= least) & (n_cases <= most):
            best, n_left = gain, j + 1
    return best, n_left


@step
def _scan_one(
    tally: Tally,
    targets: Targets | None,
    shift: int,
    n_levels: int,
    total: Floats,
    task: Record,
    least: int,
) -> tuple[float, int]:
    """`_scan` for a number, or for two classes, whose excesses are equal and opposite."""
    label, n_outputs = tally.labels[task.n_labels - 1], float(task.n_labels)
    size, left, n_cases, summed, best, n_left = task.weight, 0.0, 0.0, 0.0, -1.0, 0
    most = task.count - least
    for j in range(n_levels - 1):
        slot = U(tally.levels[j] << shift)
        count, weight = _size(tally, targets, slot, 2)
        n_cases, left, summed = n_cases + count, left + weight, summed + tally.sums[slot + label]
        excess = summed * size - total[label] * left
        gain = n_outputs * excess * excess / _spread(targets, size, left)
        if (gain > best * (1 + TIE)) & (n_cases >= least) & (n_cases <= most):
            best, n_left = gain, j + 1
    return best, n_left


@step
def _spread(targets: Targets | None, size: float, left: float) -> float:
    """The gain's denominator. Real weights can be so unequal that the right side's rounds to 0."""
    if targets is not None and left >= size:
        return np.inf
    return size * left * (size - left)


@step
def _keep(
    scratch: Scratch, tally: Tally, targets: Targets | None, shift: int, task: Record
) -> None:
    """Save the levels of a new best split, and the cases that its left child would count."""
    split, left = scratch.split[0], scratch.totals[scratch.state[0].nodes]
    for j in range(split.n_levels):
        scratch.chosen[j] = tally.levels[j]
    for label in range(len(left)):
        left[label] = 0.0
    for k in range(task.n_labels if targets is None else 1):
        counted = tally.labels[U(k)] if targets is None else np.uint32(COUNT)
        for j in range(split.n_left):
            left[counted] += tally.sums[U(tally.levels[j] << shift) + counted]


@step
def _try_column(
    sample: Sample,
    targets: Targets | None,
    limits: Limits,
    scratch: Scratch,
    tally: Tally,
    task: Record,
    column: int,
) -> bool:
    """Keep the column's best split if it is the best so far, and say whether the column varies."""
    n_levels, split = _tally(sample, targets, scratch, tally, task, column), scratch.split[0]
    total, shift = scratch.totals[task.node], sample.shift
    if n_levels > 2 and sample.kinds[column] != CUT:
        if task.n_labels > 2:
            _key_by_component(tally, targets, shift, n_levels, total, task)
        else:
            for j in range(n_levels):
                slot = U(tally.levels[j] << shift)
                summed = tally.sums[slot + tally.labels[task.n_labels - 1]]
                tally.keys[j] = summed / _size(tally, targets, slot, 2)[1]
        _sort_levels(tally.levels, tally.keys, n_levels)
    if task.n_labels > 2:
        gain, n_left = _scan(tally, targets, shift, n_levels, total, task, limits.min_leaf)
    else:
        gain, n_left = _scan_one(tally, targets, shift, n_levels, total, task, limits.min_leaf)
    wins_ties = not limits.random_ties and column < split.column
    if n_left and (gain >= split.gain * (1 - TIE) if wins_ties else gain > split.gain * (1 + TIE)):
        split.gain, split.column, split.n_left, split.n_levels = gain, column, n_left, n_levels
        _keep(scratch, tally, targets, shift, task)
    for label in tally.labels[: task.n_labels]:
        for j in range(n_levels):
            slot = U(tally.levels[j] << shift)
            tally.sums[slot + label] = 0
            if targets is not None:
                tally.sums[slot + U(COUNT)] = tally.sums[slot + U(WEIGHT)] = 0
    return n_levels > 1


@step
def search(
    sample: Sample,
    targets: Targets | None,
    limits: Limits,
    scratch: Scratch,
    tally: Tally,
    task: Record,
) -> None:
    """Try `mtry` predictors drawn without replacement, and more until one can split the node.

    A predictor that is known to be constant counts as drawn, and costs nothing.
    """
    order, split = scratch.predictors, scratch.split[0]
    place, idle, n_drawn = task.n_constant, task.n_constant, 0
    while place < len(order) and (n_drawn < limits.mtry or split.column == LEAF):
        n_drawn += 1
        pick = place + draw(scratch.state[0], idle + len(order) - place) - idle
        if pick < place:
            idle -= 1
            continue
        predictor, varies = order[pick], False
        order[pick], order[place] = order[place], predictor
        for column in range(sample.first_column[predictor], sample.first_column[predictor + 1]):
            varies |= _try_column(sample, targets, limits, scratch, tally, task, column)
        if not varies:
            order[place], order[task.n_constant] = order[task.n_constant], predictor
            task.n_constant += 1
        place += 1
