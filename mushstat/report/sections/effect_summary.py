"""The summary of an effect study: who was studied, and what goes with the outcome."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mushstat.formatting import column_format, estimate_format, percent, span, with_span
from mushstat.report import wording
from mushstat.report.document import Block, Bullets, Paragraph
from mushstat.report.effect_findings import SPAN, EffectFindings, by_class
from mushstat.report.findings import Findings
from mushstat.report.sections import random_effects
from mushstat.report.sections.cautions import beware
from mushstat.report.sections.checks import TITLES
from mushstat.report.sections.standardised import mean_format
from mushstat.report.wording import aside, counted, p_is, quoted, series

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
        rows = counted(n_left_out, "row") if sample.has_trials else f"{n_left_out:,}"
        studied += f", after leaving out {rows}"
    sentences = [f"{studied}.", sample.balance(), random_effects.groups(effects.study)]
    if effects.is_rate and outcome.kind == "counts":
        events, exposure = effects.totals
        sentences[1] = (
            f"They had {counted(round(events), 'event')} in "
            f"{column_format([exposure])(exposure)} units of {sample.exposure}."
        )
    if not effects.variables:
        return [*sentences, f"We used {model} with no predictors.", _overall(effects)]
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
    p_term, contrasts = lines["p_term"].iloc[0], lines[~lines["reference"]]
    label = effects.sample.label(lines["variable"].iloc[0])
    if len(contrasts) > 1:
        return label if _is_thin(lines) or pd.isna(p_term) else aside(label, p_is(p_term))
    row = contrasts.iloc[0]
    number = effects.scale.format(row)
    figure = f"{effects.scale.noun} {number(row['estimate'])} {_compared(lines)}"
    return aside(label, f"{figure}, {wording.interval(effects.level)} {span(row, number)}")


def _headline(lines: pd.DataFrame, effects: EffectFindings) -> str:
    name, sentences = lines["variable"].iloc[0], []
    parts = by_class(lines)
    for label, own in parts.items() if len(parts) <= MOST_CLASSES else ():
        if len(_quotable(own)):
            lead = f"for the class {quoted(label)}, " * (label is not None)
            sentences.append(f"{lead}{_estimates(own, effects, len(parts) == 1)}.")
    sentences += [*_tests(lines, effects), _two_means(lines, effects)]
    if (lines["note"] == "separated").any():
        sentences.append("some of its estimates are not finite.")
    if _is_thin(lines):
        sentences.append("levels that occur in fewer than three groups are not quoted.")
    failed = effects.checks[effects.checks["failed"] & (effects.checks["variable"] == name)]
    if checks := series(TITLES[check].lower() for check in failed["check"]):
        sentences.append(f"it fails the check of {checks}.")
    first, *rest = [*filter(None, sentences)] or ["its estimates are in the table."]
    return wording.prose(f"{effects.sample.label(name)}: {first}", *map(wording.capital, rest))


def _compared(lines: pd.DataFrame) -> str:
    """What all of a variable's contrasts share: a step, a pair of levels, or the reference."""
    if (first := lines.iloc[0])["kind"] == "slope":
        return f"for each rise of {first['value']:,.12g}"
    others = lines[~lines["reference"]].drop_duplicates("value")
    base = _value(lines[lines["reference"]].iloc[0])
    against = f"against {'a value of ' * (first['kind'] == 'points' and len(others) > 1)}{base}"
    return f"for {_value(others.iloc[0])} {against}" if len(others) == 1 else against


def _estimates(lines: pd.DataFrame, effects: EffectFindings, is_whole: bool) -> str:
    """Each contrast with its interval; of a curve, the ends; of many, the least and greatest."""
    rows, kind = _quotable(lines), lines["kind"].iloc[0]
    contrasts = lines[~lines["reference"]]
    # The cases without a value of a number are no point on its line.
    if (rows["kind"] == kind).any():
        rows, contrasts = rows[rows["kind"] == kind], contrasts[contrasts["kind"] == kind]
    if kind == "points":
        rows = rows[rows["value"].isin(rows["value"].iloc[[0, -1]])]
    if is_range := len(rows) > MOST_QUOTED:
        rows = rows.sort_values("estimate", kind="stable").iloc[[0, -1]]
    has_values, texts = contrasts["value"].nunique() > 1, list[str]()
    for row in rows.to_dict("records"):
        lead = "" if texts else f"{wording.interval(effects.level)} "
        figure = with_span(row, effects.scale.format(row), lead)
        if is_whole and _is_single(lines) and pd.notna(row["p_value"]):
            figure = aside(figure, p_is(row["p_value"]))
        which = f"{'at' if kind == 'points' else 'for'} {_value(row)}"
        texts.append(wording.prose(figure, which * has_values, _where(row, effects)))
    figures = f"ranged from {' to '.join(texts)}" if is_range else f"was {series(texts)}"
    noun, compared = f"the {effects.adjusted}{effects.scale.noun}", _compared(lines)
    return f"{compared}, {noun} {figures}" if has_values else f"{noun} {compared} {figures}"


def _is_single(lines: pd.DataFrame) -> bool:
    return bool((~lines["reference"]).sum() == 1)


def _where(row: Mapping[Any, Any], effects: EffectFindings) -> str:
    parts = []
    for name, value in row["within"]:
        shown = _value({"value": value, "kind": effects.kinds[name]})
        parts.append(f"{effects.sample.label(name)} is {shown}")
    return f"where {' and '.join(parts)}" if parts else ""


def _value(row: Any) -> str:
    """A level in quotes, so that a code is not read as a figure; a number's value bare."""
    is_number = row["kind"] != "levels" and not isinstance(row["value"], str)
    return f"{row['value']:.12g}" if is_number else quoted(row["value"])


def _tests(lines: pd.DataFrame, effects: EffectFindings) -> Iterator[str]:
    """The test of the variable as a whole, and of each interaction that it leads."""
    name, p_term, alpha = lines["variable"].iloc[0], lines["p_term"].iloc[0], 1 - effects.level
    if _is_thin(lines):
        return
    if p_term >= alpha:
        overall = f" (overall {p_is(p_term)})" * (not _is_single(lines))
        yield f"there was no clear evidence of an association{overall}."
    elif p_term < alpha and not _is_single(lines):
        yield f"overall, {p_is(p_term)}."
    for names, p_value in effects.interactions.items():
        if name == names[0] and pd.notna(p_value):
            others = series(map(effects.sample.label, names[1:]))
            varies = "varied" if p_value < alpha else "did not clearly vary"
            yield f"the association {varies} with {aside(others, f'interaction {p_is(p_value)}')}."


def _two_means(lines: pd.DataFrame, effects: EffectFindings) -> str:
    """``44% against 24%``, for a variable of two levels."""
    table = effects.means.get(lines["variable"].iloc[0])
    if table is None or len(table) != 2 or len(lines) != 2 or table.iloc[:, 0].hasnans:
        return ""
    reference, other = map(mean_format(table), table.iloc[:, 0])
    what = effects.quantity if effects.is_rate else effects.mean_name
    return f"the {effects.adjusted}{what} was {other} against {reference}."
