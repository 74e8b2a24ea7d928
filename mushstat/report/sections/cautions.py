"""What a reader should know before relying on the results."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from mushstat.formatting import percent, score
from mushstat.inference.imputed import missing_values_caution
from mushstat.methods.method import Caution
from mushstat.report import wording
from mushstat.report.document import Block, Facts
from mushstat.report.findings import Findings, Performance
from mushstat.report.sample import Sample
from mushstat.report.sections.checks import TITLES, failures, unheaded
from mushstat.report.wording import counted, quoted, series
from mushstat.resampling.leaderboard import grid_edges

LEAST_EVENTS_PER_PARAMETER = 10
FEW_CASES = 20
NEARLY_PERFECT = 0.99
# A cut-off is one-sided if it finds less than this share of either class.
LEAST_FOUND = 0.1
# Calibration is poor if bins holding this share of the cases are clearly off by this much.
MISCALIBRATED_SHARE, MISCALIBRATED_BY = 0.15, 0.05
# Or if its slope is off by this factor, given enough cases of each class to measure it.
SLOPE_FACTOR, EVENTS_FOR_A_SLOPE = 1.5, 100
TOPICS = {"singular": "a singular fit", "boundary": "a fit on the boundary"}


class Caveat(NamedTuple):
    """A few words that head it and stand in the summary, and the sentences in full."""

    topic: str
    text: str


def list_cautions(findings: Findings) -> list[Caveat]:
    """The cautions that apply, those on the headline figures first."""
    return [
        *_on_performance(findings),
        *dict.fromkeys(_on_models(findings)),
        *_on_assumptions(findings),
        *_on_scoring(findings),
        *_few_events(findings),
        *_on_data(findings.sample, findings.is_effect_study),
        *_on_grids(findings),
    ]


def explained(findings: Findings) -> list[Block]:
    """Each caution in full."""
    pairs = [(wording.capital(topic), text) for topic, text in list_cautions(findings)]
    return [Facts(pairs)] if pairs else []


def beware(findings: Findings) -> str:
    """The summary's sentence on the cautions; empty if there are none."""
    topics = series(dict.fromkeys(caution.topic for caution in list_cautions(findings)))
    see = "see Cautions" if "cautions" in findings.sections else "note"
    return f"Before relying on this, {see}: {topics}." if topics else ""


def _on_performance(findings: Findings) -> Iterator[Caveat]:
    scored = findings.performance
    if findings.is_effect_study:
        return
    if scored is None:
        yield Caveat(
            "no validation",
            "The model was neither cross-validated nor scored on a test set, so this report "
            "says nothing of how well it predicts new cases.",
        )
        return
    has_classes = findings.sample.outcome.kind == "classes"
    headline = scored.metrics.T["auc" if has_classes else "r_squared"]
    if scored.may_be_guessing:
        fault = f"{findings.sample.guess}: see the intervals under Performance"
        if has_classes:
            fault = (
                f"guessing: the interval for its AUC reaches down to {score(headline['conf_low'])}"
            )
        yield Caveat(
            "weak evidence of prediction", f"The model is not clearly better than {fault}."
        )
    # An offset alone may explain nearly all of a count.
    is_nearly_perfect = headline["estimate"] >= NEARLY_PERFECT and not findings.sample.offset
    if is_nearly_perfect and findings.sample.blueprint.groups is None:
        yield Caveat(
            "a near-perfect score",
            "The score is nearly perfect, and treats cases as independent. If several come from "
            "one source (a patient, site or species), the model may be recognising the source, "
            "and may do much worse on a new one. Holding out whole sources would show this.",
        )
    if (groups := findings.sample.blueprint.groups) and scored.n_groups is None:
        yield Caveat(
            "a test set without its groups",
            f"The test set has no column {quoted(findings.sample.label(groups))}, so its cases "
            "were taken as independent. If they are not, the intervals are too narrow.",
        )
    if has_classes:
        yield from _few_scored(scored)
        yield from _one_sided_calls(scored)
        yield from _miscalibration(scored.calibration, _has_failed(findings))
    elif (n_cases := scored.metrics.attrs["n_cases"]) < FEW_CASES:
        yield Caveat(
            "few scored cases",
            f"Performance was measured on {counted(n_cases, 'case')}, so it is imprecise, and its "
            "intervals may be too narrow.",
        )


def _few_scored(scored: Performance) -> Iterator[Caveat]:
    sizes = scored.confusion.sum(axis=1)
    few = [f"{quoted(label)} ({n:,})" for label, n in sizes.items() if n < FEW_CASES]
    if few:
        yield Caveat(
            "small classes",
            f"Performance was measured on fewer than {FEW_CASES} cases of "
            f"{series(few, 6)}, so it is imprecise there.",
        )


