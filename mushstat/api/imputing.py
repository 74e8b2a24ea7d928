"""`multiple`, and how `fit` reads a request for multiple imputation."""

from collections.abc import Iterable, Sequence
from typing import Any

from mushstat.design.blueprint import Blueprint
from mushstat.design.tabulating import MergedRows
from mushstat.errors import MushstatError, check_whole, listing, show
from mushstat.imputation.imputations import Multiple, prepare
from mushstat.imputation.imputer import Imputer, burn_in
from mushstat.methods.method import Method
from mushstat.resampling.parallel import fitting_conditions

MOST_IMPUTATIONS = 1_000


class _Default(int):
    """A number that the user did not type."""


# Multiple imputation does without these folds, and refuses any that were asked for.
DEFAULT_FOLDS = _Default(5)


def multiple(m: int | None = None, auxiliary: str | Iterable[str] = ()) -> Multiple:
    """Multiple imputation with settings of your own, for `fit`'s ``na_action``.

    Parameters
    ----------
    m
        The number of imputations, from 2 to 1,000. By default there is one for each per cent of
        the cases that are incomplete, and at least 20.
    auxiliary
        Columns that help to impute, but are not in the model: those that predict the missing
        values, or why they are missing. ``.`` in the formula leaves them out.
    """
    names = [auxiliary] if isinstance(auxiliary, str) else auxiliary
    names = list(names) if isinstance(names, Iterable) else [] if names is None else [names]
    if not all(isinstance(name, str) for name in names):
        raise MushstatError(f"auxiliary must list the names of columns; got {show(auxiliary)}.")
    number = None if m is None else check_whole("m", m, 2, MOST_IMPUTATIONS)
    return Multiple(number, tuple(dict.fromkeys(names)))


def read_multiple(
    na_action: object, methods: Sequence[Method[Any]], cv: object, repeats: int
) -> Multiple | None:
    """The multiple imputation that `na_action` asks for, if it asks for one that can be done."""
    is_named = isinstance(na_action, str) and na_action == "multiple"
    request = Multiple() if is_named or na_action is multiple else na_action
    if not isinstance(request, Multiple):
        return None
    if len(methods) > 1 or not methods[0].likelihood:
        raise MushstatError(
            "Multiple imputation pools the estimates of one likelihood model, and this fit has "
            f"{listing([method.name for method in methods])}. Use one of 'glm', 'lm', 'firth' and "
            "'ordinal', or for prediction na_action='keep' or 'impute'."
        )
    if repeats != 1 or not (cv is None or cv is DEFAULT_FOLDS):
        raise MushstatError(
            "Multiple imputation reads every case's response, so no case could be held out for "
            "cross-validation. Leave out cv and repeats, and score the fit with evaluate(new)."
        )
    return request


def start_imputing(
    request: Multiple,
    blueprint: Blueprint,
    rows: MergedRows,
    method: Method[Any],
    covariance: str,
    seed: int,
) -> Imputer:
    """An imputer that has drawn its first imputation."""
    is_ordinal, is_robust = method.name == "ordinal", covariance != "model"
    with fitting_conditions():
        return burn_in(
            prepare(blueprint, rows, request.auxiliary), request.m, seed, is_ordinal, is_robust
        )
