"""The sections on what the predictors do: their importance, and their odds ratios."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

import pandas as pd

from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.findings import Findings, Regression, Sample
from mushstat.report.plots import heat_maps, row_plots
from mushstat.report.wording import series, the_method

MOST_RANKED = 25
# A figure with more rows than this would not fit on a printed page.
MOST_FIGURE_ROWS = 36
MOST_RATIO_ROWS = 150
NOTES = {"aliased": "redundant", "separated": "separated"}


def importance(findings: Findings) -> list[Block]:
    """Permutation importance, Gini beside it, and the class shares for the leading predictors."""
    texts, pictures = [], []
    if (permutation := findings.permutation) is not None:
        texts.append(
            "Permutation importance is how much worse held-out predictions become when one "
            "predictor's values are shuffled. A predictor that others can stand in for may score "
            "low, and none of this shows cause."
        )
        caption = f"Permutation importance in {the_method(permutation.attrs['method'])}, with its "
        pictures.append(_ranking(permutation, caption + wording.interval(findings.level)))
    if (gini := findings.gini) is not None and gini["importance"].any():
        texts.append(
            "Gini importance is measured on the training cases. It favours numbers and factors "
            "with many levels, even if they are noise, so it is the weaker guide."
        )
        pictures.append(_ranking(gini, f"Gini importance in {the_method(gini.attrs['method'])}"))
    if not pictures:
        return []
    return [Paragraph(" ".join(texts)), Gallery(pictures), *_leading_shares(findings)]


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
            Paragraph(f"In {the_method(regression.method)}, the penalty removed every predictor.")
        ]
    text = " ".join(_reading(findings.sample, regression))
    if regression.method != findings.selected.method:
        name = the_method(regression.method)
        text = f"These come from {name}, which was not the selected method. {text}"
    if len(unused):
        text += f" The penalty removed {series(unused, 12)} altogether."
    shown = _leading(ratios, findings, MOST_RATIO_ROWS)
    header = ["Predictor", "Odds ratio"]
    if is_tested:
        header += [wording.interval(findings.level), "p"]
    caption = f"Odds ratios from {the_method(regression.method)}.{_extent(shown, ratios)}"
    table = Table(caption, header, list(_ratio_rows(shown)), _footnote(findings, regression))
    return [Paragraph(text), *_forest_plot(findings, regression, ratios), table]


def _ranking(table: pd.DataFrame, caption: str) -> Picture:
    part = (
        f": the top {MOST_RANKED} of {len(table):,} predictors" if len(table) > MOST_RANKED else ""
    )
    alt = f"Bars of {table.attrs['kind']} importance, led by {series(table.index[:3])}."
    return Picture(f"{caption}{part}.", alt, partial(row_plots.importance, table.head(MOST_RANKED)))


def _leading_shares(findings: Findings) -> list[Block]:
    response = findings.sample.response
    if len(response.classes) > heat_maps.MOST_NUMBERED:
        return []
    counts = row_plots.commonest_levels(findings.shares.loc[findings.leading[:4]])
    heights = (counts.groupby(level=0, sort=False).size() + 1).cumsum()
    names = list(heights.index[heights <= MOST_FIGURE_ROWS])
    what = "The share of each class"
    if response.positive is not None:
        what = f"The share of cases with {wording.event(response)}"
    caption = (
        f"{what} at each level of the leading predictors, one at a time, in the training cases."
    )
    if response.positive is not None and findings.sample.groups:
        caption += " The intervals take no account of the groups, so they are too narrow."
    elif response.positive is not None:
        caption += f" Lines show the exact {wording.interval(findings.level)}."
    shares = findings.shares.loc[names]
    draw = partial(row_plots.proportions, shares, response.positive, findings.level)
    return [Gallery([Picture(caption, f"{what} at each level of {series(names)}.", draw)])]


def _reading(sample: Sample, regression: Regression) -> Iterator[str]:
    """The sentences that a reader needs to interpret these ratios."""
    ratios = regression.ratios
    outcome = wording.outcome(sample.response, "class" in ratios)
    adjusted = ", with the other predictors held fixed" if len(sample.predictors) > 1 else ""
    yield f"A ratio above 1 means greater odds of {outcome}{adjusted}; below 1, smaller odds."
    numbers = [column for column in sample.predictors if not column.levels]
    if ratios["reference"].any():
        yield "Each level is set against its predictor's reference level."
    if any(not column.coding for column in numbers):
        yield "A numeric predictor's ratio is for a rise of one unit."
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
            "A ratio of exactly 1 is a term that the penalty removed, perhaps because others "
            "stand in for it; it is no evidence that the term has no effect."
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
    shown = _leading(ratios, findings, MOST_FIGURE_ROWS * 3 // 4)
    has_dots = (shown["note"].eq("") & ~shown["reference"]).any()
    if not has_dots or ("class" in ratios and len(shown) < len(ratios)):
        return []
    caption = (
        "Odds ratios" if len(shown) == len(ratios) else "Odds ratios of the leading predictors"
    )
    if regression.glance is not None:
        caption += f", each with its {wording.interval(findings.level)}"
    caption += "."
    values = shown["odds_ratio"]
    if (values.gt(row_plots.GREATEST_RATIO) | values.lt(1 / row_plots.GREATEST_RATIO)).any():
        caption += " An arrowhead marks a ratio that is off the scale."
    if values.isna().any():
        caption += " A dash marks a ratio that is undefined."
    alt = f"Forest plot of the odds ratios for {series(shown['variable'].unique(), 6)}."
    return [Gallery([Picture(caption, alt, partial(row_plots.odds_ratios, shown))])]


def _ratio_rows(ratios: pd.DataFrame) -> Iterator[Row]:
    lines = zip(wording.ratio_headings(ratios), ratios.to_dict("records"), strict=True)
    for heading, run in groupby(lines, lambda line: line[0]):
        for position, (_, row) in enumerate(run):
            spread = NOTES.get(row["note"]) or wording.span(row, wording.ratio)
            figures = [wording.ratio(row["odds_ratio"]), spread, wording.p_value(row["p_value"])]
            figures = ["1 (reference)"] if row["reference"] else figures
            if position == 0:
                yield Row([heading, *([] if row["level"] else figures)], "group")
            if position or row["level"]:
                yield Row([row["level"], *figures], "member")


def _footnote(findings: Findings, regression: Regression) -> str:
    if regression.glance is None:
        return ""
    notes = set(regression.ratios["note"])
    sentences = ["Wald intervals and tests, not adjusted for multiplicity."]
    if groups := findings.sample.groups:
        sentences.append(f"Standard errors are cluster-robust by {groups}.")
    if "separated" in notes:
        sentences.append("Separated: no finite estimate exists (see Cautions).")
    if "aliased" in notes:
        sentences.append(
            "Redundant: other terms already account for it, or it rests on a combination of "
            "levels that no case has."
        )
    fit = f"Deviance {regression.glance['deviance']:,.1f}; AIC {regression.glance['aic']:,.1f}."
    return wording.prose(*sentences, fit)
