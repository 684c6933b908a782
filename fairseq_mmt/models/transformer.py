"""A Transformer backbone from fairseq's own layers. The defaults are Tiny (Wu et al. 2021)."""

from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.modules import SinusoidalPositionalEmbedding
from fairseq.modules.transformer_layer import (
    TransformerDecoderLayerBase,
    TransformerEncoderLayerBase,
)
from torch import Tensor, nn

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.kernels.dropout import Dropout
from fairseq_mmt.kernels.transformer_layers import (
    DecoderSearch,
    decoder_pass,
    encoder_pass,
    has_fast_layers,
    has_fast_search,
)
from fairseq_mmt.models.base import MultimodalModel, input_sizes
from fairseq_mmt.models.decoder import Decoder, Features, IncrementalState
from fairseq_mmt.models.embeddings import SharingConfig, check_can_share, new_embedding
from fairseq_mmt.models.encoder import Encoded, MultimodalEncoder
from fairseq_mmt.models.method import Sizes
from fairseq_mmt.modules.conditional_gru import PictureMemory
from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory

_MAX_POSITIONS = 1024


@dataclass
class TransformerConfig(SharingConfig):
    encoder_embed_dim: int = flag(128, "width, of the decoder too")
    encoder_ffn_embed_dim: int = flag(256, "of the decoder too")
    encoder_attention_heads: int = flag(4, "of the decoder too")
    encoder_layers: int = flag(4, "number of encoder layers")
    decoder_layers: int = flag(4, "number of decoder layers")
    dropout: float = flag(0.3, "on embeddings and on each sublayer")
    attention_dropout: float = flag(0.0, "on attention weights")
    activation_dropout: float = flag(0.0, "inside the feed-forward")
    normalize_before: bool = flag(False, "layer norm before sublayers")


def _layers(kind: type, count: int, cfg: TransformerConfig) -> Any:
    """fairseq's layers, with a plain config: its own shares nested parts between models."""
    side = SimpleNamespace(
        embed_dim=cfg.encoder_embed_dim,
        ffn_embed_dim=cfg.encoder_ffn_embed_dim,
        attention_heads=cfg.encoder_attention_heads,
        normalize_before=cfg.normalize_before,
        xformers_att_config=None,
    )
    settings = SimpleNamespace(
        encoder=side,
        decoder=side,
        dropout=cfg.dropout,
        attention_dropout=cfg.attention_dropout,
        activation_dropout=cfg.activation_dropout,
        relu_dropout=0,
        activation_fn="relu",
        quant_noise=SimpleNamespace(pq=0, pq_block_size=8),
        cross_self_attention=False,
        export=True,  # torch's layer norm, whether or not apex is installed
    )
    return nn.ModuleList(kind(settings) for _ in range(count))


class _Positions(nn.Module):
    def __init__(self, cfg: TransformerConfig) -> None:
        super().__init__()
        self.table: Tensor
        table = SinusoidalPositionalEmbedding.get_embedding(_MAX_POSITIONS, cfg.encoder_embed_dim)
        self.register_buffer("table", table, persistent=False)
        self.dropout = Dropout(cfg.dropout)

    def forward(self, embeddings: Tensor, start: int = 0) -> Tensor:
        positions = self.table[start : start + embeddings.shape[1]]
        return self.dropout(embeddings * embeddings.shape[-1] ** 0.5 + positions)


def _last_norm(cfg: TransformerConfig) -> nn.Module:
    return nn.LayerNorm(cfg.encoder_embed_dim) if cfg.normalize_before else nn.Identity()


