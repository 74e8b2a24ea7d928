"""The values at which a variable is shown: a factor's levels, or stated values of a number."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import product
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from mushstat.arrays import Array, Floats, Ints
from mushstat.data.columns import codes_of, is_factor, levels_of, to_factor, used_levels
from mushstat.data.labels import find_levels
from mushstat.design.features import Column
from mushstat.design.predictors import MISSING_LEVEL, Predictor
from mushstat.errors import MushstatError, listing, show
from mushstat.formula.contrasts import Contrast
from mushstat.formula.syntax import Call, Constant, Name
from mushstat.inference.grid import ReferenceGrid, Setting, argument_of, is_grouping
from mushstat.stats.weighted import weighted_quantile

# A number with no more values than this is shown at each of them.
FEW_VALUES = 10
MOST_STEPS = 20
CURVE_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)
QUARTILES = (0.25, 0.5, 0.75)
# How each side of a comparison reads: where it is false, then where it is true.
SIDES = {">": "≤>", ">=": "<≥", "<": "≥<", "<=": ">≤", "==": "≠=", "!=": "=≠"}


class Values(NamedTuple):
    """Values of one variable, of which None is the missing one.

    Attributes
    ----------
    kind
        ``"levels"`` divide the cases. ``"points"`` lie along a number. A ``"slope"`` has two, a
        `unit` apart, where any such two would give the same.
    labels
        What each is called. A value may stand for others, as 5 does for ``> 3``.
    base
        The position of the reference.
    codes
        For levels, the position of each distinct row's, or -1.
    """

    kind: Literal["levels", "points", "slope"]
    values: list[Hashable]
    labels: list[Hashable]
    base: int = 0
    codes: Ints | None = None
    unit: float = 1.0


def compared_values(grid: ReferenceGrid, name: str, unit: float | None = None) -> Values:
    """Those that a table sets against their reference. `unit` is the step of a number."""
    levels = _levels(grid, name, few=2 if unit is None else 0)
    if levels:
        return levels
    x, counts = _known(grid, name)
    if natural := _unit_of_slope(grid, name):
        median, unit = float(weighted_quantile(x, counts, 0.5)), unit or natural
        slope = _points(grid, name, [median, median + unit], 0)
        return slope._replace(kind="slope", unit=unit)
    points = _rounded(weighted_quantile(x, counts, CURVE_SHARES), x)
    median = points[len(points) // 2]
    if unit:
        points = median + unit * np.arange(-2, 3)
        points = points[(points >= x.min()) & (points <= x.max())]
    if len(np.unique(points)) < 3:
        points = np.append(points, [x.min(), x.max()])
    for low, high in _stretches(grid, name):
        if not ((points >= low) & (points <= high)).any():
            within = np.unique(x[(x >= low) & (x <= high)])
            points = np.append(points, within[len(within) // 2])
    points = np.unique(points)
    return _points(grid, name, points, int(np.searchsorted(points, median)))


def spanning_values(grid: ReferenceGrid, name: str, n_steps: int = 10) -> Values:
    """Every level, or points that span a number: at even steps, quantiles, and around each jump."""
    if levels := _own_levels(grid, name, FEW_VALUES):
        return levels
    x, counts = _known(grid, name)
    quantiles = weighted_quantile(x, counts, np.linspace(0, 1, n_steps + 1)[1:-1])
    even = np.linspace(x.min(), x.max(), n_steps + 1)[1:-1]
    is_apart = np.abs(even[:, None] - quantiles).min(axis=1) > np.ptp(x) / n_steps / 2
    inner = _rounded(np.append(quantiles, even[is_apart]), x)
    points = np.unique([*inner, *np.ravel(_stretches(grid, name))])
    base = int(np.abs(points - weighted_quantile(x, counts, 0.5)).argmin())
    return _points(grid, name, points, base)


def chosen_values(grid: ReferenceGrid, name: str, at: object) -> Values:
    """The user's, of which the first is the reference."""
    column = grid.columns[name]
    values = list(at) if isinstance(at, Iterable) and not isinstance(at, str) else [at]
    if own := _own_levels(grid, name, few=0):
        positions = find_levels(values, own.labels)
        if not values or (positions < 0).any():
            levels = listing(own.labels)
            raise MushstatError(f"at must list levels of {name!r} ({levels}); got {show(at)}.")
        labels = [own.labels[position] for position in positions]
        return Values("levels", [own.values[position] for position in positions], labels)
    dates = grid.blueprint.dates(name)
    values = dates.days_of(values) if dates else values
    if values and all(isinstance(value, Real) and np.isfinite(float(value)) for value in values):
        return Values("points", values, _labels(grid, name, values))
    raise MushstatError(f"at must list finite numbers for {column.name!r}; got {show(at)}.")


