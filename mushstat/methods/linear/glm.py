"""The methods that maximise a likelihood: logistic, Firth's and ordinal regression."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Self

import numpy as np

from mushstat.arrays import Bools, Floats, Ints
from mushstat.design.features import Features
from mushstat.design.matrix import MAX_WIDTH, MatrixColumn, ModelMatrix, model_matrix
from mushstat.errors import MushstatError, listing
from mushstat.families.categorical import Cumulative, Multinomial
from mushstat.families.family import FAMILIES
from mushstat.methods.linear.cautions import find_cautions
from mushstat.methods.linear.likelihood import AnyFamily, n_blocks
from mushstat.methods.linear.regression import Regression, regress
from mushstat.methods.method import Caution, Grid, Method, Params, Training
from mushstat.outcomes.classes import Classes

# A multinomial fit holds a row's non-zeros once for each pair of classes: about 5 GB at this many.
MAX_ENTRIES = 60_000_000


@dataclass(frozen=True, eq=False)
class Encoded:
    """The model matrix, beside the features by whose levels separation is named."""

    matrix: ModelMatrix
    features: Features

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.features.n_rows

    def take(self, rows: Ints) -> Self:
        """The given rows, in the given order."""
        return replace(self, matrix=self.matrix.take(rows), features=self.features.take(rows))


@dataclass(frozen=True, eq=False)
class LikelihoodModel:
    """A regression in the user's terms. `order` is the place of its classes in the response's."""

    fit: Regression
    features: Features
    outcome: Classes
    order: Ints

    @property
    def classes(self) -> list[Hashable]:
        """The labels of the regression's classes. Of two, the positive one is the second."""
        return [self.outcome.classes[position] for position in self.order]

    @cached_property
    def columns(self) -> tuple[MatrixColumn, ...]:
        """What the coefficients stand for; a multinomial model repeats them for each class."""
        if not isinstance(self.fit.family, Cumulative):
            return self.fit.x.columns
        cuts = (f"{low}|{high}" for low, high in pairwise(self.classes))
        return (*self.fit.x.columns[1:], *(MatrixColumn(c, "Intercept", c, ()) for c in cuts))

    @cached_property
    def cautions(self) -> tuple[Caution, ...]:
        """Aliasing, separation and a failure to converge, each with its remedy."""
        names = [column.name for column in self.columns]
        return tuple(find_cautions(self.fit, self.features, names, self.classes))

    def coefficients(self) -> tuple[tuple[MatrixColumn, ...], Floats]:
        """The columns and estimates: NaN if aliased, and not finite if separated."""
        blocks = self.fit.estimates.values.reshape(n_blocks(self.fit.family), -1).copy()
        return self.columns, blocks[0] if len(blocks) == 1 else blocks.T

    def predict(self, x: Encoded) -> Floats:
        """Probabilities by candidate (there is one), row and class.

        An `undetermined` row gets a simpler model's, so that every held-out case has a score.
        """
        stack = np.zeros((1, x.matrix.n_rows, len(self.outcome.classes)))
        means = self.fit.best_guess(x.matrix)
        stack[0][:, self.order] = np.hstack([1 - means, means]) if means.shape[1] == 1 else means
        return stack

    def undetermined(self, features: Features) -> Bools:
        """The rows whose prediction rests on an aliased coefficient, as in an empty cell."""
        if self.fit.reduction.kept.all():
            return np.zeros(features.n_rows, dtype=bool)
        return self.fit.estimates.depends_on_aliased(model_matrix(features))


def _encode(features: Features) -> Encoded:
    return Encoded(model_matrix(features), features)


def _fit(
    training: Training[Encoded],
    candidates: Sequence[Params],
    *,
    firth: bool = False,
    ordinal: bool = False,
) -> LikelihoodModel:
    outcome, cases = training.outcome, training.cases
    order: Ints = np.arange(outcome.width)[:: -1 if outcome.positive == 0 else 1]
    family: AnyFamily = Multinomial(len(order)) if len(order) > 2 else FAMILIES["binomial"]
    if ordinal:
        # A fold can lack a class. At either end that is separation; in between, two cuts coincide.
        order = order[np.isin(order, [order[0], order[-1], *np.unique(cases.y)])]
        family = Cumulative(len(order))
    place = np.zeros(outcome.width, dtype=int)
    place[order] = np.arange(len(order))
    fit = regress(training.x.matrix, replace(cases, y=place[cases.y]), family, firth=firth)
    return LikelihoodModel(fit, training.x.features, outcome, order)


def _check_glm(training: Training[Encoded], chosen: Grid) -> Grid:
    n_classes, width = len(training.outcome.classes), len(training.x.matrix.columns)
    if (n_classes - 1) * width > MAX_WIDTH:
        raise MushstatError(
            f"With {n_classes:,} classes and {width:,} columns, 'glm' would have "
            f"{(n_classes - 1) * width:,} coefficients, and the limit is {MAX_WIDTH:,}. Drop "
            "terms, merge levels or classes, or use method='elastic_net'."
        )
    lines_by_row = np.count_nonzero(training.counts, axis=1)
    n_entries = (n_classes - 1) * int(lines_by_row @ np.diff(training.x.matrix.basis.indptr))
    if n_classes > 2 and n_entries > MAX_ENTRIES:
        raise MushstatError(
            f"With {n_classes:,} classes and {len(lines_by_row):,} distinct rows, 'glm' would "
            "need too much memory. Merge classes, fit a sample, or use method='elastic_net'."
        )
    return {}


def _check_firth(training: Training[Encoded], chosen: Grid) -> Grid:
    name, classes = training.outcome.name, training.outcome.classes
    if len(classes) > 2:
        raise MushstatError(
            f"Method 'firth' needs two classes, and {name!r} has {listing(classes)}. Use "
            "method='glm' or 'elastic_net', or set one class against the rest: "
            f"I({name} == {listing(classes[-1:])})."
        )
    return {}


def _check_ordinal(training: Training[Encoded], chosen: Grid) -> Grid:
    name, classes = training.outcome.name, training.outcome.classes
    if len(classes) > 2 and not training.outcome.ordered:
        raise MushstatError(
            f"Method 'ordinal' needs an ordered response, and {name!r} ({listing(classes)}) has "
            "no order. Give it one with ms.ordered(column, levels), or use method='glm'."
        )
    if not training.x.matrix.intercept:
        raise MushstatError(
            "Method 'ordinal' needs the intercept, which its cuts take the place of. Remove "
            "'- 1' or '+ 0' from the formula."
        )
    return {}


GLM = Method(
    name="glm",
    description="Logistic regression by maximum likelihood; multinomial for more classes",
    encode=_encode,
    default_grid=_check_glm,
    fit=_fit,
    likelihood=True,
)
FIRTH = Method(
    name="firth",
    description="Firth's bias-reduced logistic regression, finite under separation",
    encode=_encode,
    default_grid=_check_firth,
    fit=partial(_fit, firth=True),
    likelihood=True,
)
ORDINAL = Method(
    name="ordinal",
    description="Proportional-odds regression, for an ordered response",
    encode=_encode,
    default_grid=_check_ordinal,
    fit=partial(_fit, ordinal=True),
    likelihood=True,
)
