"""SigLIP in int8 on a CPU, with no torch: CTranslate2 runs its layers, and NumPy their ends."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from PIL import Image
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from fairseq_mmt.common.downloads import announce, cache_folder, opened
from fairseq_mmt.common.errors import CacheError
from fairseq_mmt.common.files import file_state, fingerprint
from fairseq_mmt.common.threads import workers_and_threads
from fairseq_mmt.vision.embedder import Embedder

CONVERSION_VERSION = 1
_AGREES = 0.9  # the cosine with the original, below which a conversion is faulty and is not used
_BATCH = 8


def quickest_embedder(name: str, cpu: bool, download_size: str = "") -> Embedder:
    """Any other model than SigLIP, and any on a GPU, runs in transformers."""

    def original(cpu: bool) -> Any:
        from fairseq_mmt.vision.image_text import TransformersModel

        return TransformersModel(name, cpu, download_size)

    if not cpu and ctranslate2.get_cuda_device_count():
        return original(cpu=False)
    source = file_state(Path(name).resolve()) or name
    key = fingerprint(CONVERSION_VERSION, ctranslate2.__version__, source)
    folder = cache_folder() / "image-text-models" / f"{Path(name).name[:60]}-{key}"
    opening = partial(opened, folder, lambda new: _convert(original(cpu=True), name, new))
    with suppress(CacheError):
        if opening(lambda made: (made / "agrees").exists()):
            return ConvertedSiglip(opening)
    return original(cpu)


def _convert(original: Any, name: str, folder: Path) -> None:
    from fairseq_mmt.vision.siglip_conversion import convert, is_convertible, probes

    if not is_convertible(original):
        return
    announce(f"Converting {name} for CTranslate2. This is done once.")
    convert(original, folder)
    photos, texts = probes()
    own, wanted = (
        np.vstack([each.sentences(texts), *map(each.picture, photos)])
        for each in (ConvertedSiglip(lambda load: load(folder)), original)
    )
    if (_unit(own) * _unit(wanted)).sum(axis=1).min() >= _AGREES:
        (folder / "agrees").touch()


class ConvertedSiglip(Embedder):
    def __init__(self, opening: Callable[[Callable[[Path], Any]], Any]) -> None:
        """``opening`` calls a loader with the folder, and mends the folder if that fails."""
        self._opening = opening
        self._config, self._weights, self._layers = opening(_picture_tower)
        self._beside = ThreadPoolExecutor(1)
        super().__init__(f"{self._config['original']}-int8-{CONVERSION_VERSION}")

    @cached_property
    def _text_tower(self) -> tuple[Any, np.ndarray, Any]:
        """Is never loaded if every text's vector is stored."""
        return self._opening(_text_tower)

    def sentences(self, texts: Sequence[str]) -> np.ndarray:
        tokenizer, table, layers = self._text_tower
        ids = np.array([tokenizer.encode(text.lower()).ids for text in texts])
        positions = self._weights["positions"][: ids.shape[1]]
        batches = (table[ids[at : at + _BATCH]] + positions for at in range(0, len(ids), _BATCH))
        last = np.concatenate([_states(layers, each)[:, -1] for each in batches])
        return _unit(np.stack([self._linear("head", each) for each in last]))

    def _started(self, photo: Image.Image) -> Callable[[], np.ndarray]:
        """In a thread, so that the picture is looked at while its caption is translated."""
        own_copy = photo.resize((self._config["side"],) * 2, self._config["resample"])
        return self._beside.submit(self._picture, own_copy).result

    def _picture(self, photo: Image.Image) -> np.ndarray:
        """Of a photograph that has the model's size."""
        config, weights, levels = self._config, self._weights, np.asarray(photo, np.float32)
        pixels = (levels / 255 - np.float32(config["mean"])) / np.float32(config["deviation"])
        size = weights["embeddings.patch_embedding.weight"].shape[-1]
        count = len(pixels) // size
        grid = pixels[: count * size, : count * size].reshape(count, size, count, size, 3)
        patches = grid.transpose(0, 2, 4, 1, 3).reshape(count * count, -1)
        inputs = self._linear("embeddings.patch_embedding", patches)
        inputs += weights["embeddings.position_embedding.weight"]
        return config["scale"] * _unit(self._pooled(_states(self._layers, inputs[None])[0]))

    def _pooled(self, states: np.ndarray) -> np.ndarray:
        """One learnt query attends to the (patches, size) states, and an MLP follows."""
        weights, heads, size = self._weights, self._config["heads"], states.shape[1]
        matrices = weights["pooling.attention.in_proj_weight"].reshape(3, heads, -1, size)
        biases = weights["pooling.attention.in_proj_bias"].reshape(3, heads, -1)
        query = matrices[0] @ weights["pooling.probe"].ravel() + biases[0]  # (heads, size of one)
        # A key's bias is the same for every patch, and so changes no share.
        scores = np.einsum("hk,hkd->hd", query, matrices[1]) @ states.T / query.shape[1] ** 0.5
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        seen = shares / shares.sum(axis=1, keepdims=True) @ states
        read = np.einsum("hkd,hd->hk", matrices[2], seen) + biases[2]
        state = self._linear("pooling.attention.out_proj", read.ravel())
        normed = (state - state.mean()) / np.sqrt(state.var() + self._config["epsilon"])
        normed = normed * weights["pooling.layernorm.weight"] + weights["pooling.layernorm.bias"]
        inner = self._linear("pooling.mlp.fc1", normed)
        inner *= (1 + np.tanh((2 / np.pi) ** 0.5 * (inner + 0.044715 * inner**3))) / 2
        return state + self._linear("pooling.mlp.fc2", inner)

    def _linear(self, name: str, inputs: np.ndarray) -> np.ndarray:
        weight, bias = (self._weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return inputs @ weight.reshape(len(bias), -1).T + bias


def _picture_tower(folder: Path) -> tuple[Any, ...]:
    config = json.loads((folder / "config.json").read_bytes())
    _, threads = workers_and_threads()
    layers = ctranslate2.models.Wav2Vec2(str(folder / "picture"), intra_threads=threads)
    return config, load_file(folder / "ends.safetensors"), layers


def _text_tower(folder: Path) -> tuple[Any, ...]:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    table = np.load(folder / "tokens.npy", mmap_mode="r")
    return tokenizer, table, ctranslate2.models.Wav2Vec2(str(folder / "text"))


def _states(layers: Any, inputs: np.ndarray) -> np.ndarray:
    inputs = np.ascontiguousarray(inputs, np.float32)
    return np.array(layers.encode(ctranslate2.StorageView.from_array(inputs)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
