"""Reads bottom-up region features (Anderson et al. 2018): a base64 TSV, or a folder of ``.npz``."""

import base64
import codecs
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import open_bytes
from fairseq_mmt.common.sentence import MAX_REGIONS
from fairseq_mmt.common.sentence_json import MAX_COORDINATE
from fairseq_mmt.databin.steps.importing.matching import as_float16, image_id

_MAX_PICTURE_BYTES = 2**26
# The columns of the original release and of LXMERT's, which has the height first.
_COLUMNS = {
    6: "id image_w image_h num_boxes boxes features",
    10: "id image_h image_w objects_id _ _ _ num_boxes boxes features",
}
_NPZ_KEYS = {
    "features": ("features", "x", "feat"),
    "boxes": ("boxes", "bbox"),
    "image_w": ("image_w", "img_w", "image_width"),
    "image_h": ("image_h", "img_h", "image_height"),
    "objects_id": ("labels", "objects_id", "objects"),
}


class Detected(NamedTuple):
    place: str
    id: str
    size: tuple[int, int] | None
    boxes: np.ndarray  # (K, 4)
    features: np.ndarray  # (K, F)
    labels: list[str]  # empty strings where there are none


def read_bottom_up(
    path: Path, wanted: Collection[str], vocabulary: Sequence[str]
) -> Iterator[Detected]:
    """Yields the boxes and features of the pictures whose ids are ``wanted``."""
    for place, key, fields in (_npz_records if path.is_dir() else _tsv_records)(path, wanted):
        boxes, features = fields["boxes"], fields["features"]
        if features.ndim == boxes.ndim == 2 and len(features) != len(boxes) == features.shape[1]:
            features = np.ascontiguousarray(features.T)  # as MCAN writes them
        fits = boxes.ndim == features.ndim == 2 and boxes.shape == (len(features), 4)
        if not fits or features.dtype.kind != "f" or boxes.dtype.kind not in "fiu":
            raise InputError(
                f"{place}: boxes must be (K, 4) and features (K, F) floats, but they are "
                f"{boxes.shape} and {features.shape}."
            )
        if len(boxes) > MAX_REGIONS or not (np.abs(boxes) < MAX_COORDINATE).all():
            raise InputError(f"{place}: there are over {MAX_REGIONS} boxes, or one is not finite.")
        if len(boxes) and boxes.max() < 1.1:
            raise InputError(f"{place}: the boxes seem to be given from 0 to 1. Give pixels.")
        size = None
        if "image_w" in fields and "image_h" in fields:
            size = int(np.ravel(fields["image_w"])[0]), int(np.ravel(fields["image_h"])[0])
            if not 0 < min(size) <= max(size) < MAX_COORDINATE:
                raise InputError(f"{place}: {size} is no size of a picture.")
        labels = _labels(fields.get("objects_id"), len(boxes), vocabulary, place)
        yield Detected(place, key, size, boxes, as_float16(features, place), labels)


def _labels(
    classes: np.ndarray | None, count: int, vocabulary: Sequence[str], place: str
) -> list[str]:
    if classes is None or (classes.dtype.kind != "U" and not vocabulary):
        return [""] * count
    if classes.shape != (count,):
        raise InputError(f"{place}: there are {count} boxes, but labels of shape {classes.shape}.")
    if classes.dtype.kind == "U":
        return [" ".join(normalize("NFC", label).lower().split()) for label in classes.tolist()]
    if classes.dtype.kind not in "iu" or not all(0 <= n < len(vocabulary) for n in classes):
        raise InputError(f"{place}: a class is not among the {len(vocabulary):,} of --label-names.")
    return [vocabulary[number] for number in classes]


def _tsv_records(path: Path, wanted: Collection[str]) -> Iterator[tuple[str, str, dict]]:
    with open_bytes(path) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(_MAX_PICTURE_BYTES), b""), 1):
            place = f"{path}, line {number}"
            cells = line.removeprefix(codecs.BOM_UTF8).strip().split(b"\t")
            if cells == [b""]:
                continue
            if len(cells) not in _COLUMNS:
                raise InputError(
                    f"{place}: there are {len(cells)} columns, and bottom-up features have 6 or "
                    "10, parted by tabs. The file may be cut short."
                )
            if (key := image_id(cells[0].decode(errors="replace"))) not in wanted:
                continue
            row = dict(zip(_COLUMNS[len(cells)].split(), cells, strict=True))
            try:
                count = int(row["num_boxes"])
                fields: dict[str, np.ndarray] = {
                    name: np.array(int(row[name])) for name in ("image_w", "image_h")
                }
                for name in ("boxes", "features"):
                    fields[name] = _decoded(row[name], "<f4").reshape(count, -1 if count else 4)
                if "objects_id" in row:
                    fields["objects_id"] = _decoded(row["objects_id"], "<i8")
            except ValueError:
                raise InputError(
                    f"{place}: the line is damaged or cut short. Copy the file again."
                ) from None
            yield place, key, fields


def _decoded(cell: bytes, dtype: str) -> np.ndarray:
    # Scripts ported to Python 3 write b'...' around the text.
    text = cell[2:-1] if cell.startswith(b"b'") else cell
    return np.frombuffer(base64.b64decode(text, validate=True), dtype)


def _npz_records(folder: Path, wanted: Collection[str]) -> Iterator[tuple[str, str, dict]]:
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() != ".npz" or (key := image_id(path.stem)) not in wanted:
            continue
        try:
            with (
                path.open("rb") as stream,
                np.lib.npyio.NpzFile(stream, allow_pickle=False) as file,
            ):
                members = zipfile.ZipFile(stream).infolist()
                if sum(member.file_size for member in members) > _MAX_PICTURE_BYTES:
                    raise InputError(f"{path} unpacks to over 64 MiB, which is the limit.")
                fields = {}
                for field, names in _NPZ_KEYS.items():
                    if name := next(filter(file.__contains__, names), None):
                        fields[field] = file[name]
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            raise InputError(
                f"{path} is cut short, or holds Python objects. Save plain arrays."
            ) from None
        if not {"features", "boxes"} <= fields.keys():
            raise InputError(f'{path} must hold "features" or "x", and "boxes" or "bbox".')
        yield str(path), key, fields
