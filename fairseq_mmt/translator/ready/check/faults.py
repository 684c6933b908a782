"""Judges one candidate against its source."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex

from fairseq_mmt.text.letters import GAP
from fairseq_mmt.text.word_lists import has_counts, zipf
from fairseq_mmt.translator.ready.check.address import knows_address, may_address, wrong_address
from fairseq_mmt.translator.ready.check.agreement import Agreement
from fairseq_mmt.translator.ready.check.coverage import Coverage
from fairseq_mmt.translator.ready.check.spelling import made_up_words
from fairseq_mmt.translator.ready.grammar import grammar_of
from fairseq_mmt.translator.ready.grammar.base import Term
from fairseq_mmt.translator.ready.values import Candidate, Fact, Source, Task, span_marks
from fairseq_mmt.translator.ready.words import STAND_IN, WORD, places

SLIGHT = 1  # a fault of less weight only ranks candidates, and calls for no new attempt
FATAL = 100  # the weight of a fault that must never be delivered
# On the Zipf scale: how much commoner a word is in the source's language, if it is no loanword.
_FOREIGN, _REMARK = 0.9, 1.2
_EVERYDAY, _MADE_UP = 5.0, 2.0
_UNSURE = -0.68  # bits a token
# Cosines of the two sentences. A right compound such as "Welpenliebe" can have 0.4, so a low one
# proves an invention only along with another sign.
_UNRELATED, _DISTANT, _LOOSE = 0.2, 0.55, 0.7
_INVENTED = "seemed to be invented"


class Fault(NamedTuple):
    weight: float
    note: str  # a fatal one's completes "the translation ..."
    fact: Fact | None = None  # that the next attempt may put in by force
    words: tuple[str, ...] = ()  # that the next attempt should do without
    about: str = ""  # the source's word that is in doubt
    noun: Term | None = None  # that the next attempt should make its article agree with
    mend: tuple[str, str] | None = None  # some words of the text, and what puts them right
    is_misaddressed: bool = False


class Checker:
    def __init__(
        self,
        lang: str,
        target_lang: str,
        similarity: Callable[[str, str], float] | None = None,
        coverage: Coverage | None = None,
    ) -> None:
        self._lang, self._target = lang, target_lang
        self._similarity, self._coverage = similarity, coverage
        self._agreement = coverage and Agreement(coverage, target_lang)

    def faults(self, task: Task, candidate: Candidate) -> list[Fault]:
        source, text = task.source, candidate.text
        if flaw := candidate.flaw or self._flaw(source, text):
            return [Fault(FATAL, flaw)]
        meaning = list(self._of_meaning(source, text))
        if any(each.weight == FATAL for each in meaning):
            return meaning
        faults = [*self.of_form(task, candidate)]
        doubted = {fault.about or None for fault in faults}
        faults += [fault for fault in meaning if fault.about not in doubted]
        faults += self._of_grammar(source.text, text)
        if (
            not any(fault.note for fault in faults)
            and candidate.score < _UNSURE
            and text.count(" ") > 2
        ):
            faults.append(Fault(0, "the translator was unsure of it, so have it read"))
        return faults

    def of_form(self, task: Task, candidate: Candidate) -> Iterator[Fault]:
        """Those that hold whichever sense a word is given."""
        source, text = task.source, candidate.text
        yield from self._untranslated(source, text)
        digits = regex.sub(r"\d", lambda match: str(unicodedata.decimal(match[0], 0)), text)
        for fact in source.facts:
            if not regex.search(fact.pattern, digits):
                yield Fault(4, _lost(fact), fact)
        if GAP in text and GAP not in source.text:
            yield Fault(4, f"the translator could not write a letter, and has {GAP} in its place")
        if repeated := _repeated(source.text, text):
            yield Fault(4, f'the translation repeats "{repeated}"')
        if _length(text) < _length(source.text) / 2 - 5:
            yield Fault(6, "the translation is less than half as long as its sentence")
        if candidate.marked is not None:
            marks = (span_marks(number)[0] for number in range(len(source.spans)))
            yield from (Fault(2, "") for mark in marks if mark not in candidate.marked)
        if wanted := task.wishes.formality:
            wrong = wrong_address(source.text, text, self._target, wanted)
            if wrong:
                note = f'the translator could not be made {wanted}: it wrote "{wrong}"'
                yield Fault(3, note, is_misaddressed=True)

    def unheard_wishes(self, task: Task) -> list[str]:
        """Notes for an engine that takes no wishes, where we cannot see whether one was met."""
        wanted = task.wishes.formality
        if wanted and not knows_address(self._target) and may_address(task.source.text, self._lang):
            return [f"this translator cannot be told to be {wanted}"]
        return []

    def _of_grammar(self, source: str, text: str) -> Iterator[Fault]:
        if not self._agreement:
            return
        for term in self._agreement.wrong_articles(source, text):
            yield Fault(
                SLIGHT, f'check the words before "{term.text}": they do not agree', noun=term
            )
        for word in self._agreement.wrong_plurals(source, text):
            yield Fault(
                SLIGHT, f'"{word}" is a plural, where the caption has a singular', words=(word,)
            )
        for words, is_sure in self._agreement.split_compounds(source, text):
            mend = (words, words.replace(" ", "-")) if is_sure else None
            yield Fault(SLIGHT, f'check "{words}", which may have to be one word', mend=mend)
        joins = grammar_of(self._target).joins_compounds
        for word in made_up_words(source, text, self._target, joins):
            yield Fault(1.5 * SLIGHT, f'"{word}" does not seem to be a word', words=(word,))

    def _flaw(self, source: Source, text: str) -> str | None:
        own, its = _length(text), _length(source.text)
        if not regex.search(r"\w", text):
            return "was empty"
        if own < its / 3 - 3:
            return "was far too short"
        return _INVENTED if own > 2 * its + 14 or self._has_remarks(source.text, text) else None

    def _has_remarks(self, source: str, text: str) -> bool:
        """A refusal or a sentence of its own, in the language that the model was spoken to in."""
        given, words = ({*map(str.lower, WORD.findall(each))} for each in (source, text))
        for lang in {self._lang, "en"} - {self._target} if has_counts(self._target) else ():
            foreign = {w for w in words if zipf(w, lang) >= zipf(w, self._target) + _REMARK}
            new = foreign - given
            everyday = [word for word in new if zipf(word, lang) >= _EVERYDAY]
            if len(everyday) > 2 or (everyday and len(new) > 1 and 2 * len(foreign) > len(words)):
                return True
        return False

    def _of_meaning(self, source: Source, text: str) -> Iterator[Fault]:
        words = [match.span() for match in _own_words(source)]
        gaps, asked = self._coverage.gaps(source.text, words, text) if self._coverage else ([], 0)
        is_covered, length = 2 * len(gaps) < asked, len(text.split())
        # Each sign of an invention, and how far from its source it must then be.
        signs = {
            _LOOSE: _length(text) > 1.6 * _length(source.text) + 8,
            _DISTANT: len(gaps) > 1 and not is_covered and length > 3,
            _UNRELATED: not is_covered and length > 4,
        }
        bar = max((cosine for cosine, is_seen in signs.items() if is_seen), default=None)
        if bar and self._similarity and self._similarity(source.text, text) < bar:
            yield Fault(FATAL, _INVENTED)
            return
        for (start, end), is_rare in gaps:
            if is_rare or (not is_covered and len(gaps) > 1):
                word = source.text[start:end]
                note = f'check the word for "{word}", since the dictionary has others'
                yield Fault(SLIGHT, note, self._as_term(source, start, end), about=word)
            else:
                yield Fault(SLIGHT / 2, "")

    def _untranslated(self, source: Source, text: str) -> Iterator[Fault]:
        written = {word.lower() for word in WORD.findall(STAND_IN.sub(" ", text))}
        made_up = " ".join(word for word in written if zipf(word, self._target) < _MADE_UP) + " "
        own = _own_words(source)
        copied = [match for match in own if match[0].lower() in written]
        left = [match for match in copied if self._is_foreign(match[0])]
        if 2 * len(copied) > len(own) and (len(left) > 1 or len(copied) > 3):
            words = tuple(dict.fromkeys(match[0] for match in left or copied))
            yield Fault(8 + len(left), "most of it is not translated", words=words)
            return
        left += [  # as a singular, or as the end of a compound: "Mitarbeiterpicks"
            match
            for match in own
            if match[0].lower() not in written
            and len(match[0]) > 4
            and (match[0].lower().removesuffix("s") in written or f"{match[0].lower()} " in made_up)
            and self._is_foreign(match[0].removesuffix("s"))
            and self._is_foreign(match[0])
        ]
        for match in left:
            word = match[0]
            # A capital is no sign of a name in German, and "Berlin" is commoner there too.
            is_name = self._lang == "de" and not word.islower()
            if not is_name and not (self._coverage and self._coverage.is_loanword(word)):
                term = self._as_term(source, *match.span())
                yield Fault(2, f'"{word}" is not translated', term, (word,), word)

    def _is_foreign(self, word: str) -> bool:
        if len(word) < 2 or word.isupper() or not has_counts(self._target):
            return False
        return zipf(word, self._lang) - max(zipf(word, self._target), 1.5) >= _FOREIGN

    def _as_term(self, source: Source, start: int, end: int) -> Fact | None:
        words = source.text[start:end]
        term = self._coverage and self._coverage.only_noun(words.lower())
        return Fact("term", start, end, words, "", term.text, term) if term else None


def _own_words(source: Source) -> list[regex.Match]:
    """Those that the engine must find words for."""
    in_facts = places((fact.start, fact.end) for fact in source.facts)
    return [
        match
        for match in WORD.finditer(source.text)
        if match[0].lower() not in source.verbatim and match.start() not in in_facts
    ]


def _lost(fact: Fact) -> str:
    if fact.kind == "stand-in":
        return ""  # whoever puts it back says where
    if fact.kind == "term":
        return f'the glossary\'s term for "{fact.shown}" is not in the translation'
    return f"check the {fact.kind}: the translation does not have {fact.shown}"


def _length(text: str) -> int:
    """In Latin letters. A Chinese character says as much as three."""
    wide = len(regex.findall(r"\p{Han}", text)) + len(
        regex.findall(r"[\p{Han}\p{Hang}\p{Hira}\p{Kana}]", text)
    )
    return len(text) + wide


def _repeated(source: str, text: str) -> str | None:
    """A word twice in a row, or a phrase or stand-in more often than the source has any."""

    def commonest(sentence: str, size: int) -> tuple[str, int]:
        words = regex.findall(r"\w+", sentence.lower())
        counts = Counter(" ".join(words[at : at + size]) for at in range(len(words) - size + 1))
        return max(counts.items(), key=lambda each: each[1], default=("", 0))

    doubled = r"(?i)\b(\pL{4,}),? (?:\pL{1,3} )?\1\b"
    if (match := regex.search(doubled, text)) and not regex.search(
        doubled.replace("4,", "2,").replace("1,3", "1,5"), source
    ):
        return match[1] if match[1].lower() not in ("nous", "vous") else None
    phrase, count = commonest(text, 4)
    if count > max(commonest(source, 2)[1], 1) + (len(phrase) < 24):
        return phrase
    extra = Counter(STAND_IN.findall(text)) - Counter(STAND_IN.findall(source))
    return "a name or a code" if extra else None
