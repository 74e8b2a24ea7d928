"""`load`, and the `Fit` that it gives: one that has no training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from mushstat.api.result import Fit
from mushstat.errors import MushstatError, check_share, show
from mushstat.methods.linear.covariance import Errors
from mushstat.methods.registry import ALIASES
from mushstat.report import wording
from mushstat.report.summary import predictors
from mushstat.report.text import Summary
from mushstat.resampling.study import Tuned
from mushstat.storage.records import Record
from mushstat.storage.studies import read_study, with_recalibration

# What `Fit` answers from the blueprint and the model alone, or from the methods below.
_INHERITED = (
    *("formula", "method", "params", "family", "classes", "positive", "recalibration", "save"),
    *("predict", "predict_proba", "tidy", "confint"),
    *("evaluate", "confusion", "roc", "precision_recall", "calibration", "decision_curve"),
)


@dataclass(frozen=True, eq=False, repr=False)
class SavedFit(Fit):
    """It predicts and scores as any `Fit`, and reads its coefficients from the file's record."""

    _record: Record
    _file: bytes

    @property
    def nobs(self) -> int:
        """The number of cases that training used."""
        return self._record.n_cases

    def summary(self, *, threshold: float = 0.5, level: float = 0.95) -> Summary:
        """The summary that was saved: the predictors, coefficients and any performance."""
        if (threshold, check_share("level", level)) != (0.5, 0.95):
            self._study.need_rows("summary() at another threshold or level")
        return Summary.of([*self._record.printout, *self._record.details])

    def coef(self) -> pd.Series | pd.DataFrame:
        """As `Fit.coef`."""
        table = self._recorded("coef")
        return table if table.columns.name else table.iloc[:, 0]

    def vcov(self) -> pd.DataFrame:
        """As `Fit.vcov`."""
        if self._record.covariance is None:
            raise self._lacks("vcov")
        index = self._recorded("tidy").index
        return self._signed(pd.DataFrame(self._record.covariance, index, index, copy=True))

    def glance(self) -> pd.DataFrame:
        """As `Fit.glance`."""
        return self._recorded("glance")

    def vif(self) -> pd.DataFrame:
        """As `Fit.vif`, for up to 200 coefficients."""
        return self._recorded("vif")

    def variance_components(self) -> pd.DataFrame:
        """As `Fit.variance_components`."""
        return self._recorded("variance_components")

    def random_effects(self) -> pd.DataFrame:
        """As `Fit.random_effects`."""
        return self._recorded("random_effects")

    def recalibrate(self, new: Any = None, **options: Any) -> Self:
        """As `Fit.recalibrate`, on new rows. The earlier coefficients and scores are dropped."""
        study = Fit(self._study).recalibrate(new, **options)._study
        assert study.selected.recalibration is not None
        printout = (*self._record.printout[:1], wording.recalibration(study))
        record = Record(self.nobs, printout, tuple(predictors(study)), {}, None)
        return type(self)(*with_recalibration(self._file, study.selected.recalibration, record))

    def __getitem__(self, method: str) -> Self:
        if not isinstance(method, str) or ALIASES.get(method, method) != self.method:
            raise MushstatError(
                f"This saved model has only {self.method!r}. For {show(method)}, save that method "
                "from the fit, as in m['forest'].save(path)."
            )
        return self

    def __repr__(self) -> str:
        return str(Summary.of(self._record.printout))

    def _repr_html_(self) -> str:
        return Summary.of(self._record.printout)._repr_html_()

    def _content(self) -> bytes:
        return self._file

    def _with_coefficients(self) -> Tuned:
        return self._study.selected

    def _linear(self, verb: str) -> Tuned:
        tuned = self._study.selected
        return tuned if tuned.method.likelihood else super()._linear(verb)

    def _coefficient_table(self, tuned: Tuned, interval: str, level: float) -> pd.DataFrame:
        if interval != "wald":
            self._study.need_rows("interval='profile'")
        table = self._recorded("tidy")
        df = table["df"].to_numpy() if "df" in table else np.full(len(table), np.inf)
        errors = Errors(table["std_error"].to_numpy(), df)
        table["conf_low"], table["conf_high"] = errors.limits(table["estimate"].to_numpy(), level)
        return table

    def _recorded(self, verb: str) -> pd.DataFrame:
        if verb not in self._record.tables:
            raise self._lacks(verb)
        return self._signed(self._record.tables[verb].copy())

    def _lacks(self, verb: str) -> MushstatError:
        return MushstatError(
            f"This saved {self.method!r} model has no {verb}(). Its summary() shows what it has; "
            "the fit that it was saved from says which methods give the rest."
        )


def _refusing(name: str, verb: Callable[..., Any]) -> Callable[..., None]:
    @wraps(verb)
    def refuse(self: SavedFit, *given: Any, **named: Any) -> None:
        self._study.need_rows(name)

    return refuse


# So a verb that `Fit` gains is refused here until someone has thought about it.
for _name in set(dir(Fit)) - {*_INHERITED, *vars(SavedFit)}:
    if not _name.startswith("_"):
        _verb = getattr(Fit, _name)
        if isinstance(_verb, property):
            setattr(SavedFit, _name, property(_refusing(_name, _verb.__get__)))
        else:
            setattr(SavedFit, _name, _refusing(f"{_name}()", _verb))


def load(path: str | PathLike[str]) -> Fit:
    """Open a model that `Fit.save` wrote. Loading runs no code from the file, and reads no pickle.

    Returns
    -------
    Fit
        It has `predict`, `predict_proba`, `summary`, the verbs that score new rows, such as
        `evaluate`, and the coefficient verbs that need no rows. Other verbs say that they need
        the training rows. It cannot tell rows that training saw.
    """
    if not isinstance(path, str | PathLike):
        raise MushstatError(
            f"path must be a file name, such as 'model.mushstat'; got {show(path)}."
        )
    file = Path(path).expanduser()
    try:
        if not file.is_file():
            raise MushstatError(f"There is no file {str(file)!r}. Check its name and folder.")
        with file.open("rb") as stream:
            return SavedFit(*read_study(stream, f"{str(file)!r} cannot be loaded"))
    except OSError as error:
        raise MushstatError(f"{str(file)!r} could not be read: {error.strerror}.") from error