def stratum_values(grid: ReferenceGrid, name: str) -> Values:
    """Those within which another variable is shown: each level, or a number's quartiles."""
    if levels := _levels(grid, name, few=len(CURVE_SHARES)):
        # An indicator interacts with nothing, so its stratum would repeat that of the filled value.
        if levels.codes is None or not any(p.marks_missing for p in grid.readers[name]):
            return levels
        codes = np.where(levels.codes == len(levels.values) - 1, -1, levels.codes)
        return Values("levels", levels.values[:-1], levels.labels[:-1], levels.base, codes)
    x, counts = _known(grid, name)
    points = np.unique(_rounded(weighted_quantile(x, counts, QUARTILES), x))
    if len(points) < 2 or len(_stretches(grid, name)) > 1:
        points = np.array([v for v in compared_values(grid, name).values if v is not None])
        points = points if len(points) > 2 else np.array([x.min(), x.max()])
    return Values("points", _plain(points), _labels(grid, name, _plain(points)))


def find_strata(grid: ReferenceGrid, by: object, name: str) -> dict[str, Values]:
    """The `stratum_values` of the user's `by`: None, a variable other than `name`, or several."""
    asked = listed(by)
    names = [grid.find(each, "by") for each in asked]
    if len({name, *names}) <= len(names):
        raise MushstatError(
            f"by must name variables other than {name!r}, each once; got {show(by)}."
        )
    return {each: stratum_values(grid, each) for each in names}


def listed(by: object) -> list[object]:
    """None, one name or several, as a list."""
    return [] if by is None else list(by) if isinstance(by, list | tuple) else [by]


def cells(strata: Iterable[Values]) -> list[tuple[int, ...]]:
    """Each combination of positions, the last varying fastest."""
    return list(product(*(range(len(each.values)) for each in strata)))


def cross(variables: Mapping[str, Values]) -> list[Setting]:
    """Each combination of values, in the order of `cells`."""
    combinations = product(*(each.values for each in variables.values()))
    return [dict(zip(variables, values, strict=True)) for values in combinations]


def reference_level(column: Column) -> int:
    """The position of the level that a factor's others are compared with."""
    if isinstance(column.coding, Contrast) and column.coding.name == "Treatment":
        return int(column.coding.argument or 0)
    return 0


def _levels(grid: ReferenceGrid, name: str, few: int) -> Values | None:
    """The levels of the one factor that the model makes of a variable, or else its own."""
    predictor, *others = grid.readers[name]
    if others or len(grid.reads(predictor)) > 1 or not predictor.column.levels:
        return _own_levels(grid, name, few)
    column, (codes, *indicator) = grid.columns[name], grid.encoded(predictor)
    labels = [*_level_labels(predictor, name), *[MISSING_LEVEL] * len(indicator)]
    codes = np.where(indicator[0], len(labels) - 1, codes) if indicator else codes
    # Any row stands for its level, but one with a value of its own is better than a filled one.
    example, is_known = np.zeros(len(labels), dtype=int), column.notna().to_numpy()
    for rows in (np.flatnonzero(~is_known), np.flatnonzero(is_known)):
        example[codes[rows]] = rows
    pairs = zip(column.iloc[example].tolist(), is_known[example], strict=True)
    values = [value if known else None for value, known in pairs]
    return Values("levels", values, labels, reference_level(predictor.column), codes)


def _level_labels(predictor: Predictor, name: str) -> list[Hashable]:
    levels = predictor.column.levels
    if is_grouping(predictor) or name in (predictor.variable.name, argument_of(predictor)):
        return list(levels)
    sides = ["otherwise", argument_of(predictor)]
    match predictor.variable.tree:
        case Call("I" | "factor" | "as.factor", [Call(symbol, [Name(), Constant(value)])]) if (
            symbol in SIDES
        ):
            sides = [f"{side} {value}" for side in SIDES[symbol]]
        case _ if predictor.variable.declares_factor:
            return list(levels)
    return [sides[level] if isinstance(level, bool) else level for level in levels]


