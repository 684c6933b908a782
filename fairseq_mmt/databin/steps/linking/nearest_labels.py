"""Puts a noun of any language into English, for a detector that reads nothing else."""

from collections.abc import Sequence

from fairseq_mmt.databin.stored.linker_settings import EVERYDAY_LABELS
from fairseq_mmt.databin.stored.vectors import unit_length


class NearestLabels:
    """Gives each noun the nearest English label by a multilingual model: "hund" gets "dog"."""

    def __init__(self, model: str, labels: Sequence[str], cpu: bool) -> None:
        from fairseq_mmt.vision.image_text import TransformersModel

        self._model = TransformersModel(model, cpu, flag="--multilingual-model")
        self._labels = [*dict.fromkeys([*EVERYDAY_LABELS, *labels])]
        vectors = self._model.words(self._labels)
        # All short texts are much alike. What they share says nothing of their meaning.
        self._mean = vectors.mean(axis=0)
        self._vectors = unit_length(vectors - self._mean)

    def __call__(self, nouns: Sequence[str]) -> list[str]:
        if not nouns:
            return []
        scores = (self._model.words(nouns) - self._mean) @ self._vectors.T
        return [self._labels[at] for at in scores.argmax(axis=1)]
