"""A decision tree drawn from left to right, which leaves room for its conditions in words."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from mushstat import formatting
from mushstat.arrays import Floats
from mushstat.methods.trees.tree import Condition, Node
from mushstat.outcomes.classes import Classes
from mushstat.outcomes.outcome import Outcome
from mushstat.report.plots import style
from mushstat.report.plots.style import Target, canvas, styled

BOX_CHARACTERS = 24
MOST_LEVELS, MOST_LINES = 12, 30
FONT_SIZE = 8.5
# In inches: the space beside a box's text, the gap in which branches fork, and a line of text.
PADDING, GAP, LINE = 0.07, 0.3, 0.15


@styled
def tree(
    nodes: Sequence[Node], outcome: Outcome, label: Callable[[str], str], ax: Target = None
) -> Axes:
    """The `nodes`, parents first. Each box gives its condition, what it predicts and its cases."""
    children: list[list[int]] = [[] for _ in nodes]
    for node in nodes[1:]:
        children[node.parent or 0].append(node.id)
    predictions, tints = _predictions(nodes, outcome)
    texts = [_describe(n, predictions[n.id], label, is_end=not children[n.id]) for n in nodes]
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
        fill = to_hex(style.DIVERGING(0.5 + 0.19 * tints[node.id]))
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


def _predictions(nodes: Sequence[Node], outcome: Outcome) -> tuple[list[str], Floats]:
    """Each node's prediction in words, and its tint: from -1 for red to 1 for blue."""
    means = np.array([node.means for node in nodes])
    if not isinstance(outcome, Classes):
        excess = means[:, 0] - means[0, 0]
        number = formatting.column_format(means[:, 0])
        return list(map(number, means[:, 0])), -excess / (np.abs(excess).max() or 1)
    positive = outcome.positive
    shown = means.argmax(axis=1) if positive is None else np.full(len(nodes), positive)
    shares = means[np.arange(len(nodes)), shown]
    pairs = zip(shares, shown, strict=True)
    texts = [f"{formatting.percent(share)} {outcome.classes[code]}" for share, code in pairs]
    return texts, shares if positive is None else 1 - 2 * shares


def _describe(node: Node, prediction: str, label: Callable[[str], str], is_end: bool) -> str:
    condition = node.condition and replace(
        node.condition, predictor=label(node.condition.predictor)
    )
    goes_on = "; splits further" if is_end and node.predictor else ""
    lines = [
        _condition(condition) if condition else "All cases",
        "→ " + style.label(prediction, BOX_CHARACTERS - 2),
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
