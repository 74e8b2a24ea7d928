from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from mushstat.design.matrix import RandomTerm
from mushstat.errors import MushstatError
from mushstat.families.family import FAMILIES
from mushstat.families.links import LINKS
from mushstat.methods.mixed import fitting
from mushstat.methods.mixed.design import RandomDesign
from mushstat.methods.mixed.fitting import fit_mixed
from mushstat.methods.mixed.laplace import LaplaceLikelihood
from mushstat.methods.mixed.likelihood import GaussianLikelihood
from mushstat.methods.mixed.result import marginal_mean
from tests.simulations import mixed as simulation

N = 180
RNG = np.random.default_rng(1)
GROUP, ITEM = np.arange(N) // 6, RNG.integers(0, 8, N)
ONES = np.ones(N)
X = np.column_stack([ONES, RNG.normal(size=(N, 2))])
EFFECT, NOISE = RNG.normal(size=30)[GROUP], RNG.normal(size=N)
ETA = X @ [0.3, 0.5, -0.4] + EFFECT + 0.7 * RNG.normal(size=30)[GROUP] * X[:, 1]
COUNT, OFFSET = RNG.integers(1, 4, N), RNG.normal(size=N) / 50
Y = {
    "gaussian": ETA + NOISE,
    "binomial": RNG.binomial(1, special.expit(ETA)).astype(float),
    "poisson": RNG.poisson(np.exp(ETA)).astype(float),
    "negative_binomial": RNG.poisson(np.exp(ETA + NOISE)).astype(float),
}
INTERCEPT = RandomTerm("(1 | g)", GROUP, X[:, :1])
SLOPE = RandomTerm("(x | g)", GROUP, X[:, :2])
CROSSED = [RandomTerm("(1 | item)", ITEM, X[:, :1]), SLOPE]


def family_of(name, link=None):
    return replace(FAMILIES[name], link=LINKS[link]) if link else FAMILIES[name]


def fit(name, terms=(INTERCEPT,), x=X, y=None, link=None, **arguments):
    return fit_mixed(x, Y[name] if y is None else y, terms, family_of(name, link), **arguments)


def differences(function, at):
    return np.array([(function(at + h) - function(at - h)) / 2e-5 for h in 1e-5 * np.eye(len(at))])


def assert_same(one, other):
    assert one.log_likelihood == pytest.approx(other.log_likelihood, abs=1e-6)
    assert_allclose(one.estimates, other.estimates, atol=1e-4)
    assert_allclose(one.covariance, other.covariance, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("reml", [True, False])
def test_the_gaussian_gradient_and_the_covariances_derivatives_are_right(reml):
    random = RandomDesign(CROSSED, ONES)
    likelihood = GaussianLikelihood(X, random, Y["gaussian"], OFFSET, COUNT, 1 + ITEM, reml)
    at = np.array([0.8, -0.3, 0.5, 0.4])

    assert_allclose(likelihood(at).gradient, differences(lambda p: likelihood(p).value, at), 1e-6)
    slopes = differences(lambda p: likelihood.covariance(likelihood(p))[0], at)
    assert_allclose(likelihood.covariance(likelihood(at))[1], slopes, atol=1e-9)


@pytest.mark.parametrize("points", [1, 3])
@pytest.mark.parametrize(
    ("name", "link"), [(name, link) for name in list(Y)[1:] for link in family_of(name).links]
)
def test_the_gradient_of_an_approximation_is_right(name, link, points):
    family = family_of(name, link)
    terms = CROSSED if points == 1 else [RandomTerm("", GROUP, 1 + X[:, 1:2] / 4)]
    root = np.array([0.8, -0.3, 0.5, 0.4][: 4 if points == 1 else 1])
    is_bounded = link == "identity" or (name, link) == ("binomial", "log")
    beta = [family.link(0.4 if name == "binomial" else 4.0), 0.01, -0.02]
    at = np.r_[root * (0.03 if is_bounded else 1), beta, [0.6] * (name == "negative_binomial")]
    random = RandomDesign(terms, ONES)
    likelihood = LaplaceLikelihood(X, random, Y[name], OFFSET, 1.0 * COUNT, family, 0.0, points)

    expected = differences(lambda parameters: likelihood(parameters).value, at)
    assert_allclose(likelihood(at).gradient, expected, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "link", "y"),
    [
        ("binomial", "logit", 1.0 * (3 * EFFECT + NOISE > 0)),
        ("binomial", "cloglog", Y["binomial"]),
        ("poisson", "log", Y["poisson"]),
        ("negative_binomial", "log", Y["negative_binomial"]),
    ],
)
def test_the_default_quadrature_is_the_integral(name, link, y):
    found, z = fit(name, y=y, link=link), np.linspace(-8, 8, 1601)
    eta = X @ found.estimates + z[:, None] * np.sqrt(found.terms[0].covariance)
    mean = LINKS[link].inverse(eta)
    if name == "negative_binomial":
        each = stats.nbinom.logpmf(y, found.theta, found.theta / (found.theta + mean))
    else:
        each = (stats.poisson if name == "poisson" else stats.bernoulli).logpmf(y, mean)
    by_group = np.exp(each.reshape(len(z), -1, 6).sum(axis=2)).T * stats.norm.pdf(z)

    assert found.converged
    assert not found.terms[0].is_singular
    assert found.log_likelihood == pytest.approx(np.log(np.trapezoid(by_group, z)).sum(), abs=1e-5)
    assert_same(found, fit(name, y=y, link=link, quadrature=301))


