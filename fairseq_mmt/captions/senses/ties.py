"""Ties each of a noun's terms to the senses of WordNet that it translates."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from fairseq_mmt.captions.dictionaries.lexicon import Lexicon
from fairseq_mmt.captions.dictionaries.wordnet import Synset
from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.words import WORD, is_function_word

Embed = Callable[[Sequence[str]], np.ndarray]
# The log-odds that a term translates a sense: if it also translates a synonym of that sense, if it
# translates a word that defines it, if both are of one field, such as animals, and for each unit of
# cosine between their descriptions.
_SYNONYM, _DEFINING, _FIELD, _COSINE = 4.0, 1.0, 2.0, 10.0


def tie_odds(
    terms: Sequence[Term],
    senses: Sequence[Synset],
    forms: Sequence[str],
    lexicon: Lexicon,
    embed: Embed | None,
) -> np.ndarray:
    """Log-odds of shape (terms, senses). ``forms``, the noun's spellings, are no evidence."""

    def translating(words: Iterable[str]) -> np.ndarray:
        others = (word for word in words if word not in forms and not is_function_word(word, "en"))
        texts = {t.text for w in others for group in lexicon.senses(w, w, False) for t in group}
        return np.array([term.text in texts for term in terms])

    columns = [
        _SYNONYM * translating(sense.words)
        + _DEFINING * translating([*sense.kinds, *WORD.findall(sense.definition)])
        + np.log(sense.weight)
        for sense in senses
    ]
    odds = np.stack(columns, axis=1)
    hints = lexicon.hints(forms)
    meanings = embed([sense.description for sense in senses]) if embed else None
    for row, term in zip(odds, terms, strict=True):
        term_hints = hints.get(term.text, [""])
        in_field = [any(hint.endswith(sense.fields) for hint in term_hints) for sense in senses]
        row += _FIELD * np.array(in_field)
        if embed and meanings is not None:
            row += _COSINE * (embed(descriptions(term, hints)) @ meanings.T).max(axis=0)
    return odds


def descriptions(term: Term, hints: Mapping[str, list[str]]) -> list[str]:
    """The term with each of the dictionary's hints at its meaning."""
    return [f"{term.text}, {hint}".rstrip(", ") for hint in hints.get(term.text, [""])]
