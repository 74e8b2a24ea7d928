"""A coefficient table as R's ``summary`` prints it."""

import math
from collections.abc import Collection, Hashable, Iterator

import pandas as pd

from mushstat.design.blueprint import Blueprint
from mushstat.inference.random_effects import (
    describe_estimation,
    group_counts,
    reader_names,
    variance_components,
)
from mushstat.methods.linear.covariance import Test
from mushstat.methods.mixed.regression import MixedRegression
from mushstat.report.text import aligned

STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"
HEADER = ["", "Estimate", "Std. Error", "z value", "Pr(>|z|)"]
STUDENT_HEADER = [*HEADER[:3], "t value", "df", "Pr(>|t|)"]
MOST_PENALISED = 40


def likelihood_text(
    table: pd.DataFrame, scale: str, aliased: Collection[Hashable], notes: list[str], shows_df: bool
) -> str:
    """The coefficients with their tests.

    Parameters
    ----------
    table
        As ``tidy`` gives.
    scale
        What the coefficients measure.
    aliased
        Labels in the table's index. Any other estimate that is not finite is separated.
    notes
        Lines to print under the table.
    shows_df
        Whether Student's tests each show their degrees of freedom, which groups make differ.
    """
    undefined = f" ({len(aliased)} not defined because of singularities)" if aliased else ""
    header = STUDENT_HEADER if "df" in table else HEADER
    header = [name for name in header if shows_df or name != "df"]
    rows, marks = [header], [""]
    for label, row in table.iterrows():
        marks.append("aliased" if label in aliased else _mark(row["estimate"], row["p_value"]))
        numbers = [
            _number(row["estimate"]),
            _number(row["std_error"]),
            _number(row["statistic"], 3),
            *([_number(row["df"], 1)] if "df" in header else []),
        ]
        rows.append([_name(label), *numbers, _p_value(row["p_value"])])
    printed = aligned(rows, "<".ljust(len(rows[0]), ">"))
    marked = (f"{a} {b}".rstrip() for a, b in zip(printed, marks, strict=True))
    lines = [f"Coefficients, as {scale}:{undefined}", *marked, "---", LEGEND]
    return "\n".join([*lines, *notes])


def penalised_text(table: pd.DataFrame, scale: str) -> str:
    """The coefficients that a penalty has left, the largest if they are many."""
    nonzero = table.loc[table["estimate"] != 0, "estimate"]
    shown = nonzero[nonzero.abs().rank(method="first", ascending=False) <= MOST_PENALISED]
    rows = [HEADER[:2], *([_name(label), _number(value)] for label, value in shown.items())]
    lines = [f"Non-zero coefficients ({len(nonzero):,} of {len(table):,}), as {scale}:"]
    lines += aligned(rows, "<>")
    if len(shown) < len(nonzero):
        lines.append(f"These are the {len(shown)} largest; coef() gives them all.")
    return "\n".join(
        [*lines, "The penalty shrinks them, so they have no standard errors or tests."]
    )


def linear_fit_text(glance: pd.DataFrame, test: Test) -> str:
    """The closing lines of a linear model's summary, given its `glance` and its F test."""
    row, is_centred = glance.iloc[0], glance.attrs["r_squared"] == "centred"
    name = "Multiple R-squared" if is_centred else "Uncentred R-squared (no intercept)"
    plain, adjusted = _number(row["r_squared"]), _number(row["adj_r_squared"])
    sigma, df = f"{row['sigma']:.4g}".replace("nan", "NA"), row["df_residual"]
    lines = [
        f"Residual standard error: {sigma} on {df:.0f} degrees of freedom",
        f"{name}: {plain},  Adjusted R-squared: {adjusted}",
    ]
    return "\n".join([*lines, *_f_test(test)])


def survey_fit_text(glance: pd.DataFrame, test: Test) -> str:
    """The closing lines of a summary under a survey design, given the Wald test of all terms."""
    row = glance.iloc[0]
    lines = [f"Weighted R-squared: {_number(row['r_squared'])}"] if "r_squared" in row else []
    if "theta" in row:
        lines.append(f"Theta: {_number(row['theta'])}")
    closing = "AIC and likelihood ratios have no meaning under a survey design; see anova()."
    return "\n".join([*lines, *_f_test(test), closing])


