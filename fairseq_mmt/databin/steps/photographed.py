"""What becomes of the sentences whose photograph is missing."""

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.steps.settings import AddSettings, PrepareSettings
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.splits import Split

_Flags = PrepareSettings | AddSettings


def with_photos(
    splits: list[Split], folders: SplitPhotos, flags: _Flags, notes: list[str]
) -> list[Split]:
    if not (flags.only_with_images or flags.allow_missing_images):
        folders.require(
            (sentence.image for split in splits for sentence in split.sentences),
            "Add their folder to --images, or pass --only-with-images to drop their sentences, "
            "or --allow-missing-images to keep those with no picture.",
        )
    remaining = []
    for split in splits:
        shown = {at for at, s in enumerate(split.sentences) if s.image and folders.find(s.image)}
        lacking = len(split.sentences) - len(shown)
        if flags.only_with_images and split.contrasts:
            # Half of a pair would move a model that never looks away from 50%.
            whole = {at for at in shown if at ^ 1 in shown or at ^ 1 == len(split.sentences)}
            if partners := len(shown - whole):
                notes.append(f"{split.name}: {partners:,} more were dropped with their partners")
            shown = whole
        if not flags.only_with_images:
            fate = "are kept with no picture"
            remaining.append(split)
        elif shown:
            fate = "were dropped"
            remaining.append(split.keeping(sorted(shown)))
        elif split.name == "train":
            raise InputError(f"no photograph of train is in {folders}. Check --images.")
        else:
            fate = "were dropped, which leaves none"
        if lacking:
            notes.append(f"{split.name}: {lacking:,} sentences without a photograph {fate}")
    return remaining
