"""Coefficients as a paper prints them: each level against its factor's reference."""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from mushstat.arrays import Bools, Floats
from mushstat.design.features import Column, Features, Layout
from mushstat.design.matrix import MatrixColumn, ModelMatrix, needs_all_levels
from mushstat.formula.contrasts import Contrast
from mushstat.inference.coefficients import TESTS, coefficient_values, wald_tests
from mushstat.inference.sampling import find_estimates, thin_levels
from mushstat.inference.values import reference_level
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.method import HasCoefficients
from mushstat.resampling.study import Study, Tuned

COLUMNS = ["variable", "level", "reference", "estimate", "conf_low", "conf_high", "p_value"]


def level_estimates(study: Study, tuned: Tuned, level: float = 0.95) -> pd.DataFrame:
    """A row for each level of each term, as under treatment contrasts whatever the formula's.

    Returns
    -------
    pandas.DataFrame
        `COLUMNS`, on the link's scale, and a ``note``: ``"aliased"`` or ``"separated"`` where there
        is no finite estimate, and ``"few groups"`` where a side of the comparison has under three.
        A multinomial model has a leading ``class``. Intervals and tests are Wald's, and NaN
        without a likelihood.
    """
    assert isinstance(tuned.model, HasCoefficients)
    columns, values = tuned.model.coefficients()
    lines = list(level_contrasts(study.table.features, columns))
    n_blocks = 1 if values.ndim == 1 else values.shape[1]
    weights = np.reshape([line.weights for line in lines], (len(lines), len(columns)))
    estimates = find_estimates(study, tuned) if tuned.method.likelihood else None
    if estimates:
        weights = _without_aliased(estimates, columns, weights)
    combinations = np.kron(np.eye(n_blocks), weights)
    table = pd.DataFrame([line[:3] for line in lines] * n_blocks, columns=COLUMNS[:3])
    if estimates:
        table = table.join(_tested(estimates, combinations, level))
        table.loc[_is_thin(study, table) & (table["note"] == ""), "note"] = "few groups"
    else:
        untested = dict.fromkeys(TESTS, np.nan)
        table = table.assign(estimate=combinations @ values.T.ravel(), note="", **untested)
    table = table[[*COLUMNS, "note"]]
    by_class = coefficient_values(study, tuned)
    if isinstance(by_class, pd.DataFrame):
        table.insert(0, "class", by_class.columns.repeat(len(lines)))
    return table


def _tested(estimates: Estimates, combinations: Floats, level: float) -> pd.DataFrame:
    values, tests = estimates.combine(combinations), wald_tests(estimates, combinations, level)
    is_aliased = combinations[:, estimates.aliased].any(axis=1)
    notes = np.select([is_aliased, ~np.isfinite(values)], ["aliased", "separated"], "")
    return tests.assign(estimate=values, note=notes)


def _is_thin(study: Study, lines: pd.DataFrame) -> Bools:
    """Whether each line's level, or the one that it is set against, occurs in too few groups."""
    is_thin = np.zeros(len(lines), dtype=bool)
    for term, levels in thin_levels(study).items():
        is_own, is_named = lines["variable"] == term, lines["level"].isin(levels)
        is_base = lines["reference"][is_own]
        is_whole = bool(not is_base.any() or (is_base & is_named[is_own]).any())
        is_thin |= (is_own & (is_named | is_whole)).to_numpy()
    return is_thin


def _without_aliased(
    estimates: Estimates, columns: tuple[MatrixColumn, ...], weights: Floats
) -> Floats:
    """`weights`, with zero for aliased coefficients wherever their values would make no difference.

    Under polynomial contrasts one empty combination aliases a coefficient that every ratio uses.
    """
    slopes = weights[:, [bool(column.sources) for column in columns]]
    width = len(estimates.columns)
    rows = sparse.csr_array(np.pad(slopes, [(0, 0), (width - slopes.shape[1], 0)]))
    is_free = ~estimates.depends_on_aliased(
        ModelMatrix(rows, sparse.eye_array(width, format="csr"))
    )
    return np.where(np.outer(is_free, estimates.aliased[: len(columns)]), 0, weights)


