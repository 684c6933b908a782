"""Multi30K's form of text: lower-cased, normalised and tokenised by the Moses rules."""

import re
from collections.abc import Callable, Sequence
from functools import cache

_ESCAPES = {
    "&amp;": "&",
    "&apos;": "'",
    "&quot;": '"',
    "&lt;": "<",
    "&gt;": ">",
    "&#91;": "[",
    "&#93;": "]",
    "&#124;": "|",
}
_ESCAPE = re.compile("|".join(_ESCAPES))


def unescape(text: str) -> str:
    """Undoes the escapes that the Moses tokeniser writes, and no others."""
    return _ESCAPE.sub(lambda match: _ESCAPES[match[0]], text) if "&" in text else text


@cache
def multi30k_tokenizer(lang: str) -> Callable[[str], list[str]]:
    from sacremoses import MosesPunctNormalizer, MosesTokenizer

    normalizer, tokenizer = MosesPunctNormalizer(lang), MosesTokenizer(lang)
    return lambda line: tokenizer.tokenize(normalizer.normalize(line.lower()))


def detokenize(words: Sequence[str], lang: str) -> str:
    return _detokenizer(lang)(list(words))


@cache
def _detokenizer(lang: str) -> Callable[[list[str]], str]:
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer(lang).detokenize
