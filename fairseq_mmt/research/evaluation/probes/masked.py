"""Hides source words, and counts those that come back in translation (Caglayan et al. 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.data.hiding import HiddenWords
from fairseq_mmt.databin.stored.examples import HIDDEN, Example
from fairseq_mmt.databin.stored.splits import StoredSplit
from fairseq_mmt.research.evaluation.probes.lexicon import Lexicon
from fairseq_mmt.research.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.research.evaluation.probes.wrong_picture import shuffled
from fairseq_mmt.text.lemmas import lemmatizer
from fairseq_mmt.text.metrics import Bleu, Chrf

_LEXICON_SENTENCES = 50_000


@dataclass(frozen=True)
class Condition:
    bleu: float
    chrf: float
    recovered: float


@dataclass(frozen=True)
class Masked:
    hidden_words: int
    # Those whose translation was found in the reference. Only they can come back.
    counted_words: int
    whole: Condition
    hidden: Condition
    hidden_with_wrong_picture: Condition | None

    def table(self) -> Table:
        conditions = {
            "whole source": self.whole,
            "words hidden": self.hidden,
            "words hidden, wrong picture": self.hidden_with_wrong_picture,
        }
        rows = [
            [name, *(f"{value:.2f}" for value in vars(scores).values())]
            for name, scores in conditions.items()
            if scores
        ]
        note = (
            f"{self.hidden_words:,} words were hidden. The {self.counted_words:,} that have a "
            "translation in their reference are counted."
        )
        return Table(["masked source", "BLEU", "chrF", "% come back"], rows, [note])


def masked(probed: ProbedModel, hide_words: str, one_at_a_time: bool, seed: int) -> Masked:
    choose = HiddenWords(hide_words, probed.databin.spellings)
    examples = probed.with_pictures() if probed.reads == "pixels" else probed.examples
    whole, hidden = [], []
    for example in examples:
        positions = choose(example)
        for group in positions[:, None] if one_at_a_time else [positions]:
            whole.append(example)
            hidden.append(example.hiding(group))
    hidden_count = sum(int((example.words == HIDDEN).sum()) for example in hidden)
    if not hidden_count:
        raise InputError(f"{probed.test_set.name} has no word to hide as {choose.name}.")
    lemma = lemmatizer(probed.databin.target_lang)
    references = probed.references(whole)
    wanted = _wanted(probed, hidden)

    def condition(shown: Sequence[Example]) -> Condition:
        outputs = probed.translate(shown)
        bleu, chrf = (
            metric.score(metric.statistics(outputs, [references]).sum(axis=0))
            for metric in (Bleu(), Chrf())
        )
        back = [
            [*map(lemma, outputs[at].split())].count(word) >= times for at, word, times in wanted
        ]
        return Condition(bleu, chrf, 100 * sum(back) / max(len(back), 1))

    wrong = condition(shuffled(probed, hidden, [seed])) if probed.reads else None
    return Masked(hidden_count, len(wanted), condition(whole), condition(hidden), wrong)


def _wanted(probed: ProbedModel, hidden: Sequence[Example]) -> list[tuple[int, str, int]]:
    """For each hidden word: its example, its translation's lemma, and how often that must occur.

    "mann" comes back only if the output has it as often as the reference, since the sentence's
    other "man" may be in plain sight.
    """
    databin, test = probed.databin, probed.links.text
    lemma = lemmatizer(databin.target_lang)
    texts = [test, StoredSplit(databin, "train")] if "train" in databin.splits else [test]
    sources = [line.split() for text in texts for line in text.sources[:_LEXICON_SENTENCES]]
    targets = [
        [*map(lemma, line.split())]
        for text in texts
        for line in text.references[:_LEXICON_SENTENCES]
    ]
    lexicon = Lexicon(sources, targets)
    wanted = []
    for at, example in enumerate(hidden):
        words = test.sources[example.sentence].split()
        reference = [*map(lemma, test.references[example.sentence].split())]
        for position in np.flatnonzero(example.words == HIDDEN):
            if translation := lexicon.translation(words[position], reference):
                wanted.append((at, translation, reference.count(translation)))
    return wanted
