"""Prose as sentences of plain words, with its idioms reduced to one form and negation marked."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from mushstat.datasets.vocabulary import OTHER_NOUNS, PARTS, is_among, is_color, meaning

PREPOSITIONS = (
    "with|without|on|in|at|of|from|to|towards?|by|above|below|beneath|under|over|near|around|"
    "among|amongst|along|down|into|onto|than|like|as|has|have|having|bears|bearing|leaves|leaving|"
    "forms|forming|reaching|covers?|covering|lacks?|lacking"
)
SEPARATORS = ",|and|but|while|whereas"

_NUMBER = r"(?:\d+(?:[.,]\d+)?|\.\d+)"
_SPAN = rf"{_NUMBER}(?:\s*(?:-|to)\s*{_NUMBER})?"
_UNIT = r"(?:[cm]m|inch(?:es)?|in(?!\s+(?:diam|width|height|length)))\b"
MEASURE = rf"{_SPAN}\s*(?:{_UNIT})?\s*x\s*{_SPAN}\s*{_UNIT}|{_SPAN}\s*{_UNIT}"

_A_PART = "|".join(PARTS.values())
_IS = "(?::| is| are)?"
_SOMETIMES = "sometimes|often|occasionally|usually|rarely|might be"
_INJURY = r"(?:when|if|where|on|after) (?:\w+ )?(?:cut|bruis|handl|damag|touch|brok|injur)\w*"
_IDIOMS = {
    r"[\u2010-\u2015\u2212]": "-",
    "\N{MULTIPLICATION SIGN}": "x",
    r"n['\u2019]t\b": " not",
    r"\b(ca|c|approx|diam)\.(?=\s*[\d,;])": "",
    r"(?<=\d) ?([cm]m) ?(?:-|to) ?([\d.]+ ?\1)": r"-\2",
    # What follows is about another species.
    r"\b(?:confused? with|mistaken for|similar to|resembl\w+|look-?alikes?)\b[^.;]*": "",
    r"\bunlike\b[^.;,]*": "",
    r"\b(ring|stem|stalk|gill|veil)less\b": r", no \1 ,",
    r"\bsessile\b": ", no stem ,",
    r"\bringed\b": "with ring ,",
    rf"\b({_A_PART})-like\b": "",
    rf"\b({_A_PART})-zone\b": r"zone \1",
    rf"\bwith or without (?:an? )?({_A_PART})\b": r"with \1 , without \1 ,",
    r"\b(?:not|never) (?:ha[sv]e?|possess|form|leave|bear|develop|show)(?:e?s)?\b": "lacks",
    r"\b(?:not|never) present\b": "absent",
    r"\b(?:lacking|missing|none)(?=\s*(?:[,.;]|$|(?:on|in|from|and|or)\b))": "absent",
    rf"\b({_A_PART}){_IS} (?:{_SOMETIMES}) absent\b": r"\1 , no \1 ,",
    rf"\b({_A_PART}){_IS} ((?:\w+ ){{1,2}})or absent\b": r"\1 \2 , no \1 ,",
    rf"\b(?!(?:is|are)\b)(\w+){_IS}(?: \w+ly| always)? absent\b": r"no \1 ,",
    r"\bmissing\b": "lacks",
    r"\b(?:instead of|in place of|rather than)\b": ", no",
    r"\b((?:entire|whole|enclos|envelop)[^.;]{0,80}?)\b(?<!partial )veil\b": r"\1 universal veil",
    r"\b(?:runn?(?:ing|s)?) down\b": "decurrent down",
    r"\b(?:well|far)[ -](?:spaced|apart)\b": "distant",
    r"\b(?:close to|when dry|in dry|free of)\b": "at",
    rf"\b(?:(?:turn|stain|becom|chang|discolou?r|go)\w* (?:[\w-]+ ){{0,4}}|\w+ing )?{_INJURY}": (
        "bruises ,"
    ),
    r"\bunchanging\b": "not bruises",
    r"\b(in|to|and|or|the|late|early|until|through|season:?|,|-) ?fall\b": r"\1 autumn",
    r"\b(dead|fallen|rotting|decaying|among|amongst|on|in|habitat:?) leaves\b": r"\1 litter",
    r"\bleaves(?=\s*(?:[,.;]|$|and\b|or\b|in\b))": "litter",
    r"\b(?:all (?:the )?year|year[ -]round|throughout the year)\b": "spring to winter",
}
BRUISING = r"bruis(es?|ing|ed)|bleed(s|ing)?|exud(es?|ing)|stain(s|ing)"


class Word(NamedTuple):
    """A word, or a measurement with its unit, and whether a negation covers it."""

    text: str
    denied: bool = False


def sentences(text: str) -> Iterator[list[Word]]:
    """The sentences of `text`. A semicolon stays inside its sentence, as a word."""
    # Only the capital tells the month from the verb.
    plain = re.sub(r"\bmay\b|\bMay(?= (?:be|have)\b)", "might", unicodedata.normalize("NFKC", text))
    plain = " ".join(plain.casefold().split())
    for idiom, replacement in _IDIOMS.items():
        plain = re.sub(idiom, replacement, plain)
    for sentence in re.split(r"[!?]|\.(?!\d)|(?<=[a-z])\.", plain):
        if words := re.findall(rf"{MEASURE}|[^\W\d]+|[,;:()-]", sentence):
            yield list(_without_stains(_with_denials(words)))


def is_noun(word: str) -> bool:
    """Whether the word names a part, or something else that can be described."""
    return meaning(word, PARTS) is not None or is_among(word, OTHER_NOUNS)


def _with_denials(words: list[str]) -> Iterator[Word]:
    """Mark the words that a negation covers: to the end of its phrase, "or" included."""
    negation, previous = "", ""
    for word in words:
        if is_among(word, "no|not|non|never|neither|nor|without|lacks?|lacking|absence"):
            negation = word
        elif _ends_negation(word, negation, previous):
            negation = ""
        yield Word(word, bool(negation))
        previous = previous if is_among(word, "an?") else word


def _ends_negation(word: str, negation: str, previous: str) -> bool:
    if negation in ("not", "never") and meaning(word, PARTS):
        return previous != negation  # "not touching the stem" leaves the stem there.
    if is_among(word, "in|on|among"):
        return not is_among(previous, "not|never|found")
    return word != "of" and is_among(word, f"{SEPARATORS}|{PREPOSITIONS}|[;:()]|is|are|then")


def _without_stains(words: Iterator[Word]) -> Iterator[Word]:
    """Drop the colour that a part turns when it is bruised, which is not its own."""
    staining = False
    for word in words:
        staining = is_among(word.text, BRUISING) or (
            staining and not is_among(word.text, f"{SEPARATORS}|[;)]|with|on")
        )
        if not (staining and is_color(word.text)):
            yield word
