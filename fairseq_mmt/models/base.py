"""What all of our models share: how they are built, and what their checkpoints remember."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from fairseq.data import Dictionary
from fairseq.dataclass import FairseqDataclass
from fairseq.models import FairseqDecoder, FairseqEncoderDecoderModel
from fairseq.tasks import FairseqTask
from torch import Tensor, nn

from fairseq_mmt.models.encoder import MultimodalEncoder
from fairseq_mmt.models.inputs import Gathered, Input
from fairseq_mmt.models.method import Method
from fairseq_mmt.models.patience import Patience
from fairseq_mmt.support.checkpoints import CHECKPOINT_VERSION, PATIENCE_KEY, RECORD_KEY, TEXT_KEY
from fairseq_mmt.support.errors import InputError, warn
from fairseq_mmt.support.versions import check_version
from fairseq_mmt.text.codec import TextCodec

# What a search keeps for the decoder between its steps. None outside a search.
IncrementalState = dict[str, dict] | None


@dataclass
class BackboneConfig(FairseqDataclass):
    input_sizes: str = field(
        default="{}", metadata={"help": "filled in from the data-bin: do not set it"}
    )
    trained_link_set: str = field(
        default="human", metadata={"help": "filled in from --link-set: do not set it"}
    )


def input_sizes(cfg: BackboneConfig) -> dict[str, int]:
    return json.loads(cfg.input_sizes)


class MultimodalModel(FairseqEncoderDecoderModel):
    """A backbone. Its decoder has ``extract_features`` and ``output_parameters``."""

    config: ClassVar[type[BackboneConfig]]
    # The backbone's config joined with the method's.
    config_class: ClassVar[type[BackboneConfig]]
    arch: ClassVar[str]
    method_class: ClassVar[type[Method]]

    def __init__(self, encoder: MultimodalEncoder, decoder: FairseqDecoder) -> None:
        super().__init__(encoder, decoder)
        # The fingerprints of the dictionaries, vectors and features at hand. The task sets them.
        self.made_with: dict[str, str] = {}
        self.codec: TextCodec | None = None
        self.patience = Patience()

    @classmethod
    def build_model(cls, cfg: BackboneConfig, task: FairseqTask) -> "MultimodalModel":
        if not getattr(task, "loads_pictures", False):
            raise InputError(
                f"{cls.arch} needs --task multimodal_translation. fairseq-generate, "
                "fairseq-validate and fairseq-interactive need that flag too."
            )
        return cls.build(cfg, task.source_dictionary, task.target_dictionary)

    @classmethod
    def build(cls, cfg: Any, source: Dictionary, target: Dictionary) -> "MultimodalModel":
        raise NotImplementedError

    @property
    def inputs(self) -> Mapping[str, Input]:
        return self.encoder.inputs

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        inputs: Gathered | None = None,
        output_layer: Callable[[Tensor, Tensor, Tensor | None], object] | None = None,
    ) -> tuple[object, dict[str, object]]:
        """``output_layer(features, weight, bias)`` replaces the logits, for a loss that is faster.

        It runs in here because distributed training watches only this call for unused parameters.
        """
        encoded = self.encoder(src_tokens, src_lengths, inputs)
        features, extra = self.decoder.extract_features(prev_output_tokens, encoded)
        extra["region_scores"] = encoded.grounded.region_scores
        extra["gates"] = encoded.grounded.gates
        extra["method_loss"] = encoded.method_loss
        if output_layer:
            return output_layer(features, *self.decoder.output_parameters()), extra
        return self.decoder.output_layer(features), extra

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        """Of an exported model, which has no data-bin to be checked against."""
        nn.Module.load_state_dict(self, {**weights, RECORD_KEY: self.get_extra_state()})

    def get_extra_state(self) -> dict[str, object]:
        """Saved among the weights, the one part of a checkpoint that a resumed run reads too."""
        return {
            "format_version": CHECKPOINT_VERSION,
            "arch": self.arch,
            PATIENCE_KEY: self.patience.used,
            TEXT_KEY: self.codec and self.codec.model_dump(mode="json"),
            **self.made_with,
        }

    def set_extra_state(self, state: Mapping[str, Any]) -> None:
        check_version(state.get("format_version"), CHECKPOINT_VERSION, "the checkpoint")
        if state["arch"] != self.arch:
            raise InputError(
                f"the checkpoint is of {state['arch']}, not of {self.arch}. Use another --save-dir."
            )
        self.patience.saved = state[PATIENCE_KEY]
        for name, now in self.made_with.items():
            if state.get(name) != now:
                raise InputError(
                    f"the checkpoint and the data-bin differ in their {name}: the checkpoint has "
                    f"{state.get(name, 'none')} and the data-bin has {now}. Use the data-bin and "
                    "flags that it was trained with, or train into another --save-dir. For new "
                    "text, run prepare with --srcdict and --tgtdict."
                )
        trained = state.get(TEXT_KEY) and TextCodec.checked(state[TEXT_KEY])
        if trained and self.codec and trained.subword_model != self.codec.subword_model:
            warn(
                "the checkpoint and the data-bin split words into pieces differently. Give prepare "
                "the model's mmt/subwords.model, with --bpe-codes or --sentencepiece-model"
            )
