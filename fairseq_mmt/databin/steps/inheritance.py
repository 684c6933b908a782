"""Gives new splits the vectors, automatic links and features that the training data has."""

from collections.abc import Iterator, Sequence

from fairseq_mmt.databin.steps.link_sets import training_linker
from fairseq_mmt.databin.steps.settings import DetectSettings, ExtractSettings, InheritSettings
from fairseq_mmt.databin.steps.word_vectors import add_vectors, vectors_location
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import FeatureKind
from fairseq_mmt.databin.stored.links import AUTOMATIC, HUMAN, LinkSet
from fairseq_mmt.databin.stored.manifest import FeaturesEntry, Part
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.photographs import note_photographs
from fairseq_mmt.databin.stored.splits import StoredSplit

_Entries = dict[str, FeaturesEntry]


def inherit(
    databin: DataBin, model: DataBin, splits: Sequence[str], settings: InheritSettings
) -> Iterator[str]:
    """Gives ``splits`` of ``databin`` what ``model`` has, and yields lines of summary.

    The two may be one data-bin. Every step runs, as photographs may have changed, and reuses
    what still holds.
    """
    entries = model.manifest.model_copy(deep=True)  # as they were before these steps
    if entries.vectors:
        yield add_vectors(databin, vectors_location(model, settings.vectors, ""))
    folders, photographed = SplitPhotos(databin.present_image_folders()), []
    for split in splits:
        note_photographs(databin, split, at_hand := folders.of_split(databin, split))
        if at_hand:
            photographed.append(split)
        elif any(StoredSplit(databin, split).images):
            command = databin.command("add-split", f"{split} --images DIR")
            if databin.split_entry(split).attached:
                command = databin.attach_command(split)
            yield (
                f"{split} has none of its photographs, so it is translated without them. "
                f"Once you have them, run: {command}"
            )
    if photographed and not settings.no_detect:
        yield from _links(databin, DataBin(model.path, entries), photographed, settings)
    if photographed:
        yield from _features(databin, entries.features, photographed, settings)


def _job_flags(
    databin: DataBin, splits: Sequence[str], made: Part | None, settings: InheritSettings
) -> dict[str, object]:
    """The flags that ``detect`` and ``extract`` share, with the precision that ``made`` had."""
    flags = settings.model_dump(include={"cpu", "cache"})
    flags |= {"autocast": made.autocast} if made and made.autocast else {}
    folders = databin.present_image_folders()
    return flags | {"splits": splits, "images": folders, "allow_missing_images": True}


def _links(
    databin: DataBin, model: DataBin, splits: Sequence[str], settings: InheritSettings
) -> Iterator[str]:
    entries = model.manifest.links
    linkers = {
        name: entry.made_by.linker
        for name, entry in entries.items()
        if entry.made_by.linker and not entry.made_by.true_phrases
    }
    human, trained = LinkSet(databin, HUMAN), LinkSet(model, HUMAN)
    unlinked = [split for split in splits if not human.has_boxes([split])]
    if unlinked and not linkers and trained.has_boxes(["train"]):
        name = f"{AUTOMATIC}-added" if AUTOMATIC in entries else AUTOMATIC
        linkers[name] = training_linker(trained)
    for name, linker in linkers.items():
        made = entries.get(name)
        if pending := splits if made and "train" in made.splits else unlinked:
            from fairseq_mmt.databin.steps.linking.automatic import add_automatic_links

            flags = {"link_set": name, "vectors": made.made_by.vectors if made else None}
            job = DetectSettings.checked(_job_flags(databin, pending, made, settings) | flags)
            like = settings.linker_settings(databin.source_lang, linker)
            yield from add_automatic_links(databin, job, like)


def _features(
    databin: DataBin, entries: _Entries, splits: Sequence[str], settings: InheritSettings
) -> Iterator[str]:
    regions = [entry for key, entry in entries.items() if key.startswith("regions.")]
    wanted = {FeatureKind(k, HUMAN): e for k, e in entries.items() if e not in regions}
    for name in databin.manifest.links if regions else ():
        wanted[FeatureKind("regions", name)] = entries.get(f"regions.{name}", regions[0])
    # One pass over the photographs serves the kinds of one network and one set of links.
    passes: dict[tuple, _Entries] = {}
    for kind, entry in wanted.items():
        stored = databin.manifest.features.get(kind.key)
        pending = [split for split in splits if kind.can_exist(databin, [split])]
        if entry.network.imported or (stored and stored.network.imported):
            if set(pending) - set(stored.splits if stored else ()):
                command = kind.command(databin, (stored or entry).network)
                yield f"the {kind.noun} features were imported. Add these with: {command}"
        elif pending:
            passes.setdefault((entry.network.name, kind.link_set, *pending), {})[kind.name] = entry
    for (backbone, link_set, *pending), like in passes.items():
        from fairseq_mmt.databin.steps.extraction import extract

        first = like.get("regions") or next(iter(like.values()))
        flags = first.network.model_dump(include={"region_mode", "crop_size"})
        flags |= {"backbone": backbone, "link_set": link_set, "features": list(like)}
        job = ExtractSettings.checked(_job_flags(databin, pending, first, settings) | flags)
        yield from extract(databin, job, like)
