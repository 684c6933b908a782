"""Moves links between two tokenisations of one sentence, by the letters that they share."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.sentence import Region, Sentence
from fairseq_mmt.text.codec import Tokenizer
from fairseq_mmt.text.moses import unescape

_NOT_A_LETTER = re.compile(r"[\W_]+")


def letters(text: str) -> str:
    """The lower-cased letters and digits, which no tokeniser changes."""
    return _NOT_A_LETTER.sub("", text.lower())


class Alignment:
    """From positions in ``old`` to positions in ``new``, which spell the same string."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        self._same = old == new
        self._old = old
        self._new = new

    def _tokens_under(self, word: int) -> list[int]:
        """For each character of an old word, the new token that holds it."""
        if self._same:
            return [word] * len(self._old[word])
        start = sum(map(len, self._old[:word]))
        owners = [token for token, text in enumerate(self._new) for _ in text]
        return owners[start : start + len(self._old[word])]

    def tokens(self, words: Iterable[int]) -> tuple[int, ...]:
        """The new tokens of some old words, with the punctuation that stands among them."""
        runs: list[list[int]] = []
        previous = None
        for word in words:
            if word - 1 != previous:
                runs.append([])
            runs[-1] += self._tokens_under(word)
            previous = word
        return tuple(sorted({at for run in runs if run for at in range(run[0], run[-1] + 1)}))

    def head(self, word: int) -> int | None:
        """The new token that holds most of an old word: "man" of "man's"."""
        tokens = self._tokens_under(word)
        return max(reversed(tokens), key=tokens.count, default=None)


@lru_cache(maxsize=2**16)
def _spelling(word: str) -> str:
    """Letters, digits and pictographs: all that the normaliser leaves alone."""
    return "".join(c for c in word.lower() if c.isalnum() or unicodedata.category(c) == "So")


def tokenized(sentence: Sentence, tokenizer: Tokenizer, place: str) -> Sentence:
    """A raw sentence as the tokeniser's words, with its links moved along."""
    if tokenizer.rules == "none":
        return sentence
    tokens = tokenizer.words(" ".join(sentence.words))
    if not any(region.tokens for region in sentence.regions):
        return replace(sentence, words=tokens)
    if (moved := with_links_on(sentence, tokens, place)) is None:
        raise InputError(
            f"{place}: tokenising changes letters of this sentence, so its links cannot be "
            "moved. Tokenise the corpus yourself, and leave out --tokenize."
        )
    return moved


def with_links_on(sentence: Sentence, tokens: tuple[str, ...], place: str) -> Sentence | None:
    """The sentence as ``tokens``, with its links moved along. None if they have other letters."""
    old = [_spelling(word) for word in sentence.words]
    new = [_spelling(unescape(token)) for token in tokens]
    if "".join(old) != "".join(new):
        return None
    alignment = Alignment(old, new)
    regions = []
    for region in sentence.regions:
        by_head = {}
        for head, label in region.labels_by_head().items():
            moved = alignment.head(head)
            if moved is None:
                raise InputError(
                    f'{place}: the head "{sentence.words[head]}" is only punctuation, which '
                    'tokenising may change. Name a word in "heads".'
                )
            by_head[moved] = label
        head_labels = tuple(by_head.values()) if region.head_labels else ()
        moved_tokens = alignment.tokens(region.tokens)
        regions.append(Region(region.box, region.label, moved_tokens, tuple(by_head), head_labels))
    return replace(sentence, words=tokens, regions=tuple(regions))
