"""Does the picture make its own translation likelier than the other one (Futeral et al. 2023)?"""

import numpy as np

from fairseq_mmt.evaluation.probes.pairs import Contrastive
from fairseq_mmt.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.support.errors import InputError, warn

_UNLINKED = "with their picture, but no box in it is linked to a word"


def contrastive(probed: ProbedModel) -> Contrastive:
    text = probed.links.text
    contrasts, whole = text.written_contrasts, text.whole_pairs()
    examples = [each for each in probed.examples if whole[each.sentence]]
    if halves := len(probed.examples) - len(examples):
        warn(f"{halves:,} items are left out, as the other line of their pair is missing")
    if not examples:
        raise InputError(f"{probed.test_set.name} has no whole pair. Add the missing pictures.")
    if probed.reads:
        unseen = {each.sentence for each in examples} - {e.sentence for e in probed.with_pictures()}
        unlinked = {
            each.sentence for each in examples if probed.sees_links and not each.region_count
        }
        unlinked = {at for at in unlinked if probed.has_photograph(at)}
        for lacking, how in ((unseen - unlinked, "without a picture"), (unlinked, _UNLINKED)):
            if lacking:
                warn(f"{len(lacking):,} of {len(examples):,} items are scored {how}")
    right = np.divide(*probed.log_probabilities(examples))
    wrong = np.divide(
        *probed.log_probabilities(examples, [contrasts[e.sentence] for e in examples])
    )
    return Contrastive.of(right - wrong)
