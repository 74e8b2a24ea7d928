"""The parts of a report, as plain text and drawing functions. No HTML is written here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import Literal, TypeAlias

from matplotlib.axes import Axes
from matplotlib.figure import Figure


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


@dataclass(frozen=True)
class Row:
    """A table's row. The first cell names it, with the `hint` in small print below.

    A ``group`` heads the ``member`` rows after it, and a ``part`` heads groups.
    """

    cells: Sequence[str]
    role: Literal["plain", "part", "group", "member", "chosen"] = "plain"
    hint: str = ""

    def figures(self, n_columns: int) -> list[str]:
        """The cells after the name, cut or padded to fit. The name spreads over leading blanks."""
        padded = [*self.cells, *[""] * n_columns][1:n_columns]
        return list(dropwhile(lambda cell: not cell, padded))


@dataclass(frozen=True)
class Table:
    """A numbered table."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Row]
    note: str = ""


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


Block: TypeAlias = Paragraph | Bullets | Facts | Table | Gallery


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it. A section with no blocks is left out."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    """A whole report. The first section is set apart as its summary."""

    title: str
    subtitle: str
    sections: Sequence[Section]
