"""Each of fairseq's own flags works, or gets one plain answer."""

import pytest
from commands import (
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
    ],
)
def test_a_refusal_names_the_way_on(command, line, answer):
    assert answer in refused(*command(line))


def test_an_ignored_flag_is_named(command):
    assert "ignores --prefix-size" in run(*command("interactive --prefix-size 1")).err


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
