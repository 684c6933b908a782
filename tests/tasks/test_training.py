"""fairseq-train: its log, resuming, stopping, several workers, and what it refuses."""

import math
import socket

import pytest
import torch
from torch.testing import assert_close

from tests.helpers.commands import (
    PLUGIN,
    Started,
    generate,
    hypotheses,
    mmt,
    mmt_refuses,
    refused,
    run,
    succeeded,
    train,
    train_words,
)
from tests.helpers.files import edit_json, lines_of, records_of, write

ONE_EPOCH = ("--max-epoch", 1)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def weights(path):
    saved = torch.load(path, weights_only=True)["model"]
    return {name: value for name, value in saved.items() if torch.is_tensor(value)}


@pytest.fixture
def with_regions(small_databin):
    mmt("extract", small_databin, "--backbone", "builtin", "--crop-size", 32)
    return small_databin


def test_the_log_shows_both_losses_and_validate_repeats_it(with_regions, tmp_path):
    flags = ("--grounding-weight", 1, "--eval-bleu", "--best-checkpoint-metric", "bleu")
    flags += ("--maximize-best-checkpoint-metric", "--eval-bleu-args", '{"max_len_b": 15}')
    result = train(with_regions, tmp_path, "mmt_gru_coattention", *ONE_EPOCH, *flags)
    (log,) = result.logged("valid")
    assert float(log["valid_loss"]) > float(log["valid_translation_loss"]) > 0
    assert {"valid_grounding_loss", "valid_grounding_accuracy", "valid_bleu"} <= set(log)
    checkpoint = ("--path", tmp_path / "checkpoint_best.pt", "--log-format", "json")
    again = run("fairseq-validate", with_regions, *PLUGIN, *checkpoint, "--batch-size", 4)
    assert float(again.logged("valid")[0]["valid_loss"]) == pytest.approx(
        float(log["valid_loss"]), 1e-3
    )


def test_a_resumed_run_equals_an_unbroken_one_and_epochs_average(small_databin, tmp_path):
    flags = ("--encoder-dropout-in", 0.2, "--head-dropout", 0.3)
    train(small_databin, tmp_path / "whole", "mmt_gru", "--max-epoch", 2, *flags)
    for epochs in (1, 2):
        train(small_databin, tmp_path / "parts", "mmt_gru", "--max-epoch", epochs, *flags)
    first, second = (weights(tmp_path / "parts" / f"checkpoint{epoch}.pt") for epoch in (1, 2))
    assert_close(weights(tmp_path / "whole" / "checkpoint2.pt"), second)
    mmt("average", tmp_path / "parts", "--last", 2, "--output", tmp_path / "mean.pt")
    assert_close(weights(tmp_path / "mean.pt"), {k: (first[k] + second[k]) / 2 for k in first})
    assert len(hypotheses(generate(small_databin, tmp_path / "mean.pt", "--max-len-b", 5))) == 7
    assert "holds 2" in mmt_refuses("average", tmp_path / "parts", "--last", 3, "--output", "x")


def test_patience_survives_a_resume(small_databin, tmp_path):
    flags = ("--lr", 0, "--patience", 3, "--eval-bleu", "--eval-bleu-args", '{"max_len_b": 3}')
    flags += ("--best-checkpoint-metric", "bleu", "--maximize-best-checkpoint-metric")
    train(small_databin, tmp_path, "mmt_gru", "--max-epoch", 3, *flags)
    resumed = train(small_databin, tmp_path, "mmt_gru", "--max-epoch", 9, *flags)
    assert [log["epoch"] for log in resumed.logged("valid")] == [4]


def two_ranks(databin, folder, arch, *flags):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    flags += ("--cpu", "--distributed-world-size", 2, "--distributed-no-spawn")
    flags += ("--load-checkpoint-on-all-dp-ranks",)
    flags += ("--distributed-backend", "gloo", "--ddp-backend", "legacy_ddp")
    words = train_words(databin, folder, arch, *flags, "--distributed-init-method", address)
    ranks = [Started(*words, "--distributed-rank", rank) for rank in (0, 1)]
    return [succeeded(rank.wait()) for rank in ranks][0]  # noqa: RUF015


def test_two_ranks_equal_update_freq_2_when_one_batch_has_no_link(small_corpus, tmp_path):
    records = records_of((small_corpus / "train.jsonl").read_text())[:6]
    for record in records[1:]:
        record["regions"] = []
    write(tmp_path / "p.jsonl", *records)
    for lang in ("en", "de"):
        write(tmp_path / f"p.{lang}", *lines_of(small_corpus / f"train.{lang}")[:6])
    data, prefixes = (
        tmp_path / "data",
        ("--trainpref", tmp_path / "p", "--validpref", tmp_path / "p"),
    )
    mmt("prepare", "-s", "en", "-t", "de", *prefixes, "--destdir", data)
    mmt("extract", data, "--backbone", "builtin", "--images", small_corpus / "images")
    # Three batches, so that one rank is idle in the second update.
    flags = ("--grounding-weight", 1, "--batch-size", 2, "--adam-eps", 1e-3, *ONE_EPOCH)
    two_ranks(data, tmp_path / "two", "mmt_gru_coattention", *flags)
    train(data, tmp_path / "one", "mmt_gru_coattention", *flags, "--cpu", "--update-freq", 2)
    assert_close(*(weights(tmp_path / name / "checkpoint_last.pt") for name in ("one", "two")))


