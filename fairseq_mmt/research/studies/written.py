"""Normalises the spaces in what raters write, and tells whether a text was broken off."""

import re
import unicodedata

import regex

# As in writing.js. A no-break space is a character that the writer chose.
_BREAKING_SPACE = re.compile(r"[ \t-\r\x1c-\x1e\x85\u2028\u2029]+")
# The forms use these two patterns too, so they must also be JavaScript's.
FINAL_MARK = r"[\p{Sentence_Terminal}…][\p{P}\s]{0,4}$"
# A character of these scripts says about as much as three letters.
DENSE_SCRIPTS = r"[\p{Script=Han}\p{Script=Hangul}\p{Script=Hiragana}\p{Script=Katakana}]"
# A text is short below the first share of the length of its draft or source. If it has lost the
# final mark, the form asks about it already below the second.
SHORT_SHARES = {"post-editing": (0.75, 0.95), "translation": (0.5, 0.75)}


def plain(text: str) -> str:
    """The text on one line, with single spaces."""
    return _BREAKING_SPACE.sub(" ", unicodedata.normalize("NFC", text)).strip()


def looks_broken_off(kind: str, text: str, model: str, is_finished: bool) -> bool:
    """Judges a text that its rater was not asked about against ``model``, its draft or source.

    A finished answer has its reason, or its Yes or No.
    """
    is_short = _length(text) < SHORT_SHARES[kind][0] * _length(model)
    if regex.search(FINAL_MARK, text):
        return is_short and not is_finished
    return is_short or (not is_finished and bool(regex.search(FINAL_MARK, model)))


def _length(text: str) -> int:
    return len(regex.sub(DENSE_SCRIPTS, "...", text))
