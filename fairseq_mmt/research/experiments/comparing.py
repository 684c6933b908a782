"""The job of ``evaluate``: every system on every test set, by every metric."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.research.evaluation.comparison import (
    WRONG_PICTURES,
    BySystem,
    Comparison,
    Outcome,
    metrics_by_split,
    with_wrong_pictures,
)
from fairseq_mmt.research.evaluation.evaluated_set import EvaluatedSet
from fairseq_mmt.research.evaluation.translation_files import TranslationFiles
from fairseq_mmt.research.experiments.entrants import Entrant
from fairseq_mmt.research.experiments.evaluator import Evaluator
from fairseq_mmt.research.metrics.comet import Comet
from fairseq_mmt.research.metrics.scores import Scores
from fairseq_mmt.research.metrics.scoring import MetricChoice, detokenized, fair_to_lower_case
from fairseq_mmt.research.metrics.sentence_scores import SentenceMean
from fairseq_mmt.research.metrics.significance import LEVEL
from fairseq_mmt.research.metrics.test_set import TestSet
from fairseq_mmt.text.metrics import Metric

# Each run's score of each sentence, by system.
_SentenceScores = dict[str, list[list[float]]]


@dataclass(frozen=True)
class ScoringPlan:
    shown: Collection[str]  # the names of metrics and probes
    choice: MetricChoice = MetricChoice()
    lists: Sequence[Path] = ()  # of ambiguous words
    references: Mapping[str, Sequence[Path]] = field(default_factory=dict)  # further ones, by split
    with_own_reference: bool = True
    comet: Comet | None = None
    # By split, metric and system, one file for each seed.
    score_files: Mapping[str, Mapping[str, Mapping[str, list[Path]]]] = field(default_factory=dict)
    lower_is_better: Collection[str] = ()
    resamples: int = 1000
    seed: int = 1
    all_pairs: bool = False
    wrong_pictures: bool = False  # whether they get rows on every test set, or only on items

    def files(self) -> list[Path]:
        scored = (s for metrics in self.score_files.values() for s in metrics.values())
        lists = [self.lists, *self.references.values(), *(p for s in scored for p in s.values())]
        return [path for paths in lists for path in paths]


def compare(
    entrants: Sequence[Entrant],
    tests: Sequence[EvaluatedSet],
    plan: ScoringPlan,
    evaluator: Evaluator | None,
    folder: Path | None = None,
) -> Comparison:
    """Translates and scores, with the first entrant as baseline. ``folder`` gets the outputs."""
    _check_resamples(len(entrants), plan)
    for entrant in entrants:
        entrant.check(tests, evaluator is not None)
    metrics = metrics_by_split(tests, plan.choice, plan.lists)
    scorers = [_Scorer(test, entrants, plan, metrics[test.name]) for test in tests]
    files = _translation_files(folder, entrants, tests, plan) if folder else None
    outcomes = []
    for test, scorer in zip(tests, scorers, strict=True):
        by_system = {}
        for entrant in entrants:
            if runs := entrant.findings(test, evaluator, "contrastive" in plan.shown):
                by_system[entrant.name] = runs
                if files:
                    files.write(entrant.name, test, runs)
        if plan.wrong_pictures or test.whole.items:
            by_system = with_wrong_pictures(by_system)
        outcomes.append(Outcome(test.name, scorer.scores(by_system), by_system))
    names = []
    for entrant in entrants:
        wrong = entrant.name + WRONG_PICTURES
        names += [entrant.name, *[wrong] * any(wrong in outcome.findings for outcome in outcomes)]
    return Comparison(names, outcomes, plan.shown, plan.all_pairs)


def _check_resamples(systems: int, plan: ScoringPlan) -> None:
    """A bootstrap's p is never under 1 / (resamples + 1), and the correction multiplies it."""
    pairs = systems * (systems - 1) // 2
    if plan.all_pairs and pairs / (plan.resamples + 1) >= LEVEL:
        raise InputError(
            f"with {plan.resamples:,} resamples, none of {pairs:,} pairs could be significant "
            f"after the correction. Pass --resamples {100 * pairs}."
        )


