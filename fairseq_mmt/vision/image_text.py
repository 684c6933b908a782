"""A model such as SigLIP or CLIP, run by transformers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor

from fairseq_mmt.common.downloads import from_hub
from fairseq_mmt.common.files import file_state, fingerprint
from fairseq_mmt.common.precision import best_device, float32_by_default
from fairseq_mmt.vision.embedder import Embedder
from fairseq_mmt.vision.pretrained import auto_load

# Version 1 may hold wrong vectors, if a program had changed torch's default dtype.
EMBEDDINGS_VERSION = 2
# Their text is read at its last position, so it must be padded as it was in training.
_PADDED = ("siglip", "siglip2")
_BATCH = 8


class TransformersModel(Embedder):
    def __init__(
        self, name: str, cpu: bool, download_size: str = "", flag: str = "--image-text-model"
    ) -> None:
        @float32_by_default()
        def load(offline: bool) -> tuple[Any, Any]:
            network = auto_load("AutoModel", name, offline)
            parts = ("get_text_features", "get_image_features", "logit_scale")
            if not all(hasattr(network, part) for part in parts):
                raise ValueError(f"it is a {network.config.model_type}, not like CLIP or SigLIP")
            return network, auto_load("AutoProcessor", name, offline)

        network, self.processor = from_hub(name, flag, load, download_size)
        self._device = best_device(cpu)
        self.network = network.float().eval().requires_grad_(False).to(self._device)
        self._scale = float(network.logit_scale.exp())
        # The folder of a published model is named for its revision.
        config = transformers.utils.cached_file(name, "config.json", local_files_only=True)
        identity = file_state(Path(str(config)).parent.resolve())
        super().__init__(f"{Path(name).name[:60]}-{fingerprint(EMBEDDINGS_VERSION, identity)}")

    @torch.inference_mode()
    def _picture(self, photo: Image.Image) -> np.ndarray:
        pixels = self.processor.image_processor(photo, return_tensors="pt")
        with self._without_autocast():
            features = self.network.get_image_features(**pixels.to(self._device).to(torch.float32))
        return self._scale * _unit(features)[0]

    @torch.inference_mode()
    def sentences(self, texts: Sequence[str]) -> np.ndarray:
        config, vectors = self.network.config, []
        for start in range(0, len(texts), _BATCH):
            tokens = self.processor.tokenizer(
                [text.lower() for text in texts[start : start + _BATCH]],
                padding="max_length" if config.model_type in _PADDED else True,
                truncation=True,
                max_length=min(config.text_config.max_position_embeddings, 77),
                return_tensors="pt",
            ).to(self._device)
            mask = None if config.model_type in _PADDED else tokens.get("attention_mask")
            with self._without_autocast():
                vectors.append(_unit(self.network.get_text_features(tokens.input_ids, mask)))
        return np.concatenate(vectors)

    def _without_autocast(self) -> torch.autocast:
        """A host program's autocast would change the stored word vectors, which others read."""
        return torch.autocast(self._device.type, enabled=False)


def _unit(features: "Tensor | transformers.utils.ModelOutput") -> np.ndarray:
    # transformers 4 gives the tensor alone.
    pooled = features if isinstance(features, Tensor) else features["pooler_output"]
    return torch.nn.functional.normalize(pooled, dim=-1).cpu().numpy()
