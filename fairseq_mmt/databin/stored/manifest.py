"""What a data-bin holds, and how each part was made: see docs/maintaining/formats.md."""

import re
from collections.abc import Collection
from typing import Any, Literal

from fairseq_mmt.common.origins import Origin
from fairseq_mmt.common.records import Record, StoredRecord
from fairseq_mmt.databin.stored.linker_settings import LinkerSettings
from fairseq_mmt.text.codec import TextForm
from fairseq_mmt.vision.identity import NetworkIdentity


class SplitEntry(Record):
    sentences: int
    original_lines: int
    has_target: bool
    has_contrasts: bool
    # The files that add-split read, or "" for a split of prepare. Version 0.1.0 recorded neither.
    added_from: str | None = None
    # How many of its pictures were at hand, when that was last looked at.
    photographs: Literal["all", "some", "none"] | None = None
    # Whether its .bin and .idx files are of fairseq-preprocess, and so not ours to change.
    attached: bool = False

    def has_shape_of(self, other: "SplitEntry") -> bool:
        history = {"added_from", "photographs"}
        return self.model_dump(exclude=history) == other.model_dump(exclude=history)


class Part(Record):
    """Something that a command has added. Version 1 recorded no origins."""

    files: list[str]
    origin: Origin | None = None

    @property
    def autocast(self) -> str | None:
        """The --autocast that made it. None if the command was left to choose."""
        flag = self.origin.settings.get("--autocast") if self.origin else "off"
        return flag if isinstance(flag, str) else None


class LinkMaker(Record):
    """How links were made. Splits can share a link set only if this is the same for all."""

    labels: Literal["entities", "corpus"] | None = None  # of people's links
    linker: LinkerSettings | None = None
    weights: str | None = None  # the detector's
    vectors: str | None = None
    true_phrases: bool = False
    imported: str | None = None
    tagger: str | None = None


class LinkSetEntry(Part):
    made_by: LinkMaker
    folder: str
    usual_labels: str  # a fingerprint
    splits: list[str]

    def files_of(self, split: str) -> list[str]:
        arrays = re.compile(rf"{re.escape(split)}\.\w+\.npy")
        return [name for name in self.files if arrays.fullmatch(name.rpartition("/")[2])]


class VectorsEntry(Part):
    location: str
    size: int
    fingerprint: str


class SplitFeatures(Record):
    values: str
    rows: str
    shape: list[int]
    sample: str  # a fingerprint of some rows
    made_for: str  # and of the pictures and boxes
    contents: str | None = None  # and of the whole file, which version 0.1.0 did not record


class FeaturesEntry(Part):
    network: NetworkIdentity
    unordered_weights: str | None = None  # a fingerprint that outlives a library's reordering
    shape: list[int]
    splits: dict[str, SplitFeatures]


class CcaEntry(Part):
    origin: Origin
    fingerprint: str


class Manifest(TextForm, StoredRecord):
    VERSION = 6
    FIX = "Run fairseq-mmt prepare again, or remove the folder mmt and attach again."

    origin: Origin | None = None
    image_folders: list[str]
    allow_missing_images: bool
    splits: dict[str, SplitEntry]
    spellings: str = "mmt/spellings.json"  # an added split brings a longer list
    links: dict[str, LinkSetEntry]
    vectors: VectorsEntry | None = None
    features: dict[str, FeaturesEntry] = {}
    cca: dict[str, CcaEntry] = {}
    terms: dict[str, Part] = {}  # by kind and split
    choices: Part | None = None
    files: dict[str, str]  # each one's fingerprint

    def files_of_parts(self) -> set[str]:
        groups = (self.links, self.features, self.cca, self.terms)
        parts: list[Part] = [part for group in groups for part in group.values()]
        parts += filter(None, (self.vectors, self.choices))
        return {self.spellings, *(name for part in parts for name in part.files)}

    def unlist(self, names: Collection[str]) -> None:
        self.files = {name: key for name, key in self.files.items() if name not in names}

    @classmethod
    def empty(cls, langs: tuple[str, str], **fields: object) -> "Manifest":
        blank: dict[str, object] = {"image_folders": [], "splits": {}, "links": {}, "files": {}}
        return cls.model_validate(dict(blank | fields, source_lang=langs[0], target_lang=langs[1]))

    @classmethod
    def upgraded(cls, stored: dict[str, Any]) -> object:
        """Version 1 listed vectors, features and CCAs together."""
        if stored["format_version"] > 1:
            return stored
        derived, features, cca = stored.pop("derived"), {}, {}
        vectors = derived.pop("vectors", None)
        for key, entry in derived.items():
            if key.startswith("cca."):
                _, visual, link_set = key.split(".")
                flags = {"--visual": visual, "--shrinkage": entry["shrinkage"]}
                origin = {
                    "settings": flags | {"--link-set": link_set},
                    "inputs": entry["made_from"],
                }
                cca[key] = entry | {"origin": origin}
            else:
                features[key] = entry | {"network": entry["backbone"]}
        return stored | {"vectors": vectors, "features": features, "cca": cca}
