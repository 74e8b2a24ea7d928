"""The sections on the training cases: what they are, and what goes with what."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from mushstat.data.columns import is_factor
from mushstat.descriptive.table_one import table_one
from mushstat.design.cases import CaseTable
from mushstat.design.copies import describe_copies
from mushstat.design.features import Column
from mushstat.design.notes import Exclusion
from mushstat.design.predictors import MISSING_LEVEL
from mushstat.formatting import MINUS, UNDEFINED, score
from mushstat.report import wording
from mushstat.report.document import Block, Bullets, Gallery, Paragraph, Picture, Row, Table
from mushstat.report.findings import LEAST_STRENGTH, Findings
from mushstat.report.plots import heat_maps, response_plots
from mushstat.report.sample import Sample
from mushstat.report.sections import random_effects
from mushstat.report.table_one import lay_out_table_one, level_rows
from mushstat.report.wording import aside, counted, series
from mushstat.stats.survey import SurveyDesign

MOST_CLASS_COLUMNS = 4
MOST_LEVEL_ROWS = 20
MOST_IN_MATRIX = 24
KINDS = {"unordered": "categorical", "ordered": "ordered", "numeric": "numeric"}


def cases(findings: Findings) -> list[Block]:
    """The cases used and left out, the response, Table 1, and how predictors were read."""
    is_study = findings.is_effect_study
    sample = findings.sample.unlogged if is_study else findings.sample
    blocks: list[Block] = [Paragraph(wording.prose(_accounting(findings, sample), _scope(sample)))]
    # The note on trials is about folds and bootstraps.
    idle = describe_copies(sample.table) if is_study and sample.has_trials else []
    notes = (n for n in sample.blueprint.notes if not isinstance(n, Exclusion) and n not in idle)
    items = [_left_out(exclusion, sample) for exclusion in sample.blueprint.exclusions]
    if items := [*items, *map(sample.blueprint.labelled, notes)]:
        blocks.append(Bullets(items))
    if sample.outcome.kind != "classes" and not is_study:
        blocks.append(Gallery([_distribution(sample)]))
    if sample.predictors:
        blocks.append(_table_one(sample, _exposure(sample) if is_study else None))
    if (scored := findings.performance) and scored.cases:
        blocks.append(_beside_test_set(sample, scored.cases.table))
    is_read = any(column.levels or sample.missing[column.name] for column in sample.predictors)
    return [*blocks, _predictors(sample)] if is_read and not is_study else blocks


def _scope(sample: Sample) -> str:
    if not (sample.imputations and sample.imputations.gaps):
        return ""
    among = f", in the {sample.table.n_cases:,} with a known outcome" * bool(sample.n_imputed)
    return f"This section describes only observed values{among}."


def _left_out(exclusion: Exclusion, sample: Sample) -> str:
    """How many were left out, and why."""
    labels = list(map(sample.label, exclusion.gaps))
    gaps = [aside(sample.label(name), f"n\xa0=\xa0{n:,}") for name, n in exclusion.gaps.items()]
    why = {
        "subset": f"for not meeting the condition {sample.spelt(exclusion.condition)}",
        "response": f"for a missing value of the outcome, {sample.shown.name}",
        "weight": "for a weight of 0" + ", or for having no trials" * sample.has_trials,
        "missing": f"for missing values of {series(gaps if len(gaps) > 1 else labels)}",
    }[exclusion.reason]
    several = " Some lack more than one." * (sum(exclusion.gaps.values()) > exclusion.n_cases)
    were = "was" if exclusion.n_cases == 1 else "were"
    unit = "row" if sample.has_trials else "case"
    return f"{counted(exclusion.n_cases, unit)} {were} left out {why}.{several}"


def associations(findings: Findings) -> list[Block]:
    """The association matrix, and what goes most with the response."""
    sample, strengths = findings.sample, findings.strengths
    if strengths.empty:
        return []
    text = _closest(strengths, sample)
    scope = (
        "Predictors are ranked one at a time by adjusted R²: the share of the outcome's variance "
        "that each explains, less what chance would."
    )
    if any(not column.levels for column in sample.predictors):
        scope += " For this, a number is cut into bands of equal size."
    if sample.offset and sample.outcome.kind != "classes":
        scope += " The ranking allows for the offset, and the figure does not."
    if sample.is_weighted:
        scope += " The ranking and the figure describe the sample, without its weights."
    if sample.missing.any():
        scope += " A predictor ranks lower for the cases that lack it."
    return [Paragraph(f"{text} {scope}"), Gallery([_matrix(sample, strengths, text)])]


def _matrix(sample: Sample, strengths: pd.Series, closest: str) -> Picture:
    shown = [sample.outcome.name, *strengths.index[:MOST_IN_MATRIX]]
    n_factors = sum(is_factor(sample.frame[name]) for name in shown)
    n_numbers, matrix = len(shown) - n_factors, sample.associations(shown)
    caption = "Associations between pairs of variables, from 0 (none) to 1 (complete)."
    if n_factors > 1:
        caption += (
            " For two categorical variables it is Theil's U: the share of the uncertainty about "
            "the row's variable that knowing the column's removes."
        )
    if n_numbers and n_factors:
        caption += " A numeric and a categorical variable have the correlation ratio η."
    if n_numbers > 1:
        caption += f" Two numeric variables have Pearson's r, from {MINUS}1 to 1."
    if n_factors:
        caption += " These measures differ in scale, and grow by chance with the number of levels."
    if sample.missing.any():
        caption += " Each pair uses the cases that have both values."
    if len(strengths) > MOST_IN_MATRIX:
        caption += f" The {MOST_IN_MATRIX} predictors closest to the outcome are shown."
    if matrix.isna().any(axis=None):
        caption += " A dash marks a pair that leaves the measure undefined."
    alt = f"Heat map of associations among {len(shown)} variables. {closest}"
    return Picture(caption, alt, partial(heat_maps.associations, matrix))


def _closest(strengths: pd.Series, sample: Sample) -> str:
    """A sentence on the predictors that go most closely with the outcome."""
    listed = []
    for name, strength in strengths[strengths >= LEAST_STRENGTH].head(3).items():
        n_missing = sample.missing[str(name)]
        scope = (
            f", from the {sample.table.n_cases - n_missing:,} cases that have it"
            if n_missing
            else ""
        )
        listed.append(f"{sample.label(name)} (R²\xa0=\xa0{score(strength, 2)}{scope})")
    if len(listed) > 1:
        return f"The predictors most associated with the outcome are {series(listed)}."
    if listed:
        return f"The predictor most associated with the outcome is {listed[0]}."
    return "Taken alone, no predictor explains as much as 1% of the outcome's variance."


def _distribution(sample: Sample) -> Picture:
    cases, name = sample.table.cases, sample.shown.name
    draw = partial(response_plots.histogram, cases.y, cases.represented, name)
    alt = f"Histogram of {name}. {sample.balance()}"
    return Picture(f"The distribution of {name} in the training cases.", alt, draw)


def _used(sample: Sample) -> str:
    used = counted(sample.n_cases, sample.unit)
    if (rows := sample.table.binomial_rows) is not None:
        return f"{used} from {counted(int(rows.count.sum()), 'row')}"
    n_left_out = sum(exclusion.n_cases for exclusion in sample.blueprint.exclusions)
    return used + f" of the {sample.n_cases + n_left_out:,} in the data" * bool(n_left_out)


def _accounting(findings: Findings, sample: Sample) -> str:
    used = _used(sample)
    sentences = [f"The analysis used {used}."]
    if not findings.is_effect_study:
        sentences = [f"The analysis used {used} for fitting.", sample.balance()]
    if not sample.blueprint.notes:
        sentences.append("No case was left out, and no value was missing.")
    if sample.blueprint.weights:
        counts = sample.label(sample.blueprint.weights)
        sentences.append(f"Each row counts for as many cases as its value of {counts}.")
    if precision := sample.blueprint.precision_weights:
        sentences.append(
            f"In fitting, cases are weighted by their precision, {sample.label(precision)}; "
            "the descriptions and scores are unweighted."
        )
    if sample.blueprint.formula.random:
        sentences.append(random_effects.groups(findings.study))
    elif notes := sample.design_notes():
        sentences += notes
    elif (group := sample.table.cases.group) is not None:
        n_groups, name = len(np.unique(group)), sample.label(sample.blueprint.groups)
        sentences.append(f"The cases come from {n_groups:,} groups, by {name}.")
    return " ".join(sentences)


def _exposure(sample: Sample) -> str | None:
    """The first variable, if it is a factor that can head Table 1's columns."""
    values = sample.measured.iloc[:, 0]
    is_small = is_factor(values) and 1 < values.nunique() <= MOST_CLASS_COLUMNS
    return str(values.name) if is_small and not values.hasnans else None


