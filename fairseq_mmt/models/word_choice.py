"""WordChoice: a word reads its own boxes and the whole picture, and chooses its translation.

The choice has a loss of its own, on the words that the picture's describers used. In training the
decoder is handed the translation that its target has, and so learns to write what it is handed.
The choice also moves the output scores directly, as in Nguyen and Chiang (2018).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.stored.choice_lexicon import ABSENT
from fairseq_mmt.databin.stored.input_arrays import SplitTables
from fairseq_mmt.models.choice_inputs import ChoiceLabels, ChoiceTable, OpenWords
from fairseq_mmt.models.inputs import HeadLinks, Input, PooledFeatures, RegionFeatures
from fairseq_mmt.models.method import Grounded, Method, MethodConfig, Sizes, feature_dropout
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.memory import Memory, normalized

_POINTER_SIZE = 64
# These weights start at 0 and few sentences train each, so a factor sets how fast they learn.
_EMBEDDING_PACE, _TEXT_PACE, _PICTURE_PACE = 4.0, 4.0, 10.0
_PUSH = 8.0  # in nats, at the start, between the chosen translation and its rivals
_RARE = 20  # photographs. Far fewer say too little for their translation to be favoured


@dataclass
class WordChoiceConfig(MethodConfig):
    choice_table: str = flag("", "filled in from the data-bin: do not set it")
    choice_weight: float = flag(1.0, "of the choice's own loss")
    choice_dropout: float = flag(0.2, "in training, the share of words that are handed no choice")
    rare_weight: float = flag(
        0.75, "0 chooses the likeliest translation, and 1 takes all as equally common"
    )


class _Standardized(nn.Module):
    """Standardises each channel by its mean and deviation over all of training."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.seen = nn.BatchNorm1d(size, momentum=None, affine=False)
        self.dropout = nn.Dropout(feature_dropout(None, 0.3, size))

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        """(P, size) in and out, with zeros where there are none."""
        features, norm = normalized(features), self.seen
        assert norm.running_mean is not None and norm.running_var is not None
        if self.training and present.sum() > 1:
            norm(features[present].to(norm.running_mean.dtype))
        standard = (features - norm.running_mean) / (norm.running_var + 0.01).sqrt()
        return self.dropout(standard.to(norm.running_mean.dtype)) * present[:, None]


