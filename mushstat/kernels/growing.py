"""Growing CART trees on counts.

A node's lines are tallied by level and class, so no column is ever sorted: a number's levels are
its distinct values. Indices in hot loops are unsigned, which spares numba's test for negative ones.
"""

from typing import Any, TypeAlias

import numpy as np

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.kernels.compiling import kernel, step, trailing_zeros
from mushstat.kernels.walking import CUT, LEAF, MASK, Trees
from mushstat.kernels.workspace import Limits, Sample, Scratch, Tally

Record: TypeAlias = Any
U = np.uint64

TIE = 1e-12
POWER_STEPS = 2


@step
def _draw(state: Record, bound: int) -> int:
    """A whole number below `bound`, from the SplitMix64 generator."""
    state.random += U(0x9E3779B97F4A7C15)
    bits = state.random
    bits = (bits ^ (bits >> U(30))) * U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> U(27))) * U(0x94D049BB133111EB)
    return int(np.int64(((bits >> U(32)) * U(bound)) >> U(32)))


@kernel
def redraw(line_of_case: Array, state: Array, weights: Ints) -> None:
    """Add a bootstrap of the cases to each row of `weights`, which has a column for each line."""
    for tree in range(len(weights)):
        for _ in range(len(line_of_case)):
            weights[tree, line_of_case[U(_draw(state[0], len(line_of_case)))]] += 1


@step
def _bin(bins: Array, first: np.uint64, width: np.uint64, line: np.uint32) -> np.uint64:
    bit = first + line * width
    return U(bins[bit >> U(5)] >> (bit & U(31))) & ((U(1) << width) - U(1))


@step
def _mark(marks: Array, level: np.uint64) -> None:
    """Put a level in a set: a bit for each level, and at the far end a bit for each used word."""
    word = level >> U(6)
    marks[word] |= U(1) << (level & U(63))
    marks[U(len(marks) - 1) - (word >> U(6))] |= U(1) << (word & U(63))


@step
def _drain(marks: Array, n_levels: int, levels: Array) -> int:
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
def _tally(sample: Sample, scratch: Scratch, tally: Tally, task: Record, column: int) -> int:
    """Count the node's cases by bin, list the levels that have any, and say how many do."""
    n_levels = sample.first_value[column + 1] - sample.first_value[column]
    shift, span = U(sample.shift), range(U(task.start), U(task.end))
    first, width = sample.places[column, 0], sample.places[column, 1]
    if n_levels << sample.shift > 4 * (task.end - task.start):
        for i in span:
            slot = _bin(sample.bins, first, width, scratch.lines[i])
            tally.counts[slot] += scratch.weights[i]
            _mark(tally.marks, slot >> shift)
        return _drain(tally.marks, n_levels, tally.levels)
    for i in span:
        tally.counts[_bin(sample.bins, first, width, scratch.lines[i])] += scratch.weights[i]
    found = 0
    for level in range(U(n_levels)):
        cases = tally.counts[(level << shift) + tally.classes[0]]
        for k in range(1, task.n_classes):
            cases |= tally.counts[(level << shift) + tally.classes[U(k)]]
        tally.levels[U(found)] = level
        found += cases > 0
    return found


