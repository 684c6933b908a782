"""The output layer and its label-smoothed cross-entropy, as one operation on real tokens."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from fairseq_mmt.modules.products import compute_dtype, product

_LOGITS_AT_ONCE = 2**25


def translation_loss(
    features: Tensor, weight: Tensor, bias: Tensor | None, target: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """T tokens, V words: (T, e) features and a (V, e) matrix in. Returns the loss and the NLL.

    As in fairseq, the right word keeps ``1 - smoothing`` and the others share the rest.
    """
    uniform = smoothing * len(weight) / (len(weight) - 1)
    if features.is_cpu:
        return _FusedLoss.apply(features, weight, bias, target, uniform, torch.is_grad_enabled())
    log_probabilities = functional.linear(features, weight, bias).float().log_softmax(dim=-1)
    nll = functional.nll_loss(log_probabilities, target, reduction="sum")
    return (1 - uniform) * nll - uniform * log_probabilities.mean(dim=-1).sum(), nll.detach()


class _FusedLoss(torch.autograd.Function):
    """Turns the probabilities into their gradient in place, and so passes over them less often.

    On a CPU, those passes over a (T, V) table cost as much as the products do.
    """

    @staticmethod
    def forward(
        context: Any,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        target: Tensor,
        uniform: float,
        needs_gradient: bool,
    ) -> tuple[Tensor, Tensor]:
        dtype = compute_dtype(weight)
        exact = torch.promote_types(dtype, torch.float32)
        matrix, offsets = weight.to(dtype), None if bias is None else bias.to(dtype)
        block = max(1, _LOGITS_AT_ONCE // len(weight))
        nll, flat_nll = features.new_zeros(2, dtype=exact)
        to_features, to_weight, to_bias = [], [], []
        for rows, words in zip(features.to(dtype).split(block), target.split(block), strict=True):
            logits = product(rows, matrix.T, offsets)
            right = torch.arange(len(words)), words
            right_logits, mean_logits = logits[right].to(exact), logits.mean(dim=1).to(exact)
            top = logits.amax(dim=1).to(exact)
            probabilities = torch.softmax(logits, 1, out=logits)
            log_totals = top - probabilities.amax(dim=1).to(exact).log()
            nll = nll + (log_totals - right_logits).sum()
            flat_nll = flat_nll + (log_totals - mean_logits).sum()
            if needs_gradient:
                gradient = probabilities.sub_(uniform / len(weight)) if uniform else probabilities
                gradient[right] -= 1 - uniform
                to_features.append(product(gradient, matrix))
                _accumulate(to_weight, product(rows.T, gradient).T.to(weight.dtype))
                _accumulate(to_bias, gradient.sum(dim=0).to(weight.dtype))
        if needs_gradient:
            context.save_for_backward(torch.cat(to_features), *to_weight, *to_bias)
        context.mark_non_differentiable(nll)
        return (1 - uniform) * nll + uniform * flat_nll, nll

    @staticmethod
    @once_differentiable
    def backward(context: Any, scale: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        gradients = zip(context.saved_tensors, context.needs_input_grad, strict=False)
        return *(each * scale if needed else None for each, needed in gradients), None, None, None


def _accumulate(total: list[Tensor], term: Tensor) -> None:
    total[:] = [total[0].add_(term) if total else term]
