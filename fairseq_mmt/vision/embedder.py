"""The interface of a model that says how well a photograph shows a text."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from cachetools import LRUCache
from PIL import Image

from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.vision.stored_vectors import StoredVectors

_REMEMBERED_PICTURES = 2**13


class Embedder(ABC):
    """A picture's vector times a text's is their scaled cosine, the model's own logit."""

    def __init__(self, key: str) -> None:
        self.key, self._words = key, StoredVectors(key)
        self._pictures = LRUCache[str, Callable[[], np.ndarray]](_REMEMBERED_PICTURES)

    @abstractmethod
    def sentences(self, texts: Sequence[str]) -> np.ndarray: ...

    @abstractmethod
    def _picture(self, photo: Image.Image) -> np.ndarray: ...

    def words(self, texts: Sequence[str]) -> np.ndarray:
        """As ``sentences``, but kept on disk: a word costs as much as a third of a picture."""
        return self._words.of([text.lower() for text in texts], self.sentences)

    def picture(self, photo: Image.Image) -> np.ndarray:
        return self.picture_soon(photo)()

    def picture_soon(self, photo: Image.Image) -> Callable[[], np.ndarray]:
        """Returns a function that waits for the vector. The photograph may change meanwhile.

        A photograph that comes again, as with each of its captions, is embedded only once.
        """
        # A side of 1 or 3 pixels could be taken for the colours.
        if not 8 <= min(photo.size) <= max(photo.size) <= 1024:
            photo = photo.resize([min(max(side, 8), 1024) for side in photo.size], reducing_gap=2)
        if (key := fingerprint(photo.size, photo.tobytes())) not in self._pictures:
            self._pictures[key] = self._started(photo)
        return self._pictures[key]

    def _started(self, photo: Image.Image) -> Callable[[], np.ndarray]:
        vector = self._picture(photo)
        return lambda: vector
