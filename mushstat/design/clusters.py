"""Which of a mixed model's groupings an interval takes as its independent units.

Of several it is the one with the fewest groups, since any that is nested in it stays whole.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mushstat.arrays import Ints
from mushstat.data.distinct import distinct_rows
from mushstat.design.blueprint import Blueprint
from mushstat.design.cases import CaseTable


def with_clusters(table: CaseTable) -> CaseTable:
    """Training cases in the groups of their random terms, unless ``groups`` named others."""
    return _grouped(table, table.features.groups)


def with_new_clusters(blueprint: Blueprint, table: CaseTable) -> CaseTable:
    """New cases in their groups, if training lacked any: those share an error in their predictions.

    A case of a known group has that group's effect, so it is left to stand alone.
    """
    groupings = []
    for grouping, codes in zip(blueprint.groupings, table.features.groups, strict=True):
        labels = table.frame[list(dict.fromkeys(c for v in grouping.variables for c in v.columns))]
        is_labelled = labels.notna().all(axis=1).to_numpy()
        if (is_labelled & (codes < 0)).any():
            group = distinct_rows([values for _, values in labels.items()], len(labels)).position
            groupings.append(group)
    return _grouped(table, groupings)


def with_held_clusters(table: CaseTable) -> CaseTable:
    """Training cases in those groups that the folds hold out whole, as the user's own may."""
    cases = table.cases

    def is_whole(codes: Ints) -> bool:
        parts = distinct_rows([codes[cases.row], *cases.fold], len(cases)).example
        return len(parts) == len(np.unique(codes)) < table.n_cases

    return _grouped(table, list(filter(is_whole, table.features.groups)))


def _grouped(table: CaseTable, groupings: Sequence[Ints]) -> CaseTable:
    """`groupings` have a code for each distinct row."""
    if table.cases.group is not None or not groupings:
        return table
    group = min((np.unique(codes, return_inverse=True)[1] for codes in groupings), key=np.max)
    cases, origins = table.cases, table.origins
    return replace(
        table,
        cases=replace(cases, group=group[cases.row]),
        origins=origins and replace(origins, group=group[origins.row]),
    )
