"""Formulas as R users type them. patsy expands the operators, over placeholders for variables."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from patsy import INTERCEPT, PatsyError, Term
from patsy.desc import Evaluator, IntermediateExpr
from patsy.parse_formula import parse_formula as parse_with_patsy

from mushstat.design.tokens import Token, check_unquoted_names, end_of_call, quote_name, tokenize
from mushstat.design.variables import Variable, column_variable, parse_variable
from mushstat.errors import MushstatError, show

MAX_CHARACTERS = 50_000
MAX_TYPED = 1_000
MAX_TERMS = 10_000

_OPERATORS = {"+": "+", "-": "-", "*": "*", "/": "/", ":": ":", "^": "**", "**": "**"}


@dataclass(frozen=True)
class Formula:
    """A parsed formula.

    Attributes
    ----------
    variables
        Those that some term uses, in order of first appearance.
    terms
        Positions in `variables`, in R's order: main effects, then pairs, and so on.
    implied
        The variables that only ``.`` brought in.
    """

    text: str
    response: Variable | None
    variables: tuple[Variable, ...]
    terms: tuple[tuple[int, ...], ...]
    intercept: bool
    implied: frozenset[Variable]


def parse_formula(text: object, columns: Sequence[str], reserved: Collection[str] = ()) -> Formula:
    """Read a formula against a table's columns. ``.`` leaves out those that are `reserved`."""
    text = _check_text(text)
    check_unquoted_names(text, columns)
    left, right = _sides(tokenize(text))
    known = dict.fromkeys(columns)
    response = parse_variable(text, left, known) if left else None
    left_out = {*reserved, *(response.columns if response else ())}
    dot = [column_variable(column) for column in known if column not in left_out]
    code, meanings = _with_placeholders(text, right, known, dot)
    terms, intercept = _expand(code, meanings)
    used = {variable for term in terms for variable in term}
    variables = tuple(v for v in dict.fromkeys(v for vs in meanings for v in vs) if v in used)
    _check_response(response, variables)
    position = {variable: at for at, variable in enumerate(variables)}
    numbered = sorted((tuple(sorted(position[v] for v in term)) for term in terms), key=len)
    typed = {variable for meaning in meanings if meaning is not dot for variable in meaning}
    return Formula(text, response, variables, tuple(numbered), intercept, frozenset(used - typed))


def _check_text(text: object) -> str:
    if not isinstance(text, str):
        raise MushstatError(
            f"The formula comes first, as text such as 'y ~ a + b'; got {type(text).__name__}."
        )
    if len(text) > MAX_CHARACTERS:
        raise MushstatError(
            f"The formula has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Use '.' for all other columns."
        )
    return text.strip()


