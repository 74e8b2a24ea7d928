"""A loaded model answers as its fit does, and its file holds nothing of single cases."""

import datetime as dt
import enum
import io
import json
import pickle
import re
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import mushstat as ms
from tests.storage import kinds
from tests.storage.kinds import FOLDER, KINDS, fitted, new_patients, patients, predictions

pytestmark = pytest.mark.filterwarnings("ignore::mushstat.MushstatWarning")
TABLES = ("coef", "tidy", "confint", "vcov", "glance", "vif")
TABLES += ("variance_components", "random_effects")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.mushstat"


def contents(file):
    """The file's text, and every number in it."""
    with zipfile.ZipFile(file) as archive:
        text = archive.read("model.json").decode()
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = [np.load(io.BytesIO(archive.read(name))).ravel() for name in names]
    written = list(map(float, re.findall(r"-?\d+\.?\d*", text)))
    return text, np.concatenate([written, *arrays]), arrays


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_answers_as_its_fit(kind, file):
    m, new = fitted(kind), new_patients()

    loaded = ms.load(m.save(file, include_rows=True))

    exactly = {"atol": 1e-12, "rtol": 1e-9} if kind in kinds.CLASSIFIERS else {"check_exact": True}
    assert_frame_equal(predictions(loaded, new), predictions(m, new), **exactly)
    for name in ("formula", "method", "params", "family", "positive", "nobs"):
        assert getattr(loaded, name) == getattr(m, name)
    assert m.formula in " ".join(loaded.summary().split())
    assert "mushstat." not in contents(file)[0]
    for verb in TABLES:
        try:
            expected = pd.DataFrame(getattr(m, verb)())
        except ms.MushstatError:
            with pytest.raises(ms.MushstatError):
                getattr(loaded, verb)()
        else:
            assert_frame_equal(pd.DataFrame(getattr(loaded, verb)()), expected, check_exact=True)


@pytest.mark.parametrize(
    ("formula", "method", "arguments"),
    [
        ("ill ~ 1", "glm", {}),
        ("ill ~ 0 + ward + age:sex", "glm", {"subset": "age > 40"}),
        ("ill ~ age + same + same:sex + gaps + I(gaps %in% c('I', NA))", "glm", {}),
        ("ill ~ gaps + lab + mostly_missing", "glm", {"na_action": "impute"}),
        ("ill ~ age", "ordinal", {"positive": "no"}),
        ("I(ward == 'B') ~ C(stage, Poly(c(1, 2, 5))) + relevel(sex, 'male')", "glm", {}),
        ("factor(hits) ~ poly(age, 2, raw = TRUE) + center(dose)", "glm", {}),
        ("scale(score) ~ C(ward, Treatment('C')) + C(stage, Helmert) + I(-age^2)", "lm", {}),
        ("ill ~ month(zoned) + year(zoned) + cut(age, 3, labels = FALSE)", "glm", {}),
        ("ill ~ I(seen > '2021-01-01') + as.numeric(numeral) + truth + I(truth * age)", "glm", {}),
        ("sixths ~ age", "glm", {"family": "binomial", "weights": "six"}),
        ("ill ~ age", "glm", {"weights": "site"}),
        ("score ~ age + (sex || site) + (1 | stage/ward)", "glm", {}),
        ("score ~ lab + (1 | site)", "glm", {"na_action": ms.multiple(m=2)}),
        ("sure ~ age + ward + twin + (1 | site)", "glm", {}),
        ("ill ~ age + offset(dose / 9)", "boost", {"grid": kinds.BOOST, "positive": "no"}),
        ("cbind(hits, 6 - hits) ~ age + sex", "knn", {"grid": {"k": 9}}),
        ("score ~ age + sex", "knn", {"grid": {"k": 9}, "sampling_weights": "weight"}),
        ("share ~ age + sex", "elastic_net", {"grid": kinds.NET, "family": "quasibinomial"}),
        ("ill ~ stamp + sex", "lda", {}),
    ],
)
def test_rarer_formulas_and_arguments_come_back(formula, method, arguments, file):
    data, new = (
        each.assign(
            same=1.0,
            six=6,
            sixths=each["hits"] / 6,
            gaps=each["stage"].mask(each.index % 7 == 0),
            mostly_missing=each["dose"].mask(each.index % 5 > 0),
            zoned=each["seen"].dt.tz_localize("Asia/Tokyo"),
            numeral=each["site"].astype(str).astype("category"),
            truth=each["dose"] > 3,
        )
        for each in (patients(), patients(90, seed=4))
    )
    m = kinds.fitting(formula, method, **arguments)(data)

    loaded = ms.load(m.save(file, include_rows=True))

    assert_frame_equal(predictions(loaded, new), predictions(m, new), rtol=1e-9)
    assert_frame_equal(*(each.evaluate(new, n_boot=10, seen="allow") for each in (loaded, m)))


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_version_1_give_their_frozen_predictions(kind):
    loaded = ms.load(FOLDER / f"{kind}.mushstat")

    frozen = json.loads((FOLDER / f"{kind}.json").read_text())
    assert np.isfinite(frozen).mean() > 0.7
    np.testing.assert_allclose(predictions(loaded, kinds.frozen_rows()), frozen, 1e-9, 1e-12)


