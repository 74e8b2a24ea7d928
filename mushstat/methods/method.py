"""What a method declares, what it is given and what it gives back."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Generic, Literal, Protocol, Self, TypeAlias, TypeVar, runtime_checkable

import numpy as np

from mushstat.arrays import Bools, Floats, Ints
from mushstat.design.cases import Cases
from mushstat.design.features import Features
from mushstat.design.matrix import MatrixColumn
from mushstat.errors import MushstatError, check_flag, show
from mushstat.outcomes.outcome import Kind, Outcome

Params: TypeAlias = Mapping[str, Any]
Grid: TypeAlias = Mapping[str, Sequence[Any]]

ANY_OUTCOME: tuple[Kind, ...] = ("classes", "numbers", "counts")
# What the cases may bring besides predictors and a response, and how a message names each.
EXTRAS = {
    "offset": "an offset",
    "class_offset": "an offset on classes",
    "weights": "weights other than counts",
}


class Rows(Protocol):
    """Encoded rows: `Features` or a `ModelMatrix`."""

    @property
    def n_rows(self) -> int:
        """The number of rows."""

    def take(self, rows: Ints) -> Self:
        """The given rows, in the given order."""


X = TypeVar("X", bound=Rows)
X_contra = TypeVar("X_contra", contravariant=True)


@dataclass(frozen=True, eq=False)
class Training(Generic[X]):
    """The cases that a method learns from.

    Attributes
    ----------
    x
        Distinct rows in a canonical order, each with at least one case. In a fold, a level may
        be absent and a column constant.
    cases
        Their cases, whose `row` points into `x`.
    seed
        The only source of randomness.
    threads
        How many threads the fit may use; never a cause of a different result.
    binomial_rows
        `CaseTable.binomial_rows`, in the fit to all the cases.
    """

    x: X
    cases: Cases
    outcome: Outcome
    seed: int
    threads: int = 1
    binomial_rows: Cases | None = None

    @cached_property
    def counts(self) -> Ints:
        """The cases by row and class, for methods that take only classes and no real weights."""
        return self.cases.tally(self.x.n_rows, self.outcome.width)

    @cached_property
    def weights(self) -> Floats:
        """The weight of each row's cases together."""
        return np.bincount(self.cases.row, self.cases.total_weight, self.x.n_rows).astype(float)

    @cached_property
    def totals(self) -> Floats:
        """By row and output, the weighted sum of the cases' targets."""
        cases = self.cases
        return self.outcome.totals(cases.row, cases.y, cases.total_weight, self.x.n_rows)

    def only(self, cases: Cases) -> Self:
        """With these cases in place of its own, and only the rows that they need."""
        rows, cases = (cases if cases.count.all() else cases.take(cases.count > 0)).compact()
        return replace(self, x=self.x.take(rows), cases=cases, threads=1, binomial_rows=None)

    def hold_out(self, share: float) -> tuple[Self, Self]:
        """The cases to learn from in a pilot fit, and about `share` of them to score it on."""
        random, cases = np.random.default_rng(self.seed), self.cases
        if cases.unit is None or not np.ptp(cases.unit):
            cases = cases.pooled()
            held: Ints = random.binomial(cases.count, share)
        else:
            units = random.permutation(np.unique(cases.unit))
            held = cases.count * np.isin(cases.unit, units[: math.ceil(share * len(units))])
        kept, tested = (self.only(replace(cases, count=n)) for n in (cases.count - held, held))
        return kept, tested


class Model(Protocol[X_contra]):
    """A fitted method: plain data that pickles."""

    def predict(self, x: X_contra) -> Floats:
        """By candidate, row and output: each class's probability, or the mean, offset included."""


@dataclass(frozen=True)
class Caution:
    """Something about a fitted model that its user must be told.

    Attributes
    ----------
    message
        Whole sentences for the analyst, with the remedy. A report words its own from the rest.
    coefficients
        The names of those that have no estimate.
    finding
        What the data show, in sentences that name no coefficient or argument.
    alternative
        A method that is free of the fault.
    places
        Terms, each with the rest of a sentence "Where it is ...", to follow the `finding`.
    """

    kind: Literal[
        "aliasing",
        "separation",
        "convergence",
        "boundary",
        "perfect fit",
        "overdispersion",
        "no overdispersion",
        "singular",
        "missing",
    ]
    message: str
    coefficients: tuple[str, ...] = ()
    finding: str = ""
    alternative: str | None = None
    places: tuple[tuple[str, str], ...] = ()

    def labelled(self, label: Callable[[str], str]) -> "Caution":
        """With the `places` written into its finding and its message."""
        places = "".join(f" Where {label(term)} is {rest}" for term, rest in self.places)
        message = self.message.replace(self.finding, self.finding + places, 1)
        return replace(self, message=message, finding=self.finding + places, places=())


@runtime_checkable
class HasCautions(Protocol):
    """A model with something to tell its user. The final model's cautions are warned once."""

    @property
    def cautions(self) -> tuple[Caution, ...]:
        """Those that apply."""


