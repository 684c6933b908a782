"""Several systems on several test sets: their scores, their probes, and the tests between them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.research.evaluation.evaluated_set import EvaluatedSet
from fairseq_mmt.research.evaluation.report.findings import Findings
from fairseq_mmt.research.metrics.scores import Scores
from fairseq_mmt.research.metrics.scoring import MetricChoice
from fairseq_mmt.text.metrics import Metric

# What was found in each run of each system. The first system is the baseline.
BySystem = Mapping[str, Sequence[Findings]]
WRONG_PICTURES = ", wrong pictures"  # after a system's name
_PROBES = ("wrong_picture", "contrastive", "grounding")


def with_wrong_pictures(findings: BySystem) -> dict[str, list[Findings]]:
    """Adds each system that reads pictures again, with wrong ones: one run for each shuffle."""
    systems = {}
    for name, runs in findings.items():
        systems[name] = list(runs)
        wrong = [(run.link_set, outputs) for run in runs for outputs in run.wrong_outputs]
        if wrong:
            systems[name + WRONG_PICTURES] = [Findings(link_set=n, outputs=o) for n, o in wrong]
    return systems


def metrics_by_split(
    tests: Sequence[EvaluatedSet], choice: MetricChoice, lists: Sequence[Path]
) -> dict[str, list[Metric]]:
    """Each test set's metrics, with the first list of ambiguous words that was made for it."""
    metrics, used = {}, set()
    faults: dict[Path, InputError] = {}
    for test in tests:
        tokenizing = replace(choice, tokenize=test.bleu_tokenizer)
        metrics[test.name] = tokenizing.build(test.whole, test.positions)
        for path in () if test.whole.items else lists:
            try:
                lta = replace(choice, lta=path).lta_of(test.whole, test.positions)
            except InputError as error:
                faults.setdefault(path, error)
                continue
            metrics[test.name].append(lta)
            used.add(path)
            break
    for path in faults.keys() - used:
        raise faults[path]
    return metrics


@dataclass(frozen=True)
class Outcome:
    """The scores and probes on one test set, of the systems that have translated it."""

    split: str
    scores: Scores
    findings: BySystem

    def notes(self) -> Iterator[str]:
        for name, runs in self.findings.items():
            for note in dict.fromkeys(note for run in runs for note in run.notes):
                yield f"{name}, {self.split}: {note}."


@dataclass(frozen=True)
class Comparison:
    systems: Sequence[str]  # the baseline first
    outcomes: Sequence[Outcome]
    shown: Collection[str]  # the names of the metrics and probes that a table is to have
    all_pairs: bool = False

    def records(self) -> list[dict[str, object]]:
        records = []
        for outcome in self.outcomes:
            for name, runs in outcome.findings.items():
                record = outcome.scores.record(name, self.all_pairs)
                records.append({"split": outcome.split, **record, "runs": [*map(_probes, runs)]})
        return records


def _probes(run: Findings) -> dict[str, object]:
    results = {name: getattr(run, name) for name in _PROBES}
    return {
        "link_set": run.link_set,
        "failed": run.failed,
        "notes": run.notes,
        **{name: asdict(result) for name, result in results.items() if result},
    }
