"""The summary of an effect study: who was studied, and what goes with the outcome."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mushstat.formatting import estimate_format, percent, with_span
from mushstat.report import wording
from mushstat.report.document import Block, Bullets, Paragraph
from mushstat.report.effect_findings import SPAN, EffectFindings
from mushstat.report.findings import Findings
from mushstat.report.sections import random_effects
from mushstat.report.sections.cautions import beware
from mushstat.report.sections.checks import TITLES
from mushstat.report.sections.standardised import mean_format
from mushstat.report.wording import counted, p_is, quoted, series

MOST_HEADLINES = 8
# Of more contrasts than this, a sentence gives the range.
MOST_QUOTED = 4
MOST_CLASSES = 3


def summary(findings: Findings, effects: EffectFindings) -> list[Block]:
    """The cases and the model, a line for each variable that matters, the rest, and cautions."""
    by_variable = dict(iter(effects.lines.groupby("variable", sort=False)))
    told = [name for name in effects.ranked if len(_quotable(by_variable[name]))]
    clear = [name for name in told if _is_headline(by_variable[name], effects)]
    headlines = [name for name in effects.variables if name in clear[:MOST_HEADLINES]]
    unsure = [n for n in effects.variables if n not in told or _is_thin(by_variable[n])]
    unclear = [name for name in effects.variables if name not in (*clear, *unsure)]
    rest = {
        "The outcome was also associated with {}.": [
            _briefly(by_variable[name], effects) for name in clear[MOST_HEADLINES:]
        ],
        "There was no clear evidence of an association with {}.": [
            _briefly(by_variable[name], effects) for name in unclear
        ],
        "The data give no reliable estimate for {}.": [
            effects.sample.label(name) for name in unsure if name not in clear
        ],
    }
    closing = wording.prose(*(text.format(series(own, 8)) for text, own in rest.items() if own))
    blocks: list[Block] = [Paragraph(wording.prose(*_design(findings, effects)))]
    if headlines:
        blocks.append(Bullets([_headline(by_variable[name], effects) for name in headlines]))
    return [*blocks, *(Paragraph(text) for text in (closing, beware(findings)) if text)]


def _design(findings: Findings, effects: EffectFindings) -> list[str]:
    sample = effects.sample.unlogged
    outcome, model = sample.shown, findings.the(effects.tuned.method.name)
    studied = f"We studied {quoted(outcome.name)} in {counted(sample.n_cases, sample.unit)}"
    if n_left_out := sum(exclusion.n_cases for exclusion in sample.blueprint.exclusions):
        studied += (
            f", after leaving out {counted(n_left_out, 'row' if sample.has_trials else 'case')}"
        )
    sentences = [f"{studied}.", sample.balance(), random_effects.groups(effects.study)]
    if not effects.variables:
        return [*sentences, f"The model, {model}, has no predictors.", _overall(effects)]
    if (imputations := sample.imputations) and imputations.n_incomplete:
        incomplete = counted(imputations.n_incomplete, "row" if sample.has_trials else "case")
        sentences.append(f"Missing values in {incomplete} were multiply imputed.")
    others = ", each adjusted for the other variables" * bool(effects.adjusted)
    compared = f"They compare the {effects.scale.quantity} of {effects.subject}."
    return [
        *sentences,
        f"{wording.capital(effects.scale.plural)} are from {model}{others}.",
        compared,
    ]


def _overall(effects: EffectFindings) -> str:
    """The mean that an intercept alone gives."""
    sample, table = effects.sample, effects.coefficients
    # Under another link, a mixed model's intercept gives the median group's mean.
    is_median = sample.blueprint.formula.random and not sample.outcome.family.is_linear
    if len(table) != 1 or is_median or (sample.offset and not effects.is_rate):
        return ""
    figures = sample.outcome.family.link.inverse(table[SPAN].to_numpy(float)[0]) * effects.rate_unit
    estimate, *ends = np.exp(figures) if sample.logged else figures
    row = dict(zip(SPAN, [estimate, *sorted(ends)], strict=True))
    number = percent if sample.outcome.kind == "classes" else estimate_format(*row.values())
    figure = with_span(row, number, f"{wording.interval(effects.level)} ")
    return f"The {effects.quantity} was {figure}."


def _quotable(lines: pd.DataFrame) -> pd.DataFrame:
    """The contrasts that are finite, have an interval, and rest on enough groups."""
    return lines[~lines["reference"] & (lines["note"] == "") & lines["conf_low"].notna()]


def _is_thin(lines: pd.DataFrame) -> bool:
    """Whether some contrast rests on too few groups, so that no overall test holds."""
    return bool((lines["note"] == "few groups").any())


def _is_headline(lines: pd.DataFrame, effects: EffectFindings) -> bool:
    """The first variable is one whatever its p-value, and so is any that interacts."""
    first = lines.iloc[0]
    if first["variable"] == effects.variables[0] or first["within"]:
        return True
    if _is_thin(lines):
        return bool(_quotable(lines)["p_value"].min() * len(lines) < 1 - effects.level)
    return not first["p_term"] >= 1 - effects.level


def _briefly(lines: pd.DataFrame, effects: EffectFindings) -> str:
    """A variable with its one estimate, or else with its overall test."""
    first, contrasts = lines.iloc[0], lines[~lines["reference"]]
    label = effects.sample.label(first["variable"])
    if len(contrasts) > 1:
        return (
            label
            if _is_thin(lines) or pd.isna(first["p_term"])
            else f"{label} ({p_is(first['p_term'])})"
        )
    row = contrasts.iloc[0]
    number = effects.scale.format(row)
    ends = (
        f"{wording.interval(effects.level)} {number(row['conf_low'])} to {number(row['conf_high'])}"
    )
    return f"{label} ({effects.scale.noun} {number(row['estimate'])} {_compared(lines)}, {ends})"


def _headline(lines: pd.DataFrame, effects: EffectFindings) -> str:
    name = lines["variable"].iloc[0]
    parts = dict(iter(lines.groupby("class", sort=False))) if "class" in lines else {None: lines}
    sentences = []
    for label, own in parts.items() if len(parts) <= MOST_CLASSES else ():
        if len(_quotable(own)):
            of = f"of {quoted(label)} " * (label is not None)
            sentences.append(
                f"The {effects.adjusted}{effects.scale.noun} {of}{_compared(own)} "
                f"{_figures(own, effects)}."
            )
    sentences += [_tests(lines, effects), _two_means(lines, effects)]
    if (lines["note"] == "separated").any():
        sentences.append("Some of its estimates are not finite.")
    if _is_thin(lines):
        sentences.append("Levels that occur in fewer than three groups are not quoted.")
    failed = effects.checks[effects.checks["failed"] & (effects.checks["variable"] == name)]
    if len(failed):
        sentences.append(
            f"It fails the check of {series(TITLES[c].lower() for c in failed['check'])}."
        )
    return wording.prose(f"{effects.sample.label(name)}.", *sentences)


def _compared(lines: pd.DataFrame) -> str:
    """What all of a variable's contrasts share: a step, a pair of levels, or the reference."""
    first = lines.iloc[0]
    if first["kind"] == "slope":
        return f"for each rise of {first['value']:,.12g}"
    others = lines[~lines["reference"]].drop_duplicates("value")
    against = f"against {_value(lines[lines['reference']].iloc[0]['value'])}"
    return f"for {_value(others['value'].iloc[0])} {against}" if len(others) == 1 else against


