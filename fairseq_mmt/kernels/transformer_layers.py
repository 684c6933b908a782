"""Speeds up fairseq's Transformer layers on a CPU. Their weights stay as they are."""

from torch import nn

from fairseq_mmt.common.kernel_switch import kernels_on
from fairseq_mmt.kernels.dropout import Dropout
from fairseq_mmt.kernels.products import FastLinear


def speed_up_layers(layers: nn.ModuleList, dropout: float) -> None:
    if not kernels_on():
        return
    for layer in layers:
        layer.dropout_module = Dropout(dropout)
        # This picks fairseq's own attention. On a CPU, torch's takes ten times as long in bf16.
        layer.get_submodule("self_attn").skip_embed_dim_check = True  # type: ignore[assignment]
    for module in layers.modules():
        if type(module) is nn.Linear:
            module.__class__ = FastLinear
