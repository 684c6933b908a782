"""Each kernel against its plain twin. test_equations.py holds both to the equations."""

import copy
import shutil
from types import SimpleNamespace

import pytest
import torch
from fairseq.data import Dictionary
from fairseq.search import BeamSearch
from fairseq.sequence_generator import SequenceGenerator
from test_equations import memory, randn
from torch import nn
from torch.testing import assert_close

import fairseq_mmt.models  # noqa: F401
from fairseq_mmt.kernels import allocator, native, panels, products
from fairseq_mmt.kernels.adapters import speed_up_adapters
from fairseq_mmt.kernels.beam_search import BlockBeamSearch
from fairseq_mmt.kernels.dropout import Dropout
from fairseq_mmt.kernels.folding import fold_frozen_norms
from fairseq_mmt.kernels.generator import FastGenerator, speed_up
from fairseq_mmt.kernels.int8 import round_layers
from fairseq_mmt.kernels.precision import has_bf16
from fairseq_mmt.kernels.switch import VARIABLE, kernels_on
from fairseq_mmt.modules.coattention import CoAttention, RegionEncoder
from fairseq_mmt.modules.conditional_gru import ConditionalGru, PictureMemory
from fairseq_mmt.modules.gru import BidirectionalGru
from fairseq_mmt.modules.memory import Memory
from fairseq_mmt.modules.translation_loss import translation_loss
from fairseq_mmt.optim.torch_adam import TorchAdam

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True)
def seeded_with_kernels(monkeypatch):
    monkeypatch.setenv(VARIABLE, "on")
    torch.manual_seed(1)


@pytest.fixture
def assert_twins_agree(monkeypatch):
    """In their values and gradients, and by other operations, or the switch would do nothing."""

    def check(compute, parameters, **tolerance):
        results, parameters = [], list(parameters)
        for switch in ("on", "off"):
            monkeypatch.setenv(VARIABLE, switch)
            found = compute()
            steps = operations(found.grad_fn, set())
            gradients = torch.autograd.grad(found.square().mean(), parameters, allow_unused=True)
            results.append((found, gradients, steps))
        (*fast, fast_steps), (*plain, plain_steps) = results
        assert_close(fast, plain, **tolerance)
        assert fast_steps != plain_steps

    return check


def operations(node, seen):
    if node is None or node in seen:
        return set()
    seen.add(node)
    return {node.name()}.union(*(operations(each, seen) for each, _ in node.next_functions))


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


def test_the_unrolled_gru(assert_twins_agree):
    encoder, words = BidirectionalGru(3, 4, 2).double(), memory([5, 2, 4], 3)
    assert_twins_agree(lambda: encoder(*words), encoder.parameters())


def test_the_fused_loss(assert_twins_agree):
    parts = [randn(*shape).requires_grad_() for shape in ((5, 3), (7, 3), (7,))]
    target = torch.tensor([1, 6, 0, 1, 3])
    assert_twins_agree(lambda: translation_loss(*parts, target, 0.1)[0], parts)


def test_leaving_out_padded_regions_and_pairs(assert_twins_agree):
    encoder, layer = RegionEncoder(4, 3).double(), CoAttention(5, 4, 3).double()
    words, regions = memory([3, 4, 2], 5), memory([2, 3, 0], 4)
    assert_twins_agree(lambda: encoder(regions).states, encoder.parameters())
    assert_twins_agree(lambda: layer(words, regions).region_scores, layer.parameters())


def test_sped_up_transformer_layers(monkeypatch):
    from fairseq.models import ARCH_MODEL_REGISTRY

    kind, words, results = ARCH_MODEL_REGISTRY["mmt_transformer"], Dictionary(), []
    tokens = torch.tensor([[3, 0, 3, 2], [0, 2, 1, 1]])
    for switch in ("on", "off"):
        monkeypatch.setenv(VARIABLE, switch)
        torch.manual_seed(1)
        model = kind.build(kind.config_class(encoder_embed_dim=16), words, words).eval()
        is_sped_up = any(type(each) is products.FastLinear for each in model.modules())
        assert is_sped_up == (switch == "on")
        results.append(model(tokens, None, tokens.roll(1, 1))[0][tokens != words.pad()])
    assert_close(*results, atol=1e-4, rtol=1e-4)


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


