"""Mixed models through the verbs: against R, brute force, and one another."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import integrate, special, stats

import mushstat as ms
from mushstat.report.sample import Sample
from tests.data import frozen, public
from tests.reports import all_text, prose, sections

R = frozen("mixed_verbs")
pytestmark = pytest.mark.filterwarnings("ignore:Overdispersion")
SLEEP = public("lme4", "sleepstudy")
BACTERIA, SEIZURES = public("MASS", "bacteria"), public("MASS", "epil")
SLOPES = "Reaction ~ Days + (Days | Subject)"


@pytest.fixture(scope="module")
def sleep():
    return ms.lm(SLOPES, SLEEP)


@pytest.fixture(scope="module")
def bacteria():
    return ms.glm("y ~ trt + week + (1 | ID)", BACTERIA)


def over_groups(model, eta):
    """The mean risk over a logistic model's intercepts."""
    deviation = model.variance_components()["std_dev"].item()
    return integrate.quad_vec(
        lambda z: special.expit(eta + deviation * z) * stats.norm.pdf(z), -12, 12, epsrel=1e-10
    )[0]


@pytest.mark.parametrize("case", R["linear"].values(), ids=R["linear"])
def test_tests_fitted_values_and_leverage_are_lmertests(case):
    model = ms.lm(case["formula"], public(*case["data"]))
    found = {**model.anova(), **model.augment().iloc[case["rows"]], **model.glance()}

    for name in ("statistic", "df_denominator", "predicted", "leverage", "aic", "bic"):
        assert_allclose(found[name], case[name], rtol=1e-3, err_msg=name)


def test_a_factors_test_does_not_depend_on_the_origin_of_a_number_that_it_interacts_with():
    chicks, formula = public("datasets", "ChickWeight"), "weight ~ Time * C(Diet) + (Time | Chick)"
    moved = chicks.assign(Time=chicks["Time"] + 50)

    assert_frame_equal(ms.lm(formula, chicks).anova(), ms.lm(formula, moved).anova(), rtol=1e-3)


def test_contrasts_are_emmeans():
    pups = public("nlme", "RatPupWeight")
    model = ms.lm("weight ~ Treatment * sex + Lsize + (1 | Litter)", pups)

    for name, expected in R["contrasts"].items():
        assert_allclose(model.contrasts("Treatment", by="sex")[name], expected, rtol=1e-4)


def test_a_generalised_models_terms_get_likelihood_ratio_tests():
    model = ms.glm("y ~ trt * week + (1 | ID)", BACTERIA, quadrature=1)

    assert_allclose(model.anova()["statistic"], R["bacteria"], atol=1e-4)


def test_the_default_quadrature_finds_the_maximum_that_laplace_misses():
    children, formula = public("mlmRev", "guImmun"), "immun ~ kid2p + rural + (1 | mom)"
    model, expected = ms.glm(formula, children), R["mothers"]
    laplace = ms.glm(formula, children, quadrature=1).variance_components()

    assert_allclose(model.coef(), expected["estimates"], atol=2e-3)
    assert_allclose(model.variance_components()["std_dev"], expected["std_dev"], rtol=1e-3)
    assert_allclose(model.glance()["log_likelihood"], expected["log_likelihood"], atol=1e-4)
    assert laplace["std_dev"].item() < 0.7 * expected["std_dev"]


@pytest.mark.parametrize(
    ("name", "small", "big", "dfs"),
    [
        ("fixed", "1 + (Days | Subject)", "Days + (Days | Subject)", [1]),
        ("correlation", "Days + (Days || Subject)", "Days + (Days | Subject)", [1]),
        ("slope", "I(Days / 7) + (1 | Subject)", "Days + (Days | Subject)", [1, 2]),
        ("intercept", "Days", "Days + (1 | Subject)", [0, 1]),
    ],
)
def test_two_formulas_are_compared_and_a_variance_is_on_the_boundary(name, small, big, dfs):
    test = ms.anova(*(ms.lm(f"Reaction ~ {right}", SLEEP) for right in (big, small)))
    statistic = R["statistics"][name]
    chances = [stats.chi2.sf(statistic, df) if df else 0 for df in dfs]

    assert_allclose(test[["statistic", "df"]], [[statistic, dfs[-1]]], atol=1e-4)
    assert_allclose(test["p_value"], np.mean(chances), rtol=1e-3)
    assert ("boundary" in test.attrs["test"]) == (len(dfs) > 1)