@step
def _key_by_component(tally: Tally, shift: int, n_levels: int, total: Floats, task: Record) -> None:
    """Score the levels on the first principal component of their class shares.

    The power iteration starts from the class whose share differs most between the levels.
    """
    axis, pull, classes = tally.by_class[0], tally.by_class[1], tally.classes[: task.n_classes]
    for turn in range(POWER_STEPS + 2):
        for label in classes:
            pull[label] = 0.0
        for j in range(n_levels):
            slot, cases, key = U(tally.levels[j] << shift), 0, 0.0
            for label in classes:
                cases += tally.counts[slot + label]
                key += tally.counts[slot + label] * axis[label]
            tally.keys[j], share = key / cases, cases / task.cases
            for label in classes:
                excess = tally.counts[slot + label] - share * total[label]
                pull[label] += excess * (tally.keys[j] if turn else excess / cases)
        top = classes[0]
        for label in classes:
            top = label if abs(pull[label]) > abs(pull[top]) else top
        for label in classes:
            axis[label] = pull[label] / pull[top] if turn and pull[top] else 1.0 * (label == top)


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
def _scan_two(
    tally: Tally, shift: int, n_levels: int, total: Floats, task: Record, least: int
) -> tuple[float, int]:
    """`_scan` for a node with two classes, whose excesses are equal and opposite."""
    other, event = tally.classes[0], tally.classes[1]
    size, left, events, best, n_left = task.cases, 0.0, 0.0, -1.0, 0
    for j in range(n_levels - 1):
        slot = U(tally.levels[j] << shift)
        left += tally.counts[slot + other] + tally.counts[slot + event]
        events += tally.counts[slot + event]
        excess = events * size - total[event] * left
        gain = 2 * excess * excess / (size * left * (size - left))
        if (gain > best * (1 + TIE)) & (left >= least) & (size - left >= least):
            best, n_left = gain, j + 1
    return best, n_left


@step
def _scan(
    tally: Tally, shift: int, n_levels: int, total: Floats, task: Record, least: int
) -> tuple[float, int]:
    """The best gain from sending the first few levels left, and how many; 0 if none may go.

    The gain is the fall in cases times impurity, ``sum((l * n - t * m) ** 2) / (n * m * (n - m))``
    where m of n cases go left, l of a class's t among them. This form loses no digits.
    """
    by_class, classes = tally.by_class[1], tally.classes[: task.n_classes]
    size, left, best, n_left = task.cases, 0.0, -1.0, 0
    for label in classes:
        by_class[label] = 0.0
    for j in range(n_levels - 1):
        slot, cases, squares = U(tally.levels[j] << shift), 0, 0.0
        for label in classes:
            cases += tally.counts[slot + label]
        left += cases
        for label in classes:
            by_class[label] += tally.counts[slot + label]
            excess = by_class[label] * size - total[label] * left
            squares += excess * excess
        gain = squares / (size * left * (size - left))
        if (gain > best * (1 + TIE)) & (left >= least) & (size - left >= least):
            best, n_left = gain, j + 1
    return best, n_left


@step
def _keep(scratch: Scratch, tally: Tally, shift: int, split: Record, task: Record) -> None:
    """Save the levels of a new best split, and what its left child would hold."""
    left = scratch.totals[scratch.state[0].nodes]
    for j in range(split.n_levels):
        scratch.chosen[j] = tally.levels[j]
    for label in range(len(left)):
        left[label] = 0.0
    for label in tally.classes[: task.n_classes]:
        for j in range(split.n_left):
            left[label] += tally.counts[U(tally.levels[j] << shift) + label]


@step
def _try_column(
    sample: Sample, limits: Limits, scratch: Scratch, tally: Tally, task: Record, column: int
) -> bool:
    """Keep the column's best split if it is the best so far, and say whether the column varies."""
    n_levels, split = _tally(sample, scratch, tally, task, column), scratch.split[0]
    total, shift = scratch.totals[task.node], sample.shift
    if n_levels > 2 and sample.kinds[column] != CUT:
        if task.n_classes > 2:
            _key_by_component(tally, shift, n_levels, total, task)
        else:
            for j in range(n_levels):
                slot = U(tally.levels[j] << shift)
                events = tally.counts[slot + tally.classes[1]]
                tally.keys[j] = events / (tally.counts[slot + tally.classes[0]] + events)
        _sort_levels(tally.levels, tally.keys, n_levels)
    if task.n_classes > 2:
        gain, n_left = _scan(tally, shift, n_levels, total, task, limits.min_leaf)
    else:
        gain, n_left = _scan_two(tally, shift, n_levels, total, task, limits.min_leaf)
    wins_ties = not limits.random_ties and column < split.column
    if n_left and (gain >= split.gain * (1 - TIE) if wins_ties else gain > split.gain * (1 + TIE)):
        split.gain, split.column, split.n_left, split.n_levels = gain, column, n_left, n_levels
        _keep(scratch, tally, shift, split, task)
    for label in tally.classes[: task.n_classes]:
        for j in range(n_levels):
            tally.counts[U(tally.levels[j] << shift) + label] = 0
    return n_levels > 1


