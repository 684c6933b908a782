"""A trained text-only model, which translates sentences and scores translations of them."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from fairseq.data import Dictionary
from fairseq.data.data_utils import collate_tokens
from torch import Tensor

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.precision import autocast, best_device
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.research.experiments.trained import find_trained
from fairseq_mmt.tasks.loading import Search, load_ensemble
from fairseq_mmt.text.subwords import joined

# A source's pieces, or a target's words: with their capitals, if the model writes any.
Text = tuple[str, ...]


class TextModel:
    def __init__(self, path: Path, databin: DataBin, cpu: bool) -> None:
        checkpoints, search = find_trained(path)
        (self._model,), task, _ = load_ensemble(checkpoints[:1], databin.path, None)
        if self._model.inputs or checkpoints[1:]:
            raise InputError(f"{path} must be one text-only model. Train --system text_only.")
        self._device, self._codec = best_device(cpu), databin.codec
        self._model.to(self._device)
        self._source, self._target = task.source_dictionary, task.target_dictionary
        self._generator = Search(**search | {"quick": True}).generator([self._model], self._target)
        self._pieces_of_word = cache(self._codec.target_pieces)

    @torch.inference_mode()
    def translate(self, sources: Sequence[Text]) -> list[str]:
        """A line for each source, in the form that the model was trained to write."""
        lines = [""] * len(sources)
        for numbers, batch in self._batches(sources):
            beams = self._generator.generate([self._model], {"net_input": batch})
            for number, (best, *_) in zip(numbers, beams, strict=True):
                pieces = self._target.string(best["tokens"].cpu()).split()
                lines[number] = joined(self._codec.subwords, pieces)
        return lines

    @torch.inference_mode()
    def log_probabilities(self, sources: Sequence[Text], targets: Sequence[Text]) -> np.ndarray:
        totals, pad = np.zeros(len(sources)), self._target.pad()
        for numbers, batch in self._batches(sources):
            pieces = (
                [p for word in targets[n] for p in self._pieces_of_word(word)] for n in numbers
            )
            rows = [_ids(self._target, row) for row in pieces]
            target = collate_tokens(rows, pad).to(self._device)
            before = collate_tokens(rows, pad, move_eos_to_beginning=True).to(self._device)
            with autocast("auto", self._device):
                logits, _ = self._model(**batch, prev_output_tokens=before)
            by_token = logits.log_softmax(dim=-1).gather(-1, target[..., None])[..., 0].float()
            totals[numbers] = (by_token * (target != pad)).sum(dim=1).cpu().numpy()
        return totals

    def _batches(self, sources: Sequence[Text]) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
        order = sorted(range(len(sources)), key=lambda n: len(sources[n]))
        size = self._codec.decoding_batch
        for start in range(0, len(order), size):
            numbers, pad = order[start : start + size], self._source.pad()
            tokens = collate_tokens([_ids(self._source, sources[n]) for n in numbers], pad)
            tokens = tokens.to(self._device)
            yield numbers, {"src_tokens": tokens, "src_lengths": (tokens != pad).sum(dim=1)}


def _ids(dictionary: Dictionary, pieces: Sequence[str]) -> Tensor:
    return torch.tensor([*map(dictionary.index, pieces), dictionary.eos()])
