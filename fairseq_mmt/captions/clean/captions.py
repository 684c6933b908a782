"""Takes markup and all else that is not language off a caption, and gives its sentences."""

import html
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import regex

from fairseq_mmt.captions.clean import english
from fairseq_mmt.captions.clean.casing import Recased, recased
from fairseq_mmt.captions.clean.kept import ATOM, EMOJI
from fairseq_mmt.captions.clean.language import is_foreign
from fairseq_mmt.captions.clean.markup import ENTITY, Scanned, scan
from fairseq_mmt.captions.clean.names import names, verbatim_words
from fairseq_mmt.captions.clean.quantities import (
    as_price,
    counts_24_hours,
    locale_of,
    localised,
    quantities,
)
from fairseq_mmt.captions.clean.restoring import Sentence, Tags
from fairseq_mmt.captions.clean.sentences import (
    blocks,
    plain_letters,
    sentences,
    without_decoration,
)
from fairseq_mmt.captions.clean.stand_ins import kept_terms, with_stand_ins
from fairseq_mmt.captions.clean.templates import InnerText
from fairseq_mmt.captions.glossary import Glossary, mentions
from fairseq_mmt.captions.traced import Range, Traced
from fairseq_mmt.captions.values import Fact, Reader, Source
from fairseq_mmt.captions.words import STAND_IN, literal, places, stem_pattern
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.text.languages import plain_language

MAX_TAG_PAIRS = 200
MAX_NESTING = 10
_WHOLE = (0, sys.maxsize)  # the holder of a caption's own sentences
_FILE_OR_ADDRESS = regex.compile(r"(?=\S++$)(?:.+?://.+|.+\.\pL\w{1,3})")
_NO_BREAK = regex.compile(r"(?<!\w)(\w++)(&nbsp;|&#160;|\xa0)(?=(\w+))")


@dataclass(frozen=True)
class Cleaned:
    caption: str
    sentences: Sequence[Sentence]
    notes: tuple[str, ...]
    # For the whole caption and each tag or message that holds text, those directly inside it.
    holders: Mapping[Range, Collection[Range]]

    def joined(self, translations: Sequence[str | None]) -> str:
        """The caption with each sentence replaced by its translation. None keeps the original."""
        by_holder: dict[Range, list[tuple[Sentence, str]]] = {}
        for sentence, translation in zip(self.sentences, translations, strict=True):
            if translation is not None:
                by_holder.setdefault(sentence.holder, []).append((sentence, translation))

        def written(holder: Range) -> str:
            text, done = "", holder[0]
            for sentence, translation in by_holder.get(holder, ()):
                before = self.caption[done : sentence.extent[0]]
                text += before * (not _has_decoration(translation, before)) + translation
                done = sentence.extent[1]
            rest = self.caption[done : holder[1]]
            text += rest * (not _has_decoration(text, rest, at_end=True))
            for inner in self.holders.get(holder, ()):
                text = text.replace(self.caption[slice(*inner)], written(inner))
            return text

        return written(_WHOLE).strip()

    def position(self, sentence: Sentence, character: int) -> int:
        """The number of the caption's word that a character of the sentence came from."""
        return len(self.caption[: sentence.origins[character][0] + 1].split()) - 1