def _figures(lines: pd.DataFrame, effects: EffectFindings) -> str:
    """``was 2.8 (95% CI 1.3 to 6.3)``, for each contrast or for the least and greatest."""
    rows, names_values = _quotable(lines), lines["value"][~lines["reference"]].nunique() > 1
    if rows["kind"].iloc[0] == "points" and len(rows) > 2 and not rows["within"].iloc[0]:
        rows = rows.iloc[[0, -1]]
    is_range = len(rows) > MOST_QUOTED
    if is_range:
        rows = rows.sort_values("estimate", kind="stable").iloc[[0, -1]]
    texts: list[str] = []
    for row in rows.to_dict("records"):
        lead = "" if texts else f"{wording.interval(effects.level)} "
        which = f"{'at' if row['kind'] == 'points' else 'for'} {_value(row['value'])}"
        figure = with_span(row, effects.scale.format(row), lead)
        texts.append(wording.prose(figure, which * names_values, _where(row, effects)))
    return f"ranged from {' to '.join(texts)}" if is_range else f"was {series(texts)}"


def _where(row: Mapping[Any, Any], effects: EffectFindings) -> str:
    parts = [f"{effects.sample.label(name)} is {_value(value)}" for name, value in row["within"]]
    return f"where {' and '.join(parts)}" if parts else ""


def _value(value: object) -> str:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return f"{value:.12g}" if is_number else quoted(value)


def _tests(lines: pd.DataFrame, effects: EffectFindings) -> str:
    """The test of the variable as a whole, and of each of its interactions."""
    name, p_term = lines["variable"].iloc[0], lines["p_term"].iloc[0]
    if _is_thin(lines):
        return ""
    sentences, alpha = [], 1 - effects.level
    if pd.notna(p_term):
        evidence = "evidence" if p_term < alpha else "no clear evidence"
        overall = "overall " * bool((~lines["reference"]).sum() > 1)
        sentences.append(f"There was {evidence} of an association ({overall}{p_is(p_term)}).")
    for names, p_value in effects.interactions.items():
        if name == names[0] and pd.notna(p_value):
            others = series(map(effects.sample.label, names[1:]))
            differs = "differed" if p_value < alpha else "did not clearly differ"
            sentences.append(f"It {differs} with {others} (interaction {p_is(p_value)}).")
    return wording.prose(*sentences)


def _two_means(lines: pd.DataFrame, effects: EffectFindings) -> str:
    """``44% against 24%``, for a variable of two levels."""
    table = effects.means.get(lines["variable"].iloc[0])
    if table is None or len(table) != 2 or len(lines) != 2 or not effects.adjusted:
        return ""
    number, is_reference = mean_format(table), table.index == table.attrs["reference"]
    one, other = (number(table.iloc[:, 0][side].iloc[0]) for side in (~is_reference, is_reference))
    what = effects.quantity if effects.is_rate else effects.mean_name
    return (
        f"The adjusted {what} was {one} against {other}." if table.iloc[:, 0].notna().all() else ""
    )
