"""fairseq's language-pair batches, with the declared inputs gathered beside them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from fairseq.data import BaseWrapperDataset, LanguagePairDataset, data_utils

from fairseq_mmt.data.hiding import Hiding
from fairseq_mmt.databin.stored.examples import Encoding, Example, encode, link_table
from fairseq_mmt.databin.stored.input_arrays import SplitTables
from fairseq_mmt.databin.stored.links import Links
from fairseq_mmt.models.inputs import TRUE_WORDS, Batch, Collate, Input, Rewrite, gather

Item = dict[str, Any]  # fairseq's, for one sentence


class MultimodalDataset(BaseWrapperDataset):
    """A split's text with its inputs. ``tables`` is None for ``fairseq-preprocess``'s data-bin.

    With ``with_links``, batches also hold the true links, and with ``with_true_words`` the words
    before hiding. ``seed`` is given in training.
    """

    def __init__(
        self,
        text: LanguagePairDataset,
        tables: SplitTables | None,
        inputs: Mapping[Input, SplitTables],
        hiding: Hiding,
        with_links: bool = False,
        references: list[str] | None = None,
        seed: int | None = None,
        with_true_words: bool = False,
    ) -> None:
        super().__init__(text)
        self._tables = tables
        self._inputs = inputs
        self._hiding = hiding
        self._with_links = with_links
        self._with_true_words = with_true_words
        self._references = references
        self._seed = seed
        self._epoch = 1
        self._is_plain = not (inputs or hiding or with_links)
        if not self._is_plain:
            # Opened now, so that an error is not raised inside a loader's process.
            _ = self._collates, self[0]

    @cached_property
    def _collates(self) -> dict[str, Collate]:
        return {input_.key: input_.open(tables) for input_, tables in self._inputs.items()}

    @cached_property
    def _rewrites(self) -> list[Rewrite]:
        text, words = self.dataset.src, (self.dataset.src_dict, self.dataset.tgt_dict)
        rewrites = (input_.rewriter(tables, text, words) for input_, tables in self._inputs.items())
        return [*filter(None, rewrites)]

    @cached_property
    def links(self) -> Links:
        assert self._tables is not None
        return self._tables.links()

    def __getstate__(self) -> dict[str, object]:
        """Leaves out memory maps, which pickle would copy. A loader's process maps them again."""
        return {k: v for k, v in vars(self).items() if k not in ("_collates", "_rewrites", "links")}

    def __getitem__(self, index: int) -> Item:
        if self._is_plain:
            return self.dataset[index]
        seed = (self._seed or 0, self._epoch, index)
        return self.item(self._hiding.apply(Example.of(self.links, index), seed), index)

    def item(self, example: Example, number: int) -> Item:
        """An example's tokens, also if it was changed. ``number`` becomes its id in a batch."""
        item = self.dataset[example.sentence]
        pieces = self.links.text.pieces_of(example.sentence)
        encoding = encode(example, item["source"].numpy(), pieces, self.dataset.src_dict.unk())
        for rewrite in self._rewrites:
            seed = (self._seed or 0, self._epoch, example.sentence, 1)  # not that of the hiding
            chance = None if self._seed is None else np.random.default_rng(seed)
            encoding = rewrite(encoding, chance)
        source = torch.from_numpy(encoding.tokens)
        return {**item, "id": number, "source": source, "encoding": encoding}

    def collater(self, samples: list[Item]) -> Batch:
        batch = self.dataset.collater(samples)
        if not batch:
            return batch
        numbers = batch["id"].tolist()  # fairseq has sorted the sentences by length
        if self._references is not None:
            batch["references"] = [self._references[number] for number in numbers]
        if self._is_plain:
            return batch
        by_number = {sample["id"]: sample["encoding"] for sample in samples}
        encodings = [by_number[number] for number in numbers]
        examples = [encoding.example for encoding in encodings]
        width = batch["net_input"]["src_tokens"].shape[1]
        batch["net_input"]["inputs"] = gather(self._collates, examples, width)
        if self._with_true_words:
            batch["net_input"]["inputs"][TRUE_WORDS] = self._true_words(encodings, width)
        if self._with_links:
            batch["links"] = {
                kind: torch.from_numpy(link_table(examples, width, kind))
                for kind in ("content", "head")
            }
        return batch

    def _true_words(self, encodings: list[Encoding], width: int) -> tuple[torch.Tensor, ...]:
        """The (B, P) stored tokens, and (B, N, P): which of them spell each token's word."""
        sentences = [encoding.example.sentence for encoding in encodings]
        stored = [self.dataset.src[sentence] for sentence in sentences]
        tokens = data_utils.collate_tokens(stored, self.dataset.src_dict.pad())
        same_word = np.zeros((len(tokens), width, tokens.shape[1]), bool)
        for row, sentence, encoding in zip(same_word, sentences, encodings, strict=True):
            words, counts = encoding.word_of_token, self.links.text.pieces_of(sentence)
            owners = words if counts is None else np.repeat(np.arange(len(counts)), counts)
            row[: len(words), : len(owners)] = words[:, None] == owners
        return tokens, torch.from_numpy(same_word)

    @property
    def can_reuse_epoch_itr_across_epochs(self) -> bool:
        return self._seed is None

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def ordered_indices(self) -> np.ndarray:
        """Sorted by length. With a seed, those of equal length are shuffled anew every epoch."""
        with data_utils.numpy_seed(self._seed, self._epoch):
            return self.dataset.ordered_indices()

    def num_tokens_vec(self, indices: np.ndarray) -> np.ndarray:
        return self.dataset.num_tokens_vec(indices)

    def filter_indices_by_size(self, indices: np.ndarray, max_sizes: object) -> tuple:
        return self.dataset.filter_indices_by_size(indices, max_sizes)
