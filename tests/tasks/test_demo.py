"""Every system learns the demo corpus through fairseq's commands, as far as its inputs allow."""

import pytest

from tests.helpers.commands import generate, mmt

GROUNDED = [
    "subregion",
    "coattention",
    "sup_coattention",
    "explicit_conc",
    "explicit_proj",
    "explicit_cca",
    "decoder_init",
    "gated_fusion",
    "selective_attention",
    "region_gate",
]
BLIND = ["text_only", "links_off", "category_from_word"]
QUICK_ON_TRANSFORMER = ["gated_fusion", "region_gate"]


def on_both_backbones(systems):
    marks = {name: () if name in QUICK_ON_TRANSFORMER else pytest.mark.slow for name in systems}
    cases = [(name, "mmt_gru") for name in systems]
    cases += [pytest.param(name, "mmt_transformer", marks=marks[name]) for name in systems]
    return pytest.mark.parametrize(("system", "backbone"), cases)


def ambiguous_words_right(checkpoint, databin, corpus, tmp_path):
    log = tmp_path / "log"
    log.write_text(generate(databin, checkpoint, "--beam", 2, "--batch-size", 300).out, "utf-8")
    (scores,) = mmt("score", "--data", databin, log, "--lta", corpus / "test.lta", "--json").json()
    return scores["lta"]


def wrong_picture(checkpoint, databin):
    flags = ("--split", "valid", "--shuffles", 2, "--beam", 1, "--json")
    return mmt("probe", "wrong-picture", databin, checkpoint, *flags).json()


@on_both_backbones(GROUNDED)
def test_a_grounded_system_resolves_ambiguous_words_by_looking(
    system, backbone, trained, databin, corpus, tmp_path
):
    checkpoint = trained(system, backbone)
    assert ambiguous_words_right(checkpoint, databin, corpus, tmp_path) >= 90
    found = wrong_picture(checkpoint, databin)
    assert found["p"] < 0.001 and found["bleu_drop"] > 5
    by_labels = system in ("explicit_conc", "explicit_proj")
    assert found["verdict"].startswith("uses the labels" if by_labels else "uses the picture")


@on_both_backbones(BLIND)
def test_a_blind_system_stays_near_chance(system, backbone, trained, databin, corpus, tmp_path):
    checkpoint = trained(system, backbone)
    assert 40 < ambiguous_words_right(checkpoint, databin, corpus, tmp_path) < 60
    found = wrong_picture(checkpoint, databin)
    assert (found["log_probability_drop"], found["bleu_drop"], found["p"]) == (0, 0, 1)
    assert found["verdict"] == "no evidence that this model uses the picture"
