"""A user's grid, checked and completed, and the candidates that it gives."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Real
from typing import Any

from pandas.api import types

from mushstat.errors import MushstatError, did_you_mean, listing, show
from mushstat.methods.method import Grid, Method, Parameter, Params, Training

MAX_CANDIDATES = 10_000


@dataclass(frozen=True)
class Plan:
    """A method's candidates, simplest first, and the sets of them that one fit covers."""

    candidates: tuple[Params, ...]
    paths: tuple[tuple[int, ...], ...]


def read_grid(method: Method[Any], grid: object) -> Grid:
    """The values that the user chose for a method's parameters."""
    if not isinstance(grid, Mapping):
        raise MushstatError(
            f"The grid of {method.name!r} must map parameters to values, as {{'k': [1, 3, 5]}} "
            f"does; got {show(grid)}."
        )
    parameters = {parameter.name: parameter for parameter in method.parameters}
    for name in grid:
        if name not in parameters:
            raise MushstatError(
                f"{show(name)} is not a parameter of {method.name!r}, which takes "
                f"{listing(parameters, 12) or 'none'}.{did_you_mean(name, parameters)}"
            )
    return {name: _read_values(parameters[name], values) for name, values in grid.items()}


def _read_values(parameter: Parameter, values: Any) -> list[Any]:
    # Where a value may itself be a tuple (layer sizes) or a dict, only a list is a set of values.
    is_one_value = parameter.kind == "any" and _is_compound_value(values)
    if is_one_value or not types.is_list_like(values) or hasattr(values, "fit"):
        values = [values]
    checked = [parameter.check(value) for value in values]
    if not checked:
        raise MushstatError(
            f"The grid gives no value for {parameter.name!r}. Give one, or omit it."
        )
    return checked


def _is_compound_value(values: object) -> bool:
    is_sizes = isinstance(values, tuple) and all(isinstance(value, int) for value in values)
    return is_sizes or isinstance(values, Mapping)


def make_plan(method: Method[Any], training: Training[Any], chosen: Grid) -> Plan:
    """Every combination of the chosen values and the defaults of the other parameters."""
    grid = {**method.default_grid(training, chosen), **chosen}
    axes = {p.name: _simplest_first(p, grid[p.name]) for p in method.parameters if p.name in grid}
    if (size := math.prod(map(len, axes.values()))) > MAX_CANDIDATES:
        raise MushstatError(
            f"The grid of {method.name!r} has {size:,} candidates, and the limit is "
            f"{MAX_CANDIDATES:,}. Give fewer values."
        )
    candidates: list[Params] = []
    paths: dict[tuple[int, ...], tuple[int, ...]] = {}
    for places in product(*(range(len(values)) for values in axes.values())):
        place = dict(zip(axes, places, strict=True))
        off_path = tuple(at for name, at in place.items() if name != method.path)
        paths[off_path] = (*paths.get(off_path, ()), len(candidates))
        candidates.append({name: axes[name][at] for name, at in place.items()})
    return Plan(tuple(candidates), tuple(paths.values()))


def _simplest_first(parameter: Parameter, values: Sequence[Any]) -> list[Any]:
    """The distinct values, in an order that does not depend on the one they were given in."""
    if parameter.kind == "any":
        distinct = {repr(value) if _is_plain(value) else id(value): value for value in values}
        return sorted(distinct.values(), key=_by_size_then_text)
    checked = {parameter.check(value) for value in values}
    ranked = sorted(checked, key=lambda value: math.inf if value is None else value)
    return ranked[::-1] if parameter.simpler == "high" else ranked


def _is_plain(value: object) -> bool:
    return value is None or types.is_scalar(value) or isinstance(value, tuple)


def _by_size_then_text(value: Any) -> tuple[float, str]:
    return (float(value) if isinstance(value, Real) else math.inf), repr(value)
