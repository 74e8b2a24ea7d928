"""R's algebra of terms, over the tree that patsy parses. Variables are numbers here."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from patsy import Origin, PatsyError
from patsy.infix_parser import Operator, Token, infix_parse

from mushstat.errors import MushstatError, show, warn

MAX_INTERACTIONS = 10_000
# Crossing repeats terms, so it may take more products than it gives terms.
_MAX_PRODUCTS = 20 * MAX_INTERACTIONS

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "%in%": 3, ":": 4, "^": 5, "**": 5}
_GRAMMAR = [
    *(Operator(symbol, 2, precedence) for symbol, precedence in _PRECEDENCE.items()),
    *(Operator(sign, 1, _PRECEDENCE[sign]) for sign in "+-"),
]
_BRACKETS = {"(": Token.LPAREN, ")": Token.RPAREN}
OPERATORS = frozenset(_PRECEDENCE)

# The keys of a dict: a set that keeps its order.
Terms: TypeAlias = dict[frozenset[int], None]


class Piece(NamedTuple):
    """An operator, a bracket, a ``number`` or some ``variables``, and its span in the formula."""

    kind: str
    start: int
    end: int
    variables: Sequence[int] = ()


class Expansion(NamedTuple):
    """Terms, and whether an intercept was asked for; None if nothing was said."""

    terms: Terms
    intercept: bool | None = None


def expand(formula: str, pieces: Iterable[Piece]) -> Expansion:
    """The terms that a formula's right side stands for."""
    root = _parse(formula, pieces)
    nodes = [root]
    for node in nodes:
        nodes += _operands(node)
    done: dict[Any, Expansion] = {}
    # Leaves first and without recursion: a long sum is a deep tree.
    for node in reversed(nodes):
        done[node] = _evaluate(node, *(done.pop(operand) for operand in _operands(node)))
    _check_size(root, done[root].terms)
    return done[root]


def _parse(formula: str, pieces: Iterable[Piece]) -> Any:
    tokens = (
        Token(_BRACKETS.get(kind, kind), Origin(formula, start, end), variables)
        for kind, start, end, variables in pieces
    )
    try:
        return infix_parse(tokens, _GRAMMAR, ("number", "variables"))
    except PatsyError as error:
        raise MushstatError(
            f"Cannot read the formula at {show(formula[error.origin.start :])}. Join terms with "
            "an operator such as +, and give each operator a term on both sides."
        ) from None


def _operands(node: Any) -> list[Any]:
    """A node's children, less an exponent, which is no term."""
    return list(node.args[:1] if node.type in ("^", "**") else node.args)


def _typed(node: Any) -> str:
    return str(node.origin.relevant_code())


def _evaluate(node: Any, *operands: Expansion) -> Expansion:
    match node.type, operands:
        case "variables", _:
            return Expansion({frozenset([variable]): None for variable in node.token.extra})
        case "number", _:
            return Expansion({}, _read_intercept(_typed(node.token)))
        case "^" | "**", [base]:
            return base._replace(terms=_power(node, base.terms))
        case "+" | "-", [left, right]:
            return _add(left, right, subtract=node.type == "-")
        case "+" | "-", [right] if node.type == "+" or not right.terms:
            return _add(Expansion({}), right, subtract=node.type == "-")
        case _, [Expansion(left_terms, None), Expansion(right_terms, None)]:
            return Expansion(_cross(node, left_terms, right_terms))
    raise MushstatError(
        f"Cannot read {show(_typed(node))} as terms. Put arithmetic in I(...), remove a term with "
        "'. - x', and add 0 or 1 on its own to say whether there is an intercept."
    )


def _read_intercept(number: str) -> bool:
    if float(number) not in (0, 1):
        raise MushstatError(
            f"The number {number} is not a term: only 0 and 1 are, for the intercept. Put "
            f"arithmetic in I(...), and a column of that name in backticks: `{number}`."
        )
    return float(number) == 1


def _add(left: Expansion, right: Expansion, subtract: bool) -> Expansion:
    """The sum or difference. It reuses `left`, so that a long sum takes linear time."""
    if subtract:
        for term in right.terms:
            left.terms.pop(term, None)
    else:
        left.terms.update(right.terms)
    return left if right.intercept is None else Expansion(left.terms, right.intercept != subtract)


def _cross(node: Any, left: Terms, right: Terms) -> Terms:
    match node.type:
        case "*":
            return left | right | _interact(node, left, right)
        case "/":
            return left | _interact(node, _joined(left), right)
        case "%in%":
            return _interact(node, left, _joined(right))
    return _interact(node, left, right)


def _joined(terms: Terms) -> Terms:
    return {frozenset().union(*terms): None}


def _power(node: Any, base: Terms) -> Terms:
    single, exponent = node.args[0], node.args[1]
    power = float(_typed(exponent.token)) if exponent.type == "number" else 0.0
    if power < 1 or not power.is_integer():
        raise MushstatError(
            f"In {show(_typed(node))}, ^ crosses terms and takes a whole number. For arithmetic, "
            "put it in I(...)."
        )
    if single.type == "variables" and _typed(single.token) != ".":
        name, typed = _typed(single), _typed(node)
        warn(f"In a formula, {typed} is just {name}. For the power, write I({typed}).")
    terms = base
    for _ in range(int(power) - 1):
        before, terms = terms, _interact(node, base, terms)
        if len(terms) == len(before):
            break
    return terms


def _interact(node: Any, left: Terms, right: Terms) -> Terms:
    if len(left) * len(right) > _MAX_PRODUCTS:
        raise _too_many(node)
    terms = dict.fromkeys(first | second for first, second in product(left, right))
    _check_size(node, terms)
    return terms


def _check_size(node: Any, terms: Terms) -> None:
    if sum(len(term) > 1 for term in terms) > MAX_INTERACTIONS:
        raise _too_many(node)


def _too_many(node: Any) -> MushstatError:
    return MushstatError(
        f"{show(_typed(node))} gives too many interactions: the limit is {MAX_INTERACTIONS:,}. "
        "Name only those that matter; trees and forests find their own."
    )
