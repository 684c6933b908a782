"""The nouns in an entry of FreeDict, whose dictionaries lay their entries out in several ways."""

import re
from collections.abc import Iterable, Iterator

from fairseq_mmt.translator.ready.grammar.base import Term

# Synonyms, of which any can stand for the sense.
Sense = tuple[Term, ...]

GENDERS = ("masc", "fem", "neut")
_NUMBERED = re.compile(r"\d+\. (.*?)(?: \d+\.)?")
_REMARK = re.compile(r"\[[^\]]*\]|\([^)]*\)")
_TAGS = re.compile(r"<([^>]*)>")
_ITEM = re.compile(r"([^,;<>]+)(?:<([^>]*)>)?")
_WORDS = re.compile(r"[^\W\d_][\w' -]*")


def _tags(text: str | None) -> list[str]:
    return (text or "").replace(",", " ").split()


def _is_noun(tags: list[str]) -> bool:
    return bool(tags) and tags[0] in ("n", "pl", *GENDERS)


def _gender(tags: list[str]) -> str | None:
    return next((tag for tag in tags if tag in GENDERS), None)


def _own(entries: Iterable[str], word: str) -> Iterator[tuple[list[str], list[str]]]:
    """The headword's tags and the other lines. An index also leads to "man." from "man"."""
    for entry in entries:
        head, *body = entry.replace("‐", "-").replace("’", "'").split("\n")
        spelling = re.split(r" [/<(]", head)[0].strip()
        if word in (spelling, spelling.lower()):
            tags = _TAGS.search(head)
            yield _tags(tags and tags[1]), body


def noun_senses(entries: Iterable[str], word: str) -> list[Sense]:
    """Where no entry says what is a noun, every translation may be one."""
    tagged, untagged = [], []
    for head_tags, body in _own(entries, word):
        if head_tags and not _is_noun(head_tags):
            continue
        # Definitions and examples follow a sense, on lines that have no number.
        numbered = [match[1] for line in body if (match := _NUMBERED.fullmatch(line))]
        for line in numbered if body and _NUMBERED.fullmatch(body[0]) else body[:1]:
            items = [
                (text.strip(), _tags(tags)) for text, tags in _ITEM.findall(_REMARK.sub("", line))
            ]
            items = [(text, tags) for text, tags in items if _WORDS.fullmatch(text)]
            nouns = [item for item in items if _is_noun(item[1] or head_tags)]
            tagged.append(tuple(Term(text, _gender(tags), "pl" in tags) for text, tags in nouns))
            untagged.append(tuple(Term(text) for text, tags in items if not tags))
    return [sense for sense in tagged if sense] or [sense for sense in untagged if sense]


def headword_genders(entries: Iterable[str], word: str) -> set[str | None] | None:
    """Of the word as a noun, so empty for a verb. None if there is no such headword."""
    found = [tags for tags, _ in _own(entries, word)]
    return {_gender(tags) for tags in found if _is_noun(tags)} if found else None