@pytest.mark.parametrize("way", ["on", "off", "without torch's scaling"])
def test_optimizer_equals_torchs_adam_with_scaling_clipping_and_l2(way, monkeypatch):
    monkeypatch.setenv(VARIABLE, way)
    ours, theirs = (torch.nn.Parameter(torch.linspace(-1, 1, 20)) for _ in range(2))
    cfg = SimpleNamespace(lr=[0.1], adam_betas="(0.9, 0.98)", adam_eps=1e-3, weight_decay=0.1)
    fast, plain = TorchAdam(cfg, [ours]), torch.optim.Adam([theirs], 0.1, (0.9, 0.98), 1e-3, 0.1)
    if way.startswith("without"):
        del fast.optimizer._step_supports_amp_scaling
    for scale in (20, 0.1, 5):
        gradient = scale * torch.randn(20)
        ours.grad, theirs.grad = gradient.clone(), gradient / 4
        fast.multiply_grads(1 / 4)
        assert_close(fast.clip_grad_norm(1), torch.nn.utils.clip_grad_norm_(theirs, 1))
        fast.step()
        plain.step()
        assert_close(ours, theirs)
    assert hasattr(fast.optimizer, "grad_scale") == (way == "on")


@pytest.mark.parametrize(("step", "words"), [(0, 2048), (3, 2048), (3, 2051)])
def test_block_search_picks_what_fairseqs_picks(step, words):
    torch.manual_seed(step)
    lprobs, scores = torch.randn(4, 3, words), torch.randn(4, 3, 5)
    lprobs[0, 0, -1], lprobs[..., 1] = 9, -torch.inf
    searches = (BlockBeamSearch(Dictionary()), BeamSearch(Dictionary()))
    assert_close(*(search.step(step, lprobs.clone(), scores) for search in searches))


needs_compiler = pytest.mark.skipif(not shutil.which("gcc"), reason="there is no gcc")
FLOAT = {"atol": 1e-5, "rtol": 1e-4}
LENGTHS = [5, 2, 4, 1, 5, 3, 3, 2, 5, 4, 4, 3, 2, 5, 3]  # enough for tiles of every height


def floats(lengths, size):
    states, mask = memory(lengths, size)
    return Memory(states.float().requires_grad_(), mask)


@pytest.fixture(params=[1, 3])
def threads(request):
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(1)


@needs_compiler
def test_the_compiled_encoder(assert_twins_agree, threads):
    encoder, (states, mask) = BidirectionalGru(3, 20, 2), floats(LENGTHS, 3)
    assert "_LoopBackward" in operations(encoder(states, mask).grad_fn, set())
    assert_twins_agree(lambda: encoder(states, mask), [states, *encoder.parameters()], **FLOAT)


@needs_compiler
@pytest.mark.parametrize("cells", [0, 1, 3], ids=["text", "one vector", "grid"])
def test_the_compiled_decoder(assert_twins_agree, threads, cells):
    decoder = ConditionalGru(3, 5, 20, PictureMemory(6, cells == 1) if cells else None)
    (embeddings, mask), words = floats(LENGTHS, 3), floats(LENGTHS[::-1], 5)
    picture = floats([at % (cells + 1) for at in range(len(mask))], 6) if cells else None
    start, weights = torch.randn(len(mask), 20, requires_grad=True), []

    def states():
        found = decoder(embeddings, decoder.project(words, picture), start, mask)
        assert ("_LoopBackward" in operations(found.states.grad_fn, set())) == kernels_on()
        weights.append([each[mask] for each in found[1:] if each is not None])
        return found.states[mask]

    trained = [embeddings, words.states, start, *decoder.parameters()]
    assert_twins_agree(states, trained, **FLOAT)
    assert_close(*weights, **FLOAT)


