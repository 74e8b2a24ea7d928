"""The sections on the training cases: what they are, and what goes with what."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from mushstat.design.features import Column
from mushstat.design.predictors import MISSING_LEVEL
from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.findings import Findings, Sample
from mushstat.report.plots import heat_maps
from mushstat.report.wording import counted, percent, quoted, series

MOST_CLASS_COLUMNS = 4
MOST_LEVEL_ROWS = 20
MOST_IN_MATRIX = 24
MARKS = "ᵃᵇᶜᵈᵉᶠᵍʰ"
KINDS = {"unordered": "factor", "ordered": "ordered factor", "numeric": "number"}


def cases(findings: Findings) -> list[Block]:
    """The cases used and left out, the classes' balance, Table 1, and how predictors were read."""
    sample = findings.sample
    blocks: list[Block] = [Paragraph(_accounting(sample))]
    if sample.predictors:
        blocks += [_table_one(findings), _predictors(sample)]
    return blocks


def associations(findings: Findings) -> list[Block]:
    """The association matrix, and what goes most with the response."""
    name, whole, strengths = (
        findings.sample.response.name,
        findings.associations,
        findings.strengths,
    )
    if strengths.empty:
        return []
    # Theil's U and the correlation ratio are on different scales, so each is ranked apart.
    is_number = strengths.index.isin([c.name for c in findings.sample.predictors if not c.levels])
    text = " ".join(
        f"Among the {kind}, {name} goes most closely with "
        f"{series(f'{of} ({measure}{wording.score(value, 2)})' for of, value in top.items())}."
        for kind, measure, top in (
            ("factors", "U\xa0=\xa0", strengths[~is_number].nlargest(3)),
            ("numbers", "η\xa0=\xa0", strengths[is_number].nlargest(3)),
        )
        if len(top)
    )
    scope = "These figures take one predictor at a time"
    scope += (
        ", in the cases where it has a value." if any(findings.sample.missing.values()) else "."
    )
    shown = [name, *strengths.index[:MOST_IN_MATRIX]]
    caption = (
        "Associations between pairs of variables, from 0 (none) to 1 (complete). For two factors "
        "it is Theil's U: the share of the uncertainty about the row's variable that knowing the "
        "column's removes."
    )
    if is_number.any():
        caption += " A number and a factor have the correlation ratio η, two numbers Pearson's r."
    if len(strengths) > MOST_IN_MATRIX:
        caption += f" The {MOST_IN_MATRIX} predictors closest to {name} are shown."
    draw = partial(heat_maps.associations, whole.loc[shown, shown])
    picture = Picture(
        caption, f"Heat map of associations among {len(shown)} variables. {text}", draw
    )
    return [Paragraph(f"{text} {scope}"), Gallery([picture])]


def _balance(sample: Sample) -> str:
    name, sizes = sample.response.name, sample.class_sizes
    if len(sizes) > MOST_CLASS_COLUMNS:
        spread = f"{min(sizes):,} to {max(sizes):,}" if min(sizes) < max(sizes) else f"{sizes[0]:,}"
        return f"The {len(sizes):,} classes of {name} have {spread} cases each."
    classes = (
        f"{quoted(label)} in {_count(size, sample.n_cases)}"
        for label, size in zip(sample.response.classes, sizes, strict=True)
    )
    return f"Among them, {name} is {series(classes)}."


def _accounting(sample: Sample) -> str:
    sentences = [
        f"The analysis used {counted(sample.n_cases, 'case')} for fitting.",
        _balance(sample),
        *(sample.notes or ["No case was left out, and no value was missing."]),
    ]
    if sample.weights:
        sentences.append(f"Each row counts for as many cases as its value of {sample.weights}.")
    if sample.groups:
        sentences.append(f"The cases come from {sample.n_groups:,} groups, by {sample.groups}.")
    return " ".join(sentences)


def _table_one(findings: Findings) -> Table:
    table, sample = findings.table_one, findings.sample
    n_classes = len(sample.response.classes)
    n_shown = 1 + n_classes * (n_classes <= MOST_CLASS_COLUMNS)
    names = ["All", *map(str, sample.response.classes)]
    header = [f"{name}\nn={n}" for name, n in zip(names, table.iloc[0, :n_shown], strict=False)]
    # Tests that take the cases as independent would overstate the evidence from groups.
    is_tested = sample.groups is None
    tests = list(dict.fromkeys(filter(None, table["test"]))) if is_tested else []
    rows = [] if n_shown > 1 else _class_rows(sample)
    for variable, lines in table.iloc[1:].groupby(level=0, sort=False):
        first = lines.iloc[0]
        cells = [str(variable), *[""] * n_shown]
        if first["test"] in tests:
            mark = MARKS[tests.index(first["test"])]
            cells.append(f"{wording.p_value(first['p_adjusted'])}\xa0{mark}")
        rows += [Row(cells, "group"), *_level_rows(lines.iloc[:, :n_shown])]
    note = "Factors: cases (per cent of those with a value)."
    if tests:
        named = "; ".join(f"{mark}\xa0{test}" for mark, test in zip(MARKS, tests, strict=False))
        note += f" P-values compare the classes, with Holm's adjustment. Tests: {named}."
    caption = "The cases" + f", by {sample.response.name}" * (n_shown > 1) + "."
    return Table(caption, ["Variable", *header, *["p"] * bool(tests)], rows, note)


def _class_rows(sample: Sample) -> list[Row]:
    name = sample.response.name
    index = pd.MultiIndex.from_tuples([(name, str(label)) for label in sample.response.classes])
    counts = pd.DataFrame([_count(size, sample.n_cases) for size in sample.class_sizes], index)
    return [Row([name], "group"), *_level_rows(counts)]


def _level_rows(lines: pd.DataFrame) -> Iterator[Row]:
    levels = lines.index.get_level_values(1)
    is_cut = (np.arange(len(lines)) >= MOST_LEVEL_ROWS) & (levels != MISSING_LEVEL)
    is_cut &= is_cut.sum() > 3
    for level, cells in zip(levels[~is_cut], lines.to_numpy()[~is_cut], strict=True):
        yield Row([level, *cells], "member")
    if is_cut.any():
        yield Row([f"({is_cut.sum():,} more levels)"], "member")


def _predictors(sample: Sample) -> Table:
    rows = [
        Row([c.name, KINDS[c.kind], _levels(c), _count(sample.missing[c.name], sample.n_cases)])
        for c in sample.predictors
    ]
    header = ["Predictor", "Read as", "Levels", "Missing"]
    return Table("How the predictors were read.", header, rows)


def _levels(column: Column) -> str:
    return (
        f"{sum(level != MISSING_LEVEL for level in column.levels):,}"
        if column.levels
        else wording.UNDEFINED
    )


def _count(part: int, n_cases: int) -> str:
    return f"{part:,} ({percent(part / n_cases)})" if part else "0"
