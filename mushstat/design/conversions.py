"""The columns that a formula turns into numbers: dates, and text under ``as.numeric``."""

from collections.abc import Collection, Iterable

import pandas as pd

from mushstat.data.columns import holds_numbers, is_factor, levels_of, read_labels, spelt_numbers
from mushstat.data.dates import Dates, learn_dates
from mushstat.data.frames import get_column
from mushstat.data.labels import are_many
from mushstat.data.screening import DATE_LIKE
from mushstat.formula.functions import CALENDAR, Learnt
from mushstat.formula.syntax import Call, Name
from mushstat.formula.variables import Variable

_READS_LABELS = ("==", "!=", "%in%", "lump")


def convert_columns(
    variables: Iterable[Variable], frame: pd.DataFrame, implied: Collection[Variable] = ()
) -> tuple[pd.DataFrame, Learnt]:
    """The frame with those columns as numbers, and how each date was read.

    A column that ``.`` brought in, or that is only declared a factor, stays as it is.
    """
    readers: dict[str, list[Variable]] = {}
    for variable in variables:
        for name in variable.columns:
            readers.setdefault(name, []).append(variable)
    converted, learnt = frame.copy(deep=False), Learnt()
    for name, own in readers.items():
        if any(v in implied for v in own) or all(v.declares_factor for v in own):
            continue
        values = get_column(frame, name)
        if dates := _dates(values, own):
            converted[name], learnt[Name(name)] = dates.read(values).to_numpy(), dates
        elif not holds_numbers(values) and all(
            Call("as.numeric", (Name(name),)) in v.calls for v in own
        ):
            numbers, strays = spelt_numbers(read_labels(values))
            if not strays:
                converted[name] = numbers.to_numpy()
    return converted, learnt


def _dates(values: pd.Series, readers: list[Variable]) -> Dates | None:
    """A categorical, or text with months or a few dates, is a factor unless it is computed on."""
    cells = levels_of(values) if is_factor(values) else values
    is_text = pd.api.types.infer_dtype(cells) == "string"
    calls = [call for v in readers if not v.declares_factor for call in v.calls]
    if is_text:  # Seasons such as 2011-12 can be picked by name without being dates.
        column = Name(str(values.name))
        calls = [c for c in calls if column in c.given and c.function not in _READS_LABELS]
    if is_factor(values) and not calls:
        return None
    if is_text and not calls:
        texts = values.dropna().unique()
        n_dates = sum(bool(DATE_LIKE.fullmatch(text.strip())) for text in texts[:200])
        if not are_many(texts, len(values)) or 2 * n_dates <= len(texts[:200]):
            return None
    return learn_dates(values, any(call.function in CALENDAR for v in readers for call in v.calls))