@needs_compiler
def test_compiled_loops_take_their_large_products_in_bf16():
    encoder, decoder = BidirectionalGru(3, 8, 1), ConditionalGru(3, 16, 20)
    (embeddings, mask), found = floats(LENGTHS, 3), []
    for is_on in (True, False):
        with torch.autocast("cpu", torch.bfloat16, enabled=is_on):
            memories = decoder.project(Memory(encoder(embeddings, mask), mask), None)
            total = decoder(embeddings, memories, mask=mask).states.square().sum()
        gradients = torch.autograd.grad(total, [*encoder.parameters(), *decoder.parameters()])
        found.append(torch.cat([each.flatten() for each in gradients]))
    assert 1e-4 < (found[0] - found[1]).norm() / found[1].norm() < 0.03


@needs_compiler
def test_a_compiled_loop_can_go_backward_twice():
    encoder, words = BidirectionalGru(3, 4, 1), floats([3, 2], 3)
    total = encoder(*words).square().sum()
    both = [torch.autograd.grad(total, words.states, retain_graph=True) for _ in range(2)]
    assert_close(*both)


@needs_compiler
@torch.no_grad()
def test_the_compiled_step_of_a_search(monkeypatch):
    decoder, embeddings = ConditionalGru(3, 5, 20, PictureMemory(6)), 3 * torch.randn(6, 2, 3)
    memories = decoder.project(floats([4, 2, 3], 5), floats([3, 0, 2], 6))
    found = decoder(embeddings, memories)
    monkeypatch.setenv(VARIABLE, "off")
    assert_close(found, wanted := decoder(embeddings, memories), **FLOAT)
    assert not torch.equal(found.states, wanted.states)


@needs_compiler
@pytest.mark.parametrize("is_frozen", [False, True])
def test_the_compiled_loss(assert_twins_agree, is_frozen):
    parts = [torch.randn(*shape) * 3 for shape in ((5, 3), (70, 3), (70,))]
    trained = [each.requires_grad_() for each in parts[: 1 if is_frozen else 3]]
    target = torch.tensor([1, 69, 0, 1, 3])
    assert_twins_agree(
        lambda: translation_loss(*parts, target, 0.1)[0], trained, atol=1e-3, rtol=1e-4
    )


