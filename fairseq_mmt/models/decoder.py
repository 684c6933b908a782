"""What every backbone's decoder offers to a loss and to a search."""

from typing import Any

from fairseq.models import FairseqIncrementalDecoder
from torch import Tensor

from fairseq_mmt.kernels.products import linear
from fairseq_mmt.models.encoder import Encoded

# What a search keeps for the decoder between its steps. None outside a search.
IncrementalState = dict[str, dict] | None


class Decoder(FairseqIncrementalDecoder):
    """A decoder's base. A backbone adds ``extract_features``, with the arguments of ``forward``."""

    takes_uneven_beams = False  # whether a search may keep more rows for one sentence than another

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: Encoded,
        incremental_state: IncrementalState = None,
    ) -> tuple[Tensor, dict[str, object]]:
        features, extra = self.output_features(prev_output_tokens, encoder_out, incremental_state)
        return self.output_layer(features), extra

    def output_features(
        self,
        prev_output_tokens: Tensor,
        encoder_out: Encoded,
        incremental_state: IncrementalState = None,
    ) -> tuple[Tensor, dict[str, object]]:
        """What the output layer gets: the backbone's features, as the method has steered them."""
        features, extra = self.extract_features(prev_output_tokens, encoder_out, incremental_state)
        if steer := encoder_out.grounded.steer:
            features = steer(features, encoder_out.sentences, self.output_parameters()[0])
        return features, extra

    def output_parameters(self) -> tuple[Tensor, Tensor | None]:
        """The last layer's (V, e) matrix, and its bias."""
        raise NotImplementedError

    def output_layer(self, features: Tensor) -> Tensor:
        return linear(features, *self.output_parameters())

    def cache(self, incremental_state: IncrementalState) -> dict[str, Any]:
        """A dict that lasts from one step of a search to the next. Outside a search, a new one."""
        if self.get_incremental_state(incremental_state, "cache") is None:
            self.set_incremental_state(incremental_state, "cache", {})
        cache = self.get_incremental_state(incremental_state, "cache")
        return {} if cache is None else cache
