"""Each rule of the ready translator, and how to do without it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

from fairseq_mmt.captions.clean.casing import Recased
from fairseq_mmt.captions.engines.forms import Form
from fairseq_mmt.captions.senses.base import Choice
from fairseq_mmt.text.letters import Speller

_READY = "fairseq_mmt.captions"


def _instead(name: str, replacement: object) -> Callable[[], AbstractContextManager]:
    return lambda: patch(f"{_READY}.{name}", replacement)


def _nothing(*_: object) -> list:
    return []


def _as_it_is(text: Any, *_: object) -> Any:
    return text


RULES = {
    "typography": _instead("clean.restoring.typeset", _as_it_is),
    "agreement among candidates": _instead("engines.local.with_agreement", _as_it_is),
    "missing letters": lambda: patch.object(Speller, "_from_word_list", lambda _, word, __: word),
    "one sentence at a time": _instead("clean.captions.sentences", lambda block, _: [block]),
    "copied sentences": _instead("check.faults.Checker._untranslated", _nothing),
    "false friends": _instead("check.faults.Checker._false_friend", _nothing),
    "dictionary gaps": _instead("check.faults.Checker._gaps", lambda *_: {}),
    "repeats": _instead("check.faults._repeated", _nothing),
    "names": _instead("clean.captions.names", _nothing),
    "numbers": _instead("clean.captions.quantities", _nothing),
    "decimal marks": _instead("clean.captions.localised", lambda *_: {}),
    "24 hours": _instead("clean.english.on_24_hours", _as_it_is),
    "abbreviations": _instead("clean.english.written_out", _as_it_is),
    "ordinary case": _instead("clean.captions.recased", lambda text, *_: Recased(text)),
    "names in titles": _instead("clean.casing._MOST_PHRASES", 0),
    "a frame round fragments": _instead("engines.local.forms_of", lambda *_: [Form()] * 3),
    "handles and emoji at the ends": _instead("clean.captions.without_decoration", _as_it_is),
    "credits": _instead("clean.sentences.credit_start", len),
    "other languages": _instead("clean.captions.is_foreign", _nothing),
    "senses from the sentence": _instead(
        "senses.by_dictionary.DictionarySenses.choose", lambda *given: Choice(given[-1])
    ),
}
