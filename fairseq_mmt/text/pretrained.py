"""A pretrained translator's own pieces, and where they stand in a fairseq dictionary."""

import io
import zipfile
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from fairseq_mmt.common.downloads import quiet_transformers
from fairseq_mmt.common.records import Record
from fairseq_mmt.text.letters import SPACE, Speller
from fairseq_mmt.text.moses import unescape

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

PRETRAINED_FOLDER = "pretrained"  # of an export
TERMS_SUFFIX = "_explicit_terms"  # of the architecture of one that was fine-tuned to take terms


class PretrainedSide(Record):
    """One language's vocabulary. ``pad``, ``eos`` and ``unk`` are the model's own ids."""

    size: int
    pad: int
    eos: int
    unk: int
    prefix: list[int]  # the instruction, or the decoder's start, and a language tag

    def rows(self) -> list[int]:
        """The model's id of each dictionary entry. It has no ``<s>``, so that repeats ``<pad>``."""
        special = [self.pad, self.eos, self.unk]
        return [self.pad, *special, *(at for at in range(self.size) if at not in special)]

    def entries(self) -> list[int]:
        """The dictionary entry of each of the model's ids: the reverse of ``rows``."""
        entry_of = {row: entry for entry, row in enumerate(self.rows())}
        return [entry_of[row] for row in range(self.size)]


class PretrainedText(Record):
    name: str
    source: PretrainedSide
    target: PretrainedSide


def packed(tokenizer: "PreTrainedTokenizerBase") -> bytes:
    """The tokeniser's files as a zip without dates, so that equal ones give equal bytes."""
    content = io.BytesIO()
    with TemporaryDirectory() as folder, zipfile.ZipFile(content, "w") as archive:
        tokenizer.save_pretrained(folder)
        for path in sorted(Path(folder).iterdir()):
            archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes(), zipfile.ZIP_DEFLATED)
    return content.getvalue()


def unpack(model: bytes, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(model)) as archive:
        archive.extractall(folder)


@lru_cache(maxsize=2)
def _tokenizer(model: bytes) -> "PreTrainedTokenizerBase":
    from transformers import AutoTokenizer

    with TemporaryDirectory() as folder, quiet_transformers():
        unpack(model, Path(folder))
        return AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


@lru_cache(maxsize=2)
def pretrained_speller(model: bytes, lang: str) -> Speller:
    tokenizer = _tokenizer(model)
    is_separate = getattr(tokenizer, "separate_vocabs", False)
    return Speller(tokenizer.target_encoder if is_separate else tokenizer.get_vocab(), lang)


def pretrained_pieces(model: bytes, text: str, is_target: bool = False) -> list[str]:
    tokenizer = _tokenizer(model)
    # Of the families, only Marian splits its two languages differently.
    if is_target and hasattr(tokenizer, "spm_target"):
        pieces = tokenizer.spm_target.encode(text, out_type=str)
    else:
        pieces = tokenizer.tokenize(text, verbose=False)
    return ["<unk>" if piece in ("<s>", "</s>", "<pad>") else piece for piece in pieces]


def by_word(pieces: Sequence[str], words: Sequence[str]) -> list[Sequence[str]]:
    """Shares out the pieces of a raw sentence among its normalised words, by their characters.

    A piece that spans two words goes to the first, so a word may get none.
    """
    spelled, piece_at = _characters([piece.replace(SPACE, "") for piece in pieces])
    written, word_at = _characters([*map(unescape, words)])
    blocks: Sequence[tuple[int, int, int]] = [(0, 0, len(spelled))]
    if spelled != written:
        blocks = SequenceMatcher(None, spelled, written, autojunk=False).get_matching_blocks()
    owners: dict[int, int] = {}
    upcoming: dict[int, int] = {}  # for an unmatched piece: the word where the match stopped
    piece_end = word_end = 0
    for piece_start, word_start, size in blocks:
        for at in range(piece_end, piece_start) if word_end < word_start else ():
            upcoming.setdefault(piece_at[at], word_at[word_end])
        for step in range(size):
            owners.setdefault(piece_at[piece_start + step], word_at[word_start + step])
        piece_end, word_end = piece_start + size, word_start + size
    owners = upcoming | owners
    shares: list[list[str]] = [[] for _ in words]
    owner = 0
    for at, piece in enumerate(pieces if words else ()):
        owner = max(owner, owners.get(at + 1 if piece == SPACE else at, owner))
        shares[owner].append(piece)
    return [*shares]


def _characters(tokens: Sequence[str]) -> tuple[str, list[int]]:
    """The tokens joined in lower case, and for each character the number of its token."""
    lowered = [token.lower() for token in tokens]
    return "".join(lowered), [at for at, token in enumerate(lowered) for _ in token]


def given_term(term: str) -> str:
    """The text to put after a source's word, to ask for ``term`` as its translation."""
    return f" = {term} |"
