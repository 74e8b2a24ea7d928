"""Formulas as R users type them, read against a table's columns."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from mushstat.errors import MushstatError, show, warn
from mushstat.formula.terms import OPERATORS, Piece, expand
from mushstat.formula.tokens import (
    Token,
    check_unquoted_names,
    end_of_call,
    quote_name,
    tokenize,
)
from mushstat.formula.variables import Variable, column_variable, parse_variable

MAX_CHARACTERS = 100_000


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
    text = check_text(text)
    check_unquoted_names(text, columns)
    left, right = _sides(tokenize(text))
    reader = _Reader(text, dict.fromkeys(columns))
    response = parse_variable(text, left, reader.columns) if left else None
    left_out = {*reserved, *(response.columns if response else ())}
    terms, intercept = expand(text, reader.pieces(right, left_out))
    position = {number: at for at, number in enumerate(sorted(set().union(*terms)))}
    variables = tuple(v for v, number in reader.numbers.items() if number in position)
    _check_response(response, variables)
    numbered = sorted((tuple(sorted(position[v] for v in term)) for term in terms), key=len)
    implied = frozenset(variables) - reader.typed
    return Formula(text, response, variables, tuple(numbered), intercept is not False, implied)


def check_text(text: object) -> str:
    """A formula's text, trimmed."""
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


class _Reader:
    """Groups tokens into variables, and numbers these in order of first appearance."""

    def __init__(self, text: str, columns: Collection[str]) -> None:
        self.text = text
        self.columns = columns
        self.numbers: dict[Variable, int] = {}
        self.typed: set[Variable] = set()

    def pieces(self, tokens: list[Token], left_out: Collection[str]) -> Iterator[Piece]:
        at = 0
        while at < len(tokens):
            token, end = tokens[at], at + 1
            if token.kind == "word" and end < len(tokens) and tokens[end].text == "(":
                end = end_of_call(tokens, end)
            if token.kind in ("operator", "number"):
                yield Piece(self._symbol(token), token.start, token.end)
            else:
                variables = self._variables(tokens[at:end], left_out)
                numbers = [self.numbers.setdefault(v, len(self.numbers)) for v in variables]
                yield Piece("variables", token.start, tokens[end - 1].end, numbers)
            at = end

    def _variables(self, tokens: list[Token], left_out: Collection[str]) -> list[Variable]:
        if [token.text for token in tokens] == ["."]:
            return [column_variable(name) for name in self.columns if name not in left_out]
        variable = parse_variable(self.text, tokens, self.columns)
        self.typed.add(variable)
        return [variable]

    def _symbol(self, token: Token) -> str:
        if token.kind == "number":
            if token.text in ("0", "1") and token.text in self.columns:
                warn(
                    f"In a formula, {token.text} concerns the intercept. For the column of that "
                    f"name, write {quote_name(token.text)}."
                )
            return "number"
        if token.text not in OPERATORS and token.text not in ("(", ")"):
            raise MushstatError(
                f"{show(token.text)} is not a formula operator. Join terms with + - * : / ^, put "
                "arithmetic and comparisons in I(...), and put unusual column names in backticks."
            )
        return token.text


def _check_response(response: Variable | None, variables: Sequence[Variable]) -> None:
    answers = response.columns if response else ()
    for variable in variables:
        if shared := [column for column in variable.columns if column in answers]:
            raise MushstatError(
                f"{shared[0]!r} is on both sides of the formula, so the model would be given the "
                f"answer. Remove {quote_name(shared[0])} from the right."
            )
