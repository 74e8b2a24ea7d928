"""The methods that maximise a likelihood: generalised linear, Firth's and ordinal regression."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Self

import numpy as np

from mushstat.arrays import Bools, Floats, Ints
from mushstat.design.features import Features
from mushstat.design.matrix import MatrixColumn, ModelMatrix, model_matrix
from mushstat.design.sizes import MAX_WIDTH
from mushstat.errors import MushstatError, listing, warn
from mushstat.families.categorical import Cumulative, Multinomial
from mushstat.families.family import FAMILIES, Family, NegativeBinomial
from mushstat.methods.linear.cautions import find_cautions
from mushstat.methods.linear.estimates import Estimates
from mushstat.methods.linear.likelihood import AnyFamily, n_blocks
from mushstat.methods.linear.negative_binomial import regress_negative_binomial
from mushstat.methods.linear.regression import Regression, regress
from mushstat.methods.method import ANY_OUTCOME, EXTRAS, Caution, Grid, Method, Params, Training
from mushstat.methods.mixed.regression import regress_mixed
from mushstat.outcomes.classes import Classes, Trials
from mushstat.outcomes.outcome import Outcome

# A multinomial fit holds a row's non-zeros once for each pair of classes: about 5 GB at this many.
MAX_ENTRIES = 60_000_000
TITLES = {
    "poisson": "Poisson",
    "quasipoisson": "quasi-Poisson",
    "negative_binomial": "negative binomial",
}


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
    outcome: Outcome
    order: Ints

    @property
    def classes(self) -> list[Hashable]:
        """The labels of the regression's classes. Of two, the positive one is the second."""
        labels = self.outcome.classes if isinstance(self.outcome, Classes) else [None]
        return [labels[position] for position in self.order]

    @property
    def estimates(self) -> Estimates:
        """What it predicts by."""
        return self.fit.estimates

    @cached_property
    def columns(self) -> tuple[MatrixColumn, ...]:
        """What the coefficients stand for; a multinomial model repeats them for each class."""
        if not isinstance(self.fit.family, Cumulative):
            return self.fit.x.columns
        cuts = (f"{low}|{high}" for low, high in pairwise(self.classes))
        return (*self.fit.x.columns[1:], *(MatrixColumn(c, "Intercept", c, ()) for c in cuts))

    @cached_property
    def cautions(self) -> tuple[Caution, ...]:
        """Each with its remedy."""
        names = [column.name for column in self.columns]
        found = find_cautions(self.fit, self.features, self.outcome, names, self.classes)
        return (*found, *self.fit.cautions())

    def coefficients(self) -> tuple[tuple[MatrixColumn, ...], Floats]:
        """The columns and estimates: NaN if aliased, and not finite if separated."""
        blocks = self.estimates.values.reshape(n_blocks(self.fit.family), len(self.columns)).copy()
        return self.columns, blocks[0] if len(blocks) == 1 else blocks.T

    def predict(self, x: Encoded) -> Floats:
        """Probabilities or means, by candidate (there is one), row and output.

        An `undetermined` row gets a stand-in, so that every held-out case has a score.
        """
        return by_output(self.means(x.matrix), self.order, self.outcome.width)

    def means(self, x: ModelMatrix) -> Floats:
        """As `Estimates.means`, with those stand-ins."""
        return self.fit.best_guess(x)

    def undetermined(self, features: Features) -> Bools:
        """The rows that rest on an aliased coefficient, or whose mean would be impossible."""
        family, estimates = self.outcome.family, self.estimates
        if not estimates.null.size and not family.is_bounded:
            return np.zeros(features.n_rows, dtype=bool)
        x = model_matrix(features)
        means = estimates.means(x)
        warn_impossible(family, means[is_impossible := self.fit.is_impossible(means)])
        return estimates.depends_on_aliased(x) | is_impossible


def by_output(means: Floats, order: Ints, width: int) -> Floats:
    """A regression's means as `Model.predict` gives them. `order` is as in `LikelihoodModel`."""
    stack, is_binary = np.zeros((1, len(means), width)), means.shape[1] < len(order)
    stack[0][:, order] = np.hstack([1 - means, means]) if is_binary else means
    return stack


def warn_impossible(family: Family, means: Floats) -> None:
    """Say that rows with these means, if there are any, have no prediction."""
    if len(means):
        warn(
            f"The {family.link.name} link gives some rows a mean that the {family.name} "
            f"family does not allow, such as {means[0, 0]:.3g}, so "
            f"they are predicted as NaN. With link={family.safe_link!r}, every row has a mean."
        )


def _encode(features: Features) -> Encoded:
    return Encoded(model_matrix(features), features)


def _fit(
    training: Training[Encoded],
    candidates: Sequence[Params],
    *,
    firth: bool = False,
    ordinal: bool = False,
    quadrature: int | None = None,
) -> LikelihoodModel:
    outcome, x, cases = training.outcome, training.x, training.binomial_rows or training.cases
    is_reversed = isinstance(outcome, Classes) and outcome.positive == 0
    order: Ints = np.arange(outcome.width)[:: -1 if is_reversed else 1]
    family: AnyFamily = Multinomial(len(order)) if len(order) > 2 else outcome.family
    if ordinal:
        # A fold can lack a class. At either end that is separation; in between, two cuts coincide.
        order = order[np.isin(order, [order[0], order[-1], *np.unique(cases.y)])]
        family = Cumulative(len(order))
    if is_reversed or ordinal:
        place = np.zeros(outcome.width, dtype=int)
        place[order] = np.arange(len(order))
        cases = replace(cases, y=place[cases.y])
    if x.matrix.random:
        fit: Regression = regress_mixed(x.matrix, cases, outcome.family, quadrature)
    elif isinstance(family, NegativeBinomial):
        fit = regress_negative_binomial(x.matrix, cases, family)
    else:
        fit = regress(x.matrix, cases, family, firth=firth)
    return LikelihoodModel(fit, x.features, outcome, order)


