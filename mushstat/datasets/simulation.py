"""Drawing hypothetical mushrooms from a species table, as Wagner, Heider and Hattab (2021) did."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mushstat.arrays import Floats, Ints
from mushstat.datasets.species import SIZES, Nominal, Size, is_taxon, read_species, role_of
from mushstat.errors import MushstatError, check_flag, check_seed, check_whole, listing, show

_PUBLISHED_CORRELATION = pd.DataFrame(
    [[1.0, 0.5, 0.5], [0.5, 1.0, 0.7], [0.5, 0.7, 1.0]], index=SIZES, columns=SIZES
)


def simulate(
    species_table: pd.DataFrame,
    n: int = 353,
    seed: int = 0,
    correlation: ArrayLike | pd.DataFrame | None = None,
    taxa: bool = False,
) -> pd.DataFrame:
    """Simulate `n` rows for each species of a table, in the table's order.

    A nominal trait is drawn uniformly from the species' values. A size is drawn from a normal
    centred on its range, with SD a sixth of the range, and rounded to two decimals (more where
    a range is too narrow for that). A single value v is the range 0.75 v to 1.25 v. A row with
    a negative size is drawn again. An empty cell gives missing values.

    Parameters
    ----------
    species_table
        A row for each species and a column for each trait, with any names. A cell holds values
        (``"convex, flat"``, ``"[x, f]"``, a list or a set) or a size (``"5-10"``, ``"[5, 10]"``,
        ``7.5`` or a pair). Make a column categorical to have its numbers read as levels.
    n
        The rows for each species.
    seed
        The same seed gives the same rows.
    correlation
        Between the sizes, within a species: one number for every pair, a matrix in the order of
        the size columns, or a frame labelled with their names. By default `cap_diameter` has 0.5
        with `stem_height` and `stem_width`, those two have 0.7, and other sizes are independent.
    taxa
        Keep the columns called `species` (or `name`) and `family`. They come last.

    Returns
    -------
    DataFrame
        The table's columns, as categoricals and floats.
    """
    n = check_whole("n", n, 1)
    rng = np.random.default_rng(check_seed(seed))
    traits = read_species(species_table)
    sizes = {name: trait for name, trait in traits.items() if isinstance(trait, Size)}
    drawn: dict[Any, Any] = _draw_sizes(sizes, _correlation_root(correlation, list(sizes)), n, rng)
    # Taxa are drawn last, so that asking for them changes no other column.
    names = [name for name in traits if not is_taxon(name)]
    if check_flag("taxa", taxa):
        names += sorted(filter(is_taxon, traits), key=lambda name: role_of(name) == "family")
    for name in names:
        if isinstance(trait := traits[name], Nominal):
            drawn[name] = _draw_levels(trait, n, rng)
    return pd.DataFrame({name: drawn[name] for name in names})


def _draw_levels(trait: Nominal, n: int, rng: np.random.Generator) -> pd.Categorical:
    codes: Ints = np.concatenate([rng.choice(choices or [-1], n) for choices in trait.choices])
    return pd.Categorical.from_codes(codes, dtype=trait.dtype)


def _draw_sizes(
    sizes: dict[Any, Size], root: Floats, n: int, rng: np.random.Generator
) -> dict[Any, Floats]:
    if not sizes:
        return {}
    low = np.column_stack([size.low for size in sizes.values()]).repeat(n, axis=0)
    high = np.column_stack([size.high for size in sizes.values()]).repeat(n, axis=0)
    centre, sd = (low + high) / 2, (high - low) / 6
    values = np.empty_like(centre)
    pending = np.arange(len(values))
    while len(pending):
        normal = rng.standard_normal((len(pending), len(sizes))) @ root
        values[pending] = centre[pending] + sd[pending] * normal
        pending = pending[(values[pending] < 0).any(axis=1)]
    return {name: values[:, i].round(_decimals(sd[:, i])) for i, name in enumerate(sizes)}


def _decimals(sd: Floats) -> int:
    """Two, or as many as it takes to leave the narrowest range some spread."""
    return int(np.ceil(-np.log10(sd[sd > 0].min(initial=0.01))))


def _correlation_root(correlation: Any, names: list[Any]) -> Floats:
    """The symmetric square root of the sizes' correlation matrix, which may be singular."""
    matrix = _correlation_matrix(correlation, names)
    is_shaped = matrix.shape == (len(names), len(names)) and np.isfinite(matrix).all()
    if is_shaped and np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1):
        values, vectors = np.linalg.eigh(matrix)
        if (values > -1e-9).all():
            return np.asarray(vectors * np.sqrt(values.clip(0)) @ vectors.T)
    raise MushstatError(
        f"correlation must give a correlation matrix (symmetric, positive semi-definite, 1 on the "
        f"diagonal) over the {len(names)} sizes {listing(names)}; got {show(correlation)}."
    )


def _correlation_matrix(correlation: Any, names: list[Any]) -> Floats:
    is_diagonal = np.eye(len(names), dtype=bool)
    if correlation is None:
        roles = [role_of(name) for name in names]
        published = _PUBLISHED_CORRELATION.reindex(index=roles, columns=roles, fill_value=0.0)
        return np.where(is_diagonal, 1.0, published)
    if isinstance(correlation, Real):
        return np.where(is_diagonal, 1.0, float(correlation))
    if isinstance(correlation, pd.DataFrame):
        correlation = correlation.reindex(index=names, columns=names)
    try:
        return np.asarray(correlation, dtype=float)
    except (TypeError, ValueError):
        return np.array(np.nan)
