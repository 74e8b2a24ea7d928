"""Trees in a saved model: the decision tree, the forest and boosting.

Nodes are listed level by level, so the children of the k-th split are the k-th pair after the
roots. A file therefore has no pointer that could stray or close a cycle.
"""

import numpy as np

from mushstat.arrays import Array, Ints
from mushstat.design.features import Features, Layout
from mushstat.kernels.walking import CUT, LEAF, LIST, MASK, NODE, Trees
from mushstat.methods.targets import TargetScale
from mushstat.methods.trees.boost import BoostModel, Scale
from mushstat.methods.trees.cart import split_kinds
from mushstat.methods.trees.forest import ForestModel
from mushstat.methods.trees.tree import TreeModel
from mushstat.outcomes.outcome import Outcome
from mushstat.storage.entries import Document, Entry


def write_forest(model: ForestModel | TreeModel, x: Features, outcome: Outcome) -> Document:
    """A decision tree is a forest of one."""
    batches = model.batches if isinstance(model, ForestModel) else model.pruned[:1]
    return {
        "batches": [_write_trees(trees, x.layout, outcome.width) for trees in batches],
        "scale": _write_scale(model.scale),
    }


def read_forest(entry: Entry, x: Features, outcome: Outcome) -> ForestModel:
    """What `write_forest` wrote."""
    batches = tuple(_read_trees(each, x.layout, outcome.width) for each in entry["batches"])
    entry.require(batches and all(len(trees.roots) for trees in batches), "has no trees")
    return ForestModel(
        layout=x.layout,
        scale=_read_scale(entry["scale"]),
        width=outcome.width,
        batches=batches,
        sizes=(sum(len(trees.roots) for trees in batches),),
        gains=np.zeros(len(x.layout.columns)),
        threads=1,
    )


def write_boost(model: BoostModel, x: Features, outcome: Outcome) -> Document:
    """The trees of each score, and the way from their sums to means."""
    scores = (trees._replace(roots=trees.roots[: model.sizes[0]]) for trees in model.trees)
    return {
        "scores": [_write_trees(trees, x.layout, 1) for trees in scores],
        "link": model.scale.link,
        "baseline": model.scale.baseline,
        "unit": model.scale.unit,
        "scale": _write_scale(model.scale.targets),
    }


def read_boost(entry: Entry, x: Features, outcome: Outcome) -> BoostModel:
    """What `write_boost` wrote."""
    links = {1: ("identity", "log", "logit"), 2: ("logit",)}.get(outcome.width, ("softmax",))
    n_scores = outcome.width if outcome.width > 2 else 1
    scale = Scale(
        link=entry["link"].choice(links),
        baseline=tuple(score.real() for score in entry["baseline"].sized(n_scores)),
        unit=entry["unit"].real(),
        positive=outcome.event_output,
        targets=_read_scale(entry["scale"]),
    )
    scores = tuple(_read_trees(each, x.layout, 1) for each in entry["scores"])
    sizes = {len(trees.roots) for trees in scores} or {0}
    entry.require(len(scores) in (0, n_scores) and len(sizes) == 1, "has uneven scores")
    return BoostModel(scale=scale, trees=scores, sizes=tuple(sizes), threads=1)


def _write_scale(scale: TargetScale) -> Document:
    return {"origin": scale.origin, "is_rate": scale.is_rate, "floor": scale.floor}


def _read_scale(entry: Entry) -> TargetScale:
    floor = entry["floor"].optional(Entry.real)
    return TargetScale(origin=entry["origin"].real(), is_rate=entry["is_rate"].flag(), floor=floor)


def _write_trees(trees: Trees, layout: Layout, width: int) -> Document:
    """Only what a row can reach: the branches that pruning cut would tell of single cases."""
    levels = [trees.nodes[trees.roots]]
    while len(children := levels[-1]["child"][levels[-1]["column"] != LEAF]):
        levels.append(trees.nodes[np.column_stack([children, children + 1]).ravel()])
    column, rule = (np.concatenate([level[key] for level in levels]) for key in ("column", "rule"))
    kinds, leaves = _kinds(layout, column), rule[column == LEAF]
    places = rule[kinds == LIST]
    sizes = trees.levels[places].astype(np.int64)
    return {
        "count": len(trees.roots),
        "column": column,
        "thresholds": rule[kinds == CUT].view(np.float64),
        "masks": rule[kinds == MASK],
        "list_sizes": sizes,
        "lists": trees.levels[_runs(places + 1, sizes)],
        "leaf_classes": np.where(leaves < 0, -1 - leaves, -1),
        "leaf_values": trees.means[leaves[leaves >= 0, None] + np.arange(width)],
    }


def _read_trees(entry: Entry, layout: Layout, width: int) -> Trees:
    count, column = entry["count"].whole(), entry["column"].indices(None, len(layout.columns), LEAF)
    splits, kinds = np.flatnonzero(column != LEAF), _kinds(layout, column)
    entry.require(len(column) == count + 2 * len(splits) < 2**32, "has the wrong number of nodes")
    children = count + 2 * np.arange(len(splits))
    entry.require((children > splits).all(), "has a node that comes before its parent")
    nodes = np.zeros(len(column), NODE)
    nodes["column"], nodes["child"][splits], rule = column, children, nodes["rule"]
    n_cuts, n_masks, n_lists = (int(np.sum(kinds == kind)) for kind in (CUT, MASK, LIST))
    rule[kinds == CUT] = entry["thresholds"].floats(n_cuts).view(np.int64)
    rule[kinds == MASK] = entry["masks"].array("int64", n_masks)
    most = max((len(each.levels) for each in layout.columns), default=0)
    sizes = entry["list_sizes"].indices(n_lists, most + 1, 1)
    lists, starts = entry["lists"].indices(int(sizes.sum()), most), np.cumsum(sizes) - sizes
    ascends = np.delete(np.diff(lists) > 0, starts[1:] - 1)
    entry["lists"].require(ascends.all(), "has levels that are out of order")
    rule[kinds == LIST] = starts + np.arange(n_lists)
    classes = entry["leaf_classes"].indices(len(column) - len(splits), width, -1)
    means = entry["leaf_values"].floats(int(np.sum(classes < 0)), width)
    rule[column == LEAF] = np.where(classes < 0, width * (np.cumsum(classes < 0) - 1), -1 - classes)
    levels = np.insert(lists, starts, sizes).astype(np.uint32)
    return Trees(np.arange(count, dtype=np.int64), nodes, levels, means.ravel())


def _kinds(layout: Layout, column: Array) -> Array:
    """How each node splits; -1 for a leaf."""
    return np.append(split_kinds(layout).astype(np.int8), -1)[column]


def _runs(starts: Ints, sizes: Ints) -> Ints:
    """The positions in runs of these sizes, end to end."""
    shifts = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    return np.asarray(shifts + np.arange(sizes.sum()))
