"""The translations and probe results of one run on one split."""

from pydantic import Field

from fairseq_mmt.common.records import Record
from fairseq_mmt.research.evaluation.probes.contrastive import (
    Contrastive,
    contrastive,
    contrastive_notices,
    trained_scores,
)
from fairseq_mmt.research.evaluation.probes.grounding import Grounding, grounding
from fairseq_mmt.research.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.research.evaluation.probes.wrong_picture import (
    WrongPicture,
    wrong_picture,
    wrong_translations,
)


class Findings(Record):
    link_set: str
    outputs: list[str]  # in the form of the references
    written: list[str] | None = None  # as the system wrote them, where that is another form
    notes: list[str] = Field(default_factory=list)  # what a reader of its scores must know
    failed: int = 0  # sentences, which count as empty
    wrong_picture: WrongPicture | None = None
    wrong_outputs: list[list[str]] = Field(default_factory=list)  # with wrong pictures, by shuffle
    grounding: Grounding | None = None
    contrastive: Contrastive | None = None
    # For each sentence with a picture, each word's percentages over the regions.
    weights: list[list[list[int]] | None] | None = None


def unseen_sentences(probed: ProbedModel) -> int:
    """How many sentences lack the picture, or the boxes, that this model reads."""
    served = [e for e in probed.with_pictures() if e.region_count or not probed.sees_links]
    return len(probed.examples) - len(served)


def notices(probed: ProbedModel) -> list[str]:
    lines = list(contrastive_notices(probed)) if probed.test_set.incorrect else []
    if probed.reads and not lines and (unseen := unseen_sentences(probed)):
        lack = "a picture or a box" if probed.sees_links else "a picture"
        return [f"{unseen:,} of {len(probed.examples):,} sentences are translated without {lack}"]
    return lines


def examine(probed: ProbedModel, shuffles: int, seed: int, with_bleu: bool = True) -> Findings:
    outputs = probed.translate(probed.examples)
    findings = Findings(link_set=probed.links.link_set.name, outputs=outputs)
    if probed.databin.manifest.cased:
        findings.written = probed.written(probed.examples)
    with_pictures = probed.with_pictures()
    if len({probed.links.text.images[example.sentence] for example in with_pictures}) > 1:
        if not probed.test_set.items:  # which have no references to rate
            findings.wrong_picture = wrong_picture(probed, shuffles, seed, with_bleu)
        if probed.reads and (with_bleu or probed.test_set.items):
            findings.wrong_outputs = wrong_translations(probed, shuffles, seed)
    if probed.test_set.incorrect:
        findings.contrastive = contrastive(trained_scores(probed))
    if probed.scores_regions and any(len(e.heads) for e in with_pictures):
        findings.grounding = grounding(probed)
        pictured = {example.sentence for example in with_pictures}
        weights = zip(probed.examples, probed.region_weights(probed.examples), strict=True)
        findings.weights = [
            (100 * shares).round().astype(int).tolist() if example.sentence in pictured else None
            for example, shares in weights
        ]
    return findings
