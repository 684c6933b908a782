"""A pretrained translator's encoder and decoder, as fairseq calls them."""

import inspect
from typing import Any

import torch
from fairseq.data import Dictionary
from torch import Tensor, nn

from fairseq_mmt.kernels.search_step import steps_natively
from fairseq_mmt.kernels.t5_search import T5Search
from fairseq_mmt.models.decoder import Decoder, Features, IncrementalState
from fairseq_mmt.models.encoder import Encoded, MultimodalEncoder
from fairseq_mmt.models.method import Grounded
from fairseq_mmt.models.prefix import without_gaps
from fairseq_mmt.modules.memory import Memory
from fairseq_mmt.text.pretrained import PretrainedSide

_NEVER = -1e4  # the logit of fairseq's <s>, which the model lacks


class SourceEmbedding(nn.Module):
    """From the dictionary's ids to what the encoder's layers take."""

    def __init__(self, stack: Any, side: PretrainedSide) -> None:
        super().__init__()
        self.table = stack.embed_tokens
        self.scale = getattr(stack, "embed_scale", 1.0)
        self.rows: Tensor
        self.prefix: Tensor
        self.register_buffer("rows", torch.tensor(side.rows()), persistent=False)
        self.register_buffer("prefix", torch.tensor(side.prefix).long(), persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.table(self.rows[tokens]) * self.scale

    def of_prefix(self) -> Tensor:
        return self.table(self.prefix) * self.scale

    @torch.no_grad()
    def usual_length(self) -> float:
        return float(self(torch.arange(len(self.rows))[:4096]).norm(dim=-1).median())


class PretrainedEncoder(MultimodalEncoder):
    """The instruction or language tag goes before the words, and no method sees it."""

    embed_tokens: SourceEmbedding

    def grounded(self, source: Memory, inputs: dict[str, Memory]) -> Grounded:
        embeddings, mask = source
        prefix = self.embed_tokens.of_prefix().expand(len(mask), -1, -1)
        start = prefix.shape[1]
        whole = nn.functional.pad(mask, (start, 0), value=True)
        embeddings = torch.cat([prefix, embeddings.to(prefix.dtype)], dim=1)
        states = without_gaps(self._states, Memory(embeddings, whole))
        result = self.method.ground(Memory(states[:, start:], mask), inputs)
        states = torch.cat([states[:, :start], result.words.states], dim=1)
        whole = nn.functional.pad(result.words.mask, (start, 0), value=True)
        return result._replace(words=Memory(states, whole))

    def _states(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        return self.layers(inputs_embeds=embeddings, attention_mask=mask)[0]


class PretrainedDecoder(Decoder):
    takes_uneven_beams = True

    def __init__(self, network: Any, words: Dictionary, side: PretrainedSide) -> None:
        super().__init__(words)
        config = network.config
        self.stack, self.head = network.get_decoder(), network.get_output_embeddings()
        is_scaled = getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)
        self._is_t5 = config.model_type == "t5"
        self.scale = config.d_model**-0.5 if self._is_t5 and is_scaled else 1.0
        takes = inspect.signature(self.stack.forward).parameters
        self._cache_keyword = "cache" if "cache" in takes else "past_key_values"
        rows = torch.tensor(side.rows())
        bias = getattr(network, "final_logits_bias", torch.zeros(1, side.size))[0, rows]
        bias[words.bos()] = _NEVER
        frozen = None if self.head.weight.requires_grad else self.head.weight[rows]
        self.rows: Tensor
        self.prefix: Tensor
        self.bias: Tensor
        self.frozen_head: Tensor | None
        self.register_buffer("rows", rows, persistent=False)
        self.register_buffer("prefix", torch.tensor(side.prefix), persistent=False)
        self.register_buffer("bias", bias, persistent=False)
        self.register_buffer("frozen_head", frozen, persistent=False)

    def decode(self, outputs: Tensor, encoded: Encoded, search: IncrementalState) -> Features:
        cache, steps = self.cache(search), outputs.shape[1]
        if cache:
            steps, tokens = 1, self.rows[outputs[:, -1:]]
        else:  # the model's own start takes the place of fairseq's
            prefix = self.prefix.expand(len(outputs), -1)
            tokens = torch.cat([prefix, self.rows[outputs[:, 1:]]], dim=1)
        is_fast = self._is_t5 and not self.training and steps_natively(self.head.weight)
        if search is not None and is_fast:
            if not cache:
                cache["t5"] = T5Search(self.stack, *encoded.grounded.words)
            steps_made = [cache["t5"].step(column, encoded.sentences) for column in tokens.T]
            features = torch.stack(steps_made, dim=1)
        else:
            features = self._by_transformers(tokens, encoded, None if search is None else cache)
        return features[:, -steps:] * self.scale, {"attn": [None]}

    def _by_transformers(
        self, tokens: Tensor, encoded: Encoded, cache: dict[str, Any] | None
    ) -> Tensor:
        from transformers import DynamicCache, EncoderDecoderCache

        (states, mask), sentences = encoded.grounded.words, encoded.sentences
        if cache:
            if not torch.equal(sentences, cache["sentences"]):
                cache["keys"].cross_attention_cache.reorder_cache(cache["order"])
            # The layers have their keys by now, and look only at the shape.
            states = states[:1].expand(len(sentences), -1, -1)
        else:
            states = states[sentences]
        if cache is not None:
            cache.setdefault("keys", EncoderDecoderCache(DynamicCache(), DynamicCache()))
            cache["sentences"] = sentences
        return self.stack(
            input_ids=tokens,
            encoder_hidden_states=states,
            encoder_attention_mask=mask[sentences],
            use_cache=bool(cache),
            **{self._cache_keyword: cache and cache["keys"]},
        )[0]

    def output_parameters(self) -> tuple[Tensor, Tensor]:
        frozen = self.frozen_head
        return self.head.weight[self.rows] if frozen is None else frozen, self.bias

    def reorder_incremental_state_scripting(
        self, incremental_state: IncrementalState, new_order: Tensor
    ) -> None:
        """Reorders the target's keys. The source's are the same for all beams, so they can wait."""
        if "t5" in (cache := self.cache(incremental_state)):
            cache["t5"].keys.reorder(new_order)
        elif cache:
            cache["keys"].self_attention_cache.reorder_cache(new_order)
            cache["order"] = new_order

    reorder_incremental_state = reorder_incremental_state_scripting
