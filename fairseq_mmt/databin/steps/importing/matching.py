"""What all importers check: which picture a row is of, and that its values are usable."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from unicodedata import normalize

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.steps.settings import ImportSettings
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import register_features
from fairseq_mmt.vision.identity import NetworkIdentity

_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


def image_id(name: str) -> str:
    """``17`` for 17, 17.jpg, photos/17.JPG and COCO_val2014_000000000017.jpg."""
    path = PurePosixPath(normalize("NFC", name).strip().replace("\\", "/").lower())
    stem = path.stem if path.suffix in _PHOTO_SUFFIXES else path.name
    return stem.rpartition("_")[2].lstrip("0") if stem.startswith("coco_") else stem


def ids_of(images: Sequence[str], place: object) -> dict[str, str]:
    """Each picture's name by its id."""
    names: dict[str, str] = {}
    for name in filter(None, images):
        if names.setdefault(image_id(name), name) != name:
            raise InputError(
                f"{place} has both {names[image_id(name)]} and {name}, which an id cannot tell "
                "apart. Give the pictures distinct file names."
            )
    return names


def as_float16(values: np.ndarray, place: object) -> np.ndarray:
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float16)
    if not np.isfinite(rounded).all():
        raise InputError(
            f"{place}: a value is not finite, or too large for float16. Extract or download the "
            "features again."
        )
    return rounded


def imported_identity(databin: DataBin, settings: ImportSettings) -> NetworkIdentity:
    kind, name = settings.kind, settings.backbone
    former = databin.manifest.features.get(kind.key)
    if former and former.network.imported and former.network.name != name:
        raise InputError(
            f'the {kind.noun} features imported so far come from "{former.network.name}". '
            "Give the same --backbone, or prepare a new data-bin."
        )
    return NetworkIdentity(name=name, imported=True)


def register_imported(
    databin: DataBin, settings: ImportSettings, contents: str, values: str, rows: np.ndarray
) -> str:
    """Lists the file ``values`` in the manifest. Returns the end of the line of summary."""
    made = imported_identity(databin, settings), settings.origin(contents)
    dropped = register_features(databin, settings.kind, *made, {settings.split: (values, rows)})
    return f"; removed another network's for {', '.join(dropped)}" if dropped else ""
