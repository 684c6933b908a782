"""Translates and probes one model on one split, and keeps the result for the next to ask."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairseq_mmt.corpus.databin import DataBin
from fairseq_mmt.corpus.links import LinkSet
from fairseq_mmt.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.evaluation.report.findings import Findings, examine
from fairseq_mmt.experiments.outputs import finished_output
from fairseq_mmt.experiments.trained import Trained, find_trained
from fairseq_mmt.support.checkpoints import read_checkpoint
from fairseq_mmt.support.downloads import cache_folder
from fairseq_mmt.support.files import file_fingerprint, fingerprint
from fairseq_mmt.support.records import StoredRecord
from fairseq_mmt.tasks.loading import Search
from fairseq_mmt.translator.ready.settings import language_pair


class _Kept(Findings, StoredRecord):
    VERSION = 1
    FIX = "Delete it."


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
    ready_options: Mapping[str, Any] = field(default_factory=dict)

    def findings(self, model: Path, split: str) -> Findings:
        """``model`` is a checkpoint, a run, an ensemble or a ready translator."""
        if pair := language_pair(model):
            from fairseq_mmt.evaluation.ready_findings import ReadyRow

            row = ReadyRow(self.databin, split, pair, self.ready_options, self.subset)
            path = self._place(row.identity(), split)
            return _Kept.read(path) if path.exists() else _keep(row.findings(), path)
        trained = find_trained(model)
        for each in trained.checkpoints:
            if not each.is_file():
                read_checkpoint(each)  # which says so
        search = Search(**{**trained.search, **self.search})
        path = self._place([*map(file_fingerprint, trained.checkpoints), search], split)
        return (
            _Kept.read(path)
            if path.exists()
            else _keep(self._examine(trained, search, split), path)
        )

    def _examine(self, trained: Trained, search: Search, split: str) -> Findings:
        where = self.databin.path, split, search, self.link_set, self.subset, self.cpu
        probed = ProbedModel(trained.checkpoints, *where)
        if len(trained.checkpoints) == 1 and trained.search and search == Search(**trained.search):
            links = probed.links.link_set.name
            if outputs := finished_output(
                trained.checkpoints[0], self.databin, links, split, probed.needs
            ):
                probed.remember(outputs)
        return examine(probed, self.shuffles, self.seed, self.with_bleu)

    def _place(self, model: object, split: str) -> Path:
        """By all that the findings depend on. Another split may come and go."""
        manifest = self.databin.manifest
        self.databin.split_entry(split)
        data = [
            self.databin.text_identity(),
            [own for name, own in sorted(manifest.files.items()) if _is_of(name, split)],
            {
                key: entry.splits[split].sample
                for key, entry in manifest.features.items()
                if split in entry.splits
            },
            [
                label
                for name in manifest.links
                for label in _labels_of(LinkSet(self.databin, name), split)
            ],
            manifest.vectors and manifest.vectors.fingerprint,
            {key: entry.fingerprint for key, entry in manifest.cca.items()},
        ]
        subset = self.subset and file_fingerprint(self.subset)
        settings = self.shuffles, self.seed, self.with_bleu, self.link_set, subset
        return cache_folder() / "findings" / f"{fingerprint(model, data, settings)}.json"


def _is_of(file: str, split: str) -> bool:
    return f"/{split}/" in file or file.rpartition("/")[2].startswith(f"{split}.")


def _labels_of(links: LinkSet, split: str) -> list[str]:
    """Its arrays hold only their numbers."""
    if split not in links.entry.splits:
        return []
    return links.labels[: links.split(split).regions["label"].max(initial=-1) + 1]


def _keep(found: Findings, path: Path) -> Findings:
    _Kept(**dict(found)).write(path)
    return found
