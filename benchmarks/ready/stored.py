"""A translator whose networks' answers are kept on disk, so that only new questions cost time."""

from collections.abc import Callable, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

from benchmarks.ready.answers import Answers
from fairseq_mmt.captions.model import ReadyModel
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.loading import ready_settings

# These do not change a sentence's result, and differ from batch to batch.
_OF_THE_BATCH = ("max_batch_size", "max_decoding_length")


class StoredNetwork:
    """Stands for CTranslate2's translator. Its keys are tokens, so they never go stale."""

    def __init__(self, network: Any, name: str) -> None:
        self._network, self._name, self._answers = network, name, Answers()
        self.num_translators = network.num_translators

    def translate_batch(self, sources: Sequence, openings: Any = None, **options: Any) -> list:
        def ask(new: list) -> list:
            tokens, forced = map(list, zip(*new, strict=True))
            results = self._network.translate_batch(
                tokens, (any(forced) and forced) or None, **options
            )
            return [SimpleNamespace(hypotheses=r.hypotheses, scores=r.scores) for r in results]

        search = {name: value for name, value in options.items() if name not in _OF_THE_BATCH}
        questions = list(zip(sources, openings or [[]] * len(sources), strict=True))
        return self._answers.each(f"search {self._name} {search}", questions, ask)

    def score_batch(self, sources: Sequence, targets: Sequence, **options: Any) -> list:
        def ask(new: list) -> list:
            results = self._network.score_batch(*map(list, zip(*new, strict=True)), **options)
            return [SimpleNamespace(log_probs=result.log_probs) for result in results]

        return self._answers.each(f"score {self._name}", [*zip(sources, targets, strict=True)], ask)


class StoredSimilarity:
    def __init__(self, similarity: Callable[[str, str], float], settings: ReadySettings) -> None:
        self._similarity, self._name, self._answers = (
            similarity,
            settings.similarity_model,
            Answers(),
        )

    def __call__(self, *texts: str) -> float:
        return self._answers.each(self._name, [texts], lambda _: [self._similarity(*texts)])[0]


def stored_model(lang: str, **options: object) -> ReadyModel:
    settings = ready_settings(("en", lang), options)
    model = ReadyModel(settings)
    if not settings.server:
        text = model.stages.engine.model
        text._translator = StoredNetwork(text._translator, settings.text_model)
        model.stages.engine.is_repeatable = False  # as a rule may be left out between two calls
        model.stages.checker._embed = None
        finder = model.stages.senses.parts.noun_finder
        finder.nouns = cache(finder.nouns)
    if model.stages.checker._similarity:
        model.stages.checker._similarity = StoredSimilarity(
            model.stages.checker._similarity, settings
        )
    return model