def test_every_method_and_every_file_is_among_the_kinds():
    files = sorted(FOLDER.glob("*.mushstat"))

    assert {file.stem for file in files} == set(KINDS)
    assert {ms.load(file).method for file in files} == set(ms.list_methods().index)


@pytest.mark.parametrize("kind", ["logistic", "trials", "survey", "robust", "mixed", "poisson"])
def test_new_rows_get_the_same_scores_and_intervals(kind, file):
    m, new = fitted(kind), patients(100, seed=2)

    loaded = ms.load(m.save(file))

    assert_frame_equal(loaded.evaluate(new, n_boot=20), m.evaluate(new, n_boot=20))
    assert_frame_equal(loaded.calibration(new), m.calibration(new))
    assert_frame_equal(loaded.tidy(True, level=0.8), m.tidy(True, level=0.8))
    assert loaded.tidy().attrs == m.tidy().attrs
    assert "saved model" in loaded.evaluate(patients(), n_boot=20).attrs["basis"]


@pytest.mark.parametrize("kind", ["logistic", "recalibrated", "forest_counts"])
def test_a_loaded_model_is_recalibrated_on_new_rows_and_saved_again(kind, file):
    m, local, new = fitted(kind), patients(150, seed=3), new_patients()

    again = ms.load(ms.load(m.save(file)).recalibrate(local).save(file))

    assert_frame_equal(predictions(again, new), predictions(m.recalibrate(local), new))
    assert again.summary().count("recalibrated on") == 1
    with pytest.raises(ms.MushstatError):
        again.coef()


def test_dates_as_text_keep_trainings_order_of_day_and_month():
    loaded = ms.load(FOLDER / "day_first.mushstat")

    text, meant = (pd.DataFrame({"seen": [x]}) for x in ("01/12/2020", dt.date(2020, 12, 1)))
    assert_frame_equal(loaded.predict_proba(text), loaded.predict_proba(meant), check_exact=True)


def test_the_summary_has_labels_coefficients_and_the_cross_validated_scores():
    assert "Age (years)" in ms.load(FOLDER / "logistic.mushstat").summary()
    assert "2-fold cross-validation" in ms.load(FOLDER / "elastic_net.mushstat").summary()
    assert "Separation" in repr(ms.load(FOLDER / "separated.mushstat"))


@pytest.mark.parametrize(
    "ask",
    [
        lambda m: m.evaluate(),
        lambda m: m.roc(),
        lambda m: m.leaderboard,
        lambda m: m.importance(),
        lambda m: m.out_of_fold(),
        lambda m: m.recalibrate(),
        lambda m: m.table(),
        lambda m: m.effects("age"),
        lambda m: m.anova(),
        lambda m: m.augment(),
        lambda m: m.plot("roc"),
        lambda m: m.report("report.html"),
        lambda m: m.tidy(interval="profile"),
        lambda m: m.summary(level=0.9),
        lambda m: ms.anova(m, m),
        lambda m: ms.compare(m, m, new_patients()),
    ],
)
def test_other_verbs_say_that_they_need_the_training_rows(ask):
    with pytest.raises(ms.MushstatError, match="needs the training rows"):
        ask(ms.load(FOLDER / "logistic.mushstat"))


