"""A document's tables as an Excel workbook, with a sheet for each."""

import io
import math
import re
from collections.abc import Collection

from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from mushstat.errors import MushstatError, show
from mushstat.formatting import MINUS, TIMES_TEN
from mushstat.report.document import Document, Number, Numbering, Row, Table, printable

# Excel's own limits.
_LONGEST_NAME, _LONGEST_TEXT, _MOST_DIGITS = 31, 32_767, 15
_WIDEST_COLUMN = 60

_BOLD, _RULE = Font(name="Calibri", size=11, bold=True), Side("thin")
_LEFT, _INDENTED, _RIGHT = (
    Alignment(side, "top", wrap_text=True, indent=indent)
    for side, indent in (("left", 0), ("left", 1), ("right", 0))
)
_SHOWN_NUMBER = re.compile(rf"([<>]?){MINUS}?([\d,]+)(\.\d+)?(.*)")


def render(document: Document) -> bytes:
    """The content of an ``.xlsx`` file. Numbers are unrounded, and no text becomes a formula."""
    book, numbering = Workbook(), Numbering()
    book.remove(book.worksheets[0])
    book.properties.creator = None
    for section in document.shown():
        numbering.enter(section)
        for table in section.blocks:
            if isinstance(table, Table):
                serial = str(numbering.next("Table"))
                name = _sheet_name(table.caption, book.sheetnames) or serial
                _fill(book.create_sheet(name), table)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _sheet_name(caption: str, taken: Collection[str]) -> str:
    """As much of the caption as Excel allows in a name; empty if that is nothing new."""
    words = re.sub(r"[\[\]:*?/\\]", " ", printable(caption)).split()
    name = " ".join(words)[:_LONGEST_NAME].strip("'. ")
    # Excel keeps one name for itself.
    return "" if name.casefold() in map(str.casefold, ["History", *taken]) else name


def _fill(sheet: Worksheet, table: Table) -> None:
    line, n_columns = 1, len(table.header)
    if table.caption:
        _put(sheet, line, 0, table.caption).font = _BOLD
        line += 1
    line = _add_header(sheet, line, table)
    sheet.freeze_panes = f"B{line + 1}"
    for row in table.rows:
        line += 1
        _add_row(sheet, line, row, table)
    for column in range(n_columns):
        cell = sheet.cell(line, column + 1)
        cell.border = Border(top=cell.border.top, bottom=_RULE)
    if table.note:
        _put(sheet, line + 2, 0, table.note)
    cells = zip(table.header, *(row.padded(n_columns) for row in table.rows), strict=True)
    for column, texts in enumerate(cells, 1):
        longest = max(len(part) for text in texts for part in text.split("\n"))
        sheet.column_dimensions[get_column_letter(column)].width = min(longest + 4, _WIDEST_COLUMN)


def _add_header(sheet: Worksheet, line: int, table: Table) -> int:
    """Write the header from `line` on, and give its last line."""
    for title, columns in table.spans():
        cell = _put(sheet, line, columns[0], title)
        cell.font, cell.alignment = _BOLD, Alignment("center")
        cell.border = Border(top=_RULE, bottom=_RULE if title else None)
        sheet.merge_cells(None, line, columns.start + 1, line, columns.stop)
    has_spanners = any(table.spanners)
    for column, name in enumerate(table.header):
        cell = _put(sheet, line + has_spanners, column, name)
        cell.font, cell.alignment = _BOLD, _LEFT if table.is_text(column) else _RIGHT
        cell.border = Border(top=None if has_spanners else _RULE, bottom=_RULE)
    return line + has_spanners


def _add_row(sheet: Worksheet, line: int, row: Row, table: Table) -> None:
    for column, text in enumerate(row.padded(len(table.header))):
        _put(sheet, line, column, text).alignment = _LEFT if table.is_text(column) else _RIGHT
    if row.role == "member":
        sheet.cell(line, 1).alignment = _INDENTED
    elif row.is_bold:
        sheet.cell(line, 1).font = _BOLD


def _put(sheet: Worksheet, line: int, column: int, text: str) -> Cell:
    cell = sheet.cell(line, column + 1)
    if isinstance(text, Number) and _fits_a_cell(text.value):
        cell.value, cell.number_format = text.value, _number_format(text)
    elif len(text) > _LONGEST_TEXT:
        raise MushstatError(
            f"A cell in Excel holds {_LONGEST_TEXT:,} characters, and {show(text)} has "
            f"{len(text):,}. Shorten it, or export to .docx or .html."
        )
    elif text:
        # Excel would read _x0041_ as the letter A.
        cell.value = re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", printable(text))
        # openpyxl takes =1+1 for a formula and #N/A for an error. The prefix keeps them text
        # when the cell is edited, too.
        cell.data_type = "s"
        cell.quotePrefix = text.lstrip().startswith(("=", "+", "-", "@"))
    return cell


def _fits_a_cell(value: float) -> bool:
    """A long whole number is likely a code, whose last digits Excel would make zeros."""
    return abs(value) < 10**_MOST_DIGITS if isinstance(value, int) else math.isfinite(value)


def _number_format(text: str) -> str:
    """The format under which Excel shows a number as `text` does."""
    if TIMES_TEN in text or not (shown := _SHOWN_NUMBER.fullmatch(text)):
        return "0.00E+00"
    bound, whole, fraction, mark = shown.groups("")
    suffix = f'"{mark}"' if mark else ""
    digits = ("#,##0" if "," in whole else "0") + re.sub(r"\d", "0", fraction) + suffix
    return f'[{bound}{whole}{fraction}]"{text}";{digits}' if bound else digits
