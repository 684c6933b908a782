"""The baseline for speed: ``mmt_gru`` written plainly, step by step, as nmtpytorch builds it."""

from dataclasses import dataclass
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.models import (
    FairseqEncoder,
    FairseqEncoderDecoderModel,
    FairseqIncrementalDecoder,
    register_model,
)
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class Encoder(FairseqEncoder):
    def __init__(self, words: Any) -> None:
        super().__init__(words)
        self.embed = nn.Embedding(len(words), 256, words.pad())
        self.gru = nn.GRU(256, 320, 2, batch_first=True, bidirectional=True)
        self.dropout_in, self.dropout_out = nn.Dropout(0.4), nn.Dropout(0.5)

    def forward(self, src_tokens: Tensor, src_lengths: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.dropout_in(self.embed(src_tokens))
        packed = pack_padded_sequence(embeddings, src_lengths, True, enforce_sorted=False)
        states = pad_packed_sequence(self.gru(packed)[0], batch_first=True)[0]
        return self.dropout_out(states), src_tokens != self.dictionary.pad()

    def reorder_encoder_out(self, encoder_out: Any, new_order: Tensor) -> tuple[Tensor, ...]:
        return tuple(each.index_select(0, new_order) for each in encoder_out)


class Decoder(FairseqIncrementalDecoder):
    def __init__(self, words: Any) -> None:
        super().__init__(words)
        self.embed = nn.Embedding(len(words), 256, words.pad())
        self.first, self.second = nn.GRUCell(256, 320), nn.GRUCell(320, 320)
        self.key, self.value = nn.Linear(640, 320, False), nn.Linear(640, 320, False)
        self.query, self.score = nn.Linear(320, 320, False), nn.Linear(320, 1, False)
        self.bottleneck, self.dropout = nn.Linear(320, 256), nn.Dropout(0.5)
        self.output = nn.Linear(256, len(words))
        self.embed.weight = self.output.weight

    def forward(
        self, prev_output_tokens: Tensor, encoder_out: Any, incremental_state: Any = None
    ) -> tuple[Tensor, None]:
        words, mask = encoder_out
        state = self.get_incremental_state(incremental_state, "state")
        tokens = prev_output_tokens if state is None else prev_output_tokens[:, -1:]
        logits = []
        for embedding in self.embed(tokens).unbind(1):
            state = self.first(embedding, state)
            scores = self.score(torch.tanh(self.key(words) + self.query(state)[:, None]))
            weights = scores.masked_fill(~mask[..., None], -torch.inf).softmax(dim=1)
            state = self.second(self.value((weights * words).sum(dim=1)), state)
            logits.append(self.output(self.dropout(torch.tanh(self.bottleneck(state)))))
        self.set_incremental_state(incremental_state, "state", state)
        return torch.stack(logits, dim=1), None

    def reorder_incremental_state(self, incremental_state: Any, new_order: Tensor) -> None:
        if (state := self.get_incremental_state(incremental_state, "state")) is not None:
            self.set_incremental_state(incremental_state, "state", state[new_order])


@dataclass
class PlainConfig(FairseqDataclass):
    pass


@register_model("plain_gru", dataclass=PlainConfig)
class PlainGru(FairseqEncoderDecoderModel):
    @classmethod
    def build_model(cls, cfg: PlainConfig, task: Any) -> "PlainGru":
        return cls(Encoder(task.source_dictionary), Decoder(task.target_dictionary))
