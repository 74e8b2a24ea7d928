"""Formulas as R users type them, read against a table's columns."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from mushstat.errors import MushstatError, show, warn
from mushstat.formula.syntax import Call
from mushstat.formula.terms import OPERATORS, Piece, Terms, expand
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
    offsets
        What each ``offset(...)`` holds.
    cbind
        The events and the others, if the response is ``cbind(events, others)``.
    """

    text: str
    response: Variable | None
    variables: tuple[Variable, ...]
    terms: tuple[tuple[int, ...], ...]
    intercept: bool
    implied: frozenset[Variable]
    offsets: tuple[Variable, ...] = ()
    cbind: tuple[Variable, Variable] | None = None


def parse_formula(text: object, columns: Sequence[str], reserved: Collection[str] = ()) -> Formula:
    """Read a formula against a table's columns. ``.`` leaves out those that are `reserved`."""
    text = check_text(text)
    check_unquoted_names(text, columns)
    left, right = _sides(tokenize(text))
    reader = _Reader(text, dict.fromkeys(columns))
    response, cbind = reader.response(left)
    left_out = {*reserved, *(response.columns if response else ())}
    terms, intercept = expand(text, reader.pieces(right, left_out))
    offsets = reader.take_offsets(terms)
    position = {number: at for at, number in enumerate(sorted(set().union(*terms)))}
    variables = tuple(v for v, number in reader.numbers.items() if number in position)
    _check_response(cbind[0] if cbind else response, [*variables, *offsets])
    numbered = sorted((tuple(sorted(position[v] for v in term)) for term in terms), key=len)
    implied = frozenset(variables) - reader.typed
    return Formula(
        text, response, variables, tuple(numbered), intercept is not False, implied, offsets, cbind
    )


def parse_condition(text: object, columns: Sequence[str]) -> Variable:
    """Read an expression that stands alone, such as ``age >= 18``."""
    if not isinstance(text, str) or not text.strip():
        got = show(text) if isinstance(text, str) else type(text).__name__
        raise MushstatError(f"subset must be a condition as text, such as 'age >= 18'; got {got}.")
    text = check_text(text)
    check_unquoted_names(text, columns)
    return parse_variable(text, tokenize(text), columns)


def check_text(text: object) -> str:
    """A formula's text, trimmed, with its accents composed as those of columns are."""
    if not isinstance(text, str):
        raise MushstatError(
            f"The formula comes first, as text such as 'y ~ a + b'; got {type(text).__name__}."
        )
    if len(text) > MAX_CHARACTERS:
        raise MushstatError(
            f"The formula has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Use '.' for all other columns."
        )
    return unicodedata.normalize("NFC", text.strip())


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

    def response(
        self, tokens: list[Token]
    ) -> tuple[Variable | None, tuple[Variable, Variable] | None]:
        """The response, and its two parts if it is ``cbind``."""
        if (arguments := self._arguments("cbind", tokens)) is None:
            return parse_variable(self.text, tokens, self.columns) if tokens else None, None
        if len(arguments) != 2:
            raise MushstatError(
                "cbind takes two columns of counts, as in cbind(events, trials - events). For "
                "more classes, give a row for each, with its count in weights=."
            )
        return self._whole(tokens, arguments), (arguments[0], arguments[1])

    def take_offsets(self, terms: Terms) -> tuple[Variable, ...]:
        """Remove the offsets from `terms`, and give them."""
        offsets = {n: v for v, n in self.numbers.items() if _is_offset(v)}
        found = [term for term in terms if term & offsets.keys()]
        for term in found:
            if len(term) > 1:
                raise MushstatError(
                    "An offset has no coefficient, so it cannot be in an interaction. Add it as "
                    "a term of its own: 'y ~ a * b + offset(log(exposure))'."
                )
            del terms[term]
        return tuple(offsets[number] for (number,) in found)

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
        if (arguments := self._arguments("offset", tokens)) is not None:
            if len(arguments) != 1:
                raise MushstatError("offset takes one value, as in offset(log(exposure)).")
            return [self._whole(tokens, arguments)]
        variable = parse_variable(self.text, tokens, self.columns)
        self.typed.add(variable)
        return [variable]

    def _arguments(self, function: str, tokens: list[Token]) -> list[Variable] | None:
        """The arguments, if the tokens are one call of `function`."""
        if [t.text for t in tokens[:2]] != [function, "("] or end_of_call(tokens, 1) < len(tokens):
            return None
        depth, parts = 0, list[list[Token]]([[]])
        for token in tokens[2:-1]:
            depth += (token.text in "([") - (token.text in ")]")
            if token.text == "," and not depth:
                parts.append([])
            else:
                parts[-1].append(token)
        return [parse_variable(self.text, part, self.columns) for part in parts if part]

    def _whole(self, tokens: list[Token], arguments: list[Variable]) -> Variable:
        """The call that `_arguments` took apart."""
        return Variable(
            self.text[tokens[0].start : tokens[-1].end],
            Call(tokens[0].text, tuple(argument.tree for argument in arguments)),
            tuple(dict.fromkeys(name for argument in arguments for name in argument.columns)),
        )

    def _symbol(self, token: Token) -> str:
        if token.kind == "number":
            if token.text in ("0", "1") and token.text in self.columns:
                warn(
                    f"In a formula, {token.text} concerns the intercept. For the column of that "
                    f"name, write {quote_name(token.text)}."
                )
            return "number"
        if token.text in ("|", "||"):
            raise MushstatError(
                "Random terms such as (1 | g) belong to mixed models, which mushstat does not "
                "fit. For standard errors that allow for dependent rows, use groups=."
            )
        if token.text not in OPERATORS and token.text not in ("(", ")"):
            raise MushstatError(
                f"{show(token.text)} is not a formula operator. Join terms with + - * : / ^, put "
                "arithmetic and comparisons in I(...), and put unusual column names in backticks."
            )
        return token.text


def _is_offset(variable: Variable) -> bool:
    return isinstance(variable.tree, Call) and variable.tree.function == "offset"


def _check_response(response: Variable | None, variables: Sequence[Variable]) -> None:
    """Refuse predictors that give the response away. ``I(after - before) ~ before`` does not."""
    read = {column for variable in variables for column in variable.columns}
    if response and read.issuperset(response.columns):
        shared = response.columns[0]
        raise MushstatError(
            f"{shared!r} is on both sides of the formula, so the model would be given the "
            f"answer. Remove {quote_name(shared)} from the right."
        )
