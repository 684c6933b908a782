"""Converts a SigLIP of transformers to ONNX graphs in int8."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from transformers.models.siglip import modeling_siglip as siglip

from fairseq_mmt.common.downloads import announce
from fairseq_mmt.vision.embedder import Embedder
from fairseq_mmt.vision.image_text import TransformersModel
from fairseq_mmt.vision.onnx_graph import Graph

_TEXTS = ("a dog", "eine Tasse (Tasse)", "bank: sloping land beside a body of water", "un château")


def probe_pictures() -> list[Image.Image]:
    """Blurs of three grains."""
    chance = np.random.default_rng(0)
    noise = (chance.integers(256, size=(side, side, 3), dtype=np.uint8) for side in (4, 16, 64))
    return [Image.fromarray(dots).resize((224, 224), Image.Resampling.BILINEAR) for dots in noise]


def probe_vectors(model: Embedder) -> np.ndarray:
    """The unit vectors of a few texts and pictures."""
    vectors = np.vstack([model.sentences(_TEXTS), *map(model.picture, probe_pictures())])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def is_convertible(model: TransformersModel) -> bool:
    network, processor = model.network, model.processor
    is_siglip = network.config.model_type == "siglip" and hasattr(network.vision_model, "head")
    return is_siglip and hasattr(processor.tokenizer, "backend_tokenizer")


def convert(model: TransformersModel, name: str, folder: Path) -> np.ndarray:
    """Fills ``folder``, and returns the original's ``probe_vectors``."""
    announce(f"Converting {name} for ONNX Runtime. This is done once.")
    network, tokenizer = model.network, model.processor.tokenizer
    with largest_outputs(network) as largest:
        vectors = probe_vectors(model)
    length = min(network.config.text_config.max_position_embeddings, 77)
    (folder / "picture.onnx").write_bytes(Tower(largest).of_pictures(model))
    (folder / "text.onnx").write_bytes(Tower(largest).of_texts(model, length))
    table = network.text_model.embeddings.token_embedding.weight
    np.save(folder / "tokens.npy", table.half().numpy())
    backend = tokenizer.backend_tokenizer
    backend.enable_truncation(length)
    backend.enable_padding(
        direction=tokenizer.padding_side, pad_id=tokenizer.pad_token_id, length=length
    )
    backend.save(str(folder / "tokenizer.json"), pretty=False)
    config = {
        "original": model.key,
        "side": network.config.vision_config.image_size,
        "resample": int(model.processor.image_processor.resample),
    }
    (folder / "config.json").write_text(json.dumps(config))
    return vectors


@contextmanager
def largest_outputs(network: nn.Module) -> Iterator[dict[nn.Module, Tensor]]:
    """Records each layer norm's largest output, by channel, while the network runs."""
    largest: dict[nn.Module, Tensor] = {}

    def record(norm: nn.Module, _: object, output: Tensor) -> None:
        by_channel = output.abs().flatten(0, -2).amax(dim=0)
        largest[norm] = by_channel.maximum(largest.get(norm, by_channel))

    with ExitStack() as hooks:
        for module in network.modules():
            if isinstance(module, nn.LayerNorm):
                hooks.enter_context(module.register_forward_hook(record))
        yield largest


