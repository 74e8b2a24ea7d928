"""How a study's cases were sampled, and so which covariance its likelihood models get."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from mushstat.arrays import Ints
from mushstat.design.features import Features
from mushstat.errors import MushstatError, check_choice, listing
from mushstat.inference.covariance import Covariance
from mushstat.inference.sandwich import Contributions, sandwich
from mushstat.methods.linear.glm import LikelihoodModel
from mushstat.methods.linear.model import Regression
from mushstat.resampling.study import Study, Tuned

LEAST_GROUPS = 3
MOST_NAMED = 6


@dataclass(frozen=True, eq=False)
class Sampling:
    """`fit`'s ``covariance``, and the cases by group and cell of the likelihood if grouped."""

    kind: str
    members: sparse.csr_array | None
    _known: WeakKeyDictionary[Regression, Covariance] = field(default_factory=WeakKeyDictionary)

    def covariance(self, fit: Regression) -> Covariance:
        """That of any regression on these cases, made once however many terms it tests."""
        if fit not in self._known:
            self._known[fit] = self._estimate(fit)
        return self._known[fit]

    def _estimate(self, fit: Regression) -> Covariance:
        limit, root, robust = fit.limit, fit.covariance_root, None
        if self.kind != "model":
            rest, theta = limit.rest, limit.maximum.theta
            cases = Contributions(rest.scores(theta), rest.information_rows(theta), rest.counts)
            robust = sandwich(cases, root, self.members, jackknife=self.kind == "robust")
        return Covariance(limit.expand(root), limit.free, robust)


def choose_covariance(covariance: object, *, is_grouped: bool, has_likelihood: bool) -> str:
    """`fit`'s ``covariance``, checked, or its default."""
    if covariance is None:
        return "robust" if is_grouped else "model"
    kind = check_choice("covariance", covariance, ("model", "robust", "sandwich"))
    if not has_likelihood:
        raise MushstatError(
            "covariance sets the standard errors of 'glm', 'firth' and 'ordinal', and this fit "
            "has none of them. Leave it out, or fit with method='glm'."
        )
    return kind


def likelihood_model(tuned: Tuned) -> LikelihoodModel:
    """The final model of a method that maximises a likelihood."""
    assert isinstance(tuned.model, LikelihoodModel)
    return tuned.model


def find_sampling(study: Study, model: LikelihoodModel) -> Sampling:
    """The sampling of the cases that `model` was fitted to."""
    cells = study.table.cases
    if cells.group is None or study.covariance == "model":
        return Sampling(study.covariance, None)
    cell = model.find_cells(cells.row, cells.y)
    group = np.unique(cells.group, return_inverse=True)[1]
    return Sampling(study.covariance, sparse.csr_array((cells.count * 1.0, (group, cell))))


def model_covariance(study: Study, model: LikelihoodModel) -> Covariance:
    """The covariance of a study's final model."""
    return find_sampling(study, model).covariance(model.fit)


def describe_covariance(study: Study) -> str:
    """A sentence on the standard errors; empty for the model's own, of independent cases."""
    kind, group, name = study.covariance, study.table.cases.group, study.blueprint.groups
    if group is None:
        form = "HC3" if kind == "robust" else "HC0"
        return "" if kind == "model" else f"Standard errors are robust ({form})."
    if kind == "model":
        return f"Standard errors take the cases as independent, whatever their {name}."
    start = f"Standard errors are cluster-robust, over {len(np.unique(group)):,} groups of {name}"
    if kind == "robust":
        return f"{start}: the jackknife's, with tests and intervals on Student's t."
    return f"{start}: the plain sandwich's, which are too small unless the groups are many."


def thin_levels(study: Study) -> dict[str, list[str]]:
    """By term, the levels that occur in too few groups for a cluster-robust test to be trusted.

    A number with two values counts as a factor.
    """
    cells, features = study.table.cases, study.table.features
    is_tested = study.covariance != "model" and any(t.method.likelihood for t in study.tuned)
    if cells.group is None or not is_tested:
        return {}
    thin, base = {}, int(cells.group.max()) + 1
    for name, codes, labels in _factor_terms(features):
        pairs = np.unique(codes[cells.row].astype(np.int64) * base + cells.group)
        levels, n_groups = np.unique(pairs // base, return_counts=True)
        if len(few := levels[n_groups < LEAST_GROUPS]):
            places = zip(*np.unravel_index(few, [len(each) for each in labels]), strict=True)
            thin[name] = [":".join(map(list.__getitem__, labels, place)) for place in places]
    return thin


def few_groups_caution(study: Study) -> str:
    """Sentences that name the `thin_levels`; empty if there are none."""
    thin = [f"{name} is {listing(few, MOST_NAMED)}" for name, few in thin_levels(study).items()]
    if not thin:
        return ""
    others = ", and for other terms" * (len(thin) > MOST_NAMED)
    return (
        f"There are fewer than three groups of {study.blueprint.groups} where "
        f"{', or where '.join(thin[:MOST_NAMED])}{others}. So few cannot tell a level's effect "
        "from the groups' own: what one group decides has no interval or test, and what rests on "
        "two is rough. Merge such levels, or draw no conclusion about them."
    )


def _factor_terms(features: Features) -> Iterator[tuple[str, Ints, list[list[str]]]]:
    """Each term of factors alone: its name, each row's combination, and each factor's labels."""
    factors = {}
    for source, column in enumerate(features.layout.columns):
        values = features.values[source]
        if column.levels:
            factors[source] = values, [str(level) for level in column.levels]
        elif np.isin(values, ends := [values.min(), values.max()]).all():
            factors[source] = (values > ends[0]).astype(int), [f"{end:g}" for end in ends]
    for term in features.layout.terms:
        if all(source in factors for source in term):
            codes, labels = zip(*(factors[source] for source in term), strict=True)
            name = ":".join(features.layout.columns[source].name for source in term)
            yield name, np.ravel_multi_index(codes, [len(each) for each in labels]), list(labels)
