import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mushstat as ms
from mushstat.design.new_rows import read_rows
from mushstat.methods.linear.elastic_net import ELASTIC_NET
from mushstat.methods.linear.penalised import hessians, path, standardising
from mushstat.methods.method import Training
from tests.data import frozen, public
from tests.designs import learn_design
from tests.methods.fitting import fit_one, irises, risk
from tests.regressions import two_by_two

GLMNET = frozen("elastic_net")


def read_case(case):
    data = public(*case["data"]).dropna()
    for name, levels in case.get("ordered", {}).items():
        data[name] = ms.ordered(data[name], levels)
    return data


def training_for(formula, data, **options):
    blueprint, table = learn_design(formula, data, **options)
    return blueprint, Training(ELASTIC_NET.encode(table.features), table.cases, table.outcome, 0)


def fit_path(training, penalties, mixture):
    return ELASTIC_NET.fit(training, [{"penalty": p, "mixture": mixture} for p in penalties])


def fold_of(training, rows):
    return training.only(training.cases.take(np.isin(training.cases.row, rows)))


def simulated(n_rows, n_levels=4, n_numbers=2, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(n_rows, n_numbers)) + rng.normal(size=(n_rows, 1))
    level, rank = rng.integers(n_levels, size=n_rows), rng.integers(3, size=n_rows)
    scores = rng.normal(size=(n_levels, n_classes))[level] + rng.gumbel(size=(n_rows, n_classes))
    scores[:, 0] += numbers[:, 0] + rank - 1
    y = scores.argmax(axis=1)
    y[:n_classes] = range(n_classes)
    columns = {f"x{place}": values for place, values in enumerate(numbers.T)}
    factors = {"g": pd.Categorical(level), "o": pd.Categorical(rank, ordered=True)}
    return pd.DataFrame({"y": pd.Categorical(y), **factors, **columns})


def worst_violation(training, penalty, mixture):
    """How far the estimates are from the optimum's conditions, on the written-out matrix."""
    model = fit_path(training, [penalty], mixture)
    assert not model.cautions
    x, counts = training.x.dense(), training.counts
    estimates = model.coefficients()[1].reshape(x.shape[1], -1)
    logits = x @ estimates
    logits = np.hstack([0 * logits, logits]) if logits.shape[1] == 1 else logits
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict(training.x)[0], probabilities, atol=1e-9)
    shares = counts.sum(axis=1) / counts.sum()
    residuals = (counts / counts.sum() - shares[:, None] * probabilities)[:, -estimates.shape[1] :]
    varies = np.ptp(x, axis=0) > 1e-12
    assert not estimates[1:][~varies[1:]].any()
    centred = x[:, varies] - shares @ x[:, varies]
    sd = np.sqrt(shares @ centred**2)
    slopes = estimates[varies] * sd[:, None]
    pull = (centred / sd).T @ residuals - penalty * (1 - mixture) * slopes
    held = np.maximum(np.abs(pull) - penalty * mixture, 0)
    violation = np.where(slopes == 0, held, np.abs(pull - penalty * mixture * np.sign(slopes)))
    return max(violation.max(initial=0), np.abs(residuals.sum(axis=0)).max())


@pytest.mark.parametrize("name", GLMNET)
def test_probabilities_along_the_path_equal_glmnets(name):
    case = GLMNET[name]
    data = read_case(case)
    blueprint, training = training_for(case["formula"], data, weights=case.get("weights"))
    new = read_rows(blueprint, data.iloc[case["rows"]], "error")
    for answer in case["paths"]:
        model = fit_path(training, case["penalties"], answer["mixture"])
        found = model.predict(ELASTIC_NET.encode(new.features))[:, new.position].transpose(1, 2, 0)
        expected = np.array(answer["probabilities"])
        np.testing.assert_allclose(
            found[:, 1] if expected.ndim == 2 else found, expected, atol=2e-4
        )


@pytest.mark.parametrize("name", GLMNET)
def test_coefficients_equal_glmnets(name):
    case = GLMNET[name]
    _, training = training_for(case["formula"], read_case(case), weights=case.get("weights"))
    # With an even number of classes the lasso's coefficients are not unique.
    for answer in case["paths"][: 2 if name == "votes" else 3]:
        _, found = fit_path(training, case["penalties"][2:3], answer["mixture"]).coefficients()
        expected = np.array(answer["third_estimates"])
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
        np.testing.assert_array_equal(found == 0, expected == 0)


