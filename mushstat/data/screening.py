"""Every suspicion about a table, as findings. Nothing here changes a value.

`quality` prints the findings. The other verbs `heed` them.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mushstat.arrays import Ints
from mushstat.data.columns import Columns, is_factor, levels_of, used_levels, where_missing
from mushstat.data.date_text import layout_remedy
from mushstat.data.dates import TIMES, Dates, is_time
from mushstat.data.labels import NUMBER, WHOLE, are_many, as_texts
from mushstat.data.ranges import Range
from mushstat.errors import MushstatError, listing, show, warn

# What pandas and polars call a column that has no header.
NO_HEADER = re.compile(r"(Unnamed: \d+|_duplicated_\d+|__UNNAMED__\d+)?")
UNCUT = " Its only column is {}: was the file read with the right sep=?"
# Fewer rows than this may all differ, or look unlike the first, by chance.
_ROWS_TO_TELL = 12
_MOST_HEADER_ROWS = 3

_MONTH = r"[^\W\d]{3,9}\.?"
DATE_LIKE = re.compile(
    r"((Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    rf"(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{1,2}}\.?[- ]{_MONTH}[- ]\d{{2,4}}"
    rf"|{_MONTH} \d{{1,2}}, \d{{4}}|\d\d[A-Za-z]{{3}}(19|20)\d\d|\d{{4}}年\d+月\d+日"
    r"|\d{1,2}:\d{2})([ T:].*)?"
)
_CURRENCY = r"[$€£¥₹₩₽₺₪₦]|R\$|US\$|USD|EUR|GBP|CHF|Rs\.?"
_UNIT = (
    r"[mck]?m|[mk]?g|m[lLs]|lbs?|°[CF]?|(year|yr|month|week|day|hour|minute|min|second)s?"
    r"|[a-zµμ]{1,4}/[a-zA-Z]{1,3}[²2]?"
)
_DRESSED_NUMBER = re.compile(
    rf"[<>(']?\s*[-+\N{{MINUS SIGN}}]?({_CURRENCY})?\s*[-+]?[.,]?\d[\d.,'\u2019\s]*([eE][+-]?\d+)?"
    rf"(\s*([%)-]|{_CURRENCY}|{_UNIT})|\s[a-zA-Z]{{1,3}})?"
)
_ZERO_PADDED = re.compile(r"0[0-9]+")
_GAP = re.compile(r"(?i:[?.]|[-\u2013\u2014]+|n\.?/?a\.?|nan|null|missing|#.*)")
_THOUSANDS = re.compile(
    r"-?\d{1,3}(?P<mark>[,.'\u2019\s])(\d{2,3}(?P=mark))*\d{3}((?!(?P=mark))[.,]\d+)?"
)
_DECIMAL_COMMA = re.compile(r"-?\d[\d.\s]*,\d+")
# Among a few numbers, these are a number written another way, and not a label such as "<5".
_SIGNED = re.compile(
    rf"\N{{MINUS SIGN}}[\d.]+|\([\d.]+\)|[\d.]+-|'[\d.]+|-?({_CURRENCY}) ?[-\d.,]+"
    rf"|[-\d.,]+\s?({_CURRENCY})"
)
_MISSING_CODES = [
    *(sign * (10**n - k) for sign in (1, -1) for n in range(2, 10) for k in (1, 2, 3)),
    *(sign * int(digit * n) for sign in (1, -1) for digit in "678" for n in range(2, 7)),
    *(sign * code for sign in (1, -1) for code in (99.9, 99.99, 999.9, 999.99, 9999.9)),
    *(-1, -7, -8, -9),
]
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|nr|key)|id[\W_].*|idno|[pu]id|unnamed: \d+|"
    r"|(row|obs|case|record|subject|patient|participant|customer|user)[\W_]?(id|no|names?|number)?)"
    r"|.*[a-z](Id|ID)|.+[\W_][Nn]o"
)
# These may also be measurements, such as nitric oxide.
_COUNTER_NAME = re.compile(r"(?i:(.*[\W_])?no\.?|index)")
# A series has one row for each of these, which are predictors.
_TIME_NAME = re.compile(r"(?i:(.*[\W_])?(year|yr|quarter|month|week|day|hour|time|age|trend)s?)")


class Finding(NamedTuple):
    """What a check found, where, how many cases it concerns, and whether it stops an analysis."""

    check: str
    variable: str
    level: str
    cases: int
    detail: str
    refuses: bool = False


def heed(findings: Iterable[Finding]) -> list[str]:
    """Raise the first finding that refuses. If none does, warn of each and give the messages."""
    gravest_first = sorted(findings, key=lambda finding: not finding.refuses)
    for finding in gravest_first:
        if finding.refuses:
            raise MushstatError(finding.detail)
        warn(finding.detail)
    return [finding.detail for finding in gravest_first]


def check_separator(frame: pd.DataFrame) -> None:
    """Refuse a table whose only column holds a file's whole lines."""
    if frame.shape[1] == 1 and len(frame):
        name, line = frame.columns[0], f"{frame.index[0]}{frame.iloc[0, 0]!s}"
        if re.search(r"[;\t|]|,\S.*,\S|^sep=", name) and re.search(r"[;\t|,]", line):
            hint = UNCUT.format(show(name))
            raise MushstatError(f"The table has not been cut into columns.{hint}")


