"""Lower-cased lemmas, through simplemma."""

from collections.abc import Callable
from functools import cache

from fairseq_mmt.common.errors import warn
from fairseq_mmt.text.moses import unescape


@cache
def lemmatizer(lang: str) -> Callable[[str], str]:
    import simplemma

    try:
        simplemma.lemmatize("a", lang)
    except ValueError:
        warn(f'there are no lemmas for the language "{lang}", so words are compared as written')
        return str.lower
    return cache(lambda word: simplemma.lemmatize(unescape(word), lang).lower())


def noun_lemma(word: str, lang: str) -> str:
    """The word's lemma as a noun. In lower case, a German noun could pass for a verb."""
    return lemmatizer(lang)(word.capitalize() if lang == "de" else word)


@cache
def readings(word: str, lang: str) -> frozenset[str]:
    """The word and what it may be a form of."""
    return frozenset({word.lower(), lemmatizer(lang)(word), noun_lemma(word, lang)})
