"""The learning rate of a run reaches zero with its last update, whatever ends the training."""

import re
import shlex

import pytest

from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.research.experiments import run
from fairseq_mmt.research.experiments.recipes import RECIPES
from fairseq_mmt.research.experiments.run_record import RECORD, read_record
from fairseq_mmt.research.experiments.systems import find_system
from tests.helpers.commands import SMALL
from tests.helpers.files import write


class Started(Exception):
    pass


@pytest.fixture
def complete(small_databin, tmp_path, monkeypatch):
    """Gives the words of the training that a run of 70 sentences would start, if any."""

    def stop(words, *_):
        raise Started([*map(str, words)])

    def words(flags):
        own = DataBin.open(small_databin), find_system("text_only"), RECIPES["demo"]
        try:
            run.Run(*own, tmp_path / "run", extra_flags=shlex.split(flags)).complete([])
        except Started as started:
            return started.args[0]

    monkeypatch.setattr(run, "run_command", stop)
    return words


@pytest.mark.quick
@pytest.mark.parametrize(
    ("flags", "updates"),
    [
        ("", 30),
        ("--max-update 20", 20),
        ("--max-update 500", 30),
        ("--max-epoch 0 --max-update 500", 500),
        ("--update-freq 2", 20),
        ("--update-freq 1,3", 12),
        ("--max-sentences 10", 70),
        ("--train-subset valid", 10),
    ],
)
def test_the_schedule_is_as_long_as_the_training(complete, flags, updates):
    words = complete(flags)
    assert words[words.index("--total-num-update") + 1] == str(updates)
    assert words[words.index("--warmup-updates") + 1] == str(updates // 20)


@pytest.mark.quick
def test_a_finished_run_of_the_short_schedule_is_kept(complete, tmp_path, capsys):
    complete("--max-update 20")
    record = read_record(tmp_path / "run")
    record.origin.settings["--total-num-update"] = "30"
    record.write(tmp_path / "run" / RECORD)
    model = write(tmp_path / "run/model.pt")
    assert complete("--max-update 20") is None and "earlier release" in capsys.readouterr().err
    model.unlink()
    assert complete("--max-update 20") and (tmp_path / "run.old-1").is_dir()


def test_fairseq_counts_as_we_do_and_the_last_update_is_averaged(driver, small_corpus, tmp_path):
    texts = ("--trainpref", small_corpus / "train", "--testpref", small_corpus / "test")
    texts += ("--validpref", f"{small_corpus}/valid,{small_corpus}/valid")  # so there is a valid1
    driver("prepare", "-s", "en", "-t", "de", *texts, "--destdir", tmp_path / "data")
    flags = f"--train-flags={SMALL['mmt_transformer']} --max-tokens 150 --max-update 13"
    words = ("run", tmp_path / "data", "--system", "text_only", "--recipe", "tiny", flags)
    said = driver(*words, "--out", tmp_path / "run").out
    ends = re.findall(r"\| train \| epoch \d+ .*num_updates (\d+) \| lr (\S+)", said)
    assert ends[-1] == ("13", "0") and len(ends) > 1 and 13 % int(ends[0][0])
    whole = "".join(f"checkpoint{epoch}.pt, " for epoch in range(1, len(ends)))
    assert f"the mean of {whole}checkpoint_last.pt to" in said
