"""From pictures and boxes to pool5 vectors, the 14x14 grid and the whole picture's vector."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional
from torchvision.ops import roi_align

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.precision import autocast, best_device, uses_bf16
from fairseq_mmt.common.sentence import Box
from fairseq_mmt.vision.feature_networks import Maps, load_feature_network
from fairseq_mmt.vision.identity import NetworkIdentity
from fairseq_mmt.vision.pretrained import WeightFingerprints

SIDE = 224
GRID_SIDE = 14
# On a CPU, small batches stay in the cache and are the fastest.
_BATCH = {"cpu": 8, "cuda": 64}


class Picture(NamedTuple):
    image: Image.Image
    boxes: Sequence[Box]  # in the image's own pixels


class Pixels(NamedTuple):
    """The network's input for one picture. It is small, so a whole part fits in memory."""

    whole: np.ndarray  # (224, 224, 3)
    crops: list[np.ndarray]
    boxes: list[Box]  # in the pixels of ``whole``


class Extractor:
    """``region_mode`` is ``crop``, a pass per box as in the paper, or ``roi``, one per picture.

    With an ``autocast`` of None or ``auto``, SigLIP on a CPU runs in int8.
    """

    def __init__(
        self,
        network: str,
        region_mode: Literal["crop", "roi"] = "crop",
        crop_size: int = SIDE,
        autocast: str | None = "off",
        cpu: bool = False,
    ) -> None:
        self._device = best_device(cpu)
        self._network = load_feature_network(network, self._device)
        self.fingerprints = WeightFingerprints(self._network)
        self._weights = self.fingerprints.ordered
        may_round = autocast in (None, "auto") and self._device.type == "cpu"
        is_int8 = may_round and self._network.use_int8()
        self._network.to(memory_format=torch.channels_last)
        self._region_mode, self._crop_size = region_mode, crop_size
        self._autocast = "off" if is_int8 or not autocast else autocast
        exact = "int8" if is_int8 else "fp32"
        self.precision = "bf16" if uses_bf16(self._autocast, self._device) else exact

    def identity(self, kind: str) -> NetworkIdentity:
        mode = self._region_mode if kind == "regions" else None
        return NetworkIdentity(
            name=self._network.name,
            weights=self._weights,
            region_mode=mode,
            crop_size=self._crop_size if mode == "crop" else None,
            pooling=self._network.pooling if kind == "pooled" or mode == "crop" else None,
        )

    def go_by(self, weights: str | None, unordered: str | None) -> bool:
        """Adopts a recorded fingerprint if it is this network's, and returns whether it is."""
        if weights and self.fingerprints.matches(weights, unordered):
            self._weights = weights
            return True
        return False

    def pool_by_first_token(self) -> None:
        """Pools by the first token, as some models were trained, though it is no class token."""
        self._network.pooling = None

    def shape(self, kind: str) -> tuple[int, ...]:
        return self._blank_features[kind].shape[1:]

    @cached_property
    def _blank_features(self) -> dict[str, np.ndarray]:
        kinds = ("regions", "grid", "pooled", "patches")
        blank = Picture(Image.new("RGB", (SIDE, SIDE)), [Box(0, 0, SIDE, SIDE)])
        return self.features([self.inputs(blank, kinds)], kinds)

    def inputs(self, picture: Picture, kinds: Collection[str]) -> Pixels:
        image = picture.image

        def squashed(box: Box, side: int) -> np.ndarray:
            # Scaling a box to the file's size can leave it a rounding error past the edge.
            inside = (box.x0, box.y0, min(box.x1, image.width), min(box.y1, image.height))
            return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR, inside))

        cropped = "regions" in kinds and self._region_mode == "crop"
        return Pixels(
            whole=squashed(Box(0, 0, *image.size), SIDE),
            crops=[squashed(box, self._crop_size) for box in picture.boxes] if cropped else [],
            boxes=[box.scaled(image.size, (SIDE, SIDE)) for box in picture.boxes],
        )

    @torch.inference_mode()
    def features(self, inputs: Sequence[Pixels], kinds: Collection[str]) -> dict[str, np.ndarray]:
        """Each kind as (pictures or boxes, positions, channels), in float16."""
        by_kind: dict[str, Tensor] = {}
        by_roi = "regions" in kinds and self._region_mode == "roi"
        if by_roi or set(kinds) - {"regions"}:
            maps = self._run([pixels.whole for pixels in inputs])
            by_kind["pooled"] = maps.pooled[:, None]
            by_kind["patches"] = maps.patches
            if "grid" in kinds:
                by_kind["grid"] = functional.adaptive_avg_pool2d(maps.grid, GRID_SIDE).flatten(2).mT
            if by_roi:
                boxes = [maps.last.new_tensor(pixels.boxes).reshape(-1, 4) for pixels in inputs]
                scale = maps.last.shape[-1] / SIDE
                by_kind["regions"] = (
                    roi_align(maps.last, boxes, 1, scale, aligned=True).flatten(2).mT
                )
        if "regions" in kinds and not by_roi:
            crops = [crop for pixels in inputs for crop in pixels.crops]
            by_kind["regions"] = self._run(crops).pooled[:, None] if crops else torch.empty(0, 1, 0)
        features = {kind: by_kind[kind].half().cpu().numpy() for kind in kinds}
        if not all(np.isfinite(values).all() for values in features.values()):
            raise InputError(
                f"{self._network.name} gives features that float16 cannot hold. "
                "Choose another --backbone."
            )
        return features

    def _run(self, images: Sequence[np.ndarray]) -> Maps:
        outputs = []
        for batch in torch.from_numpy(np.stack(images)).split(_BATCH[self._device.type]):
            pixels = batch.to(self._device).permute(0, 3, 1, 2).float() / 255
            with autocast(self._autocast, self._device):
                outputs.append(self._network(pixels))
        return Maps(*(torch.cat(parts).float() for parts in zip(*outputs, strict=True)))
