"""The columns that say how rows were sampled: groups, strata and sampling weights."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from mushstat.arrays import Bools, Ints
from mushstat.data.columns import codes_of, read_labels
from mushstat.data.distinct import distinct_rows
from mushstat.data.frames import get_column
from mushstat.data.screening import heed, screen_groups
from mushstat.data.weights import read_sampling_weights
from mushstat.errors import MushstatError, listing
from mushstat.stats.survey import SurveyDesign


class SurveyColumns(NamedTuple):
    """The names of a design's columns. Any may be None."""

    sampling_weights: str | None
    strata: str | None
    groups: str | None


class Survey(NamedTuple):
    """A design with a line for each row, and what its codes stand for."""

    design: SurveyDesign
    group_labels: pd.Index | None
    stratum_labels: pd.Index | None

    def domain(self, rows: Bools | slice) -> Self:
        """These rows, which must give their estimates a variance. The others still count for it."""
        design = self.design if isinstance(rows, slice) else self.design.take(rows)
        is_lone = (design.stratum_size == 1) & (design.count * design.case_weight > 0)
        if is_lone.any():
            raise self._lone_error(np.unique(design.stratum[is_lone]))
        return self._replace(design=design)

    def _lone_error(self, strata: Ints) -> MushstatError:
        unit = "case" if self.group_labels is None else f"group of {self.group_labels.name!r}"
        if (labels := self.stratum_labels) is None:
            return MushstatError(
                f"The sample has only one {unit}, and a variance needs two sampling units. Give "
                "the whole sample, and choose its rows with subset=."
            )
        return MushstatError(
            f"Where {labels.name!r} is {listing(labels[strata])}, the stratum has only one {unit}, "
            "and a variance needs two sampling units in each. Merge such a stratum with a similar "
            "one. If rows were dropped, give the whole sample, and choose its rows with subset=."
        )


def read_survey(data: pd.DataFrame, columns: SurveyColumns, counts: Ints) -> Survey:
    """The design of a whole sample whose rows have these `counts`. Groups are nested in strata."""
    used, weight = counts > 0, None
    if columns.sampling_weights is not None:
        given = get_column(data, columns.sampling_weights, "Sampling weights column")
        weight = read_sampling_weights(given, used)
    stratum: Ints = np.zeros(len(data), dtype=np.int32)
    group = group_labels = stratum_labels = None
    if columns.strata is not None:
        stratum, stratum_labels = read_groups(data, columns.strata, used, "Strata", "stratum")
        stratum = np.maximum(stratum, 0)
    sizes = np.bincount(stratum, counts)
    if columns.groups is not None:
        group, group_labels = read_groups(data, columns.groups, used)
        if stratum_labels is not None:
            nested, first = distinct_rows([stratum, group], len(data))
            pairs = zip(stratum_labels[stratum[first]], group_labels[group[first]], strict=True)
            group, group_labels = nested, pd.Index(map(repr, pairs), name=columns.groups)
        first = np.unique(group[used], return_index=True)[1]
        sizes = np.bincount(stratum[used][first], minlength=len(sizes))
    design = SurveyDesign(counts, weight, group, stratum, sizes.astype(np.int64)[stratum])
    return Survey(design, group_labels, stratum_labels)


def read_groups(
    data: pd.DataFrame, name: str, used: Bools, role: str = "Groups", noun: str = "group"
) -> tuple[Ints, pd.Index]:
    """The code of each row's group, and the codes' labels. Rows not `used` may have none."""
    given = get_column(data, name, f"{role} column")
    heed(screen_groups(given))
    factor = read_labels(given)
    codes = codes_of(factor)
    if n_missing := int((used & (codes < 0)).sum()):
        raise MushstatError(
            f"{role} column {name!r} is missing in {n_missing:,} of the rows. "
            f"Give every row a {noun}, or drop those rows."
        )
    return codes, factor.cat.categories.rename(name)