def screen_layout(frame: pd.DataFrame) -> Iterator[Finding]:
    """Signs that a file's reader took the wrong row or cells for the columns' names."""
    names = [str(name) for name in frame.columns]
    has_text_index = frame.index.name is None and frame.index.inferred_type == "string"
    # Under a narrow first line, pandas takes the cells that have no name for the index.
    has_spilt = frame.index.nlevels > 1 and not any(frame.index.names)
    is_unnamed = 2 * sum(bool(NO_HEADER.fullmatch(name)) for name in names) > len(names) > 2
    n_headers = _count_header_rows(frame)
    detail = ""
    if is_unnamed or (has_spilt and n_headers):
        detail = (
            f"The columns are {listing(names, 3)}: is there a title above the file's header? "
            "Pass over it with skiprows=."
        )
    elif n_headers > 0 and len(names) > 1:
        detail = (
            f"The table has {n_headers} more header row{'s' * (n_headers > 1)} under its names, "
            f"with {listing(filter(None, as_texts(frame.iloc[0])), 3)}. Read the file with "
            f"skiprows={list(range(1, n_headers + 1))}, so that its numbers are numbers."
        )
    elif has_text_index and frame.size and frame.iloc[:, -1].isna().all():
        detail = (
            f"The last column, {show(names[-1])}, is empty, and the index holds "
            f"{show(frame.index[0])}. If the file's rows end in a separator, every column has "
            "the wrong name: read it with index_col=False."
        )
    if detail:
        yield Finding("layout", "", "", n_headers or len(frame), detail, refuses=n_headers > 0)


def _count_header_rows(frame: pd.DataFrame) -> int:
    """How many first rows have only words, and those unlike the numbers or labels below them."""
    if len(frame) < _ROWS_TO_TELL:
        return 0
    n_rows, evidence = _MOST_HEADER_ROWS, np.zeros(_MOST_HEADER_ROWS, dtype=int)
    for _, values in frame.items():
        texts = ["" if _GAP.fullmatch(text) else text for text in as_texts(values.iloc[:200])]
        below = [text for text in texts[_MOST_HEADER_ROWS:] if text]
        for row, text in enumerate(texts[:n_rows]):
            if text in below or NUMBER.fullmatch(text):
                n_rows = min(n_rows, row)
        if not n_rows:
            return 0
        has_numbers = 2 * sum(bool(_DRESSED_NUMBER.fullmatch(text)) for text in below) > len(below)
        weight = 2 if has_numbers else int(0 < 4 * len(set(below)) <= len(below))
        tops = texts[:_MOST_HEADER_ROWS]
        evidence += [weight * bool(t and not _DRESSED_NUMBER.fullmatch(t)) for t in tops]
    # One odd cell is no header: it takes a column of numbers and another, or three of labels.
    is_enough = evidence[:n_rows].sum() >= min(3, 2 * frame.shape[1])
    return int(np.flatnonzero(evidence[:n_rows])[-1]) + 1 if n_rows and is_enough else 0


