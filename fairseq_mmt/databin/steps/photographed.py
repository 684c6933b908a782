"""What becomes of the sentences whose photograph is missing."""

from collections.abc import Sequence
from typing import Protocol

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.splits import Split


class _Flags(Protocol):
    only_with_images: bool
    allow_missing_images: bool


def with_photos(
    splits: Sequence[Split], folders: SplitPhotos, flags: _Flags, notes: list[str]
) -> list[Split]:
    if not (flags.only_with_images or flags.allow_missing_images):
        folders.require(
            (sentence.image for split in splits for sentence in split.sentences),
            "Add their folder to --images, or pass --only-with-images to drop their sentences, "
            "or --allow-missing-images to keep those with no picture.",
        )
    kept = []
    for split in splits:
        found = {at for at, s in enumerate(split.sentences) if s.image and folders.find(s.image)}
        lacking = len(split.sentences) - len(found)
        if flags.only_with_images and split.contrasts:
            # Half of a pair would move a model that never looks away from 50%.
            whole = {at for at in found if at ^ 1 in found or at ^ 1 == len(split.sentences)}
            if partners := len(found - whole):
                notes.append(f"{split.name}: {partners:,} more were dropped with their partners")
            found = whole
        if not flags.only_with_images:
            fate = "are kept with no picture"
            kept.append(split)
        elif found:
            fate = "were dropped"
            kept.append(split.keeping(sorted(found)))
        elif split.name == "train":
            raise InputError(f"no photograph of train is in {folders}. Check --images.")
        else:
            fate = "were dropped, which leaves none"
        if lacking:
            notes.append(f"{split.name}: {lacking:,} sentences without a photograph {fate}")
    return kept
