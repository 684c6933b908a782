"""The output layer and its label-smoothed cross-entropy."""

import torch
from torch import Tensor
from torch.nn import functional

from fairseq_mmt.common.kernel_switch import kernels_on
from fairseq_mmt.kernels.fused_loss import fused_loss


def translation_loss(
    features: Tensor, weight: Tensor, bias: Tensor | None, target: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """T tokens, V words: (T, e) features and a (V, e) matrix in. Returns the loss and the NLL.

    As in fairseq, the right word keeps ``1 - smoothing`` and the others share the rest.
    """
    uniform = smoothing * len(weight) / (len(weight) - 1)
    if features.is_cpu and kernels_on():
        return fused_loss(features, weight, bias, target, uniform)
    logits = functional.linear(features, weight, bias)
    log_probabilities = logits.to(torch.promote_types(logits.dtype, torch.float32)).log_softmax(-1)
    nll = functional.nll_loss(log_probabilities, target, reduction="sum")
    return (1 - uniform) * nll - uniform * log_probabilities.mean(dim=-1).sum(), nll.detach()
