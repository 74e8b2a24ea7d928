import re

import pandas as pd
import pytest

import mushstat as ms


def test_the_1987_data_are_in_words(mushroom):
    assert mushroom.shape == (8124, 23)
    assert mushroom.edibility.value_counts().to_dict() == {"edible": 4208, "poisonous": 3916}
    gaps = mushroom.isna().sum()
    assert gaps[gaps > 0].to_dict() == {"stalk_root": 2480}
    ordered = {name: list(c.cat.categories) for name, c in mushroom.items() if c.cat.ordered}
    assert ordered == {
        "gill_spacing": ["crowded", "close", "distant"],
        "ring_number": ["none", "one", "two"],
    }


def test_codes_are_the_files_letters(real_data):
    codes = ms.datasets.fetch_mushroom(codes=True)
    lines = (real_data / "agaricus-lepiota.data").read_text().split()
    assert [",".join(row) for row in codes.to_numpy()] == lines
    for _, column in codes.items():
        assert list(column.cat.categories) == sorted(set(column))
        assert not column.cat.ordered


def test_words_are_those_of_the_published_codebook(real_data, mushroom):
    codebook = real_data / "agaricus-lepiota.names"
    if not codebook.exists():
        pytest.skip("needs the codebook beside the data")
    entries = re.split(r"\n +\d+\. ", codebook.read_text().partition("7. Attribute Info")[2])[1:]
    codes = ms.datasets.fetch_mushroom(codes=True)
    for name, entry in zip(mushroom.columns[1:], entries, strict=True):
        words = {letter: word for word, letter in re.findall(r"(\w+)=(\w)", entry)}
        words = {"t": "yes", "f": "no"} if name == "bruises" else words
        expected = codes[name].astype(object).map(words).dropna()
        assert mushroom[name].dropna().tolist() == expected.tolist()


def test_the_secondary_data_lose_no_value(real_data, secondary):
    raw = pd.read_csv(real_data / "secondary_data_generated.csv", sep=";")
    assert secondary.shape == raw.shape == (61069, 21)
    assert secondary.isna().sum().tolist() == raw.isna().sum().tolist()
    assert secondary.nunique().tolist() == raw.nunique().tolist()
    assert list(secondary.select_dtypes(float)) == ["cap_diameter", "stem_height", "stem_width"]


def test_every_secondary_row_agrees_with_its_species(real_data):
    primary = ms.datasets.fetch_primary().set_index("species")
    data = ms.datasets.fetch_secondary(taxa=True)
    assert len(primary) == data.species.nunique() == 173
    for name in data.select_dtypes("category").columns.drop("species"):
        for species, value in data[["species", name]].dropna().drop_duplicates().to_numpy():
            assert value in primary.loc[species, name].split(", ")
