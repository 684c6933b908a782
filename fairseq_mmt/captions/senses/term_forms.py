"""The gender and the number of a glossary's term, where its row does not give them."""

from collections.abc import Sequence

from fairseq_mmt.captions.dictionaries.lexicon import Lexicon
from fairseq_mmt.captions.glossary import glossary_key
from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.values import Noun
from fairseq_mmt.captions.words import spellings


def with_gender(term: Term, translations: Sequence[Term], lexicon: Lexicon) -> Term:
    """The term with the gender of the longest translation, or loanword, that it ends in."""
    word = term.text.lower()
    loans = (loan for sense in lexicon.senses(word, word, False) for loan in sense)
    heads = [t for t in (*translations, *loans) if t.gender and word.endswith(t.text.lower())]
    head = max(heads, key=lambda head: len(head.text), default=lexicon.as_noun(term) or term)
    return term._replace(gender=term.gender or head.gender)


def with_number(term: Term, noun: Noun, lexicon: Lexicon) -> Term:
    """The term in the noun's number. A plural with its own row stays: "glasses" is "Brille"."""
    if term.is_plural or not noun.is_plural or noun.use == "verb":
        return term
    if noun.listed_as != glossary_key(noun.text):
        ending = "" if term.text.endswith(("s", "er", "el", "en")) else "s"
        loan = Term(term.text + ending, term.gender, True)  # or a word that the word list lacks
        return lexicon.plural(term) or (loan if lexicon.grammar.joins_compounds else term)
    word = lexicon.last_word(lexicon.grammar.around_head(term.text)[1])[1]
    if spellings(lexicon.lang).get(word, word) != word:
        return term._replace(is_plural=True)
    # The "die" of "die Kopfhörer" is no sign of a feminine.
    plural = lexicon.plural(term._replace(gender=None))
    return term._replace(is_plural=plural.text == term.text if plural else word.endswith("s"))
