"""Dropout that needs a quarter of the random numbers."""

import torch
from torch import Tensor, nn

from fairseq_mmt.common.kernel_switch import kernels_on

_LEVELS = 2**16


class Dropout(nn.Dropout):
    """On a CPU torch draws a number for each value, on one core. Here each draw serves four."""

    def forward(self, values: Tensor) -> Tensor:
        if not (kernels_on() and self.training and values.is_cpu and 0 < self.p < 0.99):
            return super().forward(values)
        draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        dropped = round(self.p * _LEVELS)
        levels = draws.view(torch.int16)[: values.numel()].view(values.shape)
        mask = (levels >= dropped - _LEVELS // 2).view(torch.uint8).to(values.dtype)
        return (values * mask).mul_(_LEVELS / (_LEVELS - dropped))
