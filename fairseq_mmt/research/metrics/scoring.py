"""Chooses metrics, and reads and normalises the outputs that they score."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fairseq_mmt.common.errors import warn
from fairseq_mmt.research.metrics.choices import ChoiceScore
from fairseq_mmt.research.metrics.lta import Lta
from fairseq_mmt.research.metrics.lta_lists import read_lta_list
from fairseq_mmt.research.metrics.outputs import read_checked
from fairseq_mmt.research.metrics.scores import Systems
from fairseq_mmt.research.metrics.senses import SenseScore
from fairseq_mmt.research.metrics.test_set import TestSet
from fairseq_mmt.text.codec import Tokenizer
from fairseq_mmt.text.meteor import Meteor
from fairseq_mmt.text.metrics import Bleu, Chrf, Metric, References, Ter

_ATTACHED_STOP = re.compile(r"\w\w[.!?]$")


@dataclass(frozen=True)
class MetricChoice:
    tokenize: str = "none"
    meteor: bool = False
    meteor_jar: Path | None = None
    meteor_norm: bool = False
    lta: Path | None = None
    lta_form: str | None = None

    def build(self, test_set: TestSet, positions: Sequence[int]) -> list[Metric]:
        """The metrics for the sentences at ``positions``. An LTA list is checked against all."""
        if test_set.items:
            return [ChoiceScore([test_set.items[at] for at in positions])]
        metrics: list[Metric] = [Bleu(self.tokenize), Chrf(), Ter()]
        if self.meteor or self.meteor_jar or self.meteor_norm:
            metrics.append(Meteor(test_set.lang, self.meteor_jar, self.meteor_norm))
        if self.lta:
            metrics.append(self.lta_of(test_set, positions))
        if test_set.incorrect:
            correct, incorrect = (
                [lines[at] for at in positions]
                for lines in (test_set.references[0], test_set.incorrect)
            )
            metrics += [SenseScore(correct, incorrect, test_set.lang, r) for r in (True, False)]
        return metrics

    def lta_of(self, test_set: TestSet, positions: Sequence[int]) -> Lta:
        assert self.lta is not None
        listed = read_lta_list(self.lta, test_set)
        listed = listed._replace(items=[listed.items[at] for at in positions])
        return Lta(listed, test_set.lang, self.lta_form)


def looks_raw(lines: Sequence[str]) -> bool:
    """Whether many lines have capitals or a full stop on their last word, as Multi30K's do not."""
    raw = sum(line != line.lower() or bool(_ATTACHED_STOP.search(line)) for line in lines)
    return raw > len(lines) / 10


def normalized(lines: Sequence[str], lang: str) -> list[str]:
    """Lower-cases and tokenises as Multi30K did. Text in that form already is left as it is."""
    if all(line == line.lower() for line in lines) and not looks_raw(lines):
        return list(lines)
    return [" ".join(Tokenizer(lang).words(line)) for line in lines]


def detokenized(lines: Sequence[str], lang: str) -> list[str]:
    """The lines as people write them. Raw text is left as it is."""
    if looks_raw(lines):
        return list(lines)
    return [Tokenizer(lang).text(line.split()) for line in lines]


def with_normalized_references(test_set: TestSet) -> TestSet:
    references = [normalized(lines, test_set.lang) for lines in test_set.references]
    incorrect = test_set.incorrect and normalized(test_set.incorrect, test_set.lang)
    return replace(test_set, references=references, incorrect=incorrect)


class _Normalized(Metric):
    """Another metric, on text that is first brought into Multi30K's form."""

    def __init__(self, metric: Metric, lang: str) -> None:
        self._metric, self._lang = metric, lang
        self.name, self.title = metric.name, metric.title
        self.higher_is_better, self.most_words = metric.higher_is_better, metric.most_words

    def statistics(self, outputs: Sequence[str], references: References) -> np.ndarray:
        written, *wanted = (normalized(lines, self._lang) for lines in (outputs, *references))
        return self._metric.statistics(written, wanted)

    def score(self, totals: np.ndarray) -> float:
        return self._metric.score(totals)

    def settings(self) -> str:
        return f"{self._metric.settings()}|text:normalized"


def fair_to_lower_case(
    metrics: Sequence[Metric], systems: Systems, test_set: TestSet
) -> list[Metric]:
    """If a system writes no capitals and the references do, all are compared without them.

    The sense score and LTA see to that themselves, for each system alone.
    """
    lower = [name for name, runs in systems.items() if any(map(is_lower_cased, runs))]
    if not lower or is_lower_cased(test_set.references[0]):
        return list(metrics)
    warn(f"{lower[0]} writes no capitals, so all systems are scored lower-cased and tokenised")
    plain = (Bleu() if isinstance(metric, Bleu) else metric for metric in metrics)
    return [m if isinstance(m, SenseScore | Lta) else _Normalized(m, test_set.lang) for m in plain]


def is_lower_cased(lines: Sequence[str]) -> bool:
    """Whether no line has a capital. False for a script without case, even with Latin words."""
    filled = [line for line in lines if line]
    return 2 * sum(map(str.islower, filled)) > len(filled) and all(x == x.lower() for x in filled)


def check_references(test_sets: Sequence[TestSet], tokenize: str) -> None:
    for test_set in test_sets:
        if tokenize == "none" and any(map(looks_raw, test_set.references)):
            warn(
                f"{test_set.name} looks like raw text, and is scored with no tokeniser. Pass "
                "--normalize for Multi30K's form, or --tokenize 13a for sacreBLEU's."
            )


def read_systems(
    files: Mapping[str, Sequence[Path]], test_set: TestSet, normalize: bool
) -> Systems:
    raw_references = looks_raw(test_set.references[0])

    def read(path: Path) -> list[str]:
        lines = read_checked(path, test_set)
        if normalize:
            return normalized(lines, test_set.lang)
        if looks_raw(lines) and not raw_references:
            warn(
                f"{path} looks like raw cased text, and the references are lower-cased and "
                "tokenised, so its scores are too low. Pass --normalize."
            )
        return lines

    return {name: [read(path) for path in paths] for name, paths in files.items()}


def keeping(systems: Systems, positions: Sequence[int]) -> Systems:
    return {name: [[run[at] for at in positions] for run in runs] for name, runs in systems.items()}


def differences(systems: Systems, test_set: TestSet, count: int) -> str:
    """The first sentences on which the systems disagree."""
    lines: list[str] = []
    width = max(map(len, ["reference", *systems]))
    firsts = {name: runs[0] for name, runs in systems.items()}
    differing = [at for at in range(len(test_set)) if len({r[at] for r in firsts.values()}) > 1]
    for at in differing[:count]:
        picture = f", {test_set.images[at]}" if test_set.images and test_set.images[at] else ""
        rows = [("source", test_set.sources)] if test_set.sources else []
        rows += [("reference", test_set.references[0]), *((n, list(r)) for n, r in firsts.items())]
        lines += ["", f"line {test_set.lines[at]}{picture}"]
        lines += [f"  {name:{width}}  {sentences[at]}" for name, sentences in rows]
    return "\n".join(lines)
