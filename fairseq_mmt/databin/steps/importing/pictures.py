"""Imports features of whole pictures: Multi30K's ``.npy``, the forks' ``.pth``, and HDF5."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from fairseq_mmt.common.errors import InputError, first_few
from fairseq_mmt.common.files import file_fingerprint, fingerprint
from fairseq_mmt.databin.corpora.multi30k import SPLIT_NAMES, read_image_list
from fairseq_mmt.databin.steps.importing.arrays import Rows, open_rows
from fairseq_mmt.databin.steps.importing.matching import (
    as_float16,
    ids_of,
    image_id,
    imported_identity,
    register_imported,
)
from fairseq_mmt.databin.steps.settings import ImportSettings
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import NO_ROW, FeatureKind, values_name, write_values
from fairseq_mmt.databin.stored.splits import StoredSplit

_FORK_NAMES = {
    "train": "train",
    "valid": "valid",
    "test": "test",
    "test1": "test_2017_flickr",
    "test2": "test_2017_mscoco",
}
_SHAPES = {
    "grid": "(channels, side, side), (side, side, channels) or (cells, channels)",
    "patches": "(patches, channels)",
    "pooled": "(channels,)",
}


def import_pictures(databin: DataBin, settings: ImportSettings) -> Iterator[str]:
    """Yields a line of summary."""
    kind, split, path = settings.kind, settings.split, settings.file
    text, image_list = StoredSplit(databin, split), settings.image_list
    imported_identity(databin, settings)  # refuses another network, before any work
    with open_rows(path, settings.dataset) as file:
        if image_list or file.ids is not None:
            _check_fork_name(path, image_list)
            ids = read_image_list(image_list) if image_list else file.ids
            wanted = _rows_by_name(text, file, ids or [], path, image_list or "its list of ids")
        else:
            wanted = _rows_by_line(databin, text, file, path)
        rows = sorted(set(wanted) - {NO_ROW})
        if not rows:
            raise InputError(f"{split} of {databin.path} names no picture to import features for.")
        shape = _positions(file.row(rows[0]), kind.name, path).shape
        contents = file_fingerprint(path)
        name = values_name(kind, split, fingerprint(contents, settings.dataset, rows))
        write_values(databin.path / name, (len(rows), *shape), _read(file, rows, kind, shape, path))
    new_rows = np.where(np.array(wanted) == NO_ROW, NO_ROW, np.searchsorted(rows, wanted))
    removed = register_imported(databin, settings, contents, name, new_rows)
    yield f"{split}: {len(rows):,} {kind.noun} features of shape {shape}{removed}"


def _rows_by_line(databin: DataBin, text: StoredSplit, file: Rows, path: Path) -> list[int]:
    if not file.follows_lines:
        raise InputError(
            f"{path} does not say which picture each row is of. Give --image-list, such as "
            "Multi30K's image_splits/val.txt. In the fairseq forks, test is test 2016, test1 is "
            "test 2017 and test2 is Ambiguous COCO."
        )
    count, rows = text.original_line_count, file.size
    if rows != count:
        cause = "It was made for another text"
        if count == 5 * rows or rows == 5 * count:
            cause = "One of them has five captions a picture where one is expected"
        raise InputError(
            f"{path} has {rows:,} rows but {text.split} has {count:,} lines. {cause}: "
            "check --split, or name each row's picture with --image-list."
        )
    # Test 2016 and test 2017 both have 1,000 lines, so only the file's name tells them apart.
    official = path.name.partition("-")[0].removesuffix(".npy")
    named = SPLIT_NAMES.get(official, official)
    if named != text.split and named in (*databin.splits, "test_2017_flickr"):
        raise InputError(
            f"by its name, {path} was made for {named} and not for {text.split}. Check --split, "
            "or name each row's picture with --image-list."
        )
    return [line - 1 for line in text.lines]


def _check_fork_name(path: Path, image_list: Path | None) -> None:
    official = image_list.name.partition(".")[0] if image_list else ""
    listed, named = SPLIT_NAMES.get(official, official), _FORK_NAMES.get(path.stem)
    if official.startswith("test_20") and named and named != listed:
        raise InputError(
            f"in the fairseq forks {path.name} holds {named}, but {image_list} lists {listed}. "
            "Give the matching list, or rename the file if it is your own."
        )


def _rows_by_name(
    text: StoredSplit, file: Rows, ids: Sequence[str], path: Path, listed_in: object
) -> list[int]:
    if len(ids) != file.size:
        raise InputError(
            f"{path} has {file.size:,} rows but {listed_in} has {len(ids):,} lines. "
            "Give the list that the features were made from."
        )
    rows = {name: row for row, name in enumerate(ids)}
    if not rows.keys() >= set(filter(None, text.images)):
        by_id = {key: rows[name] for key, name in ids_of(ids, listed_in).items()}
        known = ids_of(text.images, text.split).values()
        rows = {name: by_id[image_id(name)] for name in known if image_id(name) in by_id}
    if missing := [name for name in text.images if name and name not in rows]:
        raise InputError(
            f"{path} lacks {len(missing):,} pictures of {text.split} ({first_few(missing)}), by "
            f"{listed_in}. It was made for another text: check --split and --dataset."
        )
    return [rows.get(name, NO_ROW) for name in text.images]


def _positions(values: np.ndarray, kind: str, path: Path) -> np.ndarray:
    """One picture's features as (positions, channels)."""
    values, shape = np.asarray(values), np.shape(values)
    if values.dtype.kind == "f" and values.size:
        if kind == "pooled" and shape and math.prod(shape) == max(shape):
            return values.reshape(1, -1)
        if kind != "pooled" and len(shape) == 2:
            return values
        if kind != "pooled" and len(shape) == 3 and shape[1] == shape[2]:
            return values.reshape(shape[0], -1).T
        if kind != "pooled" and len(shape) == 3 and shape[0] == shape[1]:
            return values.reshape(-1, shape[2])
    raise InputError(
        f"a picture's {kind} features must be floats of shape {_SHAPES[kind]}, but {path} holds "
        f"{values.dtype} of shape {shape}. Check --features."
    )


def _read(
    file: Rows, rows: list[int], kind: FeatureKind, shape: tuple[int, ...], path: Path
) -> Iterator[np.ndarray]:
    for row in tqdm(rows, path.name, leave=False, disable=None):
        values, place = _positions(file.row(row), kind.name, path), f"{path}, row {row} (from 0)"
        if values.shape != shape:
            raise InputError(
                f"{place}: the shape is {values.shape}, and that of others is {shape}."
            )
        yield as_float16(values, place)
