"""Converts a SigLIP of transformers to what ``siglip.py`` runs."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2.specs import Wav2Vec2Spec, common_spec, model_spec
from ctranslate2.specs.transformer_spec import TransformerEncoderLayerSpec
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor, nn

from fairseq_mmt.vision.image_text import TransformersModel

# Without VNNI, a processor adds pairs of 8-bit products in 16 bits, which full weights overflow.
_LARGEST_WEIGHT = 63
_TEXTS = ("a dog", "eine Tasse (Tasse)", "bank: sloping land beside a body of water", "un château")


def probes() -> tuple[list[Image.Image], Sequence[str]]:
    """Blurs of three grains, and some texts. They show which channels have large values."""
    chance = np.random.default_rng(0)
    noise = (chance.integers(256, size=(side, side, 3), dtype=np.uint8) for side in (4, 16, 64))
    blurs = [Image.fromarray(each).resize((224, 224), Image.Resampling.BILINEAR) for each in noise]
    return blurs, _TEXTS


def is_convertible(model: TransformersModel) -> bool:
    network, processor = model.network, model.processor
    is_siglip = network.config.model_type == "siglip" and hasattr(network.vision_model, "head")
    return is_siglip and hasattr(processor.tokenizer, "backend_tokenizer")


@torch.no_grad()
def convert(model: TransformersModel, folder: Path) -> None:
    network, pictures = model.network, model.processor.image_processor
    vision, text = network.vision_model, network.text_model
    photos, texts = probes()
    largest = _largest_inputs(
        network, lambda: [model.sentences(texts), *map(model.picture, photos)]
    )
    _save_stack(vision.encoder.layers, vision.post_layernorm, largest, folder / "picture")
    _save_stack(text.encoder.layers, text.final_layer_norm, largest, folder / "text")
    parts = {"embeddings": vision.embeddings, "pooling": vision.head, "head": text.head}
    weights = nn.ModuleDict(parts).state_dict()
    weights["positions"] = text.embeddings.position_embedding.weight
    save_file(
        {name: each.contiguous() for name, each in weights.items()}, folder / "ends.safetensors"
    )
    np.save(folder / "tokens.npy", text.embeddings.token_embedding.weight.half().numpy())
    tokenizer, length = model.processor.tokenizer, min(len(weights["positions"]), 77)
    backend = tokenizer.backend_tokenizer
    backend.enable_truncation(length)
    backend.enable_padding(
        direction=tokenizer.padding_side, pad_id=tokenizer.pad_token_id, length=length
    )
    backend.save(str(folder / "tokenizer.json"), pretty=False)
    config = {
        "original": model.key,
        "side": network.config.vision_config.image_size,
        "heads": network.config.vision_config.num_attention_heads,
        "epsilon": vision.post_layernorm.eps,
        "scale": float(network.logit_scale.exp()),
        "resample": int(pictures.resample),
        "mean": pictures.image_mean,
        "deviation": pictures.image_std,
    }
    (folder / "config.json").write_text(json.dumps(config))


def _largest_inputs(network: nn.Module, run: Callable[[], object]) -> dict[nn.Module, Tensor]:
    """For each linear layer, by channel."""
    found: dict[nn.Module, Tensor] = {}

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        own = inputs[0].abs().flatten(0, -2).amax(dim=0)
        found[layer] = own.maximum(found.get(layer, own))

    layers = (each for each in network.modules() if isinstance(each, nn.Linear))
    hooks = [each.register_forward_pre_hook(note) for each in layers]
    run()
    for hook in hooks:
        hook.remove()
    return found


class _Stack(model_spec.LayerSpec):
    """With no layers for sound, CTranslate2's wav2vec 2.0 is a Transformer over given vectors."""

    def __init__(self, layers: int, heads: int) -> None:
        self.num_heads = np.int16(heads)
        self.layer_norm = common_spec.LayerNormSpec()
        self.layer = [TransformerEncoderLayerSpec() for _ in range(layers)]


def _save_stack(layers: Any, norm: Any, largest: dict[nn.Module, Tensor], folder: Path) -> None:
    heads = layers[0].self_attn.num_heads
    spec = Wav2Vec2Spec(1, len(layers), heads, vocab_size=1, return_hidden=True)
    spec.encoder = stack = _Stack(len(layers), heads)
    for own, layer in zip(stack.layer, layers, strict=True):
        attention, mlp, ours = layer.self_attn, layer.mlp, own.self_attention
        first = [attention.q_proj, attention.k_proj, attention.v_proj]
        _put_normed(ours.layer_norm, ours.linear[0], layer.layer_norm1, first, largest)
        _put_normed(own.ffn.layer_norm, own.ffn.linear_0, layer.layer_norm2, [mlp.fc1], largest)
        _put(ours.linear[1], attention.out_proj.weight, attention.out_proj.bias)
        _put(own.ffn.linear_1, mlp.fc2.weight, mlp.fc2.bias)
    stack.layer_norm.gamma, stack.layer_norm.beta = norm.weight, norm.bias
    spec.register_vocabulary(["none"])
    spec.config.add_attribute("layer_norm_epsilon", norm.eps)
    spec.validate()
    folder.mkdir()
    spec.save(str(folder))


def _put_normed(
    own_norm: Any, own: Any, norm: Any, layers: Sequence[Any], largest: dict[nn.Module, Tensor]
) -> None:
    """A large channel is shared between the input and the weight (Xiao et al. 2023)."""
    weight = torch.cat([each.weight for each in layers])
    shares = (largest[layers[0]] / weight.abs().amax(dim=0)).sqrt().clamp(1e-2, 1e3)
    own_norm.gamma, own_norm.beta = norm.weight / shares, norm.bias / shares
    _put(own, weight * shares, torch.cat([each.bias for each in layers]))


def _put(own: Any, weight: Tensor, bias: Tensor) -> None:
    scales = _LARGEST_WEIGHT / weight.abs().amax(dim=1).clamp(min=1e-8)
    own.weight = (weight * scales[:, None]).round().to(torch.int8)
    own.weight_scale, own.bias = scales, bias
