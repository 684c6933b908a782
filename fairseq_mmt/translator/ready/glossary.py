"""A user's own terms, from a table."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import read_text
from fairseq_mmt.support.spreadsheets import Record, find_delimiter, records, table_lines
from fairseq_mmt.translator.ready.grammar.base import Term

MAX_TERM_WORDS = 5
_MAX_CHARACTERS = 200
_GENDERS = {
    **dict.fromkeys(("m", "masc", "masculine"), "masc"),
    **dict.fromkeys(("f", "fem", "feminine"), "fem"),
    **dict.fromkeys(("n", "neut", "neuter"), "neut"),
}
_ARTICLES = {"der": "masc", "die": "fem", "das": "neut", "le": "masc", "la": "fem"}
_SOURCE_HEADINGS = ("source", "src", "term", "word", "english", "englisch")
_TARGET_HEADINGS = ("target", "tgt", "translation", "german", "deutsch", "french")
_MARK_HEADINGS = ("gender", "number", "mode", "marks", "add")
_EXAMPLE = "A row is a word, its translation, and then, if you like, m, f, n or pl, and add."


class GlossaryEntry(NamedTuple):
    terms: tuple[Term, ...]
    # Otherwise they join the dictionary's senses, and only the picture can bring them in.
    is_binding: bool
    kept: tuple[str, ...] = ()  # those that are their own source, letter for letter


Glossary = Mapping[str, GlossaryEntry]


class Mention(NamedTuple):
    start: int
    end: int
    words: str
    entry: GlossaryEntry


def without_kept_terms(glossary: Glossary) -> tuple[Glossary, list[str]]:
    """A row like "Apple,Apple" names a term that stays, and says nothing of an apple."""
    rest = {
        key: entry._replace(terms=terms)
        for key, entry in glossary.items()
        if (terms := tuple(term for term in entry.terms if term.text not in entry.kept))
    }
    return rest, [term for entry in glossary.values() for term in entry.kept]


def mentions(glossary: Glossary, text: str) -> list[Mention]:
    """With no tagger: by their spelling, and with an s for the plural. Longer terms go first."""
    words, found, at = list(re.finditer(r"\w+", text)), [], 0
    while glossary and at < len(words):
        for last in reversed(range(at, min(at + MAX_TERM_WORDS, len(words)))):
            start, end = words[at].start(), words[last].end()
            key = glossary_key(text[start:end])
            keys = (key, key.removesuffix("s"), key.removesuffix("es"), re.sub("ies$", "y", key))
            if entry := next((glossary[each] for each in keys if each in glossary), None):
                found.append(Mention(start, end, text[start:end], entry))
                at = last
                break
        at += 1
    return found


def glossary_key(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def read_glossary(path: Path, source_lang: str, target_lang: str) -> Glossary:
    lines = table_lines(read_text(path))
    delimiter = find_delimiter(lines, lambda cells: len(cells) > 1) or ","
    rows = [each for each in records(lines, delimiter) if "".join(each.cells).strip()]
    if rows and (columns := _named_columns(rows[0].cells, source_lang, target_lang)):
        rows = [
            row._replace(cells=["".join(row.cells[at : at + 1]) for at in columns])
            for row in rows[1:]
        ]
    if not rows:
        raise InputError(f"{path} holds no terms. {_EXAMPLE}")
    terms: dict[str, dict[Term, None]] = {}
    adds: dict[str, bool] = {}
    kept: dict[str, list[str]] = {}
    for row in rows:
        key, term, is_added = _parse(row, f"{path}, line {row.line}")
        terms.setdefault(key, {})[term] = None
        is_own = " ".join(row.cells[0].split()) == term.text and not term.text.islower()
        if is_own and not is_added and not term.gender:
            kept.setdefault(key, []).append(term.text)
        elif adds.setdefault(key, is_added) != is_added:
            raise InputError(f'{path}, line {row.line}: mark all rows of "{key}" add, or none.')
    return {
        key: GlossaryEntry(tuple(own), not adds.get(key), tuple(kept.get(key, ())))
        for key, own in terms.items()
    }


def _named_columns(cells: list[str], source_lang: str, target_lang: str) -> list[int] | None:
    """If this is a row of headings: the source's column, the target's, and those of the marks."""
    names = [cell.strip().lower() for cell in cells]
    sources, targets, marks = (
        [at for at, name in enumerate(names) if name in known]
        for known in (
            (*_SOURCE_HEADINGS, source_lang),
            (*_TARGET_HEADINGS, target_lang),
            _MARK_HEADINGS,
        )
    )
    return [sources[0], targets[0], *marks] if sources and targets else None


def _parse(row: Record, place: str) -> tuple[str, Term, bool]:
    source, target, *more = [" ".join(cell.split()) for cell in (*row.cells, "")]
    key = glossary_key(source)
    if row.has_broken_quotes or not key or not target:
        raise InputError(f"{place}: this is not a word and its translation. {_EXAMPLE}")
    if len(key.split()) > MAX_TERM_WORDS or len(target) > _MAX_CHARACTERS:
        raise InputError(
            f"{place}: a term has at most {MAX_TERM_WORDS} words, and its translation "
            f"{_MAX_CHARACTERS} characters. Shorten it."
        )
    marks = set(" ".join(more).lower().replace(".", " ").split())
    if unknown := marks - {*_GENDERS, "pl", "plural", "add"}:
        raise InputError(f'{place}: "{min(unknown):.40}" is not understood. {_EXAMPLE}')
    article, _, noun = target.partition(" ")
    gender = next((_GENDERS[mark] for mark in sorted(marks) if mark in _GENDERS), None)
    if noun and article in _ARTICLES:
        target, gender = noun, gender or _ARTICLES[article]
    return key, Term(target, gender, not marks.isdisjoint(("pl", "plural"))), "add" in marks
