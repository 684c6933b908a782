"""A linear layer with peft's LoRA adapter, as one operation on a CPU."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from fairseq_mmt.common.kernel_switch import kernels_on
from fairseq_mmt.kernels.dropout import Dropout
from fairseq_mmt.kernels.int8 import Int8Matrix
from fairseq_mmt.kernels.products import Context, FastLinear, product


def speed_up_adapters(network: nn.Module, int8: bool) -> None:
    """With ``int8``, training multiplies by the frozen weights in 8 bits."""
    if not kernels_on():
        return
    for module in network.modules():
        if hasattr(module, "lora_A"):
            module.forward = partial(_forward, module, [] if int8 else None)  # type: ignore[method-assign]
        elif type(module) is nn.Dropout:
            module.__class__ = Dropout
        elif type(module) is nn.Linear:
            module.__class__ = FastLinear


def _forward(layer: Any, rounded: list[Int8Matrix] | None, inputs: Tensor) -> Tensor:
    base = layer.base_layer
    if not inputs.is_cpu or inputs.dtype != torch.float32 or torch.is_autocast_enabled("cpu"):
        return type(layer).forward(layer, inputs)
    if rounded == [] and layer.training:
        rounded.append(Int8Matrix(base.weight))
    ((name, scale),) = layer.scaling.items()
    down, up = layer.lora_A[name].weight, layer.lora_B[name].weight
    matrix = rounded[0] if rounded and layer.training else None
    return _Adapted.apply(inputs, down, up, scale, base, matrix)


class _Adapted(torch.autograd.Function):
    """The adapter's products add themselves into the frozen layer's result."""

    @staticmethod
    def forward(
        context: Context,
        inputs: Tensor,
        down: Tensor,
        up: Tensor,
        scale: float,
        base: nn.Linear,
        matrix: Int8Matrix | None,
    ) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        narrow = rows @ down.T
        context.save_for_backward(rows, narrow, down, up)
        context.frozen = scale, base.weight, matrix
        frozen = (
            matrix.forward(rows, base.bias) if matrix else product(rows, base.weight.T, base.bias)
        )
        return frozen.addmm_(narrow, up.T, alpha=scale).view(*inputs.shape[:-1], -1)

    @staticmethod
    @once_differentiable
    def backward(context: Context, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (rows, narrow, down, up), (scale, weight, matrix) = context.saved_tensors, context.frozen
        outer = gradient.reshape(len(rows), -1)
        inner, to_inputs = (outer @ up).mul_(scale), None
        if context.needs_input_grad[0]:
            to_inputs = matrix.backward(outer) if matrix else product(outer, weight)
            to_inputs = to_inputs.addmm_(inner, down).view(*gradient.shape[:-1], -1)
        return to_inputs, inner.T @ rows, outer.T @ (narrow * scale), None, None, None
