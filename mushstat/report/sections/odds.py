"""The section on odds ratios: how to read them, a forest plot, and their table."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from mushstat.formatting import p_value, ratio_format, span
from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.findings import Findings, Regression
from mushstat.report.plots import row_plots
from mushstat.report.sample import Sample
from mushstat.report.wording import quoted, series

# A longer figure would not fit on a printed page.
MOST_DRAWN = 27
MOST_TABULATED = 150
NOTES = {"aliased": "redundant", "separated": "separated"}


def odds_ratios(findings: Findings) -> list[Block]:
    """Each level against its reference, as a table and, if it fits a page, a forest plot."""
    regression = findings.regression
    if regression is None:
        return []
    ratios, is_tested = regression.ratios, regression.glance is not None
    is_used = (ratios["odds_ratio"].ne(1) | is_tested).groupby(ratios["variable"]).transform("any")
    ratios, unused = ratios[is_used], ratios["variable"][~is_used].unique()
    if ratios.empty:
        return [
            Paragraph(f"In {findings.the(regression.method)}, the penalty removed every predictor.")
        ]
    text = " ".join(_reading(findings.sample, regression))
    if regression.method != findings.method:
        name = findings.the(regression.method)
        text = f"These come from {name}, which was not the selected method. {text}"
    if len(unused):
        text += f" The penalty removed {series(unused, 12)} altogether."
    shown = _leading(ratios, findings, MOST_TABULATED)
    header = ["Predictor", "Odds ratio"]
    if is_tested:
        header += [wording.interval(findings.level), "p"]
    caption = f"Odds ratios from {findings.the(regression.method)}.{_extent(shown, ratios)}"
    table = Table(caption, header, _rows(shown, findings.sample), _footnote(regression))
    return [Paragraph(text), *_forest_plot(findings, regression, ratios), table]


def _reading(sample: Sample, regression: Regression) -> Iterator[str]:
    """The sentences that a reader needs to interpret these ratios."""
    ratios = regression.ratios
    outcome = wording.outcome(sample.outcome, "class" in ratios)
    adjusted = ", with the other predictors held fixed" if len(sample.predictors) > 1 else ""
    yield f"A ratio above 1 means greater odds of {outcome}{adjusted}; below 1, smaller odds."
    numbers = [column for column in sample.predictors if not column.levels]
    if ratios["reference"].any():
        yield "Each level is set against its predictor's reference level."
    if any(not column.coding for column in numbers):
        unless = ", or of the amount beside its name" if ratios["unit"].ne(1).any() else ""
        yield f"A numeric predictor's ratio is for a rise of one unit{unless}."
    if any(column.coding for column in numbers):
        yield "The numbered parts of a curve have no meaning one by one."
    if sample.has_interactions:
        yield (
            "Where predictors interact, a predictor's own ratio holds at the other's reference "
            "level (or at zero, if it is numeric), and the interaction's row multiplies it."
        )
    if regression.glance is None:
        yield from _penalty_effects(ratios["odds_ratio"][~ratios["reference"]])


def _penalty_effects(ratios: pd.Series) -> Iterator[str]:
    yield "The penalty pulls these ratios towards 1, so they have no valid intervals or p-values."
    if ratios.eq(1).any():
        yield (
            "A term that the penalty removed may still have an effect: other terms may stand in "
            "for it."
        )
    if not ratios.between(1e-3, 1e3).all():
        yield (
            "An extreme ratio says only that the class is all but settled; the penalty sets its "
            "size."
        )


def _leading(ratios: pd.DataFrame, findings: Findings, most: int) -> pd.DataFrame:
    """The rows of as many of the most important predictors as fit; at least part of one."""
    sizes = ratios.groupby("variable", sort=False).size()
    order = [*(name for name in findings.leading if name in sizes), *sizes.index]
    totals = sizes[list(dict.fromkeys(order))].cumsum()
    kept = totals.index[: max(1, int((totals <= most).sum()))]
    return ratios[ratios["variable"].isin(kept)].head(most)


def _extent(shown: pd.DataFrame, ratios: pd.DataFrame) -> str:
    if len(shown) == len(ratios):
        return ""
    return f" Of {len(ratios):,} rows, the {len(shown):,} for the leading predictors are shown."


def _forest_plot(findings: Findings, regression: Regression, ratios: pd.DataFrame) -> list[Block]:
    shown = _leading(ratios, findings, MOST_DRAWN)
    has_dots = (~shown["note"].isin(NOTES) & ~shown["reference"]).any()
    if not has_dots or ("class" in ratios and len(shown) < len(ratios)):
        return []
    caption = (
        "Odds ratios" if len(shown) == len(ratios) else "Odds ratios of the leading predictors"
    )
    if regression.glance is not None:
        caption += f", each with its {wording.interval(findings.level)}"
    caption += "."
    if "class" in shown:
        caption += " Each heading names a class, then a predictor."
    values = shown["odds_ratio"]
    if (values.gt(row_plots.GREATEST_RATIO) | values.lt(1 / row_plots.GREATEST_RATIO)).any():
        caption += " An arrowhead marks a ratio that is off the scale."
    if values.isna().any():
        caption += " A dash marks a ratio that is undefined."
    alt = f"Forest plot of the odds ratios for {series(shown['variable'].unique(), 6)}."
    return [Gallery([Picture(caption, alt, partial(row_plots.odds_ratios, shown))])]


def _rows(ratios: pd.DataFrame, sample: Sample) -> list[Row]:
    if "class" not in ratios:
        return list(_term_rows(ratios))
    rows = []
    for label, own in ratios.groupby("class", sort=False):
        heading = f"{quoted(label)} against {quoted(sample.outcome.classes[0])}"
        rows += [Row([heading], "part"), *_term_rows(own)]
    return rows


def _term_rows(ratios: pd.DataFrame) -> Iterator[Row]:
    for _, term in ratios.groupby("variable", sort=False):
        for position, row in enumerate(term.to_dict("records")):
            spread = NOTES.get(row["note"]) or span(row, ratio_format(row, "odds_ratio"))
            figures = [wording.odds_ratio(row), spread, p_value(row["p_value"])]
            figures = ["1 (reference)"] if row["reference"] else figures
            if position == 0:
                yield Row([wording.term(row), *([] if row["level"] else figures)], "group")
            if position or row["level"]:
                yield Row([row["level"], *figures], "member")


def _footnote(regression: Regression) -> str:
    if regression.glance is None:
        return ""
    notes = set(regression.ratios["note"])
    sentences = ["Wald intervals and tests, not adjusted for multiplicity."]
    if regression.errors:
        sentences.append(regression.errors)
    if "few groups" in notes:
        sentences.append("Some levels occur in fewer than three groups (see Cautions).")
    if "separated" in notes:
        sentences.append("Separated: no finite estimate exists (see Cautions).")
    if "aliased" in notes:
        sentences.append(
            "Redundant: other terms already account for it, or it rests on a combination of "
            "levels that no case has."
        )
    fit = f"Deviance {regression.glance['deviance']:,.1f}; AIC {regression.glance['aic']:,.1f}."
    return wording.prose(*sentences, fit)
