"""Does the picture make its own translation likelier than the other one (Futeral et al. 2023)?"""

import numpy as np

from fairseq_mmt.evaluation.probes.pairs import Contrastive
from fairseq_mmt.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.support.errors import warn


def contrastive(probed: ProbedModel) -> Contrastive:
    examples, contrasts = probed.examples, probed.links.text.contrasts
    if probed.reads and (lacking := len(examples) - len(probed.with_pictures())):
        warn(f"{lacking:,} of {len(examples):,} items are scored without a picture")
    right = np.divide(*probed.log_probabilities(examples))
    wrong = np.divide(
        *probed.log_probabilities(examples, [contrasts[e.sentence] for e in examples])
    )
    return Contrastive.of(right - wrong)
