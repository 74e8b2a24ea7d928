"""The printout, plots and the report. matplotlib is imported only when something is drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import mushstat
from mushstat.api.coefficients import CoefficientVerbs
from mushstat.api.importance import ImportanceVerbs
from mushstat.api.validation import ValidationVerbs
from mushstat.errors import MushstatError, show
from mushstat.evaluation.gini import gini_source
from mushstat.process import library_warnings
from mushstat.report import summary as parts
from mushstat.report.sample import Sample
from mushstat.report.text import Summary, Verbatim

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLASSES_TABULATED = 10


class PresentationVerbs(ValidationVerbs, ImportanceVerbs, CoefficientVerbs):
    """The verbs of `Fit` that print, draw and write."""

    def summary(self, *, threshold: float = 0.5, level: float = 0.95) -> Summary:
        """The printout, then the predictors, coefficients, failed checks and performance.

        Parameters
        ----------
        threshold, level
            As in `evaluate`.

        Returns
        -------
        str
            Text to print. A notebook shows it as HTML.
        """
        study = self._study
        sample = Sample.of(study)
        blocks = [*parts.printout(study), *parts.predictors(study)]
        if regression := self._regression_summary():
            blocks.append(Verbatim(regression))
        blocks += parts.assumptions(study)
        if study.folds:
            blocks.append(
                parts.performance(self.evaluate(threshold=threshold, level=level), sample)
            )
        if study.folds and 0 < len(sample.class_sizes) <= _MOST_CLASSES_TABULATED:
            blocks.append(parts.confusion(self.confusion(threshold=threshold)))
        if gini_source(study):
            blocks += parts.importance(self.importance(), sample)
        return Summary.of(blocks)

    def __repr__(self) -> str:
        return str(Summary.of(parts.printout(self._study)))

    def _repr_html_(self) -> str:
        return Summary.of(parts.printout(self._study))._repr_html_()

    def plot(self, kind: str, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw one aspect of the fit.

        Parameters
        ----------
        kind
            One of these, each with the options that it takes:

            - ``"tuning"``: the selected method's score for each candidate.
            - ``"comparison"``: each method's ``metric`` with its interval.
            - ``"roc"``, ``"precision_recall"``: a curve for each method, or for each class
              where there are more than two.
            - ``"calibration"``: observed against predicted risk, or values for a number, in bins
              and as a smooth curve.
            - ``"decision_curve"``: net benefit at the ``thresholds``, with its band.
            - ``"confusion"``: truth against prediction.
            - ``"importance"``: the ``top`` predictors by ``measure``, which is ``"gini"``,
              ``"gini_training"`` or ``"permutation"``.
            - ``"explanation"``: the ``top`` Shapley values of the rows ``new``, as bars for one
              row and dots for several. Past two classes, ``of`` names one. It takes ``unseen``
              and ``draws``, as `explain` does.
            - ``"associations"``: ``measure`` is ``"theils_u"`` or ``"cramers_v"``.
            - ``"distribution"``: the response in the training cases.
            - ``"coefficients"``: ratios or differences against reference levels (``variables``,
              ``level``).
            - ``"effects"``: the `effects` of a ``variable``, by default the first, as a curve with
              its band or as levels with intervals (``at``, ``by``, ``level``).
            - ``"residuals"``: a likelihood model's, against fitted values; for classes, in bins.
            - ``"proportions"``: the classes' shares, or a number's mean, at each level
              (``variables``, ``level``).
            - ``"random_effects"``: a mixed model's groups, ranked (``group``, ``term``, ``level``).
            - ``"tree"``: the top ``depth`` levels of splits.
            - ``"history"``: the network's ``metric``, ``"loss"`` or ``"accuracy"``, by epoch.
        ax
            Where to draw. The default is a new pyplot figure, sized to what it shows.
        **options
            The kinds from ``"comparison"`` to ``"importance"`` also take ``new``, ``threshold``,
            ``level``, ``unseen``, ``seen`` and ``weights``, as in `evaluate`. Every kind
            takes ``labels``, over those of `fit`.

        Returns
        -------
        matplotlib.axes.Axes
            Save it with ``ax.figure.savefig(path)``.
        """
        from mushstat.api.plotting import draw

        return draw(self._study.relabelled(options.pop("labels", None)), kind, ax, options)

    def report(
        self,
        path: str | PathLike[str],
        test: Any = None,
        *,
        sections: Sequence[str] | str | None = None,
        title: str | None = None,
        labels: Mapping[str, str] | None = None,
        per: Mapping[str, float] | None = None,
        threshold: float = 0.5,
        level: float = 0.95,
        unseen: str = "error",
        seen: str = "error",
        weights: Any = None,
    ) -> Path:
        """Write the analysis as one HTML or Word file that needs nothing else to be read.

        A likelihood model without folds or a test set gets the report of an effect study, and any
        other fit that of a prediction model.

        Parameters
        ----------
        path
            The file to write: ``.html`` or ``.docx``. One that exists is replaced only once the
            report is complete.
        test
            Rows that training never saw. Without them, performance is cross-validated.
        sections
            The sections to write, in this order. An effect study has ``"summary"``, ``"data"``,
            ``"estimates"``, ``"curves"``, ``"means"``, ``"checks"``, ``"cautions"``, ``"methods"``
            and ``"appendix"``. A prediction model has ``"associations"``, ``"tuning"``,
            ``"comparison"``, ``"performance"``, ``"importance"`` and ``"coefficients"`` in place of
            the third to sixth, and no appendix. A mixed model adds ``"random_effects"`` to either,
            and multiple imputation ``"missing"``. One that does not apply is left out.
        title
            The heading. The default names the response.
        labels
            What to call the variables, over the labels of `fit`.
        per
            The rise in a number that its estimate is for, as in `table`.
        threshold
            The least probability at which a case is called positive.
        level
            The confidence level of every interval.
        unseen, seen, weights
            As in `evaluate`.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        from mushstat.report import files, findings
        from mushstat.report.sections import compose

        file = files.check_destination(path)
        if not isinstance(title, str | None):
            raise MushstatError(f"title must be text; got {show(title)}.")
        scoring = test, threshold, level, unseen, seen, weights
        found = findings.Findings(
            self._study.relabelled(labels), *scoring, mushstat.__version__, per
        )
        with library_warnings():
            files.write(compose(found, title, sections), file)
        return file


def plot_associations(matrix: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw a matrix from `associations`, or any matrix of values from -1 to 1, as a heat map.

    Parameters
    ----------
    matrix
        Its index labels the rows and its columns the columns. NaN is drawn as a dash.
    ax
        Where to draw. The default is a new pyplot figure, sized to the matrix.

    Returns
    -------
    matplotlib.axes.Axes
    """
    from mushstat.api.plotting import draw_matrix

    return draw_matrix(matrix, ax)
