"""The flags of ``--task multimodal_translation``."""

from dataclasses import dataclass
from typing import Any, Optional

from fairseq.dataclass import ChoiceEnum
from fairseq.tasks.translation import TranslationConfig
from omegaconf import II

from fairseq_mmt.common.config_flags import flag

_Autocast: Any = ChoiceEnum(["auto", "bf16", "off"])
_Terms: Any = ChoiceEnum(["senses", "oracle", "none"])


@dataclass
class MultimodalTranslationConfig(TranslationConfig):
    left_pad_source: bool = flag(False, "not supported")
    link_set: Optional[str] = flag(
        None, "which of the data-bin's links (default: the checkpoint's, or human)"
    )
    terms: _Terms = flag(
        "senses", "which a trained explicit_terms gets; oracle takes the references'"
    )
    autocast: _Autocast = flag(
        "off", "compute in bf16; auto does so only where the hardware has it"
    )
    quick: bool = flag(False, "translate faster on a CPU, and not quite the same")
    hide_words: Optional[str] = flag(
        None, "hide colours, heads, or with after-K all but the first K source words"
    )
    head_dropout: float = flag(0.0, "in training, hide this share of the linked head words")
    picture_dropout: float = flag(0.0, "in training, take this share of the pictures away")
    eval_meteor: bool = flag(False, "log Meteor in validation, searching as --eval-bleu does")
    meteor_jar: Optional[str] = flag(
        None, "meteor-1.5.jar, if not where fairseq-mmt score finds it"
    )
    seed: int = II("common.seed")
    fp16: bool = II("common.fp16")
    amp: bool = II("common.amp")
    save_dir: str = II("checkpoint.save_dir")
    finetune_from_model: Optional[str] = II("checkpoint.finetune_from_model")
