"""The verbs that say what affects an outcome, in terms of the user's own variables."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mushstat.api.coefficients import CoefficientVerbs
from mushstat.errors import check_flag, check_share
from mushstat.inference.checks import check_table
from mushstat.inference.contrasts import contrast_table
from mushstat.inference.effects import effect_table
from mushstat.inference.regression_table import regression_table
from mushstat.report.regression_table import as_numbers, as_text


class EffectVerbs(CoefficientVerbs):
    """The regression table, contrasts, standardised risks and means, and checks of the model."""

    def table(
        self,
        crude: bool = False,
        per: Mapping[str, float] | None = None,
        formatted: bool = True,
        *,
        labels: Mapping[str, str] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """The regression table of a paper, as ``gtsummary::tbl_regression``.

        A factor's levels are set against its reference, whatever its contrasts. A number in a
        spline, polynomial or transform is shown at stated values, against its median. A variable
        in an interaction is shown within each level of its partner.

        Parameters
        ----------
        crude
            Add the estimates of a model with each variable alone, on the same cases.
        per
            The rise in a number that its estimate is for: ``{"age": 10}``.
        formatted
            Give text to print or export, rather than numbers.
        labels
            Text for the names of variables in a formatted table, over the fit's own.
        level
            The confidence level.

        Returns
        -------
        pandas.DataFrame
            By variable and level (by class first, if multinomial), reference rows included: ``n``,
            ``events``, ``estimate``, ``conf_low``, ``conf_high``, ``p_value``, and ``p_term``,
            Wald's test of all the variable's terms. With `crude`, ``crude_estimate`` and so on;
            with an interaction, ``p_interaction``. Estimates are ratios under a logit or log
            link, and otherwise differences; ``attrs["measure"]`` names them.
        """
        is_crude, is_text = check_flag("crude", crude), check_flag("formatted", formatted)
        study = self._study.relabelled(labels)
        tuned, level = self._likelihood("regression table"), check_share("level", level)
        table = regression_table(study, tuned, is_crude, per, level)
        shown = {name: study.blueprint.label(name) for name in table["variable"]}
        return self._signed(as_text(table, shown) if is_text else as_numbers(table))

    def contrasts(
        self,
        variable: str,
        by: Any = None,
        pairs: bool = False,
        *,
        at: Any = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Each level of a variable against the reference, as ``emmeans::contrast``.

        On the link's scale, other factors are averaged in the proportions that they have among
        the cases (``weights = "proportional"``), and other numbers are held at their means.

        Parameters
        ----------
        variable
            A column that the formula reads. A number is compared as in `table`.
        by
            A variable, or a list, within each of whose levels to compare. A number with more
            than five values is set to its quartiles.
        pairs
            Compare every level with each earlier one.
        at
            The levels or values to compare, the reference first.
        level
            The confidence level.

        Returns
        -------
        pandas.DataFrame
            ``class`` if multinomial, a column for each of `by`, then ``level``, ``reference``,
            ``estimate``, ``conf_low``, ``conf_high``, ``p_value`` and ``p_adjusted``, on `table`'s
            scale. Intervals are unadjusted. ``p_adjusted`` is Holm's, within each level of `by`.
        """
        pairs, level = check_flag("pairs", pairs), check_share("level", level)
        tuned = self._likelihood("contrasts")
        return self._signed(contrast_table(self._study, tuned, variable, by, pairs, at, level))

    def effects(
        self, variable: str, at: Any = None, by: Any = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """The standardised risk or mean at each value of a variable: "30% against 11%".

        It is the mean prediction over the training cases, with every case set to that value, as
        R's ``marginaleffects::avg_predictions(variables = )``.

        Parameters
        ----------
        variable
            A column that the formula reads.
        at
            The values, the reference first. By default a factor's levels, or a number's values if
            it has at most ten. Otherwise about 15 that span its range, against its median.
        by
            A variable, or a list, to which every case is set as well, so that its levels too are
            compared in the same cases. A number with more than five values is set to its quartiles.
        level
            The confidence level.

        Returns
        -------
        pandas.DataFrame
            By value, after the class if there are more than two and after `by`: ``risk`` (``mean``
            for numbers and counts), ``conf_low``, ``conf_high``, then ``difference`` and ``ratio``
            against ``attrs["reference"]``, each with its ``_low`` and ``_high``. Intervals are NaN
            without a likelihood.
        """
        study, level = self._study, check_share("level", level)
        return self._signed(effect_table(study, study.selected, variable, at, level, by))

    def check(self) -> pd.DataFrame:
        """Test the model's assumptions.

        Returns
        -------
        pandas.DataFrame
            A row for each that applies: ``check`` (``proportional_odds``, ``dispersion``,
            ``linearity``, ``equal_variance``, ``influence`` or ``singular``), ``variable`` (empty
            for the whole model), ``statistic``, ``df``, ``p_value``, ``detail``, which gives the
            remedy, and ``failed``, which allows for the number of variables that were tested.
        """
        table = check_table(self._study, self._likelihood("checks of assumptions"))
        del table["finding"], table["remedy"], table.attrs["skipped"]
        return self._signed(table)
