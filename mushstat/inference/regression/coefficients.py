"""Tables with a row for each coefficient."""

import numpy as np
import pandas as pd
from scipy import special

from mushstat.arrays import Floats
from mushstat.design.matrix import MatrixColumn
from mushstat.errors import MushstatError, show
from mushstat.inference.regression.covariance import (
    Covariance,
    likelihood_model,
    model_covariance,
    normal_limits,
)
from mushstat.inference.regression.profiles import profile_intervals
from mushstat.methods.contract import HasCoefficients, HasDummyCoefficients
from mushstat.tuning.result import Study, Tuned

TESTS = ["std_error", "statistic", "p_value", "conf_low", "conf_high"]
FEW_GROUPS = 30


def estimates(study: Study, tuned: Tuned) -> pd.Series | pd.DataFrame:
    """The coefficients by term, with a column for each class if the model is multinomial."""
    columns, values = _read(tuned)
    terms = pd.Index([column.name for column in columns], name="term")
    if values.ndim == 1:
        return pd.Series(values, terms, name="estimate", copy=True)
    classes = study.table.response.classes[-values.shape[1] :]
    return pd.DataFrame(values, terms, pd.Index(classes, name="class"), copy=True)


def coefficient_table(
    study: Study, tuned: Tuned, interval: str = "wald", level: float = 0.95
) -> pd.DataFrame:
    """Each coefficient with its Wald test and interval, which are NaN without a likelihood."""
    table = _labelled_estimates(study, tuned)
    if not tuned.method.likelihood:
        return table.assign(**dict.fromkeys(TESTS, np.nan))
    model = likelihood_model(tuned)
    covariance = model_covariance(study, model)
    table[TESTS] = wald_tests(covariance, np.eye(len(table)), model.fit.estimates, level)
    if interval == "profile":
        if study.blueprint.groups is not None:
            raise MushstatError(
                "Profile intervals take the cases as independent, and this fit has groups="
                f"{study.blueprint.groups!r}. Use interval='wald', which is cluster-robust."
            )
        table[["conf_low", "conf_high"]] = profile_intervals(model.fit, level)
    return table


def wald_tests(
    covariance: Covariance, combinations: Floats, values: Floats, level: float
) -> Floats:
    """The columns of `TESTS` for combinations of the coefficients, whose estimates are `values`."""
    errors = covariance.std_errors(combinations @ covariance.fit.to_coefficients)
    errors = np.where(np.isfinite(values), errors, np.nan)
    z = values / errors
    p_values = 2 * special.ndtr(-np.abs(z))
    return np.column_stack([errors, z, p_values, *normal_limits(values, errors, level)])


def exponentiated(table: pd.DataFrame) -> pd.DataFrame:
    """Estimates and intervals as odds ratios; standard errors stay as they are, as in broom."""
    with np.errstate(over="ignore"):
        return table.assign(**{c: np.exp(table[c]) for c in ("estimate", "conf_low", "conf_high")})


def covariance_table(study: Study, tuned: Tuned) -> pd.DataFrame:
    """The coefficients' covariance matrix, NaN for those that have no standard error."""
    table, model = coefficient_table(study, tuned), likelihood_model(tuned)
    root = model.fit.to_coefficients @ model_covariance(study, model).root
    has_error = table["std_error"].notna().to_numpy()
    matrix = np.where(np.outer(has_error, has_error), root @ root.T, np.nan)
    return pd.DataFrame(matrix, table.index, table.index)


def _read(tuned: Tuned) -> tuple[tuple[MatrixColumn, ...], Floats]:
    if isinstance(tuned.model, HasDummyCoefficients):
        return tuned.model.dummy_coefficients()
    assert isinstance(tuned.model, HasCoefficients)
    return tuned.model.coefficients()


def _labelled_estimates(study: Study, tuned: Tuned) -> pd.DataFrame:
    columns, _ = _read(tuned)
    values = estimates(study, tuned)
    labels = pd.DataFrame(
        {"variable": [c.term for c in columns], "level": [c.level for c in columns]}, values.index
    )
    if isinstance(values, pd.Series):
        return labels.assign(estimate=values.to_numpy())
    blocks = {label: labels.assign(estimate=block.to_numpy()) for label, block in values.items()}
    return pd.concat(blocks, names=["class"])


def describe_scale(study: Study, tuned: Tuned) -> str:
    """What the coefficients measure, as a phrase."""
    response, values = study.table.response, estimates(study, tuned)
    if response.positive is not None:
        return f"log odds of {response.name} = {show(response.event)}"
    if isinstance(values, pd.Series):
        return f"log odds of a higher {response.name}, then the cuts"
    if len(values.columns) < len(response.classes):
        return f"log odds of each class against {response.name} = {show(response.classes[0])}"
    return f"log probabilities of each class of {response.name}, up to a constant"


def describe_errors(study: Study, tuned: Tuned) -> list[str]:
    """Sentences on how far the standard errors and tests can be trusted."""
    notes = []
    if likelihood_model(tuned).fit.firth:
        notes.append("Wald tests are rough in sparse data: see anova() and interval='profile'.")
    if study.table.cells.group is not None:
        n_groups = len(np.unique(study.table.cells.group))
        notes.append(
            f"Standard errors are cluster-robust, over {n_groups:,} groups of "
            f"{study.blueprint.groups}."
            + " With so few, they tend to be too small."
            * (n_groups < FEW_GROUPS)
        )
    return notes
