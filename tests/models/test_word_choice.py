"""WordChoice: from pairs that were written with the picture to a model that looks."""

import shutil

import pytest
import torch
from torch.testing import assert_close

from tests.conftest import demo_flags
from tests.helpers.commands import generate, hypotheses, mmt, refused, train, train_words
from tests.helpers.files import lines_of, records_of, write
from tests.helpers.tiny_ready import save_untrained_t5
from tests.models.test_architectures import (
    Built,
    check_batch_equals_alone,
    check_beam_score_equals_forced_score,
    check_every_parameter_is_used,
)

BRIEFLY = ("--disable-validation", "--no-epoch-checkpoints")


@pytest.fixture(scope="session")
def seeing(once, paired):
    flags = ("--finetune-from-model", paired / "blind/checkpoint_last.pt", "--max-epoch", 3)
    flags += ("--lr", 1e-2, *BRIEFLY)
    data, arch = paired / "data-bin", "mmt_gru_word_choice"
    return once("seeing", lambda to: train(data, to, arch, *flags)) / "checkpoint_last.pt"


@pytest.fixture(scope="session")
def described_t5(once, described, corpus):
    def make(folder):
        data, base = folder / "data-bin", folder / "t5"
        save_untrained_t5(base, [*lines_of(corpus / "train.en"), *lines_of(corpus / "train.de")])
        mmt("prepare", *demo_flags(corpus), "--pretrained", base, "--destdir", data)
        flags = ["--descriptions", described / "descriptions.jsonl", "--dictionary", "none"]
        mmt("choices", data, *flags)
        mmt("extract", data, "--backbone", "builtin", "--features", "regions", "pooled")

    return once("described-t5", make) / "data-bin"


def with_random_choices(built):
    """The method's weights start at 0, where it would change nothing."""
    method = next(m for m in built.model.modules() if type(m).__name__ == "WordChoice")
    for weight in (method.from_picture, method.embeddings):
        torch.nn.init.normal_(weight, std=0.1)
    return method


@pytest.mark.parametrize("backbone", ["mmt_gru", "mmt_transformer", "mmt_pretrained"])
def test_it_holds_on_each_backbone(backbone, paired, described_t5):
    data = described_t5 if backbone == "mmt_pretrained" else paired / "data-bin"
    built = Built(data, f"{backbone}_word_choice")
    with_random_choices(built)
    check_batch_equals_alone(built)
    check_beam_score_equals_forced_score(built)
    check_every_parameter_is_used(built)
    source = built.batch(built.examples)["net_input"]
    blind = built.batch([example.without_picture() for example in built.examples])["net_input"]
    assert (built.model(**source)[0] - built.model(**blind)[0]).abs().max() > 0.1


def test_its_loss_is_that_of_the_labels_shares_before_it_has_learnt(paired):
    built = Built(paired / "data-bin", "mmt_gru_word_choice", "--choice-weight", 0.5)
    method = next(m for m in built.model.modules() if type(m).__name__ == "WordChoice")
    batch = built.training_batch()
    inputs = batch["net_input"]["inputs"]
    words = next(v for key, v in inputs.items() if key.startswith("OpenWords"))
    labels = next(v for key, v in inputs.items() if key.startswith("ChoiceLabels"))
    expected = 0
    for (word,), (_, label) in zip(words[0][words[1]], labels[0][words[1]], strict=True):
        expected -= torch.tensor(2.0).sigmoid().log()
        expected -= method.shares[word, label] if label >= 0 else 0
    assert (labels[0][..., 1] >= 0).sum() > 3
    assert_close(built.criterion(built.model.train(), batch)[2]["method_loss"], 0.5 * expected)


def test_it_gains_from_the_picture_and_loses_with_a_wrong_one(seeing, paired):
    flags = ["--system", "blind", paired / "blind/checkpoint_last.pt", "--system", "seeing", seeing]
    flags += ["--splits", "choices", "--wrong-pictures", "--shuffles", 1, "--json"]
    blind, right, wrong = (
        r["choices"] for r in mmt("evaluate", paired / "data-bin", *flags).json()
    )
    assert blind < 55 and right > 90 and wrong < 65


def test_an_export_translates_as_the_checkpoint_does(seeing, paired, corpus, tmp_path):
    data = paired / "data-bin"
    found = hypotheses(generate(data, seeing, "--gen-subset", "valid", "--beam", 6))
    references = lines_of(corpus / "valid.de")
    assert sum(a == b for (_, a), b in zip(found, references, strict=True)) > 0.85 * len(found)
    mmt("export", data, seeing, "--output", tmp_path / "exported")
    given = records_of(mmt("inspect", data, "--split", "valid", "--json").out)
    lines = zip(given, lines_of(corpus / "valid.en"), strict=True)
    requests = write(tmp_path / "in.jsonl", *({**r, "sentence": s} for r, s in lines))
    flags = ["--input", requests, "--images", corpus / "images", "--json"]
    translated = records_of(mmt("translate", tmp_path / "exported", *flags).out)
    assert [each["translation"].lower().replace(".", " .") for each in translated] == [
        text for _, text in found
    ]


def test_a_data_bin_with_no_choices_names_the_command(databin, tmp_path):
    words = train_words(databin, tmp_path, "mmt_gru_word_choice", "--max-update", 1)
    assert "fairseq-mmt choices" in refused(*words)


def test_a_text_only_model_of_other_sizes_is_refused(paired, tmp_path):
    start = shutil.copy(paired / "blind/checkpoint_last.pt", tmp_path / "start.pt")
    flags = ("--finetune-from-model", start, "--decoder-hidden-size", 16, "--max-update", 1)
    words = train_words(paired / "data-bin", tmp_path / "run", "mmt_gru_word_choice", *flags)
    assert "does not fit mmt_gru_word_choice" in refused(*words)
