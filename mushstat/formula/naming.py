"""What a reader calls a formula's variables: "Age (years)", where ``ns(age, 3)`` was typed."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from mushstat.data.variable_labels import distinct_labels
from mushstat.formula.functions import FACTOR_MAKERS
from mushstat.formula.syntax import Call
from mushstat.formula.tokens import Token, tokenize
from mushstat.formula.variables import Variable

# These say how their first argument enters a model, and leave what it measures as it is.
CODINGS = ("I", "ns", "bs", "cr", "poly", *FACTOR_MAKERS)
# What follows a word that names a function or an argument, and so no column.
_CALLED = re.compile(r"\s*(\(|=(?!=))")
POWERS = {"2": "²", "3": "³"}


def label_variables(variables: Iterable[Variable], labels: Mapping[str, str]) -> dict[str, str]:
    """By name, the label of each variable, of each column that they read, and of what they code.

    Variables that would read alike, such as ``x`` and ``ns(x, 3)``, keep their functions.
    """
    variables = list({variable.name: variable for variable in variables}.values())
    own = distinct_labels(labels, (name for variable in variables for name in variable.columns))
    calls = [variable for variable in variables if isinstance(variable.tree, Call)]
    coded = {variable.name: _coded(variable) for variable in calls}
    short = {name: spell(text, own) for name, text in coded.items()}
    uses = Counter(short.get(v.name) or own.get(v.name, v.name) for v in variables)
    whole = {name: text if uses[text] == 1 else spell(name, own) for name, text in short.items()}
    return {coded[name]: text for name, text in short.items()} | whole | own


def spell(expression: str, labels: Mapping[str, str]) -> str:
    """An expression with labels for its columns, and with squares and cubes raised."""
    tokens, pieces, end = tokenize(expression), list[str](), 0
    for token in tokens:
        gap, text, end = expression[end : token.start], token.text, token.end
        if token.kind in ("word", "backticks") and not _CALLED.match(expression, end):
            text = labels.get(token.content, token.content)
        if text in POWERS and token.kind == "number" and pieces[-1:] in (["^"], ["**"]):
            pieces[-2:] = [POWERS[text]]
        else:
            pieces += [gap, text]
    return "".join(pieces)


def _coded(variable: Variable) -> str:
    """What a coding is applied to, as it was typed; for any other call, all of it."""
    tokens = tokenize(variable.name)
    assert isinstance(variable.tree, Call)
    if variable.tree.function not in CODINGS or not variable.tree.given or tokens[1].text != "(":
        return variable.name
    first = _first_argument(tokens[2:])
    return variable.name[first[0].start : first[-1].end]


def _first_argument(tokens: Sequence[Token]) -> Sequence[Token]:
    depth = 0
    for position, token in enumerate(tokens):
        if token.text in (",", ")") and not depth:
            return tokens[:position]
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
    return tokens