def _one_sided_calls(scored: Performance) -> Iterator[Caveat]:
    """A model that ranks cases well can still put nearly all on one side of the cut-off."""
    threshold, counts = scored.metrics.attrs["threshold"], scored.weighted_confusion
    if threshold is None or scored.may_be_guessing or not counts.sum(axis=1).all():
        return
    found = np.diag(counts) / counts.sum(axis=1)
    if found.min() < LEAST_FOUND:
        yield Caveat(
            "a one-sided cut-off",
            f"At a cut-off of {threshold:.3g}, the model recognises {percent(found.min())} of the "
            f"{quoted(found.idxmin())} cases. Another cut-off would find more of them, at the "
            "cost of more errors in the other class.",
        )


def _miscalibration(bins: pd.DataFrame, is_misspecified: bool) -> Iterator[Caveat]:
    if evidence := _missed_bins(bins) or _wrong_slope(bins):
        remedy = "They should be recalibrated before they are quoted as risks."
        if is_misspecified:
            remedy = "The model fails a check of its assumptions, and that should be mended first."
        text = f"The probabilities are poorly calibrated: {evidence}. {remedy}"
        yield Caveat("poor calibration", text)


def _misses(bins: pd.DataFrame) -> pd.Series:
    return ~bins["predicted"].between(bins["conf_low"], bins["conf_high"])


def _missed_bins(bins: pd.DataFrame) -> str:
    gap = (bins["observed"] - bins["predicted"]).abs()
    # With rare events a gap of a few points can be most of the risk.
    limit = min(MISCALIBRATED_BY, bins["observed"] @ bins["n"] / bins["n"].sum() / 2)
    is_off = _misses(bins) & (gap > limit)
    if bins["n"][is_off].sum() < MISCALIBRATED_SHARE * bins["n"].sum():
        return ""
    worst = bins[is_off].iloc[int(gap[is_off].argmax())]
    of = f" of {quoted(worst['class'])}" if "class" in bins else ""
    return (
        f"in {counted(int(worst['n']), 'case')} whose predicted risk{of} averaged "
        f"{percent(worst['predicted'])}, the observed share was {percent(worst['observed'])}"
    )


def _wrong_slope(bins: pd.DataFrame) -> str:
    slope, events = bins.attrs["slope"], bins["observed"] @ bins["n"]
    if "class" in bins or min(events, bins["n"].sum() - events) < EVENTS_FOR_A_SLOPE:
        return ""
    # Where every risk is nearly the same, or no bin is clearly off, the slope is noise.
    if np.ptp(bins["predicted"]) < MISCALIBRATED_BY or np.isnan(slope) or not _misses(bins).any():
        return ""
    if 1 / SLOPE_FACTOR <= slope <= SLOPE_FACTOR:
        return ""
    fault = "too extreme" if slope < 1 else "too cautious"
    return f"they are {fault}, with a calibration slope of {slope:.2f} where 1 is ideal"


def _on_models(findings: Findings) -> Iterator[Caveat]:
    regression = findings.regression
    # Under g:s one cell is the reference, though the fit reports it as aliased.
    is_only_a_reference = (
        regression
        and regression.reference_cells()
        and "aliased" not in set(regression.table["note"])
    )
    for tuned in findings.study.tuned:
        for caution in findings.study.cautions(tuned):
            if not (caution.kind == "aliasing" and is_only_a_reference):
                yield _for_a_reader(findings, caution, tuned.method.name)
    if missing := missing_values_caution(findings.study):
        yield Caveat("missing values", missing.message)
    if regression and regression.method == "firth" and findings.study.covariance == "model":
        yield Caveat(
            "rough Wald intervals",
            "Firth's estimates are finite in sparse data, but their Wald intervals and tests are "
            "rough there. Intervals from the profile of the penalised likelihood are better.",
        )
    if findings.regression and findings.regression.few_groups:
        yield Caveat("levels in few groups", findings.regression.few_groups)


