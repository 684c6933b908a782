"""fairseq's two flags for shared embeddings, on the backbones that are trained from scratch."""

from dataclasses import dataclass, field

from fairseq.data import Dictionary

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.models.base import BackboneConfig


@dataclass
class SharingConfig(BackboneConfig):
    share_decoder_input_output_embed: bool = field(
        default=False, metadata={"help": "changes nothing, as they are always shared"}
    )
    share_all_embeddings: bool = field(
        default=False, metadata={"help": "one embedding for both languages; needs one dictionary"}
    )


def check_can_share(source: Dictionary, target: Dictionary) -> None:
    if source.symbols != target.symbols:
        raise InputError(
            "--share-all-embeddings needs one dictionary for both languages. Leave it out, or run "
            "fairseq-preprocess with --joined-dictionary, or fairseq-mmt prepare with --bpe."
        )