class Cleaner:
    def __init__(
        self,
        source_lang: str,
        target_lang: str,
        reader: Reader,
        keep: Sequence[str] = (),
        glossary: Glossary | None = None,
    ) -> None:
        """The terms of ``glossary`` become facts that a translation must have."""
        self._glossary = glossary or {}
        self._lang, self._target = plain_language(source_lang), plain_language(target_lang)
        self._target_tag, self._reader, self._keep = target_lang, reader, kept_terms(keep)

    def clean(self, caption: str) -> Cleaned:
        sentences, notes, holders = [], [], dict[Range, set[Range]]()
        parts = [(InnerText(_WHOLE, (0, len(caption))), 0)]
        for part, depth in parts:  # which grows by the texts inside each
            scanned = scan(caption, part, self._lang, not self._reader.needs_plain_sentences)
            parts += [(inner, depth + 1) for inner in scanned.inner]
            holders.setdefault(part.holder, set()).update(inner.holder for inner in scanned.inner)
            if len(scanned.pairs) + len(parts) - 1 > MAX_TAG_PAIRS or depth > MAX_NESTING:
                raise InputError(
                    f"the caption has over {MAX_TAG_PAIRS} pairs of tags and texts in markup, or "
                    f"over {MAX_NESTING} messages in one another, which are the limits. Split it."
                )
            for text in self._stretches(scanned.text, caption):
                if is_foreign(text.text, self._lang, self._target):
                    shown = text.text.replace(ATOM, "…")
                    shown = shown if len(shown) <= 40 else shown[:39] + "…"
                    notes.append(
                        f'"{shown}" does not seem to be in the source language ({self._lang}), '
                        "and is left as it is"
                    )
                elif sentence := self._sentence(text, caption, scanned, part):
                    sentences.append(sentence)
        forms = {part.plural_form for part, _ in parts}
        if "one" in forms and "few" in locale_of(self._target_tag).plural_form.tags - forms:
            notes.append('the target language has more plural forms, such as "few". Add them')
        if not sentences and not notes and _FILE_OR_ADDRESS.fullmatch(caption.strip()):
            notes.append("this is a file's name or an address, and is left as it is")
        return Cleaned(caption, sentences, tuple(notes), holders)

    def _stretches(self, text: Traced, caption: str) -> Iterator[Traced]:
        is_plain = self._reader.needs_plain_sentences
        for block in blocks(plain_letters(text, self._lang), self._lang, not is_plain):
            if is_plain:
                block = block.sub(self._keep, lambda _: ATOM)
            if self._lang == "en":
                block = english.written_out(block) if is_plain else block
                block = english.on_24_hours(block) if counts_24_hours(self._target_tag) else block
            for sentence in sentences(block, self._lang) if is_plain else [block]:
                sentence = without_decoration(sentence, caption, self._lang)
                if regex.search(r"\pL", sentence.text):
                    yield sentence

    def _sentence(
        self, text: Traced, caption: str, scanned: Scanned, part: InnerText
    ) -> Sentence | None:
        is_plain, counts_one = self._reader.needs_plain_sentences, part.plural_form in ("one", "=1")
        text, originals = with_stand_ins(text, caption, self._reader, counts_one)
        if not regex.search(r"\pL", STAND_IN.sub("", text.text)):
            return None
        cased = recased(text, self._lang, self._reader) if is_plain else Recased(text)
        extent, spans = _spans(cased.text, caption, scanned)
        if cased.text.text != text.text:
            spans += [(span, Tags()) for span in _merged(cased.shouted, text.text)]
        spans.sort(key=lambda tagged: (tagged[0][0], -tagged[0][1]))
        plain, raw = cased.text.text, caption[slice(*extent)]
        source = Source(
            plain,
            tuple(self._facts(plain, originals)),
            tuple(span for span, _ in spans),
            verbatim_words(plain, self._lang)
            | {word.lower() for term in self._keep.findall(plain) for word in term.split()},
        )
        entities = {html.unescape(entity): entity for entity in ENTITY.findall(raw)}
        entities |= {c: c for c in "&<>" if c in plain and c not in entities}
        entities |= {quote: html.escape(quote) for quote in part.quote}
        return Sentence(
            source,
            part.holder,
            extent,
            cased.text.origins,
            {code: as_price(old, self._lang, self._target_tag) for code, old in originals.items()},
            [tags for _, tags in spans],
            localised(text.text, self._lang, self._target_tag),
            entities if scanned.is_html else None,
            [(before, after, space) for before, space, after in _NO_BREAK.findall(raw)],
            cased.is_upper,
            part.holder != _WHOLE and not part.quote and text.text[0].islower(),
            self._target if is_plain else None,
        )

    def _facts(self, text: str, originals: dict[str, str]) -> Iterator[Fact]:
        for code in regex.finditer(r"\bX?\d+\b", text):
            if original := originals.get(code[0]):
                pattern = rf"(?i)(?<!\d){code[0]}(?!\d)|{literal(original)}"
                yield Fact("stand-in", code.start(), code.end(), original, pattern)
        verbatim = [*self._keep.finditer(text), *regex.finditer(EMOJI, text)]
        for term in verbatim:
            start, end = term.span()
            yield Fact("kept term", start, end, term[0], regex.escape(term[0]), term[0])
        in_verbatim = places(term.span() for term in verbatim)
        for start, end, words, entry in mentions(self._glossary, text):
            if entry.is_binding and in_verbatim.isdisjoint(range(start, end)):
                pattern = "|".join(stem_pattern(term.text) for term in entry.terms)
                yield Fact("term", start, end, words, pattern, entry.terms[0].text)
        amounts = quantities(text, self._lang, self._target_tag)
        yield from (fact for fact in amounts if fact.shown not in originals)
        yield from names(text, self._lang, self._target)


def _has_decoration(translation: str, decoration: str, at_end: bool = False) -> bool:
    """Whether an engine wrote the handles or emoji at that end, so they would come twice."""
    has = translation.endswith if at_end else translation.startswith
    is_decoration = regex.match(rf"\s*(?:[@#]\w|\w+://|{EMOJI})", decoration)
    return bool(is_decoration) and has(decoration.strip())


def _spans(text: Traced, caption: str, scanned: Scanned) -> tuple[Range, list[tuple[Range, Tags]]]:
    """The sentence's extent, with the tags that touch it, and the words inside each tag pair."""
    first, last = start, end = text.origins[0][0], text.origins[-1][1]

    def is_inside(tag: Range) -> bool:
        return start <= tag[0] and tag[1] <= end

    for pair in reversed(scanned.pairs):
        if first < pair.closing[0] < last and not caption[pair.opening[1] : start].strip():
            start = min(start, pair.opening[0])
        if first < pair.opening[0] < last and not caption[end : pair.closing[0]].strip():
            end = max(end, pair.closing[1])
    spans = []
    for pair in scanned.pairs:
        tags = Tags(*(caption[slice(*tag)] if is_inside(tag) else "" for tag in pair))
        if any(tags):
            at = next((n for n, (a, _) in enumerate(text.origins) if a >= pair.opening[1]), 0)
            spans.append((text.now_at(pair.opening[1], pair.closing[0]) or (at, at), tags))
    return (start, end), spans


def _merged(words: Sequence[Range], text: str) -> list[Range]:
    runs: list[Range] = []
    for start, end in words:
        if runs and text[runs[-1][1] : start] in (" ", "-"):
            start = runs.pop()[0]
        runs.append((start, end))
    return runs