@register_method("word_choice")
class WordChoice(Method):
    """For P open words in a batch, each with up to C translations."""

    config = WordChoiceConfig
    parts: Tensor  # (words, C, 2): a translation's number, and that of its last two letters
    shares: Tensor  # (words, C), the log of each one's share of the labels, or minus infinity
    smoothed: Tensor  # (words, C), the same with ``_RARE`` added to each count
    pieces: Tensor  # (words, C, pieces), of the target dictionary, padded with 0

    @classmethod
    def fit_config(cls, cfg: WordChoiceConfig, tables: SplitTables) -> None:
        cfg.choice_table = ChoiceTable.of(tables).model_dump_json()

    @classmethod
    def inputs(cls, cfg: WordChoiceConfig) -> dict[str, Input]:
        pictures = {"regions": RegionFeatures(), "picture": PooledFeatures(), "links": HeadLinks()}
        return {"words": OpenWords(cfg.choice_table), **pictures}

    @classmethod
    def training_inputs(cls, cfg: WordChoiceConfig) -> dict[str, Input]:
        return {"labels": ChoiceLabels()}

    def __init__(self, cfg: WordChoiceConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        if not (0 <= cfg.choice_dropout <= 1 and 0 <= cfg.rare_weight <= 1):
            raise InputError("--choice-dropout and --rare-weight must be from 0 to 1.")
        self.choice_weight, self.choice_dropout = cfg.choice_weight, cfg.choice_dropout
        self.rare_weight = cfg.rare_weight
        parts, counts, pieces = ChoiceTable.model_validate_json(cfg.choice_table).tensors()
        shares, smoothed = (
            (table / table.sum(dim=1, keepdim=True)).log()
            for table in (counts, counts + _RARE * (counts > 0))
        )
        tables = {"parts": parts, "shares": shares, "smoothed": smoothed, "pieces": pieces}
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)
        (words, most), part_count = counts.shape, int(parts.max()) + 1
        self.standardize_box = _Standardized(sizes.inputs["regions"])
        self.standardize_picture = _Standardized(sizes.inputs["picture"])
        # Words share a translation's weights, and "Spielerin" shares with "Tänzerin" its ending's.
        visual_size = sizes.inputs["regions"] + sizes.inputs["picture"]
        self.from_picture = nn.Parameter(torch.zeros(part_count, 1, visual_size))
        # The last row of a word says whether it is translated by any of its translations.
        self.from_text = nn.Parameter(torch.zeros(words, most + 1, sizes.word_state))
        self.embeddings = nn.Parameter(torch.zeros(part_count, 1, sizes.word_state))
        self.query = nn.Linear(sizes.output, _POINTER_SIZE)
        self.key = nn.Linear(sizes.word_state, _POINTER_SIZE)
        self.push = nn.Parameter(torch.zeros(()))

    def ground(self, words: Memory, inputs: Mapping[str, Memory]) -> Grounded:
        where = inputs["words"].mask.nonzero(as_tuple=True)  # (P,) sentences and (P,) positions
        word = inputs["words"].states[where][:, 0]
        states = _unit_scale(words.states[where])
        text = torch.einsum("pcd,pd->pc", self.from_text[word], states).float()
        text, applies = (_TEXT_PACE * states.shape[1] ** -0.5 * text).split(self.parts.shape[1], 1)
        applies = applies[:, 0] + 2  # most open words are translated by one of their translations
        visual, has_picture = self._seen(inputs, where)
        weights = self.from_picture[self.parts[word]].sum(dim=(2, 3))  # (P, C, seen)
        picture = torch.einsum("pcf,pf->pc", weights, visual).float() * visual.shape[1] ** -0.5
        scores = self.shares[word] + text + _PICTURE_PACE * picture

        loss = None
        if self.training:
            choice, labels = inputs["labels"].states[where].unbind(dim=1)
            loss = functional.cross_entropy(scores, labels, ignore_index=ABSENT, reduction="sum")
            is_written = (choice != ABSENT).float()
            loss = loss + functional.binary_cross_entropy_with_logits(
                applies, is_written, reduction="sum"
            )
            is_handed = (choice >= 0) & (torch.rand_like(applies) >= self.choice_dropout)
        else:
            favoured = scores - self.rare_weight * self.smoothed[word].nan_to_num(neginf=0)
            choice, is_handed = favoured.argmax(dim=1), has_picture & (applies > 0)

        where = where[0][is_handed], where[1][is_handed]
        word, choice = word[is_handed], choice[is_handed]
        embedded = _EMBEDDING_PACE * self.embeddings[self.parts[word, choice]].sum(dim=(1, 2))
        told = words.states.index_put(where, embedded.to(words.states.dtype), accumulate=True)
        return Grounded(
            Memory(told, words.mask),
            loss=None if loss is None else self.choice_weight * loss,
            steer=partial(self._steer, self.key(_unit_scale(told)), where, word, choice),
        )

    def _seen(
        self, inputs: Mapping[str, Memory], where: tuple[Tensor, ...]
    ) -> tuple[Tensor, Tensor]:
        """(P, seen): the mean of a word's boxes, and its picture. Also (P,): which have one."""
        (regions, has_region), (picture, has_picture) = inputs["regions"], inputs["picture"]
        linked = inputs["links"].states[where] & has_region[where[0]]  # (P, M)
        boxes = (normalized(regions[where[0]]) * linked[..., None]).sum(dim=1)
        has_picture = has_picture[where[0], 0]
        whole = self.standardize_picture(picture[where[0], 0], has_picture)
        return torch.cat([self.standardize_box(boxes, linked.any(dim=1)), whole], 1), has_picture

    def _steer(
        self,
        keys: Tensor,
        where: tuple[Tensor, Tensor],
        word: Tensor,
        choice: Tensor,
        features: Tensor,
        sentences: Tensor,
        output_matrix: Tensor,
    ) -> Tensor:
        """When a step points at an open word, its choice's score rises and its rivals' fall."""
        pieces = self.pieces[word]  # (P, C, pieces)
        real = (pieces > 0).float()
        vectors = (output_matrix.detach()[pieces].float() * real[..., None]).sum(dim=2)
        vectors = vectors / real.sum(dim=2, keepdim=True).clamp(min=1)  # (P, C, e)
        target = vectors[torch.arange(len(choice)), choice]
        rival_count = real[..., 0].sum(dim=1, keepdim=True) - 1
        towards = target - (vectors.sum(dim=1) - target) / rival_count
        # Adding this to the features widens the gap between those scores by 1.
        towards = towards / towards.square().sum(dim=1, keepdim=True).clamp(min=1e-6)
        values = towards.new_zeros(*keys.shape[:2], towards.shape[1]).index_put(where, towards)
        is_open = torch.zeros_like(values[..., 0], dtype=torch.bool)
        is_open[where] = True

        pointing = self.query(_unit_scale(features)) @ keys[sentences].mT * _POINTER_SIZE**-0.5
        pointing = pointing.float().masked_fill(~is_open[sentences, None], -torch.inf)  # (R, T, N)
        # A further column stands for none of them.
        weights = functional.pad(pointing, (0, 1), value=2.0).softmax(dim=-1)[..., :-1]
        change = _PUSH * (1 + self.push) * (weights @ values[sentences])
        return features + change.to(features.dtype)


def _unit_scale(states: Tensor) -> Tensor:
    """States with a mean square of 1, since each backbone's have a scale of their own."""
    return functional.layer_norm(states, states.shape[-1:])