def _own_levels(grid: ReferenceGrid, name: str, few: int) -> Values | None:
    """The column's own values, if it is a factor, is declared one, or has so `few`."""
    column, readers = grid.columns[name], grid.readers.get(name, [])
    is_declared = is_factor(column) or any(p.variable.declares_factor for p in readers)
    if not is_declared and (column[:1000].nunique() > few or column.nunique() > few):
        return None
    factor = used_levels(to_factor(column))
    values, codes = levels_of(factor).tolist(), codes_of(factor)
    values = values if is_factor(column) else _plain(values)
    factors = (p.column for p in readers if len(p.column.levels) >= len(values))
    named = (each.levels[reference_level(each)] for each in factors)
    base = next((values.index(label) for label in named if label in values), 0)
    if not _keeps_missing(grid, name):
        return Values("levels", values, _labels(grid, name, values), base, codes)
    codes = np.where(codes < 0, len(values), codes)
    labels = [*_labels(grid, name, values), MISSING_LEVEL]
    return Values("levels", [*values, None], labels, base, codes)


def _keeps_missing(grid: ReferenceGrid, name: str) -> bool:
    return grid.blueprint.na_action == "keep" and bool(grid.columns[name].hasnans)


def _points(grid: ReferenceGrid, name: str, points: Iterable[float], base: int) -> Values:
    values, n_missing = _plain(points), _keeps_missing(grid, name)
    labels = [*_labels(grid, name, values), *[MISSING_LEVEL] * n_missing]
    return Values("points", [*values, *[None] * n_missing], labels, base)


def _labels(grid: ReferenceGrid, name: str, values: list[Any]) -> list[Hashable]:
    """A variable's values as the user knows them, which for days is as dates."""
    dates = grid.blueprint.dates(name)
    return list(map(dates.shown, values)) if dates else values


def _plain(numbers: Iterable[float]) -> list[Hashable]:
    return [int(n) if float(n).is_integer() and abs(n) < 1e15 else float(n) for n in numbers]


def _known(grid: ReferenceGrid, name: str) -> tuple[Floats, Ints]:
    x = grid.columns[name].to_numpy()
    return x[~np.isnan(x)], grid.table.sizes[~np.isnan(x)]


def _rounded(points: Floats, x: Floats) -> Floats:
    """Round numbers near `points`, within the range of `x`, and whole if it is."""
    gaps = np.abs(points[:, None] - np.append(points, [x.min(), x.max()]))
    gaps = np.where(gaps > 1e-9 * np.ptp(x), gaps, np.ptp(x)).min(axis=1)
    decimals = -np.floor(np.log10(gaps / 4)).astype(int)
    decimals = np.minimum(decimals, 0) if (x % 1 == 0).all() else decimals
    return np.array(list(map(round, points.tolist(), decimals.tolist()))).clip(x.min(), x.max())


def _unit_of_slope(grid: ReferenceGrid, name: str) -> float | None:
    """If a number enters as a straight line, what raises its predictor by 1, to three digits."""
    predictor, *others = grid.readers[name]
    if others or len(grid.reads(predictor)) > 1 or predictor.column.coding:
        return None
    x = grid.columns[name].to_numpy()
    x, encoded = x[~np.isnan(x)], grid.encoded(predictor)[0][~np.isnan(x)]
    low, high = x.argmin(), x.argmax()
    if not (rise := encoded[high] - encoded[low]):
        return None
    unit = (x[high] - x[low]) / rise
    is_straight = np.abs(encoded - encoded[low] - (x - x[low]) / unit).max() < 1e-9 * abs(rise)
    return float(f"{abs(unit):.3g}") if is_straight else None


def _stretches(grid: ReferenceGrid, name: str) -> Sequence[tuple[float, float]]:
    """The least and greatest value of each stretch in which no factor of a number changes."""
    x = grid.columns[name].to_numpy()
    factors = [p for p in grid.readers.get(name, ()) if p.column.levels and len(grid.reads(p)) == 1]
    whole = [(float(np.nanmin(x)), float(np.nanmax(x)))]
    if not factors:
        return whole
    order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
    codes: Array = np.array([grid.encoded(predictor)[0][order] for predictor in factors])
    jumps = np.flatnonzero(np.diff(codes).any(axis=0))
    lows, highs = x[order[np.append(0, jumps + 1)]], x[order[np.append(jumps, -1)]]
    return list(zip(lows, highs, strict=True)) if len(jumps) <= MOST_STEPS else whole
