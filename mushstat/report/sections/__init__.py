"""The report's sections by name, and which of them each kind of report has."""

import datetime
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

from mushstat.errors import (
    MushstatError,
    MushstatWarning,
    did_you_mean,
    held_warnings,
    listing,
    show,
    warn,
)
from mushstat.report import wording
from mushstat.report.document import Block, Document, Section
from mushstat.report.effect_findings import EffectFindings
from mushstat.report.findings import Findings
from mushstat.report.sections import (
    cautions,
    checks,
    coefficients,
    data,
    effect_methods,
    effect_summary,
    estimates,
    importance,
    methods,
    missing,
    models,
    opening,
    performance,
    random_effects,
    standardised,
)

Writer: TypeAlias = Callable[[Findings], list[Block]]


class Part(NamedTuple):
    """A section's heading or what gives it, what writes its blocks, and its `Section.role`."""

    heading: str | Callable[[Findings], str]
    write: Writer
    role: Literal["body", "summary", "appendix"] = "body"


def _by_kind(
    of_effects: Callable[[Findings, EffectFindings], list[Block]], of_predictions: Writer
) -> Writer:
    """A section that both kinds of report have, each in its own words."""
    return lambda findings: (
        of_effects(findings, findings.effects)
        if findings.effects and findings.is_effect_study
        else of_predictions(findings)
    )


def _of_effects(
    heading: str | Callable[[EffectFindings], str], write: Callable[[EffectFindings], list[Block]]
) -> Part:
    """A section that is empty without a likelihood model."""
    return Part(
        heading if isinstance(heading, str) else lambda f: heading(f.effects) if f.effects else "",
        lambda findings: write(findings.effects) if findings.effects else [],
    )


SECTIONS = {
    "summary": Part("Summary", _by_kind(effect_summary.summary, opening.summary), "summary"),
    "data": Part("Data", data.cases),
    "missing": _of_effects("Missing values", missing.imputation),
    "estimates": _of_effects(estimates.heading, estimates.crude_and_adjusted),
    "curves": _of_effects(standardised.curves_heading, standardised.curves),
    "means": _of_effects(standardised.means_heading, standardised.means),
    "random_effects": Part("Variation between groups", random_effects.variation),
    "checks": _of_effects("Checks of the model", checks.assumptions),
    "associations": Part("Associations", data.associations),
    "tuning": Part("Tuning", models.tuning),
    "comparison": Part("Comparison", models.comparison),
    "performance": Part("Performance", performance.assessment),
    "importance": Part("Importance", importance.rankings),
    "coefficients": Part(coefficients.heading, coefficients.estimates),
    "cautions": Part("Cautions", cautions.explained),
    "methods": Part("Methods", _by_kind(effect_methods.account, methods.account)),
    "appendix": Part("Appendix", effect_methods.appendix, "appendix"),
}
# Each kind of report, by default. A section that does not apply to a fit writes nothing.
EFFECT_STUDY = (
    *("summary", "data", "missing", "estimates", "curves", "means", "random_effects", "checks"),
    *("cautions", "methods", "appendix"),
)
PREDICTION = (
    *("summary", "data", "missing", "associations", "tuning", "comparison", "performance"),
    *("importance", "coefficients", "random_effects", "cautions", "methods"),
)


def compose(findings: Findings, title: str | None, names: object = None) -> Document:
    """The report of the sections with these names, or else of those that suit the fit."""
    usual = EFFECT_STUDY if findings.is_effect_study else PREDICTION
    findings = replace(findings, sections=usual if names is None else _check_names(names))
    # Scoring comes first, so that the cautions hear what it warns of. Later tables repeat that.
    said = findings.warnings
    with held_warnings() as held:
        sections = [_section(findings, name) for name in findings.sections]
    for text in dict.fromkeys([*said, *held]):
        warn(text, held.get(text, MushstatWarning))
    if not any(section.blocks for section in sections):
        raise MushstatError(
            f"This fit has nothing to say in {listing(findings.sections)}. Leave out sections=, or "
            f"choose from {listing(usual, len(usual))}."
        )
    today, sample = datetime.date.today(), findings.sample
    about = [
        wording.capital(findings.title(findings.method)),
        wording.counted(sample.n_cases, sample.unit),
        f"{today.day}\xa0{today:%B}\xa0{today.year}",
    ]
    usual_title = f"Predicting {wording.quoted(sample.shown.name)}"
    if findings.is_effect_study:
        usual_title = f"Associations with {wording.quoted(sample.unlogged.shown.name)}"
    return Document(title or usual_title, " · ".join(about), sections)


def _section(findings: Findings, name: str) -> Section:
    heading, write, role = SECTIONS[name]
    blocks = write(findings)
    return Section(heading if isinstance(heading, str) else heading(findings), blocks, role)


def _check_names(names: object) -> list[str]:
    asked = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    strays = [name for name in asked if not (isinstance(name, str) and name in SECTIONS)]
    if strays or not asked:
        hint = did_you_mean(strays[0], SECTIONS) if strays else ""
        raise MushstatError(
            f"sections must name some of {listing(SECTIONS, len(SECTIONS))}; "
            f"got {show(strays[0] if strays else names)}.{hint}"
        )
    return list(dict.fromkeys(map(str, asked)))
