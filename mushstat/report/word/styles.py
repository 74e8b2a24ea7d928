"""The empty Word file that a document starts from: its page, styles and properties."""

import datetime
from typing import Any

import docx
from docx.document import Document as WordFile
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor
from docx.text.paragraph import Paragraph

from mushstat.report.document import printable
from mushstat.report.word.fitting import MARGIN, PADDING, PAGE, SIZE

FONT = "Arial"
TWIPS_PER_POINT = 20
# The most characters that a property of the file may have.
_LONGEST_PROPERTY = 255

# Size, boldness, and the space before and after, in points.
_PARAGRAPH_STYLES = {
    "Normal": (10, False, 6, 6),
    "Title": (18, True, 0, 4),
    "Subtitle": (10, False, 0, 12),
    "Heading 1": (13, True, 18, 4),
    "Heading 2": (11, True, 12, 3),
    "Heading 3": (10, True, 10, 3),
    "List Bullet": (10, False, 3, 3),
    "Caption": (9, False, 12, 4),
    "Footer": (9, False, 0, 0),
    "Figure": (10, False, 12, 0),
    "Table Text": (SIZE, False, 1.5, 1.5),
    "Table Heading": (SIZE, True, 2, 2),
    "Table Note": (8, False, 4, 12),
}


def new_file(title: str) -> WordFile:
    """A file with no text, whose look is all in its styles, so that a journal's can replace it."""
    file = docx.Document()
    for name, settings in _PARAGRAPH_STYLES.items():
        _define(file, name, *settings)
    _define_table(file)
    page = file.sections[0]
    page.page_width, page.page_height = map(Pt, PAGE)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Pt(MARGIN)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    add_field(footer, "PAGE", "1")
    _describe(file, title)
    return file


def element(tag: str, *children: Any, **attributes: object) -> Any:
    """An element of Word's XML, for what python-docx has no call."""
    made = OxmlElement(f"w:{tag}", {qn(f"w:{k}"): str(v) for k, v in attributes.items()})
    made.extend(children)
    return made


def rule(side: str, points: float) -> Any:
    """A border on one side of a table or cell."""
    return element(side, val="single", sz=round(8 * points), space=0, color="000000")


def add_field(paragraph: Paragraph, code: str, result: str, style: str | None = None) -> None:
    """Append a field that Word keeps up to date, showing `result` until it does."""
    instruction = element("instrText")
    instruction.text = code
    begin, separate, end = (element("fldChar", fldCharType=k) for k in ("begin", "separate", "end"))
    for part in (begin, instruction, separate):
        paragraph.add_run(style=style).element.append(part)
    paragraph.add_run(result, style)
    paragraph.add_run(style=style).element.append(end)


def _define(file: WordFile, name: str, size: float, bold: bool, above: float, below: float) -> None:
    if name not in file.styles:
        file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = file.styles["Normal"]
    style = file.styles[name]
    # The template's theme fonts, colours and borders would override what is set here.
    for setting in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing"):
        setting.getparent().remove(setting)
    style.font.name, style.font.size, style.font.bold = FONT, Pt(size), bold
    style.font.color.rgb = RGBColor(0, 0, 0)
    layout = style.paragraph_format
    layout.space_before, layout.space_after = Pt(above), Pt(below)
    layout.line_spacing = 1.15 if name in ("Normal", "List Bullet") else 1
    layout.widow_control = True
    layout.keep_together = name in ("Caption", "Table Note") or layout.keep_together


def _define_table(file: WordFile) -> None:
    """Rules above and below, and none between the columns."""
    style = file.styles.add_style("Journal Table", WD_STYLE_TYPE.TABLE)
    style.base_style = file.styles["Normal Table"]
    sides = (element(side, w=TWIPS_PER_POINT * PADDING, type="dxa") for side in ("left", "right"))
    borders = element("tblBorders", rule("top", 1), rule("bottom", 1))
    style.element.append(element("tblPr", borders, element("tblCellMar", *sides)))


def _describe(file: WordFile, title: str) -> None:
    """Replace what python-docx's template says of itself."""
    about = file.core_properties
    about.title = printable(title)[:_LONGEST_PROPERTY]
    about.author = about.last_modified_by = about.comments = ""
    about.created = about.modified = datetime.datetime.now(datetime.UTC)
    links = file.part.package.rels
    stale = (RELATIONSHIP_TYPE.THUMBNAIL, RELATIONSHIP_TYPE.EXTENDED_PROPERTIES)
    for key in [key for key, link in links.items() if link.reltype in stale]:
        del links[key]
    # Word opens a file of an earlier version in its compatibility mode.
    for mode in file.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")
