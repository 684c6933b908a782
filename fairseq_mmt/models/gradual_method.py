"""Wraps a method for a pretrained backbone, so that at first it changes nothing."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.models.inputs import TRUE_WORDS
from fairseq_mmt.models.method import Grounded, Method, MethodConfig, Sizes
from fairseq_mmt.models.prefix import Embedded, Prefixed, check_memory
from fairseq_mmt.modules.gate import Gated
from fairseq_mmt.modules.gradual import Gain, PictureReader
from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory


class GradualMethod(Method):
    """Whatever ``method`` changes is added through a gain that starts at 0.

    It sees embeddings of length about 1 and states with values of about 1, as on our own backbones.
    A prefix comes in at once: even zeros would take a share of the attention.
    """

    def __init__(self, method: Method, sizes: Sizes, embedding_length: float) -> None:
        super().__init__(MethodConfig(), sizes)
        size, kind = sizes.embedding, type(method)
        self.method = method
        self.length: Tensor
        self.register_buffer("length", torch.tensor(embedding_length))
        self.embed_gain = Gain(size) if kind.embed is not Method.embed else None
        self.ground_gain = Gain(size) if kind.ground is not Method.ground else None
        is_resized = method.embedding_size != size
        self.fit = Linear(method.embedding_size, size) if is_resized else nn.Identity()
        if method.picture_memory:
            self.read_picture = PictureReader(size, method.picture_memory.size)

    def embed(self, embeddings: Tensor, inputs: Mapping[str, Memory]) -> Tensor | Gated | Prefixed:
        if self.embed_gain is None:
            return embeddings
        if names := inputs.get(TRUE_WORDS):
            inputs = {**inputs, TRUE_WORDS: Memory(names.states / self.length, names.mask)}
        before = embeddings / self.length
        states, prefix, gates, loss = Embedded.of(
            self.method.embed(before, inputs), before, self.method
        )
        change = self.fit(states) - before if states.shape == before.shape else self.fit(states)
        words = Gated(embeddings + self.length * self.embed_gain(change), gates, loss)
        if prefix is None:
            return words
        return Prefixed(Memory(self.length * self.fit(prefix.states), prefix.mask), words)

    def ground(self, words: Memory, inputs: Mapping[str, Memory]) -> Grounded:
        if self.ground_gain is None:
            return Grounded(words)
        length = torch.linalg.vector_norm(words.states.detach(), dim=-1, keepdim=True)
        scale = (length * words.states.shape[-1] ** -0.5).clamp(min=1e-4)
        before = words.states / scale
        after = self.method.ground(Memory(before, words.mask), inputs)
        name = f"{type(self.method).__name__}.ground"
        check_memory(after.words, f"the words of {name}", before.shape[-1])
        if after.words.mask.shape != words.mask.shape:
            raise InputError(
                f"on a pretrained backbone, {name} must return as many positions as it got. "
                "Return further ones as the picture, and mask those that it drops."
            )
        change = after.words.states - before
        if after.picture:
            change = change + self.read_picture(before, after.picture)
        if after.start is not None:
            change = change + after.start[:, None]
        result = Memory(words.states + scale * self.ground_gain(change), after.words.mask)
        return after._replace(words=result, picture=None, start=None)
