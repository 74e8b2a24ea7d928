"""A document's figures as images, drawn without pyplot and whatever the user's style."""

import io
from typing import Any, NamedTuple

from matplotlib import font_manager, rcParams
from matplotlib.figure import Figure

from mushstat.process import library_warnings
from mushstat.report.document import Picture
from mushstat.report.plots.style import drawing

# Text stays text, so that the browser finds a font for any script and a PDF can be searched.
# Verdana has nearly the widths of DejaVu Sans, with which the figure is laid out.
SVG_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mushstat",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
}
_FONT_WARNINGS = "Glyph .* missing from|Matplotlib currently does not"
# What journals ask of figures.
_DOTS_PER_INCH = 300


class Image(NamedTuple):
    """The content of an image file, with its natural width and height in inches."""

    content: bytes
    inches: tuple[float, float]


def to_svg(picture: Picture) -> Image:
    """A figure as SVG."""
    with library_warnings(ignore=_FONT_WARNINGS):
        metadata = dict.fromkeys(["Date", "Creator", "Type"])
        return _draw(picture, SVG_SETTINGS, format="svg", metadata=metadata)


def to_png(picture: Picture) -> Image:
    """A figure as PNG. Letters that DejaVu Sans lacks come from the user's choice of fonts."""
    with drawing():
        chosen = [*rcParams["font.family"], *rcParams["font.sans-serif"]]
    installed = set(font_manager.get_font_names())
    fonts = dict.fromkeys(["DejaVu Sans", *(name for name in chosen if name in installed)])
    return _draw(picture, {"font.family": list(fonts)}, format="png", dpi=_DOTS_PER_INCH)


def _draw(picture: Picture, settings: dict[Any, Any], **saving: Any) -> Image:
    content = io.BytesIO()
    with drawing("default", settings):
        figure = Figure()
        picture.draw(figure).set_title("")  # The caption takes its place.
        figure.savefig(content, **saving)
    width, height = figure.get_size_inches()
    return Image(content.getvalue(), (float(width), float(height)))
