"""Plots and the report. matplotlib and Jinja2 are imported only when one is asked for."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from mushstat.api.base import Verbs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mushstat.api.result import Fit


class PresentationVerbs(Verbs):
    """The verbs of `Fit` that draw and write."""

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
            - ``"calibration"``: observed against predicted risk.
            - ``"confusion"``: truth against prediction.
            - ``"importance"``: the ``top`` predictors by ``measure``, which is ``"gini"``,
              ``"gini_training"`` or ``"permutation"``.
            - ``"associations"``: ``measure`` is ``"theils_u"`` or ``"cramers_v"``.
            - ``"coefficients"``: odds ratios against reference levels (``variables``, ``level``).
            - ``"proportions"``: the classes' shares at each level (``variables``, ``level``).
            - ``"tree"``: the top ``depth`` levels of splits.
            - ``"history"``: the network's ``metric``, ``"loss"`` or ``"accuracy"``, by epoch.
        ax
            Where to draw. The default is a new pyplot figure, sized to what it shows.
        **options
            The kinds from ``"comparison"`` to ``"importance"`` also take ``new``, ``threshold``,
            ``level``, ``unseen``, ``seen`` and ``weights``, as in `evaluate`.

        Returns
        -------
        matplotlib.axes.Axes
            Save it with ``ax.figure.savefig(path)``.
        """
        from mushstat.api.plotting import draw

        return draw(cast("Fit", self), kind, ax, options)

    def report(
        self,
        path: str | PathLike[str],
        test: Any = None,
        *,
        title: str | None = None,
        threshold: float = 0.5,
        level: float = 0.95,
        unseen: str = "error",
        seen: str = "error",
        weights: Any = None,
    ) -> Path:
        """Write the analysis as one HTML file that needs nothing else to be read or printed.

        Parameters
        ----------
        path
            The file to write. One that exists is replaced only once the report is complete.
        test
            Rows that training never saw. Without them, performance is cross-validated.
        title
            The heading. The default names the response.
        threshold
            The least probability at which a case is called positive.
        level
            The confidence level of every interval.
        unseen
            ``"na"`` leaves out test rows with a level that training never saw.
        seen, weights
            As in `evaluate`.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        from mushstat.api.evidence import Evidence
        from mushstat.api.reporting import write_report

        evidence = Evidence(cast("Fit", self), test, threshold, level, unseen, seen, weights)
        return write_report(evidence, path, title)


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
