"""A fit's findings, gathered and written as a report."""

import platform
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import mushstat
from mushstat.api.evidence import Evidence
from mushstat.api.result import Fit
from mushstat.descriptive.associations import explained_shares
from mushstat.descriptive.quality import quality_table
from mushstat.descriptive.table_one import table_one
from mushstat.design.new_rows import screen_inputs
from mushstat.errors import MushstatError, MushstatWarning, check_choice, held_warnings, show, warn
from mushstat.evaluation.heldout import describe_folds
from mushstat.inference.sampling import describe_covariance, few_groups_caution
from mushstat.methods.method import HasCautions, HasCoefficients, HasGini
from mushstat.process import library_warnings
from mushstat.report import page
from mushstat.report.findings import Findings, Performance, Regression, Sample
from mushstat.report.sections import compose
from mushstat.report.units import readable_unit, rescaled
from mushstat.resampling.leaderboard import grid_edges

LIBRARIES = ("numpy", "pandas", "scipy", "numba", "patsy", "scikit-learn", "pingouin", "matplotlib")


def write_report(evidence: Evidence, path: Any, title: object) -> Path:
    """Write the report on `evidence` to `path`."""
    file = page.check_destination(path)
    check_choice("unseen", evidence.unseen, ("error", "na"))
    if not isinstance(title, str | None):
        raise MushstatError(f"title must be text; got {show(title)}.")
    with library_warnings():
        page.write_whole(file, page.render(compose(gather(evidence), title)))
    return file


def gather(evidence: Evidence) -> Findings:
    """Everything that the report tells."""
    # What the verbs warn of is said once, and in the report too.
    with held_warnings() as held:
        findings = _findings(evidence)
    said = [message for message, category in held.items() if issubclass(category, MushstatWarning)]
    for message in said:
        warn(message, held[message])
    return replace(findings, warnings=said)


def _findings(evidence: Evidence) -> Findings:
    fit, study = evidence.fit, evidence.study
    cases = evidence.frame, study.table.cases.count, study.table.outcome.name
    can_score = evidence.cases is not None or bool(study.folds)
    performance = _performance(evidence) if can_score else None
    can_rank = len(study.blueprint.predictors) > 1
    can_shuffle = performance is not None and performance.metrics.attrs["n_cases"] > 1
    has_gini = any(isinstance(tuned.model, HasGini) for tuned in study.tuned)
    inputs = {name: study.table.frame[name] for name in study.blueprint.inputs}
    return Findings(
        sample=_sample(evidence),
        table_one=table_one(*cases),
        shares=evidence.shares(),
        quality=quality_table(
            *cases, list(screen_inputs(study.blueprint, inputs, study.table.counts.sum(1)))
        ),
        associations=fit.associations("theils_u"),
        strengths=explained_shares(evidence.frame, study.table.cases, study.table.outcome.name),
        searches=[evidence.search(tuned) for tuned in study.tuned],
        resampling=describe_folds(study) if study.folds else "",
        select=study.select,
        performance=performance,
        permutation=evidence.permutation() if can_rank and can_shuffle else None,
        gini=fit.importance("gini") if can_rank and has_gini else None,
        regression=_regression(evidence),
        edges=grid_edges(study),
        cautions={
            tuned.method.name: tuned.model.cautions
            for tuned in study.tuned
            if isinstance(tuned.model, HasCautions)
        },
        warnings=(),
        level=evidence.level,
        seed=study.seed,
        versions={"mushstat": mushstat.__version__, "Python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
    )


def _sample(evidence: Evidence) -> Sample:
    blueprint, table = evidence.study.blueprint, evidence.study.table
    gaps = table.cases.count @ evidence.frame.isna().to_numpy()
    return Sample(
        formula=blueprint.formula.text,
        outcome=table.outcome,
        class_sizes=table.counts.sum(axis=0).tolist(),
        predictors=[predictor.column for predictor in blueprint.predictors],
        missing=dict(zip(evidence.frame.columns, gaps.tolist(), strict=True)),
        has_interactions=any(len(term) > 1 for term in blueprint.layout.terms),
        na_action=blueprint.na_action,
        notes=blueprint.notes,
        weights=blueprint.weights,
        groups=blueprint.groups,
        n_groups=None if table.cases.group is None else len(np.unique(table.cases.group)),
    )


def _performance(evidence: Evidence) -> Performance:
    fit = evidence.fit
    has_rivals = len(evidence.study.tuned) > 1
    return Performance(
        on_test=evidence.new is not None,
        metrics=evidence.metrics,
        confusion=evidence.confusion(),
        calibration=evidence.calibration(),
        rivals=evidence.rivals(evidence.study.metric),
        differences=fit.compare(evidence.cases, **evidence.options) if has_rivals else None,
        curves=evidence.curves(Fit.roc),
        areas=evidence.areas(),
    )


def _regression(evidence: Evidence) -> Regression | None:
    """The best model with tests of its coefficients, or else the best with coefficients."""
    linear = [tuned for tuned in evidence.study.tuned if isinstance(tuned.model, HasCoefficients)]
    if not linear or not evidence.study.blueprint.predictors:
        return None
    tuned = min(linear, key=lambda each: not each.method.likelihood)
    name = tuned.method.name
    glance = evidence.fit[name].glance().iloc[0] if tuned.method.likelihood else None
    ratios, study = rescaled(evidence.odds_ratios(tuned), _units(evidence)), evidence.study
    errors = describe_covariance(study) if tuned.method.likelihood else ""
    return Regression(name, ratios, glance, errors, few_groups_caution(study))


def _units(evidence: Evidence) -> dict[str, float]:
    """A unit for each number that is in no interaction, whose row would have to share it."""
    layout, counts = evidence.study.blueprint.layout, evidence.study.table.cases.count
    interacting = {layout.columns[s].name for term in layout.terms if len(term) > 1 for s in term}
    return {
        column.name: readable_unit(evidence.frame[column.name].to_numpy(float), counts)
        for column in layout.columns
        if column.coding is None and column.name not in interacting
    }
