"""Formulas as R users type them, read against a table's columns."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mushstat.errors import MushstatError, show, warn
from mushstat.formula.syntax import MAX_DEPTH, Call, Constant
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


class RandomFormula(NamedTuple):
    """A random term of one grouping, such as ``(x | a:b)``. ``(x | a/b)`` is two of them.

    Attributes
    ----------
    effects
        What was typed before the bar.
    terms, intercept
        Of the effects, as in `Formula`.
    grouping
        The variables whose combinations are the groups.
    """

    effects: str
    terms: tuple[tuple[int, ...], ...]
    intercept: bool
    grouping: tuple[Variable, ...]
    is_correlated: bool


@dataclass(frozen=True)
class Formula:
    """A parsed formula.

    Attributes
    ----------
    variables
        Those that some term uses, in order of first appearance; then other random slopes.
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
    random: tuple[RandomFormula, ...] = ()

    @property
    def grouping_variables(self) -> tuple[Variable, ...]:
        """Those after the bars of the random terms."""
        return tuple(dict.fromkeys(v for term in self.random for v in term.grouping))

    @property
    def grouping_columns(self) -> tuple[str, ...]:
        """The columns that only say which group a row is in."""
        others = {name for v in (*self.variables, *self.offsets) for name in v.columns}
        read = (name for v in self.grouping_variables for name in v.columns)
        return tuple(dict.fromkeys(name for name in read if name not in others))


def parse_formula(text: object, columns: Sequence[str], reserved: Collection[str] = ()) -> Formula:
    """Read a formula against a table's columns. ``.`` leaves out those that are `reserved`."""
    text = check_text(text)
    check_unquoted_names(text, columns)
    left, right = _sides(tokenize(text))
    reader = _Reader(text, dict.fromkeys(columns))
    response, cbind = reader.response(left)
    left_out = {*reserved, *(response.columns if response else ())}
    groupings = [v for bar in _find_bars(right) for g in reader.groupings(bar) for v in g]
    left_out |= {name for variable in groupings for name in variable.columns}
    terms, intercept = expand(text, reader.pieces(right, left_out))
    offsets, bars = reader.take_offsets(terms), reader.take_bars(terms)
    position = {number: at for at, number in enumerate(sorted(set().union(*terms)))}
    variables = tuple(v for v, number in reader.numbers.items() if number in position)
    places = {variable: at for at, variable in enumerate(variables)}
    random = tuple(term for bar in bars for term in reader.random_terms(bar, places))
    _check_response(cbind[0] if cbind else response, [*places, *offsets, *groupings])
    numbered = sorted((tuple(sorted(position[v] for v in term)) for term in terms), key=len)
    implied = frozenset(variables) - reader.typed
    fixed = tuple(places), tuple(numbered), intercept is not False
    return Formula(text, response, *fixed, implied, offsets, cbind, tuple(dict.fromkeys(random)))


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


class _Bar(NamedTuple):
    """The tokens of a random term, without its brackets."""

    effects: list[Token]
    bar: Token
    groups: list[Token]


def _bar_at(tokens: list[Token], opening: int) -> _Bar | None:
    """The random term whose bracket opens here, if one does."""
    if tokens[opening].text != "(":
        return None
    depth = 0
    for at in range(opening, len(tokens)):
        depth += (tokens[at].text == "(") - (tokens[at].text == ")")
        if depth == 1 and tokens[at].text in ("|", "||"):
            closing = end_of_call(tokens, opening) - 1
            return _Bar(tokens[opening + 1 : at], tokens[at], tokens[at + 1 : closing])
        if not depth or depth > MAX_DEPTH:
            break
    return None


def _find_bars(tokens: list[Token]) -> Iterator[_Bar]:
    """The random terms. A bar inside a call, as in ``I(a | b)``, means or."""
    at = 0
    while at < len(tokens) - 1:
        if bar := _bar_at(tokens, at):
            yield bar
        is_call = tokens[at].kind == "word" and tokens[at + 1].text == "("
        at = end_of_call(tokens, at + is_call) if bar or is_call else at + 1


