"""Networks that turn pixels into feature maps: timm's, transformers', and a small built-in one."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.transforms import Normalize
from torchvision.transforms.functional import to_tensor

from fairseq_mmt.common.downloads import cannot_load
from fairseq_mmt.common.errors import SetupError
from fairseq_mmt.vision.pretrained import load_pretrained

BUILTIN = "builtin"
_GRID_STRIDE = 16
Pooling = Literal["head", "mean"] | None
# What stands for the whole picture in each family of transformers. None: its class token.
_FAMILIES: dict[str, Pooling] = {
    **dict.fromkeys(("vit", "deit", "beit", "data2vec-vision", "vit_mae", "vit_msn")),
    **dict.fromkeys(("dinov2", "dinov2_with_registers", "dinov3_vit")),
    **dict.fromkeys(("clip_vision_model", "chinese_clip_vision_model")),
    "siglip_vision_model": "head",
    "ijepa": "mean",
}


class Maps(NamedTuple):
    """A network's outputs for B pictures."""

    grid: Tensor  # (B, C, height / 16, width / 16): a ResNet's third stage
    last: Tensor  # (B, F, h, w): the map that pool5 averages
    pooled: Tensor  # (B, F)
    patches: Tensor  # (B, P, F): a vision Transformer's tokens, or else the cells of ``last``


class FeatureNetwork(nn.Module):
    """Takes (B, 3, height, width) pixels from 0 to 1, and returns ``Maps``."""

    name: str
    pooling: Pooling = None

    def use_int8(self) -> bool:
        """Turns to int8 on a CPU, if that is known to give features as good. Says if it did."""
        return False


class ColourHistograms(FeatureNetwork):
    """The share of each of 64 colours in each cell. It has no weights, and suits drawings only."""

    name = BUILTIN
    _LEVELS = 4

    def forward(self, pixels: Tensor) -> Maps:
        coarse = functional.avg_pool2d(pixels.float(), 4)
        red, green, blue = (coarse * self._LEVELS).long().clamp(max=self._LEVELS - 1).unbind(1)
        colours = (red * self._LEVELS + green) * self._LEVELS + blue
        present = functional.one_hot(colours, self._LEVELS**3).permute(0, 3, 1, 2).float()
        shares = functional.avg_pool2d(present, _GRID_STRIDE // 4)
        # The root keeps a small patch of colour from vanishing beside the background.
        cells = shares.sqrt()
        return Maps(cells, cells, shares.mean(dim=(2, 3)).sqrt(), cells.flatten(2).mT)


class TimmNetwork(FeatureNetwork):
    def __init__(self, name: str) -> None:
        super().__init__()
        import timm

        self.name = name
        try:
            network: Any = timm.create_model(name, pretrained=True)
        except Exception as error:  # timm passes on whatever its download raised
            raise cannot_load(name, "--backbone", error) from None
        self.network = network
        if not hasattr(network, "forward_intermediates"):
            raise SetupError(f'timm gives no feature maps for "{name}". Choose another --backbone.')
        settings = timm.data.resolve_model_data_config(self.network)
        self.normalize = Normalize(settings["mean"], settings["std"])
        self._side = settings["input_size"][1:]
        self._fixed_size = network.pretrained_cfg.get("fixed_input_size", False)

    def forward(self, pixels: Tensor) -> Maps:
        cells = pixels.shape[-1] // _GRID_STRIDE
        if self._fixed_size:
            pixels = functional.interpolate(pixels, self._side, mode="bilinear", antialias=True)
        final, stages = self.network.forward_intermediates(self.normalize(pixels))
        # Of the stages nearest to the grid's size, the deepest.
        grid = min(reversed(stages), key=lambda stage: abs(stage.shape[-1] - cells))
        pooled = self.network.forward_head(final, pre_logits=True)
        patches = final if final.dim() == 3 else stages[-1].flatten(2).mT
        return Maps(grid, stages[-1], pooled, patches)


class TransformersNetwork(FeatureNetwork):
    """A plain vision Transformer."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        network = load_pretrained("AutoModel", name, "--backbone")
        self.network = getattr(network, "vision_model", network).float()
        self.network.pooler = None  # ViT's is not among its published weights, and so is random
        config = self.network.config
        if config.model_type not in _FAMILIES:
            raise SetupError(
                f'"{name}" is a {config.model_type}, and no plain vision Transformer that we know. '
                f"Give its name in timm, or one of these: {', '.join(_FAMILIES)}."
            )
        self.pooling = _FAMILIES[config.model_type]
        if self.pooling == "head" and not getattr(config, "vision_use_head", True):
            self.pooling = "mean"
        self.network.use_head = False  # SigLIP's, which ``forward`` calls itself
        config.mask_ratio = 0.0  # ViT-MAE would hide three quarters of the picture
        processor = load_pretrained("AutoImageProcessor", name, "--backbone")
        self.normalize = Normalize(processor.image_mean, processor.image_std)
        size = getattr(processor, "crop_size", None) or processor.size
        self._side = size.get("height") or size["shortest_edge"]
        self._int8_tokens: Callable[[Tensor], Tensor] | None = None

    def use_int8(self) -> bool:
        if self.network.config.model_type == "siglip_vision_model":
            from fairseq_mmt.vision.siglip_conversion import probe_pictures
            from fairseq_mmt.vision.siglip_tokens import int8_tokens

            probes = self._fitted(torch.stack([*map(to_tensor, probe_pictures())]))
            self._int8_tokens = int8_tokens(self.network, probes)
        return bool(self._int8_tokens)

    def _fitted(self, pixels: Tensor) -> Tensor:
        pixels = functional.interpolate(pixels, self._side, mode="bilinear", antialias=True)
        return self.normalize(pixels)

    def forward(self, pixels: Tensor) -> Maps:
        side, options = self._side // self.network.config.patch_size, {}
        if self.network.config.model_type == "vit_mae":  # it sorts its patches by this
            options["noise"] = torch.arange(side * side).to(pixels).expand(len(pixels), -1)
        if self._int8_tokens:
            tokens = self._int8_tokens(self._fitted(pixels))
        else:
            tokens = self.network(pixel_values=self._fitted(pixels), **options).last_hidden_state
        cells = tokens[:, -side * side :].mT.unflatten(-1, (side, side))
        if self.pooling == "head":
            # In any other layout, torch's attention copies its weights once for each token.
            by_position = tokens.transpose(0, 1).contiguous().transpose(0, 1)
            return Maps(cells, cells, self.network.head(by_position), tokens)
        return Maps(cells, cells, tokens.mean(dim=1) if self.pooling else tokens[:, 0], tokens)


def load_feature_network(name: str, device: torch.device) -> FeatureNetwork:
    is_timm = "/" not in name or name.startswith(("timm/", "hf-hub:", "hf_hub:", "local-dir:"))
    kind = TimmNetwork if is_timm else TransformersNetwork
    network = ColourHistograms() if name == BUILTIN else kind(name)
    return network.eval().requires_grad_(False).to(device)
