"""The terms that a noun may become: the dictionary's and the glossary's, less the unlikely ones."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from fairseq_mmt.captions.dictionaries.lexicon import Lexicon
from fairseq_mmt.captions.dictionaries.wordnet import Synset, WordNet
from fairseq_mmt.captions.glossary import GlossaryEntry
from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.senses.term_forms import with_gender
from fairseq_mmt.captions.senses.ties import Embed, descriptions, tie_odds
from fairseq_mmt.captions.values import Noun
from fairseq_mmt.captions.words import lemma_of

_RAREST, _COMMON = 1.3, 4.0  # on the Zipf scale. A rarer word is jargon.
_OVERWHELMING = 8  # times the uses of the next sense
# Each costs a pass of the image-text model when it is first met.
_TERMS_OF_A_SENSE, _MOST_TERMS, _MOST_SENSES = 4, 30, 12


class Candidates:
    """One noun's terms, in their dictionary forms. ``numbered`` gives the noun's number."""

    def __init__(
        self,
        noun: Noun,
        lexicon: Lexicon,
        entry: GlossaryEntry | None,
        wordnet: WordNet | None = None,
        embed: Embed | None = None,
    ) -> None:
        word, lemma = noun.text.lower(), noun.lemma
        if wordnet and not wordnet.synsets(lemma):  # a tagger takes "ashes" for "ashe"
            lemma = lemma_of(word, "en").lower()
        self._noun, self._forms = noun, [*dict.fromkeys([lemma, word])]
        self._lexicon, self._wordnet, self._embed = lexicon, wordnet, embed
        senses = lexicon.senses(word, lemma, noun.is_plural)
        singulars = lexicon.senses(lemma, lemma, False) if word != lemma else []
        in_dictionary = [term for sense in (*senses, *singulars) for term in sense]
        listed = [with_gender(t, in_dictionary, lexicon) for t in entry.terms] if entry else []
        self.listed, self._groups = listed, [*singulars, *senses]
        self._only_listed = {*listed} - {*in_dictionary}
        # All by which the translator's own word can be recognised.
        self.known = list(dict.fromkeys([*listed, *in_dictionary]))
        self._ties: dict[Term, np.ndarray] = {}
        by_text = {term.text: term for term in reversed(self.known)}
        self._feminine = {
            his.text: by_text[hers]
            for his in self.known
            for hers in lexicon.grammar.feminines(his)
            if hers in by_text and his.gender in ("masc", None)
        }
        self._masculine = {hers.text: by_text[his] for his, hers in self._feminine.items()}
        self.is_binding = bool(entry and entry.is_binding)

    @cached_property
    def senses(self) -> list[Synset]:
        wordnet = self._wordnet
        by_form = (wordnet.synsets(form)[:_MOST_SENSES] for form in self._forms) if wordnet else ()
        return [sense for senses in by_form for sense in senses]

    @cached_property
    def offered(self) -> list[Term]:
        """The terms that are weighed."""
        if self.is_binding:
            return self.listed
        leading = (term for sense in self._groups for term in sense[:_TERMS_OF_A_SENSE])
        terms = {self.as_listed(term) for term in (*leading, *self._borrowed())}
        fit = (t for t in terms if self.frequency(t) >= _RAREST and not self.is_feminine(t))
        commonest = sorted(fit, key=lambda term: (-self.frequency(term), str(term)))
        return [*dict.fromkeys([*self.listed, *commonest[:_MOST_TERMS]])]

    def _borrowed(self) -> Iterator[Term]:
        """Terms for longer names of the noun's senses, since people say "gum" for chewing gum."""
        for sense in self.senses:
            noun, *synonyms = sense.words
            for word in synonyms if sense.is_thing else ():
                if noun in word:
                    senses = self._lexicon.senses(word, word, False)[:2]
                    terms = [term for group in senses for term in group[:2]]
                    yield from sorted(terms, key=self.frequency)[-1:]

    def frequency(self, term: Term) -> float:
        return _COMMON if term in self.listed else self._lexicon.frequency(term.text)

    def as_listed(self, term: Term) -> Term:
        """The term's dictionary form: the singular if that is listed, and the masculine."""
        term = self._masculine.get(term.text, term)
        if not term.is_plural or term in self.listed:
            return term
        singulars = (known for known in self.known if not known.is_plural)
        return next((known for known in singulars if self._lexicon.is_plural_of(term, known)), term)

    def numbered(self, term: Term) -> Term | None:
        """The term in the noun's number, or None if unknown. "Brille" stays for "glasses"."""
        word = self._forms[-1]
        is_for_this_form = any(term in sense for sense in self._lexicon.senses(word, word, False))
        if not self._noun.is_plural or term.is_plural or is_for_this_form or term in self.listed:
            return term
        plurals = (t for t in self.known if t.is_plural and self._lexicon.is_plural_of(t, term))
        plural = next(plurals, None) or self._lexicon.plural(term)
        return plural and plural._replace(gender=term.gender)

    @cached_property
    def plurals(self) -> list[Term]:
        """The terms' plurals, by which to find a singular noun that a translator made plural."""
        terms = self.known if self.is_binding else self.offered
        return [*filter(None, (self._lexicon.plural(t) for t in terms if not t.is_plural))]

    def as_plural(self, word: str) -> Term | None:
        """The term that this word is the plural of, in that form. None if it may be a singular."""
        if any(word == term.text and not term.is_plural for term in self.known):
            return None
        # "den Hasen" is one hare, too.
        weak = (t.text + end for t in self.known if t.gender == "masc" for end in ("n", "en"))
        return None if word in weak else next((t for t in self.plurals if t.text == word), None)

    @cached_property
    def _tied(self) -> set[Term]:
        return {*map(self.as_listed, self.known), *self.offered} - self._only_listed

    def tie_odds(self, terms: Sequence[Term]) -> np.ndarray:
        """Log-odds that each term translates each sense. -inf for a term that no dictionary has."""
        if self.senses and (new := [t for t in terms if t in self._tied and t not in self._ties]):
            odds = tie_odds(new, self.senses, self._forms, self._lexicon, self._embed)
            self._ties |= zip(new, odds, strict=True)
        return np.stack(
            [self._ties.get(term, np.full(len(self.senses), -np.inf)) for term in terms]
        )

    def texts_to_tie(self) -> list[str]:
        """What ``tie_odds`` has yet to embed for the terms that are offered."""
        new = [term for term in self.offered if self.senses and term not in self._ties]
        texts = [text for term in new for text in descriptions(term, self._hints)]
        return texts and texts + [sense.description for sense in self.senses]

    @cached_property
    def _hints(self) -> dict[str, list[str]]:
        return self._lexicon.hints(self._forms)

    def remarks(self, term: Term) -> list[str]:
        """The dictionary's English synonyms and fields for the term, without its other notes."""
        hints = self._hints.get(term.text, [])
        if not all(hints):  # those that it has would then name only some of the term's senses
            return []
        parts = (part for hint in hints for part in hint.split(", "))
        english = (part for part in parts if part.isascii() and part.islower() and len(part) > 2)
        return [part for part in dict.fromkeys(english) if part not in self._forms]

    def has_several_senses(self, term: Term) -> bool:
        """Whether the dictionary lists the term twice, as "Maus" for animal and device."""
        return len(self._hints.get(term.text, ())) > 1

    def first_synonym(self, term: Term) -> str:
        """A key that all terms share which the dictionary lists side by side."""
        return min(next((names for names in self._synonyms if term.text in names), {term.text}))

    def rivals_of(self, drafted: Term, with_synonyms: bool) -> list[Term]:
        """The terms that may replace the draft's. A copy of the source's word has no synonyms."""
        same = [] if with_synonyms or drafted.text.lower() in self._forms else self._synonyms
        names = {text for group in same if drafted.text in group for text in group}
        names |= {drafted.text, *(term.text for term in self._only_listed)}
        # "Siegellack" is in every picture of a "Siegel". But a "tableau" is no compound of "table".
        stem = drafted.text if self._lexicon.grammar.joins_compounds else ()
        return [t for t in self.offered if t.text not in names and not t.text.startswith(stem)]

    @cached_property
    def _synonyms(self) -> list[set[str]]:
        return [{self.as_listed(term).text for term in group} for group in self._groups]

    @property
    def is_open(self) -> bool:
        """Whether its sense is still to be chosen. That of "tennis ball" is not."""
        whole = f"{self._noun.compound} {self._forms[0]}"
        is_settled = self._noun.compound and self._lexicon.senses(whole, whole, False)
        is_noun = not self._noun.is_title and self._noun.use == "noun"
        return not is_settled and is_noun and bool(self.offered)

    @property
    def usual_sense(self) -> int | None:
        """The number of a sense that is far commoner than all others, as "chair" has, or None."""
        uses = [sense.uses for sense in self.senses]
        most, second, *_ = sorted([0, 0, *uses], reverse=True)
        return uses.index(most) if most >= _OVERWHELMING * (second + 1) else None

    def is_cognate(self, term: Term) -> bool:
        return bool(self.senses) and term.text.lower()[:3] == self._forms[0][:3]

    def named(self, text: str) -> Term:
        """The term with this text, with its gender if the dictionary has the word."""
        return next((t for t in (*self.offered, *self.known) if t.text == text), Term(text))

    def is_inside(self, translation: str) -> bool:
        """Whether any word of the translation holds one of the terms, as a compound may."""
        return any(t.text.lower() in translation.lower() for t in self.known if len(t.text) > 3)

    def opens(self, word: str) -> bool:
        stems = (term.text for term in self.known if len(term.text) > 2)
        return self._lexicon.grammar.joins_compounds and any(map(word.startswith, stems))

    def is_feminine(self, term: Term) -> bool:
        return term.text in self._masculine

    @property
    def is_person(self) -> bool:
        """Whether a quarter of the terms have a feminine, as few of those for "printer" do."""
        return 4 * len(self._feminine) >= len(self.known) > 0

    def gender_of(self, term: Term) -> str | None:
        """The gender of the person that it names. None for a term with one form for both."""
        if self.is_feminine(term):
            return "female"
        return "male" if term.text in self._feminine else None

    def other_gender(self, term: Term) -> Term | None:
        return self._feminine.get(term.text) or self._masculine.get(term.text)

    def in_gender_of(self, drafted: Term, term: Term) -> Term:
        """The term's feminine if the draft has one, so that a woman stays a woman."""
        seems_woman = not drafted.gender and self._lexicon.grammar.looks_feminine(drafted.text)
        is_woman = self.is_feminine(drafted) or seems_woman
        return self._feminine.get(term.text, term) if is_woman else term
