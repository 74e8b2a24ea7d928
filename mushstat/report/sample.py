"""The training cases, as a reader is shown them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mushstat.data.columns import is_factor, read_labels
from mushstat.descriptive.associations import association_table
from mushstat.descriptive.levels import Responses, level_table
from mushstat.descriptive.quality import quality_table
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import CaseTable
from mushstat.design.features import Column
from mushstat.design.new_rows import screen_inputs
from mushstat.formatting import percent, summary_formats
from mushstat.formula.naming import spell
from mushstat.formula.syntax import Call, Name
from mushstat.formula.variables import Variable
from mushstat.imputation.imputations import Imputations
from mushstat.inference.scales import Scale, scale_of
from mushstat.outcomes.classes import Classes, Trials
from mushstat.outcomes.outcome import Outcome
from mushstat.report.wording import counted, quoted, series, subject
from mushstat.resampling.study import Study
from mushstat.stats.weighted import weighted_mean, weighted_quantile, weighted_sd

# A rise of 1 is lost in a greater standard deviation.
GREATEST_SPREAD = 100
MOST_CLASSES_NAMED = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """The cases, and the blueprint that says how they were read and what to call them.

    With `imputations`, `table` has only what was observed, in the cases that have a response.
    """

    blueprint: Blueprint
    table: CaseTable
    imputations: Imputations | None = None

    @classmethod
    def of(cls, study: Study) -> Self:
        """A study's."""
        imputations = study.imputations
        table = imputations.observed_cases() if imputations else study.table
        return cls(study.blueprint, table, imputations)

    @property
    def n_imputed(self) -> int:
        """The cases whose response was imputed."""
        imputations = self.imputations
        name = imputations and imputations.response_column
        return int(imputations.gaps[name].sum()) if imputations and name else 0

    @property
    def outcome(self) -> Outcome:
        """The response."""
        return self.table.outcome

    @property
    def n_cases(self) -> int:
        """The number of cases, weights included."""
        return self.table.n_cases + self.n_imputed

    @property
    def class_sizes(self) -> pd.Series:
        """The cases of each class; empty for a number."""
        if not isinstance(self.outcome, Classes):
            return pd.Series(dtype=int)
        classes = pd.Index(self.outcome.classes, tupleize_cols=False)
        return pd.Series(self.table.counts.sum(axis=0), classes)

    @property
    def class_shares(self) -> pd.Series:
        """Each class's share of the cases, weighted."""
        cases = self.table.cases
        totals = np.bincount(cases.y, cases.represented, self.outcome.width)
        return pd.Series(totals / totals.sum(), self.class_sizes.index)

    @property
    def is_weighted(self) -> bool:
        """Whether there are sampling weights."""
        return self.table.cases.sampling_weight is not None

    def design_notes(self) -> list[str]:
        """Sentences on the survey design, if there is one."""
        if not (design := (self.table.binomial_rows or self.table.cases).design):
            return []
        weights, strata, groups = (n and self.label(n) for n in self.blueprint.survey_columns)
        noun = "strata" if design.n_strata > 1 else "stratum"
        sources = [
            groups and f"{counted(design.n_units, 'sampling unit')} ({groups})",
            strata and f"{design.n_strata:,} {noun} ({strata})",
        ]
        source = " in ".join(filter(None, sources))
        notes = [f"The cases come from {source}."] if source else []
        if weights:
            notes.append(
                f"Estimates, scores, shares and means are weighted by {weights}; counts are of "
                "real cases."
            )
        return notes

    def label(self, name: object) -> str:
        """What a reader is to call a variable or a term. All that is shown passes through here."""
        return self.blueprint.label(name)

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` with labels in its column ``variable``, or else in its index's first level."""
        if "variable" in table and not isinstance(table.index, pd.MultiIndex):
            return table.assign(variable=table["variable"].map(self.label))
        return table.rename(index=self.label, level=0)

    @property
    def notes(self) -> list[str]:
        """What was left out or filled, and what the screening doubts."""
        return [self.blueprint.labelled(note) for note in self.blueprint.notes]

    @property
    def shown(self) -> Outcome:
        """The outcome under its label."""
        return replace(self.outcome, name=self.label(self.outcome.name))

    @property
    def scale(self) -> Scale:
        """That of a linear model's coefficients."""
        return scale_of(self.outcome)

    @property
    def is_natural_log(self) -> bool:
        """Whether the response is ``log(...)``."""
        tree = getattr(self.blueprint.formula.response, "tree", None)
        return isinstance(tree, Call) and (tree.function, len(tree.given), tree.named) == (
            "log",
            1,
            (),
        )

    @property
    def logged(self) -> str:
        """The column y, if the model is linear in ``log(y)``; else empty."""
        match self.blueprint.formula.response:
            case Variable(tree=Call("log", [Name(column)], [])) if self.outcome.family.is_linear:
                return column
        return ""

    @cached_property
    def unlogged(self) -> "Sample":
        """The same cases, with the response as it was measured if it is `logged`."""
        if not self.logged:
            return self
        cases = replace(self.table.cases, y=np.exp(self.table.cases.y))
        outcome = replace(self.outcome, name=self.logged)
        return replace(self, table=replace(self.table, cases=cases, outcome=outcome))

    @property
    def has_trials(self) -> bool:
        """Whether each row of the data counts events out of trials."""
        return isinstance(self.outcome, Trials)

    @property
    def unit(self) -> str:
        """What `n_cases` counts."""
        return "trial" if self.has_trials else "case"

    def spelt(self, expression: str) -> str:
        """An expression of the formula language, with labels for its columns."""
        return spell(expression, self.blueprint.labels)

    @property
    def exposure(self) -> str:
        """What the offset is the logarithm of."""
        match self.blueprint.formula.offsets:
            case [Variable(tree=Call(_, [Call("log", [_], [])]))] if self.offset.startswith("log("):
                return self.offset[4:-1]
        return f"exp({self.offset})"

    @property
    def offset(self) -> str:
        """The formula's offsets; empty without any."""
        typed = (variable.name for variable in self.blueprint.formula.offsets)
        return " + ".join(self.label(name).partition("(")[2][:-1].strip() for name in typed)

    @property
    def guess(self) -> str:
        """What a model of numbers has to beat."""
        return "predicting from the offset alone" if self.offset else "predicting the mean"

    def scale_notes(self) -> list[str]:
        """Sentences on a transformed response and on an offset."""
        notes, response = [], self.blueprint.formula.response
        if self.outcome.kind != "classes" and response and isinstance(response.tree, Call):
            scale = "the log scale" if response.tree.function.startswith("log") else "that scale"
            notes.append(
                f"The response is {self.shown.name}, so predictions and their errors are on "
                f"{scale}, not in the units of {series(map(self.label, response.columns))}."
            )
        if self.offset:
            notes.append(f"The offset is {self.offset}, and every prediction includes it.")
        return notes

    def spread(self) -> dict[str, str]:
        """A numeric response's ``mean``, ``sd``, ``median``, ``least`` and ``greatest``."""
        y, counts = self.table.cases.y, self.table.cases.represented
        sd, (q1, median, q3) = (
            weighted_sd(y, counts),
            weighted_quantile(y, counts, [0.25, 0.5, 0.75]),
        )
        moment, quantile = summary_formats(y, sd, q3 - q1)
        moments = {"mean": moment(weighted_mean(y, counts)), "sd": moment(sd)}
        values = {"median": median, "least": y.min(), "greatest": y.max()}
        return moments | {name: quantile(value) for name, value in values.items()}

    def balance(self) -> str:
        """A sentence on the response's distribution."""
        known = f"The outcome is known in {self.table.n_cases:,}. " * bool(self.n_imputed)
        return known + self._balance()

    def _balance(self) -> str:
        if self.outcome.kind != "classes":
            lead = "Weighted, the" if self.is_weighted else "The"
            text = " outcome has a mean of {mean} (SD {sd}) and a median of {median}, and runs "
            return (lead + text + "from {least} to {greatest}.").format(**self.spread())
        sizes = self.class_sizes
        if len(sizes) > MOST_CLASSES_NAMED:
            spread = f"{min(sizes):,}" + f" to {max(sizes):,}" * bool(min(sizes) < max(sizes))
            return f"The {len(sizes):,} classes have {spread} cases each."
        cells, weighted = self.class_cells(), "; shares are weighted" * self.is_weighted
        if self.has_trials:
            return f"Among them were {cells[self.outcome.event_output or 0]} events{weighted}."
        classes = (f"{quoted(c)} in {cell}" for c, cell in zip(sizes.index, cells, strict=True))
        return f"Among them, the outcome is {series(classes)}{weighted}."

    def class_cells(self) -> list[str]:
        """Each class's real cases, with its weighted share."""
        cells = zip(self.class_sizes, self.class_shares, strict=True)
        return [f"{n:,} ({percent(share)})" for n, share in cells]

    def count(self, part: int) -> str:
        """Some of the cases, with their share."""
        return f"{part:,} ({percent(part / self.table.n_cases)})" if part else "0"

    @property
    def predictors(self) -> list[Column]:
        """How each was read."""
        return [predictor.column for predictor in self.blueprint.predictors]

    @property
    def has_interactions(self) -> bool:
        """Whether a term joins predictors."""
        return any(len(term) > 1 for term in self.blueprint.layout.terms)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The response and the predictors, with a row for each line of the table's cases."""
        return self.blueprint.model_frame(self.table)

    @cached_property
    def measured(self) -> pd.DataFrame:
        """`frame`, with the data's own columns in place of what the formula made of them.

        A column that the formula only declares a factor, as ``factor(race)`` does, is one here.
        A date is its year.
        """
        blueprint, table = self.blueprint, self.table
        columns = (
            table.frame[list(blueprint.covariates)].iloc[table.cases.row].reset_index(drop=True)
        )
        for predictor in blueprint.predictors:
            made, sources = self.frame[predictor.variable.name], predictor.variable.columns
            if is_factor(made) and len(sources) == 1:
                given = columns[sources[0]].astype(object)
                if (made.astype(object).eq(given) | given.isna()).all():
                    columns[sources[0]] = made
        for name in blueprint.covariates:
            if (dates := blueprint.dates(name)) and not dates.are_durations:
                columns[name] = read_labels(pd.Series(dates.clock(columns[name].to_numpy()).year))
        return columns.assign(**{self.outcome.name: self.frame[self.outcome.name]})

    @cached_property
    def missing(self) -> pd.Series:
        """The cases that have no value, by predictor."""
        return pd.Series(self.table.cases.count @ self.frame.isna().to_numpy(), self.frame.columns)

    @cached_property
    def quality(self) -> pd.DataFrame:
        """The table of ``quality``, with what the columns behind the predictors give to suspect."""
        table = self.table
        inputs = {name: table.frame[name] for name in self.blueprint.inputs}
        suspected = list(screen_inputs(self.blueprint, inputs, table.sizes))
        return quality_table(self.frame, table.cases.count, self.outcome.name, suspected)

    @cached_property
    def units(self) -> dict[str, float]:
        """A readable rise for each number in no interaction, whose row would have to share it.

        It is 1, unless that is lost in the spread or exceeds the range; then a power of ten.
        """
        layout, units = self.blueprint.layout, {}
        interacting = {s for term in layout.terms if len(term) > 1 for s in term}
        for position, column in enumerate(layout.columns):
            if column.coding is None and position not in interacting:
                values = self.frame[column.name].dropna().astype(float)
                counts = self.table.cases.count[values.index]
                spread = np.sqrt(np.cov(values, fweights=counts, ddof=0))
                is_awkward = spread > GREATEST_SPREAD or 0 < np.ptp(values) < 1
                units[column.name] = float(10 ** np.floor(np.log10(spread))) if is_awkward else 1
        return units

    def associations(self, names: Iterable[str], measure: str = "theils_u") -> pd.DataFrame:
        """The association matrix of these variables, under their labels."""
        frame = self.frame[list(names)].rename(columns=self.label)
        return association_table(frame, self.table.cases.count, measure)

    def by_level(self, names: Sequence[str], level: float) -> pd.DataFrame:
        """The response at each level of these predictors."""
        return level_table(self.frame[list(names)], Responses.of(self.table), level)

    @property
    def summarised(self) -> str:
        """What `by_level` gives for each level."""
        outcome, link = self.shown, self.outcome.family.link.name
        if outcome.kind == "classes":
            return (
                "share of each class" if outcome.event is None else f"share with {subject(outcome)}"
            )
        if not self.offset or link not in ("log", "identity"):
            return f"mean {outcome.name}"
        if link == "identity":
            return f"mean {outcome.name}, less {self.offset}"
        return f"rate of {outcome.name} per unit of {self.exposure}"
