"""Stratified folds, drawn on the counts so that row order and weights change nothing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mushstat.arrays import Bools, Ints
from mushstat.data.distinct import distinct_rows
from mushstat.design.cases import Cases
from mushstat.errors import MushstatError, show
from mushstat.outcomes.classes import Classes
from mushstat.outcomes.outcome import Outcome
from mushstat.stats.survey import positions_by_code

# Values of `Cases.fold` for cases that a user's splitter does not hold out.
TRAINS_ONLY = -1
UNUSED = -2


class Fold(NamedTuple):
    """One division of the cases into those that train and those that are held out."""

    repeat: int
    number: int

    def held_out(self, cases: Cases) -> Bools:
        """The cases that it scores."""
        return np.asarray(cases.fold[self.repeat] == self.number)

    def kept(self, cases: Cases) -> Bools:
        """The cases that it trains on."""
        return np.asarray(~self.held_out(cases) & (cases.fold[self.repeat] != UNUSED))


def list_folds(cases: Cases) -> tuple[Fold, ...]:
    """Every fold that holds out a case."""
    return tuple(
        Fold(repeat, int(number))
        for repeat, numbers in enumerate(cases.fold)
        for number in np.unique(numbers[numbers >= 0])
    )


def draw_folds(cases: Cases, outcome: Outcome, n_folds: int, repeats: int, seed: int) -> Cases:
    """The cases, divided among `n_folds` folds in each repeat. A unit stays whole.

    The folds share out the response's strata, and within those a survey's.
    """
    _check_enough(cases, outcome, n_folds)
    random = np.random.default_rng(seed)
    for _ in range(repeats):
        strata = outcome.strata(cases.y, cases.count)
        if cases.unit is None:
            if cases.unit_strata is not None:
                strata = distinct_rows([strata, cases.unit_strata], len(cases)).position
            cases = _deal_cases(cases, strata, n_folds, random)
            continue
        by_group = count_by_group(cases.unit, strata, cases.count)
        if cases.unit_strata is None:
            fold = _deal_groups(by_group, n_folds, random)
        else:
            stratum = np.zeros(len(by_group), dtype=np.int64)
            stratum[cases.unit] = cases.unit_strata
            fold = _deal_within_strata(group_strata(by_group), stratum, n_folds, random)
        cases = replace(cases, fold=np.vstack([cases.fold, fold[cases.unit]]))
    return cases


def join_copies(cases: Cases) -> Cases:
    """With the user's folds mended, so that each set of copies goes where one of its cases does."""
    if cases.copies is None:
        return cases
    shuffled = np.random.default_rng(0).permutation(len(cases.copies))
    leader = shuffled[np.unique(cases.copies[shuffled], return_index=True)[1]]
    return replace(cases, fold=cases.fold[:, leader[cases.copies]])


def count_by_group(group: Ints, label: Ints, count: Ints | None = None) -> Ints:
    """Cases by group and class."""
    n_groups, n_classes = int(group.max()) + 1, int(label.max()) + 1
    flat = np.bincount(group.astype(np.int64) * n_classes + label, count, n_groups * n_classes)
    return flat.astype(np.int64).reshape(n_groups, n_classes)


def group_strata(by_group: Ints) -> Ints:
    """Each group's stratum: of its classes, the one that fewest groups have."""
    spread = (by_group > 0).sum(axis=0)
    return np.asarray(np.where(by_group > 0, spread, len(by_group) + 1).argmin(axis=1))


def _deal_cases(cases: Cases, strata: Ints, n_folds: int, random: np.random.Generator) -> Cases:
    """Deal each stratum's cases as from a shuffled pack, splitting the cases that span folds."""
    dealt = np.zeros((len(cases.count), n_folds), dtype=np.int64)
    sizes = np.zeros(n_folds, dtype=np.int64)
    for members in positions_by_code(strata):
        left = cases.count[members]
        each, spare = divmod(int(left.sum()), n_folds)
        shares = np.full(n_folds, each)
        shares[np.argsort(sizes, kind="stable")[:spare]] += 1
        sizes += shares
        for number, share in enumerate(shares):
            dealt[members, number] = random.multivariate_hypergeometric(left, share)
            left = left - dealt[members, number]
    source, fold = np.nonzero(dealt)
    split = cases.take(source)
    return replace(split, count=dealt[source, fold], fold=np.vstack([split.fold, fold]))


def _deal_groups(by_group: Ints, n_folds: int, random: np.random.Generator) -> Ints:
    """Within a stratum, each run of groups of like size goes to the folds in a random order."""
    fold = np.zeros(len(by_group), dtype=np.int64)
    strata, sizes = group_strata(by_group), by_group.sum(axis=1)
    load = np.zeros(n_folds)
    for stratum in np.unique(strata):
        members = random.permutation(np.flatnonzero(strata == stratum))
        members = members[np.lexsort((-sizes[members], -by_group[members, stratum]))]
        n_runs, spare = divmod(len(members), n_folds)
        runs, rest = members[: n_runs * n_folds], members[n_runs * n_folds :]
        fold[runs] = random.permuted(np.tile(np.arange(n_folds), (n_runs, 1)), axis=1).ravel()
        load += np.bincount(fold[runs], sizes[runs], n_folds)
        fold[rest] = np.argsort(load, kind="stable")[:spare]
        load[fold[rest]] += sizes[rest]
    return fold


def _deal_within_strata(
    label: Ints, stratum: Ints, n_folds: int, random: np.random.Generator
) -> Ints:
    """Deal shuffled groups in turn, label by label and stratum by stratum, to spread both."""
    shuffled = random.permutation(stratum.max() + 1)[stratum]
    order = np.lexsort((random.permutation(len(label)), shuffled, label))
    return np.argsort(order) % n_folds


def _check_enough(cases: Cases, outcome: Outcome, n_folds: int) -> None:
    label = cases.y if isinstance(outcome, Classes) else np.zeros(len(cases), dtype=np.int64)
    if cases.unit is None:
        unit, available = "case", np.bincount(label, cases.count)
    else:
        unit = "distinct row" if cases.group is None else "group"
        available = (count_by_group(cases.unit, label) > 0).sum(axis=0)
    rarest, fewest = int(available.argmin()), int(available.min())
    if fewest < n_folds:
        remedy = f"Use cv={fewest} or fewer" if fewest > 1 else "Even 2 folds need 2. Add data"
        lack = f"only {fewest} {unit}{'s' * (fewest != 1)}, too few for {n_folds} folds. {remedy}"
        if not isinstance(outcome, Classes):
            raise MushstatError(f"The response {outcome.name!r} has {lack}.")
        raise MushstatError(
            f"Class {show(outcome.classes[rarest])} of {outcome.name!r} has {lack}, or merge or "
            "drop that class."
        )
