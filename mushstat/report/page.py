"""A document as one HTML file, with its style and figures inside it."""

import base64
import io
import os
import shutil
import uuid
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from matplotlib.figure import Figure

from mushstat.errors import MushstatError, show
from mushstat.process import library_warnings
from mushstat.report.document import Document, Picture
from mushstat.report.plots.style import drawing

PIXELS_PER_INCH = 96
# Text stays text, so that the browser finds a font for any script and a PDF can be searched.
# Verdana has nearly the widths of DejaVu Sans, with which the figure is laid out.
SVG_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mushstat",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
}
_FONT_WARNINGS = "Glyph .* missing from|Matplotlib currently does not"


class Image(NamedTuple):
    """A figure as a ``data:`` address, with its natural size in CSS pixels."""

    source: str
    width: int
    height: int


def render(document: Document) -> str:
    """The page's HTML. Every piece of text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(image=to_image, kind=lambda block: type(block).__name__)
    return environment.get_template("report.html.jinja").render(document=document)


def to_image(picture: Picture) -> Image:
    """Draw a figure as SVG, whatever the user's matplotlib settings and without pyplot."""
    svg = io.BytesIO()
    with drawing("default", SVG_SETTINGS), library_warnings(ignore=_FONT_WARNINGS):
        figure = Figure()
        picture.draw(figure).set_title("")  # The caption takes its place.
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type"]))
    width, height = (round(inches * PIXELS_PER_INCH) for inches in figure.get_size_inches())
    encoded = base64.b64encode(svg.getvalue()).decode()
    return Image(f"data:image/svg+xml;base64,{encoded}", width, height)


def check_destination(path: object) -> Path:
    """`path`, if a report can go there. It is asked first, so that a slip costs no waiting."""
    if not isinstance(path, str | os.PathLike):
        raise MushstatError(f"path must be a file name, such as 'report.html'; got {show(path)}.")
    file = Path(path).expanduser()
    if file.exists() and not file.is_file():
        raise MushstatError(f"{str(file)!r} is not a file. Give a name such as 'report.html'.")
    if not file.parent.is_dir():
        raise MushstatError(f"There is no folder {str(file.parent)!r}. Create it first.")
    if file.suffix.lower() not in ("", ".html", ".htm"):
        raise MushstatError(
            f"The report is HTML, and cannot be {file.name!r}. Write "
            f"{file.with_suffix('.html').name!r}; a browser prints that to PDF."
        )
    return file


def write_whole(file: Path, text: str) -> None:
    """Replace `file` in one step, so that a failure leaves what was there."""
    target = file.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise MushstatError(
            f"The report could not be written to {str(file)!r}: {error.strerror}. "
            "Nothing there was changed."
        ) from error
    finally:
        if draft.exists():
            draft.unlink()
