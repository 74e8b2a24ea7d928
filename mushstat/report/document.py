"""The parts of a document, as plain text and drawing functions, for any format to render."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, groupby
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, TypeAlias

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NOT_IN_XML = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    text: str


@dataclass(frozen=True)
class Bullets:
    """A list of sentences."""

    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Names, each with its value."""

    pairs: Sequence[tuple[str, str]]


class Number(str):
    """A cell's text, with the unrounded `value` that a spreadsheet holds in its place."""

    value: float

    @classmethod
    def of(cls, value: float, text: str) -> Self:
        """`value`, shown as `text`."""
        number = cls(text)
        number.value = value
        return number


@dataclass(frozen=True)
class Row:
    """A table's row. The first cell names it, with the `hint` in small print below.

    A ``group`` heads the ``member`` rows after it, and a ``part`` heads groups.
    """

    cells: Sequence[str]
    role: Literal["plain", "part", "group", "member", "chosen"] = "plain"
    hint: str = ""

    @property
    def is_bold(self) -> bool:
        """Whether its name stands out."""
        return self.role in ("part", "group", "chosen")

    def padded(self, n_columns: int) -> list[str]:
        """The cells, cut or padded to fit."""
        return [*self.cells, *[""] * n_columns][:n_columns]

    def figures(self, n_columns: int) -> list[str]:
        """The cells after the name. That of a part or a group spreads over leading blanks."""
        cells = self.padded(n_columns)[1:]
        is_heading = self.role in ("part", "group")
        return list(dropwhile(lambda cell: is_heading and not cell, cells))


@dataclass(frozen=True)
class Table:
    """A table with its caption.

    Attributes
    ----------
    spanners
        For each column, the heading above its own, or ``""``. Neighbours that have the same one
        share it: ``["", "Crude", "Crude", "Adjusted", "Adjusted"]``.
    text_columns
        The positions of columns, besides the first, that hold words. They are set to the left,
        and may wrap.
    numbered
        False where the caption brings a number of its own.
    """

    caption: str
    header: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    spanners: Sequence[str] = ()
    text_columns: Collection[int] = ()
    numbered: bool = True

    def is_text(self, column: int) -> bool:
        """Whether a column holds words rather than figures."""
        return column == 0 or column in self.text_columns

    def spans(self) -> list[tuple[str, range]]:
        """Each run of columns under one spanner or under none; no runs if it has no spanners."""
        runs = groupby(range(len(self.spanners)), self.spanners.__getitem__)
        listed = [(title, list(columns)) for title, columns in runs] if any(self.spanners) else []
        return [(title, range(columns[0], columns[-1] + 1)) for title, columns in listed]


@dataclass(frozen=True)
class Picture:
    """A numbered figure. `alt` says what it shows to those who cannot see it."""

    caption: str
    alt: str
    draw: Callable[[Figure], Axes]


@dataclass(frozen=True)
class Gallery:
    """Figures that stand side by side where there is room."""

    pictures: Sequence[Picture]


@dataclass(frozen=True)
class Subsection:
    """A lesser heading and what stands under it. One with no blocks is left out."""

    title: str
    blocks: Sequence[Block]


Block: TypeAlias = Paragraph | Bullets | Facts | Table | Gallery | Subsection


@dataclass(frozen=True)
class Section:
    """A heading, if it has a title, and what stands under it.

    A ``summary`` is set apart. An ``appendix`` starts a page, and its tables and figures are
    numbered from A1; those of a second one from B1.
    """

    title: str
    blocks: Sequence[Block]
    role: Literal["body", "summary", "appendix"] = "body"


@dataclass(frozen=True)
class Document:
    """A whole report, or with no titles a set of tables."""

    title: str
    subtitle: str
    sections: Sequence[Section]

    def shown(self) -> list[Section]:
        """The sections that have something in them."""
        return [section for section in self.sections if filled(section.blocks)]


def filled(blocks: Sequence[Block]) -> list[Block]:
    """The blocks, less the subsections that have nothing in them."""
    return [b for b in blocks if not isinstance(b, Subsection) or filled(b.blocks)]


class Serial(NamedTuple):
    """The number of a table or figure, with the letter of its appendix if it is in one."""

    kind: str
    letter: str
    number: int

    def __str__(self) -> str:
        return f"{self.kind} {self.letter}{self.number}"


@dataclass
class Numbering:
    """Counts tables and figures as a renderer meets them."""

    _letter: str = ""
    _n_appendices: int = 0
    _counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def enter(self, section: Section) -> None:
        """Go on to `section`."""
        is_appendix = section.role == "appendix"
        self._letter = chr(ord("A") + self._n_appendices) if is_appendix else ""
        self._n_appendices += is_appendix

    def next(self, kind: Literal["Table", "Figure"]) -> Serial:
        """The number of the next of this kind."""
        self._counts[kind, self._letter] += 1
        return Serial(kind, self._letter, self._counts[kind, self._letter])


def printable(text: str) -> str:
    """`text` with one kind of line end, and U+FFFD for each character that XML forbids."""
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", re.sub("\r\n|[\r\v\f]", "\n", text))
