"""A BERT or XLM-RoBERTa sentence encoder in CTranslate2. Converting it needs no torch."""

import ctypes
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from fairseq_mmt.common.threads import workers_and_threads

if TYPE_CHECKING:
    from ctranslate2 import Encoder

FILES = ("config.json", "model.safetensors", "tokenizer.json", "sentencepiece.bpe.model")
_MAX_PIECES, _BATCH_PIECES = 400, 512
_UNUSED_POSITIONS = {"bert": 0, "xlm-roberta": 2}
_NETWORKS: "WeakKeyDictionary[SentenceEncoder, Encoder]" = WeakKeyDictionary()


def _abandon_networks() -> None:
    """Leaks the networks in a fork. It lacks their threads, so freeing one would hang."""
    while _NETWORKS:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(_NETWORKS.popitem()[1]))


os.register_at_fork(after_in_child=_abandon_networks)


class SentenceEncoder:
    """Opens a folder that ``convert`` wrote."""

    def __init__(self, folder: Path) -> None:
        import sentencepiece

        self._folder = folder
        self._splitter = sentencepiece.SentencePieceProcessor(str(folder / FILES[-1]))
        self._network()

    def _network(self) -> "Encoder":
        from ctranslate2 import Encoder

        if self not in _NETWORKS:
            threads = workers_and_threads()[1]
            _NETWORKS[self] = Encoder(str(self._folder / "model"), intra_threads=threads)
        return _NETWORKS[self]

    def pieces(self, text: str) -> list[str]:
        return ["<s>", *self._splitter.encode(text, out_type=str)[:_MAX_PIECES], "</s>"]

    def states(self, texts: Sequence[str]) -> list[np.ndarray]:
        """For each text, a row for each of its ``pieces``.

        A batch has texts of one length. With padding, int8 would make each depend on the others.
        """
        pieces = [*map(self.pieces, texts)]
        states: dict[int, np.ndarray] = {}
        lengths = np.array([*map(len, pieces)])
        for length in {*lengths}:
            (same,) = np.nonzero(lengths == length)
            for batch in np.array_split(same, -(-len(same) * length // _BATCH_PIECES)):
                output = self._network().forward_batch([pieces[at] for at in batch])
                states.update(zip(batch, np.array(output.last_hidden_state), strict=True))
        return [states[at] for at in range(len(texts))]


def convert(source: Path, folder: Path) -> None:
    """Writes an int8 encoder into ``folder``, from the ``FILES`` of transformers in ``source``."""
    from ctranslate2 import specs
    from ctranslate2.specs import common_spec
    from safetensors.numpy import load_file

    config = json.loads((source / "config.json").read_bytes())
    if config["model_type"] not in _UNUSED_POSITIONS:
        raise ValueError(f"it is a {config['model_type']}, not a BERT or an XLM-RoBERTa")
    shutil.copyfile(source / FILES[-1], folder / FILES[-1])
    weights = {
        name.removeprefix("bert.").removeprefix("roberta."): values
        for name, values in load_file(source / "model.safetensors").items()
    }

    def put_norm(norm: common_spec.LayerNormSpec, name: str) -> None:
        norm.gamma, norm.beta = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))

    def put_linear(linear: common_spec.LinearSpec, *names: str) -> None:
        linear.weight, linear.bias = (
            np.concatenate([weights[f"{name}.{part}"] for name in names])
            for part in ("weight", "bias")
        )

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=common_spec.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    for embedding, name in zip(encoder.embeddings, ("word", "token_type"), strict=True):
        embedding.weight = weights[f"embeddings.{name}_embeddings.weight"]
    positions = weights["embeddings.position_embeddings.weight"]
    encoder.position_encodings.encodings = positions[_UNUSED_POSITIONS[config["model_type"]] :]
    put_norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        name, attention = f"encoder.layer.{number}", layer.self_attention
        inputs = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        put_linear(attention.linear[0], *inputs)
        put_linear(attention.linear[1], f"{name}.attention.output.dense")
        put_norm(attention.layer_norm, f"{name}.attention.output")
        put_linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        put_linear(layer.ffn.linear_1, f"{name}.output.dense")
        put_norm(layer.ffn.layer_norm, f"{name}.output")
    scored_pieces = json.loads((source / "tokenizer.json").read_bytes())["model"]["vocab"]
    pieces = [piece for piece, _ in scored_pieces]
    unused = range(len(pieces), len(encoder.embeddings[0].weight))
    spec = specs.TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary([*pieces, *(f"<unused_{row}>" for row in unused)])
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.validate()
    spec.optimize(quantization="int8")
    (folder / "model").mkdir()
    spec.save(str(folder / "model"))
