"""The summary: a few plain sentences on what was found, and how sure that is."""

import numpy as np
import pandas as pd

from mushstat.evaluation.predictions import describe_folds
from mushstat.formatting import percent, round_number, with_span
from mushstat.report import wording
from mushstat.report.document import Block, Paragraph
from mushstat.report.findings import LEAST_STRENGTH, Findings, Performance
from mushstat.report.sample import Sample
from mushstat.report.sections.cautions import beware
from mushstat.report.sections.models import verdict
from mushstat.report.wording import counted, quoted, series


def summary(findings: Findings) -> list[Block]:
    """What was done, how well it predicts, on what it rests, and what to beware of."""
    scored = findings.performance
    clearest = _clearest(findings)
    # After a clear association, to say that no predictor is needed would read as a contradiction.
    drivers = _drivers(findings) if findings.needed or not clearest else ""
    paragraphs = [
        [
            _task(findings),
            *findings.sample.scale_notes(),
            _choice(findings),
            wording.recalibration(findings.study),
        ],
        _scores(findings, scored) if scored else [],
        [verdict(findings), drivers, clearest],
        [beware(findings)],
    ]
    return [Paragraph(wording.prose(*sentences)) for sentences in paragraphs if any(sentences)]


def _task(findings: Findings) -> str:
    sample, outcome = findings.sample, findings.sample.shown
    task = (
        f"We predicted the outcome {quoted(outcome.name)} from "
        f"{counted(len(sample.predictors), 'predictor')} in {counted(sample.n_cases, 'case')}"
    )
    if outcome.kind != "classes":
        return task + ", among which its mean is {mean} (SD {sd}).".format(**sample.spread())
    if outcome.event is None:
        return f"{task}, which fall into {outcome.width:,} classes."
    share = percent(dict(sample.class_shares.items())[outcome.event])
    share += " (weighted)" * sample.is_weighted
    return f"{task}, of which {share} are in the positive class, {quoted(outcome.event)}."


def _choice(findings: Findings) -> str:
    name = findings.the(findings.method)
    if members := findings.study.selected.method.members:
        name += f" (a blend of {series(findings.the(member.name) for member in members)})"
    if len(findings.study.contenders) == 1:
        return f"We used {name}."
    folds = describe_folds(findings.study)
    return f"Of {len(findings.study.contenders)} methods, {name} was selected by {folds}."


def _scores(findings: Findings, scored: Performance) -> list[str]:
    where = f"On a test set of {counted(scored.metrics.attrs['n_cases'], 'case')}"
    if scored.n_groups:
        where += f" from {counted(scored.n_groups, 'group')}"
    where += scored.overlap
    if not scored.on_test:
        unit = (
            f"{findings.sample.label(findings.sample.blueprint.groups)} groups"
            if findings.sample.blueprint.groups
            else "cases"
        )
        where = f"On {unit} held out from fitting"
    beside = _cross_validated(findings, scored.cross_validated) if scored.cross_validated else ""
    if findings.sample.outcome.kind == "classes":
        return [_discrimination(findings, scored, where), beside, _errors(findings, scored)]
    return [_accuracy(findings, scored, where), beside]


def _cross_validated(findings: Findings, folds: Performance) -> str:
    metric = findings.sample.outcome.default_metric
    row = folds.metrics.loc[metric]
    if row.isna().all():
        return ""
    figure = with_span(row, wording.metric_format(metric, row))
    return f"Cross-validated in the training cases, its {wording.metric_name(metric)} was {figure}."


def _accuracy(findings: Findings, scored: Performance, where: str) -> str:
    """How far off a number's predictions are, beside those of the mean."""
    metric = "deviance" if findings.sample.outcome.kind == "counts" else "rmse"
    name = wording.metric_name(metric) if metric == "deviance" else "root mean squared error (RMSE)"
    row, r_squared = scored.metrics.loc[metric], scored.metrics.loc["r_squared"]
    number, lead = wording.metric_format(metric, row), f"{wording.interval(findings.level)} "
    baseline, guess = scored.metrics.attrs["baseline"], findings.sample.guess
    mae = wording.metric_format("mae", scored.metrics.loc["mae"])(scored.metrics["estimate"]["mae"])
    explained = (
        f", and its R² was {with_span(r_squared)}" if pd.notna(r_squared["estimate"]) else ""
    )
    against = f", against {number(baseline[metric])} for {guess}" if baseline[metric] else ""
    return wording.prose(
        f"{where}, its {name} was {with_span(row, number, lead)}{against}.",
        f"Its predictions were off by {mae} on average{explained}.",
        f"So it is not clearly better than {guess}." if scored.may_be_guessing else "",
    )


