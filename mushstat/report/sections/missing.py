"""The section on multiple imputation: what was missing, what was drawn, and what it changed."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Ints
from mushstat.data.columns import is_factor, levels_of
from mushstat.data.dates import Dates
from mushstat.errors import MushstatError, held_warnings
from mushstat.formatting import count_and_share, percent, summary_formats
from mushstat.imputation.imputations import Imputations
from mushstat.inference.imputed import on_table
from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.effect_findings import EffectFindings
from mushstat.report.plots import response_plots
from mushstat.report.regression_table import lay_out_regression
from mushstat.report.sections.coefficients import MOST_TABULATED, extent, leading
from mushstat.report.sections.estimates import as_shown
from mushstat.report.wording import capital, counted, series
from mushstat.stats.weighted import weighted_mean, weighted_quantile, weighted_sd

MOST_LEVELS = 12
# Of the numbers with the most missing values.
MOST_DRAWN = 4
ASSUMPTION = (
    "The results assume that values are missing at random: that among cases alike in all that was "
    "observed, whether a value is missing does not depend on the value. The data cannot show this."
)


def imputation(effects: EffectFindings) -> list[Block]:
    """The counts and the assumption, observed beside imputed values, and the complete cases."""
    imputations = effects.study.imputations
    if imputations is None or not imputations.gaps:
        return []
    pictures = list(_histograms(effects, imputations))[:MOST_DRAWN]
    return [
        Paragraph(wording.prose(*_account(effects, imputations), ASSUMPTION)),
        _values(effects, imputations),
        *[Gallery(pictures)] * bool(pictures),
        *_complete_cases(effects, imputations),
    ]


def described(imputations: Imputations, label: Callable[[str], str]) -> str:
    """The sentences of a methods paragraph."""
    if not imputations.gaps:
        return ""
    blueprint = imputations.blueprint
    design = {
        "the sampling weights": blueprint.sampling_weights,
        "random effects for the strata": blueprint.strata,
        "random effects for the groups": blueprint.groups or blueprint.formula.random,
    }
    included = ["the outcome", "all the model's terms", *map(label, imputations.auxiliary)]
    included += [part for part, is_used in design.items() if is_used]
    return wording.prose(
        f"Assuming that they were missing at random, we imputed the missing values "
        f"{len(imputations.draws)} times, by chained equations that were compatible with the model "
        "(Bartlett and others 2015).",
        f"The imputation models included {series(included, 20)}.",
        "We pooled the estimates by Rubin's rules, with Barnard and Rubin's degrees of freedom.",
    )


def _account(effects: EffectFindings, imputations: Imputations) -> Iterator[str]:
    n_cases, unit = int(imputations.rows.cases.count.sum()), _unit(effects)
    yield (
        f"Of {counted(n_cases, unit)}, {imputations.n_incomplete:,} "
        f"({percent(imputations.n_incomplete / n_cases)}) lacked a value that the model needs."
    )
    yield (
        f"Each missing value was imputed {len(imputations.draws)} times, and the estimates are "
        "pooled over the completed tables."
    )
    information = effects.coefficients["missing_information"]
    if information.notna().any():
        yield f"At most {percent(information.max())} of a coefficient's information was missing."


def _unit(effects: EffectFindings) -> str:
    return "row" if effects.sample.has_trials else "case"


def _is_number(imputations: Imputations, name: str) -> bool:
    has_few = len(np.unique(imputations.observed(name)[0])) <= 2
    variables = (predictor.variable for predictor in imputations.blueprint.predictors)
    is_declared = any(v.declares_factor and v.columns == (name,) for v in variables)
    return not (is_factor(imputations.rows.columns[name]) or has_few or is_declared)


def _calendar(imputations: Imputations, name: str) -> Dates | None:
    dates = imputations.blueprint.dates(name)
    return dates if dates and not dates.are_durations else None


def _values(effects: EffectFindings, imputations: Imputations) -> Table:
    count, rows = imputations.rows.cases.count, []
    for name, where in imputations.gaps.items():
        n_missing = int(count[where].sum())
        label = effects.sample.label(name) + " (auxiliary)" * (name in imputations.auxiliary)
        rows.append(Row([label, count_and_share(n_missing, n_missing / count.sum())], "group"))
        imputed = imputations.imputed(name)
        both = [imputations.observed(name), (imputed, np.ones(len(imputed), dtype=np.int64))]
        column = imputations.rows.columns[name]
        if dates := _calendar(imputations, name):
            lines = _periods(dates, both)
        else:
            lines = _spreads(both) if _is_number(imputations, name) else _shares(column, both)
        rows += [Row([title, "", *cells], "member") for title, cells in lines]
    note = (
        f"Imputed values are those of all {len(imputations.draws)} imputations. They differ from "
        "the observed ones if the incomplete cases differ from the others."
        + " All are unweighted."
        * effects.sample.is_weighted
    )
    header = ["Variable", "Missing", "Observed", "Imputed"]
    return Table("Observed and imputed values.", header, rows, note)


def _spreads(both: list[tuple[Array, Ints]]) -> Iterator[tuple[str, list[str]]]:
    low, high = weighted_quantile(*both[0], [0.25, 0.75])
    moment, quantile = summary_formats(both[0][0], weighted_sd(*both[0]), high - low)
    yield "Mean (SD)", [f"{moment(weighted_mean(*b))} ({moment(weighted_sd(*b))})" for b in both]
    yield "Range", [f"{quantile(x.min())} to {quantile(x.max())}" for x, _ in both]


def _periods(dates: Dates, both: list[tuple[Array, Ints]]) -> Iterator[tuple[str, list[str]]]:
    days = [dates.clock(np.array([weighted_mean(x, n), x.min(), x.max()])).date for x, n in both]
    yield "Mean", [str(mean) for mean, _, _ in days]
    yield "Range", [f"{first} to {last}" for _, first, last in days]


def _shares(column: pd.Series, both: list[tuple[Array, Ints]]) -> Iterator[tuple[str, list[str]]]:
    shares = pd.DataFrame([pd.Series(n).groupby(x).sum() / n.sum() for x, n in both]).fillna(0)
    for value in shares.iloc[0].nlargest(MOST_LEVELS).index.sort_values():
        level = str(levels_of(column)[value]) if is_factor(column) else f"{value:.12g}"
        yield level, [percent(share) for share in shares[value]]


def _histograms(effects: EffectFindings, imputations: Imputations) -> Iterator[Picture]:
    for name in sorted(imputations.gaps, key=lambda name: -imputations.gaps[name].sum()):
        if _is_number(imputations, name):
            label, imputed = effects.sample.label(name), imputations.imputed(name)
            observed, counts = imputations.observed(name)
            if dates := _calendar(imputations, name):
                observed, imputed = (dates.clock(days).to_numpy() for days in (observed, imputed))
            draw = partial(response_plots.imputed, observed, counts, imputed, label)
            caption = f"Observed and imputed values of {label}."
            yield Picture(caption, f"Histograms of the observed and imputed {label}.", draw)


def _complete_cases(effects: EffectFindings, imputations: Imputations) -> Iterator[Block]:
    if not effects.variables or not imputations.n_incomplete:
        return
    n_complete = int(imputations.rows.cases.count[imputations.is_complete].sum())
    complete = _fit_complete(effects, imputations) if n_complete else None
    if complete is None:
        yield Paragraph("The complete cases are too few for the model to be fitted to them alone.")
        return
    # They take the crude estimates' place in the regression table.
    names = ["estimate", "conf_low", "conf_high", "p_value", "note"]
    pooled = effects.estimated(effects.tuned)
    both = pooled.assign(**{f"crude_{name}": complete[name] for name in names})
    table = leading(both, effects.ranked, 2 * MOST_TABULATED)
    kept = [f"{lead}{name}" for lead in ("crude_", "") for name in names[:3]]
    laid_out = lay_out_regression(as_shown(effects, table)[kept], {})
    titles = {"Crude": "Complete cases", "Adjusted": "Multiple imputation"}
    yield Table(
        capital(f"{effects.adjusted}{effects.scale.plural} for {effects.subject}, ")
        + f"from complete cases and from multiple imputation.{extent(table, both)}",
        laid_out.header,
        laid_out.rows,
        f"CI, confidence interval. Complete: {counted(n_complete, _unit(effects))}.",
        [titles.get(spanner, spanner) for spanner in laid_out.spanners],
    )


def _fit_complete(effects: EffectFindings, imputations: Imputations) -> pd.DataFrame | None:
    """The complete cases' estimates of the pooled model's own contrasts; None if there are none."""
    try:
        with held_warnings():
            return effects.estimated(on_table(effects.study, imputations.complete_cases()).selected)
    except MushstatError:
        return None
