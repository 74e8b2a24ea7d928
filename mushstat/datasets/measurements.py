"""The sizes in a description, in the units of the published data."""

import re
from typing import Any

from mushstat.datasets.phrases import Mention
from mushstat.datasets.prose import MEASURE
from mushstat.datasets.vocabulary import is_among, meaning

_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "in": 25.4}
_UNIT_OF = {"cap_diameter": "cm", "stem_height": "cm", "stem_width": "mm"}
_DIRECTIONS = {
    "stem_height": "tall|high|long|height|length",
    "stem_width": "wide|thick|across|broad|width|thickness|diameter|diam",
}


def find_sizes(mentions: list[Mention]) -> dict[str, Any]:
    """The cap's and the stem's sizes. Where one is given twice, the first counts."""
    sizes: dict[str, Any] = {}
    for mention in mentions:
        texts = _outside_conversions([word.text for word in mention.words])
        for position, text in enumerate(texts):
            if mention.part in ("cap", "stem") and is_among(text, MEASURE):
                names = _size_names(mention.part, texts, position, sizes)
                for name, span in zip(names, text.split("x"), strict=False):
                    sizes.setdefault(name, _in_own_unit(span, text, name))
    return sizes


def _outside_conversions(texts: list[str]) -> list[str]:
    """The words without a bracket that repeats a measurement: "5 cm (2 in)"."""
    return [
        text
        for i, text in enumerate(texts)
        if not (i >= 2 and texts[i - 1] == "(" and is_among(texts[i - 2], MEASURE))
        and text not in "()"
    ]


def _size_names(part: str, texts: list[str], position: int, sizes: dict[str, Any]) -> list[str]:
    """What a measurement measures, by the word after it, else before it, else by its place."""
    after = [text for text in texts[position + 1 : position + 3] if text != "in"][:1]
    before = [text for text in texts[:position] if text not in (":", "up", "to", "is")][-1:]
    if before and is_among(before[0], "tall|high|long|wide|thick|across|broad"):
        before = []
    stated = [name for text in before + after if (name := meaning(text, _DIRECTIONS))]
    if part == "cap":
        return [] if stated[:1] == ["stem_height"] else ["cap_diameter"]
    if "x" in texts[position]:
        return ["stem_height", "stem_width"]
    return stated[:1] or ["stem_width" if "stem_height" in sizes else "stem_height"]


def _in_own_unit(span: str, whole: str, name: str) -> float | tuple[float, ...]:
    unit = (re.findall("mm|cm|in", span) or re.findall("mm|cm|in", whole))[0]
    scale = _MILLIMETRES[unit] / _MILLIMETRES[_UNIT_OF[name]]
    numbers = re.findall(r"\d*\.?\d+", span.replace(",", "."))
    ends = tuple(sorted(round(float(number) * scale, 6) for number in numbers))
    return ends if len(ends) > 1 else ends[0]
