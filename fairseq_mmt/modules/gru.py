"""The gated recurrent unit (Cho et al. 2014), and the encoder that runs it both ways."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from fairseq_mmt.common.precision import compute_dtype
from fairseq_mmt.kernels.native import runs_natively
from fairseq_mmt.kernels.recurrence import compiled_encoder
from fairseq_mmt.kernels.search_step import compiled_cell, steps_natively


def gru_update(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    """The next (B, H) state, from the (B, 3H) projections of the input and of the state."""
    if steps_natively(from_input, from_state, state):
        return compiled_cell(from_input, from_state, state)
    sizes = [2 * state.shape[-1], state.shape[-1]]
    input_gates, input_candidate = from_input.split(sizes, dim=-1)
    state_gates, state_candidate = from_state.split(sizes, dim=-1)
    reset, keep = (input_gates + state_gates).sigmoid_().chunk(2, dim=-1)
    candidate = torch.addcmul(input_candidate, reset, state_candidate).tanh_()
    return torch.lerp(candidate, state, keep)


class BidirectionalGru(nn.GRU):
    """``nn.GRU`` over sentences that are padded on the right."""

    weight_hh_l0: Tensor

    def __init__(self, input_size: int, hidden_size: int, layers: int) -> None:
        super().__init__(input_size, hidden_size, layers, batch_first=True, bidirectional=True)
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.kaiming_normal_(parameter)

    def forward(self, embeddings: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        """B sentences of N words: (B, N, input size) and (B, N) in, (B, N, 2H) out."""
        if runs_natively(self.weight_hh_l0):
            return compiled_encoder(self, embeddings, mask)
        lengths = mask.sum(dim=1).cpu()
        inputs = embeddings.to(self.weight_hh_l0.dtype)
        packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        # Under bf16 autocast cuDNN would run in fp16, whose gradients nobody scales.
        is_bf16 = compute_dtype(inputs) == torch.bfloat16
        with torch.autocast(inputs.device.type, enabled=False) if is_bf16 else nullcontext():
            states, _ = super().forward(packed)
        return pad_packed_sequence(states, batch_first=True, total_length=mask.shape[1])[0]
