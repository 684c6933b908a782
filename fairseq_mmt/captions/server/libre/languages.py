"""Names and compares language codes, and tells which language a text is in."""

from typing import TypedDict

import langcodes
import numpy as np
from babel import Locale

from fairseq_mmt.captions.clean.language import is_foreign
from fairseq_mmt.text.languages import plain_language

# LibreTranslate's own codes for traditional Chinese and Brazilian Portuguese.
_OWN_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}
_SAMPLE_CHARACTERS = 2000


class Guess(TypedDict):
    confidence: float  # in per cent
    language: str


def language_name(code: str) -> str:
    """A language's English name, or else its code, since an exported model may have any."""
    return Locale("en").languages.get(code.replace("_", "-").partition("-")[0].lower(), code)


def is_same_language(asked: str, served: str) -> bool:
    """Whether two codes name one language in one script. The region does not count."""
    tags = _OWN_CODES.get(asked, asked), served
    if asked == served or not all(map(langcodes.tag_is_valid, tags)):
        return asked == served
    return len({(plain_language(t), langcodes.get(t).maximize().script) for t in tags}) == 1


def detected(text: str, source_lang: str, target_lang: str) -> Guess:
    """Guesses the source language unless the evidence is clear, as a few words mislead."""
    from py3langid import rank

    text = text[:_SAMPLE_CHARACTERS].encode(errors="replace").decode()
    codes, scores = zip(*rank(text), strict=True)
    chances = dict(zip(codes, np.exp(np.array(scores) - np.logaddexp.reduce(scores)), strict=True))
    source, target = plain_language(source_lang), plain_language(target_lang)
    language = source_lang
    if any(map(str.isalpha, text)) and is_foreign(text, source, target):
        language = target_lang if codes[0] == target else codes[0]
    confidence = round(100 * float(chances.get(plain_language(language), 0)), 1)
    return {"confidence": confidence, "language": language}
