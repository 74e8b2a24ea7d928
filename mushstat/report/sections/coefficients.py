"""The section on a linear model's ratios or differences: how to read them, a plot and a table."""

from collections.abc import Iterable, Iterator
from functools import partial

import pandas as pd

from mushstat.formatting import fixed, p_value, span
from mushstat.inference.scales import Scale
from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.findings import Findings, Regression
from mushstat.report.plots import row_plots
from mushstat.report.sample import Sample
from mushstat.report.wording import capital, quoted, series

# A longer figure would not fit on a printed page.
MOST_DRAWN = 27
MOST_TABULATED = 150
NOTES = {"aliased": "redundant", "separated": "separated"}


def heading(findings: Findings) -> str:
    """``Odds ratios``, ``Differences``."""
    return capital(findings.sample.scale.plural)


def estimates(findings: Findings) -> list[Block]:
    """Each level against its reference, as a table and, if it fits a page, a forest plot."""
    regression, sample, scale = findings.regression, findings.sample, findings.sample.scale
    if regression is None:
        return []
    table, is_tested = regression.table, regression.glance is not None
    model = findings.the(regression.method)
    is_used = table["estimate"].ne(scale.null) | is_tested
    is_used = is_used.groupby(table["variable"]).transform("any")
    table, unused = table[is_used], table["variable"][~is_used].unique()
    if table.empty:
        return [Paragraph(f"In {model}, the penalty removed every predictor.")]
    text = " ".join(_reading(sample, regression))
    if regression.method != findings.method:
        text = f"These come from {model}, which was not the selected method. {text}"
    if len(unused):
        text += f" The penalty removed {series(map(sample.label, unused), 12)} altogether."
    shown = _leading(table, findings, MOST_TABULATED)
    header = ["Predictor", capital(scale.noun)]
    if is_tested:
        header += [wording.interval(findings.level), "p"]
    caption = f"{heading(findings)} from {model}.{extent(shown, table)}"
    laid_out = Table(caption, header, _rows(sample.labelled(shown), sample), _footnote(regression))
    return [Paragraph(text), *_forest_plot(findings, regression, table), laid_out]


def _reading(sample: Sample, regression: Regression) -> Iterator[str]:
    """The sentences that a reader needs to interpret these figures."""
    table, scale = regression.table, sample.scale
    adjusted = ", with the other predictors held fixed" if len(sample.predictors) > 1 else ""
    yield scale.reading(wording.subject(sample.shown, "class" in table), adjusted)
    if sample.outcome.kind != "classes" and scale.noun == "difference" and sample.is_natural_log:
        yield "Its exponential is a ratio of geometric means."
    cells = regression.reference_cells()
    if table.loc[table["reference"], "variable"].nunique() > len(cells):
        yield "Each level is set against its predictor's reference level."
    if cells:
        yield f"Each combination of levels is set against the reference cell, {series(cells)}."
    if table["level"].eq("").any():
        unless = ", or of the amount beside its name" if table["unit"].ne(1).any() else ""
        yield f"A numeric predictor's {scale.short} is for a rise of one unit{unless}."
    if any(column.coding and not column.levels for column in sample.predictors):
        yield "A curve is shown at stated values, against the median."
    if sum(len(term) > 1 for term in sample.blueprint.layout.terms) > len(cells):
        yield "Where predictors interact, each is shown within levels of the other."
    if regression.glance is None:
        yield from _penalty_effects(table["estimate"][~table["reference"]], sample)


def _penalty_effects(values: pd.Series, sample: Sample) -> Iterator[str]:
    scale = sample.scale
    yield (
        f"The penalty pulls these {scale.short}s towards {scale.null}, so they have no valid "
        "intervals or p-values."
    )
    if values.eq(scale.null).any():
        yield (
            "A term that the penalty removed may still have an effect: other terms may stand in "
            "for it."
        )
    if sample.outcome.kind == "classes" and scale.is_ratio and not values.between(1e-3, 1e3).all():
        yield (
            "An extreme ratio says only that the class is all but settled; the penalty sets its "
            "size."
        )


