"""The parts of a fit's printout and summary."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from mushstat.report import wording
from mushstat.report.text import Block, TextTable

_MOST_ROWS = 30


@dataclass(frozen=True)
class Outline:
    """What a fit was made from. `resampling` is the scheme in words, and empty without one."""

    formula: str
    cases: Mapping[Hashable, int]
    positive: Hashable | None
    n_predictors: int
    resampling: str
    groups: str | None
    notes: Sequence[str]


def heading(outline: Outline) -> list[Block]:
    """The formula, the cases and classes, and what was left out or filled."""
    classes = wording.series((f"{label} ({n:,})" for label, n in outline.cases.items()), most=8)
    lines = [
        f"mushstat fit: {outline.formula}",
        f"{wording.counted(sum(outline.cases.values()), 'case')} used, "
        f"{wording.counted(outline.n_predictors, 'predictor')}",
        f"Classes: {classes}",
        *([] if outline.positive is None else [f"Positive class: {outline.positive}"]),
    ]
    return ["\n".join(lines), *(["\n".join(outline.notes)] if outline.notes else [])]


def standings(outline: Outline, leaderboard: pd.DataFrame) -> list[Block]:
    """The leaderboard, the selected method, and which figure to quote."""
    settings = [wording.settings(params) for params in leaderboard["params"]]
    selected = f"{leaderboard.index[0]}" + (f" ({settings[0]})" if settings[0] else "")
    if not outline.resampling:
        return [f"Method: {selected}, without resampling. To score it, call evaluate(new)."]
    rows = [
        (str(method), wording.score(mean, 4), wording.score(std_error, 4), setting)
        for method, mean, std_error, setting in zip(
            leaderboard.index, leaderboard["mean"], leaderboard["std_error"], settings, strict=True
        )
    ]
    metric = wording.capital(wording.metric_name(leaderboard.attrs["metric"]))
    whole = f", each {outline.groups} kept whole" if outline.groups else ""
    title = f"{metric} by {outline.resampling}{whole}:"
    return [
        TextTable(title, ("method", "mean", "std_error", "tuned values"), rows, "<>><"),
        f"Selected: {selected}\n"
        "Quote evaluate(), which gives intervals and corrects for any choice among candidates.",
    ]


def predictors(kinds: Mapping[str, str], levels: Mapping[str, Sequence[Hashable]]) -> TextTable:
    """How each predictor was read."""
    rows = [
        (name, kind, wording.series(map(str, levels[name]), most=5)) for name, kind in kinds.items()
    ]
    return TextTable("Predictors:", ("name", "kind", "levels"), _cut(rows), "<<<")


def performance(evaluation: pd.DataFrame) -> TextTable:
    """Each metric with its interval, and accuracy beside the no-information rate."""
    baseline = f"no-information rate {wording.score(evaluation.attrs['no_information_rate'])}"
    rows = [
        (
            str(name),
            wording.score(row["estimate"]),
            wording.span(row),
            baseline if name == "accuracy" else "",
        )
        for name, row in evaluation.iterrows()
    ]
    interval = f"{wording.confidence(evaluation.attrs['level'])} interval"
    title = f"Performance ({evaluation.attrs['basis']}):"
    return TextTable(title, ("metric", "estimate", interval, ""), rows, "<>><")


def confusion(counts: pd.DataFrame) -> TextTable:
    """Out-of-fold predictions against the truth."""
    rows = [(str(truth), *(f"{n:,.0f}" for n in row)) for truth, row in counts.iterrows()]
    header = ("truth", *map(str, counts.columns))
    return TextTable("Out-of-fold predictions:", header, rows, "<" + ">" * counts.shape[1])


def importance(gini: pd.DataFrame) -> list[Block]:
    """Gini importance, with how it was measured."""
    rows = [(str(name), wording.score(share)) for name, share in gini["importance"].items()]
    title = f"Gini importance, from the {gini.attrs['method']}:"
    return [TextTable(title, ("predictor", "share"), _cut(rows), "<>"), gini.attrs["note"]]


def _cut(rows: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    if len(rows) <= _MOST_ROWS:
        return rows
    return [*rows[:_MOST_ROWS], (f"({len(rows) - _MOST_ROWS:,} more)", *[""] * (len(rows[0]) - 1))]
