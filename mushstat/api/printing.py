"""`Fit`'s printout and summary."""

from mushstat.api.coefficients import CoefficientVerbs
from mushstat.api.evaluation import EvaluationVerbs
from mushstat.api.importance import ImportanceVerbs
from mushstat.evaluation.heldout import describe_folds
from mushstat.inference.sampling import few_groups_caution
from mushstat.methods.method import HasCautions, HasGini
from mushstat.report import summary as parts
from mushstat.report.text import Block, Summary, Verbatim
from mushstat.resampling.leaderboard import leaderboard

_MOST_CLASSES_TABULATED = 10


class PrintingVerbs(EvaluationVerbs, ImportanceVerbs, CoefficientVerbs):
    """Accounts of a fit, drawn from its other verbs."""

    def summary(self, *, threshold: float = 0.5, level: float = 0.95) -> Summary:
        """The printout, then the predictors, coefficients, performance and importance.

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
        columns = [predictor.column for predictor in study.blueprint.predictors]
        blocks = self._printout()
        if columns:
            kinds = {column.name: column.kind for column in columns}
            blocks.append(parts.predictors(kinds, {c.name: c.levels for c in columns}))
        if regression := self._regression_summary():
            blocks.append(Verbatim(regression))
        if study.folds:
            blocks.append(parts.performance(self.evaluate(threshold=threshold, level=level)))
        if study.folds and len(study.table.outcome.classes) <= _MOST_CLASSES_TABULATED:
            blocks.append(parts.confusion(self.confusion(threshold=threshold)))
        if any(isinstance(tuned.model, HasGini) for tuned in study.tuned):
            blocks += parts.importance(self.importance())
        return Summary.of(blocks)

    def __repr__(self) -> str:
        return str(Summary.of(self._printout()))

    def _repr_html_(self) -> str:
        return Summary.of(self._printout())._repr_html_()

    def _printout(self) -> list[Block]:
        study = self._study
        blueprint, table, model = study.blueprint, study.table, study.selected.model
        outline = parts.Outline(
            formula=blueprint.formula.text,
            cases=dict(zip(table.outcome.classes, table.counts.sum(axis=0).tolist(), strict=True)),
            positive=table.outcome.event,
            n_predictors=len(blueprint.predictors),
            resampling=describe_folds(study) if study.folds else "",
            groups=blueprint.groups,
            notes=blueprint.notes,
        )
        cautions = (
            [each.message for each in model.cautions] if isinstance(model, HasCautions) else []
        )
        if caution := few_groups_caution(study):
            cautions.append(caution)
        return [*parts.heading(outline), *parts.standings(outline, leaderboard(study)), *cautions]
