"""The output layer and its cross-entropy as one operation, for a CPU."""

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from fairseq_mmt.kernels.precision import compute_dtype
from fairseq_mmt.kernels.products import Context, onednn_takes_transposes, product

_LOGITS_AT_ONCE = 2**25


def fused_loss(
    features: Tensor, weight: Tensor, bias: Tensor | None, target: Tensor, uniform: float
) -> tuple[Tensor, Tensor]:
    """``uniform`` is the share of the target that is spread over all words."""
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
        block = max(1, _LOGITS_AT_ONCE // len(weight))
        nll, log_total = features.new_zeros(2, dtype=exact)
        to_features: list[Tensor] = []
        to_weight: list[Tensor] = []
        to_bias: list[Tensor] = []
        for rows, words in zip(features.to(dtype).split(block), target.split(block), strict=True):
            logits = product(rows, matrix.T, offsets)
            right = torch.arange(len(words)), words
            right_logits = logits[right].to(exact)
            probabilities = torch.softmax(logits, 1, out=logits)
            log_totals = right_logits - probabilities[right].to(exact).log()
            if (underflows := probabilities[right] < torch.finfo(dtype).tiny).any():
                again = product(rows[underflows], matrix.T, offsets)
                log_totals[underflows] = again.to(exact).logsumexp(dim=1)
            nll, log_total = nll + (log_totals - right_logits).sum(), log_total + log_totals.sum()
            if needs_gradient:
                probabilities[right] -= 1 - uniform
                to_features.append(product(probabilities, matrix))
                if context.needs_input_grad[1]:
                    _accumulate(to_weight, _weight_gradient(probabilities, rows).to(weight.dtype))
                if context.needs_input_grad[2]:
                    _accumulate(to_bias, probabilities.sum(dim=0).to(weight.dtype))

        # The smoothed part is linear in the logits, so it needs only the mean word.
        mean_word, feature_sum = weight.mean(dim=0), features.sum(dim=0, dtype=exact)
        mean_logits = (mean_word * feature_sum).sum()
        if bias is not None:
            mean_logits += len(target) * bias.mean()
        if needs_gradient:
            share = uniform / len(weight)
            if to_weight and uniform:
                to_weight[0].sub_(share * feature_sum)
            context.save_for_backward(
                torch.cat(to_features) - uniform * mean_word,
                to_weight[0] if to_weight else None,
                to_bias[0].sub_(share * len(target)) if to_bias else None,
            )
        context.mark_non_differentiable(nll)
        return (1 - uniform) * nll + uniform * (log_total - mean_logits), nll

    @staticmethod
    @once_differentiable
    def backward(context: Context, scale: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        gradients = zip(context.saved_tensors, context.needs_input_grad, strict=False)
        return *(each * scale if needed else None for each, needed in gradients), None, None, None


def _weight_gradient(gradient: Tensor, rows: Tensor) -> Tensor:
    """Where ``product`` would copy it, it is quicker to transpose the result than the table."""
    if onednn_takes_transposes() and gradient.dtype == torch.float32:
        return product(rows.T, gradient).T.contiguous()
    return product(gradient.T, rows)


def _accumulate(total: list[Tensor], term: Tensor) -> None:
    total[:] = [total[0].add_(term) if total else term]
