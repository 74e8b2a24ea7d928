"""Tables with a row for each coefficient."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.design.matrix import MatrixColumn
from mushstat.errors import MushstatError, show, warn
from mushstat.inference.profiles import profile_intervals
from mushstat.inference.sampling import (
    describe_covariance,
    find_estimates,
    likelihood_model,
)
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.method import HasCoefficients, HasDummyCoefficients
from mushstat.outcomes.classes import Classes, Trials
from mushstat.outcomes.outcome import Outcome
from mushstat.resampling.study import Study, Tuned

TESTS = ["std_error", "statistic", "p_value", "conf_low", "conf_high"]
# By link, what coefficients measure, given the word for a mean and what it is the mean of.
SCALES = {
    "logit": "log odds of {1}",
    "probit": "probits of the {0} of {1}",
    "cloglog": "log cumulative hazards of {1}",
    "log": "logarithms of the {0} of {1}",
    "identity": "changes in the {0} of {1}",
    "inverse": "changes in one over the {0} of {1}",
}


def coefficient_values(study: Study, tuned: Tuned) -> pd.Series | pd.DataFrame:
    """The coefficients by term, with a column for each class if the model is multinomial."""
    columns, values = _read(tuned)
    terms = pd.Index([column.name for column in columns], name="term")
    if values.ndim == 1:
        return pd.Series(values, terms, name="estimate", copy=True)
    assert isinstance(study.table.outcome, Classes)
    classes = study.table.outcome.classes[-values.shape[1] :]
    return pd.DataFrame(values, terms, pd.Index(classes, name="class"), copy=True)


def coefficient_table(
    study: Study, tuned: Tuned, interval: str = "wald", level: float = 0.95
) -> pd.DataFrame:
    """Each coefficient with its Wald test and interval, which are NaN without a likelihood."""
    table = _labelled_estimates(study, tuned)
    if not tuned.method.likelihood:
        return table.assign(**dict.fromkeys(TESTS, np.nan))
    if interval == "profile" and study.table.cases.design:
        raise MushstatError(
            "Profile intervals rest on likelihood ratios, which have no meaning under a survey "
            "design. Use interval='wald'."
        )
    if interval == "profile":
        study.refuse_pooled("likelihood to profile", "Use interval='wald'")
    if interval == "profile" and study.covariance != "model":
        raise MushstatError(
            "Profile intervals take the cases as independent and the model as right, and this "
            "fit's errors are robust. Use interval='wald', or fit with covariance='model'."
        )
    tests = wald_tests(find_estimates(study, tuned), np.eye(len(table)), level)
    fit = likelihood_model(tuned).fit
    if interval == "profile" and fit.x.random:
        raise MushstatError(
            "A mixed model has no profile intervals. Use interval='wald', or for a "
            "likelihood-ratio test, mushstat.anova on the fits with and without the term."
        )
    if interval == "profile" and fit.is_on_boundary:
        raise MushstatError(
            "The fit is on the boundary, where the likelihood-ratio test does not hold. Use "
            f"link={study.table.outcome.family.safe_link!r}."
        )
    # A linear model's t intervals are exact, and are those that its F test gives.
    if interval == "profile" and fit.dispersion > 0 and not study.table.outcome.family.is_linear:
        tests[["conf_low", "conf_high"]] = profile_intervals(fit, level)
    return pd.concat([table, tests.set_axis(table.index)], axis=1)


def wald_tests(estimates: Estimates, combinations: Floats, level: float) -> pd.DataFrame:
    """The `TESTS` of combinations of the coefficients, with ``df`` if they are Student's."""
    values, errors = estimates.combine(combinations), estimates.errors(combinations)
    statistic = values / np.where(errors.std_error > 0, errors.std_error, np.nan)
    columns = errors.std_error, statistic, errors.p_values(statistic), *errors.limits(values, level)
    table = pd.DataFrame(dict(zip(TESTS, columns, strict=True)))
    if estimates.covariance.is_student:
        table.insert(2, "df", errors.df)
    further = estimates.covariance.diagnostics(combinations @ estimates.to_coefficients)
    return table.assign(
        **{c: np.where(errors.std_error > 0, v, np.nan) for c, v in further.items()}
    )


