"""torch's fused Adam, whose weight decay is a true L2 term, as in the paper's toolkit."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, List

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.dataclass.utils import eval_str_list
from fairseq.optim import FairseqOptimizer, register_optimizer
from omegaconf import II
from torch import Tensor

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.kernel_switch import kernels_on


@dataclass
class TorchAdamConfig(FairseqDataclass):
    adam_betas: str = flag("(0.9, 0.999)", "betas for Adam")
    adam_eps: float = flag(1e-8, "epsilon for Adam")
    weight_decay: float = flag(0.0, "weight of the L2 term, which is added to the gradient")
    lr: List[float] = II("optimization.lr")


@register_optimizer("torch_adam", dataclass=TorchAdamConfig)
class TorchAdam(FairseqOptimizer):
    """Normalising and clipping only change one factor, which the step then applies."""

    # fairseq's --amp unscales the gradients to measure them, and then lets GradScaler do so again.
    # With this, GradScaler leaves them to ``step``.
    _step_supports_amp_scaling = True
    torch_class: type[torch.optim.Adam] = torch.optim.Adam

    def __init__(self, cfg: TorchAdamConfig, params: Iterable[Tensor]) -> None:
        super().__init__(cfg)
        self._optimizer = self.torch_class(
            params, fused=kernels_on() or None, **self.optimizer_config
        )
        self._factor: float | Tensor = 1.0
        self._was_measured = False

    @property
    def optimizer_config(self) -> dict[str, Any]:
        return {
            "lr": self.cfg.lr[0],
            "betas": tuple(eval_str_list(self.cfg.adam_betas)),
            "eps": self.cfg.adam_eps,
            "weight_decay": self.cfg.weight_decay,
        }

    @property
    def supports_flat_params(self) -> bool:
        return True

    def multiply_grads(self, c: float | Tensor) -> None:
        self._factor = self._factor * c

    def clip_grad_norm(
        self, max_norm: float, aggregate_norm_fn: Callable[[Tensor], Tensor] | None = None
    ) -> Tensor:
        self._was_measured = True
        gradients = [p.grad.reshape(-1) for p in self.params if p.grad is not None]
        norm = torch.stack([flat @ flat for flat in gradients]).sum().sqrt() * self._factor
        if aggregate_norm_fn:
            norm = aggregate_norm_fn(norm)
        if max_norm > 0:
            self.multiply_grads((max_norm / (norm + 1e-6)).clamp(max=1))
        return norm

    def step(self, closure: None = None, scale: float = 1.0, groups: None = None) -> None:
        factor, is_unscaled = self._factor, self._was_measured
        self._factor, self._was_measured = 1.0, False  # with --amp, zero_grad is never called
        # Under --amp, torch's GradScaler sets these two for the step.
        if getattr(self, "found_inf", 0):
            return
        loss_scale = getattr(self, "grad_scale", None)
        if loss_scale is not None and not is_unscaled:
            scale = scale * loss_scale
        super().multiply_grads(factor / scale)
        self._optimizer.step()

    def zero_grad(self) -> None:
        super().zero_grad()
        self._factor = 1.0
