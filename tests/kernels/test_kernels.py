"""Each kernel against its plain twin. test_equations.py holds both to the equations."""

# ruff: noqa: F811
from types import SimpleNamespace

import pytest
import torch
from fairseq.data import Dictionary
from torch import nn
from torch.testing import assert_close

import fairseq_mmt.models  # noqa: F401
from fairseq_mmt.common import allocator
from fairseq_mmt.common.kernel_switch import VARIABLE
from fairseq_mmt.common.precision import has_bf16
from fairseq_mmt.kernels import fused_loss, products
from fairseq_mmt.kernels.dropout import Dropout
from fairseq_mmt.kernels.t5_search import T5Search
from fairseq_mmt.modules.coattention import CoAttention, RegionEncoder
from fairseq_mmt.modules.translation_loss import translation_loss
from fairseq_mmt.optim.torch_adam import TorchAdam
from tests.helpers.twins import assert_twins_agree, operations, seeded_with_kernels  # noqa: F401
from tests.modules.test_equations import memory, randn

pytestmark = pytest.mark.quick


@pytest.fixture
def large(monkeypatch):
    """An input, a weight and a bias that go to oneDNN on any processor."""
    monkeypatch.setattr(products, "_ONEDNN_IS_FASTER", True)
    return [torch.randn(*shape, requires_grad=True) for shape in ((150, 130), (170, 130), (170,))]


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
def test_large_products(assert_twins_agree, large):
    assert_twins_agree(lambda: products.linear(*large), large, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("shape", [(4, 4), (2, 4, 4)], ids=["matrix", "batch"])
def test_a_product_repeated_in_a_loop(assert_twins_agree, shape):
    right, start = randn(*shape).requires_grad_(), randn(*shape[:-2], 3, 4).requires_grad_()
    bias = randn(4).requires_grad_() if len(shape) == 2 else None

    def loop():
        multiply = products.repeated(right, bias)
        return multiply(multiply(multiply(start).tanh()).tanh())

    assert_twins_agree(loop, [each for each in (right, start, bias) if each is not None])


def test_a_large_product_repeated_in_a_loop(assert_twins_agree):
    right, start = (
        torch.randn(*shape).div(16).requires_grad_() for shape in ((256, 256), (64, 256))
    )
    bias = torch.randn(256, requires_grad=True)

    def loop():
        multiply = products.repeated(right.T, bias)
        return multiply(multiply(start).tanh())

    assert_twins_agree(loop, [right, start, bias], atol=1e-5, rtol=1e-4)


def test_the_fused_loss(assert_twins_agree):
    parts = [randn(*shape).requires_grad_() for shape in ((5, 3), (7, 3), (7,))]
    target = torch.tensor([1, 6, 0, 1, 3])
    assert_twins_agree(lambda: translation_loss(*parts, target, 0.1)[0], parts)


def test_leaving_out_padded_regions_and_pairs(assert_twins_agree):
    encoder, layer = RegionEncoder(4, 3).double(), CoAttention(5, 4, 3).double()
    words, regions = memory([3, 4, 2], 5), memory([2, 3, 0], 4)
    assert_twins_agree(lambda: encoder(regions).states, encoder.parameters())
    assert_twins_agree(lambda: layer(words, regions).region_scores, layer.parameters())


def tiny_transformer(normalize_before):
    from fairseq.models import ARCH_MODEL_REGISTRY

    kind, words = ARCH_MODEL_REGISTRY["mmt_transformer"], Dictionary()
    cfg = kind.config_class(encoder_embed_dim=16, dropout=0, normalize_before=normalize_before)
    return kind.build(cfg, words, words).double()


TOKENS = torch.tensor([[3, 0, 3, 2], [0, 2, 1, 1]])


@pytest.mark.parametrize("normalize_before", [False, True])
def test_the_transformers_layers(assert_twins_agree, normalize_before):
    model = tiny_transformer(normalize_before)
    assert_twins_agree(
        lambda: model(TOKENS, None, TOKENS)[0][TOKENS != 1],
        model.parameters(),
        atol=1e-5,
        rtol=1e-5,
    )


@pytest.mark.parametrize("order", [[0, 0, 1, 1], [1, 1, 1], [1, 0, 0]])
@torch.no_grad()
def test_the_transformers_steps_of_a_search(monkeypatch, order):
    model, order, results = tiny_transformer(False).float().eval(), torch.tensor(order), []
    outputs = torch.cat([TOKENS[order, :1], torch.randint(2, 4, (len(order), 1))], dim=1)
    for switch in ("on", "off"):
        monkeypatch.setenv(VARIABLE, switch)
        encoded, search = model.encoder(TOKENS), {}
        model.decoder(TOKENS[:, :1], encoded, search)
        model.decoder.reorder_incremental_state_scripting(search, order)
        encoded = model.encoder.reorder_encoder_out(encoded, order)
        logits, extra = model.decoder(outputs, encoded, search)
        results.append((logits, extra["attn"][0]))
    assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("feed_forward", ["relu", "gated-gelu"])
@torch.no_grad()
def test_t5s_steps_with_beams_that_come_and_go(feed_forward):
    from transformers import T5Config, T5Model

    config = T5Config(
        vocab_size=9,
        d_model=16,
        d_kv=4,
        d_ff=8,
        num_layers=2,
        num_heads=3,
        feed_forward_proj=feed_forward,
    )
    stack, states = T5Model(config).eval().decoder, torch.randn(4, 5, 16)
    mask = torch.arange(5) < torch.tensor([5, 2, 4, 3])[:, None]
    search, sentences, tokens = (
        T5Search(stack, states, mask),
        torch.arange(4),
        torch.randint(9, (4, 1)),
    )
    new = tokens
    for order in ([0, 0, 1, 2, 2, 2, 3], [1, 0, 3, 5, 6], [2, 3, 3, 4], [3, 0], [0], [0]):
        wanted = stack(
            tokens, encoder_hidden_states=states[sentences], encoder_attention_mask=mask[sentences]
        )[0]
        assert_close(search.step(new[:, 0], sentences), wanted[:, -1], atol=1e-4, rtol=1e-4)
        search.keys.reorder(torch.tensor(order))
        new = torch.randint(9, (len(order), 1))
        sentences, tokens = sentences[order], torch.cat([tokens[order], new], dim=1)


def test_the_fused_loss_in_several_blocks_with_spare_rows(assert_twins_agree, monkeypatch):
    monkeypatch.setattr(fused_loss, "_LOGITS_AT_ONCE", 1)
    parts = [torch.randn(*shape, requires_grad=True) for shape in ((300, 3), (7, 3), (7,))]
    target = torch.randint(7, (300,))
    assert_twins_agree(
        lambda: translation_loss(*parts, target, 0.1)[0] / 300, parts, atol=1e-4, rtol=1e-4
    )


def test_dropout_is_torchs_own_when_switched_off(monkeypatch):
    def dropped(layer):
        torch.manual_seed(1)
        return layer(torch.ones(100))

    assert not torch.equal(dropped(Dropout(0.3)), dropped(nn.Dropout(0.3)))
    monkeypatch.setenv(VARIABLE, "off")
    assert torch.equal(dropped(Dropout(0.3)), dropped(nn.Dropout(0.3)))


def test_the_allocator_is_left_alone_when_switched_off(monkeypatch):
    calls = []
    monkeypatch.setattr(allocator.platform, "libc_ver", lambda: ("glibc", ""))
    libc = SimpleNamespace(mallopt=lambda *setting: calls.append(setting))
    monkeypatch.setattr(allocator.ctypes, "CDLL", lambda _: libc)
    for switch, count in (("off", 0), ("on", 2)):
        monkeypatch.setenv(VARIABLE, switch)
        allocator.reuse_freed_memory()
        assert len(calls) == count


def test_a_torch_without_its_private_parts_still_computes(large, monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace())
    for name in ("_is_avx512_bf16_supported", "_is_amx_tile_supported"):
        monkeypatch.delattr(torch.cpu, name, raising=False)
    assert not has_bf16(torch.device("cpu"))
    assert torch.equal(products.linear(*large), nn.functional.linear(*large))
    assert torch.equal(products.product(large[0], large[1].T), large[0] @ large[1].T)


@pytest.mark.parametrize("way", ["on", "off"])
def test_optimizer_equals_torchs_adam_with_scaling_clipping_and_l2(way, monkeypatch):
    monkeypatch.setenv(VARIABLE, way)
    ours, theirs = (torch.nn.Parameter(torch.linspace(-1, 1, 20)) for _ in range(2))
    cfg = SimpleNamespace(lr=[0.1], adam_betas="(0.9, 0.98)", adam_eps=1e-3, weight_decay=0.1)
    fast, plain = TorchAdam(cfg, [ours]), torch.optim.Adam([theirs], 0.1, (0.9, 0.98), 1e-3, 0.1)
    for scale in (20, 0.1, 5):
        gradient = scale * torch.randn(20)
        ours.grad, theirs.grad = gradient.clone(), gradient / 4
        fast.multiply_grads(1 / 4)
        assert_close(fast.clip_grad_norm(1), torch.nn.utils.clip_grad_norm_(theirs, 1))
        fast.step()
        plain.step()
        assert_close(ours, theirs)
