"""What must hold for every method on both backbones, whatever the weights are."""

import pytest
import torch
from fairseq import options, tasks, utils
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.sequence_generator import SequenceGenerator
from torch.testing import assert_close

import fairseq_mmt.extend  # noqa: F401
from fairseq_mmt.databin.stored.examples import Example
from fairseq_mmt.research.experiments.systems import SYSTEMS
from tests.helpers.commands import train_words

VARIANTS = {system.name: f"{system.suffix} {system.flags}" for system in SYSTEMS}
del VARIANTS["explicit_terms"]  # which reads no features, and has test_terms.py
del VARIANTS["word_choice"]  # which needs descriptions, and has test_word_choice.py
VARIANTS["cca_of_categories"] = "_explicit_cca --cca-visual category"
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


class Built:
    def __init__(self, databin, arch, *flags, examples=6):
        words = [str(word) for word in train_words(databin, "unused", arch, *flags)[1:]]
        del words[1:3]  # --user-dir: the plugin is imported already
        parser = options.get_training_parser()
        cfg = convert_namespace_to_omegaconf(options.parse_args_and_arch(parser, words))
        torch.manual_seed(1)
        self.task = tasks.setup_task(cfg.task)
        self.model = self.task.build_model(cfg.model).eval()
        self.criterion = self.task.build_criterion(cfg.criterion)
        self.task.load_dataset("valid")
        self.dataset = self.task.dataset("valid")
        self.examples = [Example.of(self.dataset.links, at) for at in range(examples)]
        self.examples[2:3] = [each.without_picture() for each in self.examples[2:3]]

    def batch(self, examples):
        return self.dataset.collater([self.dataset.item(e, e.sentence) for e in examples])

    def training_batch(self, without_pictures=False):
        if "train" not in self.task.datasets:
            self.task.load_dataset("train")
        dataset = self.task.dataset("train")
        examples = [Example.of(dataset.links, at) for at in range(6)]
        for at in range(6) if without_pictures else [2]:
            examples[at] = examples[at].without_picture()
        return dataset.collater([dataset.item(each, each.sentence) for each in examples])

    @torch.no_grad()
    def search(self, examples):
        """Each sentence's best hypothesis."""
        words, batch = self.task.target_dictionary, self.batch(examples)
        found = SequenceGenerator([self.model], words, 3, max_len_b=6).generate([self.model], batch)
        return {number: own[0] for number, own in zip(batch["id"].tolist(), found, strict=True)}


@pytest.fixture(
    scope="module",
    params=[(b, name) for b in ("mmt_gru", "mmt_transformer") for name in VARIANTS],
    ids="-".join,
)
def built(request, databin):
    backbone, name = request.param
    return Built(databin, *(backbone + VARIANTS[name]).split())


def test_batch_beam_inputs_and_gradients(built):
    check_batch_equals_alone(built)
    check_beam_score_equals_forced_score(built)
    check_every_input_changes_the_score(built)
    check_every_parameter_is_used(built)


def check_batch_equals_alone(built):
    together = built.search(built.examples)
    assert len({len(example.words) for example in built.examples}) > 1
    for example in built.examples:
        (alone,) = built.search([example]).values()
        assert alone["tokens"].tolist() == together[example.sentence]["tokens"].tolist()
        assert_close(alone["score"], together[example.sentence]["score"])


def check_beam_score_equals_forced_score(built):
    found = built.search(built.examples)
    for example in built.examples:
        tokens = found[example.sentence]["tokens"]
        source = built.batch([example])["net_input"] | {"prev_output_tokens": tokens.roll(1)[None]}
        forced = built.model(**source)[0][0].log_softmax(-1)[range(len(tokens)), tokens]
        assert_close(forced, found[example.sentence]["positional_scores"], atol=1e-4, rtol=1e-4)


def check_every_input_changes_the_score(built):
    source = built.batch(built.examples)["net_input"]
    before = built.model(**source)[0]
    assert before.isfinite().all()
    assert len(source.get("inputs", {})) == len(built.model.inputs)
    for key, (values, mask) in source.get("inputs", {}).items():
        inputs = source["inputs"] | {key: (values.roll(1, dims=-1), mask)}
        assert (built.model(**source | {"inputs": inputs})[0] - before).abs().max() > 1e-4, key


