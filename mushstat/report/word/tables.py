"""Tables in Word, ruled as journals rule them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from docx.document import Document as WordFile
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Pt
from docx.table import Table as WordTable
from docx.table import _Cell
from docx.text.paragraph import Paragraph

from mushstat.report.document import Row, printable
from mushstat.report.word.fitting import INDENT, SIZE, Panel
from mushstat.report.word.styles import TWIPS_PER_POINT, element, rule

# A table or a group of up to so many rows is kept on one page.
_SHORT_TABLE, _SHORT_GROUP = 20, 8


def add_table(file: WordFile, panel: Panel, has_note: bool) -> None:
    """Append a table whose header repeats on each page, and whose rows never split."""
    table = panel.table
    grid = file.add_table(0, len(table.header), "Journal Table")
    grid.autofit = False
    for column, width in zip(grid.columns, panel.widths, strict=True):
        column.width = Pt(width)
    total = grid._tbl.tblPr.xpath("w:tblW")[0]
    twips = round(TWIPS_PER_POINT * sum(panel.widths))
    total.getparent().replace(total, element("tblW", w=twips, type="dxa"))
    styles = (file.styles[name].style_id for name in ("Table Heading", "Table Text"))
    writer = _Rows(grid, panel, *styles)
    writer.add_header()
    for row, is_kept in zip(table.rows, _kept_with_next(table.rows, has_note), strict=True):
        writer.add_body(row, is_kept)


def _kept_with_next(rows: Sequence[Row], has_note: bool) -> list[bool]:
    """The rows after which the page must not end."""
    kept, start = [], 0
    for position, row in enumerate(rows[:-1]):
        start = start if row.role == "member" else position
        in_group = rows[position + 1].role == "member" and position - start < _SHORT_GROUP
        is_near_an_end = position in (0, len(rows) - 2)
        kept.append(len(rows) <= _SHORT_TABLE or in_group or is_near_an_end or row.role == "part")
    return [*kept, has_note][: len(rows)]


@dataclass(frozen=True)
class _Rows:
    """Appends rows to `grid`. Styles are given by id, as a look-up by name in each cell is slow."""

    grid: WordTable
    panel: Panel
    heading_style: str
    text_style: str

    def add_header(self) -> None:
        """The spanners, each underlined, and the columns' own headings."""
        table = self.panel.table
        if spans := table.spans():
            cells = self._add((len(columns) for _, columns in spans), repeats=True)
            for cell, (title, _) in zip(cells, spans, strict=True):
                paragraph = self._head(cell, title, is_text=False)
                paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
                if title:
                    # A paragraph's rule, unlike a cell's, leaves a gap before the next spanner's.
                    paragraph._p.xpath("w:pPr/w:keepNext")[0].addnext(
                        element("pBdr", rule("bottom", 0.5))
                    )
        for column, cell in enumerate(self._add([1] * len(table.header), repeats=True)):
            cell._tc.get_or_add_tcPr().append(element("tcBorders", rule("bottom", 0.5)))
            self._head(cell, table.header[column], table.is_text(column))

    def add_body(self, row: Row, is_kept: bool) -> None:
        """A row's name, set as its role asks, and its figures."""
        table = self.panel.table
        figures = row.figures(len(table.header))
        n_covered = len(table.header) - len(figures)
        first, *others = self._add([n_covered, *[1] * len(figures)], repeats=False)
        name = self._write(first, row.cells[0], self.text_style, True, is_kept)
        for run in name.runs:
            run.bold = row.is_bold or None
            run.italic = row.role == "part" or None
        if row.role == "member":
            name.paragraph_format.left_indent = Pt(INDENT)
        if row.hint:
            name.add_run(f"\n{printable(row.hint)}").font.size = Pt(self.panel.size - 1.5)
        for column, (cell, text) in enumerate(zip(others, figures, strict=True), n_covered):
            self._write(cell, text, self.text_style, table.is_text(column), is_kept)

    def _add(self, spans: Iterable[int], repeats: bool) -> list[_Cell]:
        """A new row's cells, each over so many columns."""
        row = self.grid.add_row()  # type: ignore[no-untyped-call]
        flags = ["cantSplit", "tblHeader"] if repeats else ["cantSplit"]
        row._tr.get_or_add_trPr().extend(map(element, flags))
        cells, merged, start = row.cells, [], 0
        for span in spans:
            merged.append(cells[start].merge(cells[start + span - 1]) if span > 1 else cells[start])
            start += span
        return merged

    def _head(self, cell: _Cell, text: str, is_text: bool) -> Paragraph:
        cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
        return self._write(cell, text, self.heading_style, is_text, is_kept=True)

    def _write(self, cell: _Cell, text: str, style: str, is_text: bool, is_kept: bool) -> Paragraph:
        paragraph: Paragraph = cell.paragraphs[0]
        paragraph._p.style = style
        if not is_text:
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        paragraph.paragraph_format.keep_with_next = is_kept or None
        run = paragraph.add_run(printable(text))
        if self.panel.size != SIZE:
            run.font.size = Pt(self.panel.size)
        return paragraph
