"""fairseq-generate and fairseq-interactive, and the checkpoints that they refuse."""

import pytest
import torch

from tests.helpers.commands import PLUGIN, generate, generate_words, hypotheses, mmt, refused, run
from tests.helpers.files import lines_of, write

VALID = ("--gen-subset", "valid", "--batch-size", 16)


def rows(result, kind):
    return [line.split("\t") for line in result.out.splitlines() if line.startswith(f"{kind}-")]


def test_every_line_comes_out_with_its_n_best_and_alignment(trained, databin):
    flags = ("--beam", 3, "--nbest", 2, "--print-alignment")
    result = generate(databin, trained("sup_coattention"), *VALID, *flags)
    assert len(hypotheses(result)) == 61 and len(rows(result, "H")) == 122
    for (_, _, text), (_, alignment) in zip(rows(result, "H"), rows(result, "A"), strict=True):
        assert len(alignment.split()) == len(text.split())


def test_scoring_the_reference_gives_the_beams_score(trained, databin, corpus):
    found, forced = (
        hypotheses(generate(databin, trained("explicit_cca"), *VALID, *flags), "H")
        for flags in ((), ("--score-reference",))
    )
    assert [text for _, text in forced] == lines_of(corpus / "valid.de")
    same = [(a[0], b[0]) for a, b in zip(found, forced, strict=True) if a[1] == b[1]]
    assert len(same) > 40 and all(a == pytest.approx(b, abs=1e-4) for a, b in same)


def test_sampling_follows_the_seed(trained, databin):
    flags = (*VALID, "--sampling", "--beam", 1, "--seed")
    first, again, other = (
        hypotheses(generate(databin, trained("text_only"), *flags, seed)) for seed in (1, 1, 2)
    )
    assert first == again
    assert sum(a[1] != b[1] for a, b in zip(first, other, strict=True)) > 15


def test_an_ensemble_may_read_different_inputs(trained, databin, corpus):
    members = [
        trained("text_only"),
        trained("explicit_proj"),
        trained("region_gate", "mmt_transformer"),
    ]
    found = hypotheses(generate(databin, ":".join(map(str, members)), *VALID))
    references = lines_of(corpus / "valid.de")
    assert sum(a[1] == b for a, b in zip(found, references, strict=True)) > 45


def test_interactive_serves_text_only_and_names_translate(trained, databin):
    words = ("fairseq-interactive", databin, *PLUGIN, "--path")
    result = run(*words, trained("text_only"), stdin="a tree on the ice .\n")
    assert hypotheses(result)[0][1].endswith("auf dem eis .")
    assert "fairseq-mmt translate" in refused(*words, trained("explicit_proj"), stdin="a hat\n")


def test_generate_without_the_task_is_refused(trained, databin):
    words = ("fairseq-generate", databin, *PLUGIN[:2], "--path", trained("explicit_proj"))
    assert "--task multimodal_translation" in refused(*words)


def test_another_dictionary_backbone_or_vectors_is_refused(
    trained, own_databin, small_databin, tmp_path
):
    assert "dictionary" in refused(*generate_words(small_databin, trained("text_only")))
    mmt("extract", own_databin, "--backbone", "builtin", "--crop-size", 32, "--splits", "test")
    assert "backbone" in refused(*generate_words(own_databin, trained("sup_coattention")))
    mmt("vectors", own_databin, write(tmp_path / "other.vec", "1 32", "hat" + " 1" * 32))
    assert "word vectors" in refused(*generate_words(own_databin, trained("explicit_proj")))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_checkpoint_runs_no_code_and_may_not_come_from_the_future(trained, databin, tmp_path):
    state, path = torch.load(trained("text_only"), weights_only=True), tmp_path / "model.pt"
    torch.save({**state, "extra": Trap(tmp_path / "ran")}, path)
    assert "could run code" in refused(*generate_words(databin, path))
    assert "could run code" in refused("fairseq-mmt", "probe", "grounding", databin, path)
    assert not (tmp_path / "ran").exists()
    state["model"]["_extra_state"]["format_version"] = 99
    torch.save(state, path)
    assert "Upgrade fairseq_mmt" in refused(*generate_words(databin, path))
