"""An effect study's methods paragraph, and its appendix of coefficients and knots."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import pandas as pd

from mushstat.design.predictors import Predictor
from mushstat.formatting import fixed, ratio
from mushstat.formula.bases import BSpline, CubicRegressionSpline, Polynomial
from mushstat.inference.coefficients import describe_scale, reader_levels
from mushstat.inference.sampling import describe_covariance
from mushstat.report import wording
from mushstat.report.document import Block, Paragraph, Row, Table
from mushstat.report.effect_findings import EffectFindings
from mushstat.report.findings import Findings
from mushstat.report.layout import lay_out
from mushstat.report.sections import checks, methods, random_effects
from mushstat.report.sections.coefficients import MOST_TABULATED
from mushstat.report.wording import capital, counted, series

# The columns of ``glance`` that a reader may want, each with its name and decimals.
STATISTICS = {
    "r_squared": ("R²", 3),
    "adj_r_squared": ("adjusted R²", 3),
    "deviance": ("deviance", 1),
    "dispersion": ("dispersion", 3),
    "theta": ("theta", 3),
    "aic": ("AIC", 1),
}


def account(findings: Findings, effects: EffectFindings) -> list[Block]:
    """The paragraph, of the sentences that `SENTENCES` write."""
    sentences = (text for write in SENTENCES for text in write(effects))
    return [Paragraph(wording.prose(*sentences, methods.software(findings)))]


def _model(effects: EffectFindings) -> Iterator[str]:
    sample, label = effects.sample, effects.sample.label
    names = [label(name) for name in effects.variables]
    on = series(names) if 0 < len(names) <= 12 else counted(len(names), "variable")
    model = effects.tuned.method.title_for(sample.outcome)
    response = f"the logarithm of {label(sample.logged)}" if sample.logged else sample.shown.name
    if sample.outcome.kind == "classes":
        response = f"the {effects.scale.quantity} of {effects.subject}"
    yield (
        f"We used {model} to relate {response} to {on if names else 'an intercept alone'}, in "
        f"{counted(sample.n_cases, sample.unit)}."
    )
    if pairs := [" with ".join(map(label, own)) for own in effects.interactions]:
        yield f"The model included the interaction{'s' * (len(pairs) > 1)} of {series(pairs, 6)}."
    if sample.offset:
        offset = f"The logarithm of {sample.exposure}" if effects.is_rate else sample.offset
        yield f"{offset} was the offset."
    if precision := sample.blueprint.precision_weights:
        yield f"Cases were weighted by their precision, {label(precision)}."


def _forms(effects: EffectFindings) -> Iterator[str]:
    """How each number entered the model."""
    label, kinds = effects.sample.label, effects.kinds
    curved = [name for name, kind in kinds.items() if kind == "points"]
    for name in curved[:12]:
        forms = series(_form(predictor, effects) for predictor in effects.grid.readers[name])
        yield f"We entered {label(name)} as {forms}."
    if straight := [label(name) for name, kind in kinds.items() if kind == "slope"]:
        yield f"We took the effect{'s' * (len(straight) > 1)} of {series(straight, 12)} as linear."


def _form(predictor: Predictor, effects: EffectFindings) -> str:
    coding, label = predictor.column.coding, effects.sample.label(predictor.variable.name)
    own = effects.sample.label(effects.grid.reads(predictor)[0])
    if not isinstance(coding, Polynomial | BSpline | CubicRegressionSpline):
        forms = {own: "a linear term", f"{own}²": "its square", f"{own}³": "its cube"}
        return (forms | {f"log({own})": "its logarithm"}).get(label, label)
    of = "" if label == own else f" in {label}"
    if isinstance(coding, Polynomial):
        return f"a polynomial of degree {coding.width}{of}"
    is_natural = isinstance(coding, CubicRegressionSpline) or coding.natural
    kind = "natural cubic spline" if is_natural else f"B-spline of degree {coding.degree}"  # type: ignore[union-attr]
    return f"a {kind}{of} with {counted(coding.width, 'degree')} of freedom"


def _random(effects: EffectFindings) -> Iterator[str]:
    return random_effects.methods(effects.study, effects.tuned)


def _cases(effects: EffectFindings) -> Iterator[str]:
    sample = effects.sample
    for exclusion in sample.blueprint.exclusions:
        if exclusion.reason == "subset":
            yield f"The analysis was restricted to cases with {sample.spelt(exclusion.condition)}."
    yield methods.missing_values(sample)


def _survey(effects: EffectFindings) -> Iterator[str]:
    yield from effects.sample.design_notes()
    if effects.study.covariance == "design":
        freedom = counted(int(effects.glance["df_residual"]), "degree")
        yield f"The design left the model {freedom} of freedom."


def _estimates(effects: EffectFindings) -> Iterator[str]:
    if not effects.variables:
        return
    yield (
        f"Associations are given as {effects.scale.plural} with "
        f"{wording.confidence(effects.level)} Wald confidence intervals"
        + ", on Student's t" * ("df" in effects.coefficients)
        + "."
    )
    if effects.adjusted:
        yield "Crude estimates are from a model of each variable alone, in the same cases."
    if not effects.lines["variable"][~effects.lines["reference"]].is_unique:
        yield "A variable with several terms was tested by a joint Wald test."
    yield "P-values are two-sided, and not adjusted for multiplicity."


def _errors(effects: EffectFindings) -> Iterator[str]:
    yield describe_covariance(effects.study)


def _standardisation(effects: EffectFindings) -> Iterator[str]:
    if effects.adjusted:
        over = " and the random effects" * bool(effects.study.blueprint.formula.random)
        yield (
            f"We found each adjusted {effects.mean_name} by averaging the model's predictions over "
            f"the cases{over} (regression standardisation), and its interval by the delta method."
        )


def _checks(effects: EffectFindings) -> Iterator[str]:
    yield checks.described(effects.checks)


#: What writes the methods paragraph, in order. Each kind of model or design adds its own.
SENTENCES: tuple[Callable[[EffectFindings], Iterator[str]], ...] = (
    _model,
    _forms,
    _random,
    _cases,
    _survey,
    _estimates,
    _errors,
    _standardisation,
    _checks,
)


def appendix(findings: Findings) -> list[Block]:
    """What another analyst needs to rebuild the model: coefficients, knots, formula, versions."""
    if not (effects := findings.effects):
        return []
    blocks: list[Block] = [_coefficients(effects)] if len(effects.coefficients) else []
    # The methods of a prediction model end with these.
    provenance = [methods.provenance(findings)] * findings.is_effect_study
    return [*blocks, *_knots(effects), *provenance]


def _coefficients(effects: EffectFindings) -> Table:
    whole, study = effects.coefficients, effects.study
    table = whole.head(2 * MOST_TABULATED).reset_index()
    has_basis = any(c.coding and not c.levels for c in effects.sample.predictors)
    table["level"] = reader_levels(study, table)
    table["variable"] = table["variable"].map(effects.sample.label)
    is_cut = (table["variable"] == "Intercept") & (table["level"] != "")
    table["variable"] = table["variable"].mask(is_cut, "Cuts")
    keys = [name for name in ("class", "variable", "level") if name in table]
    shown = table.set_index(keys)[["estimate", "conf_low", "conf_high", "std_error", "p_value"]]
    shown = shown.assign(std_error=shown["std_error"].map(ratio, na_action="ignore"))
    shown.attrs = {"level": effects.level}
    laid_out = lay_out(shown, {})
    glance = effects.glance.drop(["deviance", "dispersion"] if "sigma" in effects.glance else [])
    figures = [
        f"{name} {fixed(glance[key], decimals)}"
        for key, (name, decimals) in STATISTICS.items()
        if pd.notna(glance.get(key))
    ]
    note = wording.prose(
        "CI, confidence interval; SE, standard error.",
        "The coefficients of a basis have no meaning one by one." * has_basis,
        f"The first {len(table):,} of {len(whole):,} are shown." * (len(table) < len(whole)),
        f"{capital('; '.join(figures))}." * bool(figures),
    )
    caption = f"The model's coefficients, as {describe_scale(study, effects.tuned)}."
    return replace(laid_out, caption=caption, note=note, header=["Term", *laid_out.header[1:]])


def _knots(effects: EffectFindings) -> Iterator[Table]:
    rows = []
    for column in effects.sample.predictors:
        if isinstance(column.coding, BSpline | CubicRegressionSpline):
            first, *inner, last = (f"{knot:.6g}" for knot in column.coding.knots)
            cells = [", ".join(inner) or "none", f"{first}, {last}"]
            rows.append(Row([effects.sample.label(column.name), *cells]))
    if rows:
        header = ["Variable", "Interior knots", "Boundary knots"]
        yield Table("The knots of the splines.", header, rows, text_columns=[1, 2])
