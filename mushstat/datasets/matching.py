"""The 1987 data and the secondary data, matched by the meaning of their columns and levels."""

import pandas as pd

from mushstat.datasets import codebooks
from mushstat.errors import MushstatError, listing

# Each common column, under its name in the secondary data, with its name in the 1987 data.
_COLUMNS = {
    "edibility": "edibility",
    "cap_shape": "cap_shape",
    "cap_surface": "cap_surface",
    "cap_color": "cap_color",
    "does_bruise_or_bleed": "bruises",
    "gill_attachment": "gill_attachment",
    "gill_spacing": "gill_spacing",
    "gill_color": "gill_color",
    "stem_color": "stalk_color_above_ring",
    "has_ring": "ring_number",
    "ring_type": "ring_type",
    "habitat": "habitat",
}
_BROWNS = {"cinnamon": "brown", "chocolate": "brown"}
_MERGES = {
    "cap_shape": {"spherical": "convex", "knobbed": "convex"},
    "cap_color": _BROWNS,
    "gill_attachment": {
        "adnexed": "adnate",
        "attached": "adnate",
        "notched": "adnate",
        "sinuate": "adnate",
        "descending": "decurrent",
    },
    "gill_spacing": {"crowded": "close"},
    "gill_color": _BROWNS,
    "stem_color": _BROWNS,
    "has_ring": {"none": "no", "one": "yes", "two": "yes"},
}


def harmonize(mushroom: pd.DataFrame, secondary: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The 1987 data and the secondary data on their common columns and levels.

    Both come back with all their rows, `edibility` and 11 factors under the secondary data's
    names, and the same categories. Spherical and knobbed become convex; cinnamon and chocolate
    brown; attached, notched, sinuate and adnexed adnate; descending decurrent; and crowded close.
    The 1987 stem colour is that above the ring. A level with no counterpart, such as pores, stays.

    Parameters
    ----------
    mushroom, secondary
        The frames of `fetch_mushroom` and `fetch_secondary`, or some of their rows.
    """
    first, second = {}, {}
    for name, name_in_1987 in _COLUMNS.items():
        merges = _MERGES.get(name, {})
        pair = [
            _words(mushroom, "mushroom", name_in_1987, codebooks.MUSHROOM).replace(merges),
            _words(secondary, "secondary", name, codebooks.SECONDARY).replace(merges),
        ]
        dtype = pd.CategoricalDtype(sorted({*pair[0].dropna(), *pair[1].dropna()}))
        first[name], second[name] = (column.astype(dtype).array for column in pair)
    return pd.DataFrame(first, mushroom.index), pd.DataFrame(second, secondary.index)


def _words(
    data: object, argument: str, name: str, codebook: dict[str, dict[str, str]]
) -> pd.Series:
    """A column of `data` as text, if it holds the codebook's words."""
    remedy = f"Pass the frame that fetch_{argument}() gives, or some of its rows."
    if not isinstance(data, pd.DataFrame):
        raise MushstatError(f"{argument} is a {type(data).__name__}, not a DataFrame. {remedy}")
    if list(data.columns).count(name) != 1:
        raise MushstatError(f"{argument} needs one column called {name!r}. {remedy}")
    column = data[name].astype(object)
    unknown = column[column.notna() & ~column.isin(codebook[name].values())]
    if len(unknown):
        raise MushstatError(
            f"Column {name!r} of {argument} holds {listing(unknown.unique())}, where the "
            f"codebook has words such as {listing(codebook[name].values(), 2)}. {remedy}"
        )
    return column
