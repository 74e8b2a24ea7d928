"""One variable of a formula, such as ``odor`` or ``I(x^2)``, parsed into a syntax tree."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from mushstat.design.columns import no_such_column
from mushstat.design.contrasts import CONTRASTS
from mushstat.design.functions import FACTOR_MAKERS, FUNCTION_NAMES
from mushstat.design.tokens import Token
from mushstat.errors import MushstatError, did_you_mean

MAX_TOKENS = 400

_AS_PYTHON = {
    "^": "**",
    "&": "and",
    "&&": "and",
    "|": "or",
    "||": "or",
    "!": "not",
    "%in%": "in",
    "%%": "%",
    "%/%": "//",
}
_KEYWORDS = ("and", "or", "not", "in")
_CONSTANTS = {"TRUE": True, "True": True, "FALSE": False, "False": False, "None": None}


@dataclass(frozen=True)
class Variable:
    """An expression over columns. Two are equal if they differ only in spacing or quoting.

    In `tree`, a name that is not called is a column, whatever characters it has. The tree is
    interpreted by `expressions` and never run as Python.
    """

    key: str
    name: str = field(compare=False)
    tree: ast.expr = field(compare=False)
    columns: tuple[str, ...] = field(compare=False)

    @property
    def declares_factor(self) -> bool:
        """Whether it is a call that makes its argument a factor."""
        called = self.tree.func if isinstance(self.tree, ast.Call) else None
        return isinstance(called, ast.Name) and called.id in FACTOR_MAKERS


def column_variable(column: str) -> Variable:
    """The variable that is a column as it stands."""
    return Variable(repr(column), column, ast.Name(column), (column,))


def parse_variable(formula: str, tokens: Sequence[Token], columns: Collection[str]) -> Variable:
    """The variable that these tokens of `formula` spell."""
    name = formula[tokens[0].start : tokens[-1].end]
    if len(tokens) > MAX_TOKENS:
        raise MushstatError(
            f"The term {name[:40]}... has {len(tokens):,} parts, and the limit is {MAX_TOKENS}. "
            "Compute it as a column first."
        )
    leaves: dict[str, ast.expr] = {}
    source = " ".join(_as_python(tokens, at, columns, leaves) for at in range(len(tokens)))
    try:
        tree = _Restore(leaves).visit(ast.parse(source, mode="eval").body)
    except SyntaxError:
        raise MushstatError(f"Cannot read {name} in the formula. Check its syntax.") from None
    if isinstance(tree, ast.Name):
        return column_variable(tree.id)
    read = tuple(dict.fromkeys(leaf.id for leaf in leaves.values() if isinstance(leaf, ast.Name)))
    if not read:
        raise MushstatError(
            f"The term {name} reads no column. Name one bare or in backticks, not in quotes."
        )
    return Variable(ast.dump(tree), name, tree, read)


def _as_python(
    tokens: Sequence[Token], at: int, columns: Collection[str], leaves: dict[str, ast.expr]
) -> str:
    """One token as Python source. Users' names and text go in `leaves`, behind placeholders."""
    token = tokens[at]
    following = tokens[at + 1].text if at + 1 < len(tokens) else ""
    if token.kind == "operator" or (token.text in _KEYWORDS and token.text not in columns):
        return _AS_PYTHON.get(token.text, token.text)
    if token.kind == "word" and following == "(":
        return _check_function(token.text, columns)
    if token.kind == "word" and following == "=" and token.text.isidentifier():
        return token.text
    quoted_by_q = [before.text for before in tokens[max(at - 2, 0) : at]] == ["Q", "("]
    leaves[f"_{at}"] = _leaf(token, columns, is_name=token.kind != "text" or quoted_by_q)
    return f"_{at}"


def _leaf(token: Token, columns: Collection[str], is_name: bool) -> ast.expr:
    if token.kind == "number":
        number = float(token.text)
        return ast.Constant(int(number) if number.is_integer() else number)
    if not is_name:
        return ast.Constant(token.content)
    name = token.content.strip()
    if name in columns:
        return ast.Name(name)
    if token.text in _CONSTANTS:
        return ast.Constant(_CONSTANTS[name])
    if token.text in CONTRASTS:
        return ast.Call(ast.Name(name), [], [])
    raise MushstatError(no_such_column(name, columns))


def _check_function(name: str, columns: Collection[str]) -> str:
    if name in FUNCTION_NAMES or name == "Q":
        return name
    owner, _, method = name.rpartition(".")
    if owner in columns:
        raise MushstatError(
            f"A formula cannot call {name}(): each batch of new rows would get a value of its "
            f"own. Use center({owner}) or scale({owner}), which keep what they learn in training."
        )
    if name == "cbind":
        raise MushstatError(
            "cbind is not supported. Give a row for each class, with its count in weights=."
        )
    hint = did_you_mean(method, FUNCTION_NAMES) or " Compute it as a column first."
    raise MushstatError(f"{name!r} is not a function that a formula can call.{hint}")


class _Restore(ast.NodeTransformer):
    """Puts the leaves back, and unwraps ``Q("name")``."""

    def __init__(self, leaves: dict[str, ast.expr]) -> None:
        self.leaves = leaves

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.leaves.get(node.id, node)

    def visit_Call(self, node: ast.Call) -> Any:
        if not isinstance(node.func, ast.Name) or node.func.id in self.leaves:
            raise SyntaxError
        self.generic_visit(node)
        return node.args[0] if node.func.id == "Q" and len(node.args) == 1 else node
