"""A document's figures as images, drawn without pyplot and whatever the user's style."""

import io
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib import font_manager, rcParams
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from mushstat.errors import warn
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
    metadata = dict.fromkeys(["Date", "Creator", "Type"])
    return _draw(picture, SVG_SETTINGS, format="svg", metadata=metadata)[0]


def to_png(picture: Picture) -> Image:
    """A figure as PNG. Letters that DejaVu Sans lacks come from the user's fonts, then any."""
    with drawing():
        chosen = [*rcParams["font.family"], *rcParams["font.sans-serif"]]
    installed = set(font_manager.get_font_names())
    fonts = list(dict.fromkeys(["DejaVu Sans", *(name for name in chosen if name in installed)]))
    saving: dict[str, Any] = {"format": "png", "dpi": _DOTS_PER_INCH}
    image, lacking = _draw(picture, {"font.family": fonts}, **saving)
    for name in fonts:
        lacking = _lacking(
            font_manager.findfont(font_manager.FontProperties(family=[name])), lacking
        )
    others, lacking = _fonts_with(lacking)
    if lacking:
        warn(
            "Matplotlib has no font for some letters of the labels, so the figures in Word show "
            "boxes for them. Add one with matplotlib.font_manager.fontManager.addfont(path), or "
            "write the report as HTML."
        )
    return _draw(picture, {"font.family": [*fonts, *others]}, **saving)[0] if others else image


def _fonts_with(letters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """Installed fonts that have these letters, sans-serif by choice, and the letters in none."""
    names = []
    for font in sorted(
        font_manager.fontManager.ttflist, key=lambda f: ("Sans" not in f.name, f.name)
    ):
        # Last Resort draws a box for every letter, and matplotlib's list may be out of date.
        is_usable = letters and "Last Resort" not in font.name and Path(font.fname).is_file()
        if is_usable and (rest := _lacking(font.fname, letters)) != letters:
            names.append(font.name)
            letters = rest
    return names, letters


def _lacking(path: str, letters: frozenset[str]) -> frozenset[str]:
    font = FT2Font(str(path))
    return frozenset(letter for letter in letters if not font.get_char_index(ord(letter)))


def _draw(
    picture: Picture, settings: dict[Any, Any], **saving: Any
) -> tuple[Image, frozenset[str]]:
    """The image, and the letters in it."""
    content = io.BytesIO()
    with library_warnings(ignore=_FONT_WARNINGS), drawing("default", settings):
        figure = Figure()
        picture.draw(figure).set_title("")  # The caption takes its place.
        figure.savefig(content, **saving)
    width, height = figure.get_size_inches()
    letters = frozenset("".join(text.get_text() for text in figure.findobj(Text))) - {"\n"}
    return Image(content.getvalue(), (float(width), float(height))), letters
