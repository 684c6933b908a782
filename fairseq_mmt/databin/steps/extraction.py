"""Extracts features for a data-bin, in parts that a killed or sharded run leaves for the next."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import file_fingerprint, fingerprint, write_text
from fairseq_mmt.common.locks import in_turn
from fairseq_mmt.common.sentence import Box
from fairseq_mmt.common.sentence_json import checked_box
from fairseq_mmt.databin.steps.settings import SHARD_IS_DONE, ExtractSettings
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.features import (
    NO_ROW,
    FeatureKind,
    read_features,
    register_features,
    values_name,
    write_values,
)
from fairseq_mmt.databin.stored.large_files import has_contents, link_or_copy
from fairseq_mmt.databin.stored.links import Links, LinkSet
from fairseq_mmt.databin.stored.manifest import FeaturesEntry
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.photographs import note_photographs, record_photographs
from fairseq_mmt.vision.extractor import Extractor, Picture
from fairseq_mmt.vision.photos import load_photo

PART_PICTURES = 32
_LOADER_THREADS = 4
_SizedBox = tuple[Box, tuple[int, int] | None]


@dataclass
class _Photo:
    """A file, and the distinct boxes that the split's sentences have on it."""

    path: Path
    boxes: dict[_SizedBox, int] = field(default_factory=dict)

    def load(self) -> Picture:
        image = load_photo(self.path)
        try:
            boxes = [
                box.scaled(size, image.size) if size else checked_box(box, image.size)
                for box, size in self.boxes
            ]
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        return Picture(image, boxes)


@dataclass(frozen=True)
class _Job:
    """One kind of feature for one split. ``key`` hashes everything that its values depend on."""

    kind: FeatureKind
    rows: np.ndarray
    shape: tuple[int, ...]
    key: str
    cache: Path

    @property
    def path(self) -> Path:
        return self.cache / f"{self.kind.name}-{self.key}.npy"

    @property
    def checksum(self) -> Path:
        return self.path.with_suffix(".fingerprint")

    def is_finished(self) -> bool:
        """Whether the cached file is whole and unchanged. Version 0.1.0 left no checksum."""
        if not _is_whole(self.path, self.shape):
            return False
        recorded = self.checksum.exists() and self.checksum.read_text(errors="replace")
        return not recorded or has_contents(self.path, recorded)

    def part(self, number: int) -> Path:
        return self.path.with_suffix(".parts") / f"{number:06}.npy"


def extract(
    databin: DataBin, settings: ExtractSettings, like: Mapping[str, FeaturesEntry] | None = None
) -> Iterator[str]:
    """Yields lines of summary. A run of one shard among several leaves the data-bin as it is.

    ``like`` has existing features by kind. The network must be the one that made them.
    """
    with ExitStack() as locks:
        if settings.num_shards == 1:  # shards only add parts, and merging removes them
            locks.enter_context(in_turn(databin.path / FOLDER, "extract"))
            if settings.cache:
                locks.enter_context(in_turn(settings.cache, "extraction"))
            databin.manifest = DataBin.open(databin.path).manifest
        yield from _extract(databin, settings.in_precision_of(databin), like or {})


