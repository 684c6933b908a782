"""Dropout that needs a quarter of the random numbers."""

import torch
from torch import Tensor, nn

from fairseq_mmt.common.kernel_switch import kernels_on

_LEVELS = 2**16


def dropped(values: Tensor, rate: float) -> Tensor:
    """On a CPU torch draws a number for each value, on one core. Here each draw serves four."""
    if not (kernels_on() and values.is_cpu and 0 < rate < 0.99):
        return nn.functional.dropout(values, rate)
    draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    lost = round(rate * _LEVELS)
    levels = draws.view(torch.int16)[: values.numel()].view(values.shape).float()
    mask = levels.ge_(lost - _LEVELS // 2).mul_(_LEVELS / (_LEVELS - lost))
    return (values * mask).to(values.dtype)


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropped(values, self.p) if self.training else values
