"""The verbs that read a model's coefficients, and `anova` for two formulas."""

from typing import Any

import pandas as pd

from mushstat.api.base import Verbs
from mushstat.data.frames import as_frame
from mushstat.design.new_rows import read_rows
from mushstat.design.unseen import check_unseen
from mushstat.errors import MushstatError, check_choice, check_flag, check_share
from mushstat.inference import augmenting, coefficients, diagnostics, random_effects
from mushstat.inference.anova import compare_formulas, term_tests
from mushstat.inference.exporting import is_glm, statsmodels_results
from mushstat.inference.imputed import NO_LIKELIHOOD, study_statistics
from mushstat.inference.sampling import find_estimates, likelihood_model
from mushstat.methods.method import HasCoefficients, HasDummyCoefficients
from mushstat.methods.mixed.regression import MixedRegression
from mushstat.report.regression import (
    deviance_text,
    likelihood_text,
    linear_fit_text,
    mixed_text,
    penalised_text,
    survey_fit_text,
)
from mushstat.resampling.study import Study, Tuned


def regressions_for(study: Study, *others: str) -> str:
    """The likelihood methods that may take the study's response, and `others`, for a remedy."""
    of_classes = ("firth", "ordinal") * (study.table.outcome.width > 1)
    *firsts, last = map(repr, ("glm", *of_classes, *others))
    return f"{', '.join(firsts)} or {last}" if firsts else last