def _extract(
    databin: DataBin, settings: ExtractSettings, like: Mapping[str, FeaturesEntry]
) -> Iterator[str]:
    folders, cache, is_shard = (
        settings.photographs(databin),
        settings.cache,
        settings.num_shards > 1,
    )
    mode = settings.region_mode, settings.crop_size
    extractor = Extractor(settings.backbone, *mode, settings.autocast, settings.cpu)
    for entry in databin.manifest.features.values():
        if entry.network.name == settings.backbone:
            extractor.go_by(entry.network.weights, entry.unordered_weights)
    for name, entry in like.items():
        if extractor.identity(name).pooling and not entry.network.pooling:
            extractor.pool_by_first_token()
        extractor.go_by(entry.network.weights, entry.unordered_weights)
        if extractor.identity(name) != entry.network:
            raise InputError(
                f"{settings.backbone} has other weights than when it made the {name} features of "
                "the training data. Restore that version of it."
            )
    kinds = [FeatureKind(name, settings.link_set) for name in dict.fromkeys(settings.features)]
    origins = {kind: settings.origin(databin, kind) for kind in kinds}
    own_cache = databin.path / FOLDER / "unfinished"
    link_set = LinkSet(databin, settings.link_set)
    done: dict[FeatureKind, dict[str, tuple[str, np.ndarray]]] = {kind: {} for kind in kinds}
    merged = []
    for split in settings.splits_of(databin):
        photos, jobs = _plan(link_set.split(split), extractor, folders, kinds, cache or own_cache)
        for job in jobs:
            installed = databin.path / values_name(job.kind, split, job.key)
            if _is_whole(installed, job.shape) and _is_listed(databin, job, split):
                link_or_copy(installed, job.path)
                job.checksum.unlink(missing_ok=True)  # it was that of the file just replaced
            elif _is_damaged(databin, job, split):
                job.path.unlink()
        _extract_parts(settings.shard_of(photos, PART_PICTURES), jobs, extractor, split)
        if is_shard:
            continue
        note_photographs(databin, split, folders.of_split(databin, split))
        for job in jobs:
            _merge(job, -(-len(photos) // PART_PICTURES))
            name = values_name(job.kind, split, job.key)
            link_or_copy(job.path, databin.path / name)
            done[job.kind][split] = name, job.rows
            merged += [job.path, job.checksum]
        counts = ", ".join(f"{job.shape[0]:,} {job.kind.name}" for job in jobs)
        yield f"{split}: {counts or 'nothing to extract'}"
    if is_shard:
        yield SHARD_IS_DONE
        return
    if not any(done.values()) and not (settings.splits and settings.allow_missing_images):
        raise InputError(
            f"{databin.path} has no photograph, or no box on one, to extract from. Check --images, "
            "and that prepare was given --entities or a .jsonl file."
        )
    for kind, by_split in done.items():
        made = extractor.identity(kind.name), origins[kind]
        unordered = extractor.fingerprints.unordered
        if by_split and (dropped := register_features(databin, kind, *made, by_split, unordered)):
            yield f"removed another network's {kind.name} features for {', '.join(dropped)}"
        command = f"extract --features {kind.name} --link-set {kind.link_set}"
        for split, (name, _) in by_split.items():
            paths = folders.of_split(databin, split)
            record_photographs(databin, split, kind.key, name, command, paths)
    for path in merged if not cache else ():
        path.unlink(missing_ok=True)
    with suppress(OSError):  # it may hold another job's parts
        own_cache.rmdir()


def _plan(
    links: Links,
    extractor: Extractor,
    folders: SplitPhotos,
    kinds: Sequence[FeatureKind],
    cache: Path,
) -> tuple[list[_Photo], list[_Job]]:
    numbers: dict[str, int] = {}
    photos: list[_Photo] = []
    picture_rows = np.full(len(links.text), NO_ROW)
    region_rows = np.full(len(links.regions), NO_ROW)
    for index, name in enumerate(links.text.images):
        if not name or (path := folders.find(name)) is None:
            continue
        if numbers.setdefault(name, len(photos)) == len(photos):
            photos.append(_Photo(path))
        picture_rows[index] = numbers[name]
        boxes, size = photos[numbers[name]].boxes, links.size_of(index)
        rows = [boxes.setdefault((box, size), len(boxes)) for box in links.boxes_of(index)]
        region_rows[links.region_range(index)] = rows
    first_rows = np.cumsum([0] + [len(photo.boxes) for photo in photos])
    photo_of_region = np.repeat(picture_rows, np.diff(links.region_offsets))
    region_rows = np.where(region_rows == NO_ROW, NO_ROW, region_rows + first_rows[photo_of_region])

    # Photographs are known by their bytes: another picture under the same name is extracted anew.
    contents = fingerprint([file_fingerprint(photo.path) for photo in photos])
    jobs = []
    for kind in kinds:
        is_regions = kind.name == "regions"
        count = int(first_rows[-1]) if is_regions else len(photos)
        all_boxes = [list(photo.boxes) for photo in photos] if is_regions else None
        network = extractor.identity(kind.name).model_dump()
        key = fingerprint(network, extractor.precision, contents, all_boxes)
        if count:
            shape = (count, *extractor.shape(kind.name))
            jobs.append(_Job(kind, region_rows if is_regions else picture_rows, shape, key, cache))
    return photos, jobs


def _extract_parts(
    parts: Mapping[int, Sequence[_Photo]], jobs: Sequence[_Job], extractor: Extractor, split: str
) -> None:
    jobs = [job for job in jobs if not job.is_finished()]
    if not jobs:
        return
    pending = {n: [job for job in jobs if not _is_whole(job.part(n))] for n in parts}
    total = sum(map(len, parts.values()))
    finished = sum(len(parts[number]) for number in parts if not pending[number])
    progress = tqdm(desc=split, total=total, initial=finished, unit=" pictures", mininterval=5)
    with progress, ThreadPoolExecutor(_LOADER_THREADS) as pool:
        for number in filter(pending.get, parts):
            names = [job.kind.name for job in pending[number]]
            inputs = pool.map(
                lambda photo, n=names: extractor.inputs(photo.load(), n), parts[number]
            )
            features = extractor.features(list(inputs), names)
            for job in pending[number]:
                values = features[job.kind.name]
                write_values(job.part(number), values.shape, [values])
            progress.update(len(parts[number]))


def _merge(job: _Job, part_count: int) -> None:
    if not job.is_finished():
        job.checksum.unlink(missing_ok=True)
        write_values(job.path, job.shape, (np.load(job.part(n)) for n in range(part_count)))
    if not job.checksum.exists():
        write_text(job.checksum, file_fingerprint(job.path))
    shutil.rmtree(job.part(0).parent, ignore_errors=True)


def _is_whole(path: Path, shape: tuple[int, ...] | None = None) -> bool:
    with suppress(OSError, ValueError, EOFError):
        return shape in (np.load(path, mmap_mode="r", allow_pickle=False).shape, None)
    return False


def _is_listed(databin: DataBin, job: _Job, split: str) -> bool:
    with suppress(InputError):
        return read_features(databin, job.kind, split, "").values.shape == job.shape
    return False


def _is_damaged(databin: DataBin, job: _Job, split: str) -> bool:
    """Whether the cache holds the very file that the data-bin has just found to be changed."""
    entry, name = databin.manifest.features.get(job.kind.key), values_name(job.kind, split, job.key)
    with suppress(OSError):
        return bool(entry and name in entry.files) and job.path.samefile(databin.path / name)
    return False