@step
def _search(sample: Sample, limits: Limits, scratch: Scratch, tally: Tally, task: Record) -> None:
    """Try `mtry` predictors drawn without replacement, and more until one can split the node.

    A predictor that is known to be constant counts as drawn, and costs nothing.
    """
    order, split = scratch.predictors, scratch.split[0]
    place, idle, n_drawn = task.n_constant, task.n_constant, 0
    while place < len(order) and (n_drawn < limits.mtry or split.column == LEAF):
        n_drawn += 1
        pick = place + _draw(scratch.state[0], idle + len(order) - place) - idle
        if pick < place:
            idle -= 1
            continue
        predictor, varies = order[pick], False
        order[pick], order[place] = order[place], predictor
        for column in range(sample.first_column[predictor], sample.first_column[predictor + 1]):
            varies |= _try_column(sample, limits, scratch, tally, task, column)
        if not varies:
            order[place], order[task.n_constant] = order[task.n_constant], predictor
            task.n_constant += 1
        place += 1


@step
def _write_rule(sample: Sample, scratch: Scratch, tally: Tally, swap: bool, levels: Array) -> int:
    """The split's rule, as `walking` reads it. `swap` sends the first levels right, not left."""
    split, state = scratch.split[0], scratch.state[0]
    kind, first = sample.kinds[split.column], sample.first_value[split.column]
    if kind == CUT:
        low = sample.values[first + scratch.chosen[split.n_left - 1]]
        high = sample.values[first + scratch.chosen[split.n_left]]
        middle = low / 2 + high / 2
        return int(np.float64(middle if low <= middle < high else low).view(np.int64))
    mask = 0
    for j in range(split.n_levels):
        level, right = scratch.chosen[j], (j < split.n_left) == swap
        scratch.goes_right[level] = right
        if kind == MASK:
            mask |= np.int64(right) << level
        elif right:
            _mark(tally.marks, U(level))
    if kind == MASK:
        return mask
    place, n_levels = int(state.levels), sample.first_value[split.column + 1] - first
    levels[place] = _drain(tally.marks, n_levels, levels[place + 1 :])
    state.levels += levels[place] + 1
    return place


@step
def _partition(sample: Sample, scratch: Scratch, task: Record) -> int:
    """Put the lines that go left first, keeping their order, and give the place of the next."""
    split, lines, weights = scratch.split[0], scratch.lines, scratch.weights
    column, shift, last_left = U(split.column), U(sample.shift), scratch.chosen[split.n_left - 1]
    is_cut, spare = sample.kinds[column] == CUT, U(len(sample.labels))
    first, width = sample.places[column, 0], sample.places[column, 1]
    left, right = U(task.start), spare
    for i in range(U(task.start), U(task.end)):
        line, weight = lines[i], weights[i]
        level = _bin(sample.bins, first, width, line) >> shift
        goes_right = U(level > last_left) if is_cut else U(scratch.goes_right[level])
        lines[left], weights[left], lines[right], weights[right] = line, weight, line, weight
        left, right = left + U(1) - goes_right, right + goes_right
    for i in range(right - spare):
        lines[left + i], weights[left + i] = lines[spare + i], weights[spare + i]
    return int(np.int64(left))


@step
def _write_leaf(total: Floats, tally: Tally, task: Record, state: Record, shares: Floats) -> int:
    """A leaf's rule, as `walking` reads it."""
    if task.n_classes == 1:
        return -1 - int(tally.classes[0])
    for label in range(len(total)):
        shares[state.shares + label] = total[label] / task.cases
    state.shares += len(total)
    return int(state.shares) - len(total)


@step
def _may_split(limits: Limits, total: Floats, tally: Tally, task: Record) -> bool:
    """Take stock of the node's classes, and say whether it is mixed and within the limits."""
    cases, found = 0.0, 0
    for label in range(len(total)):
        tally.classes[U(found)] = label
        cases, found = cases + total[label], found + (total[label] > 0)
    task.cases, task.n_classes = cases, found
    return found > 1 and cases >= 2 * limits.min_leaf and task.depth < limits.max_depth


