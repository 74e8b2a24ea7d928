"""Growing and pruning CART trees (Breiman and others 1984)."""

import numpy as np

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.kernels.compiling import kernel, step
from mushstat.kernels.splitting import U, drain, draw, mark, read_bin, search
from mushstat.kernels.walking import CUT, LEAF, MASK, Trees
from mushstat.kernels.workspace import (
    COUNT,
    FIRST_OUTPUT,
    WEIGHT,
    Limits,
    Record,
    Sample,
    Scratch,
    Tally,
    Targets,
)


@kernel
def redraw(places: Array, state: Array, counts: Ints) -> None:
    """Add a bootstrap to each row of `counts`. `places` has the column of each single case."""
    for tree in range(len(counts)):
        for _ in range(len(places)):
            counts[tree, places[U(draw(state[0], len(places)))]] += 1


@step
def _pool(targets: Targets, counts: Ints, entry: int) -> int:
    """Note the weight and the mean of an entry's cases, and say how many they are."""
    start, count, weight, excess = targets.first_case[entry], 0, 0.0, 0.0
    for case in range(U(start), U(targets.first_case[entry + 1])):
        part = counts[case] * targets.weight[case]
        count, weight = count + counts[case], weight + part
        excess += part * (targets.y[case] - targets.y[start])
    if count:
        targets.by_entry[entry, 0] = weight
        targets.by_entry[entry, 1] = targets.y[start] + excess / weight
    return count


@step
def _plant(sample: Sample, targets: Targets | None, scratch: Scratch, counts: Ints) -> None:
    """Make the root's task, from the entries that have cases."""
    task, filled = scratch.tasks[0], U(0)
    for label in range(scratch.totals.shape[1]):
        scratch.totals[0, label] = 0.0
    for entry in range(len(sample.labels)):
        count = counts[entry] if targets is None else _pool(targets, counts, entry)
        scratch.entries[filled], scratch.counts[filled] = entry, count
        scratch.totals[0, sample.labels[entry]] += count
        filled += U(count > 0)
    task.node = task.start = task.depth = task.n_constant = 0
    task.end, scratch.state[0].nodes = filled, 1


@step
def _count_node(total: Floats, tally: Tally, task: Record) -> bool:
    """Size up a node of unweighted classes, and say whether they are mixed."""
    count, found = 0.0, 0
    for label in range(len(total)):
        tally.labels[U(found)] = label
        count, found = count + total[label], found + (total[label] > 0)
    task.count, task.weight, task.n_labels = count, count, found
    return found > 1


@step
def _weigh_node(
    sample: Sample, targets: Targets, scratch: Scratch, tally: Tally, task: Record
) -> bool:
    """Sum a node's targets, and say whether they vary.

    Numbers are measured from the node's first, so that its gains keep their digits however far it
    lies from the other nodes.
    """
    total, count, weight, varies = scratch.totals[task.node], 0, 0.0, False
    is_number = len(total) == FIRST_OUTPUT + 1
    task.origin = origin = targets.by_entry[scratch.entries[task.start], 1] * is_number
    for label in range(len(total)):
        total[label] = 0.0
    for i in range(U(task.start), U(task.end)):
        entry = scratch.entries[i]
        part, excess = targets.by_entry[entry, 0], targets.by_entry[entry, 1] - origin
        targets.by_place[i, 0], targets.by_place[i, 1] = part, part * excess
        total[sample.labels[entry]] += part * excess
        count, weight, varies = count + scratch.counts[i], weight + part, varies | (excess != 0)
    found = 0
    for label in range(FIRST_OUTPUT, len(total)):
        tally.labels[U(found)] = label
        found += is_number | (total[label] > 0)
    total[COUNT], total[WEIGHT] = count, weight
    task.count, task.weight, task.n_labels = count, weight, found
    return varies if is_number else found > 1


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
            mark(tally.marks, U(level))
    if kind == MASK:
        return mask
    place, n_levels = int(state.levels), sample.first_value[split.column + 1] - first
    levels[place] = drain(tally.marks, n_levels, levels[place + 1 :])
    state.levels += levels[place] + 1
    return place


