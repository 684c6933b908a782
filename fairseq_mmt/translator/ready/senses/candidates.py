"""The terms that a noun may become: the dictionary's and the glossary's, less the unlikely ones."""

import re

from fairseq_mmt.translator.ready.dictionaries.entries import Sense
from fairseq_mmt.translator.ready.dictionaries.lexicon import Lexicon
from fairseq_mmt.translator.ready.glossary import GlossaryEntry, glossary_key
from fairseq_mmt.translator.ready.grammar.base import Grammar, Term
from fairseq_mmt.translator.ready.values import Noun

# On the Zipf scale. A rarer word is jargon, and a word gains nothing by being commoner.
_RAREST, _COMMON = 1.3, 4.0
_PEOPLE = ("man", "woman", "boy", "girl", "child", "kid", "baby", "lady", "guy", "person", "people")
_TERMS_OF_A_SENSE, _MOST_TERMS = 4, 30


class Candidates:
    def __init__(
        self, noun: Noun, lexicon: Lexicon, grammar: Grammar, entry: GlossaryEntry | None
    ) -> None:
        word = self._word = noun.text.lower()
        self._grammar = grammar
        senses = lexicon.senses(word, noun.lemma, noun.is_plural)
        singulars = lexicon.senses(noun.lemma, noun.lemma, False) if noun.is_plural else []
        in_dictionary = [term for sense in (*senses, *singulars) for term in sense]
        listed = [_completed(t, noun, in_dictionary, grammar) for t in entry.terms] if entry else []
        self._senses: list[Sense] = [*((term,) for term in listed), *senses]
        # All by which the translator's own word can be recognised.
        self.known = list(dict.fromkeys([*listed, *in_dictionary]))
        by_text = {term.text: term for term in reversed(self.known)}
        self._feminine = {
            his.text: by_text[hers]
            for his in self.known
            for hers in grammar.feminines(his)
            if hers in by_text and his.gender in ("masc", None)
        }
        self._masculine = {hers.text: by_text[his] for his, hers in self._feminine.items()}
        self.is_binding = bool(entry and entry.is_binding)
        # The dictionary has "tennis ball" as one word, so its sense is settled.
        whole = f"{noun.compound} {noun.lemma}"
        self.is_fixed_compound = bool(noun.compound and lexicon.senses(whole, whole, False))
        # The terms that the picture is asked about, each with its frequency.
        self.offered = dict.fromkeys(listed, _COMMON)
        self.narrower: list[Term] = []
        if not self.is_binding:
            counted = {
                term: min(lexicon.frequency(term.text), _COMMON)
                for sense in senses
                for term in sense[:_TERMS_OF_A_SENSE]
                # The English word itself is seen in any of its senses, so it proves nothing.
                if term.text.lower() != word and not self.is_feminine(term)
            }
            commonest = sorted(counted, key=counted.__getitem__, reverse=True)[:_MOST_TERMS]
            self.offered |= {term: counted[term] for term in commonest if counted[term] >= _RAREST}
            # Where the sentence has narrowed the noun itself, the picture must not do so again.
            # Nor may it give a person a trade or a title.
            if not noun.compound and not self._feminine and noun.lemma not in _PEOPLE:
                self.narrower = lexicon.narrower(word, noun.lemma, noun.is_plural)
                self.offered |= {t: min(lexicon.frequency(t.text), _COMMON) for t in self.narrower}

    def rivals_of(self, own: Term) -> list[Term]:
        """The offered terms that the dictionary never lists as its synonyms."""
        names = {own.text, self._masculine.get(own.text, own).text}
        shared = [sense for sense in self._senses if any(term.text in names for term in sense)]
        if not self.is_doubtful(own):
            names |= {term.text for sense in shared for term in sense}
        inflected = re.compile(re.escape(own.text) + self._grammar.endings)
        return [t for t in self.offered if t.text not in names and not inflected.fullmatch(t.text)]

    def is_doubtful(self, own: Term) -> bool:
        """Whether the translator only copied its word, or may have made it up."""
        return own.text.lower() == self._word or own not in self.known

    def opens(self, word: str) -> bool:
        stems = (term.text for term in self.known if len(term.text) > 2)
        return self._grammar.joins_compounds and any(map(word.startswith, stems))

    def is_feminine(self, term: Term) -> bool:
        return term.text in self._masculine

    @property
    def is_person(self) -> bool:
        """Not a "crane" or a "printer", of which only a lesser sense has a feminine."""
        return 4 * len(self._feminine) >= len(self.known) > 0

    def gender_of(self, term: Term) -> str | None:
        """Of the person. None for a term with one form for both."""
        return (
            "female" if self.is_feminine(term) else "male" if term.text in self._feminine else None
        )

    def other_gender(self, term: Term) -> Term | None:
        return self._feminine.get(term.text) or self._masculine.get(term.text)

    def in_gender_of(self, own: Term, term: Term) -> Term:
        """A change of sense leaves a woman a woman."""
        return self._feminine.get(term.text, term) if self.is_feminine(own) else term


def _completed(term: Term, noun: Noun, known: list[Term], grammar: Grammar) -> Term:
    """A glossary's term, with the gender and number that its row does not give."""
    same = [each for each in known if term.text.lower().endswith(each.text.lower())]
    same.sort(key=lambda each: (-len(each.text), each.is_plural != noun.is_plural))
    if noun.is_plural and noun.listed_as != glossary_key(noun.text):
        term = term._replace(gender=term.gender or (same[0].gender if same else None))
        plurals = [each for each in known if each.is_plural and each.text.startswith(term.text)]
        regular = (each for each in plurals if len(each.text) <= len(term.text) + 2)
        return grammar.plural(term) or next(regular, term)
    if same and not term.gender and not term.is_plural:
        return same[0]._replace(text=term.text)
    return term._replace(is_plural=term.is_plural or (noun.is_plural and not term.gender))
