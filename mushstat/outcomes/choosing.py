"""Which kind of outcome a response is, from its values and the family that was asked for."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mushstat.data.columns import is_factor
from mushstat.errors import MushstatError, check_choice, listing, show
from mushstat.families.family import FAMILIES, Family
from mushstat.families.links import LINKS
from mushstat.formula.syntax import Name
from mushstat.formula.tokens import quote_name
from mushstat.formula.variables import Variable
from mushstat.outcomes.classes import Trials, learn_classes
from mushstat.outcomes.numbers import Counts, Numbers
from mushstat.outcomes.outcome import Outcome

# Whole numbers with up to this many values could be codes.
MOST_CODES = 10
_R_NAMES = {"Gamma": "gamma"}


@dataclass(frozen=True)
class Request:
    """What the user said of the response, as `mushstat.fit` takes it."""

    family: str | None = None
    link: str | None = None
    positive: object = None

    def __post_init__(self) -> None:
        if self.family is not None:
            name = _R_NAMES.get(str(self.family), self.family)
            object.__setattr__(self, "family", check_choice("family", name, FAMILIES))
        if self.link is not None:
            check_choice("link", self.link, LINKS)

    @property
    def is_binomial(self) -> bool:
        """Whether the binomial family was asked for, quasi or not."""
        return self.family is not None and FAMILIES[self.family].distribution == "binomial"

    def family_or(self, default: str) -> Family:
        """The family with its link."""
        family = FAMILIES[self.family or default]
        if self.link is None:
            return family
        if self.link not in family.links:
            raise MushstatError(
                f"The {family.name} family has no link {self.link!r}. Choose one of "
                f"{listing(family.links)}, or another family."
            )
        return replace(family, link=LINKS[self.link])


def learn_outcome(
    response: Variable, values: pd.Series, request: Request, has_weights: bool
) -> Outcome:
    """The outcome of a response that has been read, and has no missing value."""
    name = response.name
    typed = quote_name(name) if isinstance(response.tree, Name) else name
    may_be_classes = request.family is None or request.is_binomial
    if may_be_classes and (is_factor(values) or is_zero_or_one(values)):
        return _learn_classes(name, values, request)
    if request.family is None:
        _check_unambiguous(name, typed, values, has_weights)
    if request.family_or("gaussian").name == "binomial":
        raise MushstatError(
            f"The binomial family needs two classes, and the response {name!r} has "
            f"{listing(values.unique(), 4)}. If these are codes, write C({typed}). For events out "
            "of trials, write cbind(events, trials - events). For shares with no number of "
            "trials, use family='quasibinomial'."
        )
    return numeric_outcome(name, request)


def numeric_outcome(name: str, request: Request) -> Numbers:
    """Counts or other numbers, as the family has it."""
    _refuse_positive(name, request)
    family = request.family_or("gaussian")
    is_count = family.distribution in ("poisson", "negative_binomial")
    return (Counts if is_count else Numbers)(name, family=family)


def learn_trials(name: str, labels: tuple[str, str], request: Request) -> Trials:
    """The outcome of events out of trials. `labels` name the others and then the events."""
    if request.family is not None and not request.is_binomial:
        raise MushstatError(
            f"The response {name} counts events out of trials, so its family is 'binomial' or "
            f"'quasibinomial'; got {request.family!r}. mushstat fits one response at a time."
        )
    _refuse_positive(name, request)
    return Trials(name, labels, 1, family=request.family_or("binomial"))


def is_zero_or_one(values: pd.Series) -> bool:
    """Whether every number that is not missing is 0 or 1."""
    numbers = values.to_numpy()
    return bool(((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all())


def _learn_classes(name: str, values: pd.Series, request: Request) -> Outcome:
    classes = learn_classes(name, values, request.positive)
    if classes.width > 2 and (request.family or request.link not in (None, "logit")):
        asked = f"family={request.family!r}" if request.family else f"link={request.link!r}"
        raise MushstatError(
            f"{asked} needs two classes, and {name!r} has {listing(classes.classes)}. Leave it "
            f"out, or set one class against the rest: I({name} == {show(classes.classes[-1])})."
        )
    return replace(classes, family=request.family_or("binomial"))


def _check_unambiguous(name: str, typed: str, values: pd.Series, has_weights: bool) -> None:
    numbers = values.to_numpy()
    if has_weights and numbers.min() >= 0 and numbers.max() <= 1:
        raise MushstatError(
            f"The response {name!r} lies between 0 and 1, and has weights. If it is the share of "
            "events among that many trials, pass family='binomial'. If it is a measurement, pass "
            "family='gaussian'."
        )
    if not np.any(numbers % 1) and len(distinct := np.unique(numbers)) <= MOST_CODES:
        raise MushstatError(
            f"The response {name!r} has only the whole numbers "
            f"{listing(distinct.astype(np.int64), MOST_CODES)}, which could be codes. If they are "
            f"classes, write C({typed}), or ordered({typed}) if they have an order. Otherwise pass "
            "family='poisson' for counts, or family='gaussian' for a measurement."
        )


def _refuse_positive(name: str, request: Request) -> None:
    if request.positive is not None:
        raise MushstatError(
            f"positive={show(request.positive)} names one of two classes, and the response "
            f"{name!r} is not a factor. Leave it out."
        )
