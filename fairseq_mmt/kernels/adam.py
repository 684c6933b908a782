"""torch's fused Adam, which scales the gradients while it steps."""

from collections.abc import Iterable

import torch
from torch import Tensor

from fairseq_mmt.kernels.switch import kernels_on


def adam(parameters: Iterable[Tensor], settings: dict) -> torch.optim.Adam:
    return torch.optim.Adam(parameters, fused=kernels_on() or None, **settings)


def step_with_divisor(optimizer: torch.optim.Adam, divisor: float | Tensor) -> None:
    """One step, on the gradients divided by ``divisor``."""
    groups = optimizer.param_groups
    parameters = [each for group in groups for each in group["params"]]
    # A resumed optimizer is fused or not as its checkpoint was.
    is_fused = all(group["fused"] for group in groups)
    if kernels_on() and is_fused and getattr(optimizer, "_step_supports_amp_scaling", False):
        # The attribute through which torch's own GradScaler hands its divisor to a fused step.
        scale = torch.as_tensor(divisor, dtype=torch.float32, device=parameters[0].device)
        vars(optimizer)["grad_scale"] = scale
    else:
        for each in parameters:
            if each.grad is not None:
                each.grad.div_(divisor)
    optimizer.step()