@pytest.mark.parametrize(
    ("method", "grid"),
    [("lm", None), ("elastic_net", kinds.NET), ("tree", kinds.TREE | {"min_leaf": 10})],
)
def test_a_file_holds_no_row_index_group_or_unneeded_label(method, grid, file):
    data = patients().assign(patient=[f"person-{i // 2}" for i in range(240)])
    data["town"] = data["town"].where(data.index >= 60, "city")
    data.index = [f"record-{i}" for i in range(240)]
    data.loc["record-7", ["age", "score"]] = 131.7319, 77.1234
    data.attrs["labels"] = {"dose": "A label of no use"}
    grid = grid and {name: [value] for name, value in grid.items()}
    formula = "score ~ age + lump(town, 1) + I(ward == 'B')"

    ms.fit(formula, data, method, grid=grid, groups="patient", cv=2).save(file)

    text, numbers, arrays = contents(file)
    assert not re.search(r'person-|record-|town \d|"C"|no use', text)
    assert not np.isclose(numbers[:, None], [131.7319, 77.1234], rtol=1e-7).any()
    assert max(map(len, arrays)) < 120


def test_a_pruned_branch_is_not_in_the_file(file):
    fitted("tree_numbers").save(file)

    n_leaves = fitted("tree_numbers").predict(patients()).nunique()
    assert max(map(len, contents(file)[2])) == 2 * n_leaves - 1


def test_knn_needs_leave_to_write_its_rows(file):
    for m in (fitted("knn"), ms.load(FOLDER / "knn.mushstat")):
        with pytest.raises(ms.MushstatError, match="include_rows=True"):
            m.save(file)
    assert not file.exists()


def test_an_estimator_of_ones_own_is_refused_by_name(file):
    from sklearn.linear_model import LogisticRegression

    m = ms.fit("ill ~ age", patients(), LogisticRegression(), cv=None)

    with pytest.raises(ms.MushstatError, match=f"{m.method}' is your own estimator"):
        m.save(file)


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [1.5, 2**60],
        [1, "a\N{SNOWMAN}"],
        [Decimal("1.5"), Decimal("2.5")],
        [dt.date(2020, 1, 1), dt.date(2021, 1, 1)],
        list(pd.to_datetime(["2020-01-01", "2021-01-01"])),
        list(pd.period_range("2020-01", periods=2, freq="M")),
        list(pd.to_timedelta([1, 2], "h")),
        list(pd.IntervalIndex.from_breaks([-np.inf, 0, np.inf])),
    ],
    ids=lambda labels: type(labels[1]).__name__,
)
def test_labels_keep_their_types(labels, file):
    data = patients()
    for name, first in (("ill", "no"), ("sex", "female")):
        data[name] = pd.Categorical.from_codes(1 * (data[name] != first), labels)
    m = ms.glm("ill ~ age + factor(sex)", data)

    loaded = ms.load(m.save(file))

    assert list(map(repr, loaded.classes)) == list(map(repr, m.classes))
    assert loaded.predict(data).equals(m.predict(data))


def test_a_label_of_another_type_is_refused(file):
    side = enum.Enum("Side", "LEFT RIGHT")
    data = patients().assign(sex=pd.Categorical.from_codes([0, 1] * 120, list(side)))

    with pytest.raises(ms.MushstatError, match="is a Side"):
        ms.glm("ill ~ sex", data).save(file)


def test_saving_is_repeatable_and_a_loaded_model_saves_and_pickles(file, tmp_path):
    first = fitted("logistic").save(file).read_bytes()
    loaded = pickle.loads(pickle.dumps(ms.load(file)))

    assert fitted("logistic").save(file).read_bytes() == first
    assert loaded["glm"].save(tmp_path / "copy").read_bytes() == first


def test_a_failed_write_leaves_the_earlier_file(file, monkeypatch):
    def fill_the_disk(self, content):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    file.write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)

    with pytest.raises(ms.MushstatError, match="No space"):
        fitted("logistic").save(file)
    assert [each.read_text() for each in file.parent.iterdir()] == ["earlier"]


def test_a_subset_that_names_a_person_is_not_in_the_file(file):
    data = {"y": np.arange(20.0) ** 2, "x": np.arange(20), "who": ["Q17", *"abcdefghijklmnopqrs"]}
    ms.lm("y ~ x", data, subset="who != 'Q17'").save(file)
    assert b"Q17" not in zipfile.ZipFile(file).read("model.json")
    assert "1 case left out by a subset" in str(ms.load(file))
