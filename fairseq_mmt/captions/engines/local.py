"""The default engine: a pretrained translator on this machine, which cannot see."""

from collections.abc import Sequence

from PIL import Image

from fairseq_mmt.captions.engines.agreement import with_agreement
from fairseq_mmt.captions.engines.alignment import with_marks
from fairseq_mmt.captions.engines.forms import Form, addressing_forms, forms_of
from fairseq_mmt.captions.engines.rewriting import Rewriter
from fairseq_mmt.captions.engines.specifying import Specifier
from fairseq_mmt.captions.engines.text_model import MAX_SOURCE_TOKENS, TextModel
from fairseq_mmt.captions.grammar import grammar_of
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.captions.values import Candidate, Reader, Source, Task
from fairseq_mmt.captions.words import WORD
from fairseq_mmt.common.errors import InputError

MAX_SENTENCE_WORDS = 200


class LocalEngine:
    attempts = 3
    takes_wishes = False
    is_repeatable = True

    def __init__(self, settings: ReadySettings) -> None:
        self.model = TextModel(settings)
        self._lang, self._target = settings.plain_langs
        grammar = grammar_of(self._target)
        self.rewriter = (
            Specifier(self.model, grammar, settings.plain_langs)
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

    def look(self, photo: Image.Image) -> None:
        return None

    def translate(self, tasks: Sequence[Task], nbest: int) -> list[list[Candidate] | InputError]:
        """Gives the whole beam whatever ``nbest`` is, since the check may refuse the best."""
        forms = [self._form(task) for task in tasks]
        texts = [
            form.of(task.source.text, _opens_with_name(task.source))
            for task, form in zip(tasks, forms, strict=True)
        ]
        # One search can ban only one set of words.
        openings: dict[tuple[str, ...], dict[str, str]] = {}
        for task, form, text in zip(tasks, forms, texts, strict=True):
            openings.setdefault(task.unwanted, {})[text] = form.opening
        beams = {words: self._beams(group, words, nbest) for words, group in openings.items()}
        return [
            [c._replace(text=form.without_frame(c.text)) for c in beams[task.unwanted][text]]
            for task, form, text in zip(tasks, forms, texts, strict=True)
        ]

    def _beams(
        self, openings: dict[str, str], unwanted: Sequence[str], nbest: int
    ) -> dict[str, list[Candidate]]:
        """By source, its candidates. ``openings`` has for each source how they must begin."""
        words = [form for word in unwanted for form in (word.lower(), word.capitalize())]
        width = self.model.beam
        beams = self.model.translate([*openings], max(nbest, width), [*openings.values()], words)
        if self._target == "de":  # where T5 drops clauses. In French, this ranks no better.
            beams = [with_agreement(candidates, width) for candidates in beams]
        return dict(zip(openings, beams, strict=True))

    def _form(self, task: Task) -> Form:
        form = forms_of(task.source.text, self._lang)[task.attempt]
        addressing = addressing_forms(self._target, task.wishes.formality)
        if task.was_misaddressed and self._lang == "en" and task.attempt <= len(addressing):
            form = addressing[task.attempt - 1]
        return form if all(map(self.model.can_read, form.frame.split())) else Form()

    def marked(self, source: Source, candidate: Candidate) -> str:
        return with_marks(source, candidate.text, self.model)


def _opens_with_name(source: Source) -> bool:
    first = WORD.match(source.text)
    return not first or first[0].lower() in source.verbatim or first[0] in ("I", "X")
