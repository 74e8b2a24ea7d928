import contextlib

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mushstat as ms

FUNCTIONS = [ms.associations, ms.describe, ms.quality]


@pytest.fixture(scope="module")
def data():
    return ms.datasets.make_mushrooms(5)


@pytest.mark.parametrize("measure", ["theils_u", "cramers_v"])
def test_a_fits_associations_are_those_of_its_rows(data, measure):
    fit = ms.fit("edibility ~ stem_root + log(stem_width) + ring_number", data, "naive_bayes")
    rows = data[["edibility", "stem_root", "stem_width", "ring_number"]]
    rows = rows.assign(stem_width=np.log(rows.stem_width))
    rows = rows.rename(columns={"stem_width": "log(stem_width)"})
    matrix = fit.associations(measure)
    pd.testing.assert_frame_equal(
        matrix, ms.associations(rows, measure), check_index_type=False, check_column_type=False
    )
    assert matrix.attrs["measure"] == measure


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_form_of_the_table_changes_nothing(data, function):
    plain = data[["odor", "stem_root", "stem_width"]].astype({"odor": object, "stem_root": object})
    untidy = plain.assign(odor=plain.odor + " ", stem_root=plain.stem_root.fillna(""))
    untidy = untidy.reindex([*untidy.index, -1]).set_axis([0] * (len(plain) + 1))
    before = untidy.copy()
    for other in (untidy, pl.from_pandas(plain), plain.to_dict("list"), plain.convert_dtypes()):
        pd.testing.assert_frame_equal(function(other), function(plain))
    pd.testing.assert_frame_equal(untidy, before)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("weights", [None, "w"])
def test_a_dask_frame_equals_its_rows(data, function, weights):
    dask = pytest.importorskip("dask.dataframe")
    rows = data[["odor", "stem_root", "ring_number"]].assign(w=np.arange(len(data)) % 3)
    pd.testing.assert_frame_equal(
        function(dask.from_pandas(rows, npartitions=3), weights=weights),
        function(rows, weights=weights),
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: ms.associations(d, "cramer_v"), "Did you mean 'cramers_v'"),
        (lambda d: ms.associations(d, bias_correction=True), "measure='cramers_v'"),
        (lambda d: ms.associations(d.assign(x=np.inf)), "'x' holds inf"),
        (lambda d: ms.associations(d.iloc[:0]), "nothing to describe"),
        (lambda d: ms.associations(d[["odor", "odor"]]), "2 columns named 'odor'"),
        (lambda d: ms.associations(d, weights="stem_width"), "frequency counts"),
        (lambda d: ms.describe(d.assign(w=0), weights="w"), "Every weight in 'w' is 0"),
        (lambda d: ms.describe(d.assign(w=1), "w", weights="w"), "both 'w'"),
        (lambda d: ms.describe(d, "oder"), "Did you mean 'odor'"),
        (lambda d: ms.describe(d, "stem_width"), "with pandas.cut"),
        (lambda d: ms.quality(d, "edible"), "Did you mean 'edibility'"),
        (lambda d: ms.quality(d.odor), "must be a pandas"),
    ],
)
def test_faults_are_named(data, call, message):
    with pytest.raises(ms.MushstatError, match=message):
        call(data)


def test_rows_without_a_group_are_left_out_with_a_warning(data):
    with pytest.warns(ms.MushstatWarning, match="25 cases without a value of 'stem_root'"):
        table = ms.describe(data[["stem_root", "bruises"]], "stem_root")
    assert table.loc[("(cases)", ""), "overall"] == "125"


CELLS = st.sampled_from(
    [
        st.sampled_from(["a", "b", "", "nan", None]),
        st.sampled_from([0.0, -0.0, 0.1, 1e-200, 1e100, np.nan, np.inf]),
        st.sampled_from([True, False, None]),
        st.integers(0, 2),
    ]
)


@st.composite
def odd_frames(draw):
    n_rows = draw(st.integers(0, 7))
    columns = (st.lists(draw(CELLS), min_size=n_rows, max_size=n_rows) for _ in range(3))
    return pd.DataFrame(dict(zip("abc", map(draw, columns), strict=True)))


@given(odd_frames(), st.sampled_from([None, "a"]))
@pytest.mark.filterwarnings("ignore::mushstat.MushstatWarning")
def test_any_frame_gives_a_sound_table_or_a_named_fault(frame, by):
    with contextlib.suppress(ms.MushstatError):
        assert not (ms.associations(frame, "cramers_v", True).abs() > 1).any(axis=None)
    with contextlib.suppress(ms.MushstatError):
        assert ms.quality(frame, by).share.between(0, 1).all()
    with contextlib.suppress(ms.MushstatError):
        table = ms.describe(frame, by)
        assert by is None or table.p_value[table.test != ""].between(0, 1).all()
