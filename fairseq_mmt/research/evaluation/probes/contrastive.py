"""Does the picture make its own translation likelier than the other one (Futeral et al. 2023)?"""

from collections.abc import Iterator

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.stored.examples import Example
from fairseq_mmt.research.evaluation.probes.pairs import Contrastive
from fairseq_mmt.research.evaluation.probes.probed_model import ProbedModel

_UNLINKED = "with their picture, but no box in it is linked to a word"


def contrastive_notices(probed: ProbedModel) -> Iterator[str]:
    examples = _paired(probed)
    if halves := len(probed.examples) - len(examples):
        yield f"{halves:,} items are left out, as the other line of their pair is missing"
    if probed.reads:
        unseen = {each.sentence for each in examples} - {e.sentence for e in probed.with_pictures()}
        unlinked = {
            each.sentence for each in examples if probed.sees_links and not each.region_count
        }
        unlinked = {at for at in unlinked if probed.has_photograph(at)}
        for lacking, how in ((unseen - unlinked, "without a picture"), (unlinked, _UNLINKED)):
            if lacking:
                yield f"{len(lacking):,} of {len(examples):,} items are scored {how}"


def _paired(probed: ProbedModel) -> list[Example]:
    text = probed.links.text
    whole = text.whole_pairs() if text.contrasts else []
    return [each for each in probed.examples if whole[each.sentence]]


def contrastive(probed: ProbedModel) -> Contrastive:
    contrasts, examples = probed.links.text.written_contrasts, _paired(probed)
    if not examples:
        raise InputError(f"{probed.test_set.name} has no whole pair. Add the missing pictures.")
    right = np.divide(*probed.log_probabilities(examples))
    wrong = np.divide(
        *probed.log_probabilities(examples, [contrasts[e.sentence] for e in examples])
    )
    return Contrastive.of(right - wrong)
