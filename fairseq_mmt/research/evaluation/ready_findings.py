"""The ready translator on a test set, as one more system.

Its findings are never cached, as they depend on many files or on a server's model.
"""

from collections.abc import Mapping
from typing import Any

from tqdm import tqdm

from fairseq_mmt.captions.requests import Request
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.stored.links import HUMAN
from fairseq_mmt.loading import Translator
from fairseq_mmt.research.evaluation.evaluated_set import EvaluatedSet
from fairseq_mmt.research.evaluation.probes.contrastive import contrastive, ready_scores
from fairseq_mmt.research.evaluation.report.findings import Findings


def ready_findings(
    test: EvaluatedSet, options: Mapping[str, object], with_contrastive: bool = True
) -> Findings:
    """Translates and probes the test set. ``options`` are those of ``Translator.load``."""
    photos, notes = test.kept(test.photos()), []
    sources = test.kept(test.raw.source)
    requests = [Request(*pair) for pair in zip(sources, photos, strict=True)]
    outcomes = _translated(test, options, requests)
    if test.lost_capitals:
        notes.append(
            "the source is stored in lower case, which costs the ready translator some quality. "
            "Give the split's files to add-split, which keeps the raw text"
        )
    if unseen := photos.count(None):
        notes.append(f"{unseen:,} of {len(photos):,} sentences are translated without a picture")
    lines = zip(test.kept(test.whole.lines), outcomes, strict=True)
    if failed := [f"line {n}: {error}" for n, error in lines if isinstance(error, InputError)]:
        notes.append(
            f"{len(failed):,} of {len(photos):,} sentences failed, and are scored as empty lines "
            f"({failed[0]})"
        )
    written = ["" if isinstance(text, InputError) else text for text in outcomes]
    outputs = test.in_references_form(written)
    findings = Findings(
        link_set=HUMAN, outputs=outputs, written=written, notes=notes, failed=len(failed)
    )
    # A server writes translations, but cannot score given ones.
    can_score = test.raw.contrast and not options.get("server")
    paired = [at for at in test.positions if test.in_whole_pair[at]]
    if with_contrastive and can_score and paired:
        settings = ReadySettings.of(test.langs, options)
        findings.contrastive = contrastive(ready_scores(settings, test, paired))
    return findings


def _translated(
    test: EvaluatedSet, options: Mapping[str, Any], requests: list[Request]
) -> list[str | InputError]:
    translator = Translator.load("-".join(test.langs), **options)
    outcomes = translator.translate_all(requests, return_errors=True)
    progress = tqdm(outcomes, f"translating {test.name}", len(requests), leave=False, disable=None)
    return [row if isinstance(row, InputError) else " ".join(row.text.split()) for row in progress]
