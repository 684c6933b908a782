"""The decoder's recurrence: a GRU, attention, and a second GRU that takes the context in."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from fairseq_mmt.kernels.native import runs_natively
from fairseq_mmt.kernels.recurrence import compiled_decoder
from fairseq_mmt.modules.attention import AdditiveAttention, Projected
from fairseq_mmt.modules.gru import gru_update
from fairseq_mmt.modules.hierarchical_attention import HierarchicalAttention
from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory


class PictureMemory(NamedTuple):
    """The size and kind of the picture's memory, which the decoder attends to beside the words."""

    size: int
    # One vector for the whole sentence is a context already, and needs no attention.
    is_single_vector: bool = False


class Decoded(NamedTuple):
    """For R rows, T steps and N source words."""

    states: Tensor  # (R, T, H)
    word_weights: Tensor  # (R, T, N)
    picture_weights: Tensor | None  # (R, T), of Eq. 5


class _Cell(nn.Module):
    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.input = Linear(input_size, 3 * size)
        self.state = Linear(size, 3 * size)


class _SingleContext(nn.Module):
    """Stands in for attention over a memory of one vector."""

    def __init__(self, memory_size: int, size: int) -> None:
        super().__init__()
        self.value = Linear(memory_size, size, bias=False)

    def project(self, memory: Memory) -> Projected:
        values = self.value(memory.states)
        return Projected(values, values, memory.mask)

    def matrices(self) -> tuple[Tensor, Tensor]:
        size, weight = self.value.out_features, self.value.weight
        return weight.new_zeros(size), weight.new_zeros(size, size)

    def reader(self, memory: Projected) -> Callable[[Tensor], tuple[Tensor, None]]:
        context = memory.values[:, 0]
        return lambda states: (context.repeat_interleave(len(states) // len(context), 0), None)


class ConditionalGru(nn.Module):
    def __init__(
        self, embed_size: int, word_size: int, size: int, picture: PictureMemory | None = None
    ) -> None:
        super().__init__()
        self.size = size
        self.first = _Cell(embed_size, size)
        self.second = _Cell(size, size)
        self.word_attention = AdditiveAttention(word_size, size, size)
        if picture:
            self.picture_attention = (
                _SingleContext(picture.size, size)
                if picture.is_single_vector
                else AdditiveAttention(picture.size, size, size)
            )
            self.hierarchy = HierarchicalAttention(size)

    def project(self, words: Memory, picture: Memory | None) -> list[Projected]:
        memories = [self.word_attention.project(words)]
        return [*memories, self.picture_attention.project(picture)] if picture else memories

    def forward(
        self,
        embeddings: Tensor,
        memories: list[Projected],
        state: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Decoded:
        """(R, T, e) embeddings. In a search, each sentence has several rows, side by side.

        With an (R, T) mask, the steps after a row's last may be left as zeros.
        """
        has_beams = len(embeddings) != len(memories[0].mask)
        if mask is not None and not has_beams and runs_natively(self.first.state.weight):
            return self._compiled(embeddings, memories, state, mask)
        from_embeddings = self.first.input(embeddings.transpose(0, 1))
        first_state, second_state = self.first.state.repeated(), self.second.state.repeated()
        second_input = self.second.input.repeated()
        read_words = self.word_attention.reader(memories[0])
        if has_picture := len(memories) > 1:
            read_picture = self.picture_attention.reader(memories[1])
            present = _present(memories)
            mix = self.hierarchy.mixer(
                present.repeat_interleave(len(embeddings) // len(present), 0)
            )

        if state is None:
            state = from_embeddings.new_zeros(len(embeddings), self.size)
        states, all_weights, on_picture = [], [], []
        for from_embedding in from_embeddings.unbind():
            state = gru_update(from_embedding, first_state(state), state)
            context, weights = read_words(state)
            if has_picture:
                context, shares = mix(state, torch.stack([context, read_picture(state)[0]], dim=1))
                on_picture.append(shares[:, 1].detach())
            state = gru_update(second_input(context), second_state(state), state)
            states.append(state)
            all_weights.append(weights.detach())
        return Decoded(
            torch.stack(states, dim=1),
            torch.stack(all_weights, dim=1),
            torch.stack(on_picture, dim=1) if has_picture else None,
        )

    def _compiled(
        self, embeddings: Tensor, memories: list[Projected], state: Tensor | None, mask: Tensor
    ) -> Decoded:
        attentions = [(*memories[0], *self.word_attention.matrices())]
        if len(memories) > 1:
            mixing = self.hierarchy.score.weight[0], self.hierarchy.query.weight
            attentions.append((*memories[1], *self.picture_attention.matrices()))
            nothing = embeddings.new_empty(0)
            attentions.append((nothing, nothing, _present(memories), *mixing))
        cells = self.first.input, self.first.state, self.second.input, self.second.state
        start = embeddings.new_zeros(len(mask), self.size) if state is None else state
        states, weights, *shares = compiled_decoder(cells, attentions, embeddings, mask, start)
        return Decoded(states, weights, shares[0][..., 1] if shares else None)


def _present(memories: list[Projected]) -> Tensor:
    """(B, memories): which of them each sentence has."""
    return torch.stack([memory.mask.any(dim=1) for memory in memories], dim=1)
