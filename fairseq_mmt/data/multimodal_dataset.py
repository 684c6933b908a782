"""fairseq's language-pair batches, with the declared inputs gathered beside them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from fairseq.data import BaseWrapperDataset, LanguagePairDataset, data_utils

from fairseq_mmt.data.examples import Examples, link_table
from fairseq_mmt.data.inputs import Collate, Input, Source


class MultimodalDataset(BaseWrapperDataset):
    """``inputs`` gives each input's source. With ``links``, batches also hold the true links."""

    def __init__(
        self,
        text: LanguagePairDataset,
        split: str,
        inputs: Mapping[Input, Source],
        links: Source | None = None,
        references: list[str] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(text)
        self._split = split
        self._inputs = inputs
        self._links = links
        self._references = references
        self._seed = seed
        self._epoch = 1
        # Opened now, so that an error is not raised inside a loader's process.
        self._collates, self._examples  # noqa: B018

    @cached_property
    def _collates(self) -> dict[str, Collate]:
        return {each.key: each.open(source, self._split) for each, source in self._inputs.items()}

    @cached_property
    def _examples(self) -> Examples | None:
        source = next(iter(self._inputs.values()), self._links)
        return None if source is None else Examples(source.databin, source.link_set, self._split)

    def __getstate__(self) -> dict[str, Any]:
        """A loader's process maps the files again. Pickling a map would copy all of it."""
        return {k: v for k, v in vars(self).items() if k not in ("_collates", "_examples")}

    def collater(self, samples: list[dict[str, Any]]) -> dict[str, Any]:
        batch = self.dataset.collater(samples)
        if not batch:
            return batch
        indices = batch["id"].tolist()  # fairseq has sorted the sentences by length
        batch["net_input"]["inputs"] = inputs = {}
        if self._references is not None:
            batch["references"] = [self._references[index] for index in indices]
        if self._examples is None:
            return batch
        examples = [self._examples[index] for index in indices]
        width = batch["net_input"]["src_tokens"].shape[1]
        for key, collate in self._collates.items():
            inputs[key] = tuple(map(torch.from_numpy, collate(examples, width)))
        if self._links:
            batch["links"] = {
                kind: torch.from_numpy(link_table(examples, width, kind))
                for kind in ("content", "head")
            }
        return batch

    @property
    def can_reuse_epoch_itr_across_epochs(self) -> bool:
        return self._seed is None

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def ordered_indices(self) -> np.ndarray:
        """By length. With a seed, sentences of equal length meet in new batches every epoch."""
        with data_utils.numpy_seed(self._seed, self._epoch):
            return self.dataset.ordered_indices()

    def num_tokens_vec(self, indices: np.ndarray) -> np.ndarray:
        return self.dataset.num_tokens_vec(indices)

    def filter_indices_by_size(self, indices: np.ndarray, max_sizes: Any) -> tuple[Any, Any]:
        return self.dataset.filter_indices_by_size(indices, max_sizes)
