"""The words in an entry of FreeDict, whose dictionaries lay their entries out in several ways."""

from collections.abc import Iterable, Iterator

import regex

from fairseq_mmt.captions.grammar.base import Term

# Synonyms, of which any can stand for the sense.
Sense = tuple[Term, ...]

GENDERS = ("masc", "fem", "neut")
_NUMBERED = regex.compile(r" ?\d+\. +(\S.*)")
# WikDict counts a translation's definitions too, and starts on the translation's own line.
_DEFINITION_NUMBER = regex.compile(r" \d+\.$")
# A part of speech inside an entry: "II.  <V> 1.  ..."
_SECTION = regex.compile(r"\n(?:[IVX]+\. +)(<[^>]*>)? *")
_AFTER_HEADWORD = regex.compile(r" [/<(]")
_REMARK = regex.compile(r"\[[^\]]*\]|\([^)]*\)")
_TAGS = regex.compile(r"<([^>]*)>")
_ITEM = regex.compile(r"([^,;،、<>]+)(?:<([^>]*)>)?")
_HINT = regex.compile(r"Synonyms?: (.*)|Note: (.*)|\[(\w+)\.?\]")
_FIELDS = {
    **{"zool": "animal", "ornith": "bird", "bot": "plant", "anat": "part of the body"},
    **{"med": "medicine", "naut": "ship", "auto": "car", "techn": "machine", "mach": "machine"},
    **{"mus": "music", "cook": "food", "mil": "military", "comp": "computer", "fin": "money"},
    **{"constr": "building", "textil": "clothing", "electr": "electricity", "agr": "farming"},
    **{"min": "mining", "geol": "geology"},
}
_WORDS = regex.compile(r"\pL[\w' -]*")


def _tags(text: str | None) -> list[str]:
    return (text or "").lower().replace(",", " ").split()


def _is_noun(tags: list[str]) -> bool:
    return bool(tags) and tags[0] in ("n", "pl", *GENDERS)


def _gender(tags: list[str]) -> str | None:
    return next((tag for tag in tags if tag in GENDERS), None)


def _entries_of(entries: Iterable[str], word: str) -> Iterator[tuple[list[str], list[str]]]:
    """The tags and lines of each entry for exactly ``word``. An index has "man." under "man"."""
    for entry in entries:
        first, *sections = _SECTION.split(entry.replace("‐", "-").replace("’", "'"))
        head, _, body = first.partition("\n")
        spelling = _AFTER_HEADWORD.split(head)[0].strip()
        if word in (spelling, spelling.lower()):
            parts = [(head, body)] * (not sections)
            for marks, text in (*parts, *zip(sections[::2], sections[1::2], strict=True)):
                tags = _TAGS.search(marks or "")
                yield _tags(tags and tags[1]), [line for line in text.split("\n") if line.strip()]


def _senses(body: list[str]) -> Iterator[list[tuple[str, list[str]]]]:
    """For each sense, its translations with their tags. Unnumbered lines are only examples."""
    numbered = [match[1] for line in body if (match := _NUMBERED.fullmatch(line))]
    for line in numbered if body and _NUMBERED.fullmatch(body[0]) else body[:1]:
        bare = _REMARK.sub("", _DEFINITION_NUMBER.sub("", line)).replace("~", " ")
        yield [(text.strip(), _tags(tags)) for text, tags in _ITEM.findall(bare) if text.strip()]


def noun_senses(entries: Iterable[str], word: str) -> list[Sense]:
    """The word's senses as a noun. One with no part of speech counts, unless its terms differ."""
    senses = []
    for head_tags, body in _entries_of(entries, word):
        for sense in _senses(body) if not head_tags or _is_noun(head_tags) else ():
            items = [(text, tags) for text, tags in sense if _WORDS.fullmatch(text)]
            nouns = [(text, tags) for text, tags in items if not tags or _is_noun(tags)]
            senses.append(tuple(Term(text, _gender(tags), "pl" in tags) for text, tags in nouns))
    return [sense for sense in senses if sense]


def hint(entry: str) -> str:
    """What an entry says of its sense in the headword's language: field, synonyms and note."""
    synonyms, notes, fields = [*zip(*_HINT.findall(entry), strict=True)] or [(), (), ()]
    words = [*regex.findall(r"\{([^}]*)\}", " ".join(synonyms))[:4], *[*filter(None, notes)][-1:]]
    return ", ".join(dict.fromkeys([*words, *filter(None, map(_FIELDS.get, fields))]))


def translations(entries: Iterable[str], word: str) -> list[str]:
    """All of the word's translations, of any part of speech and as written: "etw. werfen"."""
    senses = (sense for _, body in _entries_of(entries, word) for sense in _senses(body))
    return [text for sense in senses for text, _ in sense]


def headword_genders(entries: Iterable[str], word: str) -> set[str | None] | None:
    """The word's genders as a noun: empty for a verb, and None if it is no headword."""
    tag_lists = [tags for tags, _ in _entries_of(entries, word)]
    return {_gender(tags) for tags in tag_lists if _is_noun(tags)} if tag_lists else None
