"""Each rule of the ready translator, and how to do without it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

from fairseq_mmt.translator.ready.clean.casing import Recased
from fairseq_mmt.translator.ready.engines.forms import Form
from fairseq_mmt.translator.ready.senses.base import Choice

_READY = "fairseq_mmt.translator.ready"


def _instead(name: str, function: Callable[..., Any]) -> Callable[[], AbstractContextManager]:
    return lambda: patch(f"{_READY}.{name}", function)


def _nothing(*_: object) -> list:
    return []


def _as_it_is(text: Any, *_: object) -> Any:
    return text


from fairseq_mmt.translator.ready.check import attempts, faults

_next = attempts._next_task
_meaning = faults.Checker._of_meaning
RULES = {
    "senses from the sentence": _instead(
        "senses.by_dictionary.DictionarySenses.choose", lambda *given: Choice(given[-1])
    ),
    "one sentence at a time": _instead("clean.captions.sentences", lambda block, _: [block]),
    "handles and emoji at the ends": _instead("clean.captions.without_decoration", _as_it_is),
    "credits": _instead("clean.sentences.credit_start", len),
    "other languages": _instead("clean.captions.is_foreign", _nothing),
    "ordinary case": _instead("clean.captions.recased", lambda text, *_: Recased(text)),
    "abbreviations": _instead("clean.english.written_out", _as_it_is),
    "24 hours": _instead("clean.english.on_24_hours", _as_it_is),
    "numbers checked": _instead("clean.captions.quantities", _nothing),
    "numbers localised": _instead("clean.captions.localised", lambda *_: {}),
    "names checked": _instead("clean.captions.names", _nothing),
    "a frame round fragments": _instead("engines.local.forms_of", lambda *_: [Form()] * 3),
    "English words barred": _instead("check.faults.Checker._untranslated", _nothing),
    "forced nouns": _instead("check.faults.Checker._as_term", lambda *_: None),
    "dictionary gaps": _instead(
        "check.faults.Checker._of_meaning", lambda *a: [f for f in _meaning(*a) if f.weight == 100]
    ),
    "articles": _instead("check.agreement.Agreement.wrong_articles", _nothing),
    "plurals": _instead("check.agreement.Agreement.wrong_plurals", _nothing),
    "split compounds": _instead("check.agreement.Agreement.split_compounds", _nothing),
    "made-up words": _instead("check.faults.made_up_words", _nothing),
    "repeats": _instead("check.faults._repeated", _nothing),
}
