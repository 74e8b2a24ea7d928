"""The report's sections by name, each written from the findings, in their usual order."""

import datetime
from collections.abc import Callable, Iterable

from mushstat.report import wording
from mushstat.report.document import Block, Document, Section
from mushstat.report.findings import Findings
from mushstat.report.sections import (
    cautions,
    data,
    importance,
    methods,
    models,
    odds,
    opening,
    performance,
)

SECTIONS: dict[str, tuple[str, Callable[[Findings], list[Block]]]] = {
    "summary": ("Summary", opening.summary),
    "data": ("Data", data.cases),
    "associations": ("Associations", data.associations),
    "tuning": ("Tuning", models.tuning),
    "comparison": ("Comparison", models.comparison),
    "performance": ("Performance", performance.assessment),
    "importance": ("Importance", importance.rankings),
    "coefficients": ("Odds ratios", odds.odds_ratios),
    "cautions": ("Cautions", cautions.explained),
    "methods": ("Methods", methods.account),
}


def compose(findings: Findings, title: str | None, names: Iterable[str] = SECTIONS) -> Document:
    """The report of those sections."""
    _ = findings.warnings  # Scoring comes first, so that the cautions hear what it warns of.
    sections = []
    for name in names:
        heading, write = SECTIONS[name]
        sections.append(
            Section(heading, write(findings), "summary" if name == "summary" else "body")
        )
    today = datetime.date.today()
    about = [
        wording.capital(findings.title(findings.method)),
        wording.counted(findings.sample.n_cases, "case"),
        f"{today.day}\xa0{today:%B}\xa0{today.year}",
    ]
    title = title or f"Predicting {wording.quoted(findings.sample.outcome.name)}"
    return Document(title, " · ".join(about), sections)
