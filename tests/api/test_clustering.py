import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import mushstat as ms
from mushstat.api.clustering import PLOTS
from mushstat.methods.scikit_learn import centres
from mushstat.stats import distances
from tests.methods.fitting import births, dummies, irises


@pytest.fixture(scope="module")
def clusters():
    return ms.cluster("~ . - low", births(), k=[1, 2, 3, 4])


@pytest.fixture(scope="module")
def matrix():
    x = dummies(births())
    x[:, 5:] = (x[:, 5:] - x[:, 5:].mean(axis=0)) / x[:, 5:].std(axis=0)
    return x


@pytest.mark.parametrize("k", [2, 3, 4])
def test_scores_are_those_of_the_labels(clusters, matrix, k):
    labels = clusters.labels(k)
    means = pd.DataFrame(matrix).groupby(labels).transform("mean").to_numpy()
    widths = silhouette_samples(matrix, labels)
    assert_allclose(clusters.silhouettes(k), widths, atol=1e-7)
    assert_allclose(clusters.scores.loc[k], [((matrix - means) ** 2).sum(), widths.mean()], 1e-6)
    assert labels.value_counts().sort_index().is_monotonic_decreasing


def test_iris_reaches_the_known_optimum():
    data = irises()
    found = ms.cluster("~ . - y", data, k=[2, 3], scale=False)
    oracle = KMeans(3, n_init=50, random_state=0).fit(data.drop(columns="y"))
    assert found.scores.loc[3, "inertia"] == pytest.approx(oracle.inertia_, rel=1e-4)
    assert found.k == 2
    assert_series_equal(found.labels(), found.labels(2))
    assert "Highest silhouette: k = 2" in repr(found)


def test_starts_on_a_sample_find_the_clusters(monkeypatch):
    monkeypatch.setattr(centres, "SAMPLE_ROWS", 100)
    truth = np.arange(900) % 3
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 2)) + 12 * truth[:, None])
    assert adjusted_rand_score(truth, ms.cluster("~ .", data, k=3).labels()) == 1


def test_centers_are_in_the_datas_own_units(clusters):
    expected = pd.DataFrame(dummies(births())).groupby(clusters.labels(3)).mean()
    assert_allclose(clusters.centers(3), expected, atol=1e-9)
    assert clusters.centers(3).columns[[0, -1]].tolist() == ["race[1]", "lwt"]


def test_the_projection_is_principal_components(clusters, matrix):
    pca, found = PCA(2).fit(matrix), clusters.projection()
    assert_allclose(found.abs(), np.abs(pca.transform(matrix)), atol=1e-9)
    assert_allclose(found.attrs["explained"], pca.explained_variance_ratio_)
    assert_frame_equal(clusters.projection(births()[5:9]), found[5:9])


def test_one_column_projects_onto_a_line():
    assert (ms.cluster("~ age", births(), k=2).projection()["pc2"] == 0).all()


def test_new_rows_get_the_training_rows_labels_after_pickling(clusters):
    loaded, data = pickle.loads(pickle.dumps(clusters)), births()
    assert_series_equal(loaded.predict(data[::-7], k=3), clusters.labels(3)[::-7])
    assert loaded.predict(data[:0]).empty


def test_an_unseen_level_raises_or_has_no_label(clusters):
    new = births()[:2].assign(race=[9, 1])
    with pytest.raises(ms.MushstatError, match="race"):
        clusters.predict(new)
    assert clusters.predict(new, unseen="na").isna().tolist() == [True, False]


def test_row_order_changes_nothing(clusters):
    shuffled = ms.cluster("~ . - low", births().sample(frac=1, random_state=0), k=[4, 3, 2, 1])
    assert_frame_equal(shuffled.scores, clusters.scores)
    assert_series_equal(shuffled.labels(4).sort_index(), clusters.labels(4))


def test_omitted_rows_keep_their_place():
    data = births().assign(age=lambda table: table["age"].mask(table.index == 3))
    found = ms.cluster("~ age + lwt", data, k=2, na_action="omit")
    assert found.nobs == len(data) - 1
    assert np.flatnonzero(found.labels().isna()).tolist() == [3]
    assert found.plot("projection").has_data()


def test_k_stops_at_the_number_of_distinct_rows():
    scores = ms.cluster("~ race", births()).scores
    assert scores.index.tolist() == [2, 3]
    assert_allclose(scores.loc[3], [0, 1], atol=1e-9)


@pytest.mark.parametrize("kind", PLOTS)
def test_each_plot_draws_on_the_given_axes(clusters, kind):
    ax = Figure().subplots()
    assert clusters.plot(kind, k=3, ax=ax) is ax
    assert ax.has_data()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("low ~ age", {}, "takes no response"),
        ("~ age", {"k": 0}, "k must be a whole number"),
        ("~ age", {"k": [2, 2.5]}, "k must be a whole number"),
        ("~ age", {"k": []}, "at least one"),
        ("~ race", {"k": 4}, "needs at least 4 distinct rows"),
        ("~ constant", {}, "no column that varies"),
        ("~ age", {"scale": "yes"}, "scale must be True or False"),
        ("~ age", {"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments_are_named(formula, options, message):
    with pytest.raises(ms.MushstatError, match=message):
        ms.cluster(formula, births().assign(constant="a"), **options)


def test_bad_requests_are_named(clusters):
    with pytest.raises(ms.MushstatError, match="k must be one of 1, 2, 3, 4; got 9"):
        clusters.labels(9)
    with pytest.raises(ms.MushstatError, match="Did you mean 'elbow'"):
        clusters.plot("elbo")
    with pytest.raises(ms.MushstatError, match="One cluster has no silhouettes"):
        clusters.plot("silhouette_diagram", k=1)


@pytest.mark.slow
def test_the_secondary_data_get_silhouettes_close_to_exact(secondary):
    found = ms.cluster("~ . - edibility", secondary, k=[2, 6])
    x, labels = found._matrix(found._rows)[found._rows.position], found.labels(6).to_numpy()
    for row in range(0, len(x), 3000):
        distances = pd.Series(np.linalg.norm(x - x[row], axis=1)).drop(row)
        means = distances.groupby(np.delete(labels, row)).mean()
        within, between = means[labels[row]], means.drop(labels[row]).min()
        exact = (between - within) / max(within, between)
        assert found.silhouettes(6).iloc[row] == pytest.approx(exact, abs=0.02)


def test_a_factor_with_many_levels_is_clustered_as_its_dense_dummies_are(monkeypatch):
    random = np.random.default_rng(0)
    x = random.normal(size=400) + 10 * (np.arange(400) % 3)
    data = pd.DataFrame({"x": x, "site": [f"s{i}" for i in random.integers(150, size=400)]})
    as_sparse = ms.cluster("~ .", data, k=3, scale=False)
    monkeypatch.setattr(distances, "SPARSE_SHARE", 0)

    pd.testing.assert_frame_equal(
        as_sparse.scores, ms.cluster("~ .", data, k=3, scale=False).scores
    )
