"""Fitting a table to the page: its orientation, size of type and column widths, all in points.

Word breaks a word that is wider than its column, so the widths are worked out here.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mushstat.arrays import Floats
from mushstat.report.document import Table

# A4, with margins of 22 mm.
PAGE, MARGIN = (595.3, 841.9), 62.4
UPRIGHT, SIDEWAYS = (side - 2 * MARGIN for side in PAGE)
SIZE, PADDING, INDENT = 9, 4, 10

_SMALL = 8
# What to try, in order: the width of the text, the size of type, and by what factor the table
# may be too wide. Its longest figures then wrap, which is better than turning the page.
_SETTINGS = (
    (UPRIGHT, SIZE, 1),
    (UPRIGHT, _SMALL, 1.2),
    (SIDEWAYS, SIZE, 1),
    (SIDEWAYS, _SMALL, 1.5),
)
# Text wraps at no fewer ems than this while another setting remains to be tried.
_SHORT_LINE = 11
# A word of more ems than this, such as a web address, breaks rather than crowd out the figures.
_LONGEST_WORD = 40
# Widths in ems of DejaVu Sans, which stands in where Arial is not installed, and is wider.
_EMS = (
    dict.fromkeys(" \xa0.,ijlI'", 0.32)
    | dict.fromkeys("frt:;()[]-/!", 0.4)
    | dict.fromkeys("csz_", 0.54)
    | dict.fromkeys("w<>=+\N{MINUS SIGN}\N{MULTIPLICATION SIGN}", 0.84)
    | dict.fromkeys("mMW%@&—…", 0.99)
)
_BOLDER = 0.08


@dataclass(frozen=True)
class Panel:
    """A table, or as many of its columns as fit across a page."""

    table: Table
    widths: Sequence[float]
    size: float
    is_sideways: bool


def fit(table: Table) -> list[Panel]:
    """The table in the first setting that has room; failing all, its columns in several panels."""
    least, snug, full = _needs(table)
    for room, size, excess in _SETTINGS:
        if _points(snug, size).sum() <= room:
            return [_panel(table, snug, full, room, size)]
        if _points(snug, size).sum() <= excess * room and _points(least, size).sum() <= room:
            return [_panel(table, least, snug, room, size)]
    room, size = SIDEWAYS, _SMALL
    return [
        _panel(_columns(table, kept), snug[kept], full[kept], room, size)
        for kept in _runs(_points(snug, size), room)
    ]


def _panel(table: Table, narrow: Floats, wide: Floats, room: float, size: float) -> Panel:
    """Spare room goes first to columns that would wrap, then a little to each."""
    widths = _points(narrow, size)
    wanted = _points(wide, size) - widths
    if wanted.any():
        widths += wanted * min(1, (room - widths.sum()) / wanted.sum())
    widths += min((room - widths.sum()) / len(widths), 5 * size)
    return Panel(table, widths.tolist(), size, room == SIDEWAYS)


def _points(ems: Floats, size: float) -> Floats:
    return np.asarray(ems * size + 2 * PADDING)


def _needs(table: Table) -> Floats:
    """Each column's ems: with no word broken, with no figure wrapped, and with nothing wrapped."""
    n_columns = len(table.header)
    needs = np.array([_need(name, is_bold=True, wraps_at=0) for name in table.header])
    spreading = []
    for row in table.rows:
        n_covered = n_columns - len(row.figures(n_columns))
        indent = INDENT / _SMALL if row.role == "member" else 0
        name = np.maximum(_need(row.cells[0], row.is_bold), _need(row.hint)) + indent
        if n_covered > 1:
            spreading.append((range(n_covered), name))
        else:
            needs[0] = np.maximum(needs[0], name)
        for column, cell in enumerate(row.figures(n_columns), n_covered):
            own = _need(cell, wraps_at=_SHORT_LINE if table.is_text(column) else np.inf)
            needs[column] = np.maximum(needs[column], own)
    spreading += [
        (columns, np.array(_need(title, is_bold=True))) for title, columns in table.spans()
    ]
    for columns, need in spreading:
        needs[columns] += np.maximum(need - needs[columns].sum(axis=0), 0) / len(columns)
    return np.maximum.accumulate(needs, axis=1).T


def _need(text: str, is_bold: bool = False, wraps_at: float = _SHORT_LINE) -> list[float]:
    def ems(part: str) -> float:
        return 0.1 + sum(map(_ems, part)) + is_bold * _BOLDER * len(part)

    lines = text.split("\n")
    word = min(_LONGEST_WORD, max(ems(word) for line in lines for word in line.split(" ")))
    line = max(map(ems, lines))
    return [word, max(word, min(line, wraps_at)), line]


def _ems(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.05
    return _EMS.get(letter, 0.78 if letter.isupper() else 0.64)


def _runs(widths: Floats, room: float) -> Iterator[list[int]]:
    """Runs of columns that fit, each led by the first."""
    kept = [0]
    for column in range(1, len(widths)):
        if len(kept) > 1 and widths[[*kept, column]].sum() > room:
            yield kept
            kept = [0]
        kept.append(column)
    yield kept


def _columns(table: Table, kept: Sequence[int]) -> Table:
    def of(cells: Sequence[str]) -> list[str]:
        return [cells[column] for column in kept] if cells else []

    return replace(
        table,
        header=of(table.header),
        rows=[replace(row, cells=of(row.padded(len(table.header)))) for row in table.rows],
        spanners=of(table.spanners),
        text_columns=[at for at, column in enumerate(kept) if table.is_text(column)],
    )