@runtime_checkable
class HasGaps(Protocol):
    """A model whose training cases may say nothing of some rows. Its user gets NaN for those."""

    def undetermined(self, features: Features) -> Bools:
        """Which rows they are."""


@runtime_checkable
class HasCoefficients(Protocol):
    """A model that is linear in named columns."""

    def coefficients(self) -> tuple[tuple[MatrixColumn, ...], Floats]:
        """The first candidate's columns and estimates.

        For two classes the estimates are a vector, on the log odds of the positive class. For
        more they have a column for each class, or for each but the first if it is the baseline.
        """


@runtime_checkable
class HasDummyCoefficients(Protocol):
    """A model that is linear in one dummy for each level, and is no logistic regression."""

    def dummy_coefficients(self) -> tuple[tuple[MatrixColumn, ...], Floats]:
        """As `HasCoefficients.coefficients`, but their exponentials are not odds ratios."""


@runtime_checkable
class HasGini(Protocol):
    """A model made of trees."""

    def gini_decrease(self) -> Floats:
        """The first candidate's total fall in Gini impurity, for each of `Layout.predictors`."""


@dataclass(frozen=True)
class Parameter:
    """A tuning parameter and the values that it takes.

    Attributes
    ----------
    kind
        ``"any"`` takes every value as it comes, for the method itself to check.
    simpler
        The end of its range that gives the simpler model, if either does.
    optional
        Whether None is a value, meaning no limit.
    meaning
        What it is, in a few words for a report's reader.
    counts_predictors
        Whether the number of predictors is its upper limit.
    """

    name: str
    kind: Literal["whole", "real", "flag", "any"]
    low: float = 0
    high: float = math.inf
    simpler: Literal["low", "high"] | None = None
    optional: bool = False
    meaning: str = ""
    counts_predictors: bool = False

    def check(self, value: Any) -> Any:
        """`value` as a plain Python value, if this parameter takes it."""
        if self.kind == "any" or (value is None and self.optional):
            return value
        if self.kind == "flag":
            return check_flag(self.name, value)
        if isinstance(value, Real) and not isinstance(value, bool):
            number = float(value)
            in_range = math.isfinite(number) and self.low <= number <= self.high
            if in_range and (self.kind == "real" or number.is_integer()):
                return number if self.kind == "real" else int(number)
        raise MushstatError(f"{self.name} must be {self._allowed()}; got {show(value)}.")

    def _allowed(self) -> str:
        number = "a whole number" if self.kind == "whole" else "a number"
        bounded = self.high < math.inf
        span = f"from {self.low:g} to {self.high:g}" if bounded else f"of at least {self.low:g}"
        return f"{number} {span}" + (", or None" if self.optional else "")


@dataclass(frozen=True)
class Method(Generic[X]):
    """All that is known about a way to fit.

    Attributes
    ----------
    encode
        Makes the rows that `fit` and the model's `predict` take. It sees no response, runs once
        for all folds, and treats each row alike whatever rows come with it.
    default_grid
        Given all the training cases and the values that the user chose, the values of the other
        parameters. It runs once, before any fold, so it is also where a method refuses data or
        values that it cannot take.
    fit
        Fits candidates that differ only in `path`, simplest first, and returns one model that
        predicts for them all.
    parameters
        Those that most govern complexity come first.
    path
        The parameter whose values one fit can cover, if there is one.
    likelihood
        Whether it maximises a likelihood, and so gives tests and intervals.
    title
        Its name in a sentence, with any article: ``"the random forest"``. Or a function that
        gives this for an outcome. The default is `name`.
    plots
        The kinds of plot that only its models have.
    is_bagged
        Whether it averages many models, which steadies its Gini importance.
    outcomes, extras
        The kinds of response that it takes, and which of the `EXTRAS`.
    family
        The family that it implies, if the user names none.
    mixed
        If it takes random terms: its form that fits them, given itself and the quadrature.
    members
        The methods that it blends, if any. The search tunes those, and then weighs them.
    competes
        Whether it can be selected. A method that is in a fit only as another's member cannot.
    """

    name: str
    description: str
    encode: Callable[[Features], X]
    default_grid: Callable[[Training[X], Grid], Grid]
    fit: Callable[[Training[X], Sequence[Params]], Model[X]]
    parameters: tuple[Parameter, ...] = ()
    path: str | None = None
    likelihood: bool = False
    title: str | Callable[[Outcome], str] = ""
    plots: tuple[str, ...] = ()
    is_bagged: bool = False

    def title_for(self, outcome: Outcome) -> str:
        """The `title` of its model of this outcome."""
        return self.title(outcome) if callable(self.title) else self.title or self.name

    outcomes: tuple[Kind, ...] = ("classes",)
    extras: tuple[str, ...] = ()
    family: str | None = None
    mixed: "Callable[[Method[X], int | None], Method[X]] | None" = None
    members: tuple["Method[Any]", ...] = ()
    competes: bool = True


def as_features(features: Features) -> Features:
    """The encoding of methods that take factors as they are."""
    return features
