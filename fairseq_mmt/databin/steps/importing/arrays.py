"""Opens a file with a row of features for each picture, without reading it into memory."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fairseq_mmt.common.errors import InputError, first_few

if TYPE_CHECKING:
    import h5py

_ID_NAMES = ("ids", "image_ids", "image_id", "images", "names")


class Rows(NamedTuple):
    size: int
    row: Callable[[int], np.ndarray]  # one picture's array, by its number
    ids: Sequence[str] | None = None
    # Whether the format itself promises one row for each line of Multi30K's image list.
    follows_lines: bool = False


@contextmanager
def open_rows(path: Path, dataset: str | None) -> Iterator[Rows]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    suffix = path.suffix.lower()
    if suffix in (".h5", ".hdf5"):
        import h5py

        try:
            file = h5py.File(path, "r")
        except OSError:
            raise InputError(f"{path} is cut short, or is no HDF5 file. Copy it again.") from None
        with file:
            yield _hdf5_rows(file, path, dataset)
    elif suffix in (".pth", ".pt"):
        yield _tensor_rows(path)
    elif suffix == ".npy":
        try:
            values: np.ndarray = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, EOFError):
            values = np.zeros(())
        if not values.ndim:
            raise InputError(f"{path} is cut short, or is no .npy array of numbers. Copy it again.")
        yield Rows(len(values), values.__getitem__, follows_lines=True)
    else:
        raise InputError(f"{path} must be a .npy, .pth or .hdf5 file. Check it and --features.")


def _tensor_rows(path: Path) -> Rows:
    import torch

    try:
        tensor = torch.load(path, "cpu", weights_only=True, mmap=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError):
        tensor = None
    if not isinstance(tensor, torch.Tensor) or not tensor.dim():
        raise InputError(
            f"{path} is cut short, is from before torch 1.6, or holds more than one tensor. "
            "Other objects are not loaded, as they could run code. Save the tensor alone."
        )
    dtype = torch.float32 if tensor.is_floating_point() else tensor.dtype
    return Rows(len(tensor), lambda row: tensor[row].detach().to(dtype).numpy())


def _hdf5_rows(file: "h5py.File", path: Path, dataset: str | None) -> Rows:
    """One table, with or without a list of ids beside it, or one dataset for each picture."""
    import h5py

    if dataset is not None and dataset not in file:
        raise InputError(
            f"{path} has no {dataset}, only {first_few(list(file), 8)}. Check --dataset."
        )
    node = file[dataset] if dataset else file
    if isinstance(node, h5py.Group):
        # A link to another file is not followed.
        members = [name for name in node if isinstance(node.get(name, getlink=True), h5py.HardLink)]
        tables = [n for n in members if isinstance(node[n], h5py.Dataset) and n not in _ID_NAMES]
        if len(tables) != 1:
            return Rows(len(tables), lambda row: np.asarray(node[tables[row]]), tables)
        node = node[tables[0]]
    listed = next((node.parent[name] for name in _ID_NAMES if name in node.parent), None)
    if listed is None:
        return Rows(len(node), node.__getitem__)
    ids = np.ravel(listed[()]).tolist()
    names = [name.decode() if isinstance(name, bytes) else str(name) for name in ids]
    return Rows(len(node), node.__getitem__, names)
