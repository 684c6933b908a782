"""Imports the ``.npy`` features released with Multi30K: one row per line of the image list."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from fairseq_mmt._errors import InputError, first_few
from fairseq_mmt._files import file_fingerprint, fingerprint
from fairseq_mmt.corpus.databin import DataBin
from fairseq_mmt.corpus.features import FeatureKind, register_features, values_name, write_values
from fairseq_mmt.corpus.text import Text
from fairseq_mmt.preprocessing.multi30k import SPLIT_NAMES, read_image_list

_BLOCK = 64


def import_npy(
    databin: DataBin,
    kind: FeatureKind,
    split: str,
    path: Path,
    backbone: str,
    image_list: Path | None = None,
) -> str:
    text = Text(databin, split)
    values = _open(path, kind.name)
    if image_list:
        rows = _rows_by_name(text, values, path, image_list)
    else:
        rows = _rows_by_line(databin, text, values, path)
    former = databin.derived(kind.key)
    identity = {"name": backbone, "imported": True}
    if former and former["backbone"].get("imported") and former["backbone"] != identity:
        raise InputError(
            f'the {kind.name} features imported so far come from "{former["backbone"]["name"]}". '
            "Give the same --backbone, or prepare a new data-bin."
        )
    shape = (len(rows), *_channels_last(values[:1]).shape[1:])
    name = values_name(kind, split, fingerprint(file_fingerprint(path), rows))
    write_values(databin.path / name, shape, _blocks(values, rows, path))
    dropped = register_features(databin, kind, identity, {split: (name, np.arange(len(rows)))})
    removed = f"; removed another backbone's for {', '.join(dropped)}" if dropped else ""
    return f"{split}: {len(rows):,} {kind.name} features of shape {shape[1:]}{removed}"


def _open(path: Path, kind: str) -> np.ndarray:
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (ValueError, EOFError):
        raise InputError(
            f"{path} is cut short, or is no .npy array of numbers. Download it again."
        ) from None
    if kind == "grid":
        fits = values.ndim == 4 and values.shape[2] in (values.shape[1], values.shape[3])
        expected = "(pictures, channels, side, side)"
    else:
        fits = values.ndim >= 2 and math.prod(values.shape[2:]) == 1
        expected = "(pictures, channels)"
    if not fits or values.dtype.kind != "f" or not values.size:
        raise InputError(
            f"{kind} features must be floats of shape {expected}, but {path} holds "
            f"{values.dtype} of shape {values.shape}."
        )
    return values


def _rows_by_line(databin: DataBin, text: Text, values: np.ndarray, path: Path) -> list[int]:
    count = text.original_line_count
    if len(values) != count:
        cause = "It was made for another text"
        if count == 5 * len(values) or len(values) == 5 * count:
            cause = "One of them has five captions a picture where one is expected"
        raise InputError(
            f"{path} has {len(values):,} rows but {text.split} has {count:,} lines. {cause}: "
            "check --split, or name each row's picture with --image-list."
        )
    # Test 2016 and test 2017 both have 1,000 lines, so only the file's name tells them apart.
    official = path.name.partition("-")[0]
    named = SPLIT_NAMES.get(official, official)
    if named != text.split and named in (*databin.splits, "test_2017_flickr"):
        raise InputError(
            f"by its name, {path} was made for {named} and not for {text.split}. Check --split, "
            "or name each row's picture with --image-list."
        )
    return [line - 1 for line in text.lines]


def _rows_by_name(text: Text, values: np.ndarray, path: Path, image_list: Path) -> list[int]:
    names = read_image_list(image_list)
    if len(names) != len(values):
        raise InputError(
            f"{path} has {len(values):,} rows but {image_list} has {len(names):,} lines. "
            "Give the list that the features were made from."
        )
    rows = {name: row for row, name in enumerate(names)}
    if missing := [name or "(no picture)" for name in text.images if name not in rows]:
        raise InputError(
            f"{image_list} lacks {len(missing):,} pictures of {text.split} ({first_few(missing)}). "
            "It was made for another text: check --split."
        )
    return [rows[name] for name in text.images]


def _channels_last(block: np.ndarray) -> np.ndarray:
    """(rows, positions, channels), from either order of a square grid or from plain vectors."""
    if block.ndim == 4 and block.shape[2] != block.shape[3]:
        return block.reshape(len(block), -1, block.shape[3])
    return block.reshape(len(block), block.shape[1], -1).transpose(0, 2, 1)


def _blocks(values: np.ndarray, rows: list[int], path: Path) -> Iterator[np.ndarray]:
    for start in tqdm(range(0, len(rows), _BLOCK), path.name, leave=False, disable=None):
        chosen = rows[start : start + _BLOCK]
        with np.errstate(over="ignore"):
            block = _channels_last(values[chosen]).astype(np.float16)
        finite = np.isfinite(block).all(axis=(1, 2))
        if not finite.all():
            raise InputError(
                f"{path}, row {chosen[finite.argmin()]} (from 0): a value is not finite, or too "
                "large for float16. Extract or download the features again."
            )
        yield block
