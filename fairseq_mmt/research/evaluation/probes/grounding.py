"""How often a linked head word rates one of its own regions highest."""

from dataclasses import dataclass

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.research.evaluation.probes.probed_model import ProbedModel


@dataclass(frozen=True)
class Grounding:
    words: int
    accuracy: float
    random: float
    largest_box: float

    def table(self) -> Table:
        rows = {"the model": self.accuracy, "a random box (chance)": self.random}
        rows["the largest box"] = self.largest_box
        header = [f"grounding of {self.words:,} head words", "% right"]
        return Table(header, [[name, f"{share:.1f}"] for name, share in rows.items()])


def grounding(probed: ProbedModel) -> Grounding:
    if not probed.scores_regions:
        raise InputError(
            f"{probed.arch} does not rate regions for words, so it has no grounding to "
            "measure. Probe an architecture that ends in _coattention."
        )
    examples = probed.with_pictures()
    rows = []
    for example, weights in zip(examples, probed.region_weights(examples), strict=True):
        areas = [box.area for box in probed.links.boxes_of(example.sentence)]
        links = example.links[example.links["head"]]
        for head in example.heads:
            right = links["region"][links["token"] == head]
            chance = len(right) / len(areas)
            rows.append((weights[head].argmax() in right, chance, np.argmax(areas) in right))
    if not rows:
        raise InputError(f"{probed.test_set.name} has no linked word with a photograph.")
    return Grounding(len(rows), *(100 * np.mean(rows, axis=0)).tolist())
