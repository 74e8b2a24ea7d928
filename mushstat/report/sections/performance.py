"""The section on how well the selected model predicts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from mushstat.evaluation.curves import roc_table
from mushstat.evaluation.performance import COLUMNS
from mushstat.formatting import percent, score, span, with_span
from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.findings import Findings, Performance
from mushstat.report.plots import curve_plots, heat_maps, response_plots
from mushstat.report.wording import capital, counted
from mushstat.stats.metrics import METRICS

MOST_CLASSES_DRAWN = 28
LINE = {
    "slope": ("1", "Below 1, the predictions are too extreme"),
    "intercept": ("0", "Above 0, the predictions are too low on the whole"),
}


def assessment(findings: Findings) -> list[Block]:
    """The metrics and the calibration line, then the figures that suit the response."""
    scored, outcome = findings.performance, findings.sample.outcome
    if scored is None:
        return []
    blocks: list[Block] = [Paragraph(_basis(findings, scored)), _metrics(findings, scored)]
    if chosen := scored.at_chosen_cut_off:
        blocks.append(_at_cut_off(findings, chosen))
    if outcome.width <= 2:
        blocks.append(_calibration_line(findings, scored))
    if outcome.kind != "classes":
        return [*blocks, Gallery([_observed(findings, scored)])]
    areas = scored.areas()
    if outcome.event is None:
        blocks.append(_by_class(scored, areas, findings.level))
    if len(scored.confusion) > MOST_CLASSES_DRAWN:
        return blocks
    curves = [] if areas["estimate"].isna().all() else [_roc(findings, scored, areas)]
    has_events = outcome.event is not None and scored.held.class_sizes.all()
    return [
        *blocks,
        Gallery([_confusion(scored)]),
        Gallery([*curves, _calibration(findings, scored)]),
        *([Gallery([_decisions(findings, scored)])] if has_events else []),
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
    if folds := scored.cross_validated:
        header.append(f"Cross-validated ({wording.interval(findings.level)})")
        note += f" Cross-validated: in the training cases, by {folds.metrics.attrs['basis']}."
        rows = [
            replace(row, cells=[*row.cells, with_span(own, wording.metric_format(str(name), own))])
            for row, (name, own) in zip(rows, folds.metrics.iterrows(), strict=True)
        ]
    if scored.metrics["estimate"].isna().any():
        note += " A dash marks a measure that these cases leave undefined."
    where = "the test set" if scored.on_test else "held-out folds"
    return Table(f"Performance on {where}{scored.overlap}.", header, rows, note)


def _at_cut_off(findings: Findings, chosen: Performance) -> Table:
    metrics = chosen.metrics.loc[["recall", "specificity", "precision", "npv"]]
    return Table(
        f"Performance at a cut-off of {chosen.threshold:.3g}.",
        ["Measure", "Estimate", wording.interval(findings.level)],
        [_metric_row(str(name), row, {}) for name, row in metrics.iterrows()],
        "The cut-off gave the highest sum of recall and specificity on the cross-validation folds."
        + " These figures are not corrected for that choice." * (not chosen.on_test),
    )


def _calibration_line(findings: Findings, scored: Performance) -> Table:
    kind, interval = findings.sample.outcome.kind, wording.interval(findings.level)
    sources = {"Test set" if scored.on_test else "Cross-validated": scored}
    if scored.cross_validated:
        sources["Cross-validated"] = scored.cross_validated

    def figure(each: Performance, name: str) -> str:
        facts = each.calibration.attrs
        row = dict(zip(COLUMNS, (facts[name], *facts[f"{name}_interval"]), strict=True))
        has_units = kind == "numbers" and name == "intercept"
        number = (
            wording.metric_format("mae", pd.Series(row)) if has_units else partial(score, digits=2)
        )
        return with_span(row, number)

    rows = [
        Row([capital(name), *(figure(each, name) for each in sources.values()), ideal], hint=hint)
        for name, (ideal, hint) in LINE.items()
    ]
    header = ["Measure", *(f"{name} ({interval})" for name in sources), "Ideal"]
    scale = {"classes": "log odds", "counts": "log means", "numbers": "means"}[kind]
    note = f"From the regression of the outcome on its predicted {scale}. The intercept is with "
    return Table("Calibration.", header, rows, note + "the slope held at 1.")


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
        f"{wording.interval(findings.level)}, and the line is a lowess curve; where the model is "
        "right, they lie on the diagonal."
    )
    alt = f"Scatter plot of observed against predicted {name}, for {points['n'].sum():,} cases."
    return Picture(
        caption,
        alt,
        partial(response_plots.observed, points, bins, name, smooth=scored.smooth_calibration),
    )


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
    bins, smooth = scored.calibration, scored.smooth_calibration
    caption = "Calibration, with cases grouped by predicted probability"
    if "class" not in bins or bins["class"].nunique() <= curve_plots.MOST_WITH_INTERVALS:
        caption += f" (bars: {wording.interval(findings.level)}) and smoothed by lowess"
    caption += ". Where the probabilities are right, the points lie on the diagonal."
    if "class" not in bins:
        points = score(100 * smooth.attrs["mean_error"], 1)
        caption += f" For the average case, the curve is {points} percentage points from it."
    gap = (bins["observed"] - bins["predicted"]).abs() @ bins["n"] / bins["n"].sum()
    alt = f"Observed shares against predicted probabilities. They differ by {gap:.3f} on average."
    return Picture(caption, alt, partial(curve_plots.calibration, bins, smooth=smooth))


def _decisions(findings: Findings, scored: Performance) -> Picture:
    curve = scored.decisions()
    gains = curve["net_benefit"] > curve["treat_all"].clip(lower=0) + 1e-12
    finding = "At no threshold does the model beat both acting on all and acting on none."
    if gains.any():
        ends = curve["threshold"][gains].iloc[[0, -1]]
        every = "" if gains.loc[ends.index[0] : ends.index[1]].all() else "some "
        finding = (
            f"Its estimate is above those of acting on all and on none at {every}thresholds from "
            f"{' to '.join(map(percent, ends))}."
        )
    caption = (
        "Decision curve: the net benefit of acting on the cases whose probability reaches a "
        f"threshold (band: {wording.interval(findings.level)}). It is the true positives per case, "
        f"less the false positives weighted by the threshold's odds. {finding}"
    )
    alt = f"Net benefit against the threshold. {finding}"
    return Picture(caption, alt, partial(curve_plots.decisions, curve))
