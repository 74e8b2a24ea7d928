"""One variable of a formula, such as ``odor`` or ``I(x^2)``, parsed into a syntax tree."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from mushstat.data.frames import no_such_column
from mushstat.errors import MushstatError, did_you_mean
from mushstat.formula.contrasts import CONTRASTS
from mushstat.formula.functions import FACTOR_MAKERS, FUNCTION_NAMES
from mushstat.formula.syntax import Call, Constant, Name, Node, Parser
from mushstat.formula.tokens import Token

_SYNONYMS = {"as.factor": "C", "as.ordered": "ordered", "weekdays": "weekday"}
_SUMMARIES = ("mean", "median", "sd", "std")
_ELSEWHERE = {
    "cbind": "can only be the whole response: 'cbind(events, others) ~ x'",
    "offset": "must be added as a term of its own: 'y ~ x + offset(log(exposure))'",
    **dict.fromkeys(("Surv", "strata"), "belongs to survival models, which mushstat does not fit"),
    **dict.fromkeys(
        ("s", "te", "ti", "lo"),
        "is a smooth of a generalised additive model, which mushstat does not fit. For a curve "
        "with fixed degrees of freedom, use ns(x, 4)",
    ),
    "Error": "belongs to R's aov, which mushstat does not have. For dependent rows, add (1 | g)",
}
_CONSTANTS: dict[str, float | None] = {
    **dict.fromkeys(("TRUE", "True", "T"), True),
    **dict.fromkeys(("FALSE", "False", "F"), False),
    **dict.fromkeys(("NULL", "None")),
    "Inf": float("inf"),
}


@dataclass(frozen=True)
class Variable:
    """An expression over columns. Two are equal if they differ only in spacing or quoting.

    The tree is interpreted by `expressions` and never run as Python.
    """

    name: str = field(compare=False)
    tree: Node
    columns: tuple[str, ...] = field(compare=False)

    @property
    def declares_factor(self) -> bool:
        """Whether it is a call that makes a column, as it stands, a factor."""
        match self.tree:
            case Call(called, [Name(), *_]):
                return called in FACTOR_MAKERS or called == "lump"
        return False

    @property
    def calls(self) -> list[Call]:
        """Every call in it, the outermost first."""
        return list(_calls(self.tree))


def _calls(node: Node) -> Iterator[Call]:
    if isinstance(node, Call):
        yield node
        for below in (*node.given, *(value for _, value in node.named)):
            yield from _calls(below)


def linked_variables(variables: Sequence[Variable]) -> list[list[int]]:
    """Sets of positions whose variables read a column in common, directly or through others."""
    blocks: list[tuple[set[str], list[int]]] = []
    for position, variable in enumerate(variables):
        sources, members = set(variable.columns), [position]
        for linked in [block for block in blocks if block[0] & sources]:
            blocks.remove(linked)
            sources, members = sources | linked[0], members + linked[1]
        blocks.append((sources, sorted(members)))
    return [members for _, members in blocks]


def column_variable(column: str) -> Variable:
    """The variable that is a column as it stands."""
    return Variable(column, Name(column), (column,))


def parse_variable(formula: str, tokens: Sequence[Token], columns: Collection[str]) -> Variable:
    """The variable that these tokens of `formula` spell."""
    if len(tokens) == 1 and tokens[0].kind != "text" and tokens[0].content in columns:
        return column_variable(tokens[0].content)
    name = formula[tokens[0].start : tokens[-1].end]
    read: dict[str, None] = {}

    def leaf(token: Token) -> Node:
        node = _leaf(token, columns)
        if isinstance(node, Name):
            read[node.column] = None
        return node

    tree = Parser(name, tokens, leaf, lambda called: _check_function(called, columns)).parse()
    if isinstance(tree, Name):
        return column_variable(tree.column)
    if not read:
        raise MushstatError(
            f"The term {name} reads no column. Name one bare or in backticks, not in quotes."
        )
    return Variable(name, tree, tuple(read))


def _leaf(token: Token, columns: Collection[str]) -> Node:
    if token.kind == "number":
        number = float(token.text)
        return Constant(int(number) if number.is_integer() else number)
    if token.kind == "text":
        return Constant(token.content)
    name = token.content.strip()
    if name in columns:
        return Name(name)
    if token.text in _CONSTANTS:
        return Constant(_CONSTANTS[name])
    if token.text in (*CONTRASTS, "NA"):
        return Call(name)
    raise MushstatError(no_such_column(name, columns))


def _check_function(name: str, columns: Collection[str]) -> str:
    if name in FUNCTION_NAMES:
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
    if name in _ELSEWHERE:
        raise MushstatError(f"{name}() {_ELSEWHERE[name]}.")
    hint = did_you_mean(method, FUNCTION_NAMES) or " Compute it as a column first."
    raise MushstatError(f"{name!r} is not a function that a formula can call.{hint}")
