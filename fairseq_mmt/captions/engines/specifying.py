"""Gives terms to a translator that was fine-tuned as explicit_terms, and so needs no rules."""

from fairseq_mmt.captions.engines.rewriting import Rewriter
from fairseq_mmt.captions.engines.text_model import TextModel
from fairseq_mmt.captions.grammar.base import Grammar
from fairseq_mmt.captions.values import TermChange
from fairseq_mmt.captions.words import has_term
from fairseq_mmt.text.pretrained import given_term


class Specifier(Rewriter):
    inflects = True

    def __init__(self, model: TextModel, grammar: Grammar, langs: tuple[str, str]) -> None:
        super().__init__(model, grammar, langs[0])
        self._target_lang = langs[1]

    def rewritten(self, change: TermChange) -> str | None:
        """The best candidate that has every term. If none has, ``Rewriter`` takes over."""
        terms, annotated = {**change.others, change.noun: change.term}, change.source
        for noun in sorted(terms, key=lambda noun: -noun.end):
            annotated = annotated[: noun.end] + given_term(terms[noun].text) + annotated[noun.end :]
        for text, _, flaw, *_ in self._model.translate([annotated], self._model.beam)[0]:
            has_marks = any(text.count(mark) > change.source.count(mark) for mark in "=|")
            has_all = all(has_term(text, t.text, self._target_lang) for t in terms.values())
            if has_all and not has_marks and not flaw:
                return text
        return super().rewritten(change)
