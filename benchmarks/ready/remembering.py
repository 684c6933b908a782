"""A ready translator whose networks keep their answers on disk, to try settings quickly."""

import pickle
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from benchmarks.ready.data import OUT, Item
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import fingerprint
from fairseq_mmt.translator.ready.model import Prepared, ReadyModel
from fairseq_mmt.translator.ready.settings import ReadySettings
from fairseq_mmt.translator.requests import Request, Translation
from fairseq_mmt.vision.photos import load_photo

_FAILED = Translation("", (), 0, (), (), None, ("failed",), without_picture="")


class Answers:
    def __init__(self) -> None:
        OUT.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(OUT / "answers.sqlite", timeout=60, isolation_level=None)
        self._database.execute("PRAGMA synchronous = OFF")
        self._database.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, value)")

    def each(self, name: str, questions: Sequence[Any], ask: Callable[[list], Any]) -> list:
        keys = [fingerprint(name, question) for question in questions]
        new = {key: one for key, one in zip(keys, questions, strict=True) if not self._find(key)}
        for key, answer in zip(new, ask(list(new.values())) if new else (), strict=True):
            self._database.execute(
                "REPLACE INTO answers VALUES (?, ?)", (key, pickle.dumps(answer))
            )
        return [pickle.loads(self._find(key)[0]) for key in keys]

    def _find(self, key: str) -> Any:
        return self._database.execute("SELECT value FROM answers WHERE key = ?", [key]).fetchone()


def remembering_model(lang: str, **options: object) -> ReadyModel:
    settings = ReadySettings.of(("en", lang), options)
    model, answers, name = ReadyModel(settings), Answers(), f"{settings.text_model} {lang}"
    text, parts = model.stages.engine.model, model.stages.senses.parts
    translate, score, vision = text.translate, text.log_probabilities, parts.image_text
    picture_soon = vision.picture_soon

    def translate_again(
        sources: Sequence[str], nbest: int = 1, openings: Any = None, unwanted: Sequence[str] = ()
    ) -> list:
        def ask(new: list) -> list:
            texts, forced = zip(*new, strict=True)
            return translate(texts, nbest, forced, unwanted)

        questions = list(zip(sources, openings or [""] * len(sources), strict=True))
        return answers.each(f"translate {name} {nbest} {unwanted}", questions, ask)

    def picture_again(photo: Any) -> Callable[[], Any]:
        key, pixels = f"picture {vision.key}", photo.tobytes()
        (vector,) = answers.each(key, [pixels], lambda _: [picture_soon(photo)()])
        return lambda: vector

    text.translate = translate_again
    text.log_probabilities = lambda pairs: answers.each(f"score {name}", pairs, score)
    vision.picture_soon = picture_again
    if detector := parts.detector:
        phrases = detector.phrases
        detector.phrases = lambda photo, *rest: answers.each(
            f"boxes {rest}", [photo.tobytes()], lambda _: [phrases(photo, *rest)]
        )[0]
    return model


def prepared(model: ReadyModel, items: Sequence[Item]) -> list[Prepared]:
    return [
        model.prepare(Request(item.sentence), load_photo(item.image))
        for item in tqdm(items, "looking", leave=False, mininterval=30)
    ]


def translated(
    model: ReadyModel, requests: Sequence[Prepared], **changed: float
) -> list[Translation]:
    senses = model.stages.senses
    usual, senses.weights = senses.weights, replace(senses.weights, **changed)
    starts = tqdm(range(0, len(requests), 32), "translating", leave=False, delay=30, mininterval=30)
    found = [each for at in starts for each in model.translate(requests[at : at + 32])]
    senses.weights = usual
    return [_FAILED if isinstance(each, InputError) else each[0] for each in found]
