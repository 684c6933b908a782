"""Cuts a caption into sentences that the translator can read, and loses nothing of it."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count
from typing import NamedTuple

import regex
from sacremoses.corpus import NonbreakingPrefixes

_EMOJI = (
    r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}"
    r"\ufe0f\u200d\u20e3\U000e0020-\U000e007f]"
)
_ALL_EMOJI = regex.compile(rf"(?:[\d#*]\ufe0f?\u20e3|{_EMOJI})+")
_ADDRESS = regex.compile(
    r"https?://.+|www\..+|[#@]\w.*|[\w.+-]+@\w.*\.\w+|[\w-]+\.[a-z]{2,4}(/.*)?"
)
_PUNCTUATED = regex.compile(r"""(["'(\[“„]*)(.*?)((?:['’]s)?["'.,;:!?)\]”]*)""", regex.DOTALL)
_SENTENCE_END = regex.compile(r"""(.*?)([.!?…。]+)(["'’”)\]]*)""", regex.DOTALL)
_NUMBER = regex.compile(r"\d+")
_NAME = regex.compile(r"(?<=\w )\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)+")
_LETTERS = str.maketrans({"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "ı": "i", "æ": "ae"})


class Segment(NamedTuple):
    """One sentence. Its ``source`` has as many words as it has in the caption."""

    lead: str  # line breaks, emoji and tags that go round the translator
    source: str
    trail: str
    first_word: int  # among the caption's words
    stand_ins: dict[str, str]  # in the source, for what the translator cannot write

    def position(self, character: int) -> int:
        return self.first_word + self.source.count(" ", 0, character)

    def restored(self, translation: str) -> tuple[str, list[str]]:
        """With all that was kept from the translator, and notes on what it may have dropped."""
        notes = _losses(self.source, translation, self.stand_ins)
        originals = {each.lower(): original for each, original in self.stand_ins.items()}
        # A code must come back. A word without its accents may be translated, or inflected.
        unseen = {each.lower() for each, own in self.stand_ins.items() if each != _folded(own)}
        codes = set(unseen)

        def put_back(match: regex.Match) -> str:
            found, original = match[0], originals[match[0].lower()]
            unseen.discard(found.lower())
            is_capital = found[0].isupper() and found.lower() not in codes
            return original[0].upper() + original[1:] if is_capital else original

        if originals:
            choices = (
                regex.escape(each) + (r"(?!\d)" if each in codes or len(each) > 3 else r"\b")
                for each in sorted(originals, key=len, reverse=True)
            )
            translation = regex.sub(rf"(?i)(?<!\w)(?:{'|'.join(choices)})", put_back, translation)
        lost = [original for each, original in originals.items() if each in unseen]
        if lost:
            notes.append(f"the translator left out {' '.join(lost)}, which now stands at the end")
        return self.lead + " ".join([translation, *lost]) + self.trail, notes


def segments(caption: str, lang: str, can_write: Callable[[str], bool]) -> list[Segment]:
    found, first = [], 0
    for space, words in _sentences(caption, lang):
        found.append(_segment(space, words, first, can_write))
        first += len(words)
    return found


def _sentences(caption: str, lang: str) -> Iterator[tuple[str, list[str]]]:
    """Each with the space or the line breaks before it."""
    words: list[str] = []
    space, has_ended, is_quoted = "", False, False
    for gap, word in regex.findall(r"([\s\x1c-\x1f]*)([^\s\x1c-\x1f]+)", caption):
        breaks = "\n" * (len(f".{gap}.".splitlines()) - 1)
        goes_on = word[0].islower() and not has_ended  # a line that was only wrapped
        if words and ((breaks and not goes_on) or (has_ended and not _is_decoration(word))):
            yield space, words
            space, words, is_quoted = breaks or " ", [], False
        words.append(word)
        is_quoted ^= sum(map(word.count, '"“”')) % 2 == 1
        if not _ALL_EMOJI.fullmatch(word):
            has_ended = _ends_sentence(_ALL_EMOJI.sub("", word), lang) and not is_quoted
    if words:
        yield space, words


def _ends_sentence(word: str, lang: str) -> bool:
    if not (match := _SENTENCE_END.fullmatch(word)):
        return False
    stem, stop, closing = match.groups()
    if stop == ".":
        is_abbreviation = stem in _abbreviations(lang) or regex.fullmatch(r"(\pL\.)+\pL", stem)
        return bool(closing) or not is_abbreviation
    return not closing and stop[0] not in ".…"  # "Stop!" says the sign


@cache
def _abbreviations(lang: str) -> frozenset[str]:
    listed = (line.split()[0] for line in NonbreakingPrefixes().words(lang))
    return frozenset({*listed, "etc", "approx", "Mt", "Ave", "Inc", "Jr"})


def _is_decoration(word: str) -> bool:
    return bool(_ALL_EMOJI.fullmatch(word))


def _segment(space: str, words: list[str], first: int, can_write: Callable[[str], bool]) -> Segment:
    readable = [at for at, word in enumerate(words) if _is_readable(word, can_write)]
    if not readable:
        return Segment(space + " ".join(words), "", "", first, {})
    start, end = 0, len(words)
    while _is_decoration(words[start]):
        start += 1
    while _is_decoration(words[end - 1]) or regex.fullmatch(r"#\w+", words[end - 1]):
        end -= 1
    stand_ins: dict[str, str] = {}
    codes = (code for number in count(11) if (code := f"X{number}") not in "".join(words).upper())
    lead = words[:start]
    trail: list[str] = []
    source: list[str] = []
    for position, word in enumerate(words[start:end], start):
        if not can_write(word) and any(map(str.isalpha, bare := _ALL_EMOJI.sub("", word))):
            if emoji := "".join(_ALL_EMOJI.findall(word)):
                (trail if source or word.startswith(bare) else lead).append(emoji)
            word = bare
        word = word if can_write(word) else word.replace("…", "...")
        opening, core, closing = _PUNCTUATED.fullmatch(word).groups()
        if _ADDRESS.fullmatch(core) or not can_write(word):
            if not core or not can_write(f"{opening}X{closing}"):
                opening, core, closing = "", word, ""
            folded = _folded(core)
            is_spelling = folded.replace("-", "").isalpha() and can_write(folded)
            # Or another word would get this one's accents.
            others = (_folded(each).lower() for at, each in enumerate(words) if at != position)
            is_free = not any(folded.lower() in each for each in others)
            stand_in = folded if is_spelling and is_free else next(codes)
            stand_ins[stand_in] = core
            word = opening + stand_in + closing
        source.append(word)
    return Segment(
        space + "".join(f"{word} " for word in lead),
        " ".join(source),
        "".join(f" {word}" for word in [*trail, *words[end:]]),
        first + start,
        stand_ins,
    )


def _is_readable(word: str, can_write: Callable[[str], bool]) -> bool:
    core = _PUNCTUATED.fullmatch(word)[2]
    if _ADDRESS.fullmatch(core) or _is_decoration(word):
        return False
    return any(can_write(each) for each in regex.findall(r"\pL+", _folded(core)))


def _folded(word: str) -> str:
    """Without accents: São becomes Sao, which the translator reads as the same word."""
    return regex.sub(r"\p{Mn}", "", unicodedata.normalize("NFD", word)).translate(_LETTERS)


def _losses(source: str, translation: str, stand_ins: Iterable[str]) -> list[str]:
    for stand_in in stand_ins:
        source = source.replace(stand_in, "")
    digits, lowered = "".join(_NUMBER.findall(translation)), translation.lower()
    missing = [number for number in _NUMBER.findall(source) if number not in digits]
    missing += [
        name
        for name in _NAME.findall(source)
        if not any(part[:4] in lowered for part in name.lower().split())
    ]
    notes = [f"check the translation: it does not have {', '.join(missing)}"] if missing else []
    if len(translation) < len(source) / 2 - 10:
        notes.append("check the translation: it is less than half as long as its sentence")
    return notes
