"""Turns a pretrained translator's pieces into text, with the letters that its vocabulary lacks.

T5 has no piece for Ä, œ, ë and others, and writes "<unk>pfel" and "s<unk>ur".
"""

import re
from collections.abc import Container, Iterable, Iterator
from itertools import product

from fairseq_mmt.text.word_lists import zipf

SPACE = "▁"
UNKNOWN = "<unk>"
GAP = "\ufffd"  # where no letter could be found
# Not those that the word lists write as others, such as the long s.
_LATIN_LETTERS = [
    letter
    for letter in map(chr, range(0xC0, 0x180))
    if letter.isalpha() and letter.casefold() == letter.lower()
]
_WORD = re.compile(rf"(?:[^\W\d_]|{GAP})+")
_SENTENCE_START = re.compile(r"""(?:^|[.!?]\s)[\s"'«„“(–-]*$""")
_MOST_GAPS = 2  # in one word, since each multiplies the spellings to try
_SHORTEST_STEM, _LONGEST_STEM = 4, 20
_LEAST_FREQUENCY = {1: 6.0, 2: 4.0}  # on the Zipf scale, by a word's length


class Speller:
    """``vocabulary`` holds the model's pieces, and ``lang`` is the language that it writes."""

    def __init__(self, vocabulary: Container[str], lang: str) -> None:
        self._lang = lang
        self._lacking = {letter for letter in _LATIN_LETTERS if letter not in vocabulary}
        self._candidates = sorted({letter.lower()[0] for letter in self._lacking})
        self._vocabulary = vocabulary

    def text(self, pieces: Iterable[str], source: str = "") -> str:
        """Each unknown piece is filled from ``source`` or the word list, or else is a ``GAP``."""
        text = "".join(GAP if piece == UNKNOWN else piece for piece in pieces)
        text = " ".join(text.replace(SPACE, " ").split())
        if GAP not in text:
            return text
        # As the model would write them. One unknown piece stands for a whole run of letters.
        names = {self._with_gaps(word): word for word in _WORD.findall(source)}

        def filled(word: re.Match[str]) -> str:
            if GAP not in word[0]:
                return word[0]
            opens_sentence = bool(_SENTENCE_START.search(text[: word.start()][-12:]))
            return names.get(word[0]) or self._from_word_list(word[0], opens_sentence)

        return _WORD.sub(filled, text)

    def _with_gaps(self, word: str) -> str:
        gapped = "".join(letter if letter in self._vocabulary else GAP for letter in word)
        return re.sub(f"{GAP}+", GAP, gapped)

    def _from_word_list(self, word: str, opens_sentence: bool) -> str:
        """The commonest word that fits. A compound that is not listed goes by its beginning."""
        if word.count(GAP) > _MOST_GAPS:
            return word
        spellings = list(self._spellings(word, opens_sentence))
        lengths = [len(word)]
        if word.count(GAP) == 1:
            shortest = max(word.index(GAP) + 2, _SHORTEST_STEM)
            lengths += range(min(len(word) - 1, _LONGEST_STEM), shortest - 1, -1)
            lengths += [2] * (word[0] == GAP)  # as in "Ölfass"
        for length in lengths if spellings else ():
            frequency, best = max((zipf(form[:length], self._lang), form) for form in spellings)
            # An unknown piece is also written for signs such as §, so a short word must be common.
            if frequency > _LEAST_FREQUENCY.get(len(best[:length]), 0):
                return best
        return word

    def _spellings(self, word: str, opens_sentence: bool) -> Iterator[str]:
        """Every way to fill the word's gaps. A gap's place decides its letter's case."""
        is_shouted = len(word) > 2 and word.isupper()
        choices: list[Iterable[str]] = []
        for at, character in enumerate(word):
            is_capital = is_shouted or (at == 0 and opens_sentence)
            letters = [self._in_case(letter, is_capital, at == 0) for letter in self._candidates]
            choices.append(filter(None, letters) if character == GAP else character)
        return map("".join, product(*choices))

    def _in_case(self, letter: str, is_capital: bool, opens_word: bool) -> str | None:
        if not is_capital and letter in self._lacking:
            return letter
        is_allowed = (is_capital or opens_word) and letter.upper() in self._lacking
        return letter.upper() if is_allowed else None
