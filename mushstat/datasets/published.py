"""The three published data sets, read into frames whose levels are words."""

import re

import pandas as pd

from mushstat.datasets import codebooks
from mushstat.datasets.download import RemoteFile, locate
from mushstat.errors import check_flag

_HOME = (
    "https://raw.githubusercontent.com/ghattab/secondarydata/"
    "85201d1c7755929f8a183ea514f3809abbcf0fb1"
)
FILES = {
    "mushroom": RemoteFile(
        f"{_HOME}/UCIMushroomDataSet1987/agaricus-lepiota.data",
        "e65d082030501a3ebcbcd7c9f7c71aa9d28fdfff463bf4cf4716a3fe13ac360e",
    ),
    "primary": RemoteFile(
        f"{_HOME}/PrimaryData/primary_data_edited.csv",
        "3b17b673a568cb0c9181f6c8dfcbaf73c5697da32a7a9a73ee635668f0992b6d",
    ),
    "secondary": RemoteFile(
        f"{_HOME}/SecondaryData/secondary_data_generated.csv",
        "c0eb333df5747171cfc4356c966434b4e9ba1f099c4a0aa2c27f545853e6d203",
    ),
}


def fetch_mushroom(codes: bool = False) -> pd.DataFrame:
    """The 1987 mushroom data: 8,124 rows of `edibility` and 22 factors, in the file's order.

    Jeff Schlimmer donated them to the UCI Machine Learning Repository. The file is read from the
    folder that ``MUSHSTAT_DATA`` names, else the user's cache folder, and downloaded there if it
    is missing.

    Parameters
    ----------
    codes
        Keep the file's letters, ``?`` included, as unordered levels in sorted order. Otherwise
        levels are words, ``?`` is missing, and `gill_spacing` and `ring_number` are ordered.
    """
    codes = check_flag("codes", codes)
    names = list(codebooks.MUSHROOM)
    letters = pd.read_csv(locate(FILES["mushroom"]), names=names, dtype="category")
    return letters if codes else with_orders(_spelled_out(letters, codebooks.MUSHROOM))


def fetch_secondary(taxa: bool = False) -> pd.DataFrame:
    """The secondary data: 61,069 simulated rows of `edibility`, 17 factors and 3 sizes.

    They are by Wagner, Heider and Hattab (2021, doi:10.1038/s41598-021-87602-3, CC BY 4.0), with
    353 rows for each species of `fetch_primary`. The file is found as by `fetch_mushroom`.

    Parameters
    ----------
    taxa
        Add `species` and `family`. Pass ``groups="species"`` to `fit` to learn how a model does
        on species that it has not seen.
    """
    taxa = check_flag("taxa", taxa)
    codebook = codebooks.SECONDARY
    types = {name: "category" if words else "float64" for name, words in codebook.items()}
    path = locate(FILES["secondary"])
    letters = pd.read_csv(path, sep=";", header=0, names=list(codebook), dtype=types)
    data = _spelled_out(letters, codebook)
    if not taxa:
        return data
    species = fetch_primary()[["species", "family"]].astype("category")
    rows = species.index.repeat(len(data) // len(species))
    return data.join(species.loc[rows].reset_index(drop=True))


def fetch_primary() -> pd.DataFrame:
    """The table of 173 species from which the secondary data were simulated.

    A cell is text: the values that a trait may take (``"convex, flat"``) or the range of a size
    (``"[10, 20]"``). `simulate` takes the table as it is. Cap diameter and stem height are in
    centimetres, stem width in millimetres. The source is that of `fetch_secondary`.
    """
    names = ["family", "species", *codebooks.SECONDARY]
    table = pd.read_csv(locate(FILES["primary"]), sep=";", header=0, names=names)
    for name, words in codebooks.SECONDARY.items():
        if words:
            cells = table[name].dropna().unique()
            table[name] = table[name].map({cell: _list_words(cell, words) for cell in cells})
    return table


def with_orders(data: pd.DataFrame) -> pd.DataFrame:
    """`data` with gill spacing and the number of rings as ordered factors."""
    return data.assign(
        **{
            name: data[name].cat.set_categories(levels, ordered=True)
            for name, levels in codebooks.ORDERS.items()
        }
    )


def _list_words(cell: str, words: dict[str, str]) -> str:
    return ", ".join(words[letter] for letter in re.findall("[a-z]", cell))


def _spelled_out(letters: pd.DataFrame, codebook: dict[str, dict[str, str]]) -> pd.DataFrame:
    return letters.assign(
        **{name: _in_words(letters[name], words) for name, words in codebook.items() if words}
    )


def _in_words(letters: pd.Series, words: dict[str, str]) -> pd.Series:
    """A factor with sorted words in place of letters. A letter without a word becomes missing."""
    named = letters.cat.rename_categories(words)
    return named.cat.set_categories(sorted(set(named.cat.categories) & set(words.values())))