def check_every_parameter_is_used(built):
    """Also in a batch with no picture, or several GPUs would wait for each other."""
    for without_pictures in (False, True):
        built.model.train().zero_grad()
        built.criterion(built.model, built.training_batch(without_pictures))[0].backward()
        built.model.eval()
        for name, parameter in built.model.named_parameters():
            if parameter.requires_grad:
                assert parameter.grad is not None and parameter.grad.isfinite().all(), name


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("arch", ["mmt_gru_coattention", "mmt_gru_subregion", "mmt_transformer"])
def test_bf16_gives_nearly_the_loss_and_gradient_of_fp32(databin, arch, device):
    built, results = Built(databin, arch), []
    batch = utils.apply_to_sample(lambda each: each.to(device), built.batch(built.examples))
    for enabled in (False, True):
        built.model.to(device).train().zero_grad()
        torch.manual_seed(1)  # of the dropout
        with torch.autocast(device, torch.bfloat16, enabled):
            loss = built.criterion(built.model, batch)[0]
        loss.backward()
        results.append((loss, torch.cat([p.grad.flatten() for p in built.model.parameters()])))
    (exact, gradient), (rounded, rounded_gradient) = results
    assert rounded != exact and rounded.item() == pytest.approx(exact.item(), rel=0.02)
    assert torch.cosine_similarity(gradient, rounded_gradient, dim=0) > 0.99


def test_the_loss_adds_the_summed_grounding_loss_by_its_weight(databin):
    built = Built(databin, "mmt_gru_coattention", "--grounding-weight", 0.5)
    loss, _, log = built.criterion(built.model, built.batch(built.examples))
    assert log["grounded_words"] == sum(len(example.heads) for example in built.examples)
    assert_close(loss, log["translation_loss"] + 0.5 * log["grounding_loss"])


def test_a_methods_own_loss_is_added_by_its_weight_in_training_only(databin):
    own = []
    for weight in (1, 0.5):
        built = Built(databin, "mmt_gru_region_gate", "--naming-weight", weight)
        batch = built.batch(built.examples)
        assert "method_loss" not in built.criterion(built.model, batch)[2]
        loss, _, log = built.criterion(built.model.train(), batch)
        assert_close(loss, log["translation_loss"] + log["method_loss"])
        own.append(log["method_loss"])
    assert own[0] > 0
    assert_close(own[0], 2 * own[1])


def test_subwords_carry_their_words_links(subword_databin):
    built = Built(subword_databin, "mmt_transformer_coattention")
    example, split = built.examples[0], False
    batch, sentence = built.batch([example]), built.dataset.links.sentence(0)
    pieces = [built.task.source_dictionary[at] for at in batch["net_input"]["src_tokens"][0]]
    for number, region in enumerate(sentence.regions):
        linked = [pieces[at] for at in batch["links"]["head"][0, :, number].nonzero()]
        assert "".join(linked).replace("@@", "") == sentence.words[region.heads[0]]
        split |= len(linked) > 1
    assert split


@pytest.mark.parametrize("arch", ["mmt_gru_explicit_proj", "mmt_transformer_explicit_conc"])
def test_nothing_of_a_hidden_word_reaches_the_model(subword_databin, arch):
    built = Built(subword_databin, arch, "--control", "category_from_word")
    links, by_rest = built.dataset.links, {}
    for at in range(len(links.text)):
        example = Example.of(links, at)
        hidden = example.hiding(example.heads)
        pieces = links.text.pieces_of(at).sum()
        by_rest.setdefault(hidden.words.tobytes(), {})[pieces] = hidden
    pairs = [list(same.values())[:2] for same in by_rest.values() if len(same) > 1]
    assert pairs
    for pair in pairs:
        sources = [built.batch([example])["net_input"] for example in pair]
        assert_close(*((s["src_tokens"], s["src_lengths"], s["inputs"]) for s in sources))
