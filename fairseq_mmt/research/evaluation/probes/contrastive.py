"""Does the picture make its own translation likelier than the other one (Futeral et al. 2023)?

A trained model or the ready translator scores the pairs. Neither pays for the other's imports.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.databin.stored.examples import Example
from fairseq_mmt.research.evaluation.evaluated_set import EvaluatedSet

if TYPE_CHECKING:
    from fairseq_mmt.research.evaluation.probes.probed_model import ProbedModel

CHANCE = 50.0  # in percent
# Two translations that differ only in unknown words are equal but for rounding.
_TIE = 1e-4
_PER_NAT = 0.1  # what the ready translator's log-probability counts for beside the picture
_UNLINKED = "with their picture, but no box in it is linked to a word"


@dataclass(frozen=True)
class Contrastive:
    items: int
    ties: int
    accuracy: float

    def table(self) -> Table:
        rows = [["items", f"{self.items:,}"], ["ties, counted as half", f"{self.ties:,}"]]
        rows += [["% right", f"{self.accuracy:.2f}"], ["% right by chance", f"{CHANCE:.2f}"]]
        return Table(["contrastive pairs", ""], rows)


def contrastive(scores: np.ndarray) -> Contrastive:
    """``scores`` is (items, 2): the right translation's score, and the wrong one's."""
    margins = scores[:, 0] - scores[:, 1]
    ties = np.abs(margins) < _TIE
    accuracy = 100 * np.where(ties, 0.5, margins > 0).mean()
    return Contrastive(len(margins), int(ties.sum()), float(accuracy))


def trained_scores(probed: "ProbedModel") -> np.ndarray:
    """Each translation's mean log-probability per token."""
    if not (examples := _paired(probed)):
        raise InputError(f"{probed.test_set.name} has no whole pair. Add the missing pictures.")
    contrasts = probed.links.text.written_contrasts
    sides = None, [contrasts[example.sentence] for example in examples]
    return np.transpose([np.divide(*probed.log_probabilities(examples, side)) for side in sides])


def ready_scores(
    settings: ReadySettings, test: EvaluatedSet, positions: Sequence[int]
) -> np.ndarray:
    """How well the picture shows each translation, plus its weighted log-probability."""
    from fairseq_mmt.captions.engines.text_model import TextModel
    from fairseq_mmt.captions.senses.parts import Parts
    from fairseq_mmt.vision.photos import load_photo

    if settings.server:
        raise InputError("a server cannot score a given translation. Leave out --server.")
    assert test.raw.reference and test.raw.contrast
    parts, text_model, photos = Parts(settings), TextModel(settings), test.photos()
    scores = np.zeros((len(positions), 2))
    for row, at in enumerate(tqdm(positions, "scoring", leave=False, disable=None)):
        targets = [test.raw.reference[at], test.raw.contrast[at]]
        if photo := photos[at]:
            # Both lines of a pair have the same two sentences, which ``words`` caches.
            picture = parts.image_text.picture(load_photo(photo))
            scores[row] = parts.image_text.words(targets) @ picture
        nats = text_model.log_probabilities([(test.raw.source[at], target) for target in targets])
        scores[row] += _PER_NAT * np.array([*map(sum, nats)])
    return scores


def contrastive_notices(probed: "ProbedModel") -> Iterator[str]:
    """Says how many items are left out, or are scored without what the model reads."""
    examples = _paired(probed)
    if halves := len(probed.examples) - len(examples):
        yield f"{halves:,} items are left out, as the other line of their pair is missing"
    if probed.reads:
        unseen = {e.sentence for e in examples} - {e.sentence for e in probed.with_pictures()}
        boxless = (e.sentence for e in examples if probed.sees_links and not e.region_count)
        unlinked = set(filter(probed.has_photograph, boxless))
        for lacking, how in ((unseen - unlinked, "without a picture"), (unlinked, _UNLINKED)):
            if lacking:
                yield f"{len(lacking):,} of {len(examples):,} items are scored {how}"


def _paired(probed: "ProbedModel") -> list[Example]:
    text = probed.links.text
    is_paired = text.whole_pairs() if text.contrasts else []
    return [example for example in probed.examples if is_paired[example.sentence]]
