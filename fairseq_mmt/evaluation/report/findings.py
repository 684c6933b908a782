"""Everything that the report shows of one run."""

from dataclasses import asdict
from typing import Any

from fairseq_mmt.evaluation.probes.grounding import grounding
from fairseq_mmt.evaluation.probes.subject import Subject
from fairseq_mmt.evaluation.probes.wrong_picture import wrong_picture


def examine(subject: Subject, shuffles: int, seed: int) -> dict[str, Any]:
    """As values that JSON can hold, so that an experiment can keep them."""
    findings: dict[str, Any] = {
        "link_set": subject.links.link_set.name,
        "outputs": subject.translate(subject.examples),
    }
    with_pictures = subject.with_pictures()
    if len({subject.links.text.images[example.sentence] for example in with_pictures}) > 1:
        findings["wrong_picture"] = asdict(wrong_picture(subject, shuffles, seed))
    if subject.model.method_class.scores_regions and any(len(e.heads) for e in with_pictures):
        findings["grounding"] = asdict(grounding(subject))
        seen = {example.sentence for example in with_pictures}
        weights = zip(subject.examples, subject.region_weights(subject.examples), strict=True)
        findings["weights"] = [
            (100 * each).round().astype(int).tolist() if example.sentence in seen else None
            for example, each in weights
        ]
    return findings