def _table_one(sample: Sample, exposure: str | None) -> Table:
    """By the classes of the outcome; for a number, by any `exposure`, without tests."""
    frame, counts, name = sample.measured, sample.table.cases.count, sample.outcome.name
    labels = {column: sample.label(column) for column in frame.columns}
    design = sample.table.cases.design
    if sample.outcome.kind != "classes":
        frame = frame[[name, *frame.columns.drop(name)]]
        table = table_one(frame, counts, exposure, smd=exposure is not None, design=design)
        table = table.drop(columns=["p_value", "p_adjusted"], errors="ignore")
        return lay_out_table_one(table, labels, MOST_LEVEL_ROWS)
    if sample.has_trials:
        frame = frame.assign(**{name: frame[name].cat.rename_categories(["no event", "event"])})
    table = table_one(frame, counts, name, smd=True, design=design)
    is_clustered = sample.blueprint.formula.random or (sample.blueprint.groups and not design)
    if is_clustered or sample.has_trials:
        # Tests that take the cases as independent would overstate the evidence from groups.
        table = table.drop(columns=["p_value", "p_adjusted"])
    if sample.outcome.width <= MOST_CLASS_COLUMNS:
        return lay_out_table_one(table, labels, MOST_LEVEL_ROWS)
    table = table.drop(columns=[*table.attrs["groups"], "smd"])
    overall = lay_out_table_one(table, labels, MOST_LEVEL_ROWS)
    return replace(overall, rows=[*_class_rows(sample), *overall.rows])


