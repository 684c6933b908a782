"""Ties each of a noun's terms to those of WordNet's senses that it translates."""

from collections.abc import Callable, Iterable, Sequence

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
    """(terms, senses). ``forms`` are the noun's own spellings, which say nothing of its sense."""

    def translating(words: Iterable[str]) -> np.ndarray:
        others = (word for word in words if word not in forms and not is_function_word(word, "en"))
        found = {t.text for w in others for own in lexicon.senses(w, w, False) for t in own}
        return np.array([term.text in found for term in terms])

    columns = [
        _SYNONYM * translating(sense.words)
        + _DEFINING * translating([*sense.kinds, *WORD.findall(sense.definition)])
        + np.log(sense.weight)
        for sense in senses
    ]
    odds = np.stack(columns, axis=1)
    hints = lexicon.hints(forms)
    meanings = embed([each.description for each in senses]) if embed else None
    for row, term in zip(odds, terms, strict=True):
        own = hints.get(term.text, [""])
        row += [_FIELD * any(each.endswith(sense.fields) for each in own) for sense in senses]
        if embed and meanings is not None:
            described = embed([f"{term.text}, {each}".rstrip(", ") for each in own])
            row += _COSINE * (described @ meanings.T).max(axis=0)
    return odds
