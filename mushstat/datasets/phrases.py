"""Which part of the mushroom each word of a description is about.

A word belongs to the noun that it stands before ("a white, scaly stem"). Any other word belongs
to the subject of its clause ("Gills white, free from the stem, crowded").
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mushstat.datasets.prose import MEASURE, PREPOSITIONS, SEPARATORS, Word, is_noun
from mushstat.datasets.vocabulary import PARTS, PIECES, is_among, meaning

_DETERMINERS = "the|an?|its|their|no|neither|both"
_VERBS = r"is|are|becomes?|becoming|turns?|turning|:|\("
_ASIDES = rf"which|that|\(|{MEASURE}"
_PRONOUNS = "it|its|they|their|this|these"
_TEXTURES = "warts|scales|fibres|fibers|fibrils|grooves|striations|wrinkles"


@dataclass(eq=False)
class Mention:
    """A noun, and the words that are about it."""

    noun: Word
    words: list[Word] = field(default_factory=list)

    @property
    def part(self) -> str | None:
        """The part that the noun names, if it names one."""
        return meaning(self.noun.text, PARTS)


@dataclass(frozen=True, eq=False)
class _Phrase:
    """A noun with what stands between it and the noun before: `lead`, then its own `modifiers`."""

    lead: list[Word]
    modifiers: list[Word]
    noun: Word

    @property
    def link(self) -> str:
        """The word that ties this phrase to what came before."""
        words = [word.text for word in self.lead if not is_among(word.text, _DETERMINERS)]
        return words[-1] if words else ""

    @property
    def only_joins(self) -> bool:
        """Whether it follows the last noun as in a list: "cap and stem"."""
        joiners = f",|and|or|nor|{_DETERMINERS}"
        return bool(self.lead) and all(is_among(word.text, joiners) for word in self.lead)


def find_mentions(sentences: Iterable[list[Word]]) -> list[Mention]:
    """Every noun of a description with its words. A pronoun carries a subject over a full stop."""
    reader = _Reader()
    for words in sentences:
        if not is_among(words[0].text, _PRONOUNS):
            reader.subjects = []
        reader.read(words)
    return reader.mentions


@dataclass(eq=False)
class _Reader:
    """Walks through a description, keeping track of what it is speaking of."""

    mentions: list[Mention] = field(default_factory=list)
    subjects: list[Mention] = field(default_factory=list)
    unclaimed: list[Word] = field(default_factory=list)

    def read(self, sentence: list[Word]) -> None:
        self.unclaimed = []
        *phrases, last = _phrases(sentence)
        for phrase, following in zip(phrases, [*phrases, last][1:], strict=True):
            self._say([] if phrase.only_joins else phrase.lead)
            self._meet(phrase, following)
        self._say(last.lead)

    def _say(self, words: list[Word]) -> None:
        """Give words to the subjects, or to the last noun if they open an aside on it."""
        aside = bool(self.mentions and words) and is_among(words[0].text, _ASIDES)
        owners = self.mentions[-1:] if aside else self.subjects
        for word in words:
            if word.text in (")", ";"):
                owners = self.subjects
            for said in [owner.words for owner in owners] or [self.unclaimed]:
                said.append(word)

    def _meet(self, phrase: _Phrase, following: _Phrase) -> None:
        mention = Mention(phrase.noun, [*phrase.modifiers])
        before = self.mentions[-1] if self.mentions else None
        self.mentions.append(mention)
        if mention.part and not phrase.noun.denied:
            mention.words += self.unclaimed
            self.unclaimed = []
        if is_among(phrase.noun.text, _TEXTURES):
            self._note_texture(phrase.noun, following)
        elif before and phrase.only_joins and not phrase.modifiers:
            self._join(before, mention, following)
        elif not is_among(phrase.link, PREPOSITIONS) or (mention.part and not self._has_part()):
            is_aside = self._has_part() and not mention.part and not _is_described(following)
            self.subjects = self.subjects if is_aside or phrase.noun.denied else [mention]

    def _has_part(self) -> bool:
        return any(subject.part for subject in self.subjects)

    def _note_texture(self, texture: Word, following: _Phrase) -> None:
        """Scales "on the cap" make the cap scaly, and other scales the subject."""
        if is_among(following.link, "on|over|covers?|covering") and following.noun.text:
            self.unclaimed.append(texture)
        else:
            self._say([texture])

    def _join(self, before: Mention, mention: Mention, following: _Phrase) -> None:
        """The next noun of a list, which shares the words before the list or those after it."""
        if before in self.subjects and not before.words and not before.noun.denied:
            self.subjects.append(mention)
        elif _is_described(following):
            self.subjects = [mention]
        elif not mention.noun.denied:
            mention.words += before.words


def _is_described(following: _Phrase) -> bool:
    """Whether the words after a noun go on to say something of it."""
    first = following.lead[0].text if following.lead else ","
    return not is_among(first, f"{SEPARATORS}|or|nor|;|on|in|of|at")


def _phrases(sentence: list[Word]) -> Iterator[_Phrase]:
    """The sentence cut after each noun. The last phrase holds what is left, and has no noun."""
    words: list[Word] = []
    is_first = True
    for word in sentence:
        if is_noun(word.text):
            start = _start_of_modifiers(words, is_first)
            yield _Phrase(words[:start], words[start:], word)
            words, is_first = [], False
        elif not is_among(word.text, PIECES):
            words.append(word)
    yield _Phrase(words, [], Word(""))


def _start_of_modifiers(words: list[Word], is_first: bool) -> int:
    """Where the words about the coming noun begin, among those since the last noun."""
    texts = [word.text for word in words]
    breaks = [i + 1 for i, text in enumerate(texts) if is_among(text, SEPARATORS)]
    if breaks and breaks[-1] == len(texts):
        return len(texts)
    for i in reversed(range(len(texts))):
        # "to" joins colours in "a yellow to brown cap".
        if is_among(texts[i], f"{_DETERMINERS}|{PREPOSITIONS}|;") and texts[i] != "to":
            return i + 1
        if is_among(texts[i], _VERBS):
            return max([i + 1, *breaks[-1:]])
    if is_first:
        return 0
    # After "a red cap," everything is the next noun's; after "cap red," only the last run is.
    if breaks:
        return 1 if breaks[0] == 1 else breaks[-1]
    return 1 if texts[:1] in (["or"], ["nor"]) else len(texts)
