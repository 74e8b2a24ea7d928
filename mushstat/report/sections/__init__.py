"""The report's sections, each written from the findings, and the order in which they stand."""

import datetime

from mushstat.report import wording
from mushstat.report.document import Document, Facts, Section
from mushstat.report.findings import Findings
from mushstat.report.sections import data, importance, methods, models, odds, performance
from mushstat.report.sections.cautions import list_cautions
from mushstat.report.sections.opening import summary


def compose(findings: Findings, title: str | None) -> Document:
    """The whole report."""
    cautions = list_cautions(findings)
    explained = [(wording.capital(topic), text) for topic, text in cautions]
    sections = [
        Section("Summary", summary(findings, cautions)),
        Section("Data", data.cases(findings)),
        Section("Associations", data.associations(findings)),
        Section("Tuning", models.tuning(findings)),
        Section("Comparison", models.comparison(findings)),
        Section("Performance", performance.assessment(findings)),
        Section("Importance", importance.rankings(findings)),
        Section("Odds ratios", odds.odds_ratios(findings)),
        Section("Cautions", [Facts(explained)] if cautions else []),
        Section("Methods", methods.account(findings)),
    ]
    today = datetime.date.today()
    about = [
        wording.capital(wording.method_name(findings.selected.method)),
        wording.counted(findings.sample.n_cases, "case"),
        f"{today.day}\xa0{today:%B}\xa0{today.year}",
    ]
    subtitle = " · ".join(about)
    title = title or f"Predicting {wording.quoted(findings.sample.outcome.name)}"
    return Document(title, subtitle, sections)
