"""Dates, cut, lump and as.numeric, against R and as users' files bring them."""

import datetime as dt
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

import mushstat as ms
from tests.data import frozen
from tests.figures import lines_of

R = frozen("conversions")
ZONE = "America/New_York"


@pytest.fixture
def data():
    data = pd.DataFrame(R["data"])
    return data.assign(time=pd.to_datetime(data["time"]).dt.tz_convert(ZONE))


@pytest.mark.parametrize("term", R["values"])
def test_values_and_levels_are_those_of_r(term, data):
    data = data.assign(y=np.arange(len(data)) + 0.5)
    m, expected = ms.lm(f"y ~ {term}", data), R["values"][term]
    study = m._study
    values = study.blueprint.model_frame(study.table).sort_values("y").iloc[:, 1]
    known = [value for value in expected["values"] if value is not None]
    if "levels" in expected:
        assert list(map(str, values)) == known
        assert list(map(str, study.blueprint.layout.columns[0].levels)) == expected["levels"]
    else:
        np.testing.assert_allclose(values.astype(float), known)
    np.testing.assert_allclose(m.predict(data.iloc[[7]]), m.predict(data).iloc[[7]])


@pytest.mark.parametrize("formula", R["fits"])
def test_estimates_are_those_of_r(formula, data):
    np.testing.assert_allclose(ms.lm(formula, data).coef(), R["fits"][formula], rtol=1e-7)


DAYS = {
    "text": lambda d: d,
    "slashes": lambda d: d.assign(day=d["day"].str.replace("-", "/")),
    "seconds": lambda d: d.assign(day=pd.to_datetime(d["day"]).dt.as_unit("s")),
    "nanoseconds": lambda d: d.assign(day=pd.to_datetime(d["day"]).dt.as_unit("ns")),
    "objects": lambda d: d.assign(day=pd.to_datetime(d["day"]).dt.date),
    "periods": lambda d: d.assign(day=pd.to_datetime(d["day"]).dt.to_period("D")),
    "arrow dtype": lambda d: d.assign(day=pd.to_datetime(d["day"]).astype("date32[pyarrow]")),
    "polars": lambda d: pl.from_pandas(d).with_columns(pl.col("day").str.to_date()),
    "arrow": lambda d: pa.Table.from_pandas(DAYS["objects"](d)),
}


@pytest.mark.parametrize("form", DAYS)
def test_a_date_is_the_same_in_every_form(form, data):
    data = data[["y", "day"]].assign(day=data["day"].mask(data.index == 3))
    formula = "y ~ day + weekday(day)"
    plain, other = ms.lm(formula, data), ms.lm(formula, DAYS[form](data))
    np.testing.assert_allclose(other.coef(), plain.coef())
    np.testing.assert_allclose(plain.predict(DAYS[form](data)), other.predict(data))
    assert np.isnan(other.predict(data)[3])


def test_an_instant_is_the_same_in_every_zone(data):
    m = ms.lm("y ~ time + weekday(time)", data)
    np.testing.assert_allclose(np.sort(m._study.table.frame["time"]), np.sort(R["days"]), 0, 1e-9)
    times = data["time"]
    for other in (times.dt.tz_convert("Asia/Tokyo"), times.astype(str), R["data"]["time"]):
        np.testing.assert_allclose(m.predict({"time": other}), m.predict(data))
    np.testing.assert_allclose(m.predict(pl.from_pandas(data)), m.predict(data))
    np.testing.assert_allclose(m.predict({"time": times.dt.tz_localize(None)}), m.predict(data))


def test_a_file_with_summer_and_winter_offsets_keeps_its_calendar(data):
    read = pd.read_csv(io.StringIO(data.to_csv(index=False)))
    for formula in ("y ~ weekday(time) + month(time)", "y ~ time"):
        np.testing.assert_allclose(ms.lm(formula, read).coef(), ms.lm(formula, data).coef())


def test_durations_and_times_of_day_are_days(data):
    slope = ms.lm("y ~ x", data.dropna()).coef().iloc[1]
    data = data.dropna().assign(stay=lambda d: pd.to_timedelta(d["x"], "min"))
    data["clock"] = [(dt.datetime(2000, 1, 1) + stay).time() for stay in data["stay"]]
    for name in ("stay", "clock"):
        assert ms.lm(f"y ~ {name}", data).coef().iloc[1] == pytest.approx(slope * 1440)


