"""Tables written as Word, Excel or HTML."""

import re
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from mushstat.data.variable_labels import distinct_labels, variable_labels
from mushstat.errors import MushstatError, show
from mushstat.report import files
from mushstat.report.document import Document, Section, Table
from mushstat.report.layout import lay_out
from mushstat.report.regression_table import is_regression_text, lay_out_regression
from mushstat.report.table_one import is_table_one, lay_out_table_one

# These are tables for people to read. Larger ones would take minutes to lay out.
_MOST_CELLS = {".docx": 20_000, ".html": 200_000, ".xlsx": 200_000}
_MOST_COLUMNS = 1_000
_OWN_NUMBER = re.compile(r"(\w+\s)?e?(table|tabelle|tabla|tableau|tab\.)\s*[A-Z]?\d", re.IGNORECASE)


def export(
    tables: pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame | pd.Series],
    path: str | PathLike[str],
    *,
    labels: Mapping[str, str] | None = None,
) -> Path:
    """Write tables as Word, Excel or HTML, laid out as in the report.

    An index of variable and level becomes a heading for each variable, with its levels indented
    below. An estimate and its interval share their decimals. In Excel each table has a sheet,
    numbers stay unrounded, and text never becomes a formula.

    Parameters
    ----------
    tables
        A DataFrame or Series, or a dict of them by title. They are numbered in order, unless a
        title starts with a number of its own, such as ``"Table S2"``.
    path
        A file that ends in ``.docx``, ``.xlsx`` or ``.html``. One that exists is replaced only
        once the new one is complete.
    labels
        What to print for the names of variables, over those in a table's ``attrs["labels"]``.

    Returns
    -------
    pathlib.Path
        The file written.
    """
    file = files.check_destination(path, tuple(_MOST_CELLS))
    suffix = files.format_of(file)
    titled = tables if isinstance(tables, Mapping) else {"": tables}
    if not titled:
        raise MushstatError("tables is empty. Give a DataFrame, or a dict of them by title.")
    frames = [(str(title), _as_table(table, title, suffix)) for title, table in titled.items()]
    blocks: list[Table] = []
    for title, frame in frames:
        number = 1 + sum(table.numbered for table in blocks)
        blocks.append(_entitled(_laid_out(frame, labels, suffix), title, number, suffix))
    files.write(Document("", "", [Section("", blocks)]), file)
    return file


def _as_table(table: object, title: object, suffix: str) -> pd.DataFrame:
    name = f"The table {show(title)}" if title else "The table"
    if isinstance(table, pd.Series):
        table = table.to_frame("" if table.name is None else table.name)
    if not isinstance(table, pd.DataFrame):
        raise MushstatError(
            f"{name} must be a pandas DataFrame or Series; got {type(table).__name__}. "
            "Give several as a dict by title: {'Baseline': first, 'Effects': second}."
        )
    if not len(table.columns):
        raise MushstatError(f"{name} has no columns. Leave it out.")
    if table.size > _MOST_CELLS[suffix] or len(table.columns) > _MOST_COLUMNS:
        raise MushstatError(
            f"{name} has {len(table):,} rows and {len(table.columns):,} columns, and export lays "
            f"out up to {_MOST_CELLS[suffix]:,} cells and {_MOST_COLUMNS:,} columns in {suffix}. "
            "Export a part of it, or write data with pandas' to_csv."
        )
    return table


def _laid_out(frame: pd.DataFrame, given: object, suffix: str) -> Table:
    labels = variable_labels(frame, given)
    if is_regression_text(frame):
        return lay_out_regression(frame, labels)
    if is_table_one(frame):
        # describe has already put its own labels in the index.
        name_of = {label: name for name, label in variable_labels(frame).items()}
        names = {key: name_of.get(key, key) for key in frame.index.unique(0)}
        names[frame.attrs["by"]] = frame.attrs["by"]
        shown = distinct_labels(labels, names.values())
        return lay_out_table_one(frame, {key: shown.get(name, name) for key, name in names.items()})
    variables = [*map(str, frame.index.unique(0)), *map(str, frame.columns)]
    return lay_out(frame, labels | distinct_labels(labels, variables), suffix != ".xlsx")


def _entitled(table: Table, title: str, number: int, suffix: str) -> Table:
    """A title's own number gives way to the document's where they agree, and else replaces it."""
    agrees = re.fullmatch(rf"Table {number}(?:\. (.*))?", title)
    if agrees and suffix != ".xlsx":
        return replace(table, caption=agrees[1] or table.caption)
    return replace(table, caption=title or table.caption, numbered=not _OWN_NUMBER.match(title))