@step
def _partition(sample: Sample, scratch: Scratch, task: Record) -> int:
    """Put the entries that go left first, keeping their order, and give the place of the next."""
    split, entries, counts = scratch.split[0], scratch.entries, scratch.counts
    column, shift, last_left = U(split.column), U(sample.shift), scratch.chosen[split.n_left - 1]
    is_cut, spare = sample.kinds[column] == CUT, U(len(sample.labels))
    first, width = sample.places[column, 0], sample.places[column, 1]
    left, right = U(task.start), spare
    for i in range(U(task.start), U(task.end)):
        entry, count = entries[i], counts[i]
        level = read_bin(sample.bins, first, width, entry) >> shift
        goes_right = U(level > last_left) if is_cut else U(scratch.goes_right[level])
        entries[left], counts[left], entries[right], counts[right] = entry, count, entry, count
        left, right = left + U(1) - goes_right, right + goes_right
    for i in range(right - spare):
        entries[left + i], counts[left + i] = entries[spare + i], counts[spare + i]
    return int(np.int64(left))


@step
def _write_leaf(
    total: Floats, first: int, tally: Tally, task: Record, state: Record, means: Floats
) -> int:
    """A leaf's rule, as `walking` reads it. Its outputs are `total` from `first` on."""
    width = len(total) - first
    if task.n_labels == 1 and width > 1:
        return first - 1 - int(tally.labels[0])
    for output in range(width):
        means[state.means + output] = total[first + output] / task.weight
    state.means += width
    return int(state.means) - width


@step
def _share_out(totals: Floats, width: int, parent: int, child: int, is_cut: bool) -> bool:
    """Fill in the right child's counts, and say whether the children have changed sides.

    They do where that makes the left child of a set of levels the larger, since the levels that
    the node never saw go left. The first `width` of a node's totals are counts.
    """
    lead = 0.0
    for label in range(width):
        totals[child + 1, label] = totals[parent, label] - totals[child, label]
        lead += totals[child, label] - totals[child + 1, label]
    if is_cut or lead >= 0:
        return False
    for label in range(width):
        totals[child, label], totals[child + 1, label] = (
            totals[child + 1, label],
            totals[child, label],
        )
    return True


@step
def _branch(task: Record, sibling: Record, child: int, middle: int) -> None:
    """Turn a node's task into its children's. `sibling`, which is done first, has fewer entries."""
    task.depth += 1
    sibling.depth, sibling.n_constant = task.depth, task.n_constant
    if middle - task.start < task.end - middle:
        sibling.node, sibling.start, sibling.end = child, task.start, middle
        task.node, task.start = child + 1, middle
    else:
        sibling.node, sibling.start, sibling.end = child + 1, middle, task.end
        task.node, task.end = child, middle


@kernel
def grow(
    sample: Sample,
    targets: Targets | None,
    limits: Limits,
    scratch: Scratch,
    tally: Tally,
    counts: Ints,
    trees: Trees,
    gains: Floats,
) -> None:
    """Fill `trees` with a tree for each row of `counts`, which says how often it takes each case.

    The trees' gains are added to `gains`, by tree and column. `trees.roots` has a place to spare,
    for the end of the last tree.
    """
    split, state = scratch.split[0], scratch.state[0]
    first, n_counts = (0, scratch.totals.shape[1]) if targets is None else (FIRST_OUTPUT, 1)
    for tree in range(len(counts)):
        _plant(sample, targets, scratch, counts[tree])
        root, top = trees.roots[tree], 0
        while top >= 0:
            task, child, split.gain, split.column = scratch.tasks[top], state.nodes, -1.0, LEAF
            node, total = trees.nodes[root + task.node], scratch.totals[task.node]
            if targets is None:
                is_mixed = _count_node(total, tally, task)
            else:
                is_mixed = _weigh_node(sample, targets, scratch, tally, task)
            if is_mixed and task.count >= 2 * limits.min_leaf and task.depth < limits.max_depth:
                search(sample, targets, limits, scratch, tally, task)
            if targets is not None:
                total[first] += task.origin * task.weight
            node.column, node.child = split.column, root + child
            scratch.gains[task.node] = split.gain
            if split.column == LEAF:
                node.rule = _write_leaf(total, first, tally, task, state, trees.means)
                top -= 1
                continue
            gains[tree, split.column] += split.gain
            is_cut = sample.kinds[split.column] == CUT
            swap = _share_out(scratch.totals, n_counts, task.node, child, is_cut)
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