def test_without_a_compiler_the_twins_run(monkeypatch, tmp_path):
    monkeypatch.setenv("CC", str(tmp_path / "missing"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(native, "_library", native._library.__wrapped__)
    steps = operations(BidirectionalGru(3, 4, 1)(*floats([3, 2], 3)).grad_fn, set())
    assert not native.is_native() and "LerpBackward1" in steps


@needs_compiler
@pytest.mark.parametrize("int8", [False, True])
def test_adapters_equal_pefts(int8):
    import peft

    ours = nn.Sequential(nn.Linear(64, 48), nn.Tanh(), nn.Linear(48, 32, bias=False))
    config = peft.LoraConfig(r=4, target_modules=["0", "2"], init_lora_weights=False)
    theirs = copy.deepcopy(peft.inject_adapter_in_model(config, ours))
    speed_up_adapters(ours, int8)
    inputs, results = torch.randn(3, 7, 64, requires_grad=True), []
    for network in (ours, theirs):
        trained = [inputs, *(each for each in network.parameters() if each.requires_grad)]
        found = network(inputs)
        results.append([found, *torch.autograd.grad(found.square().sum(), trained)])
    errors = [((a - b).norm() / b.norm()).item() for a, b in zip(*results, strict=True)]
    assert (1e-4 if int8 else 0) <= min(errors) <= max(errors) < (0.03 if int8 else 1e-5)
    assert_close(ours.eval()(inputs), results[1][0], **FLOAT)


@needs_compiler
@pytest.mark.parametrize("rows", [0, 1, 15, 64])
@torch.no_grad()
def test_a_search_multiplies_few_rows_itself(rows):
    inputs, weight, bias = torch.randn(rows, 1, 37), torch.randn(70, 37), torch.randn(70)
    assert not panels.panelled(weight, inputs)
    with panels.fixed_weights():
        assert panels.panelled(weight, inputs) and not panels.panelled(weight, torch.ones(65, 37))
        for own in (bias, None):
            wanted = nn.functional.linear(inputs, weight, own)
            assert_close(products.linear(inputs, weight, own), wanted, **FLOAT)


@needs_compiler
def test_rounded_layers_are_close_and_free_their_weights():
    layers = nn.ModuleList([nn.Sequential(nn.Linear(128, 96), nn.Tanh(), nn.Linear(96, 128))])
    network = nn.ModuleDict({"text": nn.ModuleDict({"layers": layers, "head": nn.Linear(4, 4)})})
    inputs = torch.randn(3, 7, 128)
    exact = layers[0](inputs).detach()
    round_layers(network.requires_grad_(False))
    assert 1e-4 < (layers[0](inputs) - exact).norm() / exact.norm() < 0.03
    assert [name for name in network.state_dict() if "weight" in name] == ["text.head.weight"]


def searching(arch, members=1):
    from fairseq.models import ARCH_MODEL_REGISTRY

    kind, words = ARCH_MODEL_REGISTRY[arch], Dictionary()
    for number in range(600):
        words.add_symbol(str(number))
    models = [
        kind.build(kind.config_class(encoder_embed_dim=16), words, words) for _ in range(members)
    ]
    for model in models:  # so that hypotheses end at many lengths
        model.decoder.embed_tokens.weight.data[words.eos()] *= 4
    lengths = torch.tensor([7, 5, 5, 2])
    tokens = torch.randint(4, 600, (4, 7)).masked_fill(torch.arange(7) >= lengths[:, None], 1)
    return models, words, {"net_input": {"src_tokens": tokens, "src_lengths": lengths}}


@needs_compiler
@pytest.mark.parametrize(
    ("arch", "members"), [("mmt_gru", 1), ("mmt_transformer", 1), ("mmt_gru", 2)]
)
@pytest.mark.parametrize(
    "options",
    [{}, {"len_penalty": 0.5, "unk_penalty": -3, "min_len": 3}, {"normalize_scores": False}],
    ids=["plain", "penalties", "unnormalized"],
)
def test_the_fast_generator_finds_what_fairseqs_finds(arch, members, options):
    models, words, sample = searching(arch, members)
    ours, theirs = (SequenceGenerator(models, words, 3, max_len_b=9, **options) for _ in range(2))
    found, wanted = speed_up(ours).generate(models, sample), theirs.generate(models, sample)
    assert type(ours) is FastGenerator
    assert_close(found, wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("switch", ["on", "off"])
def test_the_length_limit_follows_each_source(switch, monkeypatch):
    monkeypatch.setenv(VARIABLE, switch)
    models, words, sample = searching("mmt_gru")
    models[0].decoder.output_bias.data[words.eos()] = -50
    generator = speed_up(SequenceGenerator(models, words, 2, max_len_a=2, max_len_b=1))
    lengths = [len(each[0]["tokens"]) - 1 for each in generator.generate(models, sample)]
    assert lengths == [15, 11, 11, 5]


def frozen_norms(network):
    return [each for each in network.modules() if "FrozenBatchNorm" in type(each).__name__]


@pytest.mark.parametrize("name", ["resnet10t", "resnet14t"], ids=["basic", "bottleneck"])
def test_folding_the_norms_changes_no_output(name):
    from transformers import DetrConfig, DetrForObjectDetection, TimmBackboneConfig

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
