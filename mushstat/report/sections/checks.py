"""The section on the model's assumptions: each test, and what to do about those that fail."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from mushstat.formatting import fixed, p_value
from mushstat.inference.checks import ROBUST
from mushstat.report import wording
from mushstat.report.document import Block, Facts, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.effect_findings import EffectFindings
from mushstat.report.plots import effect_plots
from mushstat.report.wording import series

TITLES = {
    "proportional_odds": "Proportional odds",
    "dispersion": "Dispersion",
    "linearity": "Linearity",
    "equal_variance": "Equal variance",
    "influence": "Influence",
    "singular": "Singularity",
}
# What each check does, for a table's note and the methods.
METHODS = {
    "proportional_odds": "proportional odds by giving each variable in turn an effect at each cut",
    "dispersion": "dispersion by Pearson's statistic",
    "linearity": "linearity by a Wald test against a natural spline",
    "equal_variance": "equal variance by the studentised Breusch\N{EN DASH}Pagan test",
    "influence": "influence by the greatest Cook's distance",
    "singular": "whether a variance of the random effects was 0 or a correlation perfect",
}
MOST_ROWS = 40


def assumptions(effects: EffectFindings) -> list[Block]:
    """A verdict, each failure with its remedy, the table of tests and the residuals."""
    table = effects.checks
    blocks: list[Block] = []
    if len(table):
        failed = [(TITLES[check], text) for check, text in failures(table)]
        allowed = [finding for finding in table["finding"] if finding.endswith(ROBUST)]
        verdict = f"No {'other ' * bool(allowed or failed)}check found a clear fault."
        blocks += [Facts(failed)] * bool(failed)
        n_passed = (~table["failed"] & table["statistic"].notna()).sum()
        if text := wording.prose(*allowed, verdict * bool(n_passed > len(allowed))):
            blocks.append(Paragraph(text))
        blocks.append(_table(effects))
    # One factor gives each of its levels the share that it has, which leaves nothing to see.
    is_saturated = effects.sample.class_sizes.size and list(effects.kinds.values()) == ["levels"]
    is_drawn = effects.variables and effects.sample.outcome.width <= effect_plots.MOST_BANDS
    if is_drawn and not is_saturated and not effects.study.imputations:
        blocks.append(Gallery([_residuals(effects)]))
    return blocks


def failures(table: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Each check that fails, with what the data show and the remedies."""
    for check, own in table[table["failed"]].groupby("check", sort=False):
        remedies = wording.prose(*own["remedy"].unique())
        yield (
            str(check),
            wording.prose(*map(unheaded, own["finding"]), f"Remedy: {remedies}" * bool(remedies)),
        )


def unheaded(finding: str) -> str:
    """A finding without the word that heads it in a printout, as a report has its own heading."""
    rest = finding.removeprefix("Separation: ").removeprefix("Overdispersion: ")
    return finding if rest == finding else wording.capital(rest)


def described(table: pd.DataFrame) -> str:
    """A sentence on how the checks were made."""
    methods = series(METHODS[check] for check in table["check"].unique())
    return f"We checked {methods}." if methods else ""


def _table(effects: EffectFindings) -> Table:
    table = effects.checks
    shown = table[table["failed"] | (table.groupby("check").cumcount() < MOST_ROWS)]
    rows = [
        Row(
            [
                TITLES[row["check"]],
                effects.sample.label(row["variable"]) or "Whole model",
                _result(row),
                fixed(row["statistic"], 2),
                fixed(row["df"], 0),
                p_value(row["p_value"]),
            ]
        )
        for row in shown.to_dict("records")
    ]
    note = wording.prose(
        described(table),
        table.attrs.get("basis", ""),
        "The result allows for the number of variables (Bonferroni); the p-values do not."
        * bool(table.loc[table["p_value"].notna(), "check"].duplicated().any()),
        f"{len(table) - len(shown):,} more checks did not fail." * (len(shown) < len(table)),
    )
    header = ["Check", "Variable", "Result", "Statistic", "df", "p"]
    return Table("Checks of the model's assumptions.", header, rows, note, text_columns=[1, 2])


def _result(row: Any) -> str:
    if row["failed"] or pd.isna(row["statistic"]):
        return "Fails" if row["failed"] else "Too few data"
    return "Allowed for" if row["finding"].endswith(ROBUST) else "No clear fault"


def _residuals(effects: EffectFindings) -> Picture:
    caption = "Residuals against fitted values. If the model holds, they scatter evenly about 0."
    if effects.sample.outcome.kind == "classes":
        caption = (
            "Observed less fitted shares, in bins of like risk. If the model holds, about 95% of "
            "the dots lie within their grey bars."
        )
    draw = partial(effect_plots.residuals, effects.study, effects.tuned)
    return Picture(caption, "Plot of residuals against fitted values.", draw)
