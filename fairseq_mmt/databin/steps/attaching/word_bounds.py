"""Finds the words in a sentence's stored pieces, where the subword model may not be at hand."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from unicodedata import normalize

from fairseq_mmt.text.subwords import SubwordKind, is_piece

UNKNOWN = "<unk>"
WORD_START = "▁"  # SentencePiece's mark
_GOES_ON = "@@"  # that of subword-nmt and fastBPE


class Words(NamedTuple):
    words: tuple[str, ...]
    piece_counts: list[int]  # for each word
    # An unknown piece has lost its mark. From this word on, the bounds are a guess.
    first_guessed: int | None = None


def subword_kind(symbols: Sequence[str]) -> SubwordKind | None:
    """The kind of pieces in a dictionary. A stray "▁" does not make it SentencePiece's."""
    starts = sum(symbol.startswith(WORD_START) for symbol in symbols)
    goes_on = sum(is_piece(symbol) and symbol.endswith(_GOES_ON) for symbol in symbols)
    if starts > max(goes_on, len(symbols) / 100):
        return "sentencepiece"
    return "subword_nmt" if goes_on else None


def words_by_marks(kind: SubwordKind | None, pieces: Sequence[str]) -> Words:
    """Joins pieces to words. An unknown one ends a word in BPE, and starts one otherwise."""
    words: list[str] = []
    counts: list[int] = []
    first_guessed, is_open = None, False
    for piece in pieces:
        if kind == "sentencepiece":
            text = piece.replace(WORD_START, "")
            starts = piece.startswith(WORD_START) or piece == UNKNOWN
            is_open = bool(words) and not (starts and words[-1])
        else:
            goes_on = kind is not None and piece[1:].endswith(_GOES_ON)
            text = piece.removesuffix(_GOES_ON) if goes_on else piece
        if kind and piece == UNKNOWN and first_guessed is None:
            first_guessed = max(0, len(words) - (is_open or kind == "sentencepiece"))
        if is_open:
            words[-1] += text
            counts[-1] += 1
        else:
            words.append(text)
            counts.append(1)
        is_open = kind == "subword_nmt" and text != piece
    if words and not words[-1]:  # a last "▁" that starts nothing
        words[-1] = WORD_START
    return Words(tuple(normalize("NFC", word) for word in words), counts, first_guessed)


def words_by_text(
    kind: SubwordKind | None, pieces: Sequence[str], text: Sequence[str]
) -> Words | None:
    """The words of ``pieces``, taken from the same sentence's ``text``. None if it differs."""
    is_in_pieces = kind != "sentencepiece" or WORD_START in "".join(text) or not text
    if is_in_pieces and len(pieces) == len(text) and all(map(_may_be, pieces, text)):
        return words_by_marks(kind, text)._replace(first_guessed=None)
    owners = _owners(kind, pieces, text) if kind else None
    if owners is None or len(counts := Counter(owners)) != len(text):
        return None
    return Words(tuple(text), list(counts.values()))


def _may_be(piece: str, token: str) -> bool:
    return piece in (token, UNKNOWN) or _folded(piece) == _folded(token)


def _folded(text: str) -> str:
    """Decomposes text, so that words equal the pieces that SentencePiece has normalised."""
    return normalize("NFKD", text)


def _owners(kind: SubwordKind, pieces: Sequence[str], words: Sequence[str]) -> list[int] | None:
    """Each piece's word, if the pieces spell the words. An unknown one spells any part of one.

    Where unknown pieces end one word and start the next, each word gets at least one of them.
    """
    is_marked_before = kind == "sentencepiece"
    spelled = [_folded(f" {word}" if is_marked_before else f"{word} ") for word in words]
    line = "".join(spelled)
    word_at = [number for number, word in enumerate(spelled) for _ in word]

    def ends(piece: str, start: int) -> Iterable[int]:
        if piece == UNKNOWN:
            rest = word_at[start:].count(word_at[start])
            return range(start + 1, start + rest + 1)
        if is_marked_before:
            text = piece.replace(WORD_START, " ")
        else:
            text = piece.removesuffix(_GOES_ON) if piece[1:].endswith(_GOES_ON) else f"{piece} "
        return [start + len(_folded(text))] if line.startswith(_folded(text), start) else []

    # For each place in the line that the pieces so far can reach, their owners on one way there.
    reached: dict[int, list[int]] = {0: []}
    for piece in pieces:
        reached = {
            end: [*owners, word_at[start]]
            for start, owners in reached.items()
            if start < len(line)
            for end in ends(piece, start)
        }
    return reached.get(len(line))
