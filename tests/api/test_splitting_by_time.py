"""`split(time=)`."""

import numpy as np
import pandas as pd
import pytest

import mushstat as ms

DAYS = pd.Series(pd.date_range("2019-11-03 08:30", periods=100, freq="175h")).sample(
    frac=1, random_state=0
)


def latest(when, **options):
    train, test = ms.split(pd.DataFrame({"when": when, "x": 1.0}), time="when", **options)
    assert len(train) + len(test) == len(when)
    return sorted(test.index)


@pytest.mark.parametrize(
    "form",
    [
        *(
            "%Y-%m-%d",
            "%Y-%m-%dT%H:%M:%SZ",
            "%Y/%m/%d %H:%M",
            "%Y%m%d",
            "%Y-%m-%d %H:%M:%S.%f+02:00",
        ),
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%m/%d/%Y %I:%M %p", "%d-%b-%y"),
        *("%d%b%Y", "%d%b%Y:%H:%M:%S", "%d %B %Y", "%B %d, %Y", "%A, %B %d, %Y", " %Y-%m-%d "),
    ],
)
def test_dates_as_text(form):
    assert latest(DAYS.dt.strftime(form)) == list(range(80, 100))


@pytest.mark.parametrize(
    "when",
    [
        DAYS,
        DAYS.dt.date,
        DAYS.dt.tz_localize("UTC"),
        DAYS.dt.to_period("D"),
        DAYS - DAYS.min(),
        DAYS.astype("timestamp[us][pyarrow]"),
        DAYS.dt.strftime("%d/%m/%Y").astype("category"),
        DAYS.rank(),
        DAYS.rank().astype(int).astype(str),
        DAYS.astype(pd.CategoricalDtype(DAYS.sort_values(), ordered=True)),
    ],
)
def test_times_of_any_type(when):
    assert latest(when) == list(range(80, 100))


@pytest.mark.parametrize(
    "when",
    [
        ["Feb 2021", "Dec 2020", "Apr 2020", "Jan 2021", "Sept 2020"],
        ["Feb-21", "Dec-20", "Apr-20", "Jan-21", "Sep-20"],
        ["2021 Q1", "2020 Q4", "2020 Q1", "2020 Q2", "2019 Q4"],
        [
            "2020-01-01 10:00",
            "2020-01-01 9:00",
            "2020-01-01",
            "2020-01-01 11:00+02:00",
            "2019-12-31",
        ],
        ["1/1/2024", "1/1/2021", "2/2/2021", "1/1/2022", "1/1/2023"],
    ],
)
def test_months_quarters_and_clocks(when):
    assert latest(pd.Series(when)) == [0]


def test_ties_stay_whole_and_counts_weigh():
    data = pd.DataFrame({"year": [2020, 2021, 2021, 2022, 2022], "n": [70, 5, 5, 4, 6]})
    assert ms.split(data, time="year", test_size=0.4)[1].index.tolist() == [3, 4]
    assert ms.split(data, time="year", weights="n")[1]["n"].tolist() == [5, 5, 4, 6]
    with pytest.warns(ms.MushstatWarning, match="has 40% of the cases"):
        ms.split(data, time="year", test_size=0.1)


def test_a_group_goes_by_its_latest_row():
    data = pd.DataFrame({"day": np.arange(10), "patient": list("zaabbccddz")})
    with pytest.warns(ms.MushstatWarning, match="1 of the 2 test rows"):
        assert ms.split(data, groups="patient", time="day")[1].index.tolist() == [0, 9]
    with pytest.raises(ms.MushstatError, match="Leave out strata"):
        ms.split(data, "patient", time="day")


@pytest.mark.parametrize(
    ("when", "message"),
    [
        (["01/02/2020", "02/01/2020", "03/01/2020"], "which part is the day"),
        (["2020-01-01", "unknown", "2020-03-01"], "has 'unknown'"),
        (["13/01/2020", "01/14/2020", "15/01/2020"], "in one form"),
        (["2020-01-01 25:99", "2020-01-02"], "25:99"),
        (["spring", "summer"], "cannot be read as a date"),
        (["Jan 24", "Feb 03"], "cannot be read as a date"),
        (["2020-01-01", " ", None], "missing in 2 of 3"),
        ([None, None], "missing in 2 of 2"),
        ([2020, 2020], "same value"),
    ],
)
def test_times_without_an_order_are_refused(when, message):
    with pytest.raises(ms.MushstatError, match=message):
        latest(pd.Series(when))
