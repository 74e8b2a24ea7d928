"""The regression table of a paper: each variable's contrasts, adjusted and crude."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.errors import MushstatError, show
from mushstat.inference.contrasts import (
    FIGURES,
    by_class,
    contrast_weights,
    estimate_contrasts,
    joint_test,
)
from mushstat.inference.grid import ReferenceGrid
from mushstat.inference.refitting import refit, with_only
from mushstat.inference.sampling import LEAST_GROUPS, find_estimates
from mushstat.inference.scales import scale_of
from mushstat.inference.values import Values, cells, compared_values, stratum_values
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.linear.likelihood import n_blocks
from mushstat.outcomes.classes import Classes
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.weighted import whole_cases

COLUMNS = ["n", "events", *FIGURES, "p_term"]
CRUDE = [f"crude_{name}" for name in (*FIGURES, "p_term")]


class Line(NamedTuple):
    """What a row of the table compares.

    Attributes
    ----------
    level
        `value` and `within` as text, which no other line of the variable has.
    kind, value
        As in `Values`: a level's label, a point, or for a slope its unit.
    within
        The variables that it interacts with, each with the label of the value that it has here.
    """

    variable: str
    level: str
    reference: bool
    kind: str
    value: Hashable
    within: tuple[tuple[str, Hashable], ...]


@dataclass(frozen=True, eq=False)
class Block:
    """A variable's `values` within each cell of some `strata`."""

    name: str
    values: Values
    strata: dict[str, Values]

    @property
    def shown(self) -> list[int]:
        """The positions of the values that have a line. A slope needs none for its start."""
        return list(range(self.values.kind == "slope", len(self.values.values)))

    def lines(self) -> Iterator[Line]:
        """For each cell, then each value."""
        values, strata = self.values, self.strata.items()
        for cell in cells(self.strata.values()):
            within = tuple((n, s.labels[i]) for (n, s), i in zip(strata, cell, strict=True))
            for place in self.shown:
                kind = "levels" if values.values[place] is None else values.kind
                value = values.unit if kind == "slope" else values.labels[place]
                level = describe_level(kind, value, within)
                yield Line(self.name, level, place == values.base, kind, value, within)

    def weights(self, grid: ReferenceGrid) -> Floats:
        """Each line's, on the columns of the grid's model matrix."""
        compared = [(place, self.values.base) for place in self.shown]
        return contrast_weights(grid, self.name, self.values, compared, self.strata)

    def members(self, grid: ReferenceGrid) -> tuple[Ints, Ints]:
        """The set of cases that each distinct row is in, or -1, and the set behind each line.

        Levels divide the cases. All the points of a number share the cases that have a value.
        """
        row, line = np.zeros(len(grid.weights), dtype=int), np.zeros(1, dtype=int)
        for name, values in (*self.strata.items(), (self.name, self.values)):
            if values.codes is None:
                places = np.array([value is None for value in values.values], dtype=int)
                codes: Ints = grid.columns[name].isna().to_numpy(dtype=int) * places.max()
            else:
                codes, places = values.codes, np.arange(len(values.values))
            size = places.max() + 1
            row = np.where((row < 0) | (codes < 0), -1, row * size + codes)
            line = (line[:, None] * size + places[self.shown if name == self.name else ...]).ravel()
        return row, line


def describe_level(kind: str, value: Hashable, within: tuple[tuple[str, Hashable], ...]) -> str:
    """``yes``, ``per 10``, or ``yes (race = white)``. A slope per 1 has no text of its own."""
    own = ("" if value == 1 else f"per {_text(value)}") if kind == "slope" else _text(value)
    where = ", ".join(
        f"{name} {label}" if str(label)[:2] in _SIGNS else f"{name} = {_text(label)}"
        for name, label in within
    )
    return f"{own} ({where})" if own and where else own or where


_SIGNS = {f"{sign} " for sign in "<>≤≥=≠"}


