"""Whether a number that enters as a straight line has an effect that bends."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mushstat.arrays import Floats
from mushstat.design.features import Column
from mushstat.design.matrix import term_places
from mushstat.design.predictors import Predictor
from mushstat.design.sizes import MAX_WIDTH
from mushstat.formula.bases import BSpline
from mushstat.formula.syntax import Call
from mushstat.formula.tokens import quote_name
from mushstat.formula.variables import Variable
from mushstat.inference.checks.subject import NO_TEST, Check, Subject, rejected, verdict
from mushstat.inference.contrasts import column_test
from mushstat.inference.grid import ReferenceGrid, argument_of
from mushstat.inference.refitting import refit, with_more
from mushstat.methods.linear.covariance import Test, chi_squared
from mushstat.methods.linear.likelihood import n_blocks
from mushstat.stats.weighted import weighted_quantile

# With more distinct rows than this, one larger model tests every number's linearity.
MOST_ROWS_APART = 20_000


@dataclass(frozen=True)
class _Bends(BSpline):
    """What a natural spline adds to a straight line, which stands in for its last column."""

    @property
    def width(self) -> int:
        return super().width - 1

    def expand(self, x: Floats) -> Floats:
        return super().expand(x)[:, :-1]


def linearity(subject: Subject) -> Iterator[Check]:
    """Wald's test of ``ns(x, 3)`` against ``x``, for each number that enters as one line."""
    study, grid = subject.study, subject.grid
    alone = {own[0].variable: own[0] for own in grid.readers.values() if len(own) == 1}
    numbers = [p for p in alone.values() if p.column.coding is None and len(grid.reads(p)) == 1]
    numbers = [p for p in numbers if not grid.is_averaged(grid.reads(p)[0])]
    is_apart = study.table.features.n_rows <= MOST_ROWS_APART
    if not numbers or not subject.has_time("linearity", len(numbers)):
        return
    bends = {p: found for p in numbers if (found := _bend(grid, p))}
    tests = []
    for batch in [[p] for p in bends] if is_apart else [list(bends)] * bool(bends):
        tests += _bend_tests(subject, [bends[predictor][0] for predictor in batch])
    for (predictor, (_, curve)), test, failed in zip(
        bends.items(), tests, rejected(tests), strict=True
    ):
        variable, typed = grid.reads(predictor)[0], predictor.variable.name
        name = grid.blueprint.label(variable)
        finding, remedy = verdict(test, f"that the effect of {name} bends"), ""
        if failed:
            line = "a straight line" + f" in {typed}" * (argument_of(predictor) != variable)
            finding = f"The effect of {name} is not {line}, so its estimates may mislead."
            remedy = f"Write {curve} in place of {typed}."
        yield Check("linearity", variable, test, failed, finding, remedy)


def _bend(grid: ReferenceGrid, predictor: Predictor) -> tuple[Predictor, str] | None:
    """The predictor that bends a number's line, and the term that a user would write for both."""
    variable, x = predictor.variable, grid.encoded(predictor)[0]
    if len(distinct := np.unique(x)) < 3:
        return None
    typed = quote_name(variable.name) if variable.name in variable.columns else variable.name
    knots, curve = weighted_quantile(x, grid.table.sizes, [1 / 3, 2 / 3]), f"ns({typed}, 3)"
    if len(distinct) <= 4:
        knots, curve = distinct[1:-1], f"factor({typed})"
    elif not distinct[0] < knots[0] < knots[1] < distinct[-1]:
        knots = np.quantile(distinct, [1 / 3, 2 / 3])
        curve = f"ns({typed}, knots=c({knots[0]:.8g}, {knots[1]:.8g}))"
    basis = _Bends((distinct[0], *knots, distinct[-1]), natural=True)
    same = Variable(curve, Call("I", (Call("I", (variable.tree,)),)), variable.columns)
    column = Column(curve, "numeric", 0, origin=predictor.column.origin, coding=basis)
    return Predictor(same, column, predictor.fill, marks_missing=False), curve


def _bend_tests(subject: Subject, bends: list[Predictor]) -> list[Test]:
    study, n_classes = subject.study, subject.study.table.outcome.width
    n_columns = subject.grid.width + 2 * len(bends)
    blocks = n_blocks(subject.model.fit.family) if subject.model else max(n_classes - 1, 1)
    if n_columns * blocks > MAX_WIDTH:
        return [NO_TEST] * len(bends)
    blueprint = with_more(study.blueprint, bends)
    estimates, layout = refit(study, subject.tuned, blueprint), blueprint.layout
    places = dict(zip(layout.terms, (own for _, own in term_places(layout)), strict=True))
    identity, added = np.eye(len(estimates.columns)), range(len(layout.columns))[-len(bends) :]
    tests = [column_test(estimates, identity[places[source,]]) for source in added]
    if subject.model and (fit := subject.model.fit).has_theta and study.covariance == "model":
        # Maximum likelihood finds too little variance in few cases, as it would for a gaussian.
        left = fit.df_residual - sum(test.df for test in tests)
        share = left / fit.n_cases if left > 0 else np.nan
        return [chi_squared(test.statistic * share, test.df, left) for test in tests]
    return tests
