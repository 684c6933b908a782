"""The kernels that call C code, each against its plain twin."""

# ruff: noqa: F811
import copy
import shutil

import pytest
import torch
from fairseq.data import Dictionary
from fairseq.sequence_generator import SequenceGenerator
from torch import nn
from torch.testing import assert_close

import fairseq_mmt.models  # noqa: F401
from fairseq_mmt.common.kernel_switch import VARIABLE, kernels_on
from fairseq_mmt.kernels import native, panels, products
from fairseq_mmt.kernels.adapters import speed_up_adapters
from fairseq_mmt.kernels.generator import FastGenerator, speed_up
from fairseq_mmt.modules.conditional_gru import ConditionalGru, PictureMemory
from fairseq_mmt.modules.gru import BidirectionalGru
from fairseq_mmt.modules.memory import Memory
from fairseq_mmt.modules.translation_loss import translation_loss
from fairseq_mmt.vision.folding import fold_frozen_norms
from tests.helpers.twins import assert_twins_agree, operations, seeded_with_kernels  # noqa: F401
from tests.modules.test_equations import memory

pytestmark = pytest.mark.quick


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
@pytest.mark.parametrize(("size", "lengths"), [(8, LENGTHS), (7, LENGTHS), (18, [3, 1, 2] * 50)])
def test_compiled_loops_take_their_products_in_bf16(size, lengths):
    encoder, decoder = BidirectionalGru(3, size, 1), ConditionalGru(3, 2 * size, 20)
    (embeddings, mask), found = floats(lengths, 3), []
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
    assert not native.is_native() and "PackPaddedSequenceBackward0" in steps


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
        assert panels.panelled(weight, inputs) and not panels.panelled(weight, torch.ones(513, 37))
        for own in (bias, None):
            wanted = nn.functional.linear(inputs, weight, own)
            assert_close(products.linear(inputs, weight, own), wanted, **FLOAT)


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