def test_models_whose_approximations_differ_are_compared_by_laplace(bacteria):
    laplace = ms.glm(bacteria.formula, BACTERIA, quadrature=1)
    slopes = ms.glm("y ~ trt + week + (week || ID)", BACTERIA)
    plain = ms.glm("y ~ trt + week", BACTERIA)

    assert_allclose(ms.anova(bacteria, slopes)["deviance_small"], laplace.glance()["deviance"])
    deviances = ms.anova(plain, bacteria)[["deviance_small", "deviance_big"]].iloc[0]
    assert_allclose(deviances, [each.glance()["deviance"].item() for each in (plain, bacteria)])


@pytest.mark.parametrize(
    "others", ["Days + I(Days^2) + (0 + Days | Subject)", "I(Days^2) + (Days | Subject)"]
)
def test_models_that_are_not_nested_are_refused(others):
    other = ms.lm(f"Reaction ~ {others}", SLEEP)
    with pytest.raises(ms.MushstatError, match="not nested"):
        ms.anova(ms.lm("Reaction ~ Days + (1 | Subject)", SLEEP), other)


def test_a_known_group_has_its_own_effect_and_any_other_the_mean_over_groups(bacteria):
    new = pd.DataFrame({"trt": "drug", "week": 4, "ID": ["X01", "new", None]})
    eta = bacteria.coef()["Intercept"] + 4 * bacteria.coef()["week"]
    own = bacteria.random_effects().set_index("level")["estimate"]["X01"]
    marginal = over_groups(bacteria, eta)

    assert_allclose(bacteria.predict_proba(new)["y"], [special.expit(eta + own), *[marginal] * 2])
    assert_allclose(bacteria.predict_proba(new.drop(columns="ID"))["y"], marginal)


def test_a_new_class_of_a_known_school_has_the_schools_effect():
    model = ms.lm("strength ~ (1 | batch/cask)", public("lme4", "Pastes"), na_action="fail")
    effect, mean = model.random_effects().set_index("level")["estimate"], model.coef().item()
    new = pd.DataFrame({"batch": ["B", "B", "Z"], "cask": ["c", "z", "c"]})

    assert_allclose(model.predict(new) - mean, [effect["B"] + effect["B:c"], effect["B"], 0])
    assert_allclose(model.predict(new[["batch"]]) - mean, [effect["B"], effect["B"], 0])


def test_numbers_are_labels_of_groups(sleep):
    new = pd.DataFrame({"Days": 0, "Subject": [308, "308", 308.0, "someone"]})

    assert sleep.predict(new).nunique() == 2
    assert sleep.random_effects()["level"].iloc[0] == 308


def test_intervals_are_hendersons(sleep):
    parts, rows = sleep.variance_components(), [0, 95, 179]
    deviations, r, residual = parts["std_dev"][:2], parts["correlation"][1], parts["variance"][2]
    between = np.outer(deviations, deviations) * [[1, r], [r, 1]]
    x = np.c_[np.ones(180), SLEEP["Days"]]
    both = np.c_[x, np.einsum("ig,ij->igj", pd.get_dummies(SLEEP["Subject"]), x).reshape(180, -1)]
    precision = both.T @ both / residual
    precision[2:, 2:] += np.kron(np.eye(18), np.linalg.inv(between))
    variances = np.sum(both @ np.linalg.inv(precision) * both, axis=1)[rows]
    known, new = sleep.augment(SLEEP.iloc[rows]), sleep.augment(pd.DataFrame({"Days": [0]}))
    intercept = sleep.tidy().iloc[0]
    spread = np.sqrt(intercept["std_error"] ** 2 + between[0, 0] + residual)

    assert_allclose(known.eval("conf_high - predicted"), stats.t.isf(0.025, 178) * variances**0.5)
    assert_allclose(new["conf_low"], intercept["conf_low"])
    assert_allclose(new.eval("pred_high - predicted"), stats.t.isf(0.025, intercept["df"]) * spread)