@step
def _share_out(totals: Floats, parent: int, child: int, is_cut: bool) -> bool:
    """Fill in the right child's totals, and say whether the children have changed sides.

    They do where that makes the left child of a set of levels the larger, since the levels that
    the node never saw go left.
    """
    lead = 0.0
    for label in range(totals.shape[1]):
        totals[child + 1, label] = totals[parent, label] - totals[child, label]
        lead += totals[child, label] - totals[child + 1, label]
    if is_cut or lead >= 0:
        return False
    for label in range(totals.shape[1]):
        totals[child, label], totals[child + 1, label] = (
            totals[child + 1, label],
            totals[child, label],
        )
    return True


@step
def _branch(task: Record, sibling: Record, child: int, middle: int) -> None:
    """Turn a node's task into its children's. `sibling`, which is done first, has fewer lines."""
    task.depth += 1
    sibling.depth, sibling.n_constant = task.depth, task.n_constant
    if middle - task.start < task.end - middle:
        sibling.node, sibling.start, sibling.end = child, task.start, middle
        task.node, task.start = child + 1, middle
    else:
        sibling.node, sibling.start, sibling.end = child + 1, middle, task.end
        task.node, task.end = child, middle


@step
def _plant(sample: Sample, scratch: Scratch, weights: Ints) -> None:
    """Make the root's task, from the lines that have cases."""
    task, filled = scratch.tasks[0], U(0)
    for label in range(scratch.totals.shape[1]):
        scratch.totals[0, label] = 0.0
    for line in range(len(weights)):
        scratch.lines[filled], scratch.weights[filled] = line, weights[line]
        scratch.totals[0, sample.labels[line]] += weights[line]
        filled += U(weights[line] > 0)
    task.node = task.start = task.depth = task.n_constant = 0
    task.end, scratch.state[0].nodes = filled, 1


@kernel
def grow(
    sample: Sample,
    limits: Limits,
    scratch: Scratch,
    tally: Tally,
    weights: Ints,
    trees: Trees,
    gains: Floats,
) -> None:
    """Fill `trees` with a tree for each row of `weights`, which holds the cases in each line.

    The trees' gains are added to `gains`, by tree and column. `trees.roots` has a place to spare,
    for the end of the last tree.
    """
    split, state = scratch.split[0], scratch.state[0]
    for tree in range(len(weights)):
        _plant(sample, scratch, weights[tree])
        root, top = trees.roots[tree], 0
        while top >= 0:
            task, child, split.gain, split.column = scratch.tasks[top], state.nodes, -1.0, LEAF
            node, total = trees.nodes[root + task.node], scratch.totals[task.node]
            if _may_split(limits, total, tally, task):
                _search(sample, limits, scratch, tally, task)
            node.column, node.child = split.column, root + child
            scratch.gains[task.node] = split.gain
            if split.column == LEAF:
                node.rule = _write_leaf(total, tally, task, state, trees.shares)
                top -= 1
                continue
            gains[tree, split.column] += split.gain
            swap = _share_out(scratch.totals, task.node, child, sample.kinds[split.column] == CUT)
            node.rule = _write_rule(sample, scratch, tally, swap, trees.levels)
            _branch(task, scratch.tasks[top + 1], child, _partition(sample, scratch, task))
            state.nodes, top = child + 2, top + 1
        trees.roots[tree + 1] = root + state.nodes


@kernel
def prune(nodes: Array, profit: Floats, kept: Bools) -> None:
    """Mark in `kept` the splits of the smallest subtree with the greatest total profit.

    `profit` comes in as each split's gain less the price of a leaf, and is overwritten. `kept`
    comes in all false. Children must come after their parents.
    """
    for place in range(len(nodes) - 1, -1, -1):
        node = nodes[place]
        total = 0.0
        if node.column != LEAF:
            total = profit[place] + profit[node.child] + profit[node.child + 1]
        profit[place] = total if total > 0 else 0.0
    kept[0] = profit[0] > 0
    for place in range(len(nodes)):
        if kept[place]:
            child = nodes[place].child
            kept[child], kept[child + 1] = profit[child] > 0, profit[child + 1] > 0
