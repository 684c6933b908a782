"""Visual features: memory-mapped float16 rows, and the row of each sentence or region."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import file_fingerprint, fingerprint
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.large_files import has_contents, unshared
from fairseq_mmt.databin.stored.links import AUTOMATIC, LinkSet, serving_links
from fairseq_mmt.databin.stored.manifest import FeaturesEntry, SplitFeatures
from fairseq_mmt.databin.stored.splits import StoredSplit
from fairseq_mmt.vision.identity import NetworkIdentity

NO_ROW = -1
_SAMPLED_ROWS = 32


class FeatureKind(NamedTuple):
    """A link set's ``regions``, or whole pictures' ``grid``, ``patches`` or ``pooled`` vector."""

    name: str
    link_set: str

    @property
    def key(self) -> str:
        return f"regions.{self.link_set}" if self.name == "regions" else self.name

    @property
    def noun(self) -> str:
        return {"regions": "region", "patches": "patch"}.get(self.name, self.name)

    def made_for(self, databin: DataBin, split: str) -> str:
        """The fingerprint of the pictures and boxes that a split's features must belong to."""
        if self.name == "regions":
            return LinkSet(databin, self.link_set).split(split).boxes_fingerprint
        return fingerprint(StoredSplit(databin, split).fingerprint_of("images.txt"))

    def can_exist(self, databin: DataBin, splits: Sequence[str]) -> bool:
        """Whether the splits have any box or picture to take these features from."""
        splits = [split for split in splits if not _is_unphotographed(databin, split)]
        if self.name == "regions":
            return LinkSet(databin, self.link_set).has_boxes(splits)
        return any(any(StoredSplit(databin, split).images) for split in splits)

    def command(self, databin: DataBin, network: NetworkIdentity | None = None) -> str:
        """The command that makes these features with ``network``, or else with the data-bin's."""
        entries = databin.manifest.features
        entry = entries.get(self.key) or next(iter(entries.values()), None)
        network = network or (entry.network if entry else None)
        words = ["--features", self.name]
        if self.name == "regions":
            words += ["--link-set", self.link_set]
        if network and network.imported:
            return f"{databin.command('import-features')} ..., for the features {network.name}"
        for flag, value in network.flags().items() if network else ():
            words += [flag, str(value)]
        return databin.command("extract", shlex.join(words))


def _is_unphotographed(databin: DataBin, split: str) -> bool:
    """Whether none of the split's photographs was found, and no features were imported for it."""
    entry, features = databin.manifest.splits.get(split), databin.manifest.features.values()
    lacks = entry is not None and entry.photographs == "none"
    return lacks and not any(split in stored.splits for stored in features)


class Features(NamedTuple):
    values: np.ndarray  # (rows, positions, channels); a region or pooled vector has one position
    rows: np.ndarray  # for each sentence or region, its row in ``values`` or NO_ROW


