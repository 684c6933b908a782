"""The text that fairseq-interactive reads and that the D- lines show, through the codec."""

from fairseq_mmt.common.workarounds import command_name
from fairseq_mmt.text.codec import TextCodec
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.text.subwords import is_piece


class PlainText:
    """Encodes and decodes lines in place of fairseq's ``--bpe``."""

    def __init__(self, codec: TextCodec) -> None:
        self._codec = codec

    @classmethod
    def of(cls, codec: TextCodec) -> "PlainText | None":
        """None where fairseq needs no help: fairseq-generate keeps lower-cased text's marks."""
        if codec.subwords and not codec.subword_model:
            return None  # the user made the pieces, and types pieces or passes --bpe
        is_typed = command_name() != "generate" and (codec.subwords or codec.tokenizer != "none")
        return cls(codec) if codec.cased or is_typed else None

    def encode(self, text: str) -> str:
        codec = self._codec
        if _has_marks(codec, text):
            return text
        is_tokenized = unescape(text) != text and not codec.pretrained
        words = text.split() if is_tokenized else codec.source.words(text)
        return " ".join(codec.pieces(words, text))

    def decode(self, line: str) -> str:
        codec, pieces = self._codec, line.split()
        if not _has_marks(codec, line):
            return codec.target.text(pieces) if codec.cased and not codec.pretrained else line
        if codec.cased:
            return codec.text_of_pieces(pieces)
        return " ".join(codec.words_of_pieces(pieces))


def _has_marks(codec: TextCodec, line: str) -> bool:
    """Whether the line is in subword pieces. ``--post-process`` may have joined them already."""
    return codec.subwords is not None and any(map(is_piece, line.split()))
