"""The sections on standardised risks and means: their curves, and their table."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice, product
from math import ceil, prod
from typing import Any

import numpy as np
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
# What has more series, classes or levels than this is named, and not drawn.
MOST_SERIES, MOST_ON_AXIS = 24, 60
# With more classes than this, the table has a row for each.
MOST_COLUMNS = 8


def curves_heading(effects: EffectFindings) -> str:
    """``Curves and interactions``, or whichever of the two the model has."""
    has = {"curves": "points" in effects.kinds.values(), "interactions": effects.interactions}
    return capital(series(name for name, is_there in has.items() if is_there))


def curves(effects: EffectFindings) -> list[Block]:
    """A figure for each interaction, and for each other number that is no straight line."""
    joined = {name for names in effects.interactions for name in names}
    alone = [(name,) for name, kind in effects.kinds.items() if kind == "points"]
    wanted = [*effects.interactions, *(names for names in alone if names[0] not in joined)]
    drawn = [names for names in wanted if _can_be_drawn(effects, names)]
    pictures = list(
        islice((p for names in drawn for p in _pictures(effects, names)), MOST_FIGURES + 1)
    )
    left = (" by ".join(map(effects.sample.label, own)) for own in wanted if own not in drawn)
    text = wording.prose(
        _meaning(effects) * bool(pictures),
        f"The first {MOST_FIGURES} figures are drawn." * (len(pictures) > MOST_FIGURES),
        f"There are too many levels or classes to draw {series(left, 8)}." * (drawn != wanted),
    )
    return [Paragraph(text)] * bool(text) + [Gallery(pictures[:MOST_FIGURES])] * bool(pictures)


def _arranged(effects: EffectFindings, names: tuple[str, ...]) -> dict[str, int]:
    """Each variable's number of values, the axis's first: a number, or a factor of many levels."""
    sizes = {name: len(stratum_values(effects.grid, name).values) for name in names}
    ranks = {
        name: (effects.kinds[name] == "levels", -size * (size > effect_plots.MOST_BANDS))
        for name, size in sizes.items()
    }
    return {name: sizes[name] for name in sorted(names, key=ranks.__getitem__)}


def _can_be_drawn(effects: EffectFindings, names: tuple[str, ...]) -> bool:
    n_values, *sizes = _arranged(effects, names).values()
    n_series = max(prod(sizes), effects.sample.outcome.width)
    return n_values <= MOST_ON_AXIS and n_series <= MOST_SERIES


def _pictures(effects: EffectFindings, names: tuple[str, ...]) -> Iterator[Picture]:
    """Along one variable, with a series for each level of the others."""
    sample, (name, *by) = effects.sample, _arranged(effects, names)
    table = effects.standardised(name, None, tuple(by), effect_plots.CURVE_STEPS)
    wholes = {effects.quantity: table}
    if by and sample.outcome.width > 2:
        classes = table.groupby(level=0, sort=False)
        wholes = {f"probability of {quoted(label)}": own.droplevel(0) for label, own in classes}
    for quantity, whole in wholes.items():
        text = capital(f"{effects.adjusted}{quantity} by {series(map(sample.label, (name, *by)))}")
        caption = f"{text}, with {wording.interval(effects.level)}."
        if pd.notna(p_value := effects.interactions.get(names)):
            caption += f" Test of interaction: {wording.p_is(p_value)}."
        parts = [part for part in _parts(whole) if part.iloc[:, 0].notna().any()]
        for number, part in enumerate(parts, 1):
            which = f" Part {number} of {len(parts)}." * (len(parts) > 1)
            draw = partial(effect_plots.effects, part, sample, quantity=capital(quantity))
            yield Picture(caption + which, f"{text}.{which}", draw)


def _parts(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A table of ``effects``, in even parts that each make a legible figure with its intervals."""
    n_values = len(table.index.unique(-1)) if table.index.nlevels > 1 else len(table)
    n_series = len(table) // n_values
    n_across = ceil(n_series / effect_plots.MOST_BANDS)
    n_along = 1 if table.attrs["is_curve"] else ceil(n_values / MOST_LEVELS)
    for own, values in product(
        np.array_split(np.arange(n_series), n_across), np.array_split(np.arange(n_values), n_along)
    ):
        yield table.iloc[np.add.outer(own * n_values, values).ravel()]


def means_heading(effects: EffectFindings) -> str:
    """``Adjusted risks``."""
    plural = effects.mean_name.replace("probability", "probabilitie") + "s"
    return capital((effects.adjusted or "predicted ") + plural)


def means(effects: EffectFindings) -> list[Block]:
    """A table of the standardised risk or mean at each level."""
    factors = [name for name, kind in effects.kinds.items() if kind == "levels"]
    left = [effects.sample.label(name) for name in factors if name not in effects.means]
    rest = f"Too many variables or levels to tabulate: {series(left, 8)}." * bool(left)
    if not effects.means:
        return [Paragraph(rest)] * bool(rest)
    width = effects.sample.outcome.width
    lay_out = _against_reference if width <= 2 else _by_class if width <= MOST_COLUMNS else _long
    return [Paragraph(wording.prose(_meaning(effects), rest)), lay_out(effects)]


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


def _long(effects: EffectFindings) -> Table:
    """A row for each class at each level, where a column for each would not fit a page."""
    rows = []
    for name, table in effects.means.items():
        rows.append(Row([effects.sample.label(name)], "part"))
        for value, own in table.groupby(level=1, sort=False):
            rows.append(Row([str(value)], "group"))
            for label, (_, row) in zip(own.index.unique(0), own.iterrows(), strict=True):
                rows.append(Row([str(label), _mean(row, percent)], "member"))
    header = ["Variable, level and class", f"Probability ({wording.interval(effects.level)})"]
    return Table(_caption(effects), header, rows, _note(effects))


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