def screen_column(
    given: pd.Series, read: pd.Series, counts: Ints, declared: bool = False, classes: bool = False
) -> Iterator[Finding]:
    """Suspicions about a column, `given` by the user and `read` into rows with these `counts`.

    It is `declared` if the user called it a factor, and `classes` if it is the response.
    """
    if not is_factor(read):
        yield from () if declared else screen_numbers(read, counts)
        return
    name, levels = str(read.name), levels_of(used_levels(read)).tolist()
    n_cases = int(counts[~where_missing(read)].sum())
    if not declared:
        many = are_many(levels, int(counts.sum()))
        if detail := (
            _screen_categories(name, levels)
            if is_factor(given)
            else _screen_text(name, levels, many, given)
        ):
            refuses = many or isinstance(levels[0], TIMES)
            yield Finding("unreadable", name, "", n_cases, detail, refuses)
    is_undeclared_response = classes and not (declared or is_factor(given))
    yield from screen_spellings(name, levels, n_cases, refuses=is_undeclared_response)


def _screen_categories(name: str, levels: list[Any]) -> str:
    """Pandas gives a measurement with a labelled code as a categorical of numbers and text."""
    labels = [level for level in levels if isinstance(level, str)]
    if not labels or not any(isinstance(level, Real) for level in levels):
        return ""
    return (
        f"Column {name!r} has both numbers and {listing(labels, 3)} among its categories. Read an "
        "SPSS, Stata or SAS file with mushstat.read. Or make such labels missing, with "
        f"pandas.to_numeric(data[{name!r}].astype(object), errors='coerce'), or all of them "
        f"labels, with data[{name!r}].cat.rename_categories(str)."
    )


def _screen_text(name: str, levels: list[Any], many: bool, given: pd.Series) -> str:
    """Dates or numbers that would become a dummy each."""
    texts = list(map(str, levels))
    dates = list(filter(DATE_LIKE.fullmatch, texts)) if many else []
    if 2 * len(dates) > len(texts) or (levels and isinstance(levels[0], TIMES)):
        remedy = _date_remedy(name, levels)
        return f"Column {name!r} holds dates or times ({listing(dates or texts, 3)}). {remedy}"
    numbers = list(filter(_DRESSED_NUMBER.fullmatch, texts))
    if 2 * len(numbers) <= len(texts) or any(map(_ZERO_PADDED.fullmatch, numbers)):
        return ""
    strays = [text for text in texts if not NUMBER.fullmatch(text)]
    if strays and (many or _reader_options(strays) or any(map(_SIGNED.fullmatch, strays))):
        found, remedy = f"{listing(strays, 3)} cannot be read as a number", number_remedy(strays)
    elif not strays and (many or _has_blanks(given, texts)):
        found = listing(texts, 3) if many else f"{listing(texts, 3)}, beside a blank cell"
        remedy = (
            f"For numbers, use pandas.to_numeric(mushstat.factor(data[{name!r}]).astype(object))"
        )
    else:
        return ""
    return (
        f"Column {name!r} is text that looks like numbers ({found}). {remedy}. "
        "If the values are labels, use factor() in the formula, or mushstat.factor."
    )


def _date_remedy(name: str, levels: list[Any]) -> str:
    typed = name if name.isidentifier() else f"`{name}`"
    if 2 * sum(map(is_time, levels)) <= len(levels):
        return f"{layout_remedy(name)} Or leave it out."
    return (
        "Derive a number or a factor from it, or leave it out. In a formula, "
        f"'. + {typed}' takes its number of days, '. - {typed} + month({typed})' a part of a date, "
        f"and '. - {typed}' leaves it out."
    )


