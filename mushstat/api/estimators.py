"""`Classifier` and `Regressor`: `fit` as a scikit-learn estimator."""

# ruff: noqa: N803 (scikit-learn calls the predictors X)

import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_bool
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from mushstat.api.fitting import fit
from mushstat.api.imputing import DEFAULT_FOLDS
from mushstat.api.result import Fit
from mushstat.arrays import Array, Floats
from mushstat.data.columns import read_labels
from mushstat.data.frames import as_frame, as_series
from mushstat.data.labels import find_levels
from mushstat.data.screening import heed, screen_spellings
from mushstat.design.cases import CaseTable
from mushstat.errors import MushstatError, check_choice, show
from mushstat.formula.tokens import quote_name
from mushstat.outcomes.classes import Classes
from mushstat.stats.metric_names import check_metric
from mushstat.stats.metrics import classify

# Each value of `unseen`, and what it asks of a `Fit`.
_UNSEEN = {"error": "error", "prior": "na", "average": "average"}
# The metrics whose value depends on which class is positive.
_ONE_SIDED = ("precision", "recall", "specificity", "npv", "f1", "f2")
# With fewer cases outside y's commonest value, a column may match y by chance. scikit-learn's own
# checks fit small arrays whose y is a column's copy.
_FEWEST_IN_FRAME, _FEWEST_IN_ARRAY = 5, 25


