"""The parts of a fit's printout and summary."""

from collections.abc import Iterator, Sequence

import pandas as pd

from mushstat.evaluation.predictions import describe_folds
from mushstat.formatting import score, span
from mushstat.inference.checks import check_table
from mushstat.inference.imputed import missing_values_caution
from mushstat.inference.sampling import few_groups_caution
from mushstat.report import wording
from mushstat.report.sample import Sample
from mushstat.report.text import Block, TextTable
from mushstat.resampling.study import Study

_MOST_ROWS = 30
_MOST_FAILURES = 6


def printout(study: Study) -> list[Block]:
    """The formula and cases, what was left out or filled, the leaderboard, and any cautions."""
    blueprint, table = study.blueprint, study.table
    sample = Sample.of(study)
    lines = [
        f"mushstat fit: {blueprint.formula.text}",
        f"{wording.counted(table.n_cases, 'case')} used, "
        f"{wording.counted(len(blueprint.predictors), 'predictor')}",
        *_response(sample),
    ]
    found = [*study.cautions(study.selected), missing_values_caution(study)]
    cautions = [each.message for each in found if each]
    blocks = [
        "\n".join(lines),
        "\n".join([*sample.design_notes(), *sample.scale_notes(), *sample.notes]),
        *_standings(study),
        wording.recalibration(study),
        *cautions,
    ]
    return [block for block in [*blocks, few_groups_caution(study)] if block]


def saved_printout(study: Study) -> list[Block]:
    """`printout` for a saved model: without the notes and figures that quote a case's values."""
    blueprint, outcome = study.blueprint, study.table.outcome
    lines = [
        f"mushstat saved model: {blueprint.formula.text}",
        f"Fitted to {wording.counted(study.table.n_cases, 'case')}, whose rows it cannot tell "
        "from new ones",
        f"Method: {_selected(study)}",
        f"Family: {outcome.family.name}, {outcome.family.link.name} link",
        *[f"Positive class: {outcome.event}"] * (outcome.event is not None),
    ]
    sample = Sample(blueprint, study.table)
    # A subset's condition may name the people that it leaves out.
    exclusions = (
        f"{wording.counted(each.n_cases, 'case')} left out by a subset."
        if each.condition
        else blueprint.labelled(each)
        for each in blueprint.exclusions
    )
    blocks = [
        "\n".join(lines),
        "\n".join([*sample.design_notes(), *sample.scale_notes(), *exclusions]),
        wording.recalibration(study),
        *(each.message for each in study.cautions(study.selected)),
    ]
    return [block for block in [*blocks, few_groups_caution(study)] if block]


def _response(sample: Sample) -> Iterator[str]:
    outcome, family = sample.shown, sample.outcome.family
    if outcome.kind == "classes":
        sizes = (f"{label} ({n:,})" for label, n in sample.class_sizes.items())
        of = f" of {outcome.name}" * (outcome.name != sample.outcome.name)
        yield f"Classes{of}: {wording.series(sizes, most=8)}"
    else:
        spread = "mean {mean} (SD {sd}), from {least} to {greatest}".format(**sample.spread())
        yield f"Response: {outcome.name}, {spread}"
    if outcome.event is not None:
        yield f"Positive class: {outcome.event}"
    if (family.name, family.link.name) != ("binomial", "logit"):
        yield f"Family: {family.name}, {family.link.name} link"


def _selected(study: Study) -> str:
    settings = wording.settings(study.selected.params)
    return study.selected.method.name + (f" ({settings})" if settings else "")


def _standings(study: Study) -> list[Block]:
    selected = _selected(study)
    if not study.folds:
        return [f"Method: {selected}, without resampling. To score it, call evaluate(new)."]
    rows = [
        (
            tuned.method.name,
            *wording.standing(study, tuned),
            wording.settings(tuned.params),
        )
        for tuned in study.tuned
    ]
    groups = study.blueprint.groups
    whole = f", each {study.blueprint.label(groups)} kept whole" if groups else ""
    title = (
        f"{wording.capital(wording.metric_name(study.metric))} by {describe_folds(study)}{whole}:"
    )
    return [
        TextTable(title, ("method", "mean", "std_error", "tuned values"), rows, "<>><"),
        f"Selected: {selected}\n"
        "Quote evaluate(), which gives intervals and allows for the choice among these candidates.",
    ]


def assumptions(study: Study) -> list[Block]:
    """The checks that a likelihood model fails, of those that are quick."""
    if not study.selected.method.likelihood:
        return []
    table = check_table(study, study.selected, quick=True)
    # These two are among the printout's cautions.
    failed = table[table["failed"] & ~table["check"].isin(["dispersion", "singular"])]
    shown = failed[:_MOST_FAILURES].groupby("remedy", sort=False)["finding"]
    lines = [" ".join([*findings, str(remedy)]) for remedy, findings in shown]
    if len(failed) > _MOST_FAILURES:
        lines.append(f"check() gives {len(failed) - _MOST_FAILURES:,} more that fail.")
    if skipped := [name.replace("_", " ") for name in table.attrs["skipped"]]:
        lines.append(f"check() tests {wording.series(skipped)}, which a summary has no time for.")
    return ["\n".join(["Assumptions:", *lines])] if lines else []


def predictors(study: Study) -> list[Block]:
    """How each predictor was read."""
    columns, label = [p.column for p in study.blueprint.predictors], study.blueprint.label
    rows = [(label(c.name), c.kind, wording.series(map(str, c.levels), most=5)) for c in columns]
    return [TextTable("Predictors:", ("name", "kind", "levels"), _cut(rows), "<<<")] if rows else []


def performance(evaluation: pd.DataFrame, sample: Sample) -> TextTable:
    """Each metric with its interval, beside the no-information rate or the mean's own score."""
    rows, facts = [], evaluation.attrs
    for name, row in evaluation.iterrows():
        number, baseline = wording.metric_format(str(name), row), ""
        if sample.outcome.kind != "classes":
            baseline = f"{number(facts['baseline'][name])} by {sample.guess}"
        elif name == "accuracy":
            baseline = f"no-information rate {score(facts['no_information_rate'])}"
        rows.append((str(name), number(row["estimate"]), span(row, number), baseline))
    interval = f"{wording.confidence(evaluation.attrs['level'])} interval"
    title = f"Performance ({evaluation.attrs['basis']}):"
    return TextTable(title, ("metric", "estimate", interval, ""), rows, "<>><")


def confusion(counts: pd.DataFrame) -> TextTable:
    """Out-of-fold predictions against the truth."""
    rows = [(str(truth), *(f"{n:,.0f}" for n in row)) for truth, row in counts.iterrows()]
    title = f"Out-of-fold predictions{', unweighted' * ('weighted' in counts.attrs)}:"
    header = ("truth", *map(str, counts.columns))
    return TextTable(title, header, rows, "<" + ">" * counts.shape[1])


def importance(gini: pd.DataFrame, sample: Sample) -> list[Block]:
    """Gini importance, with how it was measured."""
    rows = [(sample.label(name), score(share)) for name, share in gini["importance"].items()]
    title = f"{wording.impurity(sample.outcome)[0]}, from the {gini.attrs['method']}:"
    return [TextTable(title, ("predictor", "share"), _cut(rows), "<>"), gini.attrs["note"]]


def _cut(rows: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    if len(rows) <= _MOST_ROWS:
        return rows
    return [*rows[:_MOST_ROWS], (f"({len(rows) - _MOST_ROWS:,} more)", *[""] * (len(rows[0]) - 1))]