def _for_a_reader(findings: Findings, caution: Caution, method: str) -> Caveat:
    """A model's caution, without the arguments and remedies that only its analyst can use."""
    if caution.kind == "aliasing":
        return Caveat(
            "redundant terms",
            f"Redundant, so not estimated: {series(map(quoted, caution.coefficients), 12)}. "
            "Earlier terms already account for each, or no case has it.",
        )
    if caution.kind == "convergence":
        return Caveat(
            "convergence",
            f"The fit of {findings.the(method)} did not converge, so its estimates may be inexact. "
            f"{caution.finding}".strip(),
        )
    if caution.kind != "separation":
        return Caveat(TOPICS.get(caution.kind, caution.kind), unheaded(caution.finding))
    # The report gives levels, not coefficients such as x.Linear, and marks those without a ratio.
    finding = unheaded(caution.finding)
    text = (
        f"{finding} In {findings.the(method)}, some {findings.sample.scale.plural} therefore "
        "have no finite estimate or Wald test. The model still predicts."
    )
    if caution.alternative:
        text += f" For finite estimates, use {findings.the(caution.alternative)}."
    return Caveat("separation", text)


def _has_failed(findings: Findings) -> bool:
    """Whether the selected model fails a check."""
    effects = findings.effects
    is_selected = effects is not None and effects.tuned is findings.study.selected
    return bool(effects and is_selected and effects.checks["failed"].any())


def _on_assumptions(findings: Findings) -> Iterator[Caveat]:
    """The failed checks: in full, unless their own section has that."""
    if not (effects := findings.effects):
        return
    table = effects.checks[effects.checks["failed"]]
    said = {c.kind.removeprefix("over") for c in findings.study.cautions(effects.tuned)}
    for check, text in failures(table):
        name, own = TITLES[check].lower(), table["variable"][table["check"] == check]
        where = f" for {series(map(findings.sample.label, own), 8)}" * bool(own.any())
        if "checks" in findings.sections:
            text = f"It fails{where or ' for the model'}. For the remedy, see Checks of the model."
        if len(findings.study.tuned) > 1:
            text = f"This concerns {findings.the(effects.tuned.method.name)}. {text}"
        if check not in said or "checks" not in findings.sections:
            yield Caveat(f"a failed check of {name}", text)


def _on_scoring(findings: Findings) -> Iterator[Caveat]:
    for text in findings.warnings:
        topic = "the test set" if findings.scored.on_test else "scoring"
        yield Caveat(f"a problem with {topic}", text)


def _few_events(findings: Findings) -> Iterator[Caveat]:
    regression = findings.regression
    if regression is None or regression.glance is None or findings.sample.outcome.kind != "classes":
        return
    if (
        events := regression.glance.get("events_per_parameter", np.nan)
    ) < LEAST_EVENTS_PER_PARAMETER:
        yield Caveat(
            "few events per parameter",
            f"The rarest class has {events:.1f} cases for each coefficient, where "
            f"{LEAST_EVENTS_PER_PARAMETER} is the usual minimum. The "
            f"{findings.sample.scale.plural} may be exaggerated, and their intervals inexact.",
        )


def _on_data(sample: Sample, is_effect_study: bool) -> Iterator[Caveat]:
    quality = sample.labelled(sample.quality)
    is_gaussian = sample.outcome.family.name == "gaussian"
    if is_gaussian and (quality["check"] == "skewed_response").any():
        doubt = "may be inexact" if is_effect_study else "for RMSE and R² may be too narrow"
        yield Caveat(
            "a skewed outcome",
            "A few large values of the outcome dominate the squared error, so the intervals "
            f"{doubt}. A model on the log scale may suit it better.",
        )
    for detail in quality["detail"][quality["check"] == "missing_code"]:
        yield Caveat("a likely code for a missing value", detail)
    telling = quality["variable"][quality["check"] == "gives_away"]
    if len(telling) and not is_effect_study:
        yield Caveat(
            "a predictor that gives the answer away",
            f"The outcome is all but settled by {' or by '.join(telling[:6])} alone. The model is "
            "useful only if that is known before the outcome is.",
        )
    rare = [
        f"{row['variable']} {quoted(row['level']) if row['level'] else 'at a long tail of levels'} "
        f"({counted(row['count'], 'case')})"
        for _, row in quality[quality["check"] == "rare_level"].iterrows()
    ]
    if rare:
        yield Caveat(
            "rare levels",
            f"Too few cases for reliable estimates or predictions: {series(rare, 8)}.",
        )


def _on_grids(findings: Findings) -> Iterator[Caveat]:
    params = {tuned.method.name: tuned.params for tuned in findings.study.tuned}
    edges = [
        f"{name} = {wording.setting(params[method][name])} for {findings.the(method)} "
        f"(the {end} tried)"
        for method, name, end in grid_edges(findings.study)
    ]
    if edges:
        yield Caveat(
            "a best setting at the edge of its range",
            f"The best was {series(edges, 6)}. A wider search might do better.",
        )