def _beside_test_set(sample: Sample, new: CaseTable) -> Table:
    """Table 1 of the training and test cases. Their differences need no test, only a size."""
    sides = {"Training": sample, "Test": Sample(sample.blueprint, new)}
    name, first, second = sample.outcome.name, *(side.measured for side in sides.values())
    frame = pd.DataFrame({c: _join(first[c], second[c]) for c in [name, *first.columns.drop(name)]})
    labels = {column: sample.label(column) for column in frame.columns}
    by = max(frame.columns, key=len) + " set"  # Longer than any name of the user's.
    frame[by] = pd.Categorical.from_codes(
        np.repeat([0, 1], [len(first), len(second)]), pd.Index(sides)
    )
    count = np.append(sample.table.cases.count, new.cases.count)
    weight = np.append(sample.table.cases.represented, new.cases.represented) / count
    design = None
    if (weight != 1).any():
        design = SurveyDesign(count, weight, None, 0 * count, np.full_like(count, count.sum()))
    table = table_one(frame, count, by, smd=True, design=design)[[*sides, "smd"]]
    laid_out = lay_out_table_one(table, labels | {by: ""}, MOST_LEVEL_ROWS)
    return replace(laid_out, caption="The training cases and the test set.")


def _join(trained: pd.Series, tested: pd.Series) -> pd.Series:
    """One column of both. Levels that only the test set has come last."""
    if not is_factor(trained):
        return pd.Series(np.append(trained, tested.astype(float)))
    values = pd.concat([trained.astype(object), tested.astype(object)], ignore_index=True)
    levels = dict.fromkeys([*trained.cat.categories, *values.dropna().unique()])
    return values.astype(pd.CategoricalDtype(pd.Index(levels, tupleize_cols=False)))


def _class_rows(sample: Sample) -> list[Row]:
    name = sample.shown.name
    index = pd.MultiIndex.from_tuples([(name, str(label)) for label in sample.class_sizes.index])
    counts = pd.DataFrame(sample.class_cells(), index)
    return [Row([name], "group"), *level_rows(counts, MOST_LEVEL_ROWS)]


def _predictors(sample: Sample) -> Table:
    rows = [
        Row(
            [
                sample.label(c.name),
                KINDS[c.kind],
                _levels(c),
                sample.count(sample.missing[c.name]),
            ]
        )
        for c in sample.predictors
    ]
    header = ["Predictor", "Read as", "Levels"]
    if sample.missing.any():
        header.append("Missing")
    return Table("How the predictors were read.", header, rows, text_columns=[1])


def _levels(column: Column) -> str:
    n_levels = sum(level != MISSING_LEVEL for level in column.levels)
    return f"{n_levels:,}" if n_levels else UNDEFINED
