"""The summary: a few plain sentences on what was found, and how sure that is."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mushstat.evaluation.predictions import describe_folds
from mushstat.formatting import percent, ratio_format, round_number, with_span
from mushstat.report import wording
from mushstat.report.document import Block, Paragraph
from mushstat.report.findings import LEAST_STRENGTH, Findings, Performance
from mushstat.report.sections.cautions import Caveat, list_cautions
from mushstat.report.sections.models import verdict
from mushstat.report.wording import counted, quoted, series


def summary(findings: Findings) -> list[Block]:
    """What was done, how well it predicts, on what it rests, and what to beware of."""
    scored = findings.performance
    clearest = _clearest_ratio(findings)
    # After a clear odds ratio, to say that no predictor is needed would read as a contradiction.
    drivers = _drivers(findings) if findings.needed or not clearest else ""
    paragraphs = [
        [_task(findings), _choice(findings)],
        [_discrimination(findings, scored), _errors(findings, scored)] if scored else [],
        [verdict(findings), drivers, clearest],
        [_beware(list_cautions(findings))],
    ]
    return [Paragraph(wording.prose(*sentences)) for sentences in paragraphs if any(sentences)]


def _task(findings: Findings) -> str:
    sample, outcome = findings.sample, findings.sample.outcome
    task = (
        f"We predicted the outcome {quoted(outcome.name)} from "
        f"{counted(len(sample.predictors), 'predictor')} in {counted(sample.n_cases, 'case')}"
    )
    if outcome.positive is None:
        return f"{task}, which fall into {len(outcome.classes):,} classes."
    share = percent(sample.class_sizes[outcome.positive] / sample.n_cases)
    return f"{task}, of which {share} are in the positive class, {quoted(outcome.event)}."


def _choice(findings: Findings) -> str:
    name = findings.the(findings.method)
    if len(findings.study.tuned) == 1:
        return f"We used {name}."
    folds = describe_folds(findings.study)
    return f"Of {len(findings.study.tuned)} methods, {name} was selected by {folds}."


def _discrimination(findings: Findings, scored: Performance) -> str:
    auc, n_cases = scored.metrics.loc["auc"], scored.metrics.attrs["n_cases"]
    where = f"On a test set of {counted(n_cases, 'case')}"
    if scored.n_groups:
        where += f" from {counted(scored.n_groups, 'group')}"
    where += scored.overlap
    if not scored.on_test:
        unit = (
            f"{findings.sample.blueprint.groups} groups"
            if findings.sample.blueprint.groups
            else "cases"
        )
        where = f"On {unit} held out from fitting"
    if np.isnan(auc["estimate"]):
        within = " in each fold" if "note" in scored.metrics.attrs else ""
        return f"{where}, the AUC is undefined, as only one class occurs{within}."
    mean = ", averaged over classes," if findings.sample.outcome.positive is None else ""
    figure = with_span(auc, lead=f"{wording.interval(findings.level)} ")
    return wording.prose(
        f"{where}, its area under the ROC curve (AUC){mean} was {figure}, where 0.5 is guessing "
        "and 1 is perfect.",
        "So it is not clearly better than guessing." if scored.may_be_guessing else "",
    )


def _errors(findings: Findings, scored: Performance) -> str:
    metrics, outcome = scored.metrics, findings.sample.outcome
    text = (
        f"It classified {with_span(metrics.loc['accuracy'], percent)} of cases correctly, "
        f"against {percent(metrics.attrs['no_information_rate'])} for always naming the commonest "
        "class."
    )
    recall, specificity = metrics["estimate"][["recall", "specificity"]]
    if outcome.positive is None or np.isnan(recall + specificity):
        return text
    return (
        f"{text} With a probability of {metrics.attrs['threshold']:.3g} as the cut-off, "
        f"it found {percent(recall)} of the positive cases and wrongly flagged "
        f"{percent(1 - specificity)} of the others."
    )


def _drivers(findings: Findings) -> str:
    if findings.permutation is None:
        return ""
    if findings.needed:
        return f"The predictions rest most on {series(findings.needed[:3])}."
    text = "No single predictor is clearly needed for prediction, given the others."
    scored = findings.performance
    if not (findings.strengths >= LEAST_STRENGTH).any() or scored is None or scored.may_be_guessing:
        return text
    return f"{text} Taken alone, {findings.strengths.index[0]} tells most about the outcome."


def _clearest_ratio(findings: Findings) -> str:
    """The odds ratio with the smallest p-value, if it stands out among so many."""
    regression, sample = findings.regression, findings.sample
    if regression is None or sample.has_interactions or "class" in regression.ratios:
        return ""
    ratios = regression.ratios
    references = ratios[ratios["reference"]].set_index("variable")["level"]
    tested = ratios[ratios["variable"].isin(references.index) | (ratios["level"] == "")]
    tested = tested[tested["note"] != "few groups"].dropna(subset="p_value")
    if tested.empty or tested["p_value"].min() * len(tested) > 1 - findings.level:
        return ""
    row = tested.sort_values("p_value", kind="stable").iloc[0].rename({"odds_ratio": "estimate"})
    figure = with_span(row, ratio_format(row), f"{wording.interval(findings.level)} ")
    adjusted = ", adjusted for the other predictors" if len(sample.predictors) > 1 else ""
    return (
        f"The clearest association in {findings.the(regression.method)} was an odds ratio of "
        f"{figure} for {_contrast(row, references, sample.frame)}{adjusted}."
    )


def _contrast(row: pd.Series, references: pd.Series, frame: pd.DataFrame) -> str:
    """What an odds ratio compares."""
    name = row["variable"]
    if row["level"]:
        return f"{name} {quoted(row['level'])} against {quoted(references[name])}"
    if name in frame and set(frame[name]) == {0, 1}:
        return f"{name} 1 against 0"
    return f"a rise of {round_number(row['unit'])} in {name}"


def _beware(cautions: Sequence[Caveat]) -> str:
    topics = dict.fromkeys(caution.topic for caution in cautions)
    return f"Before relying on this, see Cautions: {series(topics)}." if topics else ""
