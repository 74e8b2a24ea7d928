"""Inputs that trip up other packages, through every function that they can reach."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import mushstat as ms

D = pd.DataFrame({"g": list("aaaabbbb"), "y": [0, 0, 0, 1, 0, 1, 1, 1]})
LOG_ODDS_RATIO = np.log(9)
SMALL_GRIDS = {
    "elastic_net": {"penalty": 0.01, "mixture": 0.5},
    "tree": {"ccp_alpha": 0, "min_leaf": 2},
    "forest": {"trees": 5, "mtry": 1, "min_leaf": 2},
    "knn": {"k": 5},
}
ONE_NET = {"grid": SMALL_GRIDS["elastic_net"], "cv": None}


def glm(formula, data, **options):
    return ms.fit(formula, data, "glm", cv=None, **options)


def four(formula, data, **options):
    return ms.fit(formula, data, grid=SMALL_GRIDS, cv=3, n_jobs=1, **options)


def refused(*words):
    """A MushstatError that holds all these patterns, in any order."""
    return pytest.raises(
        ms.MushstatError, match="".join(f"(?s:(?=.*(?:{word})))" for word in words)
    )


def assert_same_fit(first, second, new):
    assert_frame_equal(first.tuning, second.tuning)
    for method in first.leaderboard.index:
        assert_frame_equal(first[method].predict_proba(new), second[method].predict_proba(new))


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    odor = rng.choice(["foul", "none", "spicy"], 90)
    x, k = rng.normal(5, 1, 90).round(2), rng.integers(1, 4, 90)
    is_poisonous = rng.logistic(size=90) < 1.5 * (odor == "foul") + x - 5.5
    y = np.where(is_poisonous, "poisonous", "edible")
    return pd.DataFrame({"odor": odor, "x": x, "k": k, "wet": rng.random(90) < 0.5, "y": y})


# Everything that reads a whole table.
READERS = {
    "fit": lambda table: four("y ~ .", table),
    "cluster": lambda table: ms.cluster("~ . - y", table, k=2),
    "classifier": lambda table: ms.Classifier(method="glm").fit(
        table.drop(columns="y"), table["y"]
    ),
    "associations": ms.associations,
    "describe": lambda table: ms.describe(table, by="y"),
}
readers = pytest.mark.parametrize("read", READERS.values(), ids=READERS)


class TestResponse:
    @pytest.mark.parametrize(
        "labels", [(0, 1), (0.0, 1.0), (False, True), ("edible", "poisonous")], ids=str
    )
    def test_the_second_level_is_the_event_unless_told(self, labels):
        table = D.assign(y=D["y"].map(dict(enumerate(labels))))
        usual, flipped = glm("y ~ g", table), glm("y ~ g", table, positive=labels[0])

        assert (usual.positive, flipped.positive) == (labels[1], labels[0])
        assert usual.coef()["g[T.b]"] == pytest.approx(LOG_ODDS_RATIO)
        assert flipped.coef()["g[T.b]"] == pytest.approx(-LOG_ODDS_RATIO)
        assert flipped.predict(table).tolist() == [labels[0]] * 4 + [labels[1]] * 4
        assert flipped.evaluate(table, n_boot=50).loc["auc", "estimate"] == 0.75

    def test_a_direction_is_never_guessed(self):
        assert ms.evaluate([0, 0, 1, 1], [0.9, 0.8, 0.2, 0.1]).loc["auc", "estimate"] == 0
        backwards = pd.DataFrame({"g": list("bbaa"), "y": [0, 0, 1, 1]})
        assert glm("y ~ g", D).evaluate(backwards).loc["auc", "estimate"] == 0

    def test_one_class_is_named(self):
        with refused("'y'", "only one class", "'edible'"):
            ms.fit("y ~ g", D.assign(y="edible"))

    def test_a_class_lost_to_missing_values_is_explained(self):
        with refused("only one class", "4 cases left out", r"g \(4\)"):
            glm("y ~ g", D.assign(g=D["g"].where(D["y"] == 0)))

    def test_a_misspelt_positive_class_is_named(self, data):
        with refused("'Poison'", "Did you mean 'poisonous'"):
            ms.fit("y ~ odor", data, positive="Poison")
        with refused("'Poison'", "Did you mean 'poisonous'"):
            ms.evaluate(data["y"], data["x"] / 10, positive="Poison")

    def test_a_few_whole_numbers_are_refused_until_declared(self, data):
        assert glm("x ~ odor", data).family == glm("k ~ odor", data, family="gaussian").family
        with refused("'k' has only the whole numbers", r"C\(k\)"):
            ms.fit("k ~ odor", data)
        assert list(glm("C(k) ~ odor", data).classes) == [1, 2, 3]

    def test_a_class_too_small_for_the_folds_is_named(self):
        table = pd.DataFrame({"x": np.arange(20.0), "y": ["no"] * 17 + ["yes"] * 3})
        with refused("'yes'", "cv=3"):
            ms.fit("y ~ x", table)

    def test_a_class_that_training_never_saw_is_named(self, data):
        with refused("'poisonus'", "Did you mean 'poisonous'"):
            glm("y ~ odor", data).evaluate(data.replace({"y": {"poisonous": "poisonus"}}))


class TestFormulas:
    def test_awkward_names_fit_and_print_as_they_are(self, data):
        names = {"odor": "gill-size", "wet": "bruises?", "x": "cap shape", "k": "größe"}
        rng = np.random.default_rng(1)
        table = data.rename(columns={**names, "y": "class"})
        table[["2nd", "C"]] = rng.normal(size=(90, 2))
        predictors = [*names.values(), "2nd", "C"]

        model = four("class ~ .", table)
        assert sorted(model.importance().index) == sorted(predictors)
        assert sorted(model.associations().index) == sorted(["class", *predictors])
        assert all(name in str(model.summary()) for name in predictors)
        typed = glm("class ~ `gill-size` + `cap shape` + größe + bruises? + 2nd + C", table)
        assert_series_equal(typed.coef(), glm("class ~ .", table).coef())
        assert typed.coef().index[1] == "gill-size[T.none]"

    @pytest.mark.parametrize("others", [{}, {"gill": 1.0}, {"gill": 1.0, "size": 2.0}], ids=str)
    def test_a_hyphenated_name_is_never_a_difference(self, data, others):
        with refused("backticks", "`gill-size`"):
            ms.fit("y ~ odor + gill-size", data.assign(**{"gill-size": data["x"]}, **others))

    def test_removing_a_column_that_is_not_there_suggests_the_nearest(self, data):
        with refused("'xx'", "Did you mean 'x'"):
            ms.fit("y ~ . - xx", data)
        with refused("'xx'", "Did you mean 'x'"):
            ms.cluster("~ . - xx", data)

    def test_as_factor_keeps_an_order_as_in_r(self, data):
        data["size"] = ms.ordered(data["odor"], ["none", "spicy", "foul"])
        model = glm("as.factor(y) ~ as.factor(k) + as.factor(size)", data)

        np.testing.assert_allclose(model.coef(), glm("y ~ factor(k) + size", data).coef())
        assert model.coef().index[[1, 3]].tolist() == [
            "as.factor(k)[T.2]",
            "as.factor(size).Linear",
        ]

    def test_a_caret_is_a_power(self, data):
        expected = glm("y ~ square", data.assign(square=data["k"].map({1: 1, 2: 4, 3: 9})))
        np.testing.assert_allclose(glm("y ~ I(k^2)", data).coef(), expected.coef())

    @pytest.mark.parametrize("right", ["z", "I(x * z)", "poly(x, z)", "pd"])
    def test_the_callers_variables_are_out_of_reach(self, data, right):
        z = data["x"]
        with refused("not in the data"):
            ms.fit(f"y ~ {right}", data.assign(x=z))

    @pytest.mark.parametrize(
        "term", ["center(x)", "scale(x)", "I(x > 5)", "poly(x, 2)", "ns(x, 3)"]
    )
    def test_a_missing_value_affects_its_own_row_alone(self, data, term):
        holed = data.assign(x=data["x"].mask(data.index == 3))
        model = glm(f"y ~ {term}", holed)

        assert model.nobs == 89
        assert_series_equal(model.coef(), glm(f"y ~ {term}", data.drop(index=3)).coef())
        assert model.predict(holed).isna().tolist() == (data.index == 3).tolist()

    @pytest.mark.parametrize("term", ["I(x - x.mean())", "I(x - mean(x))", "I(x - np.mean(x))"])
    def test_a_batchs_own_mean_is_refused(self, data, term):
        with refused(r"center\(x\)"):
            ms.fit(f"y ~ {term}", data)

    def test_a_spline_extrapolates_with_a_warning(self, data):
        model = glm("y ~ bs(x, df=4)", data)
        with pytest.warns(ms.MushstatWarning, match=r"bs\(x, df=4\) is extrapolated to 9"):
            probability = model.predict_proba({"x": [5, 9]})
        assert np.isfinite(probability.to_numpy()).all()

    def test_the_log_of_zero_is_named(self, data):
        with refused(r"log\(x\)", "value 0"):
            ms.fit("y ~ log(x)", data.assign(x=data["x"].mask(data.index == 3, 0)))
        with refused(r"log\(x\)", "value -1"):
            glm("y ~ log(x)", data).predict({"x": [-1]})

    @readers
    def test_an_infinite_value_is_named(self, data, read):
        with refused(r"\bx\b", "inf"):
            read(data.assign(x=data["x"].mask(data.index == 3, np.inf)))

    def test_an_infinite_value_in_new_rows_is_named(self, data):
        with refused(r"\bx\b", "-inf"):
            glm("y ~ x", data).predict({"x": [-np.inf]})

    @pytest.mark.parametrize("formula", ["y ~ y + x", "y ~ . + y", "C(k) ~ log(k)"])
    def test_the_response_on_both_sides_is_named(self, data, formula):
        with refused("'[yk]' is on both sides"):
            ms.fit(formula, data)

    @readers
    def test_two_columns_with_one_name_are_named(self, data, read):
        with refused("2 columns named 'x'|'x' 2 times"):
            read(data.rename(columns={"k": "x"}))

    @pytest.mark.parametrize("read", [*READERS.values(), ms.split, ms.quality])
    def test_no_rows(self, data, read):
        with refused(r"no rows|have 0|\(0, "):
            read(data.iloc[:0])


DTYPES = [
    *(("odor", t) for t in (object, "string", "category", pd.ArrowDtype(pa.string()))),
    *(("y", t) for t in (object, "string", "category", pd.ArrowDtype(pa.large_string()))),
    *(("wet", t) for t in (object, "boolean", "category", pd.ArrowDtype(pa.bool_()))),
    *(("k", t) for t in (object, "Int64", "UInt8", "float32", pd.ArrowDtype(pa.int16()))),
    *(("x", t) for t in (object, "Float64", "Sparse[float]", pd.ArrowDtype(pa.float64()))),
]


class TestColumns:
    @pytest.mark.parametrize("has_gaps", [False, True])
    @pytest.mark.parametrize(("column", "dtype"), DTYPES, ids=str)
    def test_the_dtype_changes_nothing(self, data, column, dtype, has_gaps):
        gaps = data.index.isin([2, 40] if has_gaps else [])
        plain = data.assign(**{column: data[column].mask(gaps)})
        values = plain[column].astype(dtype)
        other = data.assign(**{column: values.mask(gaps, pd.NA) if dtype is object else values})
        expected, model = (ms.fit("y ~ .", t, "elastic_net", **ONE_NET) for t in (plain, other))

        assert_series_equal(model.coef(), expected.coef())
        assert_frame_equal(expected.predict_proba(other), expected.predict_proba(plain))
        assert_frame_equal(
            expected.confusion(other, seen="allow"), expected.confusion(plain, seen="allow")
        )
        assert_frame_equal(ms.associations(other), ms.associations(plain))
        assert ms.split(other, column)[1].index.equals(ms.split(plain, column)[1].index)

    @pytest.mark.parametrize("dtype", [object, "category"])
    def test_stray_spaces_blanks_and_empty_rows_change_nothing(self, data, dtype):
        clean = data.assign(odor=data["odor"].mask(data.index.isin([5, 6])))
        dirty = clean.astype(object)
        dirty.loc[::4, "odor"] += " "
        dirty.loc[::7, "y"] = " " + dirty["y"]
        dirty.loc[[5, 6], "odor"] = ["", "  "]
        padded = dirty.reindex(range(92))
        padded.loc[91] = ""
        padded = padded.astype({"odor": dtype, "y": dtype})
        if dtype == "category":
            padded["y"] = padded["y"].cat.reorder_categories(
                sorted(padded["y"].cat.categories, key=str.strip)
            )
        expected, model = four("y ~ .", clean), four("y ~ .", padded)

        assert model.nobs == 90
        assert_same_fit(model, expected, clean)
        assert_frame_equal(model.predict_proba(dirty), expected.predict_proba(clean))
        assert_frame_equal(
            model.evaluate(padded, seen="allow", n_boot=20),
            expected.evaluate(clean, seen="allow", n_boot=20),
        )
        assert_frame_equal(ms.associations(padded), ms.associations(clean))
        assert_frame_equal(ms.describe(padded, by="y"), ms.describe(clean, by="y"))
        assert_frame_equal(READERS["cluster"](padded).scores, READERS["cluster"](clean).scores)
        assert ms.split(dirty, "y")[1].index.equals(ms.split(clean, "y")[1].index)
        assert sum(map(len, ms.split(padded, groups="k"))) == 92

    @readers
    def test_levels_that_differ_by_case_are_named(self, data, read):
        data.loc[:9, "odor"] = "Foul"
        with pytest.warns(ms.MushstatWarning, match="'odor'.*'Foul', 'foul'") as caught:
            read(data)
        assert len(caught) == 1

    def test_levels_that_differ_by_case_stay_apart(self):
        with pytest.warns(ms.MushstatWarning, match="'AA', 'aa'"):
            model = glm("y ~ g", D.replace({"g": {"a": "AA", "b": "aa"}}))
        assert model.coef()["g[T.aa]"] == pytest.approx(LOG_ODDS_RATIO)

    def test_none_na_and_nan_as_text_are_levels(self, data):
        table = data.replace({"odor": {"foul": "NA", "none": "None", "spicy": "nan"}})
        model = glm("y ~ odor", table)

        assert model.coef().index[1:].tolist() == ["odor[T.None]", "odor[T.nan]"]
        np.testing.assert_allclose(model.coef(), glm("y ~ odor", data).coef())
        assert model.predict(table).notna().all()
        assert_frame_equal(ms.associations(table), ms.associations(data))

    def test_a_missing_value_is_not_the_level_called_none(self, data):
        model = glm("y ~ odor", data.replace({"odor": {"foul": "None", "none": "nan"}}))
        new = {"odor": ["None", None, "nan", np.nan, " "]}
        assert model.predict(new).isna().tolist() == [False, True, False, True, True]

    @readers
    @pytest.mark.parametrize(
        "spoil",
        [
            lambda x: x.astype(str).str.replace(".", ","),
            lambda x: x.astype(str).mask(x.index == 3, "?"),
            lambda x: x.astype(object).mask(x.index == 3, "?"),
            lambda x: pd.to_datetime(x * 100, unit="D"),
            lambda x: pd.to_datetime(x * 100, unit="D").dt.strftime("%d/%m/%Y"),
        ],
        ids=["decimal commas", "a question mark", "a question mark among floats", "dates", "text"],
    )
    def test_numbers_as_text_and_dates_are_named(self, data, read, spoil):
        with refused("Column 'x'", "looks like numbers|dates"):
            read(data.assign(x=spoil(data["x"])))

    def test_text_where_training_had_numbers_is_named(self, data):
        with refused("'x'", "'1,5'"):
            glm("y ~ x", data).predict({"x": ["1,5", "2"]})

    @pytest.mark.parametrize(
        "values", [range(90), [f"s{n}" for n in range(90)]], ids=["int", "str"]
    )
    @pytest.mark.parametrize("read", ["fit", "cluster", "classifier"])
    def test_an_identifier_caught_by_the_dot_is_named(self, data, values, read):
        with refused("'id'", "- id"):
            READERS[read](data.assign(id=values))

    def test_what_is_left_out_is_said(self, data):
        levels = ["unused", "foul", "lost", "none", "spicy"]
        table = pd.concat([data, data.iloc[:1].assign(odor="lost", y=None)], ignore_index=True)
        table = table.assign(odor=pd.Categorical(table["odor"], levels), veil="partial", one=1)
        model = four("y ~ .", table)

        assert_same_fit(model, four("y ~ .", data), data)
        for words in ("constant: 'veil', 'one'", "odor ('unused', 'lost')", "1 case left out"):
            assert words in str(model.summary())

    @pytest.mark.parametrize("n_levels", [65, 300, 1000])
    def test_a_factor_with_many_levels_is_split_rightly(self, n_levels):
        rng = np.random.default_rng(n_levels)
        sites = pd.DataFrame({"site": [f"s{n}" for n in range(n_levels)], "n": 6})
        sites["y"] = rng.integers(0, 2, n_levels)
        grid = {**SMALL_GRIDS, "tree": {"max_depth": 1, "ccp_alpha": 0}, "knn": {"k": 1}}
        grid["elastic_net"] = {"penalty": 0.001, "mixture": 0.5}
        model = ms.fit("y ~ site", sites, grid=grid, weights="n", cv=2)

        for method in SMALL_GRIDS:
            assert model[method].predict(sites).tolist() == sites["y"].tolist()


class TestPrediction:
    @pytest.mark.parametrize("method", SMALL_GRIDS)
    def test_new_rows_are_matched_by_label(self, data, method):
        data["size"] = ms.ordered(data["k"].map({1: "s", 2: "m", 3: "l"}), ["s", "m", "l"])
        model = four("y ~ odor * scale(x) + size + wet + I(size > 's')", data)[method]
        expected = model.predict_proba(data)
        backwards = {"odor": ["spicy", "other", "none", "foul"], "size": ["l", "m", "s"]}
        batches = [
            data[data["odor"] == "spicy"].astype({"odor": "category", "size": str}),
            data.assign(**{name: ms.ordered(data[name], o) for name, o in backwards.items()}),
            data.iloc[::-1, ::-1].assign(extra=pd.Timestamp(0)),
            data.drop(columns="y"),
            data.iloc[[7]],
            data.iloc[:0],
        ]
        for batch in batches:
            assert_frame_equal(model.predict_proba(batch), expected.loc[batch.index])
            assert_series_equal(model.predict(batch), model.predict(data).loc[batch.index])
        assert model.predict_proba(data.iloc[7].to_dict()).iloc[0].equals(expected.iloc[7])

    def test_rows_come_back_by_position(self, data):
        new = pd.DataFrame({"x": [1, np.nan, 6]}, index=[0, 0, 1])
        omitting = glm("y ~ x", data).predict(new)

        assert omitting.index.tolist() == [0, 0, 1]
        assert omitting.fillna("none").tolist() == ["edible", "none", "poisonous"]
        assert four("y ~ x", data).predict_proba(new).index.tolist() == [0, 0, 1]

    @pytest.mark.parametrize(("kind", "dtype"), [(int, "Int64"), (bool, "boolean")])
    def test_an_unscorable_row_leaves_the_others_their_labels(self, kind, dtype):
        model = glm("y ~ g", D.astype({"y": kind}))
        expected = pd.Series([0, None, 1], dtype=dtype, name="y")

        assert_series_equal(model.predict({"g": ["a", None, "b"]}), expected)
        assert model.predict(D).dtype == kind

    @pytest.mark.parametrize("verb", ["predict", "predict_proba", "evaluate", "confusion", "roc"])
    @pytest.mark.parametrize("term", ["odor", "C(odor, Sum)", "odor:x"])
    def test_a_new_level_is_named(self, data, term, verb):
        with refused("odor", "'fowl'", "Did you mean 'foul'", "unseen='na'"):
            getattr(glm(f"y ~ {term}", data), verb)(data.replace({"odor": {"foul": "fowl"}}))

    def test_a_new_level_can_be_left_unscored(self, data):
        model, new = four("y ~ odor + x", data), data.replace({"odor": {"spicy": "musty"}})
        known = data["odor"] != "spicy"

        expected = model.predict_proba(data).where(known, axis=0)
        assert_frame_equal(model.predict_proba(new, unseen="na"), expected)
        with pytest.warns(ms.MushstatWarning, match=f"{(~known).sum()} cases of 90"):
            scores = model.evaluate(new, unseen="na", seen="allow", n_boot=20)
        assert_frame_equal(scores, model.evaluate(data[known], seen="allow", n_boot=20))

    @pytest.mark.filterwarnings("ignore:.*[Ss]eparat:mushstat.MushstatWarning")
    def test_a_level_with_one_row_does_not_stop_tuning(self, data):
        data.loc[0, "odor"] = "musty"
        model = ms.fit("y ~ odor + x", data, [*SMALL_GRIDS, "glm"], grid=SMALL_GRIDS)
        assert np.isfinite(model.tuning["mean"]).all()

    def test_a_fit_outlives_its_frame_and_its_process(self, data, tmp_path):
        data["odor"] = data["odor"].astype("category")
        new = data.copy(deep=True)
        model = four("y ~ C(odor, Sum) + ns(x, 2) + cr(x, 3) + center(log(k)) + wet", data)
        expected = [model[method].predict_proba(new) for method in SMALL_GRIDS]
        data.loc[:, ["odor", "x", "y"]] = ["foul", 0.0, "edible"]
        (tmp_path / "fit").write_bytes(pickle.dumps((model, new, list(SMALL_GRIDS))))
        script = (
            "import pickle, sys; model, new, methods = pickle.load(open(sys.argv[1], 'rb'));"
            "pickle.dump([model[m].predict_proba(new) for m in methods], sys.stdout.buffer)"
        )
        command = [sys.executable, "-c", script, tmp_path / "fit"]
        loaded = pickle.loads(subprocess.run(command, capture_output=True, check=True).stdout)

        for theirs, ours in zip(loaded, expected, strict=True):
            assert_frame_equal(theirs, ours)
