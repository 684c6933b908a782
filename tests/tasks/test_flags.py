"""Each of fairseq's own flags works, or gets one plain answer."""

import pytest
import torch

from tests.helpers.commands import (
    PLUGIN,
    Started,
    generate,
    generate_words,
    hypotheses,
    refused,
    run,
    train,
    train_words,
)


@pytest.fixture
def command(databin, trained, tmp_path):
    model = trained("text_only")

    def words(line):
        name, *flags = line.replace("MODEL", str(model)).split()
        if name == "train":
            return train_words(databin, tmp_path, "mmt_gru", "--max-update", 1, *flags)
        if name == "generate":
            return generate_words(databin, model, "--gen-subset", "valid", *flags)
        return [f"fairseq-{name}", databin, *PLUGIN, "--path", model, *flags]

    return words


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("generate --replace-unk", "prepare with --bpe"),
        ("generate --max-tokens 9", "--skip-invalid-size-inputs-valid-test"),
        ("generate --sampling", "--nbest to be equal to --beam"),
        ("generate --constraints", "fairseq-interactive"),
        ("generate --print-step", "Leave it out"),
        ("generate --beam 0", "at least 1"),
        ("generate --min-len 300", "--max-len-b"),
        ("generate --lm-path MODEL", "--path A:B"),
        ("generate --path missing.pt", "Check the path"),
        ("generate --model-overrides nonsense", "must be like"),
        ("generate --bpe subword_nmt", "--bpe-codes"),
        ("interactive --score-reference", "fairseq-generate"),
        ("validate --batch-size 8 --path MODEL:MODEL", "fairseq-mmt evaluate"),
        ("train --bf16", "--autocast bf16"),
        ("train --fp16 --cpu", "--autocast auto"),
        ("train --best-checkpoint-metric bleu", "--eval-bleu"),
        ("train --lr-scheduler polynomial_decay", "--total-num-update"),
        ("train --cpu --distributed-world-size 2", "--update-freq"),
        ("train --share-all-embeddings", "--joined-dictionary"),
        ("train --attention-dropout 0.1", "Use --dropout"),
        ("train --min-lr 1e-9", "--stop-min-lr"),
        ("train --arch mmt_gru_supcoattention", "closest are mmt_gru_sup_coattention"),
        ("train --finetune-from-model MODEL --decoder-hidden-size 8", "flags for sizes"),
        ("interactive --print-alignment soft", "fairseq-generate"),
    ],
)
def test_a_refusal_names_the_way_on(command, line, answer):
    assert answer in refused(*command(line))


def test_an_ignored_flag_is_named(command):
    assert "ignores --prefix-size" in run(*command("interactive --prefix-size 1")).err


def test_constraints_serve_text_only_models_and_the_others_are_sent_elsewhere(command, trained):
    result = run(*command("interactive --constraints"), stdin="a tree on the ice .\tsand\n")
    assert "sand" in hypotheses(result)[0][1].split()
    for name in ("generate", "interactive"):
        answer = refused(*command(f"{name} --constraints --path {trained('explicit_proj')}"))
        assert "--glossary" in answer and "fairseq-interactive" not in answer


def test_a_scored_reference_has_a_soft_alignment(command):
    lines = run(*command("generate --score-reference --print-alignment soft")).out.splitlines()
    source, target, weights = (
        next(line for line in lines if line.startswith(f"{kind}-0\t")).split()[1:] for kind in "STA"
    )
    assert [len(row.split(",")) for row in weights] == [len(source) + 1] * (len(target) + 1)


def test_a_wider_model_starts_as_the_text_only_one_and_another_method_is_refused(
    databin, trained, tmp_path
):
    flags = ("--max-update", 1, "--lr", 0, "--finetune-from-model")
    plain, wider = (
        train(databin, tmp_path / arch, arch, *flags, trained("text_only")).logged("valid")[0]
        for arch in ("mmt_gru", "mmt_gru_explicit_conc")
    )
    assert wider["valid_loss"] == plain["valid_loss"]
    words = train_words(
        databin, tmp_path, "mmt_gru_explicit_conc", *flags, trained("explicit_proj")
    )
    assert "checkpoint of mmt_gru_explicit_conc or of mmt_gru." in refused(*words)


def test_the_architecture_brings_its_grounding_loss_under_any_criterion(databin, tmp_path):
    def weights(name, arch, *flags):
        flags += ("--max-update", 2, "--disable-validation", "--adam-eps", 1e-3)
        result = train(databin, tmp_path / name, arch, *flags)
        saved = torch.load(tmp_path / name / "checkpoint_last.pt", weights_only=True)["model"]
        return saved["encoder.embed_tokens.weight"], "NO grounding loss" in result.err

    by_flag, _ = weights("flag", "mmt_gru_coattention", "--grounding-weight", 1)
    for criterion in ("grounded_cross_entropy", "cross_entropy"):
        by_name, warned = weights(criterion, "mmt_gru_sup_coattention", "--criterion", criterion)
        assert torch.allclose(by_name, by_flag, atol=1e-5) and not warned
    unsupervised, warned = weights("none", "mmt_gru_coattention")
    assert not torch.allclose(unsupervised, by_flag, atol=1e-5) and warned


def translated(result):
    return [int(line[2:].split("\t")[0]) for line in result.out.splitlines() if line[:2] == "H-"]


def test_shards_share_the_sentences(command):
    started = [Started(*command(f"generate --num-shards 2 --shard-id {at}")) for at in (0, 1)]
    first, second = (translated(each.wait()) for each in started)
    assert first and second and sorted(first + second) == list(range(61))


def test_long_sentences_can_be_skipped(command):
    result = run(*command("generate --max-tokens 9 --skip-invalid-size-inputs-valid-test"))
    assert 0 < len(translated(result)) < 61 and "They are skipped" in result.out


def test_quick_decoding_gives_up_early_and_finds_nearly_the_same(databin, trained):
    exact, quick = (
        generate(databin, trained("explicit_proj"), "--nbest", 5, *flags)
        for flags in ((), ("--quick",))
    )
    same = [a[1] == b[1] for a, b in zip(hypotheses(exact), hypotheses(quick), strict=True)]
    assert sum(same) > 0.95 * len(same)
    assert quick.out.count("\nH-") < exact.out.count("\nH-")


def test_tensorboard_gets_its_events(databin, tmp_path):
    train(databin, tmp_path, "mmt_gru", "--max-update", 1, "--tensorboard-logdir", tmp_path / "log")
    assert list((tmp_path / "log/train").glob("events.*"))
