"""The contrastive probe for a ready translator, on a folder in CoMMuTE's layout."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from fairseq_mmt.evaluation.probes.pairs import Contrastive
from fairseq_mmt.metrics.test_set import TestSet, read_sentences
from fairseq_mmt.sources.commute import image_folders
from fairseq_mmt.sources.multi30k import read_image_list
from fairseq_mmt.support.errors import InputError, check_line_counts
from fairseq_mmt.support.files import plain_or_gzipped
from fairseq_mmt.translator.ready.engines.text_model import TextModel
from fairseq_mmt.translator.ready.senses.parts import Parts
from fairseq_mmt.translator.ready.settings import ReadySettings
from fairseq_mmt.vision.photos import load_photo

_PER_NAT = 0.1  # what the translator's log-probability counts for beside the picture


def ready_contrastive(
    settings: ReadySettings, folder: Path, images: Sequence[Path], subset: Path | None
) -> Contrastive:
    """A translation's score is how well the picture shows it, plus its weighted log-probability."""
    pairs = TestSet.of_pairs(folder, settings.target_lang)
    source_file, order = (
        plain_or_gzipped(folder / name) for name in (f"src.{settings.source_lang}", "img.order")
    )
    sources, names = read_sentences(source_file), read_image_list(order)
    check_line_counts(source_file, len(sources), pairs.name, len(pairs))
    check_line_counts(order, len(names), pairs.name, len(pairs))
    folders = images or image_folders(folder)
    photos = {}
    for at in pairs.positions(subset):
        found = [path for each in folders if (path := each / names[at]).is_file()]
        if not found:
            raise InputError(f"{order}, line {at + 1}: {names[at]} is not found. Pass --images.")
        photos[at] = found[0]
    assert pairs.incorrect
    right, wrong = pairs.references[0], pairs.incorrect
    return score_pairs(
        settings, [(sources[at], right[at], wrong[at], p) for at, p in photos.items()]
    )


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