def test_cooks_distance_is_how_far_the_fixed_effects_move_without_the_case():
    model = ms.lm("Reaction ~ Days + (1 | Subject)", SLEEP)
    between, within = model.variance_components()["variance"]
    x, subject = np.c_[np.ones(180), SLEEP["Days"]][1:], SLEEP["Subject"].to_numpy()[1:]
    weighted = np.linalg.solve(between * (subject == subject[:, None]) + within * np.eye(179), x).T
    move = np.linalg.solve(weighted @ x, weighted @ SLEEP["Reaction"][1:]) - model.coef()

    expected = move @ np.linalg.solve(model.vcov(), move) / 2
    assert_allclose(model.augment()["cooks_distance"].iloc[0], expected, rtol=1e-5)


def test_effects_are_means_over_the_fitted_distribution(bacteria):
    eta = bacteria.coef()["Intercept"] + bacteria.coef()["week"] * BACTERIA["week"].to_numpy()

    assert_allclose(bacteria.effects("trt").loc["drug", "risk"], over_groups(bacteria, eta).mean())


def test_effects_follow_a_slopes_variance():
    model = ms.glm("y ~ period + (period | subject)", SEIZURES, "poisson")
    (a, b), parts, at = model.coef(), model.variance_components(), np.array([1, 4])
    first, second = parts["std_dev"]
    variance = first**2 + 2 * at * first * second * parts["correlation"][1] + (at * second) ** 2

    assert_allclose(model.effects("period", at=at)["mean"], np.exp(a + b * at + variance / 2))


def test_the_interval_of_a_mean_over_groups_counts_the_doubt_in_their_variance():
    model = ms.glm("y ~ trt + (1 | subject)", SEIZURES, "poisson")
    groups, z = SEIZURES.groupby("subject"), np.linspace(-6, 6, 1201)
    treated, totals = groups["trt"].first() != "placebo", groups["y"].sum().to_numpy()[:, None]

    def log_likelihood(log_mean, effect, variance):
        eta = log_mean - variance / 2 + effect * treated.to_numpy()[:, None] + variance**0.5 * z
        return special.logsumexp(totals * eta - 4 * np.exp(eta) - z**2 / 2, axis=1).sum()

    row, steps = model.effects("trt").iloc[0], 1e-3 * np.eye(3)
    best = np.r_[np.log(row["mean"]), model.coef().iloc[1], model.variance_components()["variance"]]
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    hessian = [
        [sum(s * t * log_likelihood(*best + s * i + t * j) for s, t in signs) / 4e-6 for j in steps]
        for i in steps
    ]
    reach = stats.norm.isf(0.025) * np.sqrt(-np.linalg.inv(hessian)[0, 0])
    new = model.augment(pd.DataFrame({"trt": ["placebo"]}))

    assert_allclose(np.log(row["conf_high"] / row["mean"]), reach, rtol=1e-3)
    assert_allclose(np.log(new["conf_high"] / new["predicted"]), reach, rtol=1e-3)


def test_the_table_has_crude_estimates_of_mixed_models():
    chicks = public("datasets", "ChickWeight")
    table = ms.lm("weight ~ Time + factor(Diet) + (Time | Chick)", chicks).table(True, None, False)
    alone = ms.lm("weight ~ factor(Diet) + (1 | Chick)", chicks).tidy()
    time = ms.lm("weight ~ Time + (Time | Chick)", chicks).tidy()

    assert_allclose(table.loc["Diet", "crude_conf_low"].iloc[1:], alone["conf_low"].iloc[1:], 1e-4)
    assert_allclose(table.loc["Time", "crude_conf_low"], time.loc["Time", "conf_low"], 1e-4)