def _has_blanks(given: pd.Series, texts: list[str]) -> bool:
    return all(map(WHOLE.fullmatch, texts)) and "" in as_texts(given.dropna().drop_duplicates())


def number_remedy(strays: list[str]) -> str:
    """How to make numbers of these cells."""
    options = _reader_options(strays)
    return f"Read the file with {options}" if options else "Retype or clear those cells"


def _reader_options(strays: list[str]) -> str:
    """The arguments of ``pandas.read_csv`` that would make numbers of these cells."""
    gaps = [text for text in strays if _GAP.fullmatch(text) or not re.search(r"\d", text)]
    marks = [match["mark"] for match in map(_THOUSANDS.fullmatch, strays) if match]
    commas = list(filter(_DECIMAL_COMMA.fullmatch, strays))
    options = [f"thousands={marks[0]!r}"] if marks else []
    if marks and marks[0] == "," and all(map(_THOUSANDS.fullmatch, commas)):
        options[0] += " (or decimal=',', if its commas mark decimals)" * (len(commas) == len(marks))
    elif commas:
        options = [*(options if marks[:1] != [","] else []), "decimal=','"]
    # A word such as "many" among a few numbers is a label.
    if any(map(_GAP.fullmatch, gaps)) or (options and gaps):
        options.append(f"na_values={gaps[:6]}")
    return ", ".join(options)


def screen_spellings(name: str, levels: list[Any], cases: int, refuses: bool) -> Iterator[Finding]:
    """What looks like one label typed two ways. The levels stay apart, as genotypes must."""
    spellings = defaultdict(list)
    for level in map(str, levels):
        plain = unicodedata.normalize("NFKC", level).casefold().removesuffix(".")
        spellings[" ".join(plain.split())].append(level)
    twins = [alike for alike in spellings.values() if len(alike) > 1]
    if not twins:
        return
    merged = {level: alike[-1] for alike in twins[:20] for level in alike[:-1]}
    apart = (
        "If they differ, declare it with mushstat.factor." if refuses else "They are kept apart."
    )
    detail = (
        f"{name!r} has levels that differ only in case, spacing or a final stop: "
        f"{listing(level for alike in twins for level in alike)}. {apart} If they mean the same, "
        f"merge them with mushstat.factor(data[{name!r}]).astype('string').replace({merged})."
    )
    yield Finding("similar_levels", name, "", cases, detail, refuses)


def screen_numbers(values: pd.Series, counts: Ints) -> Iterator[Finding]:
    """Customary codes for a missing value, such as 999, that lie far from the other values."""
    numbers = values.to_numpy()
    ends = (extreme.reduce(numbers, initial=np.nan) for extreme in (np.fmin, np.fmax))
    if not any(float(end) in _MISSING_CODES for end in ends):
        return
    is_code = np.isin(numbers, _MISSING_CODES)
    others = numbers[~is_code & np.isfinite(numbers)]
    if not len(others) or (low := others.min()) == (high := others.max()):
        return
    cases = {}
    for code in np.unique(numbers[is_code]).tolist():
        gap, n_cases = max(low - code, code - high), int(counts[numbers == code].sum())
        is_far = gap > (high - low) * (0.5 if n_cases > 1 else 3)
        if gap >= 5 and (is_far or (code < 0 <= low and (n_cases > 1 or code <= -99))):
            cases[int(code) if code.is_integer() else code] = n_cases
    if cases and counts.sum() >= _ROWS_TO_TELL:
        name = str(values.name)
        detail = (
            f"Column {name!r} has {listing(cases)}, far from its other values ({low:g} to "
            f"{high:g}). If that is a code for a missing value, mend it with "
            f"data[{name!r}].mask(data[{name!r}].isin({list(cases)}))."
        )
        yield Finding("missing_code", name, listing(cases), sum(cases.values()), detail)


