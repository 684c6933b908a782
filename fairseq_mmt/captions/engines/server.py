"""The engine that sees: a vision-language model behind an OpenAI-compatible server."""

from collections.abc import Sequence
from itertools import count
from multiprocessing.pool import ThreadPool
from threading import Semaphore

from PIL import Image

from fairseq_mmt.captions.engines import prompt
from fairseq_mmt.captions.engines.chat import ChatClient
from fairseq_mmt.captions.glossary import Glossary, mentions
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.captions.values import Candidate, Reader, Source, Task
from fairseq_mmt.common.errors import InputError, SetupError
from fairseq_mmt.common.pages import picture_url

LONGEST_SIDE = 768  # pixels
_SHORTEST_SIDE = 32  # some models refuse less
_FAILURES_BEFORE_CHECK = 20  # requests in a row
_HARMLESS = Task(Source("A dog runs."))


class ServerEngine:
    reader = Reader()
    attempts = len(prompt.TEMPERATURES)
    takes_wishes = True
    is_repeatable = False

    def __init__(self, settings: ReadySettings, glossary: Glossary) -> None:
        self._settings, self._glossary = settings, glossary
        self._client = ChatClient(
            settings.server or "", settings.text_model, settings.server_timeout
        )
        self._failures = count(1)
        self._places = Semaphore(settings.server_requests)  # for all threads together
        self._is_translategemma = "translategemma" in settings.text_model.lower().replace("-", "")
        self._has_own_prompt = self._is_translategemma

    def check_size(self, source: Source) -> None:
        """Accepts all, since the limit on a caption is far below any model's."""

    def look(self, photo: Image.Image) -> bytes:
        """The data URL of a small JPEG, with no place or date of the original."""
        least = _SHORTEST_SIDE * max(*photo.size, LONGEST_SIDE) // LONGEST_SIDE
        width, height = (max(side, least) for side in photo.size)
        return picture_url(photo, LONGEST_SIDE, (width, height)).encode()

    def translate(self, tasks: Sequence[Task], nbest: int) -> list[list[Candidate] | InputError]:
        fatal: list[SetupError] = []

        def ask(task: Task) -> list[Candidate] | InputError:
            try:
                with self._places:
                    return fatal[0] if fatal else [self._ask_while_it_works(task)]
            except InputError as error:
                if isinstance(error, SetupError):
                    fatal.append(error)
                return error

        # Its threads do not hold up a program that is interrupted.
        with ThreadPool(self._settings.server_requests) as pool:
            outcomes = pool.map(ask, tasks, chunksize=1)
        if fatal:
            raise fatal[0]
        return outcomes

    def _ask_while_it_works(self, task: Task) -> Candidate:
        """Raises a ``SetupError`` if the server is at fault, and not the captions.

        Failures in a row do not show that, since a job that resumes asks for its failed rows first.
        """
        try:
            candidate = self._ask(task)
        except InputError as error:
            is_one_row = not isinstance(error, SetupError)
            if is_one_row and next(self._failures) % _FAILURES_BEFORE_CHECK == 0:
                self._check_that_it_works()
            raise
        self._failures = count(1)
        return candidate

    def _check_that_it_works(self) -> None:
        try:
            self._ask(_HARMLESS)
        except InputError as error:
            raise SetupError(
                f"{_FAILURES_BEFORE_CHECK} requests in a row have failed, and so has a harmless "
                f"sentence: {error}"
            ) from None

    def _ask(self, task: Task) -> Candidate:
        if self._is_translategemma and (task.picture or any(task.wishes)):
            raise SetupError(
                "TranslateGemma takes no picture, gender or formality with a caption. Leave "
                "those out, or name another --text-model."
            )
        langs, has_own_prompt = self._settings.langs, self._has_own_prompt
        terms = mentions(self._glossary, task.source.text)
        reply = self._client.complete(prompt.request(task, langs, terms, has_own_prompt))
        if has_own_prompt and reply.is_from_ollama:  # whose template leaves the prompt to us
            self._has_own_prompt = False
            return self._ask(task)
        return prompt.candidate(reply, task.source, langs[1])

    def marked(self, source: Source, candidate: Candidate) -> str:
        return candidate.marked or candidate.text
