"""A decision tree drawn from left to right, which leaves room for its conditions in words."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from mushstat import formatting
from mushstat.arrays import Floats
from mushstat.methods.trees.tree import Condition, Node
from mushstat.outcomes.classes import Classes
from mushstat.report.plots import style
from mushstat.report.plots.style import Target, canvas, styled

BOX_CHARACTERS = 24
MOST_LEVELS, MOST_LINES = 12, 30
FONT_SIZE = 8.5
# In inches: the space beside a box's text, the gap in which branches fork, and a line of text.
PADDING, GAP, LINE = 0.07, 0.3, 0.15


@styled
def tree(nodes: Sequence[Node], outcome: Classes, ax: Target = None) -> Axes:
    """The `nodes`, parents first. Each box gives its condition, its cases and their classes."""
    children: list[list[int]] = [[] for _ in nodes]
    for node in nodes[1:]:
        children[node.parent or 0].append(node.id)
    texts = [_describe(node, outcome, is_end=not children[node.id]) for node in nodes]
    heights = np.array([LINE * (text.count("\n") + 1) + 0.12 for text in texts])
    middles = np.zeros(len(nodes))
    height = _place(0, 0, children, heights + 0.1, middles)
    box_width = style.text_width(texts, FONT_SIZE) + 2 * PADDING
    lefts = np.array([node.depth * (box_width + GAP) for node in nodes])
    width = lefts.max() + box_width
    axes = canvas(ax, max(width + 0.3, 4), height + 0.7)
    axes.set(xlim=(-0.05, width + 0.05), ylim=(height, 0))
    axes.set_axis_off()
    for node, text in zip(nodes, texts, strict=True):
        left, middle = lefts[node.id], middles[node.id]
        fill = _fill(node, outcome)
        axes.barh(middle, box_width, heights[node.id], left, color=fill, ec=style.MUTED, lw=0.6)
        axes.text(left + PADDING, middle, text, va="center", size=FONT_SIZE, in_layout=False)
        for child in children[node.id]:
            x = left + box_width + np.array([0, GAP / 2, GAP / 2, GAP])
            axes.plot(x, np.repeat([middle, middles[child]], 2), color=style.MUTED, linewidth=0.9)
    return axes


def _place(
    node: int, top: float, children: list[list[int]], heights: Floats, middles: Floats
) -> float:
    """Fill in `middles` for a subtree that starts at `top`, and give where it ends."""
    bottom = top
    for child in children[node]:
        bottom = _place(child, bottom, children, heights, middles)
    between = middles[children[node]].mean() if children[node] else top
    middles[node] = max(between, top + heights[node] / 2)
    return float(max(bottom, middles[node] + heights[node] / 2))


def _fill(node: Node, outcome: Classes) -> str:
    """A box's colour: bluer or redder as its cases are purer."""
    shares = np.array(node.means)
    tint = shares.max() if outcome.positive is None else 1 - 2 * shares[outcome.positive]
    return to_hex(style.DIVERGING(0.5 + 0.19 * tint))


def _describe(node: Node, outcome: Classes, is_end: bool) -> str:
    shown = int(np.argmax(node.means)) if outcome.positive is None else outcome.positive
    share = f"{formatting.percent(node.means[shown])} {outcome.classes[shown]}"
    goes_on = "; splits further" if is_end and node.predictor else ""
    lines = [
        _condition(node.condition) if node.condition else "All cases",
        "→ " + style.label(share, BOX_CHARACTERS - 2),
        f"n = {node.cases:,}" + goes_on,
    ]
    return "\n".join(lines)


def _condition(condition: Condition) -> str:
    if not condition.levels:
        return style.label(condition, BOX_CHARACTERS, 3)
    levels = [style.label(level, 2 * BOX_CHARACTERS, 1) for level in condition.levels]
    more = f" and {len(levels) - MOST_LEVELS:,} more" if len(levels) > MOST_LEVELS else ""
    name = style.label(condition.predictor, 2 * BOX_CHARACTERS, 1)
    return style.label(
        f"{name}: {', '.join(levels[:MOST_LEVELS])}{more}", BOX_CHARACTERS, MOST_LINES
    )
