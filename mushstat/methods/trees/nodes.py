"""A fitted tree as plain records, for drawing and for reading."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats, Ints
from mushstat.design.features import Column, Layout
from mushstat.kernels.walking import CUT, LEAF, MASK, Trees
from mushstat.methods.trees import cart


@dataclass(frozen=True)
class Condition:
    """What takes a row from a node to one of its children. ``str`` puts it in words.

    Attributes
    ----------
    levels
        For a factor, the levels that come this way, of those that can reach the parent.
    threshold, above
        For a number, the cut and whether the values are above it, or else at or below it.
    missing
        For a split on whether the predictor is missing, whether it is.
    """

    predictor: str
    levels: tuple[Hashable, ...] = ()
    threshold: float | None = None
    above: bool = False
    missing: bool | None = None

    def __str__(self) -> str:
        if self.missing is not None:
            return f"{self.predictor} is {'missing' if self.missing else 'not missing'}"
        if self.threshold is not None:
            return f"{self.predictor} {'>' if self.above else '≤'} {self.threshold:.10g}"
        return f"{self.predictor}: {', '.join(map(str, self.levels))}"


@dataclass(frozen=True)
class Node:
    """A node of a tree.

    Attributes
    ----------
    cases
        The training cases of each class.
    predictor
        The one that the node splits on; None for a leaf.
    condition
        What leads here from `parent`; None for the root.
    """

    id: int
    parent: int | None
    depth: int
    cases: tuple[int, ...]
    predictor: str | None
    condition: Condition | None


def list_nodes(
    layout: Layout, tree: Trees, totals: Floats, max_depth: int | None
) -> tuple[Node, ...]:
    """The nodes that rows can reach, depth first and numbered in that order."""
    columns, kinds = layout.columns, cart.split_kinds(layout)
    all_codes = {i: np.arange(len(column.levels)) for i, column in enumerate(columns)}
    waiting: list[tuple[int, Node | None, Condition | None, Mapping[int, Ints]]]
    waiting, listed = [(0, None, None, all_codes)], list[Node]()
    while waiting:
        place, parent, condition, codes = waiting.pop()
        i, child, rule = tree.nodes[place].item()
        node = Node(
            id=len(listed),
            parent=parent.id if parent else None,
            depth=parent.depth + 1 if parent else 0,
            cases=tuple(map(int, totals[place])),
            predictor=None if i == LEAF else columns[i].name,
            condition=condition,
        )
        listed.append(node)
        if i != LEAF and node.depth != max_depth:
            goes_right = _goes_right(tree, kinds[i], rule, codes[i])
            for right in (True, False):
                side = codes[i][goes_right == right]
                step = _condition(columns[i], rule, side, right)
                waiting.append((child + right, node, step, {**codes, i: side}))
    return tuple(listed)


def _threshold(rule: int) -> float:
    return float(np.int64(rule).view(np.float64))


def _goes_right(tree: Trees, kind: int, rule: int, codes: Ints) -> Ints:
    if kind == CUT:
        return (codes > _threshold(rule)).astype(int)
    if kind == MASK:
        return (rule >> codes) & 1
    return np.isin(codes, tree.levels[rule + 1 :][: tree.levels[rule]]).astype(int)


def _condition(column: Column, rule: int, codes: Ints, right: bool) -> Condition:
    if column.is_indicator:
        return Condition(column.name, missing=right)
    if column.kind == "numeric":
        return Condition(column.name, threshold=_threshold(rule), above=right)
    return Condition(column.name, levels=tuple(column.levels[code] for code in codes))
