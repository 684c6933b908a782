"""Tells a translation from a text that a translator has made up, cut short or added remarks to."""

from collections.abc import Callable

import regex

from fairseq_mmt.captions.words import QUOTATION, STAND_IN, WORD
from fairseq_mmt.text.word_lists import has_counts, zipf

INVENTED = "seemed to be invented"
# On the Zipf scale: a word of a remark is this much commoner in its language than in the target.
_LEAD, _EVERYDAY = 1.2, 5.0
# Cosines of the two sentences. Of people's translations, 1 in 100 is under 0.5.
_UNRELATED, _LOOSE = 0.2, 0.3
_FEWEST_WORDS = 4  # that the encoder can judge. A right "Welpenliebe" has a cosine of 0.4
_NEXT_SENTENCE = regex.compile(r"\pL{3}[.!?] \p{Lu}")
Similarity = Callable[[str, str], float]


def flaw(
    source: str, text: str, langs: tuple[str, str], similarity: Similarity | None
) -> str | None:
    """Why a translation must never be delivered, in words that follow "the translation"."""
    if not regex.search(r"\w", text):
        return "was empty"
    source, text = language_of(source), language_of(text)
    length, expected = length_of(text), length_of(source)
    if length < expected / 3 - 3:
        return "was far too short"
    has_more_sentences = len(_NEXT_SENTENCE.findall(text)) > len(_NEXT_SENTENCE.findall(source))
    is_suspect = has_more_sentences or not similarity
    if length > (2 * expected + 14 if is_suspect else 3 * expected + 20):
        return INVENTED
    if similarity and len(text.split()) >= _FEWEST_WORDS:
        least = _LOOSE if length > 1.6 * expected + 8 else _UNRELATED
        if similarity(source, text) < least:
            return INVENTED
    return INVENTED if _has_remarks(source, QUOTATION.sub("", text), *langs) else None


def language_of(text: str) -> str:
    """The text without handles, addresses and stand-ins, which say nothing of its meaning."""
    return " ".join(regex.sub(rf"[@#]\w+|\w+://\S+|{STAND_IN.pattern}", " ", text).split())


def length_of(text: str) -> int:
    """The length in Latin letters. A Chinese character counts as three, and a syllable as two."""
    syllables = regex.findall(r"[\p{Hang}\p{Hira}\p{Kana}]", text)
    return len(text) + 2 * len(regex.findall(r"\p{Han}", text)) + len(syllables)


def _has_remarks(source: str, text: str, lang: str, target_lang: str) -> bool:
    """Whether the model added a refusal or a comment, in English or the source's language."""
    in_source, words = ({*map(str.lower, WORD.findall(side))} for side in (source, text))
    for spoken in {lang, "en"} - {target_lang} if has_counts(target_lang) else ():
        foreign = {word for word in words if zipf(word, spoken) >= zipf(word, target_lang) + _LEAD}
        new = foreign - in_source
        everyday = [word for word in new if zipf(word, spoken) >= _EVERYDAY]
        if len(everyday) > 2 or (everyday and len(new) > 1 and 2 * len(foreign) > len(words)):
            return True
    return False
