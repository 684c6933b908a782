"""Speeding a detector up leaves its answers as they were."""

import pytest
import torch
from transformers import DetrConfig, DetrForObjectDetection, TimmBackboneConfig

from fairseq_mmt.kernels.folding import fold_frozen_norms


def frozen_norms(network):
    return [each for each in network.modules() if "FrozenBatchNorm" in type(each).__name__]


@pytest.mark.parametrize("name", ["resnet10t", "resnet14t"], ids=["basic", "bottleneck"])
def test_folding_the_norms_changes_no_output(name):
    torch.manual_seed(1)
    backbone = TimmBackboneConfig(backbone=name, use_pretrained_backbone=False, out_indices=[4])
    config = DetrConfig(backbone_config=backbone, encoder_layers=1, decoder_layers=1)
    network = DetrForObjectDetection(config).eval()
    before = frozen_norms(network)
    for norm in before:
        for values in norm.buffers():
            values.uniform_(0.5, 1.5)
    pixels, mask = torch.randn(1, 3, 64, 96), torch.ones(1, 64, 96)
    with torch.no_grad():
        ((expected, _),) = network.model.backbone(pixels, mask)
        fold_frozen_norms(network)
        ((found, _),) = network.model.backbone(pixels, mask)
    assert len(frozen_norms(network)) < len(before) / 4
    assert expected.std() > 0
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5 * float(expected.max()))
