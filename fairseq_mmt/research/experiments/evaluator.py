"""Translates and probes one model on one split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairseq_mmt.captions.settings import language_pair
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.research.evaluation.evaluated_set import EvaluatedSet
from fairseq_mmt.research.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.research.evaluation.ready_findings import ready_findings
from fairseq_mmt.research.evaluation.report.findings import Findings, examine, notices
from fairseq_mmt.research.experiments import findings_cache as cache
from fairseq_mmt.research.experiments.outputs import finished_output
from fairseq_mmt.research.experiments.trained import find_trained
from fairseq_mmt.tasks.loading import Search


@dataclass(frozen=True)
class Evaluator:
    """``search`` replaces a run's own. ``with_bleu`` also translates with each wrong picture."""

    databin: DataBin
    shuffles: int = 5
    seed: int = 1
    with_bleu: bool = True
    search: Mapping[str, Any] = field(default_factory=dict)
    link_set: str | None = None
    subset: Path | None = None
    cpu: bool = False
    ready_options: Mapping[str, object] = field(default_factory=dict)
    images: Sequence[Path] = ()

    def findings(self, model: Path, split: str, place: Path | None = None) -> Findings:
        """The translations and probes of a checkpoint, a run, an ensemble or a ready translator.

        Those of a trained model are stored at ``place``, or else in the cache.
        """
        if (pair := language_pair(model)) is None:
            findings = self._of_trained(model, split, place)
        elif pair == self.databin.langs:
            test = EvaluatedSet.of_split(self.databin, split, self.subset, self.images)
            findings = ready_findings(test, self.ready_options)
        else:
            langs = "-".join(self.databin.langs)
            raise InputError(f"{self.databin.path} is of {langs}. Name that pair.")
        for note in findings.notes:
            warn(f"{model}, {split}: {note}")
        return findings

    def _of_trained(self, model: Path, split: str, place: Path | None) -> Findings:
        """The model is loaded even if its findings are kept, so every check and warning recurs."""
        checkpoints, run_search = find_trained(model)
        search = Search(**{**run_search, **self.search})
        where = self.databin.path, split, search, self.link_set, self.subset, self.cpu
        probed = ProbedModel(checkpoints, *where)
        databin, links, finished = probed.databin, probed.links.link_set.name, None
        if len(checkpoints) == 1 and run_search and search == Search(**run_search):
            finished = finished_output(checkpoints[0], databin, links, split, probed.needs)
        probes = {"shuffles": self.shuffles, "seed": self.seed, "with BLEU": self.with_bleu}
        inputs = {
            cache.MODEL_INPUT: cache.model_state(checkpoints),
            cache.SPLIT_INPUT: cache.split_state(databin, split, links),
            "the sentences": fingerprint([example.sentence for example in probed.examples]),
            "the run's translations": fingerprint(finished),
        }
        origin = Origin(
            settings={**search._asdict(), **probes, "links": links},
            inputs=inputs | cache.surroundings(probed),
        )
        if findings := cache.kept_findings(origin, place):
            return findings
        if finished:
            probed.remember(finished)
        findings = examine(probed, self.shuffles, self.seed, self.with_bleu)
        findings.notes = notices(probed)
        cache.keep_findings(findings, origin, place)
        return findings
