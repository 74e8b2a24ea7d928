"""The regression table as text, and laid out for a paper."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from mushstat import formatting
from mushstat.inference.contrasts import FIGURES
from mushstat.inference.regression_table import COLUMNS, CRUDE, describe_level
from mushstat.report import wording
from mushstat.report.document import Number, Table
from mushstat.report.layout import HEADINGS, grouped_rows

REFERENCE = "reference"
NOT_ESTIMATED = {"aliased": "not estimable", "separated": "separated"}
_ORDER = [*COLUMNS[:2], *CRUDE, *COLUMNS[2:], "p_interaction"]


def as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """A `regression_table`'s figures, indexed by any class, then variable and level."""
    keys = [name for name in ("class", "variable", "level") if name in table]
    unused = [] if table["within"].any() else ["p_interaction"]
    return table.set_index(keys)[[name for name in _ORDER if name in table and name not in unused]]


def as_text(table: pd.DataFrame, labels: Mapping[str, str]) -> pd.DataFrame:
    """`as_numbers`, with labels and as text. What many rows share stands in the first of them."""
    rows, seen = [], set[tuple[Any, ...]]()
    for row in table.to_dict("records"):
        variable, within = (row.get("class"), row["variable"]), row["within"]
        scopes = {
            **dict.fromkeys(("p_term", "crude_p_term"), variable),
            **dict.fromkeys(
                ("n", "events"), (*variable, within, row["kind"] == "levels" and row["level"])
            ),
            "p_interaction": (*variable, *dict(within)),
        }
        cells = {
            name: "" if (name, scope) in seen else _cell(name, row.get(name, math.nan))
            for name, scope in scopes.items()
        }
        seen.update(scopes.items())
        for lead in ("", "crude_") if "crude_note" in row else ("",):
            cells |= _estimate(row, lead, table.attrs["is_ratio"])
        named = tuple((labels.get(name, name), value) for name, value in within)
        cells["level"] = describe_level(row["kind"], row["value"], named)
        cells["variable"] = labels.get(row["variable"], row["variable"])
        rows.append(row | cells)
    text = as_numbers(pd.DataFrame(rows, columns=table.columns, dtype=object))
    text.attrs.update(table.attrs)
    return text if table["events"].notna().any() else text.drop(columns="events")


def _cell(name: str, value: float) -> str:
    if math.isnan(value):
        return ""
    is_p = name not in ("n", "events")
    return Number.of(value, formatting.p_value(value) if is_p else f"{value:,.10g}")


def _estimate(row: Mapping[Any, Any], lead: str, is_ratio: bool) -> dict[str, str]:
    """The cells of the adjusted or the crude estimate. A line that has none is blank."""
    estimate, low, high, p_value = (row[lead + name] for name in FIGURES)
    note, write = row[lead + "note"], formatting.estimate_format(estimate, low, high, is_ratio)
    figures = estimate, low, high
    cells = ["" if math.isnan(value) else Number.of(value, write(value)) for value in figures]
    if row["reference"] and cells[0]:
        cells[0] = REFERENCE
    elif note in NOT_ESTIMATED:
        cells[0] = NOT_ESTIMATED[note]
    names = (lead + name for name in FIGURES)
    return dict(zip(names, [*cells, _cell("p_value", p_value)], strict=True))


def is_regression_text(frame: pd.DataFrame) -> bool:
    """Whether a frame is `as_text`'s, or some of its rows and columns."""
    is_own = "measure" in frame.attrs and list(frame.index.names[-2:]) == ["variable", "level"]
    is_known = is_own and frame.columns.is_unique and set(frame.columns) <= set(_ORDER)
    return is_known and all(isinstance(cell, str) for cell in frame.to_numpy().flat)


def lay_out_regression(text: pd.DataFrame, labels: Mapping[str, str]) -> Table:
    """`as_text`'s frame, with each interval in one column, and crude beside adjusted."""
    measure, has_crude = text.attrs["measure"], any(name in CRUDE for name in text.columns)
    headings = HEADINGS | {"estimate": wording.capital(measure), "p_interaction": "Interaction p"}
    columns = []
    for name in text.columns:
        own, cells = name.removeprefix("crude_"), text[name].tolist()
        spanner = ("Adjusted" if own == name else "Crude") * (has_crude and own not in COLUMNS[:2])
        low, high = (name.removesuffix(own) + end for end in ("conf_low", "conf_high"))
        if name in (low, high) and low in text and high in text:
            spans = [a and f"{a} to {b}" for a, b in zip(text[low], text[high], strict=True)]
            columns += [(spanner, wording.interval(text.attrs["level"]), spans)] * (name == low)
        else:
            columns.append((spanner, headings.get(own, own), cells))
    baseline = wording.quoted(text.attrs.get("baseline"))
    keys = [
        [
            *(f"{wording.quoted(label)} against {baseline}" for label in part),
            labels.get(name, name),
            level,
        ]
        for *part, name, level in text.index
    ]
    spanners, header, cells = zip(*columns, strict=True)
    rows = list(grouped_rows(keys, list(zip(*cells, strict=True))))
    caption = f"{'Crude and adjusted ' * has_crude}{measure} by variable."
    note = wording.prose(*_notes(text))
    return Table(
        wording.capital(caption), ["Variable", *header], rows, note, spanners=["", *spanners]
    )


def _notes(text: pd.DataFrame) -> Iterator[str]:
    cells = set(text.to_numpy().flat)
    yield "Wald intervals and tests, not adjusted for multiplicity."
    if "crude_estimate" in text:
        yield "Crude: each variable alone, in the same cases."
    if "p_term" in text:
        yield "Overall p tests all the terms of a variable together."
    if NOT_ESTIMATED["aliased"] in cells:
        yield "Not estimable: other terms account for it, or no case has that combination."
    if NOT_ESTIMATED["separated"] in cells:
        yield "Separated: no finite estimate exists."
