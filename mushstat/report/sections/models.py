"""The sections on how each method was tuned, and how the methods compare."""

from functools import partial

import numpy as np
import pandas as pd

from mushstat.evaluation.predictions import describe_folds
from mushstat.formatting import p_value, span, with_span
from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.findings import Findings
from mushstat.report.plots import row_plots, tuning_plots
from mushstat.report.wording import capital, metric_name, series
from mushstat.resampling.selection import TIE_FRACTION
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.metrics import METRICS

NO_VERDICT = "not clearly different from"


def tuning(findings: Findings) -> list[Block]:
    """Each method's chosen settings, and its scores over the grid."""
    study, metric = findings.study, metric_name(findings.study.metric)
    if findings.n_candidates == 1:
        return []
    text = (
        f"A candidate is a method with one choice of settings. All {findings.n_candidates:,} were "
        f"scored by their {metric} in {describe_folds(findings.study)}, on the same folds. "
        f"{selection(study)} These scores chose the model, so they flatter it a little: "
        "the ones to quote are under Performance."
    )
    text = wording.prose(text, *blending(findings))
    table = Table(
        "Each method's chosen settings, with the selected method first.",
        ["Method", capital(wording.mean_of(study.metric)), "SE", "Settings tried"],
        [_standing(findings, tuned) for tuned in study.tuned],
        _glossary(findings),
    )
    pictures = [_tuning_picture(findings, tuned) for tuned in study.tuned if tuned.candidates[1:]]
    return [Paragraph(text), table, *([Gallery(pictures)] if pictures else [])]


def selection(study: Study) -> str:
    """The rule that chose among the candidates."""
    if study.select == "one_se":
        return "Each method's simplest candidate within one standard error of its best was chosen."
    if (loss := study.table.outcome.tie_loss) == study.metric:
        return "The candidate with the best score was chosen."
    return (
        f"Candidates within {TIE_FRACTION:g} standard errors of the best score counted as tied, "
        f"and ties went to the lower {metric_name(loss)}."
    )


def blending(findings: Findings) -> list[str]:
    """For each blend, how it was made and scored."""
    return [
        f"{capital(findings.the(method.name))} is a weighted mean of "
        f"{series(findings.the(member.name) for member in method.members)}, with weights fitted to "
        "their out-of-fold predictions. To score it on a fold, the weights and the members' "
        "settings were chosen again without that fold."
        for method in (tuned.method for tuned in findings.study.tuned)
        if method.members
    ]


def comparison(findings: Findings) -> list[Block]:
    """Each method's score, and the selected one's lead over each of the others."""
    scored, table = findings.performance, _leads(findings)
    if scored is None or table is None:
        return []
    rivals = scored.rivals(findings.study.metric).rename(index=findings.title)
    if rivals["estimate"].isna().all():
        return []
    metric, name = metric_name(findings.study.metric), findings.the(findings.method)
    where = "on the test set" if scored.on_test else "on held-out folds"
    caption = f"Each method's {metric} {where}, with its {wording.interval(findings.level)}."
    if not scored.on_test:
        caption += " Each is corrected for the choice among that method's own settings."
    number = partial(wording.metric_format, findings.study.metric)
    listed = (f"{method} {with_span(row, number(row))}" for method, row in rivals.iterrows())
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
        [_lead_row(findings, row) for _, row in table.iterrows()],
        note,
    )
    picture = Picture(caption, alt, partial(row_plots.comparison, rivals))
    return [Paragraph(text), Gallery([picture]), differences]


def verdict(findings: Findings) -> str:
    """A sentence on how the selected method stands against the others; empty if none can."""
    table = _leads(findings)
    if table is None or table["p_adjusted"].isna().all():
        return ""
    phrases = [
        f"{phrase} {series(map(findings.the, others), 4, 'or' if phrase == NO_VERDICT else 'and')}"
        for phrase, others in table.groupby("verdict")["second"]
    ]
    metric, name = metric_name(findings.study.metric), findings.the(findings.method)
    return f"By {metric}, {name} was {', and '.join(phrases)}."


def _leads(findings: Findings) -> pd.DataFrame | None:
    """The selected method against each ``second``, with a ``verdict``; None if it is alone."""
    if findings.performance is None or (table := findings.performance.differences) is None:
        return None
    table = table[table["first"] == findings.method]
    lead = table["difference"] * METRICS[findings.study.metric].sign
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
    meanings: dict[str, dict[str, None]] = {}
    for tuned in findings.study.tuned:
        for parameter in tuned.method.parameters:
            if parameter.meaning and tuned.params.get(parameter.name) is not None:
                meanings.setdefault(parameter.name, {})[parameter.meaning] = None
    terms = [f"{name}: {' or '.join(texts)}" for name, texts in meanings.items()]
    return "; ".join(["SE: standard error over the folds", *terms]) + "."


def _lead_row(findings: Findings, row: pd.Series) -> Row:
    margin = (row["conf_high"] - row["conf_low"]) / 2
    number = wording.tuning_format(findings.study.metric, row["difference"], margin)
    figures = number(row["difference"]), span(row, number)
    return Row([capital(findings.title(row["second"])), *figures, p_value(row["p_adjusted"])])


def _standing(findings: Findings, tuned: Tuned) -> Row:
    figures = wording.standing(findings.study, tuned)
    cells = [capital(findings.title(tuned.method.name)), *figures, f"{len(tuned.candidates):,}"]
    is_selected = tuned is findings.study.selected
    return Row(cells, "chosen" if is_selected else "plain", wording.settings(tuned.params))


def _tuning_picture(findings: Findings, tuned: Tuned) -> Picture:
    method, metric = tuned.method.name, metric_name(findings.study.metric)
    number = wording.tuning_format(findings.study.metric, tuned.scores.mean[tuned.best], np.nan)
    low, high = (number(pd.Series(tuned.scores.mean).agg(end)) for end in ("min", "max"))
    alt = (
        f"The {metric} of {len(tuned.candidates)} settings of {findings.the(method)}, "
        f"from {low} to {high}. Chosen: {wording.settings(tuned.params)}."
    )
    caption = f"{capital(findings.title(method))}: {metric} by setting."
    return Picture(caption, alt, partial(tuning_plots.tuning, tuned, findings.study.metric))
