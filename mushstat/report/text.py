"""Accounts made of sentences and small tables, shown as text or, in a notebook, as HTML."""

import html
import textwrap
from collections.abc import Sequence
from typing import NamedTuple, Self, TypeAlias

WIDTH = 96


class TextTable(NamedTuple):
    """Cells that are already text. `align` has a ``<`` or ``>`` for each column."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str


class Verbatim(NamedTuple):
    """Text whose layout is its own."""

    text: str


Block: TypeAlias = str | TextTable | Verbatim


class Summary(str):
    """Text that prints without quotes, and that a notebook shows as HTML."""

    _html: str

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> Self:
        """Lay out paragraphs and tables both ways."""
        summary = cls("\n\n".join(map(_as_text, blocks)))
        body = "".join(map(_as_html, blocks))
        # These classes keep a notebook from reading a level such as $5-$10 as mathematics.
        summary._html = f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
        return summary

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html


def aligned(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Lines of equal length, in columns. `align` has a ``<`` or ``>`` for each."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(f"{c:{side}{w}}" for c, side, w in zip(row, align, widths, strict=True))
        for row in rows
    ]


def _as_text(block: Block) -> str:
    if isinstance(block, Verbatim):
        return block.text
    if isinstance(block, str):
        return "\n".join(map(_wrap, block.splitlines()))
    lines = aligned([block.header, *block.rows], block.align)
    return "\n".join([_wrap(block.title), *(f"  {line}".rstrip() for line in lines)])


def _wrap(line: str) -> str:
    # A name such as gill-size stays on one line.
    return textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False)


def _as_html(block: Block) -> str:
    if isinstance(block, Verbatim):
        return f"<pre>{html.escape(block.text)}</pre>"
    if isinstance(block, str):
        return f"<p>{'<br>'.join(map(html.escape, block.splitlines()))}</p>"
    head = _html_row("th", block.header, block.align)
    body = "".join(_html_row("td", row, block.align) for row in block.rows)
    return (
        f"<p><strong>{html.escape(block.title)}</strong></p>"
        f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    )


def _html_row(tag: str, cells: Sequence[str], align: str) -> str:
    sides = ("left" if side == "<" else "right" for side in align)
    laid_out = (
        f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
        for cell, side in zip(cells, sides, strict=True)
    )
    return f"<tr>{''.join(laid_out)}</tr>"
