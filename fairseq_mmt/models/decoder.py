"""What every backbone's decoder offers to a loss and to a search."""

from typing import Any

from fairseq.models import FairseqIncrementalDecoder
from torch import Tensor

from fairseq_mmt.kernels.products import linear
from fairseq_mmt.models.encoder import Encoded

# What a search keeps for the decoder between its steps. None outside a search.
IncrementalState = dict[str, dict] | None
# For R rows and T steps: (R, T, size) values, and extras such as the attention.
Features = tuple[Tensor, dict[str, object]]


class Decoder(FairseqIncrementalDecoder):
    """A decoder's base. A backbone adds ``decode`` and ``output_parameters``."""

    takes_uneven_beams = False  # whether a search may keep more rows for one sentence than another

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: Encoded,
        incremental_state: IncrementalState = None,
    ) -> Features:
        features, extra = self.output_features(prev_output_tokens, encoder_out, incremental_state)
        return self.output_layer(features), extra

    def output_features(
        self, outputs: Tensor, encoded: Encoded, search: IncrementalState = None
    ) -> Features:
        """What the output layer gets: the backbone's features, as the method has steered them."""
        features, extra = self.decode(outputs, encoded, search)
        if steer := encoded.grounded.steer:
            features = steer(features, encoded.sentences, self.output_parameters()[0])
        return features, extra

    def extract_features(self, prev_output_tokens: Tensor, encoder_out: Encoded) -> Features:
        """What fairseq's ``model.extract_features`` calls."""
        return self.decode(prev_output_tokens, encoder_out, None)

    def decode(self, outputs: Tensor, encoded: Encoded, search: IncrementalState) -> Features:
        """The last layer's states for the (R, T) outputs so far. In a search, for the last one."""
        raise NotImplementedError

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