def screen_range(
    values: pd.Series, counts: Ints, known: Range, dates: Dates | None = None
) -> Iterator[Finding]:
    """New numbers that lie far outside training's. A code for a missing value is far sooner."""
    numbers, (low, high) = values.to_numpy(), known[:2]
    outside = np.flatnonzero(((numbers < low) | (numbers > high)) & np.isfinite(numbers))
    numbers = numbers[outside]
    gaps = np.maximum(low - numbers, numbers - high)
    is_far = gaps >= np.where(numbers < low, known.reach_below, known.reach_above)
    is_odd = (gaps >= 2 * (high - low)) | ((numbers <= -99) & (low >= 0))
    is_far |= np.isin(numbers, [*_MISSING_CODES, 8, 9]) & is_odd & (gaps >= 5)
    if not is_far.any():
        return
    name, n_cases = str(values.name), int(counts[outside[is_far]].sum())
    far = np.unique(numbers[is_far]).tolist()
    first, last, *shown = (
        str(dates.shown(x)) if dates else f"{x:.10g}" for x in [low, high, *far[:3]]
    )
    level = ", ".join(shown) + f" and {len(far) - 3:,} more" * (len(far) > 3)
    detail = (
        f"Column {name!r} has {level} in {n_cases:,} of the new cases, far outside its values in "
        f"training ({first} to {last}), so their predictions are guesses. If that is a slip or a "
        "code for a missing value, correct it or make it missing."
    )
    yield Finding("out_of_range", name, level, n_cases, detail)


def screen_groups(values: pd.Series) -> Iterator[Finding]:
    """Identifiers so long that floats have rounded them, and so merged groups."""
    if values.dtype.kind == "f" and values.abs().gt(2**53).any():
        detail = (
            f"Column {values.name!r} holds identifiers as floats, too long to be exact. Read the "
            f"file with dtype={{{values.name!r}: 'string'}}."
        )
        yield Finding("unreadable", str(values.name), "", len(values), detail, refuses=True)


def screen_identifiers(columns: Columns, counts: Ints) -> list[Finding]:
    """Columns that name rows rather than describing them, given by their names in a formula."""
    found = {typed: f for typed, v in columns.items() for f in _screen_identifier(typed, v, counts)}
    refused = [typed for typed, finding in found.items() if finding.refuses]
    if len(refused) > 1:  # So that one edit mends the formula.
        together = f" Others look the same. To leave them all out: '. - {' - '.join(refused)}'."
        found[refused[0]] = found[refused[0]]._replace(detail=found[refused[0]].detail + together)
    return list(found.values())


def _screen_identifier(typed: str, values: pd.Series, counts: Ints) -> Iterator[Finding]:
    name, is_text = str(values.name), is_factor(values)
    if is_text and len(levels_of(values)) < _ROWS_TO_TELL:
        return
    has_value = ~where_missing(values)
    present = (values.cat.codes if is_text else values).to_numpy()[has_value]
    if not is_text and not np.array_equal(present, np.floor(present)):
        return
    n_cases, n_distinct = int(counts[has_value].sum()), len(pd.unique(present))
    if n_distinct < _ROWS_TO_TELL:
        return
    span = float(present.max()) - float(present.min()) + 1
    counts_rows = n_distinct == len(present) >= span / 2
    named = _IDENTIFIER_NAME.fullmatch(name) or (counts_rows and _COUNTER_NAME.fullmatch(name))
    refuses = bool(is_text or named) and n_distinct >= 0.9 * (len(present) if named else n_cases)
    if refuses or (n_distinct == n_cases == span and not _TIME_NAME.fullmatch(name)):
        detail = (
            f"Column {name!r} looks like an identifier: {n_distinct:,} different values in "
            f"{n_cases:,} cases. Leave it out with '. - {typed}', or keep it with '. + {typed}'."
        )
        yield Finding("identifier", name, "", n_cases, detail, refuses)
