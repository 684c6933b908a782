"""The flags of each command that builds a data-bin, and the origin that it records.

The command line and a grid both fill these in. Importing them costs no torch.
"""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Literal, TypeVar

from pydantic import ConfigDict, JsonValue
from typing_extensions import Self

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.origins import Origin, contents_of, sizes_and_ages_of
from fairseq_mmt.common.records import UsersRecord
from fairseq_mmt.databin.corpora.descriptions import description_files
from fairseq_mmt.databin.corpora.multi30k import task_folder
from fairseq_mmt.databin.corpora.own_corpus import Names, corpus_files, is_caption_file
from fairseq_mmt.databin.stored.cca import CcaKind
from fairseq_mmt.databin.stored.choices import choices_files
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import FeatureKind
from fairseq_mmt.databin.stored.linker_settings import LinkerSettings, read_labels
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.splits import StoredSplit

FEATURE_NETWORK = "resnet152.tv_in1k"
SHARD_IS_DONE = "this shard is done. When all are, run once more without --num-shards to merge them"
_Item = TypeVar("_Item")
_Autocast = Literal["auto", "bf16", "off"]


def as_flag(name: str) -> str:
    return "--" + name.lstrip("-").replace("_", "-")


class StepSettings(UsersRecord):
    model_config = ConfigDict(alias_generator=as_flag, populate_by_name=True)

    # Flags that change where or how fast the work is done, but not its result.
    incidental: ClassVar[set[str]] = set()

    @classmethod
    def defaults(cls) -> dict[str, object]:
        fields = cls.model_fields.items()
        return {name: field.default for name, field in fields if not field.is_required()}

    @classmethod
    def of(cls, args: Namespace) -> Self:
        flags = {name: getattr(args, name, None) for name in cls.model_fields}
        return cls.checked({name: value for name, value in flags.items() if value is not None})

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def words(self) -> Iterator[str]:
        """The flags that are not at their defaults, as words of a command line."""
        for flag, value in self.model_dump(by_alias=True, exclude_defaults=True).items():
            yield flag
            if value is not True:
                yield from map(str, value if isinstance(value, list) else [value])

    def _origin(self, inputs: dict[str, str]) -> Origin:
        flags = self.model_dump(mode="json", by_alias=True, exclude=self.incidental)
        settings = {f: v for f, v in flags.items() if v is not False and v not in (None, [])}
        return Origin(settings=settings, inputs=inputs)


class ColumnSettings(StepSettings):
    """The flags that name the columns in a file of captions."""

    text_column: str | None = None
    target_column: str | None = None
    image_column: str | None = None

    def column_names(self, has_caption_file: bool) -> Names:
        names = Names(self.text_column, self.target_column, self.image_column)
        if any(names) and not has_caption_file:
            raise InputError(
                "--text-column, --target-column and --image-column are for a file of captions, "
                "and none is named. Check the path, or leave them out."
            )
        return names


