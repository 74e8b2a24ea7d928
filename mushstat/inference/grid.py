"""The reference grid: the user's variables set to chosen values, and encoded as in training.

A contrast reads `mean_rows`, which averages the model matrix as in Searle, Speed and Milliken
(1980) and Lenth's emmeans. A standardised mean reads `case_matrices`, which keeps each case.
Only the terms that read a variable are built again, so the work does not grow with the others.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from mushstat.arrays import Array, Bools, Floats, Ints
from mushstat.data.columns import Columns, is_factor, take_rows, where_missing
from mushstat.data.distinct import Distinct, distinct_rows
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import CaseTable
from mushstat.design.features import Features, Layout
from mushstat.design.matrix import ModelMatrix, model_matrix, random_terms, term_matrix, term_places
from mushstat.design.predictors import Predictor
from mushstat.errors import MushstatError, did_you_mean, listing, show
from mushstat.formula.expressions import Interpreter
from mushstat.formula.syntax import Call
from mushstat.formula.variables import Variable
from mushstat.resampling.study import Study

#: A value for each of some variables. None is a missing value.
Setting: TypeAlias = Mapping[str, Hashable]


class Term(NamedTuple):
    """A term of the layout, its `places` in the model matrix, and the variables that it reads."""

    sources: tuple[int, ...]
    all_levels: tuple[bool, ...]
    places: slice
    variables: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ReferenceGrid:
    """A model's variables, over the distinct rows of its training cases.

    Attributes
    ----------
    columns
        Each variable's values.
    weights
        How much of the population each row stands for.
    derived
        The names of predictors that count as variables, such as ``I(weight / height^2)``.
    """

    blueprint: Blueprint
    table: CaseTable
    columns: Columns
    weights: Floats
    derived: Mapping[Variable, str]

    @classmethod
    def of(cls, study: Study, asked: Sequence[object] | None = None) -> Self:
        """A study's grid.

        A predictor that combines columns which no other reads is a variable, as is the only one to
        read a part of a date, such as ``month(d)``: unless only other variables are `asked` for.
        """
        blueprint, table = study.blueprint, study.population
        columns = {name: table.frame[name] for name in blueprint.covariates}
        names = {each for each in asked or () if isinstance(each, str)}
        n_readers = Counter(name for p in blueprint.predictors for name in p.variable.columns)
        n_parts = Counter(part for p in blueprint.predictors for part in _date_parts(p.variable))
        derived = {}
        for predictor in blueprint.predictors:
            variable = predictor.variable
            is_whole = len(variable.columns) > 1 and all(
                n_readers[c] == 1 for c in variable.columns
            )
            own = _date_parts(variable)
            if is_whole or (own and all(n_parts[part] == 1 for part in own)):
                name = argument_of(predictor)
                if asked is None or names & {name, variable.name}:
                    derived[variable] = variable.name if name in columns else name
        interpreter = Interpreter(columns, blueprint.learnt)
        columns = columns | {name: interpreter.evaluate(v).values for v, name in derived.items()}
        return cls(blueprint, table, columns, population_weights(study), derived)

    @cached_property
    def readers(self) -> dict[str, list[Predictor]]:
        """The variables in the formula's order, each with the predictors that read it."""
        readers: dict[str, list[Predictor]] = {}
        for predictor in self.blueprint.predictors:
            for name in self.reads(predictor):
                readers.setdefault(name, []).append(predictor)
        return readers

    @cached_property
    def terms(self) -> list[Term]:
        """The layout's."""
        layout, predictors = self.blueprint.layout, self.blueprint.predictors
        terms = []
        for sources, (all_levels, places) in zip(layout.terms, term_places(layout), strict=True):
            own = (predictors[layout.columns[source].predictor] for source in sources)
            names = dict.fromkeys(name for predictor in own for name in self.reads(predictor))
            terms.append(Term(sources, all_levels, places, tuple(names)))
        return terms

    @property
    def width(self) -> int:
        """That of the model matrix."""
        return int(self.terms[-1].places.stop if self.terms else self.blueprint.layout.intercept)

    def reads(self, predictor: Predictor) -> tuple[str, ...]:
        """The variables of a predictor."""
        variable = predictor.variable
        return (self.derived[variable],) if variable in self.derived else variable.columns

    def terms_of(self, *names: str) -> list[Term]:
        """The terms that read all of these variables."""
        return [t for t in self._terms_by_variable[names[0]] if {*names} <= {*t.variables}]

    def encoded(self, predictor: Predictor) -> tuple[Array, ...]:
        """A predictor's training features: its own column, then any indicator."""
        return self._encode(predictor, self.columns)[0]

    def find(self, variable: object, argument: str, *, offsets: bool = False) -> str:
        """The variable that the user named, as itself or as a predictor such as ``log(x)``."""
        known = {p.variable.name: self.reads(p) for p in self.blueprint.predictors}
        names = list(self.columns if offsets else self.readers)
        if isinstance(variable, str) and variable in names:
            return variable
        if isinstance(variable, str) and len(known.get(variable, ())) == 1:
            return known[variable][0]
        raise MushstatError(
            f"{argument} needs a column that the model reads "
            f"({listing(names, 12) or 'it reads none'}); got {show(variable)}."
            + did_you_mean(variable, names)
        )

    def is_averaged(self, name: str) -> bool:
        """Whether `mean_rows` averages over a variable's values, as it does over a factor's."""
        column = self.columns[name]
        if is_factor(column) or any(is_grouping(p) for p in self.readers[name]):
            return True
        return bool(column.dropna().isin([column.min(), column.max()]).all())

    def mean_rows(self, name: str, settings: Sequence[Setting]) -> Floats:
        """For each setting, the mean row of the model matrix, in the terms that read `name`.

        Other factors are averaged in the proportions that their combinations have among all the
        cases, and other numbers are held at their means. The settings name the same variables.
        """
        rows, n_set = np.zeros((len(settings), self.width)), len(settings)
        chosen = self._as_columns(settings)
        for term in self.terms_of(name):
            others, weights = self._population([v for v in term.variables if v not in chosen])
            setting, other = np.divmod(np.arange(n_set * len(weights)), len(weights))
            x, scorable = self._term(
                term, {**take_rows(chosen, setting), **take_rows(others, other)}
            )
            shares = (weights[other] * scorable).reshape(n_set, -1)
            shares /= shares.sum(axis=1, keepdims=True)
            mixer = sparse.csr_array((shares.ravel(), (setting, np.arange(len(setting)))))
            rows[:, term.places] = x.mix(mixer).dense()
        return rows

    def case_features(self, setting: Setting) -> tuple[Features, Bools]:
        """The training rows with the `setting` in place, and which of them can be scored."""
        features = self.table.features
        values, scorable = list(features.values), np.ones(len(self.weights), dtype=bool)
        for predictor in {p.variable: p for n in setting for p in self.readers.get(n, ())}.values():
            columns, place = self._with(setting, self.reads(predictor))
            arrays, is_known = self._encode(predictor, columns)
            first = self._first_column[predictor.variable]
            values[first : first + len(arrays)] = [array[place] for array in arrays]
            scorable &= is_known[place]
        offset = self._offset(setting)
        return replace(features, values=tuple(values), offset=offset), scorable

    def case_matrices(self, settings: Sequence[Setting]) -> Iterator[tuple[ModelMatrix, Bools]]:
        """The model matrix of `case_features`, for settings that name the same variables."""
        x = model_matrix(self.table.features)
        terms = [term for term in self.terms if settings[0].keys() & term.variables]
        is_kept = np.ones(x.width)
        for term in terms:
            is_kept[term.places] = 0
        kept = x.coding @ sparse.diags_array(is_kept)
        for setting in settings:
            bases, codings, shared = [x.basis], [], np.zeros(x.width)
            scorable = np.ones(len(self.weights), dtype=bool)
            for term in terms:
                columns, place = self._with(setting, term.variables)
                own, is_known = self._term(term, columns)
                scorable &= is_known[place]
                if own.n_rows == 1:
                    shared[term.places] = own.dense()[0]
                else:
                    bases.append(own.basis[place])
                    to_places = sparse.eye_array(own.width, x.width, k=term.places.start)
                    codings.append(own.coding @ to_places)
            # What all rows share goes to the basis's column of ones, which needs no pass over them.
            ones = sparse.eye_array(kept.shape[0], 1) @ sparse.csr_array(shared[None])
            basis = sparse.hstack(bases, "csr") if codings else x.basis
            coding = sparse.vstack([kept + ones, *codings], "csr")
            offset = self._offset(setting)
            random = x.random
            if any(term.terms for term in x.layout.random):
                features, is_known = self.case_features(setting)
                random, scorable = tuple(random_terms(features)), scorable & is_known
            yield replace(x, basis=basis, coding=coding, offset=offset, random=random), scorable

    @cached_property
    def _terms_by_variable(self) -> dict[str, list[Term]]:
        terms: dict[str, list[Term]] = {name: [] for name in self.readers}
        for term in self.terms:
            for name in term.variables:
                terms[name].append(term)
        return terms

    @cached_property
    def _first_column(self) -> dict[Variable, int]:
        predictors = self.blueprint.predictors
        starts = np.cumsum([0, *(len(predictor.columns) for predictor in predictors)]).tolist()
        return {predictor.variable: at for predictor, at in zip(predictors, starts, strict=False)}

    @cached_property
    def _combinations(self) -> dict[tuple[str, ...], tuple[Columns, Distinct]]:
        return {}

    def _distinct(self, names: Sequence[str]) -> tuple[Columns, Distinct]:
        """The combinations that these variables have, and each row's."""
        if (key := tuple(names)) not in self._combinations:
            columns = {name: self.columns[name] for name in names}
            distinct = distinct_rows(columns.values(), len(self.weights))
            self._combinations[key] = take_rows(columns, distinct.example), distinct
        return self._combinations[key]

    def _population(self, names: Sequence[str]) -> tuple[Columns, Floats]:
        """The combinations of these variables that `mean_rows` averages over, and their weights."""
        columns, distinct = self._distinct([name for name in names if self.is_averaged(name)])
        held = {}
        for name in set(names) - columns.keys():
            is_known = ~where_missing(self.columns[name])
            mean = np.average(self.columns[name][is_known], weights=self.weights[is_known])
            held[name] = pd.Series(np.full(len(distinct.example), mean), name=name)
        return {**columns, **held}, np.bincount(distinct.position, self.weights) * 1.0

    def _as_columns(self, settings: Sequence[Setting]) -> Columns:
        return {
            name: pd.Series([each[name] for each in settings], None, self.columns[name].dtype, name)
            for name in settings[0]
        }

    def _with(self, setting: Setting, names: Collection[str]) -> tuple[Columns, Ints]:
        """Columns with the `setting` in place, and each row's place in them."""
        others, distinct = self._distinct([name for name in names if name not in setting])
        chosen = take_rows(self._as_columns([setting]), np.zeros_like(distinct.example))
        return {**others, **chosen}, distinct.position

    def _offset(self, setting: Setting) -> Floats | None:
        offsets, offset = self.blueprint.formula.offsets, self.table.features.offset
        names = {name for variable in offsets for name in variable.columns}
        if offset is None or not names & setting.keys():
            return offset
        columns, place = self._with(setting, names)
        interpreter = Interpreter(columns, self.blueprint.learnt)
        return np.asarray(sum(interpreter.evaluate(v).values.to_numpy()[place] for v in offsets))

    def _encode(self, predictor: Predictor, columns: Columns) -> tuple[tuple[Array, ...], Bools]:
        variable = predictor.variable
        if variable in self.derived:
            values = columns[self.derived[variable]]
        else:
            values = Interpreter(columns, self.blueprint.learnt).evaluate(variable).values
        encoded = predictor.encode(values)
        return encoded.values, ~(encoded.unfilled | encoded.unseen)

    def _term(self, term: Term, columns: Columns) -> tuple[ModelMatrix, Bools]:
        own = tuple(self.blueprint.layout.columns[source] for source in term.sources)
        encoded = [self._encode(self.blueprint.predictors[c.predictor], columns) for c in own]
        values = tuple(e[0][c.is_indicator] for e, c in zip(encoded, own, strict=True))
        features = Features(Layout(own, (tuple(range(len(own))),)), values, len(values[0]))
        return term_matrix(features, term.all_levels), np.all([e[1] for e in encoded], axis=0)


def _date_parts(variable: Variable) -> set[Call]:
    return {call for call in variable.calls if call.function in ("year", "month", "weekday")}


def population_weights(study: Study) -> Floats:
    """The weight of each distinct row in an average over cases. Precisions do not count."""
    return study.population.represented


def is_grouping(predictor: Predictor) -> bool:
    """Whether it is a factor other than a condition, as ``factor(x)`` is and ``I(x > 3)`` isn't."""
    return bool(predictor.column.levels) and not isinstance(predictor.column.levels[0], bool)


def argument_of(predictor: Predictor) -> str:
    """What ``I()`` or a basis is applied to, as it was typed; else the predictor's name."""
    name, column = predictor.variable.name, predictor.column
    if name in predictor.variable.columns:
        return name
    if not (name.startswith("I(") or (column.coding and not column.levels)):
        return name
    start, depth = name.index("(") + 1, 0
    for end, character in enumerate(name[start:], start):
        if character in ",)" and not depth:
            return name[start:end].strip()
        depth += (character in "([") - (character in ")]")
    return name