def _sides(tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    tildes = [at for at, token in enumerate(tokens) if token.text == "~"]
    if len(tildes) != 1 or tildes[0] == len(tokens) - 1:
        raise MushstatError(
            "A formula has one '~', with the response before it and predictors after: 'y ~ a + b'."
        )
    left, right = tokens[: tildes[0]], tokens[tildes[0] + 1 :]
    if sum(token.text == "(" for token in left) != sum(token.text == ")" for token in left):
        raise MushstatError("The formula's '~' is inside brackets. Write it as 'y ~ a + b'.")
    return left, right


def _with_placeholders(
    text: str, tokens: list[Token], columns: Collection[str], dot: list[Variable]
) -> tuple[str, list[list[Variable]]]:
    """The right side as ``v0 + v1 ** 2``, and the variables for which each ``v`` stands."""
    pieces: list[str] = []
    meanings: list[list[Variable]] = []
    at = 0
    while at < len(tokens):
        token, end = tokens[at], at + 1
        if token.kind in ("operator", "number"):
            pieces.append(_check_operator(token))
        else:
            if token.kind == "word" and end < len(tokens) and tokens[end].text == "(":
                end = end_of_call(tokens, end)
            is_dot = token.text == "." and end == at + 1
            pieces.append(f"v{len(meanings)}")
            meanings.append(dot if is_dot else [parse_variable(text, tokens[at:end], columns)])
        if at and _lacks_operator(tokens[at - 1], token):
            raise MushstatError(
                f"The formula needs an operator such as + before {show(token.text)}."
            )
        if len(meanings) > MAX_TYPED:
            raise MushstatError(
                f"The formula names over {MAX_TYPED:,} variables. Use '.' for all other columns."
            )
        at = end
    return " ".join(pieces), meanings


def _lacks_operator(before: Token, after: Token) -> bool:
    return before.text not in {*_OPERATORS, "("} and after.text not in {*_OPERATORS, ")"}


def _check_operator(token: Token) -> str:
    if token.kind == "number" or token.text in ("(", ")"):
        return token.text
    if token.text not in _OPERATORS:
        raise MushstatError(
            f"{show(token.text)} is not a formula operator. Join terms with + - * : / ^, put "
            "arithmetic and comparisons in I(...), and put unusual column names in backticks."
        )
    return _OPERATORS[token.text]


def _expand(code: str, meanings: list[list[Variable]]) -> tuple[list[tuple[Variable, ...]], bool]:
    try:
        terms = _Expander(meanings).expand(parse_with_patsy(code)).rhs_termlist
    except PatsyError:
        raise MushstatError(
            "Cannot read the formula's right side. Each operator needs a term on both sides, '^' "
            "takes a whole number, 0 and 1 stand only for the intercept, and a column whose name "
            "is a number goes in backticks."
        ) from None
    return [term.factors for term in terms if term != INTERCEPT], INTERCEPT in terms


class _Expander(Evaluator):  # type: ignore[misc]
    """patsy's term algebra, run leaves first so that each step's size is known beforehand."""

    def __init__(self, meanings: list[list[Variable]]) -> None:
        super().__init__()
        self.meanings = meanings
        self.done: dict[int, Any] = {}

    def expand(self, root: Any) -> Any:
        nodes = [root]
        for node in nodes:
            nodes += node.args
        for node in reversed(nodes):
            if node.type == "PYTHON_EXPR":
                terms = [Term([variable]) for variable in self.meanings[int(node.token.extra[1:])]]
                self.done[id(node)] = IntermediateExpr(False, None, False, terms)
            elif node.args:
                self._check_size(node)
                self.done[id(node)] = super().eval(node, require_evalexpr=False)
        return self.done[id(root)]

    def eval(self, tree: Any, require_evalexpr: bool = True) -> Any:
        return self.done.get(id(tree)) or super().eval(tree)

    def _check_size(self, node: Any) -> None:
        left = self.eval(node.args[0]).terms
        if node.type == "**" and node.args[1].type in ("NUMBER", "ONE"):
            power = int(min(float(node.args[1].token.extra), len(left), 64))
            size = sum(math.comb(len(left), order) for order in range(1, power + 1))
            culprit = f"{_sketch(left)}^{node.args[1].token.extra}"
        else:
            right = self.eval(node.args[-1]).terms if len(node.args) == 2 else ()
            crossed = len(left) * len(right) if node.type in ("*", ":") else 0
            size = max(crossed, len(left) + len(right) * (node.type != "-"))
            culprit = f"{_sketch(left)} {node.type} {_sketch(right)}"
        if size > MAX_TERMS:
            raise MushstatError(
                f"{culprit} gives {size:,} terms, and the limit is {MAX_TERMS:,}. Name only the "
                "interactions that matter: trees and forests find their own."
            )


def _sketch(terms: Sequence[Any]) -> str:
    names = [":".join(variable.name for variable in term.factors) for term in terms[:2]]
    return f"({' + '.join(names)}{' + ...' * (len(terms) > 2)})"


def _check_response(response: Variable | None, variables: Sequence[Variable]) -> None:
    answers = response.columns if response else ()
    for variable in variables:
        if shared := [column for column in variable.columns if column in answers]:
            raise MushstatError(
                f"{shared[0]!r} is on both sides of the formula, so the model would be given the "
                f"answer. Remove {quote_name(shared[0])} from the right."
            )
