"""How a response, its offsets, weights and subset become cases."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mushstat as ms
from mushstat.design.new_rows import read_labelled, read_rows
from mushstat.outcomes.choosing import Request
from mushstat.resampling.folds import draw_folds
from tests.designs import learn_design

DATA = pd.DataFrame(
    {
        "price": [1.5, 2.0, 4.25, 3.0, 9.0, 0.5],
        "visits": [0, 1, 4, 2, 2, 7],
        "size": [3, 4, 4, 8, 2, 7],
        "ill": [0, 1, 1, 0, 1, 0],
        "g": list("aabbcc"),
        "x": [1.0, 2, 3, 4, 5, 6],
    },
    index=[7, 7, 8, 9, 10, 11],
).assign(share=lambda frame: frame.visits / frame["size"])


def design(formula, family=None, data=DATA, link=None, **options):
    return learn_design(formula, data, Request(family, link), **options)


@pytest.mark.parametrize(
    ("response", "family", "kind", "name"),
    [
        ("price", None, "numbers", "gaussian"),
        ("log(size)", None, "numbers", "gaussian"),
        ("ill", None, "classes", "binomial"),
        ("ill", "gaussian", "numbers", "gaussian"),
        ("I(size > 3)", "poisson", "counts", "poisson"),
        ("visits", "negative_binomial", "counts", "negative_binomial"),
        ("price", "quasipoisson", "counts", "quasipoisson"),
        ("price", "Gamma", "numbers", "gamma"),
        ("share", "quasibinomial", "numbers", "quasibinomial"),
        ("cbind(visits, size - visits)", None, "classes", "binomial"),
    ],
)
def test_the_response_and_the_family_decide_the_outcome(response, family, kind, name):
    outcome = design(f"{response} ~ x", family)[1].outcome

    assert (outcome.name, outcome.kind, outcome.family.name) == (response, kind, name)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("visits ~ x", {}, r"could be codes.*C\(visits\).*family='poisson'.*family='gaussian'"),
        ("share ~ x", {"weights": "size"}, "family='binomial'.*family='gaussian'"),
        ("I(visits - 1) ~ x", {"family": "poisson"}, r"never negative.*'I\(visits - 1\)' has -1"),
        ("price ~ x", {"family": "poisson"}, "whole numbers.*'price' has 1.5.*offset"),
        ("visits ~ x", {"family": "gamma"}, "above 0.*'visits' has 0"),
        ("g ~ x", {"family": "gaussian"}, "needs numbers.*'g' is a factor"),
        ("g ~ x", {"family": "binomial"}, "needs two classes"),
        ("g ~ x", {"link": "probit"}, "needs two classes"),
        ("share ~ x", {"family": "binomial"}, "cbind.*quasibinomial"),
        ("share ~ g", {"family": "binomial", "weights": "x"}, "0.25 of 2 is no whole number"),
        ("price ~ x", {"link": "logit"}, "gaussian family has no link 'logit'"),
        ("price ~ x", {"family": "poison"}, "Did you mean 'poisson'"),
        ("y ~ x", {"data": DATA.assign(y=DATA.price.replace(2, np.inf))}, "In y:.*infinite"),
        ("cbind(visits, visits - size) ~ x", {}, "whole numbers from 0 up.*visits - size has -3"),
        ("cbind(visits, size, ill) ~ x", {}, "two columns of counts"),
        ("cbind(visits, size) ~ x", {"family": "gaussian"}, "one response at a time"),
        ("cbind(visits, size) ~ visits", {}, "both sides"),
        ("ill ~ cbind(x, size)", {}, "only be the whole response"),
        ("poly(price, 2) ~ x", {}, "several columns"),
        ("price ~ g:offset(x)", {}, "cannot be in an interaction"),
        ("price ~ log(offset(x))", {}, "a term of its own"),
        ("price ~ x + offset(g)", {}, r"In offset\(g\): it needs numbers"),
        ("price ~ x + offset(price)", {}, "both sides"),
        ("Surv(x, ill) ~ g", {}, "survival models"),
        ("price ~ s(x)", {}, r"additive model.*ns\(x, 4\)"),
        ("price ~ x", {"subset": "x"}, "true or false in each row"),
        ("price ~ x", {"subset": "x > 9"}, "No row meets"),
        ("price ~ x", {"subset": DATA.x > 2}, "a condition as text"),
        ("price ~ g", {"precision_weights": "w", "data": DATA.assign(w=DATA.x - 2)}, "has -1"),
    ],
)
def test_a_response_that_cannot_be_is_refused_by_name(formula, options, message):
    with pytest.raises(ms.MushstatError, match=message):
        design(formula, **options)


def test_cbind_and_weighted_shares_give_a_case_for_each_trial():
    blueprint, table = design("cbind(visits, size - visits) ~ g")
    by_shares, shares = design("share ~ g", "binomial", weights="size")

    assert_array_equal(table.counts, [[6, 1], [6, 6], [0, 9]])
    assert table.outcome.event == "visits"
    assert_allclose(table.origins.y, DATA.share)
    assert_array_equal(np.sort(table.binomial_rows.weight), np.sort(DATA["size"]))
    for other in (shares, read_labelled(blueprint, DATA), read_labelled(by_shares, DATA)):
        assert_array_equal(other.counts, table.counts)


def test_offsets_add_up_are_read_from_new_rows_and_are_never_filled():
    data = DATA.assign(size=[3, np.nan, 4, 8, 2, 7])
    formula = "visits ~ g + offset(log(size)) + offset(x)"
    blueprint, table = design(formula, "poisson", data, na_action="keep")
    rows = read_rows(blueprint, data.assign(size=2 * data["size"]))

    assert table.n_cases == 5
    assert blueprint.layout.predictors == ("g",)
    assert_allclose(rows.spread(rows.features.offset), np.log(2 * data["size"]) + data.x)


def test_a_subset_is_the_filtered_table_and_the_rest_is_not_checked():
    blueprint, table = design("log(visits) ~ scale(x)", subset="visits > 0 & g != 'b'")
    _, filtered = design("log(visits) ~ scale(x)", data=DATA.query("visits > 0 and g != 'b'"))

    assert "3 cases left out by the subset" in blueprint.notes[0]
    assert_array_equal(table.features.values, filtered.features.values)
    assert_array_equal(table.cases.y, filtered.cases.y)


def test_fold_labels_are_for_every_row_whatever_the_subset():
    data = ms.datasets.make_mushrooms(5)
    folds, kept = np.arange(len(data)) % 3, (data.cap_diameter > 4).to_numpy()
    whole = ms.fit("edibility ~ odor", data, "tree", cv=folds, subset="cap_diameter > 4")

    assert not kept.all()
    assert whole.tuning.equals(
        ms.fit("edibility ~ odor", data[kept], "tree", cv=folds[kept]).tuning
    )


def test_a_scaled_response_counts_its_cases_and_a_change_may_depend_on_its_start():
    _, table = design("scale(price) ~ x", weights="size")
    cases = np.repeat(table.cases.y, table.cases.count)

    assert_allclose([cases.mean(), cases.std(ddof=1)], [0, 1], atol=1e-12)
    assert design("I(price - x) ~ x")[0].layout.predictors == ("x",)


def test_a_precision_weight_of_zero_leaves_the_case_out():
    blueprint, table = design("price ~ .", precision_weights="visits", data=DATA.iloc[:, [0, 1, 5]])

    assert blueprint.layout.predictors == ("x",)
    assert blueprint.notes == ("1 case left out for a weight of 0.",)
    assert_array_equal(table.cases.weight, DATA.visits[1:])


def test_folds_of_a_number_share_its_quartiles():
    y = np.random.default_rng(0).lognormal(size=200)
    _, table = design("y ~ x", data={"y": y, "x": np.arange(200) % 7})
    cases = draw_folds(table.cases, table.outcome, 5, 1, seed=0)
    quarter = np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), cases.y)

    assert (pd.crosstab(quarter, cases.fold[0]) == 10).all(axis=None)
