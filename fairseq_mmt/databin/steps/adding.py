"""Adds, corrects or removes a split of a data-bin. The other splits stay as they are."""

from collections.abc import Iterator
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.locks import in_turn
from fairseq_mmt.databin.corpora.commute import image_folders
from fairseq_mmt.databin.steps import summary
from fairseq_mmt.databin.steps.added_text import read_added
from fairseq_mmt.databin.steps.inheritance import inherit
from fairseq_mmt.databin.steps.photographed import with_photos
from fairseq_mmt.databin.steps.settings import AddSettings
from fairseq_mmt.databin.steps.split_storage import remove_split, staged
from fairseq_mmt.databin.steps.word_vectors import check_same_vectors, vectors_location
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.splits import Split


def add_split(path: Path, settings: AddSettings) -> Iterator[str]:
    """Yields lines of summary. Run again, it goes on where it stopped."""
    DataBin.open(path)
    with in_turn(path / FOLDER, "add_split"):
        databin = DataBin.open(path)
        yield from _remove(databin, settings) if settings.remove else _add(databin, settings)


def _remove(databin: DataBin, settings: AddSettings) -> Iterator[str]:
    if not settings.name or settings.texts:
        raise InputError("--remove takes the name of a split, and no text.")
    databin.split_entry(settings.name)
    if settings.name in ("train", "valid"):
        raise InputError(f"training needs {settings.name}. To change it, run fairseq-mmt prepare.")
    _check_is_ours(databin, settings.name)
    remove_split(databin, settings.name)
    yield f'removed the split "{settings.name}" from {databin.path}'


def _check_is_ours(databin: DataBin, name: str) -> None:
    entry = databin.manifest.splits.get(name)
    if entry.attached if entry else databin.has_unattached(name):
        raise InputError(
            f"{name} of {databin.path} is of fairseq-preprocess, and add-split leaves its files "
            f"alone. Choose another name, or give it pictures with: {databin.attach_command(name)}"
        )


def _add(databin: DataBin, settings: AddSettings) -> Iterator[str]:
    notes: list[str] = []
    named = list(settings.images)
    split = read_added(databin, settings, notes, named)
    _check_is_ours(databin, split.name)
    named = named or (image_folders(settings.commute) if settings.commute else [])
    is_named = any(sentence.image for sentence in split.sentences)
    if named and not is_named:
        raise InputError(
            f"{split.name} names no picture, so --images is of no use. Name each line's picture "
            "with --image-list FILE, or in a .jsonl file beside the text."
        )
    if is_named and (photos := SplitPhotos.extended(databin, named, split.name)).folders:
        split = _photographed(databin, split, photos, settings, notes)
    if databin.manifest.vectors:
        check_same_vectors(databin, vectors_location(databin, settings.vectors, ""))
    yield from _store(databin, split, settings, notes)
    if named:
        with databin.updating() as manifest:
            manifest.image_folders = [*map(str, photos.folders)]
    databin = DataBin.open(databin.path)
    yield from inherit(databin, databin, [split.name], settings)
    yield f'{databin.path} has the split "{split.name}"'


def _photographed(
    databin: DataBin, split: Split, photos: SplitPhotos, settings: AddSettings, notes: list[str]
) -> Split:
    has_none = not any(photos.find(s.image) for s in split.sentences if s.image)
    if not settings.texts and databin.may_lack_photographs(split.name):
        if settings.images and has_none:
            raise InputError(f"no photograph of {split.name} is in {photos}. Check --images.")
        settings = settings.but(allow_missing_images=True)
    if not (remaining := with_photos([split], photos, settings, notes)):
        raise InputError(f"no photograph of {split.name} is in {photos}. Check --images.")
    return remaining[0]


def _store(
    databin: DataBin, split: Split, settings: AddSettings, notes: list[str]
) -> Iterator[str]:
    """Stores the split. A corrected version of the same files needs no ``--replace``."""
    former = databin.manifest.splits.get(split.name)
    source = next((str(Path(text).resolve()) for text in settings.texts), None)
    with staged(databin, split) as new:
        is_changed = former is None or new.differs()
        if former and is_changed:
            if source not in (None, former.added_from) and not settings.replace:
                raise InputError(
                    f'{databin.path} has another split named "{split.name}". Choose another '
                    "name, or pass --replace."
                )
            notes.append(f"{split.name} differs from what was stored, and takes its place")
        if former and not is_changed and not databin.was_added(split.name):
            # Still the corpus's own, although it now has its raw text as added splits do.
            new.install(former.added_from if databin.manifest.cased else "")
        else:
            new.install(source or (former and former.added_from) or str(databin.path))
    if is_changed:
        yield summary.format_summary([new.summary], notes)
