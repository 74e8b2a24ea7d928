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
    """Permutation importance, Gini beside it, and the class shares for the leading predictors."""
    texts, pictures = [], []
    if (permutation := findings.permutation) is not None:
        texts.append(
            "Permutation importance is how much worse held-out predictions become when one "
            "predictor's values are shuffled. A predictor that others can stand in for may score "
            "low, and none of this shows cause."
        )
        if not findings.needed:
            texts.append("Here no shuffle does harm that is both clear and more than slight.")
        caption = f"Permutation importance in {findings.the(findings.method)}, with its "
        pictures.append(_ranking(permutation, caption + wording.interval(findings.level)))
    if (gini := findings.gini) is not None and gini["importance"].any():
        texts.append(
            "Gini importance is each predictor's share of the trees' fall in impurity. It is "
            f"measured on {gini.attrs['basis']}, so a predictor that is noise scores near 0."
        )
        pictures.append(_ranking(gini, f"Gini importance in {findings.the(gini.attrs['method'])}"))
    if not pictures:
        return []
    return [Paragraph(" ".join(texts)), Gallery(pictures), *_leading_shares(findings)]


def _ranking(table: pd.DataFrame, caption: str) -> Picture:
    part = (
        f": the top {MOST_RANKED} of {len(table):,} predictors" if len(table) > MOST_RANKED else ""
    )
    alt = f"Bars of importance, led by {series(table.index[:3])}."
    return Picture(f"{caption}{part}.", alt, partial(row_plots.importance, table.head(MOST_RANKED)))


def _leading_shares(findings: Findings) -> list[Block]:
    outcome = findings.sample.outcome
    if len(outcome.classes) > heat_maps.MOST_NUMBERED:
        return []
    shares = findings.sample.by_level(findings.leading[:4], findings.level)
    heights = (shares.groupby(level=0, sort=False).size() + 1).cumsum()
    names = list(heights.index[heights <= MOST_FIGURE_ROWS])
    what = "The share of each class"
    if outcome.positive is not None:
        what = f"The share of cases with {wording.event(outcome)}"
    caption = (
        f"{what} at each level of the leading predictors, one at a time, in the training cases."
    )
    if outcome.positive is not None and findings.sample.blueprint.groups:
        caption += f" Lines show the {wording.interval(findings.level)}, allowing for the groups."
    elif outcome.positive is not None:
        caption += f" Lines show the exact {wording.interval(findings.level)}."
    draw = partial(row_plots.proportions, shares.loc[names], outcome)
    return [Gallery([Picture(caption, f"{what} at each level of {series(names)}.", draw)])]