def _leading(table: pd.DataFrame, findings: Findings, most: int) -> pd.DataFrame:
    columns = {p.variable.name: p.variable.columns for p in findings.sample.blueprint.predictors}
    ranked = findings.leading if len(table) > most else []
    return leading(table, (name for each in ranked for name in columns.get(each, ())), most)


def leading(table: pd.DataFrame, ranked: Iterable[str], most: int) -> pd.DataFrame:
    """The rows of as many of the `ranked` variables as fit; at least part of one."""
    if len(table) <= most:
        return table
    sizes = table.groupby("variable", sort=False).size()
    order = [*(name for name in ranked if name in sizes), *sizes.index]
    totals = sizes[list(dict.fromkeys(order))].cumsum()
    kept = totals.index[: max(1, int((totals <= most).sum()))]
    return table[table["variable"].isin(kept)].head(most)


def extent(shown: pd.DataFrame, table: pd.DataFrame) -> str:
    """A sentence, after a space, if only some of the rows are shown."""
    if len(shown) == len(table):
        return ""
    return f" Of {len(table):,} rows, the {len(shown):,} for the leading predictors are shown."


def _forest_plot(findings: Findings, regression: Regression, table: pd.DataFrame) -> list[Block]:
    shown = findings.sample.labelled(_leading(table, findings, MOST_DRAWN))
    scale, values = findings.sample.scale, shown["estimate"]
    has_dots = (~shown["note"].isin(NOTES) & ~shown["reference"]).any()
    if not has_dots or ("class" in table and len(shown) < len(table)):
        return []
    caption = heading(findings) + (" for the leading predictors" if len(shown) < len(table) else "")
    if regression.glance is not None:
        caption += f", each with its {wording.interval(findings.level)}"
    caption += "."
    if "class" in shown:
        caption += " Each heading names a class, then a predictor."
    if row_plots.is_off_scale(values, scale).any():
        caption += f" An arrowhead marks a {scale.short} that is off the scale."
    if values.isna().any():
        caption += f" A dash marks a {scale.short} that is undefined."
    alt = f"Forest plot of the {scale.plural} for {series(shown['variable'].unique(), 6)}."
    return [Gallery([Picture(caption, alt, partial(row_plots.forest, shown, scale))])]


def _rows(table: pd.DataFrame, sample: Sample) -> list[Row]:
    if "class" not in table:
        return list(_term_rows(table, sample.scale))
    rows = []
    for label, own in table.groupby("class", sort=False):
        against = f"{quoted(label)} against {quoted(sample.class_sizes.index[0])}"
        rows += [Row([against], "part"), *_term_rows(own, sample.scale)]
    return rows


def _term_rows(table: pd.DataFrame, scale: Scale) -> Iterator[Row]:
    for _, term in table.groupby("variable", sort=False):
        for position, row in enumerate(term.to_dict("records")):
            spread = NOTES.get(row["note"]) or span(row, scale.format(row))
            figures = [scale.figure(row), spread, p_value(row["p_value"])]
            figures = [f"{scale.null} (reference)"] if row["reference"] else figures
            if position == 0:
                yield Row([wording.term(row), *([] if row["level"] else figures)], "group")
            if position or row["level"]:
                yield Row([row["level"], *figures], "member")


def _footnote(regression: Regression) -> str:
    if (glance := regression.glance) is None:
        return ""
    notes = set(regression.table["note"])
    sentences = ["Wald intervals and tests, not adjusted for multiplicity.", regression.errors]
    if "few groups" in notes:
        sentences.append("Some levels occur in fewer than three groups (see Cautions).")
    if "separated" in notes:
        sentences.append("Separated: no finite estimate exists (see Cautions).")
    if "aliased" in notes:
        sentences.append(
            "Redundant: other terms already account for it, or it rests on a combination of "
            "levels that no case has."
        )
    names = {"deviance": "deviance", "aic": "AIC"}
    figures = [f"{names[k]} {fixed(glance[k], 1)}" for k in names if pd.notna(glance.get(k))]
    if pd.notna(glance.get("r_squared")):
        figures[:1] = [f"R² in the training cases {fixed(glance['r_squared'], 3)}"]
    if figures:
        sentences.append(capital("; ".join(figures)) + ".")
    return wording.prose(*sentences)