class Tower(Graph):
    """Writes one graph, of one of SigLIP's two encoders. Its output is (batch, rows, size)."""

    def __init__(self, largest: Mapping[nn.Module, Tensor]) -> None:
        super().__init__()
        self._largest = largest

    def of_tokens(self, vision: Any) -> bytes:
        """From (batch, 3, side, side) normalised pixels to each patch's last state."""
        norm, side = vision.post_layernorm, vision.config.image_size
        states = self._patches(vision, "inputs"), norm.weight, norm.bias
        return self.finished(
            (3, side, side), self.add("LayerNormalization", *states, epsilon=norm.eps)
        )

    def of_pictures(self, model: TransformersModel) -> bytes:
        """From one picture's (1, side, side, 3) levels to its vector times the logits' scale."""
        add, vision, pixels = self.add, model.network.vision_model, model.processor.image_processor
        mean, deviation = 255 * np.array([pixels.image_mean, pixels.image_std], np.float32)
        states = add("Div", add("Sub", "inputs", mean), deviation)
        states = self._patches(vision, add("Transpose", states, perm=[0, 3, 1, 2]))
        # One learnt query attends to the patches, and an MLP follows.
        head, attention = vision.head, vision.head.attention
        query, *weights = attention.in_proj_weight.chunk(3)
        inputs = head.probe @ query.T, *self._normed(states, vision.post_layernorm, *weights)
        heads = attention.num_heads
        read = add("MultiHeadAttention", *inputs, attention.in_proj_bias, num_heads=heads)
        pooled = self._mlp(self._linear(read, attention.out_proj), head.layernorm, head.mlp)
        vector = add("Mul", add("LpNormalization", pooled), model.network.logit_scale.exp())
        return self.finished((vision.config.image_size, vision.config.image_size, 3), vector)

    def of_texts(self, model: TransformersModel, length: int) -> bytes:
        """From (batch, length, size) token embeddings to unit vectors."""
        text = model.network.text_model
        positions = text.embeddings.position_embedding.weight[:length]
        states = self.add("Add", "inputs", positions)
        for layer in text.encoder.layers:
            states = self._layer(states, layer, only_last=layer is text.encoder.layers[-1])
        (product,) = self._normed(states, text.final_layer_norm, text.head.weight)
        vectors = self.add("LpNormalization", self.add("Add", product, text.head.bias))
        return self.finished(positions.shape, vectors)

    def _patches(self, vision: Any, pixels: str) -> str:
        add, patches = self.add, vision.embeddings.patch_embedding
        states = add("Conv", pixels, patches.weight, patches.bias, strides=[*patches.stride])
        states = add("Transpose", add("Reshape", states, [0, 0, -1]), perm=[0, 2, 1])
        states = add("Add", states, vision.embeddings.position_embedding.weight)
        for layer in vision.encoder.layers:
            states = self._layer(states, layer)
        return states

    def _layer(self, states: str, layer: siglip.SiglipEncoderLayer, only_last: bool = False) -> str:
        """With ``only_last``, for the last position alone: a text is read there."""
        attention = layer.self_attn
        linears = attention.q_proj, attention.k_proj, attention.v_proj
        query, *keys = self._normed(states, layer.layer_norm1, *(part.weight for part in linears))
        if only_last:
            states, query = (self.add("Gather", rows, [-1], axis=1) for rows in (states, query))
        bias = torch.cat([part.bias for part in linears])
        read = self.add("MultiHeadAttention", query, *keys, bias, num_heads=attention.num_heads)
        states = self.add("Add", states, self._linear(read, attention.out_proj))
        return self._mlp(states, layer.layer_norm2, layer.mlp)

    def _mlp(self, states: str, norm: nn.LayerNorm, mlp: siglip.SiglipMLP) -> str:
        inner = self.add("FastGelu", *self._normed(states, norm, mlp.fc1.weight), mlp.fc1.bias)
        return self.add("Add", states, self._linear(inner, mlp.fc2))

    def _linear(self, states: str, linear: nn.Linear) -> str:
        return self.add("Add", *self.products(states, linear.weight), linear.bias)

    def _normed(self, states: str, norm: nn.LayerNorm, *weights: Tensor) -> list[str]:
        """A norm, then ``products``. They share a large channel's size (Xiao et al. 2023)."""
        shares = self._largest[norm] / torch.cat(weights).abs().amax(dim=0)
        shares = shares.sqrt().clamp(1e-2, 1e3)
        gain, bias = norm.weight / shares, norm.bias / shares
        normed = self.add("LayerNormalization", states, gain, bias, epsilon=norm.eps)
        return self.products(normed, *(weight * shares for weight in weights))
