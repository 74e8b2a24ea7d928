"""`fit`'s ``method`` and ``grid``, read into a list of methods with the values chosen for each."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pandas.api import types

from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import CaseTable
from mushstat.errors import MushstatError, did_you_mean, listing, show
from mushstat.methods.method import EXTRAS, Grid, Method
from mushstat.methods.registry import ALIASES, DEFAULT_METHODS, MODULES, find_method
from mushstat.resampling.grids import read_grid


def read_methods(method: Any, grid: object) -> list[tuple[Method[Any], Grid]]:
    """The methods, simplest first, then any members; each with its checked part of the grid."""
    methods = _find_all(DEFAULT_METHODS if method is None else method)
    grids = _divide_grid({} if grid is None else grid, methods)
    return [(each, read_grid(each, grids.get(each.name, {}))) for each in methods]


def with_random_terms(
    method: Method[Any], blueprint: Blueprint, quadrature: int | None
) -> Method[Any]:
    """The method as it fits the formula's random terms, if there are any."""
    random = blueprint.layout.random
    if not random and quadrature is not None:
        raise MushstatError(
            "quadrature is for a formula with a random term, such as (1 | site). Leave it out."
        )
    if not random:
        return method
    if method.mixed is None:
        raise MushstatError(
            f"Method {method.name!r} cannot take random terms. Use mushstat.glm or mushstat.lm, "
            f"or drop them and give groups={random[0].group!r}, which keeps each group whole in "
            "folds and intervals."
        )
    return method.mixed(method, quadrature)


def check_methods(methods: Iterable[Method[Any]], table: CaseTable) -> None:
    """Refuse a method that cannot take these cases, and name those that can."""
    outcome, extras = table.outcome, []
    if table.features.offset is not None:
        extras.append("class_offset" if outcome.kind == "classes" else "offset")
    if table.cases.weight is not None:
        extras.append("weights")

    def lacks(method: Method[Any]) -> list[str]:
        if outcome.kind not in method.outcomes:
            return [f"{outcome.kind} as its response ({outcome.name!r})"]
        return [EXTRAS[extra] for extra in extras if extra not in method.extras]

    for method in filter(lacks, methods):
        able = [name for name in MODULES if not lacks(find_method(name))]
        raise MushstatError(
            f"Method {method.name!r} cannot take {' or '.join(lacks(method))}. "
            f"Use one that can: {listing(able, 20)}."
        )


def _find_all(method: Any) -> list[Method[Any]]:
    if isinstance(method, Mapping):
        raise MushstatError(f"method takes names only. Give parameters in grid={show(method)}.")
    is_several = types.is_list_like(method) and not hasattr(method, "fit")
    found = [find_method(each) for each in (method if is_several else [method])]
    if not found:
        raise MushstatError("method is an empty list. Name one, or pass None for the usual four.")
    named = {each.name: each for each in found if each.name in MODULES}
    methods = [named[name] for name in MODULES if name in named]
    seen: Counter[str] = Counter()
    for own in (each for each in found if each.name not in MODULES):
        seen[own.name] += 1
        methods.append(
            replace(own, name=f"{own.name}_{seen[own.name]}") if seen[own.name] > 1 else own
        )
    members = {one.name: one for each in found for one in each.members if one.name not in named}
    return [*methods, *(replace(one, competes=False) for one in members.values())]


def _divide_grid(grid: object, methods: list[Method[Any]]) -> Mapping[str, object]:
    names = [method.name for method in methods]
    if not isinstance(grid, Mapping):
        return dict.fromkeys(names, grid)
    by_method = {ALIASES.get(str(key), str(key)): part for key, part in grid.items()}
    if len(by_method) < len(grid):
        raise MushstatError(f"grid names a method twice, among {listing(grid)}. Give it one entry.")
    for blend in (method for method in methods if method.members and method.name in by_method):
        members = [each for each in methods if each.name in {m.name for m in blend.members}]
        for name, part in _divide_grid(by_method.pop(blend.name), members).items():
            if by_method.setdefault(name, part) is not part:
                raise MushstatError(f"grid names {name!r} twice. Give it one entry.")
    if len(names) == 1 and not by_method.keys() & {*names, *MODULES}:
        return {names[0]: grid}
    for key in by_method:
        if key not in names:
            owner = next((m.name for m in methods for p in m.parameters if p.name == key), None)
            hint = f" Write grid={{{owner!r}: {{{key!r}: ...}}}}." if owner else ""
            raise MushstatError(
                f"grid has {show(key)}, which is not one of this fit's methods "
                f"({listing(names, 20)}).{hint or did_you_mean(key, names)}"
            )
    return by_method
