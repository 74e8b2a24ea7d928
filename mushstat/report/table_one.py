"""Table 1, as `describe` gives it, laid out for a paper."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from mushstat import formatting
from mushstat.descriptive.breakdown import CASES, MISSING, TEST_COLUMNS
from mushstat.report import wording
from mushstat.report.document import Number, Row, Table
from mushstat.report.layout import HEADINGS

MARKS = "ᵃᵇᶜᵈᵉᶠᵍʰ"


def is_table_one(frame: pd.DataFrame) -> bool:
    """Whether a frame is `describe`'s table of text, or some of its rows and columns."""
    if frame.index.names != ["variable", "level"] or "groups" not in frame.attrs:
        return False
    # A column that the user added, or renamed, would be lost.
    known = {*_summaries(frame), *TEST_COLUMNS, "smd"}
    cells = frame[_summaries(frame)].to_numpy()
    is_text = cells.size > 0 and all(isinstance(cell, str) for cell in cells.flat)
    return is_text and frame.columns.is_unique and known.issuperset(frame.columns)


def lay_out_table_one(
    frame: pd.DataFrame, labels: Mapping[str, str], most_levels: int | None = None
) -> Table:
    """A group of rows for each variable, with its SMD and p-value where the frame has them."""
    summaries, by = _summaries(frame), frame.attrs["by"]
    by = labels.get(by, by)
    is_size = frame.index.get_level_values(0) == CASES
    header = ["All" if name == "overall" else str(name) for name in summaries]
    for sizes in frame.loc[is_size, summaries].to_numpy()[:1]:
        header = [f"{name}\nn={n}" for name, n in zip(header, sizes, strict=True)]
    frame = frame[~is_size]
    p_value = next((name for name in ("p_value", "p_adjusted") if name in frame), "")
    compared = [
        name
        for name in ("smd", p_value)
        if name in frame and name not in summaries and frame[name].notna().any()
    ]
    has_tests = p_value in compared and "test" in frame
    tests = list(dict.fromkeys(filter(None, frame["test"]))) if has_tests else []
    marks = dict(zip(tests, MARKS, strict=False))
    rows = []
    for variable, lines in frame.groupby(level=0, sort=False):
        name = labels.get(str(variable), str(variable))
        figures = [_comparison(lines.iloc[0], column, marks) for column in compared]
        rows.append(Row([name, *[""] * len(summaries), *figures], "group"))
        rows += level_rows(lines[summaries], most_levels)
    spanners = ["" if name == "overall" else by or "" for name in summaries]
    return Table(
        f"The cases, by {wording.quoted(by)}." if any(spanners) else "The cases.",
        ["Variable", *header, *(HEADINGS[name] for name in compared)],
        rows,
        wording.prose(*_notes(frame, compared, marks)),
        spanners=["", *spanners, *[""] * len(compared)],
    )


def level_rows(lines: pd.DataFrame, most: int | None) -> Iterator[Row]:
    """A variable's rows. Past the first `most`, more than three levels are only counted."""
    levels = lines.index.get_level_values(1)
    is_cut = (np.arange(len(lines)) >= (most or len(lines))) & (levels != MISSING)
    is_cut &= is_cut.sum() > 3
    for level, cells in zip(levels[~is_cut], lines.to_numpy()[~is_cut], strict=True):
        yield Row([str(level), *(cell.replace("-", formatting.MINUS) for cell in cells)], "member")
    if is_cut.any():
        yield Row([f"({is_cut.sum():,} more levels)"], "member")


def _summaries(frame: pd.DataFrame) -> list[str]:
    """The columns of all cases and of each group."""
    return [name for name in frame.columns if name in ("overall", *frame.attrs["groups"])]


def _comparison(first: pd.Series, column: str, marks: Mapping[str, str]) -> str:
    value = float(first[column])
    if np.isnan(value):
        return ""
    if column == "smd":
        return Number.of(value, formatting.fixed(value, 2))
    mark = f"\xa0{marks[first['test']]}" if marks else ""
    return Number.of(value, formatting.p_value(value) + mark)


def _notes(frame: pd.DataFrame, compared: list[str], marks: Mapping[str, str]) -> Iterator[str]:
    levels = set(frame.index.get_level_values(1))
    if frame.attrs.get("weighted"):
        yield "Counts are unweighted cases; the column's shares and all other figures are weighted."
    elif levels - {"mean (SD)", "median [IQR]"}:
        yield "Counts are cases, with their share of the column."
    if MISSING in levels:
        yield "A level's share is among the cases that have a value."
    if "median [IQR]" in levels:
        yield "SD, standard deviation; IQR, interquartile range."
    if "smd" in compared:
        over = ", averaged over the pairs of groups" if len(frame.attrs["groups"]) > 2 else ""
        yield f"SMD, absolute standardised mean difference{over}."
    if "p_value" in compared:
        yield "P-values compare the groups, and are not adjusted for multiplicity."
    if "p_adjusted" in compared:
        yield "P-values compare the groups, with Holm's adjustment."
    if marks:
        yield "Tests: " + "; ".join(f"{mark}\xa0{test}" for test, mark in marks.items()) + "."
