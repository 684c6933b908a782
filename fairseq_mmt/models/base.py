"""What all of our models share: how they are built, and what their checkpoints remember."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from fairseq.dataclass import FairseqDataclass
from fairseq.models import FairseqEncoderDecoderModel
from torch import Tensor, nn

from fairseq_mmt.models.inputs import Input
from fairseq_mmt.models.method import Method
from fairseq_mmt.support.checkpoints import CHECKPOINT_VERSION, PATIENCE_KEY, RECORD_KEY
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.versions import check_version
from fairseq_mmt.support.workarounds import patience_used


@dataclass
class BackboneConfig(FairseqDataclass):
    input_sizes: str = field(
        default="{}", metadata={"help": "filled in from the data-bin: do not set it"}
    )
    trained_link_set: str = field(
        default="human", metadata={"help": "filled in from --link-set: do not set it"}
    )


class MultimodalModel(FairseqEncoderDecoderModel):
    """A backbone. Its decoder has ``extract_features`` and ``output_parameters``."""

    config: ClassVar[type[BackboneConfig]]
    # The backbone's config joined with the method's.
    config_class: ClassVar[type[BackboneConfig]]
    arch: ClassVar[str]
    method_class: ClassVar[type[Method]]
    # The fingerprints of the dictionaries, vectors and features at hand. The task sets them.
    made_with: dict[str, str]
    validations_without_gain = 0

    @classmethod
    def build_model(cls, cfg: Any, task: Any) -> "MultimodalModel":
        if not getattr(task, "loads_pictures", False):
            raise InputError(
                f"{cls.arch} needs --task multimodal_translation. fairseq-generate, "
                "fairseq-validate and fairseq-interactive need that flag too."
            )
        return cls(*cls.build_parts(cfg, task, json.loads(cfg.input_sizes)))

    @classmethod
    def build_parts(cls, cfg: Any, task: Any, input_sizes: Mapping[str, int]) -> tuple[Any, Any]:
        """The encoder and the decoder."""
        raise NotImplementedError

    @property
    def inputs(self) -> Mapping[str, Input]:
        return self.encoder.inputs

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        inputs: Mapping[str, Any] | None = None,
        output_layer: Callable[[Tensor, Tensor, Tensor | None], Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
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
        self.made_with = {}
        nn.Module.load_state_dict(self, {**weights, RECORD_KEY: self.get_extra_state()})

    def get_extra_state(self) -> dict[str, Any]:
        """Saved among the weights, the one part of a checkpoint that a resumed run reads too."""
        return {
            "format_version": CHECKPOINT_VERSION,
            "arch": self.arch,
            PATIENCE_KEY: patience_used(),
            **self.made_with,
        }

    def set_extra_state(self, state: Mapping[str, Any]) -> None:
        check_version(state.get("format_version"), CHECKPOINT_VERSION, "the checkpoint")
        if state["arch"] != self.arch:
            raise InputError(
                f"the checkpoint is of {state['arch']}, not of {self.arch}. Use another --save-dir."
            )
        self.validations_without_gain = state[PATIENCE_KEY]
        for name, now in self.made_with.items():
            if state.get(name) != now:
                raise InputError(
                    f"the checkpoint and the data-bin differ in their {name}: the checkpoint has "
                    f"{state.get(name, 'none')} and the data-bin has {now}. Use the data-bin and "
                    "flags that it was trained with, or train into another --save-dir. For new "
                    "text, run prepare with --srcdict and --tgtdict."
                )
