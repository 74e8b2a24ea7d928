import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mushstat as ms
from mushstat.datasets import simulate

SIZES = ["cap_diameter", "stem_height", "stem_width"]


def table(**columns):
    base = {"species": ["A, the first", "B"], "color": ["red, brown", None], "mass": ["4-10", "8"]}
    return pd.DataFrame(base | columns)


def within_species(data):
    return data.groupby("species", observed=True)[SIZES].corr().groupby(level=1).mean()


def test_it_matches_the_published_secondary_data(real_data):
    published = ms.datasets.fetch_secondary(taxa=True)
    simulated = simulate(ms.datasets.fetch_primary(), taxa=True)
    pd.testing.assert_series_equal(simulated.dtypes, published.dtypes)
    assert simulated.edibility.equals(published.edibility)
    for name in published.select_dtypes("category"):
        shares = [
            d[name].value_counts(normalize=True, dropna=False) for d in (simulated, published)
        ]
        assert (shares[0] - shares[1]).abs().max() < 0.01
    np.testing.assert_allclose(simulated[SIZES].mean(), published[SIZES].mean(), rtol=0.01)
    np.testing.assert_allclose(within_species(simulated), within_species(published), atol=0.015)
    assert simulated[SIZES].min().min() == 0


def test_the_published_table_works_as_pandas_reads_it(real_data):
    raw = simulate(pd.read_csv(real_data / "primary_data_edited.csv", sep=";"), n=5)
    named = simulate(ms.datasets.fetch_primary(), n=5)
    np.testing.assert_array_equal(raw.select_dtypes(float), named[SIZES])
    assert raw.isna().sum().tolist() == named.isna().sum().tolist()


def test_draws_follow_the_recipe():
    data = simulate(table(), n=20_000, taxa=True)
    first, second = data[:20_000], data[20_000:]
    assert set(first.species) == {"A, the first"}
    assert (first.color == "red").mean() == pytest.approx(0.5, abs=0.01)
    assert second.color.isna().all()
    assert [first.mass.mean(), first.mass.std()] == pytest.approx([7, 1], abs=0.02)
    assert [second.mass.mean(), second.mass.std()] == pytest.approx([8, 4 / 6], abs=0.02)
    assert data.mass.equals(data.mass.round(2))


def test_sizes_are_never_negative_and_zero_stays_zero():
    data = simulate(table(mass=["0-10", 0], spore=["0.001-0.004", None]), n=5000)
    assert data.mass[:5000].min() >= 0
    assert (data.mass[5000:] == 0).all()
    assert data.spore[:5000].std() == pytest.approx(0.0005, rel=0.05)
    assert data.spore[5000:].isna().all()


@pytest.mark.parametrize(
    ("correlation", "expected"),
    [
        (None, [0.5, 0.5, 0.7]),
        (0, [0, 0, 0]),
        (1, [1, 1, 1]),
        ([[1, -0.3, 0], [-0.3, 1, 0.2], [0, 0.2, 1]], [-0.3, 0, 0.2]),
        (
            pd.DataFrame([[1, 0.8, 0], [0.8, 1, 0], [0, 0, 1]], SIZES[::-1], SIZES[::-1]),
            [0, 0, 0.8],
        ),
    ],
)
def test_correlations(correlation, expected):
    data = simulate(pd.DataFrame([dict.fromkeys(SIZES, "5-20")]), 20_000, correlation=correlation)
    np.testing.assert_allclose(data.corr().to_numpy()[np.triu_indices(3, 1)], expected, atol=0.02)


@pytest.mark.parametrize("correlation", [2, -0.9, "high", np.eye(2), np.ones((3, 3)) * np.nan])
def test_an_impossible_correlation_is_refused(correlation):
    with pytest.raises(ms.MushstatError, match="over the 3 sizes"):
        simulate(pd.DataFrame([dict.fromkeys(SIZES, "5-20")]), correlation=correlation)


def test_the_seed_decides_and_taxa_change_nothing_else():
    data = simulate(table(), seed=1)
    assert data.equals(simulate(table(), seed=1, taxa=True).drop(columns="species"))
    assert not data.equals(simulate(table(), seed=2))