class Line(NamedTuple):
    """A row of a table, whose change on the link's scale is ``weights @ coefficients``."""

    variable: str
    level: str
    reference: bool
    weights: Floats


class _Term(NamedTuple):
    """Whether each source has a dummy for every level, and where the term's coefficients are."""

    is_full: Mapping[int, bool]
    places: list[int]


class _Step(NamedTuple):
    """A factor set to level `code`, from level `base` if any; or column `code` of a number."""

    label: str
    code: int
    base: int | None = None


def level_contrasts(features: Features, columns: tuple[MatrixColumn, ...]) -> Iterator[Line]:
    """Each term level by level, with what it interacts with at its reference level, or at zero.

    The cells of a term such as ``g:s``, which has none of its margins, are set against the first
    that occurs.
    """
    layout = features.layout
    terms = {
        sources: _Term(dict(zip(sources, full, strict=True)), [])
        for sources, full in zip(layout.terms, needs_all_levels(layout), strict=True)
    }
    for place, column in enumerate(columns):
        if column.sources:
            terms[column.sources].places.append(place)
    for term in terms.values():
        containing = [t for t in terms.values() if term.is_full.keys() <= t.is_full.keys()]
        name = columns[term.places[0]].term
        combinations = list(_combinations(layout, term))
        changes = np.zeros((len(combinations), len(columns)))
        for other in containing:
            changes[:, other.places] = [_change(layout, other, steps) for steps in combinations]
        cell = _reference_cell(features, term)
        for position, steps in enumerate(combinations):
            level = ":".join(step.label for step in steps.values() if step.label)
            is_reference = position == cell or any(s.code == s.base for s in steps.values())
            weights = changes[position] - (0 if cell is None else changes[cell])
            yield Line(name, level, is_reference, weights)


def _reference_cell(features: Features, term: _Term) -> int | None:
    """Its place among the `_combinations`, if the term has a dummy for each of its cells."""
    factors = {source: features.layout.columns[source] for source in term.is_full}
    has_cells = all(term.is_full.values()) and all(c.levels for c in factors.values())
    if len(factors) < 2 or not has_cells:
        return None
    shape = [len(column.levels) for column in factors.values()]
    seen = np.ravel_multi_index([features.values[s] for s in factors], shape, order="F")
    usual = np.ravel_multi_index(list(map(reference_level, factors.values())), shape, order="F")
    return int(usual if usual in seen else seen.min())


def _combinations(layout: Layout, term: _Term) -> Iterator[dict[int, _Step]]:
    """A step for each of the term's sources, the first varying fastest as in R."""
    is_main = len(term.is_full) == 1
    steps = [_steps(layout.columns[s], full, is_main) for s, full in term.is_full.items()]
    for backwards in product(*reversed(steps)):
        yield dict(zip(term.is_full, reversed(backwards), strict=True))


def _steps(column: Column, is_full: bool, is_main: bool) -> list[_Step]:
    if column.coding is None:
        return [_Step("", 0)]
    if not isinstance(column.coding, Contrast):
        return [_Step(str(code), code) for code in range(column.coding.width)]
    # Without its margin, as in g:x, an interaction has a ratio within each level.
    base = None if is_full and not is_main else reference_level(column)
    steps = [_Step(str(label), code, base) for code, label in enumerate(column.levels)]
    shows_reference = is_main and not column.is_indicator
    return [step for step in steps if shows_reference or step.code != base]


def _change(layout: Layout, term: _Term, steps: Mapping[int, _Step]) -> Floats:
    """What the steps, taken together, add to the term's columns."""
    parts = [_part(layout.columns[s], full, steps.get(s)) for s, full in term.is_full.items()]
    return np.asarray(reduce(np.kron, reversed(parts)))


def _part(column: Column, is_full: bool, step: _Step | None) -> Floats:
    """What a step adds to one source's columns; without a step, their baseline."""
    if not isinstance(column.coding, Contrast):
        codes = np.arange(column.coding.width if column.coding else 1)
        return np.asarray(codes == (step.code if step else -1), dtype=float)
    at = np.zeros(len(column.levels))
    at[step.code if step else reference_level(column)] = 1
    if step and step.base is not None:
        at[step.base] -= 1
    return np.asarray(at @ (column.coding.full if is_full else column.coding.reduced).matrix)
