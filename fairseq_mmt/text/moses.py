"""Multi30K's form of text: lower-cased, normalised and tokenised by the Moses rules."""

import html
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

_ESCAPE = re.compile("&(?:amp|apos|quot|lt|gt|#91|#93|#124);")


def unescape(text: str) -> str:
    """Undoes the escapes that the Moses tokeniser writes, and no others."""
    return _ESCAPE.sub(lambda match: html.unescape(match[0]), text) if "&" in text else text


def is_normalized(lines: Sequence[str]) -> bool:
    """Whether the lines are lower-cased and escaped already, so a second pass would harm them."""
    return all(line == line.lower() for line in lines) and any(map(_ESCAPE.search, lines))


def multi30k_tokenizer(lang: str) -> Callable[[str], list[str]]:
    return lambda line: cased_tokenizer(lang)(line.lower())


@cache
def cased_tokenizer(lang: str) -> Callable[[str], list[str]]:
    from sacremoses import MosesPunctNormalizer, MosesTokenizer

    normalizer, tokenizer = MosesPunctNormalizer(lang), MosesTokenizer(lang)
    # Moses puts spaces around all but letters, and so around a joiner or an accent inside a word.
    inner = "\u200c\u200d" + "".join(
        mark
        for mark in map(chr, range(0x2_0000))
        if unicodedata.category(mark) in ("Mn", "Mc") and not "\ufe00" <= mark <= "\ufe0f"
    )
    other, padded = tokenizer.PAD_NOT_ISALNUM
    outside_words = re.compile(rf"{other.pattern}(?<![\w{inner}][{inner}])")
    tokenizer.PAD_NOT_ISALNUM = outside_words, padded
    return lambda line: tokenizer.tokenize(normalizer.normalize(line))


def detokenize(words: Sequence[str], lang: str) -> str:
    return _detokenizer(lang)(list(words))


@cache
def _detokenizer(lang: str) -> Callable[[list[str]], str]:
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer(lang).detokenize