@pytest.mark.parametrize(
    "cell",
    ["[4, 10]", "[4,10]", "4 \N{EN DASH} 10", "4 to 10", " 4.0-1e1 ", (4, 10), {10, 4}, [4.0, 10]],
)
def test_spellings_of_a_range(cell):
    assert simulate(table(mass=[cell, 8])).equals(simulate(table()))


@pytest.mark.parametrize(
    "cell", ["[brown ,red]", "red;brown", "red|brown|red", {"red", "brown"}, ["red", "brown"]]
)
@pytest.mark.parametrize("empty", ["", " ", "[]", "?", [], np.nan, pd.NA])
def test_spellings_of_a_set(cell, empty):
    assert simulate(table(color=[cell, empty]), n=9).equals(simulate(table(), n=9))


def test_a_table_survives_a_file_and_any_dtypes():
    original = table(color=[{"red", "brown"}, set()], mass=[(4, 10), (8,)])
    text = original.to_csv(index=False).replace("set()", "") + ",,\n"
    for options in [
        {},
        {"index_col": "species"},
        {"dtype_backend": "pyarrow"},
        {"dtype": "category"},
    ]:
        read = pd.read_csv(io.StringIO(text), **options)
        assert simulate(read, taxa=True).equals(simulate(table(), taxa=True)), options


def test_a_saved_index_and_stray_separators_and_spaces_are_ignored():
    text = table().to_csv().replace("\n", ",\n").replace(",mass", ", mass ")
    assert simulate(pd.read_csv(io.StringIO(text))).equals(simulate(table()))


def test_classes_booleans_and_categoricals_are_levels():
    rings = pd.Categorical([2, 0], categories=[2, 1, 0], ordered=True)
    data = simulate(pd.DataFrame({"class": [1, 0], "glows": [True, False], "rings": rings}), n=1)
    assert data.to_numpy().tolist() == [["1", "True", "2"], ["0", "False", "0"]]
    assert data.rings.dtype == pd.CategoricalDtype(["2", "1", "0"], ordered=True)


@pytest.mark.parametrize(
    ("column", "cell", "remedy"),
    [
        ("mass", "big", "a number or a range"),
        ("mass", "5-10 cm", "without a unit"),
        ("mass", -3, "not below 0"),
        ("mass", np.inf, "a number or a range"),
        ("mass", "[1, 2, 3]", "a number or a range"),
        ("mass", "10-5", "backwards"),
        ("mass", "1,5", "Write '1.5', '15' or, for a range, '[1,5]'"),
        ("color", "[red, brown", "brackets"),
        ("edibility", "edible, poisonous", "one class"),
    ],
)
def test_a_bad_cell_is_named(column, cell, remedy):
    species = table(edibility="edible").astype(object)
    species.loc[1, column] = cell
    with pytest.raises(ms.MushstatError, match=rf"Row 1 \('B'\), column '{column}'") as error:
        simulate(species)
    assert remedy in str(error.value)


@pytest.mark.parametrize(
    ("species", "options", "message"),
    [
        ("species.csv", {}, "pandas.read_csv"),
        (table().iloc[:0], {}, "is empty"),
        (table()[["mass", "mass"]], {}, "more than one column called 'mass'"),
        (pd.read_csv(io.StringIO("species;mass\nA;4-10")), {}, "the right sep="),
        (pd.read_csv(io.StringIO("My guide,\nspecies,mass\nA,4-10")), {}, "skiprows="),
        (table(), {"n": 0}, "n must be"),
        (table(), {"seed": "a"}, "seed must be"),
    ],
)
def test_bad_arguments_are_named(species, options, message):
    with pytest.raises(ms.MushstatError, match=message):
        simulate(species, **options)


@given(
    st.lists(st.text("01.,-[] ae", max_size=6) | st.floats() | st.none(), min_size=2, max_size=2)
)
def test_any_cells_give_rows_or_a_named_fault(cells):
    try:
        outcome = len(simulate(table(trait=cells), n=3))
    except ms.MushstatError as error:
        outcome = "column 'trait'" in str(error)
    assert outcome in (6, True)
