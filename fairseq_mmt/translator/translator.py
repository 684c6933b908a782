"""From a sentence and a photograph to a translation."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fairseq_mmt.translator.exported.model import ExportedModel, Prepared
from fairseq_mmt.translator.requests import Request, Translation
from fairseq_mmt.vision.photos import load_photo, upright_rgb


class Translator:
    """An exported model. Make one with ``load``. Bad input raises ``InputError``."""

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        cpu: bool = False,
        beam: int | None = None,
        lenpen: float | None = None,
        unkpen: float | None = None,
        detector: str | None = None,
        backbone: str | None = None,
        tagger: str | None = None,
    ) -> "Translator":
        """Opens what ``fairseq-mmt export`` wrote. Each option replaces the model's own."""
        search = {"beam": beam, "lenpen": lenpen, "unkpen": unkpen}
        names = {"detector": detector, "backbone": backbone, "tagger": tagger}
        return cls(Path(path), cpu, _given(search), _given(names))

    def __init__(
        self, folder: Path, cpu: bool, search: Mapping[str, Any], names: Mapping[str, str]
    ) -> None:
        self._model = ExportedModel(folder, cpu, search, names)

    def translate(
        self,
        sentence: str,
        image: str | os.PathLike[str] | Image.Image | None = None,
        *,
        regions: Sequence[Mapping[str, Any]] | None = None,
        size: tuple[int, int] | None = None,
    ) -> Translation:
        """Tokenises, detects, links, extracts, translates and detokenises. See ``Request``."""
        return next(self.translate_all([Request(sentence, image, regions, size)]))

    def translate_all(
        self, requests: Iterable[Request], batch_size: int = 32
    ) -> Iterator[Translation]:
        """In order, and without holding more than a batch."""
        prepared = map(self._prepare, requests)
        while batch := list(islice(prepared, batch_size)):
            yield from (best for (best,) in self._model.translate(batch))

    def _prepare(self, request: Request) -> Prepared:
        photo = None
        if isinstance(request.image, Image.Image):
            photo = upright_rgb(request.image)
        elif request.image is not None:
            photo = load_photo(Path(request.image))
        regions: Any = request.regions
        if isinstance(regions, list | tuple):
            regions = [_with_lists(each) if isinstance(each, Mapping) else each for each in regions]
        return self._model.prepare(request.sentence, photo, regions, request.size)


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _with_lists(region: Mapping[str, Any]) -> dict[str, Any]:
    """Python callers pass tuples and arrays where JSON has lists."""
    return {
        key: np.asarray(value).tolist() if isinstance(value, tuple | range | np.ndarray) else value
        for key, value in region.items()
    }
