"""`cluster`, and the `Clustering` that it returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mushstat.api.pickling import Versioned
from mushstat.arrays import Floats, Ints
from mushstat.descriptive.clusters import Partition, Plane, partition, principal_plane
from mushstat.design.blueprint import Blueprint
from mushstat.design.matrix import dummy_matrix
from mushstat.design.new_rows import NewRows, read_rows
from mushstat.design.training import learn_unlabelled
from mushstat.design.unseen import average_unseen
from mushstat.errors import MushstatError, check_choice, check_flag, check_seed, check_whole, show
from mushstat.methods.scikit_learn.centres import merge_duplicates, squared_distances
from mushstat.methods.scikit_learn.dense import MAX_VALUES, Scaling, learn_scaling

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLOTS = ("elbow", "silhouette_scores", "silhouette_diagram", "projection")


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Versioned):
    """k-means clusters for each k. Wherever `k` is left out, the best silhouette decides.

    Clusters are numbered from 0, largest first. Results by row keep the data's index.
    """

    _blueprint: Blueprint
    _scaling: Scaling
    _rows: NewRows
    _distinct: Ints
    _partitions: Mapping[int, Partition]
    _plane: Plane

    @property
    def scores(self) -> pd.DataFrame:
        """Indexed by k: ``inertia`` (R's ``tot.withinss``) and the mean ``silhouette``."""
        rows = [(k, found.inertia, found.silhouette) for k, found in self._partitions.items()]
        return pd.DataFrame(rows, columns=["k", "inertia", "silhouette"]).set_index("k")

    @property
    def k(self) -> int:
        """The k with the highest mean silhouette."""
        scores = self.scores["silhouette"].fillna(-np.inf)
        return int(scores.index[int(scores.argmax())])

    @property
    def nobs(self) -> int:
        """The rows that were clustered."""
        return int((self._rows.position >= 0).sum())

    def labels(self, k: int | None = None) -> pd.Series:
        """Each row's cluster."""
        return _as_labels(self._rows, self._partition(k).labels[self._distinct])

    def silhouettes(self, k: int | None = None) -> pd.Series:
        """Each row's silhouette: near 1 deep in its cluster, below 0 if nearer to another."""
        values = self._rows.spread(self._partition(k).silhouettes[self._distinct])
        return pd.Series(values, index=self._rows.index, name="silhouette")

    def centers(self, k: int | None = None) -> pd.DataFrame:
        """A row for each cluster: the share at each level, and each number's mean in its units."""
        centres = self._partition(k).centres * self._scaling.spread + self._scaling.centre
        names = [column.name for column in dummy_matrix(self._rows.features).columns]
        return pd.DataFrame(centres, columns=names).rename_axis("cluster")

    def predict(self, new: Any, k: int | None = None, unseen: str = "error") -> pd.Series:
        """The nearest cluster for each row of `new`.

        A level that `cluster` never saw raises, or gives a missing label with ``unseen="na"``.
        With ``unseen="average"`` the row lies at the mean of the known levels.
        """
        centres, rows = self._partition(k).centres, read_rows(self._blueprint, new, unseen)
        return _as_labels(rows, squared_distances(self._matrix(rows), centres).argmin(axis=1))

    def projection(self, new: Any = None, unseen: str = "error") -> pd.DataFrame:
        """Coordinates ``pc1`` and ``pc2`` on the first two principal components.

        They are of the clustered rows, or of `new`. ``attrs["explained"]`` has each
        component's share of the variance.
        """
        rows = self._rows if new is None else read_rows(self._blueprint, new, unseen)
        coordinates = rows.spread(self._plane.project(self._matrix(rows)))
        table = pd.DataFrame(coordinates, index=rows.index, columns=["pc1", "pc2"])
        table.attrs["explained"] = self._plane.explained
        return table

    def plot(self, kind: str = "elbow", k: int | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw on `ax`, or on a new figure.

        ``"elbow"`` and ``"silhouette_scores"`` cover every k; ``"silhouette_diagram"`` and
        ``"projection"`` show one.
        """
        from mushstat.report.plots import cluster_plots

        kind = check_choice("kind", kind, PLOTS)
        if kind == "elbow":
            return cluster_plots.elbow(self.scores, ax)
        if kind == "silhouette_scores":
            return cluster_plots.silhouette_scores(self.scores, ax)
        used = self._rows.position >= 0
        labels = self.labels(k)[used].to_numpy(dtype=int)
        if kind == "projection":
            return cluster_plots.projection(self.projection()[used], labels, ax)
        if labels.max() == 0:
            raise MushstatError("One cluster has no silhouettes. Choose a k of 2 or more.")
        return cluster_plots.silhouette_diagram(self.silhouettes(k)[used].to_numpy(), labels, ax)

    def __repr__(self) -> str:
        heading = f"k-means on {self.nobs:,} rows: {self._blueprint.formula.text}"
        table = self.scores.to_string(formatters=["{:,.1f}".format, "{:.3f}".format])
        best = [f"Highest silhouette: k = {self.k}"] if len(self._partitions) > 1 else []
        return "\n".join([heading, *self._blueprint.notes, "", table, *best])

    def _partition(self, k: int | None) -> Partition:
        return self._partitions[self.k if k is None else check_choice("k", k, self._partitions)]

    def _matrix(self, rows: NewRows) -> Floats:
        return average_unseen(rows.features, lambda x: self._scaling(dummy_matrix(x)))


def cluster(
    formula: str,
    data: Any,
    k: int | Iterable[int] = range(2, 11),
    scale: bool = True,
    seed: int = 0,
    *,
    na_action: str = "keep",
) -> Clustering:
    """Cluster rows by k-means, for each k: R's ``kmeans(x, k, nstart = 25)`` on dummies.

    Parameters
    ----------
    formula
        With no response: ``"~ . - edibility"``. Each level of a factor is one 0/1 column, so a
        mismatch adds 2 to the squared distance.
    data
        A data frame, as for `fit`.
    k
        One number of clusters, or several. Those above the number of distinct rows are left out.
    scale
        Whether to standardise the numeric columns. Dummies are never scaled.
    seed
        The same seed gives the same clusters, in any row order.
    na_action
        As for `fit`.

    Returns
    -------
    Clustering
        With ``scores`` by k, labels, silhouettes, a projection and plots.
    """
    ks, seed = _check_ks(k), check_seed(seed)
    scale = check_flag("scale", scale)
    blueprint, features, counts, training_rows = learn_unlabelled(formula, data, na_action)
    if not features.layout.terms:
        fault = f"The formula {blueprint.formula.text!r} leaves no column that varies. Add one."
        raise MushstatError(" ".join([fault, *blueprint.notes]))
    x = dummy_matrix(features)
    _check_values(x.n_rows, len(x.columns))
    scaling = learn_scaling(x, counts, "numeric" if scale else False)
    rows, distinct = merge_duplicates(scaling(x))
    weights = np.bincount(distinct, counts).astype(np.int64)
    partitions = partition(rows, weights, _possible(ks, len(rows)), seed)
    plane = principal_plane(rows, weights)
    return Clustering(blueprint, scaling, training_rows, distinct, partitions, plane)


def _check_ks(k: object) -> list[int]:
    values = list(k) if isinstance(k, Iterable) and not isinstance(k, str) else [k]
    if not values:
        raise MushstatError(f"k must hold at least one number of clusters; got {show(k)}.")
    return sorted({check_whole("k", value, 1) for value in values})


def _check_values(n_rows: int, width: int) -> None:
    if n_rows * width > MAX_VALUES:
        raise MushstatError(
            f"cluster takes at most {MAX_VALUES:,} values; got {n_rows:,} distinct rows of "
            f"{width:,} columns. Cluster a sample, and label the rest with its predict()."
        )


def _possible(ks: list[int], n_distinct: int) -> list[int]:
    if ks[0] > n_distinct:
        raise MushstatError(
            f"k={ks[0]} needs at least {ks[0]} distinct rows, and these columns have "
            f"{n_distinct}. Lower k, or add columns to the formula."
        )
    return [k for k in ks if k <= n_distinct]


def _as_labels(rows: NewRows, clusters: Ints) -> pd.Series:
    """Plain integers, or pandas' nullable ones where a row has no cluster."""
    labels = pd.Series(rows.spread(clusters.astype(float)), index=rows.index, name="cluster")
    return labels.astype("Int64" if labels.hasnans else "int64")
