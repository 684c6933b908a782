"""The contrastive probe for a ready translator, on a folder in CoMMuTE's layout."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from fairseq_mmt.captions.engines.text_model import TextModel
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.research.evaluation.evaluated_set import EvaluatedSet
from fairseq_mmt.research.evaluation.probes.pairs import Contrastive
from fairseq_mmt.vision.photos import load_photo

_PER_NAT = 0.1  # what the translator's log-probability counts for beside the picture


def ready_contrastive(
    settings: ReadySettings, folder: Path, images: Sequence[Path], subset: Path | None
) -> Contrastive:
    """A translation's score is how well the picture shows it, plus its weighted log-probability."""
    test = EvaluatedSet.of_pairs(folder.name, folder, subset, images, settings.langs)
    rows = zip(
        test.raw.source,
        test.whole.references[0],
        test.whole.incorrect or (),
        test.photos(),
        strict=True,
    )
    return score_pairs(settings, [row for row in test.kept([*rows]) if row[-1]])


def score_pairs(
    settings: ReadySettings, items: Sequence[tuple[str, str, str, Path | None]]
) -> Contrastive:
    """Each item is a source, its right and its wrong translation, and its picture."""
    if settings.server:
        raise InputError("a server cannot score a given translation. Leave out --server.")
    parts, text_model, margins = Parts(settings), TextModel(settings), []
    for source, *targets, photo in tqdm(items, "scoring", leave=False, disable=None):
        # Both lines of a pair have the same two sentences, which ``words`` keeps.
        seen = (
            parts.image_text.words(targets) @ parts.image_text.picture(load_photo(photo))
            if photo
            else 0
        )
        nats = text_model.log_probabilities([(source, each) for each in targets])
        right, wrong = seen + _PER_NAT * np.array([*map(sum, nats)])
        margins.append(right - wrong)
    return Contrastive.of(np.array(margins))
