"""The paper's backbone: a bidirectional GRU, and a conditional GRU with attention."""

from dataclasses import dataclass
from typing import Any, Optional

import torch
from fairseq.data import Dictionary
from torch import Tensor, nn

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.kernels.dropout import Dropout
from fairseq_mmt.models.base import MultimodalModel, input_sizes
from fairseq_mmt.models.decoder import Decoder, Features, IncrementalState
from fairseq_mmt.models.embeddings import SharingConfig, check_can_share, new_embedding
from fairseq_mmt.models.encoder import Encoded, MultimodalEncoder, sentences_of_beams
from fairseq_mmt.models.method import Sizes
from fairseq_mmt.modules.attention import Projected
from fairseq_mmt.modules.conditional_gru import ConditionalGru, PictureMemory
from fairseq_mmt.modules.gru import BidirectionalGru
from fairseq_mmt.modules.linear import Linear


@dataclass
class GruConfig(SharingConfig):
    encoder_embed_dim: int = flag(256, "size of source embeddings")
    encoder_hidden_size: int = flag(320, "size of each direction")
    encoder_layers: int = flag(2, "number of encoder layers")
    decoder_embed_dim: int = flag(256, "size of target embeddings")
    decoder_hidden_size: int = flag(320, "size of the decoder's state")
    dropout: Optional[float] = flag(None, "for each of the next four that is not given")
    encoder_dropout_in: Optional[float] = flag(None, "on source embeddings (default: 0.4)")
    encoder_dropout_out: Optional[float] = flag(None, "on encoder states (default: 0.5)")
    decoder_dropout_in: Optional[float] = flag(None, "on target embeddings (default: 0)")
    decoder_dropout_out: Optional[float] = flag(None, "before the output layer (default: 0.5)")


def _dropout(*rates: float | None) -> Dropout:
    """Dropout at the first of the rates that is not None."""
    return Dropout(next(rate for rate in rates if rate is not None))


class _EncoderLayers(nn.Module):
    def __init__(self, cfg: GruConfig, input_size: int) -> None:
        super().__init__()
        self.dropout_in = _dropout(cfg.encoder_dropout_in, cfg.dropout, 0.4)
        self.gru = BidirectionalGru(input_size, cfg.encoder_hidden_size, cfg.encoder_layers)
        self.dropout_out = _dropout(cfg.encoder_dropout_out, cfg.dropout, 0.5)

    def forward(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        return self.dropout_out(self.gru(self.dropout_in(embeddings), mask))


class GruDecoder(Decoder):
    def __init__(self, cfg: GruConfig, words: Dictionary, picture: PictureMemory | None) -> None:
        super().__init__(words)
        embed_size, size = cfg.decoder_embed_dim, cfg.decoder_hidden_size
        self.embed_tokens = new_embedding(words, embed_size, nn.init.kaiming_normal_)
        self.dropout_in = _dropout(cfg.decoder_dropout_in, cfg.dropout, 0.0)
        self.recurrence = ConditionalGru(embed_size, 2 * cfg.encoder_hidden_size, size, picture)
        self.bottleneck = Linear(size, embed_size)
        self.dropout_out = _dropout(cfg.decoder_dropout_out, cfg.dropout, 0.5)
        self.output_bias = nn.Parameter(torch.zeros(len(words)))

    def decode(self, outputs: Tensor, encoded: Encoded, search: IncrementalState) -> Features:
        cache = self.cache(search)
        tokens = outputs[:, -1:] if cache else outputs
        embeddings = self.dropout_in(self.embed_tokens(tokens))
        state, start = cache.get("state"), encoded.grounded.start
        if state is None and start is not None:
            state = start[encoded.sentences]
        mask = None if search is not None else self._until_last(tokens)
        decoded = self.recurrence(embeddings, self._memories(encoded, cache), state, mask)
        cache["state"] = decoded.states[:, -1]
        features = self.dropout_out(torch.tanh(self.bottleneck(decoded.states)))
        attention = [decoded.word_weights[..., encoded.tokens].float()]
        return features, {"attn": attention, "picture_weights": decoded.picture_weights}

    def _until_last(self, tokens: Tensor) -> Tensor:
        """True up to each row's last token, and for at least one."""
        mask = (tokens != self.dictionary.pad()).flip(1).cumsum(1).flip(1) > 0
        mask[:, 0] = True
        return mask

    def output_parameters(self) -> tuple[Tensor, Tensor]:
        return self.embed_tokens.weight, self.output_bias

    def reorder_incremental_state(
        self, incremental_state: IncrementalState, new_order: Tensor
    ) -> None:
        if cache := self.cache(incremental_state):
            cache["state"] = cache["state"].index_select(0, new_order)

    def _memories(self, encoded: Encoded, cache: dict[str, Any]) -> list[Projected]:
        """The memories to attend to, projected once and copied only when a sentence finishes."""
        if "all" not in cache:
            words, picture, *_ = encoded.grounded
            cache["all"] = cache["active"] = self.recurrence.project(words, picture)
            cache["sentences"] = torch.arange(len(words.mask), device=words.mask.device)
        if not self.training:
            sentences = sentences_of_beams(encoded.sentences)
            if not torch.equal(sentences, cache["sentences"]):
                cache["active"] = [memory.select(sentences) for memory in cache["all"]]
                cache["sentences"] = sentences
        return cache["active"]


class GruModel(MultimodalModel):
    config = GruConfig

    @classmethod
    def build(cls, cfg: GruConfig, source: Dictionary, target: Dictionary) -> "GruModel":
        word_state = 2 * cfg.encoder_hidden_size
        states = word_state, cfg.decoder_hidden_size
        sizes = Sizes(cfg.encoder_embed_dim, *states, input_sizes(cfg), cfg.decoder_embed_dim)
        method = cls.method_class(cfg, sizes)
        source_embedding = new_embedding(source, cfg.encoder_embed_dim, nn.init.kaiming_normal_)
        layers = _EncoderLayers(cfg, method.embedding_size)
        encoder = MultimodalEncoder(source, source_embedding, method, method.inputs(cfg), layers)
        decoder = GruDecoder(cfg, target, method.picture_memory)
        if cfg.share_all_embeddings:
            check_can_share(source, target)
            if cfg.encoder_embed_dim != cfg.decoder_embed_dim:
                raise InputError(
                    "--share-all-embeddings needs a --decoder-embed-dim of --encoder-embed-dim."
                )
            decoder.embed_tokens = source_embedding
        return cls(encoder, decoder)
