"""The syntax tree of an expression, and its parser, which has R's precedence (``?Syntax``)."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from mushstat.errors import MushstatError, show
from mushstat.formula.tokens import Token

MAX_DEPTH = 100


@dataclass(frozen=True)
class Name:
    """A column, whatever characters its name has."""

    column: str


@dataclass(frozen=True)
class Constant:
    """A number, a label, true, false or ``NULL``."""

    value: Hashable


@dataclass(frozen=True)
class Call:
    """A function or an operator with its arguments. `depth` is that of the tree below it."""

    function: str
    given: tuple["Node", ...] = ()
    named: tuple[tuple[str, "Node"], ...] = ()
    depth: int = field(default=1, compare=False)


Node: TypeAlias = Name | Constant | Call

# From the loosest to the tightest. Python's spellings bind as they do in Python.
_LEVELS = (
    "| || or",
    "& && and",
    "",  # !
    "== != < <= > >= in not",
    "+ -",
    "* / % //",
    "%in% %% %/%",
    ":",
    "",  # A sign.
    "^ **",
)
_NEGATION, _COMPARISON, _SIGN, _POWER = 2, 3, 8, 9
_INFIX = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
_PREFIX = {"!": _NEGATION, "not": _NEGATION, "-": _SIGN, "+": _SIGN}
_SPELLINGS = {
    **{"||": "|", "or": "|", "&&": "&", "and": "&", "not": "!"},
    **{"in": "%in%", "%": "%%", "//": "%/%", "**": "^"},
}
_END = Token("end", "", -1)


class Parser:
    """Reads one expression by precedence climbing.

    `leaf` gives the meaning of a word, a number or quoted text, and `function` that of a word
    that is called. `text` is the expression as typed, for messages.
    """

    def __init__(
        self,
        text: str,
        tokens: Sequence[Token],
        leaf: Callable[[Token], Node],
        function: Callable[[str], str],
    ) -> None:
        self.text, self.leaf, self.function = text, leaf, function
        self.ahead = [_END, _END, *reversed(tokens)]
        self.nesting = 0

    def parse(self) -> Node:
        """The tree of all the tokens."""
        tree = self._expression()
        self._expect("")
        return tree

    def _expression(self, loosest: int = 0) -> Node:
        """An operand and all that follows it by operators that are at least this tight."""
        self.nesting += 1
        self._check_depth(self.nesting)
        left = self._operand()
        while (level := _INFIX.get(self.ahead[-1].text, -1)) >= loosest:
            is_negated = self._accept("not")
            symbol = self._expect("in") if is_negated else self.ahead.pop().text
            right = self._expression(level + (level != _POWER))
            if level == _COMPARISON == _INFIX.get(self.ahead[-1].text):
                raise MushstatError(
                    f"In {self.text}: a formula takes single comparisons. Join them with &, as "
                    "in 1 < x & x < 3."
                )
            left = self._call(symbol, [left, right])
            left = self._call("!", [left]) if is_negated else left
        self.nesting -= 1
        return left

    def _operand(self) -> Node:
        token = self.ahead.pop()
        is_column = token.text == "not" and self.ahead[-1].text in (*_INFIX, ")", ",", "")
        if token.text in _PREFIX and not is_column:
            return self._call(token.text, [self._expression(_PREFIX[token.text])])
        if token.text == "[":
            return self._call("c", *self._arguments("]"))
        if token.text == "(":
            first = self._expression()
            if self._accept(","):
                rest, named = self._arguments(")")
                return self._call("c", [first, *rest], named)
            self._expect(")")
            return first
        if token.kind in ("operator", "end"):
            raise self._unreadable()
        if token.kind != "word" or not self._accept("("):
            return self.leaf(token)
        if token.text != "Q":
            return self._call(self.function(token.text), *self._arguments(")"))
        name = self.ahead.pop()
        self._expect(")")
        return self.leaf(name._replace(kind="backticks") if name.kind == "text" else name)

    def _arguments(self, closing: str) -> tuple[list[Node], list[tuple[str, Node]]]:
        given, named = [], {}
        while not self._accept(closing):
            if self.ahead[-1].kind == "word" and self.ahead[-2].text == "=":
                keyword = self.ahead.pop().text.replace(".", "_")
                self._expect("=")
                if keyword in named:
                    raise self._unreadable()
                named[keyword] = self._expression()
            elif named:
                raise self._unreadable()
            else:
                given.append(self._expression())
            if self.ahead[-1].text != closing:
                self._expect(",")
        return given, list(named.items())

    def _call(
        self, function: str, given: Sequence[Node], named: Sequence[tuple[str, Node]] = ()
    ) -> Call:
        below = [*given, *(node for _, node in named)]
        depth = 1 + max((node.depth for node in below if isinstance(node, Call)), default=0)
        self._check_depth(depth)
        return Call(_SPELLINGS.get(function, function), tuple(given), tuple(named), depth)

    def _accept(self, text: str) -> bool:
        if found := self.ahead[-1].text == text:
            self.ahead.pop()
        return found

    def _expect(self, text: str) -> str:
        if not self._accept(text):
            raise self._unreadable()
        return text

    def _check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise MushstatError(
                f"The term {show(self.text)} chains or nests over {MAX_DEPTH} operations. "
                "Compute it as a column first."
            )

    def _unreadable(self) -> MushstatError:
        return MushstatError(f"Cannot read {show(self.text)} in the formula. Check its syntax.")
