"""The closing section: a methods paragraph for a paper, and what is needed to run it again."""

import platform
from importlib.metadata import version

from mushstat.evaluation.predictions import describe_folds
from mushstat.report import wording
from mushstat.report.document import Block, Facts, Paragraph
from mushstat.report.findings import Findings
from mushstat.report.sample import Sample
from mushstat.report.sections import missing, random_effects
from mushstat.report.sections.models import blending, selection
from mushstat.report.wording import counted, metric_name, series

LIBRARIES = (
    "numpy",
    "pandas",
    "scipy",
    "numba",
    "patsy",
    "scikit-learn",
    "lightgbm",
    "pingouin",
    "matplotlib",
)
MISSING_VALUES = {
    "keep": "Missing values formed a level of their own in unordered categorical predictors; in "
    "any others they were replaced by the median and marked by an indicator.",
    "impute": "Missing values were replaced by the mode or median, and predictors that were over "
    "half missing were dropped.",
    "omit": "Only complete cases were used.",
}


def account(findings: Findings) -> list[Block]:
    """The paragraph, then the formula, seed and versions."""
    sentences = [
        *_data(findings.sample),
        *_fitting(findings),
        *random_effects.methods(findings.study, findings.study.selected),
        wording.recalibration(findings.study),
        *_assessment(findings),
        *_interpretation(findings),
        software(findings),
    ]
    return [Paragraph(wording.prose(*sentences)), provenance(findings)]


def software(findings: Findings) -> str:
    """The sentence that ends a methods paragraph."""
    return f"The analysis used mushstat {findings.version} in Python {platform.python_version()}."


def provenance(findings: Findings) -> Facts:
    """The formula, seed and versions."""
    versions = {"mushstat": findings.version, "Python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    return Facts(
        [
            ("Formula", findings.sample.blueprint.formula.text),
            ("Seed", str(findings.study.seed)),
            ("Versions", ", ".join(f"{name} {number}" for name, number in versions.items())),
        ]
    )


def missing_values(sample: Sample) -> str:
    """A sentence on what was done about them; empty if there were none."""
    if sample.imputations:
        return missing.described(sample.imputations, sample.label)
    reasons = {exclusion.reason for exclusion in sample.blueprint.exclusions}
    # A predictor that was dropped for its gaps is no longer among the sample's.
    is_filled = sample.missing.any() or any("half missing" in n for n in sample.blueprint.notes)
    if is_filled and sample.blueprint.na_action != "omit":
        return MISSING_VALUES[sample.blueprint.na_action]
    return MISSING_VALUES["omit"] * bool(reasons & {"missing", "response"})


def _data(sample: Sample) -> list[str]:
    outcome = sample.shown
    kind = f"{outcome.width:,} classes"
    if outcome.event is not None:
        kind = f"positive class {wording.quoted(outcome.event)}"
    elif outcome.kind != "classes":
        family = outcome.family.name.replace("_", " ").replace("poisson", "Poisson")
        kind = f"{family.replace('quasi', 'quasi-')} family, {outcome.family.link.name} link"
    names = [sample.label(column.name) for column in sample.predictors]
    predictors = series(names) if 0 < len(names) <= 8 else counted(len(names), "predictor")
    interactions = ", with interactions," if sample.has_interactions else ""
    return [
        f"We modelled {wording.quoted(outcome.name)} ({kind}) on {predictors}{interactions} "
        f"in {counted(sample.n_cases, 'case')}.",
        *sample.design_notes(),
        *sample.scale_notes(),
        missing_values(sample),
    ]


def _fitting(findings: Findings) -> list[str]:
    study = findings.study
    settings = wording.settings(study.selected.params)
    model = findings.the(findings.method) + (f" ({settings})" if settings else "")
    if findings.n_candidates == 1:
        return [f"We used {model}."]
    metric = wording.mean_of(study.metric).replace("AUC", "area under the ROC curve (AUC)")
    methods = series(findings.the(t.method.name) for t in study.tuned if not t.method.members)
    return [
        f"We fitted {methods}, and compared {findings.n_candidates:,} "
        f"candidate models by their {metric} in {_resampling(findings)}.",
        selection(study),
        *blending(findings),
        f"The selected model, {model}, was refitted to all of these cases.",
    ]


def _resampling(findings: Findings) -> str:
    groups = findings.sample.blueprint.groups
    together = (
        f", with the cases of each {findings.sample.label(groups)} kept together" if groups else ""
    )
    return describe_folds(findings.study) + together


def _assessment(findings: Findings) -> list[str]:
    scored = findings.performance
    if scored is None:
        return []
    facts = scored.metrics.attrs
    test_set = "test set" if scored.overlap else "separate test set"
    basis = f"on a {test_set} of {counted(facts['n_cases'], 'case')}{scored.overlap}"
    if not scored.on_test and findings.study.n_choices > 1:
        basis = (
            "from the out-of-fold predictions, with a bootstrap correction for the optimism of "
            "having chosen the model on them"
        )
    elif not scored.on_test:
        basis = f"by {_resampling(findings)}"
    rule = "measures were averaged over classes, each against the rest"
    if findings.sample.outcome.kind != "classes":
        rule = f"it was set against {findings.sample.guess}"
    elif facts["threshold"] is not None:
        rule = f"a case was called positive at a probability of {facts['threshold']:.3g} or more"
    sentences = [
        f"Performance was estimated {basis}; {rule}.",
        f"The {wording.confidence(findings.level)} confidence intervals (CI) rest on "
        f"{facts['interval']}.",
    ]
    if scored.at_chosen_cut_off:
        sentences.append("A second cut-off was chosen to maximise Youden's J out of fold.")
    sentences.append(
        "Calibration was assessed by regressing the outcome on its prediction and by a lowess curve"
        + ", and usefulness by net benefit" * (findings.sample.outcome.event is not None)
        + "."
    )
    if scored.differences is not None:
        test = wording.test_name(scored.differences.attrs["test"])
        sentences.append(f"Methods were compared by {test}, with Holm's adjustment.")
    return sentences


def _interpretation(findings: Findings) -> list[str]:
    sentences = []
    if findings.permutation is not None:
        loss = metric_name(findings.permutation.attrs["metric"])
        sentences.append(
            f"A predictor's importance was the rise in the held-out {loss} when its values were "
            "permuted."
        )
    if (regression := findings.regression) is not None:
        kind = "are penalised" if regression.glance is None else "have Wald intervals"
        figures = wording.capital(findings.sample.scale.plural)
        sentences.append(f"{figures} are from {findings.the(regression.method)}, and {kind}.")
        if regression.errors:
            sentences.append(regression.errors)
    return sentences
