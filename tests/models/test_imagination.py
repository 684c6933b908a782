"""Imagination, which needs the picture in training alone."""

import shutil

import pytest
import torch
from torch.testing import assert_close

from fairseq_mmt import Translator
from fairseq_mmt.extend import Sizes
from fairseq_mmt.models.imagination import Imagination, ImaginationConfig
from fairseq_mmt.research.experiments.systems import find_system
from tests.helpers.commands import generate, hypotheses, mmt, train
from tests.models.test_architectures import Built
from tests.modules.test_equations import memory, own


@pytest.mark.quick
def test_the_loss_is_the_papers_over_the_sentences_that_have_a_picture():
    cfg = ImaginationConfig(imagination_weight=0.5, imagination_margin=0.3)
    method = Imagination(cfg, Sizes(4, 4, 3, {"picture": 9})).double()
    words, pictures = memory([3, 1, 2, 3, 2], 4), memory([1, 1, 0, 1, 1], 9)
    terms = []
    for at in (0, 1, 3, 4):
        imagined = torch.tanh(method.imagine.weight @ torch.stack(own(words, at)).mean(dim=0))
        cosines = [imagined @ v / imagined.norm() / v.norm() for v in pictures.states[:, 0]]
        terms += [0.3 - cosines[at] + cosines[other] for other in {0, 1, 3, 4} - {at}]
    assert min(terms) < 0 < max(terms)
    found = method.ground(words, {"picture": pictures})
    assert_close(found.loss, 0.5 * sum(each for each in terms if each > 0).float())
    assert found.words is words


def test_it_learns_from_pictures_and_translates_with_none(small_databin, tmp_path):
    assert find_system("imagination").needs("mmt_gru") == ("pooled",)
    data = shutil.copytree(small_databin, tmp_path / "with-features")
    mmt("extract", data, "--backbone", "builtin", "--features", "pooled")
    flags = ("--max-epoch", 8, "--lr", 1e-2, "--no-epoch-checkpoints", "--validate-interval", 8)
    log = train(data, tmp_path, "mmt_gru_imagination", *flags, "--save-interval", 8)
    first, *_, last = (float(each["train_method_loss"]) for each in log.logged("train"))
    assert last < 0.7 * first

    model = tmp_path / "checkpoint_last.pt"
    blind = generate(small_databin, model, "--beam", 6, "--max-len-a", 2, "--max-len-b", 10)
    assert "WITHOUT" not in blind.out + blind.err
    found = mmt(
        "probe", "wrong-picture", data, model, "--shuffles", 1, "--beam", 1, "--json"
    ).json()
    assert (found["log_probability_drop"], found["p"]) == (0, 1)
    assert found["verdict"] == "no evidence that this model uses the picture"

    mmt("export", data, model, "--output", tmp_path / "exported")
    source = (data / "mmt/test/source.txt").read_text("utf-8").splitlines()[0]
    translated = Translator.load(tmp_path / "exported").translate(source)
    assert " ".join(translated.tokens) == hypotheses(blind)[0][1]
    assert b"builtin" not in (tmp_path / "exported/config.json").read_bytes()


def test_an_idle_worker_can_replay_a_batch_of_the_validation_set(databin):
    built = Built(databin, "mmt_gru_imagination")

    class Optimizer:
        backward = staticmethod(torch.Tensor.backward)

    rest = built.model, built.criterion, Optimizer(), 0
    assert built.task.train_step(built.training_batch(), *rest)[0] > 0
    assert built.task.train_step(built.batch(built.examples), *rest, ignore_grad=True)[0] == 0
