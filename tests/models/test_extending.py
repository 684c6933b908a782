"""What a researcher's own method can do, on every backbone and under every command."""

import os
import sys

import pytest
import torch
from torch.testing import assert_close

from fairseq_mmt import InputError, extend
from fairseq_mmt.research.experiments.plugin import load_plugin
from tests.helpers.commands import PACKAGE, generate_words, hypotheses, refused, run
from tests.models.test_architectures import (
    Built,
    check_batch_equals_alone,
    check_beam_score_equals_forced_score,
    check_every_input_changes_the_score,
)
from tests.models.test_pretrained import cased_corpus, t5_databin  # noqa: F401

EXAMPLES = PACKAGE.parent / "examples"
BACKBONES = ["mmt_gru", "mmt_transformer", "mmt_pretrained"]


@pytest.fixture(scope="module", autouse=True)
def registered():
    former = [*sys.path]
    for name in ("visual_prefix", "encoder_loss"):
        load_plugin(EXAMPLES / name)
    sys.path[:] = former


@extend.register_method("improvised")
class Improvised(extend.Method):
    """Each test fills it in."""

    def embed(self, embeddings, inputs):
        return embeddings

    def ground(self, words, inputs):
        return extend.Grounded(words)


@pytest.fixture(params=BACKBONES)
def build(request):
    data = request.getfixturevalue("t5_databin" if "pretrained" in request.param else "databin")
    return lambda suffix, *flags: Built(data, f"{request.param}_{suffix}", *flags)


def improvise(monkeypatch, **steps):
    for name, step in steps.items():
        monkeypatch.setattr(Improvised, name, lambda _, given, inputs, step=step: step(given))


def logits(built, change=lambda tokens: tokens):
    source = built.batch(built.examples)["net_input"]
    return built.model(**source | {"src_tokens": change(source["src_tokens"].clone())})[0]


def ones_before(embeddings, count=3):
    return torch.cat([torch.ones_like(embeddings[:, :1]).repeat(1, count, 1), embeddings], dim=1)


def test_the_visual_prefix_searches_and_learns(build):
    built = build("visual_prefix")
    check_batch_equals_alone(built)
    check_beam_score_equals_forced_score(built)
    check_every_input_changes_the_score(built)
    built.criterion(built.model.train(), built.training_batch())[0].backward()
    assert all(p.grad.any() for name, p in built.model.named_parameters() if "project" in name)


def test_a_longer_tensor_is_a_prefix_and_no_word_is_cut_off(build, monkeypatch):
    built = build("improvised")
    plain = logits(built)
    improvise(monkeypatch, embed=ones_before)
    prefixed = logits(built)
    assert not torch.allclose(prefixed, plain)

    def other_last_token(tokens):
        return tokens.masked_fill(tokens == built.task.src_dict.eos(), 5)

    assert (logits(built, other_last_token) - prefixed).abs().amax(dim=(1, 2)).min() > 1e-5
    check_batch_equals_alone(built)
    for example in built.examples[:2]:
        attention = built.search([example])[example.sentence]["attention"]
        assert len(attention) in (0, built.batch([example])["net_input"]["src_lengths"])


def test_what_a_prefix_masks_is_as_if_it_were_not_there(build, monkeypatch):
    built, found = build("improvised"), []
    for mask in ([True], [False, True, False]):
        present = torch.tensor(mask).expand(len(built.examples), -1)

        def embed(words, present=present):
            states = torch.where(present[..., None], 1, torch.randn(words.shape[-1]))
            return extend.Prefixed(extend.Memory(states, present), words)

        improvise(monkeypatch, embed=embed)
        found.append(logits(built))
    assert_close(*found, atol=1e-4, rtol=1e-4)


def test_positions_that_cannot_be_placed_are_refused(build, monkeypatch):
    built = build("improvised")
    for embed in (
        lambda words: ones_before(words.flip(1)).flip(1),
        lambda words: ones_before(2 * words),
        lambda words: words[:, 1:],
    ):
        improvise(monkeypatch, embed=embed)
        with pytest.raises(InputError, match=r"Improvised\.embed got .*Prefixed"):
            logits(built)
    improvise(monkeypatch, embed=lambda words: ones_before(words, 1024))
    if "gru" not in built.model.arch:
        with pytest.raises(InputError, match="prefix"):
            logits(built)
    improvise(
        monkeypatch,
        embed=lambda words: words,
        ground=lambda words: extend.Grounded(extend.Memory(ones_before(words.states), words.mask)),
    )
    with pytest.raises(InputError, match=r"Improvised\.ground"):
        logits(built)


def test_ground_can_hide_the_prefix_from_the_decoder(build, monkeypatch):
    built, found = build("improvised"), []
    for hidden in (0, 3):

        def ground(words, hidden=hidden):
            shown = torch.arange(words.mask.shape[1]) >= hidden
            return extend.Grounded(extend.Memory(words.states, words.mask & shown))

        improvise(monkeypatch, embed=ones_before, ground=ground)
        found.append(logits(built))
    assert not torch.allclose(*found)


def test_a_loss_on_the_encoders_output_reaches_the_encoder(build):
    built = build("predict_regions")
    assert "method_loss" not in built.criterion(built.model, built.batch(built.examples))[2]
    own = built.model.train()(**built.training_batch()["net_input"])[1]["method_loss"]
    own.backward()
    assert own > 0
    assert any(p.grad.any() for p in built.model.encoder.layers.parameters() if p.grad is not None)


class Optimizer:
    backward = staticmethod(torch.Tensor.backward)


@pytest.mark.parametrize("criterion", ["cross_entropy", "label_smoothed_cross_entropy"])
@pytest.mark.parametrize("arch", ["mmt_gru_region_gate", "mmt_transformer_imagination"])
def test_a_methods_loss_counts_under_any_criterion(arch, criterion, databin):
    from fairseq.logging import metrics

    found = []
    for name in ("grounded_cross_entropy", criterion):
        built = Built(databin, arch, "--criterion", name)
        step = built.training_batch(), built.model, built.criterion, Optimizer(), 0
        loss, _, log = built.task.train_step(*step)
        with metrics.aggregate(new_root=True) as meters:
            built.task.reduce_metrics([log], built.criterion)
        gradients = [each.grad for each in built.model.parameters()]
        found.append((loss, gradients, meters.get_smoothed_values().get("method_loss")))
    assert_close(*found, atol=1e-3, rtol=1e-3)


def test_hydra_trains_with_relative_paths_and_defaults(databin, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    words = ("fairseq-hydra-train", "--config-dir", "examples/hydra", "--config-name", "add_region")
    words += (f"task.data={os.path.relpath(databin)}", "checkpoint.save_dir=mine")
    words += ("optimization.max_update=1", "+model.encoder_hidden_size=8", "dataset.batch_size=70")
    run(*words, "+model.decoder_hidden_size=8", "dataset.disable_validation=true")
    flags = ("--user-dir", "examples/my_method", "--gen-subset", "valid", "--max-len-b", 2)
    generating = generate_words(databin, "mine/checkpoint_last.pt", *flags, "--beam", 1)
    assert len(hypotheses(run(*generating))) == 61
    assert "'dropuot'" in refused(*words, "+model.dropuot=0")
    assert "--eval-bleu" in refused(*words, "checkpoint.best_checkpoint_metric=bleu")
