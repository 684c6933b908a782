"""The one object that turns raw text into a model's pieces, and pieces back into text."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import ConfigDict

from fairseq_mmt.common.records import Record
from fairseq_mmt.text.letters import GAP
from fairseq_mmt.text.moses import cased_tokenizer, detokenize, multi30k_tokenizer
from fairseq_mmt.text.pretrained import (
    PretrainedText,
    by_word,
    pretrained_pieces,
    pretrained_speller,
)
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
    # Whether the model writes capitals. Words, links and references are lower-cased all the same.
    cased: bool = False
    pretrained: PretrainedText | None = None

    @property
    def decoding_batch(self) -> int:
        """Sentences to decode at once: fewer for a pretrained model, which is large."""
        return 32 if self.pretrained else 128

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

    def pieces_by_word(self, words: Iterable[str], raw: str | None = None) -> list[Sequence[str]]:
        """The pieces of each source word. A pretrained model splits ``raw``, their text."""
        if self.pretrained:
            words = list(words)
            text = self.source.text(words) if raw is None else raw
            return by_word(pretrained_pieces(self.subword_model, text), words)
        return [*map(segmenter(self.subwords, self.subword_model), words)]

    def pieces(self, words: Iterable[str], raw: str | None = None) -> list[str]:
        return [piece for in_word in self.pieces_by_word(words, raw) for piece in in_word]

    def target_pieces(self, text: str) -> list[str]:
        """The pieces of a target: raw text if the model is cased, or else tokenised words."""
        if self.pretrained:
            return pretrained_pieces(self.subword_model, text, is_target=True)
        return self.pieces(cased_tokenizer(self.target_lang)(text) if self.cased else text.split())

    def words_of_pieces(self, pieces: Sequence[str], source: str = "") -> tuple[str, ...]:
        """A model's output as words, tokenised as the references are."""
        if self.cased:
            return self.target.words(self.text_of_pieces(pieces, source))
        return tuple(joined(self.subwords, pieces).split())

    def as_reference(self, output: str) -> str:
        """A line of ``fairseq-generate``, in the form that is scored."""
        return " ".join(self.target.words(output)) if self.cased else output

    def text_of_pieces(self, pieces: Sequence[str], source: str = "") -> str:
        """A model's output as text. ``source`` lends names the letters that the model lacks."""
        if not self.pretrained:
            return self.target.text(joined(self.subwords, pieces).split())
        text = pretrained_speller(self.subword_model, self.target_lang).text(pieces, source)
        return " ".join(text.replace(GAP, "").split())