class PrepareSettings(ColumnSettings):
    incidental = {"destdir", "overwrite"}

    source_lang: str
    target_lang: str
    multi30k: Path | None = None
    entities: Path | None = None
    trainpref: str | None = None
    validpref: str | None = None
    testpref: str | None = None
    commute: Path | None = None
    tokenize: bool = False
    cased: bool = False
    pretrained: str | None = None
    like: Path | None = None
    min_count: int = 1
    thresholdsrc: int | None = None
    thresholdtgt: int | None = None
    srcdict: Path | None = None
    tgtdict: Path | None = None
    bpe: int | None = None
    bpe_codes: Path | None = None
    sentencepiece: int | None = None
    sentencepiece_model: Path | None = None
    images: list[Path] = []
    only_with_images: bool = False
    allow_missing_images: bool = False
    destdir: Path
    overwrite: bool = False
    update: bool = False

    @property
    def langs(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang

    @property
    def prefixes(self) -> dict[str, str]:
        """Each split's prefix. A list with commas is named as by fairseq: test, test1, test2."""
        lists = {"train": self.trainpref, "valid": self.validpref, "test": self.testpref}
        return {
            f"{split}{number or ''}": prefix
            for split, prefixes in lists.items()
            for number, prefix in enumerate(prefixes.split(",") if prefixes else ())
        }

    def origin(self) -> Origin:
        inputs = {"the corpus": contents_of(self._files())}
        if self.only_with_images:
            names = sorted(str(path) for folder in self.images for path in folder.rglob("*"))
            inputs["the list of photographs"] = fingerprint(names)
        if self.like:
            inputs["the other data-bin"] = fingerprint(DataBin.open(self.like).text_identity())
        return self._origin(inputs)

    def _files(self) -> Iterator[Path]:
        for prefix in self.prefixes.values():
            if is_caption_file(prefix, self.langs):
                yield from (Path(prefix), *sorted(Path(prefix).rglob("*")))
            else:
                yield from corpus_files(prefix, *self.langs)
        if self.multi30k:
            for folder in ("image_splits", "tok", "raw"):
                yield from sorted(task_folder(self.multi30k).glob(f"{folder}/*"))
        yield from sorted(self.commute.glob("*")) if self.commute else ()
        yield from _entities_files(self.entities)
        models = self.bpe_codes, self.sentencepiece_model
        yield from filter(None, (self.srcdict, self.tgtdict, *models))


def _entities_files(path: Path | None) -> Iterator[Path]:
    if path:
        inside = sorted(path.rglob("*"))
        yield from (path, *(p for p in inside if p.suffix.lower() in (".zip", ".txt", ".xml")))


def located(vectors: str) -> str:
    """The absolute path of a file or folder of vectors. A spaCy pipeline's name stays as it is."""
    return str(Path(vectors).resolve()) if Path(vectors).exists() else vectors


def vectors_origin(source: str) -> Origin:
    files = [Path(source), *sorted(Path(source).glob("vocab/*"))]
    return Origin(
        settings={"SOURCE": located(source)}, inputs={"the file": sizes_and_ages_of(files)}
    )


class PhotoJobSettings(StepSettings):
    """The flags of a long job over a data-bin's photographs."""

    incidental = {"cache", "num_shards", "shard_id", "cpu", "features"}

    images: list[Path] = []
    splits: list[str] = []
    allow_missing_images: bool = False
    cpu: bool = False
    cache: Path | None = None
    num_shards: int = 1
    shard_id: int = 0

    def shard_of(self, items: Sequence[_Item], size: int) -> dict[int, Sequence[_Item]]:
        """Cuts ``items`` into parts of ``size``, and returns this shard's by their numbers."""
        starts = range(0, len(items), size)[self.shard_id :: self.num_shards]
        return {start // size: items[start : start + size] for start in starts}

    def splits_of(self, databin: DataBin) -> list[str]:
        return self.splits or databin.splits

    def photographs(self, databin: DataBin) -> SplitPhotos:
        """The folders of photographs, after checking that the job can start."""
        if not 0 <= self.shard_id < self.num_shards:
            raise InputError(
                f"--shard-id must be from 0 to --num-shards - 1, but is {self.shard_id}."
            )
        folders = SplitPhotos.of(databin, self.images)
        if not self.allow_missing_images:
            whole = [s for s in self.splits_of(databin) if not databin.may_lack_photographs(s)]
            folders.require(
                (name for split in whole for name in StoredSplit(databin, split).images),
                "Add their folder to --images, or pass --allow-missing-images to keep their "
                "sentences with no picture. To drop them, run prepare with --only-with-images.",
            )
        return folders

    def _photographs_state(self, databin: DataBin) -> dict[str, str]:
        folders = SplitPhotos.of(databin, self.images)
        names = (n for split in self.splits_of(databin) for n in StoredSplit(databin, split).images)
        paths = filter(None, map(folders.find, filter(None, names)))
        return {"the photographs": sizes_and_ages_of(paths)}


class LinkerFlags(StepSettings):
    linker: Literal["phrases", "labels"] | None = None
    detector: str | None = None
    labels: Path | None = None
    threshold: float | None = None
    detector_size: int | None = None
    tagger: str | None = None
    multilingual_model: str | None = None

    def linker_settings(self, lang: str, base: LinkerSettings | None = None) -> LinkerSettings:
        """``base``, with what the flags change."""
        linker = self.linker or (base.linker if base else "phrases")
        if base is None or base.linker != linker:
            base = replace(
                LinkerSettings.usual(linker, lang), labels=(base or LinkerSettings).labels
            )
        if self.detector:
            base = replace(base, detector=self.detector, threshold=None)
        names = ("threshold", "detector_size", "tagger", "multilingual_model")
        flags = {name: getattr(self, name) for name in names}
        flags["labels"] = self.labels and read_labels(self.labels)
        return replace(base, **{name: value for name, value in flags.items() if value is not None})


class DetectSettings(PhotoJobSettings, LinkerFlags):
    autocast: _Autocast = "off"
    link_set: str = "auto"
    vectors: str | None = None
    true_phrases: bool = False
    tune_threshold: bool = False

    def origin(self, databin: DataBin) -> Origin:
        splits = (LinkSet(databin, HUMAN).split(split) for split in self.splits_of(databin))
        texts = [(links.fingerprint, links.text.fingerprint_of("source.txt")) for links in splits]
        inputs = {"the sentences": fingerprint(texts), **self._photographs_state(databin)}
        if self.labels:
            inputs["the labels"] = contents_of([self.labels])
        if self.linker == "labels" and self.vectors:
            inputs["the vectors"] = vectors_origin(self.vectors).inputs["the file"]
        elif self.linker == "labels" and databin.manifest.vectors:
            inputs["the vectors"] = databin.manifest.vectors.fingerprint
        return self._origin(inputs)


class InheritSettings(LinkerFlags):
    vectors: str | None = None
    no_detect: bool = False
    cpu: bool = False
    cache: Path | None = None


class AddSettings(InheritSettings, ColumnSettings):
    name: str | None = None
    pref: str | None = None
    image_list: Path | None = None
    choices: Path | None = None
    items_of: str | None = None
    commute: Path | None = None
    multi30k: Path | None = None
    entities: Path | None = None
    images: list[Path] = []
    only_with_images: bool = False
    allow_missing_images: bool = False
    replace: bool = False
    remove: bool = False

    @property
    def texts(self) -> list[str | Path]:
        return [text for text in (self.pref, self.commute, self.multi30k, self.choices) if text]


class AttachSettings(StepSettings):
    split: str
    links: Path
    images: list[Path] = []
    allow_missing_images: bool = False
    text: str | None = None
    bpe_codes: Path | None = None
    sentencepiece_model: Path | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    vectors: str | None = None


class ImportSettings(StepSettings):
    file: Path
    split: str
    features: str
    backbone: str
    link_set: str
    image_list: Path | None = None
    dataset: str | None = None
    label_names: Path | None = None
    link: bool = False
    tagger: str = LinkerSettings.tagger
    vectors: str | None = None

    @property
    def kind(self) -> FeatureKind:
        return FeatureKind(self.features, self.link_set)

    def origin(self, contents: str) -> Origin:
        flags: dict[str, JsonValue] = {"FILE": str(self.file), "--split": self.split}
        return Origin(settings=flags, inputs={"the file": contents})


class ExtractSettings(PhotoJobSettings):
    autocast: _Autocast | None = None
    features: list[str] = ["regions"]
    link_set: str = HUMAN
    backbone: str = FEATURE_NETWORK
    region_mode: Literal["crop", "roi"] = "crop"
    crop_size: int = 224

    def in_precision_of(self, databin: DataBin) -> Self:
        """With no --autocast, a network computes as it did for the features that are there."""
        entries = databin.manifest.features.values()
        made = next((entry for entry in entries if entry.network.name == self.backbone), None)
        return self.but(autocast=made.autocast) if made and not self.autocast else self

    def origin(self, databin: DataBin, kind: FeatureKind) -> Origin:
        shown = fingerprint([kind.made_for(databin, split) for split in self.splits_of(databin)])
        job = self if kind.name == "regions" else self.but(link_set=HUMAN)
        job = job.in_precision_of(databin)
        return job._origin({"the pictures and boxes": shown, **self._photographs_state(databin)})


class _DescriptionSettings(StepSettings):
    descriptions: Path
    entities: Path | None = None

    def _inputs(self, databin: DataBin) -> dict[str, str]:
        files = [*description_files(self.descriptions), *_entities_files(self.entities)]
        train = databin.fingerprints(databin.files_of("train"))
        at_hand = SplitPhotos.of(databin, [], required=False).of_split(databin, "train")
        return {
            "the descriptions": contents_of(files),
            "train": fingerprint(train, LinkSet(databin, HUMAN).split("train").fingerprint),
            "the photographs at hand": fingerprint(sorted(at_hand)),
        }


class ChoicesSettings(_DescriptionSettings):
    incidental = {"descriptions", "entities", "write_items"}

    dictionary: list[str] = []
    write_items: Path | None = None

    def origin(self, databin: DataBin) -> Origin:
        return self._origin(self._inputs(databin))


class PairsSettings(_DescriptionSettings):
    incidental = {"descriptions", "entities", "path", "destdir", "overwrite", "cpu", "choices"}

    path: Path
    destdir: Path
    overwrite: bool = False
    choices: Path | None = None
    cpu: bool = False

    def origin(self, databin: DataBin) -> Origin:
        """``databin`` holds the real pairs, from which the new ones are made."""
        splits = [name for name in databin.splits if not databin.was_added(name)]
        inputs = {
            "the model": contents_of([self.path, self.path / "model.pt"]),
            "the choices": fingerprint(choices_files(databin, "pairs")),
            "the splits": fingerprint([databin.fingerprints(databin.files_of(s)) for s in splits]),
        }
        return self._origin(self._inputs(databin) | inputs)


class CcaSettings(StepSettings):
    visual: Literal["pool5", "category"] = "pool5"
    shrinkage: float = 0.1
    link_set: str = HUMAN

    @property
    def kind(self) -> CcaKind:
        return CcaKind(self.visual, self.link_set)

    def origin(self, databin: DataBin) -> Origin:
        return self._origin(self.kind.made_from(databin, "CCA"))