def test_the_icc_is_the_groups_share_of_the_variance(bacteria):
    model = ms.lm("Reaction ~ Days + (1 | Subject)", SLEEP)
    between, within = model.variance_components()["variance"]
    latent = bacteria.variance_components()["variance"].item()

    assert_allclose(model.glance()["icc"], between / (between + within))
    assert_allclose(bacteria.glance()["icc"], latent / (latent + np.pi**2 / 3))


def test_counts_stand_for_rows_and_the_order_of_rows_changes_nothing(bacteria):
    counted = BACTERIA.value_counts(["y", "trt", "ID"]).reset_index().sample(frac=1, random_state=0)
    formula = "y ~ trt + (1 | ID)"

    assert_frame_equal(
        ms.glm(formula, counted, weights="count").tidy(), ms.glm(formula, BACTERIA).tidy()
    )
    assert_frame_equal(pickle.loads(pickle.dumps(bacteria)).augment(), bacteria.augment())


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (". + (1 | Subject)", "Days + (1 | factor(Subject))"),
        ("(Days || Subject) + Days", "Days + (1 | Subject) + (0 + Days | Subject)"),
        ("Days + (1 | Subject) + (1 | Days) - (1 | Days)", "Days + (1 | Subject) + (1|Subject)"),
        ("I(Days > 4 | Days < 0) + (1 | Subject)", "I(Days > 4) + ((1 | Subject))"),
    ],
)
def test_formulas_that_say_the_same_fit_the_same(one, other):
    first, second = (ms.lm(f"Reaction ~ {right}", SLEEP).glance() for right in (one, other))

    assert_frame_equal(first, second)


def test_a_double_bar_gives_each_of_a_factors_contrasts_its_own_variance():
    parts = ms.lm("score ~ (Machine || Worker)", public("nlme", "Machines")).variance_components()

    assert parts["term"].tolist() == ["Intercept", "Machine[T.B]", "Machine[T.C]", ""]
    assert parts["correlation"].isna().all()


@pytest.mark.parametrize("na_action", ["omit", "keep", "impute"])
def test_a_row_without_a_group_is_left_out(na_action):
    gaps = SLEEP.assign(Subject=SLEEP["Subject"].mask(SLEEP.index < 12))
    model = ms.lm(SLOPES, gaps, na_action=na_action)

    assert_frame_equal(model.tidy(), ms.lm(SLOPES, SLEEP[12:]).tidy())
    assert "12 cases left out for missing values in Subject" in repr(model)


def test_an_aliased_column_is_left_out(sleep):
    with pytest.warns(ms.MushstatWarning, match="Aliased.*Days / 7"):
        model = ms.lm(SLOPES + " + I(Days / 7)", SLEEP)

    assert_frame_equal(model.tidy()[:2], sleep.tidy(), rtol=1e-4)
    assert model.anova()["df"].tolist() == [0, 0]


def test_separation_is_named_and_the_other_cases_are_fitted():
    data = BACTERIA.assign(y=BACTERIA["y"].where(BACTERIA["week"] > 0, "y"))
    formula = "y ~ trt + C(week, Treatment(11)) + (1 | ID)"
    with pytest.warns(ms.MushstatWarning, match="is 0, the class is always 'y'.*drop the term"):
        model = ms.glm(formula, data)
    table, rest = model.tidy(), ms.glm(formula, data, subset="week > 0").tidy()

    assert table["estimate"].iloc[3] == np.inf
    assert_frame_equal(table.drop(table.index[3]), rest, rtol=1e-3)
    assert_allclose(model.augment().query("week == 0")["probability"], 1)
    assert model.anova()["p_value"].notna().all()
    assert_allclose(model.effects("week")["risk"].loc[0], 1)


@pytest.mark.parametrize(
    ("data", "formula", "remedy"),
    [
        (("lme4", "Dyestuff2"), "Yield ~ (1 | Batch)", "Drop (1 | Batch),"),
        (("mlmRev", "Early"), "cog ~ age * trt + (age | id)", "Drop age from (age | id)"),
    ],
)
def test_a_singular_fit_names_the_term_to_drop(data, formula, remedy):
    with pytest.warns(ms.MushstatWarning, match="Singular fit") as caught:
        checks = ms.lm(formula, public(*data)).check().set_index("check")

    assert remedy in str(caught[0].message)
    assert remedy in checks.loc["singular", "detail"]


