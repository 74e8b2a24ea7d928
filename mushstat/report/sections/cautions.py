"""What a reader should know before relying on the results."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from mushstat.report import wording
from mushstat.report.findings import Findings, Performance
from mushstat.report.wording import counted, percent, quoted, series, the_method

LEAST_EVENTS_PER_PARAMETER = 10
FEW_CASES_OF_A_CLASS = 20
NEARLY_PERFECT_AUC = 0.99
# Calibration is poor if bins holding this share of the cases are clearly off by this much.
MISCALIBRATED_SHARE, MISCALIBRATED_BY = 0.15, 0.05
# Or if its slope is off by this factor, given enough cases of each class to measure it.
SLOPE_FACTOR, EVENTS_FOR_A_SLOPE = 1.5, 100


class Caution(NamedTuple):
    """A few words for the summary, and the sentences in full."""

    topic: str
    text: str


def list_cautions(findings: Findings) -> list[Caution]:
    """The cautions that apply, those on the headline figures first."""
    return [
        *_on_performance(findings),
        *map(_passed_on, findings.warnings),
        *_few_events(findings),
        *_on_data(findings.quality),
        *_on_grids(findings),
    ]


def _on_performance(findings: Findings) -> Iterator[Caution]:
    scored = findings.performance
    if scored is None:
        yield Caution(
            "the lack of validation",
            "The model was neither cross-validated nor scored on a test set, so this report "
            "says nothing of how well it predicts new cases.",
        )
        return
    auc = scored.metrics.T["auc"]
    if auc["conf_low"] <= 0.5:
        yield Caution(
            "weak evidence of prediction",
            "The model is not clearly better than guessing: the interval for its AUC reaches "
            f"down to {wording.score(auc['conf_low'])}.",
        )
    if auc["estimate"] >= NEARLY_PERFECT_AUC and findings.sample.groups is None:
        yield Caution(
            "a near-perfect score",
            "The score is nearly perfect, and treats cases as independent. If several come from "
            "one source (a patient, site or species), the model may be recognising the source, "
            "and may do much worse on a new one. Holding out whole sources would show this.",
        )
    yield from _few_scored(scored)
    yield from _miscalibration(scored.calibration)


def _few_scored(scored: Performance) -> Iterator[Caution]:
    sizes = scored.confusion.sum(axis=1)
    few = [f"{quoted(label)} ({n:,})" for label, n in sizes.items() if n < FEW_CASES_OF_A_CLASS]
    if few:
        yield Caution(
            "small classes",
            f"Performance was measured on fewer than {FEW_CASES_OF_A_CLASS} cases of "
            f"{series(few, 6)}, so it is imprecise there.",
        )


def _miscalibration(bins: pd.DataFrame) -> Iterator[Caution]:
    if evidence := _missed_bins(bins) or _wrong_slope(bins):
        yield Caution(
            "poor calibration",
            f"The probabilities are poorly calibrated: {evidence}. They should be recalibrated "
            "before they are quoted as risks.",
        )


def _missed_bins(bins: pd.DataFrame) -> str:
    gap = (bins["observed"] - bins["predicted"]).abs()
    outside = ~bins["predicted"].between(bins["conf_low"], bins["conf_high"])
    # With rare events a gap of a few points can be most of the risk.
    limit = min(MISCALIBRATED_BY, bins["observed"] @ bins["n"] / bins["n"].sum() / 2)
    is_off = outside & (gap > limit)
    if bins["n"][is_off].sum() < MISCALIBRATED_SHARE * bins["n"].sum():
        return ""
    worst = bins[is_off].iloc[int(gap[is_off].argmax())]
    of = f" of {quoted(worst['class'])}" if "class" in bins else ""
    return (
        f"where the model predicted a risk{of} of about {percent(worst['predicted'])}, the "
        f"observed share was {percent(worst['observed'])}"
    )


def _wrong_slope(bins: pd.DataFrame) -> str:
    slope, events = bins.attrs["slope"], bins["observed"] @ bins["n"]
    if "class" in bins or min(events, bins["n"].sum() - events) < EVENTS_FOR_A_SLOPE:
        return ""
    # Where every risk is nearly the same, the slope is noise.
    if np.ptp(bins["predicted"]) < MISCALIBRATED_BY or np.isnan(slope):
        return ""
    if 1 / SLOPE_FACTOR <= slope <= SLOPE_FACTOR:
        return ""
    fault = "too extreme" if slope < 1 else "too cautious"
    return f"they are {fault}, with a calibration slope of {slope:.2f} where 1 is ideal"


def _passed_on(warning: str) -> Caution:
    """A warning meant for the analyst, with its arguments put into words for a reader."""
    text = re.sub(r"method='(\w+)'", lambda match: the_method(match[1]), warning)
    # The report gives levels, not coefficients such as x.Linear, and marks those without a ratio.
    text = re.sub(r"(?<=Wald test exists for ).*?(?=\. The model still)", "some odds ratios", text)
    text = text.replace("Aliased, so not estimated (NaN)", "Redundant, so not estimated")
    topics = {
        "Separation": "separation",
        "Redundant": "redundant terms",
        "Test set": "the test set",
    }
    return Caution(
        next((t for lead, t in topics.items() if text.startswith(lead)), "fitting"), text
    )


def _few_events(findings: Findings) -> Iterator[Caution]:
    regression = findings.regression
    if regression is None or regression.glance is None:
        return
    if (events := regression.glance["events_per_parameter"]) < LEAST_EVENTS_PER_PARAMETER:
        yield Caution(
            "few events per parameter",
            f"There are few events per parameter: the rarest class has {events:.1f} cases for "
            f"each coefficient, where {LEAST_EVENTS_PER_PARAMETER} is the usual minimum. The odds "
            "ratios may be exaggerated, and their intervals inexact.",
        )


def _on_data(quality: pd.DataFrame) -> Iterator[Caution]:
    telling = quality["variable"][quality["check"] == "gives_away"]
    if len(telling):
        yield Caution(
            "a predictor that gives the answer away",
            f"The class is all but settled by {' or by '.join(telling[:6])} alone. The model is "
            "useful only if that is known before the class is.",
        )
    rare = [
        f"{row['variable']} {quoted(row['level']) if row['level'] else 'at a long tail of levels'} "
        f"({counted(row['count'], 'case')})"
        for _, row in quality[quality["check"] == "rare_level"].iterrows()
    ]
    if rare:
        yield Caution(
            "rare levels",
            f"Rare levels have too few cases for estimates or predictions about them to be "
            f"reliable: {series(rare, 8)}.",
        )


def _on_grids(findings: Findings) -> Iterator[Caution]:
    params = {search.method: search.params for search in findings.searches}
    edges = [
        f"{name} = {wording.setting(params[method][name])} for {the_method(method)} "
        f"(the {end} tried)"
        for method, name, end in findings.edges
    ]
    if edges:
        yield Caution(
            "the range of tuning",
            f"A best value lay at the edge of its grid: {series(edges, 6)}. A wider "
            "search might do better.",
        )