@pytest.mark.parametrize("terms", [[INTERCEPT], CROSSED])
@pytest.mark.parametrize("name", Y)
def test_a_count_stands_for_repeated_rows(name, terms):
    count = np.where(GROUP == 3, 0, COUNT)
    rows, weight = np.repeat(np.arange(N), count), 1.0 + ITEM * (name == "gaussian")
    repeated = [RandomTerm("", term.codes[rows], term.columns[rows]) for term in terms]
    long = fit(name, repeated, X[rows], Y[name][rows], weight=weight[rows], offset=OFFSET[rows])
    short = fit(name, terms, count=count, weight=weight, offset=OFFSET)

    assert_same(short, long)
    assert_allclose(short.random_part(terms)[0][rows], long.random_part(repeated)[0], atol=1e-3)
    for found in (short, long):
        empty = found.terms[-1]
        assert_allclose(empty.modes[3], 0)
        assert_allclose(empty.std_errors[3] ** 2, empty.covariance.diagonal())
    if name == "gaussian":
        assert_allclose(short.satterthwaite.df(np.eye(3)), long.satterthwaite.df(np.eye(3)), 1e-3)


@pytest.mark.parametrize("name", Y)
def test_units_and_origins_change_nothing(name):
    change = np.array([[1, 1e9, -0.1], [0, 1e6, 0], [0, 0, 1e-6]])
    x = X @ change
    plain = fit(name, [SLOPE], reml=False)
    moved = fit(name, [replace(SLOPE, columns=x[:, :2])], x, reml=False)

    assert moved.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-6)
    assert_allclose(change @ moved.estimates, plain.estimates, atol=1e-4)
    assert_allclose(moved.terms[0].variance(x[:, :2]), plain.terms[0].variance(X[:, :2]), 1e-3)
    effects = np.sum(moved.terms[0].modes[GROUP] * x[:, :2], axis=1)
    assert_allclose(effects, plain.random_part([SLOPE])[0], atol=1e-3)


@pytest.mark.parametrize("name", Y)
def test_starting_values_change_nothing(name):
    plain, other = fit(name, CROSSED), fit(name, CROSSED, X[:, :1], y=Y[name][np.argsort(NOISE)])

    for start in (plain, other, np.array([1.0, -1, 1])):
        assert_same(fit(name, CROSSED, start=start), plain)


def test_a_variance_of_zero_gives_the_linear_model():
    y = NOISE - np.bincount(GROUP, NOISE)[GROUP] / 6
    found = fit("gaussian", y=y)

    assert found.converged
    assert (found.terms[0].rank, found.terms[0].covariance) == (0, 0)
    assert_allclose(found.estimates, np.linalg.lstsq(X, y)[0])
    assert_allclose(found.satterthwaite.df(np.eye(3)), N - 3)


