"""Columns that name rows rather than describing them."""

import re

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.columns import Columns, codes_of, is_factor, levels_of, where_missing
from mushstat.errors import MushstatError, warn
from mushstat.formula.tokens import quote_name

# Fewer rows than this may all differ by chance.
_ROWS_TO_TELL_AN_IDENTIFIER = 12
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|no|nr|key)|id[\W_].*|idno|[pu]id|index|unnamed: \d+|"
    r"|(row|obs|case|record|subject|patient|participant|customer|user)[\W_]?(id|names?|number)?)"
    r"|.*[a-z](Id|ID)"
)


def refuse_identifiers(columns: Columns, counts: Ints) -> None:
    """Name them all at once, so that one edit mends the formula."""
    errors = {}
    for name, values in columns.items():
        try:
            screen_identifier(name, quote_name(name), values, counts)
        except MushstatError as error:
            errors[quote_name(name)] = str(error)
    if errors:
        first, *others = errors.values()
        together = f" Others look the same. To leave them all out: '. - {' - '.join(errors)}'."
        raise MushstatError(first + together * bool(others))


def screen_identifier(name: str, typed: str, values: pd.Series, counts: Ints) -> None:
    """Refuse an identifier that ``.`` caught. `typed` is its name as a formula takes it."""
    is_text = is_factor(values)
    if is_text and len(levels_of(values)) < _ROWS_TO_TELL_AN_IDENTIFIER:
        return
    has_value = ~where_missing(values)
    present = (codes_of(values) if is_text else values.to_numpy())[has_value]
    if not is_text and np.any(present % 1):
        return
    n_cases, n_distinct = int(counts[has_value].sum()), len(pd.unique(present))
    named = _IDENTIFIER_NAME.fullmatch(name) is not None
    n_rows = len(present) if named else n_cases
    if n_distinct < _ROWS_TO_TELL_AN_IDENTIFIER or n_distinct < 0.9 * n_rows:
        return
    problem = (
        f"Column {name!r} looks like an identifier: {n_distinct:,} different values in "
        f"{n_cases:,} cases. Leave it out with '. - {typed}', or keep it with '. + {typed}'."
    )
    if is_text or named:
        raise MushstatError(problem)
    if n_distinct == n_cases == present.max() - present.min() + 1:
        warn(problem)
