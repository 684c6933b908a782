"""Tells a Czech noun from a verb, since many of the dictionary's entries do not."""

import re

from fairseq_mmt.captions.grammar.base import Grammar
from fairseq_mmt.text.word_lists import zipf

_PAST_ENDINGS = {"[ií]t": "il", "at": "al", "et": "el", "ět": "ěl", "nout": "nul", "ouci": "oukl"}


class Czech(Grammar):
    def may_be_noun(self, text: str) -> bool:
        """False if it has a past tense, as "skočit" has "skočil" and "táhnout" has "táhnul"."""
        pasts = (re.sub(f"(?<=..){old}$", new, text) for old, new in _PAST_ENDINGS.items())
        return not any(past != text and zipf(past, "cs") for past in pasts)