def _discrimination(findings: Findings, scored: Performance, where: str) -> str:
    auc = scored.metrics.loc["auc"]
    if np.isnan(auc["estimate"]):
        within = " in each fold" if "note" in scored.metrics.attrs else ""
        return f"{where}, the AUC is undefined, as only one class occurs{within}."
    mean = ", averaged over classes," if findings.sample.outcome.event is None else ""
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
    if outcome.event is None or metrics["estimate"][["recall", "specificity"]].isna().any():
        return text
    if not scored.calls_one_class:
        return (
            f"{text} With a probability of {scored.threshold:.3g} as the cut-off, {_calls(scored)}."
        )
    calls = scored.confusion.sum()
    every = "nearly every" if calls.all() else "every"
    usual = f"The usual cut-off of 0.5 would call {every} case {quoted(calls.idxmax())}."
    if chosen := scored.at_chosen_cut_off:
        flattery = "" if scored.on_test else " The choice flatters these two figures a little."
        return (
            f"With a probability of {chosen.threshold:.3g} as the cut-off, chosen on the "
            f"cross-validation folds, {_calls(chosen)}.{flattery} {usual}"
        )
    if findings.study.folds:
        return f"{usual} The cross-validation folds suggest no cut-off that divides these cases."
    return f"{usual} The fit has no cross-validation folds on which to choose another."


def _calls(scored: Performance) -> str:
    recall, specificity = scored.metrics["estimate"][["recall", "specificity"]]
    return (
        f"it found {percent(recall)} of the positive cases and wrongly flagged "
        f"{percent(1 - specificity)} of the others"
    )


def _drivers(findings: Findings) -> str:
    if findings.permutation is None:
        return ""
    if findings.needed:
        needed = series(map(findings.sample.label, findings.needed[:3]))
        return f"The predictions rest most on {needed}."
    text = "No single predictor is clearly needed for prediction, given the others."
    scored = findings.performance
    if not (findings.strengths >= LEAST_STRENGTH).any() or scored is None or scored.may_be_guessing:
        return text
    strongest = findings.sample.label(findings.strengths.index[0])
    return f"{text} Taken alone, {strongest} tells most about the outcome."


def _clearest(findings: Findings) -> str:
    """The ratio or difference with the smallest p-value, if it stands out among so many."""
    regression, sample = findings.regression, findings.sample
    if regression is None or sample.has_interactions or "class" in regression.table:
        return ""
    table = regression.table
    references = table[table["reference"]].set_index("variable")["level"]
    tested = table[table["variable"].isin(references.index) | (table["level"] == "")]
    tested = tested[tested["note"] != "few groups"].dropna(subset="p_value")
    if tested.empty or tested["p_value"].min() * len(tested) > 1 - findings.level:
        return ""
    row = tested.sort_values("p_value", kind="stable").iloc[0]
    figure = with_span(row, sample.scale.format(row), f"{wording.interval(findings.level)} ")
    adjusted = ", adjusted for the other predictors" if len(sample.predictors) > 1 else ""
    noun = ("an " if sample.scale.noun[0] in "aeiou" else "a ") + sample.scale.noun
    return (
        f"The clearest association in {findings.the(regression.method)} was {noun} of "
        f"{figure} for {_contrast(row, references, sample)}{adjusted}."
    )


def _contrast(row: pd.Series, references: pd.Series, sample: Sample) -> str:
    """What a ratio or difference compares."""
    name, label, frame = row["variable"], sample.label(row["variable"]), sample.frame
    if row["level"]:
        return f"{label} {quoted(row['level'])} against {quoted(references[name])}"
    if name in frame and set(frame[name]) == {0, 1}:
        return f"{label} 1 against 0"
    return f"a rise of {round_number(row['unit'])} in {label}"
