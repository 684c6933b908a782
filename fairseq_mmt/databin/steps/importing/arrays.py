"""Opens a file with a row of features for each picture, without reading it into memory."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fairseq_mmt.common.errors import InputError, first_few

if TYPE_CHECKING:
    import h5py

_ID_NAMES = ("ids", "image_ids", "image_id", "images", "names")


class Rows(NamedTuple):
    values: Any  # has a length, and gives one picture's array by its number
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
        yield Rows(_TensorRows(path))
    elif suffix == ".npy":
        try:
            values: np.ndarray = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, EOFError):
            values = np.zeros(())
        if not values.ndim:
            raise InputError(f"{path} is cut short, or is no .npy array of numbers. Copy it again.")
        yield Rows(values, follows_lines=True)
    else:
        raise InputError(f"{path} must be a .npy, .pth or .hdf5 file. Check it and --features.")


class _TensorRows:
    def __init__(self, path: Path) -> None:
        import torch

        try:
            self._tensor = torch.load(path, "cpu", weights_only=True, mmap=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError):
            self._tensor = None
        if not isinstance(self._tensor, torch.Tensor) or not self._tensor.dim():
            raise InputError(
                f"{path} is cut short, is from before torch 1.6, or holds more than one tensor. "
                "Other objects are not loaded, as they could run code. Save the tensor alone."
            )

    def __len__(self) -> int:
        return len(self._tensor)

    def __getitem__(self, row: int) -> np.ndarray:
        values = self._tensor[row].detach()
        return (values.float() if values.is_floating_point() else values).numpy()


class _DatasetRows:
    def __init__(self, group: "h5py.Group", names: Sequence[str]) -> None:
        self._group, self._names = group, names

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, row: int) -> np.ndarray:
        return np.asarray(self._group[self._names[row]])


def _hdf5_rows(file: "h5py.File", path: Path, chosen: str | None) -> Rows:
    """One table, with or without a list of ids beside it, or one dataset for each picture."""
    import h5py

    if chosen is not None and chosen not in file:
        raise InputError(
            f"{path} has no {chosen}, only {first_few(list(file), 8)}. Check --dataset."
        )
    found = file[chosen] if chosen else file
    if isinstance(found, h5py.Group):
        # A link to another file is not followed.
        own = [name for name in found if isinstance(found.get(name, getlink=True), h5py.HardLink)]
        tables = [n for n in own if isinstance(found[n], h5py.Dataset) and n not in _ID_NAMES]
        if len(tables) != 1:
            return Rows(_DatasetRows(found, tables), tables)
        found = found[tables[0]]
    listed = next((found.parent[name] for name in _ID_NAMES if name in found.parent), None)
    if listed is None:
        return Rows(found)
    ids = np.ravel(listed[()]).tolist()
    return Rows(found, [each.decode() if isinstance(each, bytes) else str(each) for each in ids])
