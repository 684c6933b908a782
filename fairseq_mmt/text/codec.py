"""The one object that turns raw text into a model's pieces, and pieces back into text."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import ConfigDict

from fairseq_mmt.support.records import Record
from fairseq_mmt.text.moses import detokenize, multi30k_tokenizer
from fairseq_mmt.text.subwords import SubwordKind, joined, segmenter

# Lower-cased and tokenised as Multi30K was, or only split on whitespace.
Rules = Literal["multi30k", "none"]


class Tokenizer(NamedTuple):
    """One language's step between raw text and words."""

    lang: str
    rules: Rules = "multi30k"

    def words(self, text: str) -> tuple[str, ...]:
        return tuple(text.split() if self.rules == "none" else multi30k_tokenizer(self.lang)(text))

    def text(self, words: Sequence[str]) -> str:
        return " ".join(words) if self.rules == "none" else detokenize(words, self.lang)


ON_WHITESPACE = Tokenizer("", "none")


class TextForm(Record):
    """A codec without its subword model, which a data-bin or an export keeps as a file."""

    source_lang: str
    target_lang: str
    tokenizer: Rules
    subwords: SubwordKind | None

    def codec(self, subword_model: bytes = b"") -> "TextCodec":
        form = {name: getattr(self, name) for name in TextForm.model_fields}
        return TextCodec(**form, subword_model=subword_model)


class TextCodec(TextForm):
    """Text to words to pieces, and back. Links count words, so every piece belongs to one."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    subword_model: bytes = b""

    @property
    def source(self) -> Tokenizer:
        return Tokenizer(self.source_lang, self.tokenizer)

    @property
    def target(self) -> Tokenizer:
        return Tokenizer(self.target_lang, self.tokenizer)

    def pieces_by_word(self, words: Iterable[str]) -> list[Sequence[str]]:
        return [*map(segmenter(self.subwords, self.subword_model), words)]

    def pieces(self, words: Iterable[str]) -> list[str]:
        return [piece for own in self.pieces_by_word(words) for piece in own]

    def words_of_pieces(self, pieces: Sequence[str]) -> tuple[str, ...]:
        return tuple(joined(self.subwords, pieces).split())
