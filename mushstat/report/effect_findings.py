"""What a likelihood model says of each variable, for the report of an effect study.

All of it comes from the functions behind ``table``, ``effects``, ``check`` and ``tidy``.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mushstat.errors import held_warnings
from mushstat.inference.checks import check_table
from mushstat.inference.coefficients import coefficient_table
from mushstat.inference.effects import effect_table
from mushstat.inference.grid import ReferenceGrid
from mushstat.inference.imputed import study_statistics
from mushstat.inference.regression_table import read_units, regression_table
from mushstat.inference.scales import Scale
from mushstat.inference.values import stratum_values
from mushstat.report import wording
from mushstat.report.sample import Sample
from mushstat.resampling.study import Study, Tuned

GEOMETRIC = Scale("geometric mean ratio", "geometric mean ratios", "geometric mean", True)
SPAN = ["estimate", "conf_low", "conf_high"]
# Adjusted means are tabulated for so many variables, of up to so many levels.
MOST_STANDARDISED, MOST_LEVELS = 12, 20


@dataclass(frozen=True, eq=False)
class EffectFindings:
    """A study's likelihood model, with the confidence level and ``table``'s units.

    A linear model of ``log(y)`` is told in terms of the geometric mean of y, and a model of counts
    with an exposure in terms of rates.
    """

    study: Study
    tuned: Tuned
    sample: Sample
    level: float
    per: Mapping[str, float] | None = None
    is_quick: bool = False

    @cached_property
    def grid(self) -> ReferenceGrid:
        """The model's variables."""
        return ReferenceGrid.of(self.study)

    @property
    def variables(self) -> list[str]:
        """Their names, in the formula's order. One that is only a random slope has no estimate."""
        return [name for name in self.grid.readers if self.grid.terms_of(name)]

    @property
    def adjusted(self) -> str:
        """The word, with a space after it, if there is anything to adjust for."""
        return "adjusted " * (len(self.variables) > 1)

    @property
    def scale(self) -> Scale:
        """That of `table`."""
        return GEOMETRIC if self.sample.logged else self.sample.scale

    @property
    def subject(self) -> str:
        """What `table` compares the odds, rate or mean of."""
        outcome = self.sample.unlogged.shown
        if str(outcome.event).casefold() in ("yes", "true") and not self.sample.has_trials:
            return wording.quoted(outcome.name)
        return wording.subject(outcome, "class" in self.table)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The `regression_table`, with crude estimates where they differ from the adjusted."""
        return self.estimated(self.tuned, crude=bool(self.adjusted))

    def estimated(self, tuned: Tuned, crude: bool = False) -> pd.DataFrame:
        """The lines of `table`, by any fit of the study's formula."""
        frame = self.sample.frame
        units = {
            name: unit
            for name, unit in self.sample.units.items()
            if unit != 1 and len(self.grid.readers.get(name, ())) == 1 and frame[name].nunique() > 2
        }
        units |= read_units(self.grid, self.per)
        table = regression_table(self.study, tuned, crude, units, self.level)
        if self.sample.logged:
            figures = [name for name in map(str, table) if name.removeprefix("crude_") in SPAN]
            with np.errstate(over="ignore"):
                table[figures] = np.exp(table[figures].astype(float))
            table.attrs.update(measure=GEOMETRIC.noun, is_ratio=True)
        return table

    @cached_property
    def lines(self) -> pd.DataFrame:
        """`table`, less the lines that have only a crude estimate."""
        return self.table[self.table["estimate"].notna() | (self.table["note"] != "")]

    @cached_property
    def kinds(self) -> dict[str, str]:
        """By variable: ``levels``, ``points`` along a curve, or a ``slope``."""
        firsts = self.table.drop_duplicates("variable")
        return dict(zip(firsts["variable"], firsts["kind"], strict=True))

    @cached_property
    def ranked(self) -> list[str]:
        """The first variable, which is usually the exposure, then the rest by their p-values."""
        p_values = self.table.groupby("variable", sort=False)["p_term"].first().fillna(0)
        return list(
            dict.fromkeys([*self.variables[:1], *p_values.sort_values(kind="stable").index])
        )

    @cached_property
    def interactions(self) -> dict[tuple[str, ...], float]:
        """Each largest set of variables that interact, with the p-value of its terms."""
        found = {}
        for row in self.lines.to_dict("records"):
            if names := {*dict(row["within"])}:
                key = tuple(name for name in self.variables if name in {row["variable"], *names})
                found[key] = row["p_interaction"]
        return found

    @cached_property
    def checks(self) -> pd.DataFrame:
        """The `check_table`; if `is_quick`, of those checks that a summary makes."""
        return check_table(self.study, self.tuned, quick=self.is_quick)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """The table of ``tidy``."""
        return coefficient_table(self.study, self.tuned, "wald", self.level)

    @cached_property
    def glance(self) -> pd.Series:
        """The row of ``glance``."""
        return study_statistics(self.study, self.tuned).iloc[0]

    @property
    def is_rate(self) -> bool:
        """Whether the offset is the log of an exposure, which no predictor reads."""
        read = {name for offset in self.study.blueprint.formula.offsets for name in offset.columns}
        is_log = self.sample.outcome.family.link.name == "log" and not self.sample.class_sizes.size
        return is_log and bool(read) and not read & set(self.variables)

    @property
    def totals(self) -> tuple[float, float]:
        """Of a rate, the events and the exposure of all the cases, unweighted."""
        table = self.study.population
        events, exposure = table.cases.count @ table.cases.y, table.sizes @ self._exposure
        copies = table.n_cases / self.sample.n_cases  # Each imputation has them all.
        return float(events / copies), float(exposure / copies)

    @cached_property
    def rate_unit(self) -> float:
        """The exposure that rates are per: a power of ten that makes the overall rate 1 or more."""
        if not self.is_rate:
            return 1
        table = self.study.population
        rate = table.cases.represented @ table.cases.y / (table.represented @ self._exposure)
        return float(10 ** max(0, -np.floor(np.log10(rate)))) if rate > 0 else 1

    @property
    def mean_name(self) -> str:
        """What `standardised` gives: a risk, a probability, a rate or a kind of mean."""
        outcome = self.sample.outcome
        if outcome.kind == "classes":
            return "risk" if outcome.width == 2 else "probability"
        return "rate" if self.is_rate else "geometric mean" if self.sample.logged else "mean"

    @property
    def quantity(self) -> str:
        """`mean_name`, with what it is of."""
        outcome = self.sample.unlogged.shown
        of = f"each class of {outcome.name}" if outcome.width > 2 else self.subject
        if self.is_rate:
            units = "unit" if self.rate_unit == 1 else f"{self.rate_unit:,.0f} units"
            of += f" per {units} of {self.sample.exposure}"
        return f"{self.mean_name} of {of}"

    @cached_property
    def means(self) -> dict[str, pd.DataFrame]:
        """`standardised` at the leading factors' levels; without any, at numbers' quartiles."""
        sizes = self.table.groupby("variable")["value"].nunique()
        ranked = [n for n in self.ranked if self.kinds[n] == "levels" and sizes[n] <= MOST_LEVELS]
        numbers = [] if ranked else [n for n in self.ranked if self.kinds[n] != "levels"]
        chosen = [*ranked, *numbers][:MOST_STANDARDISED]
        at = {name: stratum_values(self.grid, name).values for name in chosen if name in numbers}
        tables = {n: self.standardised(n, at.get(n)) for n in self.variables if n in chosen}
        return {name: _reference_first(table) for name, table in tables.items()}

    def standardised(
        self, name: str, at: Any = None, by: tuple[str, ...] = (), n_steps: int = 10
    ) -> pd.DataFrame:
        """The table of ``effects``, in terms of `quantity`."""
        study = self._per_exposure if self.is_rate else self.study
        # What cannot be estimated is a dash here, and has a caution of its own.
        with held_warnings():
            table = effect_table(study, self.tuned, name, at, self.level, by, n_steps)
        if self.sample.logged:
            means, ends = ["mean", "conf_low", "conf_high"], ("", "_low", "_high")
            table[means] = np.exp(table[means])
            for end in ends:
                table[f"ratio{end}"] = np.exp(table.pop(f"difference{end}"))
        return table

    @property
    def _exposure(self) -> Any:
        return np.exp(self.study.population.features.offset)  # type: ignore[arg-type]

    @cached_property
    def _per_exposure(self) -> Study:
        """The study with exposures that average `rate_unit`, so that its means are rates."""
        table, mean = self.study.population, np.average(self._exposure, weights=self.grid.weights)
        features = replace(table.features, offset=np.log(self.rate_unit * self._exposure / mean))
        return replace(self.study, table=replace(table, features=features), imputations=None)


def by_class(lines: pd.DataFrame) -> dict[Any, pd.DataFrame]:
    """The lines of each class of a multinomial model; those of any other, under None."""
    return dict(iter(lines.groupby("class", sort=False))) if "class" in lines else {None: lines}


def _reference_first(table: pd.DataFrame) -> pd.DataFrame:
    """A table of ``effects``, with a factor's reference at the top of each class's rows."""
    if table.attrs["is_curve"]:
        return table
    is_other = table.index.get_level_values(-1) != table.attrs["reference"]
    classes = pd.factorize(table.index.get_level_values(0))[0] * (table.index.nlevels > 1)
    return table.iloc[np.lexsort((is_other, classes))]
