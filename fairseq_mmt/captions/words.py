"""What word lists say of a word: how common it is, and in which language."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from types import SimpleNamespace

import regex
from simplemma import Lemmatizer
from simplemma.strategies import DefaultDictionaryFactory, DefaultStrategy

from fairseq_mmt.text.word_lists import word_list, zipf

WORD = regex.compile(r"\pL[\pL\pM]*(?:['’]\pL+)?")
STAND_IN = regex.compile(r"(?<![\pL\d])X\d{2,4}(?!\d)")
QUOTATION = regex.compile(r"""["“„«][^"“”„«»]+["”“»]|(?<!\w)['‘][^'‘’]+['’](?!\w)""")
_LONGEST_LITERAL = 60
_FUNCTION_WORD = 6.2  # such as "the", "with" and "your"


def free_codes(text: str) -> Iterator[str]:
    """Stand-ins that the text does not hold. Translators copy such a code, like a model number."""
    taken = {*regex.findall(r"(?i)x(\d+)", text)}
    return map("X{}".format, (number for number in range(11, 10_000) if str(number) not in taken))


@cache
def spellings(lang: str) -> Mapping[str, str]:
    """A language's word forms, each in its own case: "Paris", "river"."""

    def read() -> Mapping[str, str]:
        try:
            return DefaultDictionaryFactory().get_dictionary(lang)
        except ValueError:
            return {}

    return word_list("simplemma", lang, read)


_strategy = DefaultStrategy(dictionary_factory=SimpleNamespace(get_dictionary=spellings))
lemma_of = Lemmatizer(lemmatization_strategy=_strategy).lemmatize


def has_term(text: str, term: str, lang: str) -> bool:
    """Whether the text has the term, in any form or inside a compound."""
    lemmas = spellings(lang)
    return term.lower() in text.lower() or any(
        lemmas.get(form) == term for word in WORD.findall(text) for form in (word, word.lower())
    )


def is_function_word(word: str, lang: str) -> bool:
    return zipf(word, lang) >= _FUNCTION_WORD


def places(spans: Iterable[tuple[int, int]]) -> set[int]:
    """The characters that some spans cover, for look-ups that do not grow with their number."""
    return {at for start, end in spans for at in range(start, end)}


def literal(text: str) -> str:
    """A pattern for a user's text. Of a long one it checks both ends and the length.

    ``regex`` prepares a literal in time that grows with the cube of its length.
    """
    if len(text) <= _LONGEST_LITERAL:
        return regex.escape(text)
    half = _LONGEST_LITERAL // 2
    skipped = len(text) - 2 * half
    return f"{regex.escape(text[:half])}(?s:.{{{skipped}}}){regex.escape(text[-half:])}"


def stem_pattern(term: str) -> str:
    """A pattern that matches the term in any case and with another ending."""
    words = regex.findall(r"\w+", term)
    stems = (literal(word[: max(4, len(word) - 2)]) for word in words)
    return "(?i)" + r"\w*\W*".join(stems)
