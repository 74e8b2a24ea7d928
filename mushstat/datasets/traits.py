"""A species' traits, from the prose of a field guide."""

from collections.abc import Iterator
from typing import Any

from mushstat.datasets import vocabulary
from mushstat.datasets.measurements import find_sizes
from mushstat.datasets.phrases import Mention, find_mentions
from mushstat.datasets.prose import BRUISING, Word, sentences
from mushstat.datasets.vocabulary import is_among, meaning
from mushstat.errors import MushstatError


def extract_traits(text: str) -> dict[str, Any]:
    """The traits that an English description of a mushroom states.

    A word belongs to the part that its phrase is about, "red-brown" gives both colours, and "no
    ring" is understood. What is not stated is left out. The reading is by rule, so check it.

    Returns
    -------
    dict
        For each trait stated, under its name in `fetch_primary`, the set of its levels. A size is
        a pair of numbers or a single one: in centimetres, but `stem_width` in millimetres.

    Examples
    --------
    >>> extract_traits("The stem is white, with no ring.") == {
    ...     "stem_color": {"white"}, "has_ring": {"no"}, "ring_type": {"none"}
    ... }
    True
    """
    if not isinstance(text, str):
        raise MushstatError(
            f"text must be one description, as a str; got {type(text).__name__}. "
            "For a column of them, use column.dropna().map(extract_traits)."
        )
    prose = list(sentences(text))
    mentions = find_mentions(prose)
    found = [pair for mention in mentions for pair in _levels_of_part(mention)]
    found += [pair for words in prose for pair in _levels_of_species(words)]
    traits: dict[str, Any] = {}
    for trait, level in found:
        # As in the published data, the first word on edibility settles it.
        if trait != "edibility" or trait not in traits:
            traits.setdefault(trait, set()).add(level)
    if "pores" in traits.get("gill_attachment", ()):
        _forget_absent_gills(traits)
    if traits.get("stem_root") == {"none"}:
        traits.update(stem_height=0.0, stem_width=0.0)
    return traits | find_sizes(mentions)


def _forget_absent_gills(traits: dict[str, Any]) -> None:
    """In the published data, pores are a kind of gill, so "pores, not gills" is not "none"."""
    for trait in vocabulary.WITHOUT["gill"]:
        if levels := traits.pop(trait, set()) - {"none"}:
            traits[trait] = levels


def _levels_of_part(mention: Mention) -> Iterator[tuple[str, str]]:
    if mention.part is None:
        return
    if mention.noun.denied:
        yield from vocabulary.WITHOUT.get(mention.part, {}).items()
        return
    for word in [mention.noun, *mention.words]:
        for trait, levels in vocabulary.TRAITS[mention.part].items():
            if not word.denied and (level := meaning(word.text, levels)):
                yield trait, level


def _levels_of_species(words: list[Word]) -> Iterator[tuple[str, str]]:
    """The traits that belong to no one part."""
    for word in words:
        if is_among(word.text, f"{BRUISING}|milk|latex"):
            yield "does_bruise_or_bleed", "no" if word.denied else "yes"
        if word == Word("edible", denied=True):
            yield "edibility", "poisonous"
        elif not word.denied and (level := meaning(word.text, vocabulary.EDIBILITY)):
            yield "edibility", level
        if not word.denied and (level := meaning(word.text, vocabulary.HABITATS)):
            yield "habitat", level
    yield from (("season", season) for season in _seasons(words))


def _seasons(words: list[Word]) -> Iterator[str]:
    """The seasons named, with those that a span passes through: "summer to winter"."""
    cycle = list(vocabulary.SEASONS) * 2
    last, is_span = None, False
    for word in words:
        is_span |= is_among(word.text, "to|until|till|through|into|-")
        is_span &= not is_among(word.text, ",|;|and|or")
        if not word.denied and (season := meaning(word.text, vocabulary.SEASONS)):
            start = cycle.index(last if last and is_span else season)
            yield from cycle[start : cycle.index(season, start) + 1]
            last, is_span = season, False
