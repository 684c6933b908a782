"""What must change around a noun when it is replaced, for each language that we have rules for."""

from fairseq_mmt.captions.grammar.base import Grammar
from fairseq_mmt.captions.grammar.czech import Czech
from fairseq_mmt.captions.grammar.french import French
from fairseq_mmt.captions.grammar.german import German


def grammar_of(lang: str) -> Grammar:
    return {"cs": Czech, "de": German, "fr": French}.get(lang, Grammar)()
