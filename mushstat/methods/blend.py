"""Methods that are a weighted mean of others. `resampling.blending` chooses the weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mushstat.arrays import Floats
from mushstat.design.features import Features
from mushstat.methods.method import (
    ANY_OUTCOME,
    EXTRAS,
    Grid,
    Method,
    Model,
    Params,
    Training,
    as_features,
)


@dataclass(frozen=True, eq=False)
class BlendModel:
    """Each member's method, model and weight. The weights are positive and add up to 1."""

    members: tuple[Method[Any], ...]
    models: tuple[Model[Any], ...]
    weights: tuple[float, ...]

    def predict(self, x: Features) -> Floats:
        """The weighted mean of the members' probabilities or means."""
        parts = zip(self.members, self.models, self.weights, strict=True)
        return np.asarray(sum(w * model.predict(each.encode(x)) for each, model, w in parts))


def blend_of(name: str, *members: Method[Any]) -> Method[Features]:
    """The method that blends these. It takes the responses and extras that all of them take."""
    names = ", ".join(each.name for each in members)
    return Method(
        name=name,
        title=f"the {name}",
        description=f"Blend of {names}, weighted by their out-of-fold predictions",
        encode=as_features,
        default_grid=_no_grid,
        fit=partial(_fit, members, {}),
        outcomes=tuple(k for k in ANY_OUTCOME if all(k in each.outcomes for each in members)),
        extras=tuple(extra for extra in EXTRAS if all(extra in each.extras for each in members)),
        members=members,
    )


def with_settings(blend: Method[Features], settings: Mapping[str, Params]) -> Method[Features]:
    """The blend, ready to be fitted with these parameters of each member."""
    return replace(blend, fit=partial(_fit, blend.members, settings))


def _fit(
    members: tuple[Method[Any], ...],
    settings: Mapping[str, Params],
    training: Training[Features],
    candidates: Sequence[Params],
) -> BlendModel:
    (weights,) = candidates
    models = tuple(
        each.fit(replace(training, x=each.encode(training.x)), [settings[each.name]])
        for each in members
    )
    return BlendModel(members, models, tuple(weights[each.name] for each in members))


def _no_grid(training: Training[Features], chosen: Grid) -> Grid:
    return {}
