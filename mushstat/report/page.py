"""A document as one HTML file, with its style and figures inside it."""

import base64
from typing import NamedTuple

import jinja2

from mushstat.report.document import Document, Numbering, Picture, filled, printable

PIXELS_PER_INCH = 96


class Embedded(NamedTuple):
    """A figure as a ``data:`` address, with its natural size in CSS pixels."""

    source: str
    width: int
    height: int


def render(document: Document) -> bytes:
    """The content of an ``.html`` file. Every piece of text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(image=_embed, filled=filled, kind=lambda block: type(block).__name__)
    template = environment.get_template("report.html.jinja")
    return printable(template.render(document=document, numbering=Numbering())).encode()


def _embed(picture: Picture) -> Embedded:
    # Exported tables have no figures, and need not wait for matplotlib.
    from mushstat.report.images import to_svg

    svg, inches = to_svg(picture)
    width, height = (round(side * PIXELS_PER_INCH) for side in inches)
    return Embedded(f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}", width, height)