def _translation_files(
    folder: Path, entrants: Sequence[Entrant], tests: Sequence[EvaluatedSet], plan: ScoringPlan
) -> TranslationFiles:
    read = [path for entrant in entrants for path in chain(*entrant.files.values())]
    inputs = [path for path in (*read, *plan.files()) if path.exists()]
    files = TranslationFiles(folder, (entrant.name for entrant in entrants), inputs)
    for entrant in entrants:
        for test in tests:
            count = len(entrant.runs_on(test.name, test.langs))
            files.check(entrant.name, test, count, entrant.files.get(test.name, ()))
    return files


class _Scorer:
    """Scores the systems on one test set. It reads its files before anything is translated."""

    def __init__(
        self,
        test: EvaluatedSet,
        entrants: Sequence[Entrant],
        plan: ScoringPlan,
        metrics: Sequence[Metric],
    ) -> None:
        self._test, self._plan, self._baseline = test, plan, entrants[0].name
        self._metrics = [scale for scale in metrics if scale.name in plan.shown]
        references = plan.references.get(test.name, ())
        self._test_set: TestSet = test.test_set(references, plan.with_own_reference)
        counts = {entrant.name: len(entrant.runs_on(test.name, test.langs)) for entrant in entrants}
        if not any(counts.values()):
            raise InputError(
                f"no system has translations of {test.name}. Leave it out of --splits."
            )
        self._from_files: dict[str, _SentenceScores] = {}
        for metric, by_system in plan.score_files.get(test.name, {}).items():
            for name, paths in by_system.items():
                if len(paths) != counts[name]:
                    raise InputError(
                        f"{name} has {counts[name]} runs on {test.name}, but {len(paths)} files of "
                        f"{metric}. Give --sentence-scores once for each run."
                    )
            self._from_files[metric] = {
                name: [*map(test.read_scores, by_system[name])]
                for name in counts
                if name in by_system
            }
        if not (self._metrics or self._from_files or plan.comet):
            raise InputError(f"none of --metrics is a score of {test.name}. Add one, like bleu.")

    def scores(self, findings: BySystem) -> Scores:
        plan, test_set = self._plan, self._test_set
        outputs = {name: [run.outputs for run in runs] for name, runs in findings.items()}
        metrics = fair_to_lower_case(self._metrics, outputs, test_set)
        baseline = self._baseline if self._baseline in findings else None
        scores = Scores(outputs, test_set, metrics, baseline, plan.resamples, plan.seed)
        if plan.comet and not test_set.items:
            metric = SentenceMean("comet", "COMET", f"model:{plan.comet.model}|nrefs:1")
            _add(scores, metric, self._comet_scores(plan.comet, findings))
        for name, values in self._from_files.items():
            metric = SentenceMean(name, name, "mean of files", name not in plan.lower_is_better)
            if all(abs(score) <= 2 for run in chain(*values.values()) for score in run):
                metric.digits = 4  # of a scale from 0 to 1
            _add(scores, metric, values)
        return scores

    def _comet_scores(self, comet: Comet, findings: BySystem) -> _SentenceScores:
        """COMET gets detokenised text, which it was trained on, and only one reference."""
        test, paths = self._test, self._plan.references.get(self._test.name)
        reference = test.kept(test.raw.reference or [])
        if paths and not self._plan.with_own_reference:
            reference = test.read_translations(paths[0])
        source_lang, lang = test.langs
        runs = [detokenized(run.written or run.outputs, lang) for run in chain(*findings.values())]
        sources = detokenized(test.kept(test.raw.source), source_lang)
        scored = iter(comet.scores(sources, detokenized(reference, lang), runs))
        return {name: [next(scored) for _ in system] for name, system in findings.items()}


def _add(scores: Scores, metric: SentenceMean, values: _SentenceScores) -> None:
    scores.add_column(metric, {name: metric.statistics_of(runs) for name, runs in values.items()})
