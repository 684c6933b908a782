"""How near two texts are in meaning, by a multilingual sentence encoder."""

import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from fairseq_mmt.captions.settings import (
    DOWNLOAD_SIZES,
    NO_MODEL,
    SIMILARITY_MODEL,
    ReadySettings,
)
from fairseq_mmt.common.downloads import announce, cache_folder, from_hub, opened
from fairseq_mmt.common.files import file_state, fingerprint
from fairseq_mmt.text import sentence_encoder
from fairseq_mmt.vision.stored_vectors import StoredVectors

CONVERSION_VERSION = 1
_REMEMBERED_SENTENCES = 2**12
# The default model was trained on these. In others, every translation would seem invented.
LANGUAGES = frozenset(
    str.split(
        "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt "
        "lv mk mn mr ms my nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"
    )
)


def meaning_model_of(settings: ReadySettings) -> str | None:
    """The sentence encoder's name, unless none is wanted or the default lacks a language."""
    name = settings.similarity_model
    is_fit = name != SIMILARITY_MODEL or LANGUAGES.issuperset(settings.plain_langs)
    return name if name != NO_MODEL and is_fit else None


class MeaningModel:
    def __init__(self, name: str) -> None:
        key = fingerprint(CONVERSION_VERSION, file_state(Path(name).resolve()) or name)
        folder = cache_folder() / "similarity-models" / f"{Path(name).name[:60]}-{key}"
        self.encoder = opened(folder, partial(_convert, name), sentence_encoder.SentenceEncoder)
        self._stored = StoredVectors(folder.name)
        self._recent = LRUCache[str, np.ndarray](_REMEMBERED_SENTENCES)
        self._lock = threading.Lock()

    @classmethod
    def of(cls, settings: ReadySettings) -> "MeaningModel | None":
        return cls(name) if (name := meaning_model_of(settings)) else None

    def phrases(self, texts: Sequence[str]) -> np.ndarray:
        """The ``vectors`` of a dictionary's texts, cached on disk since the same ones recur."""
        return self._stored.of(texts, self.vectors)

    def sentences(self, texts: Sequence[str]) -> list[np.ndarray]:
        """The ``vectors`` of users' texts, of which the latest are kept, and only in memory."""
        with self._lock:
            known = {text: self._recent[text] for text in texts if text in self._recent}
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known |= zip(new, self.vectors(new), strict=True)
            with self._lock:
                self._recent.update(known)
        return [known[text] for text in texts]

    def similarity(self, source: str, translation: str) -> float:
        """The cosine between the vectors of the two texts."""
        return float(np.dot(*self.sentences([source, translation])))

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """One row for each text: the mean of its states, scaled to length 1."""
        means = np.stack([states.mean(0) for states in self.encoder.states(texts)])
        return means / np.linalg.norm(means, axis=1, keepdims=True)


def _convert(name: str, folder: Path) -> None:
    from huggingface_hub import snapshot_download

    def fetch(offline: bool) -> None:
        source = Path(name)
        if not source.is_dir():
            files = list(sentence_encoder.FILES)
            source = Path(snapshot_download(name, allow_patterns=files, local_files_only=offline))
        announce(f"Converting {name} for CTranslate2. This is done once.")
        sentence_encoder.convert(source, folder)

    from_hub(name, "--similarity-model", fetch, DOWNLOAD_SIZES.get(name, ""))
