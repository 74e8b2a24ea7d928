"""Each kind of plot: which table it needs, which function draws it, and what its title says."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from pandas.api import types

from mushstat.api.evidence import Evidence
from mushstat.api.importance import KINDS as IMPORTANCE_KINDS
from mushstat.api.result import Fit
from mushstat.errors import MushstatError, check_choice, check_whole, did_you_mean, listing, show
from mushstat.methods.method import HasGini
from mushstat.report import wording
from mushstat.report.plots import curve_plots, heat_maps, row_plots, tree_plot, tuning_plots
from mushstat.report.plots.style import Target, entitle
from mushstat.stats.metrics import check_metric

MOST_MATRIX_ROWS = 400


def draw(fit: Fit, kind: str, ax: Target, options: Mapping[str, Any]) -> Axes:
    """The plot of that `kind`, refusing options that it would ignore."""
    plot, shared = KINDS[check_choice("kind", kind, KINDS)]
    allowed = [*list(inspect.signature(plot).parameters)[2:], *shared]
    for name in (name for name in options if name not in allowed):
        takes = f"It takes {listing(allowed, 10)}" if allowed else "It takes none"
        raise MushstatError(
            f"The {kind} plot has no option {name!r}. {takes}.{did_you_mean(name, allowed)}"
        )
    own = dict(options)
    evidence = Evidence(fit, **{f.name: own.pop(f.name) for f in fields(Evidence) if f.name in own})
    return plot(evidence, ax, **own)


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


def _tuning(evidence: Evidence, ax: Target) -> Axes:
    tuned = evidence.fit._answering(
        "tuning curve, as it had one candidate",
        lambda tuned: len(tuned.candidates) > 1,
        "'elastic_net', or give a grid of several values",
    )
    return entitle(tuning_plots.tuning(evidence.search(tuned), ax), _of(evidence, "Tuning"))


def _comparison(evidence: Evidence, ax: Target, metric: str | None = None) -> Axes:
    metric = check_metric(evidence.study.metric if metric is None else metric)
    axes = row_plots.comparison(evidence.rivals(metric), ax)
    return entitle(axes, "Methods compared", _basis(evidence))


def _roc(evidence: Evidence, ax: Target) -> Axes:
    axes = curve_plots.roc(evidence.curves(Fit.roc), evidence.areas(), ax)
    return _entitle_curves(
        axes, evidence, f"ROC curves, with AUC ({wording.interval(evidence.level)})"
    )


def _precision_recall(evidence: Evidence, ax: Target) -> Axes:
    axes = curve_plots.precision_recall(evidence.curves(Fit.precision_recall), ax)
    return _entitle_curves(axes, evidence, "Precision and recall, with average precision")


def _entitle_curves(axes: Axes, evidence: Evidence, title: str) -> Axes:
    whose = _of(evidence, "Each class against the rest") if evidence.fit.positive is None else ""
    return entitle(axes, title, whose, _basis(evidence))


def _calibration(evidence: Evidence, ax: Target) -> Axes:
    axes = curve_plots.calibration(evidence.calibration(), ax)
    return entitle(axes, _of(evidence, "Calibration"), _basis(evidence))


def _confusion(evidence: Evidence, ax: Target) -> Axes:
    axes = heat_maps.confusion(evidence.confusion(), ax)
    cut = "" if evidence.fit.positive is None else f" at {evidence.threshold:.3g}"
    return entitle(axes, _of(evidence, "Predictions" + cut), _basis(evidence))


def _importance(evidence: Evidence, ax: Target, measure: str | None = None, top: int = 30) -> Axes:
    _require_predictors(evidence)
    top = check_whole("top", top, 1)
    if measure is None:
        has_gini = any(isinstance(tuned.model, HasGini) for tuned in evidence.study.tuned)
        measure = "gini" if has_gini and evidence.new is None else "permutation"
    is_gini = check_choice("measure", measure, IMPORTANCE_KINDS) != "permutation"
    table = evidence.fit.importance(measure, evidence.new) if is_gini else evidence.permutation()
    title = f"{'Gini' if is_gini else 'Permutation'} importance: "
    title += wording.method_name(table.attrs["method"])
    basis = f"On {table.attrs['basis']}" if is_gini else _basis(evidence)
    if is_gini and not table["importance"].any():
        basis = "No gain differs from chance"
    part = f"The top {top} of {len(table):,} predictors" if len(table) > top else ""
    return entitle(row_plots.importance(table.head(top), ax), title, basis, part)


def _associations(evidence: Evidence, ax: Target, measure: str = "theils_u") -> Axes:
    return draw_matrix(evidence.fit.associations(measure), ax)


def _coefficients(evidence: Evidence, ax: Target, variables: Any = None) -> Axes:
    _require_predictors(evidence)
    tuned = evidence.fit._linear("odds ratios")
    table = evidence.odds_ratios(tuned)
    table = table[table["variable"].isin(_chosen(variables, table["variable"]))]
    odds = f"Odds of {wording.outcome(evidence.study.table.outcome, 'class' in table)}"
    spans = f", {wording.interval(evidence.level)}" if tuned.method.likelihood else ""
    return entitle(row_plots.odds_ratios(table, ax), odds, _of(evidence, "Model") + spans)


def _proportions(evidence: Evidence, ax: Target, variables: Any = None) -> Axes:
    _require_predictors(evidence)
    counts, outcome = evidence.shares(), evidence.study.table.outcome
    names = counts.index.get_level_values(0)
    counts = counts[names.isin(_chosen(variables, names))]
    axes = row_plots.proportions(counts, outcome.positive, evidence.level, ax)
    if outcome.positive is None:
        return entitle(axes, f"{outcome.name} by level")
    spans = f"By level, with {wording.interval(evidence.level)}"
    return entitle(axes, f"Share with {wording.event(outcome)}", spans)


def _tree(evidence: Evidence, ax: Target, depth: int = 3) -> Axes:
    model: Any = evidence.fit._answering("tree", lambda t: t.method.name == "tree", "'tree'").model
    nodes = model.nodes(check_whole("depth", depth, 1))
    outcome = evidence.study.table.outcome
    return entitle(tree_plot.tree(nodes, outcome, ax), f"Decision tree for {outcome.name}")


def _history(evidence: Evidence, ax: Target, metric: str = "loss") -> Axes:
    model: Any = evidence.fit._answering("history", lambda t: t.method.name == "mlp", "'mlp'").model
    is_accuracy = check_metric(metric, ("loss", "log_loss", "accuracy")) == "accuracy"
    metric = "accuracy" if is_accuracy else "loss"
    lines = {
        rows: getattr(model.history, f"{rows}_{metric}") for rows in ("training", "validation")
    }
    epochs = pd.DataFrame(lines, model.history.epoch).dropna(axis="columns", how="all")
    axes = curve_plots.history(epochs, "Cross-entropy loss" if metric == "loss" else "Accuracy", ax)
    return entitle(axes, _of(evidence, "Training"))


def _of(evidence: Evidence, topic: str) -> str:
    return f"{topic}: {wording.method_name(evidence.fit.method)}"


def _basis(evidence: Evidence) -> str:
    rows = "Out of fold" if evidence.cases is None else wording.capital(evidence.cases.basis)
    return rows + ("" if evidence.fit.positive is None else f"; positive: {evidence.fit.positive}")


def _require_predictors(evidence: Evidence) -> None:
    if not evidence.study.blueprint.predictors:
        raise MushstatError(f"The fit of {evidence.fit.formula!r} has no predictors to plot.")


def _chosen(variables: Any, known: Any) -> list[str]:
    names = list(dict.fromkeys(known))
    asked = list(variables) if types.is_list_like(variables) else [variables]
    if variables is None or not asked:
        return names
    return [check_choice("Each of variables", name, names) for name in asked]


class _Kind(NamedTuple):
    """A function that draws, and those options of `Evidence` that bear on it."""

    plot: Callable[..., Axes]
    shared: tuple[str, ...] = ()


_SCORED = ("new", "threshold", "level", "unseen", "seen", "weights")
KINDS = {
    "tuning": _Kind(_tuning),
    "comparison": _Kind(_comparison, _SCORED),
    "roc": _Kind(_roc, _SCORED),
    "precision_recall": _Kind(_precision_recall, _SCORED),
    "calibration": _Kind(_calibration, _SCORED),
    "confusion": _Kind(_confusion, _SCORED),
    "importance": _Kind(_importance, _SCORED),
    "associations": _Kind(_associations),
    "coefficients": _Kind(_coefficients, ("level",)),
    "proportions": _Kind(_proportions, ("level",)),
    "tree": _Kind(_tree),
    "history": _Kind(_history),
}
