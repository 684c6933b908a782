"""The output layer and its cross-entropy as one operation, for a CPU."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from fairseq_mmt.common.precision import compute_dtype
from fairseq_mmt.kernels.native import Array, call, runs_natively
from fairseq_mmt.kernels.products import Context, dense, product, spare_rows, weight_gradient

# A block's logits should stay in the cache, but few rows make slow products.
_LOGITS_AT_ONCE, _MOST_LOGITS, _FEWEST_ROWS = 2**22, 2**25, 256


def fused_loss(
    features: Tensor, weight: Tensor, bias: Tensor | None, target: Tensor, uniform: float
) -> tuple[Tensor, Tensor]:
    """The loss and the NLL. ``uniform`` is the target's share that is spread over all words."""
    return _FusedLoss.apply(features, weight, bias, target, uniform, torch.is_grad_enabled())


class _FusedLoss(torch.autograd.Function):
    """Turns the probabilities into their gradient in place, and so passes over them less often.

    On a CPU, those passes over a (T, V) table cost as much as the products do.
    """

    @staticmethod
    def forward(
        context: Context,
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
        block = max(_FEWEST_ROWS, _LOGITS_AT_ONCE // len(weight))
        block = min(block, _MOST_LOGITS // len(weight) + 1)
        block += spare_rows(block)
        nll, log_total = features.new_zeros(2, dtype=exact)
        to_features: list[Tensor] = []
        to_weight: list[Tensor] = []
        to_bias: list[Tensor] = []
        for rows, words in zip(features.to(dtype).split(block), target.split(block), strict=True):
            step = _native_step if runs_natively(rows, matrix) else _step
            rows = functional.pad(rows, (0, 0, 0, spare_rows(len(rows))))
            part = step(rows, matrix, offsets, words, 1 - uniform)
            nll = nll + (part.log_totals - part.right_logits).sum()
            log_total = log_total + part.log_totals.sum()
            if needs_gradient:
                part.to_logits[len(words) :] = 0
                to_features.append(product(part.to_logits, matrix)[: len(words)])
                if context.needs_input_grad[1]:
                    _accumulate(to_weight, weight_gradient(part.to_logits, rows).to(weight.dtype))
                if context.needs_input_grad[2]:
                    _accumulate(to_bias, part.to_bias.sum(dim=0).to(weight.dtype))

        # The smoothed part is linear in the logits, so it needs only the mean word.
        mean_word = weight.mean(dim=0) if uniform else weight.new_zeros(weight.shape[1])
        feature_sum = features.sum(dim=0, dtype=exact)
        mean_logits = (mean_word * feature_sum).sum()
        if bias is not None:
            mean_logits += len(target) * bias.mean()
        if needs_gradient:
            share = uniform / len(weight)
            if to_weight and uniform:
                to_weight[0].sub_(share * feature_sum)
            context.save_for_backward(
                torch.cat(to_features) - uniform * mean_word,
                dense(to_weight[0]) if to_weight else None,
                to_bias[0].sub_(share * len(target)) if to_bias else None,
            )
        context.mark_non_differentiable(nll)
        return (1 - uniform) * nll + uniform * (log_total - mean_logits), nll

    @staticmethod
    @once_differentiable
    def backward(context: Context, scale: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        gradients = zip(context.saved_tensors, context.needs_input_grad, strict=False)
        wanted = [gradient if needed else None for gradient, needed in gradients]
        if scale != 1:
            wanted = [None if gradient is None else gradient * scale for gradient in wanted]
        return *wanted, None, None, None


class _Step(NamedTuple):
    """For R targets and V words."""

    right_logits: Tensor  # (R,)
    log_totals: Tensor  # (R,)
    to_logits: Tensor  # (R, V), and then the spare rows
    to_bias: Tensor  # rows of V values, which add up to the gradient


def _step(rows: Tensor, matrix: Tensor, bias: Tensor | None, words: Tensor, share: float) -> _Step:
    exact = torch.promote_types(rows.dtype, torch.float32)
    logits, right = product(rows, matrix.T, bias), (torch.arange(len(words)), words)
    right_logits = logits[right].to(exact)
    probabilities = torch.softmax(logits, 1, out=logits)
    log_totals = right_logits - probabilities[right].to(exact).log()
    if (underflows := probabilities[right] < torch.finfo(rows.dtype).tiny).any():
        again = product(rows[: len(words)][underflows], matrix.T, bias)
        log_totals[underflows] = again.to(exact).logsumexp(dim=1)
    probabilities[right] -= share
    return _Step(right_logits, log_totals, probabilities, probabilities)


def _native_step(
    rows: Tensor, matrix: Tensor, bias: Tensor | None, words: Tensor, share: float
) -> _Step:
    if len(words) and not 0 <= int(words.min()) <= int(words.max()) < len(matrix):
        raise IndexError("a target is not in the dictionary")
    logits, parts = product(rows, matrix.T), torch.get_num_threads()
    count, size = len(words), len(matrix)
    (right, log_totals), sums = rows.new_empty(2, count), rows.new_zeros(parts, size)
    arrays = [
        Array(words.contiguous(), count, dtype=torch.int64),
        Array(rows.new_zeros(size) if bias is None else bias.contiguous(), size),
        Array(logits[:count], count, size),
        *(Array(result, count) for result in (right, log_totals)),
        Array(sums, parts, size),
    ]
    call("loss_gradient", count, size, parts, float(share), *arrays)
    return _Step(right, log_totals, logits, sums)


def _accumulate(total: list[Tensor], term: Tensor) -> None:
    total[:] = [total[0].add_(term) if total else term]
