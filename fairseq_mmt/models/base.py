"""What all of our models share: how they are built, and what their checkpoints remember."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from fairseq.data import Dictionary
from fairseq.dataclass import FairseqDataclass
from fairseq.models import FairseqEncoderDecoderModel
from fairseq.tasks import FairseqTask
from omegaconf import DictConfig
from torch import Tensor, nn

from fairseq_mmt.common.checkpoints import (
    CHECKPOINT_VERSION,
    EQUATIONS_KEY,
    NETWORKS_KEY,
    PATIENCE_KEY,
    RECORD_KEY,
    TEXT_KEY,
    StateDict,
)
from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.versions import check_version
from fairseq_mmt.models.decoder import Decoder
from fairseq_mmt.models.encoder import MultimodalEncoder
from fairseq_mmt.models.finetuning import first_weights
from fairseq_mmt.models.inputs import Gathered, Input
from fairseq_mmt.models.method import Method
from fairseq_mmt.models.patience import Patience
from fairseq_mmt.modules.revisions import LATEST_EQUATIONS, Revised, use_equations
from fairseq_mmt.text.codec import TextCodec


@dataclass
class BackboneConfig(FairseqDataclass):
    input_sizes: str = flag("{}", "filled in from the data-bin: do not set it")
    trained_link_set: str = flag("human", "filled in from --link-set: do not set it")
    equations: int = flag(
        LATEST_EQUATIONS, "their version, for a new model; a checkpoint keeps its own"
    )


def input_sizes(cfg: BackboneConfig | DictConfig) -> dict[str, int]:
    return json.loads(cfg.input_sizes)


class MultimodalModel(FairseqEncoderDecoderModel, Revised):
    """A backbone's encoder and decoder with a method. ``register_method`` makes each pair."""

    config: ClassVar[type[BackboneConfig]]
    # The backbone's config joined with the method's.
    config_class: ClassVar[type[BackboneConfig]]
    arch: ClassVar[str]
    backbone: ClassVar[str]  # the architecture of its text-only model
    method_class: ClassVar[type[Method]]
    encoder: MultimodalEncoder
    decoder: Decoder

    def __init__(self, encoder: MultimodalEncoder, decoder: Decoder) -> None:
        super().__init__(encoder, decoder)
        # The fingerprints of the dictionaries, vectors and features at hand. The task sets them.
        self.made_with: dict[str, str] = {}
        self.codec: TextCodec | None = None
        self.feature_networks: dict[str, object] = {}
        # Takes a checkpoint's record and ``made_with``, and refuses the two if they differ.
        self.check_fit: Callable[[Mapping[str, object], Mapping[str, str]], None] | None = None
        self.loaded_record: Mapping[str, object] = {}
        self.patience = Patience()
        self.is_finetuned = False  # whether the checkpoint to be loaded is --finetune-from-model
        self.given_grounding_weight: float | None = None  # where the method has that flag

    @classmethod
    def build_model(cls, cfg: BackboneConfig, task: FairseqTask) -> "MultimodalModel":
        if not getattr(task, "loads_pictures", False):
            raise InputError(
                f"{cls.arch} needs --task multimodal_translation. fairseq-generate, "
                "fairseq-validate and fairseq-interactive need that flag too."
            )
        if not 1 <= cfg.equations <= LATEST_EQUATIONS:
            raise InputError(f"--equations must be from 1 to {LATEST_EQUATIONS}.")
        model = cls.build(cfg, task.source_dictionary, task.target_dictionary)
        model.encoder.training_inputs = cls.method_class.training_inputs(cfg)
        model.given_grounding_weight = getattr(cfg, "grounding_weight", None)
        use_equations(model, cfg.equations)
        return model

    @classmethod
    def fit_config(cls, cfg: Any, codec: TextCodec | None) -> None:
        """Enters in ``cfg`` what ``build`` must know of the data-bin's text."""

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
        """Logits and extras. With ``output_layer(features, weight, bias)``, its result instead.

        It runs in here because distributed training watches only this call for unused parameters.
        """
        encoded = self.encoder(src_tokens, src_lengths, inputs)
        features, extra = self.decoder.output_features(prev_output_tokens, encoded)
        extra["region_scores"] = encoded.grounded.region_scores
        extra["gates"] = encoded.grounded.gates
        extra["method_loss"] = encoded.method_loss
        if output_layer:
            return output_layer(features, *self.decoder.output_parameters()), extra
        return self.decoder.output_layer(features), extra

    def finish_training(self) -> None:
        """May turn the model into a faster one that can only translate."""

    def prepare_for_inference_(self, cfg: object) -> None:
        self.finish_training()
        super().prepare_for_inference_(cfg)

    def load_state_dict(self, state_dict: StateDict, *args: Any, **kwargs: Any) -> object:
        """Loads a checkpoint. To fine-tune, the backbone's text-only one serves any method."""
        if self.is_finetuned:
            fresh, record = self.state_dict(), state_dict.get(RECORD_KEY)
            if record and self.check_fit:  # first, since other dictionaries give other sizes too
                self.check_fit({**fresh[RECORD_KEY], **record}, self.made_with)
            state_dict = first_weights(
                fresh, state_dict, self.backbone, self.encoder.method.added_width
            )
        return super().load_state_dict(state_dict, *args, **kwargs)

    def load_weights(self, weights: Mapping[str, Tensor], equations: int) -> None:
        """Loads an exported model's weights, which have no data-bin to be checked against."""
        use_equations(self, equations)
        nn.Module.load_state_dict(self, {**weights, RECORD_KEY: self.get_extra_state()})

    def get_extra_state(self) -> dict[str, object]:
        """The model's record. It goes among the weights, since a resumed run reads only those."""
        return {
            "format_version": CHECKPOINT_VERSION,
            "arch": self.arch,
            EQUATIONS_KEY: self.equations,
            PATIENCE_KEY: self.patience.used,
            TEXT_KEY: self.codec and self.codec.model_dump(mode="json"),
            NETWORKS_KEY: self.feature_networks,
            **self.made_with,
        }

    def set_extra_state(self, state: Mapping[str, Any]) -> None:
        check_version(state.get("format_version"), CHECKPOINT_VERSION, "the checkpoint")
        if state["arch"] != self.arch:
            raise InputError(
                f"the checkpoint to resume from is of {state['arch']}, not of {self.arch}. Use "
                "another --save-dir, and no --restore-file. To start from the weights of "
                f"{self.backbone}, pass --finetune-from-model."
            )
        self.patience.saved = state[PATIENCE_KEY]
        use_equations(self, state.get(EQUATIONS_KEY, 1))
        self.loaded_record = state
        if self.check_fit and not self.is_finetuned:
            self.check_fit(state, self.made_with)
