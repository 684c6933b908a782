"""A pretrained translator as the backbone: T5, Marian, M2M100 or NLLB."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Optional

from fairseq.data import Dictionary
from fairseq.dataclass import ChoiceEnum
from torch import Tensor, nn

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.downloads import quiet_transformers
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.steps.pretrained_text import model_location
from fairseq_mmt.kernels.int8 import uses_int8
from fairseq_mmt.models import pretrained_network as networks
from fairseq_mmt.models.base import BackboneConfig, MultimodalModel, input_sizes
from fairseq_mmt.models.gradual_method import GradualMethod
from fairseq_mmt.models.method import Sizes
from fairseq_mmt.models.pretrained_stacks import (
    PretrainedDecoder,
    PretrainedEncoder,
    SourceEmbedding,
)
from fairseq_mmt.text.codec import TextCodec
from fairseq_mmt.text.pretrained import PretrainedText, unpack

if TYPE_CHECKING:
    from transformers import PreTrainedModel

_Choice: Any = ChoiceEnum(["auto", "on", "off"])
_MAX_POSITIONS = 1024


@dataclass
class PretrainedConfig(BackboneConfig):
    base_model: Optional[str] = flag(None, "the pretrained model, if not where prepare found it")
    pretrained_text: str = flag("", "filled in from the data-bin: do not set it")
    adapter_rank: int = flag(16, "of LoRA on each linear layer; 0 trains the method alone")
    full_finetuning: bool = flag(False, "train every weight")
    dropout: float = flag(0.0, "wherever the pretrained model has it")
    frozen_int8: _Choice = flag(
        "off", "in training, multiply by frozen weights in int8; auto: where faster"
    )


class PretrainedModel(MultimodalModel):
    """A translator of transformers with adapters. Its checkpoints leave out what is frozen."""

    config = PretrainedConfig
    network: "PreTrainedModel"

    @classmethod
    def fit_config(cls, cfg: PretrainedConfig, codec: TextCodec | None) -> None:
        if not (codec and codec.pretrained):
            raise InputError(
                f"{cls.arch} reads a pretrained model's own pieces, and this data-bin has others. "
                "Run fairseq-mmt prepare with --pretrained, for example google-t5/t5-base."
            )
        cfg.pretrained_text = codec.pretrained.model_dump_json()

    @classmethod
    def build(
        cls, cfg: PretrainedConfig, source: Dictionary, target: Dictionary
    ) -> "PretrainedModel":
        if cfg.adapter_rank < 0 or not 0 <= cfg.dropout < 1:
            raise InputError("--adapter-rank must be at least 0, and --dropout from 0 to below 1.")
        text = PretrainedText.model_validate_json(cfg.pretrained_text)
        name = model_location(cfg.base_model or text.name)
        network = networks.load_network(name, cfg.dropout)
        identity = networks.network_fingerprint(network)
        stack, size = network.get_encoder(), network.config.d_model
        rows = len(stack.embed_tokens.weight), len(network.get_output_embeddings().weight)
        if rows != (text.source.size, text.target.size):
            raise InputError(f"{name} has another vocabulary than {text.name}. Check --base-model.")
        if not cfg.full_finetuning:
            networks.add_adapters(network, cfg.adapter_rank, uses_int8(str(cfg.frozen_int8)))
        embedding = SourceEmbedding(stack, text.source)
        sizes = Sizes(size, size, size, input_sizes(cfg), size)
        method = cls.method_class(cfg, sizes)
        gradual = GradualMethod(method, sizes, embedding.usual_length())
        model = cls(
            PretrainedEncoder(source, embedding, gradual, method.inputs(cfg), stack),
            PretrainedDecoder(network, target, text.target),
        )
        model.made_with["pretrained weights"] = identity
        model._hold(network, max(len(text.source.prefix), len(text.target.prefix)))
        return model.train()

    def _hold(self, network: "PreTrainedModel", prefix_length: int) -> None:
        # Not as a submodule, since its parts are those already.
        object.__setattr__(self, "network", network)
        positions = getattr(network.config, "max_position_embeddings", _MAX_POSITIONS)
        self._positions = min(positions, _MAX_POSITIONS) - prefix_length
        self.encoder.longest = self._positions
        self.register_state_dict_post_hook(_without_frozen)
        self.register_load_state_dict_pre_hook(_with_frozen)

    def frozen(self) -> dict[str, Tensor]:
        """The pretrained network's tensors that are not trained, by their names in this model."""
        ids = {*map(id, chain(self.network.parameters(), self.network.buffers()))}
        named = chain(self.named_parameters(remove_duplicate=False), _saved_buffers(self))
        return {key: value for key, value in named if id(value) in ids and not value.requires_grad}

    def max_positions(self) -> tuple[int, int]:
        return self._positions, self._positions

    def max_decoder_positions(self) -> int:
        return self._positions

    def finish_training(self) -> None:
        networks.merge_adapters(self.network)
        self.decoder.frozen_head = self.decoder.output_parameters()[0].detach()

    def save_base(self, folder: Path) -> dict[str, int | None]:
        """Writes a plain model of transformers, with all that was learnt in it.

        Returns the settings that build this model on that one.
        """
        self.finish_training()
        self.network.requires_grad_(False)
        with quiet_transformers():
            self.network.save_pretrained(folder)
        if self.codec:
            unpack(self.codec.subword_model, folder)
        return {"base_model": None, "adapter_rank": 0, "full_finetuning": False}


def _saved_buffers(model: nn.Module) -> list[tuple[str, Tensor]]:
    return [
        (f"{path}.{name}", buffer)
        for path, module in model.named_modules(remove_duplicate=False)
        for name, buffer in module.named_buffers(recurse=False)
        if name not in module._non_persistent_buffers_set
    ]


def _without_frozen(model: PretrainedModel, weights: dict, prefix: str, _: object) -> None:
    for name in model.frozen():
        del weights[prefix + name]


def _with_frozen(model: PretrainedModel, weights: dict, prefix: str, *_: object) -> None:
    for name, value in model.frozen().items():
        weights.setdefault(prefix + name, value)
