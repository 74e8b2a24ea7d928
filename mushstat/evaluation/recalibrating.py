"""Recalibrating a study's models, on new cases or on its folds.

A line that is scored on the predictions that gave it would look perfect. So each fold's
predictions take the line of the cases outside that fold, and only the final model takes the line
of them all.
"""

from dataclasses import dataclass, replace

import numpy as np

from mushstat.arrays import Bools, Floats
from mushstat.errors import MushstatError, listing, warn
from mushstat.evaluation.calibration_line import BINOMIAL, GAUSSIAN, POISSON, CalibrationLine
from mushstat.evaluation.new_cases import NewCases
from mushstat.evaluation.predictions import Predictions, describe_folds, on_new_rows, out_of_fold
from mushstat.families.family import Family
from mushstat.methods.recalibration import Recalibration, on_link_scale
from mushstat.outcomes.classes import Classes
from mushstat.resampling.study import Study, Tuned
from mushstat.stats.losses import SMALLEST_PROBABILITY

# A slope of 0 or less would lose or reverse the order of the cases, on the strength of noise.
LEAST_SLOPE = 0.001


def recalibrate(study: Study, new: NewCases | None, fits_slope: bool) -> Study:
    """The study with every method recalibrated, in place of any earlier recalibration."""
    # A slope would bend a mean out of proportion to its exposure.
    fits_slope &= study.table.features.offset is None or study.table.outcome.kind == "classes"
    if new is None:
        _check_folds(study)
    tuned = [_recalibrate(study, each.original, new, fits_slope) for each in study.tuned]
    return replace(study, tuned=tuple(tuned), recalibrated_on=new.table if new else None)


def _check_folds(study: Study) -> None:
    describe_folds(study)
    cases = study.table.cases
    ever_held = np.count_nonzero((cases.fold >= 0).any(axis=0))
    if any(np.count_nonzero(fold.held_out(cases)) == ever_held for fold in study.folds):
        raise MushstatError(
            "This fit held out one set of cases, so none would be left to score a recalibration "
            "on them. Pass new rows, or fit again with cv=5."
        )


def _recalibrate(study: Study, tuned: Tuned, new: NewCases | None, fits_slope: bool) -> Tuned:
    values = tuned.out_of_fold.get(tuned.best)
    if new is None:
        held = out_of_fold(study, tuned.out_of_fold[tuned.best], "")
    else:
        held = on_new_rows(tuned, new.table, "")
    fitter = Recalibrator(held, fits_slope)
    fitter.check()
    line, doubt = fitter.fit(np.ones(len(held.cases), dtype=bool))
    if doubt and tuned.method.name == study.selected.method.name:
        warn(doubt)
    if values is not None:
        values = fitter.cross_fit() if new is None else line(values)
    return tuned.recalibrated(line, values)


@dataclass(frozen=True, eq=False)
class Recalibrator:
    """Fits lines to `held` predictions: one for the mean or event, or one for each class."""

    held: Predictions
    fits_slope: bool

    @property
    def family(self) -> Family:
        """The one whose link keeps a prediction within the response's range."""
        low, high = self.held.outcome.family.support
        return BINOMIAL if high == 1 else POISSON if low == 0 else GAUSSIAN

    def check(self) -> None:
        """Refuse cases that would send an intercept to infinity."""
        held, outcome = self.held.made(), self.held.outcome
        lack = ""
        if isinstance(outcome, Classes):
            absent = [c for c, n in zip(outcome.classes, held.class_sizes, strict=True) if not n]
            lack = f"none is of class {listing(absent)}" if absent else ""
        elif any((held.cases.y == end).all() for end in self.family.support):
            lack = f"every value of {outcome.name!r} is {held.cases.y[0]:g}"
        if lack:
            raise MushstatError(f"These cases cannot recalibrate a model: {lack}. Give more rows.")

    def fit(self, used: Bools) -> tuple[Recalibration, str]:
        """The recalibration by the `used` cases, and any warning that it calls for."""
        made, outcome, link = self.held.pooled, self.held.outcome, self.family.link.name
        kept = used[made.case]
        values, y, case = made.values[kept], made.y[kept], made.case[kept]
        weight = made.represented[kept] / np.bincount(case)[case]
        margin = self._margin(values, weight.sum())
        eta, is_binary = on_link_scale(values, link, margin), outcome.width == 2
        lines = [
            CalibrationLine(
                self.family, eta[:, k], 1.0 * (y == k if outcome.width > 1 else y), weight
            )
            for k in range(is_binary, outcome.width)
        ]
        intercepts, slopes, doubts = zip(*map(self._coefficients, lines), strict=True)
        if is_binary:
            intercepts, slopes = (-intercepts[0], *intercepts), 2 * slopes
        return Recalibration(link, intercepts, slopes, margin), max(doubts)

    def cross_fit(self) -> Floats:
        """The out-of-fold predictions, each recalibrated without the cases of its fold."""
        values = self.held.values.copy()
        for repeat, folds in enumerate(self.held.cases.fold):
            for inside in (folds == number for number in np.unique(folds[folds >= 0])):
                values[repeat, inside] = self.fit(~inside)[0](values[repeat, inside])
        return values

    def _margin(self, values: Floats, n_cases: float) -> float:
        """A prediction of certainty counts as half a case from it, and stays the most extreme."""
        low, high = self.family.support
        room = np.minimum(values - low, high - values)
        if (is_open := room >= SMALLEST_PROBABILITY).all():
            return SMALLEST_PROBABILITY
        return float(np.min(room[is_open] / 2, initial=0.5 / (n_cases + 1)))

    def _coefficients(self, line: CalibrationLine) -> tuple[float, float, str]:
        if not self.fits_slope or np.isnan(line.slope):
            doubt = (
                "The predictions are all equal, or separate the cases perfectly, so their slope "
                "has no estimate. Only the intercept is recalibrated."
            )
            # The cases outside a fold may lack a class.
            return float(np.nan_to_num(line.intercept)), 1.0, doubt * self.fits_slope
        if line.slope >= LEAST_SLOPE:
            return line.free_intercept, line.slope, ""
        flat = replace(line, predictor=LEAST_SLOPE * line.predictor)
        doubt = (
            "The response does not rise with its prediction in these cases, so the recalibrated "
            "predictions hardly vary. Use more cases, or slope=False to keep their spread."
        )
        return flat.intercept, LEAST_SLOPE, doubt
