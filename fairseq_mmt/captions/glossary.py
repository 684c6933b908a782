"""A user's own terms, from a table."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import read_text
from fairseq_mmt.common.spreadsheets import SheetRow, find_delimiter, records, table_lines

MAX_TERM_WORDS = 5
_MAX_CHARACTERS = 200
_GENDERS = {
    **dict.fromkeys(("m", "masc", "masculine", "der", "le", "un"), "masc"),
    **dict.fromkeys(("f", "fem", "feminine", "die", "eine", "la", "une"), "fem"),
    **dict.fromkeys(("n", "neut", "neuter", "das"), "neut"),
}
_PLURAL_MARKS = ("pl", "plural", "les")
_ARTICLES = {"de": "der|die|das|eine?", "en": "the|an?", "fr": "l[ae]|les|une?|l['’]"}
_ENGLISH_PLURALS = {"s": "", "es": "", "ies": "y", "ves": "f", "ives": "ife", "men": "man"}
_SOURCE_HEADINGS = ("source", "src", "term", "word", "english", "englisch")
_TARGET_HEADINGS = ("target", "tgt", "translation", "german", "deutsch", "french")
_MARK_HEADINGS = ("gender", "number", "mode", "marks", "add")
_EXAMPLE = "A row is a word, its translation, and then, if you like, m, f, n or pl, and add."


class GlossaryEntry(NamedTuple):
    terms: tuple[Term, ...]
    # If not, the terms join the dictionary's senses, and are used only if the picture shows them.
    is_binding: bool
    kept: tuple[str, ...] = ()  # names with the same letters, such as "Apple", which stay


Glossary = Mapping[str, GlossaryEntry]


class Mention(NamedTuple):
    start: int
    end: int
    words: str
    entry: GlossaryEntry


def without_kept_terms(glossary: Glossary) -> tuple[Glossary, list[str]]:
    """The entries that have translations, and the names that rows like "Apple,Apple" keep."""
    rest = {key: entry for key, entry in glossary.items() if entry.terms}
    return rest, [term for entry in glossary.values() for term in entry.kept]


def mentions(glossary: Glossary, text: str) -> list[Mention]:
    """The glossary's terms in a text, by their spelling alone. Longer terms go first."""
    words, hits, at = list(re.finditer(r"\w+", text)), [], 0
    while glossary and at < len(words):
        for last in reversed(range(at, min(at + MAX_TERM_WORDS, len(words)))):
            start, end = words[at].start(), words[last].end()
            if key := listed_key(glossary, text[start:end]):
                hits.append(Mention(start, end, text[start:end], glossary[key]))
                at = last
                break
        at += 1
    return hits


def listed_key(glossary: Glossary, words: str, *lemmas: str) -> str | None:
    """The key of the entry for ``words``, which may be an English plural, or else for a lemma."""
    key = glossary_key(words)
    singulars = (re.sub(f"{old}$", new, key) for old, new in _ENGLISH_PLURALS.items())
    keys = (key, *map(glossary_key, lemmas), *singulars)
    return next((key for key in keys if key in glossary), None)


def is_kept(source: str, target: str) -> bool:
    """Whether a row with no marks names something that is left untranslated."""
    return source == target and not target.islower()


def glossary_key(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def read_glossary(path: Path, source_lang: str, target_lang: str) -> Glossary:
    lines = table_lines(read_text(path))
    delimiter = find_delimiter(lines, lambda cells: len(cells) > 1) or ","
    rows = [row for row in records(lines, delimiter) if "".join(row.cells).strip()]
    if rows and (columns := _named_columns(rows[0].cells, source_lang, target_lang)):
        rows = [
            row._replace(cells=["".join(row.cells[at : at + 1]) for at in columns])
            for row in rows[1:]
        ]
    if not rows:
        raise InputError(f"{path} holds no terms. {_EXAMPLE}")
    glossary: dict[str, GlossaryEntry] = {}
    for row in rows:
        place = f"{path}, line {row.line}"
        key, new = _parse(row, place, source_lang, target_lang)
        old = glossary.get(key, new)
        if old.terms and new.terms and old.is_binding != new.is_binding:
            raise InputError(f'{place}: mark all rows of "{key}" add, or none.')
        terms, names = dict.fromkeys(old.terms + new.terms), dict.fromkeys(old.kept + new.kept)
        glossary[key] = GlossaryEntry((*terms,), old.is_binding and new.is_binding, (*names,))
    return glossary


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


def _parse(row: SheetRow, place: str, lang: str, target_lang: str) -> tuple[str, GlossaryEntry]:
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
    if unknown := marks - {*_GENDERS, *_PLURAL_MARKS, "add"}:
        raise InputError(f'{place}: "{min(unknown):.40}" is not understood. {_EXAMPLE}')
    if is_kept(source, target) and not marks:
        return key, GlossaryEntry((), True, (target,))
    article, target = _article_and_noun(target, target_lang)
    if article:  # and not "The Hague, Den Haag"
        key = glossary_key(_article_and_noun(source, lang)[1])
    gender = next((_GENDERS[mark] for mark in (*sorted(marks), article) if mark in _GENDERS), None)
    term = Term(target, gender, any(mark in _PLURAL_MARKS for mark in (*marks, article)))
    return key, GlossaryEntry((term,), "add" not in marks)


def _article_and_noun(text: str, lang: str) -> tuple[str, str]:
    """Splits "Die Robbe" into "die" and "Robbe". The article is empty if there is none."""
    match = re.fullmatch(rf"(?i)({_ARTICLES.get(lang, 'la')})(?: |(?<=['’]))(\w.*)", text)
    return (match[1].lower(), match[2]) if match else ("", text)
