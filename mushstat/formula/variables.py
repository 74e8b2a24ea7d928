"""One variable of a formula, such as ``odor`` or ``I(x^2)``, parsed into a syntax tree."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from mushstat.data.frames import no_such_column
from mushstat.errors import MushstatError, did_you_mean, show
from mushstat.formula.contrasts import CONTRASTS
from mushstat.formula.functions import FACTOR_MAKERS, FUNCTION_NAMES
from mushstat.formula.tokens import Token

MAX_DEPTH = 100
MAX_RANGE = 1_000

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
_SYNONYMS = {"as.factor": "C", "as.ordered": "ordered"}
_SUMMARIES = ("mean", "median", "sd", "std")
_AFTER_RANGE = (")", ",", "&", "&&", "|", "||")
_KEYWORDS = ("and", "or", "not", "in")
_CONSTANTS = {
    **dict.fromkeys(("TRUE", "True", "T"), True),
    **dict.fromkeys(("FALSE", "False", "F"), False),
    **dict.fromkeys(("NULL", "None")),
}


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
        """Whether it is a call that makes a column, as it stands, a factor."""
        match self.tree:
            case ast.Call(ast.Name(called), [ast.Name(), *_]):
                return called in FACTOR_MAKERS
        return False


def column_variable(column: str) -> Variable:
    """The variable that is a column as it stands."""
    return Variable(repr(column), column, ast.Name(column), (column,))


def parse_variable(formula: str, tokens: Sequence[Token], columns: Collection[str]) -> Variable:
    """The variable that these tokens of `formula` spell."""
    if len(tokens) == 1 and tokens[0].kind != "text" and tokens[0].content in columns:
        return column_variable(tokens[0].content)
    name = formula[tokens[0].start : tokens[-1].end]
    leaves: dict[str, ast.expr] = {}
    tokens = _join_ranges(tokens)
    source = " ".join(_as_python(tokens, at, columns, leaves) for at in range(len(tokens)))
    try:
        tree = _Restore(name, leaves).visit(ast.parse(source, mode="eval").body)
    except SyntaxError:
        raise MushstatError(f"Cannot read {show(name)} in the formula. Check its syntax.") from None
    except (RecursionError, MemoryError):  # Python's parser gives up with either.
        raise _too_deep(name) from None
    if isinstance(tree, ast.Name):
        return column_variable(tree.id)
    read = tuple(dict.fromkeys(leaf.id for leaf in leaves.values() if isinstance(leaf, ast.Name)))
    if not read:
        raise MushstatError(
            f"The term {name} reads no column. Name one bare or in backticks, not in quotes."
        )
    return Variable(ast.dump(tree), name, tree, read)


def _join_ranges(tokens: Sequence[Token]) -> list[Token]:
    """With R's ``1:5`` as one token, wherever no operator beside it could bind more tightly."""
    joined: list[Token] = []
    for token in tokens:
        match [each.text for each in joined[-4:]]:
            case ["(" | "," | "=" | "%in%", first, ":", last] if token.text in _AFTER_RANGE:
                if first.isdecimal() and last.isdecimal():
                    joined[-3:] = [Token("range", f"{first}:{last}", joined[-3].start)]
        joined.append(token)
    return joined


def _count_through(text: str) -> ast.List:
    first, last = map(float, text.split(":"))
    if not abs(last - first) < MAX_RANGE:
        raise MushstatError(f"The range {show(text)} has over {MAX_RANGE:,} values. Use < and >.")
    step = 1 if last >= first else -1
    return ast.List([ast.Constant(n) for n in range(int(first), int(last) + step, step)])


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
    if token.kind == "word" and following == "=" and token.text.replace(".", "_").isidentifier():
        return token.text.replace(".", "_")
    quoted_by_q = [before.text for before in tokens[max(at - 2, 0) : at]] == ["Q", "("]
    leaves[f"_{at}"] = _leaf(token, columns, is_name=token.kind != "text" or quoted_by_q)
    return f"_{at}"


def _leaf(token: Token, columns: Collection[str], is_name: bool) -> ast.expr:
    if token.kind == "range":
        return _count_through(token.text)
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
    if name in _SYNONYMS:
        return _SYNONYMS[name]
    owner, _, method = name.rpartition(".")
    if owner in columns or method in _SUMMARIES:
        column = owner if owner in columns else "x"
        raise MushstatError(
            f"A formula cannot call {name}(): each batch of new rows would get a value of its "
            f"own. Use center({column}) or scale({column}), which keep what they learn in training."
        )
    if name == "cbind":
        raise MushstatError(
            "cbind is not supported. Give a row for each class, with its count in weights=."
        )
    hint = did_you_mean(method, FUNCTION_NAMES) or " Compute it as a column first."
    raise MushstatError(f"{name!r} is not a function that a formula can call.{hint}")


def _too_deep(name: str) -> MushstatError:
    return MushstatError(
        f"The term {show(name)} chains or nests over {MAX_DEPTH} operations. "
        "Compute it as a column first."
    )


class _Restore(ast.NodeTransformer):
    """Puts the leaves back, unwraps ``Q("name")``, and refuses what R would read otherwise."""

    def __init__(self, name: str, leaves: dict[str, ast.expr]) -> None:
        self.name = name
        self.leaves = leaves
        self.depth = 0

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if self.depth > MAX_DEPTH:
            raise _too_deep(self.name)
        self.depth += 1
        super().generic_visit(node)
        self.depth -= 1
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        match node:
            case ast.BinOp(ast.BinOp(op=ast.Mult() | ast.Div()), ast.Mod() | ast.FloorDiv()):
                if node.col_offset == node.left.col_offset:  # No bracket comes between.
                    raise MushstatError(
                        f"In {self.name}: R takes %% and %/% before * and /, and Python does "
                        "not. Add brackets to say which comes first."
                    )
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.leaves.get(node.id, node)

    def visit_Call(self, node: ast.Call) -> Any:
        if not isinstance(node.func, ast.Name) or node.func.id in self.leaves:
            raise SyntaxError
        self.generic_visit(node)
        return node.args[0] if node.func.id == "Q" and len(node.args) == 1 else node
