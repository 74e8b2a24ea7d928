"""The section on how well the selected model predicts."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from mushstat.evaluation.curves import roc_table
from mushstat.formatting import score, span, with_span
from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.findings import Findings, Performance
from mushstat.report.plots import curve_plots, heat_maps, response_plots
from mushstat.report.wording import capital, counted
from mushstat.stats.metrics import METRICS

MOST_CLASSES_DRAWN = 28


def assessment(findings: Findings) -> list[Block]:
    """The metrics, then the confusion table, ROC curves and calibration, or the numbers' plot."""
    scored = findings.performance
    if scored is None:
        return []
    blocks: list[Block] = [Paragraph(_basis(findings, scored)), _metrics(findings, scored)]
    if findings.sample.outcome.kind != "classes":
        return [*blocks, Gallery([_observed(findings, scored)])]
    areas = scored.areas()
    if findings.sample.outcome.event is None:
        blocks.append(_by_class(scored, areas, findings.level))
    if len(scored.confusion) > MOST_CLASSES_DRAWN:
        return blocks
    curves = [] if areas["estimate"].isna().all() else [_roc(findings, scored, areas)]
    return [
        *blocks,
        Gallery([_confusion(scored)]),
        Gallery([*curves, _calibration(findings, scored)]),
    ]


def _basis(findings: Findings, scored: Performance) -> str:
    facts, outcome = scored.metrics.attrs, findings.sample.shown
    basis = (
        f"a test set of {counted(facts['n_cases'], 'case')}" if scored.on_test else facts["basis"]
    )
    rule = (
        "Each case is given its likeliest class. Measures that need a positive class take each "
        "class in turn against the rest, and are averaged."
    )
    if outcome.kind != "classes":
        rule = f"The RMSE and the mean absolute error are in the units of {outcome.name}."
    elif outcome.event is not None:
        rule = (
            f"The positive class is {wording.subject(outcome)}, and a case is called positive if "
            f"its probability is at least {facts['threshold']:.3g}."
        )
    method = findings.the(findings.method)
    return f"These results are for {method}, from {basis}{scored.overlap}. {rule}"


def _metrics(findings: Findings, scored: Performance) -> Table:
    facts, header = scored.metrics.attrs, ["Measure", "Estimate", wording.interval(findings.level)]
    baseline = {}
    if findings.sample.outcome.kind == "classes":
        accuracy = score(facts["no_information_rate"])
        note = f"Always naming the commonest class would have an accuracy of {accuracy}."
    else:
        baseline = facts["baseline"]
        header.append("No model")
        note = f"No model: the score of {findings.sample.guess}, fitted to the scored cases."
    rows = [_metric_row(str(name), row, baseline) for name, row in scored.metrics.iterrows()]
    if scored.metrics["estimate"].isna().any():
        note += " A dash marks a measure that these cases leave undefined."
    where = "the test set" if scored.on_test else "held-out folds"
    return Table(f"Performance on {where}{scored.overlap}.", header, rows, note)


def _metric_row(metric: str, row: pd.Series, baseline: Mapping[str, float]) -> Row:
    number = wording.metric_format(metric, row)
    cells = [capital(wording.metric_name(metric)), number(row["estimate"]), span(row, number)]
    guessed = [number(baseline[metric])] if metric in baseline else []
    return Row([*cells, *guessed], hint=METRICS[metric].meaning)


def _observed(findings: Findings, scored: Performance) -> Picture:
    points, bins, name = scored.observed(), scored.calibration, findings.sample.shown.name
    caption = (
        f"Observed against predicted {name}. Darker marks hold more cases. Orange dots are the "
        "means of cases grouped by prediction, each with its "
        f"{wording.interval(findings.level)}; where the model is right, they lie on the diagonal."
    )
    alt = f"Scatter plot of observed against predicted {name}, for {points['n'].sum():,} cases."
    return Picture(caption, alt, partial(response_plots.observed, points, bins, name))


def _by_class(scored: Performance, areas: pd.DataFrame, level: float) -> Table:
    counts = scored.weighted_confusion
    hits = pd.Series(np.diag(counts), counts.index)
    sizes, calls = counts.sum(axis=1), counts.sum(axis=0).to_numpy()
    table = areas.reindex(counts.index).assign(recall=hits / sizes, precision=hits / calls)
    rows = [
        Row(
            [
                str(label),
                f"{n:,}",
                with_span(row),
                *map(score, row[["recall", "precision"]]),
            ]
        )
        for n, (label, row) in zip(scored.confusion.sum(axis=1), table.iterrows(), strict=True)
    ]
    header = ["Class", "Cases", f"AUC ({wording.interval(level)})", "Recall", "Precision"]
    return Table("Performance for each class against the rest.", header, rows, _optimism(scored))


def _optimism(scored: Performance) -> str:
    """A word on figures that lack the correction which the table of measures has."""
    is_flattered = not scored.on_test and scored.metrics.attrs["optimism"]
    return "These figures are not corrected for the choice of model." if is_flattered else ""


def _confusion(scored: Performance) -> Picture:
    counts = scored.confusion.to_numpy()
    right = f"{np.trace(counts):,} of {counted(counts.sum(), 'case')} were classified correctly"
    caption = f"Confusion table, shaded by the share of each true class: {right}."
    weighted = "Shares are weighted, and counts are not." * ("weighted" in scored.confusion.attrs)
    caption = wording.prose(caption, weighted, _optimism(scored))
    alt = f"Table of true against predicted classes. {right}."
    return Picture(
        caption,
        alt,
        partial(heat_maps.confusion, scored.confusion, weights=scored.weighted_confusion),
    )


def _roc(findings: Findings, scored: Performance, areas: pd.DataFrame) -> Picture:
    curves = findings.curves(roc_table)
    is_binary = findings.sample.outcome.event is not None
    name = "ROC curves" if len(curves) > 1 else "ROC curve"
    caption = (
        f"{name}{'' if is_binary else ' for each class against the rest'}, with the AUC and its "
        f"{wording.interval(findings.level)}. Nearer the top left is better; the diagonal is "
        "guessing."
    )
    if areas["estimate"].round(3).duplicated().any():
        caption += " Curves that coincide hide each other."
    if not scored.on_test:
        caption += " A curve pools the folds, while its AUC compares cases within each fold."
    if not scored.on_test and scored.differences is not None:
        caption += " These AUCs are not corrected for the choice among methods."
    listed = zip(curves, areas["estimate"], strict=True)
    alt = f"{name}. AUC: {'; '.join(f'{label} {score(area)}' for label, area in listed)}."
    return Picture(caption, alt, partial(curve_plots.roc, curves, areas))


def _calibration(findings: Findings, scored: Performance) -> Picture:
    bins = scored.calibration
    caption = "Calibration, with cases grouped by predicted probability"
    if "class" not in bins or bins["class"].nunique() <= curve_plots.MOST_WITH_INTERVALS:
        caption += f" (bars: {wording.interval(findings.level)})"
    caption += ". Where the probabilities are right, the points lie on the diagonal."
    if "class" not in bins and np.isfinite(bins.attrs["slope"]):
        slope, intercept = (score(bins.attrs[name], 2) for name in ("slope", "intercept"))
        caption += f" The slope is {slope} (ideally 1) and the intercept {intercept} (ideally 0)."
    gap = (bins["observed"] - bins["predicted"]).abs() @ bins["n"] / bins["n"].sum()
    alt = f"Observed shares against predicted probabilities. They differ by {gap:.3f} on average."
    return Picture(caption, alt, partial(curve_plots.calibration, bins))
