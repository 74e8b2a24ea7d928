"""What a likelihood model's user must be told: aliasing, separation, no convergence."""

from collections.abc import Hashable, Iterator

import numpy as np

from mushstat.arrays import Bools
from mushstat.design.features import Features
from mushstat.errors import listing
from mushstat.families.categorical import Cumulative
from mushstat.methods.linear.regression import Regression
from mushstat.methods.method import Caution

MOST_NAMED = 12


def find_cautions(
    fit: Regression, features: Features, names: list[str], classes: list[Hashable]
) -> Iterator[Caution]:
    """Cautions on `fit`, given the names of one block's coefficients and the family's classes."""
    aliased = _flagged(names, fit.estimates.aliased)
    if aliased:
        yield Caution(
            "aliasing",
            f"Aliased, so not estimated (NaN): {listing(aliased, MOST_NAMED)}. Earlier terms "
            "already account for each, or no case has it. A new row that rests on one is "
            "predicted as NaN. Drop the term or merge levels.",
            coefficients=aliased,
        )
    if fit.estimates.separation:
        yield _separation(fit, features, names, classes)
    if not fit.limit.maximum.converged:
        yield Caution(
            "convergence",
            "The fit did not converge, so its estimates may be inexact. Rescale extreme "
            "predictors, drop terms, or use method='elastic_net'.",
        )


def _flagged(names: list[str], flags: Bools) -> tuple[str, ...]:
    """The names that are flagged in any block."""
    return tuple(name for place, name in enumerate(names) if flags[place :: len(names)].any())


def _separation(
    fit: Regression, features: Features, names: list[str], classes: list[Hashable]
) -> Caution:
    n_separated = int(fit.cases.count[fit.separated].sum())
    is_binary = len(classes) == 2
    infinite = _flagged(names, ~np.isfinite(fit.estimates.values) & ~fit.estimates.aliased)
    levels = list(_separating_levels(fit, features, classes))
    sentences = [
        f"Separation: the predictors {'give the class' if is_binary else 'rule out a class'} "
        f"with certainty for {n_separated:,} of {int(fit.cases.count.sum()):,} cases.",
        *levels[:MOST_NAMED],
        *["Other levels separate too."] * (len(levels) > MOST_NAMED),
    ]
    finding = " ".join(sentences)
    remedy = (
        "use method='firth'"
        if is_binary
        else "merge levels, use method='elastic_net', or fit two classes with method='firth'"
    )
    message = (
        f"{finding} No finite estimate or Wald test exists for {listing(infinite, MOST_NAMED)}. "
        f"The model still predicts. For finite estimates, {remedy}."
    )
    alternative = "firth" if is_binary else "elastic_net"
    return Caution("separation", message, infinite, finding, alternative)


def _separating_levels(
    fit: Regression, features: Features, classes: list[Hashable]
) -> Iterator[str]:
    """A sentence for each set of a term's levels that lack the same classes and are separated."""
    cases, is_ordinary = fit.cases, ~fit.separated
    for term in features.layout.terms:
        columns = [features.layout.columns[source] for source in term]
        if not all(column.levels for column in columns):
            continue
        shape = [len(column.levels) for column in columns]
        codes = np.ravel_multi_index([features.values[source] for source in term], shape)[cases.row]
        seen = np.zeros((codes.max() + 1, len(classes)), dtype=bool)
        seen[codes, cases.y] = True
        separates = (np.bincount(codes, is_ordinary) == 0) & seen.any(axis=1) & ~seen.all(axis=1)
        if isinstance(fit.family, Cumulative):
            separates &= ~(seen[:, 0] & seen[:, -1])
        by_verdict: dict[str, list[Hashable]] = {}
        for code in np.flatnonzero(separates):
            at = [c.levels[i] for c, i in zip(columns, np.unravel_index(code, shape), strict=True)]
            level = at[0] if len(at) == 1 else ":".join(map(str, at))
            by_verdict.setdefault(_verdict(seen[code], classes), []).append(level)
        name = ":".join(column.name for column in columns)
        for verdict, levels in by_verdict.items():
            yield f"Where {name} is {listing(levels, MOST_NAMED)}, the class is {verdict}."


def _verdict(seen: Bools, classes: list[Hashable]) -> str:
    if seen.sum() == 1:
        return f"always {listing([classes[seen.argmax()]])}"
    return f"never {listing(classes[label] for label in np.flatnonzero(~seen))}"
