"""One document, as Word and as HTML."""

import io
import re
import warnings

import docx
import pytest
from docx.enum.section import WD_ORIENTATION

import mushstat as ms
from mushstat.report import page
from mushstat.report.document import (
    Document,
    Gallery,
    Paragraph,
    Picture,
    Row,
    Section,
    Subsection,
    Table,
)
from mushstat.report.images import to_png
from mushstat.report.plots.style import label, text_width
from mushstat.report.word import fitting, writer

RATIOS = Table(
    "Ratios.",
    ["Variable", "OR", "CI", "OR", "CI"],
    [Row(["race"], "group"), Row(["black", "2.3", "0.9 to 5.8", "3.4", "1.2 to 9.4"], "member")],
    "A note.",
    spanners=["", "Crude", "Crude", "Adjusted", "Adjusted"],
)
PICTURE = Gallery([Picture("Axes.", "Empty axes.", lambda figure: figure.add_subplot())])
PAPER = Document(
    "Title",
    "Subtitle",
    [
        Section("Results", [Subsection("Effects", [RATIOS, PICTURE]), Subsection("Empty", [])]),
        Section("Nothing", [Subsection("Empty", [])]),
        Section("Appendix", [RATIOS, RATIOS], "appendix"),
    ],
)
CAPTIONS = ["Table 1.", "Figure 1.", "Table A1.", "Table A2."]


def opened(*blocks):
    return docx.Document(io.BytesIO(writer.render(Document("", "", [Section("Head", blocks)]))))


def of_columns(n_columns):
    header = [f"c{column}" for column in range(n_columns)]
    return Table("Wide.", header, [Row(["name", *["1,234 (56.7%)"] * (n_columns - 1)])])


@pytest.fixture(scope="module")
def word():
    return docx.Document(io.BytesIO(writer.render(PAPER)))


def test_word_has_built_in_styles_and_fields(word):
    headings = [(p.style.name, p.text) for p in word.paragraphs if "Heading" in p.style.name]
    assert headings == [
        ("Heading 1", "Results"),
        ("Heading 2", "Effects"),
        ("Heading 1", "Appendix"),
    ]
    captions = [p.text for p in word.paragraphs if p.style.name == "Caption"]
    assert [text.rsplit(" ", 1)[0] for text in captions] == CAPTIONS
    fields = word.element.xpath("//w:instrText/text()")
    assert [field.split()[1] for field in fields] == ["Table", "Figure", "Table", "Table"]
    assert [field.endswith(r"\r 1") for field in fields] == [False, False, True, False]
    assert "PAGE" in word.sections[0].footer._element.xml
    assert word.element.xpath("//wp:docPr/@descr") == ["Empty axes."]
    assert "python-docx" not in word.core_properties._element.xml


def test_a_word_table_repeats_its_header_and_indents_its_members(word):
    table = word.tables[0]
    assert [cell.text for cell in table.rows[0].cells] == RATIOS.spanners
    assert [bool(row._tr.xpath(".//w:tblHeader")) for row in table.rows] == [1, 1, 0, 0]
    assert all(row._tr.xpath(".//w:cantSplit") for row in table.rows)
    assert table.cell(2, 0).paragraphs[0].runs[0].bold
    assert table.cell(3, 0).paragraphs[0].paragraph_format.left_indent > 0


def test_html_has_the_same_headings_numbers_and_spanners():
    html = page.render(PAPER).decode()
    assert re.findall(r"<h([23])>(\w+)", html) == [
        ("2", "Results"),
        ("3", "Effects"),
        ("2", "Appendix"),
    ]
    assert re.findall("<b>(.*?)</b>", html) == CAPTIONS
    assert re.findall(r'colspan="2"><div>(\w+)', html)[:2] == ["Crude", "Adjusted"]


def test_only_a_wide_table_turns_the_page_and_it_takes_its_heading_along():
    file = opened(of_columns(9), Paragraph("After."), of_columns(4))
    orientations = [section.orientation for section in file.sections]
    assert orientations == [WD_ORIENTATION.LANDSCAPE, WD_ORIENTATION.PORTRAIT]


def test_a_table_too_wide_for_any_page_is_continued_and_loses_no_column():
    file = opened(of_columns(70))
    headers = [[cell.text for cell in table.rows[0].cells] for table in file.tables]
    assert {header[0] for header in headers} == {"c0"}
    assert [name for header in headers for name in header[1:]] == of_columns(70).header[1:]
    assert file.paragraphs[-1].text == "Table 1 (continued)"


@pytest.mark.parametrize(
    "name", ["systolic_blood_pressure_at_baseline_mmHg", "MAXIMUM_WOMAC", "mm"]
)
@pytest.mark.parametrize("n_columns", [2, 6, 12])
def test_a_column_is_as_wide_as_its_longest_word(name, n_columns):
    table = Table("", [name] * n_columns, [Row([name, *["1"] * (n_columns - 1)])])
    for panel in fitting.fit(table):
        needed = 72 * text_width([name], panel.size, "bold") / 1.05
        assert min(panel.widths) - 2 * fitting.PADDING >= needed
        assert (
            sum(panel.widths) <= (fitting.SIDEWAYS if panel.is_sideways else fitting.UPRIGHT) + 1e-9
        )


def test_a_figures_label_keeps_a_long_name_whole():
    name = "systolic_blood_pressure_at_baseline_mmHg"
    assert label(name) == name


def lettered(letter):
    def draw(figure):
        axes = figure.add_subplot()
        axes.set_xlabel(letter)
        return axes

    return to_png(Picture("", "", draw))


def test_a_letter_that_the_usual_font_lacks_comes_from_another_or_is_warned_of():
    with warnings.catch_warnings():
        warnings.simplefilter("error", ms.MushstatWarning)
        lettered("\N{SCRIPT SMALL G}")  # Of matplotlib's own fonts, only STIX has it.
    with pytest.warns(ms.MushstatWarning, match="no font for some letters"):
        lettered("\U0003fff0")
