"""The later methods, each against a loop written from its equation."""

import pytest
import torch
from torch.testing import assert_close

from fairseq_mmt.extend import Memory, Sizes
from fairseq_mmt.models.decoder_init import DecoderInit
from fairseq_mmt.models.gated_fusion import GatedFusion
from fairseq_mmt.models.region_gate import RegionGate, RegionGateConfig
from fairseq_mmt.models.selective_attention import SelectiveAttention
from fairseq_mmt.modules.naming_loss import naming_loss
from tests.modules.test_equations import memory, own, randn, softmax, weighted

pytestmark = pytest.mark.quick

SIZES = Sizes(4, 4, 3, {"picture": 9, "patches": 9, "regions": 9})


def scaled(vector):
    return 3 * vector / vector.norm()


def slow_gate(gate, text, picture):
    matrix = torch.cat([gate.from_text.weight, gate.from_picture.weight], dim=1)
    return torch.sigmoid(matrix @ torch.cat([text, picture]) + gate.from_text.bias)


def test_decoder_init():
    method, pictures = DecoderInit(None, SIZES).double(), memory([1, 0], 9)
    start = method.ground(memory([2, 2], 4), {"picture": pictures}).start
    layer = method.layer
    assert_close(start[0], torch.tanh(layer.weight @ scaled(pictures.states[0, 0]) + layer.bias))
    assert not start[1].any()


def test_gated_fusion():
    method, words, pictures = (
        GatedFusion(None, SIZES).double(),
        memory([3, 2], 4),
        memory([1, 0], 9),
    )
    found = method.ground(words, {"picture": pictures}).words
    picture = method.project.weight @ scaled(pictures.states[0, 0])
    for text, state in zip(own(words, 0), own(found, 0), strict=True):
        assert_close(state, text + slow_gate(method.gate, text, picture) * picture)
    assert_close(own(found, 1), own(words, 1))


def test_selective_attention():
    method = SelectiveAttention(None, SIZES).double()
    words, patches = memory([3, 2], 4), memory([5, 0], 9)
    found = method.ground(words, {"patches": patches}).words
    keys = [method.project.weight @ scaled(patch) for patch in own(patches, 0)]
    for text, state in zip(own(words, 0), own(found, 0), strict=True):
        attended = weighted(softmax(text @ key / 2 for key in keys), keys)
        gate = slow_gate(method.gate, text, attended)
        assert_close(state, (1 - gate) * text + gate * attended)
    assert_close(own(found, 1), own(words, 1))


def test_region_gate_gives_each_head_the_mean_of_its_own_regions():
    method = RegionGate(RegionGateConfig(), SIZES).double().eval()
    method.several.data = randn(4)
    embeddings, regions = randn(1, 3, 4), memory([3], 9)
    linked = torch.tensor([[[0, 0, 0], [1, 0, 1], [0, 1, 0]]]).bool()
    found = method.embed(embeddings, {"regions": regions, "links": Memory(linked, linked.any(-1))})
    read = [method.read(scaled(region)) / 2 for region in own(regions, 0)]
    assert_close(found.states[0, 0], embeddings[0, 0])
    for at, seen in ((1, (read[0] + read[2]) / 2 + method.several), (2, read[1])):
        word = embeddings[0, at]
        assert_close(found.states[0, at], word + slow_gate(method.gate, word, seen) * seen)


def test_naming_loss_lets_each_region_choose_among_the_batchs_words():
    seen, words = randn(3, 4).requires_grad_(), randn(3, 4).requires_grad_()
    slow = 0
    for at, region in enumerate(seen):
        cosines = [region @ word / region.norm() / word.norm() for word in words]
        slow -= softmax(10 * cosine for cosine in cosines)[at].log()
    loss = naming_loss(seen, words)
    assert_close(loss, slow.float())
    loss.backward()
    assert words.grad is None and seen.grad.any()


def test_an_input_has_one_name_in_every_process():
    from fairseq_mmt.extend import GridFeatures, RegionFeatures

    assert (RegionFeatures().key, GridFeatures().key) == ("RegionFeatures()", "GridFeatures()")
