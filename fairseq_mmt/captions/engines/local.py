"""The default engine: a pretrained translator on this machine, which cannot see."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fairseq_mmt.captions.engines.agreement import with_agreement
from fairseq_mmt.captions.engines.alignment import with_marks
from fairseq_mmt.captions.engines.forms import Form, addressing_forms, forms_of
from fairseq_mmt.captions.engines.rewriting import Rewriter
from fairseq_mmt.captions.engines.specifying import Specifier
from fairseq_mmt.captions.engines.text_model import MAX_SOURCE_TOKENS, TextModel
from fairseq_mmt.captions.grammar import grammar_of
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.captions.traced import Range
from fairseq_mmt.captions.values import Candidate, Reader, Source, Task
from fairseq_mmt.captions.words import WORD
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.text.languages import plain_language

if TYPE_CHECKING:
    from PIL import Image

MAX_SENTENCE_WORDS = 200


class LocalEngine:
    attempts = 3
    takes_wishes = False

    def __init__(self, settings: ReadySettings) -> None:
        self.model = TextModel(settings)
        self._lang, self._beam = plain_language(settings.source_lang), settings.beam
        self._target = plain_language(settings.target_lang)
        grammar = grammar_of(self._target)
        self.rewriter = (
            Specifier(self.model, grammar, (self._lang, self._target))
            if settings.takes_terms
            else Rewriter(self.model, grammar, self._lang)
        )
        self.reader = Reader(
            True,
            self.model.can_read,
            lambda w: len(self.model.source_pieces(w)),
            self.model.knows_name,
        )

    def check_size(self, source: Source) -> None:
        pieces = len(self.model.source_pieces(source.text))
        if source.text.count(" ") >= MAX_SENTENCE_WORDS or pieces > MAX_SOURCE_TOKENS:
            raise InputError(
                f"a sentence has over {MAX_SENTENCE_WORDS} words or {MAX_SOURCE_TOKENS} pieces, "
                "which are the limits. Split it."
            )

    def look(self, photo: "Image.Image") -> None:
        return None

    def translate(self, tasks: Sequence[Task], nbest: int) -> list[list[Candidate] | InputError]:
        """The whole beam, since the check may refuse its first."""
        forms = [self._form(task) for task in tasks]
        texts = [
            form.of(task.source.text, _opens_with_name(task.source))
            for task, form in zip(tasks, forms, strict=True)
        ]
        by_unwanted: dict[tuple[str, ...], dict[tuple[str, str], None]] = {}
        for task, form, text in zip(tasks, forms, texts, strict=True):
            by_unwanted.setdefault(task.unwanted, {})[text, form.opening] = None
        found: dict[tuple[tuple[str, ...], str], list[Candidate]] = {}
        for unwanted, own in by_unwanted.items():
            words = [form for word in unwanted for form in (word.lower(), word.capitalize())]
            sources, openings = zip(*own, strict=True)
            written = self.model.translate(sources, max(nbest, self._beam), openings, words)
            for text, candidates in zip(sources, written, strict=True):
                # It is in German that T5 drops clauses. In French, this ranks no better.
                is_ranked = self._target == "de"
                found[unwanted, text] = (
                    with_agreement(candidates, self._beam) if is_ranked else candidates
                )
        return [
            [c._replace(text=form.without_frame(c.text)) for c in found[task.unwanted, text]]
            for task, form, text in zip(tasks, forms, texts, strict=True)
        ]

    def _form(self, task: Task) -> Form:
        form = forms_of(task.source.text, self._lang)[task.attempt]
        addressing = addressing_forms(self._target, task.wishes.formality)
        if task.was_misaddressed and self._lang == "en" and task.attempt <= len(addressing):
            form = addressing[task.attempt - 1]
        return form if all(map(self.model.can_read, form.frame.split())) else Form()

    def marked(self, source: Source, candidate: Candidate) -> str:
        return with_marks(source, candidate.text, self._word_scores)

    def _word_scores(
        self, sources: Sequence[str], translation: str, words: Sequence[Range]
    ) -> list[list[float]]:
        pieces = [
            slice(*(self.model.target_length(translation[:at].rstrip()) for at in word))
            for word in words
        ]
        scores = self.model.log_probabilities([(source, translation) for source in sources])
        return [[sum(own[word]) for word in pieces] for own in scores]


def _opens_with_name(source: Source) -> bool:
    first = WORD.match(source.text)
    return not first or first[0].lower() in source.verbatim or first[0] in ("I", "X")
