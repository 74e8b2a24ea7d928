"""What a saved model reports of its training: its summary, and its tables of coefficients."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from mushstat.arrays import Floats
from mushstat.report.text import Block, TextTable, Verbatim
from mushstat.storage.entries import Document, Entry, write_label, write_labels

# Each is named after the verb that gives it.
TABLES = ("coef", "tidy", "glance", "vif", "variance_components", "random_effects")


@dataclass(frozen=True, eq=False)
class Record:
    """Results that took the training rows to compute, and that hold none of them.

    Attributes
    ----------
    printout, details
        The opening of the summary, and the rest.
    tables
        Those of `TABLES` that the model has.
    covariance
        Of the rows of ``tables["tidy"]``, if the model has a likelihood.
    """

    n_cases: int
    printout: tuple[Block, ...]
    details: tuple[Block, ...]
    tables: Mapping[str, pd.DataFrame]
    covariance: Floats | None


def write_record(record: Record) -> Document:
    """Its text as text, and its tables by column."""
    return {
        "n_cases": record.n_cases,
        "printout": list(map(_write_block, record.printout)),
        "details": list(map(_write_block, record.details)),
        "tables": {name: _write_table(table) for name, table in record.tables.items()},
        "covariance": record.covariance,
    }


def read_record(entry: Entry) -> Record:
    """What `write_record` wrote."""
    tables = {name: _read_table(table) for name, table in entry["tables"].items()}
    covariance = None
    if (tidy := tables.get("tidy")) is not None:
        numbers = {"estimate", "std_error", "conf_low", "conf_high"} | ({"df"} & set(tidy))
        entry.require(numbers <= set(tidy.select_dtypes(float)), "lacks a column of coefficients")
        shape = len(tidy), len(tidy)
        covariance = entry["covariance"].optional(lambda at: at.array("float64", *shape))
    printout, details = (tuple(map(_read_block, entry[key])) for key in ("printout", "details"))
    return Record(entry["n_cases"].whole(1), printout, details, tables, covariance)


def _write_block(block: Block) -> Document:
    if isinstance(block, TextTable):
        rows = [block.header, *block.rows]
        return {"kind": "table", "text": block.title, "rows": rows, "align": block.align}
    if isinstance(block, Verbatim):
        return {"kind": "verbatim", "text": block.text}
    return {"kind": "paragraph", "text": block}


def _read_block(entry: Entry) -> Block:
    kind, text = entry["kind"].choice(("paragraph", "verbatim", "table")), entry["text"].text()
    if kind != "table":
        return Verbatim(text) if kind == "verbatim" else text
    align = entry["align"].text()
    rows = [[cell.text() for cell in row.sized(len(align))] for row in entry["rows"]]
    entry.require(rows and set(align) <= set("<>"), "is not a table")
    return TextTable(text, rows[0], rows[1:], align)


def _write_table(table: pd.DataFrame) -> Document:
    def column(name: object, values: pd.Series | pd.Index) -> Document:
        kind = {"f": "float64", "i": "int64"}.get(values.dtype.kind, "labels")
        cells = write_labels(values.tolist()) if kind == "labels" else values.to_numpy()
        return {"name": write_label(name), "type": kind, "values": cells}

    index = table.index
    return {
        "index": [column(n, index.get_level_values(at)) for at, n in enumerate(index.names) if n],
        "columns": [column(name, values) for name, values in table.items()],
        "columns_name": table.columns.name,
        "notes": {key: table.attrs[key] for key in ("r_squared",) if key in table.attrs},
    }


def _read_table(entry: Entry) -> pd.DataFrame:
    def column(at: Entry) -> pd.Index:
        kind, values = at["type"].choice(("float64", "int64", "labels")), at["values"]
        cells = [cell.label() for cell in values] if kind == "labels" else values.array(kind, None)
        return pd.Index(cells, name=at["name"].label(), tupleize_cols=False)

    index, columns = (list(map(column, entry[key])) for key in ("index", "columns"))
    entry.require(columns and len(set(map(len, index + columns))) == 1, "has uneven columns")
    table = pd.DataFrame(dict(enumerate(columns)))
    names = [each.name for each in columns]
    entry.require(len(set(names)) == len(names), "repeats a column")
    table.columns = pd.Index(names, name=entry["columns_name"].optional(Entry.text))
    if index:
        table.index = pd.MultiIndex.from_arrays(index) if index[1:] else index[0]
    table.attrs = {key: note.text() for key, note in entry["notes"].items()}
    return table