@dataclass(eq=False, repr=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    """The arguments that both estimators pass to `fit`, and their reading of `X`."""

    formula: str = "~ ."
    method: Any = None
    _: KW_ONLY
    family: str | None = None
    link: str | None = None
    grid: Any = None
    cv: Any = 5
    repeats: int = 1
    groups: str | None = None
    weights: str | None = None
    sampling_weights: str | None = None
    strata: str | None = None
    subset: str | None = None
    metric: str | None = None
    select: str = "best"
    na_action: str | None = None
    covariance: str | None = None
    seed: int = 0
    n_jobs: int = -1
    progress: bool | None = None
    unseen: str = "error"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = True
        tags.input_tags.allow_nan = self.na_action != "fail"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _fit(self, X: Any, y: pd.Series, sample_weight: Any) -> Fit:
        options = self.get_params(deep=False)
        options.pop("threshold", None)
        formula = _check_formula(options.pop("formula"), type(self).__name__)
        check_choice("unseen", options.pop("unseen"), _UNSEEN)
        frame = self._read(X, reset=True)
        name = _add_column(frame, y, "y")
        if sample_weight is not None:
            if self.weights is not None:
                raise MushstatError("Both weights and sample_weight were given. Give only one.")
            counts = pd.Series(_as_vector(sample_weight))
            options["weights"] = _add_column(frame, counts, "sample_weight")
        if isinstance(self.cv, list) and all(isinstance(split, tuple) for split in self.cv):
            options["cv"] = check_cv(self.cv)  # scikit-learn's (train, test) pairs.
        elif isinstance(self.cv, int) and self.cv == DEFAULT_FOLDS:
            del options["cv"]  # An estimator cannot tell its default from a typed one.
        model = fit(f"{quote_name(name)} {formula}", frame, **options)
        _check_not_leaked(model._study.table, formula, hasattr(self, "feature_names_in_"))
        return model

    def _read(self, X: Any, reset: bool) -> pd.DataFrame:
        """Columns are matched by name where both `X` and the training data are frames."""
        is_table = hasattr(X, "columns") or (isinstance(X, Mapping) and not issparse(X))
        if is_table and not reset and hasattr(self, "feature_names_in_"):
            return as_frame(X, "X")
        with _as_input_fault():
            if is_table and reset:
                frame = as_frame(X, "X")
                validate_data(self, frame, reset=reset, skip_check_array=True)
                return frame
            # Left to itself, NumPy would make text of the numbers in a list that has both.
            given = np.array(X, dtype=object) if isinstance(X, list) else X
            checks = {"ensure_all_finite": False, "ensure_min_samples": 2 if reset else 1}
            values = validate_data(self, given, reset=reset, dtype=None, **checks)
        numbered = [f"x{position}" for position in range(values.shape[1])]
        return pd.DataFrame(values, columns=getattr(self, "feature_names_in_", numbered))

    def _predict(self, X: Any, verb: str) -> Floats:
        """What that verb of the `Fit` gives, by row and output, with `unseen` applied."""
        check_is_fitted(self)
        unseen = _UNSEEN[check_choice("unseen", self.unseen, _UNSEEN)]
        table = pd.DataFrame(getattr(self.model_, verb)(self._read(X, reset=False), unseen=unseen))
        values = table.to_numpy(copy=True)
        unscored = np.isnan(values[:, 0])
        if unscored.any() and self.unseen != "prior":
            raise MushstatError(
                f"Row {show(table.index[unscored][0])} of X cannot be scored, for a missing value "
                "or a combination of predictors that training lacked. Use unseen='prior' to give "
                "such rows the training average, or for missing values na_action='keep'."
            )
        if unscored.any():
            values[unscored] = _prior(self.model_._study.table)
        return values


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """`fit` as a scikit-learn regressor, for numbers and counts.

    Parameters
    ----------
    formula
        With no response, which is `y`. An array's columns are ``x0``, ``x1``, ... An ``offset()``
        names columns of `X`.
    family
        As for `fit`, but gaussian by default whatever `y` holds.
    method, link, grid, cv, repeats, groups, weights, precision_weights, subset, metric, select
        As for `fit`. `groups`, `subset` and both weights name columns of `X`.
    sampling_weights, strata
        As for `fit`: columns of `X`.
    na_action, covariance, seed, n_jobs, progress
        As for `fit`.
    unseen
        As for `Classifier`: ``"error"``, ``"average"``, or ``"prior"`` for the training mean.

    Attributes
    ----------
    model_ : Fit
        The fit itself, with all its verbs.
    """

    family: str | None = "gaussian"
    precision_weights: str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Tune and fit. `y` and `sample_weight` (frequency counts) match `X` by position."""
        if self.family is None or "binomial" in str(self.family).split("quasi"):
            raise MushstatError(
                f"A Regressor needs a family of numbers or counts; got {show(self.family)}. Leave "
                "it out for the gaussian, or use Classifier for classes."
            )
        self.model_ = self._fit(X, _read_numbers(y), sample_weight)
        return self

    def predict(self, X: Any) -> Floats:
        """Each row's mean."""
        return self._predict(X, "predict")[:, 0]


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """`fit` as a scikit-learn classifier, for pipelines and nested cross-validation.

    Parameters
    ----------
    formula
        With no response, which is `y`. An array's columns are ``x0``, ``x1``, ...
    method, family, link, grid, cv, repeats, groups, weights, subset, metric, select, positive
        As for `fit`. `groups`, `weights` and `subset` name columns of `X`.
    sampling_weights, strata
        As for `fit`: columns of `X`.
    na_action, covariance, seed, n_jobs, progress
        As for `fit`.
    threshold
        For two classes, the probability from which `predict` gives the positive one.
    unseen
        For a row that cannot be scored, because of a level or an interaction's cell that training
        never saw, or a missing value under ``na_action="omit"``: ``"error"``, or ``"prior"`` for
        the training class shares. ``"average"`` treats an unseen level as `Fit.predict_proba` does.

    Attributes
    ----------
    model_ : Fit
        The fit itself, with all its verbs.
    classes_ : numpy.ndarray
        The labels, sorted as scikit-learn requires, whatever `positive` is.
    class_prior_ : numpy.ndarray
        Their shares of the training cases.
    """

    # scikit-learn's ensembles and cross-validation fit clones, and may recode y for them.
    _is_clone = False

    metric: str | None = "auc"
    positive: Hashable | None = None
    threshold: float = 0.5

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Tune and fit. `y` and `sample_weight` (frequency counts) match `X` by position."""
        if self.family not in (None, "binomial", "quasibinomial"):
            raise MushstatError(
                f"A Classifier's family is 'binomial' or 'quasibinomial'; got {show(self.family)}. "
                "Leave it out, or use Regressor for numbers and counts."
            )
        labels = _read_labels(y)
        self._check_not_recoded(y, labels)
        model = self._fit(X, labels, sample_weight)
        model._study.table.outcome.check_threshold(self.threshold)
        self.model_, self.classes_ = model, np.unique(np.asarray(labels))
        self.class_prior_ = self._by_class(_prior(model._study.table))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities by row, with a column for each of `classes_`."""
        return self._by_class(self._predict(X, "predict_proba"))

    def predict(self, X: Any) -> Array:
        """Each row's label: positive from `threshold`, or the likeliest of more than two."""
        probabilities = self._predict(X, "predict_proba")
        outcome = self.model_._study.table.outcome
        assert isinstance(outcome, Classes)
        chosen = classify(probabilities, outcome.positive, outcome.check_threshold(self.threshold))
        # The model trims labels, so several of the user's may be one class: take the first.
        first = self._by_class(np.eye(len(outcome.classes))).argmax(axis=1)
        return np.asarray(self.classes_[first[chosen]])

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        twin._is_clone = True
        return twin

    def _check_not_recoded(self, y: Any, labels: pd.Series) -> None:
        """Refuse a `positive` that may name a class as it was before `y` became codes."""
        is_codes = isinstance(y, np.ndarray) and y.dtype.kind == "i"
        is_codes = is_codes and labels.cat.categories.tolist() == [0, 1]
        if not (self._is_clone and is_codes) or self.positive is None or is_bool(self.positive):
            return
        is_known = find_levels([self.positive], (0, 1))[0] >= 0
        if not is_known or self.threshold != 0.5 or check_metric(self.metric) in _ONE_SIDED:
            raise MushstatError(
                "y arrived as the codes 0 and 1, which scikit-learn's ensembles and "
                "cross_val_predict put in place of any labels, so the class that "
                f"positive={show(self.positive)} means is not known. Leave out positive, and pass "
                f"y == {show(self.positive)} as y."
            )

    def _by_class(self, values: Floats) -> Floats:
        """The last axis reordered from the model's classes to `classes_`; 0 for a lost class."""
        position = find_levels(self.classes_.tolist(), self.model_.classes)
        repeated = pd.Series(position).duplicated().to_numpy()
        return np.where((position < 0) | repeated, 0, values[..., position])


def _check_formula(formula: object, owner: str) -> str:
    if not isinstance(formula, str) or not formula.lstrip().startswith("~"):
        raise MushstatError(
            f"A {owner}'s response is its y, so its formula starts with '~', as in '~ .' or "
            f"'~ a + b'; got {show(formula)}."
        )
    return formula.strip()


def _prior(table: CaseTable) -> Floats:
    """The training cases' class shares, or their mean."""
    cases = table.cases
    totals = table.outcome.totals(np.zeros_like(cases.row), cases.y, cases.total_weight, 1)
    return np.asarray(totals[0] / cases.total_weight.sum())


def _read_y(y: Any) -> Array:
    values = _as_vector(y)
    if pd.isna(values).any():
        raise MushstatError("y has missing values. Drop those rows from X and y.")
    with _as_input_fault():
        assert_all_finite(values, input_name="y")
    return values


def _read_numbers(y: Any) -> pd.Series:
    values = pd.Series(_read_y(y), name=getattr(y, "name", None))
    return values.infer_objects()


def _read_labels(y: Any) -> pd.Series:
    """`y` as a factor. A categorical keeps its order of levels."""
    if hasattr(y, "to_arrow") and not hasattr(y, "columns"):
        y = as_series(y)
    is_categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    values = _read_y(y)
    with _as_input_fault():
        check_classification_targets(values)
    if not is_categorical:
        classes = read_labels(pd.Series(values)).cat.categories.tolist()
        heed(screen_spellings(str(getattr(y, "name", None) or "y"), classes, len(values), True))
    return pd.Series(pd.Categorical(y if is_categorical else values), name=getattr(y, "name", None))


def _as_vector(values: Any) -> Array:
    with _as_input_fault():
        return np.asarray(column_or_1d(values, warn=True))


def _add_column(frame: pd.DataFrame, values: pd.Series, argument: str) -> str:
    """Add `values` under a name that overwrites no other data, and return that name.

    If `X` still holds the response, that column is taken for it, so that ``.`` leaves it out.
    """
    if len(values) != len(frame):
        raise MushstatError(
            f"X has {len(frame):,} rows and {argument} has {len(values):,}. Give one for each row."
        )
    name = values.name.strip() if isinstance(values.name, str) else ""
    if name not in frame.columns or not _holds(frame[name], values):
        name = name or argument
        while name in frame.columns:
            name += "_"
    frame[name] = values.array
    return name


def _check_not_leaked(table: CaseTable, formula: str, has_names: bool) -> None:
    """Refuse a column that ``.`` brought in and that is `y`."""
    cases = table.cases
    n_outside = table.n_cases - np.bincount(pd.factorize(cases.y)[0], cases.count).max()
    if n_outside < (_FEWEST_IN_FRAME if has_names else _FEWEST_IN_ARRAY):
        return
    for name, column in table.frame.items():
        is_named = re.search(rf"(?<!\w){re.escape(str(name))}(?!\w)", formula)
        if not is_named and _is_response(column, table):
            raise MushstatError(
                f"Column {name!r} of X matches y in every row, so it looks like the response. "
                "Drop it from X, or if it is a real predictor, name it in the formula: "
                f"{formula} + {quote_name(str(name))}"
            )


def _is_response(column: pd.Series, table: CaseTable) -> bool:
    """Whether a column of the distinct rows holds the same numbers, or the classes relabelled."""
    cases, width = table.cases, table.outcome.width
    if width == 1:
        return column.dtype.kind == "f" and np.array_equal(column.to_numpy()[cases.row], cases.y)
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return len(values) == width and len(np.unique(codes[cases.row] * width + cases.y)) == width


def _holds(column: pd.Series, values: pd.Series) -> bool:
    return (
        column.astype(object)
        .reset_index(drop=True)
        .equals(values.astype(object).reset_index(drop=True))
    )


@contextmanager
def _as_input_fault() -> Iterator[None]:
    """scikit-learn's own checks of `X` and `y` keep their wording, which its tools look for."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise MushstatError(str(error)) from None
