"""The systems that ``evaluate`` compares, whatever form each comes in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_mmt.captions.settings import ReadySettings, language_pair
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.databin.stored.links import HUMAN
from fairseq_mmt.research.evaluation.evaluated_set import EvaluatedSet
from fairseq_mmt.research.evaluation.ready_findings import ready_findings
from fairseq_mmt.research.evaluation.report.findings import Findings
from fairseq_mmt.research.experiments.evaluator import Evaluator


@dataclass
class Entrant:
    """A system. On one test set it is either files, or trained runs and ready translators."""

    name: str
    runs: list[Path] = field(default_factory=list)  # a pair like en-de serves only its languages
    files: dict[str, list[Path]] = field(default_factory=dict)  # by split, one for each seed
    ready_options: Mapping[str, object] = field(default_factory=dict)
    serves_all_pairs: bool = False  # as a model behind a server does

    def runs_on(self, split: str, langs: tuple[str, str]) -> list[Path]:
        if split in self.files:
            return self.files[split]
        if self.serves_all_pairs:
            return [Path("-".join(langs))]
        return [run for run in self.runs if language_pair(run) in (None, langs)]

    def check(self, tests: Sequence[EvaluatedSet], has_databin: bool) -> None:
        """Refuses bad files and options now, before another system has translated for minutes."""
        for run in self.runs:
            pair = language_pair(run)
            if pair is None and not has_databin:
                raise InputError(
                    f"{run} is no pair like en-de, and a trained model needs its data-bin. Add the "
                    "test set to that with add-split. A file of translations goes to --output-file."
                )
        for test in tests:
            if test.name in self.files:
                if any(language_pair(run) == test.langs for run in self.runs):
                    raise InputError(
                        f"{self.name} has both a translator and an --output-file for {test.name}. "
                        "Give one of them another name."
                    )
                for path in self.files[test.name]:
                    test.read_translations(path)
            elif self.serves_all_pairs or test.langs in map(language_pair, self.runs):
                ReadySettings.of(test.langs, self.ready_options)
                test.photos()
        if not any(self.runs_on(test.name, test.langs) for test in tests):
            names = ", ".join(f"{test.name} ({'-'.join(test.langs)})" for test in tests)
            raise InputError(f"{self.name} has nothing for {names}. Check its pair, and --splits.")

    def findings(
        self, test: EvaluatedSet, evaluator: Evaluator | None, with_contrastive: bool
    ) -> list[Findings]:
        findings = []
        for run in self.runs_on(test.name, test.langs):
            if test.name in self.files:
                lines = test.read_translations(run)
                outputs = test.in_references_form(lines)
                findings.append(Findings(link_set=HUMAN, outputs=outputs, written=lines))
            elif self.serves_all_pairs or language_pair(run):
                findings.append(ready_findings(test, self.ready_options, with_contrastive))
                for note in findings[-1].notes:
                    warn(f"{self.name}, {test.name}: {note}")
            else:
                assert evaluator
                findings.append(evaluator.findings(run, test.name))
        return findings
