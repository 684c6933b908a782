"""Which photographs a split's features or links were made from, to notice one that is replaced."""

from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from fairseq_mmt.common.files import file_fingerprint, fingerprint
from fairseq_mmt.common.records import StoredRecord
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.large_files import unshared
from fairseq_mmt.databin.stored.splits import StoredSplit


class _SeenPhotographs(StoredRecord):
    VERSION = 1
    FIX = "Delete it."

    split: str
    made: str  # a file of the part. Once the manifest lists it no more, this record is void
    command: str  # that makes the part again, without the data-bin
    photographs: dict[str, tuple[int, int, str]]  # by name: size, time of change, fingerprint


def record_photographs(
    databin: DataBin, split: str, part: str, made: str, command: str, paths: Mapping[str, Path]
) -> None:
    states = {name: (*_state(path), file_fingerprint(path)) for name, path in paths.items()}
    record = _SeenPhotographs(split=split, made=made, command=command, photographs=states)
    name = f"{split}.{fingerprint(part)}.json"
    record.write(unshared(databin.path / FOLDER / "photographs" / name))


def note_photographs(databin: DataBin, split: str, at_hand: Collection[str]) -> None:
    """Records whether all, some or none of the split's photographs are ``at_hand``."""
    named = set(filter(None, StoredSplit(databin, split).images))
    with databin.updating() as manifest:
        entry = manifest.splits[split]
        entry.photographs = "all" if named <= set(at_hand) else "some" if at_hand else "none"


def photograph_records(databin: DataBin, split: str) -> list[Path]:
    return sorted((databin.path / FOLDER / "photographs").glob(f"{split}.*.json"))


def replaced_photographs(
    databin: DataBin, split: str, find: Callable[[str], Path | None]
) -> Iterator[tuple[list[Path], str]]:
    """Yields a part's photographs that have changed, with the command that remakes the part."""
    listed = databin.manifest.files_of_parts()
    for record in map(_SeenPhotographs.read, photograph_records(databin, split)):
        if record.split == split and record.made in listed:
            replaced = [
                path
                for name, (size, time, contents) in record.photographs.items()
                if (path := find(name))
                and _state(path) != (size, time)
                and file_fingerprint(path) != contents
            ]
            if replaced:
                yield replaced, databin.command(*record.command.split(" ", 1))


def _state(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
