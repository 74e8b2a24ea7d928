"""Text that is not what it seems: numbers or dates as text, labels typed two ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from mushstat.errors import MushstatError, listing, warn

# Text that looks like numbers is taken for a factor's labels up to this many distinct values.
FEW_LEVELS = 12

_NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_WHOLE = re.compile(r"[+-]?[0-9]+")
_ZERO_PADDED = re.compile(r"0[0-9]+")
_CURRENCY = r"[$€£¥₹₩₽₺₪₦]|R\$|US\$|USD|EUR|GBP|CHF|Rs\.?"
_UNIT = (
    r"[mck]?m|[mk]?g|m[lLs]|lbs?|°[CF]?|(year|yr|month|week|day|hour|minute|min|second)s?"
    r"|[a-zµμ]{1,4}/[a-zA-Z]{1,3}[²2]?"
)
_DRESSED_NUMBER = re.compile(
    rf"[<>(']?\s*[-+\N{{MINUS SIGN}}]?({_CURRENCY})?\s*[-+]?[.,]?\d[\d.,'\s]*([eE][+-]?\d+)?"
    rf"(\s*([%)-]|{_CURRENCY}|{_UNIT})|\s[a-zA-Z]{{1,3}})?"
)
_MONTH = r"[^\W\d]{3,9}\.?"
_WEEKDAY = r"(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? "
_DATE = re.compile(
    rf"({_WEEKDAY})?(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{1,2}}\.?[- ]{_MONTH}[- ]\d{{2,4}}"
    rf"|{_MONTH} \d{{1,2}}, \d{{4}}|\d\d[A-Za-z]{{3}}(19|20)\d\d|\d{{4}}年\d+月\d+日"
    r"|\d{1,2}:\d{2})([ T:].*)?"
)
# Among a few numbers, these are a gap or a number written another way, not a label such as "<5".
_MISREAD = re.compile(
    r"(?i:[?.]|-+|n/?a|nan|null|missing|#.*)|-?\d[\d.]*,\d+|\N{MINUS SIGN}[\d.]+|\([\d.]+\)|[\d.]+-"
)


def _are_many(texts: Sequence[str], n_rows: int) -> bool:
    """Whether there are more distinct values than a factor in such a table would have."""
    return len(texts) > min(FEW_LEVELS, max(4, n_rows / 2))


def spells_numbers(texts: Sequence[str], n_rows: int, beside_numbers: bool) -> bool:
    """Whether text is plainly numbers, and not a factor's labels.

    It is `beside_numbers` or blanks, since a stray blank is what makes a file reader leave a
    numeric column as text. Otherwise whole numbers may be codes, and a few decimals doses.
    """
    if not all(map(_NUMBER.fullmatch, texts)):
        return False
    return beside_numbers or (_are_many(texts, n_rows) and not all(map(_WHOLE.fullmatch, texts)))


def screen_text(name: str, texts: Sequence[str], n_rows: int) -> None:
    """Refuse text that would become one dummy for each number or date."""
    many = _are_many(texts, n_rows)
    if many and 2 * len(dates := list(filter(_DATE.fullmatch, texts))) > len(texts):
        raise MushstatError(
            f"Column {name!r} holds dates or times as text ({listing(dates, 3)}). Derive a number "
            "or a factor from it (days since a start, the month), or leave it out."
        )
    numbers = list(filter(_DRESSED_NUMBER.fullmatch, texts))
    if 2 * len(numbers) <= len(texts) or any(map(_ZERO_PADDED.fullmatch, numbers)):
        return
    strays = [text for text in texts if not _NUMBER.fullmatch(text)]
    found = f"{listing(strays, 3)} cannot be read as a number" if strays else listing(texts, 3)
    problem = (
        f"Column {name!r} is text that looks like numbers ({found}). Convert it with "
        "pandas.to_numeric, or read the file with decimal=, thousands= or na_values=. "
        "If the values are labels, use factor() in the formula, or mushstat.factor."
    )
    if many:
        raise MushstatError(problem)
    if any(map(_MISREAD.fullmatch, strays)):
        warn(problem)


def screen_case(name: str, levels: Sequence[object]) -> None:
    """Warn of what looks like one label typed two ways. They stay apart, as genotypes must."""
    spellings = defaultdict(list)
    for level in levels:
        plain = unicodedata.normalize("NFKC", str(level)).casefold().removesuffix(".")
        spellings[" ".join(plain.split())].append(level)
    if twins := [level for alike in spellings.values() if len(alike) > 1 for level in alike]:
        warn(
            f"{name!r} has levels that differ only in case, spacing or a final stop: "
            f"{listing(twins)}. They are kept apart. If they mean the same, merge them first, "
            "with .str.lower() for one."
        )
