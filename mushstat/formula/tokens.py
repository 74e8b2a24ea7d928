"""A formula cut into words, numbers, quoted text and operators."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from mushstat.errors import MushstatError

_WORD_PART = r"""[^\s`'"~+\-*/:^()\[\]{},=<>!&|%]"""
_WORD = re.compile(f"{_WORD_PART}+")
_TOKEN = re.compile(
    rf"""(?P<backticks>`(?:[^`\\]|\\.)*`)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?!{_WORD_PART}))
    |(?P<word>{_WORD_PART}+)
    |(?P<operator>%in%|%/%|%%|\*\*|&&|\|\||[<>=!]=|//|\S)""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    """`kind` is backticks, text, number, range, word or operator; `start` is where it begins."""

    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        """The place just after it."""
        return self.start + len(self.text)

    @property
    def content(self) -> str:
        """What stands between its quotes or backticks; a word as it is."""
        if self.kind in ("backticks", "text"):
            return re.sub(r"""\\([\\`'"])""", r"\1", self.text[1:-1])
        return self.text


def tokenize(formula: str) -> list[Token]:
    """The tokens, with every quote and bracket known to be closed."""
    tokens = [Token(str(m.lastgroup), m.group(), m.start()) for m in _TOKEN.finditer(formula)]
    depth = 0
    for token in tokens:
        if token.text in ("`", "'", '"'):
            raise MushstatError(f"The formula opens a {token.text} and never closes it. Close it.")
        depth += (token.text == "(") - (token.text == ")")
        if depth < 0:
            break
    if depth:
        spare = "(" if depth > 0 else ")"
        raise MushstatError(f"The formula has a '{spare}' without its partner. Add or remove one.")
    return tokens


def quote_name(column: str) -> str:
    """A column's name as it must be typed in a formula."""
    whole = _TOKEN.fullmatch(column)
    if whole and whole.lastgroup == "word" and column != ".":
        return column
    return "`" + column.replace("\\", "\\\\").replace("`", "\\`") + "`"


def check_unquoted_names(formula: str, columns: Collection[str]) -> None:
    """Refuse a name such as ``gill-size`` typed bare, where it would read as arithmetic."""
    tokens = list(_TOKEN.finditer(formula))
    starts, ends = {token.start() for token in tokens}, {token.end() for token in tokens}
    for column in sorted(columns, key=len, reverse=True):
        if column not in formula or _WORD.fullmatch(column) or not _WORD.search(column):
            continue
        for found in re.finditer(re.escape(column), formula):
            if found.start() in starts and found.end() in ends:
                raise MushstatError(
                    f"Column {column!r} has a name that reads as formula syntax. "
                    f"Put it in backticks: {quote_name(column)}."
                )


def end_of_call(tokens: Sequence[Token], opening: int) -> int:
    """The position after the bracket that closes the one at `opening`."""
    depth, position = 1, opening + 1
    while depth and position < len(tokens):
        depth += (tokens[position].text == "(") - (tokens[position].text == ")")
        position += 1
    return position
