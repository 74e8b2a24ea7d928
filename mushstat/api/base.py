"""What every group of `Fit`'s verbs stands on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd

from mushstat.api.pickling import Versioned
from mushstat.errors import MushstatError
from mushstat.outcomes.classes import Classes
from mushstat.resampling.study import Study, Tuned

Table = TypeVar("Table", pd.DataFrame, pd.Series)


@dataclass(frozen=True, eq=False, repr=False)
class Verbs(Versioned):
    """Holds the study. Each subclass adds the verbs of one topic, and `Fit` joins them."""

    _study: Study

    def _answering(self, verb: str, can_answer: Callable[[Tuned], bool], others: str) -> Tuned:
        return answering(self._study, verb, can_answer, others)

    def _signed(self, table: Table, source: Tuned | None = None) -> Table:
        """`table`, with its method, the positive class and any labels in its ``attrs``."""
        table.attrs["method"] = (source or self._study.selected).method.name
        table.attrs["positive"] = self._study.table.outcome.event
        if labels := self._study.blueprint.all_labels:
            table.attrs.setdefault("labels", labels)
        return table


def answering(study: Study, verb: str, can_answer: Callable[[Tuned], bool], others: str) -> Tuned:
    """The selected method, or an error that points to the methods that can answer `verb`.

    `others` names the methods to fit if none here can: ``"'glm' or 'firth'"``.
    """
    if can_answer(study.selected):
        return study.selected
    if can_answer(study.selected.original):
        study.selected.refuse_if_recalibrated(verb)
    able = [f"m[{tuned.method.name!r}]" for tuned in study.tuned if can_answer(tuned)]
    remedy = f"Ask {' or '.join(able)}" if able else f"Fit with method={others}"
    raise MushstatError(f"Method {study.selected.method.name!r} has no {verb}. {remedy}.")


def need_classes(study: Study, what: str, instead: str) -> Classes:
    """The study's outcome, or an error that says what to use `instead` with a number."""
    outcome = study.table.outcome
    if not isinstance(outcome, Classes):
        raise MushstatError(
            f"{what} needs classes, and the response {outcome.name!r} holds {outcome.kind}. "
            f"Use {instead}."
        )
    return outcome
