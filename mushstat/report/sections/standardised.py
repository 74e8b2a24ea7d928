"""The sections on standardised risks and means: their curves, and their table."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from math import prod
from typing import Any

import pandas as pd

from mushstat.formatting import (
    UNDEFINED,
    Format,
    estimate_format,
    fixed,
    percent,
    ratio_format,
    with_span,
)
from mushstat.inference.values import stratum_values
from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.effect_findings import MOST_LEVELS, SPAN, EffectFindings
from mushstat.report.plots import effect_plots
from mushstat.report.regression_table import REFERENCE
from mushstat.report.wording import capital, quoted, series

MOST_FIGURES = 8
MOST_SERIES = 8
MOST_CLASSES = 8


def curves_heading(effects: EffectFindings) -> str:
    """``Curves and interactions``, or whichever of the two the model has."""
    has = {"curves": "points" in effects.kinds.values(), "interactions": effects.interactions}
    return capital(series(name for name, is_there in has.items() if is_there))


def curves(effects: EffectFindings) -> list[Block]:
    """A figure for each interaction, and for each other number that is no straight line."""
    joined = {name for names in effects.interactions for name in names}
    alone = [(name,) for name, kind in effects.kinds.items() if kind == "points"]
    wanted = [*effects.interactions, *(names for names in alone if names[0] not in joined)]
    pictures = list(
        islice((p for names in wanted for p in _pictures(effects, names)), MOST_FIGURES + 1)
    )
    if not pictures:
        return []
    text = _meaning(effects)
    if len(pictures) > MOST_FIGURES:
        text += f" The first {MOST_FIGURES} are drawn."
    return [Paragraph(text), Gallery(pictures[:MOST_FIGURES])]


def _pictures(effects: EffectFindings, names: tuple[str, ...]) -> Iterator[Picture]:
    """Along a number if there is one, with a series for each level of the other variables."""
    sample = effects.sample
    name, *by = sorted(names, key=lambda each: effects.kinds[each] == "levels")
    n_values, *sizes = (len(stratum_values(effects.grid, each).values) for each in (name, *by))
    if n_values > MOST_LEVELS or prod(sizes) > MOST_SERIES or sample.outcome.width > MOST_CLASSES:
        return
    table = effects.standardised(name, None, tuple(by), effect_plots.CURVE_STEPS)
    parts = {effects.quantity: table}
    if by and sample.outcome.width > 2:
        classes = table.groupby(level=0, sort=False)
        parts = {f"probability of {quoted(label)}": own.droplevel(0) for label, own in classes}
    for quantity, part in parts.items():
        text = capital(f"{effects.adjusted}{quantity} by {series(map(sample.label, (name, *by)))}")
        caption = f"{text}, with {wording.interval(effects.level)}."
        if pd.notna(p_value := effects.interactions.get(names)):
            caption += f" Test of interaction: {wording.p_is(p_value)}."
        if part.iloc[:, 0].notna().any():
            draw = partial(effect_plots.effects, part, sample, quantity=capital(quantity))
            yield Picture(caption, f"{text}.", draw)


def means_heading(effects: EffectFindings) -> str:
    """``Adjusted risks``."""
    plural = effects.mean_name.replace("probability", "probabilitie") + "s"
    return capital((effects.adjusted or "predicted ") + plural)


def means(effects: EffectFindings) -> list[Block]:
    """A table of the standardised risk or mean at each level."""
    if effects.sample.outcome.width > MOST_CLASSES or not effects.means:
        return []
    lay_out = _by_class if effects.sample.outcome.width > 2 else _against_reference
    return [Paragraph(_meaning(effects)), lay_out(effects)]


def _meaning(effects: EffectFindings) -> str:
    others = ", and their other variables stayed as they are" * bool(effects.adjusted)
    return (
        f"Each {effects.mean_name} is the one that the model predicts for these cases if all had "
        f"the value shown{others}."
    )


def mean_format(table: pd.DataFrame) -> Format:
    """One format for all the risks or means of a table of ``effects``."""
    if "risk" in table:
        return percent
    return estimate_format(*table[["mean", "conf_low", "conf_high"]].median())


def _against_reference(effects: EffectFindings) -> Table:
    is_linear = effects.sample.outcome.family.link.name == "identity"
    compared = ["ratio"] if effects.sample.logged else ["difference", "ratio"][: 2 - is_linear]
    rows = []
    for name, table in effects.means.items():
        rows.append(Row([effects.sample.label(name)], "group"))
        number = mean_format(table)
        for value, row in table.iterrows():
            is_reference = value == table.attrs["reference"]
            cells = [REFERENCE if is_reference else _comparison(row, c, number) for c in compared]
            rows.append(Row([str(value), _mean(row, number), *cells], "member"))
    spans = f" ({wording.interval(effects.level)})"
    header = [capital(name) + spans for name in (effects.mean_name, *compared)]
    points = " Differences are in percentage points." * (effects.mean_name == "risk")
    return Table(_caption(effects), ["Variable", *header], rows, _note(effects) + points)


def _by_class(effects: EffectFindings) -> Table:
    classes, rows = effects.sample.class_sizes.index, []
    for name, table in effects.means.items():
        rows.append(Row([effects.sample.label(name)], "group"))
        cells = pd.Series([_mean(row, percent) for _, row in table.iterrows()]).to_numpy()
        for value, own in zip(
            table.index.unique(1), cells.reshape(len(classes), -1).T, strict=True
        ):
            rows.append(Row([str(value), *own], "member"))
    spanner = f"{effects.sample.shown.name} ({wording.interval(effects.level)})"
    header, spanners = ["Variable", *map(str, classes)], ["", *[spanner] * len(classes)]
    return Table(_caption(effects), header, rows, _note(effects), spanners)


def _caption(effects: EffectFindings) -> str:
    return capital(f"{effects.adjusted or 'predicted '}{effects.quantity}.")


def _note(effects: EffectFindings) -> str:
    weighted = ", each weighted by its exposure" * effects.is_rate
    return f"CI, confidence interval, by the delta method. Averaged over the cases{weighted}."


def _mean(row: pd.Series, number: Format) -> str:
    return _cell(dict(zip(SPAN, row.iloc[:3], strict=True)), number)


def _comparison(row: pd.Series, name: str, of_means: Format) -> str:
    figures = dict(zip(SPAN, row[[name, f"{name}_low", f"{name}_high"]], strict=True))
    if name == "ratio":
        return _cell(figures, ratio_format(figures))
    return _cell(figures, (lambda share: fixed(100 * share, 1)) if "risk" in row else of_means)


def _cell(figures: Mapping[str, Any], number: Format) -> str:
    return UNDEFINED if pd.isna(figures["estimate"]) else with_span(figures, number)
