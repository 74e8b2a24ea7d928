"""Copied rows, test sets that overlap training, and tables of counts."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal
from sklearn.model_selection import KFold, LeaveOneOut

import mushstat as ms
from mushstat.design.copies import find_copies
from mushstat.methods.neighbours.knn import KNN
from mushstat.resampling.workload import Workload
from tests.designs import learn_design
from tests.simulations import leaks

DATA = leaks.draw("5 measurements", 300, np.random.default_rng(7))
TRAIN, TEST = ms.split(DATA, "y")
COUNTS = pd.DataFrame(
    {
        "x": np.repeat(list("abcdef"), 2),
        "y": [0, 1] * 6,
        "n": [190, 10, 170, 30, 140, 60, 60, 140, 30, 170, 10, 190],
    }
)
VERBS = {
    **{
        name: lambda m, new, name=name, **options: getattr(m, name)(new, **options)
        for name in (
            "evaluate",
            "confusion",
            "roc",
            "precision_recall",
            "calibration",
            "compare",
            "decision_curve",
        )
    },
    "ms.compare": lambda m, new, **options: ms.compare(m["glm"], m["knn"], new, **options),
    "importance": lambda m, new, **options: m.importance("permutation", new, **options),
}


def two_methods(data, formula="y ~ x0 + x1", **options):
    return ms.fit(formula, data, ["glm", "knn"], grid={"knn": {"k": 5}}, **options)


def auc(fit, *new):
    return fit.evaluate(*new, n_boot=200).loc["auc"]


@pytest.fixture(scope="module")
def model():
    return two_methods(TRAIN)


class TestCopies:
    @pytest.mark.parametrize("copying", leaks.COPYINGS)
    def test_copied_noise_scores_a_half(self, copying):
        areas = leaks.noise_with_copies(copying, range(2000, 2006))
        assert areas.mean() == pytest.approx(0.5, abs=0.05)

    @pytest.mark.parametrize("kind", leaks.TABLES)
    def test_real_cases_are_neither_copies_nor_refused(self, kind):
        found = leaks.simulate(kind, [2000, 2001], n_tests=4)
        assert (found["refused"], found["false copies"], found["all rows"]) == (0, 0, 1)

    def test_copies_add_no_certainty_and_the_printout_tells_of_them(self, model):
        copied = two_methods(pd.concat([TRAIN] * 4))
        assert "720 cases equal another in every predictor" in repr(copied)
        for once, often in [
            (auc(model["glm"]), auc(copied["glm"])),
            (auc(model, TEST), auc(model, pd.concat([TEST] * 4))),
        ]:
            assert np.ptp(often) == pytest.approx(np.ptp(once), rel=0.25)

    def test_they_stay_together_whatever_their_response(self):
        flipped = pd.concat([DATA, DATA.assign(y=1 - DATA["y"])])
        assert auc(leaks.cheap_fit(flipped))["estimate"] == 0.5
        train, test = ms.split(flipped, "y")
        assert not set(train["x0"]) & set(test["x0"])

    @pytest.mark.parametrize(
        "options", [{"cv": KFold(5, shuffle=True, random_state=0)}, {"groups": "id"}]
    )
    def test_given_folds_and_groups_do_not_part_them(self, options):
        noise = leaks.draw("5 measurements", 500, np.random.default_rng(1), effect=0)
        data = pd.concat([noise, noise]).assign(id=range(1000))
        fit = ms.fit("y ~ x0 + x1 + x2", data, "knn", grid={"k": 1}, **options)
        assert auc(fit)["estimate"] == pytest.approx(0.5, abs=0.07)
        rival = ms.fit("y ~ 1", data, "glm", **options)
        assert abs(ms.compare(fit, rival).loc[0, "difference"]) < 0.1

    @pytest.mark.parametrize("strata", [None, "y"])
    def test_a_split_keeps_them_on_one_side_despite_new_row_numbers(self, strata):
        train, test = ms.split(pd.concat([DATA, DATA]).assign(row=range(600)), strata)
        assert not set(train["x0"]) & set(test["x0"])
        assert len(test) == pytest.approx(120, abs=2)

    @pytest.mark.parametrize("name", ["mushroom", "secondary"])
    def test_the_mushroom_data_have_none(self, name, request):
        data, rng = request.getfixturevalue(name), np.random.default_rng(1)
        names = data.columns.drop("edibility")
        for chosen in [names, *(rng.choice(names, n, replace=False) for n in (2, 4, 8, 12))]:
            _, table = learn_design("edibility ~ " + " + ".join(chosen), data)
            assert find_copies(table.frame, table.cases) is None

    def test_pilot_fits_keep_groups_whole(self):
        rng = np.random.default_rng(0)
        site = np.arange(1500) % 150
        data = pd.DataFrame(rng.normal(size=(150, 3))[site] + rng.normal(0, 0.01, (1500, 3)))
        data = data.add_prefix("x").assign(y=rng.integers(2, size=150)[site], site=site)
        largest = []
        for groups in (None, "site"):
            _, table = learn_design("y ~ x0 + x1 + x2", data, groups=groups)
            training = Workload.of(KNN, table, 0).training
            largest.append(max(KNN.default_grid(training, {})["k"]))
        kept, held = training.hold_out(1 / 3)
        assert (held.x.n_rows, kept.x.n_rows) == (500, 1000)
        assert largest[0] == 51 < largest[1]


class TestSeenRows:
    @pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
    def test_every_verb_refuses_them_or_labels_them(self, model, verb):
        with pytest.raises(ms.MushstatError, match="Training saw 240 of these 300 cases"):
            verb(model, DATA)
        assert "240 cases seen in training" in verb(model, DATA, seen="allow").attrs["basis"]
        assert verb(model, TEST).attrs["basis"] == "new data"

    def test_plots_and_reports_do_too_but_predictions_never(self, model, tmp_path):
        with pytest.raises(ms.MushstatError, match="Training saw"):
            model.plot("roc", Figure(), new=DATA)
        with pytest.raises(ms.MushstatError, match="Training saw"):
            model.report(tmp_path / "report.html", DATA)
        assert len(model.predict(TRAIN)) == len(model["glm"].augment(TRAIN)) == 240

    def test_a_second_run_of_a_design_is_new_though_it_agrees_row_for_row(self):
        dose = np.tile(np.arange(6.0), 10)
        data = pd.DataFrame({"dose": dose, "y": dose > 2})
        data.loc[[32, 45], "y"] = [True, False]
        assert not leaks.is_refused(leaks.cheap_fit(data), data[:24].assign(y=dose[:24] > 2))

    def test_numbers_that_a_file_rounded_are_the_same_rows(self, model):
        saved = pd.read_csv(io.StringIO(TRAIN.to_csv(index=False, float_format="%.15g")))
        with pytest.raises(ms.MushstatError, match="Training saw 240 of these 240"):
            model.evaluate(saved)

    def test_a_few_are_found_in_another_container(self, model):
        new = pd.concat([TEST, TRAIN[:6]]).to_dict("list")
        with pytest.raises(ms.MushstatError, match="Training saw 6 of these 66"):
            model.evaluate(new)

    @pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
    def test_known_groups_are_labelled(self, verb):
        fit = two_methods(TRAIN.assign(site=TRAIN.index % 20), groups="site")
        with pytest.warns(ms.MushstatWarning, match="say nothing of new groups"):
            table = verb(fit, TEST.assign(site=TEST.index % 20))
        assert table.attrs["basis"] == "new cases of known groups"


class TestCounts:
    def test_dealt_counts_score_as_their_rows(self):
        train, test = ms.split(COUNTS, "y", weights="n")
        rows = ms.split(COUNTS.loc[COUNTS.index.repeat(COUNTS["n"]), ["x", "y"]], "y")
        found = ms.fit("y ~ x", train, "glm", weights="n").evaluate(test)
        assert_frame_equal(found, ms.fit("y ~ x", rows[0], "glm").evaluate(rows[1]))
        assert found.loc["auc", "estimate"] > 0.8

    def test_the_table_that_was_dealt_is_refused(self):
        train, _ = ms.split(COUNTS, "y", weights="n")
        fit = ms.fit("y ~ x", train, "glm", weights="n")
        with pytest.raises(ms.MushstatError, match=f"Training saw {train.n.sum()} of these"):
            fit.evaluate(COUNTS)
        assert fit.evaluate(COUNTS.assign(n=COUNTS.n + 1)).attrs["basis"] == "new data"

    @pytest.mark.parametrize("seed", range(5))
    def test_counts_cut_by_row_are_refused(self, seed):
        wider = pd.concat([COUNTS.assign(sex="f"), COUNTS.assign(sex="m")], ignore_index=True)
        train, test = ms.split(wider, "y", seed=seed)
        fit = ms.fit("y ~ x", train, "tree", weights="n")
        with pytest.raises(ms.MushstatError, match=r"split\(data, weights='n'\)"):
            fit.evaluate(test, unseen="na")

    def test_subjects_with_small_weights_are_no_table_of_counts(self):
        subjects = DATA.assign(n=np.arange(len(DATA)) % 3 + 1)
        train, test = ms.split(subjects, "y")
        fit = ms.fit("y ~ I(x0 > 0)", train.assign(x0=np.sign(train["x0"])), "glm", weights="n")
        scores = fit.evaluate(test.assign(x0=np.sign(test["x0"])), n_boot=10)
        assert scores.attrs["n_cases"] == test["n"].sum()

    def test_other_ways_to_cut_counts_are_refused(self):
        fit = ms.fit("y ~ x", COUNTS.drop([1, 6]), "tree", weights="n")
        with pytest.raises(ms.MushstatError, match="row by row"):
            fit.evaluate(COUNTS.loc[[1, 6]].to_dict("list"))
        with pytest.raises(ms.MushstatError, match="moves whole rows"):
            ms.fit("y ~ x", COUNTS, "tree", weights="n", cv=KFold(3, shuffle=True, random_state=0))

    @pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
    def test_counts_under_another_name_must_be_named(self, verb):
        train, test = ms.split(COUNTS, "y", weights="n")
        fit, renamed = two_methods(train, "y ~ x", weights="n"), test.rename(columns={"n": "count"})
        with pytest.raises(ms.MushstatError, match="weights=False"):
            verb(fit, renamed)
        assert_frame_equal(verb(fit, renamed, weights="count"), verb(fit, test))
        assert_frame_equal(verb(fit, test, weights=False), verb(fit, test.assign(n=1)))


def test_a_report_on_leave_one_out_says_why_it_has_no_auc(tmp_path):
    fit = two_methods(DATA[:30], cv=LeaveOneOut(), metric="brier")
    with pytest.warns(ms.MushstatWarning, match="AUC is undefined"):
        page = fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "only one class occurs in each fold" in page


def test_endless_resampling_is_refused_at_once(model):
    with pytest.raises(ms.MushstatError, match="n_boot is limited to 1,000,000"):
        model.evaluate(n_boot=10**9)
    with pytest.raises(ms.MushstatError, match="repeats is limited to 1,000"):
        two_methods(TRAIN, repeats=10**7)
