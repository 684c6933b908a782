"""Lower-cased lemmas, through simplemma."""

from collections.abc import Callable
from functools import cache

from fairseq_mmt.support.errors import warn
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


@cache
def readings(word: str, lang: str) -> frozenset[str]:
    """The word and what it may be a form of. Lower-cased, a German noun can pass for a verb."""
    lemma = lemmatizer(lang)
    return frozenset(
        {word.lower(), lemma(word), lemma(word.capitalize() if lang == "de" else word)}
    )
