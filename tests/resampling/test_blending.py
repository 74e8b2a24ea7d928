"""The ensemble: its weights, its out-of-fold predictions and its place among other methods."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneOut, ShuffleSplit, TimeSeriesSplit

import mushstat as ms
from mushstat.resampling.blending import PRIOR, Blender

MEMBERS = ["elastic_net", "forest", "boost"]
QUICK = {"forest": {"trees": 20}, "boost": {"trees": [10, 40], "leaves": 4, "learning_rate": 0.2}}
FAMILIES = {"two": None, "three": None, "number": None, "count": "poisson"}


def table(n=300, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"a": random.normal(size=n), "b": random.normal(size=n)})
    data["g"] = random.choice(list("pqrs"), n)
    signal = data["a"] + np.abs(data["b"]) + (data["g"] == "q")
    return data.assign(
        two=np.where(signal + random.logistic(size=n) > 1, "yes", "no"),
        three=pd.qcut(signal + random.normal(size=n), 3, labels=["x", "y", "z"]),
        number=signal + random.normal(size=n),
        count=random.poisson(np.exp(signal / 2)),
    )


def fit(response, data, method="ensemble", grid=QUICK, **options):
    formula = f"{response} ~ a + b + g"
    return ms.fit(formula, data, method, family=FAMILIES[response], grid=grid, **options)


@cache
def fitted(response):
    return fit(response, table())


def outputs(model, new):
    is_classes = model._study.table.outcome.kind == "classes"
    return np.asarray(model.predict_proba(new) if is_classes else model.predict(new))


@pytest.mark.parametrize("response", FAMILIES)
def test_it_is_the_weighted_mean_of_members_tuned_as_if_alone(response):
    model, new = fitted(response), table(seed=1)
    alone = {name: fit(response, table(), name, QUICK.get(name)) for name in MEMBERS}
    expected = sum(weight * outputs(alone[name], new) for name, weight in model.params.items())

    assert model.method == model.leaderboard.index[0] == "ensemble"
    assert sorted(model.leaderboard.index[1:]) == sorted(MEMBERS)
    assert sum(model.params.values()) == pytest.approx(1)
    np.testing.assert_allclose(outputs(model, new), expected)
    pd.testing.assert_frame_equal(model["forest"].tuning, alone["forest"].tuning)


@pytest.mark.parametrize("response", FAMILIES)
def test_the_weights_are_the_best_on_a_fine_grid(response):
    model = fitted(response)
    y, count = model._study.table.cases.y, model._study.table.cases.count
    members = [model[name]._study.selected for name in MEMBERS]
    held_out = np.array([each.out_of_fold[each.best][0] for each in members])
    steps = range(1, 100)
    weights = np.array([(i, j, 100 - i - j) for i in steps for j in steps if i + j < 100]) / 100
    if response in ("two", "three"):
        cost = -np.log(weights @ held_out[:, np.arange(len(y)), y]) @ count
    else:
        mean = weights @ held_out[..., 0]
        poisson = y * np.log(np.maximum(y, 1) / mean.clip(1e-9)) - y + mean
        cost = (
            count.sum() / 2 * np.log(((y - mean) ** 2 if response == "number" else poisson) @ count)
        )
    best = weights[np.argmin(cost - PRIOR * np.log(weights).sum(axis=1))]

    np.testing.assert_allclose([model.params[name] for name in MEMBERS], best, atol=0.01)


@pytest.mark.parametrize(
    "options",
    [{}, {"repeats": 2, "cv": 3}, {"cv": ShuffleSplit(4, test_size=0.4, random_state=0)}],
    ids=["folds", "repeats", "overlapping"],
)
def test_a_folds_own_responses_choose_neither_its_weights_nor_its_settings(options):
    model = fit("number", table(), **options)
    study, members = model._study, [model[name]._study.selected for name in MEMBERS]
    fold, cases = study.folds[0], study.table.cases
    held = fold.held_out(cases)
    changed = replace(study.table, cases=replace(cases, y=np.where(held, -5 * cases.y, cases.y)))
    again = Blender(members, changed, study.folds, "rmse", "best").blend(study.selected.method)
    before, after = (each.out_of_fold[0][fold.repeat] for each in (study.selected, again))

    np.testing.assert_array_equal(after[held], before[held])
    assert not np.allclose(again.out_of_fold[0], study.selected.out_of_fold[0], equal_nan=True)


def test_the_units_of_the_response_do_not_move_the_weights():
    scaled = fit("number", table().assign(number=lambda data: data["number"] * 1024))

    assert scaled.params == pytest.approx(fitted("number").params, abs=0.01)


def test_offsets_and_weights_reach_the_members():
    data = table().assign(years=np.linspace(1, 3, 300), w=np.linspace(2, 1, 300))
    formula = "count ~ a + b + offset(log(years))"
    model = ms.fit(formula, data, "ensemble", family="poisson", grid=QUICK, precision_weights="w")

    doubled = model.predict(data.assign(years=2 * data["years"]))
    np.testing.assert_allclose(doubled, 2 * model.predict(data))
    with pytest.raises(ms.MushstatError, match="'ensemble' cannot take an offset on classes"):
        ms.fit("two ~ a + offset(b)", data, "ensemble")


def test_sampling_weights_weight_the_blends_scores():
    data = table().assign(w=lambda data: np.where(data["g"] == "q", 9.0, 1.0))
    model = fit("number", data, sampling_weights="w")
    tuned, cases = model._study.selected, model._study.table.cases
    squares, weight = (tuned.out_of_fold[0][0, :, 0] - cases.y) ** 2, cases.represented
    by_fold = np.bincount(cases.fold[0], weight * squares) / np.bincount(cases.fold[0], weight)

    assert np.ptp(weight) > 1
    assert model.leaderboard.loc["ensemble", "mean"] == pytest.approx(np.sqrt(by_fold).mean())


@pytest.mark.filterwarnings("ignore::mushstat.MushstatWarning")
@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_a_member_that_extrapolates_wildly_in_a_fold_gets_no_weight(family):
    data = table().assign(y=lambda data: data["count"] + 1)
    data.loc[0, "a"] = 1e6
    grid = {**QUICK, "elastic_net": {"penalty": 0.001}}
    model = ms.fit("y ~ a + b", data, "ensemble", family=family, link="log", grid=grid)

    assert model.params["elastic_net"] < 1e-3
    assert np.isfinite(model.predict(data)).all()


def test_only_methods_that_were_named_can_be_selected():
    model = fit("two", table(), ["knn", "ensemble", "forest"])
    n_choices = model.tuning["method"].isin(["knn", "ensemble", "forest"]).sum()

    assert set(model.leaderboard.index[:3]) == {"knn", "ensemble", "forest"}
    assert set(model.leaderboard.index[3:]) == {"elastic_net", "boost"}
    assert f"among {n_choices} candidates" in model.evaluate(n_boot=100).attrs["basis"]
    assert model["ensemble"].params == fitted("two").params
    assert "among" in model["boost"].evaluate(n_boot=100).attrs["basis"]


def test_the_grid_reaches_the_members_by_either_route():
    assert fitted("two")["forest"].params["trees"] == 20
    assert fit("two", table(), grid={"ensemble": QUICK}).params == fitted("two").params
    with pytest.raises(ms.MushstatError, match=r"Write grid=\{'forest': \{'trees'"):
        fit("two", table(), grid={"trees": 10})
    with pytest.raises(ms.MushstatError, match="'forest' twice"):
        fit("two", table(), grid={"ensemble": QUICK, "forest": {"trees": 5}})


@pytest.mark.parametrize("cv", [None, ShuffleSplit(1, random_state=0)])
def test_it_needs_two_folds(cv):
    with pytest.raises(ms.MushstatError, match="at least two folds"):
        fit("two", table(), cv=cv)


@pytest.mark.parametrize("cv", [LeaveOneOut(), TimeSeriesSplit(3), 2])
def test_other_folds_give_a_score(cv):
    model = fit("number", table(n=24), cv=cv)

    assert 0.5 < model.leaderboard.loc["ensemble", "mean"] < 3


@pytest.mark.parametrize("response", ["two", "number"])
def test_the_verbs_answer(response):
    model, new = fitted(response), table(seed=1)

    assert len(model.compare()) == len(model.compare(new, n_boot=100)) == 6
    for rows in (None, new):
        assert model.importance("permutation", rows).index[0] == "a"
    weak = ms.fit(f"{response} ~ g", table(), "elastic_net")
    lead = ms.compare(model, weak).iloc[0]
    means = [each.leaderboard["mean"].iloc[0] for each in (model, weak)]
    assert lead["difference"] == pytest.approx(means[0] - means[1], rel=0.3)


@pytest.mark.slow
def test_the_report_says_how_the_blend_was_made_and_scored(tmp_path):
    text = fitted("two").report(tmp_path / "report.html").read_text()

    assert "a blend of the elastic net, the random forest and gradient boosting" in text
    assert "chosen again without that fold" in text
    assert "bootstrap correction" not in text


@pytest.mark.slow
def test_on_noise_evaluate_stays_near_a_half():
    found = []
    for seed in range(20):
        data = table(n=200, seed=seed)
        data["two"] = np.random.default_rng(seed).permutation(data["two"])
        model = fit("two", data, grid={"forest": {"trees": 50}}, seed=seed)
        found.append(model.evaluate(n_boot=100).loc["auc", "estimate"])

    assert np.mean(found) == pytest.approx(0.5, abs=0.03)
