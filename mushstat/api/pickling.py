"""Pickles that only the version of mushstat that wrote them will load, kept small."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import Any, Self

import pandas as pd
from scipy import sparse

import mushstat
from mushstat.design.blueprint import Blueprint
from mushstat.design.features import Features
from mushstat.design.matrix import model_matrix
from mushstat.errors import MushstatError
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.resampling.study import Study

# With fewer distinct rows than this, a pickle is small anyway.
_MANY_ROWS = 1_000


class Versioned:
    """A result whose pickle starts with the version, which is checked before the rest is read."""

    def __new__(cls, *fields: Any, **named: Any) -> Self:
        """Refuse to make an empty result, which only a pickle without a version asks for."""
        if not (fields or named):
            raise _other_version("an earlier version of mushstat")
        return super().__new__(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (mushstat.__version__, type(self)), _lightened(vars(self))

    def __copy__(self) -> Self:
        """Itself, since it never changes."""
        return self


def _restore(version: str, kind: type[Versioned]) -> Versioned:
    """An empty result for pickle to fill. Pickles name this function, so it must not move."""
    if version != mushstat.__version__:
        raise _other_version(f"mushstat {version}")
    return object.__new__(kind)


def _other_version(writer: str) -> MushstatError:
    return MushstatError(
        f"This pickle was written by {writer}, and this is {mushstat.__version__}, which could "
        "misread it. Fit the model again, or load it with the version that wrote it."
    )


@dataclass(frozen=True, eq=False)
class _Recipe:
    """Pickles as a call, and so loads as what that call returns."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


def _lightened(state: dict[str, Any]) -> dict[str, Any]:
    """With recipes for the features and the model matrix, which take several times their data."""
    recipes: dict[int, Any] = {}
    for study in (part for part in state.values() if isinstance(part, Study)):
        table = study.table
        if len(table.frame) < _MANY_ROWS or study.imputations:
            continue
        features = recipes[id(table.features)] = _Recipe(_features, (study.blueprint, table.frame))
        for model in (tuned.model for tuned in study.tuned):
            if isinstance(model, LikelihoodModel) and model.features is table.features:
                recipes[id(model.fit.x.basis)] = _Recipe(_basis, (features,))
    return {name: _swapped(part, recipes) for name, part in state.items()} if recipes else state


def _features(blueprint: Blueprint, frame: pd.DataFrame) -> Features:
    return blueprint.encode({name: frame[name] for name in blueprint.inputs}, len(frame))[0]


def _basis(features: Features) -> sparse.csr_array:
    return model_matrix(features).basis


def _swapped(value: Any, swaps: dict[int, Any]) -> Any:
    """`value` with the `swaps`, by id, made within it. Only what holds one is copied."""
    if id(value) in swaps:
        return swaps[id(value)]
    if type(value) is tuple:
        parts: dict[Any, Any] = dict(enumerate(value))
    elif is_dataclass(value) and not isinstance(value, type):
        parts = dict(getattr(value, "__dict__", {}))
    else:
        return value
    swaps[id(value)] = value
    new = {key: _swapped(part, swaps) for key, part in parts.items()}
    if any(new[key] is not part for key, part in parts.items()):
        if type(value) is tuple:
            swaps[id(value)] = tuple(new.values())
        else:
            swaps[id(value)] = object.__new__(type(value))
            vars(swaps[id(value)]).update(new)
    return swaps[id(value)]
