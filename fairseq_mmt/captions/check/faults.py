"""Judges one candidate against its source."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import regex

from fairseq_mmt.captions.check.address import knows_address, may_address, wrong_address
from fairseq_mmt.captions.check.coverage import Coverage
from fairseq_mmt.captions.check.invention import Similarity, flaw, language_of, length_of
from fairseq_mmt.captions.values import Candidate, Fact, Source, Task, span_marks
from fairseq_mmt.captions.words import STAND_IN, WORD, is_function_word, places
from fairseq_mmt.text.letters import GAP
from fairseq_mmt.text.word_lists import has_counts, zipf

SLIGHT = 1  # a fault of less weight only ranks candidates, and calls for no new attempt
GRAVE = 4  # a lost number or name, a repeat or a part that is not translated
FATAL = 100  # the weight of a fault that must never be delivered
# On the Zipf scale.
_FOREIGN = 0.9  # how much commoner a word is in the source's language, if it is no loanword
_RARE = 4.3  # translators seldom go wrong on commoner words
_LAST_INITIAL = regex.compile(r"(?<![\w°]|\d )\pL\.\W*$|\d p\.$")
_LOW_COSINE = 0.45  # the cosine of a translation that gets a note
_USUAL_COSINE = 0.85  # which stands in where there is no sentence encoder


class Fault(NamedTuple):
    weight: float
    note: str  # for a fatal fault, the words after "the translation"
    fact: Fact | None = None  # that the next attempt may put in by force
    words: tuple[str, ...] = ()  # that the next attempt should do without
    is_misaddressed: bool = False


DISTANT = Fault(3, "its meaning seems far from the caption's, so have it read")
_STOPPED = Fault(GRAVE, "the translator seems to have stopped at an abbreviation")
_NO_LETTER = Fault(GRAVE, f"the translator could not write a letter, and has {GAP} in its place")


class Checker:
    """``is_small`` adds the checks for a small engine, which drops words or leaves them as is."""

    def __init__(
        self,
        lang: str,
        target_lang: str,
        similarity: Similarity | None = None,
        is_small: bool = False,
        coverage: Coverage | None = None,
        embed: Callable[[list[str]], object] | None = None,
    ) -> None:
        self._lang, self._target = lang, target_lang
        self._similarity, self._is_small, self._coverage = similarity, is_small, coverage
        self._embed = embed

    def look_ahead(self, texts: Sequence[str]) -> None:
        """Has ``embed`` take, as one batch, the texts whose similarity will be asked for."""
        if self._embed:
            self._embed([*map(language_of, texts)])

    def faults(self, task: Task, candidate: Candidate) -> list[Fault]:
        source, text, langs = task.source.text, candidate.text, (self._lang, self._target)
        if reason := candidate.flaw or flaw(source, text, langs, self._similarity):
            return [Fault(FATAL, reason)]
        faults = [*self._untranslated(task.source, text), *self._of_form(task, candidate)]
        similarity = self._similarity or (lambda *_: _USUAL_COSINE)
        cosine = similarity(language_of(source), language_of(text))
        if cosine < _LOW_COSINE and text.count(" ") > 2:
            faults.append(DISTANT)
        if self._is_small:
            gaps = self._gaps(task.source, text)
            if _LAST_INITIAL.search(text) and not _LAST_INITIAL.search(source):
                faults.append(_STOPPED)
            faults += [Fault(SLIGHT if gaps[word] < _RARE else SLIGHT / 2, "") for word in gaps]
            if not any(fault.note for fault in faults):
                faults += _doubts(candidate.score, cosine, gaps)
        return faults

    def _gaps(self, source: Source, text: str) -> dict[str, float]:
        """The words that the dictionary finds no trace of, each with how common it is."""
        gaps = self._coverage.gaps(_words_to_translate(source), text) if self._coverage else []
        return {gap: min(zipf(word, self._lang) for word in gap.split()) for gap in gaps}

    def _of_form(self, task: Task, candidate: Candidate) -> Iterator[Fault]:
        source, text = task.source, candidate.text
        digits = regex.sub(r"\d", lambda match: str(unicodedata.decimal(match[0], 0)), text)
        for fact in source.facts:
            if not regex.search(fact.pattern, digits):
                yield Fault(GRAVE, _lost(fact), fact)
        if GAP in text and GAP not in source.text:
            yield _NO_LETTER
        if repeated := _repeated(source.text, text):
            yield Fault(GRAVE, f'the translation repeats "{repeated}"')
        if length_of(text) < length_of(source.text) / 2 - 5:
            yield Fault(6, "the translation is less than half as long as its sentence")
        if candidate.marked is not None:
            marks = (span_marks(number)[0] for number in range(len(source.spans)))
            yield from (Fault(2, "") for mark in marks if mark not in candidate.marked)
        wanted = task.wishes.formality
        if wanted and (wrong := wrong_address(source.text, text, self._target, wanted)):
            note = f'the translator could not be made {wanted}: it wrote "{wrong}"'
            yield Fault(3, note, is_misaddressed=True)

    def unheard_wishes(self, task: Task) -> list[str]:
        """A note if a formality was wished for that can be neither asked for nor checked."""
        wanted = task.wishes.formality
        if wanted and not knows_address(self._target) and may_address(task.source.text, self._lang):
            return [f"this translator cannot be told to be {wanted}"]
        return []

    def _untranslated(self, source: Source, text: str) -> Iterator[Fault]:
        written = {word.lower() for word in WORD.findall(STAND_IN.sub(" ", text))}
        words = _words_to_translate(source)
        copied = [word for word in words if word.lower() in written]
        foreign = [word for word in dict.fromkeys(copied) if self._is_foreign(word)]
        # A word with a capital may be a name.
        is_label = source.text.count(" ") < 4  # whose first word is seldom one
        lower = tuple(word for word in foreign if word.islower() or (is_label and word == words[0]))
        if 2 * len(copied) > len(words) and (len(foreign) > 1 or len(copied) > 3):
            unwanted = tuple(foreign or dict.fromkeys(copied))
            yield Fault(8 + len(foreign), "most of it is not translated", words=unwanted)
        elif self._is_small and len(lower) > 3:
            yield Fault(GRAVE + len(lower), "a part of it is not translated", words=lower)
        elif self._is_small:
            # Barred, such a word would make the translator dodge to a wrong one.
            left = (w for w in lower if not (self._coverage and self._coverage.is_loanword(w)))
            yield from (Fault(0, f'"{word}" is not translated') for word in left)
            yield from self._false_friend(words, text)

    def _false_friend(self, words: list[str], text: str) -> Iterator[Fault]:
        """Finds a copied first word that means something else in the target, as "Man" does."""
        for word in {*words[:1]} & {*WORD.findall(text)[:1]}:
            if is_function_word(word, self._target) and not is_function_word(word, self._lang):
                yield Fault(SLIGHT, f'"{word}" is not translated')

    def _is_foreign(self, word: str) -> bool:
        if len(word) < 2 or word.isupper() or not has_counts(self._target):
            return False
        return zipf(word, self._lang) - max(zipf(word, self._target), 1.5) >= _FOREIGN


def _doubts(score: float, cosine: float, gaps: dict[str, float]) -> Iterator[Fault]:
    """A note if a critical fault is likely, by the regression of benchmarks/ready/notes.py."""
    rarest = min(gaps, key=gaps.__getitem__, default="")
    if 3.6 - 3.5 * score - 4.2 * cosine - 0.5 * gaps.get(rarest, 6) > -0.95:
        where = f'check the word for "{rarest}"' if rarest else "have it read"
        yield Fault(0, f"the translator was unsure of it, so {where}")


def _words_to_translate(source: Source) -> list[str]:
    in_facts = places((fact.start, fact.end) for fact in source.facts)
    return [
        match[0]
        for match in WORD.finditer(source.text)
        if match[0].lower() not in source.verbatim and match.start() not in in_facts
    ]


def _lost(fact: Fact) -> str:
    if fact.kind == "stand-in":
        return ""  # whoever puts it back says where
    if fact.kind == "term":
        return f'the glossary\'s term for "{fact.shown}" is not in the translation'
    return f"check the {fact.kind}: the translation does not have {fact.shown}"


def _repeated(source: str, text: str) -> str | None:
    """A phrase or a stand-in that the translation repeats more often than its source does."""

    def commonest(sentence: str, size: int) -> tuple[str, int]:
        words = regex.findall(r"\w+", sentence.lower())
        counts = Counter(" ".join(words[at : at + size]) for at in range(len(words) - size + 1))
        return next(iter(counts.most_common(1)), ("", 0))

    phrase, count = commonest(text, 4)
    if count > max(commonest(source, 2)[1], 1) + (len(phrase) < 24):
        return phrase
    extra = Counter(STAND_IN.findall(text)) - Counter(STAND_IN.findall(source))
    return "a name or a code" if extra else None
