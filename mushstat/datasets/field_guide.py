"""A species table from the HTML of a field guide."""

import os
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from mushstat.datasets import codebooks
from mushstat.datasets.species import SIZES
from mushstat.datasets.traits import extract_traits
from mushstat.errors import MushstatError, show, warn

_NAME_CLASS = "chapterheada"
_DESCRIPTION_CLASS = "paranoindent"
_BLOCKS = re.compile("p|div|h[1-6]|li|dd|tr|section|article|figcaption|title|script|style")
_NOT_PROSE = ("title", "script", "style", "figcaption")

_FACTS = {
    "size": SIZES,
    "habitat": ("habitat",),
    "season": ("season",),
    "edibility": ("edibility",),
}
_LABEL = re.compile(r"(?:^\s*|\b(?=\w+\s*:))(size|habitat|season|edibility)s?\b\s*:?", re.I)
_VERDICT = re.compile(r"\s*(?:deadly|edible|inedible|not edible|poisonous)\b", re.I)


def read_field_guide(html: str | os.PathLike[str]) -> pd.DataFrame:
    """A species table, in the form of `fetch_primary`, from the entries of a field guide.

    An entry starts at an element of class ``chapterHeadA``, which holds the species' name. Its
    description has the class ``paraNoIndent``. Its other paragraphs give sizes, habitat, season
    and edibility, with or without those words as labels. Each is read by `extract_traits`, so
    inedible counts as poisonous and what is not stated is missing.

    Parameters
    ----------
    html
        The HTML as text, or the `pathlib.Path` of a UTF-8 file.
    """
    parser = _GuideParser()
    parser.feed(_read_html(html))
    parser.close()
    if not parser.entries:
        raise MushstatError(
            f"Found no element of class 'chapterHeadA', which starts an entry, in {show(html)}. "
            "Pass the guide's HTML as text, or a file as a pathlib.Path."
        )
    rows = [
        {"species": " ".join(entry.name.split())}
        | {trait: _as_cell(value) for trait, value in _read_entry(entry).items()}
        for entry in parser.entries
    ]
    return pd.DataFrame(rows, columns=["species", *codebooks.SECONDARY])


def _read_html(html: object) -> str:
    if isinstance(html, str):
        return html
    if not isinstance(html, os.PathLike):
        raise MushstatError(f"html must be text or a pathlib.Path; got {type(html).__name__}.")
    try:
        return Path(html).read_text(encoding="utf-8")
    except (OSError, UnicodeError) as error:
        raise MushstatError(
            f"Could not read {html}: {error}. Read the file yourself, and pass its text."
        ) from None


@dataclass
class _Paragraph:
    is_description: bool
    text: str = ""


@dataclass
class _Entry:
    name: str = ""
    paragraphs: list[_Paragraph] = field(default_factory=list)


class _GuideParser(HTMLParser):
    """Collects each entry's name and paragraphs."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[_Entry] = []
        self._name_tag: str | None = None
        self._description_tag: str | None = None
        self._is_prose = True

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        classes = (dict(attrs).get("class") or "").casefold().split()
        if _NAME_CLASS in classes:
            self.entries.append(_Entry())
            self._name_tag, self._description_tag = tag, None
        elif _DESCRIPTION_CLASS in classes:
            self._name_tag, self._description_tag = None, tag
        elif tag == "p" and self._description_tag == "p":
            self._description_tag = None  # HTML lets a paragraph go unclosed.
        self._is_prose = tag not in _NOT_PROSE and (self._is_prose or bool(_BLOCKS.fullmatch(tag)))
        if _BLOCKS.fullmatch(tag) or _DESCRIPTION_CLASS in classes:
            self._start_paragraph()
        elif tag in ("br", "td", "dt"):
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        ends_entry_part = tag in (self._name_tag, self._description_tag)
        if ends_entry_part:
            self._name_tag = self._description_tag = None
        self._is_prose |= tag in _NOT_PROSE
        if ends_entry_part or _BLOCKS.fullmatch(tag):
            self._start_paragraph()

    def handle_data(self, data: str) -> None:
        if self._name_tag:
            self.entries[-1].name += data
        elif self.entries and self.entries[-1].paragraphs and self._is_prose:
            self.entries[-1].paragraphs[-1].text += data

    def _start_paragraph(self) -> None:
        if self.entries:
            self.entries[-1].paragraphs.append(_Paragraph(self._description_tag is not None))


def _read_entry(entry: _Entry) -> dict[str, Any]:
    """The description's traits, overruled by other paragraphs, and those by labelled facts."""
    description: list[str] = []
    others: list[str] = []
    labelled: dict[str, Any] = {}
    for paragraph in entry.paragraphs:
        text = f"Edibility: {paragraph.text}" if _is_verdict(paragraph) else paragraph.text
        unlabelled, *facts = _LABEL.split(text)
        (description if paragraph.is_description else others).append(unlabelled)
        for label, fact in zip(facts[::2], facts[1::2], strict=True):
            stated = extract_traits(f"{label}: {fact}")
            if (
                label.casefold() == "size"
                and re.search(r"\d", fact)
                and stated.keys().isdisjoint(SIZES)
            ):
                warn(
                    f"The size of {show(entry.name.strip())} was not understood: "
                    f"{show(fact.strip())}. Name the part and the unit, as in 'cap 5-10 cm'."
                )
            labelled = {name: stated.get(name) for name in _FACTS[label.casefold()]} | labelled
    elsewhere = extract_traits(". ".join(others))
    traits = extract_traits(". ".join(description))
    traits |= {name: elsewhere[name] for name in chain(*_FACTS.values()) if name in elsewhere}
    # "Edibility: unknown" stands, whatever is said in passing.
    return traits | {k: v for k, v in labelled.items() if v is not None or k == "edibility"}


def _is_verdict(paragraph: _Paragraph) -> bool:
    """Whether the paragraph is the one on edibility, without its label."""
    return not paragraph.is_description and _VERDICT.match(paragraph.text) is not None


def _as_cell(value: set[str] | tuple[float, float] | float | None) -> str | None:
    if value is None:
        return None
    if isinstance(value, set):
        return ", ".join(sorted(value))
    ends = value if isinstance(value, tuple) else (value,)
    return f"[{', '.join(f'{end:g}' for end in ends)}]"