def _text(value: Hashable) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def find_blocks(grid: ReferenceGrid, units: Mapping[str, float]) -> Iterator[Block]:
    """Each variable, within each largest set of variables that shares a term with it."""
    strata: dict[str, Values] = {}
    for name in grid.readers:
        values = compared_values(grid, name, units.get(name))
        sets = {frozenset(term.variables): term.variables for term in grid.terms_of(name)}
        for names in (names for own, names in sets.items() if not any(own < s for s in sets)):
            partners = [other for other in names if other != name]
            strata |= {new: stratum_values(grid, new) for new in partners if new not in strata}
            yield Block(name, values, {other: strata[other] for other in partners})


def regression_table(
    study: Study, tuned: Tuned, crude: bool = False, per: object = None, level: float = 0.95
) -> pd.DataFrame:
    """A row for each `Line`, and for each class but the first in a multinomial model.

    Returns
    -------
    pandas.DataFrame
        ``class`` if multinomial, the fields of `Line`, `COLUMNS`, ``p_interaction`` and a
        ``note``: ``"aliased"``, ``"separated"``, ``"few groups"`` or empty. With `crude`, also
        `CRUDE` and ``crude_note``, for which a variable that interacts gets lines of its own.
    """
    grid, estimates = ReferenceGrid.of(study), find_estimates(study, tuned)
    outcome, blocks = study.table.outcome, list(find_blocks(grid, read_units(grid, per)))
    table = tabulate(study, grid, blocks, estimates, level)
    p_term = {name: joint_test(grid, estimates, name).p_value for name in grid.readers}
    table["p_term"] = table["variable"].map(p_term).astype(float)
    p_interaction = {
        (block.name, *block.strata): joint_test(grid, estimates, block.name, *block.strata).p_value
        for block in blocks
        if block.strata
    }
    table["p_interaction"] = [
        p_interaction.get((name, *dict(within)), np.nan)
        for name, within in zip(table["variable"], table["within"], strict=True)
    ]
    if crude:
        table = _with_crude(study, tuned, grid, blocks, table, level)
    scale = scale_of(outcome)
    table.attrs.update(measure=scale.noun, is_ratio=scale.is_ratio, level=level)
    if isinstance(outcome, Classes) and "class" in table:
        table.attrs["baseline"] = outcome.classes[0]
    return table


def tabulate(
    study: Study, grid: ReferenceGrid, blocks: list[Block], estimates: Estimates, level: float
) -> pd.DataFrame:
    """The blocks' lines, with their cases, `FIGURES` and notes."""
    outcome = study.table.outcome
    lines, weights = list_lines(grid, blocks)
    figures = estimate_contrasts(estimates, weights, scale_of(outcome), level)
    table = by_class(lines, outcome, estimates).join(figures[[*FIGURES, "note"]])
    n_classes = n_blocks(estimates.family)
    tallies = [np.empty((3, n_classes, 0)), *(_tally(study, grid, b, n_classes) for b in blocks)]
    n, events, is_thin = np.concatenate(tallies, axis=2).reshape(3, -1)
    table.loc[(is_thin > 0) & (table["note"] == ""), "note"] = "few groups"
    return table.assign(n=n.astype(np.int64), events=events)


def list_lines(grid: ReferenceGrid, blocks: list[Block]) -> tuple[pd.DataFrame, Floats]:
    """The blocks' lines, and their weights."""
    lines = pd.DataFrame([line for b in blocks for line in b.lines()], None, Line._fields, object)
    weights = np.vstack([np.empty((0, grid.width)), *(block.weights(grid) for block in blocks)])
    return lines.astype({"reference": bool}), weights


