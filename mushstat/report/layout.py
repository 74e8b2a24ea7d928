"""Data frames laid out as the tables of a paper."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from mushstat import formatting
from mushstat.formatting import Format
from mushstat.report import wording
from mushstat.report.document import Number, Row, Table
from mushstat.stats.metrics import METRICS

# What a reader calls the columns of mushstat's own tables of results.
HEADINGS = {
    "variable": "Variable",
    "term": "Term",
    "level": "Level",
    "reference": "Reference",
    "metric": "Metric",
    "item": "Item",
    "check": "Check",
    "detail": "Detail",
    "failed": "Failed",
    "events": "Events",
    "estimate": "Estimate",
    "odds_ratio": "Odds ratio",
    "risk": "Risk",
    "mean": "Mean",
    "difference": "Difference",
    "ratio": "Ratio",
    "importance": "Importance",
    "alpha": "Alpha",
    "std_error": "SE",
    "std_dev": "SD",
    "statistic": "Statistic",
    "p_value": "p",
    "p_adjusted": "Adjusted p",
    "p_term": "Overall p",
    "smd": "SMD",
    "item_rest_correlation": "Item\N{EN DASH}rest correlation",
    "alpha_without": "Alpha without it",
}
_P_VALUES = ("p_value", "p_adjusted", "p_term")
# What ``conf_low`` and ``conf_high`` may be the interval of, the likeliest first.
_ESTIMATES = (
    *("estimate", "odds_ratio", "risk", "mean", "observed"),
    *("importance", "alpha", "difference"),
)
_CRUDE = "crude_"


@dataclass(frozen=True)
class _Column:
    spanner: str
    name: str
    values: Sequence[Any]
    heading: str
    cells: Sequence[str]

    @property
    def is_numeric(self) -> bool:
        return all(isinstance(cell, Number) or not cell for cell in self.cells)

    @property
    def is_text(self) -> bool:
        """Whether it holds words. Text such as ``12 (4.5%)`` is set as a figure."""
        words = [cell for cell in self.cells if sum(map(str.isalpha, cell)) > 2]
        return 2 * len(words) > sum(map(bool, self.cells))

    def floats(self) -> list[float]:
        return [float(cell.value) if isinstance(cell, Number) else np.nan for cell in self.cells]


def lay_out(frame: pd.DataFrame, labels: Mapping[str, str], join_intervals: bool = True) -> Table:
    """Any frame as a table, as yet without a caption.

    An index of two levels becomes groups and their members, and further levels become parts.
    The upper levels of the columns become spanners. `labels` replace the names of variables.
    An interval takes one column, unless its ends are to stay numbers.
    """
    is_result = any(name in ("conf_low", "std_error", *_P_VALUES) for name in frame.columns)
    headings = dict(HEADINGS if is_result else {})
    if is_result and isinstance(measure := frame.attrs.get("measure"), str):
        headings["estimate"] = wording.capital(measure)
    headings |= labels
    columns = _with_intervals(
        _columns(frame, labels, headings), frame.attrs.get("level"), join_intervals
    )
    figures = list(zip(*(column.cells for column in columns), strict=True))
    if _is_row_count(frame.index, columns[0]):
        rows = [Row(cells) for cells in figures]
    else:
        rows = list(grouped_rows(_keys(frame.index, labels), figures))
        names = [_text(name) for name in frame.index.names if name not in (None, "level")]
        heading = ", ".join(headings.get(name, name) for name in names)
        columns = [_Column("", "", (), heading, ()), *columns]
    return Table(
        "",
        [column.heading for column in columns],
        rows,
        spanners=[column.spanner for column in columns],
        text_columns=[at for at, column in enumerate(columns) if column.is_text],
    )


def _is_row_count(index: pd.Index, first: _Column) -> bool:
    """Whether the index only counts rows, perhaps some of those of a longer table."""
    if index.name is not None or not pd.api.types.is_integer_dtype(index.dtype):
        return False
    return not first.is_numeric or index.equals(pd.RangeIndex(len(index)))


def _columns(
    frame: pd.DataFrame, labels: Mapping[str, str], headings: Mapping[str, str]
) -> list[_Column]:
    columns = []
    for key, series in frame.items():
        *upper, name = [text for text in map(_text, _parts(key)) if text] or [""]
        spanner = ", ".join(labels.get(part, part) for part in upper)
        if f"{_CRUDE}estimate" in frame.columns and not upper:
            own = name.removeprefix(_CRUDE)
            if f"{_CRUDE}{own}" in frame.columns or own == "p_term":
                spanner, name = "Adjusted" if own == name else "Crude", own
        values = series.tolist()
        if name in ("variable", "term"):
            values = [labels.get(_text(value), value) for value in values]
        heading = headings.get(name, name)
        columns.append(_Column(spanner, name, values, heading, _cells(name, values)))
    if _text(frame.columns.name) and not any(column.spanner for column in columns):
        spanner = _text(frame.columns.name)
        return [replace(column, spanner=labels.get(spanner, spanner)) for column in columns]
    return columns


def _cells(name: str, values: Sequence[Any]) -> list[str]:
    numbers = [float(value) for value in values if _is_number(value)]
    is_p = name in _P_VALUES and all(0 <= number <= 1 for number in numbers)
    write = formatting.p_value if is_p else formatting.column_format(numbers)
    return [_number(value, write) if _is_number(value) else _text(value) for value in values]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool) and value == value


def _number(value: Any, write: Format) -> Number:
    if isinstance(value, Integral) and abs(int(value)) >= 10**15:
        return Number.of(int(value), str(value))
    return Number.of(float(value), write(float(value)))


def _text(value: Any) -> str:
    """A label or a cell that is no figure. A missing one is blank."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _parts(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _with_intervals(columns: list[_Column], level: object, join: bool) -> list[_Column]:
    """The columns, with each interval beside its estimate, and written to the same decimals."""
    numeric = {(c.spanner, c.name): c for c in columns if c.is_numeric}
    heading = wording.interval(level) if isinstance(level, float) else "CI"
    replaced: dict[int, list[_Column]] = {}
    for (spanner, name), low in numeric.items():
        stem = name.removesuffix("_low")
        high = numeric.get((spanner, f"{stem}_high"))
        owners = (numeric.get((spanner, own)) for own in (_ESTIMATES if stem == "conf" else [stem]))
        estimate = next((owner for owner in owners if owner and _goes_with(owner, low)), None)
        is_interval = stem != name and (spanner, "conf_low") in numeric
        if is_interval and estimate and high and id(estimate) not in replaced:
            replaced[id(estimate)] = _interval(estimate, low, high, heading, join)
            replaced[id(low)] = replaced[id(high)] = []
    return [new for column in columns for new in replaced.get(id(column), [column])]