class _Reader:
    """Groups tokens into variables, and numbers these in order of first appearance."""

    def __init__(self, text: str, columns: Collection[str]) -> None:
        self.text = text
        self.columns = columns
        self.numbers: dict[Variable, int] = {}
        self.typed: set[Variable] = set()
        self.bars: dict[int, _Bar] = {}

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
        fault = (
            "An offset has no coefficient, so it cannot be in an interaction. Add it as a term of "
            "its own: 'y ~ a * b + offset(log(exposure))'."
        )
        return tuple(offsets[number] for number in _take(terms, offsets, fault))

    def take_bars(self, terms: Terms) -> list[_Bar]:
        """Remove the random terms from `terms`, and give them."""
        fault = (
            "A random term cannot be in an interaction. Add it with +, and put a slope that "
            "varies by group before its bar: 'y ~ x + (x | g)'."
        )
        return [self.bars[number] for number in _take(terms, self.bars, fault)]

    def groupings(self, bar: _Bar) -> list[tuple[Variable, ...]]:
        """The groupings after a bar: ``a/b`` gives ``a`` and ``a:b``."""
        groupings, intercept = self._side(bar, bar.groups)
        if intercept is not None or not groupings:
            raise self._unreadable(bar)
        return groupings

    def random_terms(self, bar: _Bar, places: dict[Variable, int]) -> Iterator[RandomFormula]:
        """A term for each grouping. A slope that `places` lacks is added to it."""
        slopes, intercept = self._side(bar, bar.effects)
        if intercept is False and not slopes:
            raise self._unreadable(bar)
        terms = tuple(tuple(places.setdefault(v, len(places)) for v in term) for term in slopes)
        effects = self.text[bar.effects[0].start : bar.effects[-1].end]
        for grouping in self.groupings(bar):
            yield RandomFormula(
                effects, terms, intercept is not False, grouping, bar.bar.text == "|"
            )

    def _side(
        self, bar: _Bar, tokens: list[Token]
    ) -> tuple[list[tuple[Variable, ...]], bool | None]:
        """The terms on one side of a bar, and what is said of an intercept."""
        if not tokens or any(_find_bars(tokens)) or any(token.text == "." for token in tokens):
            raise self._unreadable(bar)
        inner = _Reader(self.text, self.columns)
        terms, intercept = expand(self.text, inner.pieces(tokens, ()))
        if inner.take_offsets(terms):
            raise self._unreadable(bar)
        variables = list(inner.numbers)
        return [tuple(variables[n] for n in sorted(t)) for t in sorted(terms, key=len)], intercept

    def _unreadable(self, bar: _Bar) -> MushstatError:
        tokens = [*bar.effects, bar.bar, *bar.groups]
        return MushstatError(
            f"Cannot read the random term {show(self.text[tokens[0].start : tokens[-1].end])}. "
            "It needs effects before its bar and groups after, as in (1 | site), (x | site) or "
            "(1 | site/ward)."
        )

    def pieces(self, tokens: list[Token], left_out: Collection[str]) -> Iterator[Piece]:
        at = 0
        while at < len(tokens):
            token, end = tokens[at], at + 1
            if token.kind == "word" and end < len(tokens) and tokens[end].text == "(":
                end = end_of_call(tokens, end)
            if bar := _bar_at(tokens, at):
                end = end_of_call(tokens, at)
                spelling = Constant(tuple(each.text for each in tokens[at:end]))
                number = self.numbers.setdefault(Variable("", spelling, ()), len(self.numbers))
                self.bars[number] = bar
                yield Piece("variables", token.start, tokens[end - 1].end, [number])
            elif token.kind in ("operator", "number"):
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
                "A random term has one bar, and brackets of its own: 'y ~ x + (1 | g)'. For "
                "'or', write I(a | b)."
            )
        if token.text not in OPERATORS and token.text not in ("(", ")"):
            raise MushstatError(
                f"{show(token.text)} is not a formula operator. Join terms with + - * : / ^, put "
                "arithmetic and comparisons in I(...), and put unusual column names in backticks."
            )
        return token.text


def _take(terms: Terms, numbers: Collection[int], fault: str) -> list[int]:
    """Remove these variables' terms, in which each must stand alone."""
    found = [term for term in terms if not term.isdisjoint(numbers)]
    if any(len(term) > 1 for term in found):
        raise MushstatError(fault)
    for term in found:
        del terms[term]
    return [number for (number,) in found]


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