@given(
    st.integers(12, 80),
    st.integers(2, 9),
    st.sampled_from([1e-4, 0.01, 0.3]),
    st.sampled_from([0, 0.3, 1]),
    st.integers(0, 1000),
)
def test_a_fit_to_any_subset_of_rows_is_optimal(n_rows, n_classes, penalty, mixture, seed):
    _, training = training_for("y ~ g * o + x0 + x1", simulated(n_rows, 4, 2, n_classes, seed))
    rows = np.random.default_rng(seed).permutation(n_rows)[: n_rows // 2]
    assert worst_violation(fold_of(training, np.sort(rows)), penalty, mixture) < 1e-6


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("mixture", [0, 0.5, 1])
@pytest.mark.parametrize(
    ("form", "shape"),
    [
        ("sparse", (2_000, 300, 2)),
        ("factored", (40, 3, 300)),
        ("factored", (240, 400, 70)),
        ("dense", (300, 3, 260)),
    ],
)
def test_wide_fits_are_optimal(form, shape, mixture, n_classes):
    _, training = training_for("y ~ .", simulated(*shape, n_classes))
    shares = training.counts.sum(axis=1) / training.counts.sum()
    assert standardising.standardise(training.x, shares, 1).basis.form == form
    assert worst_violation(training, 0.005, mixture) < 1e-6


@pytest.mark.parametrize("mixture", [0.1, 1])
@pytest.mark.parametrize("shape", [(2_000, 300, 2, 2), (2_000, 300, 2, 3), (40, 3, 300, 2)])
def test_a_wide_path_that_extrapolates_passes_through_the_single_fits(shape, mixture):
    _, training = training_for("y ~ .", simulated(*shape))
    penalties = np.geomspace(0.3, 0.002, 12)
    stack = fit_path(training, penalties, mixture).predict(training.x)
    for penalty, found in zip(penalties[2::3], stack[2::3], strict=True):
        expected = fit_path(training, [penalty], mixture).predict(training.x)[0]
        np.testing.assert_allclose(found, expected, atol=5e-4)


def test_the_approximate_hessian_of_many_classes_reaches_the_same_fit(monkeypatch):
    _, training = training_for("y ~ .", irises())
    exact = fit_path(training, [1e-3], 0.5).predict(training.x)
    monkeypatch.setattr(hessians, "MAX_EXACT_CLASSES", 0)
    np.testing.assert_allclose(
        fit_path(training, [1e-3], 0.5).predict(training.x), exact, atol=1e-5
    )


@pytest.mark.parametrize("mixture", [0, 0.5, 1])
def test_a_single_fit_equals_its_slice_of_the_path(mixture):
    _, training = training_for("y ~ .", simulated(300, n_classes=3))
    penalties = [1, 0.1, 0.003, 1e-5, 0]
    stack = fit_path(training, penalties, mixture).predict(training.x)
    for penalty, expected in zip(penalties, stack, strict=True):
        found = fit_path(training, [penalty], mixture).predict(training.x)[0]
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(("positive", "sign"), [(None, 1), (0, -1)])
def test_no_penalty_gives_the_log_odds_ratio_of_the_positive_class(positive, sign):
    grid = {"penalty": 0, "mixture": 1}
    fit = ms.fit("y ~ g", two_by_two(), "elastic_net", grid=grid, cv=None, positive=positive)
    np.testing.assert_allclose(fit.coef(), sign * np.log([1 / 3, 9]), atol=1e-7)


@pytest.mark.parametrize("formula", ["y ~ g", "y ~ g - 1"])
@pytest.mark.parametrize("penalty", [1e3, 1e300])
def test_the_intercept_is_never_penalised(formula, penalty):
    data = two_by_two([0, 0, 1, 1, 1, 1, 1, 1])
    estimates = fit_one(formula, data, "elastic_net", penalty=penalty, mixture=0.5).coef()
    assert estimates["Intercept"] == pytest.approx(np.log(3))
    assert not estimates.drop("Intercept").any()


@pytest.mark.parametrize("mixture", [0, 1])
def test_no_penalty_on_separated_and_aliased_columns_is_finite(mixture):
    data = two_by_two([0, 0, 1, 1, 1, 1, 1, 1]).assign(h=lambda frame: frame["g"])
    fit = fit_one("y ~ g + h", data, "elastic_net", penalty=0, mixture=mixture)
    assert np.isfinite(fit.coef()).all()
    np.testing.assert_allclose(risk(fit, data), [0.5] * 4 + [1] * 4, atol=1e-6)


def test_no_penalty_on_separated_classes_is_finite():
    fit = fit_one("y ~ .", irises(), "elastic_net", penalty=0, mixture=1)
    assert np.isfinite(fit.coef()).all(axis=None)
    assert (fit.predict(irises()) == irises()["y"]).sum() == 148


@pytest.mark.parametrize("seed", [0, 7, 16, 20])
def test_a_path_to_no_penalty_fits_separable_classes_perfectly(seed):
    data = simulated(150, n_levels=30, n_numbers=3, seed=seed)
    _, training = training_for("y ~ .", data.assign(y=pd.qcut(data["x0"], 3, labels=list("abc"))))
    penalties = [*ELASTIC_NET.default_grid(training, {})["penalty"], 0]
    for path_of in (penalties, [0]):
        model = fit_path(training, path_of, 0)
        assert not model.cautions
        np.testing.assert_allclose(model.predict(training.x)[-1], training.counts, atol=1e-3)


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e90, 0), (1, 1e9)])
def test_a_numbers_units_do_not_matter(scale, shift):
    data = simulated(100)
    moved = data.assign(x0=data["x0"] * scale + shift)
    plain, other = (fit_one("y ~ .", d, "glmnet", penalty=0.01, mixture=0.5) for d in (data, moved))
    np.testing.assert_allclose(risk(other, moved), risk(plain, data), atol=1e-6)
    assert other.coef()["x0"] * scale == pytest.approx(plain.coef()["x0"], rel=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("penalty", [0, 0.01])
def test_a_class_that_a_fold_lacks_gets_no_probability(n_classes, penalty):
    _, training = training_for("y ~ .", simulated(90, n_classes=n_classes))
    fold = fold_of(training, np.flatnonzero(training.counts[:, 0] == 0))
    assert fit_path(fold, [penalty], 0.5).predict(training.x)[0, :, 0].max() < 1e-6


def test_a_fit_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr(path, "MAX_STEPS", 1)
    with pytest.warns(ms.MushstatWarning, match="did not converge at penalty 0.001"):
        fit_one("y ~ .", irises(), "elastic_net", penalty=0.001, mixture=1)


def test_the_default_grid_follows_the_data_and_the_chosen_values():
    _, training = training_for("y ~ .", simulated(200))
    default = ELASTIC_NET.default_grid(training, {})
    ridge = ELASTIC_NET.default_grid(training, {"mixture": [0]})
    assert ELASTIC_NET.default_grid(training, {"penalty": [1]}) == {"mixture": default["mixture"]}
    assert list(ridge) == ["penalty"]
    assert ridge["penalty"][0] > default["penalty"][0]
    assert fit_path(training, default["penalty"][:1], 1).coefficients()[1][1:].any()
    assert not fit_path(training, [2.1 * default["penalty"][0]], 1).coefficients()[1][1:].any()


def test_the_default_grid_reaches_low_enough_for_separable_data(mushroom):
    fit = ms.fit("edibility ~ . - veil_type", mushroom, "elastic_net")
    truth = mushroom["edibility"] == "poisonous"
    assert np.abs(risk(fit, mushroom) - truth).mean() < 1e-3


@pytest.mark.parametrize("grid", [None, pytest.param({"mixture": 0}, marks=pytest.mark.slow)])
def test_default_tuning_never_gives_every_birth_the_same_risk(grid):
    data = public("MASS", "birthwt").drop(columns="bwt").astype({"race": "category"})
    for seed in range(30):
        assert risk(ms.fit("low ~ .", data, "elastic_net", grid=grid, seed=seed), data).std() > 0.05


def test_a_fold_in_which_nothing_varies_gives_its_class_shares():
    _, training = training_for("y ~ g", two_by_two())
    found = fit_path(fold_of(training, np.array([1])), [0.1, 0], 0.5).predict(training.x)
    np.testing.assert_allclose(found[..., 1], 0.75)
