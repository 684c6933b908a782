"""The embeddings of a backbone that is trained from scratch, and the flags that share them."""

from collections.abc import Callable
from dataclasses import dataclass

from fairseq.data import Dictionary
from torch import Tensor, nn

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.models.base import BackboneConfig


@dataclass
class SharingConfig(BackboneConfig):
    share_decoder_input_output_embed: bool = flag(
        False, "changes nothing, as they are always shared"
    )
    share_all_embeddings: bool = flag(
        False, "one embedding for both languages; needs one dictionary"
    )


def new_embedding(words: Dictionary, size: int, init: Callable[[Tensor], Tensor]) -> nn.Embedding:
    embedding = nn.Embedding(len(words), size, words.pad())
    init(embedding.weight)
    nn.init.zeros_(embedding.weight[words.pad()])
    return embedding


def check_can_share(source: Dictionary, target: Dictionary) -> None:
    if source.symbols != target.symbols:
        raise InputError(
            "--share-all-embeddings needs one dictionary for both languages. Leave it out, or run "
            "fairseq-preprocess with --joined-dictionary, or fairseq-mmt prepare with --bpe."
        )
