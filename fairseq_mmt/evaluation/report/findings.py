"""Everything that the report shows of one run."""

from dataclasses import asdict
from typing import Any

from fairseq_mmt.evaluation.probes.grounding import grounding
from fairseq_mmt.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.evaluation.probes.wrong_picture import wrong_picture


def examine(probed: ProbedModel, shuffles: int, seed: int) -> dict[str, Any]:
    """As values that JSON can hold, so that an experiment can keep them."""
    findings: dict[str, Any] = {
        "link_set": probed.links.link_set.name,
        "outputs": probed.translate(probed.examples),
    }
    with_pictures = probed.with_pictures()
    if len({probed.links.text.images[example.sentence] for example in with_pictures}) > 1:
        findings["wrong_picture"] = asdict(wrong_picture(probed, shuffles, seed))
    if probed.model.method_class.scores_regions and any(len(e.heads) for e in with_pictures):
        findings["grounding"] = asdict(grounding(probed))
        seen = {example.sentence for example in with_pictures}
        weights = zip(probed.examples, probed.region_weights(probed.examples), strict=True)
        findings["weights"] = [
            (100 * each).round().astype(int).tolist() if example.sentence in seen else None
            for example, each in weights
        ]
    return findings
