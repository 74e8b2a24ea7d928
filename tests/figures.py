"""Reading a drawn figure as a person would: what it says, and whether all of that can be seen."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg

AWKWARD = ["<b>&", "$5-$10", "_x", r"$\frac$"]
LONG = "A label that goes on and on about the colour of the stalk above the ring"
WIDE = ["毒キノコの傘の色はとても赤く白い斑点がありますのでご注意", "WOMAN WHO WORKS FROM HOME"]


class _Recorder(RendererAgg):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.drawn = []

    def draw_text(self, gc, x, y, s, prop, angle, ismath=False, mtext=None):
        assert not ismath, f"{s!r} was read as mathematics"
        self.drawn.append((s, mtext))


def _draw(ax):
    figure = ax.figure
    FigureCanvasAgg(figure)
    recorder = _Recorder(*map(int, figure.bbox.size), figure.dpi)
    figure.draw(recorder)
    return recorder


def lines_of(ax):
    """Each line of text that is drawn."""
    return [line for line, _ in _draw(ax).drawn]


def faults(ax):
    """The texts that leave the figure, and the pairs that overlap."""
    renderer, edge = _draw(ax), ax.figure.bbox.padded(1)
    low, high = sorted(ax.get_xlim())
    legend = ax.get_legend()
    texts = [ax.title, *ax.texts, *(legend.get_texts() if legend else [])]
    if ax.axison:
        texts += [ax.xaxis.label, ax.yaxis.label]
        texts += [t for t in ax.get_xticklabels() if low <= t.get_position()[0] <= high]
        low, high = sorted(ax.get_ylim())
        texts += [t for t in ax.get_yticklabels() if low <= t.get_position()[1] <= high]
    boxes = [(t.get_text(), t.get_window_extent(renderer)) for t in texts if t.get_text()]
    clipped = [text for text, b in boxes if not (edge.contains(*b.p0) and edge.contains(*b.p1))]
    pairs = combinations([(text, box.padded(-0.5).extents) for text, box in boxes], 2)
    return clipped + [(a, b) for (a, p), (b, q) in pairs if _meet(p, q)]


def _meet(p, q):
    return p[0] < q[2] and q[0] < p[2] and p[1] < q[3] and q[1] < p[3]