def _goes_with(estimate: _Column, end: _Column) -> bool:
    return all(own for own, other in zip(estimate.cells, end.cells, strict=True) if other)


def _interval(
    estimate: _Column, low: _Column, high: _Column, heading: str, join: bool
) -> list[_Column]:
    rows = np.array([column.floats() for column in (estimate, low, high)]).T
    known = rows[~np.isnan(rows)]
    widths = rows[:, 2] - rows[:, 1]
    # Shares and scores read best with the same decimals all the way down.
    is_score = (
        (np.abs(known) <= 1).all() and (widths > 0).any() and widths[widths > 0].min() > 0.005
    )
    is_ratio = bool((known >= 0).all())
    formats = [
        formatting.score_format(*row)
        if is_score
        else formatting.estimate_format(row[0], row[1], row[2], is_ratio)
        for row in rows
    ]

    def written(column: _Column, title: str) -> _Column:
        pairs = zip(column.floats(), formats, strict=True)
        cells = ["" if np.isnan(value) else _number(value, write) for value, write in pairs]
        return replace(column, heading=title, cells=cells)

    estimate = written(estimate, estimate.heading)
    low, high = written(low, f"{heading}, low"), written(high, f"{heading}, high")
    if not join:
        return [estimate, low, high]
    spans = [
        formatting.span({"conf_low": least, "conf_high": most}, write) if any(ends) else ""
        for (_, least, most), write, *ends in zip(rows, formats, low.cells, high.cells, strict=True)
    ]
    return [estimate, replace(low, heading=heading, cells=spans)]


def _keys(index: pd.Index, labels: Mapping[str, str]) -> list[list[str]]:
    """Each row's labels. A level that is spelt like a variable is not given that one's label."""
    levels = []
    for position, name in enumerate(index.names):
        texts = [_text(value) for value in index.get_level_values(position)]
        if name == "metric":
            texts = [
                wording.capital(wording.metric_name(text)) if text in METRICS else text
                for text in texts
            ]
        names_variables = name in ("variable", "term", "item", "predictor") or (
            name is None and position == 0
        )
        levels.append([labels.get(text, text) for text in texts] if names_variables else texts)
    return [list(key) for key in zip(*levels, strict=True)]


def grouped_rows(keys: Sequence[Sequence[str]], figures: Sequence[Sequence[str]]) -> Iterator[Row]:
    """A row for each key, whose last label is a member, under its group and any part."""
    lines = list(zip(keys, figures, strict=True))
    if all(len(key) == 1 for key in keys):
        yield from (Row([*key, *cells]) for key, cells in lines)
        return
    for part, within in groupby(lines, lambda line: line[0][:-2]):
        if part:
            yield Row([", ".join(part)], "part")
        for group, members in groupby(within, lambda line: line[0][-2]):
            for position, (key, cells) in enumerate(members):
                if position == 0:
                    yield Row([group, *(() if key[-1] else cells)], "group")
                if position or key[-1]:
                    yield Row([key[-1], *cells], "member")
