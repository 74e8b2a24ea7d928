"""The left side of a formula, evaluated: a value for each row, or events out of trials."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.data.columns import is_factor
from mushstat.errors import MushstatError, listing
from mushstat.formula.expressions import Interpreter
from mushstat.formula.formula import Formula
from mushstat.formula.functions import as_numbers
from mushstat.formula.variables import Variable

# Events that were saved as a rounded share come this near to a whole number, as R's glm asks.
NEARLY_WHOLE = 1e-3


class Response(NamedTuple):
    """Each row's value. With `trials`, it is the share of them that are events."""

    values: pd.Series
    trials: Floats | None = None


def evaluate_response(formula: Formula, interpreter: Interpreter) -> Response:
    """The response in each row. A row of ``cbind`` with no trials has a missing one."""
    assert formula.response is not None
    if formula.cbind is None:
        values, coding = interpreter.evaluate(formula.response)
        if coding is not None and not is_factor(values):
            raise MushstatError(
                f"The response {formula.response.name} has several columns, and a model takes one."
            )
        return Response(values)
    events, others = (_read_counts(part, interpreter) for part in formula.cbind)
    trials = (events + others).fillna(0)
    return Response(events / trials.where(trials > 0), trials.to_numpy())


def _read_counts(variable: Variable, interpreter: Interpreter) -> pd.Series:
    values = interpreter.evaluate(variable).values
    try:
        counts: pd.Series = as_numbers(values)
    except MushstatError as error:
        raise MushstatError(f"In cbind: {error}") from None
    if (is_wrong := (counts < 0) | ((counts - counts.round()).abs() > NEARLY_WHOLE)).any():
        raise MushstatError(
            f"cbind(events, others) takes whole numbers from 0 up, and {variable.name} has "
            f"{listing(counts[is_wrong].unique(), 3)}. Correct or drop those rows."
        )
    return counts.round()


def as_trials(name: str, shares: pd.Series, trials: Floats) -> Response:
    """Shares of these numbers of trials, as the ``weights`` of R's ``glm`` give them."""
    events = shares * trials
    is_wrong = (shares < 0) | (shares > 1) | ((events - events.round()).abs() > NEARLY_WHOLE)
    if is_wrong.any():
        first = int(np.argmax(is_wrong.to_numpy()))
        raise MushstatError(
            f"The response {name!r} must be a share of its weight's trials, and "
            f"{shares.iloc[first]:g} of {trials[first]:g} is no whole number of them. Write "
            "cbind(events, trials - events), or use family='quasibinomial' with "
            "precision_weights."
        )
    return Response(events.round() / np.where(trials > 0, trials, np.nan), trials)
