"""The section on crude and adjusted estimates: the regression table, and its forest plot."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from mushstat.inference.regression_table import describe_level
from mushstat.inference.sampling import describe_covariance
from mushstat.report import wording
from mushstat.report.document import Block, Gallery, Paragraph, Picture, Table
from mushstat.report.effect_findings import SPAN, EffectFindings, by_class
from mushstat.report.plots import row_plots
from mushstat.report.regression_table import as_text, lay_out_regression
from mushstat.report.sections.coefficients import MOST_DRAWN, MOST_TABULATED, extent, leading
from mushstat.report.wording import capital, quoted, series

MOST_PLOTS = 4


def heading(effects: EffectFindings) -> str:
    """``Crude and adjusted odds ratios``."""
    return capital("crude and adjusted " * bool(effects.adjusted) + effects.scale.plural)


def crude_and_adjusted(effects: EffectFindings) -> list[Block]:
    """How to read the estimates, their table and their plot."""
    if not effects.variables:
        return []
    pictures = list(_forest_plots(effects))
    blocks: list[Block] = [Paragraph(wording.prose(*_reading(effects))), _table(effects)]
    return [*blocks, Gallery(pictures)] if pictures else blocks


def _reading(effects: EffectFindings) -> Iterator[str]:
    scale, kinds, label = effects.scale, effects.kinds, effects.sample.label
    yield scale.reading(effects.subject, "")
    if effects.adjusted:
        yield f"An adjusted {scale.short} holds the other variables in the table fixed."
    if curved := [label(name) for name, kind in kinds.items() if kind == "points"]:
        yield (
            f"No one {scale.short} describes a curve, so for {series(curved, 6)} stated values are "
            "set against the median."
        )
    if effects.interactions:
        yield "A variable that interacts is shown at stated levels or values of its partner."


def _names(effects: EffectFindings, table: pd.DataFrame) -> pd.DataFrame:
    """Each line's heading, as ``variable``, and its ``level``. A subgroup has its own heading."""
    names, label = [], effects.sample.label
    for row in table.to_dict("records"):
        heading, within = label(row["variable"]), tuple((label(n), v) for n, v in row["within"])
        if within and effects.kinds[row["variable"]] != "slope":
            heading, within = f"{heading}, where {describe_level('levels', '', within)}", ()
        elif within and row["kind"] == "slope":
            heading += f", per {row['value']:.12g}"
            row["value"] = 1
        names.append((heading, describe_level(row["kind"], row["value"], within) or "per 1"))
    return pd.DataFrame(names, table.index, ["variable", "level"])


def as_shown(effects: EffectFindings, table: pd.DataFrame) -> pd.DataFrame:
    """`as_text`, with what holds for a whole variable moved to a line for its heading."""
    text, names, lines = as_text(table, {}), _names(effects, table), list[dict[Any, Any]]()
    rows = zip(table.to_dict("records"), text.to_dict("records"), names.to_numpy(), strict=True)
    n_contrasts = effects.lines[~effects.lines["reference"]]["variable"].value_counts()
    for row, cells, (heading, level) in rows:
        keys = {"class": row.get("class"), "variable": heading}
        counts = [name for name in ("n", "events") if name in cells]
        shared = ["p_term", *(counts if row["kind"] == "points" else [])]
        is_placed = any(effects.kinds[name] != "levels" for name, _ in row["within"])
        if is_placed or (row["within"] and row["kind"] == "points"):
            cells |= dict.fromkeys(counts, "")  # No cases belong to a point on a line.
        if n_contrasts.get(row["variable"]) == 1:
            cells["p_term"] = ""
        if not lines or any(lines[-1][key] != value for key, value in keys.items()):
            lines.append(keys | {"level": ""} | {name: cells.pop(name) for name in shared})
        lines.append(keys | {"level": level} | cells)
    frame = pd.DataFrame(lines, dtype=object).set_index(list(text.index.names))
    frame = frame.reindex(columns=text.columns).fillna("")
    frame.attrs = text.attrs
    return frame


def _table(effects: EffectFindings) -> Table:
    table = leading(effects.table, effects.ranked, 2 * MOST_TABULATED)
    text = as_shown(effects, table)
    # One p-value a line is enough for a paper, and more would turn the page sideways.
    spare = ["crude_p_value", "crude_p_term", "p_interaction"]
    spare += ["p_term"] * (not text["p_term"].any())
    laid_out = lay_out_regression(text.drop(columns=spare, errors="ignore"), {})
    caption = f"{heading(effects)} for {effects.subject}.{extent(table, effects.table)}"
    tests = [
        f"{' and '.join(map(effects.sample.label, names))}, {wording.p_is(p_value)}"
        for names, p_value in effects.interactions.items()
        if pd.notna(p_value)
    ]
    is_thin = (table["note"] == "few groups").any()
    note = wording.prose(
        "CI, confidence interval.",
        laid_out.note,
        f"Tests of interaction: {'; '.join(tests)}." * bool(tests),
        describe_covariance(effects.study),
        "Some levels occur in fewer than three groups (see Cautions)." * bool(is_thin),
    )
    return replace(laid_out, caption=caption, note=note)


def _forest_plots(effects: EffectFindings) -> Iterator[Picture]:
    """One for the model, or one for each class of a multinomial one."""
    lines, scale, parts = effects.lines, effects.scale, by_class(effects.lines)
    for label, own in parts.items() if len(parts) <= MOST_PLOTS else ():
        shown = leading(own, effects.ranked, MOST_DRAWN)
        if shown["conf_low"].isna().all():
            continue
        rows = _names(effects, shown).join(shown[[*SPAN, "reference"]])
        subject = effects.subject
        if label is not None:
            subject = f"{quoted(label)} against {quoted(lines.attrs['baseline'])}"
        caption = wording.prose(
            capital(f"{effects.adjusted}{scale.plural} for {subject}, each with its"),
            f"{wording.interval(effects.level)}.",
            "A hollow dot is a reference." * bool(shown["reference"].any()),
            "An arrowhead is off the scale."
            * bool(row_plots.is_off_scale(rows["estimate"], scale).any()),
            extent(shown, own).strip(),
        )
        alt = f"Forest plot of the {scale.plural} for {series(rows['variable'].unique(), 6)}."
        yield Picture(caption, alt, partial(row_plots.forest, rows, scale, spans=True))