def write_values(path: Path, shape: tuple[int, ...], blocks: Iterable[np.ndarray]) -> None:
    """Streams blocks of rows into one ``.npy`` file."""
    with replacing(unshared(path)) as temporary, temporary.open("wb") as stream:
        header = {"descr": "<f2", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(stream, header)
        written = sum(stream.write(block.astype("<f2").tobytes()) for block in blocks)
        if written != 2 * np.prod(shape):
            raise InputError(f"the parts of {path} do not add up. Remove its folder and run again.")


def values_name(kind: FeatureKind, split: str, content_key: str) -> str:
    return f"{FOLDER}/features/{split}.{kind.key}.{content_key}.npy"


def register_features(
    databin: DataBin,
    kind: FeatureKind,
    network: NetworkIdentity,
    origin: Origin,
    splits: Mapping[str, tuple[str, np.ndarray]],
    unordered_weights: str | None = None,
) -> list[str]:
    """Lists each split's written values file and its rows in the manifest.

    Other splits stay if the same network made them. Returns the names of those that were dropped.
    """
    former = DataBin.open(databin.path).manifest.features.get(kind.key)
    entries = dict(former.splits) if former and former.network == network else {}
    for split, (name, rows) in splits.items():
        rows_name = name.removesuffix(".npy") + f".rows-{fingerprint(rows.tobytes())}.npy"
        databin.write_array(rows_name, rows.astype(np.int32))
        values = np.load(databin.path / name, mmap_mode="r", allow_pickle=False)
        entries[split] = SplitFeatures(
            values=name,
            rows=rows_name,
            shape=list(values.shape),
            sample=_sample_fingerprint(values),
            made_for=kind.made_for(databin, split),
            contents=file_fingerprint(databin.path / name),
        )
    shapes = {tuple(entry.shape[1:]) for entry in entries.values()}
    if len(shapes) > 1:
        raise InputError(
            f"the splits' {kind.name} features differ in shape ({sorted(shapes)}). "
            "Take them all from one --backbone."
        )
    files = [name for entry in entries.values() for name in (entry.values, entry.rows)]
    with databin.updating() as manifest:
        manifest.features[kind.key] = FeaturesEntry(
            files=files,
            origin=origin,
            network=network,
            shape=list(shapes.pop()),
            splits=entries,
            unordered_weights=unordered_weights,
        )
    return [split for split in (former.splits if former else ()) if split not in entries]


def features_entry(databin: DataBin, kind: FeatureKind, needed_by: str) -> FeaturesEntry:
    entry = databin.manifest.features.get(kind.key)
    if entry is None:
        raise InputError(f"{needed_by} needs {kind.noun} features, and {_lack(databin, kind)}")
    return entry


def _lack(databin: DataBin, kind: FeatureKind) -> str:
    """What is missing, and a fix that can work."""
    if kind.can_exist(databin, databin.splits):
        return f"{databin.path} has none. Add them with: {kind.command(databin)}"
    if any(_is_unphotographed(databin, split) for split in databin.splits):
        return f"no photograph was found. Name their folder: {kind.command(databin)} --images DIR"
    if not kind._replace(name="pooled").can_exist(databin, databin.splits):
        return f"{databin.path} names no picture. Give prepare or attach a .jsonl file."
    other = serving_links(databin, kind.link_set, databin.splits)
    lack = f'the links "{kind.link_set}" of {databin.path} have no box.'
    if other != kind.link_set:
        return f"{lack} Pass --link-set {other}."
    commands = databin.command("detect"), kind._replace(link_set=AUTOMATIC).command(databin)
    return f"{lack} Find some, and then pass --link-set {AUTOMATIC}: {' && '.join(commands)}"


def read_features(databin: DataBin, kind: FeatureKind, split: str, needed_by: str) -> Features:
    entry = features_entry(databin, kind, needed_by).splits.get(split)
    again = kind.command(databin)
    if entry is None:
        if _is_unphotographed(databin, split):
            again += " --images DIR, with the folder of its photographs"
        raise InputError(
            f"{needed_by} needs {kind.noun} features, and {databin.path} has "
            f"none for {split}. Add them with: {again}"
        )
    path = databin.path / entry.values
    try:
        values = np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except (OSError, ValueError, EOFError):
        raise InputError(f"{path} is missing or cut short. Make it again with: {again}") from None
    same = list(values.shape) == entry.shape and _sample_fingerprint(values) == entry.sample
    if not same or entry.made_for != kind.made_for(databin, split):
        raise InputError(f"{path} was made for another text. Make it again with: {again}")
    if entry.contents and not has_contents(path, entry.contents):
        raise InputError(f"{path} has changed since it was made. Make it again with: {again}")
    return Features(values, databin.read_array(entry.rows))


def _sample_fingerprint(values: np.ndarray) -> str:
    """A fingerprint of a few rows. Version 0.1.0 recorded no other of a file's values."""
    rows = np.linspace(0, len(values) - 1, min(len(values), _SAMPLED_ROWS)).astype(int)
    return fingerprint(np.asarray(values[rows]).tobytes())
