"""Gives new splits the vectors, automatic links and features that the training data has."""

from collections.abc import Iterator, Sequence
from typing import Any

from fairseq_mmt.databin.steps.link_sets import training_linker
from fairseq_mmt.databin.steps.settings import DetectSettings, ExtractSettings, InheritSettings
from fairseq_mmt.databin.steps.word_vectors import add_vectors, vectors_location
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import FeatureKind
from fairseq_mmt.databin.stored.linker_settings import LinkerSettings
from fairseq_mmt.databin.stored.links import AUTOMATIC, HUMAN, LinkSet
from fairseq_mmt.databin.stored.manifest import FeaturesEntry, Part
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.photographs import note_photographs
from fairseq_mmt.databin.stored.splits import StoredSplit


class Inheritance:
    """Of ``databin`` from ``model``, which may be the same one.

    Each step runs every time, as photographs may have come or changed. It reuses what still holds.
    """

    def __init__(self, databin: DataBin, model: DataBin, settings: InheritSettings) -> None:
        self._databin, self._model, self._settings = databin, model, settings
        self._entries = model.manifest.model_copy(deep=True)  # as they were before these steps

    def __call__(self, splits: Sequence[str]) -> Iterator[str]:
        """Yields lines of summary."""
        databin = self._databin
        if self._entries.vectors:
            yield add_vectors(databin, vectors_location(self._model, self._settings.vectors, ""))
        folders, seen = SplitPhotos(databin.present_image_folders()), []
        for split in splits:
            note_photographs(databin, split, found := folders.of_split(databin, split))
            if found:
                seen.append(split)
            elif any(StoredSplit(databin, split).images):
                command = databin.command("add-split", f"{split} --images DIR")
                if databin.split_entry(split).attached:
                    command = databin.attach_command(split)
                yield (
                    f"{split} has none of its photographs, so it is translated without them. "
                    f"Once you have them, run: {command}"
                )
        if seen and not self._settings.no_detect:
            yield from self._links(seen)
        if seen:
            yield from self._features(seen)

    def _job(self, splits: Sequence[str], made: Part | None) -> dict[str, Any]:
        autocast = made.origin.settings.get("--autocast") if made and made.origin else None
        own: dict[str, Any] = {
            "splits": splits,
            "cpu": self._settings.cpu,
            "cache": self._settings.cache,
        }
        own["images"] = self._databin.present_image_folders()
        return own | {"allow_missing_images": True, "autocast": autocast or "off"}

    def _links(self, splits: Sequence[str]) -> Iterator[str]:
        linkers: dict[str, LinkerSettings] = {
            name: entry.made_by.linker
            for name, entry in self._entries.links.items()
            if entry.made_by.linker and not entry.made_by.true_phrases
        }
        given, trained = LinkSet(self._databin, HUMAN), LinkSet(self._model, HUMAN)
        unlinked = [split for split in splits if not given.has_boxes([split])]
        if unlinked and not linkers and trained.has_boxes(["train"]):
            name = f"{AUTOMATIC}-added" if AUTOMATIC in self._entries.links else AUTOMATIC
            linkers[name] = training_linker(trained)
        for name, linker in linkers.items():
            made = self._entries.links.get(name)
            if todo := splits if made and "train" in made.splits else unlinked:
                from fairseq_mmt.databin.steps.linking.automatic import add_automatic_links

                vectors = made.made_by.vectors if made else None
                job = DetectSettings(**self._job(todo, made), link_set=name, vectors=vectors)
                chosen = self._settings.linker_settings(self._databin.source_lang, linker)
                yield from add_automatic_links(self._databin, job, chosen)

    def _features(self, splits: Sequence[str]) -> Iterator[str]:
        databin, entries = self._databin, self._entries.features
        regions = [entry for key, entry in entries.items() if key.startswith("regions.")]
        wanted = {FeatureKind(k, HUMAN): e for k, e in entries.items() if e not in regions}
        for name in databin.manifest.links if regions else ():
            wanted[FeatureKind("regions", name)] = entries.get(f"regions.{name}", regions[0])
        # One pass over the photographs serves the kinds of one network and one set of links.
        passes: dict[tuple, dict[str, FeaturesEntry]] = {}
        for kind, entry in wanted.items():
            own = databin.manifest.features.get(kind.key)
            todo = [split for split in splits if kind.can_exist(databin, [split])]
            if entry.network.imported or (own and own.network.imported):
                if set(todo) - set(own.splits if own else ()):
                    command = kind.command(databin, (own or entry).network)
                    yield f"the {kind.noun} features were imported. Add these with: {command}"
            elif todo:
                passes.setdefault((entry.network.name, kind.link_set, *todo), {})[kind.name] = entry
        for (backbone, link_set, *todo), like in passes.items():
            from fairseq_mmt.databin.steps.extraction import extract

            first = like.get("regions") or next(iter(like.values()))
            mode = first.network.model_dump(include={"region_mode", "crop_size"})
            job = self._job(todo, first) | mode | {"backbone": backbone, "link_set": link_set}
            yield from extract(databin, ExtractSettings(**job, features=list(like)), like)