def test_counts_without_overdispersion_give_the_poisson_model():
    y = np.round(np.exp(1.5 + EFFECT / 2))
    found, poisson = fit("negative_binomial", y=y), fit("poisson", y=y)

    assert found.converged
    assert found.theta > 1e7
    assert found.n_parameters == poisson.n_parameters + 1 == 5
    assert_same(found, poisson)


def test_of_two_maxima_the_higher_is_found():
    data, family, structure = simulation.design(1214)
    slope = RandomTerm("", data["a"].to_numpy(), data[["x"]].to_numpy())
    alone = fit(family, [slope], data[["one", "x", "w"]].to_numpy(), data["y"], quadrature=1)

    assert (
        simulation.outcome(data, family, structure)["log_likelihood"] > alone.log_likelihood - 1e-6
    )


@pytest.mark.parametrize(
    ("name", "link", "y", "cause"),
    [
        ("gaussian", None, EFFECT, r"does not vary within the groups of (1 | g)"),
        ("binomial", None, 1.0 * (EFFECT > 0), "(1 | g) all but determine the response"),
        ("binomial", "log", 1.0 * (EFFECT + NOISE / 2 > 0), "edge of what the log link allows"),
    ],
)
def test_a_fit_without_a_maximum_names_the_cause(name, link, y, cause):
    found = fit(name, y=y, link=link)

    assert not found.converged
    assert cause in found.problem


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("gaussian", {"terms": [replace(INTERCEPT, codes=0 * GROUP)]}, "has one group"),
        ("gaussian", {"terms": [replace(SLOPE, codes=np.arange(N) // 2)]}, "180 effects for 180"),
        ("binomial", {"terms": [replace(INTERCEPT, codes=np.arange(N))]}, "has one trial"),
        ("poisson", {"terms": [replace(SLOPE, columns=X[:, [1, 1]])]}, "follows from the others"),
        ("poisson", {"terms": [SLOPE, replace(INTERCEPT, codes=29 - GROUP)]}, "the same effect"),
        ("gaussian", {"y": X @ [1, 2, 3]}, "fit the response exactly"),
        ("poisson", {"y": 0 * ONES}, "the same in every case"),
        ("gamma", {"y": 1 + NOISE**2}, "not offered for the gamma family"),
        ("gaussian", {"link": "log"}, "with the log link"),
        ("poisson", {"terms": [SLOPE], "quadrature": 5}, "one random term with one column"),
        ("poisson", {"quadrature": 0}, "at least 1"),
        ("poisson", {"quadrature": 10**6}, "at most 641"),
        ("poisson", {"link": "identity", "x": X[:, 1:]}, "Add an intercept"),
    ],
)
def test_a_model_that_cannot_be_estimated_is_refused(name, arguments, message):
    with pytest.raises(MushstatError, match=message):
        fit(name, **arguments)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "log", "identity"])
def test_the_marginal_mean_is_the_integral(link):
    link, eta, deviation = LINKS[link], np.array([-9, -1.6, 0.4, 2]), np.array([2, 4, 0.3, 0])

    def weighted(z):
        return link.inverse(eta + deviation * z) * stats.norm.pdf(z)

    expected = integrate.quad_vec(weighted, -14, 14, epsrel=1e-12)[0]
    assert_allclose(marginal_mean(link, eta, deviation**2), expected, rtol=1e-7)


def test_quadrature_that_has_not_settled_says_so(monkeypatch):
    monkeypatch.setattr(fitting, "_POINTS", (5, 9))

    assert "had not settled" in fit("binomial", y=1.0 * (4 * EFFECT + NOISE > 0)).problem


def test_awkward_designs_converge():
    outcomes = [simulation.outcome(*simulation.design(seed)) for seed in range(54)]

    assert not any(each["named"] or each["refused"] for each in outcomes)


def test_where_a_variance_runs_off_the_highest_of_laplaces_maxima_is_found():
    found = simulation.outcome(*simulation.design(5122))

    assert found["named"]
    assert found["log_likelihood"] > -4.852  # As lme4's.
