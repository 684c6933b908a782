"""The ready translator: takes a caption and its photograph through the stages."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from cachetools import LRUCache
from PIL import Image

from fairseq_mmt.captions.check.attempts import Verdict, checked
from fairseq_mmt.captions.check.faults import DISTANT, FATAL, GRAVE
from fairseq_mmt.captions.clean import restoring
from fairseq_mmt.captions.clean.captions import Cleaned
from fairseq_mmt.captions.options import usual_batch_size
from fairseq_mmt.captions.requests import Request, Translation
from fairseq_mmt.captions.results import FinishedSentence, translations
from fairseq_mmt.captions.senses.base import Choice, Reading, Scene
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.captions.stages import stages_of
from fairseq_mmt.captions.values import Candidate, Task
from fairseq_mmt.common.allocator import return_freed_memory
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.sentence import MAX_WORDS, Sentence
from fairseq_mmt.common.sentence_json import parse_sentence
from fairseq_mmt.vision.photos import full_size

_MAX_CHARACTERS = 10_000
_PHOTO_SIDE = 512  # the most that image-text models read
_REMEMBERED_SENTENCES = 2**12
_SENTENCES_AHEAD = 32  # at a time, so that an interrupted job ends soon


class Prepared(NamedTuple):
    """All that the model needs of one request. It does not hold the photograph."""

    caption: Sentence
    cleaned: Cleaned
    tasks: list[Task]
    readings: list[Reading]


class ReadyModel:
    def __init__(self, settings: ReadySettings) -> None:
        self._settings, self.stages = settings, stages_of(settings)
        self.photo_side = None if settings.server or settings.detector else _PHOTO_SIDE
        self.batch_size = usual_batch_size(is_local_engine=not settings.server)
        self._verdicts = LRUCache[tuple[Task, int], Verdict | InputError](_REMEMBERED_SENTENCES)

    def prepare(self, request: Request, photo: Image.Image | None) -> Prepared:
        """Checks one request, cleans its caption, and looks at its photograph."""
        cleaner, senses, engine, _ = self.stages
        caption = _caption(request, photo)
        wishes = self._settings.wishes.but(gender=request.gender, formality=request.formality)
        cleaned = cleaner.clean(request.sentence)
        sources = [sentence.source for sentence in cleaned.sentences]
        for source in sources:
            engine.check_size(source)
        scene = Scene(
            [source.text for source in sources],
            photo,
            caption,
            request.regions is not None,
            lambda number, character: cleaned.position(cleaned.sentences[number], character),
            wishes.gender,
            request.terms or {},
        )
        picture = engine.look(photo) if photo and sources else None
        tasks = [Task(source, wishes, picture) for source in sources]
        return Prepared(caption, cleaned, tasks, senses.read(scene))

    def translate(
        self, prepared: Sequence[Prepared], nbest: int = 1
    ) -> list[list[Translation] | InputError]:
        tasks = [task for caption in prepared for task in caption.tasks]
        if self._settings.explain:
            tasks += [task._replace(picture=None) for task in tasks]
        with self._looking_ahead(prepared):
            by_task = self._checked(tasks, nbest)
        if len(tasks) > 1:
            return_freed_memory()
        return [self._of_caption(caption, by_task) for caption in prepared]

    @contextmanager
    def _looking_ahead(self, prepared: Sequence[Prepared]) -> Iterator[None]:
        """Meanwhile, a thread does what the senses stage can do without a draft."""
        sentences = [
            (task.source.text, reading)
            for caption in prepared
            for task, reading in zip(caption.tasks, caption.readings, strict=True)
        ]
        starts = range(0, len(sentences), _SENTENCES_AHEAD)
        groups = [sentences[start : start + _SENTENCES_AHEAD] for start in starts]
        background = ThreadPoolExecutor(1)
        try:
            finished = background.map(self.stages.senses.look_ahead, groups)
            yield
            list(finished)
        finally:
            background.shutdown(cancel_futures=True)

    def _checked(self, tasks: Sequence[Task], nbest: int) -> dict[Task, Verdict | InputError]:
        """A sentence that came lately is not translated again, if the engine would say the same."""
        engine, remembered = self.stages.engine, self._verdicts
        known = {task: remembered[task, nbest] for task in tasks if (task, nbest) in remembered}
        new = [task for task in tasks if task not in known]
        translate = partial(engine.translate, nbest=nbest)
        verdicts = checked(new, translate, self.stages.checker, engine.attempts, nbest)
        known |= zip(new, verdicts, strict=True)
        if engine.is_repeatable:
            remembered.update({(task, nbest): known[task] for task in new})
        return known

    def _of_caption(
        self, prepared: Prepared, verdicts: dict[Task, Verdict | InputError]
    ) -> list[Translation] | InputError:
        finished = []
        for sentence, task, reading in zip(prepared.cleaned.sentences, *prepared[2:], strict=True):
            if isinstance(verdict := verdicts[task], InputError):
                return verdict
            has_blind = self._settings.explain or task.picture is None
            blind = verdicts.get(task._replace(picture=None)) if has_blind else None
            finished.append(self._finished(sentence, task, reading, verdict, blind))
        return translations(prepared.caption, prepared.cleaned, finished)

    def _finished(
        self,
        sentence: restoring.Sentence,
        task: Task,
        reading: Reading,
        verdict: Verdict,
        blind: Verdict | InputError | None,
    ) -> FinishedSentence:
        """Chooses senses, checks what they changed, and puts the markup back."""
        _, senses, engine, checker = self.stages
        choice = senses.choose(task.source.text, reading, verdict.candidates)
        faults, draft = verdict.faults, verdict.candidates[0]
        changes = [change for change in choice.decisions if change.reason or change.noun.listed_as]
        if changes:
            # The dictionary has no say in these words. The draft's score stays too, since a sense
            # that the engine would not choose is no fault.
            settled = {word for change in changes for word in change.noun.text.lower().split()}
            source = task.source._replace(verbatim=task.source.verbatim | settled)
            changed = draft._replace(text=choice.candidates[0].text)
            faults = checker.faults(task._replace(source=source), changed)
            if any(c.noun.listed_as or c.reason not in ("picture", "sentence") for c in changes):
                faults = [fault for fault in faults if fault.weight < FATAL]  # the user wants it
            elif any(fault.weight >= GRAVE and fault not in verdict.faults for fault in faults):
                choice = Choice(verdict.candidates, draft, notes=choice.notes)
                faults = verdict.faults
            # The sentence encoder reads each word in its usual sense.
            faults = [fault for fault in faults if fault != DISTANT or fault in verdict.faults]

        def restored(candidate: Candidate) -> tuple[str, list[str]]:
            return sentence.restored(engine.marked(task.source, candidate))

        texts = {candidate: restored(candidate) for candidate in choice.candidates}
        unseen = choice.without_picture or (
            blind.candidates[0] if isinstance(blind, Verdict) else None
        )
        notes = [*reading.notes, *(fault.note for fault in faults if fault.note), *choice.notes]
        if not engine.takes_wishes:
            notes += checker.unheard_wishes(task)
        return FinishedSentence(
            [candidate._replace(text=text) for candidate, (text, _) in texts.items()],
            unseen and (texts.get(unseen) or restored(unseen))[0],
            choice.decisions if choice.without_picture else None,
            [*notes, *texts[choice.candidates[0]][1]],
        )


def _caption(request: Request, photo: Image.Image | None) -> Sentence:
    words = request.sentence[: _MAX_CHARACTERS + 1].split()
    if not words:
        raise InputError("the sentence is empty. Give some words to translate.")
    if len(request.sentence) > _MAX_CHARACTERS or len(words) > MAX_WORDS:
        raise InputError(
            f"the caption is over {MAX_WORDS:,} words or {_MAX_CHARACTERS:,} characters, "
            "which are the limits. Split it."
        )
    size = list(full_size(photo)) if photo and request.size is None else request.size
    return parse_sentence({"image": None, "size": size, "regions": request.regions}, words)
