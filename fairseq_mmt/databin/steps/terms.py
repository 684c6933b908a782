"""Finds a data-bin's terms: in the references for training, and by the senses stage otherwise."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np
from tqdm import tqdm

from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.senses.views import view_soon
from fairseq_mmt.captions.senses.weighing import Weighing, Weights
from fairseq_mmt.captions.values import Noun
from fairseq_mmt.captions.words import is_function_word
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.common.versions import __version__
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.photographs import record_photographs, replaced_photographs
from fairseq_mmt.databin.stored.splits import StoredSplit
from fairseq_mmt.databin.stored.terms import (
    REFERENCES,
    SENSES,
    Terms,
    made_from,
    read_terms,
    terms_entry,
    write_terms,
)
from fairseq_mmt.text.lemmas import readings
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.text.retokenizing import letters
from fairseq_mmt.vision.photos import load_photo

_LEARNT = 20  # times that a word must have a term in train
_LIKELY_DRAFTS = 3
_PARTS_USED = {
    REFERENCES: ("dictionary", "tagger"),
    SENSES: ("dictionary", "tagger", "image_text_model", "similarity_model", "wordnet"),
}


@dataclass(frozen=True)
class TermMaker:
    databin: DataBin
    parts: Parts
    images: Sequence[Path] = ()

    def add(self, splits: Sequence[str], oracle: bool) -> Iterator[str]:
        """Yields a line of summary for each split. One that has its terms already is skipped."""
        for split in splits:
            self.databin.split_entry(split)
        for split in dict.fromkeys(splits if oracle else ["train", *splits]):
            yield self._add(split, REFERENCES if oracle or split == "train" else SENSES)

    def _add(self, split: str, kind: str) -> str:
        databin, text = self.databin, StoredSplit(self.databin, split)
        references = text.references if kind == REFERENCES else None
        folders = SplitPhotos.of(databin, self.images, required=False)
        photos = {} if references else folders.of_split(databin, split)
        if not references and not databin.may_lack_photographs(split):
            folders.require(text.images, "Name their folder with --images.")
        settings = {name: str(getattr(self.parts.settings, name)) for name in _PARTS_USED[kind]}
        inputs = {"the photographs at hand": fingerprint(sorted(photos))}
        if not references:  # other terms of train would outdate every model
            inputs |= {"train": fingerprint(self._usual_terms), "the weights": repr(Weights())}
            inputs |= {"the code": __version__}
        origin = Origin(settings={**settings}, inputs=made_from(databin, split, kind) | inputs)
        entry = terms_entry(databin, split, kind)
        is_stale = photos and any(replaced_photographs(databin, split, folders.find))
        if entry and entry.origin == origin and not is_stale:
            return f"{split} has its terms from the {kind} already"

        sentences = [line.split() for line in text.sources]
        written = text.raw("source") or [*map(databin.codec.source.text, sentences)]
        terms = []
        for at, source in enumerate(tqdm(written, split, unit="sentence", disable=None)):
            if references:
                nouns = self._in_reference(source, references[at].split())
            else:
                nouns = self._by_senses(source, photos.get(text.images[at]))
            terms.append(_by_position(source, sentences[at], nouns))
        write_terms(databin, split, kind, terms, origin)
        if photos:
            made = databin.manifest.terms[f"{kind}.{split}"].files[0]
            record_photographs(databin, split, "terms", made, f"terms --splits {split}", photos)
        return (
            f"{split}: {sum(map(len, terms)):,} terms from the {kind}, "
            f"in {sum(map(bool, terms)):,} of {len(terms):,} sentences"
        )

    def _in_reference(self, source: str, reference: Sequence[str]) -> Iterator[tuple[Noun, str]]:
        """Yields each noun with its translation in the reference: of several, the nearest."""
        lang = self.parts.target_lang
        places = {
            reading: at / len(reference)
            for at, word in enumerate(map(unescape, reference))
            if not is_function_word(word, lang)
            for reading in readings(word, lang)
        }
        for noun in self.parts.noun_finder.nouns(source):
            senses = self.parts.lexicon.senses(noun.lemma, noun.lemma, False)
            distances = {
                term.text: abs(places[term.text.lower()] - noun.start / len(source))
                for sense in senses
                for term in sense
                if term.text.lower() in places
            }
            if distances:
                yield noun, min(distances, key=distances.__getitem__)

    def _by_senses(self, source: str, photo: Path | None) -> Iterator[tuple[Noun, str]]:
        """Yields nouns with a term, where the evidence is against what the model would write."""
        parts = self.parts
        all_nouns = parts.noun_finder.nouns(source)
        nouns = [noun for noun in all_nouns if parts.candidates(noun).is_open]
        view = view_soon(parts, load_photo(photo))() if photo and nouns else None
        for noun in nouns:
            weighing = Weighing(parts, Weights(), source, noun, view, all_nouns)
            options = parts.candidates(noun)
            if usual := self._usual_terms.get(noun.text.lower()):
                term = next(
                    iter(weighing.better_than(options.as_listed(options.named(usual)))), None
                )
            else:
                term = plain_term(weighing, options.offered)
            if term:
                yield noun, term.text

    @cached_property
    def _usual_terms(self) -> dict[str, str]:
        """By source word, the term that a model learns for it from train."""
        counts = defaultdict[str, Counter[str]](Counter)
        terms = read_terms(self.databin, "train", REFERENCES, "a test set's choice of terms")
        for line, hits in zip(StoredSplit(self.databin, "train").sources, terms, strict=True):
            words = line.split()
            for at, term in hits.items():
                counts[words[at].lower()][term] += 1
        return {
            w: hits.most_common(1)[0][0] for w, hits in counts.items() if hits.total() >= _LEARNT
        }


def plain_term(weighing: Weighing, offered: Sequence[Term]) -> Term | None:
    """The term that beats a likely draft's and is beaten by none, or None."""
    if not weighing.has_evidence:
        return None
    drafts = np.argsort(-weighing.usual(offered), kind="stable")[:_LIKELY_DRAFTS]
    winners = (term for at in drafts for term in weighing.better_than(offered[at]))
    return next((term for term in winners if not weighing.better_than(term)), None)


def _by_position(
    source: str, words: Sequence[str], noun_terms: Iterable[tuple[Noun, str]]
) -> Terms:
    """The terms by their word's position. The word must be spelt as the noun is."""
    spellings = [letters(unescape(word)) for word in words]
    ends = [*accumulate(map(len, spellings))]
    terms = {}
    for noun, term in noun_terms:
        at = bisect_left(ends, len(letters(source[: noun.end])))
        if spellings[at : at + 1] == [letters(noun.text)]:
            terms[at] = term
    return terms
