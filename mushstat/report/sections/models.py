"""The sections on how each method was tuned, and how the methods compare."""

from functools import partial

import numpy as np
import pandas as pd

from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.findings import Findings, Search
from mushstat.report.plots import row_plots, tuning_plots
from mushstat.report.wording import capital, method_name, metric_name, series, the_method
from mushstat.resampling.selection import TIE_FRACTION
from mushstat.stats.metrics import METRICS

SELECTION = {
    "best": f"Candidates within {TIE_FRACTION:g} standard errors of the best score counted as "
    "tied, and ties went to the lower log loss.",
    "one_se": "Each method's simplest candidate within one standard error of its best was chosen.",
}
NO_VERDICT = "not clearly different from"
PARAMETERS = {
    "penalty": "strength of shrinkage",
    "mixture": "the lasso's share of the penalty",
    "mtry": "predictors tried at each split",
    "min_leaf": "fewest cases in a leaf",
    "ccp_alpha": "strength of pruning",
    "max_depth": "most splits on the way to a leaf",
    "laplace": "cases added to every count",
    "hidden": "units in each hidden layer",
    "epochs": "passes through the data",
    "scale": "whether predictors are standardised",
}
K_COUNTS = {"knn": "neighbours", "kmeans": "clusters"}


def tuning(findings: Findings) -> list[Block]:
    """Each method's chosen settings, and its scores over the grid."""
    searches, metric = findings.searches, metric_name(findings.selected.metric)
    if findings.n_candidates == 1:
        return []
    text = (
        f"A candidate is a method with one choice of settings. All {findings.n_candidates:,} were "
        f"scored by their {metric} in {findings.resampling}, on the same folds. "
        f"{SELECTION[findings.select]} These scores chose the model, so they flatter it a little: "
        "the ones to quote are under Performance."
    )
    table = Table(
        "Each method's chosen settings, with the selected method first.",
        ["Method", f"Mean {metric}", "SE", "Settings tried"],
        [_standing(search, search is findings.selected) for search in searches],
        _glossary(findings),
    )
    pictures = [_tuning_picture(search) for search in searches if len(search.candidates) > 1]
    return [Paragraph(text), table, *([Gallery(pictures)] if pictures else [])]


def comparison(findings: Findings) -> list[Block]:
    """Each method's score, and the selected one's lead over each of the others."""
    scored, table = findings.performance, _leads(findings)
    if scored is None or table is None or scored.rivals["estimate"].isna().all():
        return []
    metric, name = metric_name(findings.selected.metric), the_method(findings.selected.method)
    where = "on the test set" if scored.on_test else "on held-out folds"
    caption = f"Each method's {metric} {where}, with its {wording.interval(findings.level)}."
    if not scored.on_test:
        caption += " Each is corrected for the choice among that method's own settings."
    listed = (
        f"{method_name(str(method))} {wording.with_span(row)}"
        for method, row in scored.rivals.iterrows()
    )
    alt = f"Dots with intervals for {metric}: {'; '.join(listed)}."
    text = wording.prose(verdict(findings), _reading(table["verdict"]))
    note = (
        f"By {wording.test_name(table.attrs['test'])}. A difference is called clear if p is below "
        f"{1 - findings.level:.3g} after Holm's adjustment for all pairs of methods. The intervals "
        "are not adjusted."
    )
    if not scored.on_test:
        note += " The differences are between the uncorrected means under Tuning."
    differences = Table(
        f"The {metric} of {name}, minus that of each other method.",
        ["Against", "Difference", wording.interval(findings.level), "p"],
        [_lead_row(row) for _, row in table.iterrows()],
        note,
    )
    picture = Picture(caption, alt, partial(row_plots.comparison, scored.rivals))
    return [Paragraph(text), Gallery([picture]), differences]


def verdict(findings: Findings) -> str:
    """A sentence on how the selected method stands against the others; empty if none can."""
    table = _leads(findings)
    if table is None or table["p_adjusted"].isna().all():
        return ""
    phrases = [
        f"{phrase} {series(map(the_method, others), 4, 'or' if phrase == NO_VERDICT else 'and')}"
        for phrase, others in table.groupby("verdict")["second"]
    ]
    metric, name = metric_name(findings.selected.metric), the_method(findings.selected.method)
    return f"By {metric}, {name} was {', and '.join(phrases)}."


def _leads(findings: Findings) -> pd.DataFrame | None:
    """The selected method against each ``second``, with a ``verdict``; None if it is alone."""
    if findings.performance is None or (table := findings.performance.differences) is None:
        return None
    table = table[table["first"] == findings.selected.method]
    lead = table["difference"] * METRICS[findings.selected.metric].sign
    is_clear = table["p_adjusted"] < 1 - findings.level
    phrases = [NO_VERDICT, "clearly better than"]
    return table.assign(verdict=np.select([~is_clear, lead > 0], phrases, "clearly worse than"))


def _reading(verdicts: pd.Series) -> str:
    is_open = verdicts == NO_VERDICT
    paired = (
        "The methods were scored on the same cases, so a difference can be clear even where their "
        "intervals overlap."
    )
    unsettled = "A difference that is not clear may still exist: its interval shows how large."
    return wording.prose("" if is_open.all() else paired, unsettled if is_open.any() else "")


def _glossary(findings: Findings) -> str:
    used = {
        name
        for search in findings.searches
        for name, value in search.params.items()
        if value is not None
    }
    terms = [f"{name}: {meaning}" for name, meaning in PARAMETERS.items() if name in used]
    if counts := [K_COUNTS[s.method] for s in findings.searches if s.method in K_COUNTS]:
        terms.append(f"k: number of {' or '.join(counts)}")
    return "; ".join(["SE: standard error over the folds", *terms]) + "."


def _lead_row(row: pd.Series) -> Row:
    number = partial(wording.score, digits=4)
    figures = number(row["difference"]), wording.span(row, number)
    return Row([capital(method_name(row["second"])), *figures, wording.p_value(row["p_adjusted"])])


def _standing(search: Search, is_selected: bool) -> Row:
    cells = [
        capital(method_name(search.method)),
        *(wording.score(value, 4) for value in search.scores.iloc[search.chosen]),
        f"{len(search.candidates):,}",
    ]
    return Row(cells, "chosen" if is_selected else "plain", wording.settings(search.params))


def _tuning_picture(search: Search) -> Picture:
    name, metric = method_name(search.method), metric_name(search.metric)
    low, high = (wording.score(search.scores["mean"].agg(end)) for end in ("min", "max"))
    alt = (
        f"The mean {metric} of {len(search.candidates)} settings of {the_method(search.method)}, "
        f"from {low} to {high}. Chosen: {wording.settings(search.params)}."
    )
    caption = f"{capital(name)}: {metric} by setting."
    return Picture(caption, alt, partial(tuning_plots.tuning, search))
