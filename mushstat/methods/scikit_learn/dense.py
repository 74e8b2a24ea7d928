"""Cases as scikit-learn and the network take them: a dense row for each, scaled as asked."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from mushstat.arrays import Bools, Floats, Ints
from mushstat.design.cases import Cases
from mushstat.design.matrix import ModelMatrix
from mushstat.errors import MushstatError, show
from mushstat.methods.method import Grid, Parameter

Scale: TypeAlias = bool | Literal["numeric"]

SCALE = Parameter("scale", "any", meaning="whether predictors are standardised")
MAX_CASES = 2_000_000
MAX_VALUES = 100_000_000


@dataclass(frozen=True, eq=False)
class Scaling:
    """Writes a matrix out as ``(x - centre) / spread``."""

    centre: Floats
    spread: Floats

    def __call__(self, x: ModelMatrix) -> Floats:
        """The rows, dense and scaled."""
        return (x.dense() - self.centre) / self.spread


def learn_scaling(x: ModelMatrix, weights: Ints, scale: Scale) -> Scaling:
    """Standardise the columns that `scale` names, by their means and SDs over the cases."""
    chosen = scaled_columns(x, scale)
    if not chosen.any():
        return Scaling(np.zeros(len(chosen)), np.ones(len(chosen)))
    matrix = x.dense()
    centre = np.average(matrix, axis=0, weights=weights)
    # A constant's computed variance can be rounding error, which must not be scaled up.
    scaled = chosen & (np.ptp(matrix, axis=0) > 0)
    spread = np.sqrt(column_variances(matrix, weights))
    return Scaling(np.where(chosen, centre, 0), np.where(scaled, spread, 1))


def scaled_columns(x: ModelMatrix, scale: Scale) -> Bools:
    """Every column (True), none (False), or all but the dummies (``"numeric"``)."""
    return _is_numeric(x) if scale == "numeric" else np.full(len(x.columns), bool(scale))


def column_variances(matrix: Floats, weights: Ints) -> Floats:
    """Each column's variance over the cases, on n as in scikit-learn and glmnet."""
    deviations = matrix - np.average(matrix, axis=0, weights=weights)
    return np.asarray(weights @ deviations**2 / weights.sum())


def scale_values(x: ModelMatrix, chosen: Grid) -> list[Scale]:
    """The user's values of `scale`, checked; by default, numbers are scaled and dummies are not.

    Standardising a rare level's dummy would let a handful of cases govern every distance.
    """
    if "scale" in chosen:
        return [_check_scale(value) for value in chosen["scale"]]
    numeric = _is_numeric(x)
    return ["numeric" if numeric.any() and not numeric.all() else bool(numeric.any())]


def _check_scale(value: object) -> Scale:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, str) and value == "numeric":
        return "numeric"
    raise MushstatError(f"scale must be True, False or 'numeric'; got {show(value)}.")


def _is_numeric(x: ModelMatrix) -> Bools:
    numeric = [c.kind == "numeric" and not c.is_indicator for c in x.layout.columns]
    return np.array([any(numeric[s] for s in column.sources) for column in x.columns], dtype=bool)


def shuffle_cases(counts: Ints, rng: np.random.Generator) -> Ints:
    """Each single case's place in `counts`, shuffled: the table's own order is sorted."""
    return rng.permutation(np.repeat(np.arange(len(counts)), counts))


def check_size(method: str, cases: Cases, width: int) -> None:
    """Refuse cases that would be too many to write out, at `width` values each."""
    n_cases = int(cases.count.sum())
    if n_cases > MAX_CASES or n_cases * width > MAX_VALUES:
        raise MushstatError(
            f"Method {method!r} needs a row for each case, and takes at most {MAX_CASES:,} cases "
            f"and {MAX_VALUES:,} values; got {n_cases:,} cases of {width:,} columns. Fit a sample, "
            "or use 'elastic_net', 'tree', 'forest', 'knn' or 'glm', which work on counts."
        )