def _f_test(test: Test) -> Iterator[str]:
    if not math.isnan(test.p_value) and math.isfinite(test.df_denominator):
        yield (
            f"F-statistic: {test.statistic:.4g} on {test.df} and "
            f"{round(test.df_denominator, 1):.12g} DF,  p-value: {_p_value(test.p_value)}"
        )


def deviance_text(glance: pd.DataFrame, family: str) -> str:
    """The closing lines of any other model's summary."""
    row = glance.iloc[0]
    lines = list(_deviances(row))
    if "dispersion" in row:
        dispersion = _number(row["dispersion"])
        lines.insert(0, f"(Dispersion parameter for the {family} family taken to be {dispersion})")
    if "theta" in row:
        lines.append(
            f"Theta: {_number(row['theta'])},  Std. Error: {_number(row['theta_std_error'])}"
        )
    return "\n".join(lines)


def mixed_text(
    fit: MixedRegression, blueprint: Blueprint, coefficients: str, glance: pd.DataFrame
) -> str:
    """A mixed model's summary as lme4 lays it out, given the text of its fixed effects."""
    row, names = glance.iloc[0], reader_names(fit, blueprint)
    components = variance_components(fit).replace({"group": names, "term": names})
    criterion = "REML criterion" if fit.is_restricted else "Deviance"
    figures = {
        criterion: "deviance",
        "Log likelihood": "log_likelihood",
        "AIC": "aic",
        "BIC": "bic",
    }
    pairs = components.filter(like="correlation").dropna(axis="columns", how="all").columns
    rows = [["Groups", "Name", "Variance", "Std.Dev.", *["Corr"] * len(pairs)]]
    for _, each in components.iterrows():
        correlations = ("" if math.isnan(r) else _number(r, 2) for r in each[pairs])
        spreads = map(_number, (each["variance"], each["std_dev"]))
        rows.append([each["group"], each["term"], *spreads, *correlations])
    groups = "; ".join(f"{names[name]}, {n:,}" for name, n in group_counts(fit).items())
    others = {"Intraclass correlation": row["icc"], "Theta": row.get("theta", math.nan)}
    lines = [
        f"Mixed model fitted by {describe_estimation(fit)}.",
        glance.attrs.get("note")
        or ",  ".join(f"{name}: {_number(row[column], 2)}" for name, column in figures.items()),
        "\nRandom effects:",
        *map(str.rstrip, aligned(rows, "<<".ljust(len(rows[0]), ">"))),
        f"Number of obs: {fit.n_cases:,}, groups: {groups}",
        *(f"{name}: {_number(value)}" for name, value in others.items() if not math.isnan(value)),
        "\n" + coefficients.replace("Coefficients", "Fixed effects", 1),
        *["Degrees of freedom are Satterthwaite's."] * fit.is_restricted,
    ]
    return "\n".join(lines)


def _deviances(statistics: pd.Series) -> Iterator[str]:
    for name, deviance, df in [
        ("    Null", statistics["null_deviance"], statistics["df_null"]),
        ("Residual", statistics["deviance"], statistics["df_residual"]),
    ]:
        decimals = ".4g" if statistics["null_deviance"] < 1 else ".2f"
        width = len(f"{statistics['null_deviance']:{decimals}}")
        yield f"{name} deviance: {deviance:{width}{decimals}}  on {df:.0f}  degrees of freedom"
    yield f"AIC: {_number(statistics['aic'], 2)}"


def _name(label: Hashable) -> str:
    return ": ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _mark(estimate: float, p_value: float) -> str:
    if not math.isfinite(estimate):
        return "separated"
    return next((stars for bound, stars in STARS if p_value < bound), "")


def _number(value: float, decimals: int = 4) -> str:
    if not math.isfinite(value):
        return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    # A slope in small units would lose its digits; a z value near 0 has none to lose.
    is_plain = decimals < 4 or value == 0 or 1e-3 <= abs(value) < 1e6
    return f"{value:z.{decimals}f}" if is_plain else f"{value:.3e}"


def _p_value(value: float) -> str:
    if math.isnan(value):
        return "NA"
    return "<2e-16" if value < 2e-16 else f"{value:.2e}" if value < 1e-4 else f"{value:.4f}"
