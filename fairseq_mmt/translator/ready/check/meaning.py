"""How near a translation's meaning is to its source's, by a multilingual sentence encoder."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_mmt.support.downloads import announce, cache_folder, from_hub, opened
from fairseq_mmt.support.files import file_state, fingerprint
from fairseq_mmt.translator.ready.settings import DOWNLOAD_SIZES

CONVERSION_VERSION = 1
# Those that the default model was trained on. In others, every translation would seem invented.
LANGUAGES = frozenset(
    str.split(
        "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt "
        "lv mk mn mr ms my nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"
    )
)
_PIECES = "sentencepiece.bpe.model"
_MAX_PIECES = 400


class MeaningModel:
    def __init__(self, name: str) -> None:
        key = fingerprint(CONVERSION_VERSION, file_state(Path(name).resolve()) or name)
        folder = cache_folder() / "similarity-models" / f"{Path(name).name[:60]}-{key}"
        self._pieces, self._encoder = opened(folder, lambda new: _convert(name, new), _load)

    def similarity(self, source: str, translation: str) -> float:
        """The cosine of their mean states."""
        pieces = self._pieces.encode([source, translation], out_type=str)
        tokens = [["<s>", *each[:_MAX_PIECES], "</s>"] for each in pieces]
        states = np.array(self._encoder.forward_batch(tokens).last_hidden_state)
        first, second = (own[: len(each)].mean(0) for own, each in zip(states, tokens, strict=True))
        return float(first @ second / np.linalg.norm(first) / np.linalg.norm(second))


def _load(folder: Path) -> tuple[Any, Any]:
    import ctranslate2
    import sentencepiece

    pieces = sentencepiece.SentencePieceProcessor(str(folder / _PIECES))
    return pieces, ctranslate2.Encoder(str(folder / "model"))


def _convert(name: str, folder: Path) -> None:
    import ctranslate2
    from huggingface_hub import snapshot_download

    def fetch(offline: bool) -> Path:
        files = ["config.json", "model.safetensors", "tokenizer*.json", "special_*.json", _PIECES]
        place = Path(
            name
            if Path(name).is_dir()
            else snapshot_download(name, allow_patterns=files, local_files_only=offline)
        )
        shutil.copyfile(place / _PIECES, folder / _PIECES)
        announce(f"Converting {name} for CTranslate2. This is done once.")
        converter = ctranslate2.converters.TransformersConverter(str(place))
        return converter.convert(str(folder / "model"), quantization="int8", force=True)

    from_hub(name, "--similarity-model", fetch, DOWNLOAD_SIZES.get(name, ""))
