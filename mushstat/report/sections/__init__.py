"""The report's sections by name, each written from the findings, in their usual order."""

import datetime
from collections.abc import Callable, Iterable

from mushstat.errors import MushstatWarning, held_warnings, warn
from mushstat.report import wording
from mushstat.report.document import Block, Document, Section
from mushstat.report.findings import Findings
from mushstat.report.sections import (
    cautions,
    coefficients,
    data,
    importance,
    methods,
    models,
    opening,
    performance,
)

# A heading, or what gives it, and what writes the blocks below.
SECTIONS: dict[str, tuple[str | Callable[[Findings], str], Callable[[Findings], list[Block]]]] = {
    "summary": ("Summary", opening.summary),
    "data": ("Data", data.cases),
    "associations": ("Associations", data.associations),
    "tuning": ("Tuning", models.tuning),
    "comparison": ("Comparison", models.comparison),
    "performance": ("Performance", performance.assessment),
    "importance": ("Importance", importance.rankings),
    "coefficients": (coefficients.heading, coefficients.estimates),
    "cautions": ("Cautions", cautions.explained),
    "methods": ("Methods", methods.account),
}


def compose(findings: Findings, title: str | None, names: Iterable[str] = SECTIONS) -> Document:
    """The report of those sections."""
    # Scoring comes first, so that the cautions hear what it warns of. Later tables repeat that.
    said = findings.warnings
    with held_warnings() as held:
        sections = [_section(findings, name) for name in names]
    for text in dict.fromkeys([*said, *held]):
        warn(text, held.get(text, MushstatWarning))
    today = datetime.date.today()
    about = [
        wording.capital(findings.title(findings.method)),
        wording.counted(findings.sample.n_cases, "case"),
        f"{today.day}\xa0{today:%B}\xa0{today.year}",
    ]
    title = title or f"Predicting {wording.quoted(findings.sample.shown.name)}"
    return Document(title, " · ".join(about), sections)


def _section(findings: Findings, name: str) -> Section:
    heading, write = SECTIONS[name]
    heading = heading if isinstance(heading, str) else heading(findings)
    return Section(heading, write(findings), "summary" if name == "summary" else "body")
