"""Networks that turn pixels into feature maps: any of timm's, and a small built-in one."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.transforms import Normalize

from fairseq_mmt._errors import InputError
from fairseq_mmt._files import fingerprint

BUILTIN = "builtin"
_GRID_STRIDE = 16


class Maps(NamedTuple):
    """For B pictures."""

    grid: Tensor  # (B, C, height / 16, width / 16): a ResNet's third stage
    last: Tensor  # (B, F, h, w): the map that pool5 averages
    pooled: Tensor  # (B, F)


class Backbone(nn.Module):
    """Takes (B, 3, height, width) pixels from 0 to 1, and returns ``Maps``."""

    name: str

    def weights_fingerprint(self) -> str:
        weights = self.state_dict().values()
        return fingerprint(*(tensor.float().cpu().numpy().tobytes() for tensor in weights))


class ColourHistograms(Backbone):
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
        return Maps(shares.sqrt(), shares.sqrt(), shares.mean(dim=(2, 3)).sqrt())


class TimmBackbone(Backbone):
    def __init__(self, name: str) -> None:
        super().__init__()
        import timm

        self.name = name
        try:
            self.network = timm.create_model(name, pretrained=True)
        except Exception as error:  # timm passes on whatever its download raised
            reason = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise InputError(
                f'timm cannot load "{name}" ({reason}). Check --backbone and the connection to '
                "huggingface.co."
            ) from None
        if not hasattr(self.network, "forward_intermediates"):
            raise InputError(f'timm gives no feature maps for "{name}". Choose another --backbone.')
        settings = timm.data.resolve_model_data_config(self.network)
        self.normalize = Normalize(settings["mean"], settings["std"])
        self._side = settings["input_size"][1:]
        self._fixed_size = self.network.pretrained_cfg.get("fixed_input_size", False)

    def forward(self, pixels: Tensor) -> Maps:
        cells = pixels.shape[-1] // _GRID_STRIDE
        if self._fixed_size:
            pixels = functional.interpolate(pixels, self._side, mode="bilinear", antialias=True)
        final, stages = self.network.forward_intermediates(self.normalize(pixels))
        # Of the stages nearest to the grid's size, the deepest.
        grid = min(reversed(stages), key=lambda stage: abs(stage.shape[-1] - cells))
        return Maps(grid, stages[-1], self.network.forward_head(final, pre_logits=True))


def load_backbone(name: str, device: torch.device) -> Backbone:
    backbone = ColourHistograms() if name == BUILTIN else TimmBackbone(name)
    return backbone.eval().requires_grad_(False).to(device)