class _EncoderLayers(nn.Module):
    def __init__(self, cfg: TransformerConfig, input_size: int) -> None:
        super().__init__()
        size = cfg.encoder_embed_dim
        self.fit = nn.Identity() if input_size == size else nn.Linear(input_size, size, bias=False)
        self.positions = _Positions(cfg)
        self.layers = _layers(TransformerEncoderLayerBase, cfg.encoder_layers, cfg)
        self.norm = _last_norm(cfg)

    def forward(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        states = self.positions(self.fit(embeddings))
        if has_fast_layers(states):
            return self.norm(encoder_pass(self.layers, states, mask))
        states = states.transpose(0, 1)
        for layer in self.layers:
            states = layer(states, ~mask)
        return self.norm(states).transpose(0, 1)


class TransformerDecoder(Decoder):
    """A picture's memory is projected and set beside the words, under one attention."""

    def __init__(
        self,
        cfg: TransformerConfig,
        words: Dictionary,
        embed_tokens: nn.Embedding,
        picture: PictureMemory | None,
    ) -> None:
        super().__init__(words)
        size = cfg.encoder_embed_dim
        self.embed_tokens = embed_tokens
        self.positions = _Positions(cfg)
        self.layers = _layers(TransformerDecoderLayerBase, cfg.decoder_layers, cfg)
        for layer in self.layers:
            layer.make_generation_fast_(need_attn=False)
        self.norm = _last_norm(cfg)
        if picture:
            self.picture = nn.Sequential(Linear(picture.size, size), nn.LayerNorm(size))

    def decode(self, outputs: Tensor, encoded: Encoded, search: IncrementalState) -> Features:
        done = 0 if search is None else outputs.shape[1] - 1
        embeddings = self.embed_tokens(outputs[:, done:])
        if (start := encoded.grounded.start) is not None and not done:
            # There is no state to start from, so the first input takes its place.
            first = embeddings[:, :1] + start[encoded.sentences, None] * start.shape[-1] ** -0.5
            embeddings = torch.cat([first, embeddings[:, 1:]], dim=1)
        states = self.positions(embeddings, done)
        if search is not None and has_fast_search(self.layers, states):
            states, weights = self._step(states, encoded, self.cache(search))
        elif search is None and self.training and has_fast_layers(states):
            memory = (part.index_select(0, encoded.sentences) for part in self._memory(encoded))
            states, weights = decoder_pass(self.layers, states, *memory), None
        else:
            states, weights = self._plain_layers(states.transpose(0, 1), encoded, search, done)
        if weights is not None:
            length = encoded.grounded.words.mask.shape[1]
            weights = weights[..., :length][..., encoded.tokens].float()
        return self.norm(states), {"attn": [weights]}

    def _memory(self, encoded: Encoded) -> Memory:
        words, picture, *_ = encoded.grounded
        if not picture:
            return words
        states = torch.cat([words.states, self.picture(picture.states)], dim=1)
        return Memory(states, torch.cat([words.mask, picture.mask], dim=1))

    def _step(
        self, states: Tensor, encoded: Encoded, cache: dict[str, Any]
    ) -> tuple[Tensor, Tensor | None]:
        if not cache:
            cache["layers"] = DecoderSearch(self.layers, *self._memory(encoded))
        states, weights = cache["layers"].step(states[:, 0], encoded.sentences)
        return states[:, None], weights[:, None]

    def _plain_layers(
        self, states: Tensor, encoded: Encoded, search: IncrementalState, done: int
    ) -> tuple[Tensor, Tensor | None]:
        """(T, R, d) in, as fairseq's layers take it. (R, T, d) and the last attention out."""
        length, sentences = len(states), encoded.sentences
        # After a search's first step the layers have their keys, and look only at the shape.
        memory, padding = states.new_empty(1, len(sentences), 0), None
        if not done:
            memory, mask = self._memory(encoded)
            memory, padding = memory.transpose(0, 1).index_select(1, sentences), ~mask[sentences]
        future = None if done else states.new_full((length, length), -torch.inf).triu(1)
        for layer in self.layers:
            states, weights, _ = layer(
                states,
                memory,
                padding,
                search,
                self_attn_mask=future,
                need_attn=layer is self.layers[-1] and not self.training,
            )
        return states.transpose(0, 1), weights

    def reorder_incremental_state_scripting(
        self, incremental_state: IncrementalState, new_order: Tensor
    ) -> None:
        if cache := self.cache(incremental_state):
            cache["layers"].keys.reorder(new_order)
        else:  # fairseq's layers keep their own keys
            super().reorder_incremental_state_scripting(incremental_state, new_order)

    def output_parameters(self) -> tuple[Tensor, None]:
        return self.embed_tokens.weight, None

    def max_positions(self) -> int:
        return _MAX_POSITIONS


class TransformerModel(MultimodalModel):
    config = TransformerConfig

    @classmethod
    def build(
        cls, cfg: TransformerConfig, source: Dictionary, target: Dictionary
    ) -> "TransformerModel":
        size = cfg.encoder_embed_dim
        if size % cfg.encoder_attention_heads:
            raise InputError("--encoder-embed-dim must be a multiple of --encoder-attention-heads.")
        method = cls.method_class(cfg, Sizes(size, size, size, input_sizes(cfg), size))
        if cfg.share_all_embeddings:
            check_can_share(source, target)
        init = partial(nn.init.normal_, std=size**-0.5)
        source_embedding = new_embedding(source, size, init)
        # A data-bin with subwords has one dictionary for both languages.
        is_joint = source.symbols == target.symbols
        target_embedding = source_embedding if is_joint else new_embedding(target, size, init)
        layers = _EncoderLayers(cfg, method.embedding_size)
        encoder = MultimodalEncoder(source, source_embedding, method, method.inputs(cfg), layers)
        encoder.longest = _MAX_POSITIONS
        decoder = TransformerDecoder(cfg, target, target_embedding, method.picture_memory)
        return cls(encoder, decoder)

    def max_positions(self) -> tuple[int, int]:
        return _MAX_POSITIONS, _MAX_POSITIONS
