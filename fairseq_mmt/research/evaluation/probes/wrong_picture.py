"""Gives each sentence another's picture, regions and labels (Elliott 2018)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import wilcoxon

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.printed_table import Table, p_value
from fairseq_mmt.databin.stored.examples import Example
from fairseq_mmt.databin.stored.links import NO_LABEL
from fairseq_mmt.research.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.text.metrics import Bleu

SIGNIFICANCE = 0.01
# With n sentences the test's p is at least 2 to the power of -n.
FEWEST_SENTENCES = 7


@dataclass(frozen=True)
class WrongPicture:
    sentences: int
    shuffles: int
    log_probability_drop: float  # nats per sentence
    p: float
    bleu: float
    bleu_drop: float | None  # None where only the verdict was wanted
    bleu_drop_deviation: float | None  # over shuffles
    verdict: str
    labels_changed: float | None = None  # in percent of the linked heads that have a label

    def short_verdict(self) -> str:
        return re.split(r",| that this", self.verdict)[0]

    def table(self) -> Table:
        rows = [
            ["sentences", f"{self.sentences:,}"],
            ["drop in log-probability per sentence", f"{self.log_probability_drop:.4f}"],
            ["Wilcoxon test, one-sided", p_value(self.p)],
            ["BLEU with the right picture", f"{self.bleu:.2f}"],
            ["drop in BLEU", f"{self.bleu_drop:.2f} ± {self.bleu_drop_deviation:.2f}"],
        ]
        if self.labels_changed is not None:
            rows.append(["% of linked words whose label changed", f"{self.labels_changed:.1f}"])
        return Table(["wrong picture", f"{self.shuffles} shuffles"], rows, [self.verdict])


def shuffled(
    probed: ProbedModel, examples: Sequence[Example], seed: Sequence[int]
) -> list[Example]:
    """The examples, each with another's picture, even where several sentences describe one."""
    by_picture: dict[str, list[int]] = {}
    for sentence in dict.fromkeys(example.sentence for example in examples):
        by_picture.setdefault(probed.links.text.images[sentence], []).append(sentence)
    if len(by_picture) < 2:
        raise InputError(
            f"{probed.test_set.name} has fewer than two pictures to exchange. Choose a split "
            "with pictures, and for a model that reads pixels, one with features."
        )
    chance = np.random.default_rng(seed)
    groups = list(by_picture.values())
    ring = [groups[at] for at in chance.permutation(len(groups))]
    donors = {
        sentence: int(chance.choice(ring[at - 1]))
        for at, group in enumerate(ring)
        for sentence in group
    }
    return [e.with_picture_of(donors[e.sentence], probed.links) for e in examples]


def wrong_translations(probed: ProbedModel, shuffles: int, seed: int) -> list[list[str]]:
    """All sentences' translations for each shuffle. A sentence with no picture gets none."""
    outputs = []
    for number in range(shuffles):
        changed = shuffled(probed, probed.with_pictures(), (seed, number))
        by_sentence = {example.sentence: example for example in changed}
        outputs.append(probed.translate([by_sentence.get(e.sentence, e) for e in probed.examples]))
    return outputs


def _labels_changed(
    examples: Sequence[Example], changed: Sequence[Sequence[Example]]
) -> float | None:
    """The percentage of labelled head words whose label a shuffle changed or removed."""
    differ = []
    for right, *wrong in zip(examples, *changed, strict=True):
        labelled = right.links["head"] & (right.links["label"] != NO_LABEL)
        for example in wrong:
            labels = example.links["label"] if len(example.links) else NO_LABEL
            differ += (right.links["label"] != labels)[labelled].tolist()
    return 100 * float(np.mean(differ)) if differ else None


def wrong_picture(
    probed: ProbedModel, shuffles: int, seed: int, with_bleu: bool = True
) -> WrongPicture:
    examples = probed.with_pictures()
    changed = [shuffled(probed, examples, (seed, number)) for number in range(shuffles)]
    drops = np.zeros(len(examples))
    if probed.reads:
        right = probed.log_probabilities(examples)[0]
        # Shuffles of one sentence are not independent, so they are averaged and tested once.
        by_shuffle = [right - probed.log_probabilities(shuffle)[0] for shuffle in changed]
        drops = np.mean(by_shuffle, axis=0)
    p = float(wilcoxon(drops, alternative="greater").pvalue) if drops.any() else 1.0

    metric, references = Bleu(), [probed.references(examples)]
    bleu, *wrong = (
        metric.score(metric.statistics(probed.translate(shown), references).sum(axis=0))
        for shown in (examples, *(changed if with_bleu else ()))
    )
    bleu_drops = bleu - np.array(wrong)
    return WrongPicture(
        len(examples),
        shuffles,
        float(drops.mean()),
        p,
        bleu,
        float(bleu_drops.mean()) if with_bleu else None,
        float(bleu_drops.std(ddof=min(1, shuffles - 1))) if with_bleu else None,
        verdict(probed.reads, p < SIGNIFICANCE and bool(drops.mean() > 0), len(examples)),
        _labels_changed(examples, changed) if probed.sees_links else None,
    )


def verdict(reads: str | None, drops: bool, sentences: int) -> str:
    if reads and sentences < FEWEST_SENTENCES:
        return f"too few sentences to tell, as the test needs {FEWEST_SENTENCES} with a picture"
    if not drops:
        return "no evidence that this model uses the picture"
    if reads == "labels":
        return "uses the labels, which may follow from the words: compare with both controls"
    if reads == "terms":
        return "uses its terms, which the sentence may have chosen without the picture"
    return "uses the picture"
