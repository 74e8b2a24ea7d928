"""Any linear model's contrasts, penalised ones included, for a forest plot or a short table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from mushstat.arrays import Floats
from mushstat.inference.coefficients import exponentiated
from mushstat.inference.contrasts import FIGURES
from mushstat.inference.grid import ReferenceGrid
from mushstat.inference.regression_table import (
    Block,
    Line,
    describe_level,
    find_blocks,
    list_lines,
    tabulate,
)
from mushstat.inference.sampling import find_estimates
from mushstat.inference.scales import scale_of
from mushstat.inference.values import cross
from mushstat.methods.method import HasCoefficients
from mushstat.outcomes.classes import Classes
from mushstat.resampling.study import Study, Tuned


def level_estimates(
    study: Study, tuned: Tuned, level: float = 0.95, units: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """The lines of `regression_table`; but factors that occur only as ``g:s`` give their cells.

    Returns
    -------
    pandas.DataFrame
        ``class`` if multinomial, ``variable``, ``level``, ``reference``, ``kind`` (a `Line`'s, or
        ``"cells"``), `FIGURES`, ``note`` and ``unit``. That is a slope's, from `units`, and its
        ``level`` is empty unless it interacts. Intervals and tests are NaN without a likelihood.
    """
    grid = ReferenceGrid.of(study)
    straight = {n: unit for n, unit in (units or {}).items() if len(grid.readers.get(n, ())) == 1}
    blocks = list(_with_cells(grid, find_blocks(grid, straight)))
    if tuned.method.likelihood:
        table = tabulate(study, grid, blocks, find_estimates(study, tuned), level)
    else:
        table = _untested(study, tuned, *list_lines(grid, blocks))
    label, levels = study.blueprint.label, []
    is_plain = (table["kind"] == "slope") & ~table["within"].astype(bool)
    for kind, value, within in zip(table["kind"], table["value"], table["within"], strict=True):
        levels.append(describe_level(kind, value, tuple((label(n), v) for n, v in within)))
    table["level"] = pd.Series(levels, dtype=object).mask(is_plain, "")
    table["unit"] = table["value"].where(is_plain, 1).astype(float)
    keys = ["class"] * ("class" in table)
    return table[[*keys, "variable", "level", "reference", "kind", *FIGURES, "note", "unit"]]


def _untested(study: Study, tuned: Tuned, lines: pd.DataFrame, weights: Floats) -> pd.DataFrame:
    assert isinstance(tuned.model, HasCoefficients)
    outcome, (columns, values) = study.table.outcome, tuned.model.coefficients()
    slopes = values[[bool(column.sources) for column in columns]]
    found = weights[:, weights.shape[1] - len(slopes) :] @ slopes
    if found.ndim > 1:
        assert isinstance(outcome, Classes)
        # A penalised model has coefficients for the first class too.
        found = found[:, 1:] - found[:, :1] if found.shape[1] == outcome.width else found
        by_class = dict.fromkeys(outcome.classes[1:], lines)
        lines = pd.concat(by_class, names=["class"]).reset_index(0).reset_index(drop=True)
    table = lines.assign(**dict.fromkeys(FIGURES, np.nan), note="").assign(estimate=found.T.ravel())
    return exponentiated(table) if scale_of(outcome).is_ratio else table


@dataclass(frozen=True, eq=False)
class _Cells(Block):
    """Each combination of some factors' levels, against the first that has cases."""

    reference: int

    def lines(self) -> Iterator[Line]:
        name = ":".join([self.name, *self.strata])
        cells = product(*(each.labels for each in (*self.strata.values(), self.values)))
        for place, (*others, own) in enumerate(cells):
            text = ":".join(map(str, (own, *others)))
            yield Line(name, text, place == self.reference, "cells", text, ())

    def weights(self, grid: ReferenceGrid) -> Floats:
        rows = grid.mean_rows(self.name, cross({**self.strata, self.name: self.values}))
        return np.asarray(rows - rows[self.reference])


def _with_cells(grid: ReferenceGrid, blocks: Iterator[Block]) -> Iterator[Block]:
    for block in blocks:
        factors = {**block.strata, block.name: block.values}
        is_alone = all(len(grid.terms_of(name)) == 1 for name in factors)
        if not (block.strata and is_alone and all(v.codes is not None for v in factors.values())):
            yield block
        elif block.name == grid.terms_of(block.name)[0].variables[0]:
            row, _ = block.members(grid)
            yield _Cells(block.name, block.values, block.strata, int(row[row >= 0].min()))