def _check_glm(training: Training[Encoded], chosen: Grid) -> Grid:
    n_classes, width = training.outcome.width, training.x.matrix.width
    if n_classes <= 2:
        return {}
    if training.x.matrix.random:
        raise MushstatError(
            f"Random terms need two classes, and {training.outcome.name!r} has {n_classes:,}. Set "
            "one class against the rest, or drop the random terms and give groups=."
        )
    if training.x.matrix.offset is not None:
        raise MushstatError(
            f"With {n_classes:,} classes, 'glm' has a linear predictor for each, and an offset "
            "belongs to none of them. Make it a predictor, or use method='ordinal'."
        )
    if (n_classes - 1) * width > MAX_WIDTH:
        raise MushstatError(
            f"With {n_classes:,} classes and {width:,} columns, 'glm' would have "
            f"{(n_classes - 1) * width:,} coefficients, and the limit is {MAX_WIDTH:,}. Drop "
            "terms, merge levels or classes, or use method='elastic_net'."
        )
    lines_by_row = np.count_nonzero(training.counts, axis=1)
    n_entries = (n_classes - 1) * int(lines_by_row @ np.diff(training.x.matrix.basis.indptr))
    if n_entries > MAX_ENTRIES:
        raise MushstatError(
            f"With {n_classes:,} classes and {len(lines_by_row):,} distinct rows, 'glm' would "
            "need too much memory. Merge classes, fit a sample, or use method='elastic_net'."
        )
    return {}


def _check_lm(training: Training[Encoded], chosen: Grid) -> Grid:
    if not (family := training.outcome.family).is_linear:
        raise MushstatError(
            f"Method 'lm' is least squares, so it takes no classes, and no other family or link; "
            f"got {family.name!r} and {family.link.name!r}. Use method='glm'."
        )
    return {}


def _logistic_classes(method: str, outcome: Outcome) -> Classes:
    if outcome.family != FAMILIES["binomial"]:
        raise MushstatError(
            f"Method {method!r} has only the binomial family and the logit link. Leave out family "
            "and link, or use method='glm'."
        )
    assert isinstance(outcome, Classes)
    return outcome


def _check_firth(training: Training[Encoded], chosen: Grid) -> Grid:
    name, classes = training.outcome.name, _logistic_classes("firth", training.outcome).classes
    if len(classes) > 2:
        raise MushstatError(
            f"Method 'firth' needs two classes, and {name!r} has {listing(classes)}. Use "
            "method='glm' or 'elastic_net', or set one class against the rest: "
            f"I({name} == {listing(classes[-1:])})."
        )
    return {}


def _check_ordinal(training: Training[Encoded], chosen: Grid) -> Grid:
    outcome = _logistic_classes("ordinal", training.outcome)
    if isinstance(outcome, Trials):
        raise MushstatError("Method 'ordinal' takes no events out of trials. Use method='glm'.")
    if outcome.width > 2 and not outcome.ordered:
        raise MushstatError(
            f"Method 'ordinal' needs an ordered response, and {outcome.name!r} "
            f"({listing(outcome.classes)}) has no order. Give it one with "
            "ms.ordered(column, levels), or use method='glm'."
        )
    if not training.x.matrix.intercept:
        raise MushstatError(
            "Method 'ordinal' needs the intercept, which its cuts take the place of. Remove "
            "'- 1' or '+ 0' from the formula."
        )
    return {}


def _title(outcome: Outcome) -> str:
    family, link = outcome.family, outcome.family.link.name
    if outcome.width > 2:
        return "multinomial logistic regression"
    if family.is_linear:
        return "linear regression"
    if family.name == "binomial" and link in ("logit", "probit"):
        return "logistic regression" if link == "logit" else "probit regression"
    name = TITLES.get(family.name, family.name)
    return f"{name} regression" + f" with the {link} link" * (link != family.links[0])


def _mixed_title(outcome: Outcome) -> str:
    return f"mixed-effects {_title(outcome)}"


def _mixed(method: Method[Encoded], quadrature: int | None) -> Method[Encoded]:
    return replace(method, fit=partial(_fit, quadrature=quadrature), title=_mixed_title)


GLM = Method(
    name="glm",
    description="Generalised linear model: logistic, multinomial, linear, Poisson and others",
    encode=_encode,
    default_grid=_check_glm,
    fit=_fit,
    likelihood=True,
    title=_title,
    outcomes=ANY_OUTCOME,
    extras=tuple(EXTRAS),
    mixed=_mixed,
)
LM = replace(
    GLM,
    name="lm",
    description="Linear regression by least squares",
    default_grid=_check_lm,
    outcomes=("numbers",),
    family="gaussian",
)
FIRTH = Method(
    name="firth",
    description="Firth's bias-reduced logistic regression, finite under separation",
    encode=_encode,
    default_grid=_check_firth,
    fit=partial(_fit, firth=True),
    likelihood=True,
    title="Firth's logistic regression",
    extras=("offset", "class_offset"),
)
ORDINAL = Method(
    name="ordinal",
    description="Proportional-odds regression, for an ordered response",
    encode=_encode,
    default_grid=_check_ordinal,
    fit=partial(_fit, ordinal=True),
    likelihood=True,
    title="the proportional odds model",
    extras=tuple(EXTRAS),
)
