"""The one look of every plot: colours, sizes, and labels that show users' text as typed."""

import functools
import math
import re
import textwrap
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeAlias, TypeVar

from matplotlib import style as matplotlib_style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import ScaledTranslation

from mushstat.errors import MushstatError, show
from mushstat.process import library_warnings

P = ParamSpec("P")
T = TypeVar("T")

#: Where to draw: on given axes, on an empty figure that the plot may size, or on a new one.
Target: TypeAlias = Axes | Figure | None

INK, MUTED, RULE = "#1f2328", "#636c76", "#dfe3e8"
# Okabe and Ito's palette, less its yellow, which is too faint for a line on white.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
BLUE, RED = PALETTE[:2]
DASHES = ("solid", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))
MARKERS = ("o", "^", "s", "D", "v")
SEQUENTIAL = LinearSegmentedColormap.from_list("mushstat", ["#f7fafc", "#7db8dc", "#03456f"])
DIVERGING = LinearSegmentedColormap.from_list(
    "mushstat_signed", ["#8a3c00", "#eba877", "#f7fafc", "#7db8dc", "#03456f"]
)

# In inches, at the font size below.
CHARACTER, LINE = 0.073, 0.165
LABEL_CHARACTERS = 27
# A label is widened to keep a word of up to so many characters whole.
_LONGEST_WORD = 45
# Text drawn at a low resolution comes out a little wider than its outlines.
SLACK = 1.05
_FILLER = "\0"

# The font family is left alone, so that a user can choose one that has their script.
SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    "axes.titlesize": 10,
    "axes.labelsize": 9,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
}


_DRAWING = threading.RLock()


@contextmanager
def drawing(*styles: Any) -> Iterator[None]:
    """Apply matplotlib styles for a while. They hold for the process, so threads take turns."""
    with _DRAWING, library_warnings(), matplotlib_style.context(list(styles)):
        yield


def styled(draw: Callable[P, T]) -> Callable[P, T]:
    """Run `draw` under `SETTINGS`, and give the caller's own settings back afterwards."""

    @functools.wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        with drawing(SETTINGS):
            return draw(*args, **kwargs)

    return wrapper


def canvas(target: Target, width: float, height: float) -> Axes:
    """Axes in the house style. The size, in inches, applies unless the axes are the caller's."""
    if target is None:
        from matplotlib import pyplot

        target = pyplot.figure()
    if isinstance(target, Figure):
        target.set_size_inches(width, height)
        target.set_layout_engine("constrained", w_pad=0.08, h_pad=0.08)
        target = target.add_subplot()
    if not isinstance(target, Axes):
        raise MushstatError(f"ax must be one matplotlib Axes, or None; got {show(target)}.")
    target.spines[["top", "right"]].set_visible(False)
    target.spines[:].set_color(MUTED)
    target.tick_params(color=MUTED, labelcolor=INK, labelsize=9, length=3)
    for axis in (target.xaxis, target.yaxis):
        axis.label.set(color=INK, size=9, parse_math=False, usetex=False)
    target.grid(False)
    target.set_axisbelow(True)
    return target


def label(value: object, width: int = LABEL_CHARACTERS, lines: int = 2) -> str:
    """A value as text that fits a box. The middle gives way, since labels differ at their ends."""
    text = re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", str(value))
    # Chinese, Japanese and Korean characters are twice as wide, so each is counted twice.
    text = "".join(_FILLER + c if unicodedata.east_asian_width(c) in "WF" else c for c in text)
    if lines > 1:
        words = (
            word for word in text.split() if len(word) <= _LONGEST_WORD and _FILLER not in word
        )
        width = max([width, *map(len, words)])
    wrapped = textwrap.wrap(text, width) or [text]
    if len(wrapped) > lines == 1:
        wrapped = [f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"]
    elif len(wrapped) > lines:
        # Wrapped from the end, the last line starts with a whole word.
        last = textwrap.wrap(text[::-1], width - 1)[0][::-1]
        wrapped = [*wrapped[: lines - 1], "…" + last]
    return "\n".join(wrapped).replace(_FILLER, "")


def distinct_labels(
    values: Iterable[object], width: int = LABEL_CHARACTERS, lines: int = 2
) -> list[str]:
    """A `label` for each value, up to three times as wide if two would otherwise read alike."""
    texts = [str(value) for value in values]
    for wider in range(width, 3 * width + 1, width // 2):
        labels = [label(text, wider, lines) for text in texts]
        if len(set(labels)) == len(set(texts)):
            break
    return labels


def text_width(labels: Iterable[str], size: float = 9, weight: str = "normal") -> float:
    """The inches that the longest line of these labels takes."""
    font = FontProperties(size=size, weight=weight)
    lines = {line for text in labels for line in text.split("\n")}
    points = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return SLACK * max(points, default=0) / 72


def text_height(labels: Iterable[str]) -> float:
    """About how many inches the tallest of these labels takes."""
    return LINE * max((text.count("\n") + 1 for text in labels), default=1)


def line_style(position: int) -> dict[str, Any]:
    """A colour and a dash pattern, in a pairing that 28 series do not repeat."""
    round_, colour = divmod(position, len(PALETTE))
    return {"color": PALETTE[colour], "linestyle": DASHES[round_ % len(DASHES)]}


def point_style(position: int) -> dict[str, Any]:
    """A colour and a marker, in a pairing that 35 series do not repeat."""
    return {"color": PALETTE[position % len(PALETTE)], "marker": MARKERS[position % len(MARKERS)]}


def legend_width(labels: Sequence[str], columns: int = 1) -> float:
    """The inches that a figure needs for `legend_below` to stay inside it."""
    return 0.6 + columns * (text_width(labels) + 0.55)


def legend_height(labels: Sequence[str], columns: int = 1) -> float:
    """The inches to leave for `legend_below`."""
    return 0.1 + math.ceil(len(labels) / columns) * (text_height(labels) + 0.03) if labels else 0


def legend_below(
    ax: Axes, handles: Sequence[Artist], labels: Sequence[str], columns: int = 1
) -> None:
    """Put the key under the x axis's label, where it can hide no data."""
    drop = ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
    ax.legend(
        handles,
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + drop,
        ncols=columns,
        borderaxespad=0,
        labelspacing=0.35,
        columnspacing=1.2,
        handlelength=2.4,
    )


@styled
def entitle(ax: Axes, *lines: str) -> Axes:
    """Head the plot with a few short lines."""
    ax.set_title("\n".join(label(line, 46) for line in lines if line), color=INK, fontsize=9.5)
    return ax


def date_ticks(axes: Axes) -> None:
    """Mark the horizontal axis with a few dates."""
    axes.xaxis.set_major_locator(ticks := AutoDateLocator(minticks=3, maxticks=7))  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
