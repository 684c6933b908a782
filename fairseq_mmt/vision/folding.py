"""Folds a detector's frozen batch norms into the convolutions before them."""

from itertools import pairwise

from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from fairseq_mmt.common.kernel_switch import kernels_on

_EPSILON = 1e-5  # fixed in the forward pass of transformers' frozen batch norms


def fold_frozen_norms(network: nn.Module) -> None:
    """Gives the same outputs, without two passes over every feature map."""
    if not kernels_on():
        return
    from timm.models.resnet import BasicBlock, Bottleneck

    for block in list(network.modules()):
        # In any other block, a norm need not read the convolution that is listed before it.
        if type(block) not in (nn.Sequential, BasicBlock, Bottleneck):
            continue
        for (_, conv), (name, norm) in pairwise(list(block.named_children())):
            if isinstance(conv, nn.Conv2d) and type(norm).__name__.endswith("FrozenBatchNorm2d"):
                values = dict(norm.named_buffers())
                statistics = values["running_mean"], values["running_var"]
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight, conv.bias, *statistics, _EPSILON, values["weight"], values["bias"]
                )
                setattr(block, name, nn.Identity())
