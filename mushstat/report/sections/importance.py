"""The section on which predictors matter."""

from functools import partial

import pandas as pd

from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture
from mushstat.report.findings import Findings
from mushstat.report.plots import heat_maps, row_plots
from mushstat.report.wording import series

MOST_RANKED = 25
# A figure with more rows than this would not fit on a printed page.
MOST_FIGURE_ROWS = 36


def rankings(findings: Findings) -> list[Block]:
    """Permutation importance, the trees' beside it, and the response by the leading predictors."""
    texts, pictures = [], []
    name, impurity = wording.impurity(findings.sample.outcome)
    if (permutation := findings.permutation) is not None:
        texts.append(
            "Permutation importance is how much worse held-out predictions become when one "
            "predictor's values are shuffled. A predictor that others can stand in for may score "
            "low, and none of this shows cause."
        )
        if not findings.needed:
            texts.append("Here no shuffle does harm that is both clear and more than slight.")
        caption = f"Permutation importance in {findings.the(findings.method)}, with its "
        pictures.append(_ranking(findings, permutation, caption + wording.interval(findings.level)))
    if (gini := findings.gini) is not None and gini["importance"].any():
        texts.append(
            f"{name} is each predictor's share of the trees' fall in {impurity}. It is "
            f"measured on {gini.attrs['basis']}, so a predictor that is noise scores near 0."
        )
        pictures.append(_ranking(findings, gini, f"{name} in {findings.the(gini.attrs['method'])}"))
    if not pictures:
        return []
    return [Paragraph(" ".join(texts)), Gallery(pictures), *_by_level(findings)]


def _ranking(findings: Findings, table: pd.DataFrame, caption: str) -> Picture:
    table, impurity = findings.sample.labelled(table), wording.impurity(findings.sample.outcome)[1]
    part = (
        f": the top {MOST_RANKED} of {len(table):,} predictors" if len(table) > MOST_RANKED else ""
    )
    alt = f"Bars of importance, led by {series(table.index[:3])}."
    draw = partial(row_plots.importance, table.head(MOST_RANKED), impurity)
    return Picture(f"{caption}{part}.", alt, draw)


def _by_level(findings: Findings) -> list[Block]:
    sample, outcome = findings.sample, findings.sample.shown
    if outcome.width > heat_maps.MOST_NUMBERED:
        return []
    table = sample.by_level(findings.leading[:4], findings.level)
    heights = (table.groupby(level=0, sort=False).size() + 1).cumsum()
    names = list(heights.index[heights <= MOST_FIGURE_ROWS])
    what = f"The {sample.summarised} at each level of"
    caption = f"{what} the leading predictors, one at a time, in the training cases."
    if outcome.width <= 2:
        groups = ", allowing for the groups" if sample.blueprint.groups else ""
        exact = "exact " if outcome.kind == "classes" and not groups else ""
        caption += f" Lines show the {exact}{wording.interval(findings.level)}{groups}."
    if any(column.name in names and not column.levels for column in sample.predictors):
        caption += (
            " A number is cut at its quartiles and wherever the outcome clearly changes, so "
            "differences between its bins may be a little overstated."
        )
    draw = partial(
        row_plots.by_level, sample.labelled(table.loc[names]), outcome, sample.summarised
    )
    return [Gallery([Picture(caption, f"{what} {series(map(sample.label, names))}.", draw)])]
