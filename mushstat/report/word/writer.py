"""Writes a document's headings, text, tables and figures into a Word file, in order."""

import io
from collections.abc import Sequence
from itertools import pairwise

from docx.enum.section import WD_ORIENTATION
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Pt
from docx.text.paragraph import Paragraph as WordParagraph

from mushstat.report.document import (
    Block,
    Bullets,
    Document,
    Facts,
    Gallery,
    Numbering,
    Paragraph,
    Picture,
    Section,
    Serial,
    Subsection,
    Table,
    filled,
    printable,
)
from mushstat.report.word.fitting import SIDEWAYS, UPRIGHT, fit
from mushstat.report.word.styles import add_field, new_file
from mushstat.report.word.tables import add_table

_POINTS_PER_INCH = 72
# A figure's labels then come out a little smaller than the text, as in print.
_FIGURE_SCALE = 0.85
# The height of the text on an upright page, less room for a heading and a caption.
_TALLEST = SIDEWAYS - 120
# The most characters of a paragraph that stays with the table or figure after it.
_LEAD_IN = 400


def render(document: Document) -> bytes:
    """The content of a ``.docx`` file."""
    writer = _Writer(document)
    for section in document.shown():
        writer.add_section(section)
    content = io.BytesIO()
    writer.file.save(content)
    return content.getvalue()


class _Writer:
    """Appends to a file. Headings wait for what follows them, which may turn the page sideways."""

    def __init__(self, document: Document) -> None:
        self.file = new_file(document.title)
        self._numbering = Numbering()
        self._headings = [(document.title, "Title"), (document.subtitle, "Subtitle")]
        self._is_empty = True
        self._starts_page = False

    def add_section(self, section: Section) -> None:
        """Append a section."""
        self._numbering.enter(section)
        self._starts_page = section.role == "appendix" and not self._is_empty
        self._add_under(section.title, section.blocks, depth=1)

    def _add_under(self, title: str, blocks: Sequence[Block], depth: int) -> None:
        self._headings.append((title, f"Heading {depth}"))
        for block, following in pairwise([*filled(blocks), None]):
            match block:
                case Subsection():
                    self._add_under(block.title, block.blocks, depth + 1)
                case Paragraph():
                    self._add_text(block.text, following)
                case Bullets():
                    for item in block.items:
                        self._paragraph(item, "List Bullet")
                case Facts():
                    self._add_facts(block)
                case Table():
                    self._add_table(block)
                case Gallery():
                    for picture in block.pictures:
                        self._add_picture(picture)

    def _add_text(self, text: str, following: Block | None) -> None:
        paragraph = self._paragraph(text)
        # A heading and a sentence or two should not be a page's last lines.
        if isinstance(following, Table | Gallery) and len(text) < _LEAD_IN:
            paragraph.paragraph_format.keep_with_next = True

    def _add_facts(self, facts: Facts) -> None:
        for name, value in facts.pairs:
            paragraph = self._paragraph()
            paragraph.add_run(printable(f"{name}."), "Strong")
            paragraph.add_run(printable(f" {value}"))

    def _add_table(self, table: Table) -> None:
        serial = self._numbering.next("Table") if table.numbered else None
        panels = fit(table)
        for panel in panels:
            caption = self._paragraph(style="Caption", is_sideways=panel.is_sideways)
            caption.paragraph_format.keep_with_next = True
            if panel is not panels[0]:
                name = serial or printable(table.caption)
                caption.add_run(f"{name} (continued)", "Strong")
            else:
                _fill_caption(caption, serial, table.caption)
            add_table(self.file, panel, has_note=bool(table.note) and panel is panels[-1])
        if table.note:
            self.file.add_paragraph(printable(table.note), "Table Note")

    def _add_picture(self, picture: Picture) -> None:
        # Exported tables have no figures, and need not wait for matplotlib.
        from mushstat.report.images import to_png

        png, inches = to_png(picture)
        width, height = (_POINTS_PER_INCH * side for side in inches)
        scale = min(_FIGURE_SCALE, UPRIGHT / width, _TALLEST / height)
        paragraph = self._paragraph(style="Figure")
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        paragraph.paragraph_format.keep_with_next = True
        shape = paragraph.add_run().add_picture(io.BytesIO(png), width=Pt(scale * width))
        shape._inline.docPr.set("descr", printable(picture.alt))
        caption = self._paragraph(style="Caption")
        caption.paragraph_format.space_before, caption.paragraph_format.space_after = Pt(4), Pt(12)
        _fill_caption(caption, self._numbering.next("Figure"), picture.caption)

    def _paragraph(
        self, text: str = "", style: str = "Normal", is_sideways: bool = False
    ) -> WordParagraph:
        """A new paragraph, after the headings that wait, on a page that lies the right way."""
        self._turn(is_sideways)
        texts = [*((title, level) for title, level in self._headings if title), (text, style)]
        added = [self.file.add_paragraph(printable(words), name) for words, name in texts]
        added[0].paragraph_format.page_break_before = self._starts_page or None
        self._headings, self._is_empty, self._starts_page = [], False, False
        return added[-1]

    def _turn(self, is_sideways: bool) -> None:
        page = self.file.sections[-1]
        wanted = WD_ORIENTATION.LANDSCAPE if is_sideways else WD_ORIENTATION.PORTRAIT
        if page.orientation != wanted:
            page = page if self._is_empty else self.file.add_section()
            page.orientation = wanted
            page.page_width, page.page_height = page.page_height, page.page_width
            self._starts_page = False


def _fill_caption(paragraph: WordParagraph, serial: Serial | None, text: str) -> None:
    """The number is a SEQ field, which Word renumbers, lists and cross-references."""
    if serial is not None:
        paragraph.add_run(f"{serial.kind} {serial.letter}", "Strong")
        restart = r" \r 1" if serial.letter and serial.number == 1 else ""
        add_field(paragraph, rf"SEQ {serial.kind} \* ARABIC{restart}", str(serial.number), "Strong")
        paragraph.add_run(". " if text else "", "Strong")
    paragraph.add_run(printable(text))