def test_meteor_selects_the_checkpoint_with_two_ranks(trained, databin, meteor_jar, tmp_path):
    flags = ("--eval-meteor", "--best-checkpoint-metric", "meteor", "--max-update", 1, "--lr", 0)
    flags += ("--maximize-best-checkpoint-metric", "--finetune-from-model", trained("text_only"))
    (log,) = two_ranks(databin, tmp_path, "mmt_gru", *flags, "--batch-size", 25).logged("valid")
    output = generate(databin, tmp_path / "checkpoint_best.pt", "--gen-subset", "valid")
    path = write(tmp_path / "log", output.out)
    (scores,) = mmt(
        "score", "--data", databin, "--split", "valid", path, "--meteor", "--json"
    ).json()
    assert float(log["valid_meteor"]) == pytest.approx(scores["meteor"], abs=0.01)


def test_a_quarter_of_the_photographs_is_enough_to_train(small_databin, small_corpus, tmp_path):
    (tmp_path / "few").mkdir()
    for photo in sorted((small_corpus / "images").iterdir())[::4]:
        (tmp_path / "few" / photo.name).symlink_to(photo)
    flags = ("--backbone", "builtin", "--images", tmp_path / "few", "--allow-missing-images")
    mmt("extract", small_databin, *flags)
    flags = ("--head-dropout", 0.3, "--picture-dropout", 0.1, "--num-workers", 1, *ONE_EPOCH)
    (log,) = train(small_databin, tmp_path, "mmt_transformer_region_gate", *flags).logged("train")
    assert math.isfinite(float(log["train_loss"])) and 0 < float(log["train_gate"]) < 1


def test_a_model_trains_and_translates_on_patches(small_databin, tmp_path):
    arch = ("mmt_gru_selective_attention", "--attend-to", "patches", *ONE_EPOCH)
    assert "needs patch features" in refused(*train_words(small_databin, tmp_path, *arch))
    mmt("extract", small_databin, "--backbone", "builtin", "--features", "patches")
    (log,) = train(small_databin, tmp_path, *arch).logged("train")
    assert 0 < float(log["train_gate"]) < 1
    found = generate(small_databin, tmp_path / "checkpoint_last.pt", "--max-len-b", 5)
    assert len(hypotheses(found)) == 7


def test_stock_fairseq_trains_on_the_data_bin(small_databin, tmp_path):
    flags = "--arch lstm --encoder-embed-dim 8 --decoder-embed-dim 8 --decoder-out-embed-dim 8 "
    flags += "--optimizer adam --batch-size 70 --max-epoch 1 --no-save --num-workers 0 "
    flags += "--required-batch-size-multiple 1 --log-format json --cpu"
    (log,) = run("fairseq-train", small_databin, *flags.split()).logged("train")
    assert log["train_bsz"] == "70"


@needs_gpu
@pytest.mark.parametrize("precision", ["--fp16", "--amp", "--autocast=bf16"])
@pytest.mark.parametrize("arch", ["mmt_gru_coattention", "mmt_transformer_explicit_cca"])
def test_half_precision_on_a_gpu(databin, tmp_path, arch, precision):
    first, *_, last = train(databin, tmp_path, arch, "--max-epoch", 3, precision).logged("valid")
    assert float(last["valid_loss"]) < float(first["valid_loss"])
    assert len(hypotheses(generate(databin, tmp_path / "checkpoint_last.pt", "--fp16"))) == 300


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("mmt_gru_coattention", "needs region features"),
        ("mmt_gru_explicit_proj", "needs word vectors"),
        ("mmt_gru --grounding-weight 1", "no grounding loss"),
        ("mmt_gru --truncate-source", "does not support --truncate-source"),
        ("mmt_gru -s de -t en", "translates en to de"),
        ("mmt_gru --task translation", "needs --task multimodal_translation"),
        ("mmt_gru --eval-meteor --meteor-jar nowhere", "Meteor's jar is not at"),
    ],
)
def test_what_the_data_bin_cannot_serve_is_refused(small_databin, tmp_path, flags, message):
    assert message in refused(*train_words(small_databin, tmp_path, *flags.split()))


def test_a_grounding_loss_with_no_link_is_refused(small_corpus, tmp_path):
    write(tmp_path / "p.en", "a hat"), write(tmp_path / "p.de", "ein hut")
    write(tmp_path / "p.jsonl", {"image": "train-1.png", "regions": [{"box": [1, 1, 9, 9]}]})
    data, prefixes = (
        tmp_path / "data",
        ("--trainpref", tmp_path / "p", "--validpref", tmp_path / "p"),
    )
    mmt("prepare", "-s", "en", "-t", "de", *prefixes, "--destdir", data)
    mmt("extract", data, "--backbone", "builtin", "--images", small_corpus / "images")
    words = train_words(data, tmp_path, "mmt_gru_coattention", "--grounding-weight", 1)
    assert "no link at all" in refused(*words)


def test_damaged_data_bins_are_refused(with_regions, tmp_path):
    words = train_words(with_regions, tmp_path, "mmt_gru_coattention", *ONE_EPOCH)
    features = with_regions / "mmt" / "features"
    train_file, valid_file = (
        min(features.glob(f"{s}.*"), key=lambda p: len(p.name)) for s in ("train", "valid")
    )
    valid_file.write_bytes(train_file.read_bytes())
    assert "made for another text" in refused(*words)
    valid_file.write_bytes(train_file.read_bytes()[:-10])
    assert "cut short" in refused(*words)
    (with_regions / "dict.de.txt").write_text("hut 1\n")
    assert "not the file that this data-bin was made with" in refused(*words)
    edit_json(with_regions / "mmt" / "manifest.json", splits={"train": {"sentences": "all"}})
    assert "sentences of train of splits must be a whole number. Run" in refused(*words)
    edit_json(with_regions / "mmt" / "manifest.json", format_version=99)
    assert "Upgrade fairseq_mmt" in refused(*words)
