"""Matrix products for the equations. These compute what torch's do, in less time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from fairseq_mmt.common.kernel_switch import kernels_on
from fairseq_mmt.common.precision import compute_dtype, has_bf16, is_intel
from fairseq_mmt.kernels.int8 import rounded
from fairseq_mmt.kernels.panels import panelled

Context = Any  # autograd's ctx, which takes any attribute
_Notes = list[tuple[Tensor, Tensor]]  # each step's input and gradient
# Below this many multiplications, oneDNN's set-up costs more than its kernel saves.
_ONEDNN_FROM = 2**21
_ONEDNN_IS_FASTER = not is_intel()
_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
_ONEDNN_DTYPES = (torch.float32, *[torch.bfloat16] * has_bf16(torch.device("cpu")))
_ROW_STEP = 32


def spare_rows(count: int) -> int:
    """How many rows of zeros bring ``count`` to one of a few sizes.

    oneDNN compiles code for each new shape, which takes as long as a small product. That code
    also splits the heap's holes, so that memory grows with every batch.
    """
    return -count % _ROW_STEP


def dense(matrix: Tensor) -> Tensor:
    """``matrix.contiguous()``. torch would transpose a matrix on one core."""
    return matrix if matrix.is_contiguous() else matrix[None].contiguous()[0]


def _uses_onednn() -> bool:
    return _ONEDNN_IS_FASTER and hasattr(torch.ops.mkldnn, "_linear_pointwise") and kernels_on()


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """``left @ right + bias``, outside autograd.

    torch gives fp32 on the CPU to MKL. That is the faster on Intel's processors, but on AMD's it
    leaves AVX-512 unused and is slow on a large vocabulary. oneDNN copies a transposed ``left``,
    which only AVX-512 repays. In bf16 torch calls oneDNN too, but first copies a bias to each row.
    """
    if left.dim() > 2:
        return left @ right if bias is None else torch.baddbmm(bias, left, right)
    is_large = left.numel() * right.shape[1] >= _ONEDNN_FROM
    is_fp32 = left.dtype == torch.float32
    pays = (_HAS_AVX512 or left.is_contiguous()) if is_fp32 else bias is not None
    if is_large and pays and left.is_cpu and left.dtype in _ONEDNN_DTYPES and _uses_onednn():
        # oneDNN reads either order of a dense matrix, and is very slow on any other.
        weight = right.T if right.is_contiguous() else right.T.contiguous()
        return torch.ops.mkldnn._linear_pointwise(dense(left), weight, bias, "none", [], "")
    return left @ right if bias is None else torch.addmm(bias, left, right)


def weight_gradient(gradient: Tensor, inputs: Tensor) -> Tensor:
    """``gradient.T @ inputs``. It lies transposed if that spares ``product`` a larger copy."""
    (count, width), depth = gradient.shape, inputs.shape[1]
    copies = gradient.is_cpu and gradient.dtype == torch.float32 and _HAS_AVX512 and _uses_onednn()
    if copies and (count + width) * depth < count * width:
        return product(inputs.T, gradient).T
    return product(gradient.T, inputs)


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(context: Context, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        return product(inputs, weight.T, bias)

    @staticmethod
    @once_differentiable
    def backward(context: Context, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = context.saved_tensors
        needed = context.needs_input_grad
        return (
            product(gradient, weight) if needed[0] else None,
            dense(weight_gradient(gradient, inputs)) if needed[1] else None,
            gradient.sum(dim=0) if needed[2] else None,
        )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    inputs = inputs.to(compute_dtype(weight))
    if inputs.numel() and (matrix := rounded(weight, inputs) or panelled(weight, inputs)):
        rows = matrix.forward(inputs.reshape(-1, inputs.shape[-1]), bias)
        return rows.view(*inputs.shape[:-1], len(weight))
    if not (inputs.is_cpu and (_uses_onednn() if inputs.dtype == weight.dtype else kernels_on())):
        return nn.functional.linear(inputs, weight, bias)
    if inputs.dtype != weight.dtype and not torch.is_grad_enabled():
        return nn.functional.linear(inputs, weight, bias)  # autocast keeps the converted weight
    weight, bias = weight.to(inputs.dtype), None if bias is None else bias.to(inputs.dtype)
    rows = _Affine.apply(inputs.reshape(-1, inputs.shape[-1]), weight, bias)
    return rows.view(*inputs.shape[:-1], len(weight))


class FastLinear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


def repeated(right: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
    """``x @ right + bias``, for a ``right`` that every step of a time loop multiplies by.

    ``right`` is a matrix, or a batch of them with one for each matrix of ``x``.
    """
    if right.dim() == 2 and not torch.is_grad_enabled() and kernels_on():
        return partial(linear, weight=right.T, bias=bias)
    if kernels_on():
        return _with_one_gradient(right, bias)
    dtype = compute_dtype(right)
    return lambda x: x.to(dtype) @ right.to(dtype) + (0 if bias is None else bias.to(dtype))


def _with_one_gradient(right: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    """Autograd would make a gradient of the size of ``right`` at each step, and add them up.

    Here the steps only note their inputs and gradients, and one product at the end covers all.
    """
    dtype = compute_dtype(right)
    matrix, offsets = right.detach().to(dtype), None if bias is None else bias.detach().to(dtype)
    notes: _Notes = []
    # Every step depends on this, so its backward runs after all of theirs.
    anchor = _AllSteps.apply(right, bias, notes)
    if not anchor.requires_grad:
        return lambda inputs: product(inputs.to(dtype), matrix, offsets)
    return lambda inputs: _OneStep.apply(inputs.to(dtype), anchor, matrix, offsets, notes)


class _OneStep(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Context,
        inputs: Tensor,
        _: Tensor,
        right: Tensor,
        bias: Tensor | None,
        notes: _Notes,
    ) -> Tensor:
        context.save_for_backward(inputs)
        context.notes, context.right = notes, right
        return product(inputs, right, bias)

    @staticmethod
    def backward(context: Context, gradient: Tensor) -> tuple[Tensor | None, ...]:
        context.notes.append((*context.saved_tensors, gradient))
        to_inputs = product(gradient, context.right.mT) if context.needs_input_grad[0] else None
        return to_inputs, None, None, None, None


class _AllSteps(torch.autograd.Function):
    @staticmethod
    def forward(context: Context, right: Tensor, bias: Tensor | None, notes: _Notes) -> Tensor:
        context.notes = notes
        context.is_transposed = not right.is_contiguous()
        return right.new_empty(0)

    @staticmethod
    def backward(context: Context, _: Tensor) -> tuple[Tensor | None, ...]:
        inputs, gradients = (torch.cat(steps, dim=-2) for steps in zip(*context.notes, strict=True))
        context.notes.clear()
        # In the order of the parameter's own memory, or autograd would copy it.
        if context.is_transposed:
            to_right = product(gradients.mT, inputs).mT
        else:
            to_right = product(inputs.mT, gradients)
        to_bias = gradients.sum(dim=0) if context.needs_input_grad[1] else None
        return to_right, to_bias, None
