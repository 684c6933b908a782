"""SigLIP in int8 on a CPU. ONNX Runtime runs it, so a warm start needs no torch."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import ctranslate2
import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from fairseq_mmt.common.downloads import cache_folder, opened
from fairseq_mmt.common.errors import CacheError
from fairseq_mmt.common.files import file_state, fingerprint
from fairseq_mmt.common.threads import workers_and_threads
from fairseq_mmt.vision.embedder import Embedder
from fairseq_mmt.vision.onnx_session import Session

# It is in the names of the converted model and of its stored word vectors.
CONVERSION_VERSION = 2
_LEAST_COSINE = 0.9  # with the original, below which a conversion is faulty and is not used
_BATCH = 8
_Loaded = TypeVar("_Loaded")


def quickest_embedder(name: str, cpu: bool, download_size: str = "") -> Embedder:
    """SigLIP on a CPU is converted once. Other models, and all on a GPU, run in transformers."""

    def convert_once(new_folder: Path) -> None:
        from fairseq_mmt.vision.image_text import TransformersModel
        from fairseq_mmt.vision.siglip_conversion import convert, is_convertible, probe_vectors

        original = TransformersModel(name, True, download_size)
        if is_convertible(original):
            expected = convert(original, name, new_folder)
            vectors = probe_vectors(ConvertedSiglip(new_folder))
            if (vectors * expected).sum(axis=1).min() >= _LEAST_COSINE:
                (new_folder / "agrees").touch()

    if cpu or not ctranslate2.get_cuda_device_count():
        key = fingerprint(CONVERSION_VERSION, file_state(Path(name).resolve()) or name)
        folder = cache_folder() / "image-text-models" / f"{Path(name).name[:60]}-{key}"
        with suppress(CacheError):
            if opened(folder, convert_once, lambda made: (made / "agrees").exists()):
                return ConvertedSiglip(folder, convert_once)
    from fairseq_mmt.vision.image_text import TransformersModel

    return TransformersModel(name, cpu, download_size)


class ConvertedSiglip(Embedder):
    def __init__(self, folder: Path, remake: Callable[[Path], None] | None = None) -> None:
        """``remake`` converts the model again if ``folder`` turns out to be damaged."""
        self._folder, self._remake = folder, remake
        self._config, self._picture_tower = self._opened(_load_picture_tower)
        self._background = ThreadPoolExecutor(1)
        super().__init__(f"{self._config['original']}-int8-{CONVERSION_VERSION}")

    def _opened(self, load: Callable[[Path], _Loaded]) -> _Loaded:
        return opened(self._folder, self._remake, load) if self._remake else load(self._folder)

    @cached_property
    def _text_parts(self) -> tuple[Tokenizer, np.ndarray, Session]:
        """Never loaded if every text's vector is stored."""
        return self._opened(_load_text_tower)

    def sentences(self, texts: Sequence[str]) -> np.ndarray:
        tokenizer, table, tower = self._text_parts
        ids = np.array([tokenizer.encode(text.lower()).ids for text in texts])
        batches = (table[ids[at : at + _BATCH]] for at in range(0, len(ids), _BATCH))
        return np.concatenate([tower.run(batch)[:, 0] for batch in batches])

    def _started(self, photo: Image.Image) -> Callable[[], np.ndarray]:
        """Uses a thread, so that the picture is embedded while its caption is translated."""
        resized = photo.resize((self._config["side"],) * 2, self._config["resample"])
        return self._background.submit(self._picture, resized).result

    def _picture(self, photo: Image.Image) -> np.ndarray:
        """The vector of a photograph that has the model's size already."""
        return self._picture_tower.run(np.asarray(photo)[None])[0, 0]


def _load_picture_tower(folder: Path) -> tuple[dict, Session]:
    _, threads = workers_and_threads()
    config = json.loads((folder / "config.json").read_bytes())
    return config, Session(folder / "picture.onnx", threads)


def _load_text_tower(folder: Path) -> tuple[Tokenizer, np.ndarray, Session]:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    table = np.load(folder / "tokens.npy", mmap_mode="r")  # few of its rows are ever read
    workers, threads = workers_and_threads()
    return tokenizer, table, Session(folder / "text.onnx", workers * threads)
