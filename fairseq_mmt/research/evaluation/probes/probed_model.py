"""A trained model with one split of a data-bin, which translates and scores changed examples."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from fairseq import utils
from tqdm import tqdm

from fairseq_mmt.common.precision import best_device
from fairseq_mmt.data.multimodal_dataset import Item
from fairseq_mmt.databin.stored.examples import Example
from fairseq_mmt.databin.stored.features import NO_ROW
from fairseq_mmt.models.inputs import Batch
from fairseq_mmt.research.metrics.test_set import TestSet
from fairseq_mmt.tasks.loading import Search, load_ensemble


class ProbedModel:
    def __init__(
        self,
        checkpoints: Sequence[Path],
        data: Path,
        split: str,
        search: Search,
        link_set: str | None = None,
        subset: Path | None = None,
        cpu: bool = False,
    ) -> None:
        self._models, self._task, _ = load_ensemble(checkpoints, data, link_set)
        self.device = best_device(cpu)
        for model in self._models:
            model.to(self.device)
        self.arch = " with ".join(dict.fromkeys(model.arch for model in self._models))
        classes = (kind for model in self._models for kind in (type(model), model.method_class))
        # The top-level packages that hold the models' code.
        self.packages = {kind.__module__.partition(".")[0] for kind in classes}
        self._inputs = [reader for model in self._models for reader in model.inputs.values()]
        self.needs = [*dict.fromkeys(need for reader in self._inputs for need in reader.needs)]
        self._raters = [model for model in self._models if model.method_class.scores_regions]
        self.scores_regions = bool(self._raters)
        self.sees_links = any(reader.sees_links for reader in self._inputs)
        self._generator = search.generator(self._models, self._task.target_dictionary)
        self._tables = self._task.tables(self.arch, split)
        self.databin = self._tables.databin
        self.test_set = TestSet.of_split(self.databin, split)
        self._task.load_dataset(split)
        self._dataset = self._task.dataset(split)
        self.links = self._dataset.links
        self.examples = [Example.of(self.links, at) for at in self.test_set.positions(subset)]
        self._translated: dict[tuple, str] = {}

    @property
    def reads(self) -> str | None:
        """``pixels``, ``labels``, ``terms`` or, for a model that never sees the picture, None."""
        kinds = {reader.reads for reader in self._inputs}
        return next((kind for kind in ("pixels", "labels", "terms") if kind in kinds), None)

    def with_pictures(self) -> list[Example]:
        """The examples that have a photograph, and the features of it that this model reads."""
        present = np.array([bool(name) for name in self.links.text.images])
        for kind in (whole := set(self.needs) & {"grid", "pooled", "patches"}):
            present &= self._tables.features(kind).rows != NO_ROW
        if "regions" in self.needs and not whole:
            owners = np.repeat(np.arange(len(present)), np.diff(self.links.region_offsets))
            with_features = owners[self._tables.features("regions").rows != NO_ROW]
            present &= np.isin(np.arange(len(present)), with_features)
        return [example for example in self.examples if present[example.sentence]]

    def has_photograph(self, sentence: int) -> bool:
        """A picture's size is known once its boxes were given, or a detector has seen it."""
        return self.links.size_of(sentence) is not None

    def references(self, examples: Sequence[Example]) -> list[str]:
        return [self.test_set.references[0][example.sentence] for example in examples]

    def translate(self, examples: Sequence[Example]) -> list[str]:
        """The translations, in the form of the references."""
        return [*map(self.databin.codec.as_reference, self.written(examples))]

    @torch.inference_mode()
    def written(self, examples: Sequence[Example]) -> list[str]:
        """Translations as ``fairseq-generate`` writes them. Equal inputs are translated once."""
        codec = self.databin.codec
        keys = [self._seen_as(example) for example in examples]
        new = {k: e for k, e in zip(keys, examples, strict=True) if k not in self._translated}
        new_keys, words = list(new), self._task.target_dictionary
        raw_sources = self.links.text.raw("source") if codec.pretrained else None
        for numbers, _, batch in self._batches(list(new.values()), "translating"):
            beams = self._task.inference_step(self._generator, self._models, batch)
            for number, hypotheses in zip(numbers, beams, strict=True):
                pieces = words.string(hypotheses[0]["tokens"].cpu()).split()
                source = raw_sources[new[new_keys[number]].sentence] if raw_sources else ""
                self._translated[new_keys[number]] = (
                    codec.text_of_pieces(pieces, source)
                    if codec.cased
                    else " ".join(codec.words_of_pieces(pieces))
                )
        return [self._translated[key] for key in keys]

    def remember(self, outputs: Sequence[str]) -> None:
        """Takes finished translations of the whole split, which then need not be made again."""
        self._translated |= {self._seen_as(e): outputs[e.sentence] for e in self.examples}

    def _seen_as(self, example: Example) -> tuple:
        picture = (example.picture, example.links.tobytes()) if self.reads else ()
        return example.sentence, example.words.tobytes(), *picture

    @torch.inference_mode()
    def log_probabilities(
        self, examples: Sequence[Example], targets: Sequence[str] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The log-probability of each reference or target, in nats, and its number of tokens."""
        totals, lengths = np.zeros((2, len(examples)))
        for numbers, _, batch in self._batches(examples, "scoring", targets):
            real, target = batch["target"] != self._task.target_dictionary.pad(), batch["target"]
            by_model = [
                model(**batch["net_input"])[0].float().log_softmax(-1).gather(-1, target[..., None])
                for model in self._models
            ]
            mean = torch.cat(by_model, dim=-1).logsumexp(dim=-1) - math.log(len(by_model))
            totals[numbers] = (mean * real).sum(dim=1).cpu().numpy()
            lengths[numbers] = real.sum(dim=1).cpu().numpy()
        return totals, lengths

    @torch.inference_mode()
    def region_weights(self, examples: Sequence[Example]) -> list[np.ndarray]:
        """For each example, (words, regions): the mean distribution of each word's pieces."""
        weights: dict[int, np.ndarray] = {}
        for numbers, items, batch in self._batches(examples, "grounding"):
            source = batch["net_input"]
            encoded = (
                rater.encoder(source["src_tokens"], None, source["inputs"])
                for rater in self._raters
            )
            rated = torch.stack(
                [state.grounded.region_scores.log_probabilities() for state in encoded]
            )
            by_token = rated.exp().mean(dim=0).cpu().numpy()
            for number, padded in zip(numbers, by_token, strict=True):
                example, owners = examples[number], items[number]["encoding"].word_of_token
                pieces = np.arange(len(example.words))[:, None] == owners
                unpadded = padded[: len(owners), : example.region_count]
                weights[number] = pieces @ unpadded / pieces.sum(axis=1, keepdims=True).clip(1)
        return [weights[number] for number in range(len(examples))]

    def _batches(
        self, examples: Sequence[Example], doing: str, targets: Sequence[str] | None = None
    ) -> Iterator[tuple[list[int], dict[int, Item], Batch]]:
        order = sorted(range(len(examples)), key=lambda at: len(examples[at].words))
        codec, words = self.databin.codec, self._task.target_dictionary
        size = codec.decoding_batch
        for start in tqdm(range(0, len(order), size), doing, leave=False, disable=None):
            items = {at: self._dataset.item(examples[at], at) for at in order[start : start + size]}
            for at, item in items.items() if targets else ():
                assert targets is not None
                ids = map(words.index, codec.target_pieces(targets[at]))
                item["target"] = torch.tensor([*ids, words.eos()])
            batch = self._dataset.collater(list(items.values()))
            moved = utils.apply_to_sample(lambda tensor: tensor.to(self.device), batch)
            yield batch["id"].tolist(), items, moved