def test_a_variance_without_limit_is_named():
    data = BACTERIA.assign(y=BACTERIA["ID"].str.endswith(tuple("135")))
    with pytest.warns(ms.MushstatWarning, match="all but determine the response"):
        ms.glm("y ~ week + (1 | ID)", data)


def test_overdispersion_is_named_with_a_remedy_that_takes_random_terms():
    with pytest.warns(ms.MushstatWarning, match=r"Overdispersion.*negative_binomial.*\(1 \| row\)"):
        ms.glm("y ~ trt + (1 | subject)", SEIZURES, "poisson")


@pytest.mark.parametrize(
    ("groups", "basis"), [(None, "new cases of known groups (Subject)"), ("Subject", "new groups")]
)
def test_folds_say_what_they_score(groups, basis):
    model = ms.lm(SLOPES, SLEEP, cv=3, groups=groups)
    scores = model.evaluate(n_boot=20)

    assert basis in scores.attrs["basis"]
    # A subject's own line predicts far better than the average one.
    assert (scores.loc["rmse", "estimate"] < 35) == (groups is None)
    assert "independent" not in model.summary()


def test_new_rows_say_whether_their_groups_are_known():
    model = ms.lm(SLOPES, SLEEP.query("Days < 8 and Subject < 370"))

    known = model.evaluate(SLEEP.query("Days >= 8"), n_boot=20)
    assert known.attrs["basis"] == "new cases of known groups"
    assert model.evaluate(SLEEP.query("Subject >= 370"), n_boot=20).attrs["basis"] == "new data"


def test_the_summary_is_laid_out_as_lme4s(sleep):
    text = " ".join(sleep.summary().split())

    assert "REML criterion: 1743.63" in text
    assert "Subject Days 35.07" in text
    assert "Number of obs: 180, groups: Subject, 18" in text
    assert "Days 10.4673 1.5458 6.771 17.0" in text


def test_the_report_tells_of_the_groups(sleep, bacteria):
    report = sections(sleep)
    variation, methods = report["Variation between groups"], prose(report["Methods"])

    assert "18 groups by Subject" in prose(report["Summary"])
    assert "intraclass correlation is 0.72" in prose(variation)
    assert [*variation[1].rows[1].cells] == ["Subject", "Days", "18", "5.92", "0.07"]
    assert "a random intercept and a random effect of Days" in methods
    assert "Satterthwaite" in methods
    assert "p" not in sections(bacteria)["Data"][-1].header


@pytest.mark.filterwarnings("ignore:Singular")
@pytest.mark.parametrize(
    ("formula", "data", "options", "expected"),
    [
        ("Yield ~ (1 | Batch)", public("lme4", "Dyestuff2"), {}, "estimated as 0"),
        ("Reaction ~ (Days || Subject)", SLEEP, {}, "with no predictors"),
        (SLOPES, SLEEP, {"cv": 3}, "new cases of known groups"),
    ],
)
def test_any_mixed_model_has_a_report(formula, data, options, expected):
    assert expected in all_text(sections(ms.lm(formula, data, **options)))