def test_the_dot_refuses_a_date_with_remedies_that_work(data):
    data = data[["y", "x", "day"]]
    with pytest.raises(ms.MushstatError, match="holds dates") as error:
        ms.lm("y ~ .", data)
    for remedy in (". + day", ". - day + month(day)", ". - day"):
        assert f"'{remedy}'" in str(error.value)
        assert ms.lm(f"y ~ {remedy}", data).nobs == 119


@pytest.mark.parametrize(
    "layout", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%d%b%Y", "%A, %B %d, %Y", "%d %B %Y"]
)
def test_text_is_read_in_the_layout_that_its_column_settles(layout, data):
    text = data.assign(day=pd.to_datetime(data["day"]).dt.strftime(layout))
    for formula in ("y ~ day", "y ~ month(day)"):
        plain, m = ms.lm(formula, data), ms.lm(formula, text)
        np.testing.assert_allclose(m.coef(), plain.coef())
        np.testing.assert_allclose(plain.predict(text), m.predict(data))
        alone = {"day": [dt.date(1970, 2, 1).strftime(layout)]}
        np.testing.assert_allclose(m.predict(alone), plain.predict({"day": ["1970-02-01"]}))


def test_new_dates_keep_the_order_of_training(data):
    m = ms.lm("y ~ day", data.assign(day=pd.to_datetime(data["day"]).dt.strftime("%d/%m/%Y")))
    with pytest.raises(ms.MushstatError, match="in the order day, month, year"):
        m.predict({"day": ["12/28/1970", "01/02/1970"]})


def test_dates_that_could_be_read_two_ways_are_refused(data):
    m = ms.lm("y ~ day", data)
    for days, cause in [
        (["01/02/2024", "02/03/2024"], "which part is the day.*format="),
        (["13/02/2024", "02/13/2024"], "different places"),
        (["13/02/55", "14/02/75"], "century"),
    ]:
        with pytest.raises(ms.MushstatError, match=cause):
            ms.lm("y ~ month(day)", data.assign(day=days * 60))
    for day in ("01/02/2024", "1971-02-30", 45000):
        with pytest.raises(ms.MushstatError, match=str(day)):
            m.predict({"day": [day]})


def test_a_few_dates_as_text_stay_a_factor(data):
    data["wave"] = ["2020-01-01", "2021-01-01", "2023-01-01"] * 40
    assert len(ms.lm("y ~ wave", data).coef()) == 3
    assert len(ms.lm("y ~ as.numeric(wave)", data).coef()) == 2


def test_a_subset_compares_dates_at_local_midnight(data):
    m = ms.lm("y ~ x", data, subset="time >= '2024-06-01' & month(time) < 12")
    chosen = (data["time"] >= "2024-06-01") & (data["time"].dt.month < 12)
    assert m.nobs == len(data[chosen].dropna())


def test_tables_show_dates_and_their_parts(data, tmp_path):
    m = ms.lm("y ~ year(day) + month(day) + cut(x, 3) + lump(g, 2)", data)
    estimates = m.table(formatted=False)["estimate"].dropna()
    np.testing.assert_allclose(estimates[estimates != 0], m.coef().iloc[1:], atol=1e-9)
    assert len(m.contrasts("month(day)")) == 11
    curve = ms.lm("y ~ ns(day, 3) + weekday(day)", data)
    assert curve.table().loc["day"].index.str.fullmatch(r"19\d\d-\d\d-\d\d").all()
    effects = curve.effects("day", at=["1969-01-01", dt.date(1971, 1, 1)])
    assert effects.index.tolist() == [dt.date(1969, 1, 1), dt.date(1971, 1, 1)]
    np.testing.assert_allclose(effects["mean"], curve.predict({"day": effects.index}))
    assert curve.augment()["day"].tolist() == pd.to_datetime(data["day"]).tolist()
    assert "1970" in lines_of(curve.plot("effects", Figure(), variable="day"))
    curve.report(tmp_path / "dates.html")
    assert "weekday(day)" in (tmp_path / "dates.html").read_text()


