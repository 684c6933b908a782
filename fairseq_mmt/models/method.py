"""The interface between a backbone and a method, which is a way of using the picture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from fairseq.dataclass import FairseqDataclass
from torch import Tensor, nn

from fairseq_mmt.databin.stored.input_arrays import SplitTables
from fairseq_mmt.models.inputs import Input
from fairseq_mmt.models.prefix import Prefixed
from fairseq_mmt.modules.conditional_gru import PictureMemory
from fairseq_mmt.modules.gate import Gated
from fairseq_mmt.modules.grounding_loss import RegionScores
from fairseq_mmt.modules.memory import Memory

_MANY_CHANNELS = 128


@dataclass
class MethodConfig(FairseqDataclass):
    """A method's fields become flags of ``fairseq-train``."""


def feature_dropout(rate: float | None, usual: float, channels: int) -> float:
    """The flag's ``rate``, or else ``usual``, or 0 for channels too few to repeat one another."""
    return usual * (channels >= _MANY_CHANNELS) if rate is None else rate


class Sizes(NamedTuple):
    embedding: int
    word_state: int
    decoder_state: int
    inputs: Mapping[str, int]  # by the names that the method gave them
    output: int = 0  # of the decoder's features, which the output layer turns into scores


# For R rows of the decoder: takes its (R, T, output) features, each row's sentence and the output
# layer's (V, output) matrix, and returns the features that this layer is to get.
Steer = Callable[[Tensor, Tensor, Tensor], Tensor]


class Grounded(NamedTuple):
    words: Memory
    picture: Memory | None = None
    region_scores: RegionScores | None = None
    start: Tensor | None = None  # (B, decoder_state), where the decoder begins
    gates: Memory | None = None  # for the log
    loss: Tensor | None = None  # the method's own, summed over the batch
    steer: Steer | None = None


class Method(nn.Module):
    """Override ``embed`` to work before the encoder, and ``ground`` to work after it."""

    config: ClassVar[type[MethodConfig]] = MethodConfig
    # Its inputs by name. Override ``inputs`` instead where they depend on the config.
    fixed_inputs: ClassVar[Mapping[str, Input]] = {}
    # Whether ``ground`` returns region scores, which can be supervised and probed.
    scores_regions: ClassVar[bool] = False
    # The weight of the loss on those scores, where --grounding-weight is not given.
    usual_grounding_weight: ClassVar[float] = 0.0
    # Whether, in training, ``embed`` gets the input "true_words": for each token, the mean
    # embedding of its word's pieces, even if the word is hidden. It is for a loss alone.
    learns_from_true_words: ClassVar[bool] = False

    @classmethod
    def fit_config(cls, cfg: Any, tables: SplitTables) -> None:
        """Before training, enters in ``cfg`` what the model must keep of the data-bin."""

    @classmethod
    def inputs(cls, cfg: Any) -> dict[str, Input]:
        return dict(cls.fixed_inputs)

    @classmethod
    def training_inputs(cls, cfg: Any) -> dict[str, Input]:
        """Further inputs, for a loss. They arrive only while ``self.training`` is true."""
        return {}

    def __init__(self, cfg: MethodConfig, sizes: Sizes) -> None:
        super().__init__()
        # Set these if ``embed`` changes the size, or ``ground`` returns a picture.
        self.embedding_size = sizes.embedding
        self.picture_memory: PictureMemory | None = None
        self._plain_size = sizes.embedding

    @property
    def added_width(self) -> int:
        """By how much ``embed`` widens the embeddings."""
        return self.embedding_size - self._plain_size

    def embed(self, embeddings: Tensor, inputs: Mapping[str, Memory]) -> Tensor | Gated | Prefixed:
        return embeddings

    def ground(self, words: Memory, inputs: Mapping[str, Memory]) -> Grounded:
        return Grounded(words)