class CoefficientVerbs(Verbs):
    """Coefficients, their tests and intervals, and the risks or means that they give."""

    def coef(self) -> pd.Series | pd.DataFrame:
        """The coefficients, as R's ``coef``.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            By term, on the link's scale: for two classes, the log odds of the positive one. A
            multinomial model has a column for each class, and an ordinal one ends with its cuts.
            An aliased coefficient is NaN. A separated one is infinite, or NaN if its sign is not
            established. The linear methods that take a dummy for each level, such as ``lda``, have
            a coefficient for each.
        """
        values = coefficients.coefficient_values(self._study, self._with_coefficients())
        self._signed(values)  # type: ignore[type-var]
        return values

    def tidy(
        self, exponentiate: bool = False, interval: str = "wald", *, level: float = 0.95
    ) -> pd.DataFrame:
        """The coefficient table, as ``broom::tidy(conf.int = TRUE)``.

        Parameters
        ----------
        exponentiate
            Give the estimate and interval as ratios: of odds under the logit link, and of means or
            rates under the log. The standard error stays that of the logarithm.
        interval
            ``"wald"``, the estimate plus or minus z or t standard errors, or ``"profile"``, the
            values that a likelihood-ratio test does not reject (R's ``confint``).
        level
            The confidence level.

        Returns
        -------
        pandas.DataFrame
            Indexed by term (by class and term if multinomial): ``variable``, ``level``,
            ``estimate``, ``std_error``, ``statistic``, ``p_value``, ``conf_low``, ``conf_high``.
            Standard errors follow `fit`'s ``covariance``. Where a dispersion is estimated, and by
            default with `groups`, the tests are Student's, and ``df`` follows ``statistic``.
            Without a likelihood, all but the estimates are NaN.
        """
        as_ratios = check_flag("exponentiate", exponentiate)
        is_wald = check_choice("interval", interval, ("wald", "profile")) == "wald"
        tuned = self._with_coefficients() if is_wald else self._likelihood("profile intervals")
        if as_ratios:
            self._linear("odds ratios")
            coefficients.check_ratios(self._study.table.outcome)
        level = check_share("level", level)
        table = self._coefficient_table(tuned, interval, level)
        table.attrs["level"] = level
        return self._signed(coefficients.exponentiated(table) if as_ratios else table)

    def confint(self, interval: str = "wald", *, level: float = 0.95) -> pd.DataFrame:
        """The ``conf_low`` and ``conf_high`` of `tidy`.

        The default is Wald's interval. ``interval="profile"`` is R's ``confint`` of a ``glm``. For
        a linear model, both are R's ``confint``.
        """
        self._likelihood("confidence intervals")
        return self._signed(self.tidy(interval=interval, level=level)[["conf_low", "conf_high"]])

    def vcov(self) -> pd.DataFrame:
        """The coefficients' covariance, as R's ``vcov``, of the kind that `fit` was asked for."""
        tuned = self._likelihood("covariance matrix")
        return self._signed(coefficients.covariance_table(self._study, tuned))

    def vif(self) -> pd.DataFrame:
        """Generalised variance inflation, as ``car::vif``.

        Returns
        -------
        pandas.DataFrame
            By term: ``gvif``, ``df``, and ``gvif_adjusted``, which is ``gvif ** (1 / (2 * df))``
            and comparable between terms.
        """
        self._study.refuse_pooled("variance inflation")
        model = likelihood_model(self._likelihood("variance inflation"))
        return self._signed(diagnostics.variance_inflation(model))

    def anova(self) -> pd.DataFrame:
        """A type II test of each term, as ``car::Anova``.

        Returns
        -------
        pandas.DataFrame
            By term: ``statistic``, ``df``, ``p_value``. ``attrs["test"]`` names the test: the
            likelihood ratio, penalised for ``firth``; F where a dispersion is estimated; or under a
            robust covariance Wald's, which with `groups` or a survey design is by default an F
            test too. An F test adds ``df_denominator``.
        """
        return self._signed(term_tests(self._study, self._likelihood("likelihood-ratio tests")))

    def glance(self) -> pd.DataFrame:
        """One row on the whole model, as ``broom::glance``.

        Returns
        -------
        pandas.DataFrame
            ``deviance``, ``aic``, ``bic``, ``nobs``, for classes ``events_per_parameter`` (the
            rarest class's cases over the coefficients other than intercepts), ``log_likelihood``,
            ``n_parameters``, ``df_residual``, ``null_deviance``, ``df_null``. A linear model adds
            ``r_squared``, ``adj_r_squared`` and ``sigma``, with ``attrs["r_squared"]`` set to
            ``"uncentred"`` if it has no intercept. Where they are estimated, ``dispersion``, or
            ``theta`` and ``theta_std_error``, follow. A mixed model has ``icc``, and no null
            deviance or R²; its ``deviance`` is minus twice its log likelihood, REML's if gaussian.
            Under a survey design the degrees of freedom are the design's, and what rests on a
            likelihood, such as ``aic``, is NaN.
        """
        return self._signed(study_statistics(self._study, self._likelihood("deviance")))

    def augment(
        self, new: Any = None, *, threshold: float = 0.5, level: float = 0.95, unseen: str = "error"
    ) -> pd.DataFrame:
        """Rows with the model's predictions beside them, as ``broom::augment``.

        Parameters
        ----------
        new
            The rows. By default, the training rows that were used, with the formula's columns.
        threshold, unseen
            As in `predict`.
        level
            The confidence level.

        Returns
        -------
        pandas.DataFrame
            The rows, then ``predicted``, for classes ``probability``, and for likelihood models
            ``conf_low`` and ``conf_high``; with more than two classes the last three end in
            ``_<class>``. Numbers and counts add the prediction interval, ``pred_low`` and
            ``pred_high``; without a likelihood it needs folds. Without `new`, a likelihood model
            of up to two classes, or of numbers or counts, adds R's ``residual``,
            ``pearson_residual``, ``std_residual``, ``leverage`` and ``cooks_distance``, each for
            one of the row's cases. A name that the rows already have gains an underscore.
        """
        threshold = self._study.table.outcome.check_threshold(threshold)
        level = check_share("level", level)
        check_unseen(unseen)
        if new is None:
            return self._signed(augmenting.augment_training(self._study, threshold, level))
        frame = as_frame(new, "new")
        rows = read_rows(self._study.blueprint, frame, unseen)
        return self._signed(augmenting.augment_new(self._study, frame, rows, threshold, level))

    def variance_components(self) -> pd.DataFrame:
        """How much a mixed model's effects vary between groups, as lme4's ``VarCorr``.

        Returns
        -------
        pandas.DataFrame
            A row for each effect, and for a gaussian model's ``Residual``: ``group``, ``term``,
            ``std_dev``, ``variance``, and the ``correlation`` with the first effect of its random
            term. Correlations with later effects follow, as ``correlation_<term>``.
        """
        return self._signed(random_effects.variance_components(self._mixed("variance components")))

    def random_effects(self) -> pd.DataFrame:
        """How each group of a mixed model differs from the average, as lme4's ``ranef``.

        Returns
        -------
        pandas.DataFrame
            ``group``, ``level``, ``term``, then on the link's scale the ``estimate`` (the
            conditional mode) and its ``std_error``, which takes the model's estimates as known.
        """
        return self._signed(random_effects.random_effects(self._mixed("random effects")))

    def imputations(self) -> list[pd.DataFrame]:
        """The completed tables of a multiple imputation, as mice's ``complete(, "all")``.

        Returns
        -------
        list of pandas.DataFrame
            Each has the rows that were used, with their index, and the columns that the fit read.
            A row with missing values that `weights` counts is repeated, once for each case.
        """
        if (imputations := self._study.imputations) is None:
            raise MushstatError("This fit has no imputations. Fit with na_action='multiple'.")
        if imputations.rows.is_remote:
            raise MushstatError(
                "A Dask frame's rows stay on the cluster, so there are no completed tables. "
                "Fit to data.compute()."
            )
        return list(map(self._study.blueprint.with_dates, imputations.frames()))

    def to_statsmodels(self) -> Any:
        """A ``glm`` as statsmodels' results, without its aliased columns: OLS, WLS or GLM.

        It holds the model matrix, not the formula. To predict for new rows, use `augment`. Counted
        rows are repeated. It has this fit's covariance, and for t tests the least ``df`` of `tidy`.
        """
        n_classes = self._study.table.outcome.width
        if n_classes > 2:
            raise MushstatError(
                f"to_statsmodels needs two classes, and the response has {n_classes}. Use tidy() "
                "and vcov(), or set one class against the rest."
            )
        self._study.refuse_pooled("statsmodels equivalent")
        tuned = self._answering("statsmodels equivalent", is_glm, "'glm'")
        return statsmodels_results(self._study, tuned)

    def _regression_summary(self) -> str | None:
        """The coefficients as R's ``summary`` prints them; None for a method without any."""
        study, tuned = self._study, self._study.selected
        if not isinstance(tuned.model, HasCoefficients):
            return None
        table = coefficients.labelled_terms(study, self.tidy())
        scale = coefficients.describe_scale(study, tuned)
        if not tuned.method.likelihood:
            return penalised_text(table, scale)
        aliased = table.index[likelihood_model(tuned).estimates.aliased].tolist()
        notes, family = coefficients.describe_errors(study, tuned), study.table.outcome.family
        if fit := random_effects.mixed_fit(tuned):
            fixed = likelihood_text(table, scale, aliased, notes, shows_df=True)
            return mixed_text(fit, study.blueprint, fixed, self.glance())
        is_clustered = study.covariance == "robust" and study.blueprint.groups is not None
        shows_df = is_clustered or study.covariance == "design"
        if (is_survey := study.table.cases.design is not None) or family.is_linear:
            test = diagnostics.model_test(find_estimates(study, tuned))
            closing = (survey_fit_text if is_survey else linear_fit_text)(self.glance(), test)
        elif study.imputations:
            closing = NO_LIKELIHOOD
        else:
            closing = deviance_text(self.glance(), family.name)
        return f"{likelihood_text(table, scale, aliased, notes, shows_df)}\n\n{closing}"

    def _coefficient_table(self, tuned: Tuned, interval: str, level: float) -> pd.DataFrame:
        return coefficients.coefficient_table(self._study, tuned, interval, level)

    def _mixed(self, verb: str) -> MixedRegression:
        return random_effects.require_mixed(self._study.selected, verb)

    def _with_coefficients(self) -> Tuned:
        kinds = (HasCoefficients, HasDummyCoefficients)
        others = regressions_for(self._study, "elastic_net")
        return self._answering("coefficients", lambda t: isinstance(t.model, kinds), others)

    def _linear(self, verb: str) -> Tuned:
        others = regressions_for(self._study, "elastic_net")
        return self._answering(verb, lambda t: isinstance(t.model, HasCoefficients), others)

    def _likelihood(self, verb: str) -> Tuned:
        return self._answering(verb, lambda t: t.method.likelihood, regressions_for(self._study))


def anova(small: CoefficientVerbs, big: CoefficientVerbs) -> pd.DataFrame:
    """Test one formula against a larger one, as R's ``anova(small, big)``: by LRT or F.

    Parameters
    ----------
    small, big
        Fits of one likelihood method to the same cases, in either order. The larger must be able
        to fit all that the smaller can, though its terms may be written differently.

    Returns
    -------
    pandas.DataFrame
        One row: ``statistic``, ``df``, ``p_value``, ``deviance_small``, ``deviance_big``.
        ``attrs["test"]`` names the test, which is chosen as in `Fit.anova`. For mixed models it is
        the likelihood ratio, and the p-value of an added variance allows for its boundary at 0.
    """
    for name, fit in (("small", small), ("big", big)):
        if not isinstance(fit, CoefficientVerbs):
            raise MushstatError(f"{name} must be a result of fit(); got {type(fit).__name__}.")
        fit._study.need_rows("anova()")
        fit._likelihood("likelihood-ratio test")
    return big._signed(compare_formulas(small._study, big._study))
