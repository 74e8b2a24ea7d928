"""What a report says of a mixed model's random part: its section, and its sentences elsewhere."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from mushstat.formatting import fixed, ratio
from mushstat.inference import random_effects
from mushstat.methods.mixed.regression import MixedRegression
from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.findings import Findings
from mushstat.report.plots import row_plots
from mushstat.report.wording import counted, series
from mushstat.resampling.study import Study, Tuned

MOST_PLOTS = 4


def variation(findings: Findings) -> list[Block]:
    """How much the groups differ, the table of variances, and the groups' own effects."""
    if (fit := random_effects.mixed_fit(findings.study.selected)) is None:
        return []
    names = random_effects.reader_names(fit, findings.study.blueprint)
    pairs = [(term.group, effect.name) for term in fit.x.random for effect in term.effects]
    tables = (random_effects.one_effect(fit, *pair, findings.level) for pair in pairs[:MOST_PLOTS])
    pictures = [_plot(table, names, findings.level) for table in tables if table["estimate"].any()]
    blocks: list[Block] = [Paragraph(wording.prose(*_reading(fit))), _table(fit, names)]
    return [*blocks, Gallery(pictures)] if pictures else blocks


def _reading(fit: MixedRegression) -> Iterator[str]:
    yield "Each group has effects of its own, and the table gives how widely these vary."
    is_linear = fit.asked_family.is_linear
    if not np.isnan(icc := random_effects.intraclass_correlation(fit)):
        scale = "" if is_linear else f", on the {fit.asked_family.link.name} scale"
        yield (
            f"The intraclass correlation is {fixed(icc, 2)}: that share of the variance which the "
            f"predictors leave lies between groups{scale}."
        )
    if not is_linear:
        yield "The model's estimates compare cases whose groups have the same effects."


def _table(fit: MixedRegression, names: dict[str, str]) -> Table:
    table, sizes = random_effects.variance_components(fit), random_effects.group_counts(fit)
    has_correlations = bool(table["correlation"].notna().any())
    rows = [
        Row(
            [
                names.get(row["group"], row["group"]),
                names.get(row["term"], ""),
                f"{sizes[row['group']]:,}" if row["term"] else "",
                ratio(row["std_dev"]) if row["std_dev"] else "0",
                "" if pd.isna(row["correlation"]) else fixed(row["correlation"], 2),
            ][: 4 + has_correlations]
        )
        for row in table.to_dict("records")
    ]
    note = f"SD, standard deviation, {random_effects.describe_scale(fit)}."
    note += " A correlation is with the first effect of its term." * has_correlations
    header = ["Grouping", "Effect", "Groups", "SD", "Correlation"][: 4 + has_correlations]
    return Table("The random effects.", header, rows, note, text_columns=[1])


def _plot(table: pd.DataFrame, names: dict[str, str], level: float) -> Picture:
    term, group = names[table.attrs["term"]], names[table.attrs["group"]]
    effect = "intercept" if term == "Intercept" else f"effect of {term}"
    what = f"The {effect} in each group of {group}, less the average"
    caption = f"{what}, with its {wording.interval(level)}."
    return Picture(caption, f"{what}, in order.", partial(row_plots.random_effects, table))


def groups(study: Study) -> str:
    """A sentence on how many groups there are; empty without random terms."""
    sizes = {term.group: len(term.labels) for term in study.blueprint.layout.random}
    each = (f"{counted(n, 'group')} by {study.blueprint.label(g)}" for g, n in sizes.items())
    return f"The cases come from {series(each)}." if sizes else ""


def methods(study: Study, tuned: Tuned) -> Iterator[str]:
    """The sentences of a methods paragraph on the random terms and the fitting."""
    if (fit := random_effects.mixed_fit(tuned)) is None:
        return
    terms, label = [], study.blueprint.label
    for term in fit.x.random:
        slopes = list(dict.fromkeys(label(each.term) for each in term.effects if each.sources))
        parts = ["a random intercept"] * (not term.effects[0].sources)
        parts += [f"a random effect of {name}" for name in slopes]
        together = ", allowed to correlate," * (len(term.effects) > 1)
        terms.append(f"{series(parts)}{together} for each {label(term.group)}")
    yield f"The model had {'; and '.join(dict.fromkeys(terms))}."
    yield f"It was fitted by {random_effects.describe_estimation(fit)}."
    if fit.is_restricted:
        yield "Tests and intervals used Satterthwaite's degrees of freedom."
