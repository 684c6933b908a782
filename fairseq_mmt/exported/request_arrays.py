"""Makes for a few new sentences the tables that a data-bin holds for a split."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.stored.cca import Projection
from fairseq_mmt.databin.stored.examples import Example
from fairseq_mmt.databin.stored.features import NO_ROW, Features
from fairseq_mmt.databin.stored.input_arrays import Tables
from fairseq_mmt.databin.stored.links import NO_LABEL, link_arrays
from fairseq_mmt.databin.stored.vectors import label_vector, words_of_label
from fairseq_mmt.exported import folder as layout


class ExportedTables:
    """An exported model's tables. Each is read on first use."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def vectors(self) -> layout.WordTable:
        return layout.WordTable(self._folder, "vectors")

    @cached_property
    def linker_vectors(self) -> layout.WordTable:
        is_separate = (self._folder / "linker_vectors.json").exists()
        return layout.WordTable(self._folder, "linker_vectors") if is_separate else self.vectors

    @cached_property
    def cca(self) -> dict[str, np.ndarray]:
        return load_file(self._folder / layout.CCA)

    @cached_property
    def usual_labels(self) -> dict[str, str]:
        path = self._folder / layout.USUAL_LABELS
        return json.loads(path.read_bytes()) if path.exists() else {}


class BatchTables(Tables):
    """``features`` has for each sentence, by kind, the rows of its regions or of its picture."""

    def __init__(
        self,
        exported: ExportedTables,
        sentences: Sequence[Sentence],
        features: Sequence[Mapping[str, np.ndarray]],
        shapes: Mapping[str, tuple[int, ...]],
    ) -> None:
        self._exported, self._features, self._shapes = exported, features, shapes
        self._words = [word for sentence in sentences for word in sentence.words]
        self._labels: dict[str, int] = {}
        self._usual = [self._label_id(exported.usual_labels.get(word, "")) for word in self._words]
        self.examples = []
        words = regions = 0
        for number, sentence in enumerate(sentences):
            links = link_arrays([sentence], self._label_id, lambda _: False)["links"]
            word_rows = np.arange(words, words := words + len(sentence.words))
            region_rows = slice(regions, regions := regions + len(sentence.regions))
            self.examples.append(Example(number, word_rows, links, region_rows, number))

    def _label_id(self, label: str) -> int:
        return self._labels.setdefault(label, len(self._labels)) if label else NO_LABEL

    def spellings(self) -> Sequence[str]:
        return self._words

    def word_vectors(self) -> np.ndarray:
        return np.stack([*map(self._exported.vectors, self._words)]).astype(np.float16)

    def label_vectors(self) -> np.ndarray:
        table = self._exported.vectors
        vectors = {word: table(word) for label in self._labels for word in words_of_label(label)}
        return np.stack([label_vector(name, vectors, table.size) for name in [*self._labels, ""]])

    def usual_labels(self) -> np.ndarray:
        return np.array(self._usual)

    def cca(self, visual: str) -> Projection:
        return Projection(*(self._exported.cca[f"{visual}.{part}"] for part in Projection._fields))

    def features(self, kind: str) -> Features:
        values = [np.zeros((1, *self._shapes[kind]), np.float16)]
        rows: list[int] = []
        filled = 1
        for example, by_kind in zip(self.examples, self._features, strict=True):
            count = example.region_count if kind == "regions" else 1
            if kind in by_kind:
                values.append(by_kind[kind])
                rows += range(filled, filled := filled + count)
            else:
                rows += [NO_ROW] * count
        return Features(np.concatenate(values), np.array(rows, int))
