"""Sentences on the training data that keep their facts, for a report to word and label anew."""

from collections.abc import Callable, Mapping
from typing import Literal, Self, TypeAlias

import numpy as np

Reason: TypeAlias = Literal["subset", "response", "weight", "missing"]
MOST_NAMED = 20


class Note(str):
    """A sentence that ends in variables, each with a detail such as its missing values."""

    lead: str
    details: dict[str, str]

    @classmethod
    def of(cls, lead: str, details: Mapping[str, str]) -> Self:
        """`lead`, then the variables."""
        note = cls(_sentence(lead, details, str))
        note.lead, note.details = lead, dict(details)
        return note

    def labelled(self, label: Callable[[str], str]) -> str:
        """The sentence, with labels for the names."""
        return _sentence(self.lead, self.details, label)


class Exclusion(Note):
    """Cases that were left out, and why.

    Attributes
    ----------
    gaps
        If they have missing values, how many lack each variable.
    condition
        The subset that they did not meet, if that is the `reason`.
    """

    n_cases: int
    reason: Reason
    gaps: dict[str, int]
    condition: str

    @classmethod
    def because(
        cls,
        reason: Reason,
        n_cases: int | np.integer,
        gaps: Mapping[str, int] | None = None,
        condition: str = "",
    ) -> Self:
        """The exclusion of so many cases."""
        why = {
            "subset": f"by the subset {condition}",
            "response": "for a missing response",
            "weight": "for a weight of 0",
            "missing": "for missing values in",
        }[reason]
        note = cls.of(f"{count_cases(n_cases)} left out {why}", counts_of(gaps or {}))
        note.n_cases, note.reason, note.condition = int(n_cases), reason, condition
        note.gaps = dict(gaps or {})
        return note


def count_cases(n_cases: int | np.integer) -> str:
    """``1 case`` or ``1,200 cases``."""
    return f"{n_cases:,} case{'' if n_cases == 1 else 's'}"


def counts_of(gaps: Mapping[str, int]) -> dict[str, str]:
    """Counts by variable, as a note's details."""
    return {name: f"{n_missing:,}" for name, n_missing in gaps.items()}


def tally(details: Mapping[str, str], label: Callable[[str], str] = str) -> str:
    """``age (12), sex (3)``. A variable without a detail is quoted instead."""
    shown = [
        f"{label(name)} ({detail})" if detail else repr(label(name))
        for name, detail in list(details.items())[:MOST_NAMED]
    ]
    more = len(details) - len(shown)
    return ", ".join(shown) + f" and {more:,} more" * (more > 0)


def _sentence(lead: str, details: Mapping[str, str], label: Callable[[str], str]) -> str:
    return f"{lead} {tally(details, label)}." if details else f"{lead}."