def test_the_plot_ranks_the_groups(sleep, bacteria):
    axes = sleep.plot("random_effects", Figure().add_subplot(), term="Days")
    slopes = sleep.random_effects().query("term == 'Days'").sort_values("estimate")[::-1]
    unnamed = bacteria.plot("random_effects", Figure().add_subplot())

    assert [label.get_text() for label in axes.get_yticklabels()] == [*map(str, slopes["level"])]
    assert_allclose(axes.lines[0].get_xdata(), slopes["estimate"])
    assert len(unnamed.lines[0].get_xdata()) == 50


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: ms.fit(SLOPES, SLEEP), "cannot take random terms.*groups='Subject'"),
        (lambda m: ms.fit("y ~ (1 | ID)", BACTERIA, "firth"), "cannot take random terms"),
        (lambda m: ms.glm("trt ~ week + (1 | ID)", BACTERIA), "need two classes"),
        (lambda m: ms.glm("y ~ (1 | subject)", SEIZURES, "quasipoisson"), "not offered"),
        (lambda m: ms.lm(SLOPES, SLEEP, covariance="robust"), "not offered with random terms"),
        (lambda m: ms.lm("Reaction ~ Days", SLEEP, quadrature=5), "with a random term"),
        (lambda m: ms.lm("y ~ (C(base) | subject)", SEIZURES), r"limit is 20.*\(1 \| subject/f"),
        (lambda m: ms.glm("y ~ z + (1 | ID)", BACTERIA.eval("z = y")), "Separation"),
        (lambda m: ms.cluster("~ Days + (1 | Subject)", SLEEP), "no random term"),
        (lambda m: ms.lm("Reaction ~ Days", SLEEP).random_effects(), "has no random term"),
        (lambda m: m.confint("profile"), "no profile intervals"),
        (lambda m: m.to_statsmodels(), "no counterpart"),
        (lambda m: m.effects("Subject"), "needs a column"),
        (lambda m: m.plot("random_effects", term="Weeks"), "Days"),
    ],
)
def test_what_has_no_meaning_is_refused(sleep, call, message):
    with pytest.raises(ms.MushstatError, match=message):
        call(sleep)


def test_a_design_that_is_crossed_past_the_limit_is_refused():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.integers(9_000, size=(120_000, 3)), columns=["y", "a", "b"])

    with pytest.raises(ms.MushstatError, match="limit is about 5,000"):
        ms.lm("y ~ (1 | a) + (1 | b)", data)


def sites(seed):
    random = np.random.default_rng(seed)
    site, x = np.arange(240) // 20, random.normal(size=240)
    y = x + 3 * random.normal(size=12)[site] + random.normal(size=240)
    return pd.DataFrame({"site": site + 12 * seed, "arm": site % 2, "x": x, "y": y})


def test_scores_on_new_groups_draw_them_whole():
    bare, told = (ms.lm("y ~ x + (1 | site)", sites(0), groups=g) for g in (None, "site"))
    scores = bare.evaluate(sites(1))
    pd.testing.assert_frame_equal(scores, told.evaluate(sites(1)))
    assert scores.attrs["n_groups"] == 12
    for others in (sites(1).drop(columns="site"), sites(1).assign(site=np.arange(240) // 20)):
        assert bare.evaluate(others).attrs["n_groups"] is None


def test_a_comparison_on_new_groups_draws_them_in_either_order():
    fits = ms.lm("y ~ x + (1 | site)", sites(0)), ms.lm("y ~ 1", sites(0))
    for pair in (fits, fits[::-1]):
        assert ms.compare(*pair, sites(1)).attrs["test"] == "paired bootstrap of groups"


def test_folds_of_whole_groups_draw_them_whole():
    data = sites(0)
    bare, told = (
        ms.lm("y ~ x + (1 | site)", data, cv=data["site"] % 3, groups=g) for g in (None, "site")
    )
    pd.testing.assert_frame_equal(bare.evaluate(), told.evaluate(), rtol=1e-4)


def test_new_groups_crossed_with_known_ones_are_named():
    train, test = (sites(seed).assign(day=np.arange(240) % 5) for seed in (0, 1))
    scores = ms.lm("y ~ x + (1 | site) + (1 | day)", train.eval("y = y + day")).evaluate(test)
    assert scores.attrs["basis"] == "new groups (site) and new cases of known groups (day)"


def test_the_means_by_level_allow_for_the_groups():
    fits = ms.lm("y ~ arm + (1 | site)", sites(0)), ms.lm("y ~ arm", sites(0), groups="site")
    mixed, clustered = (Sample.of(m._study).by_level(["arm"], 0.95) for m in fits)
    pd.testing.assert_frame_equal(mixed, clustered)