def check_ratios(outcome: Outcome) -> None:
    """Warn if the exponentials of the coefficients are no ratios."""
    link = outcome.family.link.name
    if "log" not in link and not (link == "identity" and outcome.name.startswith("log(")):
        warn(
            f"Under the {link} link the coefficients are not logarithms, so their exponentials "
            "are no ratios. Leave out exponentiate, and use effects() for ratios."
        )


def exponentiated(table: pd.DataFrame) -> pd.DataFrame:
    """Estimates and intervals as ratios; standard errors stay as they are, as in broom."""
    with np.errstate(over="ignore"):
        return table.assign(**{c: np.exp(table[c]) for c in ("estimate", "conf_low", "conf_high")})


def reader_levels(study: Study, table: pd.DataFrame) -> pd.Series:
    """A `coefficient_table`'s levels, with a curve's pieces marked so as not to read as values."""
    columns = (predictor.column for predictor in study.blueprint.predictors)
    curves = {column.name for column in columns if column.coding and not column.levels}
    return table["level"].mask(table["variable"].isin(curves), "basis " + table["level"])


def labelled_terms(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """A `coefficient_table` for reading: a term whose variable has a label is called by that."""
    blueprint, names = study.blueprint, {}
    bare = replace(blueprint, labels={})
    terms, levels = table.index.get_level_values("term"), reader_levels(study, table)
    for term, variable, level in zip(terms, table["variable"], levels, strict=True):
        if (label := blueprint.label(variable)) != bare.label(variable):
            names[term] = f"{label}: {level}" if level else label
    return table.rename(index=names, level="term")


def covariance_table(study: Study, tuned: Tuned) -> pd.DataFrame:
    """The coefficients' covariance matrix, NaN for those that have no standard error."""
    index = _labelled_estimates(study, tuned).index
    return pd.DataFrame(find_estimates(study, tuned).vcov(), index, index)


def _read(tuned: Tuned) -> tuple[tuple[MatrixColumn, ...], Floats]:
    if isinstance(tuned.model, HasDummyCoefficients):
        return tuned.model.dummy_coefficients()
    assert isinstance(tuned.model, HasCoefficients)
    return tuned.model.coefficients()


def _labelled_estimates(study: Study, tuned: Tuned) -> pd.DataFrame:
    columns, _ = _read(tuned)
    values = coefficient_values(study, tuned)
    labels = pd.DataFrame(
        {"variable": [c.term for c in columns], "level": [c.level for c in columns]}, values.index
    )
    if isinstance(values, pd.Series):
        return labels.assign(estimate=values.to_numpy())
    blocks = {label: labels.assign(estimate=block.to_numpy()) for label, block in values.items()}
    return pd.concat(blocks, names=["class"])


def shown_outputs(outcome: Outcome) -> range:
    """Which of a model's outputs tables show: the mean, the event's risk, or every class's."""
    if isinstance(outcome, Classes) and outcome.positive is not None:
        return range(outcome.positive, outcome.positive + 1)
    return range(outcome.width)


def describe_scale(study: Study, tuned: Tuned) -> str:
    """What the coefficients measure, as a phrase."""
    outcome, values = study.table.outcome, coefficient_values(study, tuned)
    outcome = replace(outcome, name=study.blueprint.label(outcome.name))
    if not isinstance(outcome, Classes) or outcome.width == 2:
        is_risk = isinstance(outcome, Classes)
        of = f"{outcome.name} = {show(outcome.event)}" if is_risk else outcome.name
        of = show(outcome.event) if isinstance(outcome, Trials) else of
        return SCALES[outcome.family.link.name].format("risk" if is_risk else "mean", of)
    if isinstance(values, pd.Series):
        return f"log odds of a higher {outcome.name}, then the cuts"
    if len(values.columns) < len(outcome.classes):
        return f"log odds of each class against {outcome.name} = {show(outcome.classes[0])}"
    return f"log probabilities of each class of {outcome.name}, up to a constant"


def describe_errors(study: Study, tuned: Tuned) -> list[str]:
    """Sentences on how far the standard errors and tests can be trusted."""
    notes = []
    if likelihood_model(tuned).fit.firth and study.covariance == "model":
        others = "" if study.imputations else ": see anova() and interval='profile'"
        notes.append(f"Wald tests are rough in sparse data{others}.")
    if sentence := describe_covariance(study):
        notes.append(sentence)
    return notes
