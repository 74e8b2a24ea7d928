"""Each kind of plot: which table it needs, which function draws it, and what its title says."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from pandas.api import types

from mushstat.api.base import answering, need_classes
from mushstat.api.coefficients import regressions_for
from mushstat.api.importance import KINDS as IMPORTANCE_KINDS
from mushstat.data.frames import as_frame
from mushstat.design.new_rows import read_rows
from mushstat.errors import MushstatError, check_choice, check_whole, did_you_mean, listing, show
from mushstat.evaluation.curves import precision_recall_table, roc_table
from mushstat.evaluation.gini import gini_source, gini_table
from mushstat.evaluation.permutation import permutation_table
from mushstat.evaluation.shapley import explanation, find_players
from mushstat.inference.effects import effect_table
from mushstat.inference.grid import ReferenceGrid
from mushstat.inference.random_effects import one_effect, reader_names, require_mixed
from mushstat.methods.method import HasCoefficients
from mushstat.methods.registry import MODULES, find_method
from mushstat.outcomes.classes import Classes
from mushstat.report import wording
from mushstat.report.findings import Findings
from mushstat.report.plots import (
    curve_plots,
    effect_plots,
    heat_maps,
    response_plots,
    row_plots,
    tree_plot,
    tuning_plots,
)
from mushstat.report.plots.style import Target, entitle
from mushstat.resampling.study import Study
from mushstat.stats.metric_names import check_metric

MOST_MATRIX_ROWS = 400


def draw(study: Study, kind: str, ax: Target, options: Mapping[str, Any]) -> Axes:
    """The plot of that `kind`, refusing options that it would ignore."""
    plot, shared = KINDS[check_choice("kind", kind, KINDS)]
    if kind in _OF_CLASSES:
        need_classes(
            study, f"The {kind} plot", 'plot("calibration") for observed against predicted'
        )
    allowed = [*list(inspect.signature(plot).parameters)[2:], *shared]
    for name in (name for name in options if name not in allowed):
        takes = f"It takes {listing(allowed, 10)}" if allowed else "It takes none"
        raise MushstatError(
            f"The {kind} plot has no option {name!r}. {takes}.{did_you_mean(name, allowed)}"
        )
    own = dict(options)
    findings = Findings(
        study, **{f.name: own.pop(f.name) for f in fields(Findings) if f.name in own}
    )
    return plot(findings, ax, **own)


def draw_matrix(matrix: object, ax: Target) -> Axes:
    """A matrix of associations as a heat map."""
    if not isinstance(matrix, pd.DataFrame) or matrix.empty:
        got = "an empty one" if isinstance(matrix, pd.DataFrame) else type(matrix).__name__
        raise MushstatError(f"matrix must be a DataFrame from associations(); got {got}.")
    for name, values in matrix.items():
        if not types.is_numeric_dtype(values) or (values.astype(float).abs() > 1 + 1e-9).any():
            raise MushstatError(
                f"matrix must hold numbers from -1 to 1, and column {show(name)} has "
                f"{listing(values, 3)}. Pass the result of associations(data), not the data."
            )
    if max(matrix.shape) > MOST_MATRIX_ROWS:
        raise MushstatError(
            f"A matrix of {max(matrix.shape):,} variables is too large to draw; the limit is "
            f"{MOST_MATRIX_ROWS}. Plot a part: plot_associations(matrix.loc[names, names])."
        )
    return heat_maps.associations(matrix, ax)


def _tuning(findings: Findings, ax: Target) -> Axes:
    tuned = answering(
        findings.study,
        "tuning curve, as it had one candidate",
        lambda tuned: len(tuned.candidates) > 1,
        "'elastic_net', or give a grid of several values",
    )
    return entitle(tuning_plots.tuning(tuned, findings.study.metric, ax), _of(findings, "Tuning"))


def _comparison(findings: Findings, ax: Target, metric: str | None = None) -> Axes:
    metric = findings.sample.outcome.check_metric(
        findings.study.metric if metric is None else metric
    )
    axes = row_plots.comparison(findings.scored.rivals(metric).rename(index=findings.title), ax)
    return entitle(axes, "Methods compared", _basis(findings))


def _roc(findings: Findings, ax: Target) -> Axes:
    axes = curve_plots.roc(findings.curves(roc_table), findings.scored.areas(), ax)
    return _entitle_curves(
        axes, findings, f"ROC curves, with AUC ({wording.interval(findings.level)})"
    )


def _precision_recall(findings: Findings, ax: Target) -> Axes:
    axes = curve_plots.precision_recall(findings.curves(precision_recall_table), ax)
    return _entitle_curves(axes, findings, "Precision and recall, with average precision")


def _entitle_curves(axes: Axes, findings: Findings, title: str) -> Axes:
    whose = (
        _of(findings, "Each class against the rest")
        if findings.sample.outcome.event is None
        else ""
    )
    return entitle(axes, title, whose, _basis(findings))


def _calibration(findings: Findings, ax: Target) -> Axes:
    scored, outcome = findings.scored, findings.sample.shown
    bins, smooth = scored.calibration, scored.smooth_calibration
    if outcome.kind != "classes":
        axes = response_plots.observed(scored.observed(), bins, outcome.name, ax, smooth=smooth)
        return entitle(axes, _of(findings, "Observed and predicted"), _basis(findings))
    axes = curve_plots.calibration(bins, ax, smooth=smooth)
    return entitle(axes, _of(findings, "Calibration"), _basis(findings))


def _decision_curve(findings: Findings, ax: Target, thresholds: Any = None) -> Axes:
    axes = curve_plots.decisions(findings.scored.decisions(thresholds), ax)
    return entitle(axes, _of(findings, "Decision curve"), _basis(findings))


def _confusion(findings: Findings, ax: Target) -> Axes:
    axes = heat_maps.confusion(findings.scored.confusion, ax, findings.scored.weighted_confusion)
    cut = "" if findings.sample.outcome.event is None else f" at {findings.threshold:.3g}"
    return entitle(axes, _of(findings, "Predictions" + cut), _basis(findings))


def _importance(findings: Findings, ax: Target, measure: str | None = None, top: int = 30) -> Axes:
    _require_predictors(findings)
    top = check_whole("top", top, 1)
    if measure is None:
        measure = "gini" if gini_source(findings.study) and findings.new is None else "permutation"
    is_gini = check_choice("measure", measure, IMPORTANCE_KINDS) != "permutation"
    if is_gini:
        table = gini_table(findings.study, measure, findings.new)
    else:
        table = permutation_table(findings.study, findings.scored.cases, findings.level)
    method = findings.title(table.attrs["method"] if is_gini else findings.method)
    name, impurity = wording.impurity(findings.sample.outcome)
    title = f"{name if is_gini else 'Permutation importance'}: {method}"
    basis = f"On {table.attrs['basis']}" if is_gini else _basis(findings)
    if is_gini and not table["importance"].any():
        basis = "No gain differs from chance"
    part = f"The top {top} of {len(table):,} predictors" if len(table) > top else ""
    shown = findings.sample.labelled(table.head(top))
    return entitle(row_plots.importance(shown, impurity, ax), title, basis, part)


def _explanation(
    findings: Findings, ax: Target, of: Any = None, top: int = 15, draws: int | None = None
) -> Axes:
    _require_predictors(findings)
    study, outcome, top = findings.study, findings.sample.shown, check_whole("top", top, 1)
    if findings.new is None:
        raise MushstatError('Give the rows to explain: plot("explanation", new=data.head(100)).')
    if is_by_class := isinstance(outcome, Classes) and outcome.event is None:
        of = check_choice("of, the class to explain,", of, getattr(outcome, "classes", ()))
    elif of is not None:
        raise MushstatError("of chooses among three or more classes. Leave it out.")
    frame, players = as_frame(findings.new, "new"), find_players(study.blueprint)
    table = explanation(study, read_rows(study.blueprint, frame, findings.unseen), draws)
    values = (table[of] if is_by_class else table).reset_index(drop=True).dropna()
    if values.empty:
        raise MushstatError("No row of new can be scored, so there is none to explain.")
    names = list(map(study.blueprint.label, players.names))
    cells = [
        frame[own[0]].iloc[values.index] if len(own) == 1 and own[0] in frame else None
        for own in players.columns
    ]
    subject = f"{outcome.name} = {of}" if is_by_class else wording.subject(outcome)
    quantity = f"{'probability' if outcome.kind == 'classes' else 'mean'} of {subject}"
    axes = row_plots.explanation(values.to_numpy(), names, cells, quantity, top, ax)
    error = f"Sampled: standard errors up to {table.attrs['max_std_error']:.2g}"
    return entitle(axes, _of(findings, "Shapley values"), "" if table.attrs["exact"] else error)


def _associations(findings: Findings, ax: Target, measure: str = "theils_u") -> Axes:
    return draw_matrix(findings.sample.associations(findings.sample.frame.columns, measure), ax)


def _distribution(findings: Findings, ax: Target) -> Axes:
    sample, cases = findings.sample, findings.sample.table.cases
    if sample.outcome.kind == "classes":
        axes = row_plots.class_sizes(
            sample.class_shares if sample.is_weighted else sample.class_sizes, ax
        )
    else:
        axes = response_plots.histogram(cases.y, cases.represented, sample.shown.name, ax)
    return entitle(axes, f"Distribution of {sample.shown.name}")


def _coefficients(findings: Findings, ax: Target, variables: Any = None) -> Axes:
    _require_predictors(findings)
    tuned = answering(
        findings.study,
        "coefficients",
        lambda t: isinstance(t.model, HasCoefficients),
        regressions_for(findings.study, "elastic_net"),
    )
    sample, table = findings.sample, findings.coefficients(tuned, {})
    table = table[table["variable"].isin(_chosen(variables, table["variable"]))]
    title = f"{sample.scale.quantity} of {wording.subject(sample.shown, 'class' in table)}"
    spans = f", {wording.interval(findings.level)}" if tuned.method.likelihood else ""
    axes = row_plots.forest(sample.labelled(table), sample.scale, ax)
    return entitle(axes, wording.capital(title), _of(findings, "Model") + spans)


def _effects(
    findings: Findings, ax: Target, variable: Any = None, at: Any = None, by: Any = None
) -> Axes:
    _require_predictors(findings)
    study, level = findings.study, findings.level
    variable = next(iter(ReferenceGrid.of(study).readers)) if variable is None else variable
    table = effect_table(study, study.selected, variable, at, level, by, effect_plots.CURVE_STEPS)
    axes = effect_plots.effects(table, findings.sample, ax)
    spans = f", {wording.interval(level)}" if study.selected.method.likelihood else ""
    return entitle(axes, f"Adjusted {table.columns[0]}{spans}", _of(findings, "Model"))


def _residuals(findings: Findings, ax: Target) -> Axes:
    study = findings.study
    tuned = answering(study, "residuals", lambda t: t.method.likelihood, "'glm' or 'lm'")
    return entitle(effect_plots.residuals(study, tuned, ax), _of(findings, "Residuals"))


def _proportions(findings: Findings, ax: Target, variables: Any = None) -> Axes:
    _require_predictors(findings)
    sample, outcome = findings.sample, findings.sample.shown
    names = _chosen(variables, (column.name for column in sample.predictors))
    table = sample.labelled(sample.by_level(names, findings.level))
    axes = row_plots.by_level(table, outcome, sample.summarised, ax)
    if outcome.width > 2:
        return entitle(axes, f"{outcome.name} by level")
    spans = f"By level, with {wording.interval(findings.level)}"
    return entitle(axes, wording.capital(sample.summarised), spans)


def _random_effects(
    findings: Findings, ax: Target, group: str | None = None, term: str | None = None
) -> Axes:
    fit = require_mixed(findings.study.selected, "random effects")
    table = one_effect(fit, group, term, findings.level)
    names = reader_names(fit, findings.study.blueprint)
    title = f"{names[table.attrs['term']]} by {names[table.attrs['group']]}"
    spans = f"Random effects, with {wording.interval(findings.level)}"
    return entitle(row_plots.random_effects(table, ax), title, spans)


def _tree(findings: Findings, ax: Target, depth: int = 3) -> Axes:
    nodes, sample = _model(findings, "tree").nodes(check_whole("depth", depth, 1)), findings.sample
    boxes = "" if sample.outcome.kind == "classes" else f"Boxes give the {sample.summarised}"
    axes = tree_plot.tree(nodes, sample.outcome, sample.label, ax)
    return entitle(axes, f"Decision tree for {sample.shown.name}", boxes)


def _history(findings: Findings, ax: Target, metric: str = "loss") -> Axes:
    model = _model(findings, "history")
    is_accuracy = check_metric(metric, ("loss", "log_loss", "accuracy")) == "accuracy"
    metric = "accuracy" if is_accuracy else "loss"
    lines = {
        rows: getattr(model.history, f"{rows}_{metric}") for rows in ("training", "validation")
    }
    epochs = pd.DataFrame(lines, model.history.epoch).dropna(axis="columns", how="all")
    axes = curve_plots.history(epochs, "Cross-entropy loss" if metric == "loss" else "Accuracy", ax)
    return entitle(axes, _of(findings, "Training"))


def _model(findings: Findings, kind: str) -> Any:
    """The selected model, if its method has this plot of its own."""
    if kind in findings.study.selected.method.plots:
        return findings.study.selected.model
    others = " or ".join(repr(name) for name in MODULES if kind in find_method(name).plots)
    return answering(findings.study, kind, lambda t: kind in t.method.plots, others).model


def _of(findings: Findings, topic: str) -> str:
    return f"{topic}: {findings.title(findings.method)}"


def _basis(findings: Findings) -> str:
    cases, event = findings.scored.cases, findings.sample.outcome.event
    rows = "Out of fold" if cases is None else wording.capital(cases.basis)
    return rows + ("" if event is None else f"; positive: {event}")


def _require_predictors(findings: Findings) -> None:
    if not findings.study.blueprint.predictors:
        formula = findings.study.blueprint.formula.text
        raise MushstatError(f"The fit of {formula!r} has no predictors to plot.")


def _chosen(variables: Any, known: Any) -> list[str]:
    names = list(dict.fromkeys(known))
    asked = list(variables) if types.is_list_like(variables) else [variables]
    if variables is None or not asked:
        return names
    chosen = [check_choice("Each of variables", name, names) for name in asked]
    return [name for name in names if name in chosen]


class _Kind(NamedTuple):
    """A function that draws, and those options of `Findings` that bear on it."""

    plot: Callable[..., Axes]
    shared: tuple[str, ...] = ()


_OF_CLASSES = ("roc", "precision_recall", "decision_curve", "confusion")
_SCORED = ("new", "threshold", "level", "unseen", "seen", "weights")
KINDS = {
    "tuning": _Kind(_tuning),
    "comparison": _Kind(_comparison, _SCORED),
    "roc": _Kind(_roc, _SCORED),
    "precision_recall": _Kind(_precision_recall, _SCORED),
    "calibration": _Kind(_calibration, _SCORED),
    "decision_curve": _Kind(_decision_curve, tuple(n for n in _SCORED if n != "threshold")),
    "confusion": _Kind(_confusion, _SCORED),
    "importance": _Kind(_importance, _SCORED),
    "explanation": _Kind(_explanation, ("new", "unseen")),
    "associations": _Kind(_associations),
    "distribution": _Kind(_distribution),
    "coefficients": _Kind(_coefficients, ("level",)),
    "effects": _Kind(_effects, ("level",)),
    "residuals": _Kind(_residuals),
    "proportions": _Kind(_proportions, ("level",)),
    "random_effects": _Kind(_random_effects, ("level",)),
    "tree": _Kind(_tree),
    "history": _Kind(_history),
}
