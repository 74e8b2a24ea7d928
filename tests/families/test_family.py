from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from mushstat.families.family import FAMILIES
from mushstat.families.links import LINKS

MEAN = np.array([0.05, 0.3, 0.6, 0.9])
ONES = np.ones(4)
PAIRS = [(name, link) for name, family in FAMILIES.items() for link in family.links]


def responses(family):
    by_name = {"binomial": [0, 1, 0.25, 1], "gamma": [0.2, 1, 3, 0.5]}
    return np.array(by_name.get(family.distribution, [0, 1, 4, 2]), dtype=float)


def slope(function, at):
    return (function(at + 1e-6) - function(at - 1e-6)) / 2e-6


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_a_link_agrees_with_its_inverse_and_its_logarithms(link):
    eta = link(MEAN)

    assert_allclose(link.inverse(eta), MEAN)
    assert_allclose(link.derivative(eta), slope(link.inverse, eta), rtol=1e-6)
    assert_allclose(link.log_inverse(eta), np.log(MEAN))
    assert_allclose(link.log_complement(eta), np.log(1 - MEAN))


@pytest.mark.parametrize(("name", "link"), PAIRS)
def test_loss_score_information_and_density_describe_one_likelihood(name, link):
    family = replace(FAMILIES[name], link=LINKS[link])
    y, eta = responses(family), family.link(MEAN)
    score, information = family.derivatives(y, eta)

    def of_mean(function):
        return lambda eta: function(family.link.inverse(eta))

    density = of_mean(lambda mean: family.log_density(y, mean, ONES, 1.0))
    deviance = of_mean(lambda mean: family.deviance(y, mean))
    assert_allclose(-slope(lambda eta: family.loss(y, eta), eta), score, rtol=1e-5)
    assert_allclose(slope(density, eta), score, rtol=1e-5)
    assert_allclose(-slope(deviance, eta) / 2, score, rtol=1e-5)
    assert_allclose(-slope(lambda e: family.derivatives(MEAN, e).score, eta), information, 1e-5)


@pytest.mark.parametrize(
    ("name", "weight", "density"),
    [
        ("binomial", 4, lambda y: stats.binom.logpmf(4 * y, 4, MEAN)),
        ("gaussian", 4, lambda y: stats.norm.logpdf(y, MEAN, np.sqrt(0.5 / 4))),
        ("poisson", 1, lambda y: stats.poisson.logpmf(y, MEAN)),
        ("negative_binomial", 1, lambda y: stats.nbinom.logpmf(y, 1, 1 / (1 + MEAN))),
        ("gamma", 1, lambda y: stats.gamma.logpdf(y, 2, scale=MEAN / 2)),
    ],
)
def test_densities_equal_scipy(name, weight, density):
    family = FAMILIES[name]
    y = responses(family)

    assert_allclose(family.log_density(y, MEAN, weight * ONES, 0.5), density(y))


@pytest.mark.parametrize("name", ["binomial", "gaussian", "poisson"])
def test_the_cumulant_gives_the_loss_and_the_mean(name):
    family = FAMILIES[name]
    eta = family.link(MEAN)
    cumulant, mean = family.cumulant(eta)

    assert_allclose(mean, MEAN)
    assert_allclose(cumulant, family.loss(0 * eta, eta))


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_a_sure_miss_keeps_a_finite_loss_and_a_score(link):
    family = replace(FAMILIES["binomial"], link=LINKS[link])
    y, eta = np.array([0.0, 1.0]), np.array([30.0, -30.0])

    assert np.isfinite(family.loss(y, eta)).all()
    assert (family.derivatives(y, eta).score * [-1, 1] > 0.99).all()


@pytest.mark.parametrize(
    ("name", "link"), [pair for pair in PAIRS if not FAMILIES[pair[0]].has_dispersion]
)
def test_curvature_holds_three_derivatives_of_the_loss(name, link):
    family = replace(FAMILIES[name], link=LINKS[link])
    y, eta = responses(family), family.link(MEAN)
    score, information, third = family.curvature(y, eta)

    assert_allclose(score, family.derivatives(y, eta).score)
    assert_allclose(-slope(lambda e: family.curvature(y, e).score, eta), information, 1e-5, 1e-8)
    assert_allclose(slope(lambda e: family.curvature(y, e).information, eta), third, 1e-5, 1e-8)