@pytest.mark.slow
def test_dates_and_intervals_are_imputed(data):
    data = data.assign(day=data["day"].mask(data.index % 15 == 0))
    m = ms.lm("y ~ day + weekday(day) + cut(x, 3)", data, na_action=ms.multiple(m=2))
    completed = m.imputations()[0]
    assert completed["day"].between("1967-01-01", "1974-01-01").all()
    assert m.predict(completed).notna().all()


def test_no_value_vanishes_outside_the_breaks(data):
    with pytest.raises(ms.MushstatError, match=r"holds 0.*include\.lowest=TRUE"):
        ms.lm("y ~ cut(x, c(0, 50, 100))", data)
    with pytest.raises(ms.MushstatError, match="Add -Inf or Inf"):
        ms.lm("y ~ cut(x, c(-1, 50, 90))", data)
    m = ms.lm("y ~ cut(x, c(-1, 50, 100))", data)
    with pytest.raises(ms.MushstatError, match=r"101 \(outside the breaks\)"):
        m.predict({"x": [101]})
    assert m.predict({"x": [101, 3]}, unseen="na").isna().tolist() == [True, False]
    ends = ms.lm("y ~ cut(x, 3)", data).predict({"x": [-5, 1, 105, 99]})
    assert ends[0] == ends[1] != ends[2] == ends[3]


def test_lump_learns_from_cases_and_takes_unseen_levels_for_other(data):
    data["n"] = np.where(data["g"] == "f", 30, 1)
    m = ms.lm("y ~ lump(g, 1)", data, weights="n")
    assert m.coef().index.tolist() == ["Intercept", "lump(g, 1)[T.Other]"]
    predicted = m.predict({"g": ["new", "b", "f"]})
    assert predicted[0] == predicted[1] != predicted[2]
    with pytest.raises(ms.MushstatError, match="'new', which training never saw"):
        ms.lm("y ~ lump(g, 6)", data).predict({"g": ["new"]})


@pytest.mark.parametrize("form", [str, "category", pd.CategoricalDtype([5, 10, 40], True)])
def test_as_numeric_reads_the_labels_and_not_the_codes(form, data):
    data["dose"] = [5, 10, 40] * 40
    plain, labelled = ms.lm("y ~ dose", data), data.astype({"dose": form})
    for term in ("as.numeric(dose)", "as.numeric(factor(dose))"):
        m = ms.lm(f"y ~ {term}", labelled)
        np.testing.assert_allclose(m.predict({"dose": ["20"]}), plain.predict({"dose": [20]}))


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("as.numeric(g)", "ordered"),
        ("year(x)", "column of dates"),
        ("year()", "reads no column"),
        ("month(day - time)", "column of dates"),
        ("cut(x)", "check the arguments"),
        ("cut(x, 1)", "at least 2"),
        ("cut(x, 1e9)", "limited"),
        ("cut(day, 'month')", "breaks"),
        ("cut(x, c(1, 1, 2))", "different"),
        ("cut(x, 3, labels=c('a', 'b'))", "each of the 3"),
        ("cut(g, 3)", "is a factor"),
        ("lump(g, 0)", "at least 1"),
        ("I(day > as.Date('01/02/1970'))", "no date"),
    ],
)
def test_misuse_is_named(term, message, data):
    with pytest.raises(ms.MushstatError, match=message):
        ms.lm(f"y ~ {term}", data)


@pytest.mark.parametrize(
    "labels", [["2010-11", "2011-12", "2012-13"], ["01/02/2020", "01/03/2020", "01/04/2020"]]
)
def test_text_that_is_only_picked_by_name_need_not_be_dates(labels, data):
    data["season"] = labels * 40
    assert ms.lm("y ~ 1", data, subset=f"season != '{labels[2]}'").nobs == 80
    assert len(ms.lm(f"y ~ I(season == '{labels[0]}')", data).coef()) == 2


def test_subgroups_of_a_date_are_dates(data):
    data["wave"] = pd.to_datetime(["2020-01-01", "2021-01-01"] * 60)
    found = ms.lm("y ~ wave", data, cv=3).evaluate(by="wave").index.unique("wave")
    assert found.tolist() == data["wave"][:2].tolist()
