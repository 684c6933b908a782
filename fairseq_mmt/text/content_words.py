"""Which words of a phrase the grounding loss supervises."""

from collections.abc import Callable
from functools import cache

from fairseq_mmt.text.moses import unescape


def content_word_test(lang: str) -> Callable[[str], bool]:
    """A content word is neither punctuation nor on spaCy's stop list for the language."""

    @cache
    def is_content_word(word: str) -> bool:
        text = unescape(word).lower()
        return any(character.isalnum() for character in text) and text not in _stop_words(lang)

    return is_content_word


@cache
def _stop_words(lang: str) -> frozenset[str]:
    from spacy.util import get_lang_class

    try:
        return frozenset(get_lang_class(lang).Defaults.stop_words)
    except ImportError:
        return frozenset()
