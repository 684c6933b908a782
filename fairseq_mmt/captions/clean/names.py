"""The names in a sentence, and which of them a translation must leave as they are."""

from collections.abc import Iterator

import regex

from fairseq_mmt.captions.clean import english
from fairseq_mmt.captions.clean.casing import CAPITALISES_NOUNS, is_title
from fairseq_mmt.captions.values import Fact
from fairseq_mmt.captions.words import (
    QUOTATION,
    WORD,
    is_function_word,
    literal,
    places,
    spellings,
)
from fairseq_mmt.text.word_lists import zipf

_CAPITALISED = r"\p{Lu}\p{Ll}+(?:-?\p{Lu}\p{Ll}+)*"
_RUN = regex.compile(rf"(?<![\w-]){_CAPITALISED}(?:\.? (?:\p{{Lu}}\. )?{_CAPITALISED})+(?![\w-])")
_JOINT = regex.compile(rf"(?<=\w {_CAPITALISED} )(?:of|the|and|on)(?= (?:the )?\p{{Lu}})")
_OTHER_SCRIPT = r"(?-i:[^\p{Latin}\P{L}])"  # in which a name is spelt anew
_ARTICLE = regex.compile(r"(?ir)\b(?:the|an?|in|at) (?:\p{Lu}\w* )*")
_ROLES = (
    "Mr Mrs Ms Miss Dr Sir Dame Mayor Coach Chef Judge Justice Officer Minister Chancellor "
    "Director Chairman Chairwoman Sheriff Councilman Councilwoman Congressman Congresswoman"
)
_TITLES = {*_ROLES.split(), *english.TITLES.values()} - {"Mount", "Fort"}
_NO_NAMES = {*_TITLES, *english.DAYS.values(), *english.MONTHS.values()}
# On the Zipf scale. A name that no language translates is about as common in each.
_SAME_EVERYWHERE = 0.65
_RARE, _COMMON = 3.0, 5.3


def verbatim_words(text: str, lang: str) -> frozenset[str]:
    """The words of names and short quotations, in lower case, which may stay untranslated."""
    words = list(WORD.finditer(text))
    capitals = [word for word in words[1:] if not word[0].islower() and word[0] not in _NO_NAMES]
    # Any first word has a capital, so only the word list can tell.
    if words and spellings(lang).get(words[0][0].lower(), words[0][0]) == words[0][0]:
        capitals += words[:1] * (words[0][0] not in _NO_NAMES and zipf(words[0][0], lang) < _COMMON)
    # A sign or a title may stay as it is, but what somebody said must be translated.
    quotations = (q for q in QUOTATION.findall(text) if len(q) < len(text) - 1 and q.count(" ") < 4)
    quoted = [word for quotation in quotations for word in WORD.findall(quotation)]
    named = [*(word[0] for word in capitals), *_JOINT.findall(text)]
    verbatim = [*quoted, *(named if lang not in CAPITALISES_NOUNS else ())]
    return frozenset(word.lower() for word in verbatim)


def names(text: str, lang: str, target_lang: str) -> Iterator[Fact]:
    """The names that must stay: Tom Baker is no Tom Bäcker. The White House may be translated."""
    if lang in CAPITALISES_NOUNS:
        return
    for brand in regex.finditer(r"\b\pL?\p{Ll}+(?:\p{Lu}\p{Ll}+)+\b", text):  # "LeapFrog", "iPhone"
        pattern = f"(?i){literal(brand[0][:-1])}|{_OTHER_SCRIPT}"
        yield Fact("name", brand.start(), brand.end(), brand[0], pattern, brand[0])
    in_quotes = places(quotation.span() for quotation in QUOTATION.finditer(text))
    is_headline = is_title(list(WORD.finditer(text)), lang)
    for run in _RUN.finditer(text):
        words = list(regex.finditer(_CAPITALISED, text, pos=run.start(), endpos=run.end()))
        titles = [at for at, word in enumerate(words[:-1]) if word[0] in _TITLES]
        words = words[titles[-1] + 1 :] if titles else words
        if not titles and len(words) > 2 and words[0].start() == 0:
            words = words[1:]  # "Goalkeeper Sam Hunter"
        start, end = words[0].start(), words[-1].end()
        # A person has two names and no article, which the Palms Hotel has.
        is_person = len(words) == 2 and not (is_headline or _ARTICLE.match(text, endpos=start))
        if not (titles or is_person) or is_function_word(words[0][0], lang) or start in in_quotes:
            continue
        # A name may take an ending: "Millers", "Millerová".
        stems = (regex.sub(r"(?<=...)[aeoy]$", "", word[0]) for word in words)
        every = "".join(f"(?=.*?{literal(stem)})" for stem in stems)
        is_sure = bool(titles) or all(_is_untranslatable(w[0], lang, target_lang) for w in words)
        # Otherwise only half a name is a fault.
        pattern = f"(?is)^{every}" + rf"|^(?!.*?\b{literal(words[0][0])}\b)" * (not is_sure)
        name = text[start:end]
        yield Fact("name", start, end, name, f"{pattern}|{_OTHER_SCRIPT}", name)


def _is_untranslatable(word: str, lang: str, target_lang: str) -> bool:
    frequency = zipf(word, lang)
    return frequency < _RARE or frequency - zipf(word, target_lang) < _SAME_EVERYWHERE