def _tally(study: Study, grid: ReferenceGrid, block: Block, n_classes: int) -> Floats:
    """By class and line: the cases, their events, and whether a side has too few groups."""
    cases, outcome = grid.table.cases, grid.table.outcome
    row, line = block.members(grid)
    member, line, size = row[cases.row] + 1, line + 1, int(line.max()) + 2
    sizes: Array = np.bincount(member, cases.count, size)
    totals: Array = outcome.totals(member, cases.y, cases.count, size).T
    if (n_tables := grid.table.n_cases // study.table.n_cases) > 1:  # The mean over imputations.
        sizes, totals = whole_cases(sizes / n_tables), whole_cases(totals / n_tables)
    totals = totals[:, line]
    events = totals if outcome.kind == "counts" else np.full(len(line), np.nan)
    if isinstance(outcome, Classes) and (n_classes > 1 or outcome.positive is not None):
        events = totals[1:] if outcome.positive is None else totals[outcome.positive]
    parts = sizes[line], events, _is_thin(study, grid, block)
    return np.array([np.broadcast_to(part, (n_classes, len(line))) for part in parts], dtype=float)


def _is_thin(study: Study, grid: ReferenceGrid, block: Block) -> Bools | bool:
    """For each line, whether either side occurs in too few groups for a cluster-robust test."""
    cases = grid.table.cases
    if cases.group is None or study.covariance == "model":
        return False
    # The slope of a number with two values compares those two.
    is_binary = block.values.kind == "slope" and grid.is_averaged(block.name)
    sides = replace(block, values=compared_values(grid, block.name)) if is_binary else block
    row, line = sides.members(grid)
    size = int(line.max()) + 2
    pairs = np.unique(cases.group.astype(np.int64) * size + row[cases.row] + 1)
    is_few = np.bincount(pairs % size, minlength=size)[line + 1] < LEAST_GROUPS
    by_cell = is_few.reshape(-1, len(sides.shown))
    return np.asarray((by_cell | by_cell[:, [sides.values.base]])[:, is_binary * 1 :].ravel())


def _with_crude(
    study: Study,
    tuned: Tuned,
    grid: ReferenceGrid,
    blocks: list[Block],
    adjusted: pd.DataFrame,
    level: float,
) -> pd.DataFrame:
    """`adjusted`, beside the estimates of a model with each variable alone."""
    names = {name: f"crude_{name}" for name in (*FIGURES, "p_term", "note")}
    parts = []
    for name, values in {block.name: block.values for block in blocks}.items():
        own = adjusted[adjusted["variable"] == name]
        if not (kept := [p for p in grid.readers[name] if len(grid.reads(p)) == 1]):
            parts.append(own)
            continue
        alone = replace(grid, blueprint=with_only(study.blueprint, kept))
        estimates = refit(study, tuned, alone.blueprint)
        crude = tabulate(study, alone, [Block(name, values, {})], estimates, level)
        crude = crude.assign(p_term=joint_test(alone, estimates, name).p_value)
        crude = crude.rename(columns=names)
        if own["within"].iloc[0]:
            parts += [crude.assign(p_term=own["p_term"].iloc[0]), own]
        else:
            parts.append(own.join(crude[list(names.values())].set_axis(own.index)))
    table = pd.concat(parts or [adjusted], ignore_index=True)
    table = table.reindex(columns=[*adjusted.columns, *names.values()])
    if "class" in table:
        order = pd.Index(adjusted["class"].unique()).get_indexer(pd.Index(table["class"]))
        table = table.iloc[np.argsort(order, kind="stable")].reset_index(drop=True)
    return table.assign(**{c: table[c].astype("string").fillna("") for c in ("note", "crude_note")})


def read_units(grid: ReferenceGrid, per: object) -> dict[str, float]:
    """The user's ``per``, checked, by variable."""
    if not isinstance(per, Mapping | None):
        raise MushstatError(f"per must be a dict such as {{'age': 10}}; got {show(per)}.")
    units = {}
    for variable, unit in (per or {}).items():
        name = grid.find(variable, "per")
        if isinstance(unit, bool) or not (isinstance(unit, Real) and 0 < float(unit) < np.inf):
            raise MushstatError(f"per[{name!r}] must be a number above 0; got {show(unit)}.")
        if compared_values(grid, name, float(unit)).kind == "levels":
            raise MushstatError(
                f"per sets the unit of a number, and the model takes {name!r} as levels. "
                "Leave it out."
            )
        units[name] = float(unit)
    return units
