"""Muon (Jordan et al. 2024) for the layers' matrices, and AdamW for all other weights.

Muon replaces a matrix's step by the nearest orthogonal one, so that rare directions are learnt as
fast as common ones. torch's own takes one matrix at a time, and always in bf16.
"""

from collections import defaultdict
from dataclasses import dataclass

import torch
from fairseq.optim import register_optimizer
from torch import Tensor

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.precision import autocast
from fairseq_mmt.optim.torch_adam import TorchAdam, TorchAdamConfig

_MOMENTUM = 0.95
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
_ITERATIONS = 5
# The root mean square of Adam's usual step, so that one rate serves both (Liu et al. 2025).
_ADAM_STEP = 0.2
# A longer matrix is a table with a row for each word, or a single score.
_LONGEST_SHAPE = 8


@dataclass
class MuonConfig(TorchAdamConfig):
    weight_decay: float = flag(0.0, "each step shrinks the weights by this times the rate")


def orthogonalized(matrices: Tensor) -> Tensor:
    """(K, rows, columns) in and out. The singular values end up between about 0.7 and 1.2."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalized(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    with autocast("auto", x.device):
        for _ in range(_ITERATIONS):
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.to(matrices.dtype)


class _MuonAndAdamW(torch.optim.AdamW):
    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict[torch.Size, list[Tensor]](list)
            for weight in group["params"]:
                shape = weight.shape
                is_layer = len(shape) == 2 and max(shape) <= _LONGEST_SHAPE * min(shape)
                if is_layer and weight.grad is not None:
                    by_shape[shape].append(weight)
            for shape, weights in by_shape.items():
                steps = orthogonalized(torch.stack([*map(self._take_gradient, weights)]))
                rate = group["lr"] * _ADAM_STEP * max(shape) ** 0.5
                for weight, step in zip(weights, steps, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(step, alpha=rate)
        super().step()

    def _take_gradient(self, weight: Tensor) -> Tensor:
        """Returns the gradient with Nesterov's momentum, and removes it, so that AdamW skips it."""
        gradient, weight.grad, state = weight.grad, None, self.state[weight]
        assert gradient is not None
        if not state:  # AdamW looks for a step in every state that it loads
            state |= {"momentum": torch.zeros_like(weight), "step": torch.zeros(())}
        return gradient.lerp(state["momentum"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)


@register_optimizer("muon", dataclass=MuonConfig)
class Muon(TorchAdam):
    torch_class = _MuonAndAdamW

    @property
    def supports_flat_params(self) -> bool:
        return False
