"""The coefficients that treatment contrasts would give, as sums of those that were fitted."""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Floats
from mushstat.design.features import Column, Layout
from mushstat.design.matrix import MatrixColumn, needs_all_levels
from mushstat.formula.contrasts import Contrast


class Line(NamedTuple):
    """A row of a table, whose log odds ratio is ``weights @ coefficients``."""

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


def level_contrasts(layout: Layout, columns: tuple[MatrixColumn, ...]) -> Iterator[Line]:
    """Each term level by level, with what it interacts with at its reference level, or at zero."""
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
        for steps in _combinations(layout, term):
            weights = np.zeros(len(columns))
            for other in containing:
                weights[other.places] = _change(layout, other, steps)
            level = ":".join(step.label for step in steps.values() if step.label)
            yield Line(name, level, any(s.code == s.base for s in steps.values()), weights)


def reference_level(column: Column) -> int:
    """The position of the level that a factor's others are compared with."""
    if isinstance(column.coding, Contrast) and column.coding.name == "Treatment":
        return int(column.coding.argument or 0)
    return 0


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
